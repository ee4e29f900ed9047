"""The words for `motion/causes/turret.py`. `clause` returns `None` for any other cause."""

from ..motion.causes import Cause
from ..motion.causes import turret as c
from .text import amount

_LOSSES = {
    c.Loss.DESTROYED: "destroyed",
    c.Loss.VANISHED: "vanished",
    c.Loss.OUT_OF_RANGE: "out of range",
    c.Loss.OUT_OF_VIEW: "out of view",
}


def clause(cause: Cause, meters: float) -> str | None:
    match cause:
        case c.NothingToWatch():
            return "has nothing to look for: choose a Target"
        case c.Lost():
            return _LOSSES[cause.how]
        case c.LostBehind():
            return f"behind {cause.obstacle}"
        case c.NeverThere():
            return "is never there while it watches; start one of them earlier"
        case c.NeverInRange():
            return f"is out of range; raise Range to {amount(cause.value, meters)}"
        case c.NeverInView():
            return "is out of view; check Nose, widen Field of View, or set Idle to Scan"
        case c.NeverWithinLimits():
            return "is beyond where it can turn; widen its Yaw and Pitch Limits"
        case c.AlwaysHidden():
            return f"is behind {cause.obstacle}; move that, or put it in Ignore"
        case c.AmmoTooSlow():
            speed = amount(cause.value, meters, "m/s")
            return f"{cause.target} is out of reach; its ammo needs a Speed of {speed}"
        case c.GunOffArc():
            return "its gun cannot get onto the arc; widen its limits, raise Aim Rate, or switch High Arc"
        case c.GunOffLead():
            return "its gun cannot get onto the lead; raise Aim Rate, or widen its limits"
        case c.CannotRecoil():
            return (
                "cannot recoil: its Pitch Bone must have Local Location, and neither be Connected nor have "
                "a constraint or a driver on its location"
            )
        case c.UnseenForHit():
            why = "it does not see its target then"
            return f"cannot hit on frame {cause.frame}, as {why}: choose another Hit Frame"
        case c.TooLateForHit():
            why = "no shot gets there in time"
            return f"cannot hit on frame {cause.frame}, as {why}: raise Hit Frame to {cause.value}"
        case c.HitFrameMissed():
            return (
                f"cannot hit on frame {cause.frame}, as its gun is off its aim or its shot is stopped: "
                "let it turn faster, clear the way, or choose another Hit Frame"
            )
        case c.ShotWouldBounce():
            return "a shot would bounce on the way"
    return None
