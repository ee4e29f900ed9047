"""Exact distance and first touch between one convex hull and triangles, many pairs at once.

A hull is just its vertices (V, 3). Each pair has its own `linear` map (P, 3, 3) for them, and a
triangle's `corners` (P, 3, 3) measured from the hull's origin. The method is Gilbert, Johnson and
Keerthi's: a simplex of differences between the two shapes' vertices closes in on their nearest points.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..numeric.vectors import Array, cross, dot, length, multiply_matrices, normalize
from ..tolerances import TINY, TOUCH

_ROUNDS = 64  # Nearly all pairs take a few. This only ends one that creeps along a spinning edge.
_PATIENCE = 8  # Rounds after which a pair is taken to creep, and gets the costlier bound of a turning face.
_CONVERGED = TOUCH / 100  # A distance is known to this when the search ends.
_CREEPING = 20 * TOUCH  # A pair that is still this near after all the rounds counts as touching.
_SLIVER = 1e-18  # The squared sine of a corner so sharp that its face has no normal in 64 bits.
# A simplex's four faces, then its six edges written as faces with a repeated corner.
_FEATURES = np.array(
    [[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]] + [[a, b, b] for a in range(4) for b in range(a + 1, 4)]
)


class Placement(NamedTuple):
    """The pairs at one end of a straight move. The hull is thickened by `margin`."""

    linear: Array
    corners: Array
    margin: Array

    def take(self, rows: Array) -> "Placement":
        return Placement(
            *(field.compress(rows, 0) if rows.dtype == bool else field.take(rows, 0) for field in self)
        )

    def toward(self, other: "Placement", fraction: Array) -> "Placement":
        fractions = fraction[:, None, None], fraction[:, None, None], fraction
        return Placement(*(a + (b - a) * s for a, b, s in zip(self, other, fractions, strict=True)))


Leads = Callable[[Array, Array, Array], Array]
"""Given some pairs, how far they have come and which of them touch there: which still matter."""


def heights(hull: Array, linear: Array, direction: Array) -> Array:
    """How far along `direction` each vertex of the hull lies: (P, V)."""
    return multiply_matrices(np.einsum("pi,pij->pj", direction, linear), hull.T)


def gap_along(hull: Array, pairs: Placement, direction: Array) -> Array:
    """The room between triangle and hull along `direction`. It never exceeds their distance."""
    return _Levels.of(hull, pairs, direction).gap


def nearest(hull: Array, linear: Array, corners: Array) -> tuple[Array, Array]:
    """The shortest vector from each triangle to the hull, zero if they overlap, and where it starts."""
    offsets, points = np.zeros((2, len(corners), 3))
    rows = np.arange(len(corners))
    simplex = _first_simplex(hull, linear, -corners.mean(axis=1))
    for _ in range(_ROUNDS):
        offset, points[rows], simplex = _reduce(hull, linear, corners, simplex)
        offsets[rows] = offset
        direction = normalize(offset)
        ups, tops = heights(hull, linear, direction), dot(corners, direction[:, None])
        simplex[:, 3, 0], simplex[:, 3, 1] = ups.argmin(axis=1), tops.argmax(axis=1)
        going = length(offset) - (ups.min(axis=1) - tops.max(axis=1)) > _CONVERGED
        if not going.any():
            break
        rows, linear, corners, simplex = rows[going], linear[going], corners[going], simplex[going]
    return offsets, points


def time_of_impact(
    hull: Array, start: Placement, end: Placement, normal: Array, leads: Leads
) -> tuple[Array, Array, Array]:
    """When each pair first touches, as a fraction of the move or infinity; the direction; and the point.

    Every vertex moves in a straight line. Whatever plane parts the two shapes, they cannot touch before
    a vertex reaches it, so time advances to then. The first plane tried has the given `normal`.
    """
    count = len(normal)
    touches, normals, points = np.full(count, np.inf), normal.copy(), np.zeros((count, 3))
    rows, fraction, now = np.arange(count), np.zeros(count), start
    simplex = _first_simplex(hull, start.linear, normal)
    distance = np.full(count, np.inf)
    for round_ in range(_ROUNDS):
        first, last = _Levels.of(hull, now, normal), _Levels.of(hull, end, normal)
        gap, final_gap = first.gap, last.gap
        settled = distance - gap < TOUCH
        parting = settled & (fraction == 0) & (final_gap >= gap - TINY)
        clear = ((gap > 0) & (final_gap > 0)) | parting
        touching = ~clear & (distance <= TOUCH) & (settled | (distance + now.margin <= TOUCH))
        touches[rows[touching]] = fraction[touching]

        wait, closing = np.zeros(len(rows)), np.flatnonzero((gap > TOUCH / 2) & ~(clear | touching))
        wait[closing] = _time_to_plane(first.take(closing), last.take(closing))
        if round_ >= _PATIENCE:
            wait[closing] = np.maximum(
                wait[closing], _time_to_face(hull, now.take(closing), end.take(closing))
            )
        simplex[:, 3, 0], simplex[:, 3, 1] = first.nearest(last, wait)

        fraction = np.where(touching, fraction, fraction + (1 - fraction) * wait)
        going = leads(rows, fraction, touching) & ~(clear | touching)
        if not going.any():
            return touches, normals, points
        rows, fraction, end = rows[going], fraction[going], end.take(going)
        now = now.take(going).toward(end, wait[going])
        offset, points[rows], simplex = _reduce(hull, now.linear, now.corners, simplex[going])
        distance = length(offset) - now.margin
        normals[rows] = normal = normalize(offset, normal[going])
    touches[rows] = np.where(distance < _CREEPING, fraction, np.inf)
    return touches, normals, points


class _Levels(NamedTuple):
    """Of the hull's vertices (V, P) and the thickened triangle's corners (3, P), along a direction."""

    vertices: Array
    corners: Array

    @classmethod
    def of(cls, hull: Array, pairs: Placement, direction: Array) -> "_Levels":
        corners = np.einsum("pki,pi->kp", pairs.corners, direction, order="C") + pairs.margin
        local = np.einsum("pi,pij->jp", direction, pairs.linear, order="C")
        return cls(multiply_matrices(hull, local), corners)

    @property
    def gap(self) -> Array:
        return self.vertices.min(axis=0) - self.corners.max(axis=0)

    def take(self, pairs: Array) -> "_Levels":
        return _Levels(self.vertices.take(pairs, axis=1), self.corners.take(pairs, axis=1))

    def nearest(self, last: "_Levels", fraction: Array) -> tuple[Array, Array]:
        """The lowest vertex and the highest corner, partway to the `last` levels."""
        vertices, corners = (a + (b - a) * fraction for a, b in zip(self, last, strict=True))
        return vertices.argmin(axis=0), corners.argmax(axis=0)


def _time_to_plane(first: _Levels, last: _Levels) -> Array:
    """The fraction of a move at which a vertex first comes level with a corner, or nearly."""
    wait = np.ones(first.corners.shape[1])
    for start, end in zip(first.corners, last.corners, strict=True):
        gaps, final = first.vertices - start, last.vertices - end
        waits = np.where(final < 0, (gaps - TOUCH / 2) / np.maximum(gaps - final, TINY), 1)
        wait = np.minimum(wait, waits.min(axis=0))
    return wait


def _time_to_face(hull: Array, start: Placement, end: Placement) -> Array:
    """The fraction of a move for which a triangle's own plane, as that turns, surely parts it from the hull.

    The far corners of a large face that turns soon reach any plane that is still. But a vertex's height over
    the face itself is a cubic in time, which stays within the hull of its Bezier control points.
    """
    (a, b), (c, d) = ((each.corners[:, 1:] - each.corners[:, :1]).swapaxes(0, 1) for each in (start, end))
    normals = np.array([cross(a, b), (cross(a, d) + cross(c, b)) / 2, cross(c, d)])
    normals /= np.copysign(length(normals[0]) + TINY, -dot(start.corners[:, 0], normals[0]))[:, None]

    def over(normal: Array, pairs: Placement) -> Array:
        level = dot(pairs.corners[:, 0], normal) + length(normal) * pairs.margin
        return heights(hull, pairs.linear, normal) - level[:, None]

    early, late = ([over(normal, each) for normal in normals] for each in (start, end))
    gaps, wait = early[0], np.ones(len(a))
    for third, point in enumerate([(2 * early[1] + late[0]) / 3, (early[2] + 2 * late[1]) / 3, late[2]], 1):
        waits = np.where(point < 0, (gaps - TOUCH / 2) / np.maximum(gaps - point, TINY) * third / 3, 1)
        wait = np.minimum(wait, waits.min(axis=1))
    return wait * (gaps.min(axis=1) > TOUCH / 2)


def _first_simplex(hull: Array, linear: Array, direction: Array) -> Array:
    """Four pairs of a vertex's and a corner's index: the whole triangle against the lowest vertex."""
    simplex = np.empty((len(linear), 4, 2), int)
    simplex[..., 0] = heights(hull, linear, direction).argmin(axis=1)[:, None]
    simplex[..., 1] = 0, 1, 2, 0
    return simplex


def _reduce(hull: Array, linear: Array, corners: Array, simplex: Array) -> tuple[Array, Array, Array]:
    """The simplex's nearest point to the origin, where that is on the triangle, and its feature."""
    each = np.arange(len(simplex))
    on_triangle = corners[each[:, None], simplex[..., 1]]
    points = hull[simplex[..., 0]] @ linear.swapaxes(1, 2) - on_triangle
    first = points[:, _FEATURES[:, 0]]
    edge = points[:, _FEATURES[:, 1]] - first
    offsets, weights = np.zeros((2, len(each), len(_FEATURES), 3))

    a, ab = first[:, 4:], edge[:, 4:]
    weights[:, 4:, 1] = along = np.clip(-dot(a, ab) / np.maximum(dot(ab, ab), TINY**2), 0, 1)
    offsets[:, 4:] = a + ab * along[..., None]

    a, ab, ac = first[:, :4], edge[:, :4], points[:, _FEATURES[:4, 2]] - first[:, :4]
    normal = cross(ab, ac)
    area, volume = dot(normal, normal), dot(a, normal)
    sliver = area <= _SLIVER * dot(ab, ab) * dot(ac, ac)
    area[sliver] = 1
    swirl = cross(a, normal) / area[..., None]
    weights[:, :4, 1], weights[:, :4, 2] = dot(swirl, ac), -dot(swirl, ab)
    offsets[:, :4] = normal * (volume / area)[..., None]

    weights[..., 0] = 1 - weights[..., 1] - weights[..., 2]
    distances = dot(offsets, offsets)
    distances[:, :4][sliver | (weights[:, :4] < 0).any(axis=2)] = np.inf
    best = distances.argmin(axis=1)
    sides = volume * (1, -1, 1, -1) / np.sqrt(area)
    enclosed: Any = ((sides > TINY).all(axis=1) | (sides < -TINY).all(axis=1)) & ~sliver.any(axis=1)

    kept = _FEATURES[best][:, [0, 1, 2, 0]]
    point = np.einsum("pk,pki->pi", weights[each, best], on_triangle[each[:, None], kept[:, :3]])
    return offsets[each, best] * ~enclosed[:, None], point, simplex[each[:, None], kept]
