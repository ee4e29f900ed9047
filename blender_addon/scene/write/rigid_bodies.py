"""Gives rigid bodies to what a bake hands over to Blender's solver, and a world to a scene that has none.

What the user has set up is left as it is. What a bake set up lasts through the next one, edits and all.
"""

from collections.abc import Collection
from typing import Any

import bpy

from ...motion.core.events import Handover
from ..animation.edits import differs
from ..read.stage import forget_physics
from ..records import record
from ..transaction import Transaction

_SUBSTEPS = 30  # With Blender's 10, a fast stone passes through crates.


def _joined(_key: None, _transaction: Transaction) -> list[Any]:
    """The objects that this bake hands over."""
    return []


def join(obj: Any, handover: Handover, scene: Any, transaction: Transaction) -> None:
    if world := transaction.once(_new_world, scene):
        world.substeps_per_frame = max(world.substeps_per_frame, _SUBSTEPS, handover.substeps)
    bodies, settings, is_new = _bodies(scene, transaction), obj.playbake, not obj.rigid_body
    transaction.once(_joined, None).append(obj)
    if obj not in bodies.all_objects.values():
        bodies.objects.link(obj)
        transaction.on_failure(_strip if is_new else _unlink, obj, scene)
    if is_new:
        obj.rigid_body.collision_shape = "SPHERE" if handover.is_round else "CONVEX_HULL"
        obj.rigid_body.kinematic = True
    if (is_new or settings.given_mass) and differs(settings.given_mass, handover.mass):
        transaction.set(obj.rigid_body, "mass", handover.mass)
        transaction.set(settings, "given_mass", handover.mass)


def _new_world(scene: Any, transaction: Transaction) -> Any:
    """`None` for a scene that has one."""
    if scene.rigidbody_world:
        return None
    _run(bpy.ops.rigidbody.world_add, scene)
    transaction.on_failure(lambda: _run(bpy.ops.rigidbody.world_remove, scene))
    transaction.set(scene.playbake, "has_made_world", True)
    cache = scene.rigidbody_world.point_cache
    cache.frame_start, cache.frame_end = min(scene.frame_start, 1), max(scene.frame_end, cache.frame_end)
    return scene.rigidbody_world


def _bodies(scene: Any, transaction: Transaction) -> Any:
    """The collection of the scene's rigid body world."""
    if not scene.rigidbody_world.collection:
        made = transaction.new(bpy.data.collections.new("RigidBodyWorld"))
        transaction.set(scene.rigidbody_world, "collection", made)
        transaction.set(scene.playbake, "made_bodies", made)
    return scene.rigidbody_world.collection


def release(scene: Any, objects: Collection[Any], deleted: Collection[Any], transaction: Transaction) -> None:
    """Takes back what was set up for some objects, unless they are handed over again."""
    given = [obj for obj in objects if (settings := record(obj)) and settings.given_mass and not obj.library]
    transaction.on_success(_settle, scene, given, set(deleted), transaction)


def _settle(scene: Any, given: list[Any], deleted: set[Any], transaction: Transaction) -> None:
    joined, world = transaction.once(_joined, None), scene.rigidbody_world
    for obj in set(given).difference(joined):
        _strip(obj, scene)
        obj.playbake.property_unset("given_mass")
    if not world:
        return
    bodies = world.collection
    for obj in (each for each in joined if each.playbake.given_mass and each in bodies.objects.values()):
        _unlink(obj, scene)  # The solver's result depends on the order of its bodies.
        bodies.objects.link(obj)
    forget_physics(scene, bool(joined or given))
    is_used = bodies and (bodies.children or any(obj.users_scene for obj in set(bodies.objects) - deleted))
    if (entry := record(scene)) and not is_used and not world.constraints:
        if entry.made_bodies and entry.made_bodies == bodies:
            entry.made_bodies = None
            transaction.delete(bodies)
        if entry.has_made_world:
            entry.has_made_world = False
            _run(bpy.ops.rigidbody.world_remove, scene)


def _unlink(obj: Any, scene: Any) -> None:
    scene.rigidbody_world.collection.objects.unlink(obj)


def _strip(obj: Any, scene: Any) -> None:
    """Only an operator takes a rigid body off, and not off an object that is hidden or excluded."""
    if obj.rigid_body:
        was_hidden, obj.hide_viewport = obj.hide_viewport, False
        scene.collection.children.link(shown := bpy.data.collections.new("Playbake"))
        shown.objects.link(obj)
        scene.view_layers[0].update()
        _run(bpy.ops.rigidbody.object_remove, scene, object=obj, active_object=obj)
        bpy.data.collections.remove(shown)
        obj.hide_viewport = was_hidden


def _run(operator: Any, scene: Any, **more: Any) -> None:
    with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0], **more):
        operator()
