"""What a law reports beside its keys: what happens, and where it looks."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from ..causes import Cause
from ..numeric.vectors import Array
from .attachment import Attachment


class EventKind(Enum):
    """The names are public."""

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


@dataclass(frozen=True, eq=False)
class SimEvent:
    """`object` and `other` are names. A field that does not apply is `None`."""

    kind: EventKind
    frame: float
    object: str
    other: str | None
    point: Array
    normal: Array | None = None
    cause: Cause | None = None
    toward: Array | None = None
    """A point along a shot's aim, or the target's end of a miss's gap."""
    gap: float = 0.0
    """By how much the body misses."""
    hold: Attachment | None = None
    """On what was hit, or on the gun that fired."""


class Pass(NamedTuple):
    """When and where an actor is to pass one of its marks."""

    mark: str
    frame: float
    point: Array


class Handover(NamedTuple):
    """How a body goes to Blender's rigid body solver. It keeps to its keys up to `frame`."""

    frame: int
    mass: float
    is_round: bool
    substeps: int
    """So many a frame keep it from passing through what it meets."""
    obstacles: tuple[str, ...]
    """The part that it hits, and the one below it, which must both be in the solver."""


@dataclass(frozen=True, eq=False)
class Gaze:
    """A cone of sight, with a row for each whole frame."""

    range: float
    fov: float
    frames: Array
    origins: Array
    axes: Array
    """Matrices (3, 3) whose middle column is the cone's axis."""
    muzzles: Array
    looks: Array
    """The point that it looks at or for."""
    clear: Array
