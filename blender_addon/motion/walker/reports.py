"""The events and warnings of walkers' moves, and the setting that would get one over an obstacle."""

import math
from collections.abc import Sequence

import numpy as np

from ..causes import Cause
from ..causes.mover import BarePlanet, NoFloor, OffCenter, Squeezed, StepTooHigh, TooSteep
from ..core.actor import Outcome
from ..core.events import EventKind
from ..core.view import View
from ..numeric.tables import take
from ..numeric.vectors import UP, Array, length, normalize
from .controller.ground import Ground
from .controller.move import Move
from .controller.slide import DesiredMove, Wall
from .controller.solid import RestPose
from .controller.stance import Stance
from .controller.stateful import Stateful
from .controller.surroundings import Space
from .steering.headway import Obstacle
from .steering.steering import Steering

_COOLDOWN = 0.5  # Seconds free of an obstacle, after which meeting it again is a new event.
_SHEER = 80  # Degrees. A steeper face is the side of a step, and not a slope.
_AHEAD = 0.7  # The cosine between a walker's heading and the normal of a wall that is ahead of it.
_INSET = 4  # Slacks into an obstacle at which its top is measured.


class Reports(Stateful):
    STATE = "_obstacles", "_last_touches", "_squeezed"

    def __init__(
        self, view: View, outcomes: Sequence[Outcome], rest: RestPose, ground: Ground, steering: Steering
    ) -> None:
        self._view = view
        self._outcomes = outcomes
        self._ground = ground
        self._steering = steering
        self._obstacles: dict[int, Obstacle] = {}
        self._last_touches: dict[tuple[int, str], float] = {}
        self._squeezed: set[int] = set()
        for row in np.flatnonzero(rest.aside).tolist():
            outcomes[row].warn(OffCenter(float(rest.aside[row])))

    def after_first_tick(self, stance: Stance, who: Array) -> None:
        """Warns of walkers with no ground. A foot over a crack takes one tick to find its edges."""
        shapes = self._view.shapes
        for row in np.flatnonzero(stance.floats & who).tolist():
            outcome = self._outcomes[row]
            bare = [name for name in outcome.actor.planet_names() if not shapes.colliders(shapes.core(name))]
            outcome.warn(BarePlanet(bare[0]) if bare else NoFloor())

    def take_obstacles(self) -> dict[int, Obstacle]:
        """Returns the part that each walker has run into since the last call, by row."""
        obstacles = self._obstacles
        self._obstacles = {}
        return obstacles

    def landed(self, rows: Array, stance: Stance) -> None:
        for row, *landing in zip(rows, stance.time, stance.floor, stance.feet, stance.normal, strict=True):
            self._report(EventKind.LAND, row, *landing)

    def moved(self, rows: Array, was: Stance, end: Space, desired: DesiredMove, move: Move) -> None:
        """Reports squeezes, and one event for each spell against an obstacle, however many bumps it has."""
        wall = move.slide.wall
        world = self._ground.world
        clock = self._view.clock
        for pick in np.flatnonzero((move.squeezer >= 0) & (end.time <= clock.end)).tolist():
            row = int(rows[pick])
            if row not in self._squeezed:
                self._squeezed.add(row)
                other = self._view.whole(world.name(move.squeezer[pick]))
                self._outcomes[row].warn(Squeezed(other, round(clock.frame(end.time[pick]))))
        for pick in np.flatnonzero((wall.collider >= 0) & desired.move[:, :2].any(axis=1)).tolist():
            row = int(rows[pick])
            now = end.time[pick]
            part = world.name(wall.collider[pick])
            self._obstacles[row] = Obstacle(part, bool(abs(wall.normal[pick, 1]) > _AHEAD))
            touch = row, self._view.whole(part)
            is_new = now - self._last_touches.get(touch, -np.inf) > _COOLDOWN
            if is_new and not self._steering.expects(row, part):
                time = was.time[pick] + (now - was.time[pick]) * wall.fraction[pick]
                self._blocked(
                    row,
                    time,
                    take(end, np.array([pick])),
                    take(wall, np.array([pick])),
                    desired.grounded[pick],
                )
            self._last_touches[touch] = now

    def _blocked(self, row: int, time: float, space: Space, wall: Wall, is_grounded: bool) -> None:
        self._report(EventKind.BLOCKED, row, time, wall.collider[0], space.world(wall.point)[0], None)
        if is_grounded and time <= self._view.clock.end and (remedy := self._remedy(row, space, wall)):
            self._outcomes[row].facts[:] = [remedy]

    def _remedy(self, row: int, space: Space, wall: Wall) -> Cause | None:
        """Returns what would take one walker up a slope, or up a step of about its own height at most."""
        rows = np.array([row])
        solids = take(self._ground.solids, rows)
        part = self._ground.world.name(wall.collider[0])
        normal = wall.normal[0]
        slope = math.ceil(round(math.degrees(math.atan2(length(normal[:2]), normal[2])), 2))
        if slope <= _SHEER:
            return TooSteep(math.radians(slope), part) if normal[2] < solids.steepest[0] else None
        highest = solids.reach[:, 1] + solids.step
        if wall.tops[0, 1] > highest[0]:
            return None
        inside = space.world((wall.point - normalize(normal * (1 - UP)) * _INSET * solids.slack) * (1 - UP))
        _, (height,) = self._ground.probe(rows, inside, space.axes[..., 2], highest, -solids.step, space.time)
        return StepTooHigh(self._view.round_up(height), part) if height > solids.step[0] else None

    def _report(
        self, kind: EventKind, row: int, time: float, collider: int, point: Array, normal: Array | None
    ) -> None:
        if time <= self._view.clock.end:
            other = self._view.whole(self._ground.world.name(collider))
            self._outcomes[row].report(kind, time, other, point, normal=normal)
