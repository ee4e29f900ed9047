"""The words for `motion/causes/missile.py`. `clause` returns `None` for any other cause."""

from ..motion.causes import Cause
from ..motion.causes import missile as c
from .text import amount


def clause(cause: Cause, meters: float) -> str | None:
    match cause:
        case c.FliesStraight():
            return "has no target, so it flies straight: choose a Target"
        case c.Unguided():
            return "it has no homing"
        case c.TooLittleAcceleration():
            return f"needs {amount(cause.value, meters, 'm/s²')}; raise Max Acceleration or allow more time"
        case c.TurnTooSharp():
            need = amount(cause.value, meters, "m/s²")
            return f"needs {need} at {cause.mark}; raise Max Acceleration, move that, or allow more time"
        case c.TooFastForTurn():
            fits = amount(cause.value, meters, "m/s")
            return f"is too fast for its turn at {cause.mark}, which allows {fits}: lower Speed, or move that"
        case c.Crashes():
            advice = "raise Clearance, lead it round, or put that in Ignore"
            return f"flies into {cause.obstacle} on frame {cause.frame:.1f}: {advice}"
        case c.RouteIntoTarget():
            why = f"its route leads into the target near {cause.mark}"
            return (
                f"hits early, on frame {cause.frame:.1f}, as {why}: move that, or add a mark that leads round"
            )
        case c.RouteBlocked():
            return f"it finds no way round {cause.obstacle} near {cause.mark}; move that, or use Ignore"
        case c.WeaveCut():
            need = amount(cause.value, meters, "m/s²")
            return f"sways less than its Weave, which needs {need}: raise Max Acceleration, or lower Weave"
        case c.TooLittleRoom():
            room = amount(cause.value, meters)
            return f"has room to keep only {room} from obstacles: lower Clearance, or allow more time"
        case c.LaunchedIntoTarget():
            early = f"hits early, on frame {cause.frame:.1f}"
            return f"{early}, as its launch carries it into the target: lower Launch Speed"
        case c.IntoLauncher():
            advice = "point it away, change Launch Speed, or use Ignore"
            return f"it runs into {cause.obstacle}, which launched it; {advice}"
        case c.DropsOnto():
            return (
                f"it drops onto {cause.obstacle} before it lights; lower Ignition, or change Eject Velocity"
            )
        case c.PursuitBlocked():
            return f"{cause.obstacle} is in the way; put it in Ignore, or use Timed guidance with Clearance"
        case c.NeedsClearance():
            return f"{cause.obstacle} is in the way; raise Clearance, or put it in Ignore"
        case c.NoWayRound():
            return f"{cause.obstacle} leaves no way round in time; raise Max Acceleration, or allow more time"
        case c.NoForesight():
            return f"it sees only the present; raise Foresight{'' if cause.timed else ' or Homing'}"
        case c.ShortForesight():
            return "it sees the target's move too late; raise Foresight"
        case c.PursuitExpires():
            return "it is still on its way when its time is up; raise Lifetime or Speed"
        case c.Outrun():
            return "it cannot catch up or come round in time; raise Speed, Max Acceleration or Lifetime"
    return None
