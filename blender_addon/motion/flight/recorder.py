"""Gathers the flown legs of each flight into its outcome."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic

import numpy as np

from ..causes import Cause
from ..causes.flight import ThroughCarrier
from ..collision.contacts import Contacts
from ..core.actor import Outcome
from ..core.attachment import Attachment
from ..core.events import EventKind, SimEvent
from ..core.output import Output
from ..core.view import View
from ..numeric.spline import interpolate
from ..numeric.vectors import Array
from ..work import Work
from . import holds, misses
from .carriers import Scope
from .keys import Keys, sample
from .leg import F, Leg, Legs
from .misses import Score
from .paths import Paths
from .settings import OnHit
from .solver import Flights, FlightSolver


@dataclass(slots=True)
class _Record:
    outcome: Outcome
    score: Score
    keys: list[Keys]
    """The keys of each leg."""
    pusher: Attachment | None = None
    """A moving surface that pushes the body along until it has vanished."""


class FlightRecorder(Generic[F]):
    """Takes the legs of a batch of flights in time order. `scores` are those of an earlier phase."""

    def __init__(self, legs: Legs[F], solver: FlightSolver, scores: Sequence[Score] = ()) -> None:
        self._first = legs
        self._solver = solver
        self._view = solver.view
        scored = zip(legs, scores or [Score() for _ in legs], strict=True)
        self._records = {leg.actor: _Record(Outcome(leg.actor), score, []) for leg, score in scored}

    def outcome(self, leg: Leg[F]) -> Outcome:
        return self._records[leg.actor].outcome

    def score(self, leg: Leg[F]) -> Score:
        return self._records[leg.actor].score

    def record_legs(
        self, flights: Flights[F], bouncing: Array | bool = False, igniting: Array | bool = False
    ) -> Work[None]:
        """Records a leg of each flight. Another follows one that ends by `bouncing` or `igniting` a motor."""
        view = self._view
        legs = flights.legs
        contacts = flights.contacts
        hit = np.isfinite(contacts.time)
        on_surface = contacts.collider >= 0
        bouncing = bouncing & hit
        igniting = np.broadcast_to(igniting, hit.shape)
        rolling = hit & legs.on_hit_is(OnHit.ROLL)
        final = ~(bouncing | igniting | rolling)
        passing = hit & ~bouncing & legs.on_hit_is(OnHit.PASS)
        vanishing = hit & final & legs.on_hit_is(OnHit.VANISH)
        stays = hit & final & ~passing & ~vanishing
        ends = np.minimum(np.where(hit & ~passing, contacts.time, legs.until), view.clock.end)
        goes = vanishing | (final & ~stays & (legs.until <= view.clock.end))

        for row in np.flatnonzero(hit & ~(rolling & on_surface)).tolist():  # A roll reports its own contacts.
            kind = EventKind.BOUNCE if bouncing[row] else EventKind.HIT
            self.contact(legs[row], contacts, row, kind, flights.on_target[row])
        yield from self._fly_on(flights, np.flatnonzero(passing & ~flights.on_target & legs.has_target))
        self._add_legs(legs, sample(legs, flights.paths, ends, final, view.clock), ends, goes)
        for row, phase in holds.rides(flights, np.flatnonzero(stays & legs.on_hit_is(OnHit.STICK)), view):
            self.outcome(legs[row]).next_phase = phase
        for row, hold in holds.pushers(flights, np.flatnonzero(vanishing & on_surface), view):
            self._records[legs[row].actor].pusher = hold
        yield None
        rows = np.flatnonzero(legs.has_target & ~igniting)
        self._measure_misses(legs.take(rows), flights.paths.take(rows), ends[rows])
        through = yield from self._solver.carriers.passed_through(legs, flights.paths, ends)
        for row, carrier in through.items():
            self.outcome(legs[row]).warn(ThroughCarrier(carrier))

    def _add_legs(self, legs: Legs[F], sampled: list[Keys], ends: Array, vanishes: Array) -> None:
        for leg, keys, end, does_vanish in zip(legs, sampled, ends.tolist(), vanishes.tolist(), strict=True):
            record = self._records[leg.actor]
            # A later leg has its first key from the leg before.
            record.keys.append(_select(keys, slice(1, None)) if record.keys else keys)
            record.outcome.ends = end
            record.outcome.note(leg.body)
            if leg.course:
                record.outcome.note(leg.course.waypoints())
            if does_vanish:
                record.outcome.vanishes = end

    def add_keys(self, leg: Leg[F], frames: Array, locations: Array, rotations: Array) -> None:
        """Adds the keys of a roll or a slide, which anything up to the scene's end may affect."""
        clock = self._view.clock
        keys = self._records[leg.actor].keys
        self.outcome(leg).ends = clock.end
        if not len(frames):
            return
        if keys:  # A final leg has a key on the frame after its end.
            keys[-1] = _select(keys[-1], keys[-1][0] < frames[0])
        keys.append((frames, locations, rotations))
        if len(frames) > 1 and self._may_miss(leg):
            times, step = np.linspace(leg.time, clock.time(frames[-1]), len(frames), retstep=True)
            points = interpolate(clock.frames(times), frames, locations)[None]
            knots = points, np.gradient(points, step, axis=1)
            first = leg.nose[None], leg.rotation[None]
            paths = Paths.through(times[:1], np.array([step]), knots, 0 * points, first)
            self._measure_misses(Legs([leg]), paths, times[-1:])

    def contact(self, leg: Leg[F], contacts: Contacts, row: int, kind: EventKind, on_target: bool) -> None:
        """Reports one row of `contacts` as an event, and deals the damage of a hit."""
        record = self._records[leg.actor]
        view = self._view
        time = contacts.time.item(row)
        collider = contacts.collider.item(row)
        part = self._solver.world.name(collider) if collider >= 0 else ""
        if leg.target and on_target:
            record.score.touched = True
            other = leg.target.name
            if not leg.target.solid and part and leg.actor.is_scattered:
                other = view.whole(part)  # The target is only the middle of an area.
            elif not leg.target.solid:
                part = other
        else:
            other = view.whole(part)
            record.score.obstacle = record.score.obstacle or other
        hold = holds.attachment(leg, contacts, row, on_target, view.world) if leg.actor.holds_hits else None
        place = contacts.point[row], contacts.normal[row]
        record.outcome.events.append(SimEvent(kind, time, leg.actor.name, other, *place, hold=hold))
        if kind is EventKind.HIT:
            record.score.has_hit = True
            record.outcome.strike(view, time, part)

    def _fly_on(self, flights: Flights[F], rows: Array) -> Work[None]:
        """Flies on the bodies that pass through an obstacle, since they may still hit their targets."""
        if len(rows):
            legs = flights.legs.take(rows)
            onward = yield from self._solver.fly(legs, flights.paths.take(rows), [Scope.TARGET] * len(rows))
            for row in np.flatnonzero(onward.on_target).tolist():
                self.contact(legs[row], onward.contacts, row, EventKind.HIT, True)
            for leg in legs:
                self.score(leg).obstacle = ""

    def _may_miss(self, leg: Leg[F]) -> bool:
        return not self.score(leg).touched and misses.can_miss(leg, self._view)

    def _measure_misses(self, legs: Legs[F], paths: Paths, ends: Array) -> None:
        if len(rows := np.flatnonzero(legs.gather(self._may_miss))):
            legs = legs.take(rows)
            measured = misses.measure(legs, paths.take(rows), ends[rows], self._view)
            for score, miss in zip(map(self.score, legs), measured, strict=True):
                if score.miss is None or miss.gap < score.miss.gap:
                    score.miss = miss

    def close(self, explain: Callable[[Leg[F], Score, Outcome, View], Cause]) -> list[Outcome]:
        """Returns the outcomes. `explain` gives the cause of a miss."""
        for leg in self._first:
            record = self._records[leg.actor]
            outcome = record.outcome
            if record.keys:
                outcome.outputs[leg.actor.name] = self._output(record)
            may_yet_hit = outcome.next_phase and not outcome.next_phase.law.is_passive
            miss = record.score.miss
            if leg.target and miss and not (record.score.touched or may_yet_hit):
                cause = None if record.score.cause else misses.intended_cause(leg, record.score)
                cause = cause or misses.common_cause(leg, miss, outcome.ends, self._view.clock)
                cause = cause or record.score.cause or explain(leg, record.score, outcome, self._view)
                event = EventKind.MISS, miss.time, leg.target.name, miss.point
                outcome.report(*event, cause=cause, toward=miss.toward, gap=miss.gap)
        return [record.outcome for record in self._records.values()]

    def _output(self, record: _Record) -> Output:
        keys = record.keys
        output = Output.pose(*(keys[0] if len(keys) == 1 else map(np.concatenate, zip(*keys, strict=True))))
        return record.pusher.give_way(output, self._view.poses, self._view.clock) if record.pusher else output


def _select(keys: Keys, rows: Array | slice) -> Keys:
    frames, locations, rotations = keys
    return frames[rows], locations[rows], rotations[rows]
