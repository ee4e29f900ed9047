"""What can go wrong with any flight."""

from dataclasses import dataclass

from . import Cause, Setting


@dataclass(frozen=True)
class TargetGone(Cause):
    target: str
    frame: int


@dataclass(frozen=True)
class TargetNotYetThere(Cause):
    target: str
    frame: int
    setting = Setting.FRAME_START


@dataclass(frozen=True)
class SceneEnds(Cause):
    frame: int


@dataclass(frozen=True)
class ThroughCarrier(Cause):
    carrier: str


@dataclass(frozen=True)
class AimedAside(Cause):
    obstacle: str
    """What it meets instead, if anything."""
    setting = Setting.AIM_OFFSET


class Scattered(Cause):
    setting = Setting.SCATTER
