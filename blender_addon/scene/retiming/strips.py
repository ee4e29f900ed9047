"""Moves NLA strips in time, and leaves their actions as they are.

A strip in which the speed changes gets keys on its Strip Time, and on its Influence where it blends.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...motion.numeric.vectors import Array
from ...motion.tolerances import KEY_GAP
from ..animation import keys
from ..transaction import Transaction
from . import warping
from .fcurves import CurveMover, Overtakes
from .moves import Respeed, Shift, new_frames
from .tracing import JUMP

_ENDS = "frame_start_raw", "frame_end_raw"
_SCALES = 1e-4, 1000  # Blender's limits on a strip's Playback Scale.


class _Place(NamedTuple):
    since: float
    until: float
    scale: float
    blend_in: float
    blend_out: float

    @classmethod
    def of(cls, strip: Any) -> "_Place":
        return cls(strip.frame_start, strip.frame_end, strip.scale, strip.blend_in, strip.blend_out)


def move_strips(strips: Sequence[Any], mover: CurveMover) -> None:
    """Moves some strips of one track, in their order, and those inside them."""
    _move(strips, list(map(_tree, strips)), mover)


_Tree = tuple[_Place, list["_Tree"]]


def _tree(strip: Any) -> _Tree:
    """Returns where a strip and those inside it are. Blender moves those along with it."""
    return _Place.of(strip), list(map(_tree, strip.strips))


def _move(strips: Sequence[Any], trees: Sequence[_Tree], mover: CurveMover) -> None:
    move = mover.move
    olds = [place for place, _ in trees]
    if isinstance(move, Respeed):
        news = [_respeeded(strip, old, move) for strip, old in zip(strips, olds, strict=True)]
    else:
        news = _shifted(strips, olds, mover)
    if news == list(map(_Place.of, strips)) and not any(old.until > move.start for old in olds):
        return
    mover.transaction.on_failure(_place, strips, list(map(_Place.of, strips)))
    _place(strips, news)
    for strip, (old, inner), new in zip(strips, trees, news, strict=True):
        own = mover if isinstance(move, Respeed) else replace(mover, move=Shift(new.since - old.since))
        for curve in strip.fcurves:
            own.apply(curve)
        if isinstance(move, Respeed) and strip.type != "SOUND":
            _key_controls(strip, old, new, move, mover.transaction)
        _move(list(strip.strips), inner, own)


def _shifted(strips: Sequence[Any], olds: list[_Place], mover: CurveMover) -> list[_Place]:
    """A strip goes with its start, and a transition still joins its neighbors."""
    starts = new_frames(mover.move, *(old.since for old in olds))
    news = [o._replace(since=s, until=o.until + s - o.since) for o, s in zip(olds, starts, strict=True)]
    for row in range(1, len(strips) - 1):
        if strips[row].type == "TRANSITION":
            news[row] = olds[row]._replace(since=news[row - 1].until, until=news[row + 1].since)
    if any(b.since < a.until - KEY_GAP or a.until <= a.since for a, b in pairwise(news)):
        raise Overtakes("NLA strips")
    return news


def _respeeded(strip: Any, old: _Place, move: Respeed) -> _Place:
    edges = old.since, old.since + old.blend_in, old.until - old.blend_out, old.until
    since, faded_in, fades_out, until = map(move.warp.frame, edges)
    if strip.type == "SOUND":  # A sound keeps its pitch.
        return old._replace(since=since, until=old.until + since - old.since)
    ratio = (until - since) / (old.until - old.since) if strip.type == "CLIP" else 1.0
    return _Place(
        since, until, float(np.clip(old.scale * ratio, *_SCALES)), faded_in - since, until - fades_out
    )


def _place(strips: Sequence[Any], places: Sequence[_Place]) -> None:
    """Scales come first, since Blender then pushes the neighbors aside."""
    for strip, place in zip(strips, places, strict=True):
        if strip.scale != np.float32(place.scale):
            strip.scale = place.scale
    # Blender deletes a transition whose neighbors meet, so no end may ever pass another.
    pairs = [pair for pair in zip(strips, places, strict=True) if pair[0].type != "TRANSITION"]
    ends = [(strip, *end) for strip, place in pairs for end in zip(_ENDS, place, strict=False)]
    later = [(strip, name, frame) for strip, name, frame in ends if frame > getattr(strip, name)]
    for strip, name, frame in (*reversed(later), *ends):
        setattr(strip, name, frame)
    for strip, place in zip(strips, places, strict=True):
        if strip.type == "TRANSITION":
            strip.frame_start_raw, strip.frame_end_raw = place.since, place.until
    for strip, place in zip(strips, places, strict=True):
        if place.blend_in or place.blend_out:
            strip.blend_out = 0  # The two blends clamp each other.
            strip.blend_in = place.blend_in
            strip.blend_out = place.blend_out


def _key_controls(strip: Any, old: _Place, new: _Place, move: Respeed, transaction: Transaction) -> None:
    """Keys the time and the influence of a strip wherever its new ends and blends do not tell them."""
    is_steady = move.warp.steady_rate
    plays_evenly = is_steady(new.since, new.until) and _SCALES[0] < new.scale < _SCALES[1]
    if not (plays_evenly or strip.use_animated_time or strip.type == "META"):
        _key(strip, "time", _times(strip, old, move), move, transaction)
    fades = (new.since, new.since + new.blend_in), (new.until - new.blend_out, new.until)
    if not (strip.use_animated_influence or all(a == b or is_steady(a, b) for a, b in fades)):
        corners = {old.since: 0.0, old.until: 0.0}
        corners |= {old.since + old.blend_in: 1.0, old.until - old.blend_out: 1.0}
        _key(strip, "influence", sorted(corners.items()), move, transaction)


def _times(strip: Any, old: _Place, move: Respeed) -> list[tuple[float, float]]:
    """Returns the old frames between which a strip's time runs straight, each with that time."""
    if strip.type == "TRANSITION":
        return [(old.since, 0.0), (old.until, 1.0)]
    first, last = (strip.action_frame_start, strip.action_frame_end)[:: -1 if strip.use_reverse else 1]
    lap = abs(last - first) * old.scale
    starts = old.since + lap * np.arange(max(math.ceil((old.until - old.since - KEY_GAP) / lap), 1))
    # Each lap ends just before the next begins.
    ends = np.append([move.warp.value(move.warp.frame(start) - JUMP) for start in starts[1:]], old.until)
    reached = first + (last - first) * np.minimum((ends - starts) / lap, 1)
    laps = zip(starts.tolist(), ends.tolist(), reached.tolist(), strict=True)
    return [point for start, end, time in laps for point in ((start, first), (end, time))]


def _key(
    strip: Any, name: str, corners: list[tuple[float, float]], move: Respeed, transaction: Transaction
) -> None:
    """Animates a strip's "time" or "influence", which ran straight between some corners."""
    if name == "time":
        transaction.set(strip, "use_animated_time_cyclic", False)
    path = "strip_time" if name == "time" else name
    before = keys.read(unused) if (unused := strip.fcurves.find(path)) else keys.NO_KEYS
    transaction.set(strip, f"use_animated_{name}", True)
    curve = strip.fcurves.find(path)
    transaction.on_failure(keys.put, curve, before)
    keys.put(curve, _keys(tuple(corners), name == "time", move))


@lru_cache(1)  # The strips of one effect are mostly alike.
def _keys(corners: tuple[tuple[float, float], ...], has_laps: bool, move: Respeed) -> Array:
    """Returns the moved keys of a line through some corners. With laps, it jumps after every second one."""
    frames, values = np.array(corners).T
    points = keys.generated(frames, values, keys.LINEAR)
    points["type"] = keys.KEYFRAME  # A Generated key would mark the strip as a bake's.
    if has_laps:
        points["interpolation"][1::2] = keys.CONSTANT
    return warping.carried(points, move, points["interpolation"] == keys.CONSTANT)
