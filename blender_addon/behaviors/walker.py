"""The walker's properties and panel rows."""

import math
from collections.abc import Iterator
from itertools import takewhile
from random import Random
from typing import Any, cast

import bpy

from ..motion.acting.gait import ClipRole
from ..motion.causes import Setting
from ..motion.core.actor import Law
from ..motion.core.performance import Acting
from ..motion.core.view import View
from ..motion.errors import PlaybakeError
from ..motion.node import Bone, Posable
from ..motion.numeric.vectors import Array
from ..motion.walker.law import CROWD_LAW, LAW
from ..motion.walker.scatter import scatter, spread_over
from ..motion.walker.settings import Control, Springs, Stop, Walker
from ..scene.records import Posing, plain
from . import gun_bones, marks, props, rows
from .base import Behavior, Group
from .clips import Clips, clip
from .references import References, natural
from .rows import ACTING, CLIMB, CLIPS, COLLISION, MAIN, PACE, PLANETS, VEHICLE, Rows
from .shared import SharedSettings

_PANIC = 2.5  # How many times faster one flees than one walks.
_SPRINT = 0.4  # Seconds in which one gets to that speed.
_ROUNDING = 1e-5  # Properties have 32 bits.


def _speed_changed(walker: "WalkerSettings", _context: object) -> None:
    if walker.ease_time:
        walker.acceleration = walker.speed / walker.ease_time
    props.touch(walker)


def _acceleration_changed(walker: "WalkerSettings", _context: object) -> None:
    if walker.ease_time and not math.isclose(
        walker.acceleration * walker.ease_time, walker.speed, rel_tol=_ROUNDING
    ):
        walker.ease_time = 0
    props.touch(walker)


class WalkerSettings(Clips, Group):
    control: props.choice(
        "Control",
        "What decides where it goes",
        {
            Control.DRIVE: "Its keyable Throttle, Steer and Jump",
            Control.TARGET: "Walk to the target, and follow it",
            Control.ROUTE: "Visit the objects of a collection in name order",
            Control.FLEE: "Find its way away from the target. In a cue with none, flee from the event",
            Control.FOLLOW: "Keep its place behind or beside the target, along the target's track",
        },
        Control.DRIVE,
    )
    route: props.pointer("Route", "Objects to visit in name order", bpy.types.Collection)
    use_loop: props.switch("Loop", "Start the route again at its end")
    reach: props.distance(
        "Reach", "Distance along the ground within which it has arrived", 0.5, 10, min=0.001
    )
    flee_distance: props.distance(
        "Flee Distance", "Distance from the target at which it is safe", 20, 100, max=1e4
    )
    scatter: props.distance("Scatter", "How far from each goal its own seeded point may be", 0, 10)
    throttle: props.fraction("Throttle", "From -1 for back to 1 for forward", 1, min=-1.0, keyable=True)
    steer: props.fraction("Steer", "From -1 for left to 1 for right", 0, min=-1.0, keyable=True)
    jump: props.switch("Jump", "Jump whenever it is on the ground", keyable=True)
    speed: props.speed(
        "Speed", "Speed along the ground at full throttle", 5, keyable=True, update=_speed_changed
    )
    turn_rate: props.angle("Turn Rate", "Angle that it turns each second at full steer", 80, 0, 3600)
    align_rate: props.number("Align Rate", "Rate at which its top turns against gravity", 50, 100)
    jump_height: props.distance("Jump Height", "Height of a jump", 1, 10)
    step_height: props.distance("Step Height", "Highest step that it climbs", 0.3, 2)
    max_slope: props.angle("Max Slope", "Steepest slope that it climbs", 50, 0, 89)
    use_pathfinding: props.switch("Find Way", "Find its own way to each goal, round walls and up stairs")
    personal_space: props.distance(
        "Personal Space",
        "Width of a circle round it that no other such walker's enters, or 0 to pass through them",
        0,
        5,
    )
    acceleration: props.number(
        "Acceleration",
        "How quickly it eases into and out of its speed, or 0 for at once",
        0,
        20,
        unit="ACCELERATION",
        update=_acceleration_changed,
    )
    ease_time: props.seconds(
        "Time to Speed",
        "Time in which it reaches its Speed, so that Acceleration follows that, or 0 to leave Acceleration",
        0,
        5,
        update=_speed_changed,
    )
    use_solid: props.switch("Solid", "Never overlap another solid walker, but wait, queue or go round")
    priority: props.whole("Priority", "Of two solid walkers, the one with the lower number gives way", 0)
    tilt: props.fraction("Tilt", "Fraction of the slope under its whole footprint that it takes on", 0)
    smoothing: props.seconds("Smoothing", "Time over which its height and tilt are evened out", 0, 1)
    turn_radius: props.distance("Turn Radius", "Radius of its tightest turn, or 0 to turn on the spot", 0, 20)
    wheels: props.pointer("Wheels", "Children that roll, and at the front steer", bpy.types.Collection)
    wheel_bones: props.text(
        "Wheel Bones", "Names of the bones of its rig that are wheels, separated by commas"
    )
    suspension: props.distance(
        "Suspension", "How far its wheels move up or down. Above 0 it rides on springs, and can fly", 0, 1
    )
    suspension_frequency: props.number(
        "Frequency", "How often in a second it bounces. Higher is stiffer", 1.5, 5, min=0.1, max=20
    )
    suspension_damping: props.fraction("Damping", "How soon a bounce dies out. At 1 it does not rebound", 0.3)
    lean: props.angle(
        "Lean",
        "Angle by which it rolls outward, squats and dives for each g. Below 0 it leans in",
        0,
        -60,
        60,
    )
    run_cycle: clip(ClipRole.RUN, "Action that its walk blends into as it goes faster")
    run_stride: props.distance(
        "Run Stride", "Distance that one whole cycle of the run covers", 2, 10, min=0.001
    )
    jump_clip: clip(ClipRole.JUMP, "Action that its rig plays through each time in the air")
    blend_time: props.seconds("Blend Time", "Time in which one clip gives way to another", 0.25, 1)
    hit_clip: clip(ClipRole.HIT, "Action that its rig plays over its walk each time that it is hit and lives")
    use_foot_planting: props.switch("Foot Planting", "Keep each foot that is down in its place on the ground")
    feet: props.text(
        "Feet", "Names of the foot bones, separated by commas, or empty to find them from the walk"
    )
    look_at: props.other_object("Look At", "Object that its head and neck turn to")
    head_bone: props.text("Head Bone", "Bone of its head, or empty to find that")

    def rows(self, shared: SharedSettings) -> Rows:
        return {
            MAIN: [*self._control(shared), "walker.speed"],
            PACE: [*self._pace()],
            CLIPS: [*self.clip_rows("walker")],
            ACTING: [*self._acting()],
            VEHICLE: [*self._vehicle()],
            CLIMB: [*self._jumps(), "walker.step_height", "walker.max_slope"],
            PLANETS: [*rows.planets(shared), "walker.align_rate"],
            COLLISION: [
                "walker.use_solid",
                *(["walker.priority"] if self.use_solid else ()),
                *rows.body(shared),
            ],
        }

    def _control(self, shared: SharedSettings) -> Iterator[str]:
        yield "walker.control"
        match Control[self.control]:
            case Control.DRIVE:
                yield from ("walker.throttle", "walker.steer")
            case Control.TARGET:
                yield from (*rows.target(shared), "walker.use_pathfinding")
            case Control.ROUTE:
                yield from ("walker.route", "walker.use_pathfinding")
            case Control.FLEE:
                yield from (*rows.target(shared), "walker.flee_distance")
            case Control.FOLLOW:
                yield from rows.target(shared)

    def _pace(self) -> Iterator[str]:
        yield from ("walker.turn_rate", "walker.acceleration", "walker.ease_time", "walker.personal_space")
        if self._has_goals():
            yield from ("walker.reach", "walker.scatter", *(["seed"] if self.scatter else ()))
        if Control[self.control] is Control.ROUTE:
            yield "walker.use_loop"

    def _vehicle(self) -> Iterator[str]:
        yield from ("walker.turn_radius", "walker.wheels")
        if self.wheel_bones or self.armature():
            yield "walker.wheel_bones"
        yield "walker.suspension"
        if self.suspension:
            yield from ("walker.suspension_frequency", "walker.suspension_damping")
        else:
            yield from ("walker.tilt", "walker.smoothing")
        yield "walker.lean"

    def _jumps(self) -> Iterator[str]:
        if Control[self.control] is Control.DRIVE:
            yield "walker.jump"
        if Control[self.control] in {Control.DRIVE, Control.ROUTE}:
            yield "walker.jump_height"

    def _acting(self) -> Iterator[str]:
        has_rig = self.armature() is not None
        if has_rig and (self.cycle or self.run_cycle):
            yield from ("walker.use_foot_planting", *(["walker.feet"] if self.use_foot_planting else ()))
        if has_rig or self.look_at:
            yield "walker.look_at"
        if has_rig and (self.look_at or self.head_bone or self.marks()):
            yield "walker.head_bone"

    def armature(self) -> bpy.types.Object | None:
        obj: Any = self.id_data
        rigs = (
            [obj]
            if obj.type == "ARMATURE"
            else [each for each in obj.children_recursive if each.type == "ARMATURE"]
        )
        return min(rigs, key=lambda rig: rig.name_full, default=None)

    def flinches(self) -> bool:
        return self.hit_clip is not None

    def has_gestures(self) -> bool:
        route = self.marks()
        stops = filter(None, map(marks.settings_of, route.all_objects if route else ()))
        return self.flinches() or any(mark.clip for mark in stops)

    def aims(self) -> bool:
        return Control[self.control] in {Control.TARGET, Control.FLEE, Control.FOLLOW}

    def activity(self) -> str:
        return self.control.title() if Control[self.control] in {Control.FLEE, Control.FOLLOW} else ""

    def flees(self) -> bool:
        return Control[self.control] is Control.FLEE

    def aim(self) -> None:
        if not self.aims():
            self.control = Control.TARGET.name

    def panic(self) -> None:
        """Has it flee, at a run unless it is a vehicle."""
        self.control = Control.FLEE.name
        if not self.turn_radius:
            self.speed *= _PANIC if self.is_property_set("speed") else 1
            self.turn_rate = max(self.turn_rate, math.tau)
            self.ease_time = _SPRINT

    def _has_goals(self) -> bool:
        return Control[self.control] in {Control.TARGET, Control.ROUTE}

    def law(self) -> Law | None:
        return CROWD_LAW if self.personal_space or self.use_solid else None

    def takes_marks(self) -> bool:
        return True

    def marks(self) -> bpy.types.Collection | None:
        return self.route if Control[self.control] is Control.ROUTE else None

    def places(
        self, actor: Any, view: View, others: Array, count: int, radius: float, random: Random
    ) -> tuple[Array, Array]:
        return scatter(actor, view, others, count, radius, random)

    @staticmethod
    def places_on(
        triangles: Array, actors: Any, wanted: list[int], view: View, random: Random
    ) -> tuple[Array, Array]:
        """Where copies of the `wanted` among some walkers can start on an area, and the way up at each."""
        return spread_over(triangles, actors, wanted, view, random)

    def _route(self, shared: SharedSettings, references: References) -> tuple[Stop, ...]:
        stops = []
        frames = {}
        directed = {  # Marks with settings count even if they are parts of other objects.
            obj.name_full
            for obj in (self.route.all_objects if self.route else ())
            if (mark := marks.settings_of(obj)) and mark.directs_walker()
        }
        directed &= references.index.in_scene - references.index.hierarchy.parts(shared.id_data.name_full)
        for name in sorted(directed.union(references.units(self.route, shared)), key=natural):
            obj = references.index.objects[name]
            mark = marks.settings_of(obj)
            if mark and mark.frame:
                frames[name] = mark.frame
            time = marks.due(name, frames[name], references.clock) if name in frames else math.nan
            stop = Stop(name, time, is_curve=obj.type == "CURVE")
            if mark:
                faces = mark.use_facing and not stop.is_curve
                try:
                    seconds = references.gesture(
                        shared, ClipRole.MARK, mark.clip, plain(self.blend_time), name
                    )
                    seen = _seen(mark.look_at, shared, references)
                except PlaybakeError as error:
                    raise PlaybakeError(f"at {name} {error}") from None
                wait = max(plain(mark.wait), seconds)
                stop = stop._replace(wait=wait, use_facing=faces, use_jump=mark.use_jump)
                stop = stop._replace(speed=plain(mark.speed), look_at=seen)
            stops.append(stop)
        marks.check_order(frames)
        for name in (
            name for name, frame in frames.items() if frame < shared.frame_start and not shared.number
        ):
            raise PlaybakeError(
                f"is to be at {name} on frame {frames[name]}, but starts on frame {shared.frame_start}: "
                "raise the mark's Frame, or set it to 0"
            )
        return tuple(stops)

    def turned_parts(self) -> list[bpy.types.Object]:
        return list(self.wheels.all_objects) if self.wheels else []

    def _wheel_bones(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, map(str.strip, self.wheel_bones.split(",")))))

    def posing(self) -> Posing | None:
        rig = self.armature() if self.wheel_bones else None
        return Posing(rig, self._wheel_bones(), False) if rig else None

    def _bones(self, shared: SharedSettings, references: References) -> tuple[list[Bone], bool]:
        """Returns the bones that are wheels, and whether all of those can leave their places."""
        if not (names := self._wheel_bones()):
            return [], True
        if not (rig := self.armature()):
            raise PlaybakeError("has Wheel Bones, but no armature: clear them, and choose its Wheels")
        index = references.index
        for name in names:
            gun_bones.check(shared.id_data.name_full, rig, {"Wheel Bone": name}, index)
        bones: list[Any] = [cast(Any, rig.pose).bones[name] for name in names]
        bones = [bone for bone in bones if not any(above in bones for above in bone.parent_recursive)]
        is_pinned = any(gun_bones.is_pinned(rig, bone, index) for bone in bones)
        return [Bone(rig.name_full, bone.name) for bone in bones], not is_pinned

    def _wheels(self, shared: SharedSettings, references: References) -> tuple[Posable, ...]:
        names = references.listed(self.wheels, "Wheels", shared)
        hierarchy = references.index.hierarchy
        for name in (name for name in names if name not in hierarchy.parts(shared.id_data.name_full)):
            raise PlaybakeError(
                f"has the wheel {name}, which is not its child: "
                f"parent that to it, or take it out of {self.wheels.name}"
            )
        return tuple(name for name in names if set(names).isdisjoint(hierarchy.ancestors(name)))

    def freeze(self, shared: SharedSettings, references: References) -> Walker:
        references.play(shared, self.choice())
        control = Control[self.control]
        speeds, speed = references.speeds(shared, self)
        route = self._route(shared, references) if control is Control.ROUTE else ()
        references.gesture(shared, ClipRole.HIT, self.hit_clip, plain(self.blend_time))
        acting = Acting(
            self.use_foot_planting and bool(self.cycle or self.run_cycle),
            self.feet,
            _seen(self.look_at, shared, references),
            self.head_bone.strip(),
            self.flinches(),
        )
        if acting.look_at or any(stop.look_at for stop in route):
            references.pose(shared)
        bones, bones_slide = self._bones(shared, references)
        top_speed = max([speed, *(stop.speed for stop in route)])
        if self.ease_time:  # A cue that lowers the Speed brakes as the walker has sped up.
            earlier = takewhile(lambda group: group != self, cast(Any, shared.id_data).playbake.groups())
            top_speed = max(
                [top_speed, *(plain(group.speed) for group in earlier if isinstance(group, WalkerSettings))]
            )
        springs = self.suspension, self.suspension_frequency, self.suspension_damping
        return Walker(
            control=control,
            route=route,
            use_loop=self.use_loop,
            reach=plain(self.reach),
            throttle=references.input(shared, self, Setting.THROTTLE),
            steer=references.input(shared, self, Setting.STEER),
            jump=references.input(shared, self, Setting.JUMP),
            speeds=speeds,
            speed=top_speed,
            turn_rate=plain(self.turn_rate),
            align_rate=plain(self.align_rate),
            jump_height=plain(self.jump_height),
            step_height=plain(self.step_height),
            max_slope=plain(self.max_slope),
            use_pathfinding=(self.use_pathfinding and self._has_goals()) or control is Control.FLEE,
            personal_space=plain(self.personal_space),
            acceleration=top_speed / plain(self.ease_time) if self.ease_time else plain(self.acceleration),
            tilt=plain(self.tilt),
            smoothing=plain(self.smoothing),
            turn_radius=plain(self.turn_radius),
            wheels=(*self._wheels(shared, references), *bones),
            wheels_slide=bones_slide,
            mirrored=frozenset(part.name_full for part in self.turned_parts() if _is_mirrored(part)),
            springs=Springs(*map(plain, springs)),
            lean=plain(self.lean),
            is_solid=self.use_solid,
            priority=self.priority,
            flee_distance=plain(self.flee_distance),
            scatter=plain(self.scatter) if self._has_goals() else 0.0,
            acting=acting,
        )


def _is_mirrored(obj: Any) -> bool:
    return any(each.type == "MIRROR" and each.mirror_object for each in obj.modifiers)


def _seen(obj: bpy.types.Object | None, shared: SharedSettings, references: References) -> str:
    """Returns the name of an object to look at. A walker passes by a mark that has it look at itself."""
    if obj and references.is_model(obj):
        raise PlaybakeError(
            f"is to look at {obj.name}, which only stands for shots: choose another, or make the salvo real"
        )
    return references.name(None if obj == shared.id_data else obj, "Look At", shared)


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
