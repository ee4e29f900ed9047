"""What can go wrong with a throw, its laps or its handover."""

from enum import Enum, auto

from . import Cause, Fixable, Setting


class Orbit(Cause):
    speed: float
    period: float


class TooSlow(Fixable):
    setting = Setting.SPEED


class Mistimed(Cause):
    by_frame: bool

    @property
    def setting(self) -> Setting:
        return Setting.HIT_FRAME if self.by_frame else Setting.FLIGHT_TIME


class TouchesEarly(Mistimed):
    frame: float


class NotAimed(Cause):
    setting = Setting.LAUNCH


class ArcBlocked(Cause):
    obstacle: str
    is_planet: bool
    setting = Setting.USE_HIGH_ARC


class TimedArcBlocked(Mistimed):
    obstacle: str
    is_planet: bool


class ShotAstray(Cause):
    obstacle: str
    """The object that blocks the shot, if any."""


class ThrowExpires(Cause):
    setting = Setting.LIFETIME


class NoArcInTime(Mistimed):
    pass


class NoArc(Cause):
    setting = Setting.LAUNCH


class ApexFails(Cause):
    obstacle: str
    is_ceiling: bool
    setting = Setting.APEX


class NoApexClears(ApexFails):
    pass


class ApexBlocked(ApexFails, Fixable):
    pass


class HandsOver(Cause):
    frame: int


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
    OTHER_SPEED = auto()
    BEFORE_SCENE = auto()
    NOT_DYNAMIC = auto()
    NOT_RIGID = auto()
    FEW_SUBSTEPS = auto()


class HandoverFails(Cause):
    hitch: Hitch
    detail: str = ""


class LapFails(Cause):
    planet: str
    setting = Setting.FLIGHT_TIME


class WrongLapTime(LapFails, Fixable):
    works: tuple[tuple[float, float], ...]
    """The ranges of the setting in which the laps fit."""


class WrongLapFrame(WrongLapTime):
    setting = Setting.HIT_FRAME


class LapOutlastsScene(LapFails):
    frame: int


class LapTooLow(LapFails):
    buried: bool


class LapHigherLater(LapTooLow, Fixable):
    setting = Setting.FRAME_START


class LapRetimedLater(LapHigherLater):
    then: WrongLapTime
    """The cause that remains once the throw starts on the suggested frame."""
