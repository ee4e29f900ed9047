"""What can go wrong with a missile."""

from . import Cause, Fixable, Setting


class FliesStraight(Cause):
    setting = Setting.TARGET


class TooLittleAcceleration(Fixable):
    setting = Setting.MAX_ACCELERATION


class WeaveCut(Fixable):
    outlasts_cue = True
    setting = Setting.MAX_ACCELERATION


class TurnTooSharp(Fixable):
    mark: str
    setting = Setting.MAX_ACCELERATION


class TooFastForTurn(Fixable):
    outlasts_cue = True
    mark: str
    setting = Setting.SPEED

    @property
    def severity(self) -> float:
        return -self.value


class Crashes(Cause):
    obstacle: str
    frame: float
    setting = Setting.CLEARANCE


class RouteIntoTarget(Cause):
    frame: float
    mark: str
    setting = Setting.ROUTE


class RouteBlocked(Cause):
    obstacle: str
    mark: str
    setting = Setting.ROUTE


class TooLittleRoom(Fixable):
    outlasts_cue = True
    setting = Setting.CLEARANCE

    @property
    def severity(self) -> float:
        return -self.value


class LaunchedIntoTarget(Cause):
    frame: float
    setting = Setting.LAUNCH_SPEED


class IntoLauncher(Cause):
    obstacle: str
    setting = Setting.LAUNCH_SPEED


class DropsOnto(Cause):
    obstacle: str
    setting = Setting.IGNITION


class PursuitBlocked(Cause):
    obstacle: str
    setting = Setting.IGNORE


class NeedsClearance(Cause):
    obstacle: str
    setting = Setting.CLEARANCE


class NoWayRound(Cause):
    obstacle: str
    setting = Setting.MAX_ACCELERATION


class NoForesight(Cause):
    timed: bool
    setting = Setting.FORESIGHT


class ShortForesight(Cause):
    setting = Setting.FORESIGHT


class PursuitExpires(Cause):
    setting = Setting.LIFETIME


class Outrun(Cause):
    setting = Setting.SPEED


class Unguided(Cause):
    """It has no homing, like a tracer."""

    is_intended = True
