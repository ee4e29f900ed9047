"""Ray casts for the ground, for what is beyond a walker's surroundings or between its ticks."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from ...collision.world import CollisionFilter, RayHits
from ...core.actor import Actor
from ...core.gravity import Gravity
from ...core.view import View
from ...numeric.quaternions import basis
from ...numeric.spline import Spline
from ...numeric.tables import put, take
from ...numeric.vectors import (
    ASKEW,
    Array,
    dot,
    inverse,
    length,
    normalize,
    reject,
    transform_point,
    transform_vector,
)
from ...tolerances import FAR
from ..settings import Walker
from .solid import Solids
from .stance import Stance

_OFF_CENTER = 0.05 * ASKEW  # A ray's sideways offset in units of `Solids.slack`, so that it misses vertices.
SOLE = np.array(
    [
        (side * out * x, side * out * y, 0)
        for out in (0.3, 0.9)
        for x, y in ((1, 0), (0, 1), (0.7, 0.7), (0.7, -0.7))
        for side in (1, -1)
    ]
)
"""Pairs of opposite points under a foot, in its radii."""
_SETTLED = 4  # Feet that start within this many slacks above the ground are on it.


class Ground:
    """The world as walkers meet it. They pass all that travels, except their own planets and `decks`."""

    def __init__(
        self,
        actors: Sequence[Actor[Walker]],
        view: View,
        solids: Solids,
        decks: Mapping[str, str] | None = None,
    ) -> None:
        self.world = view.unturned.world
        self.solids = solids
        self._poses = view.unturned.poses
        self._planets = [view.hierarchy.all_parts(actor.planet_names()) for actor in actors]
        self._planet_names = sorted({name for actor in actors for name in actor.planet_names()})
        passes = {ignore: view.travelers | ignore for ignore in {actor.ignore for actor in actors}}
        ridden = [
            view.hierarchy.parts(decks[actor.name]) if decks and actor.name in decks else frozenset()
            for actor in actors
        ]
        filters = map(
            CollisionFilter,
            [passes[actor.ignore] for actor in actors],
            map(frozenset.union, self._planets, ridden),
        )
        self.masks = self.world.masks(list(filters))
        self.changes = self.world.moves | np.isfinite(self.world.since) | np.isfinite(self.world.until)
        """Whether each collider moves, appears or goes."""
        self._view = view

    def is_for_good(self, part: str | None, floor: int) -> bool:
        """Returns whether neither a part nor a floor can move, appear or go. `None` stands for all parts."""
        parts = {part, self.world.name(floor) if floor >= 0 else part} if part else self._changing
        return self._changing.isdisjoint(parts)

    @cached_property
    def _changing(self) -> set[str]:
        world = self.world
        colliders = self.colliders()
        names = {world.names[owner] for owner in np.unique(world.owner[colliders]).tolist()}
        mortal = {name for name in names if self._view.whole(name) in self._view.mortals}
        return mortal | {
            world.names[owner]
            for owner in np.unique(world.owner[colliders[self.changes[colliders]]]).tolist()
        }

    def probe(
        self, rows: Array, feet: Array, up: Array, above: Array, below: Array, times: Array
    ) -> tuple[RayHits, Array]:
        """Returns the first ground from `above` to `below` each point, and its height. Normals face up."""
        feet = feet + reject(_OFF_CENTER, up) * self.solids.slack[rows, None]
        ray = feet + up * above[:, None], feet - up * below[:, None]
        hits = self.world.ray_cast(*ray, times, self.masks.take(rows))
        found = hits.collider >= 0
        sides = np.where(dot(hits.normal, up) < 0, -1, 1)
        hits.normal[:] = np.where(found[:, None], hits.normal * sides[:, None], up)
        return hits, np.where(found, above - np.minimum(hits.fraction, 1) * (above + below), -np.inf)

    def probe_foot(
        self, rows: Array, feet: Array, up: Array, above: Array, below: Array, times: Array
    ) -> tuple[RayHits, Array]:
        """Returns what `probe` does, but over a gap that the foot spans, the ground at its sides."""
        hits, height = self.probe(rows, feet, up, above, below, times)
        picks = np.flatnonzero(height < -_SETTLED * self.solids.slack[rows])
        if not len(picks):
            return hits, height
        pick = picks.repeat(len(SOLE))
        axes = basis(normalize(reject(ASKEW, up[pick])), up[pick])
        offsets = (
            transform_vector(axes, np.tile(SOLE, (len(picks), 1))) * self.solids.radius[rows[pick], None]
        )
        around, heights = self.probe(
            rows[pick], feet[pick] + offsets, up[pick], above[pick], below[pick], times[pick]
        )
        # Ground bears the foot at the lower of two opposite sides. On a plane that is never above its middle.
        sides = heights.reshape(-1, 2)
        lower = (2 * np.arange(len(sides)) + sides.argmin(axis=1)).reshape(len(picks), -1)
        best = lower[np.arange(len(picks)), heights[lower].argmax(axis=1)]
        # The sides of a valley are higher too, but by no more than can be walked.
        spans = heights[best] > height[picks] + length(offsets[best]) * self.solids.grade[rows[picks]] / 2
        put(hits, picks[spans], take(around, best[spans]))
        height[picks[spans]] = heights[best[spans]]
        return hits, height

    def colliders(self) -> Array:
        """Returns the colliders that block any of the walkers."""
        return np.flatnonzero(self.masks.table.max(axis=0)[self.world.owner])

    def motions(self) -> list[Spline]:
        """Returns the motions of the walkers' planets, and of all else that blocks any of them."""
        colliders = self.colliders()
        sources = np.flatnonzero(self.world.instance[colliders] == 0)
        return [*map(self._motion, colliders[sources].tolist()), *map(self._poses.motion, self._planet_names)]

    def _motion(self, collider: int) -> Spline:
        source = self.world.sources[int(self.world.source[collider])]
        return self._poses.motion(source.node or source.owner)

    def carrier(self, floor: int) -> Spline | None:
        """Returns the motion of a floor, if there is a floor and it moves."""
        return self._motion(floor) if floor >= 0 and self._motion(floor).moves else None

    def carried(self, floors: Array, points: Array, since: Array, until: Array) -> Array:
        """Returns where each point would go if it were fixed to a floor. With the floor -1, a point stays."""
        rows = np.flatnonzero(floors >= 0)
        rows = rows[self.world.moves[floors[rows]]]
        if len(rows):
            before, after = (self.world.matrices(floors[rows], times[rows]) for times in (since, until))
            points = points.copy()
            points[rows] = transform_point(after, transform_point(inverse(before), points[rows]))
        return points

    def stand(self, stance: Stance, gravity: Gravity) -> None:
        """Stands walkers on the ground if they start on it, or sunk in it by half their height or a step."""
        solids = self.solids
        feet = stance.feet
        up = stance.up
        times = stance.time
        below = np.where(gravity.by_center, length(feet - gravity.centers(times)), FAR)
        waist = solids.middle[:, 2]
        hits, height = self.probe_foot(np.arange(len(feet)), feet, up, waist + solids.slack, below, times)

        # A walker that is lower than twice its step looks again from the height of that step.
        rows = np.flatnonzero((height < -solids.slack) & (solids.step > waist))
        above = (solids.step + solids.slack)[rows]
        higher, height[rows] = self.probe(rows, feet[rows], up[rows], above, below[rows], times[rows])
        put(hits, rows, higher)

        # A walker that starts inside its planet comes up to the surface.
        rows = np.flatnonzero((hits.collider < 0) & gravity.by_center)
        none = np.zeros(len(rows))
        outer, depth = self.probe(rows, feet[rows], -up[rows], none, FAR + below[rows], times[rows])
        overhead = zip(outer.collider.tolist(), rows.tolist(), strict=True)
        buried = np.flatnonzero(
            [hit >= 0 and self.world.name(hit) in self._planets[row] for hit, row in overhead]
        )
        put(hits, rows[buried], take(outer._replace(normal=-outer.normal), buried))
        height[rows[buried]] = -depth[buried]

        stance.floats[:] = (hits.collider < 0) & ~gravity.by_surface
        rows = np.flatnonzero(height > -_SETTLED * solids.slack)
        feet[rows] += up[rows] * height[rows, None]
        stance.floor[rows] = hits.collider[rows]
        stance.facet[rows] = hits.triangle[rows]
        flat = rows[dot(hits.normal[rows], up[rows]) >= solids.steepest[rows]]
        stance.normal[flat] = hits.normal[flat]
