"""Finds what the user has changed since a bake."""

from collections.abc import Collection
from typing import Any

import numpy as np

from ...motion.numeric.rotation_modes import from_quaternions, to_quaternions
from ...motion.numeric.vectors import Array
from . import channels, keys
from .actions import Clip
from .ledger import Entry, Ledger


class Edits:
    """`frame` is the playhead, where a property may show a value that is not keyed yet.

    That is not so for the `contested` paths, which something beside the bake sets, or nothing does.
    """

    def __init__(
        self,
        obj: Any,
        frame: float,
        ledger: Ledger,
        bake: Clip | None,
        source: Clip | None,
        contested: Collection[str],
    ) -> None:
        self.rests = {path: entry["rest"] and list(entry["rest"]) for path, entry in ledger.paths.items()}
        """The unanimated values of the properties that the bake covers."""
        self.keys: dict[tuple[str, int], Array] = {}
        """The user's keys, for those of the bake's curves on which they have changed."""
        originals, others = source.by_channel() if source else {}, {}
        for channel, curve in bake.by_channel().items() if bake else ():
            if entry := ledger.paths.get(path := channel[0]):
                since, until = entry["window"]
                editable = frame == until if entry["launch"] else path == "scale" and since <= frame <= until
                plays = not (path in contested or curve.mute or (curve.group and curve.group.mute))
                shown = getattr(obj, path)[channel[1]] if editable and plays and any(obj.scale[:]) else None
                self._compare(curve, originals.get(channel), entry, frame, shown)
            else:
                others[channel] = curve
        theirs = {channel: curve for channel, curve in originals.items() if channel[0] not in ledger.paths}
        self.elsewhere = others.keys() != theirs.keys() or not all(
            _alike(others[c], theirs[c]) for c in others
        )
        """Whether any other channel has changed."""
        if ledger.rotation_mode not in {"", obj.rotation_mode}:
            self._convert(ledger.rotation_mode, obj.rotation_mode)

    def _compare(self, curve: Any, original: Any, entry: Entry, frame: float, shown: float | None) -> None:
        path, index, start = curve.data_path, curve.array_index, entry["window"][1]
        rekeyed = len(curve.keyframe_points) != entry["counts"][index]
        launch = curve.evaluate(start) if entry["launch"] and curve.keyframe_points else None
        moved = launch is not None and entry["launch"] and _differs(launch, entry["launch"][index])
        if shown is not None and _differs(shown, curve.evaluate(frame)):
            if not (original or rekeyed) and (rest := self.rests[path]):
                rest[index] = shown
                return
            launch, moved = shown, launch is not None
        if not (original or rekeyed or moved):
            return
        before = keys.read(original) if original else keys.NO_KEYS
        was_cut = original and index in entry["cut"]
        written = keys.cut(before, entry["window"], entry["interpolation"]) if was_cut else keys.NO_KEYS
        after = keys.merge(before, written, keys.read(curve))
        # Keys added to a still channel lead up to the launch, so that becomes a key of the user's too.
        if launch is not None and (moved or (len(after) and not original)):
            after = keys.keyed(after, start, launch)
        if not keys.same(before, after):
            self.keys[path, index] = after

    def _convert(self, old: str, new: str) -> None:
        """Blender converts the pose at the playhead to a new mode, but it is the rest that counts."""
        if rest := self.rests.get(channels.rotation_path(old)):
            rotation = to_quaternions(np.array([rest, rest], float), old)
            upright = {"QUATERNION": [1.0, 0, 0, 0], "AXIS_ANGLE": [0.0, 0, 1, 0]}.get(new, [0.0, 0, 0])
            rotation[0] = 1, 0, 0, 0
            self.rests[channels.rotation_path(new)] = from_quaternions(rotation, new, np.array(upright))[
                1
            ].tolist()


def _differs(a: float, b: float) -> bool:
    return abs(a - b) > 1e-5 * (1 + abs(b))


def _alike(a: Any, b: Any) -> bool:
    return keys.same(keys.read(a), keys.read(b)) and _settings(a) == _settings(b)


def _settings(curve: Any) -> list[object]:
    """All that shapes a curve beside its keys."""
    settings: list[object] = [curve.mute, curve.extrapolation, curve.auto_smoothing]
    for modifier in curve.modifiers:
        names = [p.identifier for p in modifier.bl_rna.properties if p.type not in {"POINTER", "COLLECTION"}]
        settings += [np.asarray(getattr(modifier, name)).tolist() for name in names]
    return settings
