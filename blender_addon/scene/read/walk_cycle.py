"""Playing a walk cycle by the distance walked, on NLA strips that leave the rig's actions untouched."""

from dataclasses import dataclass
from typing import Self

import bpy
import numpy as np

from ...motion.core.output import DISTANCE, Output
from ...motion.errors import PlaybakeError
from ...motion.numeric.vectors import Array
from ...motion.tolerances import KEY_GAP
from ..animation import channels, keys
from ..animation.actions import Clip, add_strip, clip_of, first_clip, frame_range, strips, switch, writable
from ..animation.ledger import CLIP_STRIP, CYCLE_STRIP, POSE_STRIP, is_added
from ..transaction import Transaction
from .index import SceneIndex

_ROOM = 6 * KEY_GAP  # Between two keys, for the pair of a jump with a gap on either side.


@dataclass(frozen=True)
class Cycle:
    rig: str
    clip: Clip
    stride: float

    @classmethod
    def of(cls, index: SceneIndex, walker: str, action: bpy.types.Action, stride: float) -> Self:
        """A walker's rig is itself or its first armature. An error's text reads on from its name."""
        rigs = [part for part in index.hierarchy.parts(walker) if index.objects[part].type == "ARMATURE"]
        clip = first_clip(action)
        if not (rigs and clip.poses_bones):
            lack = f"{action.name} poses no bones" if rigs else "has no armature to play it"
            raise PlaybakeError(f"has a Walk Cycle, but {lack}: choose another, or clear it")
        return cls(walker if walker in rigs else min(rigs), clip, stride)

    def play(
        self, walk: Output, rig: bpy.types.Object, active: Clip | None, transaction: Transaction
    ) -> Clip | None:
        """Adds the strips to a rig whose active clip is `active`. Returns the one that is active after."""
        start, end = walk.frames[0], walk.frames[-1]
        self._keep_pose(rig, active, transaction)
        # An active clip would mask the cycle, so it moves to a strip that ends at the start.
        if active and active.poses_bones:
            first, last = frame_range(active)
            strip = add_strip(rig, CLIP_STRIP, active, min(first, start - 1), transaction)
            strip.action_frame_start, strip.action_frame_end = min(first, start - 1), start
            strip.extrapolation = "HOLD"
            switch(rig, active := None, transaction)
        first, last = frame_range(self.clip)
        strip = add_strip(rig, CYCLE_STRIP, self.clip, start, transaction)
        strip.extrapolation, strip.repeat = "HOLD_FORWARD", 1.0
        strip.scale = max((end - start) / (last - first), 1.0)
        strip.repeat = max((end - start) / (strip.frame_end - strip.frame_start), 1.0)
        strip.use_animated_time = True
        curve = strip.fcurves.find("strip_time")
        curve.keyframe_points.clear()
        frames, phases = _wrapped(walk.frames, walk.values[DISTANCE][:, 0] / self.stride)
        keys.fill([curve], frames, first + phases[:, None] * (last - first), keys.LINEAR)
        return active

    def _keep_pose(self, rig: bpy.types.Object, active: Clip | None, transaction: Transaction) -> None:
        """Bones that were posed by hand get a strip that holds that pose, until the start and for Clear."""
        clips = active, *(clip_of(strip) for _, strip in strips(rig.animation_data) if not is_added(strip))
        animated = {channel for clip in clips if clip for channel in clip.by_channel()}
        posed = {c: v for c in self.clip.by_channel() if c not in animated and (v := channels.get(rig, c[0]))}
        if posed:
            name = f"{self.rig} {POSE_STRIP}"
            pose = writable(Clip(transaction.new(bpy.data.actions.new(name), name)))
            for (path, index), values in posed.items():
                keys.write(
                    pose.curves.new(path, index=index), keys.generated([0], [values[index]], keys.CONSTANT)
                )
            add_strip(rig, POSE_STRIP, pose, 0, transaction).extrapolation = "HOLD"


def _wrapped(frames: Array, laps: Array) -> tuple[Array, Array]:
    """The fractional part of `laps`, with a pair of keys for each jump back to the cycle's other end."""
    whole = np.floor(laps)
    rows = np.flatnonzero(np.diff(whole))
    rows = rows[frames[rows + 1] - frames[rows] > _ROOM]
    forward = laps[rows + 1] > laps[rows]
    fraction = (whole[rows] + forward - laps[rows]) / (laps[rows + 1] - laps[rows])
    jumps = np.clip(
        frames[rows] + fraction * (frames[rows + 1] - frames[rows]),
        frames[rows] + 2 * KEY_GAP,
        frames[rows + 1] - 2 * KEY_GAP,
    )
    every = np.concatenate([frames, jumps - KEY_GAP / 2, jumps + KEY_GAP / 2])
    order = np.argsort(every)
    return every[order], np.concatenate([laps - whole, forward, ~forward])[order]
