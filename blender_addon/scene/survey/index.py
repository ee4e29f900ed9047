"""Indexes a scene: its objects, their hierarchy, which of them act, and the user's own animation of each."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import filterfalse
from typing import Any, cast

import bpy

from ...motion.core.hierarchy import Hierarchy
from ...motion.errors import PlaybakeError
from ...motion.node import Bone, Posable
from ...motion.work import Work, paced
from ..animation.channels import POSE, bone_path
from ..animation.original import Acting, OriginalAnimation
from ..animation.timing import frame_rate
from ..records import NO_KIND, SHOT_ROLE, ObjectRecord, check_format, is_generated, record
from . import child_of, locks
from .visibility import bounds_volume, in_rendered_collections, is_repeated

_NO_SURFACE = {"ARMATURE", "CAMERA", "LATTICE", "LIGHT", "LIGHT_PROBE", "SPEAKER"}
INSTRUMENTS = {"CAMERA", "LIGHT", "SPEAKER"}


def may_have_surface(obj: bpy.types.Object) -> bool:
    return obj.type not in _NO_SURFACE and (obj.type != "EMPTY" or obj.instance_type == "COLLECTION")


class SceneIndex:
    """A scene's objects by their full names, which tell a linked object from a local one of the same name.

    An index is empty until `fill` has finished, and must not outlast any edit to the file.
    """

    def __init__(self, scene: bpy.types.Scene) -> None:
        self.scene = scene
        self.frame_rate = frame_rate(scene)
        here = bpy.context.scene == scene and bpy.context.view_layer
        self.view_layer: Any = here or scene.view_layers[0]
        self.objects: dict[str, bpy.types.Object] = {}
        self.settings: dict[str, ObjectRecord] = {}
        """The settings of the actors: the objects that have a behavior, cues, a Destroy Frame or a wreck."""
        self.kinds: dict[str, str] = {}
        self.health: dict[str, float] = {}
        self.ammo: dict[str, list[str]] = {}
        """Each piece of ammo, with the objects that fire it."""
        self.holders: dict[str, list[Any]] = {}
        """The Child Of constraints that count as an actor's parent."""
        self.keyed: set[str] = set()
        """The actors whose transforms a behavior keys from the start. Their constraints do not count."""
        self.rig_actors: dict[str, list[str]] = {}
        """Each rig, with the actors that turn its bones."""
        self.turned_bones: dict[Bone, list[str]] = {}
        """Each turned bone, with the actors that turn it."""
        self.locked: dict[str, ObjectRecord] = {}
        """The locked objects, and those that cannot be baked without them. None of them is in `settings`."""
        self.frozen: set[str] = set()
        """The objects whose keys must stay: the locked ones, and all that their bakes have keyed."""
        self.rigs: set[str] = set()
        self.instruments: list[Any] = []
        """The cameras, lights and speakers."""
        self._parents: dict[str, str] = {}
        self._original: dict[str, OriginalAnimation] = {}
        self._shots: dict[bpy.types.Object, OriginalAnimation] = {}
        self._posed: dict[str, tuple[str, ...]] = {}
        """By object, the prefixes of the paths that behaviors key on it."""
        self.effects: set[Any] = set()
        """The collections that are played as effects."""
        self.duplicates: set[str] = set()
        """The user's copies of shots and effects, which lie in the way of the originals."""

    def fill(self) -> Work[None]:
        yield from paced(self._add_member, list(self.scene.objects))
        self._backdrop = self._add_backgrounds()
        self.in_scene = frozenset(self.objects)
        self._add_ammo()
        entry = record(self.scene)
        self.colliders = entry.colliders if entry else None
        self._add_all(self.colliders.all_objects if self.colliders else ())
        self._add_ancestors()
        self._set_locked_aside()
        self._add_claims()
        self._add_holders()
        bone_actors = {bone: names[0] for bone, names in self.turned_bones.items()}
        roots = frozenset([*self.settings, *self.ammo, *self.locked])
        self.hierarchy = Hierarchy(self._parents, roots, bone_actors, self._joints())
        self.hierarchy.ornaments = frozenset(n for n, each in self.settings.items() if each.is_ornament())
        self.frozen = locks.belongings(self.locked, self.objects, self.hierarchy)

    def _set_locked_aside(self) -> None:
        for name in locks.inseparable(set(self.locked), self.objects, self.settings):
            if name in self.settings:
                self.locked[name] = self.settings.pop(name)
                del self.kinds[name]

    def _add_claims(self) -> None:
        """Notes what each behavior keys, such as the bones that turrets turn."""
        self.keyed = {name for name, kind in self.kinds.items() if kind != NO_KIND}
        for name, settings in self.settings.items():
            posed = POSE if settings.travels() else ("rotation_",)
            for part in settings.turned_parts():
                self._posed[part.name_full] = posed
            if name in self.keyed or settings.travels() or any(cue.kind == "TURRET" for cue in settings.cues):
                self._posed[name] = posed
            posing = settings.posing()
            if not (posing and posing.rig.name_full in self.objects):
                continue
            rig: Any = posing.rig
            self.rig_actors.setdefault(rig.name_full, []).append(name)
            if posing.spares_object:
                self.keyed.discard(name)
                self._posed.pop(name, None)
            for bone in posing.bones:
                if bone in rig.data.bones:
                    self.turned_bones.setdefault(Bone(rig.name_full, bone), []).append(name)
        for rig, bone in self.turned_bones:
            self._posed[rig] = (*self._posed.get(rig, ()), bone_path(bone, "rotation_"))

    def _joints(self) -> dict[Posable, Bone]:
        """Returns the nearest turned bone above each bone and object that has one."""
        joints: dict[Posable, Bone] = {}

        def note(node: Posable, above: Bone) -> None:
            if joint := above if above in self.turned_bones else joints.get(above):
                joints[node] = joint

        for rig in self.rig_actors:
            for bone in cast(Any, self.objects[rig].data).bones:  # Parents come first.
                if bone.parent:
                    note(Bone(rig, bone.name), Bone(rig, bone.parent.name))
        for name, parent in self._parents.items() if self.rig_actors else ():
            if parent in self.rig_actors and self.objects[name].parent_type == "BONE":
                note(name, Bone(parent, self.objects[name].parent_bone))
        return joints

    def _add_member(self, obj: bpy.types.Object) -> None:
        settings = record(obj)
        if settings is None:
            self._add(obj)
        elif settings.is_generated:
            check_format(obj.name_full, settings.format)
        else:
            name = self._add(obj)
            check_format(name, settings.format)
            if settings.use_lock:
                self.locked[name] = settings
            if settings.is_mortal():
                self.health[name] = math.inf if settings.destroy_frame else settings.health
            if settings.is_actor():
                self.settings[name] = settings
                self.kinds[name] = settings.kind
                self.effects.add(settings.effect)
            elif settings.is_duplicate and not settings.health:
                self.duplicates.add(name)
            self.effects.update([settings.destroy_effect, *(cue.cue_effect for cue in settings.cues)])

    def _backgrounds(self) -> Iterator[bpy.types.Scene]:
        scene: Any = self.scene
        while scene := scene.background_set:
            yield scene

    def _add_backgrounds(self) -> frozenset[str]:
        """Adds and returns the objects of Background Scenes, which are scenery and play their own bakes."""
        objects = (obj for scene in self._backgrounds() for obj in scene.objects if not is_generated(obj))
        return frozenset(self._add(obj) for obj in objects if obj.name_full not in self.objects)

    def _add_ammo(self) -> None:
        """Adds the ammo, which may be outside the scene. Ammo does not act itself, whatever its behavior."""
        for name, settings in self.settings.items():
            for ammo in (ammo for ammo in settings.ammo() if ammo.name_full != name):
                self.ammo.setdefault(self._add(ammo), []).append(name)
                if ammo_settings := record(ammo):
                    self.effects.update(
                        [ammo_settings.effect, *(cue.cue_effect for cue in ammo_settings.cues)]
                    )
                if ammo.name_full not in self.in_scene:
                    self._add_all(ammo.children_recursive)
        for name in self.ammo:
            for table in self.settings, self.kinds, self.health, self.locked:
                table.pop(name, None)

    def _add_ancestors(self) -> None:
        """Adds the parents that are outside the scene."""
        while orphans := [name for name, parent in self._parents.items() if parent not in self.objects]:
            self._add_all(filter(None, (self.objects[name].parent for name in orphans)))

    def _add_holders(self) -> None:
        """Notes actors' Child Of constraints. One that is on at the start makes its target the parent."""
        for name in self.settings:
            if self.kinds[name] == NO_KIND or not self.objects[name].constraints:
                continue
            original = self.original(self.objects[name])
            frame = self.start_frame(name) - 1
            for constraint in child_of.holders(original, frame):
                if is_generated(constraint.target):
                    continue
                target = constraint.target.name_full
                if target not in self.objects:
                    self._add(constraint.target)
                    self._add_ancestors()
                if not self._hangs_from(target, name):
                    self.holders.setdefault(name, []).append(constraint)
                    if round(child_of.influence(original, constraint, frame)):
                        self._parents[name] = target

    def _hangs_from(self, name: str, ancestor: str) -> bool:
        return name == ancestor or (name in self._parents and self._hangs_from(self._parents[name], ancestor))

    def held_influences(self, name: str) -> dict[str, int]:
        """Returns the paths of the keyed influences that are held from a frame on, each with that frame."""
        settings = self.settings.get(name)
        if not (settings and settings.travels()):
            return {}
        original = self.original(self.objects[name])
        paths = map(child_of.influence_path, self.holders.get(name, ()))
        return {path: self.start_frame(name) - 1 for path in paths if original.animates(path)}

    def _add(self, obj: bpy.types.Object) -> str:
        name = obj.name_full
        kind = obj.type
        self.objects[name] = obj
        if kind == "ARMATURE":
            self.rigs.add(name)
        elif kind in INSTRUMENTS:
            self.instruments.append(obj)
        if (parent := obj.parent) and not is_generated(parent):
            self._parents[name] = parent.name_full
        return name

    def _add_all(self, objects: Iterable[bpy.types.Object]) -> None:
        for obj in filterfalse(is_generated, objects):
            self._add(obj)

    def original(self, obj: bpy.types.Object) -> OriginalAnimation:
        """Returns the user's own animation of an object, from under any bake."""
        name = obj.name_full
        if name not in self._original:
            # A shot plays its last bake for what hangs from it, unless it is a rigid body and could push.
            plays = (
                name in self._backdrop or name in self.frozen or (is_generated(obj) and not obj.rigid_body)
            )
            view_layer = None if plays else self.view_layer
            has_timing = name in self.settings or name in self.rig_actors
            role = Acting(self._posed.get(name, ()), has_timing, partial(self._led_slides, name))
            self._original[name] = OriginalAnimation(obj, self.scene, view_layer, role)
        return self._original[name]

    def _led_slides(self, name: str) -> set[float]:
        """Returns the new slides of the actor that an object is part of, and of those that destroy it."""
        if name in self.settings or name in self.rig_actors:
            return set()
        leaders = {self.hierarchy.root(name), *self.original(self.objects[name]).ledger.partners}
        return {
            slide for leader in leaders & self.settings.keys() for slide in self._new_slides(leader, True)
        }

    def _new_slides(self, actor: str, with_shots: bool = False) -> set[float]:
        shots = self.shots.get(actor, {}).values() if with_shots else ()
        animations = (*self._timekeepers(actor), *map(self.shot, shots)) if actor in self.settings else ()
        return {animation.touches.slide for animation in animations if animation.touches}

    def _timekeepers(self, actor: str) -> list[OriginalAnimation]:
        """Returns the animation whose slide is an actor's: its own, or that of the rig that it turns."""
        settings = self.settings[actor]
        posing = None if actor in self.keyed else settings.posing()
        return (
            [self.original(posing.rig if posing else self.objects[actor])]
            if settings.shot_count() == 1
            else []
        )

    def check_unlocked(self, obj: bpy.types.Object) -> None:
        if obj.name_full in self.frozen:
            whose = "its" if (settings := record(obj)) and settings.use_lock else "a partner's"
            raise PlaybakeError(f"{obj.name} is locked: turn off {whose} Lock first")

    def planned_start(self, name: str) -> int:
        """Returns an object's Start Frame. With no behavior, it listens for cues from the beginning."""
        settings = self.settings.get(name) or record(self.objects[name])
        assert settings
        if settings.kind != NO_KIND or name not in self.settings:
            return settings.frame_start
        named = (settings.destroy_frame, *(cue.frame for cue in settings.cues if cue.when == "FRAME"))
        return min([self.scene.frame_start, *(frame for frame in named if frame)])

    @cached_property
    def has_cues(self) -> bool:
        """Whether anything has cues, or leaves a wreck."""
        every = (*self.settings.values(), *filter(None, (record(self.objects[name]) for name in self.ammo)))
        return any(settings.cues or settings.leaves_wreck() or settings.destroy_frame for settings in every)

    @cached_property
    def has_feedback(self) -> bool:
        """Whether what one actor does may change any other, so that all have to be simulated together."""
        return bool(self.health) or self.has_cues or any(each.flinches() for each in self.settings.values())

    @cached_property
    def wrecks(self) -> dict[str, list[str]]:
        """Each object that is to take another's place, with those others."""
        found: dict[str, list[str]] = {}
        for name, settings in self.settings.items():
            if settings.wreck and settings.is_mortal():
                found.setdefault(settings.wreck.name_full, []).append(name)
        return found

    def start_frame(self, name: str) -> int:
        """Returns the frame on which an actor starts: its Start Frame, and as far as its bake was slid."""
        slide = sum(kept.polish.slide for kept in self._timekeepers(name)) if name in self.settings else 0.0
        return self.planned_start(name) + round(self.frame_rate.from_key_time(slide))

    @cached_property
    def shots(self) -> dict[str, dict[int, Any]]:
        """The objects that earlier bakes made for shots, by their owner and their number."""
        found: dict[str, dict[int, Any]] = {}
        objects: Iterable[Any] = bpy.data.objects
        for obj in filter(is_generated, objects):
            role, _, number = obj.playbake.role.partition(" ")
            if role == SHOT_ROLE and obj.playbake.owner and not obj.library:
                found.setdefault(obj.playbake.owner.name_full, {})[int(number)] = obj
        return found

    def shot(self, obj: bpy.types.Object) -> OriginalAnimation:
        """Returns what the user has done to the keys of a shot's object."""
        if obj not in self._shots:
            owner = cast(Any, obj).playbake.owner
            role = Acting(POSE, True, partial(self._new_slides, owner.name_full if owner else ""))
            self._shots[obj] = OriginalAnimation(obj, self.scene, self.view_layer, role)
        return self._shots[obj]

    def members(self, collection: bpy.types.Collection | None) -> frozenset[str]:
        """Returns a collection's objects, with their parts."""
        names = (obj.name_full for obj in collection.all_objects) if collection else ()
        return self.hierarchy.all_parts(names)

    @cached_property
    def routed(self) -> dict[str, list[str]]:
        """For each mark, the objects that have it in their route, or in their ammo's route."""
        found: dict[str, list[str]] = {}
        for name, users in {**{name: [name] for name in self.settings}, **self.ammo}.items():
            settings = record(self.objects[name])
            if settings and (routes := settings.routes()):
                for obj in {obj for route in routes for obj in route.all_objects} - settings.aimed_at():
                    found.setdefault(obj.name_full, []).extend(users)
        return found

    @cached_property
    def planets(self) -> frozenset[str]:
        """The objects that anything falls toward."""
        falling = (record(self.objects[name]) for name in (*self.settings, *self.ammo))
        return frozenset(obj.name_full for settings in falling if settings for obj in settings.pullers())

    def may_have_surface(self, name: str) -> bool:
        return may_have_surface(self.objects[name])

    def is_bare(self, name: str) -> bool:
        """Returns whether an object is a mesh with no faces, and has nothing that could give it any."""
        obj: Any = self.objects[name]
        return obj.type == "MESH" and not (
            obj.data.polygons or obj.modifiers or len(self.hierarchy.parts(name)) > 1
        )

    @cached_property
    def _in_rendered_collections(self) -> frozenset[bpy.types.Object]:
        layers = self.view_layer, *(scene.view_layers[0] for scene in self._backgrounds())
        return frozenset(obj for layer in layers for obj in in_rendered_collections(layer.layer_collection))

    def is_rendered(self, name: str) -> bool:
        """Returns whether an object's surface would be rendered on any frame."""
        obj = self.objects[name]
        if obj not in self._in_rendered_collections or is_repeated(obj) or bounds_volume(obj):
            return False
        if not obj.animation_data:
            return not obj.hide_render
        original = self.original(obj)
        return original.animates("hide_render") or original.rest("hide_render") == [False]
