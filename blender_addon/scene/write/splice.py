"""Lays a bake's keys over the user's animation."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...motion.numeric.vectors import Array
from ..animation import channels, keys, nla
from ..animation.actions import Channel, Clip, frame_range, new_clip, new_curve, switch
from ..animation.curves import copy_curve, digest
from ..animation.ledger import Agreement, Entry, Ledger, store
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

    def stretched(self, factor: float) -> "Overlay":
        since, until = self.window
        return self._replace(frames=self.frames * factor, window=(since * factor, until * factor))


class Splicer:
    """Copying an action is far quicker than making slots, curves and keys, so each starts as a copy.

    Overlays are in frames of the timeline, each of which is `stretch` frames of the keys.
    """

    def __init__(self, stretch: float, transaction: Transaction) -> None:
        self._stretch, self._transaction = stretch, transaction
        self._blanks: dict[Hashable, Clip] = {}
        self._made: dict[Hashable, Clip] = {}

    def write(
        self, obj: bpy.types.Object, active: Clip | None, overlays: Sequence[Overlay], ledger: Ledger
    ) -> None:
        """Bakes onto an object that has no bake, and whose active clip is `active`."""
        transaction = self._transaction
        in_strip = nla.wants_strip(obj, active)
        source = None if in_strip else active
        # Of an action whose curves have as many keys, only the values need to change.
        shape = not source and tuple((each.path, len(each.frames), each.is_uniform) for each in overlays)
        model = (shape and self._made.get(shape)) or self._blank(overlays)
        clip = self._made[shape] = model.copy(transaction, f"{ledger.name} Playbake")
        find, originals = clip.curves.find, source.by_channel() if source else {}
        for overlay in overlays:
            path, width = overlay.path, overlay.values.shape[1]
            rest = channels.get(obj, path)
            if rest is None:
                channels.change(obj, path, [0.0] * width, transaction)
            curves = [find(path, index=index) for index in range(width)]
            timed = overlay if self._stretch == 1 else overlay.stretched(self._stretch)
            ledger.paths[path] = _lay(timed, curves, rest, originals)
            if bone := channels.rotated_bone(obj, path):
                ledger.paths[path]["mode"] = bone.rotation_mode
        ledger.agreements = {}
        for (path, index), original in originals.items():
            if path not in ledger.paths:
                copy_curve(original, clip)
            ledger.agreements[path, index] = Agreement(digest(original), digest(find(path, index=index)))
        ledger.made_data |= not obj.animation_data
        ledger.note_source(source)
        ledger.rotation_mode = obj.rotation_mode
        # If the bake's action is unlinked and purged, the user's must not go with it.
        if source and source.is_editable and not (source.action.use_fake_user or is_generated(obj)):
            ledger.shields = True
            transaction.set(source.action, "use_fake_user", True)
        store(clip.action, ledger, source.action if source else None)
        if in_strip:
            nla.add_strip(obj, nla.BAKE_STRIP, clip, frame_range(clip)[0], transaction)
        else:
            switch(obj, clip, transaction)

    def _blank(self, overlays: Sequence[Overlay]) -> Clip:
        """An action with an empty curve for each column of some overlays."""
        layout = tuple((overlay.path, overlay.values.shape[1]) for overlay in overlays)
        if layout not in self._blanks:
            # Blender keeps actions sorted, and renames one quickest if it moves to the end of the list.
            clip = self._blanks[layout] = new_clip("!Playbake", self._transaction)
            self._transaction.delete(clip.action)
            for path, width in layout:
                for index in range(width):
                    new_curve(clip.bag, path, index).auto_smoothing = "NONE"  # No use to linear keys.
        return self._blanks[layout]


def _lay(
    overlay: Overlay, curves: list[Any], rest: list[float] | None, originals: Mapping[Channel, Any]
) -> Entry:
    """Writes one property's curves, and returns its entry in the ledger."""
    path, frames, values, own, window, mode, launches = overlay
    counts, cut = [len(frames)] * len(curves), []
    if overlay.is_uniform and not any((path, index) in originals for index in range(len(curves))):
        keys.fill(curves, frames, values, mode)
    else:
        for index, curve in enumerate(curves):
            laid = keys.generated(frames, values[:, index], mode)
            if (original := originals.get((path, index))) and keys.can_cut(original, window):
                theirs = keys.cut(keys.read(original), window, mode)
                laid = np.concatenate([laid[: own.start], theirs, laid[own.stop :]])
                cut.append(index)
            elif path != "hide_render":
                laid["interpolation"][own][:-1] = keys.LINEAR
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
