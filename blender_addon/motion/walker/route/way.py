"""The line that a walker means to keep to."""

from typing import NamedTuple

import numpy as np

from ...numeric.vectors import Array, dot, length, reject
from ...tolerances import TINY


class Way(NamedTuple):
    """The straight stretch that each walker would be on, if nothing had turned it aside."""

    start: Array
    end: Array
    is_planned: Array
    """Whether Find Way has laid it, so that it crosses no brink."""

    def nearest(self, points: Array, up: Array) -> Array:
        """Returns the level vector from each point to its way."""
        along = reject(self.end - self.start, up)
        offset = reject(self.start - points, up)
        return (
            offset + along * (-dot(offset, along) / np.maximum(dot(along, along), TINY)).clip(0, 1)[:, None]
        )

    def is_beyond(self, points: Array, up: Array, distances: Array) -> Array:
        """Returns which points are further than some distances from their ways."""
        is_far = length(self.start - points) > distances  # A planned way starts beside its walker.
        return length(self.nearest(points, up)) > distances if is_far.any() else is_far
