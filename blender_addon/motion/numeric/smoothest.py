"""The minimum-acceleration spline: the path through timed points with the least squared acceleration.

That path is a cubic Hermite spline whose acceleration does not jump wherever the velocity is free.
"""

from functools import cached_property

import numpy as np

from .vectors import Array, dot


class Smoothest:
    """A batch of splines: `times` (B, N), and `points` and `given` velocities (B, N, 3), NaN where free."""

    def __init__(self, times: Array, points: Array, given: Array) -> None:
        self._times = times
        self._points = points
        self._spans = np.diff(times)[..., None]
        self._means = np.diff(points, axis=1) / self._spans
        self.velocities = _velocities(self._spans, self._means, given)

    @cached_property
    def accelerations(self) -> tuple[Array, Array]:
        """The accelerations at the start and at the end of each piece. Between those they change linearly."""
        before = self.velocities[:, :-1] - self._means
        after = self.velocities[:, 1:] - self._means
        return (4 * before + 2 * after) / -self._spans, (2 * before + 4 * after) / self._spans

    @cached_property
    def _jerks(self) -> Array:
        return (self.accelerations[1] - self.accelerations[0]) / self._spans

    def effort(self) -> Array:
        """Returns the integral of the squared acceleration, h (a.a + a.b + b.b) / 3 for each piece."""
        first, last = self.accelerations
        return dot(dot(first, first + last) + dot(last, last), self._spans[..., 0]) / 3

    def effort_slopes(self, drifts: Array) -> Array:
        """Returns the effort's derivative by each point's time, where points move at `drifts`."""
        first, last = self.accelerations
        closing = self.velocities - drifts
        slopes = np.zeros_like(self._times)
        slopes[:, 1:] += 2 * dot(self._jerks, closing[:, 1:]) - dot(last, last)
        slopes[:, :-1] -= 2 * dot(self._jerks, closing[:, :-1]) - dot(first, first)
        return slopes

    def at(self, times: Array) -> tuple[Array, Array]:
        """Returns positions and velocities at `times` (B, M). Past its last point, a spline coasts."""
        count, pieces = self._spans.shape[:2]
        within = np.minimum(times, self._times[:, -1:])
        piece = np.zeros(times.shape, int)
        for seam in self._times[:, 1:-1].T:
            piece += within >= seam[:, None]
        piece += np.arange(count)[:, None] * pieces
        start, point, velocity, acceleration, jerk = (
            values[:, :pieces].reshape(count * pieces, -1).take(piece, axis=0)
            for values in (self._times, self._points, self.velocities, self.accelerations[0], self._jerks)
        )
        gone = within[..., None] - start
        velocities = velocity + (acceleration + jerk * (gone / 2)) * gone
        positions = point + (velocity + (acceleration / 2 + jerk * (gone / 6)) * gone) * gone
        return positions + velocities * (times - within)[..., None], velocities


def _velocities(spans: Array, means: Array, given: Array) -> Array:
    """Returns the velocities with which the acceleration does not jump, by the Thomas algorithm."""
    # Take a knot with the velocity v, between pieces that last h and k and have the mean velocities m and n.
    # Setting the acceleration at the end of one equal to that at the start of the other gives
    #     v_before / h + 2 (1 / h + 1 / k) v + v_after / k = 3 (m / h + n / k)
    # which is one row of a tridiagonal system. At a free end, the missing piece's terms are zero.
    ends = (1, 1), (0, 0), (0, 0)
    rates = np.pad((1 / spans).swapaxes(0, 1), ends)
    pulls = np.pad((3 * means / spans).swapaxes(0, 1), ends)
    is_free = np.isnan(given[..., :1]).swapaxes(0, 1)
    weights = np.where(is_free, 1 / (2 * (rates[:-1] + rates[1:])), 0)
    earlier = rates[:-1] * weights
    later = rates[1:] * weights
    found = np.where(is_free, (pulls[:-1] + pulls[1:]) * weights, given.swapaxes(0, 1))
    for knot in range(1, len(found)):
        pivot = 1 - earlier[knot] * later[knot - 1]
        later[knot] /= pivot
        found[knot] = (found[knot] - earlier[knot] * found[knot - 1]) / pivot
    for knot in reversed(range(len(found) - 1)):
        found[knot] -= later[knot] * found[knot + 1]
    return found.swapaxes(0, 1)
