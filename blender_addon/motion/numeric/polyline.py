"""A line of straight segments, and a speed profile along it that slows down for bends."""

from functools import cached_property

import numpy as np

from ..tolerances import TOUCH
from .vectors import Array, angle, length

_CUT = 0.015  # The distance by which a corner may be cut, which gives a sharp corner a radius.
_BRAKING = 0.4  # The acceleration along the line, as a fraction of the sideways one in bends.
_SAMPLES = 4096  # Samples of the speed, enough to follow the braking before a corner.
_STRAIGHT = 1e-6  # Radians that are added to every turn, so that no radius is infinite.


class Polyline:
    """A line through vertices. A place on it is a vertex's index plus a fraction of the next segment."""

    def __init__(self, vertices: Array) -> None:
        self._indices = np.flatnonzero(length(np.diff(vertices, axis=0, prepend=np.inf)) > TOUCH)
        self.vertices = vertices[self._indices]
        self.distances = np.append(0, np.cumsum(length(np.diff(self.vertices, axis=0))))
        self.length = float(self.distances[-1])

    @cached_property
    def _paces(self) -> tuple[Array, Array]:
        """Distances along the line, and when a body gets to each if it slows for the tightest bends.

        With a sideways acceleration of 1, the squared speed in a bend is at most its radius. A forward and a
        backward pass then limit how fast the speed changes, by v^2 = u^2 + 2 a d.
        """
        steps = np.diff(self.vertices, axis=0)
        turns = np.full(len(self.vertices), _STRAIGHT)
        turns[1:-1] += angle(steps[:-1], steps[1:])
        distances = np.union1d(self.distances, np.linspace(0, self.length, _SAMPLES))
        radii = np.full(len(distances), self.length / max(turns.sum(), 1))
        corners = distances.searchsorted(self.distances)
        radii[corners] = np.min([radii[corners], np.gradient(self.distances) / turns, 8 * _CUT / turns**2], 0)
        gained = 2 * _BRAKING * distances
        after = np.minimum.accumulate(radii - gained) + gained
        before = np.minimum.accumulate((radii + gained)[::-1])[::-1] - gained
        speeds = np.sqrt(np.minimum(after, before))
        return distances, np.append(0, np.cumsum(2 * np.diff(distances) / (speeds[:-1] + speeds[1:])))

    @property
    def duration(self) -> float:
        """The time that the whole line takes, with a sideways acceleration of 1."""
        return float(self._paces[1][-1])

    def places(self, since: Array, until: Array, fractions: Array) -> Array:
        """Returns, for each pair of distances, the places at fractions of the time from one to the other."""
        distances, times = self._paces
        first, last = np.interp([since, until], distances, times)[..., None]
        even = first + (last - first) * fractions
        return np.interp(np.interp(even, times, distances), self.distances, self._indices)
