"""Finds the changes that the user has made to a baked object without keying them."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from ...motion.numeric.quaternions import NO_TURN
from ...motion.numeric.rotation_modes import from_quaternions, to_quaternions
from ...motion.tolerances import KEY_GAP, SPECK
from . import channels, keys
from .actions import Channel, Clip
from .ledger import Entry, Ledger, lift_of
from .touches import differs


class Unkeyed(NamedTuple):
    rests: dict[str, list[float] | None]
    """The unanimated values of the properties that the bake covers."""
    launches: dict[Channel, float]
    """New values for the start frame, on channels that have keys of the user's."""


def unkeyed(
    obj: Any, frame: float, ledger: Ledger, bake: Clip, source: Clip | None, contested: Collection[str]
) -> Unkeyed:
    """Compares an object with its bake at the playhead's `frame`.

    The `contested` paths are skipped: something other than the bake sets them, or nothing does.
    """
    rests = {path: entry["rest"] and list(entry["rest"]) for path, entry in ledger.paths.items()}
    launches = {}
    adjustable = {path for path, entry in ledger.paths.items() if _is_adjustable(path, entry, frame)}
    adjustable.difference_update(contested)
    for (path, index), curve in bake.by_channel().items() if adjustable and not is_shrunk(obj) else ():
        if path not in adjustable or keys.is_muted(curve):
            continue
        values = channels.get(obj, path)  # A deleted bone has none.
        if not (values and differs(values[index], curve.evaluate(frame))):
            continue
        entry = ledger.paths[path]
        has_new_keys = len(curve.keyframe_points) != entry["counts"][index]
        is_keyed = has_new_keys or (source and (path, index) in source.by_channel())
        value = values[index]
        if entry["launch"] and curve.modifiers:  # What the modifiers add is polish, and no part of the move.
            value += entry["launch"][index] - curve.evaluate(frame)
        if not is_keyed and (rest := rests[path]):
            rest[index] = value - lift_of(entry, index)
        elif entry["launch"]:
            launches[path, index] = value
    if ledger.rotation_mode not in {"", obj.rotation_mode}:
        _convert_rotation(rests, ledger.rotation_mode, obj.rotation_mode)
    for path, entry in ledger.paths.items():
        bone = channels.rotated_bone(obj, path) if "mode" in entry else None
        if bone and bone.rotation_mode != entry["mode"]:
            _convert_rotation(rests, entry["mode"], bone.rotation_mode, bone.name)
    return Unkeyed(rests, launches)


def is_shrunk(obj: Any) -> bool:
    """Returns whether an object has the tiny scale that a bake hides it with."""
    return max(map(abs, obj.scale[:])) < 2 * SPECK


def _is_adjustable(path: str, entry: Entry, frame: float) -> bool:
    """Returns whether the next bake keeps an unkeyed change that is made to a property on a frame."""
    since, until = entry["window"]
    return abs(frame - until) < KEY_GAP if entry["launch"] else path == "scale" and since <= frame <= until


def _convert_rotation(rests: dict[str, list[float] | None], old: str, new: str, bone: str = "") -> None:
    """Converts a rest rotation to a new mode. Blender converts only the pose at the playhead."""
    if rest := rests.get(channels.bone_path(bone, channels.rotation_path(old))):
        turn = np.array([NO_TURN, to_quaternions(np.array(rest, float), old)])
        _, values = from_quaternions(turn, new, np.array(channels.default(channels.rotation_path(new))))
        rests[channels.bone_path(bone, channels.rotation_path(new))] = values.tolist()
