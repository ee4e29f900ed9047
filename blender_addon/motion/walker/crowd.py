"""One tick of a batch of walkers, step by step: steer, ride, move the solids, and record.

The tables have a row for each walker. `rows` picks walkers from the whole crowd, and `picks` from `rows`. No
step changes a table that it is given, since `take_or_all` may have given it the original.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..collision.neighborhood import Neighborhood
from ..core.actor import Actor, Outcome
from ..core.notes import PlannedPaths
from ..core.view import View
from ..numeric.quaternions import yaw_matrices
from ..numeric.tables import merged, take, take_or_all
from ..numeric.vectors import Array, dot, length, reject, transform_vector
from ..tolerances import INSTANT
from ..work import Work
from .controller import kinematics
from .controller.ground import Ground
from .controller.momentum import Momentum
from .controller.move import Move, advance
from .controller.open_ground import find_open_ground
from .controller.slide import DesiredMove
from .controller.solid import measure
from .controller.stance import Stance
from .controller.stateful import Stateful
from .controller.surroundings import Space, Support, survey
from .controller.upright import Upright
from .finishing.chassis import Chassis
from .finishing.history import History
from .reports import Reports
from .route.roster import Roster
from .settings import TICK, Walker
from .steering.inputs import Inputs
from .steering.steering import Steering

_SHORTEST_SUBSTEP = 1 / 64  # A fraction of a tick. Keys can be no closer.


class _Substep(NamedTuple):
    """A tick, or a part of one, as some walkers intend it."""

    rows: Array
    stance: Stance
    end: Space
    """Where the ground would carry each walker."""
    desired: DesiredMove
    stride: Array
    rise: Array
    """The speed upward at the start, after any jump."""


class Crowd(Stateful):
    """Walkers that are stepped together. `actors` has the phase in each row."""

    STATE = "ticks", "stance", "steering", "reports", "_upright", "_momentum", "_history", "_on_plain_ground"

    def __init__(self, walkers: Sequence[Actor[Walker]], view: View, decks: Mapping[str, str]) -> None:
        self.roster = roster = Roster(walkers, decks)
        self.actors = actors = roster.phases
        self.rest = measure(roster.bodies, view)
        self.ground = Ground(actors, view, self.rest.solids, decks)
        self.outcomes_so_far = [Outcome(actor) for actor in actors]
        """The outcomes, with the events and warnings so far."""
        self._clock = view.clock
        self._gravity = self.rest.gravity(roster.bodies, view)
        self._upright = Upright(self._gravity, self.rest.solids)
        self._neighborhood = Neighborhood(self.ground.world, self.ground.masks)
        settings = [actor.settings for actor in actors]
        self._speed = np.array([walker.speed for walker in settings])
        self._jump_height = np.array([walker.jump_height for walker in settings])
        self._align_rate = np.array([walker.align_rate for walker in settings])
        has_springs = any(walker.springs.travel for walker in settings)
        self._momentum = Momentum(settings, self.rest.solids) if has_springs else None
        self._chassis = {
            row: Chassis(actors[row], row, self.rest, self.ground, self._gravity, view)
            for row, actor in enumerate(walkers)
            if any(phase.settings.has_chassis for phase in actor.with_sequels)
        }
        axles = np.zeros(len(actors))
        axles[list(self._chassis)] = [chassis.axle for chassis in self._chassis.values()]
        axles = axles[roster.walker]
        self.steering = Steering(roster, view, self._gravity, self.ground, axles, self.outcomes_so_far)
        self.reports = Reports(view, self.outcomes_so_far, self.rest, self.ground, self.steering)

        self.ticks = 0
        self._epoch = roster.epoch
        self._first_tick = roster.first_tick
        self.stance = Stance.at_rest(self.rest, self._gravity, roster.starts[roster.walker])
        self._history = History(take(self.stance, np.arange(roster.count)))
        self.ground.stand(self.stance, self._gravity)
        self._history.note_floors(self.stance.floor[: roster.count])
        self.stance = self.stance._replace(time=roster.starts.copy())
        self._on_plain_ground = np.zeros(len(actors), bool)
        """Whether each walker ended its last move on still ground, where the next may meet no obstacle."""

    @property
    def now(self) -> Array:
        """The time on each walker's clock. A peer that has not started yet has a later time in its stance."""
        return self._epoch + self.ticks * TICK

    def tick(self) -> Work[None]:
        roster = self.roster
        begun = roster.walking(self.ticks)
        obstacles = self.reports.take_obstacles()
        if roster.has_cues:
            self._take_cues()
        if begun.any():
            inputs = yield from self.steering.inputs(self.stance, obstacles, begun, self.ticks)
            if roster.has_cues and len(rows := roster.entering(self.ticks)):
                # A peer that is already under way makes up for the time that it waits for its first tick.
                inputs = inputs._replace(throttle=inputs.throttle.copy())
                inputs.throttle[rows] *= 1 + (self.now - roster.starts)[rows] / TICK
            pending = begun.copy()
            pending[self._cross_open_ground(inputs, begun)] = False
            if pending.any():
                yield from self._move_in_substeps(inputs, pending)
        self.reports.after_first_tick(self.stance, self._first_tick == self.ticks)
        self.ticks += 1

    def _take_cues(self) -> None:
        """Gives the rows that begin on this tick the motion of the phases before them."""
        for row in self.roster.entering(self.ticks).tolist():
            self._enter(row)
        for old, new in self.roster.handovers(self.ticks):
            self.stance = merged(self.stance, np.array([new]), take(self.stance, np.array([old])))
            self._upright.hand_over(old, new)
            self.steering.hand_over(old, new)
            if self._momentum:
                self._momentum.hand_over(old, new)
        self.steering.call_roll(self.ticks)

    def _enter(self, row: int) -> None:
        """Starts a walker with the velocity that another law has left it."""
        actor = self.actors[row]
        assert actor.state
        rows = np.array([row])
        stance = take(self.stance, rows)
        velocity = actor.state.velocity[None] * actor.inherit
        if stance.is_standing[0]:
            place = self.ground.carried(stance.floor, stance.feet, stance.time, stance.time + TICK)
            velocity = velocity - (place - stance.feet) / TICK * actor.inherit
        pace = dot(velocity, stance.ahead)
        if stance.is_airborne[0]:
            pace = pace.clip(0, actor.settings.speed)
            drift = reject(velocity, stance.up) - stance.ahead * pace[:, None]
            self.stance = merged(
                self.stance, rows, stance._replace(rise=dot(velocity, stance.up), drift=drift)
            )
        self.steering.set_pace(row, float(pace[0]))

    def skip(self, ticks: int) -> None:
        """Lets ticks pass in which nothing changes."""
        rows = np.flatnonzero(self.roster.walking(self.ticks - 1))
        times = self._epoch[rows] + (self.ticks + np.arange(1, ticks + 1))[:, None] * TICK
        self._history.hold(self.roster.walker[rows], times)
        self.ticks += ticks
        self.stance = self.stance._replace(time=np.maximum(self.stance.time, self.now))

    def outcomes(self) -> list[Outcome]:
        """Returns an outcome for each walker's whole walk so far."""
        roster = self.roster
        self.steering.conclude(self.stance)
        firsts = np.arange(roster.count)
        walks = self._history.walks(self.rest, self._clock, self.ground, self._gravity.is_irregular[firsts])
        outcomes = self.outcomes_so_far[: roster.count]
        for row, (outcome, walk) in enumerate(zip(outcomes, walks, strict=True)):
            chassis = self._chassis.get(row)
            outcome.outputs = chassis.outputs(walk) if chassis else {outcome.actor.name: walk.output}
        for first, later in zip(
            roster.walker[roster.count :], self.outcomes_so_far[roster.count :], strict=True
        ):
            _add_sequel(outcomes[first], later)
        return outcomes

    def _cross_open_ground(self, inputs: Inputs, begun: Array) -> Array:
        """Moves the walkers that have only open ground before them, and returns their rows."""
        if not len(rows := np.flatnonzero(self._on_plain_ground & ~inputs.jump & begun)):
            return rows
        was = take_or_all(self.stance, rows)
        until = self._epoch[rows] + (self.ticks + 1) * TICK
        stride = inputs.throttle[rows] * self._speed[rows] * TICK
        desired = kinematics.walk(was, was.axes, stride, inputs.turn[rows], inputs.aside[rows])
        solids = take_or_all(self._upright.solids, rows)
        footing = find_open_ground(self._neighborhood, rows, solids, was.space, until, desired)
        if not len(picks := np.flatnonzero(footing.support.collider >= 0)):
            return picks
        end = was.space._replace(time=until)
        step = take_or_all(_Substep(rows, was, end, desired, stride, was.rise), picks)
        footing = take_or_all(footing, picks)
        stance = self._moved(step, step.desired.move, step.desired.turn, footing.support)
        self._commit(step, stance, footing.plumb, near_obstacle=~footing.plumb)  # An edge is under the foot.
        return step.rows

    def _move_in_substeps(self, inputs: Inputs, pending: Array) -> Work[None]:
        """Moves walkers through the tick. A substep is halved where one straight move is too coarse."""
        done = np.where(pending, 0.0, 1.0)
        fraction = np.ones(len(done))
        while len(rows := np.flatnonzero(done < 1)):
            step = self._intend(rows, take_or_all(inputs, rows), done[rows], fraction[rows])
            moved = self._attempt(step, may_refuse=fraction[rows] > _SHORTEST_SUBSTEP)
            fraction[rows[~moved]] /= 2
            rows = rows[moved]
            done[rows] += fraction[rows]
            doubles = done[rows] % (2 * fraction[rows]) == 0  # Twice that would still end with the tick.
            fraction[rows[doubles]] *= 2
            yield None

    def _intend(self, rows: Array, inputs: Inputs, done: Array, fraction: Array) -> _Substep:
        """Returns how walkers would ride, walk, jump and fall in a `fraction` of the tick, if unhindered."""
        stance = take_or_all(self.stance, rows)
        gravity = self._gravity.take(rows)
        standing = stance.is_standing
        seconds = fraction * TICK
        until = self._epoch[rows] + (self.ticks + done + fraction) * TICK
        end = kinematics.ride(self.ground.world, stance, gravity, until)
        stride = inputs.throttle * self._speed[rows] * seconds
        desired = kinematics.walk(stance, end.axes, stride, inputs.turn * fraction, inputs.aside * fraction)

        # A walker that leaves the ground keeps the speed with which that lifted it.
        lift = np.where(standing, dot(end.feet - stance.feet, end.axes[..., 2]) / seconds, 0)
        jumps = inputs.jump & (done == 0) & standing & (self._jump_height[rows] + inputs.jump_speed > 0)
        aloft = jumps | ~standing
        if not aloft.any():
            return _Substep(rows, stance, end, desired, stride, lift)
        strength = gravity.strength(stance.time)
        push = np.where(
            inputs.jump_speed > 0, inputs.jump_speed, np.sqrt(2 * strength * self._jump_height[rows])
        )
        in_air = np.where(inputs.jump_speed != 0, inputs.jump_speed, stance.rise)
        rise = np.where(standing, lift + np.where(jumps, push, 0), in_air)
        height = np.where(stance.floats, 0, (rise - lift - strength * seconds / 2) * seconds)
        return _Substep(rows, stance, end, kinematics.fly(desired, aloft, height, gravity, end), stride, rise)

    def _attempt(self, step: _Substep, may_refuse: Array) -> Array:
        """Moves the walkers for which the substep is short enough, and returns a mask of them."""
        solids = take_or_all(self._upright.solids, step.rows)
        around = survey(self._neighborhood, step.rows, solids, step.stance.space, step.end, step.desired.move)
        moved = (around.bend <= solids.leeway) | ~may_refuse
        if len(picks := np.flatnonzero(moved)):
            step = take_or_all(step, picks)
            move = advance(around.take(picks), step.desired)
            accepted = ~(move.slide.needs_substep & may_refuse[picks])
            moved[picks] = accepted
            if len(picks := np.flatnonzero(accepted)):
                self._apply(take_or_all(step, picks), take(move, picks))
        return moved

    def _apply(self, step: _Substep, move: Move) -> None:
        """Makes the controller's move: updates the velocities, lands, turns upright, records and reports."""
        was = step.stance
        slid = move.slide
        seconds = step.end.time - was.time
        stance = self._moved(step, slid.move, slid.turn, move.footing.support)
        strength = self._gravity.strength(self.stance.time)[step.rows]
        rise = np.where(step.desired.grounded, step.rise, step.rise - strength * seconds)
        rise = np.where(slid.ducked, np.minimum(rise, 0), rise)
        drift = np.where(was.is_standing[:, None], (step.end.feet - was.feet) / seconds[:, None], was.drift)
        stance = stance._replace(
            rise=np.where(slid.stalled, 0, rise),
            drift=kinematics.level_drift(drift, step.end.axes[..., 2], stance.up),
            floats=was.floats & stance.is_airborne,
        )
        if len(picks := np.flatnonzero(stance.is_standing & was.is_airborne & ~was.floats)):
            self._land(take(step, picks), take(move, picks), take(stance, picks), strength[picks])
        stance = self._upright.turn_over(step.rows, stance)
        self._commit(step, stance, move.footing.plumb, move.near_obstacle)
        self.reports.moved(step.rows, was, step.end, step.desired, move)

    def _moved(self, step: _Substep, move: Array, turn: Array, support: Support) -> Stance:
        """Returns the stance after a move and a turn from the end of the ride, and down onto any support."""
        was = step.stance
        end = step.end
        standing = support.collider >= 0
        move = move.copy()
        move[:, 2] = np.where(standing, support.height, move[:, 2])
        feet = end.world(move)
        axes = end.axes @ yaw_matrices(turn)
        if self._gravity.planetary.any():
            axes = self._upright.axes(step.rows, feet, axes, end.time)
        climb = np.where(step.desired.grounded, move[:, 2], 0)
        walked = np.minimum(np.hypot(length(move[:, :2]), climb), np.abs(step.stride))
        return was._replace(
            time=end.time,
            feet=feet,
            axes=axes,
            top=kinematics.lean(was.top, axes[..., 2], self._align_rate[step.rows], end.time - was.time),
            distance=was.distance + np.copysign(walked, step.stride),
            turned=was.turned + turn,
            climbed=was.climbed + np.where(standing, climb, 0),
            floor=support.collider,
            facet=support.triangle,
            normal=transform_vector(end.axes, support.normal),
        )

    def _land(self, step: _Substep, move: Move, stance: Stance, strength: Array) -> None:
        """Keys and reports the moment within a substep at which falling walkers meet the ground."""
        rows = step.rows
        was = step.stance
        drop = -move.footing.support.height
        touching, seconds = kinematics.touch_down(was, stance, step.rise, drop, strength)
        # Beside an obstacle, only the straight line to the end of the substep is known to be free.
        is_between = (seconds > INSTANT) & (seconds < stance.time - was.time - INSTANT)
        keyed = np.flatnonzero(is_between & ~move.near_obstacle)
        self._history.land(self.roster.walker[rows[keyed]], take(touching, keyed))
        # A walker that only finds the ground on its first tick has not fallen.
        fell = (was.rise != 0) | (drop > self.rest.solids.slack[rows]) | (self.ticks > self._first_tick[rows])
        self.reports.landed(rows[fell], take(touching, np.flatnonzero(fell)))

    def _take_off(self, momentum: Momentum, step: _Substep, stance: Stance, plumb: Array) -> Stance:
        """Returns the stance with sprung walkers in the air, if their momentum takes them there."""
        strength = self._gravity.strength(self.stance.time)[step.rows]
        stance, leaves = momentum.carry(
            step.rows, step.stance, step.end, step.desired, stance, plumb, strength
        )
        for pick in np.flatnonzero(leaves).tolist():
            level = step.desired.move[pick, 1] / (step.end.time - step.stance.time)[pick]
            self.steering.set_pace(step.rows[pick], level)
        return stance

    def _commit(self, step: _Substep, stance: Stance, plumb: Array, near_obstacle: Array) -> None:
        """Makes a stance the present one. `plumb` is whether each walker stands on what is under its feet."""
        rows = step.rows
        if self._momentum:
            stance = self._take_off(self._momentum, step, stance, plumb)
        standing = stance.is_standing
        plumb = plumb & standing
        is_perched = standing & ~plumb
        self.stance = merged(self.stance, rows, stance._replace(is_perched=is_perched))
        is_still = standing.copy()
        is_still[standing] = ~self.ground.world.moves[stance.floor[standing]]
        if not self._gravity.uniform.turns:
            # What is near a perched walker may be only the riser of its own tread.
            is_clear = np.where(is_perched, self.rest.solids.is_round[rows], ~near_obstacle)
            self._on_plain_ground[rows] = is_still & is_clear & ~self._gravity.is_irregular[rows]
        # A point has no foot to rest on an edge, so it is shown on whatever is just under it.
        on_ground = plumb | (self.rest.is_point[rows] & standing)
        self._history.add(self.roster.walker[rows], stance, on_ground, plumb & is_still, near_obstacle)


def _add_sequel(outcome: Outcome, later: Outcome) -> None:
    """Adds to a walker's outcome what a later row of it has reported."""
    outcome.events += later.events
    outcome.warnings += later.warnings
    outcome.facts = later.facts
    outcome.cue = later.cue
    paths = [*(outcome.get(PlannedPaths) or ()), *(later.get(PlannedPaths) or ())]
    outcome.notes |= later.notes
    outcome.note(PlannedPaths(paths))
