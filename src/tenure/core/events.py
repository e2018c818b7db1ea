"""What a run is made of. Events are only ever added, and all else about a run derives from them."""

from enum import StrEnum

from tenure.core.action import Action, Result
from tenure.core.conversation import Call, Reply, Said
from tenure.core.declaration import Level
from tenure.core.gate import Verdict
from tenure.core.values import Value


class Status(StrEnum):
    RUNNING = "running"
    FINISHED = "finished"
    WAITING = "waiting"
    STOPPED = "stopped"
    ERRORED = "errored"


class Driver(StrEnum):
    """Who chooses a run's calls."""

    MODEL = "model"
    PERSON = "person"


class Head(Value, frozen=True):
    """What is known of a run before its first event.

    A fork starts with the first `inherited` events of the run `forked_from`.
    """

    id: str
    agent: str
    snapshot: str
    goal: str
    level: Level
    started_at: float
    driver: Driver = Driver.MODEL
    seed: int = 0
    history: tuple[Said, ...] = ()
    lessons: tuple[str, ...] = ()
    untrusted_goal: bool = False
    planted: str | None = None
    evaluation: str | None = None
    parent: str | None = None
    root: str | None = None
    forked_from: str | None = None
    inherited: int = 0


class Replied(Value, frozen=True, tag="replied"):
    reply: Reply
    seconds: float = 0


class Judged(Value, frozen=True, tag="judged"):
    """A step is judged again when it has changed since a person approved it."""

    step: int
    call: Call
    verdict: Verdict
    level: Level
    action: Action | None = None


class Decided(Value, frozen=True, tag="decided"):
    step: int
    approved: bool
    by: str
    note: str = ""


class Started(Value, frozen=True, tag="started"):
    step: int


class Returned(Value, frozen=True, tag="returned"):
    step: int
    result: Result
    untrusted: bool = False
    private: bool = False
    seconds: float = 0


class Ended(Value, frozen=True, tag="ended"):
    status: Status
    reason: str = ""
    answer: str | None = None


class Resumed(Value, frozen=True, tag="resumed"):
    """A process took the run up again, with the agent as it is declared now."""

    snapshot: str


Event = Replied | Judged | Decided | Started | Returned | Ended | Resumed
