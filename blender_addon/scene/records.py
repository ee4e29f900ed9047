"""What a bake stores in a file beside its keys, and the version of that format."""

from typing import Any, NamedTuple, Protocol, overload

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ..motion.errors import PlaybakeError

FORMAT = 3
"""Raise this, and migrate, whenever saved settings or records change their meaning."""
NO_KIND = "NONE"
_STORED: Any = {"options": {"HIDDEN"}, "override": {"LIBRARY_OVERRIDABLE"}}


class ActionRecord(bpy.types.PropertyGroup):
    """On the action that a bake makes. It travels with the keys when they are duplicated or appended."""

    ledger: StringProperty(description="What the bake covers, as JSON")
    source: PointerProperty(type=bpy.types.Action, description="The user's action, which is set aside")
    is_generated: BoolProperty(description="Whether a bake made it for a strip of its own to play")


class BlockRecord(bpy.types.PropertyGroup):
    block: PointerProperty(type=bpy.types.ID)


class GeneratedRecord:
    """The identity of an object, a collection or a marker that a bake made. `name` is what it was given."""

    is_generated: BoolProperty(description="Whether a bake made it, and the next will update it", **_STORED)
    owner: PointerProperty(type=bpy.types.Object, description="The object whose bake that was", **_STORED)
    role: StringProperty(description="What it is to that object, and its number", **_STORED)


class GeneratedObjectRecord(GeneratedRecord):
    source: PointerProperty(type=bpy.types.Object, description="What a shot is a copy of", **_STORED)
    given: StringProperty(description="What the last bake gave it, as JSON", **_STORED)
    made: CollectionProperty(
        type=BlockRecord, description="What goes with it, unless that has other users", options={"HIDDEN"}
    )
    has_smoke: BoolProperty(description="Whether it needs more Transparent bounces than Blender's", **_STORED)
    is_duplicate: BoolProperty(description="Whether it is the user's copy of a generated object", **_STORED)


class SpeakerRecord(bpy.types.PropertyGroup):
    is_generated: BoolProperty()


class NodesRecord(bpy.types.PropertyGroup):
    """On the smoke and the node groups that a bake makes."""

    digest: StringProperty(description="Of it as it was made, which tells whether it is edited")
    version: StringProperty(description="Of the Blender that took the digest")
    recipe: StringProperty(description="What a node group was built for")
    group: PointerProperty(type=bpy.types.NodeTree, description="The nodes that were made with a material")


class CollectionRecord(GeneratedRecord):
    """What this layer reads of `collection.playbake`, which is declared with the behaviors."""

    made: CollectionProperty(type=BlockRecord, description="What goes with a restarted copy of an effect")
    digest: StringProperty(description="Of the effect that it is a restarted copy of")
    start: FloatProperty(description="The frame from which that copy plays")
    sources: CollectionProperty(type=BlockRecord, description="What its shots use, by their first names")
    ready: StringProperty(description="Which of the ready effects it was built as, if any")
    fps: FloatProperty(description="The frame rate that a ready effect was built for")
    has_smoke: BoolProperty(description="Format 2 noted smoke here. Only the migration reads it")


class MarkerRecord(GeneratedRecord, bpy.types.PropertyGroup):
    frame: IntProperty(description="The frame that the last bake gave it")


class Posing(NamedTuple):
    """The bones that an object's behavior turns."""

    rig: bpy.types.Object
    bones: tuple[str, ...]
    spares_object: bool
    """Whether the object's own transform is left as it is."""


class ObjectRecord(Protocol):
    """What this layer reads of `object.playbake`, which is declared with the behaviors."""

    kind: str
    format: int
    frame_start: int
    health: float
    seed: int
    trail_time: float
    trail_width: float
    trail_color: Any
    trail_material: bpy.types.Material | None
    effect: bpy.types.Collection | None
    destroy_effect: bpy.types.Collection | None
    effect_time: float
    effect_variation: float
    use_effect_restart: bool
    use_effect_attach: bool
    sound: bpy.types.Sound | None
    given_mass: float
    is_generated: bool
    is_duplicate: bool
    owner: bpy.types.Object | None
    use_vanish: bool

    def ammo(self) -> bpy.types.Object | None: ...
    def marks(self) -> bpy.types.Collection | None: ...
    def aimed_at(self) -> set[bpy.types.Object]: ...
    def shot_count(self) -> int: ...
    def posing(self) -> Posing | None: ...
    def pullers(self) -> list[bpy.types.Object]: ...
    def falls(self) -> bool: ...
    def outlives_parent(self) -> bool: ...
    def travels(self) -> bool: ...


class SceneRecord(Protocol):
    """The same for `scene.playbake`."""

    colliders: bpy.types.Collection | None
    preview: str
    use_ghosts: bool
    use_markers: bool
    markers: Any
    has_raised_bounces: bool
    has_made_world: bool
    world_changes: str
    smoke: bpy.types.Material | None
    made_bodies: bpy.types.Collection | None


@overload
def record(block: bpy.types.Object | None) -> ObjectRecord | None: ...
@overload
def record(block: bpy.types.Scene) -> SceneRecord | None: ...
@overload
def record(block: bpy.types.Action) -> ActionRecord | None: ...
@overload
def record(block: bpy.types.Collection) -> CollectionRecord | None: ...
@overload
def record(block: bpy.types.Material | bpy.types.NodeTree) -> NodesRecord | None: ...
def record(block: bpy.types.ID | None) -> object:
    """A data-block's `playbake`, or `None` if it has none yet. Plain access would create it."""
    return block.playbake if block and block.is_property_set("playbake") else None  # type: ignore[attr-defined]


def is_generated(block: Any) -> bool:
    """Whether a bake made an object, a speaker, a collection, a marker or a helping action."""
    return bool((entry := record(block)) and entry.is_generated)


def is_ready(collection: bpy.types.Collection | None) -> bool:
    """Whether it is one of the ready effects."""
    return bool(collection and (entry := record(collection)) and entry.ready)


def check_format(name: str, number: int) -> None:
    if number > FORMAT:
        raise PlaybakeError(
            f"{name} was saved by a newer Playbake, in format {number}, "
            f"and this one reads up to format {FORMAT}: update the add-on"
        )
