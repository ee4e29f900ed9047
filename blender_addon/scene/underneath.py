"""The user's own animation of an object, from under any bake.

A bake never edits the user's action. It plays a copy with its keys spliced in, and the copy points back
at the original. Clear puts the original back, or, if the user has edited the copy, the copy without ours.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ..motion.vectors import Array
from . import channels, keys
from .actions import SLOTTED, Clip, clip_of, first_clip, strips, switch
from .records import FORMAT, check_format, record
from .transaction import Transaction

CYCLE_TRACK, CLIP_TRACK = "Playbake Cycle", "Playbake Clip"


@dataclass
class Ledger:
    """What a bake covers. It is saved as JSON, so its fields are part of the file format."""

    name: str
    """The object's name when it was baked, by which `partners` find it after any renaming."""
    format: int = FORMAT
    slot: str | None = None
    """The user's slot in the source action, or `None` if the bake is from before actions had slots."""
    made_data: bool = False
    """Whether the object had no animation data before."""
    is_part: bool = False
    """Whether it is baked only for the sake of a parent."""
    partners: list[str] = field(default_factory=list)
    signature: list[float] = field(default_factory=list)
    paths: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For each data path: `rest`, its unanimated value; `window`, the frames in which it plays the user's
    animation; `interpolation`; `counts` of keys; which curves were `cut`; and the `launch` values."""


def is_ours(track: Any, strip: Any) -> bool:
    return track.name.startswith((CYCLE_TRACK, CLIP_TRACK)) or _ledger(strip.action) != ""


def is_baked(obj: bpy.types.Object) -> bool:
    data: Any = obj.animation_data
    return bool(
        data and (_ledger(data.action) or any(is_ours(track, strip) for track, strip in strips(data)))
    )


def _ledger(action: bpy.types.Action | None) -> str:
    return entry.ledger if (entry := record(action)) else ""


class Underneath:
    """`frame` is the playhead: an object that was moved on its start frame launches from the new place."""

    def __init__(self, obj: bpy.types.Object, frame: float) -> None:
        self.obj: Any = obj
        self._frame = frame
        self._data: Any = obj.animation_data
        self.active = clip_of(self._data)
        self._strips = list(strips(self._data))
        self._ours = [(track, strip) for track, strip in self._strips if is_ours(track, strip)]
        players = (self.active, *(clip_of(strip) for _, strip in self._ours))
        self.bake = next((clip for clip in players if clip and _ledger(clip.action)), None)
        self.is_baked = bool(self.bake or self._ours)
        self.ledger = Ledger(obj.name_full)
        self.source: Clip | None = None
        if self.bake:
            fields = json.loads(_ledger(self.bake.action))
            check_format(obj.name, fields["format"])
            self.ledger = Ledger(**fields)
            source = record(self.bake.action).source
            if source:
                self.source = (
                    first_clip(source) if self.ledger.slot is None else Clip(source, self.ledger.slot)
                )

    @cached_property
    def _review(self) -> tuple[dict[str, list[float] | None], dict[tuple[str, int], Array], bool]:
        """The unanimated values of our channels; the user's keys on those they have edited since the
        bake; and whether they have edited other channels."""
        rests = {path: entry["rest"] and list(entry["rest"]) for path, entry in self.ledger.paths.items()}
        originals = {(c.data_path, c.array_index): c for c in self.source.curves} if self.source else {}
        edits, others = {}, {}
        for curve in self.bake.curves if self.bake else ():
            path, index = key = curve.data_path, curve.array_index
            if not (entry := self.ledger.paths.get(path)):
                others[key] = curve
                continue
            original, moved, dragged = originals.get(key), None, False
            if entry["launch"]:
                start, launch = entry["window"][1], entry["launch"][index]
                if (
                    abs((value := curve.evaluate(start)) - launch) > 1e-5 * (1 + abs(launch))
                    and curve.keyframe_points
                ):
                    moved = value
                if self._frame == start and abs(
                    (shown := self.obj.path_resolve(path)[index]) - value
                ) > 1e-5 * (1 + abs(value)):
                    moved, dragged = shown, self._plays_alone(path)
                    moved = moved if dragged else None
            if dragged and not original and len(curve.keyframe_points) == entry["counts"][index]:
                rests[path][index] = moved
            elif original or moved is not None or len(curve.keyframe_points) != entry["counts"][index]:
                before = keys.read(original) if original else keys.NO_KEYS
                written = (
                    keys.cut(before, entry["window"], entry["interpolation"])
                    if index in entry["cut"] and original
                    else keys.NO_KEYS
                )
                after = keys.merge(before, written, keys.read(curve))
                after = after if moved is None else keys.keyed(after, start, moved)
                if not keys.same(before, after):
                    edits[key] = after
        theirs = {key: curve for key, curve in originals.items() if key[0] not in self.ledger.paths}
        untouched = others.keys() == theirs.keys() and all(_alike(others[key], theirs[key]) for key in others)
        return rests, edits, not untouched

    def _plays_alone(self, path: str) -> bool:
        """Whether nothing but the bake sets a property, so that any other value is the user's doing."""
        rivals = [
            *self._data.drivers,
            *(self.active.curves if self.active and self.active != self.bake else ()),
        ]
        mixed = self._data.action_influence < 1 or self._data.action_blend_type != "REPLACE"
        return not (any(curve.data_path == path for curve in rivals) or (mixed and self.active == self.bake))

    def rest(self, path: str) -> list[float] | None:
        """A property's value where nothing animates it."""
        return self._review[0][path] if path in self.ledger.paths else channels.get(self.obj, path)

    def _curves(self) -> Iterator[Any]:
        """The user's curves in the active action, bar edits to our channels."""
        if self.bake:
            yield from (curve for curve in self.bake.curves if curve.data_path not in self.ledger.paths)
            yield from (
                curve
                for curve in (self.source.curves if self.source else ())
                if curve.data_path in self.ledger.paths
            )
        if self.active and self.active != self.bake:
            yield from self.active.curves

    @cached_property
    def mixed(self) -> frozenset[str]:
        """The paths whose value only Blender can tell: driven, in the NLA, or edited since the bake."""
        if not self._data:
            return frozenset()
        played = (
            clip_of(strip)
            for track, strip in self._strips
            if not (track.mute or _ledger(strip.action) or track.name.startswith(CYCLE_TRACK))
        )
        curves = [*self._data.drivers, *(curve for clip in played if clip for curve in clip.curves)]
        return frozenset([*(curve.data_path for curve in curves), *(path for path, _ in self._review[1])])

    @cached_property
    def curves(self) -> dict[str, list[Any]]:
        """The user's F-curves in the active action, by path."""
        found: dict[str, list[Any]] = {}
        if self.source or not self.bake or self._review[2] or self.active != self.bake:
            for curve in self._curves():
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

    def uncover(self, obj: bpy.types.Object, transaction: Transaction) -> Clip | None:
        """Takes the bake off the object, or off a copy of it. Returns the active clip that is left."""
        data: Any = obj.animation_data
        active = clip_of(data)
        if self.bake:
            own = self._restored(transaction)
            if active == self.bake or (own and not active):
                switch(obj, active := own, transaction)
            elif own:
                transaction.set(own.action, "use_fake_user", True)  # Another has taken its place.
            for path, rest in self._review[0].items():
                channels.change(obj, path, rest, transaction)
            transaction.on_success(self._retire)
            transaction.release(self.bake.action)
        for track, strip in [(track, strip) for track, strip in strips(data) if is_ours(track, strip)]:
            if track.name.startswith(CLIP_TRACK) and strip.action:
                if active:
                    transaction.set(strip.action, "use_fake_user", True)
                else:
                    switch(obj, active := clip_of(strip), transaction)
            transaction.set(strip, "mute", True)
            transaction.on_success(_drop, data, track, strip)
        if self.ledger.made_data:
            transaction.on_success(_tidy, obj)
        return active

    def _restored(self, transaction: Transaction) -> Clip | None:
        _, edits, others_edited = self._review
        if not (self.bake and (edits or others_edited)):
            return self.source
        name = self.source.action.name if self.source else f"{self.obj.name}Action"
        clip = self.bake.copy(transaction, name)
        _forget(clip.action)
        originals = {(c.data_path, c.array_index): c for c in self.source.curves} if self.source else {}
        for path, index in originals.keys() - {(c.data_path, c.array_index) for c in clip.curves}:
            if path in self.ledger.paths:
                clip.curves.new(path, index=index)
        for curve in [curve for curve in clip.curves if curve.data_path in self.ledger.paths]:
            original = originals.get(key := (curve.data_path, curve.array_index))
            if not (original or key in edits):
                clip.curves.remove(curve)
                continue
            keys.write(curve, edits[key] if key in edits else keys.read(original))
            if original:
                curve.extrapolation, curve.mute = original.extrapolation, original.mute
                for modifier, was in zip(curve.modifiers, original.modifiers, strict=False):
                    modifier.mute = was.mute
        for group in [group for group in clip.bag.groups if not group.channels]:
            clip.bag.groups.remove(group)
        if self.source and not self.source.action.library:
            clip.action.use_fake_user = self.source.action.use_fake_user
            transaction.release(self.source.action)
        return clip

    def _retire(self) -> None:
        """Blender may have put a material's later keys in the bake's action. Leaves the action to it."""
        assert self.bake
        action = self.bake.action
        slot = action.slots.get(self.bake.slot) if SLOTTED and action.users else None
        if slot and not slot.users():
            action.slots.remove(slot)
            _forget(action)


def _forget(action: bpy.types.Action) -> None:
    record(action).source = None
    action.property_unset("playbake")


def _tidy(obj: Any) -> None:
    data = obj.animation_data
    if data and not (data.action or data.nla_tracks or data.drivers):
        obj.animation_data_clear()


def _drop(data: Any, track: Any, strip: Any) -> None:
    if len(track.strips) > 1:
        track.strips.remove(strip)
    else:
        data.nla_tracks.remove(track)


def _alike(a: Any, b: Any) -> bool:
    return keys.same(keys.read(a), keys.read(b)) and _settings(a) == _settings(b)


def _settings(curve: Any) -> list[object]:
    """All that shapes a curve beside its keys."""
    settings: list[object] = [curve.mute, curve.extrapolation, curve.auto_smoothing]
    for modifier in curve.modifiers:
        names = [p.identifier for p in modifier.bl_rna.properties if p.type not in {"POINTER", "COLLECTION"}]
        settings += [np.asarray(getattr(modifier, name)).tolist() for name in names]
    return settings
