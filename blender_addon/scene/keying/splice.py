"""Lays a bake's keys over the user's animation."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any

import bpy

from ...motion.core.time_map import TimeMap
from ..animation import channels, keys, nla, notes
from ..animation.actions import Channel, Clip, frame_range, new_clip, new_curve, switch
from ..animation.curves import copy_curve, copy_shaping, digest, remove
from ..animation.ledger import Ledger, MergeBase, load, store
from ..animation.original import OriginalAnimation
from ..animation.timing import frame_rate
from ..generated.inventory import bake_of
from ..transaction import Transaction
from .laying import Write, lay
from .overlay import Overlay

_Rest = Callable[[Any, Overlay], list[float] | None]
"""Returns the unanimated value of the property that an overlay covers."""


class Splicer:
    """Writes overlays to actions, and converts them from frames of the timeline to key time.

    Copying an action is far quicker than making slots, curves and keys, so each new one starts as a copy.
    """

    def __init__(self, clock: TimeMap, transaction: Transaction) -> None:
        self._clock = clock
        self._transaction = transaction
        self._blanks: dict[Hashable, Clip] = {}
        self._made: dict[Hashable, Clip] = {}

    def write(
        self,
        obj: bpy.types.Object,
        animation: OriginalAnimation,
        active: Clip | None,
        overlays: Sequence[Overlay],
        ledger: Ledger,
    ) -> None:
        """Bakes onto an object that has no bake now, and whose active clip is `active`.

        `animation` is what the object had before, or the one that it is a copy of.
        """
        transaction = self._transaction
        active = _push_down_mask(obj, active, overlays, animation.scene, transaction)
        in_strip = nla.wants_strip(obj, active) or bool(animation.layered_paths)
        if (
            active
            and animation.additive_tracks
            and not (animation.is_layered or nla.wants_strip(obj, active))
        ):
            in_strip = in_strip and not active.animates(*(overlay.path for overlay in overlays))
        source = None if in_strip else active
        clip = self._new(obj, source.by_channel() if source else None, overlays, ledger, _rest)
        ledger.made_data |= not obj.animation_data
        ledger.note_source(source)
        if obj.data and any(path.startswith(channels.IN_DATA) for path in ledger.paths):
            ledger.data = obj.data.name
        for path, curve in nla.data_curves(
            obj.data, ledger.paths
        ):  # Blender would play the two in any order.
            if not curve.mute:
                transaction.set(curve, "mute", True)
                ledger.muted.append(path)
        if source:
            ledger.notes = notes.mirror(source.action, clip.action)
        # If the bake's action is unlinked and purged, the user's must not go with it.
        if source and source.is_editable and not source.action.use_fake_user:
            ledger.shields = True
            transaction.set(source.action, "use_fake_user", True)
        store(clip.action, ledger, source.action if source else None)
        self._attach(obj, clip, in_strip, animation.additive_track_names)

    def update(
        self, obj: Any, originals: Mapping[Channel, Any], overlays: Sequence[Overlay], ledger: Ledger
    ) -> None:
        """Bakes onto a generated object, in the action that it has. `originals` are its model's curves."""
        transaction = self._transaction
        bake = bake_of(obj)
        if not bake:
            clip = self._new(obj, originals or None, overlays, ledger, _generated_rest)
            store(clip.action, ledger, None)
            self._attach(obj, clip, bool(obj.animation_data and obj.animation_data.action))
            return
        if not bake.is_editable:
            bake = bake.copy(transaction)
            switch(obj, bake, transaction)
        before = load(bake.action, obj.name)
        ledger.title = f"{ledger.name} Playbake"
        if bake.action.name == before.title:
            transaction.name(bake.action, ledger.title)
        writes = self._plan(obj, originals, overlays, ledger, _generated_rest)
        transaction.on_success(_rewrite, obj, bake, before, originals, writes, ledger)

    def _new(
        self,
        obj: Any,
        originals: Mapping[Channel, Any] | None,
        overlays: Sequence[Overlay],
        ledger: Ledger,
        rest: _Rest,
    ) -> Clip:
        # In a copy of an action with the same numbers of keys, only the values need to change.
        is_plain = originals is None and all(map(_is_plain, overlays))
        shape = tuple(map(_layout, overlays)) if is_plain else None
        originals = originals or {}
        model = (self._made.get(shape) if is_plain else None) or self._blank(overlays)
        user_title = ledger.title
        ledger.title = f"{ledger.name} Playbake"
        clip = self._made[shape] = model.copy(self._transaction, user_title or ledger.title)
        find = clip.curves.find
        for path, write in self._plan(obj, originals, overlays, ledger, rest).items():
            write([find(path, index=index) for index in range(len(ledger.paths[path]["counts"]))])
        _inherit(clip, originals, ledger, {})
        return clip

    def _plan(
        self,
        obj: Any,
        originals: Mapping[Channel, Any],
        overlays: Sequence[Overlay],
        ledger: Ledger,
        rest: _Rest,
    ) -> dict[str, Write]:
        """Fills in the ledger, and returns a function for each path that writes its curves."""
        writes = {}
        for overlay in overlays:
            path = overlay.path
            timed = overlay if self._clock.stretch == 1 else overlay.in_key_time(self._clock)
            ledger.paths[path], writes[path] = lay(timed, rest(obj, overlay), originals)
            if path.endswith('"]') and channels.get(obj, path) is None:
                channels.change(obj, path, [0.0] * overlay.values.shape[1], self._transaction)
            if bone := channels.rotated_bone(obj, path):
                ledger.paths[path]["mode"] = bone.rotation_mode
        ledger.rotation_mode = obj.rotation_mode
        return writes

    def _attach(self, obj: Any, clip: Clip, in_strip: bool, beneath: Collection[str] = ()) -> None:
        if in_strip:
            nla.add_layer(obj, nla.Layer.BAKE, clip, frame_range(clip)[0], self._transaction, beneath=beneath)
        else:
            switch(obj, clip, self._transaction)

    def _blank(self, overlays: Sequence[Overlay]) -> Clip:
        """Returns an action with an empty curve for each column of the overlays."""
        layout = tuple((overlay.path, overlay.values.shape[1]) for overlay in overlays)
        if layout not in self._blanks:
            # Blender keeps actions sorted, and renames one quickest if it moves to the end of the list.
            clip = self._blanks[layout] = new_clip("!Playbake", self._transaction)
            self._transaction.delete(clip.action)
            for path, width in layout:
                for index in range(width):
                    new_curve(clip.bag, path, index).auto_smoothing = "NONE"  # Linear keys need none.
        return self._blanks[layout]


def _push_down_mask(
    obj: Any, active: Clip | None, overlays: Sequence[Overlay], scene: Any, transaction: Transaction
) -> Clip | None:
    """Pushes a rig's active clip down into the NLA if it would mask the overlays. Returns the active clip."""
    masks = active and active.poses_bones and active.animates(*(overlay.path for overlay in overlays))
    if not (active and masks) or nla.is_layer(obj.animation_data, active):
        return active
    first, last = map(frame_rate(scene).to_key_time, (scene.frame_start - 1, scene.frame_end + 1))
    nla.push_down(obj, active, (first, max(last, frame_range(active)[1])), transaction)
    return None


def _is_plain(overlay: Overlay) -> bool:
    """Returns whether an overlay's curves get nothing but keys, so that their action can serve as a model."""
    return not (overlay.polish and overlay.polish.shaping)


def _layout(overlay: Overlay) -> Hashable:
    if overlay.bezier:
        return overlay.path, overlay.bezier.is_corner.tobytes(), overlay.user_rows.stop, keys.BEZIER
    return overlay.path, len(overlay.frames), overlay.is_uniform


def _rest(obj: Any, overlay: Overlay) -> list[float] | None:
    return channels.get(obj, overlay.path)


def _generated_rest(_: Any, overlay: Overlay) -> list[float] | None:
    """Reads a generated object's rest from the overlay, since the object may show the last bake's value."""
    lift = 0 if overlay.lift is None else overlay.lift
    return (
        None if overlay.path.endswith('"]') else (overlay.values[overlay.user_rows.stop - 1] - lift).tolist()
    )


def _inherit(
    clip: Clip, originals: Mapping[Channel, Any], ledger: Ledger, bases: Mapping[Channel, MergeBase]
) -> None:
    """Copies the curves that a bake does not cover, except over one that was edited since its merge base."""
    ledger.agreements = {}
    for channel in dict.fromkeys([*originals, *bases]):
        path, index = channel
        original = originals.get(channel)
        base = bases.get(channel, MergeBase())
        now = digest(original)
        if path not in ledger.paths:
            if digest(clip.curves.find(path, index=index)) != base.bake:
                ledger.agreements[channel] = base
                continue
            if not original:
                remove(clip, channel)
            elif now != base.source:
                copy_curve(original, clip)
        if original:
            ledger.agreements[channel] = MergeBase(now, digest(clip.curves.find(path, index=index)))


def _rewrite(
    obj: Any,
    bake: Clip,
    before: Ledger,
    originals: Mapping[Channel, Any],
    writes: Mapping[str, Write],
    ledger: Ledger,
) -> None:
    """Replaces the last bake's keys in a generated object's action. `before` is that bake's ledger."""
    found = bake.by_channel()
    for path, index in found:
        if path in before.paths and path not in writes:
            remove(bake, (path, index))
            if path.startswith("hide_"):
                channels.put(obj, path, before.paths[path]["rest"])
    for path, write in writes.items():
        entry = ledger.paths[path]
        indices = range(len(entry["counts"]))
        curves = [found.get((path, index)) or new_curve(bake.bag, path, index) for index in indices]
        for curve in curves:
            if curve.sampled_points:
                curve.convert_to_keyframes(0, 1)
            curve.keyframe_points.clear()
            if "written" in entry and "shaping" not in entry:
                copy_shaping(None, curve)
        write(curves)
    _inherit(bake, originals, ledger, before.agreements)
    store(bake.action, ledger, None)
    bake.action.update_tag()
    obj.update_tag(refresh={"TIME"})
    for strip in (strip for _, strip in nla.strips(obj.animation_data) if strip.action == bake.action):
        nla.fit(strip, frame_range(bake), frame_range(bake)[0])
