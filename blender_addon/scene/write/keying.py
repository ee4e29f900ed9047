"""Turns a simulation's outputs into the values of an object's own channels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...motion.core.output import LOCATION, ROTATION, STEPPED, Output, last_shown
from ...motion.numeric.quaternions import (
    REVERSE,
    from_matrix,
    local_turns,
    multiply,
)
from ...motion.numeric.rotation_modes import from_turns, to_quaternions
from ...motion.numeric.vectors import Array, inverse, transform_point
from ...motion.tolerances import KEY_GAP, SPECK
from ..animation.channels import bone_path, get, rotation_path
from ..animation.keys import CONSTANT, LINEAR
from .splice import Overlay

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


def unanimated(obj: Any) -> Own:
    """For an object that has no animation of the user's."""
    return lambda path, window: (edge(window), np.array([get(obj, path)], float))


def keyable(output: Output, until: float, stretch: float) -> Output:
    """An output with no two keys so close that Blender would merge them, held on to the frame `until`.

    A key between frames wins over a whole frame, and the last is followed by a whole frame for exporters.
    """
    frames, gap = output.frames, np.clip(KEY_GAP / stretch, KEY_GAP, 0.5)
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
    return Output(frames, {path: values[rows] for path, values in output.values.items()})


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
    befores = [each.own(each.rotation_path, w) for each, w in zip(wanted, windows, strict=True)]
    for row, (each, (_, values)) in enumerate(zip(wanted, befores, strict=True)):
        if each.space.first is not None:
            gap = multiply(each.space.first, to_quaternions(values[-1], each.mode) * REVERSE)
            turns[row] = multiply(turns[row], gap * np.copysign(1, gap[0]))
    rotations = from_turns(turns, [each.mode for each in wanted], [values[-1] for _, values in befores])
    made = []
    for motion, rotation, window, before in zip(wanted, rotations, windows, befores, strict=True):
        output, overlays = motion.output, []
        if LOCATION in output.values:
            path, locations = bone_path(motion.bone, "location"), _locations(output, motion.space)
            overlays.append(_after(path, motion.own(path, window), output.frames, locations))
        overlays.append(_after(motion.rotation_path, before, output.frames, rotation))
        made.append(overlays + properties(output, motion.bone))
    return made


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
    turns = multiply(output.values[ROTATION], output.values[ROTATION][0] * REVERSE)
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


def presence(
    lifespan: Window, own: Own, scales: bool, has_rig: bool = False, lingers: float = -np.inf
) -> list[Overlay]:
    """The overlays that hide an object outside its lifespan. Its parts follow its scale, and need none.

    Exporters bind a skin before the first frame, so a rig waits as a speck, whose matrix can be inverted.
    One that `lingers` to a frame is rendered until then, at no size, for the sake of its particles.
    """
    appears, vanishes = lifespan
    first = math.ceil(appears - KEY_GAP) if appears > -np.inf else appears
    shown_since, shown_until = scaled_span(lifespan)
    gone = math.ceil(shown_until) if vanishes < np.inf else vanishes
    unrendered = math.ceil(lingers) + 1 if lingers >= gone > first else gone
    steps = {"hide_render": (first, unrendered, unrendered, 1.0, 1)}
    if scales:
        steps["scale"] = shown_since, shown_until, gone, 0.0, 3
    overlays = []
    for path, (since, until, gone, hidden, width) in steps.items():
        earlier = [first - 1 - (first - 1 > since - KEY_GAP)] if first > -np.inf else []
        later = [max(until, since + 2 * KEY_GAP)] if until < np.inf else []
        window = since, max(gone - 1, since)
        frames, shown = own(path, window)
        rows = slice(len(earlier), len(earlier) + len(frames))
        values = np.full((rows.stop + len(later), width), hidden)
        if has_rig and path == "scale":
            values[: rows.start] = SPECK
        if since < until:  # Else it comes and goes between two frames.
            values[rows] = shown
        overlays.append(
            Overlay(path, np.array([*earlier, *frames.tolist(), *later]), values, rows, window, CONSTANT)
        )
    return overlays
