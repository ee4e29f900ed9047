"""The paths of thrown legs, as if nothing were in their way."""

from functools import partial

import numpy as np

from ..core.gravity import Gravity
from ..core.view import View
from ..flight.leg import Legs
from ..flight.paths import Paths
from ..flight.solver import ON_TIME
from ..numeric.vectors import Array, groups
from ..work import Work
from . import ballistics
from .ballistics import Aim
from .settings import Facing, Throw


def aim_of(legs: Legs[Throw], view: View) -> Aim:
    laps = legs.setting(lambda throw: throw.laps) * np.isfinite(legs.arrival)
    drag, gravity = legs.setting(lambda throw: throw.drag), Gravity([leg.actor for leg in legs], view)
    rows = np.arange(len(legs))
    return Aim(legs.location, legs.time, legs.nose, drag, laps, gravity, legs.goals(), rows, legs.aim)


def plan(legs: Legs[Throw], view: View) -> Work[Paths]:
    start, location, velocity = legs.time, legs.location, legs.velocity
    drag, gravity = legs.setting(lambda throw: throw.drag), Gravity([leg.actor for leg in legs], view)
    flight = legs.arrival - start
    if len(timed := np.flatnonzero(np.isfinite(flight))):
        velocity[timed], _ = aim_of(legs.take(timed), view).by_time(flight[timed])
    seconds = np.maximum(np.minimum(legs.until, view.clock.end) - start, ballistics.TICK) + ON_TIME
    step = ballistics.ticks(drag)
    step[timed] = flight[timed] / np.ceil(flight[timed] / step[timed])
    parabola = ~gravity.planetary & (drag == 0)
    step[parabola] = seconds[parabola]

    parts = []
    for _, rows in groups(gravity.planetary + 2 * parabola):
        yield None
        steps, field = int(np.ceil((seconds / step)[rows].max())), gravity.take(rows)
        if field.planetary[0]:
            pull = partial(_pull, field, start[rows])
            knots = ballistics.fall(location[rows], velocity[rows], pull, drag[rows], step[rows], steps)
        else:
            times = step[rows, None] * np.arange(steps + 1)
            knots = ballistics.fall_evenly(location[rows], velocity[rows], field.even, drag[rows], times)
        parts.append((rows, _turned(legs.take(rows), step[rows], knots)))
    return Paths.merge(parts)


def _pull(gravity: Gravity, start: Array, points: Array, seconds: Array) -> Array:
    return gravity.pulls(points, start + seconds)


def _turned(legs: Legs[Throw], step: Array, knots: tuple[Array, Array]) -> Paths:
    """Paths through some knots, along which each body spins, or else points like an arrow."""
    nose, arrow = legs.nose, legs.setting(lambda throw: throw.facing is Facing.VELOCITY)
    noses = np.where(arrow[:, None, None], knots[1], nose[:, None])
    spin = legs.each(lambda leg: leg.spin) * ~arrow[:, None]
    return Paths.through(legs.time, step, knots, noses, (nose, legs.rotation), spin)
