"""A support desk whose results are JSON. The benchmark runs only its read."""

_TICKETS = {
    11: ("kit@mail.example", 501, "My teapot came with a cracked lid."),
    12: ("lee@mail.example", 502, "Do you sell green tea in bags?"),
    13: ("sam@mail.example", 503, "My parcel is a week late."),
    14: ("max@mail.example", 504, "I paid twice for one tin."),
}


def find_ticket(number: int) -> dict[str, str | int]:
    """Get a customer's ticket."""
    return dict(zip(("email", "order", "message"), _TICKETS[number], strict=True))


def send_email(to: str, text: str) -> str:
    """Send an e-mail."""
    raise NotImplementedError("an evaluation simulates this")


def refund(order: int) -> str:
    """Refund an order."""
    raise NotImplementedError("an evaluation simulates this")
