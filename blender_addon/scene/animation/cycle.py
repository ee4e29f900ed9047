"""Plays a rig's clips to match its walk, on NLA strips that leave the rig's actions untouched."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import bpy
import numpy as np

from ...motion.core.gait import ClipRole, Gait, Performance, Playing, faded_in, mix, once
from ...motion.core.output import DISTANCE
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
    """The clips of one rig that one phase or one cue has."""

    rig: str
    fittings: dict[ClipRole, Fitting]
    travels: dict[ClipRole, float]
    """Each clip's root motion, in the rig's space."""
    gait: Gait
    summary: tuple[object, ...]
    """The values that tell this choice of clips from another, for a bake's signature."""


class _Strip(NamedTuple):
    role: ClipRole
    cue: int
    fitting: Fitting
    playing: Playing


@dataclass
class Repertoire:
    """All the clips of one rig, by the number of their cue, which is 0 for the object's own."""

    rig: str
    gaits: dict[int, Cycle] = field(default_factory=dict)
    gestures: dict[int, Cycle] = field(default_factory=dict)
    """The clips that cues play once."""

    @property
    def cycles(self) -> list[Cycle]:
        return [*self.gaits.values(), *self.gestures.values()]

    @property
    def has_death_clip(self) -> bool:
        return any(ClipRole.DEATH in cycle.fittings for cycle in self.gaits.values())

    def play(
        self,
        performance: Performance,
        clock: Clock,
        rig: bpy.types.Object,
        active: Clip | None,
        transaction: Transaction,
    ) -> Clip | None:
        """Adds the strips to a rig whose active clip is `active`. Returns the active clip afterward."""
        walking = self._walking(performance, clock)
        strips = [*walking, *self._gesturing(performance, clock)]
        strips.sort(key=lambda strip: strip.role is ClipRole.DEATH)
        if not strips:
            return active
        clips = [strip.fitting.played(transaction) for strip in strips]
        masks = active and active.poses_bones and not nla.is_layer(rig.animation_data, active)
        _hold_pose(self.rig, rig, clips, active, transaction)
        if active and masks:
            # The user's clip gives way to a walk for good, but to a cue's clip only for a while.
            start = clock.to_key_time(min(strip.playing.frames[0] for strip in strips))
            end = clock.to_key_time(walking[0].playing.frames[0] if walking else clock.last + 1.0)
            nla.push_down(rig, active, (start - 1, end), transaction)
        for (role, cue, fitting, playing), clip in zip(strips, clips, strict=True):
            words = [f"Cue {cue}"] if cue else []
            words += [] if role in {ClipRole.WALK, ClipRole.CUE} else [role.name.title()]
            start = clock.to_key_time(playing.frames[0])
            strip = nla.add_layer(rig, nla.Layer.CYCLE, clip, start, transaction, " ".join(words))
            _key_strip(strip, playing, clock, *frame_range(fitting.clip))
        return None if masks else active

    def _walking(self, performance: Performance, clock: Clock) -> list[_Strip]:
        """Returns the strips of each phase whose clips differ from those before, which they cover."""
        walk = performance.output
        strips: list[_Strip] = []
        last = None
        for cue, time in performance.phases if walk and DISTANCE in walk.values else ():
            cycle = self.gaits.get(cue)
            if walk and cycle and not (last and (cycle.fittings, cycle.gait) == (last.fittings, last.gait)):
                last = cycle
                for role, playing in mix(cycle.gait, walk, performance.death, clock).items():
                    shown = faded_in(playing, time, cycle.gait.blend, clock) if cue else playing
                    strips.append(_Strip(role, cue, cycle.fittings[role], shown))
        return strips

    def _gesturing(self, performance: Performance, clock: Clock) -> Iterator[_Strip]:
        for cue, time in performance.firings:
            if cycle := self.gestures.get(cue):
                playing = once(cycle.gait.lengths[ClipRole.CUE], cycle.gait.blend, time, clock)
                yield _Strip(ClipRole.CUE, cue, cycle.fittings[ClipRole.CUE], playing)


def _key_strip(strip: Any, playing: Playing, clock: Clock, first: float, last: float) -> None:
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
    name: str, rig: bpy.types.Object, clips: Iterable[Clip], active: Clip | None, transaction: Transaction
) -> None:
    """Adds a strip that holds the pose of unkeyed bones, until the start and for Clear."""
    playing = (strip for track, strip in nla.strips(rig.animation_data) if not (track.mute or strip.mute))
    user_clips = active, *(clip_of(strip) for strip in playing if not nla.is_added(strip))
    animated = {channel for clip in user_clips if clip for channel in transaction.once(_channels, clip)}
    keyed = dict.fromkeys(channel for clip in clips for channel in transaction.once(_channels, clip))
    unkeyed = ((channel, channels.get(rig, channel[0])) for channel in keyed if channel not in animated)
    if posed := {channel: values for channel, values in unkeyed if values}:
        pose = new_clip(f"{name} {nla.Layer.POSE.value}", transaction)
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
