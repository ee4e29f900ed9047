"""The shape of a detour, which is an offset from a timed missile's planned path.

The offset is zero with no slope at launch, and zero at marks and on arrival. Between, it goes through a few
points (N, 4), each a time and an offset. The curve through them that needs the least acceleration is a cubic
spline, built here as the deflection of a cantilever beam under one load at each point.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ..flight.leg import Leg, Legs
from ..numeric.vectors import Array, groups, solve_positive
from .guidance import Knots
from .settings import Missile

_HEADING = 0.01  # Seconds. A detour that is zero again so soon after a mark keeps the heading there.


def bend(legs: Legs[Missile], detours: Sequence[Array], knots: Knots) -> Knots:
    """Returns the knots with a detour added to each path."""
    if not any(map(len, detours)):
        return knots
    positions = knots.positions.copy()
    velocities = knots.velocities.copy()
    points = [_pinned(leg, bent) if len(bent) else bent for leg, bent in zip(legs, detours, strict=True)]
    for count, rows in groups(np.array(list(map(len, points)))):
        if count:
            times, weights = _loads(np.array([points[row] for row in rows]))
            moments = np.outer(knots.step[rows], np.arange(positions.shape[1]))
            shape, slope = _beam(moments[..., None], times[:, None])
            positions[rows] += shape @ weights
            velocities[rows] += slope @ weights
    return Knots(knots.step, positions, velocities)


def offset_at(leg: Leg[Missile], detour: Array) -> Callable[[float], Array]:
    """Returns a detour's offset as a function of time."""
    times, weights = _loads(_pinned(leg, detour))
    return lambda time: _beam(np.array(time - leg.time), times)[0] @ weights


def _pinned(leg: Leg[Missile], detour: Array) -> Array:
    """Returns a detour's points and its pins, each as a time since launch and an offset."""
    points = np.concatenate([detour, [(time, 0, 0, 0) for time in pins(leg)]])
    points[:, 0] -= leg.time
    return points


def _loads(points: Array) -> tuple[Array, Array]:
    """Returns the times and weights of the loads that bend a path through the points (..., N, 4)."""
    times = points[..., 0]
    return times, solve_positive(_beam(times[..., None], times[..., None, :])[0], points[..., 1:])


def pins(leg: Leg[Missile]) -> list[float]:
    """Returns the times at which a detour is zero."""
    if not (course := leg.course):
        return [leg.arrival]
    headed = [course.times[gate] + _HEADING for gate, is_headed in course.gates.items() if is_headed]
    return sorted({*course.gate_times, *headed, leg.arrival})


def _beam(at: Array, load: Array) -> tuple[Array, Array]:
    """Returns the deflection and slope of a beam that is clamped at zero, under a unit point load."""
    near = np.minimum(at, load)
    far = np.maximum(at, load)
    return near * near * (far / 2 - near / 6), near * (load - near / 2)
