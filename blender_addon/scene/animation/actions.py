"""One interface to an action's F-curves, with or without the slots of Blender 4.4."""

import re
from typing import Any, NamedTuple

import bpy

from ..transaction import Transaction

SLOTTED = bpy.app.version >= (4, 4)
Channel = tuple[str, int]
"""A data path, and an index in its array."""
SHAPE_KEYS = "key_blocks"
"""The prefix of the paths in a clip of shape keys."""
_BONE = re.compile(r'pose\.bones\["(?:[^"\\]|\\.)*"\]')


class Clip(NamedTuple):
    """The part of an action that animates one data-block. `slot` is a slot's identifier."""

    action: bpy.types.Action
    slot: str = ""

    @property
    def bag(self) -> Any:
        """The channelbag or action that holds the clip's `fcurves` and `groups`, or `None`."""
        if not SLOTTED:
            return self.action
        slot = self.action.slots.get(self.slot)
        layers = self.action.layers
        return layers[0].strips[0].channelbag(slot) if slot and layers and layers[0].strips else None

    @property
    def curves(self) -> Any:
        return bag.fcurves if (bag := self.bag) else ()

    def by_channel(self) -> dict[Channel, Any]:
        return {(curve.data_path, curve.array_index): curve for curve in self.curves}

    def copy(self, transaction: Transaction, name: str = "") -> "Clip":
        return Clip(transaction.copy(self.action, name), self.slot)

    @property
    def handle(self) -> int:
        """The slot's handle, which survives renaming, or 0 without a slot."""
        slot = self.action.slots.get(self.slot) if SLOTTED else None
        return slot.handle if slot else 0

    @property
    def is_editable(self) -> bool:
        return not (self.action.library or self.action.override_library)

    @property
    def bones(self) -> set[str]:
        """The data paths of the bones that the clip poses."""
        return {found[0] for curve in self.curves if (found := _BONE.match(curve.data_path))}

    def is_part_of(self, other: "Clip") -> bool:
        """Returns whether the clip poses under half the bones that another does."""
        theirs = other.bones
        return 2 * len(self.bones & theirs) < len(theirs)

    def animates(self, *prefixes: str) -> bool:
        return any(curve.data_path.startswith(prefixes) for curve in self.curves)

    @property
    def poses_bones(self) -> bool:
        return self.animates("pose.bones")


def clip_of(player: Any) -> Clip | None:
    """Returns the clip that animation data or an NLA strip plays."""
    if not (player and player.action):
        return None
    return Clip(player.action, player.action_slot.identifier if SLOTTED and player.action_slot else "")


def clips(action: bpy.types.Action) -> list[Clip]:
    """Returns a clip for each slot that an object can play, or one empty clip if there is no such slot."""
    slots = action.slots if SLOTTED else ()
    playable = [slot for slot in slots if slot.target_id_type in {"OBJECT", "UNSPECIFIED"}]
    return [Clip(action, slot.identifier) for slot in playable] or [Clip(action)]


def shape_clips(action: bpy.types.Action) -> list[Clip]:
    """Returns an action's clips that key shape keys."""
    every = [Clip(action, slot.identifier) for slot in action.slots] if SLOTTED else [Clip(action)]
    return [clip for clip in every if clip.animates(SHAPE_KEYS)]


def new_clip(name: str, transaction: Transaction) -> Clip:
    return writable(Clip(transaction.new(bpy.data.actions.new(name), name)))


def writable(clip: Clip) -> Clip:
    """Returns the clip with any slot, layer and channelbag that it needs to take F-curves."""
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
    """Assigns a clip to animation data or an NLA strip."""
    player.action = clip.action if clip else None
    if clip and SLOTTED:
        player.action_slot = clip.action.slots.get(clip.slot)


def switch(obj: bpy.types.Object, clip: Clip | None, transaction: Transaction) -> None:
    """Changes an object's active action."""
    data = animation_data(obj, transaction)
    transaction.on_failure(play, data, clip_of(data))
    play(data, clip)


def animation_data(obj: bpy.types.Object, transaction: Transaction) -> Any:
    """Returns an object's animation data, which is created if it is missing."""
    if not obj.animation_data:
        transaction.on_failure(lambda owner: owner.animation_data_clear(), obj)
    return obj.animation_data or obj.animation_data_create()


def frame_range(clip: Clip) -> tuple[float, float]:
    """Returns a clip's first and last frame, which are never equal."""
    ranges = [curve.range() for curve in clip.curves]
    if clip.action.use_frame_range or not ranges:
        first, last = clip.action.frame_range[:]
    else:
        first = min(start for start, _ in ranges)
        last = max(end for _, end in ranges)
    return first, last if last > first else first + 1
