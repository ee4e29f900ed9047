"""Why something goes wrong, as records. Only `wording` turns them into sentences.

A cause names the setting that mends it, and a `Fixable` one the value too. Equal causes are said once, so
their figures are rounded as they will be shown. Lengths are in Blender units, and other objects go by name.
Each file here has the causes of one behavior or subject.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from statistics import mode
from typing import ClassVar, NamedTuple, dataclass_transform


class Setting(StrEnum):
    """The names of the properties that the code refers to, in `object.playbake` or a behavior's group."""

    ACCELERATION = auto()
    AIM_OFFSET = auto()
    AMMO = auto()
    APEX = auto()
    CLEARANCE = auto()
    DESTROY_EFFECT = auto()
    DISTANCE = auto()
    EFFECT = auto()
    EVENT = auto()
    FEET = auto()
    FILL = auto()
    FLEE_DISTANCE = auto()
    FLIGHT_TIME = auto()
    FORCE = auto()
    FORESIGHT = auto()
    FOV = auto()
    FRAME = auto()
    FRAME_START = auto()
    HEAD_BONE = auto()
    HIDE_BEFORE_START = auto()
    HIT_FRAME = auto()
    IGNITION = auto()
    IGNORE = auto()
    JUMP = auto()
    JUMP_HEIGHT = auto()
    LAUNCH = auto()
    LAUNCH_SPEED = auto()
    LIFETIME = auto()
    LOOK_AT = auto()
    MAX_ACCELERATION = auto()
    MAX_SLOPE = auto()
    ON_HIT = auto()
    PERSONAL_SPACE = auto()
    PLANET = auto()
    POLISH = auto()
    PRIORITY = auto()
    RANGE = auto()
    RECOIL = auto()
    ROUTE = auto()
    SCATTER = auto()
    SOUND = auto()
    SPEED = auto()
    STEER = auto()
    STEP_HEIGHT = auto()
    SUBJECTS = auto()
    TARGET = auto()
    THROTTLE = auto()
    TRIGGER = auto()
    TURN_RADIUS = auto()
    USE_EFFECT_RESTART = auto()
    USE_FOOT_PLANTING = auto()
    USE_HIGH_ARC = auto()
    USE_LOCK = auto()
    USE_PATHFINDING = auto()
    USE_SOLID = auto()
    VELOCITY = auto()
    YAW_MIN = auto()


@dataclass_transform(frozen_default=True)
class Cause:
    """Every subclass is made a frozen dataclass."""

    is_intended: ClassVar[bool] = False
    """The user has asked for this miss, so it is no problem."""
    outlasts_cue: ClassVar[bool] = False
    """The cause is not about a flight's goal, so it still holds if a cue cuts the flight short."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)

    @property
    def setting(self) -> Setting | None:
        return None


class Fixable(Cause):
    value: float

    @property
    def severity(self) -> float:
        """Ranks causes of one kind, so that the value of the most severe mends them all."""
        return self.value


class AmmoFails(Cause):
    ammo: str
    why: Cause
    setting = Setting.AMMO


class Notice(NamedTuple):
    """A cause, and the object that it is about."""

    subject: str
    cause: Cause
    cue: int = 0
    """The number of the cue whose settings it is about, or 0 for the object's own."""

    def remedy(self) -> "Notice":
        """Returns the notice whose setting mends this one. A turret may need a change to its ammo."""
        if isinstance(self.cause, AmmoFails) and isinstance(self.cause.why, Fixable):
            return Notice(self.cause.ammo, self.cause.why)
        return self


def commonest(causes: Sequence[Cause]) -> Cause:
    """Returns the severest of the commonest kind. Causes that differ only in their value are one kind."""
    kinds = [replace(cause, value=0) if isinstance(cause, Fixable) else cause for cause in causes]
    common = mode(kinds)
    return severest(cause for cause, kind in zip(causes, kinds, strict=True) if kind == common)


def severest(causes: Iterable[Cause]) -> Cause:
    return max(causes, key=lambda cause: cause.severity if isinstance(cause, Fixable) else 0)
