"""The words for `motion/causes/acting.py`. `clause` returns `None` for any other cause."""

from ..motion.causes import Cause
from ..motion.causes import acting as c

_UNPLANTED = "does not plant its feet"
_UNTURNED = "does not turn its head"


def clause(cause: Cause, _meters: float) -> str | None:
    match cause:
        case c.NoLegs():
            advice = "check its Nose, name its Feet, or turn off Foot Planting"
            return f"{_UNPLANTED}, since no legs step in {cause.clip}: {advice}"
        case c.NoSuchFoot():
            return f"{_UNPLANTED}, since its rig has no bone {cause.bone!r}: correct its Feet, or clear that"
        case c.NotAFoot():
            return f"{_UNPLANTED}, since no leg leads to {cause.bone}: correct its Feet, or clear that"
        case c.HeldLeg():
            advice = "key its IK target in the Walk Cycle, or turn off Foot Planting"
            return f"{_UNPLANTED}, since no keys can move the leg of {cause.bone}: {advice}"
        case c.OutOfReach():
            advice = "check its Stride, or lead it over gentler ground"
            return f"cannot reach the ground with {cause.bone} on frame {cause.frame}: {advice}"
        case c.NoSuchHead():
            return f"{_UNTURNED}, since its rig has no bone {cause.bone!r}: choose another Head Bone"
        case c.HeldHead():
            advice = "choose the bone that controls it as its Head Bone, or clear Look At"
            return f"{_UNTURNED}, since no keys can turn {cause.bone}: {advice}"
        case c.NoHead():
            return f"{_UNTURNED}, since none was found: choose a Head Bone"
        case c.OtherBones():
            return (
                f"cannot change its feet or its head by a cue, and keeps {cause.names}: name the same bones"
            )
        case c.NoRig():
            return f"{_UNTURNED}, since it has no armature: clear Look At"
    return None
