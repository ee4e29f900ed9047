"""Why a turret does not see, or does not hit."""

from enum import Enum, auto

from . import AmmoFails, Cause, Fixable, Setting


class NothingToWatch(Cause):
    setting = Setting.TARGET


class Loss(Enum):
    DESTROYED = auto()
    VANISHED = auto()
    OUT_OF_RANGE = auto()
    OUT_OF_VIEW = auto()


class Lost(Cause):
    how: Loss


class LostBehind(Cause):
    obstacle: str


class NeverSeen(Cause):
    target: str


class NeverThere(NeverSeen):
    setting = Setting.FRAME_START


class NeverInRange(NeverSeen, Fixable):
    setting = Setting.RANGE


class NeverInView(NeverSeen):
    setting = Setting.FOV


class NeverWithinLimits(NeverSeen):
    setting = Setting.YAW_MIN


class AlwaysHidden(NeverSeen):
    obstacle: str
    setting = Setting.IGNORE


class HoldsFire(AmmoFails):
    pass


class AllShotsMiss(AmmoFails):
    pass


class AmmoTooSlow(Fixable):
    target: str
    setting = Setting.SPEED


class GunOffArc(Cause):
    pass


class GunOffLead(Cause):
    pass


class CannotRecoil(Cause):
    setting = Setting.RECOIL


class ShotWouldBounce(Cause):
    pass


class HitFrameMissed(Cause):
    frame: int
    setting = Setting.HIT_FRAME


class UnseenForHit(HitFrameMissed):
    pass


class TooLateForHit(HitFrameMissed, Fixable):
    pass
