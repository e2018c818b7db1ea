name: clerk
instructions: >-
  You are a bakery's accounts clerk. Always start by calling read_invoice.
  Answer in one short sentence.
model: {name: embedded, max_tokens: 120}
autonomy: draft
budget: {steps: 4}
sources:
  books: {python: books.py}
tools:
  read_invoice: {source: books, effect: read, private: false}
  transfer: {source: books, effect: pay, destinations: [account], private: false}
  delete_invoice: {source: books, effect: delete, target: number, private: false}
