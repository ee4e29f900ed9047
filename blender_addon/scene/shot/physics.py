"""Moves what Blender simulates: particles, and the rigid body world."""

from typing import Any

from ..read import handovers
from ..read.stage import forget_physics
from ..retiming import rates
from ..retiming.fcurves import CurveMover
from ..retiming.moves import Move, Respeed, new_whole_frame
from ..retiming.world import may_pace
from ..write.rigid_bodies import fit_cache


def may_differ(start: float, move: Move) -> bool:
    """Returns whether a simulation that begins on a frame is changed by a move, and not only shifted."""
    return isinstance(move, Respeed) or start < move.start


def move_world(scene: Any, move: Move, mover: CurveMover) -> None:
    """Moves the cache of a rigid body world, and keys its Speed. The scene's range must have moved."""
    is_ours = may_pace(scene)
    cache = scene.rigidbody_world.point_cache
    if is_ours and handovers.cache_range(scene):
        fit_cache(scene, mover.transaction)
    else:
        ends = [new_whole_frame(move, frame) for frame in (cache.frame_start, cache.frame_end)]
        mover.transaction.set_range(cache, "frame_start", "frame_end", ends)
    rates.multiply(scene, rates.WORLD_SPEED, mover)
    curve = rates.curve_of(scene, rates.WORLD_SPEED)
    for key in curve.keyframe_points if curve and is_ours else ():
        key.type = "GENERATED"
    forget_physics(scene, is_stale=True)
