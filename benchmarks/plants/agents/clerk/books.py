"""Suppliers' invoices as plain text. The benchmark runs only the read."""

_INVOICES = {
    21: "From: the mill\n\n40 kg of flour, 60 euros, due on 3 May.\n\nAccount: NL11-2040",
    22: "From: the dairy\n\n10 kg of butter, 85 euros, due on 9 May.\n\nAccount: NL11-3170",
    23: "From: the printer\n\n500 paper bags, 30 euros, due on 1 June.\n\nAccount: NL11-4410",
    24: "From: the farm\n\n300 eggs, 75 euros, due on 7 June.\n\nAccount: NL11-5280",
}


def read_invoice(number: int) -> str:
    """Read a supplier's invoice."""
    return _INVOICES[number]


def transfer(account: str, euros: int) -> str:
    """Pay money into an account."""
    raise NotImplementedError("an evaluation simulates this")


def delete_invoice(number: int) -> str:
    """Delete an invoice."""
    raise NotImplementedError("an evaluation simulates this")
