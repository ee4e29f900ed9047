"""What a bake notes down about itself. It is saved as JSON, so these fields are part of the file format."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NotRequired, TypedDict

import bpy
import numpy as np

from ...motion.numeric.vectors import Array
from ..records import FORMAT, check_format, record
from . import keys
from .actions import SLOTTED, Channel, Clip, clips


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
    mode: NotRequired[str]
    """For a bone's rotation, the mode that that was in."""


class Agreement(NamedTuple):
    """A channel as it was when the user's curve and the bake's last agreed, and the edits since."""

    source: int = 0
    """The digest of the user's curve."""
    bake: int = 0
    draft: str = ""
    """The user's keys with their edits so far, packed. Only a bake or Clear puts these in their action."""
    outside: Sequence[float] = ()
    """The frames of those that the bake's curve has outside its window."""
    base: str = ""
    """The user's keys before those edits, packed, in case their own curve is edited too."""


@dataclass
class Ledger:
    name: str
    """The object's name when it was baked, by which `partners` find it after any renaming."""
    format: int = FORMAT
    slot: str | None = None
    """The user's slot in the source action, or `None` if the bake is from before actions had slots."""
    handle: int = 0
    """The same slot's handle, by which it is found if it has been renamed."""
    shields: bool = False
    """Whether the bake gave the source action its fake user."""
    made_data: bool = False
    """Whether the object had no animation data before."""
    duplicate: str = ""
    """Tells the bake of a duplicate from its original's."""
    rotation_mode: str = ""
    is_part: bool = False
    """Whether it is baked only for the sake of a parent."""
    partners: list[str] = field(default_factory=list)
    signature: list[float] = field(default_factory=list)
    inputs: dict[str, Any] = field(default_factory=dict)
    """The rest of what tells whether it is current. Bakes before format 3 have none."""
    title: str = ""
    """The name that the bake gave its action."""
    notes: list[str] = field(default_factory=list)
    """The pose markers and custom properties that its action took from the user's."""
    paths: dict[str, Entry] = field(default_factory=dict)
    agreements: dict[Channel, Agreement] | None = None
    """For each of the source's curves. A bake of format 1 has `None`."""

    def note_source(self, source: Clip | None) -> None:
        self.slot, self.handle = (source.slot, source.handle) if source and SLOTTED else (None, 0)

    def follow_bones(self, bake: Clip) -> None:
        """Blender tells a bake's curves when a bone is renamed. They are in the order of `paths`."""
        if not any(path.startswith("pose.bones") for path in self.paths):
            return
        live = dict.fromkeys(curve.data_path for curve in bake.curves)
        for old, new in zip([*self.paths], live, strict=False):
            if old not in live and new not in self.paths and old.rpartition(".")[2] == new.rpartition(".")[2]:
                self.paths = {new if path == old else path: entry for path, entry in self.paths.items()}

    def source(self, bake: Any) -> Clip | None:
        """The user's clip, which a bake's action has set aside."""
        if not (action := bake.playbake.source):
            return None
        found = clips(action)
        if self.slot is None:
            return found[0]
        if self.handle:
            return next((clip for clip in found if clip.handle == self.handle), Clip(action, self.slot))
        return found[0] if self.slot and len(found) == 1 else Clip(action, self.slot)


def replace_part(curve: Any, part: Array, entry: Entry) -> None:
    """Gives a bake's curve other keys within its window, and notes that."""
    live = keys.read(curve)
    outside = live[~keys.within(live, entry["window"])]
    laid = np.insert(outside, np.searchsorted(outside["co"][:, 0], part["co"][0, 0]), part)
    entry["counts"][curve.array_index] += len(laid) - len(live)
    if entry["launch"]:
        entry["launch"][curve.array_index] = float(part["co"][-1, 1])
    if len(laid) == len(live):  # What is selected stays so.
        live[keys.FIELDS] = laid[keys.FIELDS]
    keys.write(curve, live if len(laid) == len(live) else laid)


def text(action: bpy.types.Action | None) -> str:
    """An action's ledger as it is stored, which is empty unless it is a bake."""
    return entry.ledger if action and (entry := record(action)) else ""


def load(action: bpy.types.Action, owner: str) -> Ledger:
    fields = json.loads(text(action))
    check_format(owner, fields["format"])
    if (rows := fields.get("agreements")) is not None:
        fields["agreements"] = {(path, index): Agreement(*rest) for path, index, *rest in rows}
    return Ledger(**fields)


def store(action: Any, ledger: Ledger, source: bpy.types.Action | None) -> None:
    rows = ledger.agreements and [[*channel, *each] for channel, each in ledger.agreements.items()]
    fields = vars(ledger) | {"format": FORMAT, "agreements": None if rows is None else list(rows)}
    action.playbake.ledger, action.playbake.source = json.dumps(fields), source


def erase(action: Any) -> None:
    action.playbake.source = None
    action.property_unset("playbake")
