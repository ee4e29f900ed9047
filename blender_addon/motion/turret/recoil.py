"""How far back a barrel is after its shots."""

import numpy as np

from ..core.time_map import Clock
from ..numeric.vectors import Array, smoothstep

_SOONEST = 0.05  # The fewest frames from a shot to the farthest point, so that Blender keeps both keys.
_LATEST = 0.4  # The barrel is farthest back on a whole frame, if one comes within this fraction of its time.
_USUAL = 0.2  # The fraction at which it is farthest back otherwise.


def kicks(frames: Array, shots: Array, seconds: float, clock: Clock) -> tuple[Array, Array]:
    """Returns the given frames with more between, and the fraction of the recoil on each.

    The barrel is farthest back on a whole frame where one comes soon enough, or no render would show it.
    """
    starts = clock.frames(shots)
    ends = clock.frames(shots + seconds)
    # Unscaled frames, so that slow motion shows the same kick.
    peaks = clock.duration(np.ceil(clock.to_unscaled(starts) + _SOONEST))
    peaks = clock.frames(np.where(peaks < shots + _LATEST * seconds, peaks, shots + _USUAL * seconds))
    added = np.concatenate([starts, peaks, ends])
    frames = np.union1d(frames, added[added < frames[-1]])
    times = clock.time(frames)
    back = np.zeros(len(frames))
    for start, peak, end in clock.time(np.column_stack([starts, peaks, ends])).tolist():
        rows = slice(*times.searchsorted([start, end]))
        outward = (times[rows] - start) / (peak - start)
        homeward = (times[rows] - peak) / (end - peak)
        back[rows] = np.maximum(back[rows], np.minimum(outward, 1 - smoothstep(homeward)))
    return frames, back
