"""A missile's sway or corkscrew, which fades out at its launch, its marks and its arrival."""

import math
from itertools import pairwise
from random import Random

import numpy as np

from ..flight.leg import Leg, Legs
from ..flight.paths import carried_along
from ..numeric.quaternions import NO_TURN, rotate
from ..numeric.vectors import Array, cross, dot, length, normalize, perpendicular
from ..tolerances import BLINK, TINY
from .guidance import Knots
from .settings import Missile, WeaveShape
from .style import gaps

_SWAYS = 0.4, 0.75  # The range of a seeded frequency, in Hz.
_SHOWS = 0.9  # A weave that is cut to less than this fraction is worth a warning.
_ROOMY = 1.0  # Seconds. Between marks that are nearer it is smaller, or it would take all the acceleration.
_OPENING = 0.35  # Of the time between two marks: the most that a corkscrew takes to open, or to close.
_CHORD = 16  # Knots to either side. The path's own direction would jolt a weave wherever the steering does.


def weave(legs: Legs[Missile], knots: Knots, limits: Array) -> tuple[Knots, Array, Array]:
    """Adds weaves of one shape, each cut down to what keeps its missile within its limit.

    Where that shows, it also gives the greatest acceleration with the whole weave, and of the weave alone.
    """
    sizes, seconds = legs.setting(lambda missile: missile.weave), knots.seconds
    if not sizes.any():
        return knots, np.zeros(len(legs)), np.zeros(len(legs))
    gates, waves = _gates(legs, knots), legs.each(_waves)
    spirals = legs[0].actor.settings.weave_shape is WeaveShape.SPIRAL

    def wave(at: Array) -> Array:
        fade = _fade(at, gates, math.tau / waves[:, :1, 0] if spirals else None)
        return np.sin(at[..., None] * waves[:, None, :, 0] + waves[:, None, :, 1]) * fade[..., None]

    flat, flat_rate = wave(seconds), (wave(seconds + BLINK) - wave(seconds - BLINK)) / (2 * BLINK)
    if spirals or legs[0].course:
        sides = _turning_sides(legs, knots)
        offset = np.einsum("bns,bnsi->bni", flat, sides[:, 1:-1])
        turning = (sides[:, 2:] - sides[:, :-2]) / (2 * knots.step[:, None, None, None])
        rate = np.einsum("bns,bnsi->bni", flat_rate, sides[:, 1:-1]) + np.einsum(
            "bns,bnsi->bni", flat, turning
        )
    else:
        last = np.minimum(np.rint(gates[:, -1] / knots.step).astype(int), seconds.shape[1] - 1)
        sides = _sides(
            normalize(knots.positions[np.arange(len(legs)), last] - knots.positions[:, 0], legs.nose)
        )
        offset, rate = flat @ sides, flat_rate @ sides
    rate[:, 0] = 0
    whole = (sizes / np.maximum(length(offset).max(axis=1), TINY))[:, None, None]
    base, extra = np.diff(knots.velocities, axis=1), np.diff(rate, axis=1) * whole
    fraction = np.minimum(_headroom(base, extra, limits * knots.step), 1)
    both, alone = (
        length(each).max(axis=1) / knots.step * (fraction < _SHOWS) for each in (base + extra, extra)
    )
    scale = whole * fraction[:, None, None]
    return Knots(knots.step, knots.positions + offset * scale, knots.velocities + rate * scale), both, alone


def _gates(legs: Legs[Missile], knots: Knots) -> Array:
    """The seconds since its launch at which each must be on its path, from 0 to its arrival."""
    if legs[0].is_timed:
        duration = legs.arrival - legs.time
    else:
        seconds, lifetime = knots.seconds, legs.until - legs.time
        distances = np.where(seconds <= lifetime[:, None], length(gaps(legs, knots)), np.inf)
        duration = np.where(
            legs.has_target, seconds[np.arange(len(legs)), distances.argmin(axis=1)], lifetime
        )
    marks = legs.each(lambda leg: leg.course.gate_times - leg.time if leg.course else ())
    return np.column_stack([0 * duration, marks, np.maximum(duration, knots.step)])


def _waves(leg: Leg[Missile]) -> list[tuple[float, float]]:
    """The radians in a second, and the phase, to each of two sides."""
    missile, random = leg.actor.settings, Random(leg.actor.seed)
    drawn = [(random.uniform(*_SWAYS), random.uniform(0, math.tau)) for _ in "xy"]
    if missile.weave_shape is WeaveShape.SPIRAL:
        drawn[1] = drawn[0][0], drawn[0][1] - math.pi / 2
    return [((missile.weave_frequency or seeded) * math.tau, phase) for seeded, phase in drawn]


def _fade(seconds: Array, gates: Array, turn: Array | None) -> Array:
    """From 0 at each gate to 1 between. A corkscrew opens within the time of a `turn`, and stays open."""
    fade, roomy = np.zeros_like(seconds), np.minimum(np.diff(gates).max(axis=1, keepdims=True), _ROOMY)
    for since, until in pairwise(gates.T[..., None]):
        span = until - since
        opening = span / 2 if turn is None else np.minimum(turn, span * _OPENING)
        opened = np.clip(np.minimum(seconds - since, until - seconds) / opening, 0, 1)
        fade += np.sin(opened * (np.pi / 2)) ** 2 * np.minimum(span / roomy, 1) ** 2
    return fade


def _sides(ahead: Array) -> Array:
    return np.stack([perpendicular(ahead), cross(ahead, perpendicular(ahead))], axis=1)


def _turning_sides(legs: Legs[Missile], knots: Knots) -> Array:
    """Two directions across each path, which do not twist: at each knot, and at one more to either end."""
    positions = knots.padded(_CHORD + 1, _CHORD + 1).positions
    ahead = normalize(positions[:, 2 * _CHORD :] - positions[:, : -2 * _CHORD], legs.nose[:, None])
    return rotate(carried_along(ahead[:, 0], NO_TURN, ahead)[:, :, None], _sides(ahead[:, 0])[:, None])


def _headroom(base: Array, extra: Array, most: Array) -> Array:
    """The largest `s` for each flight with `|base + s * extra| <= most` all along."""
    size, along = dot(extra, extra), dot(base, extra)
    spare = np.maximum(most[:, None] ** 2 - dot(base, base), 0)
    scale = (np.sqrt(along**2 + size * spare) - along) / np.maximum(size, TINY**2)
    return np.where(size > TINY, scale, np.inf).min(axis=1)
