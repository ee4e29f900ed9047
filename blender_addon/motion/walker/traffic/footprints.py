"""Level rectangles with rounded corners, compared along their separating axes."""

from typing import NamedTuple

import numpy as np

from ...numeric.vectors import SQUARE, Array, dot, normalize
from ...tolerances import TINY


class Footprints(NamedTuple):
    """A rectangle, thickened by a radius. A person's rectangle is a point, and a car has no radius."""

    center: Array
    axes: Array
    """The directions right and ahead, (N, 2, 3)."""
    half_size: Array
    radius: Array

    @property
    def ahead(self) -> Array:
        return self.axes[:, 1]

    def corners(self) -> Array:
        return self.center[:, None] + (SQUARE * self.half_size[:, None]) @ self.axes

    def extents(self, directions: Array) -> Array:
        """Returns how far each reaches from its center along some directions (N, K, 3)."""
        spans = np.abs(directions @ self.axes.swapaxes(1, 2)) @ self.half_size[..., None]
        return spans[..., 0] + self.radius[:, None]

    def stretched(self, distance: Array) -> "Footprints":
        """Returns all that each covers as it goes ahead by a distance."""
        half = distance[:, None] / 2
        return self._replace(center=self.center + self.ahead * half, half_size=self.half_size + half * (0, 1))

    def widened(self, margin: Array) -> "Footprints":
        return self._replace(half_size=self.half_size + margin[:, None] * (1, 0))


def separation(first: Footprints, second: Footprints) -> tuple[Array, Array]:
    """Returns the gap in each pair, below 0 if they overlap, and the direction from the first across it."""
    offset = second.center - first.center
    level = normalize(((first.axes @ offset[..., None]) * first.axes).sum(axis=1), first.axes[:, 0])
    axes = np.concatenate([first.axes, second.axes, level[:, None]], axis=1)
    along = dot(axes, offset[:, None])
    gaps = np.abs(along) - first.extents(axes) - second.extents(axes)
    widest = np.arange(len(gaps)), gaps.argmax(axis=1)
    return gaps[widest], axes[widest] * np.copysign(1, along[widest])[:, None]


def sweep(mover: Footprints, still: Footprints) -> tuple[Array, Array]:
    """Returns how far ahead each mover would enter the other of its pair, and how far it would leave it.

    Where it would miss, the first is the greater.
    """
    axes = np.concatenate([mover.axes, still.axes], axis=1)
    along = dot(axes, (still.center - mover.center)[:, None])
    reach = mover.extents(axes) + still.extents(axes)
    rate = dot(axes, mover.ahead[:, None])
    along *= np.copysign(1, rate)
    rate = np.maximum(np.abs(rate), TINY)
    return ((along - reach) / rate).max(axis=1), ((along + reach) / rate).min(axis=1)
