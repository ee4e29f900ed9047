"""Places on the ground round a walker, for its copies."""

from random import Random

import numpy as np

from ..core.actor import Actor
from ..core.view import View
from ..numeric.vectors import Array, length, reject
from ..work import finish
from .controller.ground import Ground
from .controller.solid import measure
from .controller.stance import Stance
from .settings import Walker
from .steering.finders import Finders

_APART = 1.05  # Of its width or its personal space.
_TRIES = 30  # For each copy, where there is no ground to pick from.


def scatter(
    actor: Actor[Walker], view: View, others: Array, count: int, radius: float, random: Random
) -> tuple[Array, Array]:
    """Up to so many origins that it could walk to, apart and clear of `others`, and the way up at each."""
    gravity = (rest := measure([actor], view)).gravity([actor], view)
    ground = Ground([actor], view, rest.solids)
    ground.stand(stance := Stance.at_rest(rest, gravity, np.array([actor.start])), gravity)
    feet, up = stance.feet[0], stance.up[0]
    if stance.floats[0]:
        offsets = np.array([[random.uniform(-radius, radius) for _ in "xy"] for _ in range(_TRIES * count)])
        places = feet + offsets[length(np.insert(offsets, 2, 0, axis=1)) <= radius] @ stance.axes[0].T[:2]
    else:
        _, (drop,) = ground.probe(
            np.zeros(1, int), stance.feet, stance.up, rest.solids.knee, np.array([1e4]), stance.time
        )
        finders = Finders([actor], view, gravity, ground, feet + np.array([[-radius], [radius]]))
        places = finish(finders.finder(0, actor.start, stance.floor[0])).places(feet + up * drop, radius)
        jitter = np.array([[random.uniform(-1, 1) for _ in "xyz"] for _ in places]).reshape(-1, 3)
        places += (
            reject(jitter, up)
            * finders.radii[0]
            / 2
            * (length(places - feet) < radius - finders.radii[0])[:, None]
        )
    least = _APART * max(2 * rest.solids.reach[0, 0], actor.settings.personal_space)
    chosen, taken = np.vstack([others - up * rest.height[0], np.zeros((count, 3))]), len(others)
    for place in places[random.sample(range(len(places)), len(places))]:
        if taken < len(chosen) and length(chosen[:taken] - place).min() >= least:
            chosen[taken], taken = place, taken + 1
    places, rows = chosen[len(others) : taken], np.zeros(taken - len(others), int)
    ups, times = gravity.take(rows).ups(places, stance.time[rows]), stance.time[rows]
    within = np.full(len(rows), rest.solids.reach[0, 1] / 2)
    _, heights = ground.probe(rows, places, ups, within, within, times)
    return places + ups * (np.where(np.isfinite(heights), heights, 0) + rest.height[0])[:, None], ups
