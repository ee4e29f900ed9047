"""How walkers move: on each tick they are carried, steer, slide along walls, and settle on the ground."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..causes import NoFloor, OffCenter, TooSteep
from ..collision.world import CollisionFilter, RayHits
from ..core.actor import Actor, Law, Outcome, Round
from ..core.events import EventKind, SimEvent
from ..core.gravity import Gravity
from ..core.traits import Traits, Wait
from ..core.view import View
from ..numeric.quaternions import basis, damp_fraction, from_rotation_vector, rotate, rotation_between
from ..numeric.vectors import (
    Array,
    angle,
    cross,
    dot,
    inverse,
    length,
    normalize,
    reject,
    transform_point,
    transform_vector,
)
from ..tolerances import FAR, INSTANT, TINY
from ..work import Work
from .capsule import SLACK, THINNEST, measure
from .ground import Ground
from .history import History
from .settings import TICK, Walker
from .steering import Steering
from .walls import Slide, Walls

_SPELL = 0.5  # Seconds free of an obstacle after which meeting it again is news.
_SHEER = 1e-3  # The cosine below which a slope's gradient is not worked out.
_TRIANGLES = 2.0**30  # More than any collider has, so that each facet of the world gets its own number.


def run(actors: Sequence[Actor[Walker]], view: View, _round: Round) -> Work[list[Outcome]]:
    yield from view.at_rest.load()
    crowd = Crowd(actors, view)
    seconds = view.clock.end - crowd.times[first := crowd.times.argmin()] + TICK
    while crowd.times[first] < view.clock.end - INSTANT:
        crowd.step()
        yield 1 - (view.clock.end - crowd.times[first]) / seconds
    return crowd.outcomes()


LAW = Law(Traits(Wait.NOBODY), run)


class _Fall(NamedTuple):
    """What gravity does to the walkers in one tick."""

    leaps: Array
    airborne: Array
    drop: Array


@dataclass
class _Footing:
    """Where the walkers' feet would come down, and the ground there."""

    feet: Array
    up: Array
    hits: RayHits
    on: Array
    """Who reaches that ground."""
    height: Array
    """Of that ground over their feet."""
    gain: Array
    """Of that ground over where they stood."""


class Crowd:
    """Walkers stepped together, each on a clock that begins at its own start."""

    def __init__(self, actors: Sequence[Actor[Walker]], view: View) -> None:
        self._view, self._world, self._gravity = view, view.at_rest.world, Gravity(actors, view)
        planets = [view.hierarchy.parts(actor.planet) if actor.planet else frozenset() for actor in actors]
        passes = {ignore: view.travelers | ignore for ignore in {actor.ignore for actor in actors}}
        filters = [CollisionFilter(passes[a.ignore], parts) for a, parts in zip(actors, planets, strict=True)]
        masks, self._rest = self._world.masks(filters), measure(actors, view)
        self._capsules = self._rest.capsules
        self._ground, self._walls = Ground(self._world, masks), Walls(self._world, masks, self._capsules)
        self._outcomes = [Outcome(actor) for actor in actors]
        for row in np.flatnonzero(self._rest.aside):
            self._outcomes[row].warn(OffCenter(float(self._rest.aside[row])))
        self.steering = Steering(actors, view, self._gravity, self._outcomes)
        self._speed = np.array([actor.settings.speed for actor in actors])
        self._jump = np.array([actor.settings.jump_height for actor in actors])
        self._align = damp_fraction(np.array([[actor.settings.align_rate] for actor in actors]), TICK)

        count, rest = len(actors), self._rest
        self._start = self.times = np.array([actor.start for actor in actors])
        self._top, self._up = rest.axes[..., 2], self._gravity.ups(rest.origin, self.times)
        self._ahead = rotate(rotation_between(self._top, self._up), rest.axes[..., 1])
        self._feet = rest.origin - self._up * rest.height[:, None]
        self._rise, self._climbed, self._distance = np.zeros((3, count))
        self._drift = np.zeros((count, 3))
        self._against: dict[int, str] = {}
        self._scrapes: dict[tuple[int, str], float] = {}
        self._history = History(self._start)
        self._record(np.full(count, np.nan))
        self._stand(planets)

    def _stand(self, planets: Sequence[frozenset[str]]) -> None:
        """Puts those that start on or in the ground on top of it."""
        to_center = length(self._feet - self._gravity.centers(self.times))
        above = np.maximum(self._capsules.step, self._rest.tall / 2) + SLACK
        below = np.where(self._gravity.planetary, to_center, FAR)
        hits, height = self._ground.first(self._feet, self._up, above, below, self.times, planets)
        self._floating = hits.collider < 0
        for row in np.flatnonzero(self._floating).tolist():
            self._outcomes[row].warn(NoFloor())
        standing = height > -SLACK
        self._feet = self._feet + self._up * np.where(standing, height, 0)[:, None]
        self._floor = np.where(standing, hits.collider, -1)
        self._normal = np.where(standing[:, None], hits.normal, self._up)

    def step(self) -> None:
        times = self._start + len(self._history) * TICK
        carried = self._ride(times)
        inputs = self.steering.inputs(self._feet, self._ahead, self._up, self.times, self._against)
        stride, slope = inputs.throttle * self._speed * TICK, self._slope()
        wanted = self._walk(stride, inputs.turn, slope)
        slide = self._walls.slide(self._feet, basis(self._ahead, self._up), wanted, times)
        fall = self._fall(inputs.jump, carried)
        footing = self._find_footing(slide.moves, slope, fall, times)
        self._refuse_steep(footing, slide, fall)
        self._land(footing, fall)
        self._settle(footing, fall, stride, times)
        self._report_stops(slide, wanted, times)
        self._finish(footing, times)

    def _ride(self, times: Array) -> Array:
        """Moves each with the ground that it stands on, or stood on. Returns how far."""
        carried = self._drift * TICK
        rows = np.flatnonzero(self._floor >= 0)
        carried[rows] = 0
        if len(rows := rows[self._world.moves[self._floor[rows]]]):
            back = inverse(self._world.matrices(self._floor[rows], self.times[rows]))
            forth = self._world.matrices(self._floor[rows], times[rows])
            feet, ahead = self._feet[rows], self._ahead[rows]
            carried[rows] = transform_point(forth, transform_point(back, feet)) - feet
            self._ahead[rows] = normalize(transform_vector(forth, transform_vector(back, ahead)), ahead)
        self._feet = self._feet + carried
        self._upright(times)
        return carried

    def _upright(self, times: Array) -> None:
        up = self._gravity.ups(self._feet, times)
        if self._gravity.planetary.any():
            self._drift = rotate(rotation_between(self._up, up), self._drift)
        self._up, self._ahead = up, normalize(reject(self._ahead, up), self._ahead)

    def _slope(self) -> Array:
        """The gradient of the ground, where that can be walked."""
        upness = dot(self._normal, self._up)
        walkable = (self._floor >= 0) & self._capsules.can_walk(upness)
        return reject(self._normal, self._up) * (-1 / np.maximum(upness, _SHEER) * walkable)[:, None]

    def _walk(self, stride: Array, turn: Array, slope: Array) -> Array:
        """Turns each walker, and returns the level chord of an arc that is `stride` long on its slope."""
        left = cross(self._up, self._ahead)
        heading, self._ahead = (
            self._ahead * np.cos(each)[:, None] + left * np.sin(each)[:, None] for each in (turn / 2, turn)
        )
        chord = stride * np.sinc(turn / 2 / np.pi) / np.sqrt(1 + dot(heading, slope) ** 2)
        return heading * chord[:, None]

    def _fall(self, jumping: Array, carried: Array) -> _Fall:
        """Whoever leaves the ground keeps the velocity with which that `carried` it."""
        up, grounded, strength = self._up, self._floor >= 0, self._gravity.strength
        leaps = jumping & grounded & (self._jump > 0)
        self._rise = np.where(leaps, np.sqrt(2 * strength * self._jump) + dot(carried, up) / TICK, self._rise)
        self._drift = np.where(grounded[:, None], reject(carried, up) / TICK, self._drift)
        airborne = (~grounded | leaps) & ~self._floating
        return _Fall(leaps, airborne, np.where(airborne, strength * TICK**2 / 2 - self._rise * TICK, 0))

    def _find_footing(self, moves: Array, slope: Array, fall: _Fall, times: Array) -> _Footing:
        lift = dot(moves, slope) * ~fall.airborne
        feet = self._feet + moves + self._up * lift[:, None]
        feet, up = self._round_planet(feet, fall.airborne | self._floating, times)
        reach = self._capsules.step + length(moves) * self._capsules.grade + SLACK
        below = np.where(fall.airborne, np.maximum(fall.drop, 0), np.where(self._floating, SLACK, reach))
        hits, height = self._ground.probe(np.arange(len(feet)), feet, up, reach, below, times)
        on = (hits.collider >= 0) & ~(fall.airborne & (height < -fall.drop))
        height[~on] = 0
        return _Footing(feet, up, hits, on, height, height + lift)

    def _round_planet(self, feet: Array, aloft: Array, times: Array) -> tuple[Array, Array]:
        """New places for the feet, and up there. On a planet, to go level while `aloft` is to go round it."""
        if not self._gravity.planetary.any():
            return feet, self._up
        centers = self._gravity.centers(times)
        rounded = centers + normalize(feet - centers) * length(self._feet - centers)[:, None]
        feet = np.where((self._gravity.planetary & aloft)[:, None], rounded, feet)
        return feet, self._gravity.ups(feet, times)

    def _refuse_steep(self, footing: _Footing, slide: Slide, fall: _Fall) -> None:
        """A walker too thin for the walls to stop gets one step up a steep slope, and then goes along it."""
        normal = footing.hits.normal
        steep = footing.on & ~self._capsules.can_walk(dot(normal, footing.up))
        climbed = np.where(steep, np.maximum(self._climbed + footing.gain, 0), 0)
        refused = steep & ~fall.airborne & (climbed > np.maximum(self._capsules.step, self._climbed + SLACK))
        self._climbed = np.where(refused, self._climbed, climbed)
        if refused.any():
            along = reject(slide.moves, normalize(reject(normal, footing.up)))
            footing.feet[refused], footing.height[refused] = (self._feet + along)[refused], 0
            slide.stoppers[refused], slide.points[refused] = (
                footing.hits.collider[refused],
                self._feet[refused],
            )

    def _land(self, footing: _Footing, fall: _Fall) -> None:
        """Finds the moment within the tick at which each that was falling meets the ground."""
        for row in np.flatnonzero(footing.on & fall.airborne & ~fall.leaps).tolist():
            rise, strength, height = (
                self._rise[row],
                max(self._gravity.strength[row], TINY),
                footing.height[row],
            )
            speed = np.sqrt(max(rise * rise - 2 * strength * min(height, 0), 0))
            seconds = min((rise + speed) / strength, TICK)
            time, point = self.times[row] + seconds, footing.feet[row] + footing.up[row] * height
            point = point - reject(point - self._feet[row], self._up[row]) * (1 - seconds / TICK)
            if INSTANT < seconds < TICK - INSTANT:
                self._history.land(row, time, point)
            self._report(
                EventKind.LAND, row, time, footing.hits.collider[row], point, footing.hits.normal[row]
            )

    def _settle(self, footing: _Footing, fall: _Fall, stride: Array, times: Array) -> None:
        """Puts the feet on the ground, or as far along their fall as they get."""
        feet, up, on, height = footing.feet, footing.up, footing.on, footing.height
        self._rise = np.where(on | ~fall.airborne, 0, self._rise - self._gravity.strength * TICK)
        drop = self._duck(np.flatnonzero(fall.airborne & ~on & (fall.drop < 0)), feet, up, fall.drop, times)
        walked = length(feet + up * (height * ~fall.airborne)[:, None] - self._feet)
        self._distance += np.sign(stride) * np.minimum(walked, np.abs(stride))
        self._feet = feet + up * np.where(on, height, -drop)[:, None]
        self._floor, self._normal = np.where(on, footing.hits.collider, -1), footing.hits.normal
        self._floating &= ~on

    def _duck(self, rows: Array, feet: Array, up: Array, drop: Array, times: Array) -> Array:
        """Ends the rise of those whose heads meet a ceiling."""
        if len(rows):
            tall = np.maximum(self._rest.tall, self._capsules.step + THINNEST)[rows]
            hits, depth = self._ground.probe(
                rows, feet[rows], -up[rows], -tall / 2, tall - drop[rows], times[rows]
            )
            under = rows[hits.collider >= 0]
            drop[under], self._rise[under] = np.minimum(tall + depth, 0)[hits.collider >= 0], 0
        return drop

    def _report_stops(self, slide: Slide, moves: Array, times: Array) -> None:
        """One event for each spell against an obstacle, however often it bumps along it."""
        wanted, moved = length(moves), length(slide.moves)
        stopped = np.flatnonzero((wanted > 0) & (slide.stoppers >= 0)).tolist()
        self._against = {row: self._world.name(slide.stoppers[row]) for row in stopped}
        for row, part in self._against.items():
            spell = row, self._view.whole(part)
            if times[row] - self._scrapes.get(spell, -np.inf) > _SPELL and not self.steering.seeks(row, part):
                time = times[row] - TICK * (1 - min(moved[row] / wanted[row], 1))
                self._report(EventKind.BLOCKED, row, time, slide.stoppers[row], slide.points[row], None)
                if slide.stoppers[row] == self._floor[row]:
                    self._outcomes[row].facts[:] = [TooSteep(part)]
            self._scrapes[spell] = times[row]

    def _report(
        self, kind: EventKind, row: int, time: float, collider: int, point: Array, normal: Array | None
    ) -> None:
        clock, outcome = self._view.clock, self._outcomes[row]
        if time <= clock.end:
            other = self._view.whole(self._world.name(collider))
            outcome.events.append(SimEvent(kind, clock.frame(time), outcome.actor.name, other, point, normal))

    def _finish(self, footing: _Footing, times: Array) -> None:
        """Leans each toward its new up, and records the tick. A facet that moves is never the same twice."""
        self._upright(times)
        self._top, self.times = _lean(self._top, self._up, self._align), times
        facets, collider = np.full(len(times), np.nan), footing.hits.collider[footing.on]
        still = footing.hits.triangle[footing.on] + collider * _TRIANGLES
        facets[footing.on] = np.where(self._world.moves[collider], -len(self._history), still)
        self._record(facets)

    def _record(self, facet: Array) -> None:
        self._history.add(self._feet, self._ahead, self._up, self._top, self._distance, facet)

    def _heights(self, rows: Array, feet: Array, up: Array, times: Array) -> Array:
        """How far the ground is above some feet that are within a tick's walk of it."""
        reach = (self._capsules.step + self._speed * TICK * self._capsules.grade + SLACK)[rows]
        return self._ground.probe(rows, feet, up, reach, reach, times)[1]

    def outcomes(self) -> list[Outcome]:
        """What has happened so far."""
        outputs = self._history.outputs(self._rest, self._view.clock, self._heights)
        for outcome, output in zip(self._outcomes, outputs, strict=True):
            outcome.outputs[outcome.actor.name] = output
        return self._outcomes


def _lean(top: Array, up: Array, fraction: Array) -> Array:
    """`top`, turned by a fraction of its angle toward `up`."""
    if np.array_equal(top, up):
        return top
    axis = normalize(rotation_between(top, up)[:, 1:])
    return normalize(rotate(from_rotation_vector(axis * angle(top, up)[:, None] * fraction), top))
