"""The words for `motion/causes/throw.py`. `clause` returns `None` for any other cause."""

from ..motion.causes import Cause
from ..motion.causes import throw as c
from .text import amount

_HITCHES = {
    c.Hitch.BAKED_CACHE: (
        "the rigid body cache is baked, and hides whatever has changed since: "
        "choose Delete Bake in Scene Properties > Rigid Body World > Cache"
    ),
    c.Hitch.WORLD_OFF: "the Rigid Body World is turned off: turn it on in Scene Properties",
    c.Hitch.OUT_OF_RANGE: (
        "the rigid body cache does not cover frames {}: "
        "set its Start and End in Scene Properties > Rigid Body World > Cache"
    ),
    c.Hitch.EARLY_CACHE: (
        "the rigid body cache starts before the scene, where the solver never runs: "
        "set its Start to {} in Scene Properties > Rigid Body World > Cache"
    ),
    c.Hitch.STRETCHED: (
        "Blender's solver does not run under Time Stretching: "
        "set Old and New alike in Output Properties > Frame Range, and change the Rigid Body World's Speed"
    ),
    c.Hitch.OTHER_SPEED: (
        "your Rigid Body World runs at another speed than the Time Scale: "
        "give its Speed the same keys in Scene Properties > Rigid Body World > Settings"
    ),
    c.Hitch.BEFORE_SCENE: "it hits before the scene begins on frame {}: raise its Start Frame",
    c.Hitch.NOT_DYNAMIC: "its own rigid body cannot move: make that Active and Dynamic in Physics Properties",
    c.Hitch.NOT_RIGID: (
        "{} is no rigid body, so it would pass through that: "
        "select that, and choose Object > Rigid Body > Add Active or Add Passive"
    ),
    c.Hitch.FEW_SUBSTEPS: (
        "it is so fast that it may pass through things: "
        "raise Substeps Per Frame to {} in Scene Properties > Rigid Body World > Settings"
    ),
}


def clause(cause: Cause, meters: float) -> str | None:
    match cause:
        case c.Orbit():
            return f"orbits at {amount(cause.speed, meters, 'm/s')}, once in {cause.period:.2f} s"
        case c.TooSlow():
            return f"it is out of reach, and needs {amount(cause.value, meters, 'm/s')}; raise Speed"
        case c.TouchesEarly():
            return f"touches its target early, on frame {cause.frame:.1f}: {_retime(cause)}"
        case c.NotAimed():
            return "it is not aimed; set Launch to Time, Speed or Apex"
        case c.ArcBlocked() | c.TimedArcBlocked():
            other = _retime(cause) if isinstance(cause, c.Mistimed) else "switch High Arc"
            last = "launch it from higher up" if cause.is_planet else "put it in Ignore"
            return f"{cause.obstacle} is in the way; {other}, or {last}"
        case c.ShotAstray() if cause.obstacle:
            return f"{cause.obstacle} is in the way"
        case c.ShotAstray():
            return "it is not on course; lower the turret's Spread"
        case c.ThrowExpires():
            return "it is still on its way when its time is up; raise Lifetime"
        case c.NoArcInTime():
            return f"no throw gets there in that time; {_retime(cause)}"
        case c.NoArc():
            return "no such throw is found among its planets; set Launch to Time"
        case c.ApexFails():
            why = f"{cause.obstacle} is {'a ceiling below its apex' if cause.is_ceiling else 'in the way'}"
            if isinstance(cause, c.ApexBlocked):
                return f"{why}; an Apex of {amount(cause.value, meters)} works"
            return f"{why}, and no other Apex works; move that, or put it in Ignore"
        case c.HandsOver():
            return (
                f"Blender's rigid bodies take over after frame {cause.frame}: bake, and play from the start"
            )
        case c.NeighborFirst():
            return f"it touches {cause.obstacle} just before; aim at that, or at a parent of them both"
        case c.SolverIgnoresPlanet():
            return "becomes a rigid body, which no Planet pulls: set On Hit to Roll, or add a Force field"
        case c.HandoverFails():
            return f"is to become a rigid body, but {_HITCHES[cause.hitch].format(cause.detail)}"
        case c.WrongLapTime():
            spans = " or ".join(f"{a:g}" if a == b else f"{a:g} to {b:g}" for a, b in cause.works)
            by_frame = isinstance(cause, c.WrongLapFrame)
            setting = f"Hit Frame of {spans}" if by_frame else f"Flight Time of {spans} s"
            return f"its laps do not fit that time; a {setting} works"
        case c.LapOutlastsScene():
            return f"its laps do not fit before the scene ends; lengthen that to frame {cause.frame}"
        case c.LapTooLow():
            buried = f"it starts under the surface of {cause.planet}"
            why = buried if cause.buried else "no Flight Time keeps its laps clear of the ground"
            when = f", as on Start Frame {cause.value}" if isinstance(cause, c.LapHigherLater) else ""
            then = f", where {clause(cause.then, meters)}" if isinstance(cause, c.LapRetimedLater) else ""
            return f"{why}; launch it from higher up{when}{then}"
    return None


def _retime(cause: c.Mistimed) -> str:
    return f"try another {'Hit Frame' if cause.by_frame else 'Flight Time'}"
