"""Has a rigid body world that a bake made run by the Time Scale, with Generated keys on its Speed."""

from typing import Any

import numpy as np

from ...motion.core.time_map import Clock
from ..animation import keys
from .rates import WORLD_SPEED, curve_of, new_curve, remove_curve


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
        curve = curve_of(scene, WORLD_SPEED) or new_curve(scene, WORLD_SPEED, frames[0])
        keys.write(curve, keys.generated(frames[changes], speeds[changes], keys.CONSTANT))
    elif is_paced(scene):
        remove_curve(scene, WORLD_SPEED)
        if scene.rigidbody_world:
            scene.rigidbody_world.time_scale = 1
