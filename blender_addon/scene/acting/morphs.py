"""Blends the clips that are in shape keys. An object's own action keys the result, as no strip could."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from ...motion.acting.gait import GESTURES
from ...motion.core.output import Output
from ...motion.numeric.vectors import Array
from ..animation.actions import SHAPE_KEYS, frame_range
from ..animation.channels import IN_SHAPE_KEYS
from .repertoire import Strip

Rest = Callable[[str, str], float | None]
"""Returns the value of a part's path where no clip shows, or `None` if it has no such path."""


def blended(strips: Sequence[Strip], last: int, rest: Rest) -> dict[str, Output]:
    """Returns the values of each part's shape keys, from when the first strip begins to the `last` frame."""
    strips = [strip for strip in strips if strip.morphs]
    if not strips:
        return {}
    first = np.floor(min(strip.playing.frames[0] for strip in strips))
    frames = np.arange(first, max(last, first) + 2)
    values: dict[tuple[str, str], Array] = {}
    walked: set[tuple[str, str]] = set()
    for strip in strips:
        laps, influence = strip.playing.at(frames)
        shown = dict.fromkeys(() if strip.role in GESTURES else walked, np.zeros(len(frames)))
        for part, clip in strip.morphs:
            times = np.interp(laps, (0, 1), frame_range(clip)).tolist()
            for curve in (curve for curve in clip.curves if curve.data_path.startswith(SHAPE_KEYS)):
                shown[part, IN_SHAPE_KEYS + curve.data_path] = np.array([*map(curve.evaluate, times)])
        for key, column in shown.items():
            if (below := values.get(key, rest(*key))) is not None:
                values[key] = below + (column - below) * influence
        walked.update(() if strip.role in GESTURES else shown)
    by_part: dict[str, dict[str, Array]] = defaultdict(dict)
    for (part, path), column in sorted(values.items()):
        by_part[part][path] = column[:, None]
    return {part: Output(frames, columns) for part, columns in by_part.items()}
