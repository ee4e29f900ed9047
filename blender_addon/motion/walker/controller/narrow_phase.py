"""Distance and time of impact between walkers' boxes and triangles.

Many pairs go to `gjk`, which takes them all at once. For a few pairs NumPy's overhead would be nearly all of
the cost, so this file takes them one by one on plain floats. Both use GJK for the distance and conservative
advancement for the time of impact, and they break ties alike.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ...collision import gjk
from ...collision.contacts import facing
from ...numeric.vectors import CUBE, Array
from ...tolerances import TINY, TOUCH

MOST_SCALAR_PAIRS = 16
"""The most pairs that are looped over. A loop's cost grows with the pairs, and a batch's hardly does."""
_ROUNDS = 8  # A pair that needs more is creeping along a turning face, which only `gjk` has a bound for.
_CONVERGED = TOUCH / 100  # The error of a distance at which the search ends.
_SLIVER = 1e-18  # The squared sine of a corner so sharp that its face has no normal in 64 bits.
_ORIGIN = 0.0, 0.0, 0.0

_Point = Sequence[float]
_Simplex = list[tuple[int, int]]
"""Points of the Minkowski difference, each as the index of a box's vertex and that of a triangle's corner."""


class _Unconverged(Exception):
    """A pair has used up its rounds."""


def nearest(pairs: gjk.Placement) -> tuple[Array, Array]:
    """Returns the shortest vector from each triangle to its box, or zero, and where that vector starts."""
    if len(pairs.margin) <= MOST_SCALAR_PAIRS:
        try:
            found = np.array([*map(_nearest, _vertices(pairs), pairs.corners.tolist())]).reshape(-1, 2, 3)
            return found[:, 0], found[:, 1]
        except _Unconverged:
            pass
    return gjk.nearest(CUBE, pairs.linear, pairs.corners)


def time_of_impact(start: gjk.Placement, end: gjk.Placement, normal: Array) -> tuple[Array, Array, Array]:
    """Returns the fraction of a move at which each pair touches, or infinity, with the normal and the point.

    `normal` is the first separating axis to try. The normal and the point mean nothing without a touch.
    """
    if len(normal) <= MOST_SCALAR_PAIRS:
        boxes = _vertices(start), _vertices(end)
        triangles = start.corners.tolist(), end.corners.tolist()
        margins = end.margin.tolist()
        try:
            found = np.array([*map(_time_of_impact, *boxes, *triangles, margins, normal.tolist())])
            return found[:, 0], found[:, 1:4], found[:, 4:]
        except _Unconverged:
            pass
    # A triangle whose own plane keeps it apart from the box is done with in the first round.
    face = facing(start.corners, normal)
    apart = (gjk.gap_along(CUBE, start, face) > 0) & (gjk.gap_along(CUBE, end, face) > 0)
    normal = np.where(apart[:, None], face, normal)
    return gjk.time_of_impact(CUBE, start, end, normal, lambda pairs, *_: np.ones(len(pairs), bool))


def _vertices(pairs: gjk.Placement) -> list[list[_Point]]:
    """Returns the vertices of each box. A box that is only an upright line has two."""
    boxes = (CUBE @ pairs.linear.swapaxes(1, 2)).tolist()
    return [box[:2] if box[0] == box[2] == box[4] else box for box in boxes]


def _nearest(box: list[_Point], triangle: list[_Point]) -> tuple[_Point, _Point]:
    inward = [-(a + b + c) for a, b, c in zip(*triangle, strict=True)]
    simplex = _first_simplex(_levels(box, inward))
    for _ in range(_ROUNDS):
        offset, point, simplex = _reduce(box, triangle, simplex)
        distance = math.hypot(*offset)
        if distance <= TINY:
            return offset, point
        vertices = _levels(box, offset)
        corners = _levels(triangle, offset)
        if distance - (min(vertices) - max(corners)) / distance <= _CONVERGED:
            return offset, point
        simplex = _extend(simplex, vertices, corners)
    raise _Unconverged


def _time_of_impact(
    box: list[_Point],
    last_box: list[_Point],
    triangle: list[_Point],
    last_triangle: list[_Point],
    margin: float,
    normal: _Point,
) -> tuple[float, ...]:
    """Returns one pair's fraction, normal and point, as seven numbers.

    Whatever plane parts the two shapes, they cannot touch before a vertex reaches it. So time advances to
    then, and the nearest points at that time give the next plane.
    """
    fraction = 0.0
    distance = math.inf
    point: _Point = _ORIGIN
    simplex: _Simplex = []
    for _ in range(_ROUNDS):
        vertices = _levels(box, normal)
        corners = _levels(triangle, normal)
        last_vertices = _levels(last_box, normal)
        last_corners = _levels(last_triangle, normal)
        gap = min(vertices) - max(corners) - margin
        last_gap = min(last_vertices) - max(last_corners) - margin
        is_exact = distance - gap < TOUCH
        is_parting = is_exact and fraction == 0 and last_gap >= gap - TINY
        if (gap > 0 and last_gap > 0) or is_parting:
            return math.inf, *normal, *point
        if distance <= TOUCH and (is_exact or distance + margin <= TOUCH):
            return fraction, *normal, *point

        simplex = simplex or _first_simplex(vertices)
        if gap > TOUCH / 2:
            wait = _time_to_plane(vertices, last_vertices, corners, last_corners, margin)
            fraction += (1 - fraction) * wait
            box = _toward(box, last_box, wait)
            triangle = _toward(triangle, last_triangle, wait)
            vertices = _levels(box, normal)
            corners = _levels(triangle, normal)
        offset, point, simplex = _reduce(box, triangle, _extend(simplex, vertices, corners))
        size = math.hypot(*offset)
        distance = size - margin
        if size > TINY:
            normal = offset[0] / size, offset[1] / size, offset[2] / size
    raise _Unconverged


def _time_to_plane(
    vertices: list[float],
    last_vertices: list[float],
    corners: list[float],
    last_corners: list[float],
    margin: float,
) -> float:
    """Returns the fraction of a move at which a vertex first comes nearly level with a thickened corner."""
    wait = 1.0
    for corner, last_corner in zip(corners, last_corners, strict=True):
        for vertex, last_vertex in zip(vertices, last_vertices, strict=True):
            last_gap = last_vertex - last_corner - margin
            if last_gap < 0:
                gap = vertex - corner - margin
                wait = min(wait, (gap - TOUCH / 2) / (gap - last_gap))
    return wait


def _levels(points: list[_Point], direction: _Point) -> list[float]:
    dx, dy, dz = direction
    return [x * dx + y * dy + z * dz for x, y, z in points]


def _toward(points: list[_Point], ends: list[_Point], fraction: float) -> list[_Point]:
    return [
        (x + (u - x) * fraction, y + (v - y) * fraction, z + (w - z) * fraction)
        for (x, y, z), (u, v, w) in zip(points, ends, strict=True)
    ]


def _first_simplex(vertices: list[float]) -> _Simplex:
    """Returns the whole triangle against the lowest vertex."""
    lowest = vertices.index(min(vertices))
    return [(lowest, 0), (lowest, 1), (lowest, 2)]


def _extend(simplex: _Simplex, vertices: list[float], corners: list[float]) -> _Simplex:
    """Returns the simplex with the support point: the lowest vertex against the highest corner."""
    support = vertices.index(min(vertices)), corners.index(max(corners))
    return simplex if support in simplex else [*simplex, support]


def _reduce(box: list[_Point], triangle: list[_Point], simplex: _Simplex) -> tuple[_Point, _Point, _Simplex]:
    """Returns the simplex's nearest point to the origin, where that is on the triangle, and its feature."""
    points = []
    for vertex, corner in simplex:
        x, y, z = box[vertex]
        u, v, w = triangle[corner]
        points.append((x - u, y - v, z - w))

    least = math.inf
    sides = []
    for face in combinations(range(len(points)), 3):
        side, foot, shares = _on_face(points[face[0]], points[face[1]], points[face[2]])
        sides.append(side)
        if shares and side * side < least:
            least = side * side
            best = foot, face, shares
    if len(points) > 3 or least == math.inf:
        for edge in combinations(range(len(points)), 2):
            (x, y, z), along = _on_edge(points[edge[0]], points[edge[1]])
            if x * x + y * y + z * z < least:
                least = x * x + y * y + z * z
                best = (x, y, z), edge, (1 - along, along)  # type: ignore[assignment]

    offset, feature, weights = best
    if len(sides) == 4:
        inward = sides[0], -sides[1], sides[2], -sides[3]
        if min(inward) > TINY or max(inward) < -TINY:
            offset = _ORIGIN
    kept = [simplex[index] for index in feature]
    x = y = z = 0.0
    for (_, corner), weight in zip(kept, weights, strict=True):
        u, v, w = triangle[corner]
        x += u * weight
        y += v * weight
        z += w * weight
    return offset, (x, y, z), kept


def _on_edge(a: _Point, b: _Point) -> tuple[_Point, float]:
    """Returns an edge's nearest point to the origin, and how far along the edge that is."""
    x, y, z = a
    dx = b[0] - x
    dy = b[1] - y
    dz = b[2] - z
    along = -(x * dx + y * dy + z * dz) / max(dx * dx + dy * dy + dz * dz, TINY * TINY)
    along = min(max(along, 0.0), 1.0)
    return (x + dx * along, y + dy * along, z + dz * along), along


def _on_face(a: _Point, b: _Point, c: _Point) -> tuple[float, _Point, _Point]:
    """Returns a face's signed distance from the origin, the foot of the perpendicular, and its weights.

    The weights are barycentric, and empty if the foot is outside the face.
    """
    x, y, z = a
    bx = b[0] - x
    by = b[1] - y
    bz = b[2] - z
    cx = c[0] - x
    cy = c[1] - y
    cz = c[2] - z
    nx = by * cz - bz * cy
    ny = bz * cx - bx * cz
    nz = bx * cy - by * cx
    area = nx * nx + ny * ny + nz * nz
    if area <= _SLIVER * (bx * bx + by * by + bz * bz) * (cx * cx + cy * cy + cz * cz):
        return 0.0, _ORIGIN, ()
    sx = y * nz - z * ny
    sy = z * nx - x * nz
    sz = x * ny - y * nx
    second = (sx * cx + sy * cy + sz * cz) / area
    third = -(sx * bx + sy * by + sz * bz) / area
    weights = 1 - second - third, second, third
    scale = (x * nx + y * ny + z * nz) / area
    return scale * math.sqrt(area), (nx * scale, ny * scale, nz * scale), weights if min(weights) >= 0 else ()
