"""Plays a rig's clips to match its walk, on NLA strips that leave the rig's actions untouched."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, cast

import bpy
import numpy as np

from ...motion.core.gait import ClipRole, Gait, Playing, mix
from ...motion.core.output import Output
from ...motion.core.time_map import Clock
from ...motion.numeric.vectors import Array
from ...motion.tolerances import KEY_GAP
from ..transaction import Transaction
from . import channels, keys, nla
from .actions import Channel, Clip, clip_of, frame_range, new_clip
from .clip_fitting import Fitting

_WRAP_ROOM = 6 * KEY_GAP  # Frames between two keys that fit the pair of a wrap, with a gap on either side.


@dataclass(frozen=True)
class Cycle:
    """All the clips of one rig."""

    rig: str
    fittings: dict[ClipRole, Fitting]
    travels: dict[ClipRole, float]
    """Each clip's root motion, in the rig's space."""
    gait: Gait
    summary: tuple[object, ...]
    """The values that tell this choice of clips from another, for a bake's signature."""

    def play(
        self,
        walk: Output,
        death: float,
        clock: Clock,
        rig: bpy.types.Object,
        active: Clip | None,
        transaction: Transaction,
    ) -> Clip | None:
        """Adds the strips to a rig whose active clip is `active`. Returns the active clip afterward."""
        played = mix(self.gait, walk, death, clock)
        start = clock.to_key_time(walk.frames[0])
        clips = {role: self.fittings[role].played(transaction) for role in played}
        masks = active and active.poses_bones and not nla.is_layer(rig.animation_data, active)
        self._hold_pose(rig, clips.values(), active, transaction)
        if active and masks:
            nla.push_down(rig, active, (start - 1, start), transaction)
        for role, playing in played.items():
            label = "" if role is ClipRole.WALK else role.name.title()
            strip = nla.add_layer(rig, nla.Layer.CYCLE, clips[role], start, transaction, label)
            self._key_strip(strip, playing, clock, *frame_range(self.fittings[role].clip))
        return None if masks else active

    def _key_strip(self, strip: Any, playing: Playing, clock: Clock, first: float, last: float) -> None:
        times = clock.to_key_time(playing.frames)
        strip.extrapolation = "HOLD_FORWARD"
        strip.repeat = 1.0
        strip.scale = max(np.ptp(times) / (last - first), 1.0)
        strip.repeat = max(np.ptp(times) / (strip.frame_end - strip.frame_start), 1.0)
        frames, phases = _wrapped(times, playing.laps) if playing.loops else (times, playing.laps)
        nla.key_strip(strip, "time", frames, first + phases * (last - first))
        if playing.influence is not None:
            nla.key_strip(strip, "influence", times, playing.influence)

    def _hold_pose(
        self, rig: bpy.types.Object, clips: Iterable[Clip], active: Clip | None, transaction: Transaction
    ) -> None:
        """Adds a strip that holds the pose of unkeyed bones, until the start and for Clear."""
        playing = (strip for track, strip in nla.strips(rig.animation_data) if not (track.mute or strip.mute))
        user_clips = active, *(clip_of(strip) for strip in playing if not nla.is_added(strip))
        animated = {channel for clip in user_clips if clip for channel in transaction.once(_channels, clip)}
        keyed = dict.fromkeys(channel for clip in clips for channel in transaction.once(_channels, clip))
        unkeyed = ((channel, channels.get(rig, channel[0])) for channel in keyed if channel not in animated)
        if posed := {channel: values for channel, values in unkeyed if values}:
            pose = new_clip(f"{self.rig} {nla.Layer.POSE.value}", transaction)
            cast(Any, pose.action).playbake.is_generated = True
            for (path, index), values in posed.items():
                key = keys.generated([0], [values[index]], keys.CONSTANT)
                keys.write(pose.curves.new(path, index=index), key)
            nla.add_layer(rig, nla.Layer.POSE, pose, 0, transaction)


def _channels(clip: Clip, _: Transaction) -> list[Channel]:
    return list(clip.by_channel())


def _wrapped(frames: Array, laps: Array) -> tuple[Array, Array]:
    """Returns frames and the fractional part of `laps`, with a pair of keys wherever the cycle wraps."""
    whole = np.floor(laps)
    rows = np.flatnonzero(np.diff(whole))
    rows = rows[frames[rows + 1] - frames[rows] > _WRAP_ROOM]
    forward = laps[rows + 1] > laps[rows]
    fraction = (np.where(forward, whole[rows] + 1, whole[rows]) - laps[rows]) / (laps[rows + 1] - laps[rows])
    wraps = np.clip(
        frames[rows] + fraction * (frames[rows + 1] - frames[rows]),
        frames[rows] + 2 * KEY_GAP,
        frames[rows + 1] - 2 * KEY_GAP,
    )
    all_frames = np.concatenate([frames, wraps - KEY_GAP / 2, wraps + KEY_GAP / 2])
    phases = np.concatenate([laps - whole, np.where(forward, 1, 0), np.where(forward, 0, 1)])
    order = np.argsort(all_frames)
    return all_frames[order], phases[order]
