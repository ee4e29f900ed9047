"""Matrices, quaternions and splines, against Blender's own mathematics and plain sums."""

import math

import numpy as np
import pytest
from mathutils import Euler, Matrix, Quaternion

from playbake.motion.collision.mesh import Mesh
from playbake.motion.numeric import quaternions, rotation_modes, vectors
from playbake.motion.numeric.minimize import minimize
from playbake.motion.numeric.smoothest import Smoothest
from playbake.motion.numeric.spline import Spline, Splines, thirds
from playbake.motion.work import finish
from support import near

ORDERS = "XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"


def rotations(random, count):
    return vectors.normalize(random.normal(size=(count, 4)))


def matrices_of(rotations):
    return np.array([Quaternion(each).to_matrix() for each in rotations])


def square(matrices):
    return np.array([np.vstack([each, (0, 0, 0, 1)]) for each in matrices])


def test_affine_matrices_compose_and_invert_as_square_ones_do(random):
    (a, b), points = random.normal(size=(2, 50, 3, 4)), random.normal(size=(50, 3))
    assert vectors.compose(a, b) == near((square(a) @ square(b))[:, :3], 1e-12)
    assert vectors.inverse(a) == near(np.linalg.inv(square(a))[:, :3], 1e-7)
    placed = [matrix @ (*point, 1) for matrix, point in zip(a, points, strict=True)]
    assert vectors.transform_point(a, points) == near(placed, 1e-12)


@pytest.mark.parametrize("size", [1, 3, 8])
def test_small_systems_are_solved_as_numpy_solves_them(size, random):
    roots, values = random.normal(size=(20, size, size + 2)), random.normal(size=(20, size, 3))
    matrices = roots @ roots.swapaxes(1, 2)
    assert vectors.solve_positive(matrices, values) == near(np.linalg.solve(matrices, values), 1e-8)


def test_a_flattened_matrix_still_takes_its_own_points_back(random):
    flat = vectors.affine(matrices_of(rotations(random, 20)) * (2, 3, 0), random.normal(size=(20, 3)))
    points = random.normal(size=(20, 3)) * (1, 1, 0)
    back = vectors.transform_point(vectors.inverse(flat), vectors.transform_point(flat, points))
    assert back == near(points, 1e-6)


def test_no_vector_grows_by_more_than_the_greatest_scale(random):
    sheared, scales = random.normal(size=(200, 3, 3)), random.uniform(-4, 4, (200, 1, 3))
    assert (vectors.max_scale(sheared) >= np.linalg.norm(sheared, 2, axis=(1, 2)) - 1e-12).all()
    scaled = matrices_of(rotations(random, 200)) * scales
    assert vectors.max_scale(scaled) == near(np.abs(scales).max(axis=(1, 2)), 1e-4)


def test_each_label_finds_its_rows_and_its_least_value(random):
    labels, values = random.integers(0, 9, 60), random.normal(size=60)
    rows = {label: np.flatnonzero(labels == label).tolist() for label in sorted(set(labels))}
    assert {label: each.tolist() for label, each in vectors.groups(labels)} == rows
    least = [min(each, key=values.__getitem__) for each in rows.values()]
    assert vectors.argmin_by(labels, values).tolist() == least


def test_quaternions_multiply_and_rotate_as_blenders_do(random):
    a, b, points = rotations(random, 1100), rotations(random, 1100), random.normal(size=(1100, 3))
    products = [Quaternion(p) @ Quaternion(q) for p, q in zip(a, b, strict=True)]
    assert np.allclose(quaternions.multiply(a, b), products, 0, 1e-6)
    assert np.allclose(quaternions.to_matrix(a), matrices_of(a), 0, 1e-6)
    assert np.allclose(quaternions.rotate(a, points), (matrices_of(a) @ points[..., None])[..., 0], 0, 1e-5)


def test_the_rotation_in_a_scaled_or_mirrored_matrix_is_the_one_that_blender_finds(random):
    scales = random.uniform(0.1, 4, (100, 1, 3)) * random.choice([-1, 1], (100, 1, 3))
    scaled = matrices_of(rotations(random, 100)) * scales
    expected = [Matrix(each).to_4x4().decompose()[1] for each in scaled]
    assert matrices_of(quaternions.from_matrix(scaled)) == near(matrices_of(expected), 1e-5)


def test_the_rotation_between_two_directions_is_the_shortest_even_if_they_are_opposite(random):
    start, end = vectors.normalize(random.normal(size=(2, 60, 3)))
    end[:10] = -start[:10]
    turns = quaternions.rotation_between(start * 3, end * 0.2)
    assert quaternions.rotate(turns, start) == near(end, 1e-9)
    assert 2 * np.arccos(turns[:, 0]) == near(np.arccos((start * end).sum(axis=1).clip(-1, 1)), 1e-6)


def blender_rotation(values, mode):
    if mode == "AXIS_ANGLE":
        return Quaternion(values[1:], values[0])
    return Quaternion(values).normalized() if mode == "QUATERNION" else Euler(values, mode).to_quaternion()


@pytest.mark.parametrize("mode", [*ORDERS, "QUATERNION", "AXIS_ANGLE"])
def test_a_tumble_is_kept_in_any_rotation_mode_without_a_flip(mode, random):
    start = random.uniform(-1.2, 1.2, 3 if mode in ORDERS else 4)
    first, spin = blender_rotation(start, mode), vectors.normalize(random.normal(size=3))
    tumble = np.array([Quaternion(spin, 0.01 * step) @ first for step in range(1500)], float)
    flipped = tumble * random.choice([-1, 1], (len(tumble), 1))
    values = rotation_modes.from_quaternions(flipped, mode, start)
    assert np.allclose(
        matrices_of([blender_rotation(each, mode) for each in values]), matrices_of(tumble), 0, 1e-4
    )
    assert values[0] == near(start, 1e-5)
    assert np.abs(np.diff(values, axis=0)).max() < math.pi / 2


@pytest.mark.parametrize("width", [3, 9000])  # A wide one is fitted in blocks.
def test_a_spline_is_exact_for_a_cubic_and_holds_beyond_its_ends(width, random):
    times, terms = np.cumsum(random.uniform(0.1, 1, 8)), random.normal(size=(4, width))

    def cubic(at):
        return np.vander(at, 4) @ terms

    asked = random.uniform(-1, times[-1] + 1, 200)
    errors = Spline.cubic(times, cubic(thirds(times))).at(asked) - cubic(asked.clip(*times[[0, -1]]))
    assert np.abs(errors).max() < 1e-9


def test_a_table_of_splines_answers_as_each_would(random):
    starts, counts = random.uniform(-5, 5, 12), random.integers(1, 9, 12)
    lines = [
        (start + np.arange(n) / 3, random.normal(size=(n, 1)))
        for start, n in zip(starts, counts, strict=True)
    ]
    rows, times = random.integers(0, 12, 300), random.uniform(-7, 9, 300)
    expected = [
        np.interp(time, lines[row][0], lines[row][1][:, 0]) for row, time in zip(rows, times, strict=True)
    ]
    assert Splines([Spline.linear(*line) for line in lines]).at(rows, times)[:, 0] == near(expected, 1e-7)


def test_an_odometer_never_shows_less_than_the_way_gone(random):
    times = np.arange(6.0)
    spline, fine = Spline.cubic(times, random.normal(size=(16, 2, 3))), np.linspace(0, 5, 5001)
    gone = np.linalg.norm(np.diff(spline.at(fine), axis=0), axis=2)
    assert (np.diff(spline.odometer().at(fine), axis=0) >= gone - 1e-9).all()


def test_a_large_mesh_never_strays_past_its_box_or_its_travel(random):
    times, fine = np.arange(9.0), np.linspace(0, 8, 97)
    samples = random.normal(size=(25, 4000, 3)) * np.geomspace(0.01, 9, 25)[:, None, None]
    samples[13:15] = samples[12]  # One piece holds, and then jumps.
    samples[22] *= 9  # The last piece bulges far past its ends.
    large = Mesh(Spline.cubic(times, samples.astype("f")), np.zeros((0, 3), int))
    places = large.shape.at(fine)
    assert (np.abs(places - large.middle) <= large.half_size).all()
    gone = np.linalg.norm(np.diff(places, axis=0), axis=2).max(axis=1)
    assert (large.travel(fine[:-1], fine[:-1], fine[1:]) >= gone - 1e-5).all()


def test_the_smoothest_way_passes_its_points_and_no_other_velocity_takes_less(random):
    times, points = np.cumsum(random.uniform(0.2, 2, (4, 6)), axis=1), random.normal(0, 9, (4, 6, 3))
    given = np.where(random.random((4, 6, 1)) < 0.3, random.normal(0, 9, (4, 6, 3)), np.nan)
    way = Smoothest(times, points, given)
    assert way.at(times)[0] == near(points, 1e-9)
    assert way.at(times)[1][np.isfinite(given)] == near(given[np.isfinite(given)], 1e-9)
    fine = np.linspace(times[:, 0], times[:, -1], 20_001, axis=1)
    pulls = np.diff(way.at(fine)[1], axis=1)
    assert ((pulls**2).sum(axis=2) / np.diff(fine)).sum(axis=1) == pytest.approx(way.effort(), 0.01)
    other = np.where(np.isnan(given), way.velocities + random.normal(0, 0.01, given.shape), given)
    assert (Smoothest(times, points, other).effort() >= way.effort()).all()
    shift = random.normal(0, 1e-6, times.shape)
    change = Smoothest(times + shift, points, given).effort() - way.effort()
    assert change == pytest.approx((way.effort_slopes(np.zeros(3)) * shift).sum(axis=1), 0.01)


def test_minima_are_found_with_some_variables_held(random):
    roots = random.normal(size=(5, 4, 4))
    bowls, lowest = roots @ roots.swapaxes(1, 2) + np.eye(4) / 9, random.normal(size=(5, 4))

    def cost(rows, at):
        slopes = np.einsum("bij,bj->bi", bowls[rows], at - lowest[rows])
        return (slopes * (at - lowest[rows])).sum(axis=1) / 2, slopes

    guess = np.where([1, 0, 0, 0], lowest, 0)
    assert finish(minimize(cost, guess, np.tile([0, 0.5, 0.5, 0.5], (5, 1)), 1e-9)) == near(lowest, 1e-5)
