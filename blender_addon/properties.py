"""`scene.playbake`, and the registration of all that a file stores."""

from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, PointerProperty, StringProperty

from .behaviors import BEHAVIORS, props
from .behaviors.cues.settings import CueSettings
from .behaviors.effects import CollectionSettings
from .behaviors.marks import MarkSettings
from .behaviors.salvo import SalvoSettings
from .behaviors.settings import ObjectSettings
from .scene.read.scene_values import MOST_SCALE
from .scene.records import (
    ActionRecord,
    BlockRecord,
    MarkerRecord,
    MotionRecord,
    NodesRecord,
    SpeakerRecord,
)


class SceneSettings(bpy.types.PropertyGroup):
    colliders: props.pointer(
        "Colliders",
        "The only objects that block, even if hidden. Without it, all that is rendered blocks",
        bpy.types.Collection,
    )
    preview: props.menu(
        "Preview",
        "Whose paths and contacts the viewport shows",
        [
            ("SELECTED", "Selected", "Those of the selected objects", 0),
            ("ALL", "All", "Those of every object", 1),
            ("OFF", "Off", "None", 2),
        ],
        "SELECTED",
    )
    use_ghosts: props.switch(
        "Ghosts", "Draw each previewed body where it will be at the playhead, until it is baked", default=True
    )
    use_markers: props.switch("Hit Markers", "Have a bake add a timeline marker at each hit")
    time_scale: props.number(
        "Time Scale",
        "How fast time passes for behaviors, clips, trails and effects. Your own keys play as they are",
        1,
        2,
        max=MOST_SCALE,
        precision=3,
        keyable=True,
    )
    markers: CollectionProperty(type=MarkerRecord, description="Up to format 2", options={"HIDDEN"})
    smoke: PointerProperty(
        type=bpy.types.Material, description="The smoke of its trails, once edited", options={"HIDDEN"}
    )
    world_changes: StringProperty(
        description="What bakes have set in its rigid body world, as JSON", options={"HIDDEN"}
    )
    has_made_world: BoolProperty(description="Whether a bake added its rigid body world", options={"HIDDEN"})
    made_bodies: PointerProperty(
        type=bpy.types.Collection,
        description="The collection that a bake gave that world",
        options={"HIDDEN"},
    )
    has_raised_bounces: BoolProperty(description="Whether a bake did, for its smoke", options={"HIDDEN"})


_OWNERS = {
    bpy.types.Object: ObjectSettings,
    bpy.types.Scene: SceneSettings,
    bpy.types.Action: ActionRecord,
    bpy.types.Collection: CollectionSettings,
    bpy.types.Speaker: SpeakerRecord,
    bpy.types.Material: NodesRecord,
    bpy.types.NodeTree: NodesRecord,
    bpy.types.TimelineMarker: MarkerRecord,
}
_PARTS = [
    BlockRecord,
    MarkerRecord,
    MotionRecord,
    *(behavior.group for behavior in BEHAVIORS.values()),
    SalvoSettings,
    MarkSettings,
    CueSettings,
]
CLASSES: list[Any] = list(dict.fromkeys([*_PARTS, *_OWNERS.values()]))


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    for owner, group in _OWNERS.items():
        owner.playbake = PointerProperty(name="Playbake", type=group, override=props.OVERRIDABLE)  # type: ignore[attr-defined]


def unregister() -> None:
    for owner in _OWNERS:
        del owner.playbake  # type: ignore[attr-defined]
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
