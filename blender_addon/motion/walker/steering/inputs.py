"""What walkers want to do on each tick: follow their keyed inputs, or make for a goal."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...causes.mover import CannotFace
from ...core.actor import Outcome
from ...core.gravity import Gravity
from ...core.notes import LastInfluence
from ...core.view import View
from ...numeric.spline import Spline, Splines
from ...numeric.vectors import Array, dot, length, normalize
from ...tolerances import TINY
from ...work import Work
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..settings import TICK, Control
from ..traffic.crowding import Crowding
from ..traffic.flow import Advice, Traffic
from .brinks import Brinks, Way
from .fleeing import Fleeing
from .following import Following
from .guide import Guide, Heading
from .headway import Headway, Hindrance, Obstacle
from .intents import diverted, intent_of
from .itinerary import Goal, Itinerary
from .jumps import Jumps
from .ledges import step_off
from .paths import stopping_pace
from .roster import Roster
from .timing import Timing
from .vehicles import REVERSE, Vehicles
from .verdicts import explain, note_overlaps, note_waits

_WITHIN_TICK = (np.arange(4) + 0.5) / 4  # An input is its mean at these, so no key at 120 fps is missed.
_PRESSED = 0.1  # A jump whose mean input is more than this counts, so one of those moments is enough.
_CIRCLE = 0.4  # The widest turning circle, by the distance to the goal. A wider one would orbit it for ever.
_DRIFT = 0.07  # The sideways error when joining a path, as a fraction of the look-ahead distance.
_LEAD = 1.0  # The most seconds by which a walker aims ahead of a mark that moves.
_ASIDE = 0.6  # Radians by which a walker that gives way turns left, so that it backs off to the right.
_DEAD_AHEAD = 1e-6  # The sine of a bearing that needs no turn.


class Inputs(NamedTuple):
    """What each walker does in one tick. `turn` is an angle to the left, and `aside` a move to the right."""

    throttle: Array
    turn: Array
    jump: Array
    aside: Array
    jump_speed: Array
    """The speed upward that a jump to a mark sets, or 0."""


class Steering(Stateful):
    """Gives the inputs for each tick. A part that no walker has a setting for is `None`."""

    STATE = (
        *("itinerary", "_pace", "_guide", "_timing", "_jumps"),
        *("_vehicles", "_crowding", "_brinks", "_headway", "_fleeing", "_following", "_traffic"),
    )

    def __init__(
        self,
        roster: Roster,
        view: View,
        gravity: Gravity,
        ground: Ground,
        axles: Array,
        outcomes: Sequence[Outcome],
    ) -> None:
        actors = roster.phases
        walkers = [actor.settings for actor in actors]
        self._roster = roster
        self._view = view
        self._ground = ground
        self._outcomes = outcomes
        self._speed = np.array([walker.speed for walker in walkers])
        """The top speeds, of which a throttle is a share."""
        is_keyed = any(walker.varies_speed for walker in walkers)
        self._keyed_speeds = Splines([walker.speeds for walker in walkers]) if is_keyed else None
        self._turn_rate = np.array([walker.turn_rate for walker in walkers])
        self._acceleration = np.array([walker.acceleration for walker in walkers])
        self._speed_change = np.where(self._acceleration > 0, self._acceleration * TICK, np.inf)
        self._is_driven = np.array([walker.control is Control.DRIVE for walker in walkers])
        self._has_space = np.array([walker.personal_space > 0 for walker in walkers])
        self._is_sprung = np.array([walker.springs.travel > 0 for walker in walkers])
        self._pace = np.zeros(len(actors))
        self.set_keyed_inputs([(walker.throttle, walker.steer, walker.jump) for walker in walkers])

        self.itinerary = itinerary = Itinerary(roster, view, gravity, ground, outcomes)
        is_timed = any(not np.isnan(visit.stop.time) for visit in itinerary.visits)
        has_traffic = len({actor.name for actor in actors if actor.settings.is_solid}) > 1
        self._traffic = Traffic(actors, roster.decks, view, ground) if has_traffic else None
        is_guided = has_traffic or itinerary.is_directed.any()
        self._guide = guide = Guide(actors, view, gravity, ground, itinerary, axles) if is_guided else None
        self._timing = Timing(view, itinerary, guide, self._traffic) if guide and is_timed else None
        self._fleeing = (
            Fleeing(view, gravity, ground, itinerary, guide.planner)
            if guide and itinerary.flees.any()
            else None
        )
        follows = itinerary.keeps_place.any()
        self._following = (
            Following(view, ground, itinerary, guide.paths.look_ahead) if guide and follows else None
        )
        self._jumps = Jumps(view, gravity, ground, itinerary) if itinerary.jumps.any() else None
        self._vehicles = Vehicles(walkers, axles) if any(walker.turn_radius for walker in walkers) else None
        self._crowding = Crowding(actors, view, ground) if np.count_nonzero(self._has_space) > 1 else None
        self._is_vehicle = np.array([walker.turn_radius > 0 for walker in walkers])
        self._brinks = Brinks(ground, self._speed * TICK, self._is_vehicle)
        self._headway = Headway(ground, itinerary, self._crowding)
        for walker, outcome in zip(walkers, outcomes, strict=True):
            for stop in (stop for stop in walker.route if stop.use_facing and walker.turn_radius):
                outcome.warn(CannotFace(stop.name))

    def set_keyed_inputs(self, inputs: Sequence[tuple[Spline, Spline, Spline]]) -> None:
        """Sets each walker's throttle, steer and jump."""
        splines = [spline for three in inputs for spline in three]
        self._keyed_inputs = inputs
        self._keyed_table = Splines(splines)
        self._steady = None if any(spline.moves for spline in splines) else self._keyed(np.zeros(len(inputs)))

    def set_pace(self, row: int, pace: float) -> None:
        self._pace[row] = pace

    def hand_over(self, old: int, new: int) -> None:
        """Has a row go on from the row before it."""
        self._pace[new] = self._pace[old]
        self._pace[old] = 0
        self.itinerary.hand_over(old, new)
        if self._crowding:
            self._crowding.hand_over(old, new)
        if self._traffic:
            self._traffic.bodies.hand_over(old, new)

    def call_roll(self, tick: int) -> None:
        """Notes which rows stand for their walkers on a tick."""
        is_present = self._roster.standing_by(tick)
        self.itinerary.call_roll(is_present)
        if self._crowding:
            self._crowding.is_present = is_present
        if self._traffic:
            self._traffic.bodies.is_present = is_present

    def expects(self, row: int, part: str) -> bool:
        """Returns whether a touch on a part is no news: it is the goal, or is beside a found path."""
        return self.itinerary.seeks(row, part) or bool(self._guide and self._guide.is_on_found_path(row))

    def alarms(self) -> list[Array]:
        """Returns arrays of the times at which each walker's steering may change though nothing moves."""
        parts = (
            self.itinerary,
            self._guide,
            self._timing,
            self._jumps,
            self._crowding,
            self._brinks,
            self._fleeing,
            self._traffic and self._traffic.bodies,
        )
        return [times for part in parts if part for times in part.alarms()]

    def watched(self, row: int) -> list[Spline]:
        """Returns the inputs and motions that a walker's steering reads at present."""
        speeds = self.itinerary.walkers[row].speeds
        if self._is_driven[row]:
            return [*self._keyed_inputs[row], speeds]
        carrier = self._guide and self._guide.paths.carrier(row)
        return [*self.itinerary.watched(row), speeds, *([carrier] if carrier else [])]

    @property
    def foresight(self) -> float:
        """The latest time at which any plan so far has looked at the scene."""
        planner = self._guide and self._guide.planner
        return max((part.foresight for part in (planner, self._jumps) if part), default=-np.inf)

    def conclude(self, stance: Stance) -> None:
        """Adds the warnings and notes that only the end of the walk can tell."""
        itinerary = self.itinerary
        if self._guide:
            self._guide.conclude()
        if self._fleeing:
            self._fleeing.conclude(self._headway.has_given_up)
        if self._following:
            self._following.conclude()
        explain(itinerary, self._headway, self._traffic, stance, self._view, self._ground)
        influence = self._crowding.last_influence if self._crowding else np.full(len(self._pace), -np.inf)
        if self._traffic:
            influence = np.maximum(influence, self._traffic.last_influence)
            note_waits(self._traffic, itinerary)
        sought = set(itinerary.peers.tolist())
        for row, time in enumerate(influence.tolist()):
            self._outcomes[row].note(LastInfluence(np.inf if row in sought else time))

    def inputs(
        self, stance: Stance, against: Mapping[int, Obstacle], begun: Array, tick: int
    ) -> Work[Inputs]:
        """Returns the inputs for a tick. `against` has what each walker ran into in the last one."""
        keyed = self._steady or self._keyed(stance.time)
        if self._keyed_speeds:
            keyed = keyed._replace(
                throttle=keyed.throttle * self._cruise(stance) / np.maximum(self._speed, TINY)
            )
        brinks = dict.fromkeys(np.flatnonzero(self._brinks.is_held).tolist(), Obstacle(None, False))
        hindrance = Hindrance({**brinks, **against}, self._is_pushed)
        if self._guide:
            return (yield from self._directed(self._guide, stance, keyed, hindrance, begun, tick))
        return self._straight(stance, keyed, hindrance, begun) if self.itinerary.visits else keyed

    def _cruise(self, stance: Stance) -> Array:
        """Returns each walker's Speed in this tick, or that of the mark that it is bound for."""
        if not self._keyed_speeds:
            return self._speed
        own = self._keyed_speeds.at(np.arange(len(self._speed)), stance.time + TICK / 2).clip(0, self._speed)
        marked = self.itinerary.speeds[self.itinerary.current]
        return np.where(marked > 0, marked, own)

    def _keyed(self, times: Array) -> Inputs:
        moments = times.repeat(3) + _WITHIN_TICK[:, None] * TICK
        keyed = self._keyed_table.at(np.tile(np.arange(moments.shape[1]), len(moments)), moments.ravel())
        means = keyed.clip(-1, 1).reshape(len(moments), -1, 3).mean(axis=0)
        throttle, steer, jump = np.where(self._is_driven, means.T, 0)
        return Inputs(throttle, -steer * self._turn_rate * TICK, jump > _PRESSED, *np.zeros((2, len(times))))

    def _straight(self, stance: Stance, keyed: Inputs, hindrance: Hindrance, begun: Array) -> Inputs:
        """Steers walkers that only seek their goals in straight lines."""
        itinerary = self.itinerary
        goal = itinerary.goal(stance)
        way = itinerary.way(stance, goal)
        there = itinerary.update(goal, stance, begun, hindrance.parts, np.zeros(len(begun), bool))
        left = goal.distance - itinerary.reaches[goal.visit]
        bearing = stance.bearings(self._brinks.turned_back(stance, way, goal.offset))
        seeks = goal.is_present & (left > 0) & ~(there & ~itinerary.follows)
        cruise = self._cruise(stance)
        wanted = np.where(seeks & begun & ~there, cruise, 0)
        self._headway.update(stance, goal, goal.distance, wanted, hindrance)
        seeks &= ~self._headway.has_given_up
        pace = np.minimum(np.minimum(self._turning_pace(bearing, goal.distance), left / TICK), cruise)
        throttle = (pace / np.maximum(self._speed, TINY)).clip(0, 1)
        inputs = keyed._replace(
            throttle=np.where(seeks, throttle, keyed.throttle),
            turn=np.where(seeks, self._turn(bearing), keyed.turn),
        )
        steps = stance.ahead * np.where(seeks & begun, throttle * self._speed * TICK, 0)[:, None]
        steps = self._brinks.hold(stance, steps, inputs.turn, way, hindrance.is_pushed)
        if not (is_held := self._brinks.is_held).any():
            return inputs
        throttle = np.where(is_held, self._throttle(stance, steps), inputs.throttle)
        return inputs._replace(throttle=throttle, aside=np.where(is_held, dot(steps, stance.right), 0))

    def _throttle(self, stance: Stance, steps: Array) -> Array:
        return dot(steps, stance.ahead) / np.maximum(self._speed * TICK, TINY)

    def _directed(
        self, guide: Guide, stance: Stance, keyed: Inputs, hindrance: Hindrance, begun: Array, tick: int
    ) -> Work[Inputs]:
        """Steers walkers with paths, timed marks, jumps, easing, turn radii or personal spaces."""
        itinerary = self.itinerary
        if self._vehicles:
            self._pace[self._vehicles.note_stalls(stance)] = 0
        if self._crowding:
            self._crowding.find_neighbors(stance, stance.time[begun].min(), tick)
        if self._traffic:
            self._traffic.bodies.update(stance, stance.time[begun].min())
            note_overlaps(self._traffic, itinerary, round(self._view.clock.frame(stance.time[begun].min())))

        if self._fleeing:
            yield from self._fleeing.choose(stance, begun)
        if self._following:
            self._following.lay(stance, begun)
        goal, heading, jumping = yield from self._look(guide, stance, hindrance, begun)
        beside = self._is_close_enough(stance, goal, heading)
        is_far = heading.on_path & (heading.left > goal.distance + guide.paths.look_ahead)
        may_arrive = begun & ~jumping & ~itinerary.is_waiting(stance.time) & (beside | ~is_far)
        passes = itinerary.update(goal, stance, may_arrive, hindrance.parts, beside) & ~itinerary.follows
        if (passes & itinerary.is_directed).any():  # These walkers go straight on to their next goals.
            goal, heading, jumping = yield from self._look(guide, stance, None, begun)

        if self._following:
            heading = self._following.steer(stance, heading, begun)

        waits = itinerary.is_waiting(stance.time)
        goes = begun & goal.is_present & ~waits & ~(passes & ~itinerary.is_directed)
        seeks = goes & ~jumping & ~itinerary.is_stopped_short(goal)
        pace, heading, seeks = yield from self._seek(stance, goal, heading, seeks, hindrance, begun)
        driven = np.where(self._is_driven & begun, keyed.throttle * self._speed, 0)
        advice = None
        if self._traffic and self._traffic.bodies.is_minded.any():
            intent = intent_of(
                *(itinerary, guide, stance, goal, heading),
                pace=np.where(self._is_driven, driven, pace),
                keyed_turn=np.where(self._is_driven, keyed.turn, np.nan),
                is_rooted=waits | jumping | ~begun,
                is_timed=self._timing.is_timed() if self._timing else np.zeros(len(pace), bool),
            )
            advice = self._traffic.advise(stance, intent)
            pace, driven = np.where(self._is_driven, 0, advice.pace), np.sign(driven) * advice.pace
            heading, seeks = diverted(heading, advice), seeks | advice.is_diverted
            self._headway.patience_used[advice.is_slowed | advice.is_diverted | advice.backs_off] = 0
        elif self._traffic:
            self._traffic.idle(stance)
        pace, turn = self._make_for(guide, stance, goal, heading, pace, seeks)
        # On springs, a body in the air can neither steer nor brake.
        flies = self._is_sprung & stance.is_airborne & ~stance.floats & ~jumping
        self._pace = np.where(flies, self._pace, self._eased(np.where(self._is_driven, driven, pace)))
        if waits.any():
            turn = np.where(waits, self._turn_to_facing(stance), turn)
        turn = np.where(flies, 0, np.where(self._is_driven, keyed.turn, turn))

        steps, turn = self._restrain(stance, turn, heading.way, begun, advice)
        rise = np.zeros(len(begun))
        if self._jumps:
            for row in np.flatnonzero(jumping & goes).tolist():
                steps[row], turn[row], rise[row] = self._jumps.leap(row, stance, goal)
                self._pace[row] = 0
        return Inputs(
            self._throttle(stance, steps), turn, keyed.jump | (rise > 0), dot(steps, stance.right), rise
        )

    def _restrain(
        self, stance: Stance, turn: Array, way: Way, begun: Array, advice: Advice | None
    ) -> tuple[Array, Array]:
        """Returns the steps and the turns that turn radii, other walkers and brinks allow."""
        may_move = begun & stance.is_standing | stance.floats
        if advice:
            most = np.where(may_move, advice.fastest, np.inf)
            self._pace = self._pace.clip(-most, most)
            turn = turn.clip(*advice.turns)
        steps = stance.ahead * (self._pace * TICK)[:, None]
        if self._vehicles:
            turn, aside = self._vehicles.limit_turn(stance, self._pace * TICK, turn)
            steps += stance.right * aside[:, None]
        if self._is_driven.any():  # The way of a walker that is driven is where it goes in the next second.
            driven = self._is_driven[:, None]
            end = np.where(driven, stance.feet + steps / TICK, way.end)
            way = way._replace(start=np.where(driven, stance.feet, way.start), end=end)
        if self._crowding:
            steps = self._crowding.separate(stance, steps, may_move)
        if advice:
            steps = advice.contacts.slide(steps, turn, may_move)
        steps = step_off(self._ground, stance, steps, way, ~self._is_vehicle)
        steps = self._brinks.hold(stance, steps, turn, way, self._is_pushed)
        if self._vehicles:
            turn = np.where(self._brinks.is_held & self._vehicles.is_vehicle, 0, turn)
        if advice and self._traffic and (stops := self._traffic.stop(advice.contacts, steps, turn)).any():
            self._pace[stops] = 0
            steps, turn = np.where(stops[:, None], 0, steps), np.where(stops, 0, turn)
        return steps, turn

    @property
    def _is_pushed(self) -> Array:
        return self._crowding.is_pushed if self._crowding else np.zeros(len(self._pace), bool)

    def _look(
        self, guide: Guide, stance: Stance, hindrance: Hindrance | None, begun: Array
    ) -> Work[tuple[Goal, Heading, Array]]:
        """Returns each walker's goal, its heading, and whether it has yet to jump there."""
        goal = self.itinerary.goal(stance)
        jumping = self._jumps.are_due(stance, goal) if self._jumps else np.zeros(len(begun), bool)
        free = begun & ~jumping & ~self._headway.has_given_up
        if self._traffic:  # A new path would lead through what it is going round.
            free &= ~(self._traffic.is_swerving & guide.paths.has_path)
        heading = yield from guide.heading(stance, goal, free, hindrance, self._pace)
        return goal, heading, jumping

    def _is_close_enough(self, stance: Stance, goal: Goal, heading: Heading) -> Array:
        """Returns the walkers that count as arrived, though they may be out of reach of their goals."""
        itinerary = self.itinerary
        # A walker that eases cannot shorten its last step to a goal at which it does not stop.
        close = (self._acceleration > 0) & ~itinerary.halts[goal.visit] & (heading.left < self._pace * TICK)
        if self._crowding:
            bound_for, sought = itinerary.place[goal.visit], itinerary.sought(goal.visit)
            close |= self._crowding.have_gathered(bound_for, itinerary.at, goal.distance, sought)
        if self._traffic:
            close |= self._traffic.has_joined
        if self._jumps:
            close |= self._jumps.have_landed(stance, goal)
        return close

    def _seek(
        self,
        stance: Stance,
        goal: Goal,
        heading: Heading,
        seeks: Array,
        hindrance: Hindrance,
        begun: Array,
    ) -> Work[tuple[Array, Heading, Array]]:
        """Returns the pace and the heading to each goal, and who still seeks. A walker slows to stop."""
        reach = self.itinerary.reaches[goal.visit]
        is_exact = reach < self.itinerary.own_reaches  # The walker makes for the goal itself.
        left = np.maximum(np.where(is_exact, heading.left, heading.left - reach), 0)
        seeks = seeks & (heading.left > np.where(is_exact, reach / 2, reach))
        if self._crowding and heading.is_at_dead_end.any():  # All would else vie for the one nearest place.
            seeks &= ~self._crowding.close_up(heading.is_at_dead_end, heading.is_partial)
        limit = np.minimum(heading.limit, self._braking(goal, left))
        pace = np.minimum(np.minimum(self._cruise(stance), left / TICK), limit)
        if self._timing:
            pace = np.minimum(pace, (yield from self._timing.paces(stance, heading, begun)))
        self._headway.update(stance, goal, heading.left, np.where(seeks, pace, 0), hindrance)
        seeks &= ~self._headway.has_given_up
        pace = np.where(seeks, pace, 0)

        aim = self._brinks.turned_back(stance, heading.way, heading.aim)
        if is_exact.any():
            ticks = np.minimum(left / np.maximum(pace * TICK, TINY), _LEAD / TICK)
            aim = aim + goal.slip * np.where(is_exact & ~heading.on_path, ticks, 0)[:, None]
        return pace, heading._replace(aim=aim), seeks

    def _make_for(
        self, guide: Guide, stance: Stance, goal: Goal, heading: Heading, pace: Array, seeks: Array
    ) -> tuple[Array, Array]:
        """Returns the pace and the turn toward each aim. Of files that have halted each other, one waits."""
        aim = heading.aim
        walked, turn = self._steer(guide, stance, goal, heading, pace)
        if self._crowding and (is_halted := seeks & self._headway.is_halted).any():
            direction = normalize(aim) * seeks[:, None]
            waits, steps_back = self._crowding.give_way(direction, is_halted, goal.point, heading.left)
            self._headway.wait(waits)
            walked = np.select([steps_back, waits], [-REVERSE * self._speed, 0], walked)
            turn = np.where(waits | steps_back, self._turn(stance.bearings(aim) + _ASIDE), turn)
        return walked, np.where(seeks, turn, 0)

    def _steer(
        self, guide: Guide, stance: Stance, goal: Goal, heading: Heading, pace: Array
    ) -> tuple[Array, Array]:
        """Returns the pace and the turn toward each aim, round other walkers. A tight turn is slower."""
        itinerary = self.itinerary
        aim = heading.aim
        distance = np.where(heading.on_path, length(aim), goal.distance)
        if self._crowding:
            backs = np.where(heading.gear < 0, -1, 1)[:, None]
            wanted = normalize(aim) * pace[:, None] * backs
            bound_for, sought = itinerary.place[goal.visit], itinerary.sought(goal.visit)
            velocity = self._crowding.avoid(stance, wanted, bound_for, itinerary.at, sought)
            aim = np.where(velocity.any(axis=1, keepdims=True), velocity * backs, aim)
            pace = length(velocity)

        bearing = stance.bearings(aim)
        turn = self._turn(bearing)
        walked = np.where(heading.on_path, pace, np.minimum(pace, self._turning_pace(bearing, distance)))
        # The part of the turn that must wait for a later tick would take the walker off its path.
        aligned = np.maximum(np.cos(bearing - turn), 0)
        drifting = _DRIFT * guide.paths.look_ahead * self._turn_rate * aligned / (1 - aligned + TINY)
        alone = np.where(guide.paths.has_path | itinerary.keeps_place, np.minimum(walked, drifting), walked)
        walked = np.where(self._has_space, walked * aligned**4, alone)
        walked = np.where(heading.gear < 0, -pace, walked)
        if self._vehicles:
            spare = np.where(heading.on_path, np.inf, itinerary.reaches[goal.visit] / 2)
            driven, curvature = self._vehicles.pursue(bearing, distance, spare, pace)
            driven = np.where(heading.gear, heading.gear * pace, driven)
            turn = np.where(self._vehicles.is_vehicle, curvature * (self._eased(driven) * TICK), turn)
            turn = np.where(heading.gear, self._turn(bearing), turn)
            walked = np.where(self._vehicles.is_vehicle, driven, walked)
        return walked, turn

    def _braking(self, goal: Goal, left: Array) -> Array:
        """Returns the pace from which each walker can still ease to a stop within the distance `left`."""
        pace = stopping_pace(self._acceleration, left) + goal.receding / TICK
        return np.where(self.itinerary.halts[goal.visit] & (self._acceleration > 0), pace, np.inf)

    def _turning_pace(self, bearing: Array, distance: Array) -> Array:
        """Returns the pace at which each walker can still turn to a goal."""
        aside = np.where(np.abs(bearing) < np.pi / 2, np.abs(np.sin(bearing)), 1)
        return _CIRCLE * self._turn_rate * distance / np.maximum(aside, _DEAD_AHEAD)

    def _turn(self, bearing: Array) -> Array:
        most = self._turn_rate * TICK
        return np.minimum(np.maximum(bearing, -most), most)

    def _eased(self, wanted: Array) -> Array:
        return wanted.clip(self._pace - self._speed_change, self._pace + self._speed_change)

    def _turn_to_facing(self, stance: Stance) -> Array:
        """Returns the turn toward each mark's facing, and clears the facings that this turn reaches."""
        facing = self.itinerary.facing
        bearing = np.where(facing.any(axis=1), stance.bearings(facing), 0)
        turn = self._turn(bearing)
        facing[(turn == bearing) | (self._turn_rate == 0)] = 0
        return turn
