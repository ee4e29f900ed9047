"""What can go wrong with a throw, its laps or its handover."""

from dataclasses import dataclass
from enum import Enum, auto

from . import Cause, Fixable, Setting


@dataclass(frozen=True)
class Orbit(Cause):
    speed: float
    period: float


class TooSlow(Fixable):
    setting = Setting.SPEED


@dataclass(frozen=True)
class Mistimed(Cause):
    by_frame: bool

    @property
    def setting(self) -> Setting:
        return Setting.HIT_FRAME if self.by_frame else Setting.FLIGHT_TIME


@dataclass(frozen=True)
class TouchesEarly(Mistimed):
    frame: float


class NotAimed(Cause):
    setting = Setting.LAUNCH


@dataclass(frozen=True)
class ArcBlocked(Cause):
    obstacle: str
    is_planet: bool
    setting = Setting.USE_HIGH_ARC


@dataclass(frozen=True)
class TimedArcBlocked(Mistimed):
    obstacle: str
    is_planet: bool


@dataclass(frozen=True)
class ShotAstray(Cause):
    obstacle: str
    """What is in its way, if anything."""


class ThrowExpires(Cause):
    setting = Setting.LIFETIME


class NoArcInTime(Mistimed):
    pass


class NoArc(Cause):
    setting = Setting.LAUNCH


@dataclass(frozen=True)
class ApexFails(Cause):
    obstacle: str
    is_ceiling: bool
    setting = Setting.APEX


class NoApexClears(ApexFails):
    pass


@dataclass(frozen=True)
class ApexBlocked(ApexFails, Fixable):
    pass


@dataclass(frozen=True)
class HandsOver(Cause):
    frame: int


@dataclass(frozen=True)
class NeighborFirst(Cause):
    obstacle: str
    setting = Setting.TARGET


class SolverIgnoresPlanet(Cause):
    setting = Setting.ON_HIT


class Hitch(Enum):
    """What keeps Blender's rigid body solver from showing a handover."""

    BAKED_CACHE = auto()
    WORLD_OFF = auto()
    OUT_OF_RANGE = auto()
    EARLY_CACHE = auto()
    STRETCHED = auto()
    BEFORE_SCENE = auto()
    NOT_DYNAMIC = auto()
    NOT_RIGID = auto()
    FEW_SUBSTEPS = auto()


@dataclass(frozen=True)
class HandoverFails(Cause):
    hitch: Hitch
    detail: str = ""


@dataclass(frozen=True)
class LapFails(Cause):
    planet: str
    setting = Setting.FLIGHT_TIME


@dataclass(frozen=True)
class WrongLapTime(LapFails, Fixable):
    works: tuple[tuple[float, float], ...]
    """Ranges of its setting."""


class WrongLapFrame(WrongLapTime):
    setting = Setting.HIT_FRAME


@dataclass(frozen=True)
class LapOutlastsScene(LapFails):
    frame: int


@dataclass(frozen=True)
class LapTooLow(LapFails):
    buried: bool


@dataclass(frozen=True)
class LapHigherLater(LapTooLow, Fixable):
    setting = Setting.FRAME_START


@dataclass(frozen=True)
class LapRetimedLater(LapHigherLater):
    then: WrongLapTime
    """What it is told on that frame."""
