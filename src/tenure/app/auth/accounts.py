"""The people who may sign in to the admin."""

import re
import unicodedata
from functools import cache
from threading import Semaphore

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from tenure.app.context import Context
from tenure.core.errors import BadInput, suggest
from tenure.core.roles import Role
from tenure.store import accounts, agents, audit
from tenure.store.accounts import Account

SHORTEST, _LONGEST = 12, 1024
_NAME = re.compile(r"[a-z0-9][a-z0-9_.@+-]{0,63}")
_HASHER = PasswordHasher()
_HASHING = Semaphore(2)  # each hash takes 64 MiB


class Person(Struct, frozen=True):
    name: str
    role: Role


def listed(context: Context) -> list[Person]:
    with context.store.reading() as db:
        return [Person(each.name, each.role) for each in accounts.every(db)]


def add(context: Context, name: str, role: Role, password: str) -> Person:
    name = plain_name(name)
    if not _NAME.fullmatch(name):
        raise BadInput("a name has up to 64 letters from a to z, digits, or any of . _ - + @")
    hashed = _hash(password)
    with context.store.writing() as db:
        if accounts.find(db, name):
            raise BadInput(f"{name} has an account already", next="tenure admin accounts list")
        if name in ("tenure", *map(str.lower, agents.names(db))):
            raise BadInput(f'the audit log already uses "{name}" for an agent or for Tenure itself')
        accounts.keep(db, Account(name, role, hashed))
        audit.record(db, context.actor, "account.added", "", name=name, role=role)
    return Person(name, role)


def remove(context: Context, name: str, *, even_last_admin: bool = False) -> Person:
    with context.store.writing() as db:
        account = _get(db, name)
        if not even_last_admin:
            _refuse_last_admin(db, account)
        accounts.remove(db, account.name)
        audit.record(db, context.actor, "account.removed", "", name=account.name)
    return Person(account.name, account.role)


def set_role(context: Context, name: str, role: Role, *, even_last_admin: bool = False) -> Person:
    with context.store.writing() as db:
        account = _get(db, name)
        if not (even_last_admin or role is Role.ADMIN):
            _refuse_last_admin(db, account)
        accounts.keep(db, replace(account, role=role))
        audit.record(db, context.actor, "account.role_changed", "", name=account.name, role=role)
    return Person(account.name, role)


def set_password(context: Context, name: str, password: str) -> Person:
    """It also signs the account out everywhere, and gives it back its tries."""
    hashed = _hash(password)
    with context.store.writing() as db:
        account = _get(db, name)
        accounts.keep(db, replace(account, password_hash=hashed))
        accounts.revoke_all(db, account.name)
        accounts.forget_tries(db, account.name)
        audit.record(db, context.actor, "account.password_changed", "", name=account.name)
    return Person(account.name, account.role)


def plain_name(typed: str) -> str:
    """A phone's keyboard adds a capital and a space."""
    return typed.strip().lower()


def is_password_of(account: Account | None, password: str) -> bool:
    """It takes as long for a name that has no account."""
    with _HASHING:
        try:
            _HASHER.verify(account.password_hash if account else _decoy(), _normal(password))
        except VerificationError:
            return False
    return account is not None


def _hash(password: str) -> str:
    if not SHORTEST <= len(password) <= _LONGEST:
        raise BadInput(f"a password has from {SHORTEST} to {_LONGEST:,} characters")
    with _HASHING:
        return _HASHER.hash(_normal(password))


def _normal(password: str) -> str:
    return unicodedata.normalize("NFKC", password)


@cache
def _decoy() -> str:
    return _HASHER.hash("")


def _refuse_last_admin(db: Connection, account: Account) -> None:
    if [each for each in accounts.every(db) if each.role is Role.ADMIN] == [account]:
        raise BadInput(f"{account.name} is the last admin. Make somebody else an admin first")


def _get(db: Connection, name: str) -> Account:
    if account := accounts.find(db, plain_name(name)):
        return account
    hint = suggest(name, (each.name for each in accounts.every(db)))
    raise BadInput(f'there is no account "{name}".{hint}', next="tenure admin accounts list")
