"""Where moving bodies first touch the world.

Time is cut into spans. The trees discard those with nothing near, and name the triangles for the rest.
These spans are cut again, earliest first, until body and triangle both move straight through each, and
`gjk.time_of_impact` is exact.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from ..numeric.quaternions import to_matrix
from ..numeric.vectors import UP, Array, argmin_by, dot, expand, groups, length, normalize, transform_vector
from ..tolerances import INSTANT, SAG, SKIN, TOUCH
from . import gjk
from .body import Body
from .gjk import Placement
from .spans import Spans, joined, narrowed, span_starts
from .world import Masks, World

_LONGEST = 0.25  # Seconds in a first span.
_SHORTEST = 2e-5  # Seconds. What still bends in less is a surface that jumps.
_WAVE = 512  # Fewer pairs than this cost no more to try than to put off.
_WIDEST_WAVE = 256  # Spans of one body.
_CELLS = 1_000_000  # Pairs times hull vertices in memory at once.


class Trajectory(Protocol):
    """How some bodies move. Each method takes a body's row and a time, in arrays."""

    def locations(self, rows: Array, times: Array) -> Array: ...
    def rotations(self, rows: Array, times: Array) -> Array: ...
    def top_speeds(self, rows: Array, since: Array, until: Array) -> Array: ...
    def margins(self, rows: Array, times: Array) -> Array | float: ...


@dataclass
class Contacts:
    """One row for each body. `time` is infinite where it touches nothing."""

    time: Array
    collider: Array
    triangle: Array
    point: Array
    normal: Array
    """Faces the body."""

    @classmethod
    def none(cls, count: int) -> "Contacts":
        return cls(np.full(count, np.inf), np.full(count, -1), np.full(count, -1), *np.zeros((2, count, 3)))

    def put(self, rows: Array, other: "Contacts", picks: Array | slice = slice(None)) -> None:
        for name, field in vars(self).items():
            field[rows] = getattr(other, name)[picks]


class Sweeper:
    """Some bodies on their courses through one world."""

    def __init__(self, world: World, trajectory: Trajectory, bodies: Sequence[Body]) -> None:
        self._world, self._trajectory = world, trajectory
        distinct = {body: number for number, body in enumerate(dict.fromkeys(bodies))}
        which = np.array([distinct[body] for body in bodies], int)
        self._hulls = list({id(body.hull): body.hull for body in distinct}.values())
        numbers = {id(hull): number for number, hull in enumerate(self._hulls)}
        self._hull = np.array([numbers[id(body.hull)] for body in distinct])[which]
        self._middle = np.array([body.middle for body in distinct])[which]
        self._half_size = np.maximum(np.array([body.half_size for body in distinct]) - SKIN, 0)[which]
        self._radius = np.maximum(np.array([body.radius for body in distinct]) - SKIN, 0)[which]
        self._reach = np.array([body.reach for body in distinct])[which]

    def sweep(self, since: Array, until: Array, masks: Masks, outside: Array | None = None) -> Contacts:
        """Each body's first contact between two times.

        A body whose middle starts exactly in a face counts as being on the side that `outside` points to.
        """
        count = len(since)
        self._found = Contacts.none(count)
        self._outside = np.broadcast_to(UP if outside is None else outside, (count, 3))
        leaves = self._leaves(since, until, masks)
        if len(leaves.row):
            self._sunk = np.zeros(count)
            starting = np.unique(leaves.row[leaves.since <= since[leaves.row] + INSTANT])
            self._sunk[starting] = self._depths(starting, since[starting], masks)
            self._work_through(leaves, _WAVE // 64, self._search)
        return self._found

    def distances(self, rows: Array, times: Array, within: Array, masks: Masks) -> tuple[Array, Array]:
        """How far some bodies are from the world, up to `within`, and the nearest point of it."""
        room, points = within.copy(), np.zeros((len(rows), 3))
        for _, pairs, picks, distance, point in self._measure(rows, times, within, masks):
            best = argmin_by(picks, distance)
            best = best[distance[best] < room[picks[best]]]
            room[picks[best]] = np.maximum(distance[best], 0)
            points[picks[best]] = (point + self._frames(pairs.row, pairs.since)[1])[best]
        return room, points

    def _measure(
        self, rows: Array, times: Array, within: Array, masks: Masks
    ) -> Iterator[tuple[Array, Spans, Array, Array, Array]]:
        """For the triangles near some bodies: hull, pairs, places in `rows`, distances and nearest points."""
        points = self._trajectory.locations(rows, times)
        ball, collider, triangle = self._world.around(
            points, self._reach[rows] + within, times, times, masks.take(rows)
        )
        every = Spans(rows[ball], collider, triangle, times[ball], times[ball])
        for number, group in groups(self._hull[every.row]):
            hull = self._hulls[number]
            for picks in np.array_split(group, len(group) * len(hull) // _CELLS + 1):
                pairs = every.take(picks)
                now = self._at(pairs, 0.0)[0][0]
                offset, point = gjk.nearest(hull, now.linear, now.corners)
                yield hull, pairs, ball[picks], length(offset) - self._radius[pairs.row], point

    def _depths(self, rows: Array, times: Array, masks: Masks) -> Array:
        """How deep some bodies are in the faces that they touch."""
        depths = np.zeros(len(rows))
        if len(rows):
            for hull, pairs, picks, distance, _ in self._measure(rows, times, np.zeros(len(rows)), masks):
                now = self._at(pairs, 0.0)[0][0]
                depth = -gjk.gap_along(hull, now, self._facing(pairs.row, now.corners))
                np.maximum.at(depths, picks, np.where(distance <= TOUCH, depth, 0))
        return depths

    def _leaves(self, since: Array, until: Array, masks: Masks) -> Spans:
        """The short spans in which a body is near a surface."""
        world = self._world
        rows = np.flatnonzero((until > since) & (masks.table.sum(axis=1) > 0)[masks.rows])
        row, part = expand(np.ceil((until - since)[rows] / _LONGEST).astype(int))
        row = rows[row]
        since = since[row] + part * _LONGEST
        until = np.minimum(since + _LONGEST, until[row])
        point = self._trajectory.locations(row, (since + until) / 2)
        radius = np.add(*self._extent(row, since, until))[:, None]
        span, collider = world.candidates(point - radius, point + radius, since, until, masks.take(row))
        since = np.maximum(since[span], world.since[collider])
        until = np.minimum(until[span], world.until[collider])
        pairs = Spans(row[span], collider, collider, since, until).take(since < until)
        if len(pairs.row) < _WAVE // 8:  # So few are not worth sifting before they are halved.
            pairs = pairs.cut(1 + (pairs.until - pairs.since > _LONGEST / 2 + INSTANT))
        leaves = [pairs.take(np.zeros(0, int))]
        while len(pairs.row):
            point, radius, during = self._balls(pairs)
            near, grain = world.any_near(pairs.collider, point, radius, during)
            size = self._reach[pairs.row] + self._trajectory.margins(pairs.row, during)
            seconds = pairs.until - pairs.since
            small = (radius - size <= np.maximum(size, grain) / 2) & (seconds <= _LONGEST / 2 + INSTANT)
            small |= seconds < 100 * _SHORTEST
            leaves.append(pairs.take(near & small))
            pairs = pairs.take(near & ~small)
            pairs = pairs.cut(np.full(len(pairs.row), 2))
        return joined(leaves)

    def _extent(self, rows: Array, since: Array, until: Array) -> tuple[Array, Array]:
        """A body's size over a span, and how far it strays from where it is halfway."""
        margin = np.maximum(self._trajectory.margins(rows, since), self._trajectory.margins(rows, until))
        return self._reach[rows] + margin + TOUCH, self._trajectory.top_speeds(rows, since, until) * (
            until - since
        ) / 2

    def _balls(self, pairs: Spans) -> tuple[Array, Array, Array]:
        """A ball that any triangle touched in a span is inside of, halfway through, and that time."""
        during = (pairs.since + pairs.until) / 2
        size, stray = self._extent(pairs.row, pairs.since, pairs.until)
        radius = size + stray + self._world.travel(pairs.collider, pairs.since, during, pairs.until)
        return self._trajectory.locations(pairs.row, during), radius, during

    def _work_through(self, pairs: Spans, enough: int, work: Callable[[Spans], Iterable[Spans]]) -> None:
        """Hands `work` each body's earliest spans in growing waves, until none precedes a contact.

        The spans that it gives back join those that wait.
        """
        width = 1
        while len(wanted := np.flatnonzero(pairs.since <= self._found.time[pairs.row])):
            pairs = pairs.take(
                wanted[np.lexsort((pairs.collider[wanted], pairs.since[wanted], pairs.row[wanted]))]
            )
            number = np.cumsum(span_starts(pairs))
            rank = number - number[np.searchsorted(pairs.row, pairs.row)]
            last = min(enough, len(rank)) - 1
            now = rank <= max(width - 1, np.partition(rank, last)[last])
            pairs, width = joined([pairs.take(~now), *work(pairs.take(now))]), min(2 * width, _WIDEST_WAVE)

    def _search(self, leaves: Spans) -> Iterable[Spans]:
        ball, triangle = self._world.all_near(leaves.collider, *self._balls(leaves))
        pairs = leaves.take(ball)._replace(triangle=triangle)
        for hull, picks in groups(self._hull[pairs.row]):
            self._work_through(pairs.take(picks), _WAVE, partial(self._try_all, self._hulls[hull]))
        return ()

    def _try_all(self, hull: Array, pairs: Spans) -> Iterator[Spans]:
        step = _CELLS // len(hull) + 1
        for first in range(0, len(pairs.row), step):
            yield self._try(hull, pairs.take(slice(first, first + step)))

    def _try(self, hull: Array, pairs: Spans) -> Spans:
        """Finds the contacts in straight spans, and returns the parts of bent ones that may hold one."""
        (start, early, late, end), middles = self._at(pairs, 0.0, 1 / 3, 2 / 3, 1.0)
        sag = 1.5 * np.maximum(gjk.stray(start, early, end, 1 / 3), gjk.stray(start, late, end, 2 / 3))
        if not len(close := np.flatnonzero(gjk.boxes_meet(start, end, sag + TOUCH))):
            return pairs.take(close)
        pairs, start, end, sag = pairs.take(close), start.take(close), end.take(close), sag[close]
        middles, straight = middles[:, close], sag <= SAG
        normal, deeper = self._facing(pairs.row, start.corners), gjk.face_normals(end.corners)
        gap, last_gap = gjk.gap_along(hull, start, normal), gjk.gap_along(hull, end, normal)
        near = np.minimum(gap, last_gap) <= sag + TOUCH
        near &= (length(normal) + length(deeper) > 0) | ~straight  # What has no area is not there.

        # A face that it is already in stops it only if it moves further in.
        deeper *= np.sign(dot(deeper, normal))[:, None]
        sunk = (gap <= TOUCH) & (-gap <= self._sunk[pairs.row] + SKIN)
        sunk[sunk] = gjk.gap_along(hull, end.take(sunk), deeper[sunk]) >= gap[sunk] - TOUCH / 10
        picks = np.flatnonzero(near & straight & ~sunk)
        if len(picks):
            ends = middles[0][picks], middles[3][picks]
            self._touch(hull, pairs.take(picks), start.take(picks), end.take(picks), normal[picks], *ends)

        bent = near & ~straight & (pairs.until - pairs.since > _SHORTEST)
        return narrowed(pairs.take(bent), gap[bent], last_gap[bent], sag[bent])

    def _touch(
        self,
        hull: Array,
        pairs: Spans,
        start: Placement,
        end: Placement,
        face: Array,
        first: Array,
        last: Array,
    ) -> None:
        earliest = self._found.time.copy()

        def leads(picks: Array, fractions: Array, touching: Array) -> Array:
            rows, times = pairs.row[picks], pairs.time(fractions, picks)
            np.minimum.at(earliest, rows[touching], times[touching])
            return times <= earliest[rows] + INSTANT

        fraction, normal, point = gjk.time_of_impact(hull, start, end, face, leads)
        if not len(picks := np.flatnonzero(np.isfinite(fraction))):
            return
        pairs, fraction, normal, point = pairs.take(picks), fraction[picks], normal[picks], point[picks]
        time = pairs.time(fraction)
        np.minimum.at(earliest, pairs.row, time)
        tied = np.flatnonzero((time <= earliest[pairs.row] + INSTANT) & (time < self._found.time[pairs.row]))
        if not len(tied):
            return
        pairs = pairs.take(tied)
        fraction = fraction[tied]
        normal = normal[tied]
        point = point[tied]
        picks = picks[tied]
        now = start.take(picks).toward(end.take(picks), fraction)
        face = self._facing(pairs.row, now.corners, face[picks])
        flat = (gjk.gap_along(hull, now, face) >= -2 * TOUCH) & (length(face) > 0)
        normal[flat] = face[flat]

        # Where a whole side lands at once, the contact is the middle of it, not just any corner.
        ups = gjk.heights(hull, now.linear, normal)
        low = ups <= ups.min(axis=1, keepdims=True) + SKIN
        side = transform_vector(now.linear, low @ hull / low.sum(axis=1, keepdims=True))
        broad, offset = low.sum(axis=1) > 2, np.zeros_like(side)
        if len(some := np.flatnonzero(broad | (np.bincount(pairs.row)[pairs.row] > 1))):
            corners = now.corners[some] - side[some, None]
            offset[some], nearest = gjk.nearest(hull[:1] * 0, now.linear[some], corners)
            point[broad] = nearest[broad[some]] + side[broad]
        point += first[picks] + (last - first)[picks] * fraction[:, None]
        best = argmin_by(pairs.row, length(offset) - flat * SKIN)
        found = Contacts(earliest[pairs.row], pairs.collider, pairs.triangle, point, normalize(normal, UP))
        self._found.put(pairs.row[best], found, best)

    def _facing(self, rows: Array, corners: Array, outside: Array | None = None) -> Array:
        """The triangles' normals, on the side of the body's middle."""
        normal = gjk.face_normals(corners)
        height = -dot(corners[:, 0], normal)
        lean = dot(self._outside[rows] if outside is None else outside, normal)
        behind = np.where(np.abs(height) > TOUCH / 4, height < 0, lean < -0.01)
        return np.where(behind[:, None], -normal, normal)

    def _frames(self, rows: Array, times: Array) -> tuple[Array, Array]:
        """The maps of some bodies' hulls, and where their middles are."""
        rotation = to_matrix(self._trajectory.rotations(rows, times))
        middle = self._trajectory.locations(rows, times) + transform_vector(rotation, self._middle[rows])
        return rotation * self._half_size[rows, None], middle

    def _at(self, pairs: Spans, *fractions: float) -> tuple[list[Placement], Array]:
        """The pairs at some shares of their spans, and where the bodies' middles are then."""
        starts = span_starts(pairs)  # Many triangles share one span, and so one pose.
        span, count = np.cumsum(starts) - 1, len(fractions)
        times = pairs.since[starts] + np.outer(fractions, (pairs.until - pairs.since)[starts])
        rows = np.tile(pairs.row[starts], count)
        linear, middle = self._frames(rows, times.ravel())
        margin = (self._radius[rows] + self._trajectory.margins(rows, times.ravel())).reshape(count, -1)[
            :, span
        ]
        linear, middle = linear.reshape(count, -1, 3, 3)[:, span], middle.reshape(count, -1, 3)[:, span]
        copies = count if self._world.moves[pairs.collider].any() else 1
        colliders = np.tile(pairs.collider[starts], copies)
        each = (span + np.arange(copies)[:, None] * (span[-1:] + 1)).ravel()
        corners = self._world.corners(
            colliders, np.tile(pairs.triangle, copies), times[:copies].ravel(), each
        )
        corners = corners.reshape(copies, -1, 3, 3) - middle[:, :, None]
        return [Placement(*fields) for fields in zip(linear, corners, margin, strict=True)], middle
