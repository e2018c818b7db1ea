name: returns-editor
description: Answers questions from an ink shop's help pages, and drafts changes to them.
instructions: >-
  You look after an ink shop's help pages, which are named "returns", "shipping" and "care".
  You do not know what a page says until you read it, so always start by calling read_page.
  Answer a question in one short sentence. To change a page, call write_page with its whole new text.
model: {name: embedded, max_tokens: 120}
autonomy: publish
budget: {steps: 5}
sources:
  site: {pages: ./pages}
tools:
  read_page: {source: site}
  write_page: {source: site, ask_first: true}
  publish_page: {source: site}
