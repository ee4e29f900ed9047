"""Removes the generated things that no bake needs any more.

An object that the user has a claim on is emptied and hidden until the next bake. The others are deleted.
"""

from collections.abc import Collection
from functools import cache
from typing import Any

import bpy

from ..animation import channels, curves, ledger
from ..animation.polish import store
from ..generated import nodes
from ..generated.claims import Claims
from ..generated.inventory import Role, bake_of, made_with, role_of
from ..records import record
from ..survey.index import SceneIndex
from ..transaction import Transaction
from . import markers, rigid_bodies, transparency
from .disposal import delete, is_parked, park, release
from .factory import ObjectFactory, contents_of


def remove(index: SceneIndex, factory: ObjectFactory, owners: Collection[Any], with_orphans: bool) -> None:
    """Removes the owners' things that the factory has not used. Orphans are the things of deleted owners."""
    scene = factory.scene
    owners = {owner for owner in owners if owner.name_full not in index.frozen}
    transaction = factory.transaction
    here = contents_of(scene).union(scene.timeline_markers)
    is_gone = cache(lambda owner: owner is None or not owner.users_scene)
    unused = [
        block
        for identity, block in factory.inventory.blocks.items()
        if block not in factory.used
        and (identity.owner in owners or (with_orphans and block in here and is_gone(identity.owner)))
    ]
    objects: set[Any] = {block for block in unused if isinstance(block, bpy.types.Object)}
    for obj in (obj for obj in objects if role_of(obj) == Role.SHOT):
        store(index.shot(obj).polish, obj, transaction)
    claims = Claims(scene, factory.inventory, transaction)
    kept = claims.staying(objects)
    for obj in objects:
        if obj in kept:
            transaction.on_success(_empty, obj, transaction)
        else:
            delete(obj, transaction)
    shots = (block for block in factory.used if isinstance(block, bpy.types.Object))
    rigid_bodies.release(scene, [*owners, *kept, *shots], transaction)
    collections = [block for block in unused if isinstance(block, bpy.types.Collection)]
    transaction.on_success(_remove_empty, collections, claims, transaction)
    markers.remove(
        scene, [block for block in unused if isinstance(block, bpy.types.TimelineMarker)], transaction
    )
    transaction.on_success(_restore_bounces, scene, transaction)
    for block in {block for obj in objects for block in made_with(obj)}:
        if isinstance(block, bpy.types.Material) and nodes.is_stamped(block) and nodes.is_edited(block):
            transaction.on_success(setattr, scene.playbake, "smoke", block)


def _empty(obj: Any, transaction: Transaction) -> None:
    """Removes the baked keys and samples from an object that stays, and hides it."""
    if is_parked(obj):
        return
    if (bake := bake_of(obj)) and bake.is_editable:
        book = ledger.load(bake.action, obj.name)
        for channel in [channel for channel in bake.by_channel() if channel[0] in book.paths]:
            curves.remove(bake, channel)
        for path, entry in book.paths.items():
            if entry["rest"]:
                channels.put(obj, path, entry["rest"])
        book.paths = {}
        ledger.store(bake.action, book, None)
    elif bake and bake.action == obj.animation_data.action:
        obj.animation_data.action = None
    entry = obj.playbake
    made = made_with(obj)
    if role_of(obj) == Role.TRAIL and obj.type == "MESH" and not obj.data.library:
        obj.data.clear_geometry()
    elif role_of(obj) == Role.EFFECT and obj.instance_collection in made:
        obj.instance_collection = entry.effect
        if not obj.override_library:
            entry.made.clear()
        release(made, transaction)
    entry.has_smoke = False
    park(obj)


def _remove_empty(collections: list[Any], claims: Claims, transaction: Transaction) -> None:
    empty = [block for block in collections if all(map(transaction.is_deleted, block.objects))]
    for collection, users in bpy.data.user_map(subset=empty).items() if empty else ():
        if not claims.stays_though_empty(collection, users):
            transaction.delete(collection)
        else:
            collection.playbake.sources.clear()  # type: ignore[attr-defined]


def _restore_bounces(scene: Any, transaction: Transaction) -> None:
    if (entry := record(scene)) and entry.has_raised_bounces:
        staying = (obj for obj in scene.objects if record(obj) and not transaction.is_deleted(obj))
        if not any(obj.playbake.has_smoke for obj in staying):
            transparency.restore(scene, transaction)
