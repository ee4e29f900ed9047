"""How a flight begins."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np

from .actor import Actor
from .arena import Arena, Target
from .body import Body
from .orient import from_matrix, to_matrix, unrotated
from .spline import Spline, Splines
from .vectors import UP, ZERO, Array, turn, unit
from .world import Filter

_NOWHERE = Spline.still(ZERO)


@dataclass(eq=False, slots=True)
class Launch:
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
    meets: Filter
    aim: Array
    """From the target's center to where the body's origin should arrive."""
    outside: Array
    """Which side of a face it is on, if it starts exactly in one."""
    spin: Array
    armed: float = -np.inf
    """Before this, being near a target without a surface is no hit."""
    detour: Array | None = None
    """Rows of a time and an offset that its path is bent through."""


def launches(actors: Sequence[Actor[Any]], arena: Arena) -> list[Launch]:
    """Each actor at its start, with only the velocity that it inherits."""
    starts = [arena.start(actor) for actor in actors]
    matrices = np.array([matrix for matrix, _ in starts])
    rotations = from_matrix(matrices)
    axes = column(actors, "nose")
    noses = unit(turn(matrices, axes), turn(to_matrix(rotations), axes))
    velocities = np.array([velocity for _, velocity in starts]) * column(actors, "inherit")[:, None]
    made = []
    for actor, matrix, rotation, scale, nose, velocity in zip(
        actors, matrices, rotations, unrotated(matrices), noses, velocities, strict=True
    ):
        target = arena.target(actor.target, arena.poses) if actor.target else None
        body = arena.body(actor, actor.shape, scale)
        arrival = actor.settings.arrival(actor.start) if target else np.nan
        # A moment's grace lets a contact that is right on time fall inside the flight.
        until = max(actor.start + actor.settings.lifetime, arrival + 0.02)  # A NaN that comes second loses.
        meets = _filter(actor, target, arena)
        made.append(
            Launch(
                actor,
                actor.start,
                until,
                arrival,
                matrix[:, 3],
                rotation,
                nose,
                velocity,
                body,
                target,
                meets,
                ZERO,
                UP,
                ZERO,
            )
        )
    return made


def _filter(actor: Actor[Any], target: Target | None, arena: Arena) -> Filter:
    passes, meets = actor.ignore, arena.family.parts(actor.planet) if actor.planet else frozenset()
    if target and target.solid:
        meets |= target.parts
    elif target:
        passes |= target.parts  # To reach a bone, it must get through the skin.
    return Filter(passes, meets)


def column(rows: Sequence[Any], name: str) -> Array:
    """One attribute of each, as an array. The name may be dotted."""
    return np.array(list(map(attrgetter(name), rows)))


def setting(legs: Sequence[Launch], name: str) -> Array:
    return column(legs, f"actor.settings.{name}")


def goals(legs: Sequence[Launch]) -> Splines:
    return Splines([leg.target.path if leg.target else _NOWHERE for leg in legs])


def pick(legs: Sequence[Launch], rows: Array) -> list[Launch]:
    return [legs[row] for row in rows.tolist()]
