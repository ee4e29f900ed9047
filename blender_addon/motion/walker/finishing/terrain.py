"""The height of the ground under points of a body, on each key of its walk."""

import numpy as np

from ...core.time_map import Clock
from ...numeric.tables import take
from ...numeric.vectors import Array, clamp_length, dot, length, transform_vector
from ..controller.ground import Ground
from .history import Walk

_CONTACT = np.array([0.08, 0.2, 0])  # From the middle of a wheel's contact patch to its corner, in radii.
_INSIDE = 0.9  # Radii from its solid's core within which a point is clear of any wall.


class Terrain:
    """Points are (keys, K, 3). An answer is how far above each the ground is, or NaN."""

    def __init__(self, ground: Ground, row: int, clock: Clock) -> None:
        self._ground = ground
        self._row = row
        self._solid = take(ground.solids, np.array([row]))
        self._clock = clock

    def under_wheels(self, walk: Walk, points: Array) -> Array:
        """A wheel spans a seam."""
        across = transform_vector(walk.axes, _CONTACT * self._solid.radius)[:, None]
        under, ahead, behind = (self._plumb(walk, points + side * across) for side in (0, 1, -1))
        return np.fmax(under, np.minimum(ahead, behind))

    def under_body(self, walk: Walk, points: Array, places: Array) -> Array:
        """`places` are the points in the body. One that juts out of the solid may be in a wall, not on it."""
        solid = self._solid
        heights = self._plumb(walk, points)
        from_middle = places[:, :2] - solid.middle[:, :2]
        from_core = from_middle - from_middle.clip(-solid.half_size[:, :2], solid.half_size[:, :2])
        inward = clamp_length(from_core, _INSIDE * solid.radius) - from_core
        if len(juts := np.flatnonzero(length(inward) > solid.slack)):
            inside = self._plumb(walk, points[:, juts] + inward[juts] @ walk.axes[..., :2].swapaxes(1, 2))
            is_ground = heights[:, juts] <= inside + length(inward[juts]) * solid.grade + solid.slack
            heights[:, juts] = np.where(is_ground, heights[:, juts], inside)
        return heights

    def _plumb(self, walk: Walk, points: Array) -> Array:
        solid = self._solid
        count = points.shape[1]
        points = points.reshape(-1, 3)
        up = walk.axes[..., 2].repeat(count, axis=0)
        times = self._clock.time(walk.output.frames).repeat(count)
        offsets = points - walk.feet.repeat(count, axis=0)
        rise = dot(offsets, up)
        within = solid.step + length(offsets - up * rise[:, None]) * solid.grade
        above = np.minimum(within, np.maximum(solid.reach[:, 1], rise + solid.step))
        rows = np.full(len(up), self._row)
        _, heights = self._ground.probe(rows, points, up, above - rise, within + rise, times)
        return np.where(np.isfinite(heights), heights, np.nan).reshape(-1, count)
