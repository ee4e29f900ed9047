"""What stops a walker's body, and how it slides along that."""

from typing import NamedTuple

import numpy as np

from ..collision import gjk
from ..collision.world import Masks, World
from ..numeric.vectors import Array, argmin_by, dot, length, normalize, reject, transform_vector
from ..tolerances import TINY

_SLAB = np.array([[0.0, ahead, up] for ahead in (-1, 1) for up in (-1, 1)])
_TALL = 200.0  # Heights are stretched by this, so a thickened slab has a flat top and bottom.
_EASE = 0.01  # A body that has got into a wall, as by turning, comes out by so much a tick.


class Figures(NamedTuple):
    """Walkers' bodies: upright slabs in their own right, ahead and up, thickened sideways by `radius`."""

    middle: Array
    half_size: Array
    radius: Array
    step: Array
    steepest: Array
    """The cosine of the steepest slope that each can walk."""


class Walls:
    """The steep triangles near some walkers, gathered now and then."""

    def __init__(self, world: World, masks: Masks, figures: Figures) -> None:
        self._world, self._masks, self._figures = world, masks, figures
        self._reach = length(figures.half_size) + figures.radius
        self._gathered, self._slack = np.full((len(self._reach), 3), np.inf), np.zeros(len(self._reach))
        self._expires = -np.inf
        self._near = np.zeros((3, 0), int)

    def _gather(self, middles: Array, ups: Array, strides: Array, times: Array, tick: float) -> None:
        strayed = length(middles - self._gathered) + strides > self._slack
        if times[0] < self._expires and not strayed.any():
            return
        seconds = 12 * tick
        self._gathered = middles
        self._slack = 0.5 * self._reach + 8 * strides + 0.01
        self._expires = times[0] + seconds
        walker, collider, triangle = self._world.overlap_spheres(
            middles, self._reach + self._slack, times, times + seconds, self._masks
        )
        normal = gjk.face_normals(self._world.corners(collider, triangle, times[walker]))
        # A margin takes in what may become steep, as a walker goes round its planet or a surface turns.
        margin = np.where(self._world.moves[collider], 0.3, 0.1)
        steep = np.abs(dot(normal, ups[walker])) < self._figures.steepest[walker] + margin
        self._near = np.array([walker, collider, triangle])[:, steep]

    def slide(
        self, feet: Array, axes: Array, moves: Array, times: Array, tick: float
    ) -> tuple[Array, Array, Array]:
        """The moves as far as walls allow, and the surface that stops each walker, or -1, and where."""
        figures, ups = self._figures, axes[..., 2]
        middles = feet + transform_vector(axes, figures.middle)
        stoppers, points = np.full(len(feet), -1), np.zeros_like(feet)
        self._gather(middles, ups, length(moves), times, tick)
        walker, collider, triangle = self._near
        if not len(walker):
            return moves, stoppers, points
        corners = self._world.corners(collider, triangle, times[walker]) - middles[walker, None]
        local = corners @ axes[walker]
        sweep = length(moves) + figures.radius + 1e-3
        extent = figures.half_size + np.column_stack([sweep, sweep, np.zeros(len(feet))])
        close = ((local.min(axis=1) < extent[walker]) & (local.max(axis=1) > -extent[walker])).all(axis=1)
        close |= self._world.moves[collider]
        close &= np.abs(gjk.face_normals(local)[:, 2]) < figures.steepest[walker] - 1e-6
        walker, collider, triangle, local, corners = (
            each[close] for each in (walker, collider, triangle, local, corners)
        )
        if not len(walker):
            return moves, stoppers, points

        # A wall that moves is taken where it was a tick ago, with the distance that it has come since.
        advance = (
            corners - self._world.corners(collider, triangle, times[walker] - tick) + middles[walker, None]
        ).mean(axis=1)
        local = (corners - advance[:, None]) @ axes[walker]
        tall = np.array([1, 1, _TALL])
        offset, point = gjk.nearest(_SLAB, np.eye(3) * (figures.half_size * tall)[walker, None], local * tall)
        faces = gjk.face_normals(local)
        faces *= -np.sign(dot(faces, local[:, 0]))[:, None]
        normal = transform_vector(axes[walker], normalize(offset * (1, 1, 0), normalize(faces * (1, 1, 0))))
        room = np.maximum(length(offset) - figures.radius[walker], -_EASE)
        point = middles[walker] + transform_vector(axes[walker], point / tall)
        tops = dot(corners + (middles - feet)[walker, None], ups[walker, None]).max(axis=1)
        live = (room < length(moves)[walker] + length(advance) + 1e-3) & (
            np.abs(offset[:, 2]) <= figures.radius[walker]
        )
        live[live] = ~self._steps(walker[live], point[live], normal[live], tops[live], feet, ups, times)

        moves, planes = moves.copy(), []
        for _ in range(3):
            # The nearest wall first. What lies behind its plane, such as the rest of it, is then no matter.
            rows = np.flatnonzero(live)
            if not len(rows):
                break
            rows = rows[argmin_by(walker[rows], room[rows])]
            planes.append(rows)
            chosen = np.zeros(len(feet), int)
            chosen[walker[rows]] = rows
            plane = chosen[walker]
            live &= (
                dot(
                    corners + (middles[walker] - point[plane])[:, None] - advance[:, None],
                    normal[plane, None],
                ).max(axis=1)
                > 1e-4
            )
            live[rows] = False
        for rows in planes * 4:
            who = walker[rows]
            push = np.maximum(dot(advance[rows] - moves[who], normal[rows]) - room[rows], 0)
            moves[who] += normal[rows] * push[:, None]
            pushed = rows[push > 1e-6]
            stoppers[walker[pushed]], points[walker[pushed]] = collider[pushed], point[pushed]
        for rows in planes:  # In a sharp corner the pushes do not settle, and it stays where it is.
            who = walker[rows]
            moves[who[dot(advance[rows] - moves[who], normal[rows]) - np.maximum(room[rows], 0) > 1e-3]] = 0
        return moves, stoppers, points

    def _steps(
        self, walker: Array, point: Array, normal: Array, tops: Array, feet: Array, ups: Array, times: Array
    ) -> Array:
        """Which walls are only a step above walkable ground just before them, as on stairs."""
        up, step = ups[walker], self._figures.step[walker]
        start = feet[walker] + reject(point + normal * 0.01 - feet[walker], up) + up * tops[:, None]
        ground = self._world.ray_cast(
            start, start - up * (step + TINY + 1e-4)[:, None], times[walker], self._masks.take(walker)
        )
        low = tops - step <= length(start - up * tops[:, None] - feet[walker]) * np.tan(
            np.arccos(self._figures.steepest[walker])
        )
        return (
            (np.abs(dot(ground.normal, up)) >= self._figures.steepest[walker]) & (ground.collider >= 0) & low
        )
