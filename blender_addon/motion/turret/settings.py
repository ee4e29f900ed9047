"""A turret's settings. The values of the choices are what files store."""

import math
from dataclasses import dataclass
from enum import Enum, IntEnum
from typing import NamedTuple

from ..core.actor import Needs, Settings
from ..flight.salvo import Salvo, Shot
from ..node import Posable
from ..numeric.spline import Spline
from ..numeric.vectors import Array

_FULL_TURN = math.tau - 1e-5  # Limits of 180° either way fall a little short of a turn in 32 bits.


class Idle(Enum):
    HOLD = 0
    RETURN = 1
    SCAN = 2


class Trigger(IntEnum):
    """The Trigger can be keyed, so the law gets it as a number over time."""

    AUTO = 0
    HOLD = 1
    FORCE = 2


class Bones(NamedTuple):
    """What a turret that turns bones knows of its rig."""

    rig: str
    yaw_rest: Array | None
    pitch_rest: Array | None
    """The axes (3, 3) of each bone that is turned, in the rig's rest pose."""
    pitch_length: float
    is_hung: bool
    """Whether the turret object itself hangs from a bone, and so is posed along with the rig."""
    is_pinned: bool
    """Whether no key can move the pitch bone back, so that it cannot recoil."""
    barrels: frozenset[Posable]
    """The barrels of all the turrets on the rig."""


@dataclass(frozen=True, eq=False)
class Turret(Settings):
    targets: tuple[str, ...]
    range: float
    fov: float
    use_fixed_view: bool
    aim_rate: float
    base: Posable
    """The bone that yaws, unless the turret itself does."""
    barrel: Posable
    """The object or bone that pitches."""
    bones: Bones | None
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
    use_lead: bool
    spread: float
    trigger: Spline
    salvo: Salvo | None
    """The shots of one firing. There is mostly just one."""

    @property
    def ammo(self) -> Shot | None:
        return self.salvo.shot if self.salvo else None

    @property
    def rig(self) -> str:
        return self.bones.rig if self.bones else ""

    def needs(self, start: float) -> Needs:
        posed = tuple(filter(None, (self.base, self.barrel)))
        ammo = (self.ammo,) if self.ammo else ()
        references = (*posed, *self.muzzles, *(shot.name for shot in ammo))
        return Needs(
            self.targets, posed=posed, references=references, projectiles=ammo, most_shots=self.most_shots
        )

    def most_shots(self, seconds: float) -> float:
        firings = self.fire_rate * seconds
        if self.burst and firings:
            cycle = (self.burst - 1) / self.fire_rate + self.rest_time
            firings = min(firings, (seconds / cycle + 1) * self.burst)
        return firings * (self.salvo.count if self.salvo else 1)

    @property
    def rest_time(self) -> float:
        """The seconds from the last shot of a burst to the first of the next."""
        return max(self.burst_pause, 1 / self.fire_rate)

    @property
    def turns_freely(self) -> bool:
        return self.yaw_max - self.yaw_min >= _FULL_TURN
