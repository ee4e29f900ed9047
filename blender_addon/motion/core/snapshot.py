"""The scene as plain numbers, before any behavior acts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..collision.mesh import Collider
from ..node import Node
from ..numeric.spline import Spline
from ..numeric.vectors import Array
from ..work import Work
from .hierarchy import Hierarchy
from .performance import Performance
from .scene_gravity import SceneGravity
from .time_map import Clock


@dataclass(frozen=True, eq=False)
class SceneSnapshot:
    clock: Clock
    meters: float
    """The scene's unit scale. Messages use it so that their figures can be typed into a field."""
    gravity: SceneGravity
    hierarchy: Hierarchy
    rest: dict[Node, Spline]
    """Each node's matrix, by the user's animation alone."""
    colliders: dict[Any, list[Collider]]
    """Each object's colliders. Those that a turned bone moves are also listed under that bone."""
    curves: Mapping[str, Spline]
    """The vertices of each curve that a route follows, in the curve's own space."""
    blockers: frozenset[str]
    rigs: frozenset[str]
    health: Mapping[str, float]
    """The health of each object that can be destroyed."""
    hull: Callable[[Array], Array]
    """Drops points that are inside the convex hull of the others."""
    replay: Callable[[Mapping[str, Performance]], Work[None]]
    """Brings `rest` and `colliders` up to date for rigs, given what they do."""
    vanishings: Mapping[str, float]
    """When each target goes that has no behavior, and that the user's keys have vanish."""
    shot_delays: Mapping[tuple[str, int], float] = field(default_factory=dict)
    """By owner and number, the frames by which the user has slid single shots."""
