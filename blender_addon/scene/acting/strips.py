"""Plays a rig's clips and its acting on NLA strips, which leave the rig's actions untouched."""

from collections.abc import Collection, Iterable
from itertools import takewhile
from typing import Any, cast

import bpy
import numpy as np

from ...motion.acting.gait import GESTURES, ClipRole, Playing
from ...motion.core.performance import Performance
from ...motion.core.time_map import Clock
from ...motion.numeric.vectors import Array, smoothstep
from ...motion.tolerances import KEY_GAP
from ..animation import acting_layer, channels, keys, nla
from ..animation.actions import Channel, Clip, clip_of, frame_range, new_clip
from ..transaction import Transaction
from .repertoire import Repertoire

_WRAP_ROOM = 6 * KEY_GAP  # Frames between two keys that fit the pair of a wrap, with a gap on either side.
_LETTING_GO = 0.25  # Seconds in which the feet and the head of a walker that has died come free.


def play(
    repertoire: Repertoire,
    performance: Performance,
    clock: Clock,
    rig: bpy.types.Object,
    active: Clip | None,
    transaction: Transaction,
) -> Clip | None:
    """Adds the strips to a rig whose active clip is `active`. Returns the active clip afterward."""
    strips = [strip for strip in repertoire.strips(performance, clock) if strip.fitting]
    layer = performance.act.layer
    if not (strips or layer):
        return active
    masks = active if active and active.poses_bones and not nla.is_layer(rig.animation_data, active) else None
    clips = [strip.fitting.played(transaction) for strip in strips if strip.fitting]
    walking = [(strip, clip) for strip, clip in zip(strips, clips, strict=True) if strip.role not in GESTURES]
    beneath = _own_layers(rig.animation_data, [clip for _, clip in walking], clock)
    added = [acting_layer.write(rig, repertoire.rig, layer, clock, transaction)] if layer else []
    _hold_pose(repertoire.rig, rig, [*clips, *added], active, beneath, transaction)
    if masks:
        # The user's clip gives way to a walk for good, but to a gesture only for a while.
        start = min((strip.playing.frames[0] for strip in strips), default=float(clock.first))
        end = walking[0][0].playing.frames[0] if walking else clock.last + 1.0
        nla.push_down(
            rig, masks, (clock.to_key_time(start) - 1, clock.to_key_time(end)), transaction, beneath
        )
    for (role, cue, _, _, playing), clip in zip(strips, clips, strict=True):
        words = [f"Cue {cue}"] if cue else []
        words += [] if role in {ClipRole.WALK, ClipRole.CUE} else [role.name.title()]
        start = clock.to_key_time(playing.frames[0])
        strip = nla.add_layer(rig, nla.Layer.CYCLE, clip, start, transaction, " ".join(words), beneath)
        _key_strip(strip, playing, clock)
    for clip in added:
        _add_acting(rig, clip, performance.death, clock, transaction)
    return None if masks else active


def _own_layers(data: Any, gaits: Collection[Clip], clock: Clock) -> list[str]:
    """Returns the user's topmost tracks that adjust a walk, which a first bake's strips go beneath."""
    if not (data and gaits) or any(nla.is_added(strip) for _, strip in nla.strips(data)):
        return []

    def adjusts(strip: Any) -> bool:
        clip = clip_of(strip)
        is_passing = strip.extrapolation == "NOTHING" and strip.frame_start > clock.to_key_time(
            clock.first + 1
        )
        return not clip or strip.blend_type != "REPLACE" or is_passing or any(map(clip.is_part_of, gaits))

    tracks = [track for track in data.nla_tracks if track.strips and not track.mute]
    layers = takewhile(lambda track: all(map(adjusts, track.strips)), reversed(tracks))
    return [track.name for track in layers]


def _key_strip(strip: Any, playing: Playing, clock: Clock) -> None:
    first, last = strip.action_frame_start, strip.action_frame_end
    times = clock.to_key_time(playing.frames)
    strip.extrapolation = "HOLD_FORWARD"
    strip.repeat = 1.0
    # The scale has a limit, so repeats make up the rest of the strip's length.
    strip.scale = max(np.ptp(times) / (last - first), 1.0)
    strip.repeat = max(np.ptp(times) / (strip.frame_end - strip.frame_start), 1.0)
    frames, phases = _wrapped(times, playing.laps) if playing.loops else (times, playing.laps)
    nla.key_strip(strip, "time", frames, first + phases * (last - first))
    if playing.influence is not None:
        nla.key_strip(strip, "influence", times, playing.influence)


def _add_acting(rig: Any, clip: Clip, death: float, clock: Clock, transaction: Transaction) -> None:
    """Adds the strip of the feet and the head. Its time is keyed, so that it can be retimed when locked."""
    span = np.array(frame_range(clip))
    earlier = [
        strip for _, strip in nla.strips(rig.animation_data) if nla.layer_of(strip) is nla.Layer.ACTING
    ]
    strip = nla.add_layer(rig, nla.Layer.ACTING, clip, span[0], transaction)
    strip.blend_type = "COMBINE"
    nla.key_strip(strip, "time", span, span)
    if death < clock.end:
        frames = np.arange(np.floor(clock.frame(death)), clock.frame(death + _LETTING_GO) + 1)
        influence = 1 - smoothstep((clock.time(frames) - death) / _LETTING_GO)
        nla.key_strip(strip, "influence", clock.to_key_time(frames), influence)
    if earlier:
        acting_layer.inherit(earlier[-1], strip)


def _hold_pose(
    name: str,
    rig: bpy.types.Object,
    clips: Iterable[Clip],
    active: Clip | None,
    beneath: Collection[str],
    transaction: Transaction,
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
        nla.add_layer(rig, nla.Layer.POSE, pose, 0, transaction, beneath=beneath)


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
