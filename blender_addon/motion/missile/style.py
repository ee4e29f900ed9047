"""Where a missile's nose points, and how it rolls about that."""

import math

import numpy as np

from ..flight.leg import Legs
from ..numeric.quaternions import REVERSE, from_rotation_vector, rotate
from ..numeric.vectors import Array, angle, cross, length, normalize, perpendicular, smoothstep
from ..tolerances import TINY
from .guidance import Knots
from .settings import Missile, MissileFacing

_SWING_TIME = 0.3  # Seconds in which a nose swings to its heading after ignition, however small the turn.
_SWING_PER_RADIAN = 0.25  # More seconds for each radian of that turn.
_RECOVERY = 0.3  # Seconds in which a nose that has passed its target comes back to the velocity.
_HOVERING = 0.01  # The speed below which an aircraft has no heading of its own.
_NOT_CRITICAL = 1e-9  # Keeps a spring off critical damping, where its two roots are one.


def gaps(legs: Legs[Missile], knots: Knots) -> Array:
    """Returns the vector from each knot to the target."""
    times = legs.time[:, None] + knots.seconds
    rows = np.arange(len(legs)).repeat(times.shape[1])
    return legs.goals().at(rows, times.ravel()).reshape(knots.positions.shape) - knots.positions


def noses(legs: Legs[Missile], knots: Knots) -> Array:
    """Returns the direction of each nose at each knot."""
    wanted = knots.velocities
    if legs[0].actor.settings.guidance.is_aircraft:  # One that hovers keeps its last heading.
        moving = np.where(length(wanted) > _HOVERING, np.arange(wanted.shape[1]), 0)
        wanted = np.take_along_axis(wanted, np.maximum.accumulate(moving, axis=1)[..., None], axis=1)
    watching = legs.setting(lambda missile: missile.facing is MissileFacing.TARGET) & legs.has_target
    if watching.any():
        wanted = np.where(watching[:, None, None], _facing_target(legs, knots), wanted)
    if len(rows := np.flatnonzero(legs.setting(lambda missile: missile.ignition))):
        wanted = wanted.copy()
        wanted[rows] = _swung(legs.nose[rows], wanted[rows], knots.seconds[rows])
    sprung = legs.setting(lambda missile: missile.spring) > 0
    if sprung.any():
        wanted = np.where(sprung[:, None, None], _sprung(legs, wanted, knots.step), wanted)
    return wanted


def rolls(legs: Legs[Missile]) -> Array:
    """Returns each missile's roll per second, as a rotation vector in its own axes."""
    rates = legs.setting(lambda missile: missile.roll_rate)[:, None]
    return rotate(legs.rotation * REVERSE, legs.nose) * rates if rates.any() else np.zeros((len(legs), 3))


def _lag(nose: Array, wanted: Array) -> Array:
    """Returns the rotation vector from where a nose should point to where it does."""
    return normalize(cross(wanted, nose), perpendicular(nose)) * angle(wanted, nose)[:, None]


def _swung(nose: Array, wanted: Array, seconds: Array) -> Array:
    """Returns directions that ease from the nose at ignition into the wanted ones."""
    lag = _lag(nose, wanted[:, 0])
    left = 1 - smoothstep(seconds / (_SWING_TIME + _SWING_PER_RADIAN * length(lag))[:, None])
    return rotate(from_rotation_vector(lag[:, None] * left[..., None]), wanted)


def _facing_target(legs: Legs[Missile], knots: Knots) -> Array:
    """Returns directions to the target, which ease back to the velocity once it is passed."""
    toward = gaps(legs, knots)
    seconds = knots.seconds
    nearing = np.diff(length(toward), axis=1, append=np.inf) < -TINY
    leaving = np.logical_or.accumulate(nearing, axis=1) & ~nearing
    leaving[:, -1] = False
    passed = np.where(leaving.any(axis=1), np.maximum(leaving.argmax(axis=1) - 1, 0), seconds.shape[1] - 1)
    rows = np.arange(len(legs))
    since = (seconds - seconds[rows, passed][:, None])[..., None]
    held = normalize(toward[rows, passed])[:, None]
    recovering = held + (normalize(knots.velocities) - held) * smoothstep(since / _RECOVERY)
    return np.where(since <= 0, normalize(toward), recovering)


def _sprung(legs: Legs[Missile], wanted: Array, step: Array) -> Array:
    """Returns directions that follow the wanted ones on a damped spring, solved exactly for each step."""
    frequency = np.maximum(legs.setting(lambda missile: missile.spring), TINY) * math.tau
    damping = legs.setting(lambda missile: missile.spring_damping)
    root = np.sqrt((damping**2 - 1 + _NOT_CRITICAL).astype(complex)) * frequency
    drag = damping * frequency
    slow = np.exp((root - drag) * step)
    fast = np.exp((-root - drag) * step)
    even = ((slow + fast) / 2).real[:, None]
    odd = ((slow - fast) / (2 * root)).real[:, None]
    drag = drag[:, None]
    stiffness = (frequency**2)[:, None]

    spin = np.zeros((len(legs), 3))
    followed = [legs.nose]
    for goal in (normalize(wanted[:, 1:]) + normalize(wanted[:, :-1])).swapaxes(0, 1):
        lag = _lag(followed[-1], goal)
        after = lag * even + (spin + lag * drag) * odd
        spin = spin * even - (spin * drag + lag * stiffness) * odd
        followed.append(rotate(from_rotation_vector(after - lag), followed[-1]))
    return np.stack(followed, axis=1)
