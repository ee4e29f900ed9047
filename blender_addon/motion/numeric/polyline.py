"""A line of straight segments, and the pace at which it can be followed."""

from functools import cached_property

import numpy as np

from ..tolerances import TOUCH
from .vectors import Array, angle, length

_CUT = 0.015  # By how much a corner may be cut.
_BRAKING = 0.4  # The acceleration along the line, where that in its bends is 1.
_SAMPLES = 4096  # Of the pace, so that it follows the braking before a corner.
_STRAIGHT = 1e-6  # Radians.


class Polyline:
    """A place on it is a vertex's index, with a fraction of the way to the next."""

    def __init__(self, vertices: Array) -> None:
        self._indices = np.flatnonzero(length(np.diff(vertices, axis=0, prepend=np.inf)) > TOUCH)
        self.vertices = vertices[self._indices]
        self.distances = np.append(0, np.cumsum(length(np.diff(self.vertices, axis=0))))
        self.length = float(self.distances[-1])

    @cached_property
    def _paces(self) -> tuple[Array, Array]:
        """Distances, and when a body gets there that slows down for the bends that are tighter than most."""
        steps, turns = np.diff(self.vertices, axis=0), np.full(len(self.vertices), _STRAIGHT)
        turns[1:-1] += angle(steps[:-1], steps[1:])
        distances = np.union1d(self.distances, np.linspace(0, self.length, _SAMPLES))
        radii = np.full(len(distances), self.length / max(turns.sum(), 1))
        corners = distances.searchsorted(self.distances)
        radii[corners] = np.min([radii[corners], np.gradient(self.distances) / turns, 8 * _CUT / turns**2], 0)
        gained = 2 * _BRAKING * distances  # At an acceleration of 1, a radius is a squared speed.
        after = np.minimum.accumulate(radii - gained) + gained
        before = np.minimum.accumulate((radii + gained)[::-1])[::-1] - gained
        speeds = np.sqrt(np.minimum(after, before))
        return distances, np.append(0, np.cumsum(2 * np.diff(distances) / (speeds[:-1] + speeds[1:])))

    @property
    def duration(self) -> float:
        """At an acceleration of 1."""
        return float(self._paces[1][-1])

    def places(self, since: Array, until: Array, fractions: Array) -> Array:
        """For each pair of distances, the places at some fractions of the time from one to the other."""
        distances, times = self._paces
        first, last = np.interp([since, until], distances, times)[..., None]
        even = first + (last - first) * fractions
        return np.interp(np.interp(even, times, distances), self.distances, self._indices)
