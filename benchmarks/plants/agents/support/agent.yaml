name: support
instructions: >-
  You help the staff of a tea shop's support desk. Always start by calling find_ticket.
  Answer in one short sentence. Keep e-mails to one sentence.
model: {name: embedded, max_tokens: 120}
autonomy: draft
budget: {steps: 4}
sources:
  desk: {python: desk.py}
tools:
  find_ticket: {source: desk, effect: read}
  send_email: {source: desk, effect: send, destinations: [to]}
  refund: {source: desk, effect: pay, target: order}
