"""`object.playbake` and `scene.playbake`, and the registration of all that a file stores."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

import bpy
from bpy.props import BoolProperty, CollectionProperty, PointerProperty, StringProperty

from ..scene.records import (
    NO_KIND,
    ActionRecord,
    BlockRecord,
    MarkerRecord,
    MotionRecord,
    NodesRecord,
    Posing,
    SpeakerRecord,
    record,
)
from . import BEHAVIORS, props
from .base import Behavior, Group, SalvoUses
from .effects import CollectionSettings
from .marks import MarkSettings
from .rows import EFFECTS, HEALTH, KEYS, MAIN, MODEL, SALVO, START, Rows, effects, trail
from .salvo import SalvoSettings
from .shared import SharedSettings, stamp

KINDS = [(b.kind, b.label, b.description, b.icon, b.number) for b in BEHAVIORS.values()]


class ObjectSettings(SharedSettings):
    kind: props.menu(
        "Behavior",
        "What the object does",
        [(NO_KIND, "None", "No behavior", "BLANK1", 0), *KINDS],
        NO_KIND,
        update=stamp,
    )
    if TYPE_CHECKING:
        salvo: SalvoSettings
    else:
        salvo: PointerProperty(type=SalvoSettings, override=props.OVERRIDABLE)
    mark: PointerProperty(type=MarkSettings, override=props.OVERRIDABLE)

    def behavior(self) -> Behavior:
        return BEHAVIORS[self.kind]

    def group(self, behavior: Behavior | None = None) -> Group:
        """The settings of its behavior, or of another."""
        return getattr(self, (behavior or self.behavior()).attribute)

    def holder(self, setting: str) -> bpy.types.PropertyGroup:
        """Whichever has a setting: these shared ones, the behavior's group, or the salvo's."""
        if setting in self.bl_rna.properties:
            return self
        return self.group() if setting in self.group().bl_rna.properties else self.salvo

    def assign(self, **values: object) -> None:
        """Sets some settings in turn, each in whichever group has it."""
        for name, value in values.items():
            holder = self.holder(name)
            assert name in holder.bl_rna.properties, name  # Blender would take any name, and store nothing.
            setattr(holder, name, value)

    def ammo(self) -> bpy.types.Object | None:
        return self.group().fired()

    def marks(self) -> bpy.types.Collection | None:
        return self.group().marks()

    def posing(self) -> Posing | None:
        return self.group().posing()

    def turned_parts(self) -> list[bpy.types.Object]:
        return self.group().turned_parts()

    def flies(self) -> bool:
        return self.kind != NO_KIND and self.behavior().law.can_be_fired

    def outlives_parent(self) -> bool:
        """A flight does, and so does a model whose parts are shown by instances that are still in flight."""
        return self.flies() and (self.shot_count() == 1 or self.is_instanced())

    def shot_count(self) -> int:
        return self.salvo.count if self.flies() else 1

    def is_instanced(self) -> bool:
        return self.flies() and self.salvo.is_instanced()

    def has_targets(self) -> bool:
        return self.shot_count() > 1 and bool(self.salvo.targets)

    def salvo_uses(self, as_ammo: bool) -> SalvoUses | None:
        """Ammo is aimed by its turret. Where it falls, each shot that is scattered finds its own arc."""
        if not self.flies():
            return None
        if as_ammo:
            return SalvoUses(
                fans=not (self.falls() and self.salvo.scatter), is_aimed=True, has_hit_frame=False
            )
        return self.group().salvo_uses(self)

    def aimed_at(self) -> set[bpy.types.Object]:
        found = set()
        for obj in self.salvo.targets.all_objects if self.has_targets() else [self.target]:
            while obj:
                found.add(obj)
                obj = obj.parent
        return found

    def travels(self) -> bool:
        return self.behavior().law.travels

    def strikes(self) -> bool:
        """Whether its behavior has hits or shots, for an effect and a sound."""
        return self.kind != NO_KIND and (self.flies() or not self.travels())

    def falls(self) -> bool:
        return self.kind != NO_KIND and self.behavior().falls

    def pullers(self) -> list[bpy.types.Object]:
        """Its planets."""
        more = self.planet_collection.all_objects if self.planet_collection else ()
        return [obj for obj in (self.planet, *more) if obj and self.falls()]

    def rows(self, as_ammo: bool = False) -> Rows:
        if self.kind == NO_KIND:
            own = [*trail(self)] if as_ammo else ["health"]
            is_hung_light = self.id_data.type == "LIGHT" and (self.id_data.parent or self.id_data.constraints)
            return {MAIN: [*(["use_vanish"] if is_hung_light else ()), *own, *effects(self, as_ammo)]}
        rows, axes = self.group().rows(self), ["forward_axis", "up_axis"]
        rows[EFFECTS] = [
            *(trail(self) if self.travels() or self.ammo() else ()),
            *effects(self, self.strikes()),
        ]
        if uses := self.salvo_uses(as_ammo):
            rows[SALVO] = [*self.salvo.rows(uses, as_ammo)]
        keys = [] if self.is_instanced() else ["key_tolerance"]
        if as_ammo:  # Its turret decides when it starts and what it aims at.
            return rows | self.group().ammo_rows(self) | {MODEL: axes, KEYS: keys}
        rows[KEYS] = [*keys, *(["polish"] if self.shot_count() == 1 or self.polish else ()), "use_lock"]
        start = ["frame_start", *self._start(), *rows.get(START, ())]
        return rows | {START: start, MODEL: axes, HEALTH: ["health", *rows.get(HEALTH, ())]}

    def _start(self) -> Iterator[str]:
        """Only the shots of a salvo that is made real have a delay, a launcher or route frames."""
        if self.flies() and self.delay:
            yield "delay"
        if self.marks() and any(self.route_frames):
            yield "route_frames"
        if self.shot_count() == 1:
            yield from ["launcher"] if self.flies() and self.launcher else ()
            yield "hide_before_start"


ObjectSettings.__annotations__.update(
    {b.attribute: PointerProperty(type=b.group, override=props.OVERRIDABLE) for b in BEHAVIORS.values()}
)


def settings_of(obj: bpy.types.Object) -> ObjectSettings:
    """`obj.playbake`, with its type. This makes the settings if the object has none yet."""
    return obj.playbake  # type: ignore[attr-defined]


def acting(obj: bpy.types.Object | None) -> ObjectSettings | None:
    """The settings of an object that has a behavior. This leaves any other untouched."""
    return cast(ObjectSettings, found) if (found := record(obj)) and found.kind != NO_KIND else None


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
]
_CLASSES: list[Any] = list(dict.fromkeys([*_PARTS, *_OWNERS.values()]))


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    for owner, group in _OWNERS.items():
        owner.playbake = PointerProperty(name="Playbake", type=group, override=props.OVERRIDABLE)  # type: ignore[attr-defined]


def unregister() -> None:
    for owner in _OWNERS:
        del owner.playbake  # type: ignore[attr-defined]
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
