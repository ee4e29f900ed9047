"""Flights' paths, falling, and ways across a grid, against small steps and exhaustive search."""

from itertools import product

import numpy as np

from playbake.motion.collision.mesh import Collider, Mesh
from playbake.motion.collision.world import CollisionFilter, World
from playbake.motion.core.scene_gravity import SceneGravity
from playbake.motion.flight import ballistics
from playbake.motion.flight.paths import Paths
from playbake.motion.grid.board import Lattice
from playbake.motion.grid.moves import DIRECTIONS
from playbake.motion.grid.pathfinding import Pathfinder, PathQuery
from playbake.motion.numeric.quaternions import rotate
from playbake.motion.numeric.spline import Spline
from playbake.motion.work import finish
from support import near

AHEAD, UNTURNED = np.array([0.0, 1, 0]), np.array([1.0, 0, 0, 0])


def winding(random, count, knots=6):
    """Paths with a knot each half second, and their noses along their velocities."""
    velocities = random.normal(size=(count, knots, 3)) * 2 + AHEAD * 5
    steps = (velocities[:, 1:] + velocities[:, :-1]) / 4
    positions = np.cumsum(np.concatenate([random.normal(size=(count, 1, 3)), steps], axis=1), axis=1)
    first = np.tile(AHEAD, (count, 1)), np.tile(UNTURNED, (count, 1))
    return Paths.through(np.zeros(count), np.full(count, 0.5), (positions, velocities), velocities, first)


def test_a_paths_velocity_is_its_slope_and_its_nose_follows_that(random):
    paths, rows, times = winding(random, 5), random.integers(0, 5, 200), random.uniform(0.01, 4, 200)
    slopes = (paths.locations(rows, times + 1e-6) - paths.locations(rows, times - 1e-6)) / 2e-6
    assert paths.velocities_at(rows, times) == near(slopes, 1e-4)
    assert rotate(paths.rotations(rows, times), AHEAD) == near(
        slopes / np.linalg.norm(slopes, axis=1)[:, None], 1e-4
    )


def test_a_body_strays_no_further_in_a_span_than_its_top_speed_allows(random):
    paths, rows, since = winding(random, 5), random.integers(0, 5, 200), random.uniform(0, 3, 200)
    seconds = random.uniform(0.01, 0.5, 200)
    middles, allowed = (
        paths.locations(rows, since + seconds / 2),
        paths.top_speeds(rows, since, since + seconds),
    )
    for fraction in np.linspace(0, 1, 21):
        strayed = np.linalg.norm(paths.locations(rows, since + seconds * fraction) - middles, axis=1)
        assert (strayed <= allowed * seconds / 2 + 1e-9).all()


def test_merged_paths_are_those_of_the_last_part_that_has_them(random):
    old, new, rows = winding(random, 8), winding(random, 3, knots=4), random.permutation(8)[:3]
    merged, times = Paths.merge([(np.arange(8), old), (rows, new)]), random.uniform(0, 3, 8)
    expected = old.locations(np.arange(8), times)
    expected[rows] = new.locations(np.arange(3), times[rows])
    assert merged.locations(np.arange(8), times) == near(expected, 0)


def test_falling_with_any_drag_agrees_with_small_steps(random):
    (start, launch), gravity = random.normal(size=(2, 6, 3)) * 10, random.normal(size=3) * 6
    drag = np.array([0, 1e-6, 1e-4, 0.1, 1, 5])
    position, velocity = start, launch
    for _ in range(4000):
        half = velocity + (gravity - drag[:, None] * velocity) * 2.5e-4
        position, velocity = position + half * 5e-4, velocity + (gravity - drag[:, None] * half) * 5e-4
    exact = ballistics.fall_uniform(
        start, launch, SceneGravity(np.zeros(0), gravity[None]), np.zeros(6), drag, np.full((6, 1), 2.0)
    )
    stepped = ballistics.fall(start, launch, lambda points, seconds: gravity, drag, np.full(6, 0.025), 80)
    for positions, velocities in exact, stepped:
        assert (positions[:, -1], velocities[:, -1]) == (near(position, 1e-4), near(velocity, 1e-4))


def test_the_ways_across_a_maze_are_all_the_shortest(random):
    cells = set(product(range(-6, 7), repeat=2))
    free = {(x, y) for x, y in sorted(cells) if max(abs(x), abs(y)) < 6 and random.random() > 0.25} | {(0, 0)}
    post = [(x, y, z) for x, y in ((-0.3, -0.3), (0.3, -0.3), (0.3, 0.3), (-0.3, 0.3)) for z in (-1, 1)]
    mesh = Mesh(Spline.still(np.array(post)), (np.arange(8)[:, None] + np.arange(3)) % 8)
    placed = np.array([np.column_stack([np.eye(3), (*cell, 0)]) for cell in cells - free])
    pathfinder, still = Pathfinder(), Spline.still(np.eye(3, 4))
    world = World([Collider("Posts", mesh, placed)], frozenset(["Posts"]))
    finish(world.place([still]))
    pathfinder.board.use(world)

    steps = dict.fromkeys(free, np.inf) | {(0, 0): 0}
    for _ in free:
        for x, y in free:
            steps[x, y] = min(
                steps[x, y], *(steps.get((x + dx, y + dy), np.inf) + 1 for dx, dy in DIRECTIONS)
            )
    query = PathQuery(Lattice((0, 0, 0), 1, 0, CollisionFilter()), (0, 0), frozenset(), frozenset())
    for x, y in sorted(free - {(0, 0)}):
        nearer = [(dx, dy) for dx, dy in DIRECTIONS if steps.get((x + dx, y + dy), np.inf) < steps[x, y]]
        assert pathfinder.first_steps(query, (x, y), 0) == nearer
