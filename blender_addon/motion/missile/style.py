"""What makes a missile look alive: its weave, and where its nose points."""

import math
from random import Random

import numpy as np

from ..flight.leg import Legs
from ..numeric.quaternions import from_rotation_vector, rotate
from ..numeric.vectors import Array, angle, cross, dot, length, normalize, perpendicular, smoothstep
from ..tolerances import BLINK, TINY
from .guidance import Knots
from .settings import Facing, Missile

_SWAYS = 0.4, 0.75  # The range of a weave's frequencies, in Hz.
_SHOWS = 0.9  # A weave that is cut to less than this fraction is worth a warning.
_RECOVERY = 0.3  # Seconds in which a nose that has passed its target comes back to the velocity.
_NOT_CRITICAL = 1e-9  # Keeps a spring off critical damping, where its two roots are one.


def _clock(knots: Knots) -> Array:
    return knots.step[:, None] * np.arange(knots.positions.shape[1])


def _gaps(legs: Legs[Missile], knots: Knots) -> Array:
    """From each knot to the target."""
    times = legs.time[:, None] + _clock(knots)
    rows = np.arange(len(legs)).repeat(times.shape[1])
    return legs.goals().at(rows, times.ravel()).reshape(knots.positions.shape) - knots.positions


def weave(legs: Legs[Missile], knots: Knots, limits: Array) -> tuple[Knots, Array, Array]:
    """Adds a sway that is zero at launch and arrival, cut down to what keeps each within its limit.

    Where that shows, it also gives the greatest acceleration with the whole sway, and that of the sway alone.
    """
    sizes, seconds = legs.setting(lambda missile: missile.weave), _clock(knots)
    if not sizes.any():
        return knots, np.zeros(len(legs)), np.zeros(len(legs))
    each, aimed = np.arange(len(legs)), legs.has_target
    lifetime = legs.until - legs.time
    distances = np.where(seconds <= lifetime[:, None], length(_gaps(legs, knots)), np.inf)
    nearest = np.where(aimed, seconds[each, distances.argmin(axis=1)], lifetime)
    duration = np.where(np.isnan(arrival := legs.arrival), nearest, arrival - legs.time)
    duration = np.maximum(duration, knots.step)[:, None]
    last = np.minimum(np.rint(duration[:, 0] / knots.step).astype(int), seconds.shape[1] - 1)
    ahead = normalize(knots.positions[each, last] - knots.positions[:, 0], legs.nose)
    sides = np.stack([perpendicular(ahead), cross(ahead, perpendicular(ahead))], axis=1)
    randoms = [Random(leg.actor.seed) for leg in legs]
    waves = np.array(
        [[(r.uniform(*_SWAYS) * math.tau, r.uniform(0, math.tau)) for _ in "xy"] for r in randoms]
    )

    def sway(at: Array) -> Array:
        fade = np.sin(np.pi * np.clip(at / duration, 0, 1)) ** 2
        return (np.sin(at[..., None] * waves[:, None, :, 0] + waves[:, None, :, 1]) * fade[..., None]) @ sides

    offset = sway(seconds)
    rate = (sway(seconds + BLINK) - sway(seconds - BLINK)) / (2 * BLINK)
    rate[:, 0] = 0
    whole = (sizes / np.maximum(length(offset).max(axis=1), TINY))[:, None, None]
    base, extra = np.diff(knots.velocities, axis=1), np.diff(rate, axis=1) * whole
    fraction = np.minimum(_headroom(base, extra, limits * knots.step), 1)
    both, alone = (
        length(each).max(axis=1) / knots.step * (fraction < _SHOWS) for each in (base + extra, extra)
    )
    scale = whole * fraction[:, None, None]
    return Knots(knots.step, knots.positions + offset * scale, knots.velocities + rate * scale), both, alone


def _headroom(base: Array, extra: Array, most: Array) -> Array:
    """The largest `s` for each flight with `|base + s * extra| <= most` all along."""
    size, along = dot(extra, extra), dot(base, extra)
    spare = np.maximum(most[:, None] ** 2 - dot(base, base), 0)
    scale = (np.sqrt(along**2 + size * spare) - along) / np.maximum(size, TINY**2)
    return np.where(size > TINY, scale, np.inf).min(axis=1)


def noses(legs: Legs[Missile], knots: Knots) -> Array:
    """Where each nose points at each knot."""
    wanted = knots.velocities
    watching = legs.setting(lambda missile: missile.facing is Facing.TARGET) & legs.has_target
    if watching.any():
        wanted = np.where(watching[:, None, None], _watching(legs, knots), wanted)
    sprung = legs.setting(lambda missile: missile.spring) > 0
    return (
        np.where(sprung[:, None, None], _sprung(legs, wanted, knots.step), wanted) if sprung.any() else wanted
    )


def _watching(legs: Legs[Missile], knots: Knots) -> Array:
    gaps, seconds = _gaps(legs, knots), _clock(knots)
    nearing = np.diff(length(gaps), axis=1, append=np.inf) < -TINY
    turning = np.logical_or.accumulate(nearing, axis=1) & ~nearing
    turning[:, -1] = False
    passed = np.where(turning.any(axis=1), np.maximum(turning.argmax(axis=1) - 1, 0), seconds.shape[1] - 1)
    each = np.arange(len(legs))
    since = (seconds - seconds[each, passed][:, None])[..., None]
    held, heading = normalize(gaps[each, passed])[:, None], normalize(knots.velocities)
    return np.where(since <= 0, normalize(gaps), held + (heading - held) * smoothstep(since / _RECOVERY))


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
        lag = normalize(cross(goal, nose), perpendicular(nose)) * angle(goal, nose)[:, None]
        after = lag * even + (spin + lag * drag) * odd
        spin = spin * even - (spin * drag + lag * stiffness) * odd
        followed.append(nose := rotate(from_rotation_vector(after - lag), nose))
    return np.stack(followed, axis=1)
