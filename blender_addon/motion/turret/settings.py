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
    rig: str
    """That of its bones, if it turns any."""
    base: str
    """The bone that yaws, unless the turret itself does."""
    barrel: str
    """The object or bone that pitches."""
    barrel_length: float
    """That of such a bone."""
    muzzles: tuple[str, ...]
    yaw_min: float
    yaw_max: float
    pitch_min: float
    pitch_max: float
    idle: Idle
    scan_rate: float
    fire_rate: float
    burst: int
    burst_pause: float
    recoil: float
    recoil_time: float
    is_pinned: bool
    """Whether its barrel is a bone that no location can move back."""
    use_lead: bool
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
        return tuple(filter(None, (*self.pivots(), *self.muzzles, self.ammo.name if self.ammo else "")))

    def pivots(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.base, self.barrel)))

    def projectiles(self) -> tuple[AnyActor, ...]:
        return (self.ammo,) if self.ammo else ()

    def most_shots(self, seconds: float) -> float:
        firings = self.fire_rate * seconds
        if self.burst and firings:
            cycle = (self.burst - 1) / self.fire_rate + self.rest_time
            firings = min(firings, (seconds / cycle + 1) * self.burst)
        return firings * (self.salvo.count if self.salvo else 1)

    @property
    def rest_time(self) -> float:
        """From the last shot of a burst to the next."""
        return max(self.burst_pause, 1 / self.fire_rate)

    @property
    def turns_freely(self) -> bool:
        return self.yaw_max - self.yaw_min >= _FULL_TURN
