"""Turns flown legs into outputs and events."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Generic

import numpy as np

from ..causes import Cause
from ..causes.flight import ThroughCarrier
from ..collision.contacts import Contacts
from ..core.actor import Outcome
from ..core.attachment import Attachment, overtaken
from ..core.events import EventKind
from ..core.notes import Waypoints
from ..core.output import Output
from ..core.view import View
from ..numeric.spline import interpolate
from ..numeric.vectors import ZERO, Array, expand
from ..phases import ride
from ..work import Work
from . import misses
from .carriers import Scope
from .leg import AnyLeg, F, Leg, Legs
from .misses import Score
from .paths import Paths
from .settings import OnHit
from .solver import Flights, FlightSolver

_CUT = 0.02  # The distance by which the lines between keys may cut the bends of a curve that is followed.
_MOST_PARTS = 8  # The most keys in one frame for the sake of that.


@dataclass
class _Record:
    outcome: Outcome
    score: Score
    keys: list[tuple[Array, Array, Array]] = field(default_factory=list)
    """The frames, locations and rotations of each leg."""
    pressed: Attachment | None = None
    """A surface at which the body vanishes, and which would pass over it first."""


class FlightRecorder(Generic[F]):
    """Takes the legs of a batch of flights in time order. `scores` are those of an earlier phase."""

    def __init__(self, legs: Legs[F], solver: FlightSolver, scores: Sequence[Score] = ()) -> None:
        self._first = legs
        self._solver = solver
        self._view = solver.view
        scored = zip(legs, scores or [Score() for _ in legs], strict=True)
        self._records = {leg.actor: _Record(Outcome(leg.actor), score) for leg, score in scored}

    def outcome(self, leg: Leg[F]) -> Outcome:
        return self._records[leg.actor].outcome

    def score(self, leg: Leg[F]) -> Score:
        return self._records[leg.actor].score

    def enter(
        self, flights: Flights[F], bouncing: Array | bool = False, lighting: Array | bool = False
    ) -> Work[None]:
        """Records one leg of each flight. Another follows those that end by `bouncing` or `lighting` a motor.

        A ball that will roll leaves its contact for the roll to report.
        """
        legs, contacts, clock = flights.legs, flights.contacts, self._view.clock
        hit = np.isfinite(contacts.time)
        bouncing, lighting = bouncing & hit, np.broadcast_to(lighting, hit.shape)
        rolling = hit & legs.setting(lambda flight: flight.on_hit is OnHit.ROLL)
        final = ~(bouncing | lighting | rolling)
        passing = hit & ~bouncing & legs.setting(lambda flight: flight.on_hit is OnHit.PASS)
        vanishing = hit & final & legs.setting(lambda flight: flight.on_hit is OnHit.VANISH)
        stays = hit & final & ~passing & ~vanishing
        ends = np.minimum(np.where(hit & ~passing, contacts.time, legs.until), clock.end)
        for row in np.flatnonzero(hit & ~(rolling & (contacts.collider >= 0))).tolist():
            kind = EventKind.BOUNCE if bouncing[row] else EventKind.HIT
            self.contact(legs[row], contacts, kind, flights.on_target[row], row)
        yield from self._pass_on(flights, np.flatnonzero(passing & ~flights.on_target))
        for row, leg in enumerate(legs):
            outcome = self.outcome(leg)
            outcome.ends = ends[row]
            outcome.note(leg.body)
            if course := leg.course:
                outcome.note(course.waypoints())
            if final[row] and not stays[row] and (vanishing[row] or leg.until <= clock.end):
                outcome.vanishes = ends[row]
        self._stick(
            flights, np.flatnonzero(stays & legs.setting(lambda flight: flight.on_hit is OnHit.STICK))
        )
        self._note_pressed(flights, np.flatnonzero(vanishing & (contacts.collider >= 0)))
        self._sample(flights, ends, final)
        yield None
        self._measure_misses(legs, flights.paths, ends, ~lighting)
        through = yield from self._solver.carriers.passed_through(legs, flights.paths, ends)
        for row, carrier in through.items():
            self.outcome(legs[row]).warn(ThroughCarrier(carrier))

    def go_on(self, leg: Leg[F], frames: Array, locations: Array, rotations: Array) -> None:
        """Adds the keys of a roll or a slide, on which anything up to the scene's end may bear."""
        clock = self._view.clock
        keys = self._records[leg.actor].keys
        self.outcome(leg).ends = clock.end
        if not len(frames):
            return
        if keys:  # A final leg holds on to the next frame.
            kept = keys[-1][0] < frames[0]
            keys[-1] = keys[-1][0][kept], keys[-1][1][kept], keys[-1][2][kept]
        keys.append((frames, locations, rotations))
        if len(frames) > 1 and self._may_miss(leg):
            times, step = np.linspace(leg.time, clock.time(frames[-1]), len(frames), retstep=True)
            points = interpolate(clock.frames(times), frames, locations)[None]
            knots = points, np.gradient(points, step, axis=1)
            first = leg.nose[None], leg.rotation[None]
            paths = Paths.through(times[:1], np.array([step]), knots, 0 * points, first)
            self._measure_misses(Legs([leg]), paths, times[-1:], np.ones(1, bool))

    def contact(
        self, leg: Leg[F], contacts: Contacts, kind: EventKind, on_target: bool, row: int = 0
    ) -> None:
        record, score = self._records[leg.actor], self.score(leg)
        time, collider = contacts.time[row], contacts.collider[row]
        part = self._solver.world.name(collider) if collider >= 0 else ""
        if leg.target and on_target:
            score.touched, other = True, leg.target.name
            if (
                part and leg.actor.is_scattered and not leg.target.solid
            ):  # That is only the middle of an area.
                other = self._view.whole(part)
            elif not leg.target.solid:
                part = other
        else:
            other = self._view.whole(part)
            score.obstacle = score.obstacle or other
        hold = self._attachment(leg, contacts, on_target, row) if leg.actor.holds_hits else None
        record.outcome.report(kind, time, other, contacts.point[row], normal=contacts.normal[row], hold=hold)
        if kind is EventKind.HIT:
            score.has_hit = True
            record.outcome.strike(self._view, time, part)

    def _pass_on(self, flights: Flights[F], rows: Array) -> Work[None]:
        """Bodies that fly on through something else may still hit their targets."""
        if len(rows) and len(rows := rows[flights.legs.has_target[rows]]):
            onward = yield from self._solver.fly(
                flights.legs.take(rows), flights.paths.take(rows), [Scope.TARGET] * len(rows)
            )
            for row in np.flatnonzero(onward.on_target).tolist():
                self.contact(onward.legs[row], onward.contacts, EventKind.HIT, True, row)
            for leg in onward.legs:
                self.score(leg).obstacle = ""

    def _stick(self, flights: Flights[F], rows: Array) -> None:
        """Starts a ride for each body that has stuck, unless it is in scenery that never moves."""
        world = self._solver.world
        colliders = flights.contacts.collider[rows]
        found = np.unique(colliders[colliders >= 0]).tolist()
        still = [each for each in found if not world.moves[each] and self._view.is_scenery(world.name(each))]
        is_in_point = flights.on_target[rows] & ~flights.legs.take(rows).each(_has_solid_target).astype(bool)
        rows = rows[is_in_point | ~np.isin(colliders, still)]
        for row, state in zip(rows.tolist(), flights.states(rows), strict=True):
            leg = flights.legs[row]
            hold = self._attachment(leg, flights.contacts, flights.on_target[row], row)
            self.outcome(leg).next_phase = leg.actor.then(ride.LAW, ride.Ride(hold), state)

    def _note_pressed(self, flights: Flights[F], rows: Array) -> None:
        world = self._solver.world
        if len(rows := rows[world.moves[flights.contacts.collider[rows]]]):
            contacts = flights.contacts.take(rows)
            origins = flights.paths.locations(rows, contacts.time)
            for row in rows[overtaken(world, contacts, origins, self._view.clock)].tolist():
                hold = self._attachment(flights.legs[row], flights.contacts, flights.on_target[row], row)
                self._records[flights.legs[row].actor].pressed = hold

    def _attachment(self, leg: Leg[F], contacts: Contacts, on_target: bool, row: int) -> Attachment:
        world, target = self._solver.world, leg.target
        time, collider, point = contacts.time[row], contacts.collider[row], contacts.point[row]
        if target and on_target and not target.solid:
            return Attachment(time, target.node, point, ZERO)
        source = world.sources[int(world.source[collider])]
        mesh, matrix = source.mesh if source.mesh.deforms else None, source.matrices[world.instance[collider]]
        node, normal = source.node or source.owner, contacts.normal[row]
        return Attachment(time, node, point, normal, mesh, contacts.triangle[row], matrix)

    def _sample(self, flights: Flights[F], ends: Array, final: Array) -> None:
        rows, frames = self._key_frames(flights, ends, final)
        starts = rows.searchsorted(np.arange(len(ends)))
        times = np.minimum(self._view.clock.time(frames), ends[rows])
        locations, rotations = flights.paths.locations(rows, times), flights.paths.rotations(rows, times)
        rotations[starts] = flights.legs.rotation
        for leg, (start, stop) in zip(flights.legs, pairwise([*starts.tolist(), len(rows)]), strict=True):
            keys = self._records[leg.actor].keys
            own = slice(start + bool(keys), stop)  # A later leg has its first key from the one before.
            keys.append((frames[own], locations[own], rotations[own]))

    def _key_frames(self, flights: Flights[F], ends: Array, final: Array) -> tuple[Array, Array]:
        """Rows and frames: each leg's ends, the frames and marks between, and the frame after a final leg.

        One that follows a curve gets more between frames, where straight lines would cut its bends.
        """
        legs = flights.legs
        sags = flights.paths.peak * self._view.clock.frame_length(ends) ** 2 / 8
        first, last = self._view.clock.frames(legs.time), self._view.clock.frames(ends)
        rows, numbers = expand((np.ceil(last) - np.floor(first)).astype(int) + 1)
        frames = np.clip(np.floor(first)[rows] + numbers, first[rows], np.where(final, np.inf, last)[rows])
        more = [(row, last[row]) for row in np.flatnonzero(final & (last > first)).tolist()]
        for row, leg in enumerate(legs):
            if waypoints := self.outcome(leg).get(Waypoints):
                passed = (self._view.clock.frame(waypoint.time) for waypoint in waypoints)
                more += ((row, frame) for frame in passed if frame < last[row])
            if leg.course and leg.actor.needs.curves:
                parts = min(math.ceil(math.sqrt(sags[row] / _CUT)), _MOST_PARTS)
                between = np.arange(math.floor(first[row] * parts) + 1, last[row] * parts) / max(parts, 1)
                more += ((row, frame) for frame in between.tolist())
        more_rows, more_frames = np.reshape(sorted({each for each in more if each[1] % 1}), (-1, 2)).T
        more_rows = more_rows.astype(int)
        places = rows.searchsorted(more_rows) + (more_frames // 1 - first[more_rows] // 1).astype(int) + 1
        return np.insert(rows, places, more_rows), np.insert(frames, places, more_frames)

    def _may_miss(self, leg: Leg[F]) -> bool:
        return not self.score(leg).touched and misses.can_miss(leg, self._view)

    def _measure_misses(self, legs: Legs[F], paths: Paths, ends: Array, counts: Array) -> None:
        rows = np.flatnonzero(legs.each(self._may_miss) & counts)
        if not len(rows):
            return
        legs = legs.take(rows)
        for leg, miss in zip(
            legs, misses.measure(legs, paths.take(rows), ends[rows], self._view), strict=True
        ):
            score = self.score(leg)
            if score.miss is None or miss.gap < score.miss.gap:
                score.miss = miss

    def close(self, explain: Callable[[Leg[F], Score, Outcome, View], Cause]) -> list[Outcome]:
        """Returns the outcomes. `explain` gives the cause of a miss."""
        for leg in self._first:
            record = self._records[leg.actor]
            if record.keys:
                record.outcome.outputs[leg.actor.name] = self._output(record)
            phase = record.outcome.next_phase
            may_yet_hit = phase and not phase.law.is_passive
            miss = record.score.miss
            if leg.target and miss and not (record.score.touched or may_yet_hit):
                cause = misses.common_cause(leg, miss, record.outcome.ends, self._view.clock)
                cause = cause or record.score.cause or explain(leg, record.score, record.outcome, self._view)
                what = EventKind.MISS, miss.time, leg.target.name, miss.point
                record.outcome.report(*what, cause=cause, toward=miss.toward, gap=miss.gap)
        return [record.outcome for record in self._records.values()]

    def _output(self, record: _Record) -> Output:
        keys = record.keys
        output = Output.pose(*(keys[0] if len(keys) == 1 else map(np.concatenate, zip(*keys, strict=True))))
        return (
            record.pressed.give_way(output, self._view.poses, self._view.clock) if record.pressed else output
        )


def _has_solid_target(leg: AnyLeg) -> bool:
    return bool(leg.target and leg.target.solid)
