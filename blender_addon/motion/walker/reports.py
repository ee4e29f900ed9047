"""What walkers tell of their walks: events, warnings, and what would get them over an obstacle."""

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
from .controller.slide import Wall, Wish
from .controller.solid import RestPose
from .controller.stance import Stance
from .controller.surroundings import Frame
from .steering.inputs import Steering

_SPELL = 0.5  # Seconds free of an obstacle after which meeting it again is news.
_SHEER = 80  # Degrees. A steeper face is the side of a step, and not a slope.
_WITHIN = 4  # Slacks into an obstacle at which its top is measured.


class Reports:
    def __init__(
        self, view: View, outcomes: Sequence[Outcome], rest: RestPose, ground: Ground, steering: Steering
    ) -> None:
        self._view, self._outcomes, self._ground, self._steering = view, outcomes, ground, steering
        self._obstacles: dict[int, str] = {}
        self._scrapes: dict[tuple[int, str], float] = {}
        self._squeezed: set[int] = set()
        for row in np.flatnonzero(rest.aside).tolist():
            outcomes[row].warn(OffCenter(float(rest.aside[row])))

    def began(self, stance: Stance, who: Array) -> None:
        """After their first tick, by which a foot over a crack has found its edges."""
        for row in np.flatnonzero(stance.floats & who).tolist():
            outcome, view = self._outcomes[row], self._view
            bare = (
                name
                for name in outcome.actor.planet_names()
                if not view.shapes.colliders(view.shapes.core(name))
            )
            outcome.warn(next(map(BarePlanet, bare), NoFloor()))

    def take_obstacles(self) -> dict[int, str]:
        """The parts that some have run into since this was last asked."""
        obstacles, self._obstacles = self._obstacles, {}
        return obstacles

    def landed(self, rows: Array, stance: Stance) -> None:
        for row, *landing in zip(rows, stance.time, stance.floor, stance.feet, stance.normal, strict=True):
            self._report(EventKind.LAND, row, *landing)

    def moved(self, rows: Array, was: Stance, end: Frame, wish: Wish, move: Move) -> None:
        """One event for each spell against an obstacle, however often it bumps along it."""
        wall, world, clock = move.slide.wall, self._ground.world, self._view.clock
        for pick in np.flatnonzero((move.squeezer >= 0) & (end.time <= clock.end)).tolist():
            if (row := int(rows[pick])) not in self._squeezed:
                self._squeezed.add(row)
                other = self._view.whole(world.name(move.squeezer[pick]))
                self._outcomes[row].warn(Squeezed(other, round(clock.frame(end.time[pick]))))
        for pick in np.flatnonzero((wall.collider >= 0) & wish.move[:, :2].any(axis=1)).tolist():
            row, now = int(rows[pick]), end.time[pick]
            part = self._obstacles[row] = world.name(wall.collider[pick])
            spell = row, self._view.whole(part)
            if now - self._scrapes.get(spell, -np.inf) > _SPELL and not self._steering.expects(row, part):
                frame, met = take(end, np.array([pick])), take(wall, np.array([pick]))
                time = was.time[pick] + (now - was.time[pick]) * met.fraction[0]
                self._report(EventKind.BLOCKED, row, time, met.collider[0], frame.world(met.point)[0], None)
                if (
                    wish.grounded[pick]
                    and time <= clock.end
                    and (way := self._way_over(row, part, frame, met))
                ):
                    self._outcomes[row].facts[:] = [way]
            self._scrapes[spell] = now

    def _way_over(self, row: int, part: str, frame: Frame, wall: Wall) -> Cause | None:
        """What would take one walker up a slope, or a step that is about as high as itself at most."""
        solids, normal = take(self._ground.solids, rows := np.array([row])), wall.normal[0]
        slope = math.ceil(round(math.degrees(math.atan2(length(normal[:2]), normal[2])), 2))
        if slope <= _SHEER:
            return TooSteep(math.radians(slope), part) if normal[2] < solids.steepest[0] else None
        highest = solids.reach[:, 1] + solids.step
        if wall.tops[0, 1] > highest[0]:
            return None
        inside = frame.world((wall.point - normalize(normal * (1 - UP)) * _WITHIN * solids.slack) * (1 - UP))
        _, (height,) = self._ground.probe(rows, inside, frame.axes[..., 2], highest, -solids.step, frame.time)
        return StepTooHigh(self._view.round_up(height), part) if height > solids.step[0] else None

    def _report(
        self, kind: EventKind, row: int, time: float, collider: int, point: Array, normal: Array | None
    ) -> None:
        clock, outcome = self._view.clock, self._outcomes[row]
        if time <= clock.end:
            other = self._view.whole(self._ground.world.name(collider))
            outcome.report(kind, time, other, point, normal=normal)
