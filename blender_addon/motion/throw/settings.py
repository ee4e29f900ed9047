"""A throw's settings. The values of the choices are what files store."""

import math
from dataclasses import dataclass, replace
from enum import Enum
from typing import Self

from ..flight.settings import Arc, FlightSettings, Variant
from ..numeric.vectors import Array

PHYSICS_STEP = 0.02
"""Seconds for which a force acts: a game engine's usual fixed step."""


class Launch(Enum):
    VELOCITY = 0
    FORCE = 1
    TIME = 2
    SPEED = 3
    ORBIT = 4

    @property
    def is_aimed(self) -> bool:
        return self in {Launch.TIME, Launch.SPEED}


class Facing(Enum):
    FREE = 0
    VELOCITY = 1


@dataclass(frozen=True, eq=False)
class Throw(FlightSettings):
    launch: Launch
    velocity: Array
    force: Array
    mass: float
    laps: int
    speed: float
    use_high_arc: bool
    drag: float
    spin: Array
    facing: Facing
    bounces: int
    restitution: float
    friction: float

    @property
    def timed(self) -> bool:
        return self.launch is Launch.TIME

    def heading(self) -> Array | None:
        return {Launch.VELOCITY: self.velocity, Launch.FORCE: self.force}.get(self.launch)

    def varied(self, variant: Variant) -> Self:
        sent = self.heading()
        push = None if sent is None else variant.heading * (math.hypot(*sent) * variant.speed)
        return replace(
            self,
            hit_time=variant.hit_time,
            aim_offset=variant.aim_offset,
            velocity=self.velocity if push is None or sent is not self.velocity else push,
            force=self.force if push is None or sent is not self.force else push,
            speed=self.speed * variant.speed,
            spin=self.spin * variant.spin,
        )

    def arc(self) -> Arc:
        return Arc(self.speed, self.drag, self.use_high_arc)
