"""Why a rig's feet are not planted, or its head does not turn. Its clips then play as they are."""

from . import Cause, Setting


class NoLegs(Cause):
    clip: str
    setting = Setting.FEET


class NotAFoot(Cause):
    bone: str
    setting = Setting.FEET


class HeldLeg(Cause):
    """No keys can move the leg of this foot."""

    bone: str
    setting = Setting.USE_FOOT_PLANTING


class OutOfReach(Cause):
    bone: str
    frame: int
    setting = Setting.USE_FOOT_PLANTING


class NoSuchFoot(Cause):
    bone: str
    setting = Setting.FEET


class NoSuchHead(Cause):
    bone: str
    setting = Setting.HEAD_BONE


class HeldHead(Cause):
    bone: str
    setting = Setting.HEAD_BONE


class NoHead(Cause):
    setting = Setting.HEAD_BONE


class NoRig(Cause):
    setting = Setting.LOOK_AT


class OtherBones(Cause):
    """A cue names other feet or another head than an earlier phase, whose `names` count."""

    names: str
