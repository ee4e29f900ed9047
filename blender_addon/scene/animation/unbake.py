"""Takes a bake off. That leaves the user's action, with whatever they have keyed since."""

import re
from collections.abc import Collection
from typing import Any

from bpy.app.translations import pgettext_data

from ..records import is_generated
from ..transaction import Transaction
from . import channels, curves, keys, ledger, nla
from .actions import SLOTTED, Channel, Clip, clip_of, frame_range, new_clip, switch, writable
from .merge import paste
from .original import OriginalAnimation


def unbake(own: OriginalAnimation, obj: Any, transaction: Transaction) -> Clip | None:
    """Takes the bake off an object, or off a copy of it. Returns the active clip that is left."""
    if not own.is_baked:
        return own.active
    data, for_good = obj.animation_data, obj == own.obj and not transaction.is_trial
    if own.bake:
        _take_off_keys(own, own.bake, obj, for_good, transaction)
    for track, strip in [(track, strip) for track, strip in nla.strips(data) if nla.is_added(strip)]:
        if (clip := clip_of(strip)) and strip.name.startswith(nla.CLIP_STRIP):
            if (active := clip_of(data)) and _stays_on_top(data, active):
                _hand_over(track, strip, clip, transaction)
                continue
            _put_back(obj, _with_stray_keys(clip, obj, for_good, transaction), transaction)
        elif clip and strip.name.startswith(nla.POSE_STRIP):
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
            source = new_clip(f"{own.obj.name}Action", transaction)
        edits.apply(source, edits.channels)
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
        transaction.set(each, "name", clip.action.name)
    transaction.set(strip, "action_frame_end", max(frame_range(clip)[1], strip.action_frame_end))


def _with_stray_keys(clip: Clip, obj: Any, for_good: bool, transaction: Transaction) -> Clip:
    """While a rig's clip is in our strip, Blender puts new keys in a new action. They belong in the clip."""
    stray = clip_of(obj.animation_data)
    if not stray or stray.action.use_fake_user or (stray.poses_bones and not _was_started(stray, obj)):
        return clip
    clip = _editable(clip, stray.by_channel(), for_good, transaction)
    originals = clip.by_channel()
    for channel, curve in stray.by_channel().items():
        if channel in originals:
            paste(originals[channel], keys.read(curve))
        else:
            curves.copy_curve(curve, clip)
    switch(obj, None, transaction)
    transaction.release(stray.action)
    return clip


def _was_started(clip: Clip, obj: Any) -> bool:
    """Whether Blender made an action for an object's first key, and the user has not made a clip of it."""
    name = obj.name.rsplit(".", 1)[0]  # A stand-in has a number after its original's name.
    is_named = re.fullmatch(rf"{re.escape(name)}[.\d]*{pgettext_data('Action')}[.\d]*", clip.action.name)
    return bool(is_named) and not any(s.action == clip.action for _, s in nla.strips(obj.animation_data))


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
