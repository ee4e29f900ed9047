"""A missile's settings. The values of the choices are what files store."""

from dataclasses import dataclass
from enum import Enum
from typing import Self

from ..core.actor import Needs, altered
from ..flight.course import Mark
from ..flight.settings import FlightSettings, Variant
from ..numeric.vectors import Array


class Guidance(Enum):
    TIMED = 0
    PURSUIT = 1


class MissileFacing(Enum):
    VELOCITY = 0
    TARGET = 1


class WeaveShape(Enum):
    SWAY = 0
    SPIRAL = 1


@dataclass(frozen=True, eq=False)
class Missile(FlightSettings):
    guidance: Guidance
    foresight: float
    max_acceleration: float
    launch_speed: float
    clearance: float
    speed: float
    homing: float
    facing: MissileFacing
    spring: float
    spring_damping: float
    weave: float
    weave_shape: WeaveShape
    weave_frequency: float
    roll_rate: float
    route: tuple[Mark, ...]
    route_radius: float
    ignition: float
    eject_velocity: Array

    @property
    def timed(self) -> bool:
        return self.guidance is Guidance.TIMED

    def needs(self, start: float) -> Needs:
        marks = tuple([mark.name for mark in self.route])
        curves = tuple([mark.name for mark in self.route if mark.is_curve])
        return super().needs(start)._replace(goals=marks, curves=curves, margin=self.clearance)

    def steady_speed(self) -> float | None:
        return None if self.timed else self.speed

    def drop_time(self) -> float:
        return self.ignition

    def least_time(self) -> float:
        return self.ignition / min((mark.fraction for mark in self.route if mark.fraction), default=1)

    def varied(self, variant: Variant) -> Self:
        return altered(
            self,
            hit_time=variant.hit_time,
            aim_offset=variant.aim_offset,
            launch_speed=self.launch_speed * variant.speed,
            speed=self.speed * variant.speed,
            weave=self.weave * variant.weave,
            roll_rate=self.roll_rate * variant.spin,
        )

    @property
    def plain(self) -> bool:
        """Whether guidance alone shapes the flight: no style, drop or detour is added."""
        styled = self.weave or self.spring or self.ignition or self.facing is MissileFacing.TARGET
        return not (styled or (self.timed and self.clearance))
