"""Keeps the user's part of a bake playing as their own action would, as either is edited.

This runs outside Blender's undo steps, so it changes the bake alone, and only what can be worked out again.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from ..animation import channels, curves, keys, ledger
from ..animation.actions import Channel, Clip, clip_of, clips
from ..animation.curves import digest
from ..animation.edits import Edits, differs
from ..animation.ledger import Agreement, Entry
from ..records import record
from ..transaction import Transaction
from . import unless_newer


def follow(is_edited: Callable[[Any], bool]) -> None:
    """Follows the edits in each bake whose action, or whose source, may have some."""
    for action in list(bpy.data.actions):
        source = entry.source if (entry := record(action)) else None
        if source and action.users > action.use_fake_user and (is_edited(action) or is_edited(source)):
            with unless_newer:
                _follow(clips(action)[0])


@contextmanager
def unkeyed_kept(scene: Any, view_layer: Any) -> Iterator[None]:
    """Puts back the edits that are not keyed yet, which Blender throws away when an action changes."""
    frame = scene.frame_current_final
    posed = [
        (obj, path, shown)
        for obj in scene.objects
        if (clip := clip_of(obj.animation_data)) and (entry := record(clip.action)) and entry.source
        for (path, index), curve in clip.by_channel().items()
        if (shown := channels.get(obj, path)) and differs(shown[index], curve.evaluate(frame))
    ]
    yield
    view_layer.update()
    for obj, path, shown in posed:
        channels.put(obj, path, shown)


def _follow(bake: Clip) -> None:
    book = ledger.load(bake.action, bake.action.name)
    if not (bake.is_editable and (source := book.source(bake.action)) and source.bag):
        return
    edits, originals, baked = Edits(book, bake, source, {}), source.by_channel(), bake.by_channel()
    agreements = dict(edits.agreements)
    for channel in dict.fromkeys([*originals, *agreements]):
        original, curve, agreed = (
            originals.get(channel),
            baked.get(channel),
            agreements.get(channel, Agreement()),
        )
        is_edited, is_new = channel in edits.channels, digest(original) != agreed.source
        if is_edited == is_new:  # If both have changed, a bake or Clear merges them.
            continue
        if entry := book.paths.get(channel[0]):
            if curve and original and (is_new or digest(curve) != agreed.bake) and _is_whole(curve, entry):
                agreements[channel] = (
                    _cut_again(curve, original, entry, edits if is_edited else None) or agreed
                )
        elif is_new:
            agreements[channel] = _mirror(original, bake, channel)
        if is_edited and original:
            agreements[channel] = agreements[channel]._replace(base=keys.pack(keys.read(original)))
    if agreements != book.agreements:
        book.agreements = agreements
        ledger.store(bake.action, book, source.action)


def _mirror(original: Any, bake: Clip, channel: Channel) -> Agreement:
    if original:
        curves.copy_curve(original, bake)
    else:
        curves.remove(bake, channel)
    return Agreement(digest(original), digest(bake.by_channel().get(channel)))


def _is_whole(curve: Any, entry: Entry) -> bool:
    """Whether a curve still has the user's keys in its window, with ours on the edges and nowhere within."""
    live, window = keys.read(curve), entry["window"]
    edges = [keys.within(live, (edge, edge)) for edge in window if np.isfinite(edge)]
    inner = keys.within(live, window) & ~np.any(edges, axis=0)
    is_cut = curve.array_index in entry["cut"]
    return is_cut and all(map(np.any, edges)) and not (live["type"][inner] == keys.GENERATED).any()


def _cut_again(curve: Any, original: Any, entry: Entry, edits: Edits | None) -> Agreement | None:
    """Puts the user's keys in a bake's curve, with the handles that they have in their own."""
    window = entry["window"]
    with Transaction(trial=True) as transaction:
        draft = curves.clip_from([original], "Playbake", transaction)
        if edits:
            edits.apply(draft, [(curve.data_path, curve.array_index)])
        if not keys.can_cut(draft.curves[0], window):
            return None
        merged = keys.read(draft.curves[0])
    ledger.replace_part(curve, keys.cut(merged, window, entry["interpolation"]), entry)
    live = keys.read(curve)
    outside = live["co"][~keys.within(live, window) & (live["type"] != keys.GENERATED), 0].tolist()
    return Agreement(digest(original), digest(curve), keys.pack(merged) if edits else "", outside)
