"""What a run has read so far, in the form that the gate needs."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class Seen:
    """Each dict is an ordered set of the places that such text came from."""

    untrusted: dict[str, None] = field(default_factory=dict)
    private: dict[str, None] = field(default_factory=dict)
