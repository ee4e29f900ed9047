"""What in the user's rigid body settings would spoil a handover."""

from collections.abc import Iterator
from typing import Any

from ...motion.causes import Notice
from ...motion.causes.throw import HandoverFails, Hitch
from ...motion.core.events import Handover
from ...motion.run.result import SimResult
from .index import SceneIndex


def hitches(index: SceneIndex, result: SimResult) -> Iterator[Notice]:
    """They are said once for all the shots of one model."""
    by_model: dict[str, list[Handover]] = {}
    for outcome in result.outcomes.values():
        if outcome.handover:
            by_model.setdefault(outcome.actor.model, []).append(outcome.handover)
    for name, handovers in by_model.items():
        causes = *_of_world(index.scene, handovers), *_of_bodies(index, index.objects[name], handovers)
        yield from (Notice(name, cause) for cause in causes)


def _of_world(scene: Any, handovers: list[Handover]) -> Iterator[HandoverFails]:
    if min(each.frame for each in handovers) <= scene.frame_start:
        yield HandoverFails(Hitch.BEFORE_SCENE, str(scene.frame_start))
    if not (world := scene.rigidbody_world):
        return
    if world.point_cache.is_baked:
        yield HandoverFails(Hitch.BAKED_CACHE)
    if not world.enabled:
        yield HandoverFails(Hitch.WORLD_OFF)
    first, last = min(each.frame for each in handovers) - 1, max(each.frame for each in handovers) + 2
    if world.point_cache.frame_start > first or world.point_cache.frame_end < last:
        yield HandoverFails(Hitch.OUT_OF_RANGE, f"{first} to {max(last, scene.frame_end)}")
    if world.substeps_per_frame < (needed := max(each.substeps for each in handovers)):
        yield HandoverFails(Hitch.FEW_SUBSTEPS, str(needed))


def _of_bodies(index: SceneIndex, obj: Any, handovers: list[Handover]) -> Iterator[HandoverFails]:
    if obj.rigid_body and not (obj.rigid_body.type == "ACTIVE" and obj.rigid_body.enabled):
        yield HandoverFails(Hitch.NOT_DYNAMIC)
    for name in dict.fromkeys(name for each in handovers for name in each.obstacles):
        # A simpler parent or child often stands in for what is seen.
        kin = index.hierarchy.descendants(name).union(index.hierarchy.ancestors(name)) & index.objects.keys()
        if not any(index.objects[each].rigid_body for each in kin - {obj.name_full}):
            yield HandoverFails(Hitch.NOT_RIGID, name)
