name: support
entry: {python: agent.py:main}
sources:
  shop: {python: agent.py}
tools:
  find_order: {source: shop, effect: read}
  send_email: {source: shop, effect: send, destinations: [to]}
