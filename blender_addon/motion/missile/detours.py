"""The shape of a detour, which is an offset from a timed missile's planned path.

It is zero with no slope at launch, and zero at marks and on arrival. Between, it goes through a few chosen
points (N, 4), each a time and an offset, by the curve that needs the least acceleration.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ..flight.leg import Leg, Legs
from ..numeric.vectors import Array, groups, solve_positive
from .guidance import Knots
from .settings import Missile

_HEADING = 0.01  # Seconds. A detour that is zero again so soon after a mark keeps the heading there.


def bend(legs: Legs[Missile], detours: Sequence[Array], knots: Knots) -> Knots:
    """Adds detours to some paths."""
    if not any(map(len, detours)):
        return knots
    positions, velocities = knots.positions.copy(), knots.velocities.copy()
    points = [_pinned(leg, each) if len(each) else each for leg, each in zip(legs, detours, strict=True)]
    for count, rows in groups(np.array([len(each) for each in points])):
        if count:
            times, weights = _loads(np.array([points[row] for row in rows]))
            moments = np.outer(knots.step[rows], np.arange(positions.shape[1]))
            shape, slope = _beam(moments[..., None], times[:, None])
            positions[rows] += shape @ weights
            velocities[rows] += slope @ weights
    return Knots(knots.step, positions, velocities)


def offset_of(leg: Leg[Missile], detour: Array) -> Callable[[float], Array]:
    """A detour's offset, by the time."""
    times, weights = _loads(_pinned(leg, detour))
    return lambda time: _beam(np.array(time - leg.time), times)[0] @ weights


def _pinned(leg: Leg[Missile], detour: Array) -> Array:
    """A detour's points and its pins, each as a time since launch and an offset."""
    points = np.concatenate([detour, [(time, 0, 0, 0) for time in pins(leg)]])
    points[:, 0] -= leg.time
    return points


def _loads(points: Array) -> tuple[Array, Array]:
    """The times and the weights of the loads that bend a path through some points (..., N, 4)."""
    times = points[..., 0]
    return times, solve_positive(_beam(times[..., None], times[..., None, :])[0], points[..., 1:])


def pins(leg: Leg[Missile]) -> list[float]:
    """The times at which a detour is zero."""
    if not (course := leg.course):
        return [leg.arrival]
    headed = [course.times[gate] + _HEADING for gate, is_headed in course.gates.items() if is_headed]
    return sorted({*course.gate_times, *headed, leg.arrival})


def _beam(at: Array, load: Array) -> tuple[Array, Array]:
    """The bend and slope of a beam clamped at zero under a point load. Sums of these bend least."""
    near, far = np.minimum(at, load), np.maximum(at, load)
    return near * near * (far / 2 - near / 6), near * (load - near / 2)
