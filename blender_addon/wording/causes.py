"""Each cause as a clause, and a warning as a sentence."""

import math

from ..motion.causes import Cause, Fixable, Notice, Setting
from ..motion.causes.cue import NeverFires
from ..motion.causes.missile import TooLittleAcceleration, TurnTooSharp
from ..motion.causes.throw import ApexFails, LapFails, TooSlow
from ..motion.causes.turret import AllShotsMiss, HoldsFire, NeverSeen
from . import acting, camera, cue, effect, file, flight, missile, mover, polish, throw, turret
from .text import amount, named

_UNITS: dict[Setting | None, str] = {
    Setting.ACCELERATION: "m/s²",
    Setting.MAX_ACCELERATION: "m/s²",
    Setting.SPEED: "m/s",
    Setting.CLEARANCE: "m",
    Setting.DISTANCE: "m",
    Setting.APEX: "m",
    Setting.JUMP_HEIGHT: "m",
    Setting.RANGE: "m",
    Setting.STEP_HEIGHT: "m",
}


def warning(notice: Notice, meters: float) -> str:
    """Returns the subject's name and the cause's clause. A clause that also explains a miss gets a lead."""
    match cause := notice.cause:
        case NeverFires():
            return f"Cue {notice.cue} of {notice.subject} never fires: {clause(cause, meters)}"
        case TooLittleAcceleration():
            lead = "cannot arrive on time: it "
        case TurnTooSharp():
            lead = "cannot fly its route: it "
        case TooSlow():
            lead = "falls short of its target: "
        case ApexFails():
            lead = "does not reach its target: "
        case LapFails():
            lead = f"does not get round {cause.planet}: "
        case NeverSeen():
            lead = f"never sees {cause.target}, which "
        case _:
            lead = ""
    text = lead + clause(cause, meters)
    return f"{named(notice.subject, notice.cue)} {text}" if notice.subject else text


def action(cause: Fixable, meters: float) -> str:
    """Returns the label of the button that applies the value. It is short, so the message says the rest."""
    match cause.setting:
        case Setting.HIDE_BEFORE_START:
            return "Hide Before Start"
        case Setting.USE_EFFECT_RESTART:
            return "Restart Effects"
        case Setting.FRAME_START | Setting.HIT_FRAME:
            return f"Use Frame {cause.value}"
        case Setting.FLIGHT_TIME:
            return f"Use {cause.value:g} s"
        case Setting.MAX_SLOPE:
            return f"Use {math.degrees(cause.value):.0f}°"
    return f"Use {amount(cause.value, meters, _UNITS[cause.setting])}"


def clause(cause: Cause, meters: float) -> str:
    match cause:
        case HoldsFire():
            return f"holds its fire: {clause(cause.why, meters)}"
        case AllShotsMiss():
            return f"misses with every shot of {cause.ammo}: {clause(cause.why, meters)}"
    for subject in flight, missile, throw, turret, mover, file, effect, polish, cue, camera, acting:
        if text := subject.clause(cause, meters):
            return text
    raise NotImplementedError(f"{cause} has no wording")
