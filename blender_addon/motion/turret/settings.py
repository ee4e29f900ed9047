"""A turret's settings. The values of the choices are what files store."""

import math
from dataclasses import dataclass
from enum import Enum, IntEnum

from ..core.actor import AnyActor, Settings
from ..flight.salvo import Salvo, Shot
from ..numeric.spline import Spline

_FULL_TURN = math.tau - 1e-5  # Limits of 180° either way fall a little short of a turn in 32 bits.


class Idle(Enum):
    HOLD = 0
    RETURN = 1
    SCAN = 2


class Trigger(IntEnum):
    """It can be keyed, so it comes as a number over time."""

    AUTO = 0
    HOLD = 1
    FORCE = 2


@dataclass(frozen=True, eq=False)
class Turret(Settings):
    targets: tuple[str, ...]
    range: float
    fov: float
    use_fixed_view: bool
    aim_rate: float
    barrel: str
    muzzle: str
    yaw_min: float
    yaw_max: float
    pitch_min: float
    pitch_max: float
    idle: Idle
    scan_rate: float
    fire_rate: float
    spread: float
    trigger: Spline
    salvo: Salvo | None
    """What it releases each time that it fires, which is mostly one shot."""

    @property
    def ammo(self) -> Shot | None:
        return self.salvo.shot if self.salvo else None

    def goals(self) -> tuple[str, ...]:
        return self.targets

    def references(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.barrel, self.muzzle, self.ammo.name if self.ammo else "")))

    def pivots(self) -> tuple[str, ...]:
        return (self.barrel,) if self.barrel else ()

    def projectiles(self) -> tuple[AnyActor, ...]:
        return (self.ammo,) if self.ammo else ()

    def most_shots(self, seconds: float) -> float:
        return self.fire_rate * seconds * (self.salvo.count if self.salvo else 1)

    @property
    def turns_freely(self) -> bool:
        return self.yaw_max - self.yaw_min >= _FULL_TURN
