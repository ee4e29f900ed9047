"""Brings what earlier releases have saved up to the current format, as it is opened, appended or linked.

Up to format 2, what a bake had made was known by its name.
"""

import json
import re
from collections import Counter
from functools import cache
from typing import Any, cast

import bpy

from ...motion.flight.salvo import shot_number
from ..animation import ledger, nla
from ..animation.actions import clip_of, play
from ..animation.curves import copy_curve, digest
from ..animation.ledger import Agreement
from ..generated import models, nodes
from ..generated.claims import sound_strip
from ..generated.inventory import Identity, Role, bake_of, disown, note_given
from ..looks import smoke
from ..read import handovers
from ..records import FORMAT, NO_KIND, is_generated, is_ready, record
from ..survey.effect_contents import EffectContents
from ..transaction import Transaction

_SHOT = re.compile(r".*? Shot \+*(\d+)(?: (.+))?", re.DOTALL)
_OTHER = re.compile(r".* (?:(Effect|Sound) \d+|(Trail|Salvo))", re.DOTALL)


def migrate() -> None:
    _drop_doubles()
    objects: list[Any] = [obj for obj in bpy.data.objects if (entry := record(obj)) and entry.format < FORMAT]
    generated = sorted(filter(is_generated, objects), key=lambda obj: obj.playbake.name)
    _identify(generated)
    for obj in objects:
        if not is_generated(obj) and (obj.playbake.kind != NO_KIND or obj.playbake.health):
            _migrate_actor(obj)
    for collection in filter(record, bpy.data.collections):
        _migrate_collection(collection)
    for scene in filter(record, bpy.data.scenes):
        _identify_markers(scene)
        _note_world(scene)
    for material in filter(nodes.is_stamped, list(bpy.data.materials)):
        if not material.playbake.version:  # type: ignore[attr-defined]
            _stamp_smoke(material)


def _drop_doubles() -> None:
    """Blender 5 also copies an older file's records to custom properties, which keep things alive."""
    kinds = "objects", "collections", "actions", "materials", "node_groups", "speakers", "scenes"
    for kind in kinds if bpy.app.version >= (5, 0) else ():
        for block in getattr(bpy.data, kind):
            if "playbake" in block and record(block):
                del block["playbake"]


def _migrate_actor(obj: Any) -> None:
    settings = obj.playbake
    settings.format = FORMAT
    rig = posing.rig if settings.kind != NO_KIND and (posing := settings.posing()) else None
    for each in filter(None, (obj, rig, *obj.children_recursive)):
        if each.type == "LIGHT" and bake_of(each):  # It went out with its parent.
            each.playbake.use_vanish = True
        for _, strip in nla.strips(each.animation_data):
            if strip.name.startswith(nla.Layer.CLIP.value) and not nla.is_added(strip):
                nla.mark_as_clip(strip)
            elif strip.name.startswith(nla.Layer.POSE.value) and strip.action:
                strip.action.playbake.is_generated = True


def _identify(objects: list[Any]) -> None:
    counts: Counter[Identity] = Counter()
    numbers: dict[tuple[Any, str], int] = {}
    parts = cache(lambda model: {each.name: each for each in model.children_recursive})
    for obj in objects:
        entry = obj.playbake
        entry.format = FORMAT
        if role := _role(obj):
            identity = Identity(entry.owner, role)
            if role in {Role.EFFECT, Role.SOUND}:
                kind = identity._replace(number=_kind(obj))
                if (entry.owner, entry.name) not in numbers:  # A duplicate has the same name in its record.
                    counts[kind] += 1
                    numbers[entry.owner, entry.name] = counts[kind]
                identity = kind._replace(number=f"{kind.number} {numbers[entry.owner, entry.name]}")
            identity.stamp(entry, entry.name)
            if role is Role.SOUND:
                entry.sound, entry.made.add().block = obj.data.sound, obj.data
                note_given(obj, start=getattr(sound_strip(obj), "frame_start", 0))
            elif role is not Role.EFFECT:
                _note_player(obj, role)
        elif found := _SHOT.fullmatch(entry.name.removeprefix(entry.owner.name if entry.owner else "")):
            number, part = found.groups()
            Identity(entry.owner, Role.PART if part else Role.SHOT, str(int(number))).stamp(entry, entry.name)
            if model := entry.owner and _model_of(entry.owner):
                _note_model(obj, parts(model).get(part) if part else model, model)
            _note_keys(obj)
        else:
            disown([obj])  # A duplicate that has lost the name in its record.


def _role(obj: Any) -> Role | None:
    """That of anything but a shot or its part. A part's name may end as these do, but it has a parent."""
    if not (found := _OTHER.fullmatch(obj.playbake.name)) or is_generated(obj.parent):
        return None
    return Role(found[1] or found[2])


def _model_of(owner: Any) -> Any:
    return (owner.playbake.kind != NO_KIND and owner.playbake.ammo()) or owner


def _kind(obj: Any) -> str:
    """The kind of event that an effect or a speaker is for, as far as its owner's settings tell."""
    if not (owner := obj.playbake.owner):
        return "HIT"
    settings, shown = owner.playbake, obj.data.sound if obj.data else obj.instance_collection

    def is_shown(block: Any) -> bool:
        return bool(block and shown and (shown == block or shown.name.startswith(f"{block.name} Restarted")))

    if is_shown(settings.destroy_effect) and not (settings.strikes() and is_shown(settings.effect)):
        obj.playbake.effect = settings.destroy_effect
        return "DESTROY"
    fires = settings.kind != NO_KIND and not settings.flies()
    if fires and is_shown(settings.sound if obj.data else settings.effect):
        obj.playbake.effect = None if obj.data else settings.effect
        return "FIRE"
    obj.playbake.effect = None if obj.data else _model_of(owner).playbake.effect
    return "HIT"


def _note_model(obj: Any, source: Any, model: Any) -> None:
    """Whatever differs from the model as it is now is taken for the user's change."""
    if source:
        obj.playbake.source = source
        note_given(obj, aspects=models.of_model(source, model, models.Names()))
    for system in obj.particle_systems:
        if source and system.settings not in [each.settings for each in source.particle_systems]:
            obj.playbake.made.add().block = system.settings


def _note_keys(obj: Any) -> None:
    """A shot had its model's curves in an action of their own, which a rig played over its bake's strip."""
    if not (bake := bake_of(obj)):
        return
    active, spare = clip_of(obj.animation_data), cast(Any, bake.action).playbake.source
    if active and active != bake and is_generated(active.action) and bake.is_editable:
        spare, book = active.action, ledger.load(bake.action, obj.name)
        book.agreements = {}
        for channel, curve in active.by_channel().items():
            copy_curve(curve, bake)
            book.agreements[channel] = Agreement(digest(curve), digest(curve))
        ledger.store(bake.action, book, None)
        for track, strip in list(nla.strips(obj.animation_data)):
            if strip.action == bake.action:
                obj.animation_data.nla_tracks.remove(track)
        play(obj.animation_data, bake)
    if is_generated(spare):
        obj.playbake.made.add().block = spare


def _note_player(obj: Any, role: Role) -> None:
    entry = obj.playbake
    group = getattr(obj.modifiers.get("Playbake"), "node_group", None)
    blocks = [obj.data, group]
    if group:
        nodes.stamp(group)
    if role is Role.TRAIL:
        given = (node.inputs["Material"].default_value for node in getattr(group, "nodes", ()) if _sets(node))
        material = next(given, None)
        is_smoke = nodes.is_stamped(material) and not (
            entry.owner
            and material
            in {entry.owner.playbake.trail_material, _model_of(entry.owner).playbake.trail_material}
        )
        blocks.append(material if is_smoke else None)
        entry.trail_material, entry.trail_color = None if is_smoke else material, obj.color[:3]
    for block in filter(None, blocks):
        entry.made.add().block = block


def _sets(node: Any) -> bool:
    return node.type == "SET_MATERIAL"


def _migrate_collection(collection: Any) -> None:
    entry = collection.playbake
    if is_ready(collection) and not entry.fps:
        render = bpy.context.scene.render  # type: ignore[union-attr]
        entry.fps = render.fps / render.fps_base
    if not entry.is_generated or entry.role:
        return
    members = list(filter(is_generated, collection.objects))
    has_shots = any(obj.playbake.role.startswith((Role.SHOT, Role.PART, Role.SALVO)) for obj in members)
    role = Role.SHOTS if has_shots or (not members and "Shots" in collection.name) else Role.EFFECTS
    Identity(entry.owner, role).stamp(entry, f"{entry.owner.name} {role}" if entry.owner else "")
    made = {row.block for row in entry.made}
    held = {row.block for obj in members for row in obj.playbake.made}
    loose = made - held - {None}
    for obj in members:
        obj.playbake.has_smoke = entry.has_smoke
        if (shown := obj.instance_collection) in loose and obj.playbake.role.startswith(Role.EFFECT):
            obj.playbake.made.add().block = shown
            _list_copies(shown, loose)
    entry.made.clear()


def _list_copies(collection: Any, copies: set[Any]) -> None:
    """Lists in a restarted collection those of some `copies` that it shows."""
    if not collection.playbake.made:
        for block in copies.intersection(EffectContents(collection, bpy.data.scenes[0]).blocks) - {
            collection
        }:
            collection.playbake.made.add().block = block


def _identify_markers(scene: Any) -> None:
    rows, counts = scene.playbake.markers, Counter[tuple[Any, int]]()
    found = {(each.name, each.frame): each for each in scene.timeline_markers} if rows else {}
    for row in sorted(rows, key=lambda row: row.frame):
        if marker := found.get((row.name, row.frame)):
            who = row.name.removeprefix(row.owner.name if row.owner else "").partition(" hits ")[0]
            shot = shot_number(who) if re.search(r" Shot \+*\d+$", who) else 1
            counts[row.owner, shot] += 1
            Identity(row.owner, Role.MARKER, f"{shot} {counts[row.owner, shot]}").stamp(
                marker.playbake, row.name
            )
            marker.playbake.frame = row.frame
    if rows:
        rows.clear()


def _note_world(scene: Any) -> None:
    entry, world = scene.playbake, scene.rigidbody_world
    if world and entry.has_made_world and not entry.world_changes:
        names = "frame_start", "frame_end", "substeps_per_frame"
        entry.world_changes = json.dumps({n: [getattr(handovers.holder(scene, n), n)] * 2 for n in names})


def _stamp_smoke(material: Any) -> None:
    """Its digest may be from another version of Blender, so it is compared with new smoke."""
    with Transaction(trial=True) as transaction:
        fresh = transaction.new(smoke.smoke())
        transaction.new(next(node.node_tree for node in fresh.node_tree.nodes if node.type == "GROUP"))
        is_unedited = material.name == smoke.NAME and nodes.outline(fresh) == nodes.outline(material)
    nodes.stamp(material)
    if not is_unedited:
        material.playbake.digest = nodes.EDITED
