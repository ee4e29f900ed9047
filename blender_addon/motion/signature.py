"""A few numbers that stand for what an object does, to tell whether a bake still matches the scene."""

from collections import defaultdict

import numpy as np

from .result import Result

_ROWS = np.linspace(0, 1, 4)


def signatures(result: Result) -> dict[str, list[float]]:
    """For each actor, covering its own track and those of its barrel and shots."""
    sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(8 * len(_ROWS) + 6))
    for name, outcome in result.outcomes.items():
        total = sums[result.owner(name)]
        for track in map(result.tracks.__getitem__, outcome.tracks):
            rows = (_ROWS * (len(track.key_frames) - 1)).astype(int)
            poses = (
                track.key_frames[rows],
                track.key_locations[rows].ravel(),
                np.abs(track.key_rotations[rows]).ravel(),
            )
            total[:-6] += np.concatenate(poses)
            total[-6:-3] += track.key_locations.mean(axis=0)
        total[-3:-1] += [frame if abs(frame) < 1e9 else 0 for frame in result.lifespans.get(name, (0, 0))]
        total[-1] += sum(event.frame for event in outcome.events)
    return {name: total.round(4).tolist() for name, total in sums.items()}


def matches(baked: list[float], now: list[float]) -> bool:
    """Equal but for the rounding that differs between machines and versions of Blender."""
    return len(baked) == len(now) and bool(np.allclose(baked, now, 1e-6, 2e-3))
