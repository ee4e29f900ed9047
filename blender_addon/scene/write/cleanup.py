"""Takes out of a scene what bakes have added to it."""

from collections.abc import Collection
from functools import cache
from typing import Any

import bpy

from ..animation import ledger
from ..animation.actions import clip_of
from ..animation.nla import strips
from ..looks.nodes import digest
from ..read.dependencies import redirect
from ..records import is_generated, record
from ..transaction import Transaction
from . import rigid_bodies, transparency


def remove(scene: Any, owners: Collection[Any], transaction: Transaction) -> None:
    """Removes what the bakes of some objects have added, and of any that have been deleted."""

    @cache
    def is_due(owner: Any) -> bool:
        return owner is None or owner in owners or not owner.users_scene

    def are_due(blocks: Any) -> list[Any]:
        return [block for block in blocks if is_generated(block) and is_due(block.playbake.owner)]

    objects = _originals(are_due(scene.objects), transaction)
    _remove_objects(objects, transaction)
    removed = set(objects)
    rigid_bodies.release(scene, owners, removed, transaction)
    every = list(filter(is_generated, scene.collection.children_recursive))
    collections = are_due(every)
    if not any(each.playbake.has_smoke for each in set(every).difference(collections)):
        transparency.restore(scene, transaction)
    for block in {each.block for collection in collections for each in collection.playbake.made} - {None}:
        _release(block, transaction)
    for collection in collections:
        transaction.delete(collection)
        # Whatever the user has put in it stays.
        for child in collection.children:
            if child.users == 1:
                transaction.on_success(scene.collection.children.link, child)
        for obj in set(collection.objects) - removed:
            if len(obj.users_collection) == 1:
                transaction.on_success(scene.collection.objects.link, obj)
    if entry := record(scene):
        due = [index for index, marker in enumerate(entry.markers) if is_due(marker.owner)]
        found: dict[tuple[str, int], list[Any]] = {}
        for marker in scene.timeline_markers if due else ():
            found.setdefault((marker.name, marker.frame), []).append(marker)
        for index in reversed(due):
            if alike := found.get((entry.markers[index].name, entry.markers[index].frame)):
                transaction.on_success(scene.timeline_markers.remove, alike.pop())
            transaction.on_success(entry.markers.remove, index)


def _release(block: Any, transaction: Transaction) -> None:
    """A material that the user has edited stays, even through saving."""
    if isinstance(block, bpy.types.Material) and (entry := record(block)) and entry.digest:
        if entry.digest != digest(block):
            transaction.set(block, "use_fake_user", True)
            return
        transaction.release(entry.group)
    transaction.release(block)


def _originals(objects: list[Any], transaction: Transaction) -> list[Any]:
    """Those that a bake itself made. Their duplicates lose the name in their record, and stay for good."""
    made: dict[tuple[Any, str], Any] = {}
    for obj in sorted(objects, key=lambda obj: (obj.name != obj.playbake.name, obj.name)):
        if obj.playbake.name and made.setdefault((obj.playbake.owner, obj.playbake.name), obj) != obj:
            transaction.set(obj.playbake, "name", "")
            transaction.set(obj.playbake, "owner", None)
    return list(made.values())


def _remove_objects(objects: list[Any], transaction: Transaction) -> None:
    users = bpy.data.user_map(subset=objects, value_types={"OBJECT", "CAMERA"}) if objects else {}
    every = set(objects)
    for obj in objects:
        transaction.delete(obj)
        if followers := users[obj] - every:
            transaction.on_success(_hand_over, obj, followers, transaction)
        if obj.type == "SPEAKER" and is_generated(obj.data):
            transaction.release(obj.data)
        for player in obj.animation_data, *(strip for _, strip in strips(obj.animation_data)):
            if (clip := clip_of(player)) and (entry := record(clip.action)):
                for action in clip.action, entry.source:
                    if action and (ledger.text(action) or is_generated(action)):
                        transaction.release(action)


def _hand_over(old: Any, followers: set[Any], transaction: Transaction) -> None:
    """A camera that rides or tracks a shot goes on to the new shot of that name."""
    if new := transaction.heir(old):
        for follower in followers:
            if isinstance(follower, bpy.types.Object):
                redirect(follower, {old: new})
            elif follower.dof.focus_object == old:
                follower.dof.focus_object = new
