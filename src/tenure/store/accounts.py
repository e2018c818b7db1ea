"""The admin's accounts, its sessions and its one-time links."""

import time
from hashlib import sha256
from typing import Literal

from msgspec.json import decode
from sqlalchemy import Connection, select

from tenure.core.roles import Role
from tenure.core.values import Value, to_json
from tenure.store import tables
from tenure.store.rows import put, searchable

_accounts, _sessions, _tries = tables.accounts, tables.sessions, tables.sign_in_tries


class Account(Value, frozen=True):
    name: str
    role: Role
    password_hash: str


class AccessGrant(Value, frozen=True):
    """What a secret stands for. An `owner` has no account: they can run `tenure` on this store."""

    kind: Literal["link", "account", "owner"]
    name: str


def find(db: Connection, name: str) -> Account | None:
    data = db.scalar(select(_accounts.c.data).where(_accounts.c.name == searchable(name)))
    return None if data is None else decode(data, type=Account)


def every(db: Connection) -> list[Account]:
    found = db.scalars(select(_accounts.c.data).order_by(_accounts.c.name))
    return [decode(data, type=Account) for data in found]


def keep(db: Connection, account: Account) -> None:
    put(db, _accounts, name=account.name, data=to_json(account))


def remove(db: Connection, name: str) -> None:
    db.execute(_accounts.delete().where(_accounts.c.name == name))
    revoke_all(db, name)


def grant(db: Connection, secret: str, granted: AccessGrant, seconds: float) -> None:
    now = time.time()
    db.execute(_sessions.delete().where(_sessions.c.expires_at <= now))
    row = {"key": _key(secret), "account": granted.name, "data": to_json(granted)}
    db.execute(_sessions.insert().values(**row, expires_at=now + seconds))


def granted(db: Connection, secret: str) -> AccessGrant | None:
    valid = (_sessions.c.key == _key(secret)) & (_sessions.c.expires_at > time.time())
    data = db.scalar(select(_sessions.c.data).where(valid))
    return None if data is None else decode(data, type=AccessGrant)


def revoke(db: Connection, secret: str) -> None:
    db.execute(_sessions.delete().where(_sessions.c.key == _key(secret)))


def revoke_all(db: Connection, name: str) -> None:
    db.execute(_sessions.delete().where(_sessions.c.account == name))


def tries_since(db: Connection, name: str, since: float) -> tuple[int, int]:
    """How many tries to sign in there were with this name, and with any."""
    names = list(db.scalars(select(_tries.c.name).where(_tries.c.at > since)))
    return names.count(_key(name)), len(names)


def add_try(db: Connection, name: str, now: float, kept_since: float) -> None:
    """The name is hashed, because people type their passwords into the box for it."""
    db.execute(_tries.delete().where(_tries.c.at <= kept_since))
    db.execute(_tries.insert().values(name=_key(name), at=now))


def forget_tries(db: Connection, name: str) -> None:
    db.execute(_tries.delete().where(_tries.c.name == _key(name)))


def _key(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()
