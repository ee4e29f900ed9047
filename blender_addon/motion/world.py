"""Every surface at every time, and the questions that can be asked of them, many at once."""

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np

from .boxes import BoxTree
from .convex import face_normals
from .mesh import Surface
from .spline import Spline, Splines
from .tolerances import TINY, TOUCH
from .vectors import (
    ASKEW,
    IDENTITY,
    Array,
    compose,
    determinant,
    dot,
    groups,
    inverse,
    least,
    length,
    place,
    spread,
    stretch,
    turn,
    unit,
)

_CHUNK = 0.25  # Seconds for which one box stands in for a moving surface.
_CROWDED = 16  # Surfaces. Among fewer, a tree of its own would save a search nothing.
_TREES_KEPT = 8
_HAIR = 5e-4 * ASKEW


class Filter(NamedTuple):
    """Whose surfaces count: all that block, if `scenery`, less `passes`, and always those of `meets`."""

    passes: frozenset[str] = frozenset()
    meets: frozenset[str] = frozenset()
    scenery: bool = True

    def without(self, names: frozenset[str]) -> "Filter":
        return Filter(self.passes | names, self.meets - names, self.scenery) if names else self

    def only(self, names: frozenset[str]) -> "Filter":
        """Those among `names` that it always meets, and nothing else."""
        return Filter(meets=self.meets & names, scenery=False)


class Masks(NamedTuple):
    """A filter for each of many askers: `table[rows[asker], owner]`."""

    table: Array
    rows: Array
    boxes: BoxTree
    """Of all the surfaces that any of them counts."""

    def take(self, askers: Array) -> "Masks":
        return Masks(self.table, self.rows[askers], self.boxes)


class Hits(NamedTuple):
    """Where lines first meet a surface. `share` of a line is infinite, and `surface` -1, if it is free."""

    share: Array
    surface: Array
    triangle: Array
    normal: Array
    """By the triangle's winding, so it may face either way."""


class World:
    """Surfaces are numbered by instance: each is the `instance`-th of `sources[source]`."""

    def __init__(
        self, surfaces: Sequence[Surface], motion: Callable[[str], Spline], blockers: frozenset[str]
    ) -> None:
        self.sources = surfaces
        self.source, self.instance = spread(np.array([len(surface.matrices) for surface in surfaces], int))
        self.names = list(dict.fromkeys(surface.owner for surface in surfaces))
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self._blocks = np.array([name in blockers for name in self.names], bool)
        self._meshes = list(dict.fromkeys(surface.mesh for surface in surfaces))
        numbers = {mesh: number for number, mesh in enumerate(self._meshes)}
        motions = [motion(surface.node or surface.owner) for surface in surfaces]

        def each(values: Sequence[object], kind: type = float, *shape: int) -> Array:
            return np.array(values, kind).reshape(-1, *shape)[self.source]

        self.owner = each([self._numbers[surface.owner] for surface in surfaces], int)
        self.since = each([surface.since for surface in surfaces])
        self.until = each([surface.until for surface in surfaces])
        self._mesh = each([numbers[surface.mesh] for surface in surfaces], int)
        self._deforms = each([surface.mesh.deforms for surface in surfaces], bool)
        self._carried = each([spline.moves for spline in motions], bool)
        self.moves = self._carried | self._deforms
        self._middle = each([surface.mesh.middle for surface in surfaces], float, 3)
        self._half_size = each([surface.mesh.half_size for surface in surfaces], float, 3)

        stills = each([IDENTITY if m.moves else m.pieces[0, 0] for m in motions], float, 3, 4)
        self._matrix = compose(stills, np.concatenate([np.empty((0, 3, 4)), *(s.matrices for s in surfaces)]))
        self._inverse = inverse(self._matrix)
        self._shrink = stretch(self._inverse)
        self._reach = length(place(self._matrix, self._middle)) + stretch(self._matrix) * length(
            self._half_size
        )

        moving = list(dict.fromkeys(spline for spline in motions if spline.moves))
        places = {spline: number for number, spline in enumerate(moving)}
        self._motion = each([places.get(spline, -1) for spline in motions], int)
        if moving:
            self._motions = Splines(moving)
            self._odometers = Splines([spline.column_odometer for spline in moving])
        self._build_boxes(each([m.times[[0, -1]] if m.moves else (0, 0) for m in motions], float, 2))

    def _build_boxes(self, periods: Array) -> None:
        counts = np.maximum(np.ceil((periods[:, 1] - periods[:, 0]) / _CHUNK), 1).astype(int)
        surface, chunk = spread(counts)
        since = periods[surface, 0] + chunk * _CHUNK
        until, during = since + _CHUNK, since + _CHUNK / 2
        matrix = self.matrices(surface, during)
        middle = place(matrix, self._middle[surface])
        half = turn(np.abs(matrix), self._half_size[surface]) + TOUCH
        half += self._carry(surface, since, during, until)[:, None]
        since = np.maximum(np.where(chunk == 0, -np.inf, since), self.since[surface])
        until = np.minimum(np.where(chunk == counts[surface] - 1, np.inf, until), self.until[surface])
        there = since <= until
        low, high = np.column_stack([middle - half, since]), np.column_stack([middle + half, until])

        @lru_cache(_TREES_KEPT)
        def boxes(owners: bytes | None) -> BoxTree:
            kept = there if owners is None else there & np.frombuffer(owners, bool)[self.owner[surface]]
            return BoxTree(low[kept], high[kept], surface[kept])

        self._boxes = boxes

    def name(self, surface: int) -> str:
        return self.names[self.owner[surface]]

    def masks(self, filters: Sequence[Filter]) -> Masks:
        numbers = {rule: number for number, rule in enumerate(dict.fromkeys(filters))}
        table = np.zeros((len(numbers), len(self.names)), bool)
        for row, rule in zip(table, numbers, strict=True):
            row[:] = self._blocks & rule.scenery
            row[[self._numbers[name] for name in self._numbers.keys() & rule.passes]] = False
            row[[self._numbers[name] for name in self._numbers.keys() & rule.meets]] = True
        # Those who pass most surfaces get a tree without them.
        owners: Any = table.any(axis=0)
        few = 2 * np.count_nonzero(owners[self.owner]) + _CROWDED < len(self.owner)
        boxes = self._boxes(owners.tobytes() if few else None)
        return Masks(table, np.array([numbers[rule] for rule in filters], int), boxes)

    def candidates(
        self, low: Array, high: Array, since: Array, until: Array, masks: Masks
    ) -> tuple[Array, Array]:
        """Pairs of a box's index and a surface that may enter that box during its time."""
        asker, surface = masks.boxes.overlapping(
            np.column_stack([low, since]), np.column_stack([high, until])
        )
        counts = masks.table[masks.rows[asker], self.owner[surface]]
        asker, surface = asker[counts], surface[counts]
        if self._carried[surface].any():
            return np.divmod(np.unique(asker * len(self.owner) + surface), len(self.owner))
        return asker, surface

    def matrices(self, surfaces: Array, times: Array) -> Array:
        matrix, carried = self._matrix.take(surfaces, axis=0), self._carried[surfaces]
        if carried.any():
            carrier = self._motions.at(self._motion[surfaces[carried]], times[carried])
            matrix[carried] = compose(carrier, matrix[carried])
        return matrix

    def corners(self, surfaces: Array, triangles: Array, times: Array, which: Array | None = None) -> Array:
        """The corners (N, 3, 3) of some triangles, wound as they would be without any mirroring.

        Where many share a surface and time, `which` says for each the row that it belongs to.
        """
        alone = len(surfaces) and not self._carried[surfaces[0]] and surfaces.min() == surfaces.max()
        matrix = self._matrix[surfaces[:1]] if alone else self.matrices(surfaces, times)
        mirrored, linear = determinant(matrix) < 0, np.ascontiguousarray(matrix.swapaxes(1, 2))
        if which is not None:
            surfaces, times = surfaces[which], times[which]
            mirrored, linear = (mirrored, linear) if alone else (mirrored[which], linear.take(which, 0))
        local = np.empty((len(surfaces), 3, 3))
        for mesh, rows in groups(self._mesh[surfaces]):
            local[rows] = self._meshes[mesh].corners(triangles[rows], times[rows])
        if mirrored.any():
            local = np.where(mirrored[:, None, None], local[:, ::-1], local)
        return ((local.reshape(1, -1, 3) if alone else local) @ linear[:, :3] + linear[:, 3:]).reshape(
            -1, 3, 3
        )

    def travel(self, surfaces: Array, since: Array, during: Array, until: Array) -> Array:
        """A bound on how far a surface strays, between two times, from where it is at one `during` them."""
        travel = self._carry(surfaces, since, during, until)
        deforming = np.flatnonzero(self._deforms[surfaces])
        for number, rows in groups(self._mesh[surfaces[deforming]]):
            rows, mesh = deforming[rows], self._meshes[number]
            local = np.maximum(mesh.travel(since[rows], during[rows]), mesh.travel(during[rows], until[rows]))
            travel[rows] += local * stretch(self.matrices(surfaces[rows], during[rows]))
        return travel

    def _carry(self, surfaces: Array, since: Array, during: Array, until: Array) -> Array:
        travel, carried = np.zeros(len(surfaces)), self._carried[surfaces]
        if carried.any():
            motion = self._motion[surfaces[carried]]
            a, b, c = (self._odometers.at(motion, times[carried]) for times in (since, during, until))
            columns = np.maximum(b - a, c - b)
            travel[carried] = columns[:, 3] + length(columns[:, :3]) * self._reach[surfaces[carried]]
        return travel

    def any_near(self, surfaces: Array, points: Array, radii: Array, times: Array) -> tuple[Array, Array]:
        """Whether a surface may be within each ball, and the length of its typical edge."""
        points, shrink = self._localize(surfaces, points, times)
        outside = np.maximum(np.abs(points - self._middle[surfaces]) - self._half_size[surfaces], 0)
        near, grain = length(outside) <= radii * shrink, np.zeros(len(surfaces))
        maybe = np.flatnonzero(near)
        for number, rows in groups(self._mesh[surfaces[maybe]]):
            rows, mesh = maybe[rows], self._meshes[number]
            near[rows] = mesh.any_near(points[rows], radii[rows] * shrink[rows], times[rows])
            grain[rows] = mesh.grain / shrink[rows]
        return near, grain

    def all_near(self, surfaces: Array, points: Array, radii: Array, times: Array) -> tuple[Array, Array]:
        """Pairs of a ball's index and a triangle of its surface that may be within it."""
        points, shrink = self._localize(surfaces, points, times)
        balls, triangles = [np.zeros(0, int)], []
        for number, rows in groups(self._mesh[surfaces]):
            counts, found = self._meshes[number].all_near(
                points[rows], radii[rows] * shrink[rows], times[rows]
            )
            balls.append(rows.repeat(counts))
            triangles += found
        return np.concatenate(balls), np.array(triangles, int)

    def around(
        self, points: Array, radii: Array, since: Array, until: Array, masks: Masks
    ) -> tuple[Array, Array, Array]:
        """The ball, surface and triangle of everything that may enter some balls between two times."""
        ball, surface = self.candidates(points - radii[:, None], points + radii[:, None], since, until, masks)
        since, until = since[ball], until[ball]
        during = (since + until) / 2
        radii = radii[ball] + self.travel(surface, since, during, until)
        row, triangle = self.all_near(surface, points[ball], radii, during)
        return ball[row], surface[row], triangle

    def _inverses(self, surfaces: Array, times: Array) -> Array:
        inverted, carried = self._inverse.take(surfaces, axis=0), self._carried[surfaces]
        if carried.any():
            inverted[carried] = inverse(self.matrices(surfaces[carried], times[carried]))
        return inverted

    def _localize(self, surfaces: Array, points: Array, times: Array) -> tuple[Array, Array]:
        """Points in their surfaces' own space, and the most that lengths grow there."""
        inverted = self._inverses(surfaces, times)
        shrink = self._shrink[surfaces]
        carried = self._carried[surfaces]
        if carried.any():
            shrink[carried] = stretch(inverted[carried])
        return place(inverted, points), shrink

    def cast(self, starts: Array, ends: Array, times: Array, masks: Masks) -> Hits:
        count = len(starts)
        hits = Hits(np.full(count, np.inf), np.full(count, -1), np.full(count, -1), np.zeros((count, 3)))
        line, surface = self.candidates(
            np.minimum(starts, ends), np.maximum(starts, ends), times, times, masks
        )
        if not len(line):
            return hits
        inverted = self._inverses(surface, times[line])
        first, last = (place(inverted, points.take(line, axis=0)) for points in (starts, ends))
        first, last, crosses = _clip(first, last, self._middle[surface], self._half_size[surface])
        triangle, maybe = np.full(len(line), -1), np.flatnonzero(crosses)
        for number, rows in groups(self._mesh[surface[maybe]]):
            rows = maybe[rows]
            triangle[rows] = self._meshes[number].cast(first[rows], last[rows], times[line[rows]])
        found = triangle >= 0
        line, surface, triangle = line[found], surface[found], triangle[found]
        corners = self.corners(surface, triangle, times[line])
        normal = face_normals(corners)
        rise = dot(ends[line] - starts[line], normal)
        share = dot(corners[:, 0] - starts[line], normal) / np.where(np.abs(rise) > TINY, rise, np.inf)
        best = least(line, share)
        for field, values in zip(hits, (np.clip(share, 0, 1), surface, triangle, normal), strict=True):
            field[line[best]] = values[best]
        return hits

    def obstruction(self, starts: Array, ends: Array, up: Array, times: Array, masks: Masks) -> Hits:
        """What stands between two points, which may lie on a floor that faces `up`.

        Two lines are cast, a hair to either side, and both must be stopped. One alone could slip through
        the seam where two walls meet.
        """
        inset, lift = unit(ends - starts) * 2e-3, up * 1e-3
        starts, ends = starts + inset + lift, ends - inset + lift
        hits = self.cast(starts + _HAIR, ends + _HAIR, times, masks)
        rows = np.flatnonzero(hits.surface >= 0)
        if len(rows):
            other = self.cast(starts[rows] - _HAIR, ends[rows] - _HAIR, times[rows], masks.take(rows))
            free = rows[other.surface < 0]
            hits.share[free], hits.surface[free] = np.inf, -1
        return hits


def _clip(starts: Array, ends: Array, middle: Array, half_size: Array) -> tuple[Array, Array, Array]:
    """The parts of lines that are in or near their boxes, and which have such a part."""
    step = ends - starts
    half_size = half_size + 0.01 * length(half_size)[:, None]
    pace = 1 / np.where(np.abs(step) > TINY, step, TINY)
    halfway, width = (middle - starts) * pace, half_size * np.abs(pace)
    enter = reduce(np.maximum, (halfway - width).T).clip(0)
    leave = reduce(np.minimum, (halfway + width).T).clip(max=1)
    return starts + step * enter[:, None], starts + step * leave[:, None], enter < leave
