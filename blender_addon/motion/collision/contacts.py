"""The narrow phase's last step: turns straight moves into each body's first contact, point and normal."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..numeric.vectors import (
    UP,
    Array,
    argmin_by,
    dot,
    length,
    multiply_matrices,
    normalize,
    transform_vector,
)
from ..tolerances import INSTANT, SKIN, TOUCH
from . import gjk
from .gjk import Placement
from .spans import Spans
from .triangles import face_normals

_IN_FACE = TOUCH / 4  # A body's middle that is this near to a face's plane is on neither side.
_EDGE_ON = 0.01  # The cosine below which a hint of a body's side tells nothing about a face.


@dataclass
class Contacts:
    """The first contact of each body. `time` is infinite for a body that touches nothing."""

    time: Array
    collider: Array
    triangle: Array
    point: Array
    normal: Array
    """The normal, which faces the body."""

    @classmethod
    def none(cls, count: int) -> "Contacts":
        return cls(np.full(count, np.inf), np.full(count, -1), np.full(count, -1), *np.zeros((2, count, 3)))

    def take(self, rows: Array) -> "Contacts":
        return Contacts(*(field[rows] for field in vars(self).values()))

    def put(self, rows: Array, other: "Contacts") -> None:
        for field, values in zip(vars(self).values(), vars(other).values(), strict=True):
            field[rows] = values


class Moves(NamedTuple):
    """Pairs of a body and a triangle that both move straight through their span."""

    pairs: Spans
    start: Placement
    end: Placement
    face: Array
    """The triangle's normal at the start, on the body's side."""

    def take(self, picks: Array) -> "Moves":
        return Moves(self.pairs.take(picks), self.start.take(picks), self.end.take(picks), self.face[picks])


class _Impacts(NamedTuple):
    """The moves that end in each body's earliest touch. If triangles meet there, each has a row."""

    picks: Array
    fraction: Array
    time: Array
    normal: Array
    point: Array
    """The point of contact, from the body's middle."""


def add_contacts(found: Contacts, hull: Array, moves: Moves, middles: Array) -> None:
    """Writes into `found` the contacts that precede its own. `middles` are the bodies' at both ends."""
    impacts = _earliest_impacts(hull, moves, found.time)
    if not len(impacts.picks):
        return
    pairs, start, end, face = moves.take(impacts.picks)
    now = start.toward(end, impacts.fraction)
    normal, on_face = _contact_normals(hull, now, face, impacts.normal)
    point, off_center = _contact_points(hull, now, normal, impacts.point, pairs.row)
    first, last = middles[:, impacts.picks]
    point += first + (last - first) * impacts.fraction[:, None]
    contacts = Contacts(impacts.time, pairs.collider, pairs.triangle, point, normalize(normal, UP))
    # Among triangles touched at once, the one under the body counts, and a face before an edge.
    best = argmin_by(pairs.row, np.where(on_face, off_center - SKIN, off_center))
    found.put(pairs.row[best], contacts.take(best))


def facing(corners: Array, outside: Array) -> Array:
    """Returns the normals on the side of the body's middle, or toward `outside` if that is in the face."""
    normal = face_normals(corners)
    height = -dot(corners[:, 0], normal)
    behind = np.where(np.abs(height) > _IN_FACE, height < 0, dot(outside, normal) < -_EDGE_ON)
    return np.where(behind[:, None], -normal, normal)


def _earliest_impacts(hull: Array, moves: Moves, before: Array) -> _Impacts:
    pairs = moves.pairs
    earliest = before.copy()

    def still_matter(picks: Array, fractions: Array, touching: Array) -> Array:
        rows = pairs.row[picks]
        times = pairs.time(fractions, picks)
        np.minimum.at(earliest, rows[touching], times[touching])
        return times <= earliest[rows] + INSTANT

    fraction, normal, point = gjk.time_of_impact(hull, moves.start, moves.end, moves.face, still_matter)
    picks = np.flatnonzero(np.isfinite(fraction))
    rows = pairs.row[picks]
    times = pairs.time(fraction[picks], picks)
    np.minimum.at(earliest, rows, times)
    picks = picks[(times <= earliest[rows] + INSTANT) & (times < before[rows])]
    return _Impacts(picks, fraction[picks], earliest[pairs.row[picks]], normal[picks], point[picks])


def _contact_normals(hull: Array, now: Placement, face: Array, parting: Array) -> tuple[Array, Array]:
    """Returns each contact's normal, and whether it is the face's. At an edge it is the `parting` one."""
    face = facing(now.corners, face)
    on_face = (gjk.gap_along(hull, now, face) >= -2 * TOUCH) & (length(face) > 0)
    return np.where(on_face[:, None], face, parting), on_face


def _contact_points(
    hull: Array, now: Placement, normal: Array, point: Array, rows: Array
) -> tuple[Array, Array]:
    """Returns each contact's point. Where a whole side lands at once, that is the middle of the side.

    Also returns how far each triangle is from that middle, to choose among several that are touched.
    """
    heights = gjk.heights(hull, now.linear, normal)
    lowest = heights <= heights.min(axis=1, keepdims=True) + SKIN
    side = transform_vector(now.linear, multiply_matrices(lowest, hull) / lowest.sum(axis=1, keepdims=True))
    broad = lowest.sum(axis=1) > 2
    offset = np.zeros_like(side)
    picks = np.flatnonzero(broad | (np.bincount(rows)[rows] > 1))
    if len(picks):
        corners = now.corners[picks] - side[picks, None]
        offset[picks], nearest = gjk.nearest(np.zeros((1, 3)), now.linear[picks], corners)
        point[broad] = nearest[broad[picks]] + side[broad]
    return point, length(offset)
