"""The paths of thrown legs, without obstacles."""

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
    """Returns the gravity on legs, with each at home on the planet that it leaves from."""
    return Gravity([leg.actor for leg in legs], view).at(legs.location, legs.time)


def _launches(legs: Legs[Throw], view: View) -> Launches:
    laps = np.where(np.isfinite(legs.arrival), legs.setting(lambda throw: throw.laps), 0)
    drag = legs.setting(lambda throw: throw.drag)
    swing = np.zeros((len(legs), 3))
    for row in np.flatnonzero(laps).tolist():
        swing[row] = legs[row].actor.start_pose(view)[1]
    return Launches(legs.location, legs.time, legs.nose, drag, laps, gravity_of(legs, view), swing)


def aim_of(legs: Legs[Throw], view: View) -> Aim:
    return Aim(_launches(legs, view), legs.goals(), np.arange(len(legs)), legs.aim)


def arm(leg: Leg[Throw]) -> Leg[Throw]:
    """Keeps a throw that makes laps from hitting its target until the last of them."""
    if leg.actor.settings.laps and leg.actor.planets and leg.is_timed:
        leg.armed = leg.arrival - (leg.arrival - leg.time) / (abs(leg.actor.settings.laps) + 2)
    return leg


def plan(legs: Legs[Throw], view: View) -> Work[Paths]:
    start = legs.time
    velocity = legs.velocity
    drag = legs.setting(lambda throw: throw.drag)
    gravity = Gravity([leg.actor for leg in legs], view)
    flight = legs.arrival - start
    if len(timed := np.flatnonzero(np.isfinite(flight))):
        velocity[timed] = yield from aim_of(legs.take(timed), view).by_time(flight[timed])
    seconds = np.maximum(np.minimum(legs.until, view.clock.end) - start, ballistics.TICK) + ON_TIME
    step = ballistics.longest_step(drag)
    step[timed] = flight[timed] / np.ceil(flight[timed] / step[timed])
    is_parabola = ~gravity.planetary & (drag == 0) & (not gravity.uniform.varies)
    step[is_parabola] = seconds[is_parabola]  # One cubic holds a whole parabola.

    parts = []
    for _, rows in groups(np.select([gravity.planetary, is_parabola], [1, 2])):
        yield None
        batch = legs.take(rows)
        steps = int(np.ceil((seconds / step)[rows].max()))
        if gravity.planetary[rows[0]]:
            knots = _launches(batch, view).fall(velocity[rows], step[rows], steps)
            _mend(batch, step[rows], *knots, gravity.is_irregular[rows])
        else:
            times = step[rows, None] * np.arange(steps + 1)
            launch = batch.location, velocity[rows]
            knots = ballistics.fall_uniform(*launch, gravity.uniform, start[rows], drag[rows], times)
        parts.append((rows, _turned(batch, step[rows], knots)))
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
    """Returns paths through the given knots, along which each body spins, or else points like an arrow."""
    nose = legs.nose
    is_arrow = legs.setting(lambda throw: throw.facing is Facing.VELOCITY)
    noses = np.where(is_arrow[:, None, None], knots[1], nose[:, None])
    spin = np.where(is_arrow[:, None], 0, legs.spin)
    return Paths.through(legs.time, step, knots, noses, (nose, legs.rotation), spin)
