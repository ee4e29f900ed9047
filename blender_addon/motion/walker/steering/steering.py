"""Joins the parts of steering, which have a walker follow its keyed inputs or make for a goal."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...causes.mover import CannotFace
from ...core.actor import Outcome
from ...core.gravity import Gravity
from ...core.notes import LastInfluence
from ...core.view import View
from ...numeric.spline import Spline
from ...numeric.vectors import Array, dot, length, normalize
from ...tolerances import TINY
from ...work import Work
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..route.goals import Goal
from ..route.itinerary import Itinerary
from ..route.roster import Roster
from ..route.way import Way
from ..settings import TICK
from ..traffic.crowding import Crowding
from ..traffic.flow import Advice, Traffic
from .brinks import Brinks
from .fleeing import Fleeing
from .following import Following
from .guide import Guide, Heading
from .headway import Headway, Hindrance, Obstacle
from .inputs import Inputs, KeyedInputs
from .intents import diverted, intent_of
from .jumps import Jumps
from .ledges import step_off
from .locomotion import Locomotion
from .timing import Timing
from .vehicles import REVERSE, Vehicles
from .verdicts import explain, note_overlaps, note_waits

_LEAD = 1.0  # The most seconds by which a walker aims ahead of a mark that moves.
_ASIDE = 0.6  # Radians by which a walker that gives way turns left, so that it backs off to the right.


class Steering(Stateful):
    """Gives the inputs for each tick. A part that no walker has a setting for is `None`."""

    STATE = (
        *("itinerary", "_locomotion", "_guide", "_timing", "_jumps"),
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
        self.itinerary = itinerary = Itinerary(roster, view, gravity, ground, outcomes)
        self.keyed = KeyedInputs(itinerary)
        self._locomotion = Locomotion(walkers)
        self._is_sprung = np.array([walker.springs.travel > 0 for walker in walkers])
        self._is_vehicle = np.array([walker.turn_radius > 0 for walker in walkers])
        is_timed = any(not np.isnan(visit.stop.time) for visit in itinerary.table.visits)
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
        self._jumps = Jumps(view, gravity, ground, itinerary) if itinerary.table.jumps.any() else None
        self._vehicles = Vehicles(walkers, axles) if self._is_vehicle.any() else None
        is_crowd = sum(walker.personal_space > 0 for walker in walkers) > 1
        self._crowding = Crowding(actors, view, ground) if is_crowd else None
        self._brinks = Brinks(ground, self._locomotion.top_speed * TICK, self._is_vehicle)
        self._headway = Headway(ground, itinerary, self._crowding)
        for walker, outcome in zip(walkers, outcomes, strict=True):
            for stop in (stop for stop in walker.route if stop.use_facing and walker.turn_radius):
                outcome.warn(CannotFace(stop.name))

    def set_pace(self, row: int, pace: float) -> None:
        self._locomotion.pace[row] = pace

    def hand_over(self, old: int, new: int) -> None:
        """Has a row go on from the row before it."""
        self.set_pace(new, self._locomotion.pace[old])
        self.set_pace(old, 0)
        self.itinerary.hand_over(old, new)
        if self._crowding:
            self._crowding.hand_over(old, new)
        if self._traffic:
            self._traffic.bodies.hand_over(old, new)

    def call_roll(self, tick: int) -> None:
        """Notes which rows stand for their walkers on a tick."""
        is_present = self._roster.standing_by(tick)
        self.itinerary.goals.call_roll(is_present)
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
        if self.keyed.is_driven[row]:
            return [*self.keyed.keys[row], speeds]
        carrier = self._guide and self._guide.paths.carrier(row)
        goal = self.itinerary.goals.watched(self.itinerary.current[row])
        return [*goal, speeds, *([carrier] if carrier else [])]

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
        influence = self._crowding.last_influence if self._crowding else np.full(len(stance.time), -np.inf)
        if self._traffic:
            influence = np.maximum(influence, self._traffic.last_influence)
            note_waits(self._traffic, itinerary)
        sought = set(itinerary.goals.peers.tolist())
        for row, time in enumerate(influence.tolist()):
            self._outcomes[row].note(LastInfluence(np.inf if row in sought else time))

    def inputs(
        self, stance: Stance, against: Mapping[int, Obstacle], begun: Array, tick: int
    ) -> Work[Inputs]:
        """Returns the inputs for a tick. `against` has what each walker ran into in the last one."""
        keyed = self.keyed.at(stance.time)
        brinks = dict.fromkeys(np.flatnonzero(self._brinks.is_held).tolist(), Obstacle(None, False))
        hindrance = Hindrance({**brinks, **against}, self._is_pushed)
        if self._guide:
            return (yield from self._directed(self._guide, stance, keyed, hindrance, begun, tick))
        return self._straight(stance, keyed, hindrance, begun) if self.itinerary.table.visits else keyed

    def _straight(self, stance: Stance, keyed: Inputs, hindrance: Hindrance, begun: Array) -> Inputs:
        """Steers walkers that only seek their goals in straight lines."""
        locomotion = self._locomotion
        itinerary = self.itinerary
        goal = itinerary.goal(stance)
        way = itinerary.way(stance, goal)
        there = itinerary.update(goal, stance, begun, hindrance.parts, np.zeros(len(begun), bool))
        left = goal.distance - itinerary.table.reaches[goal.visit]
        bearing = stance.bearings(self._brinks.turned_back(stance, way, goal.offset))
        seeks = goal.is_present & (left > 0) & ~(there & ~itinerary.follows)
        cruise = self.keyed.cruise(stance.time)
        wanted = np.where(seeks & begun & ~there, cruise, 0)
        self._headway.update(stance, goal, goal.distance, wanted, hindrance)
        seeks &= ~self._headway.has_given_up
        pace = np.minimum(np.minimum(locomotion.turning_pace(bearing, goal.distance), left / TICK), cruise)
        throttle = (pace / np.maximum(locomotion.top_speed, TINY)).clip(0, 1)
        inputs = keyed._replace(
            throttle=np.where(seeks, throttle, keyed.throttle),
            turn=np.where(seeks, locomotion.turn(bearing), keyed.turn),
        )
        steps = stance.ahead * np.where(seeks & begun, throttle * locomotion.top_speed * TICK, 0)[:, None]
        steps = self._brinks.hold(stance, steps, inputs.turn, way, hindrance.is_pushed)
        if not (is_held := self._brinks.is_held).any():
            return inputs
        throttle = np.where(is_held, locomotion.throttle(stance, steps), inputs.throttle)
        return inputs._replace(throttle=throttle, aside=np.where(is_held, dot(steps, stance.right), 0))

    def _directed(
        self, guide: Guide, stance: Stance, keyed: Inputs, hindrance: Hindrance, begun: Array, tick: int
    ) -> Work[Inputs]:
        """Steers walkers with paths, timed marks, jumps, easing, turn radii or personal spaces."""
        locomotion = self._locomotion
        is_driven = self.keyed.is_driven
        itinerary = self.itinerary
        if self._vehicles:
            locomotion.pace[self._vehicles.note_stalls(stance)] = 0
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
        driven = np.where(is_driven & begun, keyed.throttle * locomotion.top_speed, 0)
        advice = None
        if self._traffic and self._traffic.bodies.is_minded.any():
            intent = intent_of(
                *(itinerary, guide, stance, goal, heading),
                pace=np.where(is_driven, driven, pace),
                keyed_turn=np.where(is_driven, keyed.turn, np.nan),
                is_rooted=waits | jumping | ~begun,
                is_timed=self._timing.is_timed() if self._timing else np.zeros(len(pace), bool),
            )
            advice = self._traffic.advise(stance, intent)
            pace, driven = np.where(is_driven, 0, advice.pace), np.sign(driven) * advice.pace
            heading, seeks = diverted(heading, advice), seeks | advice.is_diverted
            self._headway.patience_used[advice.is_slowed | advice.is_diverted | advice.backs_off] = 0
        elif self._traffic:
            self._traffic.idle(stance)
        pace, turn = self._make_for(guide, stance, goal, heading, pace, seeks)
        pace = locomotion.eased(np.where(is_driven, driven, pace))
        if waits.any():
            turn = np.where(waits, locomotion.turn_to_facing(stance, itinerary.facing), turn)
        turn = np.where(is_driven, keyed.turn, turn)
        if (flies := self._is_sprung & stance.is_airborne).any():  # These can neither steer nor brake.
            flies &= ~stance.floats & ~jumping
            pace, turn = np.where(flies, locomotion.pace, pace), np.where(flies, 0, turn)
        locomotion.pace = pace

        steps, turn = self._restrain(stance, turn, heading.way, begun, advice)
        rise = np.zeros(len(begun))
        if self._jumps:
            for row in np.flatnonzero(jumping & goes).tolist():
                steps[row], turn[row], rise[row] = self._jumps.leap(row, stance, goal)
                locomotion.pace[row] = 0
        return Inputs(
            locomotion.throttle(stance, steps), turn, keyed.jump | (rise > 0), dot(steps, stance.right), rise
        )

    def _restrain(
        self, stance: Stance, turn: Array, way: Way, begun: Array, advice: Advice | None
    ) -> tuple[Array, Array]:
        """Returns the steps and the turns that turn radii, other walkers and brinks allow."""
        locomotion = self._locomotion
        is_driven = self.keyed.is_driven
        may_move = begun & stance.is_standing | stance.floats
        if advice:
            most = np.where(may_move, advice.fastest, np.inf)
            locomotion.pace = locomotion.pace.clip(-most, most)
            turn = turn.clip(*advice.turns)
        steps = stance.ahead * (locomotion.pace * TICK)[:, None]
        if self._vehicles:
            turn, aside = self._vehicles.limit_turn(stance, locomotion.pace * TICK, turn)
            steps += stance.right * aside[:, None]
        if is_driven.any():  # The way of a walker that is driven is where it goes in the next second.
            driven = is_driven[:, None]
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
            locomotion.pace[stops] = 0
            steps, turn = np.where(stops[:, None], 0, steps), np.where(stops, 0, turn)
        return steps, turn

    @property
    def _is_pushed(self) -> Array:
        return self._crowding.is_pushed if self._crowding else np.zeros(len(self._outcomes), bool)

    def _look(
        self, guide: Guide, stance: Stance, hindrance: Hindrance | None, begun: Array
    ) -> Work[tuple[Goal, Heading, Array]]:
        """Returns each walker's goal, its heading, and whether it has yet to jump there."""
        goal = self.itinerary.goal(stance)
        jumping = self._jumps.are_due(stance, goal) if self._jumps else np.zeros(len(begun), bool)
        free = begun & ~jumping & ~self._headway.has_given_up
        if self._traffic:  # A new path would lead through what it is going round.
            free &= ~(self._traffic.is_swerving & guide.paths.has_path)
        heading = yield from guide.heading(stance, goal, free, hindrance, self._locomotion.pace)
        return goal, heading, jumping

    def _is_close_enough(self, stance: Stance, goal: Goal, heading: Heading) -> Array:
        """Returns the walkers that count as arrived, though they may be out of reach of their goals."""
        itinerary = self.itinerary
        # A walker that eases cannot shorten its last step to a goal at which it does not stop.
        passes = self._locomotion.eases & ~itinerary.table.halts[goal.visit]
        close = passes & (heading.left < self._locomotion.pace * TICK)
        if self._crowding:
            bound_for, sought = itinerary.table.place[goal.visit], itinerary.sought(goal.visit)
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
        table = self.itinerary.table
        reach = table.reaches[goal.visit]
        is_exact = reach < self.itinerary.own_reaches  # The walker makes for the goal itself.
        left = np.maximum(np.where(is_exact, heading.left, heading.left - reach), 0)
        seeks = seeks & (heading.left > np.where(is_exact, reach / 2, reach))
        if self._crowding and heading.is_at_dead_end.any():  # All would else vie for the one nearest place.
            seeks &= ~self._crowding.close_up(heading.is_at_dead_end, heading.is_partial)
        braking = self._locomotion.braking(left, goal.receding, table.halts[goal.visit])
        limit = np.minimum(heading.limit, braking)
        pace = np.minimum(np.minimum(self.keyed.cruise(stance.time), left / TICK), limit)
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
        locomotion = self._locomotion
        aim = heading.aim
        walked, turn = self._steer(guide, stance, goal, heading, pace)
        if self._crowding and (is_halted := seeks & self._headway.is_halted).any():
            direction = normalize(aim) * seeks[:, None]
            waits, steps_back = self._crowding.give_way(direction, is_halted, goal.point, heading.left)
            self._headway.wait(waits)
            walked = np.select([steps_back, waits], [-REVERSE * locomotion.top_speed, 0], walked)
            turn = np.where(waits | steps_back, locomotion.turn(stance.bearings(aim) + _ASIDE), turn)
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
            bound_for, sought = itinerary.table.place[goal.visit], itinerary.sought(goal.visit)
            velocity = self._crowding.avoid(stance, wanted, bound_for, itinerary.at, sought)
            aim = np.where(velocity.any(axis=1, keepdims=True), velocity * backs, aim)
            pace = length(velocity)

        locomotion = self._locomotion
        bearing = stance.bearings(aim)
        turn = locomotion.turn(bearing)
        walked = np.where(heading.on_path, pace, np.minimum(pace, locomotion.turning_pace(bearing, distance)))
        if (lag := bearing - turn).any():
            has_path = guide.paths.has_path | itinerary.keeps_place
            walked = locomotion.aligned_pace(walked, lag, guide.paths.look_ahead, has_path)
        walked = np.where(heading.gear < 0, -pace, walked)
        if self._vehicles:
            spare = np.where(heading.on_path, np.inf, itinerary.table.reaches[goal.visit] / 2)
            driven, curvature = self._vehicles.pursue(bearing, distance, spare, pace)
            driven = np.where(heading.gear, heading.gear * pace, driven)
            turn = np.where(self._vehicles.is_vehicle, curvature * (locomotion.eased(driven) * TICK), turn)
            turn = np.where(heading.gear, locomotion.turn(bearing), turn)
            walked = np.where(self._vehicles.is_vehicle, driven, walked)
        return walked, turn
