"""Which way is up along a camera's way, and headings about that."""

import numpy as np

from ..numeric.vectors import Array, cross, dot, length, normalize, perpendicular, reject
from .easing import Easing


class Horizon:
    """Headings are measured from a north that is carried along without twisting, so a planet has no poles."""

    def __init__(self, ups: Array, easing: Easing) -> None:
        self.ups = ups
        self._easing = easing
        self._norths = np.tile(perpendicular(ups[0]), (len(ups), 1))
        for row in range(1, len(ups)) if np.ptp(ups, axis=0).any() else ():
            self._norths[row] = normalize(reject(self._norths[row - 1], ups[row]), perpendicular(ups[row]))
        self._wests = cross(ups, self._norths)

    def level(self, vectors: Array) -> Array:
        """Returns the length of the level part of each vector."""
        return length(reject(vectors, self.ups))

    def headings(self, vectors: Array, is_known: Array, seconds: float) -> Array:
        """Returns level directions that follow some vectors gently."""
        angles = np.arctan2(dot(vectors, self._wests), dot(vectors, self._norths))
        angles = self._easing.turn(angles, is_known, seconds)[:, None]
        return np.cos(angles) * self._norths + np.sin(angles) * self._wests
