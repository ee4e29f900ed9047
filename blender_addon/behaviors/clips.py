"""The clips that walkers and grid movers share."""

from collections.abc import Iterator
from typing import Any

import bpy

from ..motion.acting.gait import ClipRole
from ..scene.read.cycles import Choice
from ..scene.records import plain
from . import props

NAMES = {
    ClipRole.IDLE: "idle_clip",
    ClipRole.WALK: "cycle",
    ClipRole.RUN: "run_cycle",
    ClipRole.JUMP: "jump_clip",
    ClipRole.DEATH: "death_clip",
}
STRIDES = {ClipRole.WALK: "stride", ClipRole.RUN: "run_stride"}


def clip(role: ClipRole, description: str) -> Any:
    return props.pointer(role.value, description, bpy.types.Action)


class Clips:
    """A group may add the settings of a run, a jump and a hit, and `blend_time`."""

    cycle: clip(ClipRole.WALK, "Action that its rig plays by the distance walked")
    stride: props.distance("Stride", "Distance that one whole cycle covers", 1, 10, min=0.001)
    idle_clip: clip(ClipRole.IDLE, "Action that its rig plays while it stands")
    death_clip: clip(
        ClipRole.DEATH, "Action that its rig plays once as it is destroyed, after which it lies there"
    )
    phase: props.fraction("Phase", "How far through its cycles it starts", 0)

    def choice(self) -> Choice:
        actions = {role: action for role, name in NAMES.items() if (action := getattr(self, name, None))}
        more = {
            name: plain(getattr(self, name)) for name in ("run_stride", "blend_time") if hasattr(self, name)
        }
        return Choice(actions, plain(self.stride), phase=plain(self.phase), **more)

    def has_gestures(self) -> bool:
        """Whether a hit or a mark may have it play a clip."""
        return False

    def clip_rows(self, prefix: str) -> Iterator[str]:
        actions = self.choice().actions
        for role in (ClipRole.WALK, ClipRole.RUN, ClipRole.IDLE, ClipRole.JUMP, ClipRole.DEATH):
            yield from [f"{prefix}.{NAMES[role]}"] if hasattr(self, NAMES[role]) else ()
            yield from [f"{prefix}.{STRIDES[role]}"] if role in actions.keys() & STRIDES.keys() else ()
        if hasattr(self, "hit_clip"):
            yield f"{prefix}.hit_clip"
        if hasattr(self, "blend_time") and (actions.keys() - {ClipRole.WALK} or self.has_gestures()):
            yield f"{prefix}.blend_time"
        if actions.keys() - {ClipRole.JUMP, ClipRole.DEATH}:
            yield f"{prefix}.phase"
