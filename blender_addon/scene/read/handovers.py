"""Finds the rigid body settings that would spoil the handover of a thrown object to Blender's solver."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...motion.causes import Notice
from ...motion.causes.throw import HandoverFails, Hitch
from ...motion.core.notes import Handover
from ...motion.core.time_map import Clock
from ...motion.finishing.result import SimResult
from ..animation.timing import frame_rate
from ..records import record
from ..retiming.rates import WORLD_SPEED
from ..retiming.world import may_pace
from ..survey.index import SceneIndex
from .scene_values import values_of

_RANGE = {"frame_start": 1, "frame_end": 250}  # The range of a new world's cache, whatever the scene's is.
_SAME = 0.01  # Speeds that differ by less than this look alike.


def holder(scene: Any, name: str) -> Any:
    """Returns the struct that has the rigid body world's setting `name`."""
    return scene.rigidbody_world.point_cache if name in _RANGE else scene.rigidbody_world


def changes(scene: Any) -> dict[str, list[int]]:
    """Returns the world's settings that bakes have changed, each with its old and its new value."""
    entry = record(scene)
    return json.loads(entry.world_changes) if entry and entry.world_changes else {}


def adjustable(scene: Any) -> set[str]:
    """Returns the world's settings that a bake may change, which are those that the user has not."""
    if scene.rigidbody_world.point_cache.is_baked:
        return set()
    expected = _RANGE | {name: value for name, (_, value) in changes(scene).items()}
    found = {name for name, value in expected.items() if getattr(holder(scene, name), name) == value}
    return found if found.issuperset(_RANGE) or changes(scene) else set()


def cache_range(scene: Any) -> dict[str, int]:
    """Returns the ends of the cache that a bake sets. The solver counts from one, and stops at the other."""
    wanted = scene.frame_start, max(scene.frame_end, _RANGE["frame_end"])
    return {name: frame for name, frame in zip(_RANGE, wanted, strict=True) if name in adjustable(scene)}


def problems(index: SceneIndex, result: SimResult) -> Iterator[Notice]:
    """Yields warnings about handovers, once for all the shots of one model."""
    by_model: dict[str, list[Handover]] = {}
    for outcome in result.outcomes.values():
        if handover := outcome.get(Handover):
            by_model.setdefault(outcome.actor.model, []).append(handover)
    for name, handovers in by_model.items():
        causes = *_of_world(index.scene, handovers), *_of_bodies(index, index.objects[name], handovers)
        if _is_out_of_step(index, result.clock, min(handover.frame for handover in handovers)):
            causes += (HandoverFails(Hitch.OTHER_SPEED),)
        yield from (Notice(name, cause) for cause in causes)


def _is_out_of_step(index: SceneIndex, clock: Clock, since: int) -> bool:
    """Returns whether the solver runs at another speed than the Time Scale on some frame after a handover."""
    if not clock.scale or may_pace(index.scene):
        return False
    frames = np.arange(since, clock.last + 1.0)
    return not np.allclose(
        values_of(index, [WORLD_SPEED], frames)[:, 0], clock.scale.rates(frames), atol=_SAME
    )


def _of_world(scene: Any, handovers: list[Handover]) -> Iterator[HandoverFails]:
    frames = [handover.frame for handover in handovers]
    if min(frames) <= scene.frame_start:
        yield HandoverFails(Hitch.BEFORE_SCENE, str(scene.frame_start))
    if frame_rate(scene).stretch != 1:
        yield HandoverFails(Hitch.STRETCHED)
    if not (world := scene.rigidbody_world):
        return
    if world.point_cache.is_baked:
        yield HandoverFails(Hitch.BAKED_CACHE)
    if not world.enabled:
        yield HandoverFails(Hitch.WORLD_OFF)
    first = min(frames) - 1
    last = max(frames) + 2
    start, end = (cache_range(scene).get(name, getattr(world.point_cache, name)) for name in _RANGE)
    if start > first or end < last:
        yield HandoverFails(Hitch.OUT_OF_RANGE, f"{first} to {max(last, scene.frame_end)}")
    elif start < scene.frame_start <= first and not world.point_cache.is_baked:
        yield HandoverFails(Hitch.EARLY_CACHE, str(scene.frame_start))
    needed = max(handover.substeps for handover in handovers)
    if world.substeps_per_frame < needed and "substeps_per_frame" not in adjustable(scene):
        yield HandoverFails(Hitch.FEW_SUBSTEPS, str(needed))


def _of_bodies(index: SceneIndex, obj: Any, handovers: list[Handover]) -> Iterator[HandoverFails]:
    if obj.rigid_body and not (obj.rigid_body.type == "ACTIVE" and obj.rigid_body.enabled):
        yield HandoverFails(Hitch.NOT_DYNAMIC)
    for name in dict.fromkeys(name for handover in handovers for name in handover.obstacles):
        # A simpler parent or child often is the collider for the object that is seen.
        kin = index.hierarchy.descendants(name).union(index.hierarchy.ancestors(name)) & index.objects.keys()
        if not any(index.objects[relative].rigid_body for relative in kin - {obj.name_full}):
            yield HandoverFails(Hitch.NOT_RIGID, name)
