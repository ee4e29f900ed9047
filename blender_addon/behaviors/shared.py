"""The settings in `object.playbake` that all behaviors share."""

from enum import Enum
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty

from ..motion.core.planets import GravityShape
from ..motion.core.shapes import BodyShape
from ..motion.limits import LAST_FRAME
from ..scene.records import FORMAT, GeneratedObjectRecord
from . import props

PLANET_GRAVITY = 9.8
_AXES = [(axis, axis, "", number) for number, axis in enumerate(("X", "Y", "Z", "-X", "-Y", "-Z"))]


def stamp(settings: Any, _context: object) -> None:
    """An update that notes the format, for the settings that make an object take part."""
    settings.format = max(settings.format, FORMAT)
    props.touch(settings)


def _make_way(moved: str, other: str, first_choice: str, second_choice: str) -> Any:
    """An update that keeps the nose and the top off each other's line."""

    def update(settings: Any, _context: object) -> None:
        line = getattr(settings, moved)[-1]
        if getattr(settings, other)[-1] == line:
            setattr(settings, other, second_choice if first_choice == line else first_choice)
        props.touch(settings)

    return update


class OnDestroy(Enum):
    VANISH = 0
    STAY = 1
    FALL = 2


class PhaseSettings:
    """The shared settings that each cue has for itself."""

    target: props.other_object("Target", "Object that it aims at or goes to")
    subtarget: props.text("Bone", "Bone of the target whose head it aims at")
    inherit_velocity: props.number(
        "Inherit Velocity",
        "Fraction of its motion just before the start that the launch keeps",
        1,
        1,
        subtype="FACTOR",
    )
    trail_time: props.seconds("Trail Time", "Time for which its trail lasts, or 0 for none", 0, 10)
    trail_width: props.distance(
        "Trail Width", "Width of the trail where it leaves the tail", 0.2, 2, min=1e-4
    )
    trail_color: props.color("Trail Color", "Color of the smoke", (0.8, 0.8, 0.8))
    trail_material: props.pointer(
        "Trail Material", "Material of the trail, in place of smoke", bpy.types.Material
    )


class SharedSettings(PhaseSettings, GeneratedObjectRecord, bpy.types.PropertyGroup):
    """What a behavior's own group sees of `ObjectSettings`, which adds the kind and those groups."""

    if TYPE_CHECKING:
        id_data: bpy.types.Object
        kind: str
        number: int
        """That of the cue whose settings these are, or 0 for the object's own."""

    frame_start: props.whole(
        "Start Frame", "Frame on which the behavior takes over", 1, min=-LAST_FRAME, max=LAST_FRAME
    )
    delay: props.seconds("Delay", "Time after the Start Frame at which a flight leaves", 0, 1, precision=4)
    launcher: props.other_object("Launcher", "Object whose velocity a flight inherits, in place of its own")
    route_frames: props.vector(
        "Route Frames",
        "The start and the hit that its marks' frames are measured between, or zeros for its own",
        (0, 0),
        size=2,
    )
    hide_before_start: props.switch(
        "Hide Before Start", "Until its start it is invisible, blocks nothing and is no target"
    )
    forward_axis: props.menu(
        "Nose",
        "The model's axis that points forward",
        _AXES,
        "Y",
        update=_make_way("forward_axis", "up_axis", "Z", "Y"),
    )
    up_axis: props.menu(
        "Top",
        "The model's axis that points up",
        _AXES,
        "Z",
        update=_make_way("up_axis", "forward_axis", "Y", "Z"),
    )
    planet: props.other_object("Planet", "Object toward which it falls, in place of the scene's gravity")
    planet_collection: props.pointer(
        "Planets",
        "More objects toward which it falls. The one whose surface is nearest pulls",
        bpy.types.Collection,
    )
    gravity_shape: props.choice(
        "Pulls Toward",
        "Where this object pulls as a planet",
        {
            GravityShape.CENTER: "The middle of its box, which suits a roughly round one",
            GravityShape.SURFACE: "Its nearest surface, inside or out, which suits any shape",
        },
        GravityShape.CENTER,
        update=stamp,
    )
    gravity: props.number(
        "Planet Gravity",
        "Strength of this object's pull as a planet, the same at any height",
        PLANET_GRAVITY,
        50,
        unit="ACCELERATION",
        update=stamp,
    )
    collision_shape: props.choice(
        "Shape",
        "The body that collides",
        {
            BodyShape.CONVEX_HULL: "The hull of the object and its children",
            BodyShape.SPHERE: "A sphere round its origin",
            BodyShape.POINT: "Its origin alone",
        },
        BodyShape.CONVEX_HULL,
    )
    radius: props.distance("Radius", "Radius of the sphere", 0.5, 10)
    ignore: props.pointer("Ignore", "Objects that it passes and sees through", bpy.types.Collection)
    seed: props.whole("Seed", "Chooses among random spreads, weaves, salvos and effects", 0)
    health: props.number("Health", "Damage that destroys it, or 0 if nothing does", 0, 100, update=stamp)
    destroy_frame: props.whole(
        "Destroy Frame",
        "Frame on which it is destroyed, and no sooner, whatever its Health. 0 is none",
        0,
        min=-LAST_FRAME,
        max=LAST_FRAME,
        update=stamp,
    )
    on_destroy: props.choice(
        "On Destroy",
        "What becomes of it once it is destroyed",
        {
            OnDestroy.VANISH: "Disappear, unless it has a Death Clip or a Wreck",
            OnDestroy.STAY: "Coast to a stop, and stay as an obstacle",
            OnDestroy.FALL: "Go on under gravity, tumble, and come to rest",
        },
        OnDestroy.VANISH,
        update=stamp,
    )
    wreck: props.other_object("Wreck", "Object that takes its place and its motion once it is destroyed")
    use_wreck_smoke: props.switch("Smoke", "Smoke rises from what stays or falls")
    damage: props.number("Damage", "Health that each of its hits takes", 1, 100)
    effect: props.effect(
        "Effect", "Collection that appears at each hit or shot, its Z along the normal or the aim"
    )
    effect_time: props.seconds("Effect Time", "Time for which the effect shows", 1, 10, min=0.01)
    use_effect_restart: props.switch("Restart", "Each effect plays its own animation from its event")
    use_effect_attach: props.switch("Attach", "Each effect rides what was hit, or the muzzle")
    effect_variation: props.fraction(
        "Variation", "How far effects differ in size, and in their turn about Z", 0
    )
    destroy_effect: props.effect("Destroy Effect", "Collection that appears at its center as it is destroyed")
    use_vanish: props.switch(
        "Vanish with Parent", "This light goes out while its parent is gone, as the glow of a motor should"
    )
    sound: props.pointer("Sound", "Sound that a speaker plays at each hit or shot", bpy.types.Sound)
    key_tolerance: props.distance(
        "Key Tolerance",
        "How far the body may stray from the simulation, for fewer keys. At 0 every frame has a key",
        0,
        0.1,
        precision=4,
        step=0.1,
    )
    polish: props.pointer(
        "Polish",
        "Your edits to the baked keys, as offsets that every bake adds to the motion",
        bpy.types.Action,
    )
    use_lock: props.switch(
        "Lock", "Bake and Clear leave it as it is, and other objects take it for hand animation", update=stamp
    )

    format: IntProperty(
        description="Version of the format that these settings are in",
        options={"HIDDEN"},
        override=props.OVERRIDABLE,
    )
    is_scattered: BoolProperty(
        description="Whether its Aim Offset comes from the Scatter of a salvo that was made real",
        options={"HIDDEN"},
        override=props.OVERRIDABLE,
    )
    given_mass: FloatProperty(
        description="The mass of the rigid body that a bake gave it, or 0 if none did",
        options={"HIDDEN"},
        override=props.OVERRIDABLE,
    )

    def falls(self) -> bool:
        """Whether its behavior is one that gravity pulls."""
        raise NotImplementedError

    def has_planet(self) -> bool:
        return bool(self.planet or self.planet_collection)

    def shot_count(self) -> int:
        """Above 1, it is the model of a salvo."""
        raise NotImplementedError

    def is_instanced(self) -> bool:
        """Whether its shots get no objects of their own."""
        raise NotImplementedError

    def has_targets(self) -> bool:
        """Whether its salvo shares out some targets, in place of `target`."""
        raise NotImplementedError

    def aimed_at(self) -> set[bpy.types.Object]:
        """Its targets, and what those are on. They may be kept in its route, and are no marks."""
        raise NotImplementedError
