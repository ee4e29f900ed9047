"""Turns flown legs into outputs and events."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Generic

import numpy as np

from ..causes import Cause
from ..causes.flight import SceneEnds, TargetGone, TargetNotYetThere, ThroughCarrier
from ..collision.contacts import Contacts
from ..collision.sweep import Sweeper
from ..collision.world import CollisionFilter
from ..core.actor import Outcome
from ..core.attachment import Attachment, overtaken
from ..core.events import EventKind
from ..core.notes import Waypoints
from ..core.output import Output
from ..numeric.spline import interpolate
from ..numeric.vectors import ZERO, Array, expand, length
from ..work import Work
from .approach import closest
from .carriers import Scope
from .leg import F, Leg, Legs
from .paths import Paths
from .settings import OnHit
from .solver import Flights, FlightSolver

_CLOSING = 0.05  # Seconds. A body that was nearest so shortly before its target went was still closing in.
_AT_END = 1e-3  # Seconds. The same, before the scene's end.
_CUT, _MOST_PARTS = 0.02, 8  # How far keys may cut a curve's bends, and the most a frame for that.


@dataclass(frozen=True)
class Miss:
    """A closest approach."""

    time: float
    gap: float
    point: Array
    toward: Array


@dataclass
class _Record:
    outcome: Outcome
    keys: list[tuple[Array, Array, Array]] = field(default_factory=list)
    touched: bool = False
    miss: Miss | None = None
    obstacle: str = ""
    pressed: Attachment | None = None
    """A surface at which it vanishes, and which would pass over it first."""


class FlightRecorder(Generic[F]):
    """Takes the legs of some flights in time order."""

    def __init__(self, legs: Legs[F], solver: FlightSolver) -> None:
        self._first, self._solver, self._view = legs, solver, solver.view
        self._records = {leg.actor: _Record(Outcome(leg.actor)) for leg in legs}

    def outcome(self, leg: Leg[F]) -> Outcome:
        return self._records[leg.actor].outcome

    def enter(
        self, flights: Flights[F], bouncing: Array | bool = False, lighting: Array | bool = False
    ) -> Work[None]:
        """Another leg follows those that end by `bouncing`, or by `lighting` a motor.

        Of a ball that will roll, it is the roll that tells of the contact.
        """
        legs, contacts, clock = flights.legs, flights.contacts, self._view.clock
        hit = np.isfinite(contacts.time)
        bouncing, lighting = bouncing & hit, np.broadcast_to(lighting, hit.shape)
        rolling = hit & legs.setting(lambda flight: flight.on_hit is OnHit.ROLL)
        final = ~(bouncing | lighting | rolling)
        passing = hit & ~bouncing & legs.setting(lambda flight: flight.on_hit is OnHit.PASS)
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
            if final[row] and hit[row] and leg.actor.settings.on_hit is OnHit.STICK:
                outcome.attachment = self._attachment(leg, contacts, flights.on_target[row], row)
            elif final[row] and hit[row] and leg.actor.settings.on_hit is OnHit.RIGID_BODY:
                continue
            elif final[row] and ((hit[row] and not passing[row]) or leg.until <= clock.end):
                outcome.vanishes = ends[row]
        vanishing = legs.setting(lambda flight: flight.on_hit is OnHit.VANISH) & ~bouncing
        self._note_pressed(flights, np.flatnonzero(vanishing & (contacts.collider >= 0)))
        self._sample(flights, ends, final)
        yield None
        self._measure_misses(legs, flights.paths, ends, ~lighting)
        through = yield from self._solver.carriers.passed_through(legs, flights.paths, ends)
        for row, carrier in through.items():
            self.outcome(legs[row]).warn(ThroughCarrier(carrier))

    def has_touched(self, leg: Leg[F]) -> bool:
        """Whether it has touched its target."""
        return self._records[leg.actor].touched

    def has_hit(self, leg: Leg[F]) -> bool:
        return any(event.kind is EventKind.HIT for event in self.outcome(leg).events)

    def go_on(self, leg: Leg[F], frames: Array, locations: Array, rotations: Array) -> None:
        """Adds the keys of what follows a flight, on which anything up to the scene's end may bear."""
        keys = self._records[leg.actor].keys
        kept = keys[-1][0] < frames.min(initial=np.inf)  # A final leg holds on to the next frame.
        keys[-1:] = (keys[-1][0][kept], keys[-1][1][kept], keys[-1][2][kept]), (frames, locations, rotations)
        self.outcome(leg).ends = self._view.clock.end
        if len(frames) > 1 and self._may_miss(leg):
            times, step = np.linspace(leg.time, self._view.clock.time(frames[-1]), len(frames), retstep=True)
            points = interpolate(self._view.clock.frames(times), frames, locations)[None]
            knots = points, np.gradient(points, step, axis=1)
            paths = Paths.through(
                times[:1], np.array([step]), knots, 0 * points, (leg.nose[None], leg.rotation[None])
            )
            self._measure_misses(Legs([leg]), paths, times[-1:], np.ones(1, bool))

    def contact(
        self, leg: Leg[F], contacts: Contacts, kind: EventKind, on_target: bool, row: int = 0
    ) -> None:
        record, time, collider = self._records[leg.actor], contacts.time[row], contacts.collider[row]
        part = self._solver.world.name(collider) if collider >= 0 else ""
        if leg.target and on_target:
            record.touched, other = True, leg.target.name
            if (
                part and leg.actor.is_scattered and not leg.target.solid
            ):  # That is only the middle of an area.
                other = self._view.whole(part)
            elif not leg.target.solid:
                part = other
        else:
            other = self._view.whole(part)
            record.obstacle = record.obstacle or other
        hold = self._attachment(leg, contacts, on_target, row) if leg.actor.holds_hits else None
        record.outcome.report(kind, time, other, contacts.point[row], normal=contacts.normal[row], hold=hold)
        if kind is EventKind.HIT:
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
                self._records[leg.actor].obstacle = ""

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
        """A point that a salvo is scattered round is only the middle of an area, unless it is on a thing."""
        if not leg.target or self._records[leg.actor].touched:
            return False
        if leg.target.solid or not leg.actor.is_scattered:
            return True
        bearers = self._view.hierarchy.lineage(leg.target.node)
        return bool(self._view.shapes.colliders(bearers) or self._view.rigs.intersection(bearers))

    def _measure_misses(self, legs: Legs[F], paths: Paths, ends: Array, counts: Array) -> None:
        rows = np.flatnonzero(legs.each(self._may_miss) & counts)
        if not len(rows):
            return
        legs, paths, each = legs.take(rows), paths.take(rows), np.arange(len(rows))
        until = np.minimum(ends[rows], legs.target_lifespans[1])
        since = np.maximum(legs.time, np.minimum(legs.armed, until))
        times, _ = closest(legs, paths, since, until)
        points, centers = paths.locations(each, times), legs.goals().at(each, times)
        gaps, targets = length(points - centers), [leg.target for leg in legs if leg.target]
        if len(solid := np.flatnonzero([target.solid for target in targets])):
            world = self._solver.world
            masks = world.masks([CollisionFilter(meets=target.parts, scenery=False) for target in targets])
            sweeper = Sweeper(world, paths, legs.bodies)
            room, nearest = sweeper.distances(solid, times[solid], gaps[solid], masks)
            nearer = room < gaps[solid]
            gaps[solid[nearer]], centers[solid[nearer]] = room[nearer], nearest[nearer]
        for leg, *miss in zip(legs, times, gaps, points, centers, strict=True):
            record = self._records[leg.actor]
            if record.miss is None or miss[1] < record.miss.gap:
                record.miss = Miss(*miss)

    def close(self, explain: Callable[[Leg[F], Miss, str], Cause]) -> list[Outcome]:
        """The outcomes. `explain` gives the cause of a miss, given any obstacle's name."""
        clock = self._view.clock
        for leg in self._first:
            record, name = self._records[leg.actor], leg.actor.name
            keys = (
                record.keys[0]
                if len(record.keys) == 1
                else map(np.concatenate, zip(*record.keys, strict=True))
            )
            output, attachment = Output.pose(*keys), record.outcome.attachment
            if attachment:
                output = attachment.ride(output, self._view.poses, clock)
            elif record.pressed:
                output = record.pressed.give_way(output, self._view.poses, clock)
            record.outcome.outputs[name] = output
            if leg.target and (miss := record.miss) and not record.touched:
                cause = self._plain_cause(leg, miss) or explain(leg, miss, record.obstacle)
                what = EventKind.MISS, miss.time, leg.target.name, miss.point
                record.outcome.report(*what, cause=cause, toward=miss.toward, gap=miss.gap)
        return [record.outcome for record in self._records.values()]

    def _plain_cause(self, leg: Leg[F], miss: Miss) -> Cause | None:
        """Why any kind of flight may miss."""
        clock, target, ends = self._view.clock, leg.target, self.outcome(leg).ends
        assert target
        if target.until < np.fmin(ends, leg.arrival) and miss.time >= target.until - _CLOSING:
            return TargetGone(target.name, round(max(clock.frame(target.until), clock.first)))
        if target.since > np.fmin(ends, leg.arrival):
            return TargetNotYetThere(target.name, round(min(clock.frame(target.since), clock.last)))
        if ends >= clock.end and (leg.arrival > clock.end or miss.time >= clock.end - _AT_END):
            return SceneEnds(clock.last)
        return None
