"""A turret's settings. The values of the choices are what files store."""

import math
from dataclasses import dataclass, replace
from enum import Enum, IntEnum
from operator import attrgetter
from typing import NamedTuple, Self

from ..core.actor import Needs, Outcome, Settings, StartState
from ..core.output import LOCATION
from ..flight.salvo import Salvo, Shot, shot_number
from ..node import Posable
from ..numeric.spline import Spline
from ..numeric.vectors import Array

_FULL_TURN = math.tau - 1e-5  # Limits of 180° either way fall a little short of a turn in 32 bits.
_MECHANISM = attrgetter("base", "barrel", "muzzles", "yaw_min", "yaw_max", "recoil", "recoil_time")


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
    hit_time: float | None
    miss_distance: float
    max_turn_rate: float
    turn_acceleration: float
    shots_before: int = 0
    """The number of the last shot of the object's earlier phases."""
    has_left: bool = False
    """Whether an earlier phase has taken the object from its place."""

    def delayed(self, seconds: float) -> Self:
        return self if self.hit_time is None else replace(self, hit_time=self.hit_time + seconds)

    def after(self, earlier: Outcome, state: StartState) -> Self:
        output = earlier.outputs.get(earlier.actor.name)
        last = max((shot_number(shot.name) for shot in earlier.shots), default=0)
        return replace(self, shots_before=last, has_left=bool(output and LOCATION in output.values))

    def turning_time(self, angle: float) -> float:
        """Returns the most seconds that its limits make a turn take, from rest to rest."""
        cruising = angle / self.max_turn_rate if self.max_turn_rate else 0.0
        return cruising + (2 * (angle / self.turn_acceleration) ** 0.5 if self.turn_acceleration else 0.0)

    def continues(self, earlier: Self) -> bool:
        """The mechanism has to be the same, and its limits too, since angles count from their middle."""
        return _MECHANISM(self) == _MECHANISM(earlier)

    @property
    def is_directed(self) -> bool:
        """Whether the turret has to put its shots exactly where it is told."""
        return self.hit_time is not None or bool(self.miss_distance)

    @property
    def reload_time(self) -> float:
        return 1 / self.fire_rate if self.fire_rate else 0.0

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
        return (firings + (self.hit_time is not None)) * (self.salvo.count if self.salvo else 1)

    @property
    def rest_time(self) -> float:
        """The seconds from the last shot of a burst to the first of the next."""
        return max(self.burst_pause, self.reload_time)

    @property
    def turns_freely(self) -> bool:
        return self.yaw_max - self.yaw_min >= _FULL_TURN
