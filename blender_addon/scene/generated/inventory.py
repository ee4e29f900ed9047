"""Finds generated objects, collections and markers by their identity, whatever their names and places."""

import json
from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum
from typing import Any, NamedTuple, cast

import bpy

from ..animation import ledger, nla
from ..animation.actions import Clip, clip_of, play
from ..records import SHOT_ROLE, is_generated, record
from . import nodes


class Role(StrEnum):
    """The part that a generated thing plays for its owner. Files store the values."""

    SHOT = SHOT_ROLE
    PART = "Part"
    SALVO = "Salvo"
    TRAIL = "Trail"
    EFFECT = "Effect"
    SOUND = "Sound"
    MARKER = "Marker"
    # The collections that a bake links the others into.
    SHOTS = "Shots"
    EFFECTS = "Effects"


_ROLES = frozenset(Role)


class Identity(NamedTuple):
    """The key by which a bake finds an object, collection or marker that an earlier bake made."""

    owner: Any
    role: Role
    number: str = ""
    """The number among the owner's others in the role, such as "2" for a shot or "HIT 2" for an effect."""
    part: Any = None
    """For a part of a shot, the child of the model that it is a copy of."""

    def stamp(self, entry: Any, name: str) -> None:
        """Writes the identity to the record of a new object, collection or marker."""
        entry.is_generated = True
        entry.owner = self.owner
        entry.name = name
        entry.role = f"{self.role} {self.number}".strip()


def role_of(block: Any) -> str:
    return block.playbake.role.partition(" ")[0]


def baseline(obj: Any) -> dict[str, Any]:
    """Returns the values that the last bake gave a generated object, from which the user's edits differ.

    The keys are "aspects" (a shot's), "placed" (a transform), "start" (a sound's frame), "particles" (their
    digests), "body" and "mass" (a rigid body's), and "hidden" (the switches that Clear has turned on).
    """
    return json.loads(obj.playbake.given or "{}")


def update_baseline(obj: Any, **values: object) -> None:
    obj.playbake.given = json.dumps(baseline(obj) | values)


def bake_of(obj: Any) -> Clip | None:
    """Returns the clip that holds an object's baked keys, or `None`."""
    return next((clip for clip in nla.played_clips(obj.animation_data) if ledger.text(clip.action)), None)


def made_with(obj: Any) -> list[Any]:
    """Returns the data-blocks made for an object, which are deleted with it unless they have other users."""
    if not obj.override_library:
        return [row.block for row in obj.playbake.made if row.block]
    # An override cannot change its library's list, so look at the data that it uses.
    groups = (getattr(modifier, "node_group", None) for modifier in obj.modifiers)
    found = [obj.data] if role_of(obj) in {Role.TRAIL, Role.SALVO, Role.SOUND} else []
    found += filter(nodes.is_stamped, groups)
    if (entry := record(obj.instance_collection)) and entry.made:
        found.append(obj.instance_collection)
    return found


class Inventory:
    """An index of all that bakes have generated. It is out of date after any edit to the file."""

    def __init__(self, scene: Any = None) -> None:
        self.blocks: dict[Identity, Any] = {}
        """The objects and collections of the whole file, and the markers of a `scene`."""
        self.duplicates: list[Any] = []
        """The generated things that the user has made their own, by duplicating or converting them."""
        self._overrides: dict[tuple[Any, Any], Any] | None = None
        candidates = *bpy.data.objects, *bpy.data.collections, *(scene.timeline_markers if scene else ())
        alike: dict[Identity, list[Any]] = defaultdict(list)
        for block in filter(is_generated, candidates):
            # An unknown role is from a later format.
            if role_of(block) not in _ROLES or getattr(block, "library", None):
                continue
            if _is_converted(block):
                self.duplicates.append(block)
            else:
                alike[self.identity(block)].append(block)
        for identity, blocks in alike.items():
            if identity.owner is None or (identity.role is Role.PART and identity.part is None):
                # Orphans of different owners look alike, so none counts as a duplicate.
                for row, block in enumerate(blocks):
                    self.blocks[identity._replace(number=f"{identity.number} {row}")] = block
            else:
                self.blocks[identity], *duplicates = (
                    sorted(blocks, key=_seniority) if len(blocks) > 1 else blocks
                )
                self.duplicates += duplicates

    def identity(self, block: Any) -> Identity:
        entry = block.playbake
        role, _, number = entry.role.partition(" ")
        part = self._local(entry.source, block) if role == Role.PART else None
        return Identity(self._local(entry.owner, block), Role(role), number, part)

    def _local(self, obj: Any, holder: Any) -> Any:
        """Returns the override of a linked object that was made along with `holder`, or else the object."""
        override = obj and obj.library and getattr(holder, "override_library", None)
        if not override:
            return obj
        if self._overrides is None:
            pairs = ((local, local.override_library) for local in bpy.data.objects)
            self._overrides = {(link.reference, link.hierarchy_root): local for local, link in pairs if link}
        return self._overrides.get((obj, override.hierarchy_root), obj)


def _is_converted(block: Any) -> bool:
    """Returns whether the user has applied the nodes of a trail or a salvo, which leaves plain geometry."""
    if (role := role_of(block)) == Role.TRAIL:
        return block.type != "MESH" or len(block.data.polygons) > 0
    return role == Role.SALVO and block.type != "CURVES"


def _seniority(block: Any) -> tuple[bool, bool, int]:
    """Returns a sort key that puts an original before its duplicates: it kept its name, or is the oldest."""
    entry = block.playbake
    is_moved = isinstance(block, bpy.types.TimelineMarker) and block.frame != entry.frame
    return block.name != entry.name, is_moved, getattr(block, "session_uid", 0)


def disown(blocks: Iterable[Any]) -> None:
    """Makes generated things the user's own, with copies of any data that a bake would still change."""
    for block in blocks:
        entry = block.playbake
        entry.is_generated = False
        entry.owner = None
        entry.role = ""
        entry.name = ""
        if getattr(block, "id_type", "") == "OBJECT":
            entry.is_duplicate = True
            entry.source = None
            entry.given = ""
            entry.given_mass = 0
            has_made_data = block.data in made_with(block)
            if not block.override_library:
                entry.made.clear()
            if has_made_data and block.data.users > 1:
                block.data = block.data.copy()
            _disown_keys(block)


def _disown_keys(obj: Any) -> None:
    """Turns an object's bake into an ordinary action, which is copied first if it is shared or linked."""
    for player in nla.players(obj.animation_data):
        if (clip := clip_of(player)) and ledger.text(clip.action):
            if clip.action.users > 1 or not clip.is_editable:
                clip = clip._replace(action=cast(Any, clip.action.copy()))
                play(player, clip)
            ledger.erase(clip.action)
