"""Takes a bake off an object, which leaves the user's action with any keys that they have added since."""

import re
from collections.abc import Collection
from typing import Any, cast

import bpy
from bpy.app.translations import pgettext_data

from ..records import is_generated
from ..transaction import Transaction
from . import acting_layer, channels, curves, keys, ledger, nla, notes
from .actions import SLOTTED, Channel, Clip, clip_of, frame_range, new_clip, new_curve, play, switch, writable
from .merge import insert
from .original import OriginalAnimation
from .polish import store

_SUFFIX = 8  # Bytes at the end of a name that Blender may cut, to make room for a word or a number.


def unbake(animation: OriginalAnimation, obj: Any, transaction: Transaction) -> Clip | None:
    """Takes the bake off an object, or off a copy of it. Returns the active clip that is left."""
    for path in animation.layered_paths:
        channels.change(obj, path, animation.rest(path), transaction)
    if not transaction.is_trial:
        store(animation.polish, obj, transaction)
    if not animation.is_baked:
        return animation.active
    data = obj.animation_data
    is_final = obj == animation.obj and not transaction.is_trial
    if animation.active and animation.inserted:
        _take_out_inserted(animation.active, animation.inserted, obj, is_final, transaction)
    if animation.bake:
        _take_off_keys(animation, animation.bake, obj, is_final, transaction)
    for track, strip in [(track, strip) for track, strip in nla.strips(data) if nla.is_added(strip)]:
        clip = clip_of(strip)
        if clip and nla.layer_of(strip) is nla.Layer.CLIP:
            if (active := clip_of(data)) and _stays_on_top(data, active):
                _give_strip_to_user(track, strip, clip, transaction)
                continue
            clip = _with_stray_keys(clip, obj, animation.obj.name, is_final, transaction)
            _put_back(obj, clip, transaction)
        elif clip and nla.layer_of(strip) is nla.Layer.POSE:
            _restore_pose(obj, clip, transaction)
        elif clip and is_generated(clip.action):
            if nla.layer_of(strip) is nla.Layer.ACTING:
                acting_layer.keep_edits(obj, track, clip, transaction)
            transaction.release(clip.action)
        # Even a muted strip resets its channels to zero, unless its whole track is muted.
        transaction.set(strip if len(track.strips) > 1 else track, "mute", True)
        transaction.on_success(_remove_strip, data, track, strip)
    if animation.ledger.made_data:
        transaction.on_success(_clear_if_empty, obj)
    return clip_of(data)


def _take_out_inserted(
    active: Clip, inserted: Collection[Channel], obj: Any, is_final: bool, transaction: Transaction
) -> None:
    """Removes the keys that the polish has taken from the active action, which goes if it is empty."""
    if is_final and not active.action.use_fake_user:
        transaction.release(active.action)
    kept = [curve for channel, curve in active.by_channel().items() if channel not in inserted]
    switch(obj, curves.clip_from(kept, active.action.name, transaction) if kept else None, transaction)


def _take_off_keys(
    animation: OriginalAnimation, bake: Clip, obj: Any, is_final: bool, transaction: Transaction
) -> None:
    """Merges the user's edits into the source, makes it active again, and restores the rest values.

    `is_final` is false for a trial or a copy, which must leave the user's action as it is.
    """
    source = animation.source
    rests = animation.unkeyed.rests
    name = f"{animation.obj.name}Action"
    if source and animation.ledger.shields and is_final and not source.action.asset_data:
        transaction.set(source.action, "use_fake_user", False)
    if edits := animation.edits:
        edited = [*edits.channels, *((path, 0) for path in edits.old_paths.values())]
        source = _editable(source, edited, is_final, transaction) if source else new_clip(name, transaction)
        edits.apply(source, edits.channels)
    if is_final and notes.differ(bake.action, animation.ledger.notes):
        source = _editable(source, (), is_final, transaction) if source else new_clip(name, transaction)
        notes.carry(bake.action, source.action, animation.ledger.notes, transaction)
    if animation.active == bake:
        switch(obj, None, transaction)
    if source and animation.active != bake and (animation.active or animation.additive_tracks):
        # The bake was pushed down and keyed over, so the user's action takes its place beneath that.
        track = nla.track_of(obj.animation_data, bake)
        nla.add_strip(obj, source.action.name, source, frame_range(source)[0], transaction, track)
    else:
        _put_back(obj, source, transaction)
    for path, rest in rests.items():
        if not path.startswith(channels.IN_DATA):
            channels.change(obj, path, rest, transaction)
    if is_final:
        _restore_data(animation, obj.data, transaction)
    elif obj != animation.obj and obj.type == "MESH" and obj.data.shape_keys and animation.ledger.data:
        _restore_data(animation, with_own_shape_keys(obj, transaction), transaction)
    transaction.on_success(_retire, bake)
    transaction.release(bake.action)


def with_own_shape_keys(obj: Any, transaction: Transaction) -> Any:
    """Gives the copy of an object a mesh of its own, and its shape keys their own clips. Returns the mesh."""
    obj.data = transaction.copy(obj.data)
    for player in nla.players(obj.data.shape_keys.animation_data):
        if (clip := clip_of(player)) and any(curve.mute for curve in clip.curves):
            play(player, clip.copy(transaction))
    return obj.data


def _restore_data(animation: OriginalAnimation, data: Any, transaction: Transaction) -> None:
    """Gives a lens or shape keys their values and curves back, even if the object now has other data."""
    if not (data and animation.ledger.data):
        return
    alike = bpy.data.cameras if data.id_type == "CAMERA" else bpy.data.meshes
    for block in {data, alike.get(animation.ledger.data, data)} if data == animation.obj.data else [data]:
        for path, rest in animation.unkeyed.rests.items():
            if path.startswith(channels.IN_DATA):
                channels.change(block, path.removeprefix(channels.IN_DATA), rest, transaction)
        for _, curve in nla.data_curves(block, animation.ledger.muted):
            transaction.set(curve, "mute", False)


def hold_beneath_layers(animation: OriginalAnimation, transaction: Transaction) -> None:
    """Puts the rest pose in a strip beneath the user's layers, which would otherwise add to the origin."""
    paths = sorted(path for path in animation.layered_paths if not animation.animates(path))
    rests = {path: rest for path in paths if (rest := animation.rest(path)) != channels.default(path)}
    obj = animation.obj
    track = nla.track_of(obj.animation_data, animation.bake) if rests and animation.bake else None
    if not track:
        return
    clip = new_clip(f"{obj.name} Rest", transaction)
    for path, rest in rests.items():
        for index, value in enumerate(rest or ()):
            new_curve(clip.bag, path, index).keyframe_points.insert(1, value)
    nla.add_strip(obj, f"{obj.name} Rest", clip, 1, transaction, track)


def _editable(clip: Clip, edited: Collection[Channel], is_final: bool, transaction: Transaction) -> Clip:
    """Returns the user's clip if it may change, so that all its users see the edits, or else a copy."""
    if not (is_final and clip.is_editable):
        return curves.clip_from(clip.curves, clip.action.name, transaction)
    clip = writable(clip)
    curves.back_up(clip, edited, transaction)
    return clip


def _put_back(obj: Any, clip: Clip | None, transaction: Transaction) -> None:
    if clip and not obj.animation_data.action:
        switch(obj, clip, transaction)
    elif clip and clip.is_editable:  # Another action is active, so this one needs a user to be saved.
        transaction.set(clip.action, "use_fake_user", True)


def _stays_on_top(data: Any, active: Clip) -> bool:
    """Returns whether the active action is a layer that needs the pushed-down clip beneath it."""
    return nla.blends(data) or (active.poses_bones and nla.is_layer(data, active))


def _give_strip_to_user(track: Any, strip: Any, clip: Clip, transaction: Transaction) -> None:
    """Makes a bake's strip an ordinary one, so that its clip stays beneath the user's layer."""
    for item in track, strip:
        if item.name.startswith(nla.Layer.CLIP.value):
            transaction.set(item, "name", clip.action.name)
    for key in strip.fcurves.find("influence").keyframe_points:
        transaction.set(key, "type", "KEYFRAME")
    transaction.set(strip, "use_animated_influence", False)
    transaction.set(strip, "action_frame_end", max(frame_range(clip)[1], strip.action_frame_end))


def _with_stray_keys(clip: Clip, obj: Any, name: str, is_final: bool, transaction: Transaction) -> Clip:
    """Returns a pushed-down clip with the keys added since, which Blender has put in a new action."""
    stray = clip_of(obj.animation_data)
    if not stray or stray.action.use_fake_user or (stray.poses_bones and not _is_automatic(stray, obj, name)):
        return clip
    clip = _editable(clip, stray.by_channel(), is_final, transaction)
    originals = clip.by_channel()
    for channel, curve in stray.by_channel().items():
        if channel in originals:
            insert(originals[channel], keys.read(curve))
        else:
            curves.copy_curve(curve, clip)
    switch(obj, None, transaction)
    transaction.release(stray.action)
    return clip


def _is_automatic(clip: Clip, obj: Any, name: str) -> bool:
    """Returns whether Blender made an action for an object's first key, and the user has not adopted it.

    `name` is the real object's name, which a stand-in lacks. A slot keeps the name from the time of that key.
    """
    title = re.sub(r"\.\d+$", "", clip.action.name)
    limit = cast(Any, bpy.types.ID.bl_rna.properties["name"]).length_max
    is_cut = len(clip.action.name.encode()) > limit - _SUFFIX
    patterns = "%sAction", pgettext_data("%sAction"), f"%s{pgettext_data('Action')}"
    defaults = (pattern % owner for pattern in patterns for owner in (name, clip.slot[2:]))
    is_named = any(text == title or (is_cut and text.startswith(title[:-_SUFFIX])) for text in defaults)
    return is_named and not any(s.action == clip.action for _, s in nla.strips(obj.animation_data))


def _restore_pose(obj: Any, pose: Clip, transaction: Transaction) -> None:
    for (path, index), curve in pose.by_channel().items():
        if values := channels.get(obj, path):
            values[index] = curve.evaluate(0)
            channels.change(obj, path, values, transaction)
    transaction.release(pose.action)


def _retire(bake: Clip) -> None:
    """Removes the bake's slot from an action that is still used: Blender may have keyed a material in it."""
    slot = bake.action.slots.get(bake.slot) if SLOTTED and bake.action.users and bake.is_editable else None
    if slot and not slot.users():
        bake.action.slots.remove(slot)
        ledger.erase(bake.action)


def _clear_if_empty(obj: Any) -> None:
    data = obj.animation_data
    if data and not (data.action or data.nla_tracks or data.drivers):
        obj.animation_data_clear()


def _remove_strip(data: Any, track: Any, strip: Any) -> None:
    if len(track.strips) > 1:
        track.strips.remove(strip)
    else:
        data.nla_tracks.remove(track)
