"""What the user has done to a bake's curves, and how that comes into their own action."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ...motion.numeric.vectors import Array
from ...motion.tolerances import SPECK
from . import curves, keys
from .actions import Channel, Clip, new_curve
from .channels import TRANSFORMS
from .curves import digest
from .ledger import Agreement, Entry, Ledger
from .merge import KeyChanges, compare, paste

_ROUNDING = 1e-5  # Of a value, in 32 bits and after Blender has interpolated it.


def differs(a: Any, b: Any) -> Any:
    return abs(a - b) > _ROUNDING * (1 + abs(b))


class Edits:
    """The source may have changed too. Where both have on one curve, it gets the keys of both.

    `launches` are values that the object shows on its start frame without a key.
    """

    def __init__(
        self, ledger: Ledger, bake: Clip, source: Clip | None, launches: Mapping[Channel, float]
    ) -> None:
        self._ledger, self._launches, self._baked = ledger, launches, bake.by_channel()
        originals = source.by_channel() if source else {}
        self.agreements = _agreements(ledger, originals) if source and source.bag else {}
        self.channels = [
            channel
            for channel in dict.fromkeys([*self._baked, *self.agreements])
            if self._is_edited(channel, originals.get(channel))
        ]
        lost = {each.bake: channel for channel, each in self.agreements.items() if channel not in self._baked}
        self.old_paths = {
            channel[0]: old[0]
            for channel in (self.channels if lost else ())
            if (old := lost.get(digest(self._baked.get(channel)))) and old[0] in ledger.paths
            if channel not in originals and not old[0].startswith(TRANSFORMS)
        }
        """Of what has been renamed, such as a constraint. Blender tells the bake, and not its source."""

    def _is_edited(self, channel: Channel, original: Any) -> bool:
        curve, agreed = self._baked.get(channel), self.agreements.get(channel)
        if not (entry := self._ledger.paths.get(channel[0])):
            return digest(curve) not in {agreed.bake if agreed else 0, digest(original)}
        if agreed and agreed.draft:
            return True
        if curve is None:
            return False
        if channel in self._launches or _moved_launch(curve, entry) is not None:
            return True
        if agreed:
            untouched = digest(curve) == agreed.bake
        else:
            untouched = len(curve.keyframe_points) == entry["counts"][channel[1]]
            untouched = untouched and (channel[0] != "scale" or _only_hides(curve, entry))
        return not untouched and bool(self._changes(curve, original, entry))

    def _changes(self, curve: Any, original: Any, entry: Entry) -> KeyChanges:
        agreed = self.agreements.get((curve.data_path, curve.array_index), Agreement())
        live, before = keys.read(curve), keys.unpack(agreed.draft)
        was_cut = bool(original) and curve.array_index in entry["cut"]
        if was_cut and not agreed.draft and digest(original) == agreed.source:
            before = keys.read(original)
        written = keys.cut(before, entry["window"], entry["interpolation"]) if len(before) else before
        if curve.data_path == "scale" and (len(before) or not was_cut):
            live["type"][_rescaled(live, written, entry, curve.array_index)] = keys.KEYFRAME
        theirs = live["type"] != keys.GENERATED
        changes = compare(written[np.isin(written["co"][:, 0], before["co"][:, 0])], live, theirs)
        changes.removed += set(agreed.outside).difference(live["co"][:, 0].tolist())
        # With no curve to fit them to, or to tell what was ours, they count as they show.
        if not len(before):
            fields = ["co"] if was_cut else keys.FIELDS
            changes.inserted = [(key, fields) for key in live[theirs]]
        return changes

    def apply(self, clip: Clip, channels: Iterable[Channel]) -> None:
        """Edits the source, or a copy of it."""
        originals = clip.by_channel()
        for channel in channels:
            curve, original = self._baked.get(channel), originals.get(channel)
            agreed = self.agreements.get(channel, Agreement())
            collides = original and digest(original) != agreed.source
            if renamed := originals.get((self.old_paths.get(channel[0], ""), channel[1])):
                renamed.data_path = channel[0]
            elif entry := self._ledger.paths.get(channel[0]):
                changes = self._changes(curve, original, entry) if curve else KeyChanges()
                original = original or new_curve(clip.bag, *channel)
                if agreed.draft and collides:
                    paste(original, keys.unpack(agreed.draft), keys.unpack(agreed.base))
                elif agreed.draft:
                    keys.write(original, keys.unpack(agreed.draft))
                leads_up = not original.keyframe_points
                changes.apply(original)
                if curve and (launch := self._launch(curve, entry, leads_up)) is not None:
                    original.keyframe_points.insert(entry["window"][1], launch)
            elif original and collides:
                paste(original, keys.read(curve) if curve else keys.NO_KEYS, keys.unpack(agreed.base))
                if curve and not original.modifiers:
                    curves.copy_modifiers(curve, original)
            elif curve:
                curves.copy_curve(curve, clip)
            else:
                curves.remove(clip, channel)

    def _launch(self, curve: Any, entry: Entry, leads_up: bool) -> float | None:
        """The value to key on the start frame, if any. Keys added to a still channel lead up to it."""
        launch = self._launches.get((curve.data_path, curve.array_index), _moved_launch(curve, entry))
        return (
            curve.evaluate(entry["window"][1]) if launch is None and leads_up and entry["launch"] else launch
        )


def _agreements(ledger: Ledger, originals: Mapping[Channel, Any]) -> dict[Channel, Agreement]:
    if ledger.agreements is not None:
        return ledger.agreements
    # Format 1 noted nothing, so its source is taken to be as it was.
    return {channel: Agreement(digest(curve), digest(curve)) for channel, curve in originals.items()}


def _moved_launch(curve: Any, entry: Entry) -> float | None:
    """A curve's value on the start frame, if the object is launched from there and it has changed."""
    if not (entry["launch"] and curve.keyframe_points):
        return None
    value = curve.evaluate(entry["window"][1])
    return value if differs(value, entry["launch"][curve.array_index]) else None


def _only_hides(curve: Any, entry: Entry) -> bool:
    """Whether a curve of scale has no value but the object's own and that which hides it."""
    rest = entry["rest"][curve.array_index] if entry["rest"] else 0
    values = (key.co.y for key in curve.keyframe_points)
    return all(abs(value) <= 2 * SPECK or not differs(value, rest) for value in values)


def _rescaled(live: Array, written: Array, entry: Entry, index: int) -> Array:
    """Which keys have a scale that the bake did not give them. Keying one of ours leaves its type."""
    frames, values = live["co"].T
    inside, rest = keys.within(live, entry["window"]), entry["rest"]
    if len(written):
        expected = np.interp(frames, *written["co"].T)
    elif rest and np.sum(inside & (live["type"] == keys.GENERATED)) == 1:
        expected = rest[index]
    else:  # It was sampled on every frame.
        expected = values
    return (
        (live["type"] == keys.GENERATED)
        & (np.abs(values) > 2 * SPECK)
        & (~inside | differs(values, expected))
    )
