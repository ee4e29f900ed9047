"""Walkers: upright against gravity, with their feet on whatever blocks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..collision.world import CollisionFilter, RayHits
from ..core.actor import Actor, Law, Outcome, Role, Settings
from ..core.gravity import Gravity
from ..core.state import SimState
from ..core.track import Event
from ..numeric.quaternions import basis, damp_fraction, from_rotation_vector, rotate, rotation_between
from ..numeric.spline import Spline
from ..numeric.vectors import (
    ASKEW,
    Array,
    angle,
    column,
    cross,
    dot,
    inverse,
    length,
    normalize,
    reject,
    transform_point,
    transform_vector,
)
from ..tolerances import INSTANT, TINY
from .capsule import measure
from .history import History
from .steering import Steering
from .walls import Walls

TICK = 1 / 30
_FAR = 1e5
_OFF_CENTER = 3e-5 * ASKEW  # A ray aimed exactly at a vertex, as at a pole, can slip through.
_SPELL = 0.5  # Seconds free of an obstacle after which meeting it again is news.


@dataclass(frozen=True, eq=False)
class Walker(Settings):
    control: str
    route: tuple[str, ...]
    use_loop: bool
    reach: float
    throttle: Spline
    steer: Spline
    jump: Spline
    speed: float
    turn_rate: float
    align_rate: float
    jump_height: float
    step_height: float
    max_slope: float

    def goals(self) -> tuple[str, ...]:
        return self.route


def run(actors: Sequence[Actor[Walker]], arena: SimState) -> list[Outcome]:
    crowd = Crowd(actors, arena)
    while crowd.times.min() < arena.clock.end - INSTANT:
        crowd.step()
    return crowd.outcomes()


LAW = Law(Role.ROAMS, run)


class Crowd:
    """Walkers stepped together, each on a clock that begins at its own start."""

    def __init__(self, actors: Sequence[Actor[Walker]], arena: SimState) -> None:
        self._actors, self._arena = actors, arena
        self._world, self._gravity = arena.world(arena.unturned), Gravity(actors, arena)
        others = arena.members(Role.ROAMS, Role.TAKES_TURNS)
        rules = {
            (ignore, planet): CollisionFilter(
                others | ignore, arena.hierarchy.parts(planet) if planet else frozenset()
            )
            for ignore, planet in {(actor.ignore, actor.planet) for actor in actors}
        }
        self._masks = self._world.masks([rules[actor.ignore, actor.planet] for actor in actors])
        self._outcomes = [Outcome(actor, {}) for actor in actors]
        self.steering = Steering(actors, arena, self._gravity, self._outcomes)
        self._start = self.times = column(actors, "start")
        self._speed, slope, self._jump = (
            column(actors, f"settings.{name}") for name in ("speed", "max_slope", "jump_height")
        )
        self._grade = np.tan(np.minimum(slope, 1.5))
        self._align = damp_fraction(column(actors, "settings.align_rate"), TICK)[:, None]
        self._stance = stance = measure(actors, arena)
        self._step, self._steepest = stance.figures.step, stance.figures.steepest
        self._walls = Walls(self._world, self._masks, stance.figures)
        self._top, self._up = stance.axes[..., 2], self._gravity.ups(stance.origin, self.times)
        self._ahead = rotate(rotation_between(self._top, self._up), stance.axes[..., 1])
        self._feet = stance.origin - self._up * stance.height[:, None]

        count = len(actors)
        self._rise, self._climbed, self._distance = np.zeros((3, count))
        self._drift, self._stopper = np.zeros((count, 3)), np.full(count, -1)
        self._scrapes: dict[tuple[int, str], float] = {}
        self._history = History(self._start, TICK)
        self._record(np.full(count, np.nan))
        self._find_ground()

    def _probe(
        self, rows: Array, feet: Array, up: Array, above: Array, below: Array, times: Array
    ) -> tuple[RayHits, Array]:
        """The ground between two heights over some feet, and its height."""
        feet = feet + reject(_OFF_CENTER, up)
        hits = self._world.ray_cast(
            feet + up * above[:, None], feet - up * below[:, None], times, self._masks.take(rows)
        )
        found = hits.collider >= 0
        hits.normal[:] = np.where(
            found[:, None], hits.normal * np.where(dot(hits.normal, up) < 0, -1, 1)[:, None], up
        )
        return hits, np.where(found, above - np.minimum(hits.fraction, 1) * (above + below), -np.inf)

    def _find_ground(self) -> None:
        rows, planetary = np.arange(len(self._actors)), self._gravity.planetary
        depth = np.where(planetary, length(self._feet - self._gravity.centers(self.times)), _FAR)
        above = np.maximum(self._step, self._stance.tall / 2) + 1e-3
        hits, height = self._probe(rows, self._feet, self._up, above, depth, self.times)
        for row in np.flatnonzero(
            planetary & (hits.collider < 0)
        ).tolist():  # It may be buried in its planet.
            one = rows[row : row + 1]
            outer, rise = self._probe(
                one, self._feet[one], -self._up[one], -above[one], np.array([_FAR]), self.times[one]
            )
            if outer.collider[0] >= 0 and self._world.name(outer.collider[0]) in self._arena.hierarchy.parts(
                self._actors[row].planet
            ):
                hits.collider[row], height[row] = outer.collider[0], -rise[0]
        self._level = hits.collider < 0
        for row in np.flatnonzero(self._level).tolist():
            text = "has no ground below it, so it walks level: put it over a floor, or choose a Planet"
            self._outcomes[row].warnings.append(self._actors[row].notice(text, "planet"))
        standing = height > -1e-3
        self._feet = self._feet + self._up * np.where(standing, height, 0)[:, None]
        self._ground = np.where(standing, hits.collider, -1)
        self._normal = np.where(standing[:, None], hits.normal, self._up)

    def _ride(self, times: Array) -> Array:
        """Moves each with the ground that it stands on, or stood on. Returns how far."""
        carried = self._drift * TICK
        rows = np.flatnonzero(self._ground >= 0)
        carried[rows] = 0
        if len(rows := rows[self._world.moves[self._ground[rows]]]):
            back = inverse(self._world.matrices(self._ground[rows], self.times[rows]))
            forth = self._world.matrices(self._ground[rows], times[rows])
            carried[rows] = transform_point(forth, transform_point(back, self._feet[rows])) - self._feet[rows]
            self._ahead[rows] = normalize(
                transform_vector(forth, transform_vector(back, self._ahead[rows])), self._ahead[rows]
            )
        self._feet = self._feet + carried
        return carried

    def _upright(self, times: Array) -> None:
        up = self._gravity.ups(self._feet, times)
        if self._gravity.planetary.any():
            self._drift = rotate(rotation_between(self._up, up), self._drift)
        self._up, self._ahead = up, normalize(reject(self._ahead, up), self._ahead)

    def step(self) -> None:
        times = self._start + len(self._history) * TICK
        carried = self._ride(times)
        self._upright(times)
        up, grounded, against = self._up, self._ground >= 0, self._stopper_names()
        throttle, turning, jumping = self.steering.inputs(
            self._feet, self._ahead, up, self.times, TICK, against
        )
        stride, slope = throttle * self._speed * TICK, self._slope()
        wanted = self._stride(stride, turning, slope)
        moves, stoppers, points = self._walls.slide(self._feet, basis(self._ahead, up), wanted, times, TICK)

        leaps = jumping & grounded & (self._jump > 0)
        takeoff = np.sqrt(2 * self._gravity.strength * self._jump) + dot(carried, up) / TICK
        self._rise = np.where(leaps, takeoff, self._rise)
        self._drift = np.where(grounded[:, None], reject(carried, up) / TICK, self._drift)
        airborne = (~grounded | leaps) & ~self._level
        drop = np.where(airborne, self._gravity.strength * TICK**2 / 2 - self._rise * TICK, 0)
        lift = dot(moves, slope) * ~airborne
        feet, up = self._round(self._feet + moves + up * lift[:, None], airborne | self._level, times)

        reach = self._step + length(moves) * self._grade + 1e-3
        below = np.where(airborne, np.maximum(drop, 0), np.where(self._level, 1e-3, reach))
        hits, height = self._probe(np.arange(len(feet)), feet, up, reach, below, times)
        on = (hits.collider >= 0) & ~(airborne & (height < -drop))
        height[~on] = 0
        if (refused := self._too_steep(hits, up, height + lift, on, airborne)).any():
            feet[refused] = (self._feet + reject(moves, normalize(reject(hits.normal, up))))[refused]
            height[refused] = 0
            stoppers[refused] = hits.collider[refused]
            points[refused] = self._feet[refused]
        for row in np.flatnonzero(on & airborne & ~leaps).tolist():
            self._land(row, feet[row] + up[row] * height[row], height[row], hits)
        self._rise = np.where(on | ~airborne, 0, self._rise - self._gravity.strength * TICK)
        drop = self._duck(np.flatnonzero(airborne & ~on & (drop < 0)), feet, up, drop, times)

        walked = length(feet + up * (height * ~airborne)[:, None] - self._feet)
        self._distance += np.sign(stride) * np.minimum(walked, np.abs(stride))
        self._feet = feet + up * np.where(on, height, -drop)[:, None]
        self._ground, self._normal = np.where(on, hits.collider, -1), hits.normal
        self._level &= ~on
        self._report_stops(stoppers, points, length(wanted), length(moves), times)
        self._upright(times)
        self._top, self.times = _lean(self._top, self._up, self._align), times
        self._record(self._facets(hits, on))

    def _slope(self) -> Array:
        """The gradient of the ground, where that can be walked."""
        upness = dot(self._normal, self._up)
        walkable = (self._ground >= 0) & (upness >= self._steepest - 1e-6)
        return reject(self._normal, self._up) * (-1 / np.maximum(upness, 1e-3) * walkable)[:, None]

    def _stride(self, stride: Array, turning: Array, slope: Array) -> Array:
        """Turns each walker, and returns the level chord of an arc that is `stride` long on its slope."""
        left = cross(self._up, self._ahead)
        heading, self._ahead = (
            self._ahead * np.cos(each)[:, None] + left * np.sin(each)[:, None]
            for each in (turning / 2, turning)
        )
        chord = stride * np.sinc(turning / 2 / np.pi) / np.sqrt(1 + dot(heading, slope) ** 2)
        return heading * chord[:, None]

    def _round(self, feet: Array, aloft: Array, times: Array) -> tuple[Array, Array]:
        """New places for the feet, and up there. On a planet, to go level while `aloft` is to go round it."""
        if not self._gravity.planetary.any():
            return feet, self._up
        centers = self._gravity.centers(times)
        rounded = centers + normalize(feet - centers) * length(self._feet - centers)[:, None]
        feet = np.where((self._gravity.planetary & aloft)[:, None], rounded, feet)
        return feet, self._gravity.ups(feet, times)

    def _too_steep(self, hits: RayHits, up: Array, rise: Array, on: Array, airborne: Array) -> Array:
        """A walker too thin for the walls to stop gets one step up a steep slope, and no further."""
        steep = on & (dot(hits.normal, up) < self._steepest - 1e-6)
        climbed = np.where(steep, np.maximum(self._climbed + rise, 0), 0)
        refused = steep & ~airborne & (climbed > self._step) & (climbed > self._climbed + 1e-3)
        self._climbed = np.where(refused, self._climbed, climbed)
        return refused

    def _facets(self, hits: RayHits, on: Array) -> Array:
        """A number for the facet under each walker, or NaN. One that moves is never the same twice."""
        facets, collider = np.full(len(on), np.nan), hits.collider[on]
        still = hits.triangle[on] + collider * 2.0**30
        facets[on] = np.where(self._world.moves[collider], -len(self._history), still)
        return facets

    def _duck(self, rows: Array, feet: Array, up: Array, drop: Array, times: Array) -> Array:
        """Ends the rise of those whose heads meet a ceiling."""
        if len(rows):
            tall = np.maximum(self._stance.tall, self._step + 0.01)[rows]
            hits, depth = self._probe(rows, feet[rows], -up[rows], -tall / 2, tall - drop[rows], times[rows])
            under = rows[hits.collider >= 0]
            drop[under], self._rise[under] = np.minimum(tall + depth, 0)[hits.collider >= 0], 0
        return drop

    def _land(self, row: int, point: Array, height: float, hits: RayHits) -> None:
        rise, strength = self._rise[row], max(self._gravity.strength[row], TINY)
        seconds = min((rise + np.sqrt(max(rise * rise - 2 * strength * min(height, 0), 0))) / strength, TICK)
        time = self.times[row] + seconds
        level = reject(point - self._feet[row], self._up[row])
        point = point - level * (1 - seconds / TICK)
        if INSTANT < seconds < TICK - INSTANT:
            self._history.land(row, time, point)
        self._report("LAND", row, time, hits.collider[row], point, hits.normal[row])

    def _stopper_names(self) -> dict[int, str]:
        return {
            row: self._world.name(self._stopper[row]) for row in np.flatnonzero(self._stopper >= 0).tolist()
        }

    def _report_stops(
        self, stoppers: Array, points: Array, wanted: Array, moved: Array, times: Array
    ) -> None:
        """One event for each spell against an obstacle, however often it bumps along it."""
        self._stopper = np.where(wanted > 0, stoppers, -1)
        for row, part in self._stopper_names().items():
            spell = row, self._arena.whole(part)
            if times[row] - self._scrapes.get(spell, -np.inf) > _SPELL and not self.steering.seeks(row, part):
                time = times[row] - TICK * (1 - min(moved[row] / wanted[row], 1))
                self._report("BLOCKED", row, time, stoppers[row], points[row], None)
                if stoppers[row] == self._ground[row]:
                    self._outcomes[row].facts[:] = [
                        f"To climb all of {part}, raise Step Height and Max Slope"
                    ]
            self._scrapes[spell] = times[row]

    def _report(
        self, kind: str, row: int, time: float, collider: int, point: Array, normal: Array | None
    ) -> None:
        clock, other = self._arena.clock, self._arena.whole(self._world.name(collider))
        if time <= clock.end:
            self._outcomes[row].events.append(
                Event(kind, clock.frame(time), self._actors[row].name, other, point, normal)
            )

    def _record(self, facet: Array) -> None:
        self._history.add(self._feet, self._ahead, self._up, self._top, self._distance, facet)

    def _heights(self, rows: Array, feet: Array, up: Array, times: Array) -> Array:
        """How far the ground is above some feet that are within a tick's walk of it."""
        reach = (self._step + self._speed * TICK * self._grade + 1e-3)[rows]
        return self._probe(rows, feet, up, reach, reach, times)[1]

    def outcomes(self) -> list[Outcome]:
        """What has happened so far."""
        tracks = self._history.tracks(self._stance, self._arena.clock, self._heights)
        for outcome, track in zip(self._outcomes, tracks, strict=True):
            outcome.tracks[outcome.actor.name] = track
        return self._outcomes


def _lean(top: Array, up: Array, fraction: Array) -> Array:
    """`top`, turned by a share of its angle toward `up`."""
    if np.array_equal(top, up):
        return top
    axis = normalize(rotation_between(top, up)[:, 1:])
    return normalize(rotate(from_rotation_vector(axis * angle(top, up)[:, None] * fraction), top))
