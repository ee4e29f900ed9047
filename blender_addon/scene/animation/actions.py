"""One way to reach F-curves, before and after actions got slots in Blender 4.4."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy

from ..transaction import Transaction

SLOTTED = bpy.app.version >= (4, 4)


class Clip(NamedTuple):
    """The part of an action that animates one data-block. `slot` is a slot's identifier."""

    action: bpy.types.Action
    slot: str = ""

    @property
    def bag(self) -> Any:
        """What holds its `fcurves` and `groups`, or `None`."""
        if not SLOTTED:
            return self.action
        slot, layers = self.action.slots.get(self.slot), self.action.layers
        return layers[0].strips[0].channelbag(slot) if slot and layers and layers[0].strips else None

    @property
    def curves(self) -> Any:
        return bag.fcurves if (bag := self.bag) else ()

    def by_channel(self) -> dict[tuple[str, int], Any]:
        return {(curve.data_path, curve.array_index): curve for curve in self.curves}

    def copy(self, transaction: Transaction, name: str = "") -> "Clip":
        return Clip(transaction.new(self.action.copy(), name), self.slot)

    @property
    def poses_bones(self) -> bool:
        return any(curve.data_path.startswith("pose.bones") for curve in self.curves)


def clip_of(player: Any) -> Clip | None:
    """What some animation data or an NLA strip plays."""
    if not (player and player.action):
        return None
    return Clip(player.action, player.action_slot.identifier if SLOTTED and player.action_slot else "")


def wants_strip(obj: bpy.types.Object, active: Clip | None) -> bool:
    """Whether new keys belong in the NLA. A rig's active action is a clip that the user will switch."""
    return active.poses_bones if active else obj.type == "ARMATURE"


def first_clip(action: bpy.types.Action) -> Clip:
    """The first slot for an object that poses bones, or else any for an object."""
    slots = (
        [slot.identifier for slot in action.slots if slot.target_id_type in {"OBJECT", "UNSPECIFIED"}]
        if SLOTTED
        else []
    )
    return min(
        (Clip(action, slot) for slot in slots), key=lambda clip: not clip.poses_bones, default=Clip(action)
    )


def writable(clip: Clip) -> Clip:
    """The same clip, with whatever it lacks to take F-curves."""
    if clip.bag:
        return clip
    action = clip.action
    slot = action.slots.get(clip.slot) or action.slots.new("OBJECT", "Object")
    layer = action.layers[0] if action.layers else action.layers.new("Layer")
    strip: Any = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
    strip.channelbag(slot, ensure=True)
    return Clip(action, slot.identifier)


def new_curve(bag: Any, path: str, index: int) -> bpy.types.FCurve:
    curve = bag.fcurves.new(path, index=index)
    if path.startswith(("location", "rotation", "scale")):
        curve.group = bag.groups.get("Object Transforms") or bag.groups.new("Object Transforms")
    return curve


def play(player: Any, clip: Clip | None) -> None:
    player.action = clip.action if clip else None
    if clip and SLOTTED:
        player.action_slot = clip.action.slots.get(clip.slot)


def switch(obj: bpy.types.Object, clip: Clip | None, transaction: Transaction) -> None:
    """Changes an object's active action."""
    data = animation_data(obj, transaction)
    transaction.on_failure(play, data, clip_of(data))
    play(data, clip)


def animation_data(obj: bpy.types.Object, transaction: Transaction) -> Any:
    if not obj.animation_data:
        transaction.on_failure(obj.animation_data_clear)
    return obj.animation_data or obj.animation_data_create()


def add_strip(obj: bpy.types.Object, name: str, clip: Clip, start: float, transaction: Transaction) -> Any:
    """A strip on a new NLA track above the others."""
    tracks = animation_data(obj, transaction).nla_tracks
    track = tracks.new(prev=tracks[-1] if tracks else None)
    transaction.on_failure(tracks.remove, track)
    track.name = name
    strip = track.strips.new(name, int(start), clip.action)
    strip.name = name  # Blender 4.3 names it after the action, whatever it is told.
    play(strip, clip)
    strip.action_frame_start, strip.action_frame_end = frame_range(clip)
    strip.frame_start_ui = start
    return strip


def frame_range(clip: Clip) -> tuple[float, float]:
    ranges = [curve.range() for curve in clip.curves]
    if clip.action.use_frame_range or not ranges:
        first, last = clip.action.frame_range[:]
    else:
        first, last = min(each[0] for each in ranges), max(each[1] for each in ranges)
    return first, last if last > first else first + 1


def strips(data: Any) -> Iterator[tuple[Any, Any]]:
    """Each NLA strip of some animation data, after its track. Meta strips are opened."""
    for track in data.nla_tracks if data else ():
        pending = list(track.strips)
        while pending:
            strip = pending.pop()
            pending += strip.strips
            yield track, strip
