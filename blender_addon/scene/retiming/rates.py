"""Keys the settings that tell how fast something runs: a Time Scale, a world's Speed, a particle's step."""

from typing import Any

import bpy
import numpy as np

from ...motion.core.time_map import Clock
from ..animation import channels, curves, keys
from ..animation.actions import clip_of
from .fcurves import CurveMover
from .moves import Respeed, moved

WORLD_SPEED = "rigidbody_world.time_scale"
PARTICLE_SPEED = "time_tweak"


def curve_of(block: Any, path: str) -> Any:
    clip = clip_of(block.animation_data)
    return clip.by_channel().get((path, 0)) if clip else None


def _new_curve(block: Any, path: str, frame: float) -> Any:
    """Keys a setting at its present value, which makes any action and slot that the block needs."""
    block.keyframe_insert(path, frame=frame)
    return curve_of(block, path)


def _remove_curve(block: Any, path: str) -> None:
    """Removes a setting's keys, and then the block's action and animation data if nothing is left in them."""
    data = block.animation_data
    if clip := clip_of(data):
        curves.remove(clip, (path, 0))
        if not clip.curves and len(getattr(clip.action, "slots", ())) <= 1:
            data.action = None
            if not clip.action.users:
                bpy.data.actions.remove(clip.action)
    if data and not (data.action or data.nla_tracks or data.drivers):
        block.animation_data_clear()


def multiply(block: Any, path: str, mover: CurveMover) -> None:
    """Gives a rate that has no keys yet the keys that multiply it by the speed of a move."""
    if isinstance(mover.move, Respeed) and not curve_of(block, path):
        mover.transaction.on_failure(channels.put, block, path, channels.get(block, path))
        mover.transaction.on_failure(_remove_curve, block, path)
        curve = _new_curve(block, path, mover.move.start)
        curve.keyframe_points[0].interpolation = "LINEAR"
        mover.apply(curve, is_rate=True)


def move_particles(settings: Any, mover: CurveMover) -> None:
    """Moves the emission of some particles. They all get the life of one that is born halfway through it."""
    old = settings.frame_start, settings.frame_end
    middle = sum(old) / 2
    start, end, born, dies = moved(mover.move, *old, middle, middle + settings.lifetime)
    mover.transaction.on_failure(set_emission, settings, *old)
    set_emission(settings, start, end)
    if isinstance(mover.move, Respeed) and mover.move.warp.steady_rate(start, end + dies - born) != 1:
        mover.transaction.set(settings, "lifetime", dies - born)
        multiply(settings, PARTICLE_SPEED, mover)


def set_emission(settings: Any, start: float, end: float) -> None:
    settings.frame_start = start
    settings.frame_end = end
    settings.frame_start = start  # Blender keeps the two in order, so setting one can move the other.


def is_paced(scene: Any) -> bool:
    """Returns whether a bake has keyed the Speed of the scene's rigid body world."""
    curve = curve_of(scene, WORLD_SPEED)
    return bool(curve) and all(key.type == "GENERATED" for key in curve.keyframe_points)


def may_pace(scene: Any) -> bool:
    """Returns whether a bake made the rigid body world, or will, and the user has left its Speed alone."""
    if not (world := scene.rigidbody_world):
        return True
    is_unset = not curve_of(scene, WORLD_SPEED) and world.time_scale == 1
    return scene.playbake.has_made_world and (is_unset or is_paced(scene))


def pace_world(scene: Any, clock: Clock | None) -> None:
    """Keys the Speed of a bake's rigid body world by a clock's Time Scale, or takes such keys off.

    The solver steps to a frame by the Speed on that frame, so that is the mean of the frame before.
    """
    if clock and clock.scale and may_pace(scene):
        frames = np.arange(scene.frame_start, clock.last + 1.0)
        speeds = (clock.to_unscaled(frames) - clock.to_unscaled(frames - 1)).astype(np.float32)
        changes = np.diff(speeds, prepend=np.nan) != 0
        curve = curve_of(scene, WORLD_SPEED) or _new_curve(scene, WORLD_SPEED, frames[0])
        keys.write(curve, keys.generated(frames[changes], speeds[changes], keys.CONSTANT))
    elif is_paced(scene):
        _remove_curve(scene, WORLD_SPEED)
        if scene.rigidbody_world:
            scene.rigidbody_world.time_scale = 1
