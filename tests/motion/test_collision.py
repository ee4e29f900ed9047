"""Trees, rays, distances and sweeps, on plain arrays against brute force."""

import numpy as np
import pytest

from brute_force import distance, distances, hull_distance, ray_fraction, separation
from playbake.motion.collision import bvh, gjk
from playbake.motion.collision.body import Body
from playbake.motion.collision.broad_phase import AabbTree
from playbake.motion.collision.mesh import Collider, Mesh
from playbake.motion.collision.refit_tree import Probes
from playbake.motion.collision.sweep import Sweeper
from playbake.motion.collision.world import CollisionFilter, World
from playbake.motion.flight.paths import Paths
from playbake.motion.numeric.quaternions import from_rotation_vector
from playbake.motion.numeric.spline import Spline, thirds
from playbake.motion.work import finish
from support import near

TIMES = np.array([0.0, 1.0])


class Soup:
    """Two instances of loose triangles, sheared and perhaps mirrored, that move or deform for a second."""

    def __init__(self, random, motion):
        vertices = (random.uniform(-2, 2, (12, 1, 3)) + random.uniform(-1.5, 1.5, (12, 3, 3))).reshape(-1, 3)
        self.vertices = np.array(
            [vertices, vertices + random.normal(size=vertices.shape) * (motion == "deforming")]
        )
        self.placed = np.eye(3, 4) * random.choice([-1, 1], (2, 3, 1)) + random.uniform(-0.3, 0.3, (2, 3, 4))
        self.carried = np.eye(3, 4) + np.multiply.outer(
            TIMES * (motion == "moving"), random.uniform(-0.4, 0.4, (3, 4))
        )
        mesh = Mesh(Spline.linear(TIMES, self.vertices), np.arange(36).reshape(-1, 3))
        carrier = Spline.linear(TIMES, self.carried)
        self.world = World([Collider("Soup", mesh, self.placed)], frozenset(["Soup"]))
        finish(self.world.place([carrier]))

    def masks(self, count):
        return self.world.masks([CollisionFilter()] * count)

    def corners(self, time):
        vertices, carried = (a + (b - a) * time for a, b in (self.vertices, self.carried))
        placed = np.concatenate([vertices @ each[:, :3].T + each[:, 3] for each in self.placed])
        return (placed @ carried[:, :3].T + carried[:, 3]).reshape(-1, 3, 3)


@pytest.mark.parametrize("count", [1, 7, 8, 9, 700])
def test_the_tree_finds_every_overlap_and_no_other(count, random):
    low, asked = random.uniform(0, 10, (count, 4)), random.uniform(0, 10, (60, 4))
    high, sizes = low + random.uniform(0, 4, low.shape), random.uniform(0, 6, asked.shape)
    high[::5, 3] = np.inf
    labels = random.permutation(count)
    found = AabbTree(low, high, labels).overlapping(asked, asked + sizes)
    query, box = np.nonzero(((low <= (asked + sizes)[:, None]) & (high >= asked[:, None])).all(axis=2))
    assert sorted(zip(*found, strict=True)) == sorted(zip(query, labels[box], strict=True))


def test_the_distance_from_a_hull_to_a_triangle(random):
    hull, linear = random.uniform(-1, 1, (5, 3)), random.normal(size=(40, 3, 3))
    corners = random.normal(size=(40, 1, 3)) * 1.5 + random.normal(size=(40, 3, 3))
    offsets, points = gjk.nearest(hull, linear, corners)
    expected = [
        hull_distance(hull @ each.T, triangle) for each, triangle in zip(linear, corners, strict=True)
    ]
    assert 0 < np.count_nonzero(expected) < 40
    assert np.linalg.norm(offsets, axis=1) == near(expected, 1e-6)
    assert max(map(distance, points, corners[:, None])) < 1e-9


def test_the_time_of_impact_is_the_first_moment_that_they_touch(random):
    count, hull = 30, random.uniform(-1, 1, (5, 3))
    triangles, way = random.normal(size=(count, 3, 3)), random.normal(size=(count, 1, 3))
    way *= 6 / np.linalg.norm(way, axis=2, keepdims=True)
    start, end = (
        gjk.Placement(np.eye(3) + random.normal(size=(count, 3, 3)) / 4, corners, np.zeros(count))
        for corners in (triangles + way, triangles - way + random.normal(size=(count, 3, 3)) * 2)
    )
    fractions, _, _ = gjk.time_of_impact(hull, start, end, -way[:, 0] / 6, lambda rows, *_: rows >= 0)

    def gap(row, fraction):
        linear, corners = (
            a[row] + (b[row] - a[row]) * fraction for a, b in zip(start[:2], end[:2], strict=True)
        )
        return separation(hull @ linear.T, corners[None])

    assert 0 < np.isfinite(fractions).sum() < count
    for row, fraction in enumerate(fractions):
        assert min(gap(row, each) for each in np.linspace(0, min(fraction, 1), 40)) > -1e-5
        assert np.isinf(fraction) or gap(row, fraction) == near(0, 2e-5)


def test_a_large_face_that_turns_is_met_however_slowly_it_is_neared(random):
    count, hull = 40, random.uniform(-1, 1, (5, 3))
    triangle, turn = (
        np.array([(-500, -300, 0), (500, -300, 0), (0, 600, 0)]),
        random.uniform(0.02, 0.1, count),
    )
    tilted = triangle + np.multiply.outer(turn, np.outer(triangle[:, 0], (0, 0, 1)))
    margin, (room, sunk) = random.uniform(0, 1, count), random.uniform(0.01, 0.3, (2, count))
    ways = np.outer(hull[:, 2].min() - margin - room, (0, 0, 1)), np.outer(room + sunk + turn, (0, 0, 1))
    linear, corners = np.tile(np.eye(3), (count, 1, 1)), triangle + ways[0][:, None]
    start, end = (gjk.Placement(linear, each, margin) for each in (corners, tilted + sum(ways)[:, None]))
    fractions, _, _ = gjk.time_of_impact(hull, start, end, linear[:, 2], lambda rows, *_: rows >= 0)
    assert np.isfinite(fractions).all()
    for face, thickness in zip(start.toward(end, fractions).corners, margin, strict=True):
        assert min(distance(vertex, face[None]) for vertex in hull) == near(thickness, 2e-5)


@pytest.mark.parametrize("motion", ["still", "moving"])
def test_a_ray_stops_at_the_nearest_triangle(motion, random):
    soup, (starts, ends), times = Soup(random, motion), random.uniform(-5, 5, (2, 150, 3)), random.random(150)
    hits = soup.world.ray_cast(starts, ends, times, soup.masks(150))
    expected = [
        ray_fraction(a, b, soup.corners(time)) for a, b, time in zip(starts, ends, times, strict=True)
    ]
    assert 10 < np.isfinite(expected).sum() < 140
    assert hits.fraction == near(expected, 1e-9)


@pytest.mark.parametrize("motion", ["still", "moving", "deforming"])
def test_no_triangle_that_enters_a_ball_is_overlooked(motion, random):
    soup, points, radii = Soup(random, motion), random.uniform(-4, 4, (30, 3)), random.uniform(0.1, 1, 30)
    since = random.uniform(0, 0.8, 30)
    ball, instance, triangle = soup.world.overlap_spheres(points, radii, since, since + 0.2, soup.masks(30))
    entering = {
        (row, each)
        for row in range(30)
        for time in since[row] + np.linspace(0, 0.2, 9)
        for each in np.flatnonzero(distances(points[row], soup.corners(time)) <= radii[row])
    }
    assert set() < entering <= set(zip(ball, instance * 12 + triangle, strict=True))


@pytest.mark.parametrize("motion", ["still", "moving"])
def test_a_glance_finds_most_balls_that_are_touched_and_no_other(motion, random):
    soup, points, (radii, times) = (
        Soup(random, motion),
        random.uniform(-4, 4, (200, 3)),
        random.random((2, 200)),
    )
    found = set(soup.world.surely_touched(points, radii, times, soup.masks(200)))
    touched = {row for row in range(200) if distance(points[row], soup.corners(times[row])) <= radii[row]}
    assert found <= touched
    assert len(found) > len(touched) / 2


@pytest.mark.parametrize("motion", ["still", "moving", "deforming"])
def test_a_sphere_on_a_curved_path_stops_at_its_first_touch(motion, random):
    soup, count, radii = Soup(random, motion), 12, random.uniform(0.05, 0.6, 12)
    starts = random.normal(size=(count, 3))
    starts *= 11 / np.linalg.norm(starts, axis=1, keepdims=True)
    pulls = random.normal(size=(count, 3)) * 8
    speeds = random.normal(size=(count, 3)) - 2 * starts - pulls / 4

    def place(time):
        return starts + speeds * time + pulls * time**2 / 2

    knots = np.stack([starts, place(1)], axis=1), np.stack([speeds, speeds + pulls], axis=1)
    paths = Paths.through(
        np.zeros(count), np.ones(count), knots, knots[1], (speeds, np.tile(np.eye(4)[0], (count, 1)))
    )
    sweeper = Sweeper(soup.world, paths, [Body.sphere(radius) for radius in radii])
    contacts = finish(sweeper.sweep(np.zeros(count), np.ones(count), soup.masks(count)))
    assert np.isfinite(contacts.time).sum() > 3
    for time in np.linspace(0, 1, 150):
        corners = soup.corners(time)
        assert all(
            distance(place(time)[row], corners) > radii[row] - 1e-3
            for row in np.flatnonzero(time < contacts.time)
        )
    for row in np.flatnonzero(np.isfinite(contacts.time)):
        center, corners = place(contacts.time[row])[row], soup.corners(contacts.time[row])
        assert (distance(center, corners), distance(contacts.point[row], corners)) == (
            near(radii[row]),
            near(0),
        )
        assert contacts.point[row] + contacts.normal[row] * radii[row] == near(center, 0.01)


def sheet(random, cells, waves=False):
    """A rough square sheet, 8 wide, that may wave for a second by cubic pieces."""
    x, y = np.meshgrid(*[np.linspace(-4, 4, cells + 1)] * 2)
    first = (np.arange(cells)[:, None] * (cells + 1) + np.arange(cells)).reshape(-1, 1, 1)
    triangles = (first + np.array([[0, 1, cells + 2], [0, cells + 2, cells + 1]])).reshape(-1, 3)
    bumps, times = random.uniform(-0.1, 0.1, x.shape), np.linspace(0, 1, 7)
    samples = [np.dstack([x, y, bumps + np.sin(x + 9 * time * waves)]) for time in thirds(times)]
    return Mesh(Spline.cubic(times, np.reshape(samples, (len(samples), -1, 3)).astype("f")), triangles)


def world_of(mesh):
    world = World([Collider("Sheet", mesh, np.eye(3, 4)[None] * [1.2, -1, 0.8, 1])], frozenset(["Sheet"]))
    finish(world.place([Spline.linear(TIMES, np.eye(3, 4) + np.multiply.outer(TIMES, np.eye(3, 4, 1) / 5))]))
    return world


def test_a_mesh_in_sections_answers_as_a_whole_one(random, monkeypatch):
    whole = sheet(random, 19)
    (starts, ends), radii, times = random.uniform(-5, 5, (2, 300, 3)), random.random(300), np.zeros(300)

    def answers(mesh):
        pairs = [pair for batch in mesh.all_near(starts, radii, times) for pair in zip(*batch, strict=True)]
        gaps = np.linalg.norm(mesh.nearest(starts, times)[0] - starts, axis=1)
        return (
            sorted(pairs),
            [*mesh.any_near(starts, radii, times)],
            [*mesh.ray_cast(starts, ends, times)],
            gaps,
        )

    *expected, gaps = answers(whole)
    monkeypatch.setattr(bvh, "_SECTION", 50)
    assert answers(Mesh(whole.shape, whole.triangles)) == (*expected, near(gaps, 1e-5))


def test_a_deforming_mesh_names_each_triangle_in_a_ball_once(random):
    mesh, points, (radii, times) = (
        sheet(random, 13, True),
        random.uniform(-3, 3, (60, 3)),
        random.random((2, 60)),
    )
    [(balls, triangles)] = mesh.all_near(points, radii, times)
    inside = {
        (row, triangle)
        for row, time in enumerate(times)
        for triangle in np.flatnonzero(
            distances(points[row], mesh.vertices(time)[mesh.triangles]) <= radii[row]
        )
    }
    assert set() < inside <= set(zip(balls, triangles, strict=True))
    assert len(set(zip(balls, triangles, strict=True))) == len(balls) < 60 * len(mesh.triangles) / 5
    assert mesh.any_near(points, radii, times)[[row for row, _ in inside]].all()


class Darts:
    """Long hulls and a few spheres that tumble as they fall toward a sheet."""

    def __init__(self, random, count):
        self.starts, self.speeds = random.uniform((-3, -3, 2.5), (3, 3, 4), (2, count, 3)) * [[[1]], [[-1]]]
        self.spins = random.normal(size=(count, 3)) * 6
        self.bodies = [
            Body.around(random.uniform(-1, 1, (5, 3)) * (0.1, 0.8, 0.05)) if row % 4 else Body.sphere(0.2)
            for row in range(count)
        ]

    def locations(self, rows, times):
        return self.starts[rows] + self.speeds[rows] * times[:, None] - np.outer(times**2, (0, 0, 2))

    def rotations(self, rows, times):
        return from_rotation_vector(self.spins[rows] * times[:, None])

    def top_speeds(self, rows, since, until):
        return np.linalg.norm(self.speeds[rows], axis=1) + 4

    def margins(self, rows, times):
        return 0.0


@pytest.mark.parametrize("waves", [False, True])
def test_sifting_triangles_changes_no_contact_and_no_distance(waves, random, monkeypatch):
    world, darts, times = world_of(sheet(random, 9, waves)), Darts(random, 16), random.random(16)
    masks, sweeper = world.masks([CollisionFilter()] * 16), Sweeper(world, darts, darts.bodies)

    def answers():
        contacts = finish(sweeper.sweep(np.zeros(16), np.ones(16), masks))
        return contacts.time, sweeper.distances(np.arange(16), times, np.full(16, 2.0), masks)[0]

    hits, gaps = answers()
    assert np.isfinite(hits).sum() > 8 and (gaps < 2).sum() > 4
    monkeypatch.setattr(Probes, "sift", lambda _, rows, middles, *__: np.ones(middles.shape[:2], bool))
    assert answers() == (near(hits, 1e-4), near(gaps, 1e-6))
