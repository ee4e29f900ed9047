"""The user's own animation of an object, read from under any bake.

A bake plays a copy of the user's action with its keys spliced in. The copy points back at the original,
which is its source.
"""

import math
import re
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...motion.numeric.vectors import Array
from ...motion.tolerances import KEY_GAP
from ..records import is_generated, record
from . import channels, keys, ledger, nla
from .actions import Channel, Clip, clip_of
from .differences import absorb
from .edits import Edits
from .ledger import Ledger
from .polish import Polish, stored
from .rests import Unkeyed, unkeyed
from .timing import frame_rate
from .touches import Touches

_POSE = re.compile(r"(^|\]\.)(location|rotation_\w+)$")  # The paths that place an object or a bone.


def is_baked(obj: bpy.types.Object) -> bool:
    data: Any = obj.animation_data
    return bool(data and (ledger.text(data.action) or any(nla.is_added(s) for _, s in nla.strips(data))))


def _paths(strips: Iterable[Any]) -> frozenset[str]:
    return frozenset(curve.data_path for clip in map(clip_of, strips) if clip for curve in clip.curves)


def _adds(track: Any) -> bool:
    return all(strip.blend_type != "REPLACE" for strip in track.strips)


class Acting(NamedTuple):
    """The part that an object has in the scene's behaviors."""

    posed: tuple[str, ...] = ()
    """The prefixes of the paths that a behavior keys on the object."""
    has_timing: bool = False
    """Whether the object has a start of its own, as an actor or a shot has. A wheel has none."""
    led_slides: Callable[[], Collection[float]] = tuple
    """Returns the slides, not yet stored, of the bakes that decide when this object moves or vanishes."""


_BYSTANDER = Acting()


class OriginalAnimation:
    """An object's animation as the user made it.

    Without a `view_layer` the object is locked or another scene's, and a bake counts as the user's animation.
    """

    def __init__(
        self, obj: bpy.types.Object, scene: bpy.types.Scene, view_layer: Any, role: Acting = _BYSTANDER
    ) -> None:
        self.obj: Any = obj
        self.scene = scene
        self._view_layer = view_layer
        self._role = role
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
        self._posed = (*role.posed, *baked) if view_layer else ()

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
        if not (self.bake and self.touches):
            return None
        edits = Edits(self.ledger, self.bake, self.source, self.unkeyed.launches, self.touches)
        return edits if edits.channels else None

    @cached_property
    def touches(self) -> Touches | None:
        """The user's edits to the baked keys, or `None` if there is no bake."""
        if not self.bake:
            return None
        strip = next((strip for strip in self._added if clip_of(strip) == self.bake), None)
        return Touches(self.ledger, self.bake, strip, self._can_slide, self.inserted)

    def _can_slide(self, slide: float) -> bool:
        """Returns whether the object can be made later: by whole frames, and by itself or with its leader."""
        is_whole = abs(math.remainder(slide, frame_rate(self.scene).stretch)) < KEY_GAP
        return is_whole and (self._role.has_timing or slide in self._role.led_slides())

    @cached_property
    def inserted(self) -> dict[Channel, Any]:
        """The curves of new keys on a rig's baked pose, which Blender puts in the active action."""
        active = self.active
        if not (self.bake and active) or active == self.bake or self.obj.type != "ARMATURE":
            return {}
        starts = {path: entry["window"][1] for path, entry in self.ledger.paths.items() if entry["launch"]}
        return {
            channel: curve
            for channel, curve in active.by_channel().items()
            if channel[0] in starts
            and curve.range()[0] > starts[channel[0]] + KEY_GAP
            and not nla.blends(self._data)
        }

    @cached_property
    def polish(self) -> Polish:
        """The object's stored polish, and on top of that all that the user has edited since the bake."""
        found = stored(self.obj)
        if touches := self.touches:
            is_led = bool(touches.slide) and touches.slide in self._role.led_slides()
            absorb(found, touches, self.ledger, is_generated(self.obj), is_led)
        return found

    def drop_polish(self) -> None:
        """Has the next bake ignore the object's polish. `store` then deletes its action."""
        self.polish = Polish(is_stored=not record(self.obj))

    def _plays(self) -> bool:
        """Returns whether the object shows its bake. If not, its values are stale, and are not edits."""
        data = self._data
        ours = [(track, strip) for track, strip in self._strips if clip_of(strip) == self.bake]
        mixes = not data.use_nla or (self.active == self.bake and nla.blends(data))
        silenced = any(track.is_solo for track in data.nla_tracks) or any(t.mute or s.mute for t, s in ours)
        return not (mixes or silenced) and self.obj.visible_get(view_layer=self._view_layer)

    @cached_property
    def masked_clip(self) -> Clip | None:
        """The user's active clip that a walk takes over from, whether or not a bake has pushed it down."""
        pushed_down = (clip_of(strip) for strip in self._added if nla.layer_of(strip) is nla.Layer.CLIP)
        active = self.active if self.active != self.bake else None
        is_masked = active and active.poses_bones and not nla.is_layer(self._data, active)
        return active if is_masked else next(pushed_down, None)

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
    def additive_tracks(self) -> list[Any]:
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
    def additive_track_names(self) -> list[str]:
        return [track.name for track in self.additive_tracks]

    @cached_property
    def is_layered(self) -> bool:
        """Whether the active action adds to what a behavior keys, as the tracks in `additive_tracks` do."""
        active = self.active
        is_adding = active and active != self.bake and self._data.action_blend_type != "REPLACE"
        return bool(active and is_adding and active.animates(*self._posed))

    @cached_property
    def _layered(self) -> frozenset[Channel]:
        clips = [clip_of(strip) for track in self.additive_tracks for strip in track.strips]
        clips += [self.active] if self.is_layered else []
        keyed = (channel for clip in clips if clip for channel in clip.by_channel())
        return frozenset(channel for channel in keyed if channel[0].startswith(self._posed))

    @cached_property
    def layered_paths(self) -> frozenset[str]:
        """The paths that a behavior keys, and that the user's layers add to."""
        return frozenset(path for path, _ in self._layered)

    def rest(self, path: str) -> list[float] | None:
        """Returns a property's value where nothing animates it."""
        rests = self.unkeyed.rests if self.bake else {}
        if path in rests:
            return rests[path]
        # With nothing beneath them, layers add to a property's default.
        values = channels.get(self.obj, path)
        if values and self._posed and self._data and path in self.layered_paths:
            defaults = enumerate(channels.default(path))
            return [
                default if (path, index) in self._layered else values[index] for index, default in defaults
            ]
        return values

    @cached_property
    def stacked(self) -> frozenset[str]:
        """The paths that are driven, or in the user's NLA."""
        strips = (s for t, s in self._strips if not (t.mute or t in self.additive_tracks or s in self._added))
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
            is_polish = self.inserted.get((curve.data_path, curve.array_index)) == curve
            if has_values and not (keys.is_muted(curve) or is_polish):
                found.setdefault(new_paths.get(curve.data_path, curve.data_path), []).append(curve)
        return found

    def animates(self, *prefixes: str) -> bool:
        return bool(self._data) and any(path.startswith(prefixes) for path in (*self.curves, *self.mixed))

    def values(self, path: str, frames: Array) -> Array:
        """Returns the values of a property that is not `mixed`, with a row for each frame of the timeline."""
        values = np.array([self.rest(path) or [0.0]] * len(frames), float)
        for curve in self.curves.get(path, ()):
            times = frame_rate(self.scene).to_key_time(frames).tolist()
            values[:, curve.array_index] = [curve.evaluate(time) for time in times]
        return values
