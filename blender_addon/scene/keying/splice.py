"""Lays a bake's keys over the user's animation."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import bpy
import numpy as np

from ...motion.core.time_map import TimeMap
from ...motion.numeric.vectors import Array
from ..animation import channels, keys, nla, notes
from ..animation.actions import Channel, Clip, frame_range, new_clip, new_curve, switch
from ..animation.curves import copy_curve, digest, remove
from ..animation.ledger import Entry, Ledger, MergeBase, load, store
from ..generated.inventory import bake_of
from ..transaction import Transaction
from .overlay import Overlay

_Write = Callable[[list[Any]], None]
"""Writes keys to a curve for each column of an overlay."""
_Rest = Callable[[Any, Overlay], list[float] | None]
"""Returns the unanimated value of the property that an overlay covers."""


class Splicer:
    """Writes overlays to actions, and converts them from frames of the timeline to key time.

    Copying an action is far quicker than making slots, curves and keys, so each new one starts as a copy.
    """

    def __init__(self, clock: TimeMap, transaction: Transaction) -> None:
        self._clock = clock
        self._transaction = transaction
        self._blanks: dict[Hashable, Clip] = {}
        self._made: dict[Hashable, Clip] = {}

    def write(
        self, obj: bpy.types.Object, active: Clip | None, overlays: Sequence[Overlay], ledger: Ledger
    ) -> None:
        """Bakes onto one of the user's objects that has no bake, and whose active clip is `active`."""
        transaction = self._transaction
        in_strip = nla.wants_strip(obj, active)
        source = None if in_strip else active
        clip = self._new(obj, source.by_channel() if source else None, overlays, ledger, _rest)
        ledger.made_data |= not obj.animation_data
        ledger.note_source(source)
        if source:
            ledger.notes = notes.mirror(source.action, clip.action)
        # If the bake's action is unlinked and purged, the user's must not go with it.
        if source and source.is_editable and not source.action.use_fake_user:
            ledger.shields = True
            transaction.set(source.action, "use_fake_user", True)
        store(clip.action, ledger, source.action if source else None)
        self._attach(obj, clip, in_strip)

    def update(
        self, obj: Any, originals: Mapping[Channel, Any], overlays: Sequence[Overlay], ledger: Ledger
    ) -> None:
        """Bakes onto a generated object, in the action that it has. `originals` are its model's curves."""
        transaction = self._transaction
        bake = bake_of(obj)
        if not bake:
            clip = self._new(obj, originals or None, overlays, ledger, _generated_rest)
            store(clip.action, ledger, None)
            self._attach(obj, clip, bool(obj.animation_data and obj.animation_data.action))
            return
        if not bake.is_editable:
            bake = bake.copy(transaction)
            switch(obj, bake, transaction)
        before = load(bake.action, obj.name)
        ledger.title = f"{ledger.name} Playbake"
        if bake.action.name == before.title:
            transaction.name(bake.action, ledger.title)
        writes = self._plan(obj, originals, overlays, ledger, _generated_rest)
        transaction.on_success(_rewrite, obj, bake, before, originals, writes, ledger)

    def _new(
        self,
        obj: Any,
        originals: Mapping[Channel, Any] | None,
        overlays: Sequence[Overlay],
        ledger: Ledger,
        rest: _Rest,
    ) -> Clip:
        # In a copy of an action with the same numbers of keys, only the values need to change.
        shape = originals is None and tuple((o.path, len(o.frames), o.is_uniform) for o in overlays)
        originals = originals or {}
        model = (shape and self._made.get(shape)) or self._blank(overlays)
        user_title = ledger.title
        ledger.title = f"{ledger.name} Playbake"
        clip = self._made[shape] = model.copy(self._transaction, user_title or ledger.title)
        find = clip.curves.find
        for path, write in self._plan(obj, originals, overlays, ledger, rest).items():
            write([find(path, index=index) for index in range(len(ledger.paths[path]["counts"]))])
        _inherit(clip, originals, ledger, {})
        return clip

    def _plan(
        self,
        obj: Any,
        originals: Mapping[Channel, Any],
        overlays: Sequence[Overlay],
        ledger: Ledger,
        rest: _Rest,
    ) -> dict[str, _Write]:
        """Fills in the ledger, and returns a function for each path that writes its curves."""
        writes = {}
        for overlay in overlays:
            path = overlay.path
            timed = overlay if self._clock.stretch == 1 else overlay.in_key_time(self._clock)
            ledger.paths[path], writes[path] = _lay(timed, rest(obj, overlay), originals)
            if path.endswith('"]') and channels.get(obj, path) is None:
                channels.change(obj, path, [0.0] * overlay.values.shape[1], self._transaction)
            if bone := channels.rotated_bone(obj, path):
                ledger.paths[path]["mode"] = bone.rotation_mode
        ledger.rotation_mode = obj.rotation_mode
        return writes

    def _attach(self, obj: Any, clip: Clip, in_strip: bool) -> None:
        if in_strip:
            nla.add_layer(obj, nla.Layer.BAKE, clip, frame_range(clip)[0], self._transaction)
        else:
            switch(obj, clip, self._transaction)

    def _blank(self, overlays: Sequence[Overlay]) -> Clip:
        """Returns an action with an empty curve for each column of the overlays."""
        layout = tuple((overlay.path, overlay.values.shape[1]) for overlay in overlays)
        if layout not in self._blanks:
            # Blender keeps actions sorted, and renames one quickest if it moves to the end of the list.
            clip = self._blanks[layout] = new_clip("!Playbake", self._transaction)
            self._transaction.delete(clip.action)
            for path, width in layout:
                for index in range(width):
                    new_curve(clip.bag, path, index).auto_smoothing = "NONE"  # Linear keys need none.
        return self._blanks[layout]


def _rest(obj: Any, overlay: Overlay) -> list[float] | None:
    return channels.get(obj, overlay.path)


def _generated_rest(_: Any, overlay: Overlay) -> list[float] | None:
    """Reads a generated object's rest from the overlay, since the object may show the last bake's value."""
    return None if overlay.path.endswith('"]') else overlay.values[overlay.user_rows.stop - 1].tolist()


def _inherit(
    clip: Clip, originals: Mapping[Channel, Any], ledger: Ledger, bases: Mapping[Channel, MergeBase]
) -> None:
    """Copies the curves that a bake does not cover, except over one that was edited since its merge base."""
    ledger.agreements = {}
    for channel in dict.fromkeys([*originals, *bases]):
        path, index = channel
        original = originals.get(channel)
        base = bases.get(channel, MergeBase())
        now = digest(original)
        if path not in ledger.paths:
            if digest(clip.curves.find(path, index=index)) != base.bake:
                ledger.agreements[channel] = base
                continue
            if not original:
                remove(clip, channel)
            elif now != base.source:
                copy_curve(original, clip)
        if original:
            ledger.agreements[channel] = MergeBase(now, digest(clip.curves.find(path, index=index)))


def _rewrite(
    obj: Any,
    bake: Clip,
    before: Ledger,
    originals: Mapping[Channel, Any],
    writes: Mapping[str, _Write],
    ledger: Ledger,
) -> None:
    """Replaces the last bake's keys in a generated object's action. `before` is that bake's ledger."""
    found = bake.by_channel()
    for path, index in found:
        if path in before.paths and path not in writes:
            remove(bake, (path, index))
            if path.startswith("hide_"):
                channels.put(obj, path, before.paths[path]["rest"])
    for path, write in writes.items():
        indices = range(len(ledger.paths[path]["counts"]))
        curves = [found.get((path, index)) or new_curve(bake.bag, path, index) for index in indices]
        for curve in curves:
            curve.keyframe_points.clear()
        write(curves)
    _inherit(bake, originals, ledger, before.agreements)
    store(bake.action, ledger, None)
    bake.action.update_tag()
    obj.update_tag(refresh={"TIME"})
    for strip in (strip for _, strip in nla.strips(obj.animation_data) if strip.action == bake.action):
        nla.fit(strip, frame_range(bake), frame_range(bake)[0])


def _lay(
    overlay: Overlay, rest: list[float] | None, originals: Mapping[Channel, Any]
) -> tuple[Entry, _Write]:
    """Returns one property's entry in the ledger, and a function that writes its curves."""
    path, frames, values, user_rows, window, mode, launches, linear_rows = overlay
    width = values.shape[1]
    counts = [len(frames)] * width
    cut = []
    write: _Write = partial(keys.fill, frames=frames, values=values, interpolation=mode)
    if not overlay.is_uniform or any((path, index) in originals for index in range(width)):
        columns = []
        for index in range(width):
            laid = keys.generated(frames, values[:, index], mode)
            laid["interpolation"][list(linear_rows)] = keys.LINEAR
            original = originals.get((path, index))
            if original and keys.can_cut(original, window):
                kept = keys.cut(keys.read(original), window, mode)
                laid = np.concatenate([laid[: user_rows.start], kept, laid[user_rows.stop :]])
                cut.append(index)
            elif not path.startswith("hide_"):
                laid["interpolation"][user_rows][:-1] = keys.LINEAR
            columns.append(laid)
        counts = list(map(len, columns))
        write = partial(_write_each, columns)
    entry: Entry = {
        "rest": rest,
        "window": window,
        "interpolation": mode,
        "counts": counts,
        "cut": cut,
        "launch": values[user_rows.stop - 1].tolist() if launches else None,
    }
    return entry, write


def _write_each(columns: list[Array], curves: list[Any]) -> None:
    for curve, column in zip(curves, columns, strict=True):
        keys.write(curve, column)
