"""One tick of a batch of walkers, step by step: steer, ride, move the solids, and record.

The tables have a row for each walker. `rows` picks walkers from the whole crowd, and `picks` from `rows`. No
step changes a table that it is given, since `take_or_all` may have given it the original.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..collision.neighborhood import Neighborhood
from ..core.actor import Actor, Outcome, Wait
from ..core.view import View
from ..numeric.quaternions import yaw_matrices
from ..numeric.tables import merged, take, take_or_all
from ..numeric.vectors import Array, dot, length, transform_vector
from ..tolerances import INSTANT
from ..work import Work
from .controller import kinematics
from .controller.ground import Ground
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
from .settings import TICK, Walker
from .steering.inputs import Inputs, Steering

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
    """Walkers that are stepped together. Peers share a clock, and any other's begins at its own start."""

    STATE = "ticks", "stance", "steering", "reports", "_upright", "_history", "_on_plain_ground"

    def __init__(self, actors: Sequence[Actor[Walker]], view: View) -> None:
        self.actors = actors
        self.rest = measure(actors, view)
        self.ground = Ground(actors, view, self.rest.solids)
        self.outcomes_so_far = [Outcome(actor) for actor in actors]
        """The outcomes, with the events and warnings so far."""
        self._clock = view.clock
        self._gravity = self.rest.gravity(actors, view)
        self._upright = Upright(self._gravity, self.rest.solids)
        self._neighborhood = Neighborhood(self.ground.world, self.ground.masks)
        walkers = [actor.settings for actor in actors]
        self._speed = np.array([walker.speed for walker in walkers])
        self._jump_height = np.array([walker.jump_height for walker in walkers])
        self._align_rate = np.array([walker.align_rate for walker in walkers])
        self._chassis = {
            row: Chassis(actors[row], row, self.rest, self.ground, view)
            for row, walker in enumerate(walkers)
            if walker.tilt or walker.smoothing or walker.wheels
        }
        axles = np.zeros(len(actors))
        axles[list(self._chassis)] = [chassis.axle for chassis in self._chassis.values()]
        self.steering = Steering(actors, view, self._gravity, self.ground, axles, self.outcomes_so_far)
        self.reports = Reports(view, self.outcomes_so_far, self.rest, self.ground, self.steering)

        starts = np.array([actor.start for actor in actors])
        self.ticks = 0
        self._epoch = np.full(len(actors), starts.min()) if actors[0].law.waits_for is Wait.PEERS else starts
        self._first_tick = np.ceil((starts - self._epoch) / TICK - INSTANT).astype(int)
        self.stance = Stance.at_rest(self.rest, self._gravity, starts)
        self._history = History(self.stance)
        self.ground.stand(self.stance, self._gravity)
        self._on_plain_ground = np.zeros(len(actors), bool)
        """Whether each walker ended its last move on still ground, with no obstacle near."""

    @property
    def now(self) -> Array:
        """The time on each walker's clock. A peer that has not started yet has a later time in its stance."""
        return self._epoch + self.ticks * TICK

    def tick(self) -> Work[None]:
        begun = self._first_tick <= self.ticks
        obstacles = self.reports.take_obstacles()
        inputs = yield from self.steering.inputs(self.stance, obstacles, begun, self.ticks)
        pending = begun.copy()
        pending[self._cross_open_ground(inputs)] = False
        if pending.any():
            yield from self._move_in_substeps(inputs, pending)
        self.reports.after_first_tick(self.stance, self._first_tick == self.ticks)
        self.ticks += 1

    def skip(self, ticks: int) -> None:
        """Lets ticks pass in which nothing changes."""
        rows = np.flatnonzero(self._first_tick < self.ticks)
        times = self._epoch[rows] + (self.ticks + np.arange(1, ticks + 1))[:, None] * TICK
        self._history.hold(rows, times)
        self.ticks += ticks
        self.stance = self.stance._replace(time=np.maximum(self.stance.time, self.now))

    def outcomes(self) -> list[Outcome]:
        """Returns the outcomes of the walk so far."""
        self.steering.conclude(self.stance)
        walks = self._history.walks(self.rest, self._clock, self.ground, self._gravity.is_irregular)
        for row, (outcome, walk) in enumerate(zip(self.outcomes_so_far, walks, strict=True)):
            chassis = self._chassis.get(row)
            outcome.outputs = chassis.outputs(walk) if chassis else {outcome.actor.name: walk.output}
        return self.outcomes_so_far

    def _cross_open_ground(self, inputs: Inputs) -> Array:
        """Moves the walkers that have only open ground before them, and returns their rows."""
        if not len(rows := np.flatnonzero(self._on_plain_ground & ~inputs.jump)):
            return rows
        was = take_or_all(self.stance, rows)
        until = self._epoch[rows] + (self.ticks + 1) * TICK
        stride = inputs.throttle[rows] * self._speed[rows] * TICK
        desired = kinematics.walk(was, was.axes, stride, inputs.turn[rows], inputs.aside[rows])
        solids = take_or_all(self._upright.solids, rows)
        ground = find_open_ground(self._neighborhood, rows, solids, was.space, until, desired)
        if not len(picks := np.flatnonzero(ground.collider >= 0)):
            return picks
        end = was.space._replace(time=until)
        step = take_or_all(_Substep(rows, was, end, desired, stride, was.rise), picks)
        ground = take_or_all(ground, picks)
        stance = self._moved(step, step.desired.move, step.desired.turn, ground)
        self._commit(step.rows, stance, np.ones(len(picks), bool), np.zeros(len(picks), bool))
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
        self._commit(step.rows, stance, move.footing.plumb & stance.is_standing, move.near_obstacle)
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
        self._history.land(rows[keyed], take(touching, keyed))
        # A walker that only finds the ground on its first tick has not fallen.
        fell = (was.rise != 0) | (drop > self.rest.solids.slack[rows]) | (self.ticks > self._first_tick[rows])
        self.reports.landed(rows[fell], take(touching, np.flatnonzero(fell)))

    def _commit(self, rows: Array, stance: Stance, plumb: Array, near_obstacle: Array) -> None:
        """Makes a stance the present one. `plumb` is whether each walker stands on what is under its feet."""
        self.stance = merged(self.stance, rows, stance._replace(is_perched=stance.is_standing & ~plumb))
        on_still_ground = plumb.copy()
        on_still_ground[plumb] = ~self.ground.world.moves[stance.floor[plumb]]
        if not self._gravity.uniform.turns:
            is_plain = on_still_ground & ~near_obstacle & ~self._gravity.is_irregular[rows]
            self._on_plain_ground[rows] = is_plain
        # A point has no foot to rest on an edge, so it is shown on whatever is just under it.
        on_ground = plumb | (self.rest.is_point[rows] & stance.is_standing)
        self._history.add(rows, stance, on_ground, on_still_ground, near_obstacle)
