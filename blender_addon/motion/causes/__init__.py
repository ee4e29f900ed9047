"""Why something goes wrong, as records. Only `wording` turns them into sentences.

A cause names the setting that mends it, and a `Fixable` one the value too. Equal causes are said once, so
their figures are rounded as they will be shown. Lengths are Blender units, and other objects go by name.
Each file here has the causes of one behavior or subject.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from statistics import mode
from typing import NamedTuple


class Setting(StrEnum):
    """The identifiers, in `object.playbake` or its behavior's group, that the code points at."""

    ACCELERATION = auto()
    AIM_OFFSET = auto()
    AMMO = auto()
    APEX = auto()
    CLEARANCE = auto()
    DESTROY_EFFECT = auto()
    EFFECT = auto()
    FLIGHT_TIME = auto()
    FORCE = auto()
    FORESIGHT = auto()
    FOV = auto()
    FRAME_START = auto()
    HIDE_BEFORE_START = auto()
    HIT_FRAME = auto()
    IGNITION = auto()
    IGNORE = auto()
    JUMP = auto()
    JUMP_HEIGHT = auto()
    LAUNCH = auto()
    LAUNCH_SPEED = auto()
    LIFETIME = auto()
    MAX_ACCELERATION = auto()
    MAX_SLOPE = auto()
    ON_HIT = auto()
    PLANET = auto()
    RANGE = auto()
    RECOIL = auto()
    ROUTE = auto()
    SCATTER = auto()
    SOUND = auto()
    SPEED = auto()
    STEER = auto()
    STEP_HEIGHT = auto()
    TARGET = auto()
    THROTTLE = auto()
    TRIGGER = auto()
    TURN_RADIUS = auto()
    USE_EFFECT_RESTART = auto()
    USE_HIGH_ARC = auto()
    USE_PATHFINDING = auto()
    VELOCITY = auto()
    YAW_MIN = auto()


@dataclass(frozen=True)
class Cause:
    @property
    def setting(self) -> Setting | None:
        return None


@dataclass(frozen=True)
class Fixable(Cause):
    value: float

    @property
    def severity(self) -> float:
        """Of causes that are alike, the value of the most severe mends them all."""
        return self.value


@dataclass(frozen=True)
class AmmoFails(Cause):
    ammo: str
    why: Cause
    setting = Setting.AMMO


class Notice(NamedTuple):
    """A cause, and the object that it is about."""

    subject: str
    cause: Cause

    def remedy(self) -> "Notice":
        """The object and cause whose setting mends it. A turret may need a change to its ammo."""
        if isinstance(self.cause, AmmoFails) and isinstance(self.cause.why, Fixable):
            return Notice(self.cause.ammo, self.cause.why)
        return self


def commonest(causes: Sequence[Cause]) -> Cause:
    """Causes that differ only in the value that they need count as one."""
    kinds = [replace(cause, value=0) if isinstance(cause, Fixable) else cause for cause in causes]
    common = mode(kinds)
    return severest(cause for cause, kind in zip(causes, kinds, strict=True) if kind == common)


def severest(causes: Iterable[Cause]) -> Cause:
    return max(causes, key=lambda cause: cause.severity if isinstance(cause, Fixable) else 0)
