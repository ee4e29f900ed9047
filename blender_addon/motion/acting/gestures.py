"""Times a clip that plays once whenever something happens, such as a flinch or a wave at a mark."""

from collections.abc import Sequence

import numpy as np

from ..core.time_map import Clock
from ..numeric.vectors import Array, smoothstep
from ..tolerances import TINY
from .gait import Playing

SNAP = 0.08  # Seconds in which a flinch takes hold.
_KEY_GRID = 20  # A gesture's first and last keys are on this fraction of a frame, so that no two merge.
_REWIND = 2  # The frames for which a strip has to be hidden, to go back to the clip's start unseen.


def played_at(
    spans: Sequence[tuple[float, float]], seconds: float, blends: tuple[float, float], clock: Clock
) -> list[Playing]:
    """Returns the strips that play a clip of some `seconds` from the first time of each span.

    It gives way at a span's second time, if it is not over by then. `blends` are the seconds in which it
    comes and goes. Plays that overlap take turns on two strips, so that one can blend into the next.
    """
    coming, going = np.clip(blends, TINY, seconds / 3)
    plays: list[tuple[float, float]] = []
    for start, until in sorted(spans):
        if not plays or clock.frame(start) >= clock.frame(plays[-1][0] + coming) + _REWIND:
            plays.append((start, min(start + seconds, until + going)))
    if not plays:
        return []
    starts, ends = np.transpose(plays)
    firsts, lasts = np.ceil(clock.frames(np.array([starts, ends])) * _KEY_GRID) / _KEY_GRID
    between = (np.arange(np.ceil(first), last) for first, last in zip(firsts, lasts, strict=True))
    frames = np.unique(np.concatenate([firsts, lasts, *between]))
    times = clock.time(frames)[:, None]
    arrived = smoothstep((times - clock.time(firsts)) / coming)
    weights = arrived * smoothstep((ends - times) / going)
    weights[:, :-1] *= 1 - arrived[:, 1:]

    count = 1 + bool((firsts[1:] < lasts[:-1] + _REWIND).any())
    shares = [weights[:, lane::count].sum(axis=1) for lane in range(count)]
    if count > 1:  # The lower strip shows only through what the upper one leaves.
        shares[0] = np.minimum(shares[0] / np.maximum(1 - shares[1], TINY), 1)
    laps: list[Array] = []
    for lane in range(count):
        latest = np.maximum(firsts[lane::count].searchsorted(frames, "right") - 1, 0)
        laps.append(np.clip((times[:, 0] - starts[lane::count][latest]) / seconds, 0, 1))
    return [Playing(frames, lap, False, share) for lap, share in zip(laps, shares, strict=True)]
