"""A missile's settings. The values of the choices are what files store."""

from dataclasses import dataclass
from enum import Enum

from ..flight.settings import FlightSettings
from ..numeric.vectors import Array


class Guidance(Enum):
    TIMED = 0
    PURSUIT = 1


class Facing(Enum):
    VELOCITY = 0
    TARGET = 1


@dataclass(frozen=True, eq=False)
class Missile(FlightSettings):
    guidance: Guidance
    foresight: float
    max_acceleration: float
    launch_speed: float
    clearance: float
    speed: float
    homing: float
    facing: Facing
    spring: float
    spring_damping: float
    weave: float
    aim_offset: Array

    @property
    def timed(self) -> bool:
        return self.guidance is Guidance.TIMED

    def margin(self) -> float:
        return self.clearance

    @property
    def plain(self) -> bool:
        """Whether its acceleration is all there is to its flight."""
        styled = self.weave or self.spring or self.facing is Facing.TARGET
        return not (styled or (self.timed and self.clearance))
