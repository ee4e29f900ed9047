"""Lays a bake's keys over the user's animation."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...motion.numeric.vectors import Array
from ..animation import channels, keys
from ..animation.actions import (
    SLOTTED,
    Clip,
    add_strip,
    frame_range,
    new_curve,
    switch,
    wants_strip,
    writable,
)
from ..animation.ledger import Entry, Ledger, store
from ..records import is_generated
from ..transaction import Transaction


class Overlay(NamedTuple):
    """Keys for one property. Within `window` the user's animation plays, and outside it the bake's."""

    path: str
    frames: Array
    values: Array
    own: slice
    """The keys that stand for the user's animation, where that has no curve that can be cut."""
    window: tuple[float, float]
    interpolation: int
    launches: bool = False
    """Whether changing it at the window's end means to launch from elsewhere."""

    @property
    def is_uniform(self) -> bool:
        """Whether all its keys have the same interpolation."""
        return self.interpolation == keys.LINEAR or self.own.stop - self.own.start < 3


class Splicer:
    """Copying an action is far quicker than making slots, curves and keys, so each starts as a copy."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._blanks: dict[Hashable, Clip] = {}
        self._made: dict[Hashable, Clip] = {}

    def write(
        self, obj: bpy.types.Object, active: Clip | None, overlays: Sequence[Overlay], ledger: Ledger
    ) -> None:
        """Bakes onto an object that has no bake, and whose active clip is `active`."""
        transaction = self._transaction
        in_strip = wants_strip(obj, active)
        source = None if in_strip else active
        # Of an action whose curves have as many keys, only the values need to change.
        shape = not source and tuple((each.path, len(each.frames), each.is_uniform) for each in overlays)
        model = source or self._made.get(shape) or self._blank(overlays)
        clip = self._made[shape] = model.copy(transaction, f"{ledger.name} Playbake")
        if source:
            clip = writable(clip)
            clip.action.use_fake_user = clip.action.use_frame_range = False
        bag = clip.bag
        find = bag.fcurves.find
        for overlay in overlays:
            path, width = overlay.path, overlay.values.shape[1]
            rest = channels.get(obj, path)
            if rest is None:
                channels.change(obj, path, [0.0] * width, transaction)
            curves = [find(path, index=index) or new_curve(bag, path, index) for index in range(width)]
            ledger.paths[path] = _lay(overlay, curves, rest, bool(source))
        ledger.made_data |= not obj.animation_data
        ledger.slot = source.slot if source and SLOTTED else None
        ledger.rotation_mode = obj.rotation_mode
        # If the bake's action is unlinked and purged, the user's must not go with it.
        if source and not (source.action.use_fake_user or source.action.library or is_generated(obj)):
            ledger.shields = True
            transaction.set(source.action, "use_fake_user", True)
        store(clip.action, ledger, source.action if source else None)
        if in_strip:
            add_strip(obj, "Playbake", clip, frame_range(clip)[0], transaction).extrapolation = "HOLD"
        else:
            switch(obj, clip, transaction)

    def _blank(self, overlays: Sequence[Overlay]) -> Clip:
        """An action with an empty curve for each column of some overlays."""
        layout = tuple((overlay.path, overlay.values.shape[1]) for overlay in overlays)
        if layout not in self._blanks:
            # Blender keeps actions sorted, and renames one quickest if it moves to the end of the list.
            action = self._transaction.new(bpy.data.actions.new("!Playbake"))
            self._transaction.delete(action)
            clip = self._blanks[layout] = writable(Clip(action))
            for path, width in layout:
                for index in range(width):
                    new_curve(clip.bag, path, index).auto_smoothing = "NONE"  # No use to linear keys.
        return self._blanks[layout]


def _lay(overlay: Overlay, curves: list[Any], rest: list[float] | None, are_users: bool) -> Entry:
    """Writes one property's curves, and returns its entry in the ledger."""
    path, frames, values, own, window, mode, launches = overlay
    counts, cut = [len(frames)] * len(curves), []
    if overlay.is_uniform and not are_users:
        keys.fill(curves, frames, values, mode)
    else:
        for index, curve in enumerate(curves):
            laid = keys.generated(frames, values[:, index], mode)
            if are_users and keys.can_cut(curve, window):
                theirs = keys.cut(keys.read(curve), window, mode)
                laid = np.concatenate([laid[: own.start], theirs, laid[own.stop :]])
                cut.append(index)
            elif path != "hide_render":
                laid["interpolation"][own][:-1] = keys.LINEAR
            curve.extrapolation, curve.mute = "CONSTANT", False
            for modifier in curve.modifiers:
                modifier.mute = True
            keys.write(curve, laid)
            counts[index] = len(laid)
    launch = values[own.stop - 1].tolist() if launches else None
    return {
        "rest": rest,
        "window": window,
        "interpolation": mode,
        "counts": counts,
        "cut": cut,
        "launch": launch,
    }
