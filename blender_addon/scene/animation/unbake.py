"""Takes a bake off. That leaves the user's action, or an edited bake's action without our keys."""

from typing import Any

from ..transaction import Transaction
from . import channels, keys, ledger
from .actions import SLOTTED, Clip, clip_of, strips, switch
from .ledger import CLIP_STRIP, POSE_STRIP
from .original import OriginalAnimation


def unbake(own: OriginalAnimation, obj: Any, transaction: Transaction) -> Clip | None:
    """Takes the bake off an object, or off a copy of it. Returns the active clip that is left."""
    data = obj.animation_data
    active = clip_of(data)

    def put_back(clip: Clip | None) -> Clip | None:
        if active is None or active == own.bake:
            switch(obj, clip, transaction)
            return clip
        if clip:  # Another has taken its place, and it must not be lost for that.
            transaction.set(clip.action, "use_fake_user", True)
        return active

    if own.bake:
        if own.source and own.ledger.shields and obj == own.obj:
            transaction.set(own.source.action, "use_fake_user", False)
        active = put_back(_restored(own, own.bake, transaction))
        for path, rest in own.edits.rests.items():
            channels.change(obj, path, rest, transaction)
        transaction.on_success(_retire, own.bake)
        transaction.release(own.bake.action)
    for track, strip in [(track, strip) for track, strip in strips(data) if ledger.is_added(strip)]:
        if strip.name.startswith(CLIP_STRIP):
            active = put_back(clip_of(strip))
        elif strip.name.startswith(POSE_STRIP) and (pose := clip_of(strip)):
            for (path, index), curve in pose.by_channel().items():
                if values := channels.get(obj, path):
                    values[index] = curve.evaluate(0)
                    channels.change(obj, path, values, transaction)
            transaction.release(pose.action)
        # Even a muted strip resets its channels to zero, unless its whole track is muted.
        if obj == own.obj:
            transaction.set(strip if len(track.strips) > 1 else track, "mute", True)
            transaction.on_success(_drop, data, track, strip)
        else:
            _drop(data, track, strip)
    if own.ledger.made_data:
        transaction.on_success(_tidy, obj)
    return active


def _restored(own: OriginalAnimation, bake: Clip, transaction: Transaction) -> Clip | None:
    source, edited, covered = own.source, own.edits.keys, own.ledger.paths
    if not (edited or own.edits.elsewhere):
        return source
    clip = bake.copy(transaction, source.action.name if source else f"{own.obj.name}Action")
    ledger.erase(clip.action)
    originals = source.by_channel() if source else {}
    for path, index in originals.keys() - clip.by_channel().keys():
        if path in covered:
            clip.curves.new(path, index=index)
    for channel, curve in clip.by_channel().items():
        if channel[0] not in covered:
            continue
        if original := originals.get(channel):
            curve.extrapolation, curve.mute = original.extrapolation, original.mute
            for modifier, was in zip(curve.modifiers, original.modifiers, strict=False):
                modifier.mute = was.mute
        if original or channel in edited:
            keys.write(curve, edited[channel] if channel in edited else keys.read(original))
        else:
            clip.curves.remove(curve)
    for group in [group for group in clip.bag.groups if not group.channels]:
        clip.bag.groups.remove(group)
    if source and not source.action.library:
        clip.action.use_fake_user = source.action.use_fake_user and not own.ledger.shields
        transaction.release(source.action)
    return clip


def _retire(bake: Clip) -> None:
    """Blender may have put a material's later keys in the bake's action. Leaves the action to it."""
    slot = bake.action.slots.get(bake.slot) if SLOTTED and bake.action.users else None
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
