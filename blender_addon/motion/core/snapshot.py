"""The scene as plain numbers, before any behavior acts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ..collision.mesh import Collider
from ..numeric.spline import Spline
from ..numeric.vectors import Array
from ..work import Work
from .clock import Clock
from .hierarchy import Hierarchy
from .output import Output
from .scene_gravity import SceneGravity


@dataclass(frozen=True, eq=False)
class SceneSnapshot:
    clock: Clock
    gravity: SceneGravity
    hierarchy: Hierarchy
    rest: dict[str, Spline]
    """Each node's matrix, by the user's animation alone."""
    colliders: dict[str, list[Collider]]
    """By object. Those that a turned bone moves are also listed under that."""
    curves: Mapping[str, Spline]
    """The vertices of those that are followed, in their own spaces."""
    blockers: frozenset[str]
    rigs: frozenset[str]
    health: Mapping[str, float]
    """Of all that can be destroyed."""
    hull: Callable[[Array], Array]
    """Drops points that are inside the convex hull of the others."""
    replay: Callable[[Mapping[str, Output], Mapping[str, float]], Work[None]]
    """Brings `rest` and `colliders` up to date for rigs, given their walks and any frames of death."""
