"""A walker's settings. The values of the choices are what files store."""

import math
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple, Self

import numpy as np

from ..core.actor import Needs, Settings
from ..core.performance import Acting, MarkLook
from ..node import Posable
from ..numeric.spline import Spline

TICK = 1 / 30
"""Seconds in one step of the simulation. Keys between two ticks are put back on the ground."""
_ROUNDING = 1e-5  # Properties have 32 bits.


class Control(Enum):
    DRIVE = 0
    TARGET = 1
    ROUTE = 2
    FLEE = 3
    FOLLOW = 4


class Stop(NamedTuple):
    """An object in a route. A curve is joined at its `time`, and the rest applies to its end."""

    name: str
    time: float = math.nan
    wait: float = 0.0
    use_facing: bool = False
    use_jump: bool = False
    is_curve: bool = False
    speed: float = 0.0
    """The speed on the way here, or 0 for the walker's own."""
    look_at: str = ""

    @property
    def is_directed(self) -> bool:
        return self.is_curve or self.halts or self.use_jump or not math.isnan(self.time)

    @property
    def halts(self) -> bool:
        return self.wait > 0 or self.use_facing


class Springs(NamedTuple):
    """A suspension. With no `travel` the body has none."""

    travel: float
    frequency: float
    damping: float


@dataclass(frozen=True, eq=False)
class Walker(Settings):
    control: Control
    route: tuple[Stop, ...]
    use_loop: bool
    reach: float
    throttle: Spline
    steer: Spline
    jump: Spline
    speeds: Spline
    """The Speed over time."""
    speed: float
    """The most that it ever is, that any mark asks for, or that a cue may have to slow it from."""
    turn_rate: float
    align_rate: float
    jump_height: float
    step_height: float
    max_slope: float
    use_pathfinding: bool
    personal_space: float
    acceleration: float
    tilt: float
    smoothing: float
    turn_radius: float
    wheels: tuple[Posable, ...]
    wheels_slide: bool
    """Whether the wheels can leave their places in the body. A connected bone cannot."""
    mirrored: frozenset[str]
    """The wheels that a modifier mirrors in another object, so that a pair is always level in that."""
    springs: Springs
    lean: float
    is_solid: bool
    priority: int
    flee_distance: float
    scatter: float
    acting: Acting

    def needs(self, start: float) -> Needs:
        curves = tuple(stop.name for stop in self.route if stop.is_curve)
        marks = tuple(MarkLook(stop.name, stop.look_at, stop.time, stop.wait) for stop in self.route)
        acting = self.acting._replace(marks=marks, loops=self.use_loop)
        goals = tuple(stop.name for stop in self.route)
        return Needs(
            goals, curves, posed=self.wheels, references=acting.seen, viewed=acting.seen, acting=acting
        )

    def delayed(self, seconds: float) -> Self:
        return replace(self, route=tuple(stop._replace(time=stop.time + seconds) for stop in self.route))

    def continues(self, earlier: Self) -> bool:
        return self.wheels == earlier.wheels

    @property
    def has_chassis(self) -> bool:
        """Whether the body is shown in another pose than that of its upright solid, or has wheels."""
        return bool(self.tilt or self.smoothing or self.wheels or self.springs.travel or self.lean)

    def braking(self, seconds: float) -> Self:
        idle = Spline.still(np.zeros(()))
        return replace(
            self,
            control=Control.DRIVE,
            route=(),
            throttle=idle,
            steer=idle,
            jump=idle,
            use_pathfinding=False,
            acceleration=self.speed / seconds,
        )

    @property
    def varies_speed(self) -> bool:
        """Whether its Speed is ever another than `speed`."""
        is_less = self.speeds.moves or self.speeds.at(np.zeros(1))[0] < self.speed * (1 - _ROUNDING)
        return bool(is_less) or any(stop.speed for stop in self.route)

    @property
    def is_vehicle(self) -> bool:
        """Whether the walker cannot step sideways."""
        return bool(self.turn_radius or self.wheels or self.springs.travel)

    @property
    def is_directed(self) -> bool:
        """Whether the walker has more to heed than a straight line to each goal."""
        heeds = self.use_pathfinding or self.personal_space or self.acceleration or self.turn_radius
        heeds = heeds or self.springs.travel
        return bool(heeds) or self.control is Control.FOLLOW or any(stop.is_directed for stop in self.route)
