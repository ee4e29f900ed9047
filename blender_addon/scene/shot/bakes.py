"""Moves what a bake has left in a file: its polish, and under a lock its keys with their ledger."""

import math
from typing import Any

import numpy as np

from ..animation import keys, ledger, nla
from ..animation.actions import Clip, frame_range
from ..animation.curves import digest
from ..animation.ledger import Entry, Ledger
from ..animation.written import Written
from ..generated.inventory import bake_of, baseline, update_baseline
from ..records import record
from ..retiming.fcurves import CurveMover
from ..retiming.moves import new_frames
from ..transaction import Transaction


def move_polish(action: Any, obj: Any, stretch: float, mover: CurveMover) -> None:
    """Moves the frames in the record of an object's action of offsets.

    A slide and the shifts of a lifespan are distances, so both of their ends move.
    """
    if not (entry := record(action)):
        return
    transaction = mover.transaction
    book = ledger.load(bake.action, obj.name) if (bake := bake_of(obj)) else Ledger(obj.name_full)
    start = obj.playbake.frame_start

    def distance(frames: float, end: float) -> float:
        return float(np.diff(new_frames(mover.move, end - frames, end))[0]) if math.isfinite(end) else frames

    launches = (each["window"][1] for each in book.paths.values() if each["launch"])
    slide = distance(entry.slide, next(launches, start * stretch + entry.slide))
    transaction.set(entry, "slide", round(slide / stretch) * stretch)
    if lifespan := book.paths.get("scale"):
        transaction.on_failure(setattr, entry, "lifespan_shift", entry.lifespan_shift[:])
        entry.lifespan_shift = list(map(distance, entry.lifespan_shift, lifespan["window"]))
    for row in entry.motions:
        transaction.set(row, "end", new_frames(mover.move, row.end)[0])


def move_own_curves(bake: Clip, book: Ledger, mover: CurveMover) -> None:
    """Moves the curves that the user has keyed into a generated object's action. A bake renews the rest."""
    for channel, curve in bake.by_channel().items():
        base = book.agreements.get(channel)
        if channel[0] not in book.paths and not (base and base.bake == digest(curve)):
            mover.apply(curve)


class LockedBake:
    """A bake that has to be moved as it is. Its ledger follows, so that the move is not taken for an edit."""

    def __init__(self, obj: Any, bake: Clip) -> None:
        self._obj = obj
        self._bake = bake
        self._book = ledger.load(bake.action, obj.name)
        self._before = self._digests()

    def _digests(self) -> dict[tuple[str, int], tuple[int, int]]:
        """Returns those of the source's curve and of the bake's, for each channel with a merge base."""
        source = self._book.source(self._bake.action)
        originals = source.by_channel() if source else {}
        baked = self._bake.by_channel()
        return {
            each: (digest(originals.get(each)), digest(baked.get(each))) for each in self._book.agreements
        }

    def move(self, mover: CurveMover) -> None:
        """Call this once the source has moved."""
        book = self._book
        action: Any = self._bake.action
        for (path, index), curve in self._bake.by_channel().items():
            count = len(curve.keyframe_points)
            mover.apply(curve)
            if entry := book.paths.get(path):
                entry["counts"][index] += len(curve.keyframe_points) - count
        for path, entry in book.paths.items():
            _move_entry(entry, path, mover)
        for channel, (source, bake) in self._digests().items():
            base = book.agreements[channel]
            old_source, old_bake = self._before[channel]
            draft, original = (
                text and keys.pack(mover.moved_keys(keys.unpack(text), channel[0]))
                for text in (base.draft, base.original)
            )
            # A curve that was unedited stays so, and an edited one still differs from its base.
            book.agreements[channel] = ledger.MergeBase(
                source if base.source == old_source else base.source,
                bake if base.bake == old_bake else base.bake,
                draft,
                np.array(new_frames(mover.move, *base.outside), np.float32).tolist(),
                original,
            )
        for name in "ledger", "written":
            mover.transaction.set(action.playbake, name, getattr(action.playbake, name))
        ledger.store(action, book, ledger.source_of(action))
        for _, strip in nla.strips(self._obj.animation_data):
            if strip.action == action:
                refit(strip, frame_range(self._bake), mover.transaction)


def _move_entry(entry: Entry, path: str, mover: CurveMover) -> None:
    move = mover.move
    if "written" in entry:
        written = Written.of(entry)
        runs = (mover.moved_keys(written.channel(index), path) for index in range(written.width))
        entry["moved"] = list(map(keys.pack, runs))
    since, until = new_frames(move, *entry["window"])
    entry["window"] = since, until
    if "end" in entry:
        (entry["end"],) = new_frames(move, entry["end"])


def refit(strip: Any, frames: tuple[float, float], transaction: Transaction) -> None:
    """Has a bake's strip play a range of its action on those same frames."""
    transaction.on_failure(
        nla.fit, strip, (strip.action_frame_start, strip.action_frame_end), strip.frame_start
    )
    nla.fit(strip, frames, frames[0])


def note_sound(obj: Any, frames: float, transaction: Transaction) -> None:
    """Notes that a locked speaker's strip has moved, so that this is not taken for a slip of the user's."""
    if "start" in (given := baseline(obj)):
        transaction.set(obj.playbake, "given", obj.playbake.given)
        update_baseline(obj, start=given["start"] + frames)
