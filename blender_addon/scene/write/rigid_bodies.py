"""Gives rigid bodies to what a bake hands over to Blender's solver, and a world to a scene that has none.

What the user has set up is left as it is. A cache range that is still Blender's default is not theirs.
What a bake set up lasts through the next one, edits and all.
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
from ..structs import plain, properties
from ..transaction import Transaction

_SUBSTEPS = 30  # With Blender's 10, a fast stone passes through crates.


def _joined(_key: None, _transaction: Transaction) -> list[Any]:
    """The objects that this bake hands over."""
    return []


def _members(bodies: Any, _transaction: Transaction) -> set[Any]:
    return set(bodies.all_objects)


def join(obj: Any, handover: Handover, scene: Any, transaction: Transaction) -> None:
    world = transaction.once(_world, scene)
    if world.substeps_per_frame < handover.substeps and "substeps_per_frame" in handovers.adjustable(scene):
        _adjust(scene, "substeps_per_frame", handover.substeps, transaction)
    bodies, settings, is_new = _bodies(scene, transaction), obj.playbake, not obj.rigid_body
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
    """The scene's rigid body world, with a cache that covers the scene, unless the user has set that."""
    if not scene.rigidbody_world:
        _run(bpy.ops.rigidbody.world_add, scene)
        transaction.on_failure(lambda: _run(bpy.ops.rigidbody.world_remove, scene))
        transaction.set(scene.playbake, "has_made_world", True)
        transaction.set(scene.playbake, "world_changes", "")
        _adjust(scene, "substeps_per_frame", _SUBSTEPS, transaction)
    for name, frame in reversed(handovers.cache_range(scene).items()):
        _adjust(scene, name, frame, transaction)
    return scene.rigidbody_world


def _adjust(scene: Any, name: str, value: int, transaction: Transaction) -> None:
    """Changes a setting of the world, and notes what it was for Clear."""
    holder, changes = handovers.holder(scene, name), handovers.changes(scene)
    if getattr(holder, name) != value:
        changes[name] = [changes.get(name, [getattr(holder, name)])[0], value]
        transaction.set(holder, name, value)
        transaction.set(scene.playbake, "world_changes", json.dumps(changes))


def _bodies(scene: Any, transaction: Transaction) -> Any:
    """The collection of the scene's rigid body world."""
    if not scene.rigidbody_world.collection:
        made = transaction.new(bpy.data.collections.new("RigidBodyWorld"))
        transaction.set(scene.rigidbody_world, "collection", made)
        transaction.set(scene.playbake, "made_bodies", made)
    return scene.rigidbody_world.collection


def release(scene: Any, objects: Collection[Any], transaction: Transaction) -> None:
    """Takes back what was set up for some objects, unless they are handed over again."""
    bodies = [obj for obj in objects if _was_given(obj) and not obj.library]
    transaction.on_success(_settle, scene, bodies, transaction)


def _was_given(obj: Any) -> bool:
    return bool((settings := record(obj)) and settings.given_mass)


def _settle(scene: Any, set_up: list[Any], transaction: Transaction) -> None:
    joined, world = transaction.once(_joined, None), scene.rigidbody_world
    left = [obj for obj in set(set_up).difference(joined) if not transaction.is_deleted(obj)]
    for obj in (obj for obj in left if obj.rigid_body and is_tuned_body(obj)):
        _set_aside(obj)
    _strip(left, scene)
    for obj in left:
        obj.playbake.property_unset("given_mass")
    if not world:
        return
    bodies = world.collection
    members = list(bodies.objects) if bodies else []
    _sort(bodies, [obj for obj in joined if obj.playbake.given_mass])
    forget_physics(scene, bool(joined or set_up))
    staying = [obj for obj in members if not transaction.is_deleted(obj)]
    if not (entry := record(scene)):
        return
    if not (joined or any(map(_is_handed_over, staying))):
        for name, (before, value) in handovers.changes(scene).items():
            if not entry.has_made_world and getattr(holder := handovers.holder(scene, name), name) == value:
                setattr(holder, name, before)
        entry.world_changes = entry.world_changes if entry.has_made_world else ""
    if not (
        _is_tuned(scene)
        or world.constraints
        or (bodies and bodies.children)
        or any(obj.users_scene for obj in staying)
    ):
        if entry.made_bodies and entry.made_bodies == bodies:
            entry.made_bodies = None
            transaction.delete(bodies)
        if entry.has_made_world:
            entry.has_made_world, entry.world_changes = False, ""
            _run(bpy.ops.rigidbody.world_remove, scene)


def _is_tuned(scene: Any) -> bool:
    """Whether the user has changed a world that a bake made."""
    world = scene.rigidbody_world
    is_set = any(
        getattr(handovers.holder(scene, n), n) != each for n, (_, each) in handovers.changes(scene).items()
    )
    return is_set or (world.time_scale, world.solver_iterations, world.use_split_impulse) != (1, 10, False)


def _set_aside(obj: Any) -> None:
    """Notes how the user has tuned a given body, for the next one that the object is given."""
    names = (each.identifier for each in properties(obj.rigid_body) if each.identifier != "kinematic")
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
    """Puts some objects last, since the solver's result depends on the order of its bodies."""
    members = list(bodies.objects) if last else []
    last = list(filter(set(members).__contains__, last))
    if last and members[-len(last) :] != last:
        for obj in last:
            bodies.objects.unlink(obj)
            bodies.objects.link(obj)


def _unlink(obj: Any, scene: Any) -> None:
    scene.rigidbody_world.collection.objects.unlink(obj)


def _strip(objects: list[Any], scene: Any) -> None:
    """Only an operator takes rigid bodies off, and not off objects that are hidden or excluded."""
    if not (objects := [obj for obj in objects if obj.rigid_body]):
        return
    hidden = [obj for obj in objects if obj.hide_viewport]
    scene.collection.children.link(shown := bpy.data.collections.new("Playbake"))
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


def _run(operator: Any, scene: Any, **more: Any) -> None:
    with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0], **more):
        operator()
