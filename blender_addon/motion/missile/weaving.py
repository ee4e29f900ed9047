"""A missile's sway or corkscrew, which fades out at its launch, its marks and its arrival."""

import math
from functools import partial
from itertools import pairwise
from random import Random

import numpy as np

from ..flight.leg import Leg, Legs
from ..flight.paths import parallel_transport
from ..numeric.quaternions import NO_TURN, rotate
from ..numeric.vectors import Array, cross, dot, length, normalize, perpendicular
from ..tolerances import BLINK, TINY
from .guidance import Knots
from .settings import Missile, WeaveShape
from .style import gaps

_FREQUENCIES = 0.4, 0.75  # The range of a seeded frequency, in Hz.
_NOTICEABLE = 0.9  # A weave that is cut to less than this fraction is worth a warning.
_FULL_SPAN = 1.0  # Seconds. A weave shrinks between nearer marks, or it would take all the acceleration.
_OPENING = 0.35  # The largest fraction of the time between two marks that a corkscrew takes to open or close.
_CHORD = 16  # Knots to either side that give a path's direction. Its tangent would jolt with the steering.


def weave(legs: Legs[Missile], knots: Knots, limits: Array) -> tuple[Knots, Array, Array]:
    """Adds weaves of one shape, each cut down so that its missile stays within its limit of acceleration.

    Also returns the peak acceleration with the uncut weave, and that of the uncut weave alone. Both are 0
    unless the cut is noticeable.
    """
    sizes = legs.setting(lambda missile: missile.weave)
    if not sizes.any():
        return knots, np.zeros(len(legs)), np.zeros(len(legs))
    offset, rate = _unit_weave(legs, knots)
    uncut = (sizes / np.maximum(length(offset).max(axis=1), TINY))[:, None, None]
    base = np.diff(knots.velocities, axis=1)
    extra = np.diff(rate, axis=1) * uncut
    fraction = np.minimum(_headroom(base, extra, limits * knots.step), 1)
    total_peak = np.where(fraction < _NOTICEABLE, length(base + extra).max(axis=1) / knots.step, 0)
    weave_peak = np.where(fraction < _NOTICEABLE, length(extra).max(axis=1) / knots.step, 0)
    scale = uncut * fraction[:, None, None]
    woven = Knots(knots.step, knots.positions + offset * scale, knots.velocities + rate * scale)
    return woven, total_peak, weave_peak


def _unit_weave(legs: Legs[Missile], knots: Knots) -> tuple[Array, Array]:
    """Returns the offset and the velocity at each knot of two sine waves across the path, of amplitude 1."""
    seconds = knots.seconds
    gates = _gates(legs, knots)
    waves = legs.gather(_waves)
    spirals = legs[0].actor.settings.weave_shape is WeaveShape.SPIRAL
    is_aircraft = legs[0].actor.settings.guidance.is_aircraft

    def wave(at: Array) -> Array:
        fade = _fade(at, gates, math.tau / waves[:, :1, 0] if spirals or is_aircraft else None)
        return np.sin(at[..., None] * waves[:, None, :, 0] + waves[:, None, :, 1]) * fade[..., None]

    flat = wave(seconds)
    flat_rate = (wave(seconds + BLINK) - wave(seconds - BLINK)) / (2 * BLINK)
    if spirals or is_aircraft or legs[0].course:
        sides = _transported_sides(legs, knots)
        turning = (sides[:, 2:] - sides[:, :-2]) / (2 * knots.step[:, None, None, None])
        along = partial(np.einsum, "bns,bnsi->bni")
        offset = along(flat, sides[:, 1:-1])
        rate = along(flat_rate, sides[:, 1:-1]) + along(flat, turning)
    else:
        last = np.minimum(np.rint(gates[:, -1] / knots.step).astype(int), seconds.shape[1] - 1)
        chord = knots.positions[np.arange(len(legs)), last] - knots.positions[:, 0]
        sides = _sides(normalize(chord, legs.nose))
        offset = flat @ sides
        rate = flat_rate @ sides
    rate[:, 0] = 0
    return offset, rate


def _gates(legs: Legs[Missile], knots: Knots) -> Array:
    """Returns the seconds since launch at which each missile must be on its path, from 0 to its arrival."""
    if legs[0].is_timed:
        duration = legs.arrival - legs.time
    else:
        seconds = knots.seconds
        lifetime = legs.until - legs.time
        distances = np.where(seconds <= lifetime[:, None], length(gaps(legs, knots)), np.inf)
        nearest = seconds[np.arange(len(legs)), distances.argmin(axis=1)]
        duration = np.where(legs.has_target, nearest, lifetime)
    marks = legs.gather(lambda leg: leg.course.gate_times - leg.time if leg.course else ())
    return np.column_stack([np.zeros(len(legs)), marks, np.maximum(duration, knots.step)])


def _waves(leg: Leg[Missile]) -> list[tuple[float, float]]:
    """Returns the angular frequency and the phase of the wave to each of two sides."""
    missile = leg.actor.settings
    random = Random(leg.actor.seed)
    drawn = [(random.uniform(*_FREQUENCIES), random.uniform(0, math.tau)) for _ in "xy"]
    if missile.weave_shape is WeaveShape.SPIRAL:
        drawn[1] = drawn[0][0], drawn[0][1] - math.pi / 2
    return [((missile.weave_frequency or seeded) * math.tau, phase) for seeded, phase in drawn]


def _fade(seconds: Array, gates: Array, period: Array | None) -> Array:
    """Returns an envelope that is 0 at each gate. With a `period`, it opens within that and stays open."""
    fade = np.zeros_like(seconds)
    full_span = np.minimum(np.diff(gates).max(axis=1, keepdims=True), _FULL_SPAN)
    for since, until in pairwise(gates.T[..., None]):
        span = until - since
        opening = span / 2 if period is None else np.minimum(period, span * _OPENING)
        opened = np.clip(np.minimum(seconds - since, until - seconds) / opening, 0, 1)
        fade += np.sin(opened * (np.pi / 2)) ** 2 * np.minimum(span / full_span, 1) ** 2
    return fade


def _sides(ahead: Array) -> Array:
    return np.stack([perpendicular(ahead), cross(ahead, perpendicular(ahead))], axis=1)


def _transported_sides(legs: Legs[Missile], knots: Knots) -> Array:
    """Returns two directions across each path, by parallel transport: at each knot, and one past each end."""
    positions = knots.padded(_CHORD + 1, _CHORD + 1).positions
    ahead = normalize(positions[:, 2 * _CHORD :] - positions[:, : -2 * _CHORD], legs.nose[:, None])
    return rotate(parallel_transport(ahead[:, 0], NO_TURN, ahead)[:, :, None], _sides(ahead[:, 0])[:, None])


def _headroom(base: Array, extra: Array, most: Array) -> Array:
    """Returns the largest `s` for each flight with `|base + s * extra| <= most` at every knot."""
    size = dot(extra, extra)
    along = dot(base, extra)
    spare = np.maximum(most[:, None] ** 2 - dot(base, base), 0)
    scale = (np.sqrt(along**2 + size * spare) - along) / np.maximum(size, TINY**2)
    return np.where(size > TINY, scale, np.inf).min(axis=1)
