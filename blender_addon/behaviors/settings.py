"""`object.playbake` and `scene.playbake`, and the registration of all that a file stores."""

from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty, PointerProperty

from ..scene.records import FORMAT, ActionRecord, GeneratedRecord, MarkerRecord
from . import BEHAVIORS, props
from .base import CONSEQUENCES, MODEL, Group, Rows

KINDS = [(b.kind, b.label, b.description, b.icon, b.number) for b in BEHAVIORS.values()]
_AXES = [(axis, axis, "", number) for number, axis in enumerate(("X", "Y", "Z", "-X", "-Y", "-Z"))]
_OVERRIDABLE: Any = {"LIBRARY_OVERRIDABLE"}


def _stamp(settings: Any, _context: object) -> None:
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


class ObjectSettings(bpy.types.PropertyGroup):
    kind: props.choice(
        "Behavior",
        "What the object does",
        [("NONE", "None", "No behavior", "BLANK1", 0), *KINDS],
        "NONE",
        update=_stamp,
    )
    frame_start: props.whole(
        "Start Frame", "Frame on which the behavior takes over", 1, min=-1_048_000, max=1_048_000
    )
    hide_before_start: props.switch(
        "Hide Before Start", "Until its start it is invisible, blocks nothing and is no target"
    )
    forward_axis: props.choice(
        "Nose",
        "The model's axis that points forward",
        _AXES,
        "Y",
        update=_make_way("forward_axis", "up_axis", "Z", "Y"),
    )
    up_axis: props.choice(
        "Top",
        "The model's axis that points up",
        _AXES,
        "Z",
        update=_make_way("up_axis", "forward_axis", "Y", "Z"),
    )
    target: props.other_object("Target", "Object that it aims at or goes to")
    subtarget: props.text("Bone", "Bone of the target whose head it aims at")
    planet: props.other_object(
        "Planet", "Object toward whose center it falls, in place of the scene's gravity"
    )
    gravity: props.number(
        "Planet Gravity",
        "Strength of this object's pull as a planet, the same at any height",
        9.8,
        50,
        unit="ACCELERATION",
        update=_stamp,
    )
    collision_shape: props.choice(
        "Shape",
        "The body that collides",
        [
            ("CONVEX_HULL", "Convex Hull", "The hull of the object and its children", 0),
            ("SPHERE", "Sphere", "A sphere round its origin", 1),
            ("POINT", "Point", "Its origin alone", 2),
        ],
        "CONVEX_HULL",
    )
    radius: props.distance("Radius", "Radius of the sphere", 0.5, 10)
    ignore: props.pointer("Ignore", "Objects that it passes and sees through", bpy.types.Collection)
    inherit_velocity: props.number(
        "Inherit Velocity",
        "Share of its motion just before the start that the launch keeps",
        1,
        1,
        subtype="FACTOR",
    )
    seed: props.whole("Seed", "Chooses among random spreads and weaves", 0)
    health: props.number("Health", "Damage that destroys it, or 0 if nothing does", 0, 100, update=_stamp)
    damage: props.number("Damage", "Health that each of its hits takes", 1, 100)
    effect: props.pointer(
        "Effect",
        "Collection that appears at each hit or shot, its Z along the normal or the aim",
        bpy.types.Collection,
    )
    effect_time: props.seconds("Effect Time", "Time for which the effect shows", 1, 10, min=0.01)
    sound: props.pointer("Sound", "Sound that a speaker plays at each hit or shot", bpy.types.Sound)

    format: IntProperty(
        description="Version of the format that these settings are in",
        options={"HIDDEN"},
        override=_OVERRIDABLE,
    )
    is_generated: BoolProperty(
        description="Whether a bake made this object, and will remove it", options={"HIDDEN"}
    )
    owner: PointerProperty(type=bpy.types.Object, description="Whose bake that was", options={"HIDDEN"})

    def group(self) -> Group:
        return getattr(self, BEHAVIORS[self.kind].attribute)

    def rows(self, as_ammo: bool = False) -> Rows:
        if self.kind == "NONE":
            return {CONSEQUENCES: ["health"]}
        rows = self.group().rows(self)
        model = ["frame_start", "hide_before_start", "forward_axis", "up_axis"]
        if as_ammo:  # Its turret decides when it starts and what it aims at.
            return rows | self.group().ammo_rows(self) | {MODEL: model[2:]}
        return rows | {MODEL: model, CONSEQUENCES: ["health", *rows.get(CONSEQUENCES, ())]}


ObjectSettings.__annotations__.update(
    {b.attribute: PointerProperty(type=b.group, override=_OVERRIDABLE) for b in BEHAVIORS.values()}
)


class SceneSettings(bpy.types.PropertyGroup):
    colliders: props.pointer(
        "Colliders",
        "The only objects that block, even if hidden. Without it, all that is rendered blocks",
        bpy.types.Collection,
    )
    preview: props.choice(
        "Preview",
        "Whose paths and contacts the viewport shows",
        [
            ("SELECTED", "Selected", "Those of the selected objects", 0),
            ("ALL", "All", "Those of every object", 1),
            ("OFF", "Off", "None", 2),
        ],
        "SELECTED",
    )
    use_markers: props.switch("Hit Markers", "Have a bake add a timeline marker at each hit")
    markers: CollectionProperty(type=MarkerRecord, options={"HIDDEN"})


_OWNERS = {
    bpy.types.Object: ObjectSettings,
    bpy.types.Scene: SceneSettings,
    bpy.types.Action: ActionRecord,
    bpy.types.Collection: GeneratedRecord,
    bpy.types.Speaker: GeneratedRecord,
}
_CLASSES = [
    *(behavior.group for behavior in BEHAVIORS.values()),
    MarkerRecord,
    *dict.fromkeys(_OWNERS.values()),
]


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    for owner, group in _OWNERS.items():
        owner.playbake = PointerProperty(name="Playbake", type=group, override=_OVERRIDABLE)  # type: ignore[attr-defined]


def unregister() -> None:
    for owner in _OWNERS:
        del owner.playbake  # type: ignore[attr-defined]
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
