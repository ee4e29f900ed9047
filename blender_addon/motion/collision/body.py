"""The shape that is swept: a convex hull, thickened by a radius."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from ..numeric.vectors import ZERO, Array, bounds, length
from ..tolerances import SKIN

_DOT = np.zeros((1, 3))
_HULLS_KEPT = 256  # This is more than a scene has kinds of missile.
_DIGITS = 7  # The digits of a 32-bit float. Hulls that agree in this many are the same hull.


@dataclass(frozen=True, eq=False)
class Body:
    """A hull whose vertices are `middle + hull * half_size`, along the object's axes at the world's scale.

    Bodies that differ only in size share one `hull` array, and so are swept together.
    """

    hull: Array
    middle: Array
    half_size: Array
    radius: float = 0.0
    reach: float = 0.0
    """How far the body extends from the object's origin."""

    @classmethod
    def sphere(cls, radius: float, middle: Array = ZERO) -> Self:
        return cls(_DOT, middle, ZERO, radius, radius + float(length(middle)))

    @classmethod
    def around(cls, points: Array) -> Self:
        """Returns the body whose hull has the given vertices."""
        middle, half_size = bounds(points)
        hull = np.round((points - middle) / np.maximum(half_size, SKIN), _DIGITS) + 0.0
        return cls(_shared(hull.tobytes()), middle, half_size, 0.0, float(length(points).max()))

    @property
    def vertices(self) -> Array:
        return self.middle + self.hull * self.half_size


@lru_cache(_HULLS_KEPT)
def _shared(hull: bytes) -> Array:
    """Returns the same array for the same bytes, so that hulls can be grouped by identity."""
    return np.frombuffer(hull).reshape(-1, 3)
