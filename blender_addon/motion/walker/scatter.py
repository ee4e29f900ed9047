"""Places on the ground round a walker for its copies, chosen by dart throwing."""

from random import Random

import numpy as np

from ..core.actor import Actor
from ..core.gravity import Gravity
from ..core.view import View
from ..numeric.vectors import Array, length, reject
from ..work import finish
from .controller.ground import Ground
from .controller.solid import measure
from .controller.stance import Stance
from .settings import Walker
from .steering.planner import Planner

_APART = 1.05  # The least distance between copies, in widths or personal spaces.
_TRIES = 30  # Random places for each copy, where there is no ground to pick from.
_DEEPEST = 1e4  # How far below a walker its ground is looked for.


def scatter(
    actor: Actor[Walker], view: View, others: Array, count: int, radius: float, random: Random
) -> tuple[Array, Array]:
    """Returns up to `count` origins that can be walked to, apart and clear of `others`, and up at each."""
    rest = measure([actor], view)
    gravity = rest.gravity([actor], view)
    ground = Ground([actor], view, rest.solids)
    stance = Stance.at_rest(rest, gravity, np.array([actor.start]))
    ground.stand(stance, gravity)
    if stance.floats[0]:
        offsets = np.array([[random.uniform(-radius, radius) for _ in "xy"] for _ in range(_TRIES * count)])
        places = stance.feet + offsets[length(offsets) <= radius] @ stance.axes[0].T[:2]
    else:
        places = _walkable_places(actor, view, gravity, ground, stance, radius, random)

    least = _APART * max(2 * rest.solids.reach[0, 0], actor.settings.personal_space)
    chosen = np.vstack([others - stance.up * rest.height[0], np.zeros((count, 3))])
    taken = len(others)
    for place in places[random.sample(range(len(places)), len(places))]:
        if taken < len(chosen) and length(chosen[:taken] - place).min() >= least:
            chosen[taken] = place
            taken += 1
    places = chosen[len(others) : taken]

    rows = np.zeros(len(places), int)
    ups = gravity.take(rows).ups(places, stance.time[rows])
    within = rest.solids.reach[rows, 1] / 2
    _, heights = ground.probe_foot(rows, places, ups, within, within, stance.time[rows])
    return places + ups * (np.where(np.isfinite(heights), heights, 0) + rest.height[0])[:, None], ups


def _walkable_places(
    actor: Actor[Walker],
    view: View,
    gravity: Gravity,
    ground: Ground,
    stance: Stance,
    radius: float,
    random: Random,
) -> Array:
    """Returns the spots of the ground map that a walker can get to within a radius, jittered."""
    feet = stance.feet[0]
    up = stance.up[0]
    rows = np.zeros(1, int)
    below = np.array([_DEEPEST])
    _, (drop,) = ground.probe_foot(rows, stance.feet, stance.up, ground.solids.knee, below, stance.time)
    planner = Planner([actor], view, gravity, ground, feet + np.array([[-radius], [radius]]))
    places = finish(planner.finder(0, actor.start, stance.floor[0])).places(feet + up * drop, radius)
    jitter = np.array([[random.uniform(-1, 1) for _ in "xyz"] for _ in places]).reshape(-1, 3)
    is_inner = length(places - feet) < radius - planner.radii[0]
    return np.where(is_inner[:, None], places + reject(jitter, up) * planner.radii[0] / 2, places)
