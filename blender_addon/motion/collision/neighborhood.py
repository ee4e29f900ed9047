"""The triangles near some bodies that move in small steps. Searching the trees is costly, so it is rare."""

from typing import NamedTuple

import numpy as np

from ..numeric.tables import take
from ..numeric.vectors import Array, length
from .world import Masks, World

_KEPT = 0.4  # Seconds for which a search serves a body that keeps its course.
_SWERVE = 0.25  # Of its radius, and of the way that it would go: how far a body may be off that course.


class Nearby(NamedTuple):
    """Triangles, each with the body that it is near. `corners` are where it was when it was found."""

    body: Array
    collider: Array
    triangle: Array
    corners: Array


class Neighborhood:
    def __init__(self, world: World, masks: Masks) -> None:
        self.world, self.masks = world, masks
        count, none = len(masks.rows), np.zeros(0, int)
        self._centers, self._radii, self._expires = np.zeros((count, 3)), np.zeros(count), np.zeros(count)
        self._found = Nearby(none, none, none, np.zeros((0, 3, 3)))
        self._boxes = np.zeros((6, 0))

    def near(
        self, rows: Array, centers: Array, radii: Array, velocities: Array, since: Array, until: Array
    ) -> Nearby:
        """All that may enter a ball round each of some bodies between two times. `body` counts in `rows`."""
        strays = length(centers - self._centers[rows]) + radii > self._radii[rows]
        if (strays | (until > self._expires[rows])).any():
            half_way = velocities * _KEPT / 2
            self._search(rows, centers + half_way, (radii + length(half_way)) * (1 + _SWERVE), since)
        asked = np.full((6, len(self._radii)), -np.inf)
        asked[:, rows] = np.vstack([centers.T, -centers.T]) + radii
        meets = (self._boxes <= asked.take(self._found.body, axis=1)).all(axis=0)
        nearby = take(self._found, np.flatnonzero(meets))
        nearby = nearby._replace(body=rows.searchsorted(nearby.body))
        time = until[nearby.body]
        there = (self.world.since[nearby.collider] <= time) & (time <= self.world.until[nearby.collider])
        return nearby if there.all() else take(nearby, np.flatnonzero(there))

    def _search(self, rows: Array, centers: Array, radii: Array, since: Array) -> None:
        world, until = self.world, since + _KEPT
        self._centers[rows], self._radii[rows], self._expires[rows] = centers, radii, until
        ball, collider, triangle = world.overlap_spheres(centers, radii, since, until, self.masks.take(rows))
        times = since[ball], since[ball] + _KEPT / 2, until[ball]
        found = Nearby(rows[ball], collider, triangle, world.corners(collider, triangle, times[1]))
        corners = np.ascontiguousarray(found.corners.transpose(1, 2, 0))
        # With the high corner negated, overlap is six comparisons that all go the same way.
        boxes = np.vstack([corners.min(axis=0), -corners.max(axis=0)]) - world.travel(collider, *times)
        others = np.flatnonzero(~np.isin(self._found.body, rows))
        self._found = Nearby(*map(np.concatenate, zip(take(self._found, others), found, strict=True)))
        self._boxes = np.hstack([self._boxes[:, others], boxes])
