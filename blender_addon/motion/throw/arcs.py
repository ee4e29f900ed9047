"""The paths of thrown legs, as if nothing were in their way."""

import numpy as np

from ..core.gravity import Gravity
from ..core.view import View
from ..flight import ballistics
from ..flight.leg import Leg, Legs
from ..flight.paths import Paths
from ..flight.solver import ON_TIME
from ..numeric.vectors import Array, groups, length
from ..work import Work
from .aiming import Aim
from .orbits import Launches
from .settings import Facing, Throw
from .shooting import NEAR_MISS


def gravity_of(legs: Legs[Throw], view: View) -> Gravity:
    """With each at home on the planet that it leaves from."""
    return Gravity([leg.actor for leg in legs], view).at(legs.location, legs.time)


def _launches(legs: Legs[Throw], view: View) -> Launches:
    laps = legs.setting(lambda throw: throw.laps) * np.isfinite(legs.arrival)
    drag, swing = legs.setting(lambda throw: throw.drag), np.zeros((len(legs), 3))
    for row in np.flatnonzero(laps).tolist():
        swing[row] = legs[row].actor.start_pose(view)[1]
    return Launches(legs.location, legs.time, legs.nose, drag, laps, gravity_of(legs, view), swing)


def aim_of(legs: Legs[Throw], view: View) -> Aim:
    return Aim(_launches(legs, view), legs.goals(), np.arange(len(legs)), legs.aim)


def arm(leg: Leg[Throw]) -> Leg[Throw]:
    """One that makes laps starts beside its target, which must not count as a hit."""
    if leg.actor.settings.laps and leg.actor.planets and leg.is_timed:
        leg.armed = leg.arrival - (leg.arrival - leg.time) / (leg.actor.settings.laps + 2)
    return leg


def plan(legs: Legs[Throw], view: View) -> Work[Paths]:
    start, location, velocity = legs.time, legs.location, legs.velocity
    drag, gravity = legs.setting(lambda throw: throw.drag), Gravity([leg.actor for leg in legs], view)
    flight = legs.arrival - start
    if len(timed := np.flatnonzero(np.isfinite(flight))):
        velocity[timed] = yield from aim_of(legs.take(timed), view).by_time(flight[timed])
    seconds = np.maximum(np.minimum(legs.until, view.clock.end) - start, ballistics.TICK) + ON_TIME
    step = ballistics.ticks(drag)
    step[timed] = flight[timed] / np.ceil(flight[timed] / step[timed])
    parabola = ~gravity.planetary & (drag == 0) & (not gravity.even.varies)
    step[parabola] = seconds[parabola]

    parts = []
    for _, rows in groups(gravity.planetary + 2 * parabola):
        yield None
        steps, field = int(np.ceil((seconds / step)[rows].max())), gravity.take(rows)
        if field.planetary[0]:
            knots = _launches(legs.take(rows), view).fall(velocity[rows], step[rows], steps)
            _mend(legs.take(rows), step[rows], *knots, field.is_irregular)
        else:
            times = step[rows, None] * np.arange(steps + 1)
            knots = ballistics.fall_evenly(
                location[rows], velocity[rows], field.even, start[rows], drag[rows], times
            )
        parts.append((rows, _turned(legs.take(rows), step[rows], knots)))
    return Paths.merge(parts)


def _mend(legs: Legs[Throw], step: Array, positions: Array, velocities: Array, is_irregular: Array) -> None:
    """Bends timed flights onto their goals, where creases in their field have left them just off."""
    flight = legs.arrival - legs.time
    last = np.rint(np.nan_to_num(flight) / step).astype(int)
    rows = np.flatnonzero(is_irregular & (last > 0) & (last < positions.shape[1]))
    misses = legs.goals().at(rows, legs.arrival[rows]) + legs.aim[rows] - positions[rows, last[rows]]
    for row, miss in zip(rows, misses, strict=True):
        if length(miss) < NEAR_MISS * length(np.diff(positions[row, : last[row] + 1], axis=0)).sum():
            gone = np.arange(positions.shape[1])[:, None] / last[row]
            positions[row] += miss * gone**2
            velocities[row] += miss * 2 * gone / flight[row]


def _turned(legs: Legs[Throw], step: Array, knots: tuple[Array, Array]) -> Paths:
    """Paths through some knots, along which each body spins, or else points like an arrow."""
    nose, arrow = legs.nose, legs.setting(lambda throw: throw.facing is Facing.VELOCITY)
    noses = np.where(arrow[:, None, None], knots[1], nose[:, None])
    spin = legs.each(lambda leg: leg.spin) * ~arrow[:, None]
    return Paths.through(legs.time, step, knots, noses, (nose, legs.rotation), spin)
