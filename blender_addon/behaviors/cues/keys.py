"""Copies and renumbers the keys and drivers of cues, since a data path knows a cue only by its index."""

import re
from typing import Any

import bpy

from ...scene.animation import nla
from ...scene.animation.actions import Clip, clip_of, play
from ...scene.animation.curves import copy_curve

_CUES = "playbake.cues["
_INDEX = re.compile(r"playbake\.cues\[(\d+)\]")


def _players(obj: bpy.types.Object, prefix: str) -> list[Any]:
    players = nla.players(obj.animation_data)
    return [each for each in players if (clip := clip_of(each)) and clip.animates(prefix)]


def has_keyed_cues(obj: bpy.types.Object) -> bool:
    return bool(_players(obj, _CUES))


def _own_clips(obj: bpy.types.Object, prefix: str) -> list[Clip]:
    """Returns the clips that key some paths of an object. It gets a copy of any that others play too."""
    clips = []
    for player in _players(obj, prefix):
        clip = clip_of(player)
        assert clip
        if not clip.is_editable or clip.action.users > 1 + clip.action.use_fake_user:
            play(player, clip := clip._replace(action=player.action.copy()))
        clips.append(clip)
    return clips


def copy(obj: Any, source: str, group: str) -> None:
    """Gives the settings of one group the curves and drivers of another's. Both are data paths."""
    for clip in _own_clips(obj, f"{source}."):
        for curve in [each for each in clip.curves if each.data_path.startswith(f"{source}.")]:
            copy_curve(curve, clip, group + curve.data_path.removeprefix(source))
    drivers = obj.animation_data.drivers if obj.animation_data else ()
    for curve in [each for each in drivers if each.data_path.startswith(f"{source}.")]:
        path = group + curve.data_path.removeprefix(source)
        obj.animation_data.drivers.from_existing(src_driver=curve).data_path = path


def renumber(obj: Any, order: list[int]) -> None:
    """Takes the old index of each cue, in the new order. The curves of any other cue are removed."""
    drivers: Any = obj.animation_data.drivers if obj.animation_data else ()

    def moved(path: str) -> str | None:
        if not (found := _INDEX.match(path)):
            return path
        old = int(found[1])
        return f"{_CUES}{order.index(old)}]{path[found.end() :]}" if old in order else None

    for curves in drivers, *(clip.curves for clip in _own_clips(obj, _CUES)):
        for curve in [each for each in curves if each.data_path.startswith(_CUES)]:
            if path := moved(curve.data_path):
                curve.data_path = path
            else:
                curves.remove(curve)
    variables: list[bpy.types.DriverVariable] = [each for curve in drivers for each in curve.driver.variables]
    for target in (each for variable in variables for each in variable.targets):
        if target.id == obj and target.data_path.startswith(_CUES):
            target.data_path = moved(target.data_path) or ""
