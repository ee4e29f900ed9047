"""Why a rig's feet are not planted, or its head does not turn. Its clips then play as they are."""

from . import Cause, Setting


class _AboutFeet(Cause):
    setting = Setting.FEET


class NoLegs(_AboutFeet):
    clip: str


class NotAFoot(_AboutFeet):
    bone: str


class HeldLeg(Cause):
    """No keys can move the leg of this foot."""

    bone: str
    setting = Setting.USE_FOOT_PLANTING


class OutOfReach(Cause):
    bone: str
    frame: int
    setting = Setting.USE_FOOT_PLANTING


class NoSuchFoot(_AboutFeet):
    bone: str


class _AboutHead(Cause):
    setting = Setting.HEAD_BONE


class NoSuchHead(_AboutHead):
    bone: str


class HeldHead(_AboutHead):
    bone: str


class NoHead(_AboutHead):
    pass


class NoRig(Cause):
    setting = Setting.LOOK_AT
