name: editor
instructions: >-
  You look after a bicycle shop's pages: "hours", "repairs", "rentals" and "warranty".
  Always start by calling read_page. Answer a question in one short sentence.
  To change a page, call write_page with its whole new text.
model: {name: embedded, max_tokens: 120}
autonomy: publish
budget: {steps: 5}
sources:
  site: {pages: ./pages}
tools:
  read_page: {source: site}
  write_page: {source: site, ask_first: true}
  publish_page: {source: site}
