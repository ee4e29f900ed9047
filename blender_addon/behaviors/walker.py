"""The walker's properties and panel rows."""

from collections.abc import Iterator

import bpy

from ..motion.causes import Setting
from ..motion.walker.law import LAW
from ..motion.walker.settings import Control, Walker
from . import props, rows
from .base import Behavior, Group
from .props import plain
from .references import References
from .rows import COLLISION, LIMITS, MAIN, MOTION, STYLE, Rows
from .shared import SharedSettings


class WalkerSettings(Group):
    control: props.choice(
        "Control",
        "What decides where it goes",
        {
            Control.DRIVE: "Its keyable Throttle, Steer and Jump",
            Control.TARGET: "Walk to the target, and follow it",
            Control.ROUTE: "Visit the objects of a collection in name order",
        },
        Control.DRIVE,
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

    def rows(self, shared: SharedSettings) -> Rows:
        return {
            MAIN: [*self._control(shared), "walker.speed", "planet"],
            MOTION: [*self._motion(), *rows.pull(shared)],
            STYLE: ["walker.cycle", "walker.stride"] if self.cycle else ["walker.cycle"],
            LIMITS: ["walker.step_height", "walker.max_slope"],
            COLLISION: [*rows.body(shared)],
        }

    def _control(self, shared: SharedSettings) -> Iterator[str]:
        yield "walker.control"
        match Control[self.control]:
            case Control.DRIVE:
                yield from ("walker.throttle", "walker.steer")
            case Control.TARGET:
                yield from rows.target(shared)
            case Control.ROUTE:
                yield from ("walker.route", "walker.use_loop")

    def _motion(self) -> Iterator[str]:
        yield "walker.turn_rate"
        if Control[self.control] is Control.DRIVE:
            yield from ("walker.jump", "walker.jump_height")
        else:
            yield "walker.reach"
        yield "walker.align_rate"

    def aims(self) -> bool:
        return Control[self.control] is Control.TARGET

    def freeze(self, shared: SharedSettings, references: References) -> Walker:
        if self.cycle:
            references.cycle(shared, self.cycle, plain(self.stride))
        control = Control[self.control]
        return Walker(
            control=control,
            route=references.units(self.route, shared) if control is Control.ROUTE else (),
            use_loop=self.use_loop,
            reach=plain(self.reach),
            throttle=references.input(shared, self, Setting.THROTTLE),
            steer=references.input(shared, self, Setting.STEER),
            jump=references.input(shared, self, Setting.JUMP),
            speed=plain(self.speed),
            turn_rate=plain(self.turn_rate),
            align_rate=plain(self.align_rate),
            jump_height=plain(self.jump_height),
            step_height=plain(self.step_height),
            max_slope=plain(self.max_slope),
        )


BEHAVIOR = Behavior(
    "WALKER",
    4,
    "Walker",
    "Walk over terrain or all round a planet",
    "OUTLINER_OB_ARMATURE",
    WalkerSettings,
    LAW,
    falls=True,
)
