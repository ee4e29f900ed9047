"""A few numbers that stand for what an object does, to tell whether a bake still matches the scene."""

from collections import defaultdict
from functools import lru_cache

import numpy as np

from ..numeric.vectors import Array
from .result import Result


def signatures(result: Result) -> dict[str, list[float]]:
    """For each actor, covering its own track and those of its barrel and shots."""
    rows: dict[str, list[list[float]]] = defaultdict(list)
    for name, outcome in result.outcomes.items():
        lifespan = [frame if abs(frame) < 1e9 else 0 for frame in result.lifespans.get(name, (0, 0))]
        happenings = sum(event.frame for event in outcome.events)
        for track in map(result.tracks.__getitem__, outcome.tracks):
            frames, weights = track.key_frames, _weights(len(track.key_frames))
            places, turns = weights @ track.key_locations, weights[-1] @ np.abs(track.key_rotations)
            rows[result.owner(name)].append(
                [frames[0], frames[-1], *lifespan, happenings, *places.ravel().tolist(), *turns.tolist()]
            )
    return {name: np.add.reduce(each).round(4).tolist() for name, each in rows.items()}


@lru_cache(256)
def _weights(count: int) -> Array:
    """Rows that take the first of so many keys, the middle one, the last, and the mean."""
    picks = np.arange(count) == np.array([[0], [count // 2], [count - 1]])
    return np.vstack([picks, np.full(count, 1 / count)])


def matches(baked: list[float], now: list[float]) -> bool:
    """Equal but for the rounding that differs between machines and versions of Blender."""
    return len(baked) == len(now) and bool(np.allclose(baked, now, 1e-6, 2e-3))
