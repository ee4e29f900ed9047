"""Finds what bakes have made by its identity, whatever it is called and wherever it is filed."""

import json
from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum
from typing import Any, NamedTuple, cast

import bpy

from ..animation import ledger, nla
from ..animation.actions import Clip, clip_of, play
from ..records import is_generated, record
from . import nodes


class Role(StrEnum):
    """What a generated thing is to its owner. Files store the values."""

    SHOT = "Shot"
    PART = "Part"
    SALVO = "Salvo"
    TRAIL = "Trail"
    EFFECT = "Effect"
    SOUND = "Sound"
    MARKER = "Marker"
    SHOTS = "Shots"
    EFFECTS = "Effects"
    """The last two are the collections that the others are first filed in."""


_ROLES = frozenset(Role)


class Identity(NamedTuple):
    owner: Any
    role: Role
    number: str = ""
    """Tells it from the owner's others in that role, such as "2" for a shot, or "HIT 2" for an effect."""
    part: Any = None
    """For a part of a shot, the child of the model that it is a copy of."""

    def stamp(self, entry: Any, name: str) -> None:
        """Notes it in the record of a new object, collection or marker."""
        entry.is_generated, entry.owner, entry.name = True, self.owner, name
        entry.role = f"{self.role} {self.number}".strip()


def role_of(block: Any) -> str:
    return block.playbake.role.partition(" ")[0]


def given(obj: Any) -> dict[str, Any]:
    """What the last bake gave an object, by which the user's changes are told from it."""
    return json.loads(obj.playbake.given or "{}")


def note_given(obj: Any, **values: object) -> None:
    obj.playbake.given = json.dumps(given(obj) | values)


def bake_of(obj: Any) -> Clip | None:
    """The clip that holds a generated object's keys."""
    return next((clip for clip in nla.played_clips(obj.animation_data) if ledger.text(clip.action)), None)


def made_with(obj: Any) -> list[Any]:
    """The data-blocks that were made along with an object, and go with it unless they have other users."""
    if not obj.override_library:
        return [row.block for row in obj.playbake.made if row.block]
    # An override cannot change its library's list, so what it shows has to tell.
    groups = (getattr(modifier, "node_group", None) for modifier in obj.modifiers)
    found = [obj.data] if role_of(obj) in {Role.TRAIL, Role.SALVO, Role.SOUND} else []
    found += filter(nodes.is_stamped, groups)
    if (entry := record(obj.instance_collection)) and entry.made:
        found.append(obj.instance_collection)
    return found


class Inventory:
    """It must not outlast any edit to the file."""

    def __init__(self, scene: Any = None) -> None:
        self.blocks: dict[Identity, Any] = {}
        """The objects and collections of the whole file, and the markers of a `scene`."""
        self.duplicates: list[Any] = []
        """What the user has made of generated things, by copying or converting them."""
        self._overrides: dict[tuple[Any, Any], Any] | None = None
        every = *bpy.data.objects, *bpy.data.collections, *(scene.timeline_markers if scene else ())
        alike: dict[Identity, list[Any]] = defaultdict(list)
        for block in filter(is_generated, every):
            if role_of(block) not in _ROLES or getattr(block, "library", None):  # A later format has more.
                continue
            if _is_converted(block):
                self.duplicates.append(block)
            else:
                alike[self.identity(block)].append(block)
        for identity, blocks in alike.items():
            if identity.owner is None or (identity.role is Role.PART and identity.part is None):
                # What has lost its owner has nothing to be a duplicate of.
                for row, block in enumerate(blocks):
                    self.blocks[identity._replace(number=f"{identity.number} {row}")] = block
            else:
                self.blocks[identity], *more = sorted(blocks, key=_seniority) if blocks[1:] else blocks
                self.duplicates += more

    def identity(self, block: Any) -> Identity:
        entry = block.playbake
        role, _, number = entry.role.partition(" ")
        part = self._local(entry.source, block) if role == Role.PART else None
        return Identity(self._local(entry.owner, block), Role(role), number, part)

    def _local(self, obj: Any, holder: Any) -> Any:
        """An override may still point into its library. It means the override that was made with it."""
        if not (obj and obj.library and (override := getattr(holder, "override_library", None))):
            return obj
        if self._overrides is None:
            every = ((each, each.override_library) for each in bpy.data.objects)
            self._overrides = {(of.reference, of.hierarchy_root): each for each, of in every if of}
        return self._overrides.get((obj, override.hierarchy_root), obj)


def _is_converted(block: Any) -> bool:
    """Whether the user has applied the nodes of a trail or a salvo, which leaves geometry of their own."""
    if (role := role_of(block)) == Role.TRAIL:
        return block.type != "MESH" or len(block.data.polygons) > 0
    return role == Role.SALVO and block.type != "CURVES"


def _seniority(block: Any) -> tuple[bool, bool, int]:
    """Of a thing and its duplicates, the original has kept its name, or else is the oldest."""
    entry = block.playbake
    is_moved = isinstance(block, bpy.types.TimelineMarker) and block.frame != entry.frame
    return block.name != entry.name, is_moved, getattr(block, "session_uid", 0)


def disown(blocks: Iterable[Any]) -> None:
    """Makes some generated things the user's own, with all that a bake would else change in them."""
    for block in blocks:
        entry = block.playbake
        entry.is_generated, entry.owner, entry.role, entry.name = False, None, "", ""
        if getattr(block, "id_type", "") == "OBJECT":
            entry.is_duplicate, entry.source, entry.given, entry.given_mass = True, None, "", 0
            is_played = block.data in made_with(block)
            if not block.override_library:
                entry.made.clear()
            if is_played and block.data.users > 1:
                block.data = block.data.copy()
            _own_keys(block)


def _own_keys(obj: Any) -> None:
    for player in nla.players(obj.animation_data):
        if (clip := clip_of(player)) and ledger.text(clip.action):
            if clip.action.users > 1 or not clip.is_editable:
                play(player, clip := clip._replace(action=cast(Any, clip.action.copy())))
            ledger.erase(clip.action)
