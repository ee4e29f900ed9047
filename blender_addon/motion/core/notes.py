"""Notes: what a law can attach to an outcome beside its keys and events.

The runner, the preview and the writer each look for the kinds that they understand, whatever law made them.
A law may also attach a note of a private kind, to resume from in the next round.
"""

from dataclasses import dataclass
from typing import NamedTuple

from ..numeric.vectors import Array


class Waypoint(NamedTuple):
    """When and where an actor is to pass one of its marks."""

    mark: str
    time: float
    point: Array


class Waypoints(tuple[Waypoint, ...]):
    """The marks of an actor's route, in order."""


class PlannedPaths(list[Array]):
    """The polylines that an actor has planned to its goals."""


class Halt(NamedTuple):
    """When and where a vehicle stands for another walker."""

    other: str
    time: float
    point: Array


class Halts(list[Halt]):
    """All that a vehicle makes in traffic, in order."""


class Apex(NamedTuple):
    """The point under the top of an arc that its Apex is measured from, and the direction up there."""

    base: Array
    up: Array


class FirstRotation(NamedTuple):
    """The rotation of an actor that appears already turned, as an arrow does along its flight."""

    rotation: Array


class Reach(NamedTuple):
    """How far the geometry that an actor moves extends from its first output, where that is a bone."""

    distance: float


class LastInfluence(NamedTuple):
    """The last time at which an actor makes a difference to its peers. A later death changes nothing."""

    time: float


class Handover(NamedTuple):
    """How a body goes over to Blender's rigid body solver, which steps in frames."""

    frame: int
    """The last frame on which the body follows its keys."""
    mass: float
    is_round: bool
    substeps: int
    """The solver steps in each frame that keep the body from passing through what it meets."""
    obstacles: tuple[str, ...]
    """The part that the body hits, and the one below it, which must both be in the solver."""


@dataclass(frozen=True, eq=False)
class Gaze:
    """A cone of sight. Its arrays have a row for each whole frame from `since` on."""

    range: float
    fov: float
    since: float
    origins: Array
    axes: Array
    """Matrices (3, 3) whose middle column is the cone's axis."""
    muzzles: Array
    looks: Array
    """The point that the actor looks at, or looks for."""
    clear: Array
    """Whether the actor sees that point."""


@dataclass(frozen=True, eq=False)
class Coverage:
    """What a camera sees. Its arrays have a row for each key of its pose."""

    keys: dict[str, Array]
    """The values of its lens and its focus, by their paths, if it sets those."""
    slopes: Array
    """The picture's right and top edges, each as a distance from its middle at a depth of 1."""
    depths: Array
    """The depth of its subjects."""
