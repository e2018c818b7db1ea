"""What Tenure and a Python entry's process tell each other, as lines of JSON on two pipes.

Tenure sends the modules to import before forking, and then a `Job`. The process sends its id, and
then a `JobEnd`. It exits when Tenure closes its pipe.
"""

from tenure.core.agent.declaration import Declaration
from tenure.core.run.messages import TextMessage
from tenure.core.values import Value
from tenure.runtime.calls.messages import Misuse, ModelFailed


class Job(Value, frozen=True):
    """`path` is Tenure's own `sys.path`. The API for calls is at `port` on loopback.

    A function that takes no `history` gets the `preface` before its goal.
    """

    declaration: Declaration
    base: str
    goal: str
    env: dict[str, str]
    cwd: str
    path: list[str]
    port: int
    token: str
    history: tuple[TextMessage, ...] = ()
    preface: str = ""


class JobEnd(Value, frozen=True):
    """`raised` describes the entry's exception. `modules` are those that it imported itself."""

    answer: str = ""
    raised: str | None = None
    failure: ModelFailed = ModelFailed()
    misuse: Misuse | None = None
    modules: list[str] = []
