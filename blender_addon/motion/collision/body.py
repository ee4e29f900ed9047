"""The shape that is swept: a convex hull, thickened by a radius."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from ..numeric.vectors import ZERO, Array, bounds, length
from ..tolerances import SKIN

_DOT = np.zeros((1, 3))
_HULLS_KEPT = 256  # More than a scene has kinds of missile.
_DIGITS = 7  # Those of 32 bits. Hulls that agree in so many are the same hull.


@dataclass(frozen=True, eq=False)
class Body:
    """In the object's axes but the world's scale, the hull's vertices are `middle + hull * half_size`.

    So bodies that differ only in size share one `hull`, and are swept together.
    """

    hull: Array
    middle: Array
    half_size: Array
    radius: float = 0.0
    reach: float = 0.0
    """How far it extends from the object's origin."""

    @classmethod
    def sphere(cls, radius: float, middle: Array = ZERO) -> Self:
        return cls(_DOT, middle, ZERO, radius, radius + float(length(middle)))

    @classmethod
    def around(cls, points: Array) -> Self:
        middle, half_size = bounds(points)
        hull = np.round((points - middle) / np.maximum(half_size, SKIN), _DIGITS) + 0.0
        return cls(_shared(hull.tobytes()), middle, half_size, 0.0, float(length(points).max()))

    @property
    def vertices(self) -> Array:
        return self.middle + self.hull * self.half_size


@lru_cache(_HULLS_KEPT)
def _shared(hull: bytes) -> Array:
    return np.frombuffer(hull).reshape(-1, 3)
