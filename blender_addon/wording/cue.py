"""The words for `motion/causes/cue.py`. `clause` returns `None` for any other cause."""

from ..motion.causes import Cause
from ..motion.causes import cue as c
from .text import amount

_NEVER = {
    c.Signal.HIT: "hits nothing",
    c.Signal.STRUCK: "is not hit",
    c.Signal.BOUNCE: "does not bounce",
    c.Signal.LAND: "does not land",
    c.Signal.REST: "does not come to rest",
    c.Signal.ARRIVE: "does not arrive",
    c.Signal.SPOT: "spots nothing",
    c.Signal.FIRE: "does not fire",
    c.Signal.DESTROY: "is not destroyed",
}


def clause(cause: Cause, meters: float) -> str | None:
    match cause:
        case c.CueWaits():
            return f"it waits for cue {cause.above}; turn on Any Time, or mend that one"
        case c.CueSkipped():
            return f"cue {cause.below} has Any Time, and fires first"
        case c.FramePassed():
            return f"the cue above fires only on frame {cause.frame}; raise its Frame, or turn on Any Time"
        case c.AfterSceneEnd():
            return f"the scene ends before it, on frame {cause.frame}; lengthen that"
        case c.ObjectGone():
            return f"its object is gone or left to physics by frame {cause.frame}; make the cue earlier"
        case c.NeverNear():
            return f"{cause.source} is never there while it listens; choose another Source"
        case c.NoSuchEvent():
            return f"{cause.source} {_NEVER[cause.signal]} while it listens; choose another Event or Source"
        case c.TooFarAway():
            return f"{cause.source} is too far away; raise Distance to {amount(cause.value, meters)}"
        case c.HitFramePassed():
            return f"starts on frame {cause.frame}, too late for its Hit Frame: raise that, or set it to 0"
    return None
