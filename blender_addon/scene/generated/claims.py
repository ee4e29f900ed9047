"""Decides which generated objects and collections Clear must keep.

The user has a "claim" on one that they have edited, linked into a collection of their own, or pointed at.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import cache
from typing import Any

import bpy

from ...motion.digests import repr_digest
from ..animation import ledger, nla, notes
from ..animation.curves import digest
from ..links import driver_variables
from ..records import is_generated
from ..structs import contents
from ..transaction import Transaction
from . import aspects, models, nodes
from .aspects import Aspects
from .inventory import Identity, Inventory, Role, bake_of, baseline, made_with, role_of

MODIFIER = "Playbake"
"""The name of the modifier that plays a trail or a salvo."""

_PLAYER_PATHS = "data", "modifiers", "material_slots[0]", "color"
_SET_BY_BAKE = {
    Role.TRAIL: _PLAYER_PATHS,
    Role.SALVO: _PLAYER_PATHS,
    Role.EFFECT: (
        "location",
        "rotation_",
        "scale",
        "instance_type",
        "instance_collection",
        "empty_display_size",
    ),
    Role.SOUND: ("location", "data"),
}
"""The prefixes of the aspects that a bake sets on an object, for each role that has no model."""


def user_curves(obj: Any) -> list[Any]:
    """Returns the curves that the user has added to a generated object's bake, or changed in it.

    The properties that the bake covers do not count, but the curves that it copied from a model do.
    """
    if not (bake := bake_of(obj)):
        return []
    book = ledger.load(bake.action, obj.name)
    baked = {channel: base.bake for channel, base in book.agreements.items()}
    return [
        curve
        for channel, curve in bake.by_channel().items()
        if channel[0] not in book.paths and digest(curve) != baked.get(channel)
    ]


def is_moved(obj: Any) -> bool:
    """Returns whether an effect or a speaker has moved from where the last bake put it."""
    placed = baseline(obj).get("placed", {})
    return any(list(getattr(obj, path)) != values for path, values in placed.items())


def sound_strip(obj: Any) -> Any:
    return next((strip for _, strip in nla.strips(obj.animation_data) if strip.type == "SOUND"), None)


def particle_digest(settings: Any) -> list[object]:
    """Returns Blender's version and a digest of particle settings, without their emission frames.

    Each version has other settings, so only digests from the same version can be compared.
    """
    found = contents(settings, lambda block: block.id_type, ("frame_start", "frame_end"))
    return [bpy.app.version_string, repr_digest(found)]


def has_tuned_particles(obj: Any, system: Any) -> bool:
    """Returns whether the user has changed the settings that a bake gave a shot's particle system."""
    noted = baseline(obj).get("particles", {}).get(system.name)
    return bool(noted and noted[0] == bpy.app.version_string and noted != particle_digest(system.settings))


class Claims:
    """Tells which generated objects and collections must stay, although no bake needs them."""

    def __init__(self, scene: Any, inventory: Inventory, transaction: Transaction) -> None:
        self._scene = scene
        self._inventory = inventory
        self._transaction = transaction
        self._names = cache(lambda owner: models.Names(inventory.blocks.get(Identity(owner, Role.SHOTS))))
        self._model = cache(lambda source, model, owner: models.of_model(source, model, self._names(owner)))
        self._blank = cache(self._describe_blank)
        self._is_edited = cache(nodes.is_edited)
        self._is_tuned = cache(self._check_tuned)

    def staying(self, objects: Collection[Any]) -> set[Any]:
        """Returns the given objects that the user has a claim on, and the others that those point at."""
        users = bpy.data.user_map(subset=objects) if objects else {}
        ignored = {*objects, *bpy.data.scenes, *filter(is_generated, bpy.data.collections)}
        ignored.update(s.rigidbody_world.collection for s in bpy.data.scenes if s.rigidbody_world)
        held = set(held_by_scenes())
        kept = {obj for obj in objects if obj in held or users[obj] - ignored or self._is_changed(obj)}
        while needed := {obj for obj in objects if obj not in kept and not kept.isdisjoint(users[obj])}:
            kept |= needed
        return kept

    def stays_though_empty(self, collection: Any, users: set[Any]) -> bool:
        """Returns whether the user has customized or linked a collection that has no objects left."""
        scene = self._scene
        if (
            collection.children
            or collection.override_library
            or users - {scene}
            or _is_customized(collection)
        ):
            return True
        layers = (layer.layer_collection.children.get(collection.name) for layer in scene.view_layers)
        return any(layer and (layer.exclude or layer.holdout or layer.indirect_only) for layer in layers)

    def _is_changed(self, obj: Any) -> bool:
        if obj.override_library or obj.asset_data or obj.use_fake_user or user_curves(obj):
            return True
        if (bake := bake_of(obj)) and notes.differ(bake.action, []):
            return True
        entry = obj.playbake
        if entry.polish:
            return True
        role = Role(role_of(obj))
        if any(map(self._is_tuned, made_with(obj))):
            return True
        if role in _SET_BY_BAKE:
            left_out = *_SET_BY_BAKE[role], *baseline(obj).get("hidden", ())
            found = aspects.without(aspects.describe(obj, repr), *left_out)
            return found != aspects.without(self._blank(obj.type), *left_out) or _has_new_settings(obj, role)
        if "body" in baseline(obj) or (obj.rigid_body and entry.given_mass and is_tuned_body(obj)):
            return True
        if any(has_tuned_particles(obj, system) for system in obj.particle_systems):
            return True
        source = entry.source
        model = source and entry.owner and self._model(source, _shot_model(obj) or source, entry.owner)
        return bool(models.edits(obj, self._names(entry.owner), model))

    def _describe_blank(self, kind: str) -> Aspects:
        """Returns the aspects of a new object, whose settings are not all at their declared defaults."""
        blocks: dict[str, Any] = {
            "MESH": bpy.data.meshes,
            "CURVES": bpy.data.hair_curves,
            "SPEAKER": bpy.data.speakers,
        }
        data = self._scratch(blocks[kind].new("Playbake")) if kind in blocks else None
        return aspects.describe(self._scratch(bpy.data.objects.new("Playbake", data)), repr)

    def _scratch(self, block: Any) -> Any:
        """Returns a new data-block, which is deleted however the transaction ends."""
        self._transaction.delete(self._transaction.new(block))
        return block

    def _check_tuned(self, block: Any) -> bool:
        """Returns whether the user has changed a data-block that was made for an object."""
        if isinstance(block, bpy.types.Speaker):
            blank = self._scratch(bpy.data.speakers.new("Playbake"))
            blank.sound = block.sound
            return bool(block.animation_data) or contents(block, repr) != contents(blank, repr)
        if isinstance(block, bpy.types.NodeTree):
            return nodes.is_stamped(block) and self._is_edited(block)
        return isinstance(block, bpy.types.Mesh | bpy.types.Curves) and any(block.materials)


def _shot_model(obj: Any) -> Any:
    """Returns the model of the shot that an object is, or is part of."""
    while role_of(obj) == Role.PART and is_generated(obj.parent):
        obj = obj.parent
    return obj.playbake.source


def _has_new_settings(obj: Any, role: Role) -> bool:
    """Returns whether the user has changed one of the settings in `_SET_BY_BAKE`."""
    entry = obj.playbake
    made = made_with(obj)
    if role is Role.EFFECT:
        return is_moved(obj) or obj.instance_collection not in {entry.effect, None, *made}
    if obj.hide_render and "hide_render" not in baseline(obj).get("hidden", ()):
        return True
    if role is Role.SOUND:
        return is_moved(obj) or _is_strip_edited(obj) or obj.data not in made or obj.data.sound != entry.sound
    if len(obj.modifiers) != 1 or getattr(obj.modifiers[0], "node_group", None) not in made:
        return True
    if not (obj.modifiers[0].show_viewport and obj.modifiers[0].show_render):
        return True
    if role is Role.SALVO:
        return obj.color[:] != (1, 1, 1, 1)
    material = obj.material_slots[0].material if obj.material_slots else None
    is_same = material == entry.trail_material or (material in made and not entry.trail_material)
    return not is_same or obj.color[:] != (*entry.trail_color, 1)


def _is_strip_edited(speaker: Any) -> bool:
    """Returns whether the user has deleted, muted or moved a speaker's sound strip."""
    strip = sound_strip(speaker)
    baked = baseline(speaker)
    if not strip or any(track.mute for track, _ in nla.strips(speaker.animation_data)):
        return True
    is_muted = strip.mute and "sound" not in baked.get("hidden", ())
    return is_muted or strip.frame_start != baked.get("start", strip.frame_start)


def is_tuned_body(obj: Any) -> bool:
    """Returns whether the user has changed a rigid body that a bake added."""
    body = obj.rigid_body
    shapes = {"SPHERE", "CONVEX_HULL"}
    if body.mass != obj.playbake.given_mass or body.collision_shape not in shapes or body.type != "ACTIVE":
        return True
    tuning = body.friction, body.restitution, body.linear_damping, body.angular_damping
    is_default = tuple(round(value, 4) for value in tuning) == (0.5, 0, 0.04, 0.1)  # Blender's defaults.
    return not is_default or body.use_margin or body.use_deactivation or body.mesh_source != "DEFORM"


def _is_customized(collection: Any) -> bool:
    is_hidden = collection.hide_render or collection.hide_viewport or collection.hide_select
    has_notes = set(collection.keys()) - {"playbake"} or collection.color_tag != "NONE"
    return bool(is_hidden or has_notes or collection.asset_data or collection.lineart_usage != "INCLUDE")


def held_by_scenes() -> Iterator[Any]:
    """Yields the objects that scenes point at. Blender's user map lists a scene for all its objects."""
    for scene in bpy.data.scenes:
        yield from scene.collection.objects
        yield from (scene.camera, *(marker.camera for marker in scene.timeline_markers))
        players: Iterable[Any] = filter(None, (scene, getattr(scene, "node_tree", None)))
        for variable in (variable for player in players for variable in driver_variables(player)):
            yield from (target.id for target in variable.targets)
