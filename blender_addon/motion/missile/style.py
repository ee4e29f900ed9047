"""Where a missile's nose points, and how it rolls about that."""

import math

import numpy as np

from ..flight.leg import Legs
from ..numeric.quaternions import REVERSE, from_rotation_vector, rotate
from ..numeric.vectors import Array, angle, cross, length, normalize, perpendicular, smoothstep
from ..tolerances import TINY
from .guidance import Knots
from .settings import Facing, Missile

_COMING_ROUND = 0.3, 0.25  # Seconds that a nose takes after ignition: for any turn, and more for each radian.
_RECOVERY = 0.3  # Seconds in which a nose that has passed its target comes back to the velocity.
_NOT_CRITICAL = 1e-9  # Keeps a spring off critical damping, where its two roots are one.


def gaps(legs: Legs[Missile], knots: Knots) -> Array:
    """From each knot to the target."""
    times = legs.time[:, None] + knots.seconds
    rows = np.arange(len(legs)).repeat(times.shape[1])
    return legs.goals().at(rows, times.ravel()).reshape(knots.positions.shape) - knots.positions


def noses(legs: Legs[Missile], knots: Knots) -> Array:
    """Where each nose points at each knot."""
    wanted = knots.velocities
    watching = legs.setting(lambda missile: missile.facing is Facing.TARGET) & legs.has_target
    if watching.any():
        wanted = np.where(watching[:, None, None], _watching(legs, knots), wanted)
    if len(rows := np.flatnonzero(legs.setting(lambda missile: missile.ignition))):
        wanted = wanted.copy()
        wanted[rows] = _coming_round(legs.nose[rows], wanted[rows], knots.seconds[rows])
    sprung = legs.setting(lambda missile: missile.spring) > 0
    return (
        np.where(sprung[:, None, None], _sprung(legs, wanted, knots.step), wanted) if sprung.any() else wanted
    )


def rolls(legs: Legs[Missile]) -> Array:
    """Each one's turn in a second, as a rotation vector in its own axes."""
    rates = legs.setting(lambda missile: missile.roll_rate)[:, None]
    return rotate(legs.rotation * REVERSE, legs.nose) * rates if rates.any() else np.zeros((len(legs), 3))


def _lag(nose: Array, wanted: Array) -> Array:
    """The rotation vector from where a nose should point to where it does."""
    return normalize(cross(wanted, nose), perpendicular(nose)) * angle(wanted, nose)[:, None]


def _coming_round(nose: Array, wanted: Array, seconds: Array) -> Array:
    lag = _lag(nose, wanted[:, 0])
    left = 1 - smoothstep(seconds / (_COMING_ROUND[0] + _COMING_ROUND[1] * length(lag))[:, None])
    return rotate(from_rotation_vector(lag[:, None] * left[..., None]), wanted)


def _watching(legs: Legs[Missile], knots: Knots) -> Array:
    toward, seconds = gaps(legs, knots), knots.seconds
    nearing = np.diff(length(toward), axis=1, append=np.inf) < -TINY
    turning = np.logical_or.accumulate(nearing, axis=1) & ~nearing
    turning[:, -1] = False
    passed = np.where(turning.any(axis=1), np.maximum(turning.argmax(axis=1) - 1, 0), seconds.shape[1] - 1)
    each = np.arange(len(legs))
    since = (seconds - seconds[each, passed][:, None])[..., None]
    held, heading = normalize(toward[each, passed])[:, None], normalize(knots.velocities)
    return np.where(since <= 0, normalize(toward), held + (heading - held) * smoothstep(since / _RECOVERY))


def _sprung(legs: Legs[Missile], wanted: Array, step: Array) -> Array:
    """A damped spring on the angle to the wanted direction, solved exactly for each step."""
    pace = np.maximum(legs.setting(lambda missile: missile.spring), TINY) * math.tau
    damping = legs.setting(lambda missile: missile.spring_damping)
    root = np.sqrt((damping**2 - 1 + _NOT_CRITICAL).astype(complex)) * pace
    slow, fast = np.exp((root - damping * pace) * step), np.exp((-root - damping * pace) * step)
    even, odd = ((slow + fast) / 2).real[:, None], ((slow - fast) / (2 * root)).real[:, None]
    drag, stiffness = (damping * pace)[:, None], (pace**2)[:, None]

    nose, spin = legs.nose, np.zeros((len(legs), 3))
    followed = [nose]
    for goal in (normalize(wanted[:, 1:]) + normalize(wanted[:, :-1])).swapaxes(0, 1):
        lag = _lag(nose, goal)
        after = lag * even + (spin + lag * drag) * odd
        spin = spin * even - (spin * drag + lag * stiffness) * odd
        followed.append(nose := rotate(from_rotation_vector(after - lag), nose))
    return np.stack(followed, axis=1)
