"""The stage: where objects are evaluated frame by frame, as they would be without any bake.

A stage is a temporary scene that links only the objects that are asked for, so the rest of the file costs
nothing, and no edit that the user has not keyed yet is thrown away. An object that must be changed for that
has a copy as its stand-in. Physics runs only in the scene itself, which then serves as the stage.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

import bpy

from ...motion.tolerances import INSTANT
from ..animation import channels, curves, keys
from ..animation.actions import Clip, switch
from ..animation.nla import animated_paths
from ..animation.unbake import unbake
from ..app import frame_handlers_muted
from ..links import links, parenting, redirect
from ..records import record
from ..survey.dependencies import Dependencies, drivers_of
from ..survey.index import SceneIndex
from ..transaction import Transaction

Animator = Callable[[bpy.types.Object, Clip | None, Transaction], object]
RENDER_SETTINGS = (
    *("fps", "fps_base", "frame_map_old", "frame_map_new"),
    *("use_simplify", "simplify_subdivision", "simplify_child_particles", "simplify_volumes"),
)
"""The settings in `scene.render` that change how objects are evaluated."""


class Stage:
    def __init__(
        self, scene: Any, view_layer: Any, stand_ins: Mapping[Any, Any], transaction: Transaction | None
    ) -> None:
        self._scene = scene
        self._view_layer = view_layer
        self._stand_ins = stand_ins
        self._transaction = transaction
        self.is_temporary = transaction is not None

    def stand_in(self, obj: bpy.types.Object) -> bpy.types.Object:
        return self._stand_ins.get(obj, obj)

    def space_of(self, obj: bpy.types.Object) -> bpy.types.Object | None:
        """Returns an empty parented as an object is, or `None` under constraints or in the user's scene."""
        if not self._transaction or any(constraint.enabled for constraint in self.stand_in(obj).constraints):
            return None
        empty = self._transaction.new(bpy.data.objects.new("Playbake", None))
        empty.parent = self.stand_in(obj.parent)  # type: ignore[arg-type]
        for name, value in parenting(obj).items():
            setattr(empty, name, value)
        self._scene.collection.objects.link(empty)
        return empty

    def show(self, frame: float) -> bpy.types.Depsgraph:
        """Evaluates the stage on a frame, and returns its depsgraph."""
        _go(self._scene, frame)
        return self._view_layer.depsgraph


def _go(scene: Any, frame: float) -> None:
    whole = math.floor(frame + INSTANT)
    with frame_handlers_muted():
        scene.frame_set(whole, subframe=max(frame - whole, 0))


def temporary_scene(like: bpy.types.Scene, transaction: Transaction) -> Any:
    scene: Any = transaction.new(bpy.data.scenes.new("Playbake"))
    scene.frame_start = like.frame_start
    scene.frame_end = like.frame_end
    for name in RENDER_SETTINGS:
        # Setting Simplify, even to what it is, has Blender evaluate the whole file again.
        value = getattr(like.render, name)
        if getattr(scene.render, name) != value:
            setattr(scene.render, name, value)
    return scene


@contextmanager
def stage(
    index: SceneIndex, dependencies: Dependencies, objects: Iterable[Any], animators: Mapping[str, Animator]
) -> Iterator[Stage]:
    """Sets up a stage for the objects. `animators` add animation to the stand-ins of those that they name."""
    objects = list(objects)
    if any(map(dependencies.needs_scene, objects)):
        with _suspended(index, dependencies, dependencies.needing_unbake(objects), objects, animators):
            yield Stage(index.scene, index.view_layer, {}, None)
        return
    with Transaction(trial=True) as transaction:
        scene = temporary_scene(index.scene, transaction)
        animated = index.hierarchy.all_descendants(animators)
        copies: dict[Any, Any] = {}
        pending = list(objects)
        while pending:
            obj = pending.pop()
            if obj not in copies and (obj.name_full in animated or dependencies.needs_copy(obj)):
                animator = animators.get(obj.name_full)
                copies[obj] = _stand_in(obj, index, animator, dependencies.is_played(obj), transaction)
                pending += [block for _, _, block in links(obj) if isinstance(block, bpy.types.Object)]
        for copy in copies.values():
            redirect(copy, copies)
        for obj in dict.fromkeys([*(copies.get(obj, obj) for obj in objects), *copies.values()]):
            scene.collection.objects.link(obj)
        buried = dependencies.needing_unbake(objects, buried=True)
        with _suspended(index, dependencies, buried, (), animators) if buried else nullcontext():
            yield Stage(scene, scene.view_layers[0], copies, transaction)


@contextmanager
def _suspended(
    index: SceneIndex,
    dependencies: Dependencies,
    altered: list[Any],
    sampled: Iterable[Any],
    animators: Mapping[str, Animator],
) -> Iterator[None]:
    """Takes the bakes off the scene's own `altered` objects for a while, since no copy can stand in."""
    scene = index.scene
    is_stale = bool(altered) and any(map(dependencies.is_simulated, sampled))
    with playhead_kept(scene, index.view_layer):
        playhead = scene.frame_current
        try:
            with Transaction(trial=True) as transaction:
                for obj in altered:
                    active = _strip_down(obj, obj, index, dependencies.is_played(obj), transaction)
                    if dependencies.is_played(obj):
                        animators[obj.name_full](obj, active, transaction)
                        for path in animated_paths(obj.animation_data):  # Playing overwrites their values.
                            transaction.on_failure(channels.put, obj, path, channels.get(obj, path))
                forget_physics(scene, is_stale)
                yield
        finally:
            forget_physics(scene, is_stale)
            # The physics caches were filled without the bakes, and can be filled again only in order.
            if is_stale:
                for frame in range(scene.frame_start, playhead):
                    _go(scene, frame)


def forget_physics(scene: Any, is_stale: bool) -> None:
    """Empties the rigid body cache if `is_stale`, by setting a property of the world to its own value."""
    if is_stale and (world := scene.rigidbody_world):
        world.time_scale = world.time_scale


def _stand_in(
    obj: Any, index: SceneIndex, animator: Animator | None, is_played: bool, transaction: Transaction
) -> bpy.types.Object:
    copy = transaction.copy(obj)
    copy.hide_viewport = False
    copy.driver_remove("hide_viewport")
    for curve in drivers_of(copy):
        curve.driver.is_valid = curve.is_valid = True  # A driver may have failed on what only a bake adds.
    active = _strip_down(obj, copy, index, is_played, transaction)
    if animator:
        animator(copy, active, transaction)
    return copy


def _strip_down(
    obj: Any, copy: Any, index: SceneIndex, is_played: bool, transaction: Transaction
) -> Clip | None:
    """Takes from `copy`, which may be `obj` itself, all that no simulation counts. Returns its clip.

    An object that `is_played` as its bake will be keeps the layers that add to that.
    """
    original = index.original(obj)
    name = obj.name_full
    for track in () if is_played else original.additive_tracks:
        transaction.set(
            copy.animation_data.nla_tracks[obj.animation_data.nla_tracks[:].index(track)], "mute", True
        )
    active = unbake(original, copy, transaction)
    unwanted = ["hide_viewport", *(original.layered_paths if original.is_layered and not is_played else ())]
    settings = record(obj)
    # A rigid body that a bake made must not push anything.
    if copy.rigid_body and settings and (settings.given_mass or settings.is_generated):
        nowhere: list[float] = [False] * len(copy.rigid_body.collision_collections)
        channels.change(copy, "rigid_body.collision_collections", nowhere, transaction)
    holders = {holder.name for holder in index.holders.get(name, ())}
    for constraint in copy.constraints if name in index.keyed else ():
        if constraint.name not in holders:
            transaction.set(constraint, "enabled", False)
            unwanted.append(constraint.path_from_id())
    held = index.held_influences(name)
    if active and active.animates(*unwanted, *held):
        kept = (curve for curve in active.curves if not curve.data_path.startswith(tuple(unwanted)))
        active = curves.clip_from(kept, "Playbake", transaction)
        switch(copy, active, transaction)
        for curve in (curve for curve in active.curves if curve.data_path in held and curve.keyframe_points):
            window = -math.inf, index.frame_rate.to_key_time(held[curve.data_path])
            keys.write(curve, keys.cut(keys.read(curve), window, keys.CONSTANT))
            curve.extrapolation = "CONSTANT"
    return active


@contextmanager
def playhead_kept(scene: Any, view_layer: Any) -> Iterator[None]:
    """Puts back the playhead, and the edits to animated properties that moving it throws away."""
    shown = {
        (block, path): channels.get(block, path)
        for block in (evaluated.original for evaluated in view_layer.depsgraph.ids)
        for path in animated_paths(getattr(block, "animation_data", None))
    }
    frame = scene.frame_float
    try:
        yield
    finally:
        _go(scene, frame)
        for (block, path), value in shown.items():
            if channels.get(block, path) != value:
                channels.put(block, path, value)
