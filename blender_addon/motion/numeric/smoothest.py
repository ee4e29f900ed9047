"""The way through timed points that needs the least squared acceleration, which is a cubic spline."""

from functools import cached_property

import numpy as np

from .vectors import Array, dot


class Smoothest:
    """Many at once: `times` (B, N), and `points` and `given` velocities (B, N, 3), NaN where free."""

    def __init__(self, times: Array, points: Array, given: Array) -> None:
        self._times, self._points = times, points
        self._spans = np.diff(times)[..., None]
        self._means = np.diff(points, axis=1) / self._spans
        self.velocities = _velocities(self._spans, self._means, given)

    @cached_property
    def accelerations(self) -> tuple[Array, Array]:
        """At the start and at the end of each piece. It changes evenly between them."""
        before, after = self.velocities[:, :-1] - self._means, self.velocities[:, 1:] - self._means
        return (4 * before + 2 * after) / -self._spans, (2 * before + 4 * after) / self._spans

    @cached_property
    def _jerks(self) -> Array:
        return (self.accelerations[1] - self.accelerations[0]) / self._spans

    def effort(self) -> Array:
        """The integral of the squared acceleration."""
        first, last = self.accelerations
        return dot(dot(first, first + last) + dot(last, last), self._spans[..., 0]) / 3

    def effort_slopes(self, drifts: Array) -> Array:
        """How that changes with each point's time, where the points move at the velocities `drifts`."""
        first, last = self.accelerations
        closing, slopes = self.velocities - drifts, np.zeros_like(self._times)
        slopes[:, 1:] += 2 * dot(self._jerks, closing[:, 1:]) - dot(last, last)
        slopes[:, :-1] -= 2 * dot(self._jerks, closing[:, :-1]) - dot(first, first)
        return slopes

    def at(self, times: Array) -> tuple[Array, Array]:
        """Positions and velocities at some times (B, M). Past its last point each coasts."""
        count, each = self._spans.shape[:2]
        within, piece = np.minimum(times, self._times[:, -1:]), np.zeros(times.shape, int)
        for seam in self._times[:, 1:-1].T:
            piece += within >= seam[:, None]
        piece += np.arange(count)[:, None] * each
        start, point, velocity, acceleration, jerk = (
            values[:, :each].reshape(count * each, -1).take(piece, axis=0)
            for values in (self._times, self._points, self.velocities, self.accelerations[0], self._jerks)
        )
        gone = within[..., None] - start
        velocities = velocity + (acceleration + jerk * (gone / 2)) * gone
        positions = point + (velocity + (acceleration / 2 + jerk * (gone / 6)) * gone) * gone
        return positions + velocities * (times - within)[..., None], velocities


def _velocities(spans: Array, means: Array, given: Array) -> Array:
    """Those with which the acceleration does not jump. Each depends on its neighbors: Thomas's algorithm."""
    ends = (1, 1), (0, 0), (0, 0)
    rates, pulls = (np.pad(each.swapaxes(0, 1), ends) for each in (1 / spans, 3 * means / spans))
    is_free = np.isnan(given[..., :1]).swapaxes(0, 1)
    weights = is_free / (2 * (rates[:-1] + rates[1:]))
    earlier, later = rates[:-1] * weights, rates[1:] * weights
    found = np.where(is_free, (pulls[:-1] + pulls[1:]) * weights, given.swapaxes(0, 1))
    for knot in range(1, len(found)):
        pivot = 1 - earlier[knot] * later[knot - 1]
        later[knot] /= pivot
        found[knot] = (found[knot] - earlier[knot] * found[knot - 1]) / pivot
    for knot in reversed(range(len(found) - 1)):
        found[knot] -= later[knot] * found[knot + 1]
    return found.swapaxes(0, 1)
