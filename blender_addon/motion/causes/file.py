"""What in a file would spoil a bake."""

from enum import Enum, auto

from . import Cause, Setting


class Rival(Enum):
    """What else moves an object that is baked."""

    CONSTRAINT = auto()
    ANIMATED_CONSTRAINT = auto()
    BONE_LIMIT = auto()
    RIGID_BODY = auto()
    DRIVER = auto()
    BLENDING = auto()
    SOLO_TRACK = auto()
    NLA_OFF = auto()
    ACTIVE_CLIP = auto()
    TRACK = auto()


class Contested(Cause):
    rival: Rival
    name: str = ""


class TargetFollowsBack(Cause):
    target: str
    leader: str
    setting = Setting.TARGET


class MissingSound(Cause):
    sound: str
    file: str
    setting = Setting.SOUND


class BlockedDrivers(Cause):
    pass


class AlsoBaked(Cause):
    names: tuple[str, ...]
