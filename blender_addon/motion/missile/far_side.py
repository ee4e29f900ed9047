"""Reaching an aim point on the far side of a surface: a missile goes past, and turns in."""

import numpy as np

from ..collision.triangles import face_normals, nearest_points
from ..collision.world import CollisionFilter
from ..core.view import View
from ..flight.leg import Leg, Legs
from ..numeric.vectors import Array, argmin_by, dot, length, normalize, perpendicular, reject
from ..tolerances import FAR, NEAR_ENOUGH
from .settings import Missile

_IN_SIGHT = 0.2  # The cosine from its normal within which a point can be flown at without a turn.
_WIDE = 0.15  # Of the distance that it has come: how far out it turns, beside what its body needs.
_ASIDE = 0.7  # Of that: how far to the side.
_BERTH_REACHES = 1.3  # A body that stops so far before the point, on that slant, touches nothing yet.


def turning_points(legs: Legs[Missile], view: View) -> dict[Leg[Missile], Array]:
    """Where those turn in that have to, as things are on arrival. All that aim at surfaces get berths."""
    legs = Legs(leg for leg in legs if leg.actor.settings.clearance and leg.target and not leg.target.solid)
    if not legs:
        return {}
    scatters = legs.aim * legs.each(lambda leg: [leg.actor.is_scattered])  # Those are off the surface.
    points = legs.goals().at(np.arange(len(legs)), legs.arrival) + legs.aim - scatters
    back = legs.each(lambda leg: _last_point(leg, view)) - points
    turns = {}
    for row, normal in zip(*_outward(legs, points, back, view), strict=True):
        leg, way = legs[int(row)], normalize(back[row])
        if dot(way, normal) < _IN_SIGHT:
            way = normalize(normal + _ASIDE * normalize(reject(way, normal), perpendicular(normal)))
            room = leg.actor.settings.clearance + 2 * leg.body.reach + _WIDE * length(back[row])
            turns[leg] = points[row] + scatters[row] + way * room / dot(way, normal)
        leg.berth = way * (_BERTH_REACHES * leg.body.reach + NEAR_ENOUGH)
    return turns


def _last_point(leg: Leg[Missile], view: View) -> Array:
    """Where it comes from."""
    if not (route := leg.actor.settings.route):
        return leg.location
    mark, when = route[-1], np.array([leg.arrival])
    matrix = view.poses.at(mark.name, when)[0]
    return matrix @ np.append(view.curves[mark.name].at(when)[0, -1], 1) if mark.is_curve else matrix[:, 3]


def _outward(legs: Legs[Missile], points: Array, back: Array, view: View) -> tuple[Array, Array]:
    """The rows of the points that lie on a surface, and its normal on the open side, however it is wound."""
    world, times, within = view.world, legs.arrival, np.full(len(legs), NEAR_ENOUGH)
    masks = world.masks([leg.meets for leg in legs])
    row, collider, triangle = world.overlap_spheres(points, within, times, times, masks)
    if not len(row):
        return row, np.zeros((0, 3))
    corners = world.corners(collider, triangle, times[row])
    best = argmin_by(row, length(nearest_points(corners, points[row], 0 * within[row]) - points[row]))
    row, normals = row[best], face_normals(corners[best])
    own = world.masks(
        [CollisionFilter(meets=frozenset([world.name(c)]), scenery=False) for c in collider[best]]
    )
    ahead, behind = (
        world.ray_cast(points[row] + way * 2 * NEAR_ENOUGH, points[row] + way * FAR, times[row], own).collider
        < 0
        for way in (normals, -normals)
    )
    is_flipped = behind & (~ahead | (dot(back[row], normals) < 0))  # A sheet is open on both sides.
    return row, np.where(is_flipped[:, None], -normals, normals)
