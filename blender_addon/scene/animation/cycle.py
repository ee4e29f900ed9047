"""Playing a rig's clips by how it goes, on NLA strips that leave the rig's actions untouched."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, cast

import bpy
import numpy as np

from ...motion.core.gait import Gait, Playing, Role, mix
from ...motion.core.output import Output
from ...motion.core.time_map import Clock
from ...motion.numeric.vectors import Array
from ...motion.tolerances import KEY_GAP
from ..transaction import Transaction
from . import channels, keys, nla
from .actions import Channel, Clip, clip_of, frame_range, new_clip
from .clip_fitting import Fitting

_ROOM = 6 * KEY_GAP  # Between two keys, for the pair of a jump with a gap on either side.


@dataclass(frozen=True)
class Cycle:
    """All the clips of one rig."""

    rig: str
    fittings: dict[Role, Fitting]
    travels: dict[Role, float]
    """Their root motion, in the rig's space."""
    gait: Gait
    summary: tuple[object, ...]
    """What tells this choice of clips from another, for a bake's signature."""

    def play(
        self,
        walk: Output,
        death: float,
        clock: Clock,
        rig: bpy.types.Object,
        active: Clip | None,
        transaction: Transaction,
    ) -> Clip | None:
        """Adds the strips to a rig whose active clip is `active`. Returns the one that is active after."""
        played = mix(self.gait, walk, death, clock)
        start = clock.to_key_time(walk.frames[0])
        clips = {role: self.fittings[role].played(transaction) for role in played}
        masks = active and active.poses_bones and not nla.is_layer(rig.animation_data, active)
        self._keep_pose(rig, clips.values(), active, transaction)
        if active and masks:
            nla.push_down(rig, active, (start - 1, start), transaction)
        for role, playing in played.items():
            label = "" if role is Role.WALK else role.name.title()
            strip = nla.add_layer(rig, nla.Layer.CYCLE, clips[role], start, transaction, label)
            self._time(strip, playing, clock, *frame_range(self.fittings[role].clip))
        return None if masks else active

    def _time(self, strip: Any, playing: Playing, clock: Clock, first: float, last: float) -> None:
        times = clock.to_key_time(playing.frames)
        strip.extrapolation, strip.repeat = "HOLD_FORWARD", 1.0
        strip.scale = max(np.ptp(times) / (last - first), 1.0)
        strip.repeat = max(np.ptp(times) / (strip.frame_end - strip.frame_start), 1.0)
        frames, phases = _wrapped(times, playing.laps) if playing.loops else (times, playing.laps)
        nla.key_strip(strip, "time", frames, first + phases * (last - first))
        if playing.influence is not None:
            nla.key_strip(strip, "influence", times, playing.influence)

    def _keep_pose(
        self, rig: bpy.types.Object, clips: Iterable[Clip], active: Clip | None, transaction: Transaction
    ) -> None:
        """Bones that were posed by hand get a strip that holds that pose, until the start and for Clear."""
        playing = (strip for track, strip in nla.strips(rig.animation_data) if not (track.mute or strip.mute))
        theirs = active, *(clip_of(strip) for strip in playing if not nla.is_added(strip))
        keyed, animated = (
            {channel: None for clip in each if clip for channel in transaction.once(_channels, clip)}
            for each in (clips, theirs)
        )
        if posed := {c: v for c in keyed if c not in animated and (v := channels.get(rig, c[0]))}:
            pose = new_clip(f"{self.rig} {nla.Layer.POSE.value}", transaction)
            cast(Any, pose.action).playbake.is_generated = True
            for (path, index), values in posed.items():
                keys.write(
                    pose.curves.new(path, index=index), keys.generated([0], [values[index]], keys.CONSTANT)
                )
            nla.add_layer(rig, nla.Layer.POSE, pose, 0, transaction)


def _channels(clip: Clip, _: Transaction) -> list[Channel]:
    return list(clip.by_channel())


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
