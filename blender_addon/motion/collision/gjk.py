"""GJK distance, and time of impact by conservative advancement, between one convex hull and triangles.

Many pairs are solved at once. A hull is just its vertices (V, 3). Each pair has its own `linear` map
(P, 3, 3) for those, and a triangle's `corners` (P, 3, 3), measured from the hull's origin.

GJK (Gilbert, Johnson and Keerthi) uses the set of all differences between a point of the hull and a point of
the triangle. That set is convex, and its nearest point to the origin is the shortest vector between the
shapes. A simplex of up to four differences of vertices closes in on that point.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..numeric.vectors import Array, cross, dot, length, multiply_matrices, normalize
from ..tolerances import TINY, TOUCH

_ROUNDS = 64  # Nearly all pairs take a few rounds. This only ends one that creeps along a spinning edge.
_PATIENCE = 8  # Rounds after which a pair is taken to creep, and gets the costlier bound of a turning face.
_CONVERGED = TOUCH / 100  # A distance is known to this when the search ends.
_CREEPING = 20 * TOUCH  # A pair that is still this near after all the rounds counts as touching.
_SLIVER = 1e-18  # The squared sine of a corner so sharp that its face has no normal in 64 bits.
# A simplex's four faces, then its six edges written as faces with a repeated corner.
_FEATURES = np.array(
    [[0, 1, 2], [0, 1, 3], [0, 2, 3], [1, 2, 3]] + [[a, b, b] for a in range(4) for b in range(a + 1, 4)]
)


class Placement(NamedTuple):
    """The pairs at one moment of a straight move. The hull is thickened by `margin`."""

    linear: Array
    corners: Array
    margin: Array

    def take(self, rows: Array) -> "Placement":
        return Placement(
            *(field.compress(rows, 0) if rows.dtype == bool else field.take(rows, 0) for field in self)
        )

    def toward(self, other: "Placement", fraction: Array) -> "Placement":
        """Returns the placement a fraction of the way to another."""
        fractions = fraction[:, None, None], fraction[:, None, None], fraction
        return Placement(*(a + (b - a) * s for a, b, s in zip(self, other, fractions, strict=True)))


Pruner = Callable[[Array, Array, Array], Array]
"""Takes pairs' indices, how far each has come and which touch there. Returns which pairs still matter."""


def heights(hull: Array, linear: Array, direction: Array) -> Array:
    """Returns how far along `direction` each vertex of the hull lies: (P, V)."""
    return multiply_matrices(np.einsum("pi,pij->pj", direction, linear), hull.T)


def gap_along(hull: Array, pairs: Placement, direction: Array) -> Array:
    """Returns the gap between triangle and hull along `direction`, which never exceeds their distance."""
    return _Levels.of(hull, pairs, direction).gap


def nearest(hull: Array, linear: Array, corners: Array) -> tuple[Array, Array]:
    """Returns the shortest vector from each triangle to the hull, zero if they overlap, and its start."""
    offsets, points = np.zeros((2, len(corners), 3))
    rows = np.arange(len(corners))
    simplex = _first_simplex(hull, linear, -corners.mean(axis=1))
    for _ in range(_ROUNDS):
        offset, points[rows], simplex = _reduce(hull, linear, corners, simplex)
        offsets[rows] = offset
        direction = normalize(offset)
        ups = heights(hull, linear, direction)
        tops = dot(corners, direction[:, None])
        simplex[:, 3, 0] = ups.argmin(axis=1)
        simplex[:, 3, 1] = tops.argmax(axis=1)
        # The distance is at most the offset's length, and at least the gap along the offset.
        going = length(offset) - (ups.min(axis=1) - tops.max(axis=1)) > _CONVERGED
        if not going.any():
            break
        rows = rows[going]
        linear = linear[going]
        corners = corners[going]
        simplex = simplex[going]
    return offsets, points


def time_of_impact(
    hull: Array, start: Placement, end: Placement, normal: Array, still_matter: Pruner
) -> tuple[Array, Array, Array]:
    """Returns when each pair first touches, as a fraction of the move or infinity, the normal and the point.

    Each round takes one step of GJK, whose direction is the normal of a plane that may part the two shapes.
    They cannot touch before a vertex reaches that plane, so time advances to then. The first plane that is
    tried has the given `normal`. A pair that starts in touch and moves apart does not count as touching.
    """
    count = len(normal)
    touches = np.full(count, np.inf)
    normals = normal.copy()
    points = np.zeros((count, 3))
    rows = np.arange(count)
    fraction = np.zeros(count)
    now = start
    simplex = _first_simplex(hull, start.linear, normal)
    distance = np.full(count, np.inf)
    for round_ in range(_ROUNDS):
        first = _Levels.of(hull, now, normal)
        last = _Levels.of(hull, end, normal)
        gap = first.gap
        final_gap = last.gap
        settled = distance - gap < TOUCH  # GJK has converged, so the plane is the best there is.
        parting = settled & (fraction == 0) & (final_gap >= gap - TINY)
        clear = ((gap > 0) & (final_gap > 0)) | parting
        touching = ~clear & (distance <= TOUCH) & (settled | (distance + now.margin <= TOUCH))
        touches[rows[touching]] = fraction[touching]

        wait = np.zeros(len(rows))
        closing = np.flatnonzero((gap > TOUCH / 2) & ~(clear | touching))
        wait[closing] = _time_to_plane(first.take(closing), last.take(closing))
        if round_ >= _PATIENCE:
            wait[closing] = np.maximum(
                wait[closing], _time_to_face(hull, now.take(closing), end.take(closing))
            )
        simplex[:, 3, 0], simplex[:, 3, 1] = first.nearest(last, wait)

        fraction = np.where(touching, fraction, fraction + (1 - fraction) * wait)
        going = still_matter(rows, fraction, touching) & ~(clear | touching)
        if not going.any():
            return touches, normals, points
        rows = rows[going]
        fraction = fraction[going]
        end = end.take(going)
        now = now.take(going).toward(end, wait[going])
        offset, points[rows], simplex = _reduce(hull, now.linear, now.corners, simplex[going])
        distance = length(offset) - now.margin
        normals[rows] = normal = normalize(offset, normal[going])
    touches[rows] = np.where(distance < _CREEPING, fraction, np.inf)
    return touches, normals, points


class _Levels(NamedTuple):
    """The heights, along a direction, of the hull's vertices (V, P) and the thickened triangle's (3, P)."""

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
        """Returns the lowest vertex and the highest corner, partway to the `last` levels."""
        vertices, corners = (a + (b - a) * fraction for a, b in zip(self, last, strict=True))
        return vertices.argmin(axis=0), corners.argmax(axis=0)


def _time_to_plane(first: _Levels, last: _Levels) -> Array:
    """Returns the fraction of a move at which a vertex first comes nearly level with a corner."""
    # Vertex and corner both move straight, so the gap between their heights is linear in the fraction s:
    #     gap(s) = gaps + s * (final - gaps)
    # Stopping at gap(s) = TOUCH / 2, which is inside the tolerance but still apart, gives
    #     s = (gaps - TOUCH / 2) / (gaps - final)
    wait = np.ones(first.corners.shape[1])
    for start, end in zip(first.corners, last.corners, strict=True):
        gaps = first.vertices - start
        final = last.vertices - end
        waits = np.where(final < 0, (gaps - TOUCH / 2) / np.maximum(gaps - final, TINY), 1)
        wait = np.minimum(wait, waits.min(axis=0))
    return wait


def _time_to_face(hull: Array, start: Placement, end: Placement) -> Array:
    """Returns the fraction of a move for which the triangle's own turning plane surely parts the shapes.

    The far corners of a large face that turns soon reach any plane that is still. But a vertex's height over
    the face itself is a cubic in time, which stays within the hull of its Bezier control points.
    """
    # Two edges move straight from (a, b) to (c, d), so their cross product is a quadratic Bezier curve.
    a, b = (start.corners[:, 1:] - start.corners[:, :1]).swapaxes(0, 1)
    c, d = (end.corners[:, 1:] - end.corners[:, :1]).swapaxes(0, 1)
    normals = np.array([cross(a, b), (cross(a, d) + cross(c, b)) / 2, cross(c, d)])
    normals /= np.copysign(length(normals[0]) + TINY, -dot(start.corners[:, 0], normals[0]))[:, None]

    def over(normal: Array, pairs: Placement) -> Array:
        level = dot(pairs.corners[:, 0], normal) + length(normal) * pairs.margin
        return heights(hull, pairs.linear, normal) - level[:, None]

    early = [over(normal, start) for normal in normals]
    late = [over(normal, end) for normal in normals]
    gaps = early[0]
    wait = np.ones(len(a))
    for third, point in enumerate([(2 * early[1] + late[0]) / 3, (early[2] + 2 * late[1]) / 3, late[2]], 1):
        waits = np.where(point < 0, (gaps - TOUCH / 2) / np.maximum(gaps - point, TINY) * third / 3, 1)
        wait = np.minimum(wait, waits.min(axis=1))
    return np.where(gaps.min(axis=1) > TOUCH / 2, wait, 0)


def _first_simplex(hull: Array, linear: Array, direction: Array) -> Array:
    """Returns four pairs of a vertex's and a corner's index: the lowest vertex against each corner."""
    simplex = np.empty((len(linear), 4, 2), int)
    simplex[..., 0] = heights(hull, linear, direction).argmin(axis=1)[:, None]
    simplex[..., 1] = 0, 1, 2, 0
    return simplex


def _reduce(hull: Array, linear: Array, corners: Array, simplex: Array) -> tuple[Array, Array, Array]:
    """Returns the simplex's nearest point to the origin, its place on the triangle, and the reduced simplex.

    All four faces and six edges are tried at once. The reduced simplex is the nearest of those, with its
    fourth place free for the next support point.
    """
    rows = np.arange(len(simplex))
    on_triangle = corners[rows[:, None], simplex[..., 1]]
    points = hull[simplex[..., 0]] @ linear.swapaxes(1, 2) - on_triangle
    first = points[:, _FEATURES[:, 0]]
    edge = points[:, _FEATURES[:, 1]] - first
    offsets, weights = np.zeros((2, len(rows), len(_FEATURES), 3))

    # On an edge, |a + t ab| is least at t = -a.ab / ab.ab, clamped to the edge.
    a = first[:, 4:]
    ab = edge[:, 4:]
    weights[:, 4:, 1] = along = np.clip(-dot(a, ab) / np.maximum(dot(ab, ab), TINY**2), 0, 1)
    offsets[:, 4:] = a + ab * along[..., None]

    # On a face with the normal n = ab x ac, the nearest point is p = n (a.n) / n.n. Writing it as
    # a + u ab + v ac, and crossing with ac or ab, gives u = (a x n).ac / n.n, v = -(a x n).ab / n.n.
    a = first[:, :4]
    ab = edge[:, :4]
    ac = points[:, _FEATURES[:4, 2]] - first[:, :4]
    normal = cross(ab, ac)
    area = dot(normal, normal)
    volume = dot(a, normal)
    sliver = area <= _SLIVER * dot(ab, ab) * dot(ac, ac)
    area[sliver] = 1
    swirl = cross(a, normal) / area[..., None]
    weights[:, :4, 1] = dot(swirl, ac)
    weights[:, :4, 2] = -dot(swirl, ab)
    offsets[:, :4] = normal * (volume / area)[..., None]

    weights[..., 0] = 1 - weights[..., 1] - weights[..., 2]
    distances = dot(offsets, offsets)
    distances[:, :4][sliver | (weights[:, :4] < 0).any(axis=2)] = np.inf
    best = distances.argmin(axis=1)
    # The shapes overlap if the origin is on the inner side of all four faces.
    sides = volume * (1, -1, 1, -1) / np.sqrt(area)
    enclosed: Any = ((sides > TINY).all(axis=1) | (sides < -TINY).all(axis=1)) & ~sliver.any(axis=1)

    kept = _FEATURES[best][:, [0, 1, 2, 0]]
    point = np.einsum("pk,pki->pi", weights[rows, best], on_triangle[rows[:, None], kept[:, :3]])
    return np.where(enclosed[:, None], 0, offsets[rows, best]), point, simplex[rows[:, None], kept]
