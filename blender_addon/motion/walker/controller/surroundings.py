"""What is round some walkers for a span of time, sorted into ground and obstacles.

Each sees it in a space of its own: x is right, y ahead and z up from its feet. That space goes along with
whatever carries the walker, so the railings of its own ship stand still.
"""

from dataclasses import dataclass, replace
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

_FLUSH = 4  # Slacks. Surfaces that are so near are level with each other.
_SIDE = 0.2  # The cosine with the ground, or the level, below which a face is the side of something.
_LEVEL = 1e-3  # A gradient that is less is a level floor, with the rounding of 32 bits.
_JUMP = 0.4  # Of its way. What is so far from the middle of that at half time has jumped.
_SHOVE = 2  # A slanted wall can push a walker so many times as far as it moves itself.


class Frame(NamedTuple):
    """Walkers' own spaces at some moments."""

    feet: Array
    axes: Array
    time: Array

    def local(self, corners: Array, walker: Array) -> Array:
        return (corners - self.feet.take(walker, 0)[:, None]) @ self.axes.take(walker, 0)

    def local_normals(self, normals: Array, walker: Array) -> Array:
        """Facing up."""
        normals = np.einsum("ni,nij->nj", normals, self.axes.take(walker, 0))
        return normals * np.copysign(1, normals[:, 2:])

    def world(self, points: Array) -> Array:
        return self.feet + transform_vector(self.axes, points)


class Support(NamedTuple):
    """What each would stand on. With nothing, `collider` is -1 and `height` endlessly low."""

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
        """The highest that is straight above or below each walker's point."""
        each = points.take(facets[0], 0)
        pairs = np.flatnonzero(mask & covers(corners, each))
        heights = plane_heights(corners[pairs], normals[pairs], each[pairs])
        return cls.highest(len(points), tuple(column[pairs] for column in facets), heights, normals[pairs])

    @classmethod
    def highest(cls, count: int, facets: tuple[Array, ...], heights: Array, normals: Array) -> Self:
        """Each walker's, of some `facets`: their walkers, colliders and triangles."""
        support, best = cls.none(count), argmin_by(facets[0], -heights)
        walker, collider, triangle = (each[best] for each in facets)
        put(support, walker, cls(heights[best], normals[best], collider, triangle))
        return support


@dataclass(frozen=True, eq=False)
class Surroundings:
    """Ground is what a walker could climb and is above. Its feet follow that, and only obstacles stop it."""

    world: World
    masks: Masks
    start: Frame
    solids: Solids
    triangles: Triangles
    is_flat: Array
    is_ground: Array
    is_obstacle: Array
    room: Array
    """How far each can go before it might meet something that is not here."""
    bend: Array
    """How far its obstacles stray from moving straight."""

    def __len__(self) -> int:
        return len(self.room)

    def take(self, rows: Array) -> "Surroundings":
        """Those of some walkers, whose `rows` are in order."""
        if len(rows) == len(self):
            return self
        pairs = np.flatnonzero(np.isin(self.triangles.walker, rows))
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

    def without_seams(self, points: Array, slopes: Array) -> "Surroundings":
        """The same, where low sides that lie under the slope through each walker's point are no obstacles.

        A level foot would take them for steps: the seams of a ramp, or the edge of the landing above it.
        """
        pairs = np.flatnonzero(self.is_obstacle & (length(slopes) > _LEVEL)[self.triangles.walker])
        if not len(pairs):
            return self
        walker, corners, is_obstacle = (
            self.triangles.walker[pairs],
            self.triangles.after[pairs],
            self.is_obstacle.copy(),
        )
        offsets = corners - points[walker, None]
        proud = (offsets[..., 2] - dot(offsets[..., :2], slopes[walker, None])).max(axis=1)
        is_low = corners[..., 2].max(axis=1) <= self.solids.step[walker]
        normal = self.triangles.normal[pairs]
        is_side = np.minimum(normal[:, 2], np.abs(normal[:, 2] - dot(normal[:, :2], slopes[walker]))) < _SIDE
        is_obstacle[pairs] = ~(is_low & is_side & (proud <= _FLUSH * self.solids.slack[walker]))
        return replace(self, is_obstacle=is_obstacle)

    def under(self, points: Array, mask: Array) -> Support:
        """The highest of some triangles that is plumb with each walker's point, at the end of the span."""
        triangles = self.triangles
        return Support.plumb(points, triangles.facets(), triangles.after, triangles.normal, mask)

    def planes_at(self, points: Array) -> Array:
        """The height of each triangle's plane at its walker's point."""
        return plane_heights(self.triangles.after, self.triangles.normal, points[self.triangles.walker])

    def in_way(self, start: Array, end: Array, mask: Array) -> Array:
        """Those of some triangles whose boxes meet that of a straight move."""
        if not len(pairs := np.flatnonzero(mask)):
            return pairs
        triangles, reach = take(self.triangles, pairs), self.solids.reach
        low = np.minimum(start, end) + np.column_stack([-reach[:, [0, 0]], self.solids.slack / 2])
        high = np.maximum(start, end) + reach[:, [0, 0, 1]]
        corners = np.concatenate([triangles.before, triangles.after], axis=1)
        meet = (corners.max(axis=1) > low[triangles.walker]) & (corners.min(axis=1) < high[triangles.walker])
        return pairs[meet.all(axis=1)]

    def frozen(self, pairs: Array, start: Array, yaw: Array, at_end: bool = True) -> Cast:
        """A cast against some triangles that takes no time."""
        triangles = take(self.triangles, pairs)
        corners = triangles.after if at_end else triangles.before
        return Cast(self.solids, triangles._replace(before=corners, after=corners), start, yaw)

    def obstacles(self, start: Array) -> Cast:
        """A cast through the whole span."""
        return Cast(
            self.solids, take(self.triangles, np.flatnonzero(self.is_obstacle)), start, np.zeros(len(self))
        )

    def without_buried(self, end: Array, slopes: Array) -> "Surroundings":
        """The same, less what a level body would meet only because uphill it is in the ground.

        That is the ground beyond a crest, and whatever stands no more than a step above rising ground.
        """
        if not len(pairs := self._maybe_buried(end)):
            return self
        walker, corners = self.triangles.walker[pairs], self.triangles.before[pairs]
        frame, solids = take(self.start, walker), take(self.solids, walker)
        eye = UP * solids.middle[:, 2:]
        on_slope = length(slopes)[walker] > _LEVEL
        aim = nearest_points(corners, eye, solids.radius)
        aim[:, 2] -= np.where(on_slope, np.maximum(solids.step, solids.knee), solids.knee)
        hits = self.world.ray_cast(frame.world(eye), frame.world(aim), frame.time, self.masks.take(walker))
        entry = eye + (aim - eye) * np.minimum(hits.fraction, 1)[:, None]
        normal = transform_vector(frame.axes.swapaxes(1, 2), hits.normal)
        normal *= np.sign(dot(normal, eye - aim))[:, None]
        proud = dot(corners - entry[:, None], normal[:, None]).max(axis=1) / np.maximum(normal[:, 2], TINY)
        # One in reach, on ground that has risen by less than its height, is a step like any other.
        is_step = (entry[:, 2] < np.maximum(proud, solids.slack)) & (
            corners[..., 2].max(axis=1) <= solids.step
        )
        is_step |= ~on_slope & (length(normal[:, :2]) < _LEVEL)  # And so are stairs.
        is_low = (proud <= solids.step + solids.slack) & (entry[:, 2] > solids.slack) & ~is_step
        is_obstacle = self.is_obstacle.copy()
        is_obstacle[pairs] = (normal[:, 2] < solids.steepest) | ~(self.is_flat[pairs] | is_low)
        return replace(self, is_obstacle=is_obstacle)

    def _maybe_buried(self, end: Array) -> Array:
        """The obstacles near a move that are flat, or no more than a step above ground that rises.

        Those that are plumb with its end are not among them, since the feet must stay on their own side.
        """
        triangles, solids = self.triangles, self.solids
        low, high = np.minimum(end, 0) - UP * solids.step[:, None], np.maximum(end, 0)
        if not len(pairs := self.in_way(low, high, self.is_obstacle)):
            return pairs
        pairs = pairs[~covers(triangles.after[pairs], end[triangles.walker[pairs]])]
        tops, walker = triangles.before[..., 2].max(axis=1), triangles.walker[pairs]
        crest = _greatest(len(self), triangles.walker[self.is_ground], tops[self.is_ground])
        highest = np.where(crest > solids.slack, crest + solids.step, -np.inf)[walker]
        return pairs[self.is_flat[pairs] | ((tops[pairs] > solids.slack[walker]) & (tops[pairs] <= highest))]


def survey(
    neighborhood: Neighborhood, rows: Array, solids: Solids, start: Frame, end: Frame, move: Array
) -> Surroundings:
    """For walkers that are carried from `start` to `end`, and would `move` from there."""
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
    start: Frame,
    end: Frame,
    move: Array,
    room: Array,
) -> Surroundings:
    world, (wide, tall), carry = neighborhood.world, solids.reach.T, end.feet - start.feet
    velocity = (carry + transform_vector(end.axes, move)) / (end.time - start.time)[:, None]
    center = start.world(UP * tall[:, None] / 2) + carry / 2
    radius = np.hypot(wide, tall / 2 + solids.step + length(move) * solids.grade) + room + length(carry) / 2
    nearby = neighborhood.near(rows, center, radius, velocity, start.time, end.time)
    triangles, first, bends = _placed(world, nearby, start, end, solids.leeway)
    walker, masks = triangles.walker, neighborhood.masks.take(rows)
    is_flat = triangles.normal[:, 2] >= solids.steepest[walker]
    is_ground = is_flat & solids.is_ground(walker, first[:, 2], dot(triangles.before[:, 0], first))
    bend = _greatest(len(rows), walker[~is_ground], bends[~is_ground])
    return Surroundings(world, masks, start, solids, triangles, is_flat, is_ground, ~is_ground, room, bend)


def _placed(
    world: World, nearby: Nearby, start: Frame, end: Frame, leeway: Array
) -> tuple[Triangles, Array, Array]:
    """Triangles in their walkers' spaces, their normals at the start, and how far each bends on its way."""
    walker, before, after, bends = nearby.body, nearby.corners, nearby.corners, np.zeros(len(nearby.body))
    if len(pairs := np.flatnonzero(world.moves[nearby.collider])):
        moving, before, after = take(nearby, pairs), before.copy(), after.copy()
        since, until = start.time[moving.body], end.time[moving.body]
        before[pairs], half_way, after[pairs] = (
            world.corners(moving.collider, moving.triangle, time)
            for time in (since, (since + until) / 2, until)
        )
        bends[pairs] = length(half_way - (before[pairs] + after[pairs]) / 2).max(axis=1)
    still = before is after and np.array_equal(start.feet, end.feet) and np.array_equal(start.axes, end.axes)
    before = start.local(before, walker)
    after = before if still else end.local(after, walker)
    if len(pairs):  # What jumps from place to place does not sweep through those between.
        travel = length(after[pairs] - before[pairs]).max(axis=1)
        jumps = pairs[bends[pairs] > np.maximum(travel * _JUMP, leeway[walker[pairs]])]
        before[jumps] = after[jumps]
    first = upward_normals(before)
    normal = first if still else upward_normals(after)
    return Triangles(walker, nearby.collider, nearby.triangle, before, after, normal), first, bends


def _greatest(count: int, labels: Array, values: Array) -> Array:
    greatest = np.zeros(count)
    np.maximum.at(greatest, labels, values)
    return greatest
