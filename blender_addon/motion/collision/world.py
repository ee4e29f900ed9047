"""Every collider at every time, and the questions that can be asked of them, many at once."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..errors import Unread
from ..node import Node, Posable
from ..numeric.spline import Spline, Splines
from ..numeric.tables import take
from ..numeric.vectors import (
    ASKEW,
    IDENTITY,
    Array,
    argmin_by,
    compose,
    determinant,
    dot,
    expand,
    groups,
    inverse,
    length,
    max_scale,
    multiply_matrices,
    normalize,
    transform_point,
    transform_vector,
)
from ..tolerances import TINY, TOUCH
from ..work import Work
from .broad_phase import AabbTree
from .bvh import clip_to_boxes
from .mesh import Collider, Mesh
from .refit_tree import Probes
from .triangles import face_normals

_CHUNK = 0.25  # Seconds for which one box stands in for a moving collider.
_CROWDED = 16  # Colliders. Among fewer, a tree of its own would save a search nothing.
_TREES_KEPT = 8  # Of those without the colliders that some askers pass.
_HAIR = 5e-4 * ASKEW  # From a line of sight to each of its two rays: wider than a seam, narrower than a gap.
_INSET, _LIFT = 2e-3, 1e-3  # Those rays stay so far from the surfaces that their ends lie on.


class CollisionFilter(NamedTuple):
    """Whose colliders count: all that block, if `scenery`, less `passes`, and always those of `meets`."""

    passes: frozenset[Posable] = frozenset()
    meets: frozenset[str] = frozenset()
    scenery: bool = True

    def without(self, names: frozenset[str]) -> "CollisionFilter":
        return CollisionFilter(self.passes | names, self.meets - names, self.scenery) if names else self

    def only(self, names: frozenset[str]) -> "CollisionFilter":
        """Those among `names` that it always meets, and nothing else."""
        return CollisionFilter(meets=self.meets & names, scenery=False)


class Masks(NamedTuple):
    """A filter for each of many askers: `table[rows[asker], owner]`."""

    table: Array
    rows: Array
    boxes: AabbTree
    """Of all the colliders that any of them counts."""

    def take(self, askers: Array) -> "Masks":
        return Masks(self.table, self.rows[askers], self.boxes)


class RayHits(NamedTuple):
    """Where rays first hit. A free one has an infinite `fraction` of its length, and the `collider` -1."""

    fraction: Array
    collider: Array
    triangle: Array
    normal: Array
    """By the triangle's winding, so it may face either way."""


def _whose(collider: Collider) -> tuple[str, Node]:
    """What a filter can name it by."""
    return collider.owner, collider.node if collider.is_skin else ""


class World:
    """Colliders are numbered by instance: each is the `instance`-th of `sources[source]`.

    It can answer nothing until `place` is done.
    """

    def __init__(self, colliders: Sequence[Collider], blockers: frozenset[str]) -> None:
        self.sources = colliders
        self.source, self.instance = expand(np.array([len(collider.matrices) for collider in colliders], int))
        self._columns = {key: column for column, key in enumerate(dict.fromkeys(map(_whose, colliders)))}
        self.names = [name for name, _ in self._columns]
        self._named: dict[Node, list[int]] = {}
        for key, column in self._columns.items():
            for name in filter(None, key):
                self._named.setdefault(name, []).append(column)
        self._blocks = np.array([name in blockers for name in self.names], bool)
        self._meshes = list(dict.fromkeys(collider.mesh for collider in colliders))

    def place(self, motions: Sequence[Spline]) -> Work[None]:
        """`motions` has the matrices of what carries each of the sources."""
        colliders, numbers = self.sources, {mesh: number for number, mesh in enumerate(self._meshes)}

        def each(values: Sequence[object], kind: type = float, *shape: int) -> Array:
            return np.array(values, kind).reshape(-1, *shape)[self.source]

        self.owner = each([self._columns[_whose(collider)] for collider in colliders], int)
        self.since = each([collider.since for collider in colliders])
        self.until = each([collider.until for collider in colliders])
        self._mesh = each([numbers[collider.mesh] for collider in colliders], int)
        self.deforms = np.array([mesh.deforms for mesh in self._meshes], bool)[self._mesh]
        self._is_outline = each([collider.is_outline for collider in colliders], bool)
        self._carried = each([spline.moves for spline in motions], bool)
        self.moves = self._carried | self.deforms
        boxes = np.reshape([(mesh.middle, mesh.half_size) for mesh in self._meshes], (-1, 2, 3))
        self._middle, self._half_size = boxes[self._mesh, 0], boxes[self._mesh, 1]

        yield None
        stills = each([IDENTITY if m.moves else m.pieces[0, 0] for m in motions], float, 3, 4)
        self._matrix = compose(
            stills, np.concatenate([np.empty((0, 3, 4)), *(s.matrices for s in colliders)])
        )
        yield None
        self._inverse = inverse(self._matrix)
        self._shrink = max_scale(self._inverse)
        middles = transform_point(self._matrix, self._middle)
        self._reach = length(middles) + max_scale(self._matrix) * length(self._half_size)

        yield None
        moving = list(dict.fromkeys(spline for spline in motions if spline.moves))
        places = {spline: number for number, spline in enumerate(moving)}
        self._motion = each([places.get(spline, -1) for spline in motions], int)
        if moving:
            self._motions = Splines(moving)
            self._odometers = Splines([spline.column_odometer for spline in moving])
        yield None
        self._build_boxes(np.array([*(spline.times[[0, -1]] for spline in moving), (0, 0)])[self._motion])

    def _build_boxes(self, periods: Array) -> None:
        counts = np.maximum(np.ceil((periods[:, 1] - periods[:, 0]) / _CHUNK), 1).astype(int)
        collider, chunk = expand(counts)
        since = periods[collider, 0] + chunk * _CHUNK
        until, during = since + _CHUNK, since + _CHUNK / 2
        matrix = self.matrices(collider, during)
        middle = transform_point(matrix, self._middle[collider])
        half = transform_vector(np.abs(matrix), self._half_size[collider]) + TOUCH
        half += self._carry(collider, since, during, until)[:, None]
        since = np.maximum(np.where(chunk == 0, -np.inf, since), self.since[collider])
        until = np.minimum(np.where(chunk == counts[collider] - 1, np.inf, until), self.until[collider])
        there = since <= until
        low, high = np.column_stack([middle - half, since]), np.column_stack([middle + half, until])

        @lru_cache(_TREES_KEPT)
        def boxes(owners: bytes | None) -> AabbTree:
            kept = there if owners is None else there & np.frombuffer(owners, bool)[self.owner[collider]]
            return AabbTree(low[kept], high[kept], collider[kept])

        self._boxes = boxes

    def name(self, collider: int) -> str:
        return self.names[self.owner[collider]]

    def masks(self, filters: Sequence[CollisionFilter]) -> Masks:
        numbers = {rule: number for number, rule in enumerate(dict.fromkeys(filters))}
        table = np.outer(np.array([rule.scenery for rule in numbers], bool), self._blocks)
        table.flat[self._cells(rule.passes for rule in numbers)] = False
        table.flat[self._cells(rule.meets for rule in numbers)] = True
        # Those who pass most colliders get a tree without them.
        owners: Any = table.any(axis=0)
        few = 2 * np.count_nonzero(owners[self.owner]) + _CROWDED < len(self.owner)
        boxes = self._boxes(owners.tobytes() if few else None)
        return Masks(table, np.array([numbers[rule] for rule in filters], int), boxes)

    def _cells(self, rows: Iterable[frozenset[Posable]]) -> list[int]:
        """In a flat table of masks, those that stand for some names in each row."""
        return [
            row * len(self.names) + column
            for row, names in enumerate(rows)
            for name in self._named.keys() & names
            for column in self._named[name]
        ]

    def candidates(
        self, low: Array, high: Array, since: Array, until: Array, masks: Masks
    ) -> tuple[Array, Array]:
        """Pairs of a box's index and a collider that may enter that box during its time."""
        asker, collider = masks.boxes.overlapping(
            np.column_stack([low, since]), np.column_stack([high, until])
        )
        counts = masks.table[masks.rows[asker], self.owner[collider]]
        asker, collider = asker[counts], collider[counts]
        if (unread := self._is_outline[collider]).any():
            raise Unread(set(map(self.name, np.unique(collider[unread]).tolist())))
        if self._carried[collider].any():
            return np.divmod(np.unique(asker * len(self.owner) + collider), len(self.owner))
        return asker, collider

    def matrices(self, colliders: Array, times: Array) -> Array:
        matrix, carried = self._matrix.take(colliders, axis=0), self._carried[colliders]
        if carried.any():
            carrier = self._motions.at(self._motion[colliders[carried]], times[carried])
            matrix[carried] = compose(carrier, matrix[carried])
        return matrix

    def corners(self, colliders: Array, triangles: Array, times: Array, which: Array | None = None) -> Array:
        """The corners (N, 3, 3) of some triangles, wound as they would be without any mirroring.

        Where many share a collider and time, `which` says for each the row that it belongs to.
        """
        alone = len(colliders) and not self._carried[colliders[0]] and colliders.min() == colliders.max()
        matrix = self._matrix[colliders[:1]] if alone else self.matrices(colliders, times)
        mirrored, linear = determinant(matrix) < 0, np.ascontiguousarray(matrix.swapaxes(1, 2))
        if which is not None:
            colliders, times = colliders[which], times[which]
            mirrored, linear = (mirrored, linear) if alone else (mirrored[which], linear.take(which, 0))
        local = np.empty((len(colliders), 3, 3))
        for mesh, rows in groups(self._mesh[colliders]):
            local[rows] = self._meshes[mesh].corners(triangles[rows], times[rows])
        if mirrored.any():
            local = np.where(mirrored[:, None, None], local[:, ::-1], local)
        turned = multiply_matrices(local.reshape(-1, 3), linear[0, :3]) if alone else local @ linear[:, :3]
        return turned.reshape(-1, 3, 3) + linear[:, 3:]

    def travel(self, colliders: Array, since: Array, during: Array, until: Array) -> Array:
        """A bound on how far a collider strays, between two times, from where it is at one `during` them."""
        travel = self._carry(colliders, since, during, until)
        deforming = np.flatnonzero(self.deforms[colliders])
        for number, rows in groups(self._mesh[colliders[deforming]]):
            rows, mesh = deforming[rows], self._meshes[number]
            local = np.maximum(mesh.travel(since[rows], during[rows]), mesh.travel(during[rows], until[rows]))
            travel[rows] += local * max_scale(self.matrices(colliders[rows], during[rows]))
        return travel

    def _carry(self, colliders: Array, since: Array, during: Array, until: Array) -> Array:
        travel, carried = np.zeros(len(colliders)), self._carried[colliders]
        if carried.any():
            motion = self._motion[colliders[carried]]
            a, b, c = (self._odometers.at(motion, times[carried]) for times in (since, during, until))
            columns = np.maximum(b - a, c - b)
            travel[carried] = columns[:, 3] + length(columns[:, :3]) * self._reach[colliders[carried]]
        return travel

    def any_near(self, colliders: Array, points: Array, radii: Array, times: Array) -> tuple[Array, Array]:
        """Returns whether each collider may reach into its ball, and if so the length of its typical edge."""
        points, shrink = self._localize(colliders, points, times)
        outside = np.maximum(np.abs(points - self._middle[colliders]) - self._half_size[colliders], 0)
        near = length(outside) <= radii * shrink
        edge_length = np.zeros(len(colliders))
        for mesh, rows in self._by_mesh(colliders, np.flatnonzero(near)):
            near[rows] = mesh.any_near(points[rows], radii[rows] * shrink[rows], times[rows])
            edge_length[rows] = mesh.edge_length / shrink[rows]
        return near, edge_length

    def all_near(
        self, colliders: Array, points: Array, radii: Array, times: Array, probes: Probes | None = None
    ) -> tuple[Array, Array]:
        """Returns the index of each ball beside each triangle of its collider that may reach into the ball.

        A caller may give `probes` that fit its need better than the balls. Deforming meshes then use those.
        """
        points, shrink = self._localize(colliders, points, times)
        if probes is not None and self.deforms[colliders].any():
            probes = probes.seen_from(self.matrices(colliders, times))
        balls = [np.zeros(0, int)]
        triangles = [np.zeros(0, int)]
        for mesh, rows in self._by_mesh(colliders):
            if probes is not None and mesh.deforms:
                batches = [mesh.refit_tree.search(take(probes, rows), times[rows])]
            else:
                batches = list(mesh.all_near(points[rows], radii[rows] * shrink[rows], times[rows]))
            for ball, triangle in batches:
                balls.append(rows[ball])
                triangles.append(triangle)
        return np.concatenate(balls), np.concatenate(triangles)

    def overlap_spheres(
        self,
        points: Array,
        radii: Array,
        since: Array,
        until: Array,
        masks: Masks,
        probes: Probes | None = None,
    ) -> tuple[Array, Array, Array]:
        """Returns the ball, collider and triangle of everything that may enter balls between two times.

        `probes` are as for `all_near`, and serve only where the two times are the same.
        """
        ball, collider = self._near_balls(points, radii, since, until, masks)
        halfway = (since + until)[ball] / 2
        radii = radii[ball] + self.travel(collider, since[ball], halfway, until[ball])
        row, triangle = self.all_near(collider, points[ball], radii, halfway, probes and take(probes, ball))
        return ball[row], collider[row], triangle

    def _near_balls(
        self, points: Array, radii: Array, since: Array, until: Array, masks: Masks
    ) -> tuple[Array, Array]:
        return self.candidates(points - radii[:, None], points + radii[:, None], since, until, masks)

    def _by_mesh(self, colliders: Array, rows: Array | None = None) -> Iterator[tuple[Mesh, Array]]:
        """Yields each mesh with the indices of the colliders that use it, among `rows` if those are given."""
        for number, picks in groups(self._mesh[colliders if rows is None else colliders[rows]]):
            yield self._meshes[number], picks if rows is None else rows[picks]

    def surely_touched(self, points: Array, radii: Array, times: Array, masks: Masks) -> Array:
        """Which of some balls hold a point of a rigid collider. It is quick, and may miss some."""
        ball, collider = self.candidates(
            points - radii[:, None], points + radii[:, None], times, times, masks
        )
        ball, collider = ball[rigid := ~self.deforms[collider]], collider[rigid]
        nearest, _ = self._localize(collider, points[ball], times[ball])
        for number, rows in groups(self._mesh[collider]):
            nearest[rows], _ = self._meshes[number].nearest(nearest[rows], times[ball[rows]])
        offsets = transform_point(self.matrices(collider, times[ball]), nearest) - points[ball]
        return ball[length(offsets) < radii[ball]]

    def _inverses(self, colliders: Array, times: Array) -> Array:
        inverted, carried = self._inverse.take(colliders, axis=0), self._carried[colliders]
        if carried.any():
            inverted[carried] = inverse(self.matrices(colliders[carried], times[carried]))
        return inverted

    def _localize(self, colliders: Array, points: Array, times: Array) -> tuple[Array, Array]:
        """Points in their colliders' own space, and the most that lengths grow there."""
        inverted = self._inverses(colliders, times)
        shrink = self._shrink[colliders]
        carried = self._carried[colliders]
        if carried.any():
            shrink[carried] = max_scale(inverted[carried])
        return transform_point(inverted, points), shrink

    def ray_cast(self, starts: Array, ends: Array, times: Array, masks: Masks) -> RayHits:
        count = len(starts)
        hits = RayHits(np.full(count, np.inf), np.full(count, -1), np.full(count, -1), np.zeros((count, 3)))
        line, collider = self.candidates(
            np.minimum(starts, ends), np.maximum(starts, ends), times, times, masks
        )
        if not len(line):
            return hits
        inverted = self._inverses(collider, times[line])
        first, last = (transform_point(inverted, points.take(line, axis=0)) for points in (starts, ends))
        enter, leave = clip_to_boxes(first, last, self._middle[collider], self._half_size[collider])
        step = last - first
        last = first + step * leave[:, None]
        first = first + step * enter[:, None]
        triangle = np.full(len(line), -1)
        maybe = np.flatnonzero(enter < leave)
        for number, rows in groups(self._mesh[collider[maybe]]):
            rows = maybe[rows]
            triangle[rows] = self._meshes[number].ray_cast(first[rows], last[rows], times[line[rows]])
        found = triangle >= 0
        line, collider, triangle = line[found], collider[found], triangle[found]
        corners = self.corners(collider, triangle, times[line])
        normal = face_normals(corners)
        rise = dot(ends[line] - starts[line], normal)
        fraction = dot(corners[:, 0] - starts[line], normal) / np.where(np.abs(rise) > TINY, rise, np.inf)
        best = argmin_by(line, fraction)
        for field, values in zip(hits, (np.clip(fraction, 0, 1), collider, triangle, normal), strict=True):
            field[line[best]] = values[best]
        return hits

    def obstruction(self, starts: Array, ends: Array, up: Array, times: Array, masks: Masks) -> RayHits:
        """What stands between two points, which may lie on a floor that faces `up`.

        Two lines are cast, a hair to either side, and both must be stopped. One alone could slip through
        the seam where two walls meet.
        """
        inset, lift = normalize(ends - starts) * _INSET, up * _LIFT
        starts, ends = starts + inset + lift, ends - inset + lift
        hits = self.ray_cast(starts + _HAIR, ends + _HAIR, times, masks)
        rows = np.flatnonzero(hits.collider >= 0)
        if len(rows):
            other = self.ray_cast(starts[rows] - _HAIR, ends[rows] - _HAIR, times[rows], masks.take(rows))
            free = rows[other.collider < 0]
            hits.fraction[free], hits.collider[free] = np.inf, -1
        return hits
