"""What walkers want to do on each tick: follow their keyed inputs, or make for a goal."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..causes import EmptyRoute, NoGoal, OtherFloor
from ..core.actor import Actor, Outcome
from ..core.events import EventKind, SimEvent
from ..core.gravity import Gravity
from ..core.view import View
from ..numeric.spline import Spline, Splines
from ..numeric.vectors import ZERO, Array, angle, cross, dot, length, reject
from ..tolerances import FAR, TINY
from .ground import Ground
from .settings import TICK, Control, Walker
from .stance import Stance

_WITHIN_TICK = (np.arange(4) + 0.5) / 4  # An input is the mean of these, so no key at 120 fps is missed.
_PRESSED = 0.1  # The mean of a jump's input that counts: any one of those moments.
_THERE = 1e-4  # A walker slows to stop exactly at its reach, and rounding may leave it this short.
_BEHIND = 4  # Ticks' walk beyond twice its reach, after which one that follows can arrive again.
_CIRCLE = 0.4  # Of the distance to its goal. With a wider turning circle it would go round that for ever.
_DEAD_AHEAD = 1e-6  # The sine of a bearing that needs no turn.


class Inputs(NamedTuple):
    """For one tick. `turn` is an angle to the left."""

    throttle: Array
    turn: Array
    jump: Array


class Steering:
    def __init__(
        self,
        actors: Sequence[Actor[Walker]],
        view: View,
        gravity: Gravity,
        ground: Ground,
        outcomes: Sequence[Outcome],
    ) -> None:
        self._clock, self._gravity, self._ground, self._outcomes = view.clock, gravity, ground, outcomes
        walkers = [actor.settings for actor in actors]
        self._speed, self._rate, self._reach = np.array([(w.speed, w.turn_rate, w.reach) for w in walkers]).T
        self._driven = np.array([walker.control is Control.DRIVE for walker in walkers])
        self.take_inputs([(walker.throttle, walker.steer, walker.jump) for walker in walkers])
        self._follows = np.array([walker.control is Control.TARGET for walker in walkers])
        self._loops = np.array([walker.use_loop for walker in walkers])
        lists = [actor.goals() for actor in actors]
        self._goals = [view.at_rest.target(node, on_surface=False) for nodes in lists for node in nodes]
        self._paths = Splines([*(goal.path for goal in self._goals), Spline.still(ZERO)])
        self._lifespans = np.array([*((goal.since, goal.until) for goal in self._goals), (np.inf, np.inf)])
        self._counts = np.array([len(nodes) for nodes in lists])
        self._firsts, self._visited = np.cumsum(self._counts) - self._counts, np.zeros(len(actors), int)
        self._there = np.zeros(len(actors), bool)
        for row in np.flatnonzero(~self._driven & (self._counts == 0)).tolist():
            outcomes[row].warn(NoGoal() if self._follows[row] else EmptyRoute())

    def take_inputs(self, inputs: Sequence[tuple[Spline, Spline, Spline]]) -> None:
        """Each walker's throttle, steer and jump."""
        self._inputs = Splines(splines := [spline for each in inputs for spline in each])
        self._steady = None if any(each.moves for each in splines) else self._keyed(np.zeros(len(inputs)))

    def _current(self) -> Array:
        """Each walker's goal, or -1."""
        going = (self._counts > 0) & (self._follows | self._loops | (self._visited < self._counts))
        return np.where(going, self._firsts + self._visited % np.maximum(self._counts, 1), -1)

    def seeks(self, row: int, part: str) -> bool:
        goal = self._current()[row]
        return goal >= 0 and part in self._goals[goal].parts

    def inputs(self, stance: Stance, against: Mapping[int, str]) -> Inputs:
        """For the next tick. `against` has the parts that some walkers have run into."""
        feet, ahead, up, times = stance.feet, stance.ahead, stance.up, stance.time
        keyed = self._steady or self._keyed(times)
        if not self._goals:
            return keyed
        goal = self._current()
        point = self._paths.at(goal, times)
        gap = reject(point - feet, up)
        distance = self._distances(feet, point, gap, times)
        present = (self._lifespans[goal, 0] <= times) & (times <= self._lifespans[goal, 1])
        there = present & (distance <= self._reach + _THERE)
        there[self._on_other_floors(np.flatnonzero(there & ~self._there), stance, goal, point)] = False
        there[[row for row, part in against.items() if self.seeks(row, part)]] = True
        self._arrive(there, goal, feet, distance, times)
        seeking = present & (distance > self._reach) & ~(there & ~self._follows)
        throttle, turn = self._seek(np.arctan2(dot(cross(ahead, gap), up), dot(ahead, gap)), distance)
        return Inputs(
            np.where(seeking, throttle, keyed.throttle), np.where(seeking, turn, keyed.turn), keyed.jump
        )

    def _keyed(self, times: Array) -> Inputs:
        moments = times.repeat(3) + _WITHIN_TICK[:, None] * TICK
        keyed = self._inputs.at(np.tile(np.arange(moments.shape[1]), len(moments)), moments.ravel())
        throttle, steer, jump = keyed.clip(-1, 1).reshape(len(moments), -1, 3).mean(axis=0).T * self._driven
        return Inputs(throttle, -steer * self._rate * TICK, jump > _PRESSED)

    def _distances(self, feet: Array, point: Array, gap: Array, times: Array) -> Array:
        """Along the ground, which on a planet is round it."""
        centers = self._gravity.centers(times)
        arcs = angle(feet - centers, point - centers) * length(feet - centers)
        return np.where(self._gravity.planetary, arcs, length(gap))

    def _on_other_floors(self, rows: Array, stance: Stance, goal: Array, point: Array) -> Array:
        """Of some that are plumb with their goals, those whose goals stand on ground out of their reach."""
        if not len(rows):
            return rows
        solids, up = self._ground.solids, stance.up[rows]
        within = (np.maximum(solids.reach[:, 1], solids.step) + self._reach)[rows]
        line = solids.knee[rows], np.full(len(rows), FAR), stance.time[rows]
        hits, height = self._ground.probe(rows, point[rows], up, *line)
        height += dot(point[rows] - stance.feet[rows], up)
        apart = (np.abs(height) > within) & (np.abs(dot(point[rows] - stance.feet[rows], up)) > within)
        others = []
        for pick in np.flatnonzero(apart & (hits.collider >= 0)).tolist():
            row, floor = int(rows[pick]), self._ground.world.name(hits.collider[pick])
            if not self.seeks(row, floor):
                others.append(row)
                if stance.floor[row] >= 0 and stance.time[row] <= self._clock.end:
                    self._outcomes[row].warn(OtherFloor(self._goals[goal[row]].name, floor))
        return np.array(others, int)

    def _arrive(self, there: Array, goal: Array, feet: Array, distance: Array, times: Array) -> None:
        """Reports those that have just got `there`, and moves each route on."""
        for row in np.flatnonzero(there & ~self._there & (times <= self._clock.end)).tolist():
            outcome, frame, other = (
                self._outcomes[row],
                self._clock.frame(times[row]),
                self._goals[goal[row]].name,
            )
            outcome.events.append(SimEvent(EventKind.ARRIVE, frame, outcome.actor.name, other, feet[row]))
        self._visited += (there | (times > self._lifespans[goal, 1])) & ~self._follows
        stays = self._follows | (self._loops & (self._counts == 1))
        close = distance < 2 * self._reach + _BEHIND * self._speed * TICK
        self._there = stays & (there | (self._there & close))

    def _seek(self, bearing: Array, distance: Array) -> tuple[Array, Array]:
        """The throttle and turn for a goal. It slows for a tight turn, and to stop at its reach."""
        aside = np.where(np.abs(bearing) < np.pi / 2, np.abs(np.sin(bearing)), 1)
        turning = _CIRCLE * self._rate * distance / np.maximum(aside, _DEAD_AHEAD)
        pace = np.minimum(turning, (distance - self._reach) / TICK)
        throttle = np.clip(pace / np.maximum(self._speed, TINY), 0, 1)
        return throttle, np.clip(bearing, -self._rate * TICK, self._rate * TICK)
