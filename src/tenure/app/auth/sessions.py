"""Signing in to the admin, and out of it."""

import secrets
import time
from dataclasses import dataclass

from sqlalchemy import Connection

from tenure.app.auth import accounts as people
from tenure.app.context import Context
from tenure.core.errors import BadInput
from tenure.core.roles import Role
from tenure.store import accounts, audit
from tenure.store.accounts import AccessGrant
from tenure.store.database import Store

SESSION_LASTS, LINK_LASTS = 7 * 24 * 3600, 3600
TRIES_A_NAME, _TRIES_IN_ALL, _TRIES_COUNT_FOR = 5, 200, 15 * 60
_TOO_MANY = "there have been too many wrong tries. Wait 15 minutes"


class TooManyTries(BadInput):
    pass


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    role: Role
    has_account: bool


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def make_link(context: Context) -> str:
    """A secret that signs in, once, as whoever runs `tenure` here."""
    secret = new_secret()
    with context.store.writing() as db:
        accounts.grant(db, secret, AccessGrant("link", context.actor), LINK_LASTS)
    return secret


def with_link(store: Store, secret: str) -> str:
    with store.reading() as db:  # so that a guess does not hold up writers
        _link(db, secret)
    with store.writing() as db:
        name = _link(db, secret).name
        accounts.revoke(db, secret)
        return _open(db, AccessGrant("owner", name))


def with_password(store: Store, name: str, password: str) -> str:
    name = people.plain_name(name)[:100]
    _count_try(store, name)
    with store.reading() as db:
        account = accounts.find(db, name)
    if people.is_password_of(account, password):
        with store.writing() as db:
            if accounts.find(db, name) == account:
                accounts.forget_tries(db, name)
                return _open(db, AccessGrant("account", name))
    raise BadInput("that name and password do not match")


def change_password(context: Context, current: str, new: str) -> str:
    """Every other session of the account ends. This gives the one that goes on."""
    _count_try(context.store, context.actor)
    with context.store.reading() as db:
        account = accounts.find(db, context.actor)
    if not people.is_password_of(account, current):
        raise BadInput("that is not your current password")
    with context.store.writing() as db:  # even if the new one is refused
        accounts.forget_tries(db, context.actor)
    people.set_password(context, context.actor, new)
    with context.store.writing() as db:
        return _open(db, AccessGrant("account", context.actor))


def member(store: Store, secret: str) -> Member | None:
    """The role is read afresh, so a change to it holds from the next request."""
    with store.reading() as db:
        found = accounts.granted(db, secret)
        if found is None or found.kind == "link":
            return None
        if found.kind == "owner":
            return Member(found.name, Role.ADMIN, has_account=False)
        account = accounts.find(db, found.name)
    return Member(account.name, account.role, has_account=True) if account else None


def locked_out(context: Context) -> set[str]:
    """The accounts that have used up their tries."""
    since = time.time() - _TRIES_COUNT_FOR
    with context.store.reading() as db:
        names = [account.name for account in accounts.every(db)]
        return {name for name in names if accounts.tries_since(db, name, since)[0] >= TRIES_A_NAME}


def sign_out(store: Store, secret: str) -> None:
    with store.writing() as db:
        accounts.revoke(db, secret)


def _count_try(store: Store, name: str) -> None:
    """A try counts before it is checked, so tries at once gain nothing, on any number of sites."""
    now = time.time()
    since = now - _TRIES_COUNT_FOR

    def refuse_if_spent(db: Connection) -> None:
        own, in_all = accounts.tries_since(db, name, since)
        if in_all >= _TRIES_IN_ALL:
            raise TooManyTries(_TOO_MANY)
        if own >= TRIES_A_NAME:
            raise TooManyTries(f"{_TOO_MANY}, or ask an admin to reset your password")

    with store.reading() as db:  # so that a flood of tries does not hold up writers
        refuse_if_spent(db)
    with store.writing() as db:
        refuse_if_spent(db)
        accounts.add_try(db, name, now, since)


def _link(db: Connection, secret: str) -> AccessGrant:
    found = accounts.granted(db, secret)
    if found is None or found.kind != "link":
        raise BadInput("that link has been used, or is too old", next="tenure admin link")
    return found


def _open(db: Connection, granted: AccessGrant) -> str:
    secret = new_secret()
    accounts.grant(db, secret, granted, SESSION_LASTS)
    how = "a password" if granted.kind == "account" else "a one-time link"
    audit.record(db, granted.name, "admin.signed_in", "", using=how)
    return secret
