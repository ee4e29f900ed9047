"""The user's own animation of an object, read from under any bake.

A bake plays a copy of the user's action with its keys spliced in. The copy points back at the original,
which is its source.
"""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import takewhile
from typing import Any

import bpy
import numpy as np

from ...motion.numeric.vectors import Array
from ..records import NO_KIND, is_generated, record
from . import channels, keys, ledger, nla
from .actions import Clip, clip_of
from .differences import absorb
from .edits import Edits
from .ledger import Ledger
from .polish import Polish, stored
from .rests import Unkeyed, unkeyed
from .timing import time_map
from .touches import Touches

_POSE = re.compile(r"(^|\]\.)(location|rotation_\w+)$")  # The paths that place an object or a bone.


def is_baked(obj: bpy.types.Object) -> bool:
    data: Any = obj.animation_data
    return bool(data and (ledger.text(data.action) or any(nla.is_added(s) for _, s in nla.strips(data))))


def _paths(strips: Iterable[Any]) -> frozenset[str]:
    return frozenset(curve.data_path for clip in map(clip_of, strips) if clip for curve in clip.curves)


def _adds(track: Any) -> bool:
    return all(strip.blend_type != "REPLACE" for strip in track.strips)


class OriginalAnimation:
    """An object's animation as the user made it.

    Without a `view_layer` the object is locked or another scene's, and a bake counts as the user's animation.
    `posed` are the prefixes of the paths that a behavior keys on the object.
    """

    def __init__(
        self, obj: bpy.types.Object, scene: bpy.types.Scene, view_layer: Any, posed: tuple[str, ...] = ()
    ) -> None:
        self.obj: Any = obj
        self.scene = scene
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
        baked = (path for path in self.ledger.paths if _POSE.search(path))
        self._posed = (*posed, *baked) if view_layer else ()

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
        return active if active != self.scene and active in self.obj.users_scene else self.scene

    @cached_property
    def edits(self) -> Edits | None:
        """The user's edits since the bake, or `None` if no key has changed."""
        edits = self.bake and Edits(self.ledger, self.bake, self.source, self.unkeyed.launches, self.touches)
        return edits if edits and edits.channels else None

    @cached_property
    def touches(self) -> Touches | None:
        """The user's edits to the baked keys, or `None` if there is no bake."""
        if not self.bake:
            return None
        strip = next((strip for strip in self._added if clip_of(strip) == self.bake), None)
        settings = record(self.obj)
        # A wheel has no plan of its own that could be made later.
        can_slide = bool(settings and (settings.is_generated or settings.kind != NO_KIND))
        return Touches(self.ledger, self.bake, strip, time_map(self.scene).stretch if can_slide else 0)

    @cached_property
    def polish(self) -> Polish:
        """The object's stored polish, and on top of that all that the user has edited since the bake."""
        found = stored(self.obj)
        if self.touches:
            absorb(found, self.touches, self.ledger, is_generated(self.obj))
        return found

    def drop_polish(self) -> None:
        """Has the work in hand leave out the object's polish, and delete it."""
        self.polish = Polish(is_stored=not record(self.obj))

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
        """The user's tracks that add to what a behavior keys, and so are not input to the simulation.

        They are those above the bake's strip. With no such strip, they are those that nothing replaces.
        """
        if not self._posed:
            return []
        own = self.source if self.active == self.bake else self.active
        if self.bake and self.bake != self.active:
            return list(filter(_adds, self.tracks_above))
        if own and own.animates(*self._posed) and not self.is_layered:
            return []
        posing = (
            track
            for track, strip in self._strips
            if not track.mute and (clip := clip_of(strip)) and clip.animates(*self._posed)
        )
        adding = takewhile(_adds, reversed(dict.fromkeys(posing)))
        return [track for track in adding if all(strip.type == "CLIP" for strip in track.strips)][::-1]

    @cached_property
    def offset_names(self) -> list[str]:
        return [track.name for track in self.offsets]

    @cached_property
    def is_layered(self) -> bool:
        """Whether the active action adds to what a behavior keys, as the tracks in `offsets` do."""
        active = self.active
        is_adding = active and active != self.bake and self._data.action_blend_type != "REPLACE"
        return bool(active and is_adding and active.animates(*self._posed))

    @cached_property
    def layered_paths(self) -> frozenset[str]:
        """The paths that a behavior keys, and that the user's layers add to."""
        paths = _paths(strip for track in self.offsets for strip in track.strips)
        if self.active and self.is_layered:
            paths |= nla.curve_paths(self.active)
        return frozenset(path for path in paths if path.startswith(self._posed))

    def rest(self, path: str) -> list[float] | None:
        """Returns a property's value where nothing animates it."""
        rests = self.unkeyed.rests if self.bake else {}
        if path in rests:
            return rests[path]
        # With nothing beneath them, layers add to a property's default.
        is_layered = self._posed and self._data and path in self.layered_paths
        return channels.default(path) if is_layered else channels.get(self.obj, path)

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
        if self.active and self.is_layered:
            pushed_down |= nla.curve_paths(self.active) - self.layered_paths
        return self.stacked.union(pushed_down, (path for path, _ in edited))

    @cached_property
    def curves(self) -> dict[str, list[Any]]:
        """The user's F-curves in the active action, by path."""
        is_own = self.active != self.bake and not self.is_layered
        clips: list[Clip | None] = [self.source, self.active if is_own else None]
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
            times = time_map(self.scene).to_key_time(frames).tolist()
            values[:, curve.array_index] = [curve.evaluate(time) for time in times]
        return values
