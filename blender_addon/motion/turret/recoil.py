"""How far back a barrel is after its shots."""

import numpy as np

from ..numeric.vectors import Array, smoothstep

_SOONEST = 0.05  # Frames from a shot to the farthest point, so that Blender keeps both keys.
_LATEST, _USUAL = 0.4, 0.2  # Fractions of the recoil's time at which it is farthest back.


def kicks(frames: Array, shots: Array, lasts: float) -> tuple[Array, Array]:
    """Some frames with more between, and the fraction of the recoil on each. It `lasts` so many frames.

    It is farthest back on a whole frame where one comes soon enough, or no render would show all of it.
    """
    peaks = np.ceil(shots + _SOONEST)
    peaks = np.where(peaks < shots + _LATEST * lasts, peaks, shots + _USUAL * lasts)
    more = np.concatenate([shots, peaks, shots + lasts])
    frames = np.union1d(frames, more[more < frames[-1]])
    back = np.zeros(len(frames))
    for shot, peak in zip(shots.tolist(), peaks.tolist(), strict=True):
        rows = slice(*frames.searchsorted([shot, shot + lasts]))
        out, home = (frames[rows] - shot) / (peak - shot), (frames[rows] - peak) / (shot + lasts - peak)
        back[rows] = np.maximum(back[rows], np.minimum(out, 1 - smoothstep(home)))
    return frames, back
