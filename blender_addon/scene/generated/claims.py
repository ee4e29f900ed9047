"""Which generated things the user has a claim on, by changing them, filing them or pointing at them."""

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
from .inventory import Identity, Inventory, Role, bake_of, given, made_with, role_of

MODIFIER = "Playbake"
"""The name of the modifier that plays a trail or a salvo."""

_PLAYER = "data", "modifiers", "material_slots[0]", "color"
_PLACED = "location", "rotation_", "scale"
_SET_BY_BAKE = {
    Role.TRAIL: _PLAYER,
    Role.SALVO: _PLAYER,
    Role.EFFECT: (*_PLACED, "instance_type", "instance_collection", "empty_display_size"),
    Role.SOUND: ("location", "data"),
}


def own_curves(obj: Any) -> list[Any]:
    """The curves that the user has added to a generated object's bake, or changed among its model's."""
    if not (bake := bake_of(obj)):
        return []
    book = ledger.load(bake.action, obj.name)
    agreed = {channel: each.bake for channel, each in (book.agreements or {}).items()}
    return [
        curve
        for channel, curve in bake.by_channel().items()
        if channel[0] not in book.paths and digest(curve) != agreed.get(channel)
    ]


def is_moved(obj: Any) -> bool:
    """Whether an effect or a speaker is no longer where the last bake put it."""
    placed = given(obj).get("placed", {})
    return any(list(getattr(obj, path)) != values for path, values in placed.items())


def sound_strip(obj: Any) -> Any:
    return next((strip for _, strip in nla.strips(obj.animation_data) if strip.type == "SOUND"), None)


def particle_digest(settings: Any) -> list[object]:
    """Of all but when they emit. Each version of Blender has other settings, so it comes with the version."""
    found = contents(settings, lambda block: block.id_type, ("frame_start", "frame_end"))
    return [bpy.app.version_string, repr_digest(found)]


def has_tuned_particles(obj: Any, system: Any) -> bool:
    """Whether the user has changed the settings that a bake gave one of a shot's particle systems."""
    noted = given(obj).get("particles", {}).get(system.name)
    return bool(noted and noted[0] == bpy.app.version_string and noted != particle_digest(system.settings))


class Claims:
    """Tells which generated things must stay, of those that no bake needs any more."""

    def __init__(self, scene: Any, inventory: Inventory, transaction: Transaction) -> None:
        self._scene, self._inventory, self._transaction = scene, inventory, transaction
        self._names = cache(lambda owner: models.Names(inventory.blocks.get(Identity(owner, Role.SHOTS))))
        self._model = cache(self._describe_model)
        self._blank = cache(self._describe_blank)
        self._is_edited = cache(nodes.is_edited)
        self._is_tuned = cache(self._find_tuned)

    def staying(self, some: Collection[Any]) -> set[Any]:
        """Those of some objects that the user has a claim on, and the others that these point at."""
        users = bpy.data.user_map(subset=some) if some else {}
        ignored = {*some, *bpy.data.scenes, *filter(is_generated, bpy.data.collections)}
        ignored.update(s.rigidbody_world.collection for s in bpy.data.scenes if s.rigidbody_world)
        held = set(held_by_scenes())
        kept = {obj for obj in some if obj in held or users[obj] - ignored or self._is_changed(obj)}
        while more := {obj for obj in some if obj not in kept and not kept.isdisjoint(users[obj])}:
            kept |= more
        return kept

    def stays_though_empty(self, collection: Any, users: set[Any]) -> bool:
        scene = self._scene
        if collection.children or collection.override_library or users - {scene} or _is_set_up(collection):
            return True
        layers = (each.layer_collection.children.get(collection.name) for each in scene.view_layers)
        return any(each and (each.exclude or each.holdout or each.indirect_only) for each in layers)

    def _is_changed(self, obj: Any) -> bool:
        if obj.override_library or obj.asset_data or obj.use_fake_user or own_curves(obj):
            return True
        if (bake := bake_of(obj)) and notes.differ(bake.action, []):
            return True
        entry, role = obj.playbake, Role(role_of(obj))
        if any(map(self._is_tuned, made_with(obj))):
            return True
        if role in _SET_BY_BAKE:
            left_out = *_SET_BY_BAKE[role], *given(obj).get("hidden", ())
            found = aspects.without(aspects.describe(obj, repr), *left_out)
            return found != aspects.without(self._blank(obj.type), *left_out) or _is_redressed(obj, role)
        if "body" in given(obj) or (obj.rigid_body and entry.given_mass and is_tuned_body(obj)):
            return True
        if any(has_tuned_particles(obj, system) for system in obj.particle_systems):
            return True
        model = entry.source and entry.owner and self._model(entry.source, _root(obj), entry.owner)
        return bool(models.edits(obj, self._names(entry.owner), model))

    def _describe_model(self, source: Any, model: Any, owner: Any) -> Aspects:
        return models.of_model(source, model or source, self._names(owner))

    def _describe_blank(self, kind: str) -> Aspects:
        """Of a new object. Its settings are not all at what Blender calls their defaults."""
        blocks: dict[str, Any] = {
            "MESH": bpy.data.meshes,
            "CURVES": bpy.data.hair_curves,
            "SPEAKER": bpy.data.speakers,
        }
        data = self._scratch(blocks[kind].new("Playbake")) if kind in blocks else None
        return aspects.describe(self._scratch(bpy.data.objects.new("Playbake", data)), repr)

    def _scratch(self, block: Any) -> Any:
        self._transaction.delete(self._transaction.new(block))
        return block

    def _find_tuned(self, block: Any) -> bool:
        """Whether the user has changed something that was made along with an object."""
        if isinstance(block, bpy.types.Speaker):
            blank = self._scratch(bpy.data.speakers.new("Playbake"))
            blank.sound = block.sound
            return bool(block.animation_data) or contents(block, repr) != contents(blank, repr)
        if isinstance(block, bpy.types.NodeTree):
            return nodes.is_stamped(block) and self._is_edited(block)
        return isinstance(block, bpy.types.Mesh | bpy.types.Curves) and any(block.materials)


def _root(obj: Any) -> Any:
    """The model of the shot that an object is, or is part of."""
    while role_of(obj) == Role.PART and is_generated(obj.parent):
        obj = obj.parent
    return obj.playbake.source


def _is_redressed(obj: Any, role: Role) -> bool:
    """Whether the user has changed one of the things that a bake sets on an object."""
    entry, made = obj.playbake, made_with(obj)
    if role is not Role.EFFECT and obj.hide_render and "hide_render" not in given(obj).get("hidden", ()):
        return True
    if role is Role.SOUND:
        strip = sound_strip(obj)
        is_muted = strip and strip.mute and "sound" not in given(obj).get("hidden", ())
        is_muted = is_muted or any(track.mute for track, _ in nla.strips(obj.animation_data))
        is_retimed = is_muted or not strip or strip.frame_start != given(obj).get("start", strip.frame_start)
        return is_moved(obj) or is_retimed or obj.data not in made or obj.data.sound != entry.sound
    if role is Role.EFFECT:
        return is_moved(obj) or obj.instance_collection not in {entry.effect, None, *made}
    if len(obj.modifiers) != 1 or getattr(obj.modifiers[0], "node_group", None) not in made:
        return True
    if not (obj.modifiers[0].show_viewport and obj.modifiers[0].show_render):
        return True
    if role is Role.SALVO:
        return obj.color[:] != (1, 1, 1, 1)
    material = obj.material_slots[0].material if obj.material_slots else None
    is_given = material == entry.trail_material or (material in made and not entry.trail_material)
    return not is_given or obj.color[:] != (*entry.trail_color, 1)


def is_tuned_body(obj: Any) -> bool:
    """Whether the user has changed a rigid body that a bake gave."""
    body = obj.rigid_body
    shapes = {"SPHERE", "CONVEX_HULL"}
    if body.mass != obj.playbake.given_mass or body.collision_shape not in shapes or body.type != "ACTIVE":
        return True
    tuning = body.friction, body.restitution, body.linear_damping, body.angular_damping
    is_plain = tuple(round(each, 4) for each in tuning) == (0.5, 0, 0.04, 0.1)  # As Blender makes one.
    return not is_plain or body.use_margin or body.use_deactivation or body.mesh_source != "DEFORM"


def _is_set_up(collection: Any) -> bool:
    is_hidden = collection.hide_render or collection.hide_viewport or collection.hide_select
    has_notes = set(collection.keys()) - {"playbake"} or collection.color_tag != "NONE"
    return bool(is_hidden or has_notes or collection.asset_data or collection.lineart_usage != "INCLUDE")


def held_by_scenes() -> Iterator[Any]:
    """A scene counts as a user of all its objects, so what it really points at is looked up."""
    for scene in bpy.data.scenes:
        yield from scene.collection.objects
        yield from (scene.camera, *(marker.camera for marker in scene.timeline_markers))
        players: Iterable[Any] = filter(None, (scene, getattr(scene, "node_tree", None)))
        for variable in (variable for each in players for variable in driver_variables(each)):
            yield from (target.id for target in variable.targets)
