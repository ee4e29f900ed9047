"""What the user has changed on a baked object without keying it."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from ...motion.numeric.quaternions import NO_TURN
from ...motion.numeric.rotation_modes import from_quaternions, to_quaternions
from ...motion.tolerances import KEY_GAP, SPECK
from . import channels, keys
from .actions import Channel, Clip
from .edits import differs
from .ledger import Entry, Ledger

_UNTURNED = {"QUATERNION": [1.0, 0.0, 0.0, 0.0], "AXIS_ANGLE": [0.0, 0.0, 1.0, 0.0]}


class Unkeyed(NamedTuple):
    rests: dict[str, list[float] | None]
    """The unanimated values of the properties that the bake covers."""
    launches: dict[Channel, float]
    """New values for the start frame, on channels that have keys of the user's."""


def unkeyed(
    obj: Any, frame: float, ledger: Ledger, bake: Clip, source: Clip | None, contested: Collection[str]
) -> Unkeyed:
    """At the playhead's `frame`. Something beside the bake sets the `contested` paths, or nothing does."""
    found = Unkeyed({path: entry["rest"] and list(entry["rest"]) for path, entry in ledger.paths.items()}, {})
    free = {path for path, entry in ledger.paths.items() if _is_free(path, entry, frame)}.difference(
        contested
    )
    for (path, index), curve in bake.by_channel().items() if free and not is_shrunk(obj) else ():
        if path not in free or keys.is_muted(curve):
            continue
        if not (values := channels.get(obj, path)):  # Its bone is deleted.
            continue
        entry, shown = ledger.paths[path], values[index]
        if not differs(shown, curve.evaluate(frame)):
            continue
        has_keys = len(curve.keyframe_points) != entry["counts"][index]
        if not (has_keys or (source and (path, index) in source.by_channel())) and (
            rest := found.rests[path]
        ):
            rest[index] = shown
        elif entry["launch"]:
            found.launches[path, index] = shown
    if ledger.rotation_mode not in {"", obj.rotation_mode}:
        _convert(found.rests, ledger.rotation_mode, obj.rotation_mode)
    for path, entry in ledger.paths.items():
        if (
            "mode" in entry
            and (bone := channels.rotated_bone(obj, path))
            and bone.rotation_mode != entry["mode"]
        ):
            _convert(found.rests, entry["mode"], bone.rotation_mode, bone.name)
    return found


def is_shrunk(obj: Any) -> bool:
    """Whether an object has the scale that a bake hides it with."""
    return max(map(abs, obj.scale[:])) < 2 * SPECK


def _is_free(path: str, entry: Entry, frame: float) -> bool:
    """Whether the user may change a property on a frame, for the next bake to keep."""
    since, until = entry["window"]
    return abs(frame - until) < KEY_GAP if entry["launch"] else path == "scale" and since <= frame <= until


def _convert(rests: dict[str, list[float] | None], old: str, new: str, bone: str | None = None) -> None:
    """Blender converts the pose at the playhead to a new mode, but it is the rest that counts."""
    if rest := rests.get(channels.bone_path(bone, channels.rotation_path(old))):
        turn = np.array([NO_TURN, to_quaternions(np.array(rest, float), old)])
        _, values = from_quaternions(turn, new, np.array(_UNTURNED.get(new, [0.0, 0.0, 0.0])))
        rests[channels.bone_path(bone, channels.rotation_path(new))] = values.tolist()
