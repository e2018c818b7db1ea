"""Running an agent: the guard that every call goes through, and what drives it."""
