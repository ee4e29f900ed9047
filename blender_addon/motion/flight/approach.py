"""The closest approach of flights to the centers of their targets.

Distances are sampled along each flight, and each local minimum is refined on ever shorter chords.
"""

import numpy as np

from ..numeric.vectors import Array, argmin_by, dot, expand, length
from ..tolerances import NEAR_ENOUGH, TINY
from .leg import AnyLegs
from .paths import Paths

_STEP = 0.1  # Seconds between samples. A flight does not pass its target twice in less.
_FINE = np.linspace(-1, 1, 7)  # The ends of the chords, in widths from the best time so far.
_WIDTHS = _STEP, _STEP / 8, _STEP / 100  # Seconds. Each exceeds the error that the round before leaves.


def closest(legs: AnyLegs, paths: Paths, since: Array, until: Array) -> tuple[Array, Array]:
    """Returns the time and distance of each flight's first pass that is near enough, or else its closest.

    A flight that starts at its target has to leave it first.
    """
    targets = legs.goals()

    def gaps(rows: Array, times: Array) -> Array:
        return paths.locations(rows, times) - targets.at(rows, times)

    until = np.maximum(until, since)
    row, sample = expand(np.ceil((until - since) / _STEP).astype(int) + 1)
    times = np.minimum(since[row] + sample * _STEP, until[row])
    distance = length(gaps(row, times))
    is_first = sample == 0
    falls = is_first | (distance < np.roll(distance, 1) - TINY)
    rises = np.roll(is_first, -1) | (distance <= np.roll(distance, -1) + TINY)
    minima = np.flatnonzero(falls & rises)
    is_launch = is_first[minima] & (distance[minima] <= NEAR_ENOUGH)
    row = row[minima]
    times = times[minima]

    for width in _WIDTHS:
        tries = np.clip(times[:, None] + width * _FINE, since[row, None], until[row, None])
        gap = gaps(row.repeat(len(_FINE)), tries.ravel()).reshape(len(row), -1, 3)
        chord = np.diff(gap, axis=1)
        fraction = np.clip(-dot(gap[:, :-1], chord) / np.maximum(dot(chord, chord), TINY**2), 0, 1)
        distances = length(gap[:, :-1] + chord * fraction[..., None])
        times = (tries[:, :-1] + np.diff(tries) * fraction)[np.arange(len(row)), distances.argmin(axis=1)]
    distance = np.where(is_launch, np.inf, distances.min(axis=1))
    best = argmin_by(row, np.where(distance <= NEAR_ENOUGH, times - until[row] - 1, distance))
    return times[best], distance[best]
