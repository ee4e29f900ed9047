"""A shortcut for the commonest move: over still ground or a stair's tread, with no obstacle near.

It finds what `move.advance` would, without placing all of a walker's surroundings in its own space.
"""

from typing import NamedTuple

import numpy as np

from ...collision.neighborhood import Nearby, Neighborhood
from ...collision.triangles import nearest_to_origin
from ...numeric.quaternions import yaw_matrices
from ...numeric.tables import put, take
from ...numeric.vectors import UP, Array, dot, length, transform_vector
from .footing import Footing
from .slide import DesiredMove, breaks_off
from .solid import Solids
from .surroundings import Space, Support

_SLIPPING = 0.99  # Radii from a tread at which a foot is about to lose it.


class _Sides(NamedTuple):
    """Triangles beside walkers, with their heights over the feet."""

    walker: Array
    collider: Array
    triangle: Array
    bottom: Array
    top: Array
    distance: Array
    """The level distance from the middle of the solid, at the end of its move."""


def find_open_ground(
    neighborhood: Neighborhood, rows: Array, solids: Solids, start: Space, until: Array, desired: DesiredMove
) -> Footing:
    """Returns the footing at the end of each desired move, or none where the full controller is needed."""
    up = start.axes[..., 2]
    move = transform_vector(start.axes, desired.move)
    dip = length(desired.move) * solids.grade + solids.slack
    wide, tall = solids.reach.T
    center = start.feet + (up * tall[:, None] + move) / 2
    velocity = move / (until - start.time)[:, None]
    nearby = neighborhood.near(rows, center, np.hypot(wide, tall / 2) + dip, velocity, start.time, until)

    walker = nearby.body
    upness = dot(nearby.normal, up.take(walker, 0))
    height = dot(nearby.corners[:, 0] - start.feet.take(walker, 0), nearby.normal) * np.sign(upness)
    is_ground = solids.is_ground(walker, np.abs(upness), height)
    under_end = nearby.within(start.feet + move + up * solids.knee[:, None] / 2, dip + solids.knee / 2, until)
    plumb = take(nearby, np.flatnonzero(is_ground & under_end))
    corners = start.local(plumb.corners, plumb.body)
    normals = start.local_normals(plumb.normal, plumb.body)
    ground = Support.plumb(desired.move, (plumb.body, plumb.collider, plumb.triangle), corners, normals)

    drops = breaks_off(solids, desired, desired.move[:, :2], ground)
    hindered = drops | (ground.height < -dip)
    others = np.flatnonzero(~is_ground | drops[walker])
    if len(others) and len((sides := _sides(take(nearby, others), solids, start, desired, ground)).walker):
        tread_top = np.full(len(rows), -np.inf)
        if drops.any():
            treads = take(sides, np.flatnonzero(drops[sides.walker] & _bears(sides, solids)))
            edges = _rest_on_edges(treads, solids)
            perched = np.flatnonzero(edges.height > ground.height + solids.slack)
            put(ground, perched, take(edges, perched))
            hindered[perched] = False
            np.maximum.at(tread_top, treads.walker, treads.top + solids.slack[treads.walker] / 2)
        is_near = sides.distance < _swept_radius(solids, desired)[sides.walker]
        hindered[sides.walker[is_near & (sides.top > tread_top[sides.walker])]] = True
    hindered[walker[neighborhood.world.moves[nearby.collider]]] = True
    ground.collider[hindered] = -1
    return Footing(ground, ~drops)


def _sides(nearby: Nearby, solids: Solids, start: Space, desired: DesiredMove, ground: Support) -> _Sides:
    """Returns the triangles between the ground and each walker's head. The sides of tiles are below that."""
    walker = nearby.body
    corners = start.local(nearby.corners, walker)
    bottom, top = corners[..., 2].min(axis=1), corners[..., 2].max(axis=1)
    is_between = top > (np.minimum(ground.height, 0) + solids.slack / 2)[walker]
    is_between &= bottom < (np.maximum(ground.height, 0) + solids.reach[:, 1])[walker]
    sides = _Sides(walker, nearby.collider, nearby.triangle, bottom, top, np.zeros(len(walker)))
    sides = take(sides, between := np.flatnonzero(is_between))
    if len(between):
        middle = desired.move + transform_vector(yaw_matrices(desired.turn), solids.middle)
        level = (corners[between] - middle[sides.walker, None]) * (1 - UP)
        sides.distance[:] = length(nearest_to_origin(level))
    return sides


def _swept_radius(solids: Solids, desired: DesiredMove) -> Array:
    """Returns how far from the end of its move a solid can have met anything."""
    travel = length(desired.move) + np.abs(desired.turn) * length(solids.middle[:, :2])
    return np.hypot(length(solids.half_size[:, :2]) + solids.radius, travel)


def _bears(sides: _Sides, solids: Solids) -> Array:
    """Returns which triangles are level with a round foot, and partly under it."""
    walker = sides.walker
    is_level = sides.top - sides.bottom < solids.slack[walker] / 10
    is_underfoot = np.abs(sides.top) <= (solids.rim + solids.slack)[walker]
    is_held = sides.distance < _SLIPPING * solids.radius[walker]
    return is_level & is_underfoot & is_held & solids.is_round[walker]


def _rest_on_edges(treads: _Sides, solids: Solids) -> Support:
    """Returns the tread that holds each foot highest. A foot sinks by the curve of its rim."""
    walker = treads.walker
    sunk = solids.rim[walker] * (1 - np.sqrt(1 - (treads.distance / solids.radius[walker]) ** 2))
    facets = walker, treads.collider, treads.triangle
    return Support.highest(len(solids.slack), facets, treads.top - sunk, UP[None].repeat(len(walker), 0))
