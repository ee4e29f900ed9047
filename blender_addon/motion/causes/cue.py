"""What a cue can wait for, and why it never fires, or cannot do as it is told."""

from enum import Enum

from . import Cause, Fixable, Setting


class Signal(Enum):
    """The events that a cue can wait for. All but `STRUCK` are an `EventKind` of that name."""

    HIT = 0
    STRUCK = 1
    BOUNCE = 2
    LAND = 3
    REST = 4
    ARRIVE = 5
    SPOT = 6
    FIRE = 7
    DESTROY = 8


class NeverFires(Cause):
    pass


class CueWaits(NeverFires):
    above: int


class CueSkipped(NeverFires):
    below: int


class FramePassed(NeverFires):
    frame: int
    """The frame on which the cue above fires."""
    setting = Setting.FRAME


class AfterSceneEnd(NeverFires):
    frame: int
    """The scene's last frame."""


class ObjectGone(NeverFires):
    frame: int


class NeverNear(NeverFires):
    source: str


class NoSuchEvent(NeverFires):
    source: str
    signal: Signal
    setting = Setting.EVENT


class TooFarAway(NeverFires, Fixable):
    source: str
    setting = Setting.DISTANCE


class HitFramePassed(Cause):
    frame: int
    """The frame on which the cue fires."""
    setting = Setting.HIT_FRAME
