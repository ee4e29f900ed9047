"""Continuous collision detection: where bodies on curved paths first touch the world.

Time is cut into spans. The broad phase drops the spans with nothing near, and halves the rest until each is a
leaf: a span in which the body moves about its own size. The meshes' trees name the triangles near each leaf.
Those spans are cut again, earliest first, until body and triangle both move straight through each, so that
`gjk.time_of_impact` is exact.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from ..numeric.quaternions import to_matrix
from ..numeric.vectors import (
    CUBE,
    UP,
    Array,
    affine,
    argmin_by,
    bounds,
    dot,
    expand,
    groups,
    length,
    transform_point,
    transform_vector,
)
from ..tolerances import INSTANT, SAG, SKIN, TOUCH
from ..work import Work, paced
from . import gjk
from .body import Body
from .contacts import Contacts, Moves, add_contacts, facing
from .passage import ENDS, THIRDS, BodyPoses, Passage
from .refit_tree import Probes
from .spans import Spans, joined, narrowed, span_starts
from .triangles import face_normals
from .world import Masks, World

_LONGEST = 0.25  # Seconds in the spans that a sweep starts with.
_SHORTEST = 2e-5  # Seconds. A move that still bends in a shorter span is that of a surface that jumps.
_BRIEF = 100 * _SHORTEST  # Seconds. A span this short is a leaf, however far its body moves.
_WAVE = 512  # Pairs. Testing fewer than this costs no more than putting them off.
_FIRST_LEAVES = _WAVE // 64  # Leaves in a first wave, since each leaf makes dozens of pairs.
_FEW_SPANS = _WAVE // 8  # Fewer spans than this are halved without first being probed.
_LOOSE = 3  # A span is loose if its body moves this many times too far for a leaf. One cut will not do.
_WIDEST_WAVE = 256  # The most spans of one body in a wave.
_DEEPER = TOUCH / 10  # A body that starts inside a face is stopped only if it moves this much further in.
_CELLS = 300_000  # Pairs times hull vertices that are tested at once, which bounds the memory.
_AT_ONCE = 8192  # Pairs that are tested at once. Larger arrays fall out of the processor's cache.
_LEAVES_AT_ONCE = _AT_ONCE // 64


class Trajectory(Protocol):
    """How bodies move. Each method takes arrays of bodies' rows and of times."""

    def locations(self, rows: Array, times: Array) -> Array: ...
    def rotations(self, rows: Array, times: Array) -> Array: ...
    def top_speeds(self, rows: Array, since: Array, until: Array) -> Array: ...
    def margins(self, rows: Array, times: Array) -> Array | float: ...


class _SpanBalls(NamedTuple):
    """A ball for each span. Any triangle that is touched during the span is in the ball at `time`."""

    center: Array
    radius: Array
    time: Array
    travel: Array
    """The part of the radius that allows for the collider's own motion."""


class _Measured(NamedTuple):
    """The distances between bodies that share a hull and the triangles near them."""

    hull: Array
    query: Array
    """For each pair, its index among the bodies that were asked about."""
    placement: gjk.Placement
    distance: Array
    point: Array
    """The nearest point of each triangle, in the world."""


class Sweeper:
    """Bodies on their trajectories through one world. A sweep may stray from a trajectory by `sag`."""

    def __init__(
        self, world: World, trajectory: Trajectory, bodies: Sequence[Body], sag: Array | float = SAG
    ) -> None:
        self._world = world
        self._trajectory = trajectory
        self._sag = np.broadcast_to(sag, len(bodies))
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
        """Returns each body's first contact between two times.

        A body whose middle starts exactly in a face counts as being on the side that `outside` points to.
        """
        count = len(since)
        self._found = Contacts.none(count)
        self._outside = np.broadcast_to(UP if outside is None else outside, (count, 3))
        leaves = yield from self._leaves(since, until, masks)
        if len(leaves.row):
            self._start_depth = np.zeros(count)
            starting = np.unique(leaves.row[leaves.since <= since[leaves.row] + INSTANT])
            self._start_depth[starting] = self._depths(starting, since[starting], masks)
            yield from self._in_waves(leaves, _FIRST_LEAVES, self._test_leaves)
        return self._found

    def distances(self, rows: Array, times: Array, within: Array, masks: Masks) -> tuple[Array, Array]:
        """Returns how far the given bodies are from the world, up to `within`, and its nearest points."""
        room = within.copy()
        points = np.zeros((len(rows), 3))
        for found in self._measure(rows, times, within, self._box_slack(rows), masks):
            best = argmin_by(found.query, found.distance)
            best = best[found.distance[best] < room[found.query[best]]]
            room[found.query[best]] = np.maximum(found.distance[best], 0)
            points[found.query[best]] = found.point[best]
        return room, points

    def _box_slack(self, rows: Array) -> Array:
        """Returns a bound on how much nearer a body's box can be to anything than its hull is."""
        slack = np.empty(len(rows))
        for number, picks in groups(self._hull[rows]):
            offsets = CUBE[:, None] - self._hulls[number]
            to_hull = offsets[np.arange(len(CUBE)), length(offsets).argmin(axis=1)]
            slack[picks] = length(to_hull * self._half_size[rows[picks], None]).max(axis=1)
        return slack + TOUCH

    def _depths(self, rows: Array, times: Array, masks: Masks) -> Array:
        """Returns how deep the given bodies are in the faces that they touch."""
        depths = np.zeros(len(rows))
        if not len(rows):
            return depths
        for found in self._measure(rows, times, np.zeros(len(rows)), np.full(len(rows), np.inf), masks):
            face = facing(found.placement.corners, self._outside[rows[found.query]])
            depth = -gjk.gap_along(found.hull, found.placement, face)
            np.maximum.at(depths, found.query, np.where(found.distance <= TOUCH, depth, 0))
        return depths

    def _measure(
        self, rows: Array, times: Array, within: Array, slack: Array, masks: Masks
    ) -> Iterator[_Measured]:
        """Yields the distances to the triangles `within` range, but for those `slack` beyond the nearest."""
        bodies = self._poses(rows, times[None])
        linear, middle, margin = (field[0] for field in bodies)
        back = to_matrix(self._trajectory.rotations(rows, times)).swapaxes(1, 2)
        into = affine(back, -transform_vector(back, middle))
        probes = Probes(into, self._half_size[rows], within + self._radius[rows] + 2 * TOUCH, slack)
        points = self._trajectory.locations(rows, times)
        query, collider, triangle = self._world.overlap_spheres(
            points, self._reach[rows] + within, times, times, masks.take(rows), probes
        )
        if not len(query):
            return
        corners = self._world.corners(collider, triangle, times[query])
        middles, half_sizes = bounds(transform_point(into[query, None], corners))
        wanted = np.flatnonzero(
            probes.sift(query, middles[:, None], half_sizes[:, None], probes.within.copy())
        )
        for number, group in groups(self._hull[rows[query[wanted]]]):
            hull = self._hulls[number]
            for picks in np.array_split(wanted[group], len(group) * len(hull) // _CELLS + 1):
                body = query[picks]
                placed = gjk.Placement(linear[body], corners[picks] - middle[body, None], margin[body])
                offset, point = gjk.nearest(hull, placed.linear, placed.corners)
                distance = length(offset) - self._radius[rows[body]]
                yield _Measured(hull, body, placed, distance, point + middle[body])

    def _leaves(self, since: Array, until: Array, masks: Masks) -> Work[Spans]:
        """Returns the short spans in which a body is near a collider."""
        spans = yield from self._broad_phase(since, until, masks)
        if len(spans.row) < _FEW_SPANS:
            spans = spans.cut(np.where(spans.until - spans.since > _LONGEST / 2 + INSTANT, 2, 1))
        leaves = [spans.take(np.zeros(0, int))]
        while len(spans.row):
            blocks = yield from paced(self._probe, spans.blocks(_AT_ONCE // 4))
            near, is_leaf, is_loose = map(np.concatenate, zip(*blocks, strict=True))
            leaves.append(spans.take(near & is_leaf))
            spans = spans.take(near & ~is_leaf)
            spans = spans.cut(np.full(len(spans.row), 2))
            if len(spans.row) < _FEW_SPANS:
                spans = spans.cut(np.where(is_loose[near & ~is_leaf].repeat(2), 2, 1))
        return joined(leaves)

    def _broad_phase(self, since: Array, until: Array, masks: Masks) -> Work[Spans]:
        """Returns the spans, of `_LONGEST` at most, in which a body's box overlaps a collider's."""
        world = self._world
        rows = np.flatnonzero((until > since) & (masks.table.sum(axis=1) > 0)[masks.rows])
        row, part = expand(np.ceil((until - since)[rows] / _LONGEST).astype(int))
        row = rows[row]
        since = since[row] + part * _LONGEST
        until = np.minimum(since + _LONGEST, until[row])
        point = self._trajectory.locations(row, (since + until) / 2)
        radius = self._swept_radius(row, since, until)[:, None]
        yield None
        span, collider = world.candidates(point - radius, point + radius, since, until, masks.take(row))
        since = np.maximum(since[span], world.since[collider])
        until = np.minimum(until[span], world.until[collider])
        return Spans(row[span], collider, collider, since, until).take(since < until)

    def _probe(self, spans: Spans) -> tuple[Array, Array, Array]:
        """Returns which spans may have a triangle near, which are leaves, and which are `_LOOSE`."""
        point, radius, halfway, _ = self._balls(spans)
        near, edge_length = self._world.any_near(spans.collider, point, radius, halfway)
        size = self._reach[spans.row] + self._trajectory.margins(spans.row, halfway)
        seconds = self._world.screen_time(spans.since, spans.until)
        stray = radius - size
        allowed = np.maximum(size, edge_length) / 2
        is_tight = (stray <= allowed) & (seconds <= _LONGEST / 2 + INSTANT)
        return near, is_tight | (seconds < _BRIEF), (stray > _LOOSE * allowed) & (seconds >= 2 * _BRIEF)

    def _swept_radius(self, rows: Array, since: Array, until: Array) -> Array:
        """Returns the radius of a ball that holds a body all through a span, around where it is halfway."""
        margin = np.maximum(self._trajectory.margins(rows, since), self._trajectory.margins(rows, until))
        stray = self._trajectory.top_speeds(rows, since, until) * (until - since) / 2
        return self._reach[rows] + margin + TOUCH + stray

    def _balls(self, spans: Spans) -> _SpanBalls:
        halfway = (spans.since + spans.until) / 2
        travel = self._world.travel(spans.collider, spans.since, halfway, spans.until)
        radius = self._swept_radius(spans.row, spans.since, spans.until) + travel
        return _SpanBalls(self._trajectory.locations(spans.row, halfway), radius, halfway, travel)

    def _swept_probes(self, spans: Spans, balls: _SpanBalls) -> Probes:
        """Returns boxes that do the job of the balls, but fit a long, thin body far better."""
        bodies = self._poses(spans.row, spans.times(THIRDS))
        axes = to_matrix(self._trajectory.rotations(spans.row, balls.time))
        middle, half_size = bodies.swept_boxes(axes)
        within = bodies.sag() + balls.travel + SAG
        return Probes(affine(axes.swapaxes(1, 2), -middle), half_size, within, np.full(len(axes), np.inf))

    def _in_waves(self, spans: Spans, enough: int, test: Callable[[Spans], Work[list[Spans]]]) -> Work[None]:
        """Hands `test` each body's earliest spans in growing waves, until no span precedes a contact.

        A wave has at least `enough` spans. The spans that `test` returns join those that wait.
        """
        width = 1
        while len(wanted := np.flatnonzero(spans.since <= self._found.time[spans.row])):
            order = np.lexsort((spans.collider[wanted], spans.since[wanted], spans.row[wanted]))
            spans = spans.take(wanted[order])
            number = np.cumsum(span_starts(spans))
            rank = number - number[np.searchsorted(spans.row, spans.row)]
            last = min(enough, len(rank)) - 1
            in_wave = rank <= max(width - 1, np.partition(rank, last)[last])
            left = yield from test(spans.take(in_wave))
            spans = joined([spans.take(~in_wave), *left])
            width = min(2 * width, _WIDEST_WAVE)

    def _test_leaves(self, leaves: Spans) -> Work[list[Spans]]:
        pairs = joined((yield from paced(self._with_triangles, leaves.blocks(_LEAVES_AT_ONCE))))
        for hull, picks in groups(self._hull[pairs.row]):
            yield from self._in_waves(pairs.take(picks), _WAVE, partial(self._test_pairs, self._hulls[hull]))
        return []

    def _with_triangles(self, leaves: Spans) -> Spans:
        """Returns each leaf once for every triangle that may be touched in it."""
        balls = self._balls(leaves)
        probes = self._swept_probes(leaves, balls) if self._world.deforms[leaves.collider].any() else None
        leaf, triangle = self._world.all_near(leaves.collider, balls.center, balls.radius, balls.time, probes)
        return leaves.take(leaf)._replace(triangle=triangle)

    def _test_pairs(self, hull: Array, pairs: Spans) -> Work[list[Spans]]:
        return paced(partial(self._narrow_phase, hull), pairs.blocks(min(_CELLS // len(hull) + 1, _AT_ONCE)))

    def _narrow_phase(self, hull: Array, pairs: Spans) -> Spans:
        """Notes the contacts in straight spans, and returns the parts of bent spans that may hold one."""
        passage = self._passage(pairs)
        sag = passage.sag()
        close = np.flatnonzero(passage.boxes_meet(sag + TOUCH))
        pairs = pairs.take(close)
        if not len(close):
            return pairs
        sag = sag[close]
        start = passage.at(0, close)
        moves = Moves(pairs, start, passage.at(-1, close), facing(start.corners, self._outside[pairs.row]))
        gap = gjk.gap_along(hull, moves.start, moves.face)
        last_gap = gjk.gap_along(hull, moves.end, moves.face)
        near = np.minimum(gap, last_gap) <= sag + TOUCH
        straight = sag <= self._sag[pairs.row]
        if len(picks := np.flatnonzero(near & straight & self._can_stop(hull, moves, gap))):
            middles = passage.bodies.middle[ENDS, passage.span[close[picks]]]
            add_contacts(self._found, hull, moves.take(picks), middles)
        bent = near & ~straight & (self._world.screen_time(pairs.since, pairs.until) > _SHORTEST)
        pairs = pairs.take(bent)
        return narrowed(pairs, gap[bent], last_gap[bent], sag[bent], self._sag[pairs.row])

    def _can_stop(self, hull: Array, moves: Moves, gap: Array) -> Array:
        """Returns which faces have an area, and are not faces that the body started in and goes no deeper."""
        last_face = face_normals(moves.end.corners)
        has_area = length(moves.face) + length(last_face) > 0
        last_face *= np.sign(dot(last_face, moves.face))[:, None]
        sunk = (gap <= TOUCH) & (-gap <= self._start_depth[moves.pairs.row] + SKIN)
        sunk[sunk] = gjk.gap_along(hull, moves.end.take(sunk), last_face[sunk]) >= gap[sunk] - _DEEPER
        return has_area & ~sunk

    def _poses(self, rows: Array, times: Array) -> BodyPoses:
        """Returns the poses of the given bodies at `times`, which has a row for each moment."""
        shape = times.shape
        rows = np.tile(rows, len(times))
        times = times.ravel()
        rotation = to_matrix(self._trajectory.rotations(rows, times))
        linear = rotation * self._half_size[rows, None]
        middle = self._trajectory.locations(rows, times) + transform_vector(rotation, self._middle[rows])
        margin = self._radius[rows] + self._trajectory.margins(rows, times)
        return BodyPoses(linear.reshape(*shape, 3, 3), middle.reshape(*shape, 3), margin.reshape(shape))

    def _passage(self, pairs: Spans) -> Passage:
        starts = span_starts(pairs)
        span = np.cumsum(starts) - 1
        spans = pairs.take(starts)
        times = spans.times(THIRDS)
        moments = len(THIRDS) if self._world.moves[spans.collider].any() else 1
        which = (span + np.arange(moments)[:, None] * len(spans.row)).ravel()
        corners = self._world.corners(
            np.tile(spans.collider, moments), np.tile(pairs.triangle, moments), times[:moments].ravel(), which
        )
        return Passage(span, self._poses(spans.row, times), corners.reshape(moments, -1, 3, 3))
