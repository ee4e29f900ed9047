"""What a bake notes down about itself. It is saved as JSON, so these fields are part of the file format."""

import json
from dataclasses import dataclass, field
from typing import Any, TypedDict

import bpy

from ..records import FORMAT, check_format, record
from .actions import strips

CYCLE_STRIP, CLIP_STRIP, POSE_STRIP = "Playbake Cycle", "Playbake Clip", "Playbake Pose"


class Entry(TypedDict):
    """One property that a bake covers."""

    rest: list[float] | None
    """Its unanimated value, or `None` if the bake made the property."""
    window: tuple[float, float]
    """The frames in which it plays the user's animation."""
    interpolation: int
    counts: list[int]
    """How many keys each curve got."""
    cut: list[int]
    """The curves that hold the user's own keys."""
    launch: list[float] | None
    """Its value on the start frame, if changing that means to launch from elsewhere."""


@dataclass
class Ledger:
    name: str
    """The object's name when it was baked, by which `partners` find it after any renaming."""
    format: int = FORMAT
    slot: str | None = None
    """The user's slot in the source action, or `None` if the bake is from before actions had slots."""
    shields: bool = False
    """Whether the bake gave the source action its fake user."""
    made_data: bool = False
    """Whether the object had no animation data before."""
    rotation_mode: str = ""
    is_part: bool = False
    """Whether it is baked only for the sake of a parent."""
    partners: list[str] = field(default_factory=list)
    signature: list[float] = field(default_factory=list)
    paths: dict[str, Entry] = field(default_factory=dict)


def text(action: bpy.types.Action | None) -> str:
    """An action's ledger as it is stored, which is empty unless it is a bake."""
    return entry.ledger if action and (entry := record(action)) else ""


def load(action: bpy.types.Action, owner: str) -> Ledger:
    fields = json.loads(text(action))
    check_format(owner, fields["format"])
    return Ledger(**fields)


def store(action: Any, ledger: Ledger, source: bpy.types.Action | None) -> None:
    action.playbake.ledger, action.playbake.source = json.dumps(vars(ledger)), source


def erase(action: Any) -> None:
    action.playbake.source = None
    action.property_unset("playbake")


def is_added(strip: Any) -> bool:
    """Whether a bake added an NLA strip."""
    return strip.name.startswith((CYCLE_STRIP, CLIP_STRIP, POSE_STRIP)) or text(strip.action) != ""


def is_baked(obj: bpy.types.Object) -> bool:
    data: Any = obj.animation_data
    return bool(data and (text(data.action) or any(is_added(strip) for _, strip in strips(data))))
