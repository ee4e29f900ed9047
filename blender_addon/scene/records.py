"""What a bake stores in a file beside its keys, and the version of that format."""

from typing import Any, NamedTuple, Protocol, overload

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty, PointerProperty, StringProperty

from ..motion.errors import PlaybakeError

FORMAT = 2
"""Raise this, and migrate, whenever saved settings or records change their meaning."""
NO_KIND = "NONE"


class ActionRecord(bpy.types.PropertyGroup):
    """On the action that a bake makes. It travels with the keys when they are duplicated or appended."""

    ledger: StringProperty(description="What the bake covers, as JSON")
    source: PointerProperty(type=bpy.types.Action, description="The user's action, which is set aside")
    is_generated: BoolProperty(description="Whether a bake made it for a strip of its own to play")


class BlockRecord(bpy.types.PropertyGroup):
    block: PointerProperty(type=bpy.types.ID)


class GeneratedRecord(bpy.types.PropertyGroup):
    """On the speakers that a bake makes."""

    is_generated: BoolProperty()


class MaterialRecord(bpy.types.PropertyGroup):
    """On the smoke that a bake makes."""

    digest: StringProperty(description="Of the material as it was made, which tells whether it is edited")
    group: PointerProperty(type=bpy.types.NodeTree, description="The nodes that were made with it")


class CollectionRecord:
    """What this layer reads of `collection.playbake`, which is declared with the behaviors."""

    is_generated: BoolProperty()
    owner: PointerProperty(type=bpy.types.Object, description="The object whose bake made this collection")
    made: CollectionProperty(type=BlockRecord, description="What goes with it, unless that has other users")
    has_smoke: BoolProperty(description="Whether it needs more Transparent bounces than Blender's default")
    ready: StringProperty(description="Which of the ready effects it was built as, if any")


class MarkerRecord(bpy.types.PropertyGroup):
    """A timeline marker that a bake made, known by its name and frame."""

    frame: IntProperty()
    owner: PointerProperty(type=bpy.types.Object)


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
    owner: bpy.types.Object | None

    def ammo(self) -> bpy.types.Object | None: ...
    def marks(self) -> bpy.types.Collection | None: ...
    def aimed_at(self) -> set[bpy.types.Object]: ...
    def shot_count(self) -> int: ...
    def posing(self) -> Posing | None: ...
    def pullers(self) -> list[bpy.types.Object]: ...
    def falls(self) -> bool: ...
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
def record(block: bpy.types.Material) -> MaterialRecord | None: ...
def record(block: bpy.types.ID | None) -> object:
    """A data-block's `playbake`, or `None` if it has none yet. Plain access would create it."""
    return block.playbake if block and block.is_property_set("playbake") else None  # type: ignore[attr-defined]


def is_generated(block: Any) -> bool:
    """Whether a bake made an object, a speaker, a collection or a helping action."""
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
