"""A walker's settings. The values of the choices are what files store."""

from dataclasses import dataclass
from enum import Enum

from ..core.actor import Settings
from ..numeric.spline import Spline

TICK = 1 / 30
"""Seconds in a walker's step. Keys between two are put back on the ground."""


class Control(Enum):
    DRIVE = 0
    TARGET = 1
    ROUTE = 2


@dataclass(frozen=True, eq=False)
class Walker(Settings):
    control: Control
    route: tuple[str, ...]
    use_loop: bool
    reach: float
    throttle: Spline
    steer: Spline
    jump: Spline
    speed: float
    turn_rate: float
    align_rate: float
    jump_height: float
    step_height: float
    max_slope: float

    def goals(self) -> tuple[str, ...]:
        return self.route
