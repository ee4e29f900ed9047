"""A cache of the triangles near bodies that move in small steps, since searching the trees is costly."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from ..numeric.tables import take
from ..numeric.vectors import Array, length
from .broad_phase import meet
from .triangles import face_normals
from .world import Masks, World

_KEPT = 0.4  # Seconds for which a search serves a body that keeps its course.
_SWERVE = 0.25  # How far a body may be off that course, as a fraction of its radius and its travel.


class Nearby(NamedTuple):
    """Triangles, each with the body that it is near. `corners` and `normal` hold only for still triangles."""

    body: Array
    collider: Array
    triangle: Array
    corners: Array
    normal: Array
    box: Array
    """The triangle's box in space and time, laid out as in the broad phase."""

    def within(self, centers: Array, radii: Array, times: Array) -> Array:
        """Returns which triangles may be inside a ball round their bodies at the given times."""
        radii = radii[:, None]
        times = times[:, None]
        reach = np.concatenate([centers + radii, times, radii - centers, -times], axis=1)
        return meet(self.box, reach.take(self.body, axis=0))


class Neighborhood:
    def __init__(self, world: World, masks: Masks) -> None:
        self.world = world
        self.masks = masks
        self._centers = np.zeros((len(masks.rows), 3))
        self._radii = np.zeros(len(masks.rows))
        self._expires = np.full(len(masks.rows), -np.inf)
        none = np.zeros(0, int)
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
        """Returns the triangles that may enter the given bodies' balls between two times.

        A triangle must exist at the time `there`, or else at `until`. `body` is an index in `rows`.
        """
        strays = length(centers - self._centers[rows]) + radii > self._radii[rows]
        stale = strays | (until > self._expires[rows])
        if stale.any():
            half_way = velocities * _KEPT / 2
            radius = (radii + length(half_way)) * (1 + _SWERVE)
            # Bodies whose searches have served half their time come along, so that searches stay in step.
            due = stale | (until > self._expires[rows] - _KEPT / 2)
            self._search(rows[due], (centers + half_way)[due], radius[due], since[due])
        asked = np.full((len(self._radii), 5), np.nan)
        asked[rows, :3] = centers
        asked[rows, 3] = radii
        asked[rows, 4] = until if there is None else there
        nearby = take(self._found, np.flatnonzero(self._found.within(asked[:, :3], asked[:, 3], asked[:, 4])))
        return nearby if len(rows) == len(asked) else nearby._replace(body=rows.searchsorted(nearby.body))

    def _search(self, rows: Array, centers: Array, radii: Array, since: Array) -> None:
        world = self.world
        until = since + _KEPT
        self._centers[rows] = centers
        self._radii[rows] = radii
        self._expires[rows] = until
        ball, collider, triangle = world.overlap_spheres(centers, radii, since, until, self.masks.take(rows))
        times = since[ball], since[ball] + _KEPT / 2, until[ball]
        corners = world.corners(collider, triangle, times[1])
        travel = world.travel(collider, *times)[:, None]
        low = reduce(np.minimum, corners.swapaxes(0, 1))
        high = reduce(np.maximum, corners.swapaxes(0, 1))
        box = np.column_stack([low - travel, world.since[collider], -high - travel, -world.until[collider]])
        found = Nearby(rows[ball], collider, triangle, corners, face_normals(corners), box)
        is_searched = np.zeros(len(self._radii), bool)
        is_searched[rows] = True
        others = take(self._found, np.flatnonzero(~is_searched[self._found.body]))
        self._found = Nearby(*map(np.concatenate, zip(others, found, strict=True)))
