"""Reaching an aim point on the far side of a surface: a missile goes past, and turns in."""

import numpy as np

from ..collision.triangles import face_normals, nearest_points
from ..collision.world import CollisionFilter
from ..core.view import View
from ..flight.leg import Leg, Legs
from ..numeric.vectors import Array, argmin_by, dot, length, normalize, perpendicular, reject
from ..tolerances import FAR, NEAR_ENOUGH
from .guidance import aim_points
from .settings import Missile

_IN_SIGHT = 0.2  # The least cosine between the normal and the approach at which a point needs no turn.
_WIDE = 0.15  # How far out a missile turns beyond what its body needs, as a fraction of the distance flown.
_ASIDE = 0.7  # How far to the side it turns, as a fraction of how far out.
_BERTH_REACHES = 1.3  # The stand-off from an aim point at which nothing is touched, in units of `Body.reach`.


def turning_points(legs: Legs[Missile], view: View) -> dict[Leg[Missile], Array]:
    """Returns where each leg that needs to turns in, as the scene is on arrival.

    Also sets the clear_offset of every leg that aims at a point on a surface.
    """
    legs = Legs(leg for leg in legs if leg.actor.settings.clearance and leg.target and not leg.target.solid)
    if not legs:
        return {}
    scatters = np.where(legs.gather(lambda leg: [leg.actor.is_scattered]), legs.aim, 0)
    points = aim_points(legs) - scatters  # A scattered point is off the surface.
    back = legs.gather(lambda leg: _last_point(leg, view)) - points
    turns = {}
    for row, normal in zip(*_outward_normals(legs, points, back, view), strict=True):
        leg = legs[int(row)]
        approach = normalize(back[row])
        if dot(approach, normal) < _IN_SIGHT:
            approach = normalize(normal + _ASIDE * normalize(reject(approach, normal), perpendicular(normal)))
            room = leg.actor.settings.clearance + 2 * leg.body.reach + _WIDE * length(back[row])
            turns[leg] = points[row] + scatters[row] + approach * room / dot(approach, normal)
        leg.clear_offset = approach * (_BERTH_REACHES * leg.body.reach + NEAR_ENOUGH)
    return turns


def _last_point(leg: Leg[Missile], view: View) -> Array:
    """Returns the end of the leg's route, or its launch if it has none."""
    if not leg.actor.settings.route:
        return leg.location
    mark = leg.actor.settings.route[-1]
    when = np.array([leg.arrival])
    matrix = view.poses.at(mark.name, when)[0]
    return matrix @ np.append(view.curves[mark.name].at(when)[0, -1], 1) if mark.is_curve else matrix[:, 3]


def _outward_normals(legs: Legs[Missile], points: Array, back: Array, view: View) -> tuple[Array, Array]:
    """Returns the rows of the points that lie on a surface, and the normals on its open side.

    Rays tell which side is open, since faces may be wound either way.
    """
    world = view.world
    times = legs.arrival
    masks = world.masks([leg.meets for leg in legs])
    radii = np.full(len(legs), NEAR_ENOUGH)
    row, collider, triangle = world.overlap_spheres(points, radii, times, times, masks)
    if not len(row):
        return row, np.zeros((0, 3))
    corners = world.corners(collider, triangle, times[row])
    best = argmin_by(row, length(nearest_points(corners, points[row], np.zeros(len(row))) - points[row]))
    row = row[best]
    normals = face_normals(corners[best])
    surfaces = world.masks(
        [CollisionFilter(meets=frozenset([world.name(c)]), scenery=False) for c in collider[best]]
    )

    def is_open(sides: Array) -> Array:
        starts = points[row] + sides * 2 * NEAR_ENOUGH
        return world.ray_cast(starts, points[row] + sides * FAR, times[row], surfaces).collider < 0

    # A sheet is open on both sides, so the side that the missile comes from is taken.
    is_flipped = is_open(-normals) & (~is_open(normals) | (dot(back[row], normals) < 0))
    return row, np.where(is_flipped[:, None], -normals, normals)
