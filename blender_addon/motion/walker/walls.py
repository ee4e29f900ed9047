"""What stops a walker's body, and how it slides along that."""

from typing import NamedTuple

import numpy as np

from ..collision import gjk
from ..collision.world import Masks, World
from ..numeric.vectors import Array, argmin_by, dot, length, normalize, reject, transform_vector
from ..tolerances import TINY
from .capsule import FLATTENING, SLACK, THINNEST, Capsules
from .settings import TICK

_SLAB = np.array([[0.0, ahead, up] for ahead in (-1, 1) for up in (-1, 1)])
_STRETCH = np.array([1, 1, FLATTENING])
_EASE = 0.01  # A body that has got into a wall, as by turning, comes out by so much a tick.
_KEPT_TICKS, _KEPT_STRIDES = 12, 8  # Gathered triangles serve for so long, or so far. Gathering is costly.
# Added to a cosine, to gather what may become steep: as a walker goes round its planet, or a surface turns.
_STILL_MARGIN, _MOVING_MARGIN = 0.1, 0.3
_PLANES, _PASSES = 3, 4  # The walls that stop a body at once, and how often each pushes it back.
_FLUSH = 1e-4  # Surfaces that are this near are level with each other.
_PUSHED = 1e-6  # A push that is less is only rounding.
_BEFORE = 0.01  # How far in front of a wall the ground is looked at, to tell a step.


class Slide(NamedTuple):
    moves: Array
    """As far as walls allow."""
    stoppers: Array
    """The collider that stops each walker, or -1."""
    points: Array


class _Pairs(NamedTuple):
    """Walkers, and steep triangles near them. `corners` are from the capsule's middle."""

    walker: Array
    collider: Array
    corners: Array
    advance: Array
    """How far the triangle has come in this tick."""


class _Planes(NamedTuple):
    """For each pair, the plane that parted them a tick ago, and the room before it."""

    point: Array
    normal: Array
    room: Array
    beside: Array
    """Whether the triangle is level with the capsule, and not above or below it."""


class Walls:
    """The steep triangles near some walkers, gathered now and then."""

    def __init__(self, world: World, masks: Masks, capsules: Capsules) -> None:
        self._world, self._masks, self._capsules = world, masks, capsules
        self._reach = length(capsules.half_size) + capsules.radius
        self._gathered, self._slack = np.full((len(self._reach), 3), np.inf), np.zeros(len(self._reach))
        self._expires = -np.inf
        self._near = np.zeros((3, 0), int)

    def slide(self, feet: Array, axes: Array, moves: Array, times: Array) -> Slide:
        middles, strides = feet + transform_vector(axes, self._capsules.middle), length(moves)
        slide = Slide(moves.copy(), np.full(len(feet), -1), np.zeros_like(feet))
        self._gather(middles, axes[..., 2], strides, times)
        if pairs := self._close(middles, axes, strides, times):
            planes = self._planes(pairs, middles, axes)
            live = planes.beside & (planes.room < strides[pairs.walker] + length(pairs.advance) + SLACK)
            live[live] = ~self._steps(pairs, planes, live, feet, middles, axes[..., 2], times)
            _push_back(slide, pairs, planes, _nearest(pairs, planes, live, middles))
        return slide

    def _gather(self, middles: Array, ups: Array, strides: Array, times: Array) -> None:
        strayed = length(middles - self._gathered) + strides > self._slack
        if times[0] < self._expires and not strayed.any():
            return
        seconds = _KEPT_TICKS * TICK
        self._gathered, self._expires = middles, times[0] + seconds
        self._slack = self._reach / 2 + _KEPT_STRIDES * strides + THINNEST
        walker, collider, triangle = self._world.overlap_spheres(
            middles, self._reach + self._slack, times, times + seconds, self._masks
        )
        normal = gjk.face_normals(self._world.corners(collider, triangle, times[walker]))
        margin = np.where(self._world.moves[collider], _MOVING_MARGIN, _STILL_MARGIN)
        steep = np.abs(dot(normal, ups[walker])) < self._capsules.steepest[walker] + margin
        self._near = np.array([walker, collider, triangle])[:, steep]

    def _close(self, middles: Array, axes: Array, strides: Array, times: Array) -> _Pairs | None:
        """Of the gathered triangles, those that are steep now and may be met in this tick."""
        walker, collider, triangle = self._near
        if not len(walker):
            return None
        corners = self._world.corners(collider, triangle, times[walker]) - middles[walker, None]
        local, sweep = corners @ axes[walker], strides + self._capsules.radius + SLACK
        extent = (self._capsules.half_size + np.outer(sweep, (1, 1, 0)))[walker]
        close = ((local.min(axis=1) < extent) & (local.max(axis=1) > -extent)).all(axis=1)
        close |= self._world.moves[collider]
        close &= ~self._capsules.can_walk(np.abs(gjk.face_normals(local)[:, 2]), walker)
        if not close.any():
            return None
        (walker, collider, triangle), corners = self._near[:, close], corners[close]
        earlier = self._world.corners(collider, triangle, times[walker] - TICK)
        return _Pairs(walker, collider, corners, (corners - earlier + middles[walker, None]).mean(axis=1))

    def _planes(self, pairs: _Pairs, middles: Array, axes: Array) -> _Planes:
        axes, radius = axes[pairs.walker], self._capsules.radius[pairs.walker]
        local = (pairs.corners - pairs.advance[:, None]) @ axes
        slabs = np.eye(3) * (self._capsules.half_size * _STRETCH)[pairs.walker, None]
        offset, point = gjk.nearest(_SLAB, slabs, local * _STRETCH)
        faces = gjk.face_normals(local)
        faces *= -np.sign(dot(faces, local[:, 0]))[:, None]
        return _Planes(
            point=middles[pairs.walker] + transform_vector(axes, point / _STRETCH),
            normal=transform_vector(axes, normalize(offset * (1, 1, 0), normalize(faces * (1, 1, 0)))),
            room=np.maximum(length(offset) - radius, -_EASE),
            beside=np.abs(offset[:, 2]) <= radius,
        )

    def _steps(
        self,
        pairs: _Pairs,
        planes: _Planes,
        rows: Array,
        feet: Array,
        middles: Array,
        ups: Array,
        times: Array,
    ) -> Array:
        """Which of some walls are only a step above walkable ground just before them, as on stairs."""
        walker = pairs.walker[rows]
        foot, up = feet[walker], ups[walker]
        step, steepest = self._capsules.step[walker], self._capsules.steepest[walker]
        tops = dot(pairs.corners[rows] + (middles[walker] - foot)[:, None], up[:, None]).max(axis=1)
        level = reject(planes.point[rows] + planes.normal[rows] * _BEFORE - foot, up)
        start = foot + level + up * tops[:, None]
        end = start - up * (step + TINY + _FLUSH)[:, None]
        ground = self._world.ray_cast(start, end, times[walker], self._masks.take(walker))
        low = tops - step <= length(level) * np.tan(np.arccos(steepest))
        return (np.abs(dot(ground.normal, up)) >= steepest) & (ground.collider >= 0) & low


def _nearest(pairs: _Pairs, planes: _Planes, live: Array, middles: Array) -> list[Array]:
    """Each walker's nearest wall, then its next. What is behind one, such as the rest of it, is left out."""
    walker, walls = pairs.walker, []
    for _ in range(_PLANES):
        if not len(rows := np.flatnonzero(live)):
            break
        walls.append(rows := rows[argmin_by(walker[rows], planes.room[rows])])
        chosen = np.zeros(len(middles), int)
        chosen[walker[rows]] = rows
        point, normal = planes.point[chosen[walker]], planes.normal[chosen[walker]]
        corners = pairs.corners + (middles[walker] - point)[:, None] - pairs.advance[:, None]
        live &= dot(corners, normal[:, None]).max(axis=1) > _FLUSH
        live[rows] = False
    return walls


def _push_back(slide: Slide, pairs: _Pairs, planes: _Planes, walls: list[Array]) -> None:
    def closing(rows: Array) -> Array:
        return dot(pairs.advance[rows] - slide.moves[pairs.walker[rows]], planes.normal[rows])

    for rows in walls * _PASSES:
        push = np.maximum(closing(rows) - planes.room[rows], 0)
        slide.moves[pairs.walker[rows]] += planes.normal[rows] * push[:, None]
        pushed = rows[push > _PUSHED]
        who = pairs.walker[pushed]
        slide.stoppers[who], slide.points[who] = pairs.collider[pushed], planes.point[pushed]
    for rows in walls:  # In a sharp corner the pushes do not settle, and it stays where it is.
        slide.moves[pairs.walker[rows][closing(rows) - np.maximum(planes.room[rows], 0) > SLACK]] = 0
