"""How a flight begins."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..collision.body import Body
from ..collision.world import CollisionFilter
from ..core.actor import Actor, Settings
from ..core.state import SimState, Target
from ..numeric.quaternions import from_matrix, scale_shear, world_axis
from ..numeric.spline import Spline, Splines
from ..numeric.vectors import UP, ZERO, Array, column

GRACE = 0.02
"""Seconds. They let a contact that is right on time fall inside the flight."""
_NOWHERE = Spline.still(ZERO)


@dataclass(frozen=True, eq=False)
class FlightSettings(Settings):
    """What missiles and throws share."""

    flight_time: float
    hit_time: float | None
    lifetime: float
    facing: str
    on_hit: str

    @property
    def timed(self) -> bool:
        raise NotImplementedError

    def arrival(self, start: float) -> float:
        if not self.timed:
            return np.nan
        return start + self.flight_time if self.hit_time is None else self.hit_time

    def end(self, start: float) -> float:
        return max(start + self.lifetime, self.arrival(start) + GRACE if self.timed else start)


@dataclass(eq=False, slots=True)
class Leg:
    """One leg of a flight: from the start, or from a bounce."""

    actor: Actor[Any]
    time: float
    until: float
    """When it vanishes, if it has hit nothing."""
    arrival: float
    """When it must touch its target, or NaN."""
    location: Array
    rotation: Array
    nose: Array
    velocity: Array
    body: Body
    target: Target | None
    meets: CollisionFilter
    aim: Array
    """From the target's center to where the body's origin should arrive."""
    outside: Array
    """Which side of a face it is on, if it starts exactly in one."""
    spin: Array
    armed: float = -np.inf
    """Before this, being near a target without a surface is no hit."""
    detour: Array | None = None
    """Rows of a time and an offset that its path is bent through."""


def launches(actors: Sequence[Actor[Any]], arena: SimState) -> list[Leg]:
    """Each actor at its start, with only the velocity that it inherits."""
    starts = [arena.start(actor) for actor in actors]
    matrices = np.array([matrix for matrix, _ in starts])
    rotations, scales = from_matrix(matrices), scale_shear(matrices)
    noses = world_axis(matrices, column(actors, "nose"))
    velocities = np.array([velocity for _, velocity in starts]) * column(actors, "inherit")[:, None]
    made = []
    for row, actor in enumerate(actors):
        target = arena.target(actor.target, arena.poses) if actor.target else None
        launch = Leg(
            actor,
            time=actor.start,
            until=actor.settings.end(actor.start) if target else actor.start + actor.settings.lifetime,
            arrival=actor.settings.arrival(actor.start) if target else np.nan,
            location=matrices[row, :, 3],
            rotation=rotations[row],
            nose=noses[row],
            velocity=velocities[row],
            body=arena.body(actor, actor.shape, scales[row]),
            target=target,
            meets=_filter(actor, target, arena),
            aim=ZERO,
            outside=UP,
            spin=ZERO,
        )
        made.append(launch)
    return made


def _filter(actor: Actor[Any], target: Target | None, arena: SimState) -> CollisionFilter:
    passes, meets = actor.ignore, arena.hierarchy.parts(actor.planet) if actor.planet else frozenset()
    if target and target.solid:
        meets |= target.parts
    elif target:
        passes |= target.parts  # To reach a bone, it must get through the skin.
    return CollisionFilter(passes, meets)


def setting(legs: Sequence[Leg], name: str) -> Array:
    return column(legs, f"actor.settings.{name}")


def goals(legs: Sequence[Leg]) -> Splines:
    return Splines([leg.target.path if leg.target else _NOWHERE for leg in legs])


def pick(legs: Sequence[Leg], rows: Array) -> list[Leg]:
    return [legs[row] for row in rows.tolist()]
