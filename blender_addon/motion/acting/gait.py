"""Blends a walker's clips by its speed: which play, how far through each is, and how much each shows."""

import math
from enum import Enum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..core.output import DISTANCE, Output
from ..core.performance import Act
from ..core.time_map import Clock
from ..numeric.vectors import Array, smoothstep
from ..tolerances import INSTANT, TINY

_HOP = 4  # Unscaled frames in the air, below which a walker only stumbles, and plays no jump.
_LEAST = 0.02  # The weight of a walk below which its feet have no swing to match.


class ClipRole(Enum):
    """The clips, in the order of their strips from the bottom. Each value is its setting's label."""

    IDLE = "Idle Clip"
    WALK = "Walk Cycle"
    RUN = "Run Cycle"
    JUMP = "Jump Clip"
    MARK = "mark's Clip"
    CUE = "Clip"
    HIT = "Hit Clip"
    DEATH = "Death Clip"


GESTURES = frozenset([ClipRole.MARK, ClipRole.CUE, ClipRole.HIT])
"""The clips that play once over the others, and leave to those whatever they do not key."""


class Gait(NamedTuple):
    """Lengths and the blend are in unscaled frames, and phases in cycles."""

    lengths: dict[ClipRole, float]
    stride: float
    run_stride: float
    blend: float
    phase: float
    run_phase: float
    """The offset that puts the run in step with the walk."""
    counts: tuple[int, int] = (1, 1)
    """The cycles that the walk's clip holds, and the run's. A length and a stride are of a whole clip."""


class Playing(NamedTuple):
    """A clip's state on each frame. `influence` is over the clips beneath, or `None` if always full."""

    frames: Array
    laps: Array
    loops: bool
    influence: Array | None

    def at(self, frames: Array) -> tuple[Array, Array]:
        """Returns how far through itself the clip is on some frames, from 0 to 1, and its influence."""
        laps = np.interp(frames, self.frames, self.laps)
        shares = np.ones(len(self.frames)) if self.influence is None else self.influence
        return laps % 1 if self.loops else laps, np.interp(frames, self.frames, shares, left=0)


def leaps(walk: Output, clock: Clock) -> list[tuple[float, float]]:
    """Returns the spans of unscaled frames in which a walker is in the air for more than a stumble."""
    spans = clock.to_unscaled(np.reshape(walk.aloft, (-1, 2))).tolist()
    return [(leaves, lands) for leaves, lands in spans if lands - leaves >= _HOP]


def mix(gait: Gait, walk: Output, death: float, act: Act, clock: Clock) -> dict[ClipRole, Playing]:
    """Returns how each clip plays. A walk cycle alone plays in full, and with any other clip all blend."""
    if gait.lengths.keys() == {ClipRole.WALK}:
        distances = walk.values[DISTANCE][:, 0]
        strides = act.shortened(np.full(len(distances), gait.stride), walk.frames)
        laps = distances[0] / gait.stride + _laps(distances, strides) + gait.phase
        return {ClipRole.WALK: Playing(walk.frames, laps, True, None)}
    frames = np.arange(walk.frames[0], max(clock.last, walk.frames[0]) + 2)
    times = clock.time(frames)
    seconds = {role: clock.duration(length) for role, length in gait.lengths.items()}
    blend = max(clock.duration(gait.blend), TINY)
    fade = smoothstep((times - times[0]) / blend)
    played = {}
    if ClipRole.IDLE in seconds:
        played[ClipRole.IDLE] = Playing(
            frames, (times - times[0]) / seconds[ClipRole.IDLE] + gait.phase, True, fade
        )
    played |= _cycles(gait, walk, act, frames, fade, clock)
    if ClipRole.JUMP in seconds:
        laps, influence = _jumps(clock.to_unscaled(frames), leaps(walk, clock), max(gait.blend, TINY))
        played[ClipRole.JUMP] = Playing(frames, laps, False, influence)
    if ClipRole.DEATH in seconds:
        since = times - min(death, times[-1])
        laps = np.clip(since / seconds[ClipRole.DEATH], 0, 1)
        played[ClipRole.DEATH] = Playing(frames, laps, False, smoothstep(since / blend))
    return {role: clip for role, clip in played.items() if clip.influence is None or clip.influence.any()}


def faded_in(clip: Playing, time: float, blend: float, clock: Clock) -> Playing:
    """Returns a clip that takes over from those beneath it in `blend` frames from a time."""
    fade = smoothstep((clock.time(clip.frames) - time) / max(clock.duration(blend), TINY))
    return clip._replace(influence=fade if clip.influence is None else fade * clip.influence)


def _laps(distances: Array, strides: Array) -> Array:
    return np.append(0, np.cumsum(np.diff(distances) * 2 / (strides[:-1] + strides[1:])))


def _cycles(
    gait: Gait, walk: Output, act: Act, frames: Array, fade: Array, clock: Clock
) -> dict[ClipRole, Playing]:
    """Blends walk and run by the speed on unscaled frames, so that slow motion has the same blend."""
    strides = {ClipRole.WALK: gait.stride, ClipRole.RUN: gait.run_stride}
    roles = [role for role in strides if role in gait.lengths]
    if not roles:
        return {}
    slow, fast = (strides[role] / gait.lengths[role] for role in (roles[0], roles[-1]))
    first, last = clock.to_unscaled(frames[[0, -1]]).tolist()
    even = first + np.arange(max(math.ceil(last - first - INSTANT), 1) + 1)
    speeds = np.pad(np.abs(np.diff(walk.at(DISTANCE, clock.from_unscaled(even))[:, 0])), (0, 1), "edge")
    half = round(gait.blend / 2)
    weights = np.tile([1.0, 0.0], (len(even), 1))
    if ClipRole.IDLE in gait.lengths:  # The walk fades in before the first step, and out after the last.
        raw = np.minimum(np.maximum(speeds, np.append(0, speeds[:-1])) / slow, 1)
        weights[:, 0] = _windows(_windows(raw, half).max(axis=1), half).mean(axis=1)
    if len(roles) > 1:
        weights[:, 1] = _windows(np.clip((speeds - slow) / max(fast - slow, TINY), 0, 1), half).mean(axis=1)
    walking, running = clock.between_ticks(frames, clock.duration(even), weights[..., None])[..., 0].T
    counts = np.array(gait.counts[: len(roles)])
    short, long = (np.array([strides[role] for role in roles]) / counts)[[0, -1]]
    # A walk that is partly idle swings its feet less far, so its stride is that much shorter.
    stride = act.shortened((short + (long - short) * running) * np.maximum(walking, _LEAST), frames)
    cycles = gait.phase * counts[0] + _laps(walk.at(DISTANCE, frames)[:, 0], stride)
    played = {roles[0]: Playing(frames, cycles / counts[0], True, walking * fade)}
    if len(roles) > 1:
        played[ClipRole.RUN] = Playing(frames, (cycles + gait.run_phase) / counts[1], True, running * fade)
    return played


def _windows(values: Array, half: int) -> Array:
    return np.lib.stride_tricks.sliding_window_view(np.pad(values, half, "edge"), 2 * half + 1)


def _jumps(frames: Array, spans: list[tuple[float, float]], blend: float) -> tuple[Array, Array]:
    """Returns the laps and the influence of the jump clip, for unscaled frames.

    It shows a little beyond each span in the air, and is hidden as it rewinds between two.
    """
    laps, influence = np.zeros((2, len(frames)))
    between = [(early[1] + late[0]) / 2 for early, late in pairwise(spans)]
    for (leaves, lands), low, high in zip(spans, [frames[0], *between], [*between, np.inf], strict=False):
        since = max(leaves - blend / 2, np.ceil(low))
        until = min(lands + blend, np.floor(high))
        rows = (since <= frames) & (frames <= until)
        laps[rows] = np.clip((frames[rows] - leaves) / (lands - leaves), 0, 1)
        influence[rows] = smoothstep(np.minimum(frames[rows] - since, until - frames[rows]) / blend)
    return laps, influence
