"""The records that a bake stores in a file beside its keys, as each data-block's `playbake` property."""

from typing import Any, NamedTuple, Protocol, overload

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ..motion.errors import PlaybakeError

FORMAT = 3
"""The file format's version. Raise it, and migrate, when saved settings or records change their meaning."""
NO_KIND = "NONE"
"""The `kind` of an object that has no behavior."""
SHOT_ROLE = "Shot"
"""The first word in the `role` of a shot."""
_STORED: Any = {"options": {"HIDDEN"}, "override": {"LIBRARY_OVERRIDABLE"}}


class MotionRecord(bpy.types.PropertyGroup):
    """The baked motion that one property's offsets were made on. `name` is the property's data path."""

    end: FloatProperty(description="The frame of the last baked key")
    mode: StringProperty(description="The rotation mode, for a rotation")


class ActionRecord(bpy.types.PropertyGroup):
    """The record on a bake's action or a polish, which goes along when that is duplicated or appended."""

    ledger: StringProperty(description="The bake's ledger, as JSON")
    written: StringProperty(description="The keys as they were baked, by which edits to them are found")
    source: PointerProperty(type=bpy.types.Action, description="The user's action, which is set aside")
    is_generated: BoolProperty(description="Whether a bake made the action for an NLA strip")
    slide: FloatProperty(description="The frames by which a polish delays the whole motion")
    lifespan_shift: FloatVectorProperty(
        size=2, description="The frames by which it delays appearing and vanishing"
    )
    motions: CollectionProperty(type=MotionRecord)


class BlockRecord(bpy.types.PropertyGroup):
    """One row in a list of data-blocks."""

    block: PointerProperty(type=bpy.types.ID)


class GeneratedRecord:
    """The identity of an object, collection or marker that a bake made. `name` is the name that it got."""

    is_generated: BoolProperty(description="Whether bakes own and update this", **_STORED)
    owner: PointerProperty(type=bpy.types.Object, description="The object whose bake made this", **_STORED)
    role: StringProperty(description="The role and the number, such as Shot 2", **_STORED)


class GeneratedObjectRecord(GeneratedRecord):
    source: PointerProperty(type=bpy.types.Object, description="The object that a shot copies", **_STORED)
    given: StringProperty(description="The values that the last bake set, as JSON", **_STORED)
    made: CollectionProperty(type=BlockRecord, description="The data made for the object", options={"HIDDEN"})
    has_smoke: BoolProperty(description="Whether the object needs extra Transparent bounces", **_STORED)
    is_duplicate: BoolProperty(description="Whether this is the user's copy of a generated object", **_STORED)


class SpeakerRecord(bpy.types.PropertyGroup):
    is_generated: BoolProperty()


class NodesRecord(bpy.types.PropertyGroup):
    """The record on the smoke material and the node groups that a bake makes."""

    digest: StringProperty(description="The digest of the nodes as they were made, to detect edits")
    version: StringProperty(description="The version of Blender that took the digest")
    recipe: StringProperty(description="The options that a node group was built with")
    group: PointerProperty(type=bpy.types.NodeTree, description="The nodes that were made with a material")


class CollectionRecord(GeneratedRecord):
    """The part of `collection.playbake` that `scene/` reads. The rest is declared with the behaviors."""

    made: CollectionProperty(type=BlockRecord, description="The data made for a restarted copy of an effect")
    digest: StringProperty(description="The digest of the effect that a restarted copy was made from")
    start: FloatProperty(description="The frame from which a restarted copy plays")
    sources: CollectionProperty(
        type=BlockRecord, description="The data that shots use, by its original names"
    )
    ready: StringProperty(description="The ready effect that the collection was built as, if any")
    fps: FloatProperty(description="The frame rate that a ready effect was built for")
    has_smoke: BoolProperty(description="Format 2 noted smoke here. Only the migration reads it")


class MarkerRecord(GeneratedRecord, bpy.types.PropertyGroup):
    frame: IntProperty(description="The frame on which the last bake put the marker")


class Posing(NamedTuple):
    """The bones that an object's behavior turns."""

    rig: bpy.types.Object
    bones: tuple[str, ...]
    spares_object: bool
    """Whether the object's own transform is left as it is."""


class ObjectRecord(Protocol):
    """The part of `object.playbake` that `scene/` reads. The properties are declared with the behaviors."""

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
    key_tolerance: float
    polish: bpy.types.Action | None
    use_lock: bool
    cues: Any
    destroy_frame: int
    on_destroy: str
    wreck: bpy.types.Object | None
    use_wreck_smoke: bool

    def is_ornament(self) -> bool: ...
    def is_actor(self) -> bool: ...
    def is_mortal(self) -> bool: ...
    def leaves_wreck(self) -> bool: ...
    def ammo(self) -> list[bpy.types.Object]: ...
    def routes(self) -> list[bpy.types.Collection]: ...
    def retire(self) -> None: ...
    def aimed_at(self) -> set[bpy.types.Object]: ...
    def shot_count(self) -> int: ...
    def turned_parts(self) -> list[bpy.types.Object]: ...
    def loop(self) -> bpy.types.Action | None: ...
    def flinches(self) -> bool: ...
    def filmed(self) -> list[bpy.types.Object]: ...
    def posing(self) -> Posing | None: ...
    def pullers(self) -> list[bpy.types.Object]: ...
    def falls(self) -> bool: ...
    def outlives_parent(self) -> bool: ...
    def travels(self) -> bool: ...


class SceneRecord(Protocol):
    """The part of `scene.playbake` that `scene/` reads."""

    colliders: bpy.types.Collection | None
    preview: str
    use_ghosts: bool
    use_markers: bool
    time_scale: float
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
    """Returns a data-block's `playbake`, or `None` if it has none yet. Plain access would create it."""
    return block.playbake if block and block.is_property_set("playbake") else None  # type: ignore[attr-defined]


def is_generated(block: Any) -> bool:
    """Returns whether a bake made an object, speaker, collection or marker, or an action for a strip."""
    return bool((entry := record(block)) and entry.is_generated)


def is_ready(collection: bpy.types.Collection | None) -> bool:
    return bool(collection and (entry := record(collection)) and entry.ready)


def check_format(name: str, number: int) -> None:
    """Refuses data that a later release saved. `name` is the object to blame in the message."""
    if number > FORMAT:
        raise PlaybakeError(
            f"{name} was saved by a newer Playbake, in format {number}, "
            f"and this one reads up to format {FORMAT}: update the add-on"
        )


def plain(value: float) -> float:
    """Returns a 32-bit property as it was typed: 0.1, and not 0.10000000149."""
    return value if value.is_integer() else float(f"{value:.7g}")
