"""The words for `motion/causes/mover.py`. `clause` returns `None` for any other cause."""

import math

from ..motion.causes import Cause
from ..motion.causes import mover as c
from .text import amount


def clause(cause: Cause, meters: float) -> str | None:
    match cause:
        case c.NoGoal():
            return "has nowhere to go: choose a Target"
        case c.EmptyRoute():
            return "has nowhere to go: choose a Route that has objects, or press the + beside Route"
        case c.Cornered():
            return f"finds no way further from {cause.threat}: open one, or lower Flee Distance"
        case c.FallsBehind():
            return f"falls behind {cause.leader}: raise Speed to {amount(cause.value, meters, 'm/s')}"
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
            return _late(cause, f"a Speed of {amount(cause.value, meters, 'm/s')}")
        case c.TooSluggish():
            return _late(cause, f"an Acceleration of {amount(cause.value, meters, 'm/s²')}")
        case c.MarkTooSlow():
            return _late(cause, f"a higher Speed on the mark {cause.slowest}, or none,")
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
        case c.NoRoomToTurn():
            return f"has no room to turn on its way to {cause.goal}: lower Turn Radius, or widen the way"
        case c.Stuck():
            advice = "lower Turn Radius" if isinstance(cause, c.StuckVehicle) else "clear the way"
            where = f"on its way to {cause.goal}, at {cause.obstacle}"
            return f"gets stuck {where}: {advice}, or {_lead_round(cause)}"
        case c.StopsAtBrink():
            return f"stops at an edge on its way to {cause.goal}: {_lead_round(cause)}"
        case c.FallsOff():
            fall = f"falls off {cause.floor} on frame {cause.frame}"
            return f"{fall}, and never gets to {cause.goal}: {_lead_round(cause)}"
        case c.Jammed():
            return f"is held up by others on its way to {cause.goal}: lower Personal Space, or widen the way"
        case c.HeldUp():
            advice = "move one of them, or turn off Solid"
            return f"cannot get past {cause.by} on its way to {cause.goal}: {advice}"
        case c.WalksApart():
            why = "since it needs the future of what one of them fires or carries"
            return (
                f"passes through other solid walkers, {why}: aim it at an empty, or lock that walker's bake"
            )
        case c.StartsInside():
            return f"starts inside {cause.other} on frame {cause.frame}, and both are solid: move them apart"
        case c.LateInTraffic():
            late = f"waits for {cause.by}, and is not at {cause.mark} on frame {cause.frame}"
            return f"{late}: raise its Priority, or change the mark's Frame"
        case c.StillOnWay():
            left = amount(cause.left, meters)
            return f"has {left} to go to {cause.goal} when the scene ends: raise Speed, or lengthen the scene"
        case c.JumpFails():
            advice = "change Jump Height, or move the marks"
            return f"does not land on {cause.goal}, as something is in the way of its jump: {advice}"
        case c.JumpTooFlat():
            height = amount(cause.value, meters)
            return f"darts to {cause.mark} in too flat a jump: raise Jump Height to {height}"
        case c.JumpWithoutGravity():
            advice = "turn on gravity, or turn off that mark's Jump"
            return f"cannot jump to {cause.goal}, as nothing pulls it down: {advice}"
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


def _late(cause: c.MarkTooFar | c.MarkTooSlow | c.TooSluggish, need: str) -> str:
    return f"is late at {cause.mark}: it needs {need} to be there on frame {cause.frame}"


def _lead_round(cause: c.Stopped) -> str:
    return "lead it round by marks" if cause.has_find_way else "lead it round by marks or Find Way"
