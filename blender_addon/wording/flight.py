"""The words for `motion/causes/flight.py`. `clause` returns `None` for any other cause."""

from ..motion.causes import Cause
from ..motion.causes import flight as c


def clause(cause: Cause, meters: float) -> str | None:
    match cause:
        case c.TargetGone():
            return f"{cause.target} is gone by frame {cause.frame}"
        case c.TargetNotYetThere():
            return f"{cause.target} does not appear until frame {cause.frame}; start later"
        case c.SceneEnds():
            return f"the scene ends first, on frame {cause.frame}; lengthen it"
        case c.TimeStops():
            return "time stops first; raise the Time Scale"
        case c.ThroughCarrier():
            return f"passes through {cause.carrier}, which carries it: point it away, or clear its parent"
        case c.AimedAside():
            meets = f", and meets {cause.obstacle}" if cause.obstacle else ""
            return f"it is aimed aside by its Aim Offset{meets}"
        case c.NearMiss():
            return "it is aimed aside by the Miss Distance"
        case c.Scattered():
            return "it is aimed aside by the Scatter"
    return None
