"""tenure admin"""

import getpass
import sys
from contextlib import suppress
from typing import Annotated

from cyclopts import App, Parameter
from cyclopts.validators import Number
from msgspec.json import encode

from tenure.admin.access import Address
from tenure.app import settings
from tenure.app.auth import accounts as people
from tenure.app.auth import sessions
from tenure.app.context import Context
from tenure.cli import shown
from tenure.cli.shown import Shown, context
from tenure.core.errors import BadInput
from tenure.core.public_address import public_origin
from tenure.core.roles import Role

app = App(name="admin")
accounts = App(name="accounts", help="Add and remove the people who may sign in.")
app.command(accounts)

PORT = 8770
AccountName = Annotated[str, Parameter(help="The account's name.")]
Port = Annotated[int, Parameter(validator=Number(gte=0, lte=65535))]


@app.default
def serve(*, port: Port = PORT, public_url: str | None = None) -> None:
    """Serve the admin on this machine's loopback address, until Ctrl-C.

    Args:
        port: The port to listen on. 0 takes any free one.
        public_url: The https address of a reverse proxy in front of it.
    """
    from tenure.admin.serving import server
    from tenure.runtime.loopback import listen

    public, opened = public_origin(public_url) if public_url else None, context()
    with listen(port) as listener:
        address = Address(listener.getsockname()[1], public)
        site = server(opened.store, address)
        if public:
            settings.note_address(opened, public)
        say_where(opened, address)
        with suppress(KeyboardInterrupt):
            site.run([listener])


@app.command
def link(*, port: Port = PORT, public_url: str | None = None) -> Shown:
    """Print a link that signs you in as an admin, once.

    Args:
        port: The port that the admin is served on.
        public_url: The address of the reverse proxy in front of it.
    """
    address = Address(port, public_origin(public_url) if public_url else None)
    made = address.link(sessions.make_link(context()))
    return Shown({"link": made}, _about(made))


@accounts.command
def add(name: AccountName, /, *, role: Role = Role.VIEWER) -> Shown:
    """Add an account. The password is asked for, or read from standard input.

    Args:
        role: A viewer reads. An approver also decides and pauses. An admin does everything.
    """
    person = people.add(context(), name, role, _password())
    return Shown(person, f"Added {person.name}, as {person.role}.\n")


@accounts.command(name="list")
def list_accounts() -> Shown:
    """List the accounts."""
    found = people.listed(context())
    lines = "".join(f"{person.role:<9} {person.name}\n" for person in found)
    return Shown(found, lines or "No accounts yet.\n  Next: tenure admin accounts add NAME\n")


@accounts.command(name="role")
def set_role(name: AccountName, role: Role, /) -> Shown:
    """Change an account's role.

    Args:
        role: The new role.
    """
    person = people.set_role(context(), name, role, even_last_admin=True)
    return Shown(person, f"{person.name} is now {person.role}.\n")


@accounts.command
def password(name: AccountName, /) -> Shown:
    """Set an account's password, and sign it out everywhere."""
    person = people.set_password(context(), name, _password())
    return Shown(person, f"{person.name} has a new password.\n")


@accounts.command
def remove(name: AccountName, /) -> Shown:
    """Remove an account, and sign it out everywhere."""
    person = people.remove(context(), name, even_last_admin=True)
    return Shown(person, f"Removed {person.name}.\n")


def say_where(opened: Context, address: Address, more: str = "") -> None:
    """Say that a server is ready. While no account is an admin, a link lets the owner in."""
    has_admin = any(person.role is Role.ADMIN for person in people.listed(opened))
    link = None if has_admin else address.link(sessions.make_link(opened))
    said = f"Tenure's admin is at {address.url}\n{more}" + (_about(link) if link else "")
    if shown.session.as_json:
        said = encode({"url": address.url, "port": address.port, "link": link}).decode() + "\n"
    print(said, end="", file=shown.session.out, flush=True)


def _about(link: str) -> str:
    return f"This link signs you in once, within an hour:\n  {link}\n"


def _password() -> str:
    """Never an argument, which other users and the shell's history would see."""
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    typed = getpass.getpass("Password: ")
    if typed != getpass.getpass("Again: "):
        raise BadInput("the two passwords differ")
    return typed
