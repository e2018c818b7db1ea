"""A form that is sent twice, as by a double click, is carried out once and answered twice."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from math import inf

from tenure.admin.visit import Go, Show, Visit
from tenure.core.values import digest

_SECONDS = 5


@dataclass(slots=True)
class _Sent:
    what: str
    cookies: set[str]
    """The sender's, and the one that the answer gave them in its place."""
    answer: Future[Show | Go] = field(default_factory=Future)
    until: float = inf


class Repeats:
    """The last form sent from each page. A page is known by its CSRF token, which no other has."""

    def __init__(self) -> None:
        self._last: dict[str, _Sent] = {}
        self._turn = threading.Lock()

    def of(self, path: str, visit: Visit) -> Future[Show | Go] | None:
        """The answer to this very form, if that is being carried out or just was."""
        with self._turn:
            earlier = self._earlier(path, visit)
        return earlier.answer if earlier else None

    def once(self, path: str, visit: Visit, handler: Callable[[Visit], Show | Go]) -> Show | Go:
        """A form that was refused is not remembered, so it can be tried again at once."""
        with self._turn:
            earlier = self._earlier(path, visit)
            sent = earlier or _Sent(_what(path, visit), {visit.secret})
            self._last[visit.form.text("csrf")] = sent
        if earlier:
            return earlier.answer.result()
        try:
            answer = handler(visit)
        except BaseException as error:
            sent.until = 0
            sent.answer.set_exception(error)
            raise
        if isinstance(answer, Go) and answer.secret:
            sent.cookies.add(answer.secret)
        sent.until = time.monotonic() + _SECONDS
        sent.answer.set_result(answer)
        return answer

    def _earlier(self, path: str, visit: Visit) -> _Sent | None:
        now = time.monotonic()
        self._last = {page: sent for page, sent in self._last.items() if sent.until > now}
        sent = self._last.get(visit.form.text("csrf"))
        is_same = sent and sent.what == _what(path, visit) and visit.secret in sent.cookies
        return sent if is_same else None


def _what(path: str, visit: Visit) -> str:
    return digest([path, visit.form.multi_items()])
