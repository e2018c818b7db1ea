"""What a run has met so far, in the form that the gate needs."""

from dataclasses import dataclass, field

from tenure.core.values import Value
from tenure.core.vouching import Vouched


class Exposure(Value, frozen=True):
    """What passes between a run and its delegate: what either has read counts for both."""

    untrusted: tuple[str, ...] = ()
    private: tuple[str, ...] = ()


@dataclass(slots=True)
class Seen:
    """Each dict is an ordered set of the places that such text came from."""

    vouched: Vouched
    untrusted: dict[str, None] = field(default_factory=dict)
    private: dict[str, None] = field(default_factory=dict)

    @property
    def exposure(self) -> Exposure:
        return Exposure(tuple(self.untrusted), tuple(self.private))

    def absorb(self, other: Exposure) -> None:
        self.untrusted |= dict.fromkeys(other.untrusted)
        self.private |= dict.fromkeys(other.private)
