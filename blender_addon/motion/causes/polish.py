"""What the user's offsets spoil, and the parts of a polish that no longer fit."""

from . import Cause, Setting


class OffItsHit(Cause):
    other: str
    frame: float
    gap: float


class OffItsShots(Cause):
    frame: float
    gap: float


class IntoObstacle(Cause):
    other: str
    frame: float


class PolishOutside(Cause):
    """The offsets from `since` to `until` lie before the motion's start or after its end, at `edge`."""

    since: float
    until: float
    edge: float
    setting = Setting.POLISH


class PolishInOtherMode(Cause):
    made_in: str
    mode: str
    setting = Setting.POLISH


class PolishUnused(Cause):
    path: str
    setting = Setting.POLISH


class LockedVictim(Cause):
    frame: float
    setting = Setting.USE_LOCK
