"""How near flights come to the centers of their targets."""

import numpy as np

from ..numeric.vectors import Array, argmin_by, dot, expand, length
from ..tolerances import NEAR_ENOUGH, TINY
from .leg import AnyLegs
from .paths import Paths

_STEP = 0.1  # Seconds. A flight does not pass its target twice in less.
_FINE = np.linspace(-1, 1, 7)  # Where a pass is looked at, in widths round the best time so far.
_WIDTHS = _STEP, _STEP / 8, _STEP / 100  # Each is more than the error that the chords before it leave.


def closest(legs: AnyLegs, paths: Paths, since: Array, until: Array) -> tuple[Array, Array]:
    """For each flight, the time and distance of its first pass that is near enough, else of its closest.

    A flight that starts at its target has to leave it first.
    """
    targets = legs.goals()

    def gaps(rows: Array, times: Array) -> Array:
        return paths.locations(rows, times) - targets.at(rows, times)

    until = np.maximum(until, since)
    row, knot = expand(np.ceil((until - since) / _STEP).astype(int) + 1)
    times = np.minimum(since[row] + knot * _STEP, until[row])
    distance = length(gaps(row, times))
    first, last = knot == 0, np.append(knot[1:] == 0, True)
    falling = first | (distance < np.roll(distance, 1) - TINY)
    dips = np.flatnonzero(falling & (last | (distance <= np.roll(distance, -1) + TINY)))
    launch = first[dips] & (distance[dips] <= NEAR_ENOUGH)
    row, times = row[dips], times[dips]

    each = np.arange(len(row))
    for width in _WIDTHS:
        tries = np.clip(times[:, None] + width * _FINE, since[row, None], until[row, None])
        gap = gaps(row.repeat(len(_FINE)), tries.ravel()).reshape(len(row), -1, 3)
        step = np.diff(gap, axis=1)
        fraction = np.clip(-dot(gap[:, :-1], step) / np.maximum(dot(step, step), TINY**2), 0, 1)
        distances = length(gap[:, :-1] + step * fraction[..., None])
        best = distances.argmin(axis=1)
        times = (tries[:, :-1] + np.diff(tries) * fraction)[each, best]
    distance = np.where(launch, np.inf, distances[each, best])
    best = argmin_by(row, np.where(distance <= NEAR_ENOUGH, times - until[row] - 1, distance))
    return times[best], distance[best]
