"""The triangles round walkers during a span of time, sorted into ground and obstacles.

Each walker sees them in a space of its own: x is right, y ahead and z up from its feet. That space goes along
with whatever carries the walker, so the railings of its own ship stand still.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ...collision.neighborhood import Nearby, Neighborhood
from ...collision.triangles import covers, nearest_points, plane_heights, upward_normals
from ...collision.world import Masks, World
from ...numeric.tables import put, take
from ...numeric.vectors import UP, Array, argmin_by, dot, length, transform_vector
from ...tolerances import TINY
from .cast import Cast, Triangles
from .solid import Solids

_FLUSH = 4  # Slacks within which two surfaces are level with each other.
_SIDE = 0.2  # A face whose cosine with the ground or the level is less than this is the side of something.
_LEVEL = 1e-3  # A smaller gradient is a level floor, blurred by the rounding of 32 bits.
_TELEPORT = 0.4  # A triangle has teleported if, at half time, it is this part of its travel from half way.
_SHOVE = 2  # A slanted wall can push a walker this many times as far as it moves itself.


class Space(NamedTuple):
    """Each walker's own space at one time."""

    feet: Array
    axes: Array
    time: Array

    def local(self, corners: Array, walker: Array) -> Array:
        return (corners - self.feet.take(walker, 0)[:, None]) @ self.axes.take(walker, 0)

    def local_normals(self, normals: Array, walker: Array) -> Array:
        """Returns normals in their walkers' spaces, facing up."""
        normals = np.einsum("ni,nij->nj", normals, self.axes.take(walker, 0))
        return normals * np.copysign(1, normals[:, 2:])

    def world(self, points: Array) -> Array:
        return self.feet + transform_vector(self.axes, points)


class Support(NamedTuple):
    """The triangle that each walker would stand on. With none, `collider` is -1 and `height` is -inf."""

    height: Array
    normal: Array
    collider: Array
    triangle: Array

    @classmethod
    def none(cls, count: int) -> Self:
        return cls(np.full(count, -np.inf), UP[None].repeat(count, 0), *np.full((2, count), -1))

    @classmethod
    def plumb(
        cls,
        points: Array,
        facets: tuple[Array, ...],
        corners: Array,
        normals: Array,
        mask: Array | bool = True,
    ) -> Self:
        """Returns the highest triangle that is straight above or below each walker's point."""
        by_pair = points.take(facets[0], 0)
        pairs = np.flatnonzero(mask & covers(corners, by_pair))
        normals = normals.take(pairs, 0)
        heights = plane_heights(corners.take(pairs, 0), normals, by_pair.take(pairs, 0))
        return cls.highest(len(points), tuple([column[pairs] for column in facets]), heights, normals)

    @classmethod
    def highest(cls, count: int, facets: tuple[Array, ...], heights: Array, normals: Array) -> Self:
        """Returns each walker's highest facet. `facets` are columns of walkers, colliders and triangles."""
        walker, collider, triangle = facets
        is_alone = count == 1 and len(heights)
        best = heights.argmax(0, keepdims=True) if is_alone else argmin_by(walker, -heights)
        found = cls(heights[best], normals.take(best, 0), collider[best], triangle[best])
        if len(best) == count:
            return found
        support = cls.none(count)
        put(support, walker[best], found)
        return support


@dataclass(frozen=True, eq=False)
class Surroundings:
    """Ground is what a walker could climb and is above. Its feet follow that, and only obstacles stop it."""

    world: World
    masks: Masks
    start: Space
    solids: Solids
    triangles: Triangles
    is_flat: Array
    is_ground: Array
    is_obstacle: Array
    room: Array
    """How far each walker can go before it might meet a triangle that is not listed."""
    bend: Array
    """How far each walker's obstacles stray from moving straight."""

    def __len__(self) -> int:
        return len(self.room)

    def take(self, rows: Array) -> "Surroundings":
        """Returns the surroundings of the walkers at some sorted rows."""
        if len(rows) == len(self):
            return self
        is_taken = np.zeros(len(self), bool)
        is_taken[rows] = True
        pairs = np.flatnonzero(is_taken[self.triangles.walker])
        triangles = take(self.triangles, pairs)
        return replace(
            self,
            masks=self.masks.take(rows),
            start=take(self.start, rows),
            solids=take(self.solids, rows),
            triangles=triangles._replace(walker=rows.searchsorted(triangles.walker)),
            is_flat=self.is_flat[pairs],
            is_ground=self.is_ground[pairs],
            is_obstacle=self.is_obstacle[pairs],
            room=self.room[rows],
            bend=self.bend[rows],
        )

    def under(self, points: Array, mask: Array) -> Support:
        """Returns the highest masked triangle that is plumb with each walker's point at the span's end."""
        triangles = self.triangles
        return Support.plumb(points, triangles.facets(), triangles.after, triangles.normal, mask)

    def planes_at(self, points: Array) -> Array:
        """Returns the height of each triangle's plane at its walker's point."""
        return plane_heights(self.triangles.after, self.triangles.normal, points[self.triangles.walker])

    def overlapping(self, start: Array, end: Array, mask: Array) -> Array:
        """Returns the masked triangles whose boxes overlap the box of their walker's straight move."""
        if not len(pairs := np.flatnonzero(mask)):
            return pairs
        triangles = self.triangles
        walker = triangles.walker[pairs]
        low = (np.minimum(start, end) + self._body_box[0]).take(walker, 0)
        high = (np.maximum(start, end) + self._body_box[1]).take(walker, 0)
        before = triangles.before.take(pairs, 0)
        after = triangles.after.take(pairs, 0)
        meet = (np.maximum(before, after).max(axis=1) > low) & (np.minimum(before, after).min(axis=1) < high)
        return pairs[meet.all(axis=1)]

    @cached_property
    def _body_box(self) -> tuple[Array, Array]:
        """The low and the high corner of a box round each solid, from its feet."""
        high = self.solids.reach.take([0, 0, 1], 1)
        low = -high
        low[:, 2] = self.solids.slack / 2
        return low, high

    def cast_at_instant(self, pairs: Array, start: Array, yaw: Array, at_end: bool = True) -> Cast:
        """Returns a cast against the given triangles, held still as they are at one end of the span."""
        triangles = take(self.triangles, pairs)
        corners = triangles.after if at_end else triangles.before
        return Cast(self.solids, triangles._replace(before=corners, after=corners), start, yaw)

    def cast_through_span(self, start: Array) -> Cast:
        """Returns a cast against the obstacles within each walker's `room`, as they move through the span."""
        corner = self.room[:, None] * (1, 1, np.inf)
        obstacles = take(self.triangles, self.overlapping(-corner, corner, self.is_obstacle))
        return Cast(self.solids, obstacles, start, np.zeros(len(self)))

    def without_seams(self, points: Array, slopes: Array) -> "Surroundings":
        """Returns surroundings without the low sides that lie under the slope through each point.

        A level foot would take them for steps: the seams of a ramp, or the edge of the landing above it.
        """
        pairs = np.flatnonzero(self.is_obstacle & (length(slopes) > _LEVEL)[self.triangles.walker])
        if not len(pairs):
            return self
        walker = self.triangles.walker[pairs]
        corners = self.triangles.after[pairs]
        normal = self.triangles.normal[pairs]
        offsets = corners - points[walker, None]
        protrusion = (offsets[..., 2] - dot(offsets[..., :2], slopes[walker, None])).max(axis=1)
        is_low = corners[..., 2].max(axis=1) <= self.solids.step[walker]
        is_side = np.minimum(normal[:, 2], np.abs(normal[:, 2] - dot(normal[:, :2], slopes[walker]))) < _SIDE
        return self._without(pairs[is_low & is_side & (protrusion <= _FLUSH * self.solids.slack[walker])])

    def without_buried(self, end: Array, slopes: Array) -> "Surroundings":
        """Returns surroundings without what a level body would meet only because uphill it is in the ground.

        That is the ground beyond a crest, and whatever stands no more than a step above rising ground. A ray
        from the body's middle to just below each such triangle finds the ground that hides it.
        """
        if not len(pairs := self._maybe_buried(end, slopes)):
            return self
        walker = self.triangles.walker[pairs]
        corners = self.triangles.before[pairs]
        space = take(self.start, walker)
        solids = take(self.solids, walker)
        on_slope = length(slopes)[walker] > _LEVEL
        eye = UP * solids.middle[:, 2:]
        aim = nearest_points(corners, eye, solids.radius)
        aim[:, 2] -= np.where(on_slope, np.maximum(solids.step, solids.knee), solids.knee)
        hits = self.world.ray_cast(space.world(eye), space.world(aim), space.time, self.masks.take(walker))
        entry = eye + (aim - eye) * np.minimum(hits.fraction, 1)[:, None]
        normal = transform_vector(space.axes.swapaxes(1, 2), hits.normal)
        normal *= np.sign(dot(normal, eye - aim))[:, None]
        protrusion = dot(corners - entry[:, None], normal[:, None]).max(axis=1)
        protrusion /= np.maximum(normal[:, 2], TINY)

        # A triangle within a step, on ground that has risen by less than its height, is a plain step.
        is_step = entry[:, 2] < np.maximum(protrusion, solids.slack)
        is_step &= corners[..., 2].max(axis=1) <= solids.step
        is_step |= ~on_slope & (length(normal[:, :2]) < _LEVEL)  # So are stairs.
        is_low = (protrusion <= solids.step + solids.slack) & (entry[:, 2] > solids.slack) & ~is_step
        return self._without(pairs[(normal[:, 2] >= solids.steepest) & (self.is_flat[pairs] | is_low)])

    def _maybe_buried(self, end: Array, slopes: Array) -> Array:
        """Returns the obstacles near a move that are flat, or no more than a step above sloping ground.

        Obstacles that are plumb with the move's end are left out, since the feet must stay on their own side.
        """
        triangles = self.triangles
        solids = self.solids
        has_slope = length(slopes) > _LEVEL
        has_slope[triangles.walker[self.is_flat & (length(triangles.normal[:, :2]) >= _LEVEL)]] = True
        suspects = self.is_obstacle & (self.is_flat | has_slope[triangles.walker])
        low = np.minimum(end, 0) - UP * solids.step[:, None]
        if not len(pairs := self.overlapping(low, np.maximum(end, 0), suspects)):
            return pairs
        pairs = pairs[~covers(triangles.after[pairs], end[triangles.walker[pairs]])]
        walker = triangles.walker[pairs]
        tops = triangles.before[..., 2].max(axis=1)
        crest = _greatest(len(self), triangles.walker[self.is_ground], tops[self.is_ground])
        highest = np.where(crest > solids.slack, crest + solids.step, -np.inf)[walker]
        return pairs[self.is_flat[pairs] | ((tops[pairs] > solids.slack[walker]) & (tops[pairs] <= highest))]

    def _without(self, pairs: Array) -> "Surroundings":
        is_obstacle = self.is_obstacle.copy()
        is_obstacle[pairs] = False
        return replace(self, is_obstacle=is_obstacle)


def survey(
    neighborhood: Neighborhood, rows: Array, solids: Solids, start: Space, end: Space, move: Array
) -> Surroundings:
    """Returns the surroundings of walkers that ride from `start` to `end`, and would `move` from there."""
    around = _look(neighborhood, rows, solids, start, end, move, length(move) + solids.radius / 2)
    triangles = around.triangles
    if not len(shoves := np.flatnonzero(around.world.moves[triangles.collider] & around.is_obstacle)):
        return around
    travel = length(triangles.after[shoves] - triangles.before[shoves]).max(axis=1)
    room = around.room + _SHOVE * _greatest(len(rows), triangles.walker[shoves], travel)
    return _look(neighborhood, rows, solids, start, end, move, room)


def _look(
    neighborhood: Neighborhood,
    rows: Array,
    solids: Solids,
    start: Space,
    end: Space,
    move: Array,
    room: Array,
) -> Surroundings:
    world = neighborhood.world
    wide, tall = solids.reach.T
    carry = end.feet - start.feet
    velocity = (carry + transform_vector(end.axes, move)) / (end.time - start.time)[:, None]
    center = start.world(UP * tall[:, None] / 2) + carry / 2
    radius = np.hypot(wide, tall / 2 + solids.step + length(move) * solids.grade) + room + length(carry) / 2
    nearby = neighborhood.near(rows, center, radius, velocity, start.time, end.time)
    triangles, first_normal, bends = _localize(world, nearby, start, end, solids.leeway)
    walker = triangles.walker
    is_flat = triangles.normal[:, 2] >= solids.steepest[walker]
    height = dot(triangles.before[:, 0], first_normal)
    is_ground = is_flat & solids.is_ground(walker, first_normal[:, 2], height)
    bend = _greatest(len(rows), walker[~is_ground], bends[~is_ground])
    masks = neighborhood.masks.take(rows)
    return Surroundings(world, masks, start, solids, triangles, is_flat, is_ground, ~is_ground, room, bend)


def _localize(
    world: World, nearby: Nearby, start: Space, end: Space, leeway: Array
) -> tuple[Triangles, Array, Array]:
    """Returns triangles in their walkers' spaces, their first normals, and how far their paths bend."""
    walker = nearby.body
    before = after = nearby.corners
    bends = np.zeros(len(walker))
    moving = np.flatnonzero(world.moves[nearby.collider])
    if len(moving):
        facets = nearby.collider[moving], nearby.triangle[moving]
        since = start.time[walker[moving]]
        until = end.time[walker[moving]]
        before = before.copy()
        after = after.copy()
        before[moving] = world.corners(*facets, since)
        after[moving] = world.corners(*facets, until)
        half_way = world.corners(*facets, (since + until) / 2)
        bends[moving] = length(half_way - (before[moving] + after[moving]) / 2).max(axis=1)
    is_still = not len(moving) and (start.feet == end.feet).all() and (start.axes == end.axes).all()
    before = start.local(before, walker)
    after = before if is_still else end.local(after, walker)
    if len(moving):  # A triangle that teleports does not sweep through the places between.
        travel = length(after[moving] - before[moving]).max(axis=1)
        teleports = moving[bends[moving] > np.maximum(travel * _TELEPORT, leeway[walker[moving]])]
        before[teleports] = after[teleports]
    first_normal = upward_normals(before)
    normal = first_normal if is_still else upward_normals(after)
    return Triangles(walker, nearby.collider, nearby.triangle, before, after, normal), first_normal, bends


def _greatest(count: int, labels: Array, values: Array) -> Array:
    greatest = np.zeros(count)
    np.maximum.at(greatest, labels, values)
    return greatest
