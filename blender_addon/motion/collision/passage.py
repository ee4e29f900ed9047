"""Bodies and triangles at the thirds of their spans: how bent their moves are, and which pairs come close."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from ..numeric.vectors import Array, length
from ..tolerances import TOUCH
from .gjk import Placement

THIRDS = 0.0, 1 / 3, 2 / 3, 1.0
_SAG_MARGIN = 1.5  # The greatest sag of a cubic is within this of its sag at the thirds.


class Passage(NamedTuple):
    """Each field but `span` has a row for each moment. Many triangles share a span, and so a body's pose."""

    span: Array
    """Of each pair."""
    linear: Array
    middle: Array
    margin: Array
    corners: Array
    """By pair. There is one row only, if nothing moves them."""

    def at(self, moment: int, picks: Array | slice = slice(None)) -> Placement:
        """`moment` is 0 for the start, or -1 for the end."""
        span = self.span[picks]
        linear, middle, margin = (each[moment].take(span, axis=0) for each in self[1:4])
        return Placement(linear, self.corners[moment][picks] - middle[:, None], margin)

    def sag(self) -> Array:
        """For each pair, a bound on how far any vertex strays from a straight move."""
        linear, middle, margin = map(_off_chord, self[1:4])
        own = np.sqrt(3 * np.einsum("fsij,fsij->fs", linear, linear)) + np.abs(margin)
        if len(self.corners) == 1:
            return _SAG_MARGIN * (own + length(middle)).max(axis=0)[self.span]
        theirs = length(_off_chord(self.corners) - middle[:, self.span, None]).max(axis=2)
        return _SAG_MARGIN * (own[:, self.span] + theirs).max(axis=0)

    def boxes_meet(self, slack: Array) -> Array:
        """Whether the boxes round hull and triangle overlap, along the hull's own axes where it has them."""
        first, last = self.linear[0], self.linear[-1]
        sizes = np.sqrt(np.einsum("sij,sij->sj", first, first))[:, None]
        axes = np.where(sizes > 0, first / np.maximum(sizes, TOUCH**2), np.eye(3))
        half = np.abs(axes.swapaxes(1, 2) @ np.array([first, last])).max(axis=0).sum(axis=2)
        half += np.maximum(self.margin[0], self.margin[-1])[:, None]
        middles = np.einsum("fsi,sij->fsj", self.middle[::3], axes)
        if len(self.corners) == 1:  # The hull's box is stretched along its move, in place of each triangle's.
            half, middles = half + np.ptp(middles, axis=0) / 2, middles.mean(axis=0, keepdims=True)
        corners = (
            self.corners[::3] @ axes.take(self.span, axis=0) - middles.take(self.span, axis=1)[:, :, None]
        )
        each = [corner for moment in corners for corner in moment.swapaxes(0, 1)]
        half = half.take(self.span, axis=0) + slack[:, None]
        x, y, z = ((reduce(np.minimum, each) <= half) & (reduce(np.maximum, each) >= -half)).T
        return x & y & z


def _off_chord(values: Array) -> Array:
    """How far the two inner moments are from a straight move between the outer ones."""
    start, early, late, end = values
    return np.array([early - (2 * start + end) / 3, late - (start + 2 * end) / 3])
