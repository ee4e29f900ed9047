"""Finds the user's edits to a bake's curves, and merges them into the source action.

This is a three-way merge for each channel, whose base is the ledger's `MergeBase`. Edits to the baked
keys themselves are polish, and never reach the source.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ...motion.numeric.vectors import Array
from ...motion.tolerances import SPECK
from . import curves, keys
from .actions import Channel, Clip, new_curve
from .channels import TRANSFORMS
from .curves import digest
from .ledger import Entry, Ledger, MergeBase, lift_of
from .merge import KeyChanges, compare, paste
from .touches import Touches, differs


class Edits:
    """The edits to one bake. Where both sides have changed a curve, the source gets the keys of both.

    `launches` are new values that the object shows on its start frame, and that are not keyed.
    """

    def __init__(
        self,
        ledger: Ledger,
        bake: Clip,
        source: Clip | None,
        launches: Mapping[Channel, float],
        touches: Touches,
    ) -> None:
        self._ledger = ledger
        self._touches = touches
        self._launches = launches
        self._baked = bake.by_channel()
        originals = source.by_channel() if source else {}
        self._bases = ledger.agreements if source and source.bag else {}
        self.channels = [
            channel
            for channel in dict.fromkeys([*self._baked, *self._bases])
            if self._is_edited(channel, originals.get(channel))
        ]
        """The edited channels."""
        self.old_paths = self._find_renamed(originals)
        """The old path for each new one, where the user has renamed something such as a constraint."""

    def _find_renamed(self, originals: Mapping[Channel, Any]) -> dict[str, str]:
        """Matches lost curves to new ones by digest. Blender renames paths in the bake, not in its source."""
        lost = {base.bake: old[0] for old, base in self._bases.items() if old not in self._baked}
        old_paths = {}
        for channel in self.channels if lost else ():
            old = lost.get(digest(self._baked.get(channel)), "")
            if old in self._ledger.paths and channel not in originals and not old.startswith(TRANSFORMS):
                old_paths[channel[0]] = old
        return old_paths

    def _is_edited(self, channel: Channel, original: Any) -> bool:
        curve = self._baked.get(channel)
        base = self._bases.get(channel)
        if not (entry := self._ledger.paths.get(channel[0])):
            return digest(curve) not in {base.bake if base else 0, digest(original)}
        if base and base.draft:
            return True
        if curve is None:
            return False
        if channel in self._launches or self._moved_launch(channel) is not None:
            return True
        if base:
            untouched = digest(curve) == base.bake
        else:
            untouched = len(curve.keyframe_points) == entry["counts"][channel[1]]
            untouched = untouched and (channel[0] != "scale" or _only_hides(curve, entry))
        return not untouched and bool(self._slide(curve, original) or self._changes(curve, original, entry))

    def _slide(self, curve: Any, original: Any) -> float:
        """Returns the key time by which the user's keys in a curve were slid along with the bake's."""
        touches = self._touches
        is_slid = touches.slide and curve and original and touches.is_all_slid(curve, keys.read(original))
        return touches.slide if is_slid else 0.0

    def _moved_launch(self, channel: Channel) -> float | None:
        """Returns a curve's value on the start frame, if that is the launch and it has moved."""
        touch = self._touches.changed.get(channel)
        return touch.launch if touch else None

    def _changes(self, curve: Any, original: Any, entry: Entry) -> KeyChanges:
        """Returns the changes to the user's keys in a curve that the bake covers."""
        base = self._bases.get((curve.data_path, curve.array_index), MergeBase())
        slide = self._slide(curve, original)
        live = keys.shifted(keys.read(curve), -(slide if original else self._touches.slide))
        is_motion = "written" in entry and curve.data_path != "scale"
        before = keys.unpack(base.draft)
        was_cut = bool(original) and curve.array_index in entry["cut"]
        if was_cut and not base.draft and digest(original) == base.source:
            before = keys.read(original)
        written = keys.cut(before, entry["window"], entry["interpolation"]) if len(before) else before
        if curve.data_path == "scale" and (len(before) or not was_cut):
            live["type"][_rescaled(live, written, entry, curve.array_index)] = keys.KEYFRAME
        is_users = live["type"] != keys.GENERATED
        if is_motion:
            is_users &= keys.within(live, entry["window"])
        changes = compare(written[np.isin(written["co"][:, 0], before["co"][:, 0])], live, is_users)
        if not is_motion:
            changes.removed += set(base.outside).difference(live["co"][:, 0].tolist())
        # With no earlier keys to compare with, the user's keys are taken as the bake shows them.
        if not len(before):
            fields = ["co"] if was_cut else keys.FIELDS
            changes.inserted = [(key, fields) for key in live[is_users]]
        return changes

    def apply(self, clip: Clip, channels: Iterable[Channel]) -> None:
        """Merges the edits to the given channels into the source, or into a copy of it."""
        originals = clip.by_channel()
        for channel in channels:
            curve = self._baked.get(channel)
            original = originals.get(channel)
            base = self._bases.get(channel, MergeBase())
            conflicts = original and digest(original) != base.source
            if renamed := originals.get((self.old_paths.get(channel[0], ""), channel[1])):
                renamed.data_path = channel[0]
            elif entry := self._ledger.paths.get(channel[0]):
                changes = self._changes(curve, original, entry) if curve else KeyChanges()
                slide = self._slide(curve, original)
                original = original or new_curve(clip.bag, *channel)
                if base.draft and conflicts:
                    paste(original, keys.unpack(base.draft), keys.unpack(base.original))
                elif base.draft:
                    keys.write(original, keys.unpack(base.draft))
                was_still = not original.keyframe_points
                changes.apply(original)
                if curve:
                    self._key_launch(channel, original, entry, was_still)
                if slide:
                    keys.write(original, keys.shifted(keys.read(original), slide))
            elif original and conflicts:
                paste(original, keys.read(curve) if curve else keys.NO_KEYS, keys.unpack(base.original))
                if curve and not original.modifiers:
                    curves.copy_modifiers(curve, original)
            elif curve:
                curves.copy_curve(curve, clip)
            else:
                curves.remove(clip, channel)

    def _key_launch(self, channel: Channel, original: Any, entry: Entry, was_still: bool) -> None:
        """Keys the source on the start frame if the launch has moved, or if its first keys would move it."""
        index = channel[1]
        launch = self._launches.get(channel, self._moved_launch(channel))
        if launch is None and was_still and entry["launch"]:
            launch = entry["launch"][index]
        if launch is not None:
            start = entry["window"][1] + (self._touches.slide if was_still else 0)
            original.keyframe_points.insert(start, launch - lift_of(entry, index))


def _only_hides(curve: Any, entry: Entry) -> bool:
    """Returns whether a scale curve has no values but the rest scale and the speck that hides the object."""
    rest = entry["rest"][curve.array_index] if entry["rest"] else 0
    values = (key.co.y for key in curve.keyframe_points)
    return all(abs(value) <= 2 * SPECK or not differs(value, rest) for value in values)


def _rescaled(live: Array, written: Array, entry: Entry, index: int) -> Array:
    """Returns a mask of the Generated keys whose scale has changed. Keying over a key keeps its type."""
    frames, values = live["co"].T
    inside = keys.within(live, entry["window"])
    rest = entry["rest"]
    is_generated = live["type"] == keys.GENERATED
    if len(written):
        expected = np.interp(frames, *written["co"].T)
    elif rest and np.sum(inside & is_generated) == 1:
        expected = rest[index]
    else:  # The scale was sampled on every frame.
        expected = values
    return is_generated & (np.abs(values) > 2 * SPECK) & (~inside | differs(values, expected))
