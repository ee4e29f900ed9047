"""The scene as plain numbers, before any behavior acts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from .clock import Clock
from .family import Family
from .mesh import Surface
from .spline import Spline
from .track import Track
from .vectors import Array


@dataclass(frozen=True, eq=False)
class Layout:
    clock: Clock
    gravity: Array
    family: Family
    rest: dict[str, Spline]
    """Each node's matrix, by the user's animation alone."""
    surfaces: dict[str, list[Surface]]
    blockers: frozenset[str]
    rigs: frozenset[str]
    health: Mapping[str, float]
    """Of all that can be destroyed."""
    hull: Callable[[Array], Array]
    """Drops points that are inside the convex hull of the others."""
    replay: Callable[[Mapping[str, Track]], None]
    """Brings `rest` and `surfaces` up to date for rigs whose pose depends on how far they walk."""
