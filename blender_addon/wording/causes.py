"""Each cause as a clause, and a warning as a sentence."""

import math

from ..motion import causes as c
from .text import amount, listed

_OVERRIDES = "which overrides the baked keys: remove or disable it"
_RIVALS = {
    c.Rival.CONSTRAINT: f"the constraint {{}}, {_OVERRIDES}",
    c.Rival.ANIMATED_CONSTRAINT: "the animated constraint {}, which its start pose leaves out: use a parent",
    c.Rival.BONE_LIMIT: (
        "a Limit Rotation on the bone {}, which stops the gun wherever the turret's limits are wider: "
        "set those alike, and disable it"
    ),
    c.Rival.RIGID_BODY: f"a rigid body, {_OVERRIDES}",
    c.Rival.DRIVER: f"a driver on its transform, {_OVERRIDES}",
    c.Rival.BLENDING: (
        "an Action Blending or Influence that mixes with the baked keys: reset it in the NLA editor"
    ),
    c.Rival.SOLO_TRACK: f"a solo NLA track, {_OVERRIDES}",
    c.Rival.TRACK: "the NLA track {} above its bake, which overrides that: mute it, or have it Add",
    c.Rival.NLA_OFF: "its NLA turned off, and that is where a rig's bake plays: turn it on in the NLA editor",
    c.Rival.ACTIVE_CLIP: (
        "keys on its location or rotation in its active clip, which override the bake: delete them"
    ),
}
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
_UNITS: dict[c.Setting | None, str] = {
    c.Setting.MAX_ACCELERATION: "m/s²",
    c.Setting.SPEED: "m/s",
    c.Setting.CLEARANCE: "m",
    c.Setting.APEX: "m",
    c.Setting.RANGE: "m",
    c.Setting.STEP_HEIGHT: "m",
}
_LOSSES = {
    c.Loss.DESTROYED: "destroyed",
    c.Loss.VANISHED: "vanished",
    c.Loss.OUT_OF_RANGE: "out of range",
    c.Loss.OUT_OF_VIEW: "out of view",
}


def warning(notice: c.Notice, meters: float) -> str:
    """Most clauses read on from the subject's name. Those that also explain a miss need a lead."""
    match cause := notice.cause:
        case c.TooLittleAcceleration():
            lead = "cannot arrive on time: it "
        case c.TurnTooSharp():
            lead = "cannot fly its route: it "
        case c.TooSlow():
            lead = "falls short of its target: "
        case c.ApexFails():
            lead = "does not reach its target: "
        case c.LapFails():
            lead = f"does not get round {cause.planet}: "
        case c.NeverSeen():
            lead = f"never sees {cause.target}, which "
        case _:
            lead = ""
    text = lead + clause(cause, meters)
    return f"{notice.subject} {text}" if notice.subject else text


def action(cause: c.Fixable, meters: float) -> str:
    """What a button that applies the value says. There is room for little, so the message names the rest."""
    match cause.setting:
        case c.Setting.HIDE_BEFORE_START:
            return "Hide Before Start"
        case c.Setting.USE_EFFECT_RESTART:
            return "Restart Effects"
        case c.Setting.FRAME_START | c.Setting.HIT_FRAME:
            return f"Use Frame {cause.value}"
        case c.Setting.FLIGHT_TIME:
            return f"Use {cause.value:g} s"
        case c.Setting.MAX_SLOPE:
            return f"Use {math.degrees(cause.value):.0f}°"
    return f"Use {amount(cause.value, meters, _UNITS[cause.setting])}"


def clause(cause: c.Cause, meters: float) -> str:
    for say in _flight, _missile, _throw, _handover, _lap, _turret, _mover, _file, _effect:
        if text := say(cause, meters):
            return text
    raise NotImplementedError(f"{cause} has no wording")


def _flight(cause: c.Cause, meters: float) -> str | None:
    match cause:
        case c.TargetGone():
            return f"{cause.target} is gone by frame {cause.frame}"
        case c.TargetNotYetThere():
            return f"{cause.target} does not appear until frame {cause.frame}; start later"
        case c.SceneEnds():
            return f"the scene ends first, on frame {cause.frame}; lengthen it"
        case c.ThroughCarrier():
            return f"passes through {cause.carrier}, which carries it: point it away, or clear its parent"
        case c.AimedAside():
            return "it is aimed aside by its Aim Offset" + (
                cause.obstacle and f", and meets {cause.obstacle}"
            )
        case c.Scattered():
            return "it is aimed aside by the Scatter"
    return None


def _missile(cause: c.Cause, meters: float) -> str | None:
    match cause:
        case c.FliesStraight():
            return "has no target, so it flies straight: choose a Target"
        case c.TooLittleAcceleration():
            return f"needs {amount(cause.value, meters, 'm/s²')}; raise Max Acceleration or allow more time"
        case c.TurnTooSharp():
            need = amount(cause.value, meters, "m/s²")
            return f"needs {need} at {cause.mark}; raise Max Acceleration, move that, or allow more time"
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


def _throw(cause: c.Cause, meters: float) -> str | None:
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
    return None


def _handover(cause: c.Cause, meters: float) -> str | None:
    match cause:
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
    return None


def _retime(cause: c.Mistimed) -> str:
    return f"try another {'Hit Frame' if cause.by_frame else 'Flight Time'}"


def _lap(cause: c.Cause, meters: float) -> str | None:
    match cause:
        case c.WrongLapTime():
            spans = " or ".join(f"{a:g}" if a == b else f"{a:g} to {b:g}" for a, b in cause.works)
            what = (
                f"Hit Frame of {spans}" if isinstance(cause, c.WrongLapFrame) else f"Flight Time of {spans} s"
            )
            return f"its laps do not fit that time; a {what} works"
        case c.LapOutlastsScene():
            return f"its laps do not fit before the scene ends; lengthen that to frame {cause.frame}"
        case c.LapTooLow():
            buried = f"it starts under the surface of {cause.planet}"
            why = buried if cause.buried else "no Flight Time keeps its laps clear of the ground"
            when = f", as on Start Frame {cause.value}" if isinstance(cause, c.LapHigherLater) else ""
            then = f", where {clause(cause.then, meters)}" if isinstance(cause, c.LapRetimedLater) else ""
            return f"{why}; launch it from higher up{when}{then}"
    return None


def _turret(cause: c.Cause, meters: float) -> str | None:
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
        case c.HoldsFire():
            return f"holds its fire: {clause(cause.why, meters)}"
        case c.AllShotsMiss():
            return f"misses with every shot of {cause.ammo}: {clause(cause.why, meters)}"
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
        case c.ShotWouldBounce():
            return "a shot would bounce on the way"
    return None


def _mover(cause: c.Cause, meters: float) -> str | None:
    match cause:
        case c.NoGoal():
            return "has nowhere to go: choose a Target"
        case c.EmptyRoute():
            return "has nowhere to go: choose a Route that has objects, or press the + beside Route"
        case c.OffCenter():
            return (
                f"stands {amount(cause.distance, meters)} from its origin, which is what walks: "
                "clear the location of its root bone, or set the origin under it"
            )
        case c.BarePlanet():
            return f"has nothing to stand on, as its planet {cause.planet} has no faces: choose another"
        case c.NoFloor():
            return "has no ground below it, so it walks level: put it over a floor, or choose a Planet"
        case c.TooSteep():
            return f"to climb {cause.obstacle}, raise Max Slope to {math.degrees(cause.value):.0f}°"
        case c.StepTooHigh():
            return f"to climb {cause.obstacle}, raise Step Height to {amount(cause.value, meters)}"
        case c.Squeezed():
            return (
                f"is squeezed by {cause.by} on frame {cause.frame}, and goes into it: "
                "give it more room, or use Ignore"
            )
        case c.OtherFloor():
            return (
                f"cannot reach {cause.goal}, which is on another floor, {cause.floor}: "
                "turn on Find Way, or lead it there by a Route"
            )
        case c.OtherPlanet():
            advice = "give it a Route with a mark there that has Jump"
            return f"cannot walk to {cause.goal}, which is on {cause.planet}: {advice}"
        case c.NoWayThere():
            return (
                f"finds no way to {cause.goal}, and stops as near as it can: "
                "open one, raise Step Height or Max Slope, or use a narrower Shape"
            )
        case c.MarkTooFar():
            need = amount(cause.value, meters, "m/s")
            return f"is late at {cause.mark}: it needs a Speed of {need} to be there on frame {cause.frame}"
        case c.MarkMissed():
            return (
                f"is not at {cause.mark} on frame {cause.frame}, since it is held up on the way: "
                "raise the mark's Frame, shorten a Wait, raise Acceleration or Turn Rate, or clear the way"
            )
        case c.OffCurve():
            return f"swings wide of {cause.curve}: widen its bends, start along it, or lower Turn Radius"
        case c.CannotFace():
            advice = "lead it in by a curve, or clear Turn Radius"
            return f"cannot turn on the spot to face as {cause.mark} does: {advice}"
        case c.NothingToChase():
            return "has nothing to chase: choose a Target"
        case c.CellTaken():
            return f"starts in the cell of {cause.holder}: move it, or turn on Hide Before Start"
        case c.NoWay():
            far = f"within {cause.cells:,} cells"
            return f"finds no way to {cause.target} {far}, and waits: open one, or use Ignore"
        case c.NoGround():
            return "no ground"
    return None


def _file(cause: c.Cause, meters: float) -> str | None:
    match cause:
        case c.Contested():
            return f"has {_RIVALS[cause.rival].format(cause.name)}"
        case c.TargetSeenUnbaked():
            return (
                f"aims at {cause.target}, which follows {cause.leader} by a constraint or driver, "
                "and so as if that were not baked: parent it instead"
            )
        case c.VanishesWithParent():
            return f"vanishes along with its parent {cause.parent}: clear that parent to let it fly on"
        case c.MissingSound():
            return f"has the Sound {cause.sound}, whose file {cause.file} is missing"
        case c.AnimatedGravity():
            return "The scene's gravity is animated, and only its value before the first start counts"
        case c.BlockedDrivers():
            return (
                "Blender has blocked this file's Python drivers, so what they move stands still: "
                "if you trust the file, allow its scripts, or give the command -y"
            )
        case c.AlsoBaked():
            return f"Also baked {listed(cause.names)}, which the chosen objects depend on or damage"
    return None


def _effect(cause: c.Cause, meters: float) -> str | None:
    label = "Destroy Effect" if cause.setting is c.Setting.DESTROY_EFFECT else "Effect"
    match cause:
        case c.EffectEmpty():
            return f"has the {label} {cause.effect}, which is empty: put something in it, or use Add Effect"
        case c.EffectHoldsEmitter():
            return (
                f"has the {label} {cause.effect}, which holds {cause.emitter} itself: "
                "move that to another collection"
            )
        case c.EffectKeepsClock():
            return (
                f"has the {label} {cause.effect}, in which {cause.part} follows the scene's clock "
                "and cannot restart: animate it with keys"
            )
        case c.EffectBeginsLate():
            return (
                f"has the {label} {cause.effect}, which restarts from an early key of {cause.early} and "
                "is gone before the rest begins: move that key, or raise Effect Time"
            )
        case c.EffectMissesEvent():
            return (
                f"shows {cause.effect} on frame {cause.frame}, but that plays from frame {cause.first} "
                f"to {cause.last}: turn on Restart"
            )
        case c.EmitsOn():
            return (
                f"vanishes, but {cause.emitter} goes on emitting there: "
                f"set the End of its particles to {cause.frame}"
            )
    return None
