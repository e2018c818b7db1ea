"""Tables and queries. Callers own transactions, and none spans an `await`."""
