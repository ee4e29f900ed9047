"""A walker's settings. The values of the choices are what files store."""

import math
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple, Self

import numpy as np

from ..core.actor import Needs, Settings
from ..numeric.spline import Spline

TICK = 1 / 30
"""Seconds in one step of the simulation. Keys between two ticks are put back on the ground."""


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


class Acting(NamedTuple):
    """What a walker's rig does on top of its cycles. None of it changes the walk."""

    plants: bool = False
    feet: str = ""
    look_at: str = ""
    head_bone: str = ""
    flinches: bool = False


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
    """The most that it ever is, or that any mark asks for."""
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
    wheels: tuple[str, ...]
    flee_distance: float
    scatter: float
    acting: Acting

    def needs(self, start: float) -> Needs:
        curves = tuple(stop.name for stop in self.route if stop.is_curve)
        seen = tuple(
            dict.fromkeys(filter(None, (self.acting.look_at, *(stop.look_at for stop in self.route))))
        )
        reacts = bool(seen) or self.acting.flinches
        return Needs(
            tuple(stop.name for stop in self.route),
            curves,
            posed=self.wheels,
            references=seen,
            viewed=seen,
            acts=reacts or self.acting.plants,
            reacts=reacts,
        )

    def delayed(self, seconds: float) -> Self:
        return replace(self, route=tuple(stop._replace(time=stop.time + seconds) for stop in self.route))

    def continues(self, earlier: Self) -> bool:
        return (self.tilt, self.smoothing, self.wheels) == (earlier.tilt, earlier.smoothing, earlier.wheels)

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
    def is_directed(self) -> bool:
        """Whether the walker has more to heed than a straight line to each goal."""
        heeds = self.use_pathfinding or self.personal_space or self.acceleration or self.turn_radius
        return bool(heeds) or self.control is Control.FOLLOW or any(stop.is_directed for stop in self.route)
