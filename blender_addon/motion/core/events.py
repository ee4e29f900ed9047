"""Events: the things that happen to actors at one moment."""

from dataclasses import dataclass
from enum import Enum, auto

from ..causes import Cause
from ..numeric.vectors import Array
from .attachment import Attachment


class EventKind(Enum):
    """Scripts see these names, so they never change."""

    HIT = auto()
    BOUNCE = auto()
    MISS = auto()
    SPOT = auto()
    LOSE = auto()
    FIRE = auto()
    LAND = auto()
    BLOCKED = auto()
    ARRIVE = auto()
    DESTROY = auto()
    REST = auto()
    CUE = auto()


STRIKES = EventKind.HIT, EventKind.BOUNCE
"""The events in which a flight meets something."""


@dataclass(frozen=True, eq=False)
class SimEvent:
    """`object` and `other` are names. A field that does not apply is `None`."""

    kind: EventKind
    time: float
    object: str
    other: str | None
    point: Array
    normal: Array | None = None
    cause: Cause | None = None
    toward: Array | None = None
    """A point along a shot's aim, or the target's end of a miss's gap."""
    gap: float = 0.0
    """The distance by which the body misses."""
    hold: Attachment | None = None
    """Where an effect can attach: on what was hit, or on the gun that fired."""
    cue: int = 0
    """The number of the cue that fires, or whose settings are in force. It is 0 before the first."""

    @property
    def is_unmeant_miss(self) -> bool:
        return self.kind is EventKind.MISS and not (self.cause and self.cause.is_intended)
