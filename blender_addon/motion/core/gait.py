"""Which of a rig's clips play as it goes, how far through each is, and how much each shows."""

from enum import Enum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..numeric.vectors import Array, smoothstep
from ..tolerances import TINY
from .output import DISTANCE, Output

_HOP = 4  # Frames in the air, below which it is only a stumble.
_LEAST = 0.02  # The weight of a walk below which its feet have no swing to match.


class Role(Enum):
    """In the order of their strips, from the bottom. Each value is its setting's label."""

    IDLE = "Idle Clip"
    WALK = "Walk Cycle"
    RUN = "Run Cycle"
    JUMP = "Jump Clip"
    DEATH = "Death Clip"


class Gait(NamedTuple):
    """Times are in frames of the timeline, and phases in cycles."""

    lengths: dict[Role, float]
    stride: float
    run_stride: float
    blend: float
    phase: float
    run_phase: float
    """What puts the run in step with the walk."""


class Playing(NamedTuple):
    """On each of some frames. `influence` is over the clips beneath, and `None` where that is always full."""

    frames: Array
    laps: Array
    loops: bool
    influence: Array | None


def mix(gait: Gait, walk: Output, dies: float, last: int) -> dict[Role, Playing]:
    """A walk cycle alone plays in full from the start. With any other clip, all of them blend."""
    lengths = gait.lengths
    if lengths.keys() == {Role.WALK}:
        return {
            Role.WALK: Playing(
                walk.frames, walk.values[DISTANCE][:, 0] / gait.stride + gait.phase, True, None
            )
        }
    frames, blend = np.arange(walk.frames[0], max(last, walk.frames[0]) + 2), max(gait.blend, TINY)
    fade, strides = smoothstep((frames - frames[0]) / blend), np.diff(walk.at(DISTANCE, frames)[:, 0])
    played = {}
    if Role.IDLE in lengths:
        played[Role.IDLE] = Playing(
            frames, (frames - frames[0]) / lengths[Role.IDLE] + gait.phase, True, fade
        )
    played |= _cycles(gait, frames, strides, fade)
    if Role.JUMP in lengths:
        played[Role.JUMP] = _jumps(frames, [span for span in walk.aloft if span[1] - span[0] >= _HOP], blend)
    if Role.DEATH in lengths:
        since = frames - min(dies, frames[-1])
        played[Role.DEATH] = Playing(
            frames, np.clip(since / lengths[Role.DEATH], 0, 1), False, smoothstep(since / blend)
        )
    return {role: each for role, each in played.items() if each.influence is None or each.influence.any()}


def _cycles(gait: Gait, frames: Array, strides: Array, fade: Array) -> dict[Role, Playing]:
    """A walk that is partly idle swings its feet less far, so its stride is that much shorter."""
    own = {Role.WALK: gait.stride, Role.RUN: gait.run_stride}
    if not (roles := [role for role in own if role in gait.lengths]):
        return {}
    slow, fast = (own[role] / gait.lengths[role] for role in (roles[0], roles[-1]))
    speeds, half = np.abs(np.append(strides, strides[-1])), round(gait.blend / 2)
    walking, running = np.ones(len(frames)), np.zeros(len(frames))
    if Role.IDLE in gait.lengths:  # It is under way before it moves, and until it has stopped.
        raw = np.minimum(np.maximum(speeds, np.append(0, speeds[:-1])) / slow, 1)
        walking = _windows(_windows(raw, half).max(axis=1), half).mean(axis=1)
    if len(roles) > 1:
        running = _windows(np.clip((speeds - slow) / max(fast - slow, TINY), 0, 1), half).mean(axis=1)
    stride = (own[roles[0]] + (own[roles[-1]] - own[roles[0]]) * running) * np.maximum(walking, _LEAST)
    laps = gait.phase + np.append(0, np.cumsum(strides * 2 / (stride[:-1] + stride[1:])))
    played = {roles[0]: Playing(frames, laps, True, walking * fade)}
    if len(roles) > 1:
        played[Role.RUN] = Playing(frames, laps + gait.run_phase, True, running * fade)
    return played


def _windows(values: Array, half: int) -> Array:
    return np.lib.stride_tricks.sliding_window_view(np.pad(values, half, "edge"), 2 * half + 1)


def _jumps(frames: Array, spans: list[tuple[float, float]], blend: float) -> Playing:
    """It shows a little before and after each, and not at all as it is wound back between two."""
    times, influence = np.zeros((2, len(frames)))
    between = [(early[1] + late[0]) / 2 for early, late in pairwise(spans)]
    for (leaves, lands), low, high in zip(spans, [frames[0], *between], [*between, np.inf], strict=False):
        since, until = max(leaves - blend / 2, np.ceil(low)), min(lands + blend, np.floor(high))
        rows = (since <= frames) & (frames <= until)
        times[rows] = np.clip((frames[rows] - leaves) / (lands - leaves), 0, 1)
        influence[rows] = smoothstep(np.minimum(frames[rows] - since, until - frames[rows]) / blend)
    return Playing(frames, times, False, influence)
