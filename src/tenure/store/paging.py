"""Long lists, a page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import Select

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    """Pages count from 1. `more` says that another follows."""

    items: Sequence[T]
    number: int
    more: bool

    def holding(self, items: Sequence[U]) -> "Page[U]":
        return Page(items, self.number, self.more)


@dataclass(frozen=True, slots=True)
class Window:
    number: int = 1
    size: int = 50

    @property
    def _start(self) -> int:
        return (self.number - 1) * self.size

    @property
    def reach(self) -> int:
        """How many rows from the list's start `over` may need."""
        return self._start + self.size + 1

    def over(self, query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
        """One row too many, which tells `page` that there is more without a count."""
        return query.offset(self._start).limit(self.size + 1)

    def page(self, rows: Sequence[T]) -> Page[T]:
        return Page(rows[: self.size], self.number, len(rows) > self.size)

    def of(self, whole: Sequence[T]) -> Page[T]:
        return self.page(whole[self._start : self.reach])
