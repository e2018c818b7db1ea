"""The functions of `aio`, for callers that do not await."""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from tenure.api import aio
from tenure.api.background import background, submit
from tenure.api.state import refuse_from_within

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        refuse_from_within()
        future = submit(background("callers"), function(*args, **kwargs))
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C, no more is spent

    return call


declare = _blocking(aio.declare)
evaluate = _blocking(aio.evaluate)
harden = _blocking(aio.harden)
suggest = _blocking(aio.suggest)
approvals = _blocking(aio.approvals)
approve = _blocking(aio.approve)
decline = _blocking(aio.decline)
