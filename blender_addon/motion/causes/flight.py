"""What can go wrong with any flight."""

from . import Cause, Setting


class TargetGone(Cause):
    target: str
    frame: int


class TargetNotYetThere(Cause):
    target: str
    frame: int
    setting = Setting.FRAME_START


class SceneEnds(Cause):
    frame: int


class TimeStops(Cause):
    pass


class ThroughCarrier(Cause):
    carrier: str
    outlasts_cue = True


class AimedAside(Cause):
    obstacle: str
    """The object that the flight meets instead of its target, if any."""
    setting = Setting.AIM_OFFSET
    is_intended = True


class NearMiss(Cause):
    """Its turret has a Miss Distance."""

    is_intended = True


class Scattered(Cause):
    setting = Setting.SCATTER
