"""Lays a bake's keys over the user's animation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..motion.vectors import Array
from . import channels, keys
from .actions import SLOTTED, Clip, add_strip, frame_range, new_curve, switch, wants_strip, writable
from .ledger import Entry, Ledger, store
from .transaction import Transaction


@dataclass(frozen=True, eq=False)
class Overlay:
    """Keys for one property. Within `window` the user's animation plays, and outside it these do."""

    path: str
    frames: Array
    values: Array
    window: tuple[float, float]
    interpolation: int
    own: tuple[Array, Array]
    """Frames and values that stand for the user's animation where there is no curve that can be cut."""
    launches: bool = False
    """Whether changing it at the window's end means to launch from elsewhere."""


class Splicer:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._templates: dict[tuple[tuple[str, int], ...], Clip] = {}

    def write(
        self, obj: bpy.types.Object, active: Clip | None, overlays: Sequence[Overlay], ledger: Ledger
    ) -> None:
        """Bakes onto an object that has no bake, and whose active clip is `active`."""
        transaction = self._transaction
        in_strip = wants_strip(obj, active)
        source = None if in_strip else active
        layout = tuple((overlay.path, overlay.values.shape[1]) for overlay in overlays)
        model = source or self._template(layout)
        clip = model.copy(transaction, f"{ledger.name} Playbake")
        if source:
            clip = writable(clip)
            clip.action.use_fake_user = clip.action.use_frame_range = False
        bag = clip.bag
        find = bag.fcurves.find
        for overlay, (path, width) in zip(overlays, layout, strict=True):
            rest = channels.get(obj, path)
            if rest is None:
                channels.change(obj, path, [0.0], transaction)
            curves = [find(path, index=index) or new_curve(bag, path, index) for index in range(width)]
            ledger.paths[path] = _lay(overlay, curves, rest, bool(source))
        ledger.made_data |= not obj.animation_data
        ledger.slot = source.slot if source and SLOTTED else None
        ledger.rotation_mode = obj.rotation_mode
        # If the bake's action is unlinked and purged, the user's must not go with it.
        if source and not (source.action.use_fake_user or source.action.library):
            ledger.shields = True
            transaction.set(source.action, "use_fake_user", True)
        store(clip.action, ledger, source.action if source else None)
        if in_strip:
            add_strip(obj, "Playbake", clip, frame_range(clip)[0], transaction).extrapolation = "HOLD"
        else:
            switch(obj, clip, transaction)

    def _template(self, layout: tuple[tuple[str, int], ...]) -> Clip:
        """An action with empty curves. Copying one is far quicker than making slots and curves."""
        if layout not in self._templates:
            action = self._transaction.new(bpy.data.actions.new("Playbake"))
            self._transaction.delete(action)
            clip = self._templates[layout] = writable(Clip(action))
            for path, width in layout:
                for index in range(width):
                    new_curve(
                        clip.bag, path, index
                    ).auto_smoothing = "NONE"  # Linear keys have no use for it.
        return self._templates[layout]


def _lay(overlay: Overlay, curves: list[Any], rest: list[float] | None, occupied: bool) -> Entry:
    """Writes one property's curves, and returns its entry in the ledger."""
    (own_frames, own_values), mode, window = overlay.own, overlay.interpolation, overlay.window
    place = overlay.frames.searchsorted(own_frames[0])
    frames = np.concatenate([overlay.frames[:place], own_frames, overlay.frames[place:]])
    values = np.concatenate([overlay.values[:place], own_values, overlay.values[place:]])
    counts, cut = [len(frames)] * len(curves), []
    if not occupied and (mode == keys.LINEAR or len(own_frames) < 3):
        keys.fill(curves, frames, values, mode)
    else:
        for index, curve in enumerate(curves):
            ours = keys.generated(overlay.frames, overlay.values[:, index], mode)
            if keys.can_cut(curve, window):
                theirs = keys.cut(keys.read(curve), window, mode)
                cut.append(index)
            else:
                theirs = keys.generated(
                    own_frames, own_values[:, index], mode if overlay.path == "hide_render" else keys.LINEAR
                )
                theirs["interpolation"][-1] = mode
            curve.extrapolation, curve.mute = "CONSTANT", False
            for modifier in curve.modifiers:
                modifier.mute = True
            keys.write(curve, np.concatenate([ours[:place], theirs, ours[place:]]))
            counts[index] = len(ours) + len(theirs)
    launch = own_values[-1].tolist() if overlay.launches else None
    return Entry(rest=rest, window=window, interpolation=mode, counts=counts, cut=cut, launch=launch)
