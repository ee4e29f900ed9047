"""Where moving bodies first touch the world.

Time is cut into spans. The trees discard those with nothing near, and name the triangles for the rest.
These spans are cut again, earliest first, until body and triangle both move straight through each, and
`gjk.time_of_impact` is exact.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Protocol

import numpy as np

from ..numeric.quaternions import to_matrix
from ..numeric.vectors import UP, Array, argmin_by, dot, expand, groups, length, transform_vector
from ..tolerances import INSTANT, SAG, SKIN, TOUCH
from ..work import Work, paced
from . import gjk
from .body import Body
from .contacts import Contacts, Moves, add_contacts, facing
from .passage import THIRDS, Passage
from .spans import Spans, joined, narrowed, span_starts
from .triangles import face_normals
from .world import Masks, World

_LONGEST = 0.25  # Seconds in a first span.
_SHORTEST = 2e-5  # Seconds. What still bends in less is a surface that jumps.
_BRIEF = 100 * _SHORTEST  # Seconds. A span this short is not halved to shrink its ball.
_WAVE = 512  # Fewer pairs than this cost no more to try than to put off.
_FIRST_LEAVES = _WAVE // 64  # Each leaf makes dozens of pairs.
_FEW_SPANS = _WAVE // 8  # So few are not worth sifting before they are halved.
_WIDEST_WAVE = 256  # Spans of one body.
_DEEPER = TOUCH / 10  # A body that is in a face has to move this much further in to be stopped.
_CELLS = 300_000  # Pairs times hull vertices that are tried at once.
_AT_ONCE = 8192  # Pairs. The arrays of more fall out of the cache.
_LEAVES_AT_ONCE = _AT_ONCE // 64


class Trajectory(Protocol):
    """How some bodies move. Each method takes a body's row and a time, in arrays."""

    def locations(self, rows: Array, times: Array) -> Array: ...
    def rotations(self, rows: Array, times: Array) -> Array: ...
    def top_speeds(self, rows: Array, since: Array, until: Array) -> Array: ...
    def margins(self, rows: Array, times: Array) -> Array | float: ...


class Sweeper:
    """Some bodies on their trajectories through one world. `sag` is how far each may be swept off its own."""

    def __init__(
        self, world: World, trajectory: Trajectory, bodies: Sequence[Body], sag: Array | float = SAG
    ) -> None:
        self._world, self._trajectory, self._sag = world, trajectory, np.broadcast_to(sag, len(bodies))
        distinct = {body: number for number, body in enumerate(dict.fromkeys(bodies))}
        which = np.array([distinct[body] for body in bodies], int)
        self._hulls = list({id(body.hull): body.hull for body in distinct}.values())
        numbers = {id(hull): number for number, hull in enumerate(self._hulls)}
        self._hull = np.array([numbers[id(body.hull)] for body in distinct])[which]
        self._middle = np.array([body.middle for body in distinct])[which]
        self._half_size = np.maximum(np.array([body.half_size for body in distinct]) - SKIN, 0)[which]
        self._radius = np.maximum(np.array([body.radius for body in distinct]) - SKIN, 0)[which]
        self._reach = np.array([body.reach for body in distinct])[which]

    def sweep(self, since: Array, until: Array, masks: Masks, outside: Array | None = None) -> Work[Contacts]:
        """Each body's first contact between two times.

        A body whose middle starts exactly in a face counts as being on the side that `outside` points to.
        """
        count = len(since)
        self._found = Contacts.none(count)
        self._outside = np.broadcast_to(UP if outside is None else outside, (count, 3))
        leaves = yield from self._leaves(since, until, masks)
        if len(leaves.row):
            self._sunk = np.zeros(count)
            starting = np.unique(leaves.row[leaves.since <= since[leaves.row] + INSTANT])
            self._sunk[starting] = self._depths(starting, since[starting], masks)
            yield from self._work_through(leaves, _FIRST_LEAVES, self._search)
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
        ball, collider, triangle = self._world.overlap_spheres(
            points, self._reach[rows] + within, times, times, masks.take(rows)
        )
        every = Spans(rows[ball], collider, triangle, times[ball], times[ball])
        for number, group in groups(self._hull[every.row]):
            hull = self._hulls[number]
            for picks in np.array_split(group, len(group) * len(hull) // _CELLS + 1):
                pairs = every.take(picks)
                now = self._passage(pairs, THIRDS[:1]).at(0)
                offset, point = gjk.nearest(hull, now.linear, now.corners)
                yield hull, pairs, ball[picks], length(offset) - self._radius[pairs.row], point

    def _depths(self, rows: Array, times: Array, masks: Masks) -> Array:
        """How deep some bodies are in the faces that they touch."""
        depths = np.zeros(len(rows))
        if len(rows):
            for hull, pairs, picks, distance, _ in self._measure(rows, times, np.zeros(len(rows)), masks):
                now = self._passage(pairs, THIRDS[:1]).at(0)
                depth = -gjk.gap_along(hull, now, facing(now.corners, self._outside[pairs.row]))
                np.maximum.at(depths, picks, np.where(distance <= TOUCH, depth, 0))
        return depths

    def _leaves(self, since: Array, until: Array, masks: Masks) -> Work[Spans]:
        """The short spans in which a body is near a collider."""
        world = self._world
        rows = np.flatnonzero((until > since) & (masks.table.sum(axis=1) > 0)[masks.rows])
        row, part = expand(np.ceil((until - since)[rows] / _LONGEST).astype(int))
        row = rows[row]
        since = since[row] + part * _LONGEST
        until = np.minimum(since + _LONGEST, until[row])
        point = self._trajectory.locations(row, (since + until) / 2)
        radius = np.add(*self._extent(row, since, until))[:, None]
        yield None
        span, collider = world.candidates(point - radius, point + radius, since, until, masks.take(row))
        since = np.maximum(since[span], world.since[collider])
        until = np.minimum(until[span], world.until[collider])
        pairs = Spans(row[span], collider, collider, since, until).take(since < until)
        if len(pairs.row) < _FEW_SPANS:
            pairs = pairs.cut(1 + (pairs.until - pairs.since > _LONGEST / 2 + INSTANT))
        leaves = [pairs.take(np.zeros(0, int))]
        while len(pairs.row):
            blocks = yield from paced(self._probe, pairs.blocks(_AT_ONCE // 4))
            near, grain, radius, during = map(np.concatenate, zip(*blocks, strict=True))
            size = self._reach[pairs.row] + self._trajectory.margins(pairs.row, during)
            seconds = pairs.until - pairs.since
            small = (radius - size <= np.maximum(size, grain) / 2) & (seconds <= _LONGEST / 2 + INSTANT)
            small |= seconds < _BRIEF
            leaves.append(pairs.take(near & small))
            pairs = pairs.take(near & ~small)
            pairs = pairs.cut(np.full(len(pairs.row), 2))
        return joined(leaves)

    def _probe(self, pairs: Spans) -> tuple[Array, ...]:
        """Whether anything is in each span's ball, its collider's grain, and the ball's radius and time."""
        point, radius, during = self._balls(pairs)
        return *self._world.any_near(pairs.collider, point, radius, during), radius, during

    def _extent(self, rows: Array, since: Array, until: Array) -> tuple[Array, Array]:
        """A body's size over a span, and how far it strays from where it is halfway."""
        margin = np.maximum(self._trajectory.margins(rows, since), self._trajectory.margins(rows, until))
        stray = self._trajectory.top_speeds(rows, since, until) * (until - since) / 2
        return self._reach[rows] + margin + TOUCH, stray

    def _balls(self, pairs: Spans) -> tuple[Array, Array, Array]:
        """A ball that any triangle touched in a span is inside of, halfway through, and that time."""
        during = (pairs.since + pairs.until) / 2
        size, stray = self._extent(pairs.row, pairs.since, pairs.until)
        radius = size + stray + self._world.travel(pairs.collider, pairs.since, during, pairs.until)
        return self._trajectory.locations(pairs.row, during), radius, during

    def _work_through(
        self, pairs: Spans, enough: int, work: Callable[[Spans], Work[list[Spans]]]
    ) -> Work[None]:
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
            left = yield from work(pairs.take(now))
            pairs, width = joined([pairs.take(~now), *left]), min(2 * width, _WIDEST_WAVE)

    def _search(self, leaves: Spans) -> Work[list[Spans]]:
        pairs = joined((yield from paced(self._triangles, leaves.blocks(_LEAVES_AT_ONCE))))
        for hull, picks in groups(self._hull[pairs.row]):
            yield from self._work_through(pairs.take(picks), _WAVE, partial(self._try_all, self._hulls[hull]))
        return []

    def _triangles(self, leaves: Spans) -> Spans:
        ball, triangle = self._world.all_near(leaves.collider, *self._balls(leaves))
        return leaves.take(ball)._replace(triangle=triangle)

    def _try_all(self, hull: Array, pairs: Spans) -> Work[list[Spans]]:
        return paced(partial(self._try, hull), pairs.blocks(min(_CELLS // len(hull) + 1, _AT_ONCE)))

    def _try(self, hull: Array, pairs: Spans) -> Spans:
        """Finds the contacts in straight spans, and returns the parts of bent ones that may hold one."""
        passage = self._passage(pairs, THIRDS)
        sag = passage.sag()
        if not len(close := np.flatnonzero(passage.boxes_meet(sag + TOUCH))):
            return pairs.take(close)
        pairs, start, end, sag = pairs.take(close), passage.at(0, close), passage.at(-1, close), sag[close]
        moves = Moves(pairs, start, end, facing(start.corners, self._outside[pairs.row]))
        gap, last_gap = gjk.gap_along(hull, start, moves.face), gjk.gap_along(hull, end, moves.face)
        near, straight = np.minimum(gap, last_gap) <= sag + TOUCH, sag <= self._sag[pairs.row]
        if len(picks := np.flatnonzero(near & straight & self._can_stop(hull, moves, gap))):
            add_contacts(
                self._found, hull, moves.take(picks), passage.middle[::3, passage.span[close[picks]]]
            )
        bent = near & ~straight & (pairs.until - pairs.since > _SHORTEST)
        pairs = pairs.take(bent)
        return narrowed(pairs, gap[bent], last_gap[bent], sag[bent], self._sag[pairs.row])

    def _can_stop(self, hull: Array, moves: Moves, gap: Array) -> Array:
        """A face with no area stops nothing, and one that a body is in only if it moves further in."""
        last_face = face_normals(moves.end.corners)
        has_area = length(moves.face) + length(last_face) > 0
        last_face *= np.sign(dot(last_face, moves.face))[:, None]
        sunk = (gap <= TOUCH) & (-gap <= self._sunk[moves.pairs.row] + SKIN)
        sunk[sunk] = gjk.gap_along(hull, moves.end.take(sunk), last_face[sunk]) >= gap[sunk] - _DEEPER
        return has_area & ~sunk

    def _frames(self, rows: Array, times: Array) -> tuple[Array, Array]:
        """The maps of some bodies' hulls, and where their middles are."""
        rotation = to_matrix(self._trajectory.rotations(rows, times))
        middle = self._trajectory.locations(rows, times) + transform_vector(rotation, self._middle[rows])
        return rotation * self._half_size[rows, None], middle

    def _passage(self, pairs: Spans, fractions: Sequence[float]) -> Passage:
        starts = span_starts(pairs)
        span, count = np.cumsum(starts) - 1, len(fractions)
        times = pairs.since[starts] + np.outer(fractions, (pairs.until - pairs.since)[starts])
        rows = np.tile(pairs.row[starts], count)
        linear, middle = self._frames(rows, times.ravel())
        margin = self._radius[rows] + self._trajectory.margins(rows, times.ravel())
        copies = count if self._world.moves[pairs.collider].any() else 1
        colliders = np.tile(pairs.collider[starts], copies)
        each = (span + np.arange(copies)[:, None] * (span[-1:] + 1)).ravel()
        corners = self._world.corners(
            colliders, np.tile(pairs.triangle, copies), times[:copies].ravel(), each
        )
        poses = linear.reshape(count, -1, 3, 3), middle.reshape(count, -1, 3), margin.reshape(count, -1)
        return Passage(span, *poses, corners.reshape(copies, -1, 3, 3))
