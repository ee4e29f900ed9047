"""A throw's settings. The values of the choices are what files store."""

from dataclasses import dataclass
from enum import Enum
from typing import Self

from ..core.actor import altered
from ..flight.settings import Arc, FlightSettings, Variant
from ..numeric.vectors import Array

PHYSICS_STEP = 0.02  # Seconds for which a force acts: a game engine's usual fixed step.


class Launch(Enum):
    VELOCITY = 0
    FORCE = 1
    TIME = 2
    SPEED = 3
    ORBIT = 4
    APEX = 5
    AUTO = 6
    """Is replaced by another choice when the settings are frozen, so no law sees it."""

    @property
    def is_aimed(self) -> bool:
        return self in {Launch.TIME, Launch.SPEED, Launch.APEX}


class Facing(Enum):
    FREE = 0
    VELOCITY = 1


@dataclass(frozen=True, eq=False)
class Throw(FlightSettings):
    launch: Launch
    velocity: Array
    force: Array
    mass: float
    apex: float
    laps: int
    speed: float
    use_high_arc: bool
    drag: float
    spin: Array
    turns: float
    facing: Facing
    bounces: int
    restitution: float
    friction: float
    rolling_resistance: float
    stick_depth: float

    @property
    def timed(self) -> bool:
        return self.launch is Launch.TIME

    def depth(self) -> float:
        return self.stick_depth

    def push(self) -> Array | None:
        if self.launch is Launch.VELOCITY:
            return self.velocity
        return self.force if self.launch is Launch.FORCE else None

    def varied(self, variant: Variant) -> Self:
        return altered(
            self,
            hit_time=variant.hit_time,
            aim_offset=variant.aim_offset,
            velocity=variant.push if self.launch is Launch.VELOCITY else self.velocity,
            force=variant.push if self.launch is Launch.FORCE else self.force,
            speed=self.speed * variant.speed,
            apex=self.apex * variant.speed,
            spin=self.spin * variant.spin,
        )

    def arc(self) -> Arc:
        return Arc(self.speed, self.drag, self.use_high_arc)
