"""The walker's settings."""

from typing import TYPE_CHECKING, Any

import bpy

from ..motion.walker import law as walker
from . import props
from .base import COLLISION, LIMITS, MAIN, MOTION, STYLE, Behavior, Group, Rows, aiming, body, own

if TYPE_CHECKING:
    from .builder import ActorBuilder


class WalkerSettings(Group):
    control: props.choice(
        "Control",
        "What decides where it goes",
        [
            ("DRIVE", "Drive", "Its keyable Throttle, Steer and Jump", 0),
            ("TARGET", "Target", "Walk to the target, and follow it", 1),
            ("ROUTE", "Route", "Visit the objects of a collection in name order", 2),
        ],
        "DRIVE",
    )
    route: props.pointer("Route", "Objects to visit in name order", bpy.types.Collection)
    use_loop: props.switch("Loop", "Start the route again at its end")
    reach: props.distance(
        "Reach", "Distance along the ground within which it has arrived", 0.5, 10, min=0.001
    )
    throttle: props.fraction("Throttle", "From -1 for back to 1 for forward", 1, min=-1.0, keyable=True)
    steer: props.fraction("Steer", "From -1 for left to 1 for right", 0, min=-1.0, keyable=True)
    jump: props.switch("Jump", "Jump whenever it is on the ground", keyable=True)
    speed: props.speed("Speed", "Speed along the ground at full throttle", 5)
    turn_rate: props.angle("Turn Rate", "Angle that it turns each second at full steer", 80, 0, 3600)
    align_rate: props.number("Align Rate", "Rate at which its top turns against gravity", 50, 100)
    jump_height: props.distance("Jump Height", "Height of a jump", 1, 10)
    step_height: props.distance("Step Height", "Highest step that it climbs", 0.3, 2)
    max_slope: props.angle("Max Slope", "Steepest slope that it climbs", 50, 0, 89)
    cycle: props.pointer("Walk Cycle", "Action that its rig plays by the distance walked", bpy.types.Action)
    stride: props.distance("Stride", "Distance that one whole cycle covers", 1, 10, min=0.001)

    def rows(self, shared: Any) -> Rows:
        drives = self.control == "DRIVE"
        control = {
            "DRIVE": own("walker", "throttle", "steer"),
            "TARGET": aiming(shared),
            "ROUTE": own("walker", "route", "use_loop"),
        }
        return {
            MAIN: ["walker.control", *control[self.control], "walker.speed", "planet"],
            MOTION: own(
                "walker", "turn_rate", *("jump", "jump_height") * drives, not drives and "reach", "align_rate"
            )
            + ["planet.playbake.gravity"] * bool(shared.planet),
            STYLE: own("walker", "cycle", bool(self.cycle) and "stride"),
            LIMITS: own("walker", "step_height", "max_slope"),
            COLLISION: body(shared),
        }

    def aims(self) -> bool:
        return self.control == "TARGET"

    def freeze(self, shared: Any, builder: "ActorBuilder") -> walker.Walker:
        if self.cycle:
            builder.cycle(shared, self.cycle, props.plain(self.stride))
        inputs = {name: builder.input(shared, f"walker.{name}") for name in ("throttle", "steer", "jump")}
        route = builder.units(self.route, shared) if self.control == "ROUTE" else ()
        return props.freeze(walker.Walker, self, route=route, **inputs)


BEHAVIOR = Behavior(
    "WALKER",
    4,
    "Walker",
    "Walk over terrain or all round a planet",
    "OUTLINER_OB_ARMATURE",
    WalkerSettings,
    walker.LAW,
    falls=True,
)
