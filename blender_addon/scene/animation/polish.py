"""Polish: the user's edits to baked keys, kept as offsets that every later bake adds to its motion.

The offsets are an ordinary action. Its curves add to the bake's, except that a quaternion multiplies, as in a
Combine layer. Its modifiers go onto the baked curves as they are.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...motion.numeric.quaternions import NO_TURN, multiply
from ...motion.numeric.vectors import Array, normalize
from ...motion.tolerances import KEY_GAP
from ..records import record
from ..transaction import Transaction
from . import curves, keys
from .actions import Channel, Clip, clips, new_clip, new_curve, writable

_UNSEEN = 1e-5  # An offset that changes by less than this only shows 32-bit rounding.


def is_quaternion(path: str) -> bool:
    return path.endswith("rotation_quaternion")


def no_offset(path: str, width: int) -> Array:
    return NO_TURN if is_quaternion(path) else np.zeros(width)


def combined(path: str, values: Array, offsets: Array) -> Array:
    """Returns a property's values with offsets on top."""
    return multiply(values, normalize(offsets, NO_TURN)) if is_quaternion(path) else values + offsets


def sample_frames(*runs: Array) -> Array:
    """Returns the frames that tell the shape of some runs of keys: theirs, and one just before each jump."""
    frames = [run["co"][:, 0].astype(float) for run in runs]
    jumps = [run["co"][1:, 0][run["interpolation"][:-1] == keys.CONSTANT] - 1.1 * KEY_GAP for run in runs]
    return np.unique(np.concatenate([np.zeros(0), *frames, *jumps]))


def merged_frames(frames: Array, others: Array) -> Array:
    """Returns `frames`, with those of the sorted `others` that Blender would not merge with any."""
    others = others[np.diff(others, prepend=-np.inf) >= KEY_GAP]
    return np.union1d(frames, others[keys.gaps(others, frames) >= KEY_GAP])


@dataclass
class Polish:
    """One object's polish. All its frames are key time."""

    offsets: dict[Channel, Array] = field(default_factory=dict)
    """The keys of each curve. Those of the type Generated are only there to follow the user's shape."""
    shaping: dict[Channel, Any] = field(default_factory=dict)
    """The curves whose modifiers and extrapolation each baked curve gets."""
    slide: float = 0.0
    """How much later than its settings say the object starts and arrives."""
    lifespan_shift: tuple[float, float] = (0.0, 0.0)
    """How much later the object appears and vanishes."""
    ends: dict[str, float] = field(default_factory=dict)
    """Where each polished motion ended. Offsets after that are a follow-through, and always play."""
    modes: dict[str, str] = field(default_factory=dict)
    """The rotation mode that each rotation's offsets were made in."""
    unsaved: set[Channel] = field(default_factory=set)
    """The channels that differ from the stored action."""
    muted: set[Channel] = field(default_factory=set)
    """The channels whose curves in the action are muted, and so are not played."""
    is_stored: bool = True
    replaces_offsets: bool = False
    """Whether storing it overwrites offsets that were not played. The old action is then set aside."""

    def __bool__(self) -> bool:
        return bool(self.offsets or self.shaping or self.slide or any(self.lifespan_shift))

    @property
    def paths(self) -> set[str]:
        return {path for path, _ in (*self.offsets, *self.shaping)}

    def fits(self, path: str, mode: str) -> bool:
        """Returns whether the offsets on a path were made in a rotation mode, or in none."""
        return self.modes.get(path, mode) == mode

    def runs(self, path: str) -> list[Array]:
        return [run for channel, run in self.offsets.items() if channel[0] == path]

    def knots(self, path: str) -> Array:
        """Returns the frames on which the user has put keys."""
        return sample_frames(*(run[run["type"] != keys.GENERATED] for run in self.runs(path)))

    def at(self, path: str, width: int, frames: Array) -> Array:
        """Returns a property's offsets, with a row for each frame."""
        values = np.tile(no_offset(path, width), (len(frames), 1))
        with Transaction(trial=True) as transaction:
            evaluate = curves.evaluator(transaction)
            for index in range(width):
                if (path, index) in self.offsets:
                    values[:, index] = evaluate(self.offsets[path, index], frames)
        return values

    def played(self, path: str, width: int, frames: Array, end: float) -> Array:
        """Returns the offsets for a motion that now stops at `end`.

        They hold from there until the old end, and then any follow-through plays.
        """
        resumes = self.ends.get(path, math.inf)
        if resumes <= end:
            return self.at(path, width, frames)
        later = np.maximum(np.append(frames, resumes), resumes).clip(max=np.finfo(np.float32).max)
        early, late = np.split(self.at(path, width, np.append(frames.clip(max=end), later)), [len(frames)])
        return early + late[:-1] - late[-1]

    def changes_within(self, path: str, since: float, until: float) -> tuple[float, float] | None:
        """Returns the part of a span in which a property's offsets vary, if they do."""
        spans: list[tuple[float, float]] = []
        for run in self.runs(path):
            frames, values = run["co"].T
            controls = [values[:-1], values[1:]]
            for handles in run["handle_right"][:-1, 1], run["handle_left"][1:, 1]:
                controls.append(np.where(run["interpolation"][:-1] == keys.BEZIER, handles, values[1:]))
            rows = np.flatnonzero(np.ptp(controls, axis=0) > _UNSEEN)
            spans += zip(frames[rows].tolist(), frames[rows + 1].tolist(), strict=True)
        inside = [(max(a, since), min(b, until)) for a, b in spans if min(b, until) - max(a, since) > KEY_GAP]
        return (min(a for a, _ in inside), max(b for _, b in inside)) if inside else None


def stored(obj: Any) -> Polish:
    """Returns the polish that is in an object's action of offsets."""
    settings = record(obj)
    action = settings.polish if settings else None
    if not action:
        return Polish()
    polish = Polish()
    for channel, curve in clips(action)[0].by_channel().items():
        if keys.is_muted(curve):
            polish.muted.add(channel)
            continue
        if len(points := curves.shape_of(curve)):
            polish.offsets[channel] = points
        if curves.shaping_digest(curve):
            polish.shaping[channel] = curve
    if entry := record(action):
        polish.slide = entry.slide
        polish.lifespan_shift = entry.lifespan_shift[0], entry.lifespan_shift[1]
        polish.ends = {row.name: row.end for row in entry.motions}
        polish.modes = {row.name: row.mode for row in entry.motions if row.mode}
    return polish


def store(polish: Polish, obj: Any, transaction: Transaction) -> None:
    """Has an object's action of offsets take in what is new in its polish, or go if nothing is left."""
    if polish.is_stored:
        return
    old = obj.playbake.polish
    written = polish.offsets.keys() | polish.shaping.keys()
    if polish.replaces_offsets or written & polish.muted:
        transaction.copy(old, f"{old.name} Unplayed").use_fake_user = True
    clip = _editable(obj, old, transaction) if polish or polish.muted else None
    if clip:
        transaction.on_success(_write, polish, clip)
    if not clip or clip.action != old:
        transaction.set(obj.playbake, "polish", clip.action if clip else None)
    if old and not (clip or old.use_fake_user or old.library):
        transaction.release(old)


def _editable(obj: Any, action: Any, transaction: Transaction) -> Clip:
    """Returns an object's clip of offsets, or a copy if that is linked, or is another object's too."""
    name = f"{obj.name} Polish"
    if not action:
        return new_clip(name, transaction)
    clip = clips(action)[0]
    is_own = clip.is_editable and action.users <= 1 + action.use_fake_user
    return writable(clip if is_own else clip.copy(transaction, name))


def _write(polish: Polish, clip: Clip) -> None:
    found = clip.by_channel()
    for channel in polish.unsaved:
        if channel not in polish.offsets and channel not in polish.shaping:
            if channel not in polish.muted:
                curves.remove(clip, channel)
            continue
        curve = found.get(channel) or new_curve(clip.bag, *channel)
        curve.mute = False
        keys.put(curve, polish.offsets.get(channel, keys.NO_KEYS))
        curves.copy_shaping(polish.shaping.get(channel), curve)
    action: Any = clip.action
    entry = action.playbake
    entry.slide = polish.slide
    entry.lifespan_shift = polish.lifespan_shift
    entry.motions.clear()
    for path, end in polish.ends.items():
        row = entry.motions.add()
        row.name = path
        row.end = end
        row.mode = polish.modes.get(path, "")


def pass_on_polish(old: Any, new: Any, transaction: Transaction) -> None:
    """Gives an object the action of offsets of one that it replaces."""
    new.playbake.polish = old.playbake.polish
    transaction.set(old.playbake, "polish", None)
