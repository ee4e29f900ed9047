"""Places on the ground for copies of walkers, round one or over an area, chosen by dart throwing."""

from collections.abc import Sequence
from functools import cache
from random import Random

import numpy as np

from ..core.actor import Actor
from ..core.gravity import Gravity
from ..core.view import View
from ..numeric.vectors import Array, cross, dot, length, normalize, reject
from ..work import finish
from .controller.ground import Ground
from .controller.solid import measure
from .controller.stance import Stance
from .settings import Walker
from .steering.planner import Planner

_APART = 1.05  # The least distance between copies, in widths or personal spaces.
_TRIES = 30  # Random places for each copy, where there is no ground to pick from.
_DARTS = 200  # Random places on an area for each copy. If none is free, the area counts as full.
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


def spread_over(
    triangles: Array, actors: Sequence[Actor[Walker]], wanted: list[int], view: View, random: Random
) -> tuple[Array, Array]:
    """Returns an origin and an up on some triangles for each `wanted` actor, while there is room.

    The copies keep clear of walls, of each other, and of all the `actors`.
    """
    rest = measure(actors, view)
    gravity = rest.gravity(actors, view)
    ground = Ground(actors, view, rest.solids)
    solids = rest.solids
    starts = np.array([actor.start for actor in actors])
    planner = Planner(actors, view, gravity, ground, triangles.reshape(-1, 3))
    spaces = np.array([actor.settings.personal_space for actor in actors])
    radii = _APART * np.maximum(solids.reach[:, 0], spaces / 2)
    taken = Stance.at_rest(rest, gravity, starts).feet
    taken_radii = radii
    areas = cache(
        lambda row: _walkable_areas(triangles, row, gravity, float(solids.steepest[row]), starts[row])
    )
    generator = np.random.default_rng(random.getrandbits(32))
    found = []
    for row in wanted:
        if not areas(row).any():
            break
        rows = np.full(_DARTS, row)
        times = starts[rows]
        picked = triangles[generator.choice(len(triangles), _DARTS, p=areas(row) / areas(row).sum())]
        points = np.einsum("pk,pki->pi", generator.dirichlet(np.ones(3), _DARTS), picked)
        points = points[(length(points[:, None] - taken) >= radii[row] + taken_radii).all(axis=1)]
        for point in points[:, None]:
            up = gravity.take(rows[:1]).at(point, times[:1]).ups(point, times[:1])
            hits, height = ground.probe_foot(
                rows[:1], point, up, solids.knee[rows[:1]], np.array([_DEEPEST]), times[:1]
            )
            feet = point + up * np.nan_to_num(height, neginf=0)[:, None]
            is_apart = (length(feet - taken) >= radii[row] + taken_radii).all()
            if is_apart and (hits.collider[0] < 0 or _is_free(row, feet, up, times[0], ground, planner)):
                break
        else:
            break
        taken = np.vstack([taken, feet])
        taken_radii = np.append(taken_radii, radii[row])
        found.append((feet[0] + up[0] * rest.height[row], up[0]))
    origins, ups = np.reshape(found, (-1, 2, 3)).swapaxes(0, 1)
    return origins, ups


def _walkable_areas(triangles: Array, row: int, gravity: Gravity, steepest: float, time: float) -> Array:
    """Returns the area of each triangle that is level enough. Undersides count if nothing else does."""
    normals = cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    middles = triangles.mean(axis=1)
    times = np.full(len(middles), time)
    upness = dot(
        normalize(normals), gravity.take(np.full(len(middles), row)).at(middles, times).ups(middles, times)
    )
    return length(normals) * ((upness if (upness >= steepest).any() else -upness) >= steepest)


def _is_free(row: int, feet: Array, up: Array, time: float, ground: Ground, planner: Planner) -> bool:
    """Returns whether a walker has room to stand. Inside a solid, it sees the top from behind."""
    rows = np.array([row])
    above = ground.world.ray_cast(
        feet + up * ground.solids.knee[row], feet + up * _DEEPEST, np.array([time]), ground.masks.take(rows)
    )
    return bool(dot(above.normal, up)[0] <= 0) and finish(planner.finder(row, time, -1)).has_room(feet[0])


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
