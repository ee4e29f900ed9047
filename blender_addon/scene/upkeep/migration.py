"""Brings data from earlier releases up to the current format, as it is opened, appended or linked.

Format 1 had no merge bases or slot handles in its ledgers. Formats 1 and 2 knew generated things by name,
and kept no record of the keys that they wrote.
"""

import json
import re
from collections import Counter
from functools import cache
from typing import Any, cast

import bpy
import numpy as np

from ...motion.core.output import DISTANCE, THRUST
from ...motion.flight.salvo import shot_number
from ...motion.numeric.vectors import Array
from ...motion.tolerances import KEY_GAP
from ..animation import keys, ledger, nla, written
from ..animation.actions import Channel, Clip, clip_of, clips, play
from ..animation.curves import copy_curve, digest
from ..animation.ledger import Entry, MergeBase
from ..animation.timing import frame_rate
from ..generated import models, nodes
from ..generated.claims import MODIFIER, sound_strip
from ..generated.inventory import Identity, Role, bake_of, disown, role_of, update_baseline
from ..looks import smoke
from ..read import handovers
from ..records import FORMAT, NO_KIND, is_generated, is_ready, record
from ..survey.effect_contents import EffectContents
from ..transaction import Transaction
from . import unless_newer

_SHOT_NAME = re.compile(r".*? Shot \+*(\d+)(?: (.+))?", re.DOTALL)
_OTHER_NAME = re.compile(r".* (?:(Effect|Sound) \d+|(Trail|Salvo))", re.DOTALL)


def migrate() -> None:
    _drop_copied_records()
    objects: list[Any] = [obj for obj in bpy.data.objects if (entry := record(obj)) and entry.format < FORMAT]
    generated = sorted(filter(is_generated, objects), key=lambda obj: obj.playbake.name)
    _identify(generated)
    for action in filter(ledger.source_of, bpy.data.actions):
        _migrate_ledger(action)
    for obj in filter(bake_of, bpy.data.objects if objects else ()):
        _note_written(obj)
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


def _drop_copied_records() -> None:
    """Deletes the custom properties that Blender 5 copies older records to, which keep data alive."""
    kinds = "objects", "collections", "actions", "materials", "node_groups", "speakers", "scenes"
    for kind in kinds if bpy.app.version >= (5, 0) else ():
        for block in getattr(bpy.data, kind):
            if "playbake" in block and record(block):
                del block["playbake"]


def _migrate_ledger(action: Any) -> None:
    """Adds any slot handle and merge bases that a ledger lacks. Its source is taken to be unedited."""
    text = ledger.text(action)
    if not text or f'"format": {FORMAT},' in text:  # Parsing each ledger would slow down every duplication.
        return
    with unless_newer:
        book = ledger.load(action, action.name)
        source = book.source(action)
        assert source
        if book.slot and not book.handle:
            slots = clips(source.action)
            source = slots[0] if len(slots) == 1 else source  # An only slot may have been renamed.
            book.note_source(source)
        if json.loads(text).get("agreements") is None:
            book.agreements = _bases(source)
        ledger.store(action, book, source.action)


def _note_written(obj: Any) -> None:
    """Has an older bake's ledger take its Generated keys for those that it wrote. Later edits are polish."""
    bake = bake_of(obj)
    if not (bake and bake.is_editable) or '"written":' in ledger.text(bake.action):
        return
    if is_generated(obj) and role_of(obj) != Role.SHOT:
        return
    with unless_newer:
        book = ledger.load(bake.action, obj.name)
        found = bake.by_channel()
        for path, entry in book.paths.items():
            curves = [found.get((path, index)) for index in range(len(entry["counts"]))]
            if all(curves) and (entry["launch"] or path in {DISTANCE, THRUST}):
                _note_baked_keys(entry, [keys.read(curve) for curve in curves])
        ledger.store(bake.action, book, ledger.source_of(bake.action))


def _note_baked_keys(entry: Entry, runs: list[Array]) -> None:
    start = entry["window"][1]
    baked = [run["co"][(run["type"] == keys.GENERATED) & (run["co"][:, 0] > start + KEY_GAP)] for run in runs]
    frames = np.unique(np.concatenate([[start], *(points[:, 0] for points in baked)]).astype(np.float32))
    if all(map(len, baked)):
        values = np.column_stack([np.interp(frames, *points.T) for points in baked])
        values[0] = entry["launch"] or [np.interp(start, *run["co"].T) for run in runs]
        entry["written"] = written.pack(frames, values)


def _bases(clip: Clip) -> dict[Channel, MergeBase]:
    """Returns the merge bases for a bake that has exact copies of a clip's curves."""
    return {channel: MergeBase(digest(curve), digest(curve)) for channel, curve in clip.by_channel().items()}


def _migrate_actor(obj: Any) -> None:
    """Marks the strips of an actor's bake, which were known by name, and keeps its lights vanishing."""
    settings = obj.playbake
    settings.format = FORMAT
    posing = settings.posing() if settings.kind != NO_KIND else None
    rig = posing.rig if posing else None
    for part in filter(None, (obj, rig, *obj.children_recursive)):
        if part.type == "LIGHT" and bake_of(part):  # In older formats, a light vanishes with its parent.
            part.playbake.use_vanish = True
        for _, strip in nla.strips(part.animation_data):
            if strip.name.startswith(nla.Layer.CLIP.value) and not nla.is_added(strip):
                nla.mark_as_clip(strip)
            elif strip.name.startswith(nla.Layer.POSE.value) and strip.action:
                strip.action.playbake.is_generated = True


def _identify(objects: list[Any]) -> None:
    """Gives generated objects their identities, from the names in their records."""
    counts: Counter[Identity] = Counter()
    numbers: dict[tuple[Any, str], int] = {}
    parts = cache(lambda model: {child.name: child for child in model.children_recursive})
    for obj in objects:
        entry = obj.playbake
        entry.format = FORMAT
        if role := _role(obj):
            identity = Identity(entry.owner, role)
            if role in {Role.EFFECT, Role.SOUND}:
                kind = identity._replace(number=_event_kind(obj))
                if (entry.owner, entry.name) not in numbers:  # A duplicate has the same name in its record.
                    counts[kind] += 1
                    numbers[entry.owner, entry.name] = counts[kind]
                identity = kind._replace(number=f"{kind.number} {numbers[entry.owner, entry.name]}")
            identity.stamp(entry, entry.name)
            if role is Role.SOUND:
                entry.sound = obj.data.sound
                entry.made.add().block = obj.data
                update_baseline(obj, start=getattr(sound_strip(obj), "frame_start", 0))
            elif role is not Role.EFFECT:
                _note_player(obj, role)
        elif found := _SHOT_NAME.fullmatch(entry.name.removeprefix(entry.owner.name if entry.owner else "")):
            number, part = found.groups()
            Identity(entry.owner, Role.PART if part else Role.SHOT, str(int(number))).stamp(entry, entry.name)
            if model := entry.owner and _model_of(entry.owner):
                _note_model(obj, parts(model).get(part) if part else model, model)
            _note_keys(obj)
        else:
            disown([obj])  # A duplicate that has lost the name in its record.


def _role(obj: Any) -> Role | None:
    """Returns an object's role, or `None` for a shot or its part, which is told by having a parent."""
    found = _OTHER_NAME.fullmatch(obj.playbake.name)
    return Role(found[1] or found[2]) if found and not is_generated(obj.parent) else None


def _model_of(owner: Any) -> Any:
    return next(iter(owner.playbake.ammo()), owner)


def _event_kind(obj: Any) -> str:
    """Guesses the kind of event that an effect or a speaker is for, and records the effect that it shows."""
    if not (owner := obj.playbake.owner):
        return "HIT"
    settings = owner.playbake
    shown = obj.data.sound if obj.data else obj.instance_collection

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
    """Records a shot's model as its baseline, so that any difference counts as the user's edit."""
    if source:
        obj.playbake.source = source
        update_baseline(obj, aspects=models.of_model(source, model, models.Names()))
    for system in obj.particle_systems:
        if source and system.settings not in [original.settings for original in source.particle_systems]:
            obj.playbake.made.add().block = system.settings


def _note_keys(obj: Any) -> None:
    """Moves the model's curves into a shot's bake. A rig had them in an action over the bake's strip."""
    if not (bake := bake_of(obj)):
        return
    active = clip_of(obj.animation_data)
    spare = cast(Any, bake.action).playbake.source
    if active and active != bake and is_generated(active.action) and bake.is_editable:
        spare = active.action
        book = ledger.load(bake.action, obj.name)
        book.agreements = _bases(active)
        for curve in active.curves:
            copy_curve(curve, bake)
        ledger.store(bake.action, book, None)
        for track, strip in list(nla.strips(obj.animation_data)):
            if strip.action == bake.action:
                obj.animation_data.nla_tracks.remove(track)
        play(obj.animation_data, bake)
    if is_generated(spare):
        obj.playbake.made.add().block = spare


def _note_player(obj: Any, role: Role) -> None:
    """Records the data, node group and smoke that were made for a trail or a salvo."""
    entry = obj.playbake
    group = getattr(obj.modifiers.get(MODIFIER), "node_group", None)
    blocks = [obj.data, group]
    if group:
        nodes.stamp(group)
    if role is Role.TRAIL:
        setters = (node for node in getattr(group, "nodes", ()) if node.type == "SET_MATERIAL")
        material = next((node.inputs["Material"].default_value for node in setters), None)
        owners = (entry.owner, _model_of(entry.owner)) if entry.owner else ()
        is_chosen = any(owner.playbake.trail_material == material for owner in owners)
        is_smoke = nodes.is_stamped(material) and not is_chosen
        blocks.append(material if is_smoke else None)
        entry.trail_material = None if is_smoke else material
        entry.trail_color = obj.color[:3]
    for block in filter(None, blocks):
        entry.made.add().block = block


def _migrate_collection(collection: Any) -> None:
    """Gives a generated collection its identity, and moves its list of made data to its objects."""
    entry = collection.playbake
    if is_ready(collection) and not entry.fps:
        clock = frame_rate(bpy.context.scene)  # type: ignore[arg-type]
        entry.fps = clock.key_fps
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
        shown = obj.instance_collection
        if shown in loose and obj.playbake.role.startswith(Role.EFFECT):
            obj.playbake.made.add().block = shown
            _list_copies(shown, loose)
    entry.made.clear()


def _list_copies(collection: Any, copies: set[Any]) -> None:
    """Records those of the `copies` that a restarted effect shows as made for it."""
    if not collection.playbake.made:
        shown = EffectContents(collection, bpy.data.scenes[0]).blocks
        for block in copies.intersection(shown) - {collection}:
            collection.playbake.made.add().block = block


def _identify_markers(scene: Any) -> None:
    """Gives markers their identities, from the scene's list of their names and frames."""
    rows = scene.playbake.markers
    counts = Counter[tuple[Any, int]]()
    found = {(marker.name, marker.frame): marker for marker in scene.timeline_markers} if rows else {}
    for row in sorted(rows, key=lambda row: row.frame):
        if marker := found.get((row.name, row.frame)):
            shot_name = row.name.removeprefix(row.owner.name if row.owner else "").partition(" hits ")[0]
            shot = shot_number(shot_name) if re.search(r" Shot \+*\d+$", shot_name) else 1
            counts[row.owner, shot] += 1
            identity = Identity(row.owner, Role.MARKER, f"{shot} {counts[row.owner, shot]}")
            identity.stamp(marker.playbake, row.name)
            marker.playbake.frame = row.frame
    if rows:
        rows.clear()


def _note_world(scene: Any) -> None:
    """Records the settings of a rigid body world that a bake made as unchanged by the user."""
    entry = scene.playbake
    world = scene.rigidbody_world
    if world and entry.has_made_world and not entry.world_changes:
        names = "frame_start", "frame_end", "substeps_per_frame"
        entry.world_changes = json.dumps({n: [getattr(handovers.holder(scene, n), n)] * 2 for n in names})


def _stamp_smoke(material: Any) -> None:
    """Stamps a smoke material. Its digest may be from another Blender, so it is compared with new smoke."""
    with Transaction(trial=True) as transaction:
        fresh = transaction.new(smoke.smoke())
        transaction.new(next(node.node_tree for node in fresh.node_tree.nodes if node.type == "GROUP"))
        is_unedited = material.name == smoke.NAME and _outline(fresh) == _outline(material)
    nodes.stamp(material)
    if not is_unedited:
        material.playbake.digest = nodes.EDITED


def _outline(material: Any) -> list[object]:
    """Returns a summary of a material that has less than a digest, but is the same in every Blender."""
    found: list[object] = [material.diffuse_color[:], material.use_fake_user, bool(material.animation_data)]
    trees = [material.node_tree]
    for tree in trees:
        found += len(tree.links), bool(tree.animation_data)
        for node in sorted(tree.nodes, key=lambda node: node.name):
            fields = (s for s in node.inputs if s.enabled and not (s.is_linked or s.hide_value))
            values = [nodes.comparable(getattr(socket, "default_value", None)) for socket in fields]
            found.append((node.bl_idname, node.mute, getattr(node, "operation", None), values))
            trees += filter(None, [getattr(node, "node_tree", None)])
    return found
