"""Keeps the user's keys in a bake playing as they would in the source action, as either side is edited.

This runs outside Blender's undo steps, so it changes only the bake, and only what can be derived again.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from ..animation import channels, curves, keys, ledger
from ..animation.actions import Channel, Clip, clip_of, clips
from ..animation.curves import digest
from ..animation.edits import Edits
from ..animation.ledger import Entry, MergeBase
from ..animation.touches import Touches, differs
from ..transaction import Transaction
from . import unless_newer


def follow(is_edited: Callable[[Any], bool]) -> None:
    """Updates each bake in use for which `is_edited` is true of its action or of its source."""
    for action in list(bpy.data.actions):
        source = ledger.source_of(action)
        if source and action.users > action.use_fake_user and (is_edited(action) or is_edited(source)):
            with unless_newer:
                _follow(clips(action)[0])


@contextmanager
def unkeyed_restored(scene: Any, view_layer: Any) -> Iterator[None]:
    """Restores the changes that are not keyed yet, which Blender throws away when an action changes."""
    frame = scene.frame_current_final
    posed = []
    for obj in scene.objects:
        clip = clip_of(obj.animation_data)
        if not (clip and ledger.source_of(clip.action)):
            continue
        for (path, index), curve in clip.by_channel().items():
            shown = channels.get(obj, path)
            if shown and differs(shown[index], curve.evaluate(frame)):
                posed.append((obj, path, shown))
    yield
    view_layer.update()
    for obj, path, shown in posed:
        channels.put(obj, path, shown)


def _follow(bake: Clip) -> None:
    book = ledger.load(bake.action, bake.action.name)
    source = book.source(bake.action)
    if not (bake.is_editable and source and source.bag):
        return
    touches = Touches(book, bake)
    if touches.slide:  # The ledger's windows are out of date until the next bake.
        return
    edits = Edits(book, bake, source, {}, touches)
    originals = source.by_channel()
    baked = bake.by_channel()
    bases = dict(book.agreements)
    for channel in dict.fromkeys([*originals, *bases]):
        original = originals.get(channel)
        curve = baked.get(channel)
        base = bases.get(channel, MergeBase())
        bake_changed = channel in edits.channels
        source_changed = digest(original) != base.source
        if bake_changed == source_changed:  # If both have changed, a bake or Clear merges them.
            continue
        if entry := book.paths.get(channel[0]):
            is_stale = curve and original and (source_changed or digest(curve) != base.bake)
            if is_stale and _is_whole(curve, entry):
                renewed = _cut_again(curve, original, entry, edits if bake_changed else None)
                bases[channel] = renewed or base
        elif source_changed:
            bases[channel] = _mirror(original, bake, channel)
        if bake_changed and original:
            bases[channel] = bases[channel]._replace(original=keys.pack(keys.read(original)))
    if bases != book.agreements:
        book.agreements = bases
        ledger.store(bake.action, book, source.action)


def _mirror(original: Any, bake: Clip, channel: Channel) -> MergeBase:
    """Copies a source curve that the bake does not cover into the bake, or removes it if it is gone."""
    if original:
        curves.copy_curve(original, bake)
    else:
        curves.remove(bake, channel)
    return MergeBase(digest(original), digest(bake.by_channel().get(channel)))


def _is_whole(curve: Any, entry: Entry) -> bool:
    """Returns whether a curve's window still has keys on its edges, and only the user's keys between them."""
    live = keys.read(curve)
    window = entry["window"]
    edges = [keys.within(live, (edge, edge)) for edge in window if np.isfinite(edge)]
    inner = keys.within(live, window) & ~np.any(edges, axis=0)
    is_cut = curve.array_index in entry["cut"]
    return is_cut and all(map(np.any, edges)) and not (live["type"][inner] == keys.GENERATED).any()


def _cut_again(curve: Any, original: Any, entry: Entry, edits: Edits | None) -> MergeBase | None:
    """Splices the source's keys, with any `edits`, into a bake's curve, and returns the new merge base.

    Returns `None`, and changes nothing, if the edited curve cannot be cut.
    """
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
    return MergeBase(digest(original), digest(curve), keys.pack(merged) if edits else "", outside)
