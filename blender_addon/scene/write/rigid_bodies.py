"""Adds rigid bodies to the objects that a bake hands over to Blender's solver, and a world if there is none.

The user's own setup is left as it is, except for a cache range that is still Blender's default.
A bake's setup lasts through the next bake, with any edits.
"""

import json
from collections.abc import Collection
from functools import partial
from typing import Any

import bpy

from ...motion.core.notes import Handover
from ...motion.core.output import ANIMATED
from ..animation.edits import differs
from ..generated.claims import is_tuned_body
from ..generated.inventory import bake_of, baseline, update_baseline
from ..read import handovers
from ..read.stage import forget_physics
from ..records import record
from ..retiming.world import pace_world
from ..structs import plain, properties
from ..transaction import Transaction

_SUBSTEPS = 30  # With Blender's 10, a fast stone passes through crates.


def _joined(_key: None, _transaction: Transaction) -> list[Any]:
    """Returns the list of the objects that this bake hands over, for `Transaction.once`."""
    return []


def _members(bodies: Any, _transaction: Transaction) -> set[Any]:
    return set(bodies.all_objects)


def join(obj: Any, handover: Handover, scene: Any, transaction: Transaction) -> None:
    world = transaction.once(_world, scene)
    if world.substeps_per_frame < handover.substeps and "substeps_per_frame" in handovers.adjustable(scene):
        _adjust(scene, "substeps_per_frame", handover.substeps, transaction)
    bodies = _bodies(scene, transaction)
    settings = obj.playbake
    is_new = not obj.rigid_body
    transaction.once(_joined, None).append(obj)
    # A copy of a rigid body joins the world as it is made.
    is_copied = transaction.is_new(obj) and not is_new and obj.name in bodies.objects
    if not is_copied and obj not in transaction.once(_members, bodies):
        bodies.objects.link(obj)
        if not transaction.is_new(obj):
            transaction.on_failure(partial(_strip, [obj]) if is_new else partial(_unlink, obj), scene)
    if is_new:
        obj.rigid_body.collision_shape = "SPHERE" if handover.is_round else "CONVEX_HULL"
        obj.rigid_body.kinematic = True
        _bring_back(obj, transaction)
    if (is_new or settings.given_mass) and differs(settings.given_mass, handover.mass):
        transaction.set(obj.rigid_body, "mass", handover.mass)
        transaction.set(settings, "given_mass", handover.mass)


def _world(scene: Any, transaction: Transaction) -> Any:
    """Returns the scene's rigid body world. Its cache covers the scene, unless the user has set the range."""
    if not scene.rigidbody_world:
        _run(bpy.ops.rigidbody.world_add, scene)
        transaction.on_failure(lambda: _run(bpy.ops.rigidbody.world_remove, scene))
        transaction.set(scene.playbake, "has_made_world", True)
        transaction.set(scene.playbake, "world_changes", "")
        _adjust(scene, "substeps_per_frame", _SUBSTEPS, transaction)
    fit_cache(scene, transaction)
    return scene.rigidbody_world


def fit_cache(scene: Any, transaction: Transaction) -> None:
    for name, frame in reversed(handovers.cache_range(scene).items()):
        _adjust(scene, name, frame, transaction)


def _adjust(scene: Any, name: str, value: int, transaction: Transaction) -> None:
    """Changes a setting of the world, and notes what it was for Clear."""
    holder = handovers.holder(scene, name)
    changes = handovers.changes(scene)
    if getattr(holder, name) != value:
        changes[name] = [changes.get(name, [getattr(holder, name)])[0], value]
        transaction.set(holder, name, value)
        transaction.set(scene.playbake, "world_changes", json.dumps(changes))


def _bodies(scene: Any, transaction: Transaction) -> Any:
    """Returns the collection of the scene's rigid body world."""
    if not scene.rigidbody_world.collection:
        made = transaction.new(bpy.data.collections.new("RigidBodyWorld"))
        transaction.set(scene.rigidbody_world, "collection", made)
        transaction.set(scene.playbake, "made_bodies", made)
    return scene.rigidbody_world.collection


def release(scene: Any, objects: Collection[Any], transaction: Transaction) -> None:
    """Removes the rigid bodies that bakes added to the objects, unless this bake hands them over again."""
    bodies = [obj for obj in objects if _was_given(obj) and not obj.library]
    transaction.on_success(_settle, scene, bodies, transaction)


def _was_given(obj: Any) -> bool:
    return bool((settings := record(obj)) and settings.given_mass)


def _settle(scene: Any, set_up: list[Any], transaction: Transaction) -> None:
    joined = transaction.once(_joined, None)
    leaving = [obj for obj in set(set_up).difference(joined) if not transaction.is_deleted(obj)]
    for obj in leaving:
        if obj.rigid_body and is_tuned_body(obj):
            _set_aside(obj)
    _strip(leaving, scene)
    for obj in leaving:
        obj.playbake.property_unset("given_mass")
    if not scene.rigidbody_world:
        return
    bodies = scene.rigidbody_world.collection
    staying = [obj for obj in bodies.objects if not transaction.is_deleted(obj)] if bodies else []
    _sort(bodies, [obj for obj in joined if obj.playbake.given_mass])
    forget_physics(scene, bool(joined or set_up))
    if not (entry := record(scene)):
        return
    if not (joined or any(map(_is_handed_over, staying))):
        pace_world(scene, None)
        if not entry.has_made_world:
            _restore_world(scene)
    if not any(obj.users_scene for obj in staying) and not _is_world_edited(scene):
        _remove_world(scene, transaction)


def _restore_world(scene: Any) -> None:
    """Takes back a bake's changes to the user's world, except those that the user has changed again."""
    for name, (before, value) in handovers.changes(scene).items():
        holder = handovers.holder(scene, name)
        if getattr(holder, name) == value:
            setattr(holder, name, before)
    scene.playbake.world_changes = ""


def _remove_world(scene: Any, transaction: Transaction) -> None:
    """Removes the world and its collection, where a bake made them."""
    entry = scene.playbake
    if entry.made_bodies and entry.made_bodies == scene.rigidbody_world.collection:
        transaction.delete(entry.made_bodies)
        entry.made_bodies = None
    if entry.has_made_world:
        entry.has_made_world = False
        entry.world_changes = ""
        _run(bpy.ops.rigidbody.world_remove, scene)


def _is_world_edited(scene: Any) -> bool:
    world = scene.rigidbody_world
    if world.constraints or (world.collection and world.collection.children):
        return True
    changes = handovers.changes(scene).items()
    is_set = any(getattr(handovers.holder(scene, name), name) != value for name, (_, value) in changes)
    return is_set or (world.time_scale, world.solver_iterations, world.use_split_impulse) != (1, 10, False)


def _set_aside(obj: Any) -> None:
    """Records the user's settings on a body that a bake added, for the object's next body."""
    names = (prop.identifier for prop in properties(obj.rigid_body) if prop.identifier != "kinematic")
    settings = {name: plain(getattr(obj.rigid_body, name), repr) for name in names}
    update_baseline(obj, body=settings, mass=obj.playbake.given_mass)


def _bring_back(obj: Any, transaction: Transaction) -> None:
    noted = baseline(obj)
    if settings := noted.pop("body", None):
        for name in settings.keys() & obj.rigid_body.bl_rna.properties.keys():
            setattr(obj.rigid_body, name, settings[name])
        transaction.set(obj.playbake, "given_mass", noted.pop("mass"))
        transaction.set(obj.playbake, "given", json.dumps(noted))


def _is_handed_over(obj: Any) -> bool:
    return bool((bake := bake_of(obj)) and bake.animates(ANIMATED))


def _sort(bodies: Any, last: list[Any]) -> None:
    """Puts the given objects last, since the solver's result depends on the order of its bodies."""
    members = list(bodies.objects) if last else []
    last = list(filter(set(members).__contains__, last))
    if last and members[-len(last) :] != last:
        for obj in last:
            bodies.objects.unlink(obj)
            bodies.objects.link(obj)


def _unlink(obj: Any, scene: Any) -> None:
    scene.rigidbody_world.collection.objects.unlink(obj)


def _strip(objects: list[Any], scene: Any) -> None:
    """Removes rigid bodies. Only an operator can, and only from objects that are not hidden or excluded."""
    if not (objects := [obj for obj in objects if obj.rigid_body]):
        return
    hidden = [obj for obj in objects if obj.hide_viewport]
    shown = bpy.data.collections.new("Playbake")
    scene.collection.children.link(shown)
    for obj in objects:
        shown.objects.link(obj)
    for obj in hidden:
        obj.hide_viewport = False
    scene.view_layers[0].update()
    for obj in objects:
        _run(bpy.ops.rigidbody.object_remove, scene, object=obj, active_object=obj)
    bpy.data.collections.remove(shown)
    for obj in hidden:
        obj.hide_viewport = True


def _run(operator: Any, scene: Any, **context: Any) -> None:
    with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0], **context):
        operator()
