"""What walkers want to do on each tick: follow their keyed inputs, or make for a goal."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..core.actor import Actor, Outcome
from ..core.gravity import Gravity
from ..core.state import SimState
from ..core.track import Event
from ..numeric.spline import Spline, Splines
from ..numeric.vectors import ZERO, Array, angle, column, cross, dot, length, reject
from ..tolerances import TINY

if TYPE_CHECKING:
    from .law import Walker

_WITHIN_TICK = (np.arange(4) + 0.5) / 4  # An input is the mean of these, so no key at 120 fps is missed.


class Steering:
    def __init__(
        self,
        actors: Sequence["Actor[Walker]"],
        arena: SimState,
        gravity: Gravity,
        outcomes: Sequence[Outcome],
    ) -> None:
        self._clock, self._gravity, self._outcomes = arena.clock, gravity, outcomes
        self._speed, self._rate, self._reach = (
            column(actors, f"settings.{name}") for name in ("speed", "turn_rate", "reach")
        )
        self.take_inputs([(a.settings.throttle, a.settings.steer, a.settings.jump) for a in actors])
        control = column(actors, "settings.control")
        self._driven, self._follows = control == "DRIVE", control == "TARGET"
        self._loops = column(actors, "settings.use_loop")
        lists = [actor.goals() for actor in actors]
        self._goals = [
            arena.target(node, arena.unturned, collider=False) for nodes in lists for node in nodes
        ]
        self._paths = Splines([*(goal.path for goal in self._goals), Spline.still(ZERO)])
        self._lifespans = np.array([*((goal.since, goal.until) for goal in self._goals), (np.inf, np.inf)])
        self._counts = np.array([len(nodes) for nodes in lists])
        self._firsts, self._visited = np.cumsum(self._counts) - self._counts, np.zeros(len(actors), int)
        self._there = np.zeros(len(actors), bool)
        for row in np.flatnonzero(~self._driven & (self._counts == 0)).tolist():
            what = (
                ("choose a Target", "target")
                if self._follows[row]
                else ("choose a Route that has objects", "route")
            )
            outcomes[row].warnings.append(actors[row].notice(f"has nowhere to go: {what[0]}", what[1]))

    def take_inputs(self, inputs: Sequence[tuple[Spline, Spline, Spline]]) -> None:
        """Each walker's throttle, steer and jump."""
        self._inputs = Splines([spline for each in inputs for spline in each])

    def _current(self) -> Array:
        """Each walker's goal, or -1."""
        going = (self._counts > 0) & (self._follows | self._loops | (self._visited < self._counts))
        return np.where(going, self._firsts + self._visited % np.maximum(self._counts, 1), -1)

    def seeks(self, row: int, part: str) -> bool:
        goal = self._current()[row]
        return goal >= 0 and part in self._goals[goal].parts

    def inputs(
        self, feet: Array, ahead: Array, up: Array, times: Array, tick: float, against: Mapping[int, str]
    ) -> tuple[Array, Array, Array]:
        """The throttle, the angle to turn left, and whether to jump, in the tick that follows `times`."""
        moments = times.repeat(3) + _WITHIN_TICK[:, None] * tick
        keyed = self._inputs.at(np.tile(np.arange(moments.shape[1]), len(moments)), moments.ravel())
        throttle, steer, jump = keyed.clip(-1, 1).reshape(len(moments), -1, 3).mean(axis=0).T * self._driven
        turning = -steer * self._rate * tick
        if not self._goals:
            return throttle, turning, jump > 0.1

        goal = self._current()
        present = (self._lifespans[goal, 0] <= times) & (times <= self._lifespans[goal, 1])
        point = self._paths.at(goal, times)
        gap, centers = reject(point - feet, up), self._gravity.centers(times)
        distance = np.where(
            self._gravity.planetary,
            angle(feet - centers, point - centers) * length(feet - centers),
            length(gap),
        )
        there = present & (distance <= self._reach + 1e-4)
        there[[row for row, part in against.items() if self.seeks(row, part)]] = True
        for row in np.flatnonzero(there & ~self._there & (times <= self._clock.end)).tolist():
            name, frame = self._outcomes[row].actor.name, self._clock.frame(times[row])
            self._outcomes[row].events.append(
                Event("ARRIVE", frame, name, self._goals[goal[row]].name, feet[row])
            )
        self._visited += (there | (times > self._lifespans[goal, 1])) & ~self._follows
        # One that follows has arrived again only after falling well behind.
        stays = self._follows | (self._loops & (self._counts == 1))
        self._there = stays & (there | (self._there & (distance < 2 * self._reach + 4 * self._speed * tick)))

        error = np.arctan2(dot(cross(ahead, gap), up), dot(ahead, gap))
        # It slows until its turning circle is well inside the goal, or it would circle that for ever.
        bearing = np.where(np.abs(error) < np.pi / 2, np.abs(np.sin(error)), 1)
        pace = np.minimum(
            0.4 * self._rate * distance / np.maximum(bearing, 1e-6), (distance - self._reach) / tick
        )
        seeking = present & (distance > self._reach) & ~(there & ~self._follows)
        throttle = np.where(seeking, np.clip(pace / np.maximum(self._speed, TINY), 0, 1), throttle)
        turning = np.where(seeking, np.clip(error, -self._rate * tick, self._rate * tick), turning)
        return throttle, turning, jump > 0.1
