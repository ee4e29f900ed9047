"""The user's own animation of an object, read from under any bake.

A bake plays a copy of the user's action with its keys spliced in. The copy points back at the original,
which is its source.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ...motion.numeric.vectors import Array
from . import channels, keys, ledger, nla
from .actions import Clip, clip_of
from .edits import Edits
from .ledger import Ledger
from .rests import Unkeyed, unkeyed
from .timing import time_map


def is_baked(obj: bpy.types.Object) -> bool:
    data: Any = obj.animation_data
    return bool(data and (ledger.text(data.action) or any(nla.is_added(s) for _, s in nla.strips(data))))


def _paths(strips: Iterable[Any]) -> frozenset[str]:
    return frozenset(curve.data_path for clip in map(clip_of, strips) if clip for curve in clip.curves)


class OriginalAnimation:
    """An object's animation as the user made it.

    Without a `view_layer` the object is another scene's, and a bake counts as the user's animation.
    """

    def __init__(self, obj: bpy.types.Object, scene: bpy.types.Scene, view_layer: Any) -> None:
        self.obj: Any = obj
        self._scene = scene
        self._view_layer = view_layer
        self._data: Any = obj.animation_data
        self.active = clip_of(self._data)
        self._strips = list(nla.strips(self._data))
        self._added = [strip for _, strip in self._strips if view_layer and nla.is_added(strip)]
        playing = (self.active, *map(clip_of, self._added)) if view_layer else ()
        self.bake = next((clip for clip in playing if clip and ledger.text(clip.action)), None)
        self.is_baked = bool(self.bake or self._added)
        self.ledger = ledger.load(self.bake.action, obj.name) if self.bake else Ledger(obj.name_full)
        if self.bake:
            self.ledger.follow_bones(self.bake)
        self.source = self.ledger.source(self.bake.action) if self.bake else None

    @cached_property
    def unkeyed(self) -> Unkeyed:
        """The values that the baked properties have without keys, including any that the user has typed."""
        if not self.bake:
            return Unkeyed({}, {})
        curves = list(self._data.drivers)
        if self.active and self.active != self.bake:
            curves += self.active.curves
        above = _paths(strip for track in self.tracks_above for strip in track.strips)
        contested = above.union(curve.data_path for curve in curves) if self._plays() else self.ledger.paths
        frame = self.shown_in.frame_current_final
        return unkeyed(self.obj, frame, self.ledger, self.bake, self.source, contested)

    @property
    def shown_in(self) -> Any:
        """The scene whose playhead the object shows: the active scene, if the object is in that too."""
        active = bpy.context.scene
        return active if active != self._scene and active in self.obj.users_scene else self._scene

    @cached_property
    def edits(self) -> Edits | None:
        """The user's edits since the bake, or `None` if no key has changed."""
        edits = self.bake and Edits(self.ledger, self.bake, self.source, self.unkeyed.launches)
        return edits if edits and edits.channels else None

    def _plays(self) -> bool:
        """Returns whether the object shows its bake. If not, its values are stale, and are not edits."""
        data = self._data
        ours = [(track, strip) for track, strip in self._strips if clip_of(strip) == self.bake]
        mixes = not data.use_nla or (self.active == self.bake and nla.blends(data))
        silenced = any(track.is_solo for track in data.nla_tracks) or any(t.mute or s.mute for t, s in ours)
        return not (mixes or silenced) and self.obj.visible_get(view_layer=self._view_layer)

    @cached_property
    def tracks_above(self) -> list[Any]:
        """The user's NLA tracks that lie over the bake's strip, and animate the same properties."""
        found: dict[Any, None] = {}
        is_above = False
        for track, strip in self._strips:
            clip = clip_of(strip)
            if is_above and clip and not track.mute and clip.animates(*self.ledger.paths):
                found[track] = None
            is_above |= bool(clip and clip == self.bake)
        return list(found)

    @cached_property
    def offsets(self) -> list[Any]:
        """The tracks above that add to the bake, and so are not input to the simulation."""
        return [t for t in self.tracks_above if all(strip.blend_type != "REPLACE" for strip in t.strips)]

    def rest(self, path: str) -> list[float] | None:
        """Returns a property's value where nothing animates it."""
        rests = self.unkeyed.rests if self.bake else {}
        return rests[path] if path in rests else channels.get(self.obj, path)

    @cached_property
    def stacked(self) -> frozenset[str]:
        """The paths that are driven, or in the user's NLA."""
        strips = (s for t, s in self._strips if not (t.mute or t in self.offsets or s in self._added))
        return _paths(strips).union(curve.data_path for curve in (self._data.drivers if self._data else ()))

    @cached_property
    def mixed(self) -> frozenset[str]:
        """The paths whose value only Blender can tell: stacked, pushed down, or edited since the bake."""
        pushed_down = _paths(strip for strip in self._added if nla.layer_of(strip) is nla.Layer.CLIP)
        edited = self.edits.channels if self.edits else ()
        return self.stacked.union(pushed_down, (path for path, _ in edited))

    @cached_property
    def curves(self) -> dict[str, list[Any]]:
        """The user's F-curves in the active action, by path."""
        clips: list[Clip | None] = [self.source, self.active if self.active != self.bake else None]
        found: dict[str, list[Any]] = {}
        new_paths = {old: new for new, old in self.edits.old_paths.items()} if self.edits else {}
        for curve in (curve for clip in clips if clip for curve in clip.curves):
            has_values = curve.keyframe_points or curve.modifiers or curve.sampled_points
            if has_values and not keys.is_muted(curve):
                found.setdefault(new_paths.get(curve.data_path, curve.data_path), []).append(curve)
        return found

    def animates(self, *prefixes: str) -> bool:
        return bool(self._data) and any(path.startswith(prefixes) for path in (*self.curves, *self.mixed))

    def values(self, path: str, frames: Array) -> Array:
        """Returns the values of a property that is not `mixed`, with a row for each frame of the timeline."""
        values = np.array([self.rest(path) or [0.0]] * len(frames), float)
        for curve in self.curves.get(path, ()):
            times = time_map(self._scene).to_key_time(frames).tolist()
            values[:, curve.array_index] = [curve.evaluate(time) for time in times]
        return values
