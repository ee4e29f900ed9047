"""Takes a bake off. That leaves the user's action, with whatever they have keyed since."""

import re
from collections.abc import Collection
from typing import Any, cast

import bpy
from bpy.app.translations import pgettext_data

from ..records import is_generated
from ..transaction import Transaction
from . import channels, curves, keys, ledger, nla, notes
from .actions import SLOTTED, Channel, Clip, clip_of, frame_range, new_clip, switch, writable
from .merge import insert
from .original import OriginalAnimation

_SUFFIX = 8  # Bytes at the end of a name that Blender may cut, to make room for a word or a number.


def unbake(own: OriginalAnimation, obj: Any, transaction: Transaction) -> Clip | None:
    """Takes the bake off an object, or off a copy of it. Returns the active clip that is left."""
    if not own.is_baked:
        return own.active
    data, for_good = obj.animation_data, obj == own.obj and not transaction.is_trial
    if own.bake:
        _take_off_keys(own, own.bake, obj, for_good, transaction)
    for track, strip in [(track, strip) for track, strip in nla.strips(data) if nla.is_added(strip)]:
        if (clip := clip_of(strip)) and nla.layer_of(strip) is nla.Layer.CLIP:
            if (active := clip_of(data)) and _stays_on_top(data, active):
                _hand_over(track, strip, clip, transaction)
                continue
            _put_back(obj, _with_stray_keys(clip, obj, own.obj.name, for_good, transaction), transaction)
        elif clip and nla.layer_of(strip) is nla.Layer.POSE:
            _strike_pose(obj, clip, transaction)
        elif clip and is_generated(clip.action):
            transaction.release(clip.action)
        # Even a muted strip resets its channels to zero, unless its whole track is muted.
        transaction.set(strip if len(track.strips) > 1 else track, "mute", True)
        transaction.on_success(_drop, data, track, strip)
    if own.ledger.made_data:
        transaction.on_success(_tidy, obj)
    return clip_of(data)


def _take_off_keys(
    own: OriginalAnimation, bake: Clip, obj: Any, for_good: bool, transaction: Transaction
) -> None:
    source, rests = own.source, own.unkeyed.rests
    if source and own.ledger.shields and for_good and not source.action.asset_data:
        transaction.set(source.action, "use_fake_user", False)
    if edits := own.edits:
        if source:
            edited = [*edits.channels, *((path, 0) for path in edits.old_paths.values())]
            source = _editable(source, edited, for_good, transaction)
        else:
            source = _own_clip(own, transaction)
        edits.apply(source, edits.channels)
    if for_good and notes.differ(bake.action, own.ledger.notes):
        source = _editable(source, (), for_good, transaction) if source else _own_clip(own, transaction)
        notes.carry(bake.action, source.action, own.ledger.notes, transaction)
    if own.active == bake:
        switch(obj, None, transaction)
    if source and own.active and own.active != bake:  # The bake was pushed down, and keyed over.
        nla.add_strip(obj, source.action.name, source, frame_range(source)[0], transaction)
    else:
        _put_back(obj, source, transaction)
    for path, rest in rests.items():
        channels.change(obj, path, rest, transaction)
    transaction.on_success(_retire, bake)
    transaction.release(bake.action)


def _own_clip(own: OriginalAnimation, transaction: Transaction) -> Clip:
    return new_clip(f"{own.obj.name}Action", transaction)


def _editable(clip: Clip, edited: Collection[Channel], for_good: bool, transaction: Transaction) -> Clip:
    """The user's action itself wherever that may change, so that all that shares or lists it keeps it."""
    if not (for_good and clip.is_editable):
        return curves.clip_from(clip.curves, clip.action.name, transaction)
    curves.back_up(clip := writable(clip), edited, transaction)
    return clip


def _put_back(obj: Any, clip: Clip | None, transaction: Transaction) -> None:
    if clip and not obj.animation_data.action:
        switch(obj, clip, transaction)
    elif clip and clip.is_editable:  # Another has taken its place, and it must not be lost for that.
        transaction.set(clip.action, "use_fake_user", True)


def _stays_on_top(data: Any, active: Clip) -> bool:
    return nla.blends(data) or (active.poses_bones and nla.is_layer(data, active))


def _hand_over(track: Any, strip: Any, clip: Clip, transaction: Transaction) -> None:
    """A clip that the user has layered an action over stays beneath it, in a strip that is now theirs."""
    for each in track, strip:
        if each.name.startswith(nla.Layer.CLIP.value):
            transaction.set(each, "name", clip.action.name)
    for key in strip.fcurves.find("influence").keyframe_points:
        transaction.set(key, "type", "KEYFRAME")
    transaction.set(strip, "use_animated_influence", False)
    transaction.set(strip, "action_frame_end", max(frame_range(clip)[1], strip.action_frame_end))


def _with_stray_keys(clip: Clip, obj: Any, name: str, for_good: bool, transaction: Transaction) -> Clip:
    """While a rig's clip is in our strip, Blender puts new keys in a new action. They belong in the clip."""
    stray = clip_of(obj.animation_data)
    if not stray or stray.action.use_fake_user or (stray.poses_bones and not _was_started(stray, obj, name)):
        return clip
    clip = _editable(clip, stray.by_channel(), for_good, transaction)
    originals = clip.by_channel()
    for channel, curve in stray.by_channel().items():
        if channel in originals:
            insert(originals[channel], keys.read(curve))
        else:
            curves.copy_curve(curve, clip)
    switch(obj, None, transaction)
    transaction.release(stray.action)
    return clip


def _was_started(clip: Clip, obj: Any, name: str) -> bool:
    """Whether Blender made an action for an object's first key, and the user has not made a clip of it.

    `name` is the object's own, which a stand-in lacks. A slot keeps the one that it had at that key.
    """
    title = re.sub(r"\.\d+$", "", clip.action.name)
    is_cut = (
        len(clip.action.name.encode())
        > cast(Any, bpy.types.ID.bl_rna.properties["name"]).length_max - _SUFFIX
    )
    patterns = "%sAction", pgettext_data("%sAction"), f"%s{pgettext_data('Action')}"
    fitting = (pattern % each for pattern in patterns for each in (name, clip.slot[2:]))
    is_named = any(each == title or (is_cut and each.startswith(title[:-_SUFFIX])) for each in fitting)
    return is_named and not any(s.action == clip.action for _, s in nla.strips(obj.animation_data))


def _strike_pose(obj: Any, pose: Clip, transaction: Transaction) -> None:
    for (path, index), curve in pose.by_channel().items():
        if values := channels.get(obj, path):
            values[index] = curve.evaluate(0)
            channels.change(obj, path, values, transaction)
    transaction.release(pose.action)


def _retire(bake: Clip) -> None:
    """Blender may have put a material's later keys in the bake's action. Leaves the action to it."""
    slot = bake.action.slots.get(bake.slot) if SLOTTED and bake.action.users and bake.is_editable else None
    if slot and not slot.users():
        bake.action.slots.remove(slot)
        ledger.erase(bake.action)


def _tidy(obj: Any) -> None:
    data = obj.animation_data
    if data and not (data.action or data.nla_tracks or data.drivers):
        obj.animation_data_clear()


def _drop(data: Any, track: Any, strip: Any) -> None:
    if len(track.strips) > 1:
        track.strips.remove(strip)
    else:
        data.nla_tracks.remove(track)
