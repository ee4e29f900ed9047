"""The words for `motion/causes/polish.py`. `clause` returns `None` for any other cause."""

from ..motion.causes import Cause
from ..motion.causes import polish as c
from .text import amount, frame

_MEND = "edit its keys there, or use Clear Polish"
_MODES = {"QUATERNION": "Quaternion", "AXIS_ANGLE": "Axis Angle"}


def _mode(name: str) -> str:
    return _MODES.get(name, f"{name} Euler")


def clause(cause: Cause, meters: float) -> str | None:
    match cause:
        case c.OffItsHit():
            return (
                f"is taken {amount(cause.gap, meters)} off its hit on {cause.other} by your offsets, "
                f"on frame {frame(cause.frame)}: {_MEND}"
            )
        case c.OffItsShots():
            return (
                f"has its muzzle {amount(cause.gap, meters)} from where its shot leaves on frame "
                f"{frame(cause.frame)}, because of your offsets: {_MEND}"
            )
        case c.IntoObstacle():
            return f"is taken into {cause.other} by your offsets, on frame {frame(cause.frame)}: {_MEND}"
        case c.PolishOutside():
            return (
                f"{'starts' if cause.until <= cause.edge else 'stops'} on frame {frame(cause.edge)}, so its "
                f"polish from frame {frame(cause.since)} to {frame(cause.until)} is kept but not played"
            )
        case c.PolishInOtherMode():
            return (
                f"has polish on its rotation in {_mode(cause.made_in)}, which is kept but not played in "
                f"{_mode(cause.mode)}: set its rotation mode back"
            )
        case c.PolishUnused():
            return f"has polish on {cause.path}, which is kept but not played, since no bake keys that now"
        case c.LockedVictim():
            return (
                f"is destroyed on frame {frame(cause.frame)}, but its keys are locked and do not show that: "
                "turn off Lock on it, or on what it was baked with"
            )
    return None
