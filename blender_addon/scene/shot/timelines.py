"""Moves what lies on whole frames: the scene's range, markers, the Sequencer's strips and drawings."""

from collections.abc import Iterator
from typing import Any

from ...motion.errors import PlaybakeError
from ...motion.limits import LAST_FRAME
from ..read.checks import is_editable
from ..records import is_generated
from ..retiming.moves import Move, Respeed, new_frames, new_whole_frame
from ..transaction import Transaction
from .contents import ShotContents

# A Sequencer strip's start and its two handles, by their old names and by those of Blender 5.1.
_STRIP_FRAMES = (
    ("frame_start", "frame_final_start", "frame_final_end"),
    ("content_start", "left_handle", "right_handle"),
)


def move_all(contents: ShotContents, scene: Any, move: Move, transaction: Transaction) -> list[str]:
    """Returns the names of the strips and drawings that cannot keep in step."""
    _move_ranges(scene, move, transaction)
    for marker in scene.timeline_markers:
        if not is_generated(marker) or contents.is_locked(marker):  # A bake moves its own.
            for holder in [marker, marker.playbake] if is_generated(marker) else [marker]:
                transaction.set(holder, "frame", new_whole_frame(move, holder.frame))
    drawings = (block for block in contents.blocks if block.id_type.startswith("GREASEPENCIL"))
    return [
        *_move_sequencer(scene, move, transaction),
        *(block.name for block in drawings if not _move_drawings(block, contents, move, transaction)),
    ]


def new_range(scene: Any, move: Move) -> tuple[int, int]:
    """Returns the scene's first and last frame after a move. A shift leaves the first where it is."""
    first = new_whole_frame(move, scene.frame_start) if isinstance(move, Respeed) else scene.frame_start
    last = new_whole_frame(move, scene.frame_end)
    if last < first:
        raise PlaybakeError(f"The scene would end on frame {last}, before it starts: shift by less")
    if last > LAST_FRAME:
        raise PlaybakeError(
            f"The scene would end on frame {last:,}, which is past the end of Blender's timeline"
        )
    return first, last


def _move_ranges(scene: Any, move: Move, transaction: Transaction) -> None:
    transaction.set_range(scene, "frame_start", "frame_end", new_range(scene, move))
    if scene.use_preview_range:
        ends = [
            new_whole_frame(move, frame) for frame in (scene.frame_preview_start, scene.frame_preview_end)
        ]
        transaction.set_range(scene, "frame_preview_start", "frame_preview_end", ends)


def move_action_frames(action: Any, move: Move, transaction: Transaction) -> None:
    """Moves an action's pose markers and its manual range."""
    for marker in action.pose_markers:
        transaction.set(marker, "frame", new_whole_frame(move, marker.frame))
    if action.use_frame_range:
        transaction.set_range(action, "frame_start", "frame_end", new_frames(move, *action.frame_range))


def _move_sequencer(scene: Any, move: Move, transaction: Transaction) -> Iterator[str]:
    """Moves each strip by its start, and yields those whose speed would have to change."""
    if not (editor := scene.sequence_editor):
        return
    strips = editor.strips if hasattr(editor, "strips") else editor.sequences
    plans = []
    for strip in (strip for strip in strips if not getattr(strip, "input_1", None)):
        start, *handles = _STRIP_FRAMES[hasattr(strip, "content_start")]
        since, until = (getattr(strip, name) for name in handles)
        frames = new_whole_frame(move, since) - since
        if new_whole_frame(move, until - 1) != until - 1 + frames:
            yield strip.name
        if frames:
            plans.append((-since if frames > 0 else since, strip, start, frames))
    # Blender puts a strip that meets another on a new channel, so the one in front goes first.
    for _, strip, _, _ in plans:
        transaction.on_failure(setattr, strip, "channel", strip.channel)
    for _, strip, start, frames in sorted(plans, key=lambda plan: plan[0]):
        transaction.set(strip, start, getattr(strip, start) + frames)


def _move_drawings(block: Any, contents: ShotContents, move: Move, transaction: Transaction) -> bool:
    """Moves the frames of a Grease Pencil. Returns whether all went where they should."""
    plans = [
        (
            layer.frames,
            {frame.frame_number: new_whole_frame(move, frame.frame_number) for frame in layer.frames},
        )
        for layer in block.layers
    ]
    if all(old == new for _, plan in plans for old, new in plan.items()):
        return True
    is_in_order = all(sorted(set(plan.values())) == [plan[old] for old in sorted(plan)] for _, plan in plans)
    if not (is_in_order and is_editable(block)) or block in contents.elsewhere:
        return False
    for frames, plan in plans:
        for old, new in sorted(plan.items(), key=lambda pair: pair[0] if pair[1] < pair[0] else -pair[0]):
            if old != new:
                _renumber(frames, old, new)
                transaction.on_failure(_renumber, frames, new, old)
    return True


def _renumber(frames: Any, old: int, new: int) -> None:
    if hasattr(frames, "move"):
        frames.move(old, new)
    else:  # Before Blender 4.3.
        next(frame for frame in frames if frame.frame_number == old).frame_number = new
