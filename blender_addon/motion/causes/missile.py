"""What can go wrong with a missile."""

from dataclasses import dataclass

from . import Cause, Fixable, Setting


class FliesStraight(Cause):
    setting = Setting.TARGET


class TooLittleAcceleration(Fixable):
    setting = Setting.MAX_ACCELERATION


class WeaveCut(Fixable):
    setting = Setting.MAX_ACCELERATION


@dataclass(frozen=True)
class TurnTooSharp(Fixable):
    mark: str
    setting = Setting.MAX_ACCELERATION


@dataclass(frozen=True)
class RouteIntoTarget(Cause):
    frame: float
    mark: str
    setting = Setting.ROUTE


@dataclass(frozen=True)
class RouteBlocked(Cause):
    obstacle: str
    mark: str
    setting = Setting.ROUTE


class TooLittleRoom(Fixable):
    setting = Setting.CLEARANCE

    @property
    def severity(self) -> float:
        return -self.value


@dataclass(frozen=True)
class LaunchedIntoTarget(Cause):
    frame: float
    setting = Setting.LAUNCH_SPEED


@dataclass(frozen=True)
class IntoLauncher(Cause):
    obstacle: str
    setting = Setting.LAUNCH_SPEED


@dataclass(frozen=True)
class DropsOnto(Cause):
    obstacle: str
    setting = Setting.IGNITION


@dataclass(frozen=True)
class PursuitBlocked(Cause):
    obstacle: str
    setting = Setting.IGNORE


@dataclass(frozen=True)
class NeedsClearance(Cause):
    obstacle: str
    setting = Setting.CLEARANCE


@dataclass(frozen=True)
class NoWayRound(Cause):
    obstacle: str
    setting = Setting.MAX_ACCELERATION


@dataclass(frozen=True)
class NoForesight(Cause):
    timed: bool
    setting = Setting.FORESIGHT


class ShortForesight(Cause):
    setting = Setting.FORESIGHT


class PursuitExpires(Cause):
    setting = Setting.LIFETIME


class Outrun(Cause):
    setting = Setting.SPEED
