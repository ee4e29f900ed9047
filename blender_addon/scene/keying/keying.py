"""Turns a simulation's outputs into the values of an object's own channels."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from ...motion.core.output import LOCATION, ROTATION, STEPPED, Output, last_shown
from ...motion.core.time_map import TimeMap
from ...motion.numeric.quaternions import NO_TURN, REVERSE, from_matrix, local_turns, multiply
from ...motion.numeric.rotation_modes import from_turns, to_quaternions
from ...motion.numeric.vectors import Array, inverse, transform_point
from ...motion.tolerances import KEY_GAP, SPECK
from ..animation.channels import bone_path, rotation_path
from ..animation.keys import CONSTANT, LINEAR
from .splice import Overlay

_UNSEEN = 1.0  # Frames before its start. What appears turned has done so in the first half of that.
_CLEAR_OF_EDGE = 0.02  # Frames. A whole frame this near to a window's edge would merge with the key there.

Window = tuple[float, float]
Own = Callable[[str, Window], tuple[Array, Array]]
"""Gives frames and values that stand for the user's animation of a data path within a window."""


@dataclass(frozen=True, eq=False)
class Space:
    """What stands between an object's channels and the world, on each of its keys."""

    parent: Array | None = None
    axes: Array | None = None
    """Its nose and top in the world, at the start."""
    delta_location: Array | None = None
    delta_rotation: Array | None = None
    first: Array | None = None
    """Its own rotation at the start, where a walk cycle may make that another than the user's."""


def edge(window: Window) -> Array:
    """The one frame on which a key stands for a value that is not animated."""
    return np.array([next(filter(math.isfinite, window))])


def sampled_frames(window: Window, scene: Any) -> Array:
    """The frames on which keys stand for the user's animation: a window's edges, and the scene's within."""
    since, until = window
    first = since if math.isfinite(since) else min(scene.frame_start - 1, until)
    frames = np.arange(math.ceil(first + _CLEAR_OF_EDGE), min(until, scene.frame_end + 1) - _CLEAR_OF_EDGE)
    return np.unique([first, *frames, *filter(math.isfinite, window)])


def constant(values: Mapping[str, Sequence[float]]) -> Own:
    """For a generated object, which has these values by data path and no animation of the user's."""
    return lambda path, window: (edge(window), np.array([values[path]], float))


def keyable(output: Output, until: float, clock: TimeMap) -> Output:
    """An output with no two keys so close that Blender would merge them, held on to the frame `until`.

    A key between frames wins over a whole frame, and the last is followed by a whole frame for exporters.
    """
    frames, gap = output.frames, np.clip(clock.from_key_time(KEY_GAP), KEY_GAP, 0.5)
    crowded = np.flatnonzero(frames[1:] - frames[:-1] < gap)
    if not len(crowded) and until <= frames[-1]:
        return output
    keep = np.ones(len(frames), bool)
    for row in crowded:
        keep[row if row and frames[row + 1] % 1 else row + 1] = False
    rows = np.flatnonzero(keep)
    last = frames[rows[-1]]
    more = np.arange(math.floor(last + gap) + 1, max(until, math.ceil(last + gap) if last % 1 else last) + 1)
    frames, rows = np.append(frames[rows], more), np.append(rows, np.full(len(more), len(keep) - 1))
    return replace(output, frames=frames, values={path: each[rows] for path, each in output.values.items()})


def properties(output: Output, bone: str | None = None) -> list[Overlay]:
    """The overlays for all of an output but its pose. Their values need no converting."""
    window = -np.inf, float(output.frames[0])
    return [
        Overlay(
            bone_path(bone, path),
            output.frames,
            values,
            slice(0, 1),
            window,
            CONSTANT if path in STEPPED else LINEAR,
        )
        for path, values in output.values.items()
        if path not in {LOCATION, ROTATION}
    ]


def held(path: str, frame: float, own: Own) -> Overlay:
    """The overlay that keeps a property as it is on a frame."""
    frames, values = own(path, window := (-np.inf, frame))
    return Overlay(path, frames, values, slice(0, len(frames)), window, CONSTANT)


class Motion(NamedTuple):
    """An output with a pose, and the object that is to play it. `mode` is that of its rotation."""

    output: Output
    space: Space
    mode: str
    own: Own
    bone: str | None = None
    """That of the object's which plays it, if one does."""

    @property
    def rotation_path(self) -> str:
        return bone_path(self.bone, rotation_path(self.mode))


def motions(wanted: Sequence[Motion]) -> list[list[Overlay]]:
    """The overlays that play each of some outputs."""
    turns = [_turns(each.output, each.space) for each in wanted]
    windows = [(-np.inf, float(each.output.frames[0])) for each in wanted]
    befores = [each.own(each.rotation_path, (-np.inf, _turns_from(each.output))) for each in wanted]
    for row, (each, (_, values)) in enumerate(zip(wanted, befores, strict=True)):
        if each.space.first is not None:
            gap = multiply(each.space.first, to_quaternions(values[-1], each.mode) * REVERSE)
            turns[row] = multiply(turns[row], gap * np.copysign(1, gap[0]))
        if each.output.unturned is not None:  # Its own rotation comes first, and then the turned one twice.
            turns[row] = np.array([NO_TURN, turns[row][0], *turns[row]])
    rotations = from_turns(turns, [each.mode for each in wanted], [values[-1] for _, values in befores])
    made = []
    for motion, rotation, window, before in zip(wanted, rotations, windows, befores, strict=True):
        output, overlays = motion.output, []
        if LOCATION in output.values:
            path, locations = bone_path(motion.bone, "location"), _locations(output, motion.space)
            overlays.append(_after(path, motion.own(path, window), output.frames, locations))
        frames = output.frames
        if output.unturned is not None:
            frames = np.append([_turns_from(output), frames[0] - _UNSEEN / 2], frames)
        overlays.append(_after(motion.rotation_path, before, frames, rotation))
        made.append(overlays + properties(output, motion.bone))
    return made


def _turns_from(output: Output) -> float:
    """The last frame on which an object has its own rotation."""
    return float(output.frames[0]) - (0 if output.unturned is None else _UNSEEN)


def _after(path: str, before: tuple[Array, Array], frames: Array, values: Array) -> Overlay:
    """Keys that take over from the user's, the last of which stands for their first."""
    count, window = len(before[0]), (-np.inf, float(frames[0]))
    frames = np.concatenate((before[0], frames[1:])) if count > 1 else frames
    return Overlay(
        path, frames, np.concatenate((before[1], values[1:])), slice(0, count), window, LINEAR, True
    )


def _locations(output: Output, space: Space) -> Array:
    """In an object's own channels."""
    locations = output.values[LOCATION]
    if space.parent is not None:
        locations = transform_point(inverse(space.parent), locations)
    return locations if space.delta_location is None else locations - space.delta_location


def _turns(output: Output, space: Space) -> Array:
    """In an object's own channels, since the start."""
    first = output.values[ROTATION][0] if output.unturned is None else output.unturned
    turns = multiply(output.values[ROTATION], first * REVERSE)
    if space.parent is not None and space.axes is not None:
        turns = from_matrix(local_turns(turns, space.parent, space.axes))
    if space.delta_rotation is not None:
        turns = multiply(space.delta_rotation * REVERSE, multiply(turns, space.delta_rotation[0]))
    return turns


def scaled_span(lifespan: Window) -> Window:
    """The frames between which an object has its size.

    It steps between frames, where no shutter is open, or motion blur would show it shrinking.
    """
    appears, vanishes = lifespan
    since = min(appears, math.ceil(appears - KEY_GAP) - 0.5) if appears > -np.inf else appears
    return since, last_shown(vanishes) if vanishes < np.inf else vanishes


class Vanishing(Enum):
    """How an object goes out of sight. It is disabled in renders in each case."""

    SHRINK = auto()
    SPECK = auto()
    """It shrinks to a speck of its own proportions, which its riders can undo."""
    HIDE = auto()
    """It keeps its size, and is disabled in viewports. So is each of its parts."""


def presence(
    lifespan: Window, own: Own, manner: Vanishing, is_lit: bool = False, lingers: float = -np.inf
) -> list[Overlay]:
    """The overlays that take a whole or a part out of sight, but for the `shrinking` of the whole.

    One that `is_lit` is a light, or holds one, and would shine at any size.
    """
    if manner is Vanishing.HIDE:
        return hiding(lifespan, own)
    return [rendering(lifespan, own, not is_lit, lingers)]


def hiding(lifespan: Window, own: Own) -> list[Overlay]:
    whole = _gone(lifespan)
    return [_stepped(path, whole, whole, own, 1.0) for path in ("hide_render", "hide_viewport")]


def _gone(lifespan: Window) -> Window:
    """The first whole frame on which an object shows, and the first on which it no longer does."""
    appears, vanishes = lifespan
    first = math.ceil(appears - KEY_GAP) if appears > -np.inf else appears
    return first, math.ceil(last_shown(vanishes)) if vanishes < np.inf else vanishes


def rendering(lifespan: Window, own: Own, is_shrunk: bool, lingers: float = -np.inf) -> Overlay:
    """The overlay that keeps an object out of renders outside its lifespan.

    USD export skips such frames, and holds the nearest pose. So one that `is_shrunk` meanwhile is rendered,
    at no size, on one more frame at each end: the nearest whose shutter does not see it change size.
    One that `lingers` to a frame is rendered until then, for the sake of its particles.
    """
    (first, gone), (since, until) = _gone(lifespan), scaled_span(lifespan)
    has_margin, is_lingering = is_shrunk and first < gone, lingers >= gone > first
    # glTF export shifts the whole scene for a key before frame 0.
    has_lead = has_margin and first != 1
    is_early = has_lead and since < first - 0.5
    is_late = has_margin and until > gone - 0.5 and not is_lingering
    if has_lead and not is_early:
        first -= 1
    if is_lingering:
        gone = math.ceil(lingers) + 1
    elif has_margin and not is_late:
        gone += 1
    overlay = _stepped("hide_render", (first, gone), (first, gone), own, 1.0)
    (shown_first, shown_last), rows = overlay.values[overlay.own][[0, -1], 0], overlay.own
    before = [(first - 3, 1), (first - 2, shown_first)] if is_early else []
    after = [(gone + 1, shown_last), (gone + 2, 1)] if is_late else []
    keys = np.array([*before, *zip(overlay.frames, overlay.values[:, 0], strict=True), *after], float)
    dropped = int((keys[: rows.start + len(before), 0] < 0).sum()) if has_lead and first >= 0 else 0
    rows = slice(rows.start + len(before) - dropped, rows.stop + len(before) - dropped)
    return overlay._replace(frames=keys[dropped:, 0], values=keys[dropped:, 1:], own=rows)


def shrinking(lifespan: Window, own: Own, is_speck: bool = False, has_rig: bool = False) -> Overlay:
    """The overlay that scales an object to nothing outside its lifespan. Its parts follow.

    Exporters bind a skin before the first frame, so a rig waits as a speck, whose matrix can be inverted.
    """
    overlay = _stepped("scale", scaled_span(lifespan), _gone(lifespan), own, 0.0)
    values, rows = overlay.values, overlay.own
    if is_speck:
        shown = own("scale", overlay.window)[1]
        values[: rows.start], values[rows.stop :] = (each * speck_factor(each) for each in shown[[0, -1]])
        values[rows] = np.where(values[rows].any(), values[rows], values[-1])
    elif has_rig:
        values[: rows.start] = SPECK
    return overlay


def speck_factor(scale: Array) -> float:
    """What shrinks a scale to a speck."""
    return SPECK / max(float(np.abs(scale).max()), SPECK)


def _stepped(path: str, span: Window, whole: Window, own: Own, hidden: float) -> Overlay:
    """A property that is the user's within a span, and else `hidden`. `whole` is as `_gone` gives it."""
    (since, until), (first, gone) = span, whole
    earlier = [first - 1 - (first - 1 > since - KEY_GAP)] if first > -np.inf else []
    later = [max(until, since + 2 * KEY_GAP)] if until < np.inf else []
    window = since, max(gone - 1, since)
    frames, shown = own(path, window)
    rows = slice(len(earlier), len(earlier) + len(frames))
    values = np.full((rows.stop + len(later), shown.shape[1]), hidden)
    if since < until:  # Else it comes and goes between two frames.
        values[rows] = shown
    return Overlay(path, np.array([*earlier, *frames.tolist(), *later]), values, rows, window, CONSTANT)
