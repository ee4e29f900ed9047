"""Measures a vehicle: its hubs with the parts that share them, and the underside of its body.

Places are in the body's right, nose and top axes, from its origin.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.actor import Actor
from ...core.view import View
from ...node import Posable
from ...numeric import discs
from ...numeric.discs import Disc
from ...numeric.quaternions import AXES, from_matrix
from ...numeric.spline import interpolate
from ...numeric.vectors import UP, Array, cross, length, reject, transform_point
from ...tolerances import TINY
from ..settings import Walker

_SPARE = 0.5  # Radii off the ground from which a wheel is a spare.
_ON_AXLE = 0.1  # Radii from the axle within which a part's middle is on it.
_TIRE = 0.35  # Radii from the end of a pair of wheels to the middle of its tire.
_SIDE = 0.3  # The gradient of a bank that would touch the body on one side of its underside.
_RAMPS = np.array([-1.5, -0.4, -0.05, 0.05, 0.4, 1.5])  # The gradients of ramps that would touch that side.
_SAMPLES = 19  # Points along the underside, between which a crest could rise unseen.


class Part(NamedTuple):
    node: Posable
    offset: Array
    """The vector from the hub's center to the part's origin."""
    rotation: Array
    """In the world, at the start."""
    spins: bool


class Hub(NamedTuple):
    tire: Disc
    drop: float
    """How far below the center the tire touches level ground."""
    parts: tuple[Part, ...]
    is_mirrored: bool

    @property
    def middles(self) -> Array:
        """The middle of its tire, or of each of a pair."""
        center, axle, radius, half_width, _ = self.tire
        return center + np.outer([-1, 1] if self.tire.is_pair else [0], axle) * (half_width - _TIRE * radius)


class _Piece(NamedTuple):
    node: Posable
    disc: Disc
    drop: float
    matrix: Array


def hubs(actor: Actor[Walker], axes: Array, origin: Array, height: float, view: View) -> Iterator[Hub]:
    """Yields the hubs of the wheels that are on the ground. `height` is that of the origin."""
    pieces = [_piece(node, actor.start, axes, origin, height, view) for node in actor.settings.wheels]
    left = sorted(pieces, key=lambda piece: -piece.disc.radius)
    while left:
        leader, tire, drop, _ = left[0]
        shares = [tire.holds(piece.disc.center) for piece in left[1:]]
        group = [left[0], *(piece for piece, is_on in zip(left[1:], shares, strict=True) if is_on)]
        left = [piece for piece, is_on in zip(left[1:], shares, strict=True) if not is_on]
        if tire.radius > TINY and tire.center[2] + height < (1 + _SPARE) * tire.radius:
            parts = (
                Part(
                    node,
                    (matrix[:, 3] - origin) @ axes - tire.center,
                    from_matrix(matrix),
                    _spins(disc, tire, group),
                )
                for node, disc, _, matrix in group
            )
            yield Hub(tire, drop, tuple(parts), leader in actor.settings.mirrored)


def _piece(node: Posable, time: float, axes: Array, origin: Array, height: float, view: View) -> _Piece:
    matrix = view.poses.at(node, np.array([time]))[0]
    corners = view.shapes.triangles(node, view.hierarchy.parts(node), time)
    corners = (transform_point(matrix, corners) - origin) @ axes
    areas = length(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    if not areas.any():  # An empty is the hub of a wheel on the ground.
        center = (matrix[:, 3] - origin) @ axes
        return _Piece(node, Disc(center, AXES["X"], center[2] + height, 0, True), center[2] + height, matrix)
    # These weights give a surface its true moments, however it is cut into triangles.
    points = np.concatenate([corners.reshape(-1, 3), corners.mean(axis=1)])
    disc = discs.fit(points, AXES["X"], UP, np.append(areas.repeat(3), 9 * areas))
    if not disc.is_round:
        return _Piece(node, disc, disc.radius, matrix)
    along = (points - disc.center) @ disc.axle
    out = length(reject(points - disc.center, disc.axle))
    camber = disc.axle[2]
    return _Piece(node, disc, float((out * np.sqrt(1 - camber**2) - along * camber).max()), matrix)


def _spins(part: Disc, tire: Disc, group: list[_Piece]) -> bool:
    """Returns whether a part is on the axle, or one of a ring round it. A caliper is neither."""
    alike = [each.disc.center for each in group if np.isclose(each.disc.radius, part.radius, rtol=0.3)]
    middles = np.array([part.center, np.mean(alike, axis=0) if len(alike) > 2 else part.center])
    return bool(length(reject(middles - tire.center, tire.axle)).min() <= _ON_AXLE * tire.radius)


def underside(actor: Actor[Walker], turned: list[Posable], axes: Array, origin: Array, view: View) -> Array:
    """Returns points along the left, the middle and the right of the bottom of the body's convex hull."""
    wheels = view.shapes.colliders(view.hierarchy.all_parts(turned), actor.start)
    points = view.shapes.points(actor.model, view.hierarchy.parts(actor.model), actor.start, wheels)
    points = (transform_point(actor.start_pose(view)[0], points) - origin) @ axes
    lines = []
    for side in -_SIDE, _SIDE:
        normals = np.column_stack([np.full(len(_RAMPS), side), _RAMPS, -np.ones(len(_RAMPS))])
        corners = points[(points @ normals.T).argmax(axis=0)]
        along = np.linspace(corners[0, 1], corners[-1, 1], _SAMPLES)
        lines.append(np.concatenate([corners, interpolate(along, corners[:, 1], corners)]))
    return np.unique(np.concatenate([*lines, np.mean(lines, axis=0)]).round(9), axis=0)
