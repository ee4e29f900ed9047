"""What walkers want to do on each tick: follow their keyed inputs, or make for a goal."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...causes.mover import CannotFace, Stuck
from ...core.actor import Actor, Outcome
from ...core.gravity import Gravity
from ...core.view import View
from ...numeric.spline import Spline, Splines
from ...numeric.vectors import Array, dot, length, normalize
from ...tolerances import TINY
from ...work import Work
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..settings import TICK, Control, Walker
from .crowding import Crowding
from .guide import Course, Guide
from .itinerary import Errand, Itinerary
from .jumps import Jumps
from .timing import Timing
from .vehicles import Vehicles

_WITHIN_TICK = (np.arange(4) + 0.5) / 4  # An input is the mean of these, so no key at 120 fps is missed.
_PRESSED = 0.1  # The mean of a jump's input that counts: any one of those moments.
_CIRCLE = 0.4  # Of the distance to its goal. With a wider turning circle it would go round that for ever.
_DRIFT = 0.07  # Of how far ahead it looks: about how far it strays from a line as it turns onto that.
_LEAD = 1.0  # Seconds by which it aims ahead of a mark that moves, at most.
_DEAD_AHEAD = 1e-6  # The sine of a bearing that needs no turn.


class Inputs(NamedTuple):
    """For one tick. `turn` is an angle to the left, and `aside` a move to the right."""

    throttle: Array
    turn: Array
    jump: Array
    aside: Array
    rise: Array
    """The speed upward that an aimed jump sets, and else 0."""


class Steering:
    """`axles` is how far behind its origin each has its rear wheels."""

    def __init__(
        self,
        actors: Sequence[Actor[Walker]],
        view: View,
        gravity: Gravity,
        ground: Ground,
        axles: Array,
        outcomes: Sequence[Outcome],
    ) -> None:
        walkers = [actor.settings for actor in actors]
        self._speed, self._rate, self._ease = np.array(
            [(w.speed, w.turn_rate, w.acceleration) for w in walkers]
        ).T
        self._driven = np.array([walker.control is Control.DRIVE for walker in walkers])
        self.take_inputs([(walker.throttle, walker.steer, walker.jump) for walker in walkers])
        self.itinerary = itinerary = Itinerary(actors, view, gravity, ground, outcomes)
        self._is_plain = not itinerary.is_directed.any()
        if self._is_plain:
            return
        self._guide = Guide(actors, view, gravity, ground, itinerary, outcomes)
        self._timing = Timing(actors, view, itinerary, self._guide, outcomes)
        self._jumps = Jumps(actors, view, gravity, ground, itinerary, outcomes)
        self._vehicles = Vehicles(walkers, axles)
        self._crowding = (
            Crowding(actors, view, ground.solids.reach[:, 1]) if walkers[0].personal_space else None
        )
        self._pace, self._outcomes = np.zeros(len(actors)), outcomes
        for walker, outcome in zip(walkers, outcomes, strict=True):
            for stop in (stop for stop in walker.route if stop.use_facing and walker.turn_radius):
                outcome.warn(CannotFace(stop.name))

    def take_inputs(self, inputs: Sequence[tuple[Spline, Spline, Spline]]) -> None:
        """Each walker's throttle, steer and jump."""
        self._inputs = Splines(splines := [spline for each in inputs for spline in each])
        self._steady = None if any(each.moves for each in splines) else self._keyed(np.zeros(len(inputs)))

    def _keyed(self, times: Array) -> Inputs:
        moments = times.repeat(3) + _WITHIN_TICK[:, None] * TICK
        keyed = self._inputs.at(np.tile(np.arange(moments.shape[1]), len(moments)), moments.ravel())
        throttle, steer, jump = keyed.clip(-1, 1).reshape(len(moments), -1, 3).mean(axis=0).T * self._driven
        return Inputs(throttle, -steer * self._rate * TICK, jump > _PRESSED, *np.zeros((2, len(times))))

    def expects(self, row: int, part: str) -> bool:
        """Whether to touch a part is no news: it is the goal, or only brushed on a way that was found."""
        return self.itinerary.seeks(row, part) or (not self._is_plain and self._guide.is_on_way(row))

    def conclude(self) -> None:
        if self._is_plain:
            return
        self._guide.conclude()
        goals = self.itinerary.current()
        for row in np.flatnonzero(self._vehicles.are_stuck & (goals >= 0) & (self.itinerary.at < 0)).tolist():
            self._outcomes[row].warn(Stuck(self.itinerary.goal(goals[row]).target.name))

    def inputs(self, stance: Stance, against: Mapping[int, str], begun: Array) -> Work[Inputs]:
        """For the next tick. `against` has the parts that some walkers have run into."""
        keyed, itinerary = self._steady or self._keyed(stance.time), self.itinerary
        if not self._is_plain:
            return (yield from self._directed(stance, keyed, against, begun))
        if not itinerary.goals:
            return keyed
        errand = itinerary.errand(stance)
        there = itinerary.arrive(errand, stance, begun, against, ~begun)
        left, bearing = errand.distance - itinerary.reaches[errand.goal], stance.bearings(errand.gap)
        seeking = errand.present & (left > 0) & ~(there & ~itinerary.follows)
        pace = np.minimum(self._turning(bearing, errand.distance), left / TICK)
        throttle = np.clip(pace / np.maximum(self._speed, TINY), 0, 1)
        return keyed._replace(
            throttle=np.where(seeking, throttle, keyed.throttle),
            turn=np.where(seeking, self._turn(bearing), keyed.turn),
        )

    def _turn(self, bearing: Array) -> Array:
        return np.clip(bearing, -self._rate * TICK, self._rate * TICK)

    def _turning(self, bearing: Array, distance: Array) -> Array:
        """The pace at which it can still turn to a goal."""
        aside = np.where(np.abs(bearing) < np.pi / 2, np.abs(np.sin(bearing)), 1)
        return _CIRCLE * self._rate * distance / np.maximum(aside, _DEAD_AHEAD)

    def _look(
        self, stance: Stance, against: Mapping[int, str], begun: Array
    ) -> Work[tuple[Errand, Course, Array]]:
        """Where each is bound, by what course, and who has yet to jump there."""
        errand = self.itinerary.errand(stance)
        leaps = self._jumps.are_due(stance, errand)
        return errand, (yield from self._guide.course(stance, errand, begun & ~leaps, against)), leaps

    def _directed(
        self, stance: Stance, keyed: Inputs, against: Mapping[int, str], begun: Array
    ) -> Work[Inputs]:
        itinerary, crowding, beside = self.itinerary, self._crowding, np.zeros(len(begun), bool)
        self._pace[self._vehicles.note(stance)] = 0
        errand, course, leaps = yield from self._look(stance, against, begun)
        if crowding:
            crowding.look(stance, stance.time[begun].min())
            beside = crowding.beside(itinerary.place[errand.goal], itinerary.at, errand.distance)
        # One that eases cannot shorten its last step to a goal at which it does not stop.
        beside |= (self._ease > 0) & ~itinerary.halts[errand.goal] & (course.left < self._pace * TICK)
        beside |= self._jumps.have_landed(stance, errand)
        is_far = course.on_line & (course.left > errand.distance + self._guide.ways.look)
        may = begun & ~leaps & ~itinerary.is_resting(stance.time) & (beside | ~is_far)
        pauses = itinerary.arrive(errand, stance, may, against, beside) & ~itinerary.follows
        if (pauses & itinerary.is_directed).any():  # These go straight on to the next.
            errand, course, leaps = yield from self._look(stance, {}, begun)
        rests = itinerary.is_resting(stance.time)
        goes = begun & errand.present & ~rests & ~(pauses & ~itinerary.is_directed)
        pace, turn = yield from self._seek(
            stance, errand, course, goes & ~leaps & ~itinerary.is_content(errand)
        )
        pace = self._eased(np.where(self._driven & begun, keyed.throttle * self._speed, pace))
        turn = np.where(self._driven, keyed.turn, np.where(rests, self._face(stance), turn))
        turn, aside = self._vehicles.limit(stance, pace * TICK, turn)
        steps = stance.ahead * (pace * TICK)[:, None] + stance.axes[..., 0] * aside[:, None]
        if crowding:
            steps = crowding.part(steps, begun & (stance.floor >= 0) | stance.floats)
        rise = np.zeros(len(begun))
        for row in np.flatnonzero(leaps & goes).tolist():
            (steps[row], turn[row], rise[row]), self._pace[row] = self._jumps.leap(row, stance, errand), 0
        throttle = dot(steps, stance.ahead) / np.maximum(self._speed * TICK, TINY)
        return Inputs(throttle, turn, keyed.jump | (rise > 0), dot(steps, stance.axes[..., 0]), rise)

    def _seek(
        self, stance: Stance, errand: Errand, course: Course, seeks: Array
    ) -> Work[tuple[Array, Array]]:
        """The pace and the turn toward each goal. It slows for a tight turn, and to stop at its reach."""
        itinerary, reach = self.itinerary, self.itinerary.reaches[errand.goal]
        is_exact = reach < itinerary.own_reaches
        left = np.maximum(course.left - reach * ~is_exact, 0)
        seeks = seeks & (course.left > reach * (1 - is_exact / 2))
        timed = yield from self._timing.paces(stance, course)
        ease = self._ease * TICK / 2
        braking = np.where(
            itinerary.halts[errand.goal] & (ease > 0), np.sqrt(ease**2 + 2 * self._ease * left) - ease, np.inf
        )
        braking += errand.recedes / TICK
        pace = np.min([self._speed, left / TICK, course.limit, timed, braking], axis=0) * seeks
        aim, distance = course.aim, np.where(course.on_line, length(course.aim), errand.distance)
        ticks = np.minimum(left / np.maximum(pace * TICK, TINY), _LEAD / TICK) * (is_exact & ~course.on_line)
        aim = aim + errand.slip * ticks[:, None]
        if self._crowding:
            velocity = self._crowding.steer(
                normalize(aim) * pace[:, None], itinerary.place[errand.goal], itinerary.at
            )
            aim, pace = np.where(velocity.any(axis=1, keepdims=True), velocity, aim), length(velocity)
        bearing = stance.bearings(aim)
        walked = np.minimum(pace, np.where(course.on_line, np.inf, self._turning(bearing, distance)))
        # What it cannot turn on this tick would take it off its line.
        true, ways = np.maximum(np.cos(bearing - self._turn(bearing)), 0), self._guide.ways
        if self._crowding:
            walked *= true**4
        else:
            drifting = _DRIFT * ways.look * self._rate * true / (1 - true + TINY)
            walked = np.where(ways.has_line, np.minimum(walked, drifting), walked)
        driven, curvature = self._vehicles.steer(
            bearing, distance, np.where(course.on_line, np.inf, reach / 2), pace
        )
        drives, stride = self._vehicles.drives, self._eased(driven, keeps=False) * TICK
        turn = np.where(drives, curvature * stride, self._turn(bearing))
        return np.where(drives, driven, walked), turn * seeks

    def _eased(self, wanted: Array, keeps: bool = True) -> Array:
        most = np.where(self._ease > 0, self._ease * TICK, np.inf)
        pace = np.clip(wanted, self._pace - most, self._pace + most)
        if keeps:
            self._pace = pace
        return pace

    def _face(self, stance: Stance) -> Array:
        """The turn of those that have a mark's facing to take."""
        facing = self.itinerary.facing
        turn = self._turn(bearing := stance.bearings(facing) * facing.any(axis=1))
        facing[(turn == bearing) | (self._rate == 0)] = 0
        return turn
