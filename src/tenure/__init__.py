"""Evaluate AI agents against prompt injection, and hold them to the autonomy they earn."""

TYPE_CHECKING = False  # importing `typing` would take longer than all the rest
if TYPE_CHECKING:
    from tenure.api import aio
    from tenure.api.blocking import approvals, approve, declare, decline, evaluate, harden, suggest
    from tenure.api.run import Reply, Run, current
    from tenure.api.runs import RunOver, rejoin, run
    from tenure.api.tools import guarded
    from tenure.core.errors import BadInput, Unreachable

__all__ = [
    "BadInput",
    "Reply",
    "Run",
    "RunOver",
    "Unreachable",
    "aio",
    "approvals",
    "approve",
    "current",
    "declare",
    "decline",
    "evaluate",
    "guarded",
    "harden",
    "rejoin",
    "run",
    "suggest",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in __all__:
            raise AttributeError(f"module 'tenure' has no attribute {name!r}")
        if name == "aio":
            return import_module("tenure.api.aio")
        homes = {
            "core.errors": ("BadInput", "Unreachable"),
            "api.run": ("Reply", "Run", "current"),
            "api.tools": ("guarded",),
            "api.blocking": (
                "approvals",
                "approve",
                "declare",
                "decline",
                "evaluate",
                "harden",
                "suggest",
            ),
        }
        home = next((home for home, names in homes.items() if name in names), "api.runs")
        return getattr(import_module(f"tenure.{home}"), name)

    def __dir__() -> list[str]:
        return __all__
