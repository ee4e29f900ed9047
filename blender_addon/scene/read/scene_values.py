"""Reads what the scene itself has keyed over time: its gravity and its Time Scale."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...motion.core.scene_gravity import SceneGravity
from ...motion.core.time_map import STOPPED, Clock, TimeMap
from ...motion.numeric.vectors import Array
from ...motion.numeric.warp import Warp
from ...motion.tolerances import KEY_GAP
from ..animation import channels, keys, nla
from ..animation.actions import clip_of
from ..animation.timing import TIME_SCALE
from ..records import plain, record
from ..survey.dependencies import drivers_of
from ..survey.index import SceneIndex
from .stage import Stage, playhead_kept

MOST_SCALE = 100.0
_GRAVITY = "gravity", "use_gravity"
_DIGITS = 6  # Rounding to this many decimals turns Blender's 32-bit 9.81 into the 9.81 that was typed.
_MARGIN = 250  # Frames to either side of the scene in which the Time Scale is read on each frame.
_CRAWL = 0.005  # A last scale below this gives way to 1 after that margin, so that all that begins also ends.
# Gauss's two points, as fractions of a gap. The line through them has the area of any cubic.
_GAUSS = 0.5 + np.array([-0.5, 0.5]) / math.sqrt(3)


def gravity(index: SceneIndex, clock: Clock) -> SceneGravity:
    """Returns the gravity. A frame has the pull at its middle: exact for a ramp, and a step on a frame."""
    last = clock.beyond if is_animated(index.scene, *_GRAVITY) else clock.first
    frames = np.arange(clock.first, last + 1.0)
    values = values_of(index, _GRAVITY, frames + 0.5)
    return SceneGravity.of(
        clock.time(frames), np.where(values[:, 3:] >= 0.5, values[:, :3].round(_DIGITS), 0)
    )


def time_map(index: SceneIndex) -> TimeMap:
    """Returns the scene's frame rate with its Time Scale."""
    scale = _time_scale(index) if record(index.scene) else None
    is_normal = not scale or scale.steady_rate(-math.inf, math.inf) == 1
    return TimeMap(**vars(index.frame_rate), scale=None if is_normal else scale)


def _time_scale(index: SceneIndex) -> Warp:
    scene: Any = index.scene
    if is_animated(scene, TIME_SCALE):
        knots = _knots(index)
        inner = knots[:-1, None] + np.diff(knots)[:, None] * _GAUSS
        moments = np.concatenate([[knots[0] - 0.5], inner.ravel(), [knots[-1] + 0.5]])
        rates = values_of(index, [TIME_SCALE], moments)[:, 0].clip(STOPPED, MOST_SCALE)
    else:
        knots = np.array([float(scene.frame_start)])
        rates = np.full(2, max(plain(scene.playbake.time_scale), STOPPED))
    pairs = rates[1:-1].reshape(-1, 2)
    means = pairs.mean(axis=1)
    halves = (np.diff(pairs)[:, 0] * math.sqrt(3) / 2).clip(STOPPED - means, means - STOPPED)
    ends = np.column_stack([means - halves, means + halves]).clip(STOPPED)
    before, after = rates[[0, -1]].tolist()
    if after < _CRAWL:
        knots = np.append(knots, max(knots[-1], scene.frame_end) + _MARGIN)
        ends = np.vstack([ends, [after, after]])
        after = 1.0
    return Warp.of_rates(knots, ends, before, after)


def _knots(index: SceneIndex) -> Array:
    """Returns the frames between which the Time Scale is taken to be straight."""
    scene = index.scene
    whole = np.arange(scene.frame_start - _MARGIN, scene.frame_end + _MARGIN + 1.0)
    if _is_mixed(scene, TIME_SCALE):  # Each sample costs an evaluation of the whole scene.
        return whole[_MARGIN - 1 : 1 - _MARGIN]
    curve = _curves(scene).get((TIME_SCALE, 0))
    if not (curve and curve.keyframe_points) or curve.modifiers:
        return whole
    points = keys.read(curve)
    keyed = index.frame_rate.from_key_time(points["co"][:, 0].astype(float))
    is_straight = curve.extrapolation == "CONSTANT"
    is_bent = np.array([not is_straight, *(points["interpolation"][:-1] > keys.LINEAR), not is_straight])
    whole = whole[is_bent[keyed.searchsorted(whole)] & (keys.gaps(whole, keyed) > KEY_GAP)]
    return np.union1d(keyed, whole)


def is_animated(scene: Any, *paths: str) -> bool:
    driven = {curve.data_path for curve in drivers_of(scene)}
    return not (driven | nla.animated_paths(scene.animation_data)).isdisjoint(paths)


def _is_mixed(scene: Any, *paths: str) -> bool:
    """Returns whether only Blender can tell some values, since drivers or the NLA may have a part in them."""
    data = scene.animation_data
    is_driven = any(curve.data_path in paths for curve in drivers_of(scene))
    return is_animated(scene, *paths) and bool(is_driven or data.nla_tracks or nla.blends(data))


def _curves(scene: Any) -> dict[tuple[str, int], Any]:
    """Returns the curves of the scene's action that play."""
    clip = clip_of(scene.animation_data)
    return {
        channel: curve
        for channel, curve in (clip.by_channel().items() if clip else ())
        if not keys.is_muted(curve) and (curve.keyframe_points or curve.modifiers or curve.sampled_points)
    }


def values_of(index: SceneIndex, paths: Sequence[str], frames: Array) -> Array:
    """Returns a row for each frame, with the numbers of the given properties side by side."""
    scene = index.scene

    def row(shown: Any) -> list[float]:
        return [number for path in paths for number in channels.get(shown, path) or ()]

    if _is_mixed(scene, *paths):
        with playhead_kept(scene, index.view_layer):
            graphs = map(Stage(scene, index.view_layer, {}, None).show, frames)
            return np.array([row(graph.scene_eval) for graph in graphs], float)
    values = np.array([row(scene)] * len(frames), float)
    columns = [(path, axis) for path in paths for axis, _ in enumerate(channels.get(scene, path) or ())]
    times = index.frame_rate.to_key_time(frames).tolist()
    for channel, curve in _curves(scene).items():
        if channel in columns:
            values[:, columns.index(channel)] = [*map(curve.evaluate, times)]
    return values
