"""The ledger: a bake's record of the properties that it covers, and of how to restore them.

A bake's action is a copy of the user's, with baked keys spliced in. The user's action is its "source".
The ledger is saved as JSON, so the fields here are part of the file format.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NotRequired, TypedDict, cast

import bpy
import numpy as np

from ...motion.numeric.vectors import Array
from ..records import FORMAT, check_format, is_generated, record
from . import keys
from .actions import SLOTTED, Channel, Clip, clips


class Entry(TypedDict):
    """One property that a bake covers."""

    rest: list[float] | None
    """The property's unanimated value, or `None` if the bake created the property."""
    window: tuple[float, float]
    """The range of key time in which the user's animation plays. The baked keys are outside it."""
    interpolation: int
    """The interpolation of the baked keys."""
    counts: list[int]
    """The number of keys that the bake wrote to each curve."""
    cut: list[int]
    """The array indices of the curves whose window holds the user's own keys, and not samples."""
    launch: list[float] | None
    """The value on the start frame, if editing it there means to launch from another pose."""
    mode: NotRequired[str]
    """For a bone's rotation, the bone's rotation mode at the bake."""
    written: NotRequired[str]
    """The keys as they were baked, for a property whose edits are polish. See `written.py`."""
    moved: NotRequired[list[str]]
    """Each curve's written keys, packed, once a locked bake has been moved in time."""
    lift: NotRequired[list[float]]
    """The part of `launch` that is polish."""
    end: NotRequired[float]
    """The key time at which the motion stops, if polish has added keys after that."""
    shaping: NotRequired[list[int]]
    """A digest of the modifiers and extrapolation that the polish gave each curve."""


class MergeBase(NamedTuple):
    """The merge base of one channel: the source's curve and the bake's when they were last in sync.

    `source` and `bake` are digests of the two curves, which tell which side has been edited since.
    """

    source: int = 0
    bake: int = 0
    draft: str = ""
    """The source's keys plus the edits made in the bake, packed. Only Bake or Clear writes them back."""
    outside: Sequence[float] = ()
    """The frames of the user's keys that the bake's curve has outside its window."""
    original: str = ""
    """The source's keys before those edits, packed, in case the source's curve is edited too."""


@dataclass
class Ledger:
    name: str
    """The object's name when it was baked, by which `partners` find it after any renaming."""
    format: int = FORMAT
    slot: str | None = None
    """The identifier of the user's slot in the source, or `None` if Blender had no slots at the bake."""
    handle: int = 0
    """The handle of that slot, which finds it after a renaming."""
    shields: bool = False
    """Whether the bake gave the source action its fake user."""
    made_data: bool = False
    """Whether the object had no animation data before."""
    duplicate: str = ""
    """A random text that tells the bake of a duplicated object from its original's."""
    rotation_mode: str = ""
    is_part: bool = False
    """Whether the object is baked only as part of a parent's bake."""
    partners: list[str] = field(default_factory=list)
    """The names of the other objects that are baked and cleared together with this one."""
    signature: list[float] = field(default_factory=list)
    """A few numbers that summarize the result, to tell whether the bake is current."""
    inputs: dict[str, Any] = field(default_factory=dict)
    """The fingerprint, which covers what the signature misses. It is empty before format 3."""
    title: str = ""
    """The name that the bake gave its action."""
    notes: list[str] = field(default_factory=list)
    """The pose markers and custom properties that the bake's action copied from the source."""
    data: str = ""
    """The name of the object's data, if the bake keys any of that."""
    muted: list[str] = field(default_factory=list)
    """The paths in the object's data whose own curves the bake has muted, since it keys those too."""
    paths: dict[str, Entry] = field(default_factory=dict)
    agreements: dict[Channel, MergeBase] = field(default_factory=dict)
    """The merge base of each of the source's curves."""

    def note_source(self, source: Clip | None) -> None:
        self.slot = source.slot if source and SLOTTED else None
        self.handle = source.handle if source else 0

    def follow_bones(self, bake: Clip) -> None:
        """Renames the paths of renamed bones, from the bake's curves, which are in the order of `paths`."""
        if not any(path.startswith("pose.bones") for path in self.paths):
            return
        live = dict.fromkeys(curve.data_path for curve in bake.curves)
        for old, new in zip([*self.paths], live, strict=False):
            if old not in live and new not in self.paths and old.rpartition(".")[2] == new.rpartition(".")[2]:
                self.paths = {new if path == old else path: entry for path, entry in self.paths.items()}

    def source(self, bake: Any) -> Clip | None:
        """Returns the user's clip, which the given bake action has set aside."""
        if not (action := source_of(bake)):
            return None
        found = clips(action)
        if self.slot is None:
            return found[0]
        same_slot = (clip for clip in found if self.handle and clip.handle == self.handle)
        return next(same_slot, Clip(action, self.slot))


def replace_part(curve: Any, part: Array, entry: Entry) -> None:
    """Replaces the keys within the window of a bake's curve, and updates the curve's entry."""
    live = keys.read(curve)
    inside = keys.within(live, entry["window"])
    if "lift" in entry:
        part = np.append(part[:-1], keys.shifted(part[-1:], value=lift_of(entry, curve.array_index)))
    if entry["launch"] and inside.any():
        part = keys.joined(part, live[inside][-1:])
    outside = live[~inside]
    spliced = np.insert(outside, np.searchsorted(outside["co"][:, 0], part["co"][0, 0]), part)
    entry["counts"][curve.array_index] += len(spliced) - len(live)
    if entry["launch"]:
        entry["launch"][curve.array_index] = float(part["co"][-1, 1])
    if len(spliced) == len(live):  # Keep the user's selection.
        live[keys.FIELDS] = spliced[keys.FIELDS]
    keys.write(curve, live if len(spliced) == len(live) else spliced)


def text(action: bpy.types.Action | None) -> str:
    """Returns an action's ledger as stored JSON, or "" if the action is not a bake."""
    return entry.ledger if action and (entry := record(action)) else ""


def is_users(action: bpy.types.Action) -> bool:
    """Returns whether an action is neither a bake nor made for one's strips."""
    return not (is_generated(action) or text(action))


def source_of(action: bpy.types.Action) -> bpy.types.Action | None:
    """Returns the user's action that a bake's action has set aside, or `None`."""
    return entry.source if (entry := record(action)) else None


def load(action: bpy.types.Action, owner: str) -> Ledger:
    """Returns a bake's ledger. `owner` is the name to blame if the format is too new."""
    fields = json.loads(text(action))
    check_format(owner, fields["format"])
    rows = fields.get("agreements") or ()
    fields["agreements"] = {(path, index): MergeBase(*rest) for path, index, *rest in rows}
    tables = cast(Any, action).playbake.written.split(",")
    for entry in (entry for entry in fields["paths"].values() if "written" in entry):
        entry["written"] = tables[entry["written"]]
    return Ledger(**fields)


def store(action: Any, ledger: Ledger, source: bpy.types.Action | None) -> None:
    rows = [[*channel, *base] for channel, base in ledger.agreements.items()]
    tables = {path: entry["written"] for path, entry in ledger.paths.items() if "written" in entry}
    numbered = {path: {**ledger.paths[path], "written": number} for number, path in enumerate(tables)}
    fields = vars(ledger) | {"format": FORMAT, "agreements": rows, "paths": {**ledger.paths, **numbered}}
    action.playbake.written = ",".join(tables.values())
    action.playbake.ledger = json.dumps(fields)
    action.playbake.source = source


def erase(action: Any) -> None:
    """Makes a bake's action an ordinary one."""
    action.playbake.source = None
    action.property_unset("playbake")


def lift_of(entry: Entry, index: int) -> float:
    """Returns how much of a curve's value on the start frame is polish."""
    return entry["lift"][index] if "lift" in entry else 0.0
