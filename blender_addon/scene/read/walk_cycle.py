"""Playing a walk cycle by the distance walked, on NLA strips that leave the rig's actions untouched."""

from dataclasses import dataclass
from typing import Any, Self

import bpy
import numpy as np

from ...motion.core.output import DISTANCE, Output
from ...motion.errors import PlaybakeError
from ...motion.numeric.vectors import Array
from ...motion.tolerances import KEY_GAP
from ..animation import channels, curves, keys, nla
from ..animation.actions import Clip, clip_of, clips, frame_range, new_clip
from ..animation.original import stretch
from ..transaction import Transaction
from .index import SceneIndex

_ROOM = 6 * KEY_GAP  # Between two keys, for the pair of a jump with a gap on either side.


@dataclass(frozen=True)
class Cycle:
    rig: str
    clip: Clip
    stride: float
    stretch: float
    """Frames of the keys in one of the timeline."""

    @classmethod
    def of(cls, index: SceneIndex, walker: str, action: bpy.types.Action, stride: float) -> Self:
        """A walker's rig is itself or its first armature. An error's text reads on from its name."""
        rigs = [part for part in index.hierarchy.parts(walker) if index.objects[part].type == "ARMATURE"]
        if not rigs:
            raise PlaybakeError(
                "has a Walk Cycle, but has no armature to play it: choose another, or clear it"
            )
        rig: Any = index.objects[walker if walker in rigs else min(rigs)]
        bones = {bone.path_from_id() for bone in rig.pose.bones}
        # An action may hold the clips of several rigs.
        clip = max(clips(action), key=lambda clip: (len(clip.bones & bones), clip.slot[2:] == rig.name))
        if not clip.bones & bones:
            raise PlaybakeError(
                f"has a Walk Cycle, but {action.name} poses no bones of {rig.name}: "
                "choose another, or clear it"
            )
        return cls(rig.name_full, clip, stride, stretch(index.scene))

    def played(self, transaction: Transaction) -> Clip:
        """Its clip, or a copy without the keys that would place the rig itself, as those from FBX do."""
        if not self.clip.animates(*channels.TRANSFORMS):
            return self.clip
        return transaction.once(_in_place, self.clip)

    def play(
        self, walk: Output, rig: bpy.types.Object, active: Clip | None, transaction: Transaction
    ) -> Clip | None:
        """Adds the strips to a rig whose active clip is `active`. Returns the one that is active after."""
        clip, times = self.played(transaction), walk.frames * self.stretch
        start, end = times[0], times[-1]
        masks = active and active.poses_bones and not nla.is_layer(rig.animation_data, active)
        self._keep_pose(rig, clip, active, transaction)
        if active and masks:
            nla.push_down(rig, active, (start - 1, start), transaction)
        first, last = frame_range(self.clip)
        strip = nla.add_strip(rig, nla.CYCLE_STRIP, clip, start, transaction)
        strip.extrapolation, strip.repeat = "HOLD_FORWARD", 1.0
        strip.scale = max((end - start) / (last - first), 1.0)
        strip.repeat = max((end - start) / (strip.frame_end - strip.frame_start), 1.0)
        strip.use_animated_time = True
        curve = strip.fcurves.find("strip_time")
        curve.keyframe_points.clear()
        frames, phases = _wrapped(times, walk.values[DISTANCE][:, 0] / self.stride)
        keys.fill([curve], frames, first + phases[:, None] * (last - first), keys.LINEAR)
        return None if masks else active

    def _keep_pose(
        self, rig: bpy.types.Object, clip: Clip, active: Clip | None, transaction: Transaction
    ) -> None:
        """Bones that were posed by hand get a strip that holds that pose, until the start and for Clear."""
        theirs = active, *(clip_of(s) for _, s in nla.strips(rig.animation_data) if not nla.is_added(s))
        animated = {channel for each in theirs if each for channel in each.by_channel()}
        posed = {c: v for c in clip.by_channel() if c not in animated and (v := channels.get(rig, c[0]))}
        if posed:
            pose = new_clip(f"{self.rig} {nla.POSE_STRIP}", transaction)
            for (path, index), values in posed.items():
                keys.write(
                    pose.curves.new(path, index=index), keys.generated([0], [values[index]], keys.CONSTANT)
                )
            nla.add_strip(rig, nla.POSE_STRIP, pose, 0, transaction)


def _in_place(clip: Clip, transaction: Transaction) -> Clip:
    kept = (curve for curve in clip.curves if not curve.data_path.startswith(channels.TRANSFORMS))
    made = curves.clip_from(kept, f"{clip.action.name} Playbake", transaction)
    action: Any = made.action
    action.playbake.is_generated = action.use_frame_range = True
    action.frame_start, action.frame_end = frame_range(clip)
    return made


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
