"""Finds what the user has changed since a bake."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ...motion.numeric.quaternions import NO_TURN
from ...motion.numeric.rotation_modes import from_quaternions, to_quaternions
from ...motion.numeric.vectors import Array
from . import channels, keys
from .actions import Clip
from .ledger import Entry, Ledger

_ROUNDING = 1e-5  # Of a value, in 32 bits and after Blender has interpolated it.
_UNTURNED = {"QUATERNION": [1.0, 0.0, 0.0, 0.0], "AXIS_ANGLE": [0.0, 0.0, 1.0, 0.0]}

Curves = Mapping[tuple[str, int], Any]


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
        self._obj, self._frame = obj, frame
        baked, originals = (clip.by_channel() if clip else {} for clip in (bake, source))
        for channel, curve in baked.items():
            if entry := ledger.paths.get(channel[0]):
                shown = None if channel[0] in contested else self._unkeyed(curve, entry)
                self._compare(curve, originals.get(channel), entry, shown)
        self.elsewhere = _differ_outside(ledger.paths, baked, originals)
        """Whether any channel that the bake does not cover has changed."""
        if ledger.rotation_mode not in {"", obj.rotation_mode}:
            self._convert(ledger.rotation_mode, obj.rotation_mode)

    def _unkeyed(self, curve: Any, entry: Entry) -> float | None:
        """What a channel shows in place of its curve's value, where the user is free to change it."""
        (since, until), path, frame = entry["window"], curve.data_path, self._frame
        editable = frame == until if entry["launch"] else path == "scale" and since <= frame <= until
        if not editable or curve.mute or (curve.group and curve.group.mute) or not any(self._obj.scale[:]):
            return None
        shown = getattr(self._obj, path)[curve.array_index]
        return shown if _differs(shown, curve.evaluate(frame)) else None

    def _compare(self, curve: Any, original: Any, entry: Entry, shown: float | None) -> None:
        """Notes the edits to one of the bake's curves: as a new rest if it has no keys of the user's."""
        path, index = curve.data_path, curve.array_index
        has_keys = original or len(curve.keyframe_points) != entry["counts"][index]
        if shown is not None and not has_keys and (rest := self.rests[path]):
            rest[index] = shown
            return
        launch = _moved_launch(curve, entry, shown)
        if has_keys or launch is not None:
            before = keys.read(original) if original else keys.NO_KEYS
            after = _edited_keys(curve, before, entry, launch)
            if not keys.same(before, after):
                self.keys[path, index] = after

    def _convert(self, old: str, new: str) -> None:
        """Blender converts the pose at the playhead to a new mode, but it is the rest that counts."""
        if rest := self.rests.get(channels.rotation_path(old)):
            turn = np.array([NO_TURN, to_quaternions(np.array(rest, float), old)])
            _, values = from_quaternions(turn, new, np.array(_UNTURNED.get(new, [0.0, 0.0, 0.0])))
            self.rests[channels.rotation_path(new)] = values.tolist()


def _launch(curve: Any, entry: Entry) -> float | None:
    """A curve's value on the start frame, if that is where the object is launched from."""
    return curve.evaluate(entry["window"][1]) if entry["launch"] and curve.keyframe_points else None


def _moved_launch(curve: Any, entry: Entry, shown: float | None) -> float | None:
    """The value to launch from, if the user has changed it, with a key or without."""
    if (launch := _launch(curve, entry)) is None or not entry["launch"]:
        return None
    if shown is not None:
        return shown
    return launch if _differs(launch, entry["launch"][curve.array_index]) else None


def _edited_keys(curve: Any, before: Array, entry: Entry, launch: float | None) -> Array:
    """The user's keys from `before` the bake, with what they have since done to its curve."""
    was_cut = len(before) and curve.array_index in entry["cut"]
    written = keys.cut(before, entry["window"], entry["interpolation"]) if was_cut else keys.NO_KEYS
    after = keys.merge(before, written, keys.read(curve))
    if launch is None and len(after) and not len(before):
        launch = _launch(curve, entry)  # Keys added to a still channel lead up to it.
    return after if launch is None else keys.keyed(after, entry["window"][1], launch)


def _differs(a: float, b: float) -> bool:
    return abs(a - b) > _ROUNDING * (1 + abs(b))


def _differ_outside(covered: Collection[str], baked: Curves, originals: Curves) -> bool:
    ours, theirs = ({channel for channel in each if channel[0] not in covered} for each in (baked, originals))
    return ours != theirs or not all(_alike(baked[channel], originals[channel]) for channel in ours)


def _alike(a: Any, b: Any) -> bool:
    return keys.same(keys.read(a), keys.read(b)) and _settings(a) == _settings(b)


def _settings(curve: Any) -> list[object]:
    """All that shapes a curve beside its keys."""
    settings: list[object] = [curve.mute, curve.extrapolation, curve.auto_smoothing]
    for modifier in curve.modifiers:
        names = [p.identifier for p in modifier.bl_rna.properties if p.type not in {"POINTER", "COLLECTION"}]
        settings += [np.asarray(getattr(modifier, name)).tolist() for name in names]
    return settings
