"""Reads the scene's gravity over time."""

from typing import Any

import numpy as np

from ...motion.core.scene_gravity import SceneGravity
from ...motion.core.time_map import Clock
from ...motion.numeric.vectors import Array
from ..animation import keys, nla
from ..animation.actions import clip_of
from ..survey.dependencies import drivers_of
from ..survey.index import SceneIndex
from .stage import Stage, playhead_kept

_PATHS = {"gravity", "use_gravity"}
_DIGITS = 6  # Rounding to this many decimals turns Blender's 32-bit 9.81 into the 9.81 that was typed.


def read(index: SceneIndex, clock: Clock) -> SceneGravity:
    """Returns the gravity. A frame has the pull at its middle: exact for a ramp, and a step on a frame."""
    scene: Any = index.scene
    data = scene.animation_data
    driven = {curve.data_path for curve in drivers_of(scene)}
    is_animated = not _PATHS.isdisjoint(driven | nla.animated_paths(data))
    frames = np.arange(clock.first, (clock.beyond if is_animated else clock.first) + 1.0)
    if is_animated and (_PATHS & driven or data.nla_tracks or nla.blends(data)):
        with playhead_kept(scene, index.view_layer):
            graphs = map(Stage(scene, index.view_layer, {}, None).show, frames + 0.5)
            values = np.array([_values(graph.scene_eval) for graph in graphs])
    else:
        values = _keyed(scene, clock.to_key_time(frames + 0.5))
    return SceneGravity.of(
        clock.time(frames), np.where(values[:, 3:] >= 0.5, values[:, :3].round(_DIGITS), 0)
    )


def _values(scene: Any) -> list[float]:
    return [*scene.gravity, scene.use_gravity]


def _keyed(scene: Any, frames: Array) -> Array:
    """Returns `_values` at the given frames from the scene's own curves, with no evaluation."""
    values = np.array([_values(scene)] * len(frames), float)
    clip = clip_of(scene.animation_data)
    for (path, axis), curve in clip.by_channel().items() if clip else ():
        if path in _PATHS and not keys.is_muted(curve) and (curve.keyframe_points or curve.modifiers):
            values[:, axis if path == "gravity" else 3] = [*map(curve.evaluate, frames.tolist())]
    return values
