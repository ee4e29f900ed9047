"""Playing a walk cycle by the distance walked, on NLA strips that leave the rig's actions untouched."""

from dataclasses import dataclass

import bpy
import numpy as np

from ..motion.tolerances import KEY_GAP
from ..motion.track import Track
from ..motion.vectors import Array
from . import keys
from .actions import Clip, add_strip, frame_range, switch
from .transaction import Transaction
from .underneath import CLIP_TRACK, CYCLE_TRACK


@dataclass(frozen=True)
class Cycle:
    rig: str
    clip: Clip
    stride: float

    def play(
        self, rig: bpy.types.Object, active: Clip | None, track: Track, transaction: Transaction
    ) -> Clip | None:
        """Adds the strips to a rig whose active clip is `active`. Returns the one that is active after."""
        assert track.distances is not None
        start, end = track.key_frames[0], track.key_frames[-1]
        if (
            active and active.poses_bones
        ):  # It would mask the cycle, so it moves to a strip that ends at the start.
            first, last = frame_range(active)
            strip = add_strip(rig, CLIP_TRACK, active, min(first, start - 1), transaction)
            strip.action_frame_start, strip.action_frame_end = min(first, start - 1), start
            strip.extrapolation = "HOLD"
            switch(rig, active := None, transaction)
        first, last = frame_range(self.clip)
        strip = add_strip(rig, CYCLE_TRACK, self.clip, start, transaction)
        strip.extrapolation, strip.repeat = "HOLD_FORWARD", 1.0
        strip.scale = max((end - start) / (last - first), 1.0)
        strip.repeat = max((end - start) / (strip.frame_end - strip.frame_start), 1.0)
        strip.use_animated_time = True
        curve = strip.fcurves.find("strip_time")
        curve.keyframe_points.clear()
        frames, phases = _wrapped(track.key_frames, track.distances / self.stride)
        keys.fill([curve], frames, first + phases[:, None] * (last - first), keys.LINEAR)
        return active


def _wrapped(frames: Array, laps: Array) -> tuple[Array, Array]:
    """The fractional part of `laps`, with a pair of keys for each jump back to the cycle's other end."""
    whole = np.floor(laps)
    rows = np.flatnonzero(np.diff(whole))
    rows = rows[frames[rows + 1] - frames[rows] > 6 * KEY_GAP]
    forward = laps[rows + 1] > laps[rows]
    share = (whole[rows] + forward - laps[rows]) / (laps[rows + 1] - laps[rows])
    jumps = np.clip(
        frames[rows] + share * (frames[rows + 1] - frames[rows]),
        frames[rows] + 2 * KEY_GAP,
        frames[rows + 1] - 2 * KEY_GAP,
    )
    every = np.concatenate([frames, jumps - KEY_GAP / 2, jumps + KEY_GAP / 2])
    order = np.argsort(every)
    return every[order], np.concatenate([laps - whole, forward, ~forward])[order]
