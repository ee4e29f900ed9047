"""Turns a simulation's tracks into the values of an object's own channels."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..motion.orient import REVERSE, from_matrix, multiply, rotate, swing, to_matrix
from ..motion.rotation_modes import from_quaternions, to_quaternions
from ..motion.tolerances import KEY_GAP
from ..motion.track import Track
from ..motion.vectors import Array, inverse, place, turn
from .channels import DISTANCE
from .keys import CONSTANT, LINEAR
from .splice import Overlay

Window = tuple[float, float]
Own = Callable[[str, Window], tuple[Array, Array]]
"""Gives frames and values that stand for the user's animation of a data path within a window."""


@dataclass(frozen=True, eq=False)
class Space:
    """What stands between an object's channels and the world, on each of its keys."""

    parent: Array | None = None
    nose: Array | None = None
    """In the world, at the start. A parent's uneven scale bends rotations, but this is kept true."""
    delta_location: Array | None = None
    delta_rotation: Array | None = None


def keyable(track: Track, until: float) -> Track:
    """A track with no two keys so close that Blender would merge them, held on to the frame `until`.

    A key between frames wins over a whole frame, and the last is followed by a whole frame for exporters.
    """
    frames = track.key_frames
    crowded = np.flatnonzero(frames[1:] - frames[:-1] < KEY_GAP)
    if not len(crowded) and until <= frames[-1]:
        return track
    keep = np.ones(len(frames), bool)
    for row in crowded:
        keep[row if row and frames[row + 1] % 1 else row + 1] = False
    rows = np.flatnonzero(keep)
    last = frames[rows[-1]]
    more = np.arange(
        math.floor(last + KEY_GAP) + 1, max(until, math.ceil(last + KEY_GAP) if last % 1 else last) + 1
    )
    frames, rows = np.append(frames[rows], more), np.append(rows, np.full(len(more), len(keep) - 1))
    distances = None if track.distances is None else track.distances[rows]
    return Track(frames, track.key_locations[rows], track.key_rotations[rows], track.turns_only, distances)


def motion(track: Track, space: Space, path: str, mode: str, own: Own) -> list[Overlay]:
    """The overlays of a track. `path` and `mode` are those of the object's rotation."""
    frames, locations = track.key_frames, track.key_locations
    window = -np.inf, float(frames[0])
    turns = multiply(track.key_rotations, track.key_rotations[0] * REVERSE)
    if space.parent is not None and space.nose is not None:
        inverted = inverse(space.parent)
        locations, noses = place(inverted, locations), turn(inverted, rotate(turns, space.nose))
        turns = from_matrix(inverted[..., :3] @ to_matrix(turns) @ space.parent[0, :, :3])
        turns = multiply(swing(rotate(turns, noses[0]), noses), turns)
    if space.delta_location is not None:
        locations = locations - space.delta_location
    if space.delta_rotation is not None:
        turns = multiply(space.delta_rotation * REVERSE, multiply(turns, space.delta_rotation[0]))
    before = own(path, window)
    start = before[1][-1]
    if np.abs(turns[:, 1:]).max() < 1e-12 and space.delta_rotation is None:
        rotations = np.broadcast_to(start, (len(frames), len(start)))
    else:
        rotations = from_quaternions(multiply(turns, to_quaternions(start, mode)), mode, start)
    overlays = [Overlay(path, frames[1:], rotations[1:], window, LINEAR, before, launches=True)]
    if not track.turns_only:
        overlays.insert(
            0,
            Overlay(
                "location", frames[1:], locations[1:], window, LINEAR, own("location", window), launches=True
            ),
        )
    if track.distances is not None:
        overlays.append(
            Overlay(
                DISTANCE,
                frames[1:],
                track.distances[1:, None],
                window,
                LINEAR,
                (frames[:1], np.zeros((1, 1))),
            )
        )
    return overlays


def presence(lifespan: Window, own: Own, scales: bool) -> list[Overlay]:
    """The overlays that hide an object outside its lifespan. Its parts follow its scale, and need none.

    The scale steps between frames, where no shutter is open, or motion blur would show it shrinking.
    """
    appears, vanishes = lifespan
    first = math.ceil(appears - KEY_GAP) if appears > -np.inf else appears
    gone = math.floor(vanishes + KEY_GAP) + 1 if vanishes < np.inf else vanishes
    steps = {"hide_render": (first, gone, 1.0, 1)}
    if scales:
        steps["scale"] = min(appears, first - 0.5), max(vanishes + 2 * KEY_GAP, gone - 0.5), 0.0, 3
    overlays = []
    for path, (since, until, hidden, width) in steps.items():
        frames = np.array(
            [
                edge
                for edge in (first - 1 - (first - 1 > since - KEY_GAP), max(until, since + 2 * KEY_GAP))
                if math.isfinite(edge)
            ]
        )
        window = since, max(gone - 1, since)
        before = own(path, window)
        if since >= until:  # It comes and goes between two frames.
            before = before[0], np.full_like(before[1], hidden)
        overlays.append(
            Overlay(path, frames, np.full((len(frames), width), hidden), window, CONSTANT, before)
        )
    return overlays
