"""The user's own animation of an object, read from under any bake.

A bake never edits the user's action. It plays a copy with its keys spliced in, and the copy points back
at the original, which is its source.
"""

from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ...motion.numeric.vectors import Array
from ..records import record
from . import channels, ledger
from .actions import Clip, clip_of, first_clip, strips
from .edits import Edits
from .ledger import CLIP_STRIP, Ledger


class OriginalAnimation:
    def __init__(self, obj: bpy.types.Object, scene: bpy.types.Scene, view_layer: Any) -> None:
        self.obj: Any = obj
        self._scene, self._view_layer = scene, view_layer
        self._data: Any = obj.animation_data
        self.active = clip_of(self._data)
        self._strips = list(strips(self._data))
        added = [strip for _, strip in self._strips if ledger.is_added(strip)]
        self.bake = next(
            (c for c in (self.active, *map(clip_of, added)) if c and ledger.text(c.action)), None
        )
        self.is_baked = bool(self.bake or added)
        self.ledger = ledger.load(self.bake.action, obj.name) if self.bake else Ledger(obj.name_full)
        self.source: Clip | None = None
        if self.bake and (entry := record(self.bake.action)) and (source := entry.source):
            self.source = first_clip(source) if self.ledger.slot is None else Clip(source, self.ledger.slot)

    @cached_property
    def edits(self) -> Edits:
        contested = set()
        if self.bake:
            data, clip = self._data, self.active.curves if self.active and self.active != self.bake else ()
            contested = {curve.data_path for curve in (*data.drivers, *clip)}
            contested |= set() if self._plays() else self.ledger.paths.keys()
        return Edits(
            self.obj, self._scene.frame_current_final, self.ledger, self.bake, self.source, contested
        )

    def _plays(self) -> bool:
        """Whether the object shows its bake. If not, what it shows is left over, and no edit."""
        data = self._data
        ours = [(track, strip) for track, strip in self._strips if clip_of(strip) == self.bake]
        blends = data.action_influence < 1 or data.action_blend_type != "REPLACE" or not data.use_nla
        silenced = any(track.is_solo for track in data.nla_tracks) or any(t.mute or s.mute for t, s in ours)
        return not (blends or silenced) and self.obj.visible_get(view_layer=self._view_layer)

    def rest(self, path: str) -> list[float] | None:
        """A property's value where nothing animates it."""
        return (
            self.edits.rests[path] if self.bake and path in self.edits.rests else channels.get(self.obj, path)
        )

    @cached_property
    def mixed(self) -> frozenset[str]:
        """The paths whose value only Blender can tell: driven, in the NLA, or edited since the bake."""
        if not self._data:
            return frozenset()
        theirs = (
            s
            for t, s in self._strips
            if not t.mute and (s.name.startswith(CLIP_STRIP) or not ledger.is_added(s))
        )
        curves = [*self._data.drivers, *(c for clip in map(clip_of, theirs) if clip for c in clip.curves)]
        return frozenset([*(curve.data_path for curve in curves), *(path for path, _ in self.edits.keys)])

    @cached_property
    def curves(self) -> dict[str, list[Any]]:
        """The user's F-curves in the active action, by path."""
        curves = list(self.active.curves) if self.active and self.active != self.bake else []
        if self.bake and (self.source or self.edits.elsewhere):
            curves += [curve for curve in self.bake.curves if curve.data_path not in self.ledger.paths]
        if self.source:
            curves += [curve for curve in self.source.curves if curve.data_path in self.ledger.paths]
        found: dict[str, list[Any]] = {}
        for curve in curves:
            if not curve.mute and (curve.keyframe_points or curve.modifiers or curve.sampled_points):
                found.setdefault(curve.data_path, []).append(curve)
        return found

    def animates(self, *prefixes: str) -> bool:
        return bool(self._data) and any(path.startswith(prefixes) for path in (*self.curves, *self.mixed))

    def values(self, path: str, frames: Array) -> Array:
        """A property that is not `mixed`, on some frames: (N, its length)."""
        values = np.array([self.rest(path) or [0.0]] * len(frames), float)
        for curve in self.curves.get(path, ()):
            values[:, curve.array_index] = [curve.evaluate(frame) for frame in frames.tolist()]
        return values
