"""Turns flown legs into tracks and events."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..collision.sweep import Sweeper
from ..collision.world import CollisionFilter
from ..core.actor import Outcome
from ..core.attachment import Attachment
from ..core.track import Event, Track
from ..numeric.vectors import Array, column, length
from .approach import closest
from .carriers import Scope
from .leg import Leg, goals, pick
from .solver import Flights, FlightSolver


@dataclass(frozen=True)
class Miss:
    time: float
    gap: float
    point: Array
    toward: Array


@dataclass
class _Page:
    outcome: Outcome
    keys: list[tuple[Array, Array, Array]] = field(default_factory=list)
    touched: bool = False
    miss: Miss | None = None
    obstacle: str = ""


class FlightRecorder:
    """Takes the legs of some flights in time order."""

    def __init__(self, legs: Sequence[Leg], solver: FlightSolver) -> None:
        self._first, self._solver, self._arena = legs, solver, solver.arena
        self._pages = {leg.actor: _Page(Outcome(leg.actor, {})) for leg in legs}

    def warn(self, leg: Leg, text: str, setting: str) -> None:
        self._pages[leg.actor].outcome.warnings.append(leg.actor.notice(text, setting))

    def tell(self, leg: Leg, fact: str) -> None:
        self._pages[leg.actor].outcome.facts.append(fact)

    def enter(self, flights: Flights, bouncing: Array) -> None:
        legs, contacts, clock = flights.legs, flights.contacts, self._arena.clock
        hit = np.isfinite(contacts.time)
        passing = hit & ~bouncing & (column(legs, "actor.settings.on_hit") == "PASS")
        ends = np.minimum(np.where(hit & ~passing, contacts.time, column(legs, "until")), clock.end)
        for row in np.flatnonzero(hit).tolist():
            self._contact(flights, row, "BOUNCE" if bouncing[row] else "HIT")
        self._pass_on(flights, np.flatnonzero(passing & ~flights.on_target))
        for row, leg in enumerate(legs):
            outcome = self._pages[leg.actor].outcome
            outcome.ends = ends[row]
            if not bouncing[row] and hit[row] and leg.actor.settings.on_hit == "STICK":
                outcome.attachment = self._attachment(flights, row)
            elif not bouncing[row] and ((hit[row] and not passing[row]) or leg.until <= clock.end):
                outcome.vanishes = ends[row]
        self._sample(flights, ends, ~bouncing)
        self._measure_misses(flights, ends)
        for row, warning in self._solver.carriers.passed_through(legs, flights.paths, ends).items():
            self._pages[legs[row].actor].outcome.warnings.append(warning)

    def _contact(self, flights: Flights, row: int, kind: str) -> None:
        leg, contacts = flights.legs[row], flights.contacts
        page, time, collider = self._pages[leg.actor], contacts.time[row], contacts.collider[row]
        part = self._solver.world.name(collider) if collider >= 0 else ""
        if leg.target and flights.on_target[row]:
            page.touched, other = True, leg.target.name
            part = part if leg.target.solid else other
        else:
            other = self._arena.whole(part)
            page.obstacle = page.obstacle or other
        frame = self._arena.clock.frame(time)
        page.outcome.events.append(
            Event(kind, frame, leg.actor.name, other, contacts.point[row], contacts.normal[row])
        )
        if kind == "HIT":
            page.outcome.blows += self._arena.blow(time, part, leg.actor)

    def _pass_on(self, flights: Flights, rows: Array) -> None:
        """Bodies that fly on through something else may still hit their targets."""
        rows = np.array([row for row in rows if flights.legs[row].target], int)
        if len(rows):
            onward = self._solver.fly(
                pick(flights.legs, rows), flights.paths.take(rows), [Scope.TARGET] * len(rows)
            )
            for row in np.flatnonzero(onward.on_target).tolist():
                self._contact(onward, row, "HIT")
            for leg in onward.legs:
                self._pages[leg.actor].obstacle = ""

    def _attachment(self, flights: Flights, row: int) -> Attachment:
        world, contacts, target = self._solver.world, flights.contacts, flights.legs[row].target
        time, collider, point = contacts.time[row], contacts.collider[row], contacts.point[row]
        if target and flights.on_target[row] and not target.solid:
            return Attachment(time, target.node, point)
        source = world.sources[world.source[collider]]
        mesh, matrix = source.mesh if source.mesh.deforms else None, source.matrices[world.instance[collider]]
        return Attachment(time, source.node or source.owner, point, mesh, contacts.triangle[row], matrix)

    def _sample(self, flights: Flights, ends: Array, final: Array) -> None:
        """Keys at each leg's ends, on the frames between, and on the frame after a final leg."""
        clock, frames = self._arena.clock, []
        for leg, end, stops in zip(flights.legs, ends.tolist(), final.tolist(), strict=True):
            first, last = clock.frame(leg.time), clock.frame(end)
            tail = [last] * (last > first) + [last // 1 + 1] * (stops and last % 1 > 0)
            frames.append(np.concatenate([[first], np.arange(first // 1 + 1, last), tail]))
        counts = np.array([len(each) for each in frames])
        rows, starts = np.arange(len(counts)).repeat(counts), np.cumsum(counts) - counts
        times = np.minimum(np.concatenate(frames) / clock.fps, ends[rows])
        locations, rotations = flights.paths.locations(rows, times), flights.paths.rotations(rows, times)
        rotations[starts] = column(flights.legs, "rotation")
        for leg, each, start in zip(flights.legs, frames, starts.tolist(), strict=True):
            keys = self._pages[leg.actor].keys
            own = slice(start + bool(keys), start + len(each))  # A bounce has its key from the leg before.
            keys.append((each[bool(keys) :], locations[own], rotations[own]))

    def _measure_misses(self, flights: Flights, ends: Array) -> None:
        rows = np.flatnonzero(
            [bool(leg.target) and not self._pages[leg.actor].touched for leg in flights.legs]
        )
        if not len(rows):
            return
        legs, paths, each = pick(flights.legs, rows), flights.paths.take(rows), np.arange(len(rows))
        until = np.minimum(ends[rows], column(legs, "target.until"))
        since = np.maximum(column(legs, "time"), np.minimum(column(legs, "armed"), until))
        times, _ = closest(legs, paths, since, until)
        points, centers = paths.locations(each, times), goals(legs).at(each, times)
        gaps, solid = length(points - centers), np.flatnonzero(column(legs, "target.solid"))
        if len(solid):
            world = self._solver.world
            masks = world.masks(
                [CollisionFilter(meets=parts, scenery=False) for parts in column(legs, "target.parts")]
            )
            room, nearest = Sweeper(world, paths, column(legs, "body").tolist()).distances(
                solid, times[solid], gaps[solid], masks
            )
            nearer = room < gaps[solid]
            gaps[solid[nearer]], centers[solid[nearer]] = room[nearer], nearest[nearer]
        for leg, *miss in zip(legs, times, gaps, points, centers, strict=True):
            page = self._pages[leg.actor]
            if page.miss is None or miss[1] < page.miss.gap:
                page.miss = Miss(*miss)

    def close(self, explain: Callable[[Leg, Miss, str], str]) -> list[Outcome]:
        """The outcomes. `explain` gives the cause and remedy of a miss, given any obstacle's name."""
        clock = self._arena.clock
        for leg in self._first:
            page, name = self._pages[leg.actor], leg.actor.name
            keys = page.keys[0] if len(page.keys) == 1 else map(np.concatenate, zip(*page.keys, strict=True))
            track = Track(*keys)
            attachment = page.outcome.attachment
            page.outcome.tracks[name] = (
                attachment.ride(track, self._arena.poses, clock) if attachment else track
            )
            if leg.target and page.miss and not page.touched:
                miss = page.miss
                reason = self._plain_cause(leg, page) or explain(leg, miss, page.obstacle)
                reason = f"misses{f' by {clock.about(miss.gap)}' * bool(miss.gap > 1e-3)}: {reason}"
                event = Event(
                    "MISS",
                    clock.frame(miss.time),
                    name,
                    leg.target.name,
                    miss.point,
                    None,
                    reason,
                    miss.toward,
                )
                page.outcome.events.append(event)
        return [page.outcome for page in self._pages.values()]

    def _plain_cause(self, leg: Leg, page: _Page) -> str:
        """Why any kind of flight may miss."""
        assert leg.target and page.miss
        clock, ends = self._arena.clock, page.outcome.ends
        if leg.target.until < np.fmin(ends, leg.arrival) and page.miss.time >= leg.target.until - 0.05:
            return f"{leg.target.name} is gone by frame {max(clock.frame(leg.target.until), clock.first):.0f}"
        if leg.target.since > np.fmin(ends, leg.arrival):
            frame = min(clock.frame(leg.target.since), clock.last)
            return f"{leg.target.name} does not appear until frame {frame:.0f}; start later"
        if ends >= clock.end and (leg.arrival > clock.end or page.miss.time >= clock.end - 1e-3):
            return f"the scene ends first, on frame {clock.last}; lengthen it"
        return ""
