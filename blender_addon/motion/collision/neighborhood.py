"""The triangles near some bodies that move in small steps. Searching the trees is costly, so it is rare."""

from typing import NamedTuple

import numpy as np

from ..numeric.tables import take
from ..numeric.vectors import Array, length
from .broad_phase import meet
from .triangles import face_normals
from .world import Masks, World

_KEPT = 0.4  # Seconds for which a search serves a body that keeps its course.
_SWERVE = 0.25  # Of its radius, and of the way that it would go: how far a body may be off that course.


class Nearby(NamedTuple):
    """Triangles, each with the body that it is near. `corners` and `normal` hold only if it is still."""

    body: Array
    collider: Array
    triangle: Array
    corners: Array
    normal: Array
    box: Array
    """In space and time, as the broad phase has them."""

    def within(self, centers: Array, radii: Array, times: Array) -> Array:
        """Which may be in a ball round their bodies."""
        reach = np.column_stack([centers + radii[:, None], times, radii[:, None] - centers, -times])
        return meet(self.box, reach.take(self.body, axis=0))


class Neighborhood:
    def __init__(self, world: World, masks: Masks) -> None:
        self.world, self.masks = world, masks
        count, none = len(masks.rows), np.zeros(0, int)
        self._centers, self._radii, self._expires = np.zeros((count, 3)), np.zeros(count), np.zeros(count)
        self._found = Nearby(none, none, none, np.zeros((0, 3, 3)), np.zeros((0, 3)), np.zeros((0, 8)))

    def near(
        self,
        rows: Array,
        centers: Array,
        radii: Array,
        velocities: Array,
        since: Array,
        until: Array,
        there: Array | None = None,
    ) -> Nearby:
        """All that may enter some balls between two times, and is `there` at a third or else the last.

        `body` counts in `rows`.
        """
        strays = length(centers - self._centers[rows]) + radii > self._radii[rows]
        if (stale := strays | (until > self._expires[rows])).any():
            half_way = velocities * _KEPT / 2
            radius = (radii + length(half_way)) * (1 + _SWERVE)
            # Those whose searches have served half their time come along, so that searches stay in step.
            due = stale | (until > self._expires[rows] - _KEPT / 2)
            self._search(rows[due], (centers + half_way)[due], radius[due], since[due])
        asked = np.full((len(self._radii), 5), np.nan)
        asked[rows] = np.column_stack([centers, radii, until if there is None else there])
        nearby = take(self._found, np.flatnonzero(self._found.within(asked[:, :3], asked[:, 3], asked[:, 4])))
        return nearby if len(rows) == len(asked) else nearby._replace(body=rows.searchsorted(nearby.body))

    def _search(self, rows: Array, centers: Array, radii: Array, since: Array) -> None:
        world, until = self.world, since + _KEPT
        self._centers[rows], self._radii[rows], self._expires[rows] = centers, radii, until
        ball, collider, triangle = world.overlap_spheres(centers, radii, since, until, self.masks.take(rows))
        times = since[ball], since[ball] + _KEPT / 2, until[ball]
        corners, travel = world.corners(collider, triangle, times[1]), world.travel(collider, *times)[:, None]
        each = corners.swapaxes(0, 1)
        low, high = np.minimum(np.minimum(*each[:2]), each[2]), np.maximum(np.maximum(*each[:2]), each[2])
        box = np.column_stack([low - travel, world.since[collider], -high - travel, -world.until[collider]])
        found = Nearby(rows[ball], collider, triangle, corners, face_normals(corners), box)
        others = take(self._found, np.flatnonzero(~np.isin(self._found.body, rows)))
        self._found = Nearby(*map(np.concatenate, zip(others, found, strict=True)))
