"""Plumb lines through the whole world, for what is beyond a walker's surroundings or between its ticks."""

from collections.abc import Sequence

import numpy as np

from ...collision.world import CollisionFilter, RayHits
from ...core.actor import Actor
from ...core.gravity import Gravity
from ...core.view import View
from ...numeric.spline import Spline
from ...numeric.tables import put, take
from ...numeric.vectors import ASKEW, Array, dot, inverse, length, reject, transform_point
from ...tolerances import FAR
from ..settings import Walker
from .solid import Solids
from .stance import Stance

_OFF_CENTER = 0.05 * ASKEW  # Slacks. A ray aimed exactly at a vertex, as at a pole, can slip through.
_SETTLED = 4  # Slacks. Feet that start so near above the ground are on it.


class Ground:
    def __init__(self, actors: Sequence[Actor[Walker]], view: View, solids: Solids) -> None:
        self.world, self.solids, self._poses = view.at_rest.world, solids, view.at_rest.poses
        self._planets = [view.hierarchy.all_parts(a.planet_names()) for a in actors]
        passes = {ignore: view.travelers | ignore for ignore in {actor.ignore for actor in actors}}
        own = zip(actors, self._planets, strict=True)
        self.masks = self.world.masks([CollisionFilter(passes[a.ignore], parts) for a, parts in own])

    def probe(
        self, rows: Array, feet: Array, up: Array, above: Array, below: Array, times: Array
    ) -> tuple[RayHits, Array]:
        """The ground between two heights over some feet, and its height. Its normal faces `up`."""
        feet = feet + reject(_OFF_CENTER, up) * self.solids.slack[rows, None]
        ray = feet + up * above[:, None], feet - up * below[:, None]
        hits = self.world.ray_cast(*ray, times, self.masks.take(rows))
        found, sides = hits.collider >= 0, np.where(dot(hits.normal, up) < 0, -1, 1)
        hits.normal[:] = np.where(found[:, None], hits.normal * sides[:, None], up)
        return hits, np.where(found, above - np.minimum(hits.fraction, 1) * (above + below), -np.inf)

    def carrier(self, floor: int) -> Spline | None:
        """The motion of the ground that one stands on, if that moves."""
        source = self.world.sources[int(self.world.source[floor])] if floor >= 0 else None
        motion = self._poses.motion(source.node or source.owner) if source else None
        return motion if motion and motion.moves else None

    def carried(self, floors: Array, points: Array, since: Array, until: Array) -> Array:
        """Where some points would go if each were fixed to a collider. With -1, it stays."""
        rows = np.flatnonzero(floors >= 0)
        if len(rows := rows[self.world.moves[floors[rows]]]):
            before, after = (self.world.matrices(floors[rows], times[rows]) for times in (since, until))
            points = points.copy()
            points[rows] = transform_point(after, transform_point(inverse(before), points[rows]))
        return points

    def stand(self, stance: Stance, gravity: Gravity) -> None:
        """Puts those that start on the ground, or sunk in it by half their height or a step, on top of it."""
        solids, feet, up, times = self.solids, stance.feet, stance.up, stance.time
        below = np.where(gravity.by_center, length(feet - gravity.centers(times)), FAR)
        hits, height = self.probe(
            np.arange(len(feet)), feet, up, solids.middle[:, 2] + solids.slack, below, times
        )
        rows = np.flatnonzero((height < -solids.slack) & (solids.step > solids.middle[:, 2]))
        above = (solids.step + solids.slack)[rows]
        higher, height[rows] = self.probe(rows, feet[rows], up[rows], above, below[rows], times[rows])
        put(hits, rows, higher)

        rows = np.flatnonzero((hits.collider < 0) & gravity.by_center)
        outer, depth = self.probe(
            rows, feet[rows], -up[rows], 0 * below[rows], FAR + below[rows], times[rows]
        )
        names = [self.world.name(collider) if collider >= 0 else "" for collider in outer.collider]
        buried = np.flatnonzero(
            [name in self._planets[row] for name, row in zip(names, rows.tolist(), strict=True)]
        )
        put(hits, rows[buried], take(outer._replace(normal=-outer.normal), buried))
        height[rows[buried]] = -depth[buried]

        stance.floats[:] = (hits.collider < 0) & ~gravity.by_surface
        on = np.flatnonzero(height > -_SETTLED * solids.slack)
        feet[on] += up[on] * height[on, None]
        stance.floor[on], stance.facet[on] = hits.collider[on], hits.triangle[on]
        flat = on[dot(hits.normal[on], up[on]) >= solids.steepest[on]]
        stance.normal[flat] = hits.normal[flat]
