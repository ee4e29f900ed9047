"""Samples bodies and triangles at the thirds of their spans, to bound how far their moves bend.

A move's sag is its greatest distance from the straight move between its ends.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from ..numeric.vectors import Array, length
from ..tolerances import TOUCH
from .gjk import Placement

THIRDS = 0.0, 1 / 3, 2 / 3, 1.0
ENDS = slice(None, None, 3)
"""Picks the first and the last of the four moments."""
_SAG_MARGIN = 1.5  # The greatest sag of a cubic is at most this many times its sag at the thirds.


class BodyPoses(NamedTuple):
    """The poses of bodies, indexed by moment and then by span."""

    linear: Array
    """The matrices that turn and size the hull."""
    middle: Array
    margin: Array

    def sag(self) -> Array:
        """Returns a bound on the sag of any point of each body."""
        return _SAG_MARGIN * (self.shape_sag() + length(_off_chord(self.middle))).max(axis=0)

    def shape_sag(self) -> Array:
        """Returns the part of the sag, at the two inner moments, that comes of turning and of the margin."""
        linear = _off_chord(self.linear)
        return np.sqrt(3 * np.einsum("fsij,fsij->fs", linear, linear)) + np.abs(_off_chord(self.margin))

    def boxes(self, axes: Array) -> tuple[Array, Array]:
        """Returns each body's middles at both ends, and a half size that holds it at both, along `axes`."""
        half_size = np.abs(axes.swapaxes(1, 2) @ self.linear[ENDS]).max(axis=0).sum(axis=2)
        half_size += self.margin[ENDS].max(axis=0)[:, None]
        return np.einsum("fsi,sij->fsj", self.middle[ENDS], axes), half_size

    def swept_boxes(self, axes: Array) -> tuple[Array, Array]:
        """Returns the middle and the half size, along `axes`, of a box around each body's straight move."""
        middles, half_size = self.boxes(axes)
        return middles.mean(axis=0), half_size + np.ptp(middles, axis=0) / 2


class Passage(NamedTuple):
    """Pairs of a body and a triangle. Many triangles share a span, and so share the body's poses."""

    span: Array
    """For each pair, its index in `bodies`."""
    bodies: BodyPoses
    corners: Array
    """The triangles, by moment and then by pair. There is only one moment if none of them moves."""

    def at(self, moment: int, picks: Array | slice = slice(None)) -> Placement:
        """Returns the given pairs at the start (`moment` 0) or the end (-1) of their spans."""
        span = self.span[picks]
        linear, middle, margin = (field[moment].take(span, axis=0) for field in self.bodies)
        return Placement(linear, self.corners[moment][picks] - middle[:, None], margin)

    def sag(self) -> Array:
        """Returns, for each pair, a bound on the sag of the body and the triangle relative to each other."""
        if len(self.corners) == 1:
            return self.bodies.sag()[self.span]
        offsets = _off_chord(self.corners) - _off_chord(self.bodies.middle)[:, self.span, None]
        return _SAG_MARGIN * (self.bodies.shape_sag()[:, self.span] + length(offsets).max(axis=2)).max(axis=0)

    def boxes_meet(self, slack: Array) -> Array:
        """Returns which pairs may come within `slack`: a separating axis test along the hull's own axes."""
        first = self.bodies.linear[0]
        sizes = np.sqrt(np.einsum("sij,sij->sj", first, first))[:, None]
        axes = np.where(sizes > 0, first / np.maximum(sizes, TOUCH**2), np.eye(3))
        if len(self.corners) == 1:  # It is cheaper to sweep one body's box than each triangle's.
            middles, half_size = self.bodies.swept_boxes(axes)
        else:
            middles, half_size = self.bodies.boxes(axes)
        corners = (
            self.corners[ENDS] @ axes.take(self.span, axis=0) - middles.take(self.span, -2)[..., None, :]
        )
        points = [corner for moment in corners for corner in moment.swapaxes(0, 1)]
        half_size = half_size.take(self.span, axis=0) + slack[:, None]
        x, y, z = ((reduce(np.minimum, points) <= half_size) & (reduce(np.maximum, points) >= -half_size)).T
        return x & y & z


def _off_chord(values: Array) -> Array:
    """Returns how far the two inner moments are from a straight move between the outer ones."""
    start, early, late, end = values
    return np.array([early - (2 * start + end) / 3, late - (start + 2 * end) / 3])
