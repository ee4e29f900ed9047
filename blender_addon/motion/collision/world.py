"""Every collider at every time, and batched queries against them: boxes, balls and rays.

A query first goes through the broad phase, an AABB tree over space and time. It is then put into the space of
each collider that it may meet, where the tree of that collider's mesh names the triangles.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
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
_CROWDED = 16  # Colliders. Leaving fewer than this out of the broad phase would not pay for another tree.
_TREES_KEPT = 8  # Broad phase trees, each without the colliders that a batch of queries passes.
_HAIR = 5e-4 * ASKEW  # From a line of sight to each of its two rays: wider than a seam, narrower than a gap.
_INSET = 2e-3  # A line of sight stops this far short of each end, which may lie on a wall.
_LIFT = 1e-3  # A line of sight is raised this far, since its ends may lie on a floor.


class CollisionFilter(NamedTuple):
    """Says whose colliders count: every blocker if `scenery`, less `passes`, and always `meets`."""

    passes: frozenset[Posable] = frozenset()
    meets: frozenset[str] = frozenset()
    scenery: bool = True

    def without(self, names: frozenset[str]) -> "CollisionFilter":
        """Returns the filter that also passes the given objects."""
        return CollisionFilter(self.passes | names, self.meets - names, self.scenery) if names else self

    def only(self, names: frozenset[str]) -> "CollisionFilter":
        """Returns a filter that meets only the objects in both `meets` and `names`."""
        return CollisionFilter(meets=self.meets & names, scenery=False)


class Masks(NamedTuple):
    """The filters of many queries as a table: a query counts an owner if `table[rows[query], owner]`."""

    table: Array
    rows: Array
    boxes: AabbTree
    """A broad phase that holds every collider that any of the queries counts."""

    def take(self, queries: Array) -> "Masks":
        return Masks(self.table, self.rows[queries], self.boxes)


class RayHits(NamedTuple):
    """Where rays first hit. A ray that hits nothing has an infinite `fraction`, and the `collider` -1."""

    fraction: Array
    collider: Array
    triangle: Array
    normal: Array
    """The normal by the triangle's winding, so it may face away from the ray."""


def _whose(collider: Collider) -> tuple[str, Node]:
    """Returns the two names by which a filter can pick a collider: its owner's and its bone's."""
    return collider.owner, collider.node if collider.is_skin else ""


class World:
    """The colliders, numbered by instance: number `i` is instance `instance[i]` of `sources[source[i]]`.

    A world can answer nothing until `place` has finished.
    """

    def __init__(
        self,
        colliders: Sequence[Collider],
        blockers: frozenset[str],
        screen_time: Callable[[Array, Array], Array] = lambda since, until: until - since,
    ) -> None:
        self.screen_time = screen_time
        """Returns how long spans last for the user's keys, which go on in slow motion."""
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
        """Places the colliders. `motions` has, for each source, the matrices of the node that carries it."""
        colliders = self.sources
        numbers = {mesh: number for number, mesh in enumerate(self._meshes)}

        def by_instance(values: Sequence[object], kind: type = float, *shape: int) -> Array:
            return np.array(values, kind).reshape(-1, *shape)[self.source]

        self.owner = by_instance([self._columns[_whose(collider)] for collider in colliders], int)
        self.since = by_instance([collider.since for collider in colliders])
        self.until = by_instance([collider.until for collider in colliders])
        self._mesh = by_instance([numbers[collider.mesh] for collider in colliders], int)
        self.deforms = np.array([mesh.deforms for mesh in self._meshes], bool)[self._mesh]
        self._is_outline = by_instance([collider.is_outline for collider in colliders], bool)
        self._carried = by_instance([spline.moves for spline in motions], bool)
        self.moves = self._carried | self.deforms
        boxes = np.reshape([(mesh.middle, mesh.half_size) for mesh in self._meshes], (-1, 2, 3))
        self._middle = boxes[self._mesh, 0]
        self._half_size = boxes[self._mesh, 1]

        yield None
        stills = by_instance(
            [IDENTITY if motion.moves else motion.pieces[0, 0] for motion in motions], float, 3, 4
        )
        instances = np.concatenate([np.empty((0, 3, 4)), *(collider.matrices for collider in colliders)])
        self._matrix = compose(stills, instances)
        yield None
        self._inverse = inverse(self._matrix)
        self._shrink = max_scale(self._inverse)
        middles = transform_point(self._matrix, self._middle)
        self._reach = length(middles) + max_scale(self._matrix) * length(self._half_size)

        yield None
        moving = list(dict.fromkeys(spline for spline in motions if spline.moves))
        places = {spline: number for number, spline in enumerate(moving)}
        self._motion = by_instance([places.get(spline, -1) for spline in motions], int)
        if moving:
            self._motions = Splines(moving)
            self._odometers = Splines([spline.column_odometer for spline in moving])
        yield None
        self._build_boxes(np.array([*(spline.times[[0, -1]] for spline in moving), (0, 0)])[self._motion])

    def _build_boxes(self, periods: Array) -> None:
        """Prepares the broad phase. A collider gets a box for each `_CHUNK` of time in which it moves."""
        counts = np.maximum(np.ceil((periods[:, 1] - periods[:, 0]) / _CHUNK), 1).astype(int)
        collider, chunk = expand(counts)
        since = periods[collider, 0] + chunk * _CHUNK
        until = since + _CHUNK
        during = since + _CHUNK / 2
        matrix = self.matrices(collider, during)
        middle = transform_point(matrix, self._middle[collider])
        half = transform_vector(np.abs(matrix), self._half_size[collider]) + TOUCH
        half += self._carry(collider, since, during, until)[:, None]
        since = np.maximum(np.where(chunk == 0, -np.inf, since), self.since[collider])
        until = np.minimum(np.where(chunk == counts[collider] - 1, np.inf, until), self.until[collider])
        there = since <= until
        low = np.column_stack([middle - half, since])
        high = np.column_stack([middle + half, until])

        @lru_cache(_TREES_KEPT)
        def boxes(owners: bytes | None) -> AabbTree:
            kept = there if owners is None else there & np.frombuffer(owners, bool)[self.owner[collider]]
            return AabbTree(low[kept], high[kept], collider[kept])

        self._boxes = boxes

    def name(self, collider: int) -> str:
        """Returns the name of the object that owns a collider."""
        return self.names[self.owner[collider]]

    def masks(self, filters: Sequence[CollisionFilter]) -> Masks:
        numbers = {rule: number for number, rule in enumerate(dict.fromkeys(filters))}
        table = np.outer(np.array([rule.scenery for rule in numbers], bool), self._blocks)
        table.flat[self._cells(rule.passes for rule in numbers)] = False
        table.flat[self._cells(rule.meets for rule in numbers)] = True
        # Queries that pass most colliders get a tree without those.
        owners: Any = table.any(axis=0)
        few = 2 * np.count_nonzero(owners[self.owner]) + _CROWDED < len(self.owner)
        boxes = self._boxes(owners.tobytes() if few else None)
        return Masks(table, np.array([numbers[rule] for rule in filters], int), boxes)

    def _cells(self, rows: Iterable[frozenset[Posable]]) -> list[int]:
        """Returns the flat indices, in a table of masks, of the given names in each row."""
        return [
            row * len(self.names) + column
            for row, names in enumerate(rows)
            for name in self._named.keys() & names
            for column in self._named[name]
        ]

    def candidates(
        self, low: Array, high: Array, since: Array, until: Array, masks: Masks
    ) -> tuple[Array, Array]:
        """Returns the index of each box beside each collider that may enter the box during its time."""
        query, collider = masks.boxes.overlapping(
            np.column_stack([low, since]), np.column_stack([high, until])
        )
        counts = masks.table[masks.rows[query], self.owner[collider]]
        query = query[counts]
        collider = collider[counts]
        unread = self._is_outline[collider]
        if unread.any():
            raise Unread(set(map(self.name, np.unique(collider[unread]).tolist())))
        if self._carried[collider].any():  # A moving collider has several boxes, so it may be found twice.
            return np.divmod(np.unique(query * len(self.owner) + collider), len(self.owner))
        return query, collider

    def matrices(self, colliders: Array, times: Array) -> Array:
        """Returns the colliders' matrices in the world."""
        matrix = self._matrix.take(colliders, axis=0)
        carried = self._carried[colliders]
        if carried.any():
            carrier = self._motions.at(self._motion[colliders[carried]], times[carried])
            matrix[carried] = compose(carrier, matrix[carried])
        return matrix

    def corners(self, colliders: Array, triangles: Array, times: Array, which: Array | None = None) -> Array:
        """Returns the corners (N, 3, 3) of triangles in the world, wound as they are without any mirroring.

        If many triangles share a collider and a time, `which` gives each one's index in those two arrays.
        """
        # A single collider that nothing carries, such as a level, needs only one matrix.
        alone = len(colliders) and not self._carried[colliders[0]] and colliders.min() == colliders.max()
        matrix = self._matrix[colliders[:1]] if alone else self.matrices(colliders, times)
        mirrored = determinant(matrix) < 0
        linear = np.ascontiguousarray(matrix.swapaxes(1, 2))
        if which is not None:
            colliders = colliders[which]
            times = times[which]
            if not alone:
                mirrored = mirrored[which]
                linear = linear.take(which, axis=0)
        local = np.empty((len(colliders), 3, 3))
        for mesh, rows in self._by_mesh(colliders):
            local[rows] = mesh.corners(triangles[rows], times[rows])
        if mirrored.any():
            local = np.where(mirrored[:, None, None], local[:, ::-1], local)
        turned = multiply_matrices(local.reshape(-1, 3), linear[0, :3]) if alone else local @ linear[:, :3]
        return turned.reshape(-1, 3, 3) + linear[:, 3:]

    def travel(self, colliders: Array, since: Array, during: Array, until: Array) -> Array:
        """Returns a bound on how far a collider strays between two times from where it is `during` them."""
        travel = self._carry(colliders, since, during, until)
        deforming = np.flatnonzero(self.deforms[colliders])
        if len(deforming):
            local = np.zeros(len(colliders))
            for mesh, rows in self._by_mesh(colliders, deforming):
                local[rows] = mesh.travel(since[rows], during[rows], until[rows])
            scale = max_scale(self.matrices(colliders[deforming], during[deforming]))
            travel[deforming] += local[deforming] * scale
        return travel

    def _carry(self, colliders: Array, since: Array, during: Array, until: Array) -> Array:
        """Returns the part of `travel` that comes of the motion of the collider's node."""
        travel = np.zeros(len(colliders))
        carried = self._carried[colliders]
        if carried.any():
            motion = self._motion[colliders[carried]]
            moments = np.concatenate([since[carried], during[carried], until[carried]])
            first, middle, last = self._odometers.at(np.tile(motion, 3), moments).reshape(3, -1, 4)
            columns = np.maximum(middle - first, last - middle)  # Three axes, and the location.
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
        """Returns the indices of balls that touch a rigid collider. This is quick, but may miss some."""
        ball, collider = self._near_balls(points, radii, times, times, masks)
        rigid = ~self.deforms[collider]
        ball = ball[rigid]
        collider = collider[rigid]
        nearest, _ = self._localize(collider, points[ball], times[ball])
        for mesh, rows in self._by_mesh(collider):
            nearest[rows], _ = mesh.nearest(nearest[rows], times[ball[rows]])
        offsets = transform_point(self.matrices(collider, times[ball]), nearest) - points[ball]
        return ball[length(offsets) < radii[ball]]

    def _inverses(self, colliders: Array, times: Array) -> Array:
        inverted = self._inverse.take(colliders, axis=0)
        carried = self._carried[colliders]
        if carried.any():
            inverted[carried] = inverse(self.matrices(colliders[carried], times[carried]))
        return inverted

    def _localize(self, colliders: Array, points: Array, times: Array) -> tuple[Array, Array]:
        """Returns points in their colliders' own spaces, and the most that lengths are scaled there."""
        inverted = self._inverses(colliders, times)
        shrink = self._shrink[colliders]
        carried = self._carried[colliders]
        if carried.any():
            shrink[carried] = max_scale(inverted[carried])
        return transform_point(inverted, points), shrink

    def ray_cast(self, starts: Array, ends: Array, times: Array, masks: Masks) -> RayHits:
        """Returns the first hit on each line segment. A tree picks the triangle; the fraction is exact."""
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
        for mesh, rows in self._by_mesh(collider, np.flatnonzero(enter < leave)):
            triangle[rows] = mesh.ray_cast(first[rows], last[rows], times[line[rows]])
        found = triangle >= 0
        line = line[found]
        collider = collider[found]
        triangle = triangle[found]
        corners = self.corners(collider, triangle, times[line])
        normal = face_normals(corners)
        rise = dot(ends[line] - starts[line], normal)
        fraction = dot(corners[:, 0] - starts[line], normal) / np.where(np.abs(rise) > TINY, rise, np.inf)
        best = argmin_by(line, fraction)
        for field, values in zip(hits, (np.clip(fraction, 0, 1), collider, triangle, normal), strict=True):
            field[line[best]] = values[best]
        return hits

    def obstruction(self, starts: Array, ends: Array, up: Array, times: Array, masks: Masks) -> RayHits:
        """Returns what stands between two points, which may lie on a floor that faces `up`.

        Two rays are cast, a hair to either side, and both must be stopped. One alone could slip through
        the seam where two walls meet.
        """
        inset = normalize(ends - starts) * _INSET
        lift = up * _LIFT
        starts = starts + inset + lift
        ends = ends - inset + lift
        hits = self.ray_cast(starts + _HAIR, ends + _HAIR, times, masks)
        rows = np.flatnonzero(hits.collider >= 0)
        if len(rows):
            other = self.ray_cast(starts[rows] - _HAIR, ends[rows] - _HAIR, times[rows], masks.take(rows))
            free = rows[other.collider < 0]
            hits.fraction[free] = np.inf
            hits.collider[free] = -1
        return hits
