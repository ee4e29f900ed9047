"""Balls that roll and come to rest."""

import math
from random import Random

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Matrix

import playbake
from support import *


def roller(at=(0, 0, 0.5), velocity=(3, 0, 0), **settings):
    return ball(at, velocity=velocity, on_hit="ROLL", **settings)


def energies(track, radius=0.5):
    """For each frame, of a solid ball of unit mass."""
    steps = np.abs(np.sum(track.rotations[1:] * track.rotations[:-1], axis=1)).clip(max=1)
    moving = (
        np.square(np.diff(track.locations, axis=0)).sum(axis=1) + 0.4 * (2 * np.arccos(steps) * radius) ** 2
    )
    return moving * 24**2 / 2 + G * (track.locations[1:, 2] + track.locations[:-1, 2]) / 2


def hills(cuts=40, size=30, height=0.6):
    ground = floor("Hills", size=size, cuts=cuts)
    for vertex in ground.data.vertices:
        x, y, _ = vertex.co
        vertex.co.z = height * math.sin(x * 0.7) * math.cos(y * 0.9) + 0.02 * (x * x + y * y)
    return ground


def test_down_a_slope_it_gains_five_sevenths_and_does_not_slip():
    slope = math.radians(20)
    floor(rotation_euler=(0, slope, 0))
    thrown = roller((0.5 * math.sin(slope), 0, 0.5 * math.cos(slope)), (0, 0, 0), rolling_resistance=0)
    playbake.bake()
    assert math.dist(where(thrown, 49), where(thrown, 1)) == near(4.793, 5e-3)
    assert turns(thrown, range(1, 50)).sum() == near(math.degrees(4.793 / 0.5), 0.5)
    assert axis(thrown, 10, (0, 0, 1))[0] > 0


@pytest.mark.parametrize("fps", [24, 60])
def test_on_the_level_it_slows_evenly_and_then_is_still(scene, fps):
    scene.render.fps, scene.frame_end = fps, 10 * fps
    floor(cuts=100)
    thrown = roller()
    result = playbake.bake()
    rest = one(result, "REST")
    assert (rest.point, (rest.frame - 1) / fps) == (near((9.174, 0, 0.5), 5e-3), near(6.116, 0.03))
    assert accelerations(result.tracks["Ball"], fps)[:100] == near([(-0.4905, 0, 0)] * 100, 0.01)
    assert np.ptp(matrices(thrown, [rest.frame + 1, 7 * fps, 9 * fps]), axis=0).max() == 0


def test_it_falls_off_a_table_on_a_parabola_and_rolls_on():
    floor(), box("Table", (0, 0, 1), (4, 4, 2))
    roller((0, 0, 2.5), rolling_resistance=0)
    result = playbake.simulate()
    land, track = one(result, "LAND"), result.tracks["Ball"]
    assert (land.other, land.frame) == ("Floor", near(1 + 24 * (2 / 3 + math.sqrt(4 / G)), 0.5))
    assert accelerations(track)[18:29] == near([(0, 0, -G)] * 11, 0.01)
    assert track.locations[40:42] == near([(5, 0, 0.5), (5.125, 0, 0.5)], 0.02)


def test_it_rebounds_from_a_wall():
    floor(), wall(3)
    roller(rolling_resistance=0, restitution=0.6)
    result = playbake.simulate()
    bounce, x = one(result, "BOUNCE"), result.tracks["Ball"].locations[:, 0]
    assert (bounce.other, bounce.frame, (x[41] - x[40]) * 24) == ("Wall", near(21, 0.1), near(-1.8))


@pytest.mark.parametrize(("radius", "speed"), [(0.5, 300), (0.01, 40)])
def test_no_wall_is_too_thin_for_it(scene, radius, speed):
    scene.frame_end = 12
    floor()
    for x in -3, 3:
        floor("Sheet", size=900, rotation_euler=(0, math.pi / 2, 0)).location.x = x
    roller((0, 0, radius), (speed, 1, 0), radius=radius, restitution=0.9)
    assert np.abs(playbake.simulate().tracks["Ball"].key_locations[:, 0]).max() < 3 - 0.9 * radius


def test_it_bounces_as_often_as_it_is_told_and_then_rolls():
    floor()
    roller((0, 0, 3), (1, 0, 0), bounces=3, restitution=0.7)
    result = playbake.simulate()
    assert [event.kind for event in result.events] == ["BOUNCE"] * 3 + ["HIT", "REST"]
    assert np.diff(frames_of(result, "BOUNCE"))[0] == near(48 * 0.7 * math.sqrt(5 / G), 0.1)


def test_bounces_that_are_too_low_to_see_cost_no_speed():
    floor()
    roller(bounces=20)
    assert one(playbake.simulate(), "REST").point[0] == near(9.174, 5e-3)


def test_it_never_gains_energy_nor_enters_the_ground(scene):
    scene.frame_end, ground, random = 150, hills(), Random(1)
    for number in range(12):
        at, velocity = ([random.uniform(-5, 5), random.uniform(-5, 5), z] for z in (3, 0))
        roller(at, velocity, name=f"Ball {number}", rolling_resistance=number % 2 / 20, bounces=number % 3)
    for track in playbake.simulate().tracks.values():
        energy = energies(track)
        assert energy.max() < energy[0] + 0.03 and energy[-5:].min() < energy[0]
        assert gaps(ground, track.locations).min() > 0.49


def test_without_resistance_it_climbs_as_high_on_the_far_side_of_a_bowl():
    sphere("Bowl", (0, 0, 5), 5, 4)
    roller((-4.45 * math.sin(1), 0, 5 - 4.45 * math.cos(1)), (0, 0, 0), rolling_resistance=0)
    heights = playbake.simulate().tracks["Ball"].locations[:, 2]
    assert heights[0] - 0.1 < heights[30:].max() <= heights[0]


@pytest.mark.parametrize("slope", [0.12, 0.6, 1.2])
def test_it_comes_to_a_true_rest_in_a_groove_that_ends_at_a_wall(scene, slope):
    scene.frame_end = 600
    for side in -1, 1:
        floor("Side", rotation_euler=(side * slope, 0.08, 0))
    wall(2)
    roller((0, 0.2, 2), (0, 0, 0))
    result = playbake.simulate()
    assert one(result, "REST").frame == near(result.tracks["Ball"].key_frames[-1], 2)
    assert one(result, "REST").point[0] == near(1.5, 0.3)


def test_it_rests_on_a_ship_and_rides_it():
    ship = key(
        box("Ship", (0, 0, -0.5), (30, 30, 1)), "location", {1: (0, 0, -0.5), 250: (9, 30, 1)}, "BEZIER"
    )
    key(ship, "rotation_euler", {1: (0, 0, 0), 250: (0, 0, 2)}, "BEZIER")
    thrown = roller(velocity=(1, 0, 0))
    rest = one(playbake.bake(), "REST")
    aboard = [
        np.linalg.solve(matrix(ship, f), [*where(thrown, f), 1])[:3] for f in (rest.frame + 1, 150, 250)
    ]
    assert aboard == near([aboard[0]] * 3, 5e-3) and aboard[0][2] == near(1, 5e-3)


def test_one_at_rest_is_woken_by_a_bat_and_by_the_loss_of_its_ground():
    floor(z=-3), box("Shelf", (0, 0, -0.1), (1, 9, 0.2))
    key(box("Bat", size=(0.1, 1, 1)), "location", {40: (-3, 0, 0.6), 50: (0, 0, 0.6)})
    crate = box("Crate", (0, 20, -0.5))
    crate.playbake.health = 1
    rocket(at=(0, 30, -0.5), target=crate, hit_frame=60)
    struck, dropped = roller(velocity=(0, 0, 0)), roller((0, 20, 0.5), (0, 0, 0), name="Other", damage=0)
    playbake.bake()
    assert path(struck, [40]) == near([(0, 0, 0.5)]) and where(struck, 70)[0] > 5
    assert path(dropped, [59, 100])[:, 2] == near([0.5, -2.5])


@pytest.mark.parametrize("shape", ["CENTER", "SURFACE"])
def test_it_rolls_round_a_planet(shape):
    planet = sphere("Planet", radius=3, subdivisions=5)
    planet.playbake.gravity_shape = shape
    roller((0, 0, 3.5), (3.2, 0, 0), planet=planet)
    result = playbake.simulate()
    assert np.linalg.norm(result.tracks["Ball"].locations, axis=1) == near(3.5, 0.01)
    assert one(result, "REST").point[2] < -2


def test_a_model_rolls_about_its_middle_wherever_its_origin_is():
    floor()
    model = sphere("Ball", radius=1, scale=(0.3,) * 3)
    model.data.transform(Matrix.Translation((0, 0, 1)))
    behave(model, "THROW", velocity=(2, 0, 0), on_hit="ROLL")
    playbake.bake()
    middles = matrices(model, range(1, 100, 7)) @ (0, 0, 1, 1)
    assert middles[:, 2] == near(0.3, 2e-3) and middles[-1, 0] > 3


def test_a_fast_spin_is_keyed_the_right_way_round():
    floor()
    thrown = roller((0, 0, 0.05), (6, 0, 0), radius=0.05, rolling_resistance=0)
    playbake.bake()
    assert turns(thrown, np.arange(2, 4.01, 0.125)).sum() == near(math.degrees(0.5 / 0.05), 2)


def test_it_hits_a_target_that_it_rolls_into_and_else_misses_by_its_nearest_pass():
    floor()
    pin = box("Pin", (5, 0, 0.5))
    pin.playbake.health = 1
    roller(target=pin), roller((0, 3, 0.5), target=box("Far", (5, 5, 0.5)), name="Wide")
    result = playbake.simulate()
    assert [event.other for event in events(result, "HIT", "Ball")] == ["Floor", "Pin"]
    assert one(result, "DESTROY").object == "Pin" and "misses by 1.0 m" in one(result, "MISS").reason


@pytest.mark.parametrize("output", ["OBJECTS", "INSTANCES"])
def test_a_salvo_rolls_to_rest(output):
    floor()
    model = behave(sphere("Ball", (0, 0, 1), 0.5, 2), "THROW", velocity=(2, 0, 0), on_hit="ROLL")
    behave(model, count=5, spread=1, interval=0.2, output=output)
    rests = np.array([event.point for event in events(playbake.bake(), "REST")])
    if output == "INSTANCES":
        shown = instances(240, "Ball")[:, :3, 3]
    else:
        shown = np.array([where(obj, 240) for obj in bpy.data.objects if "Shot" in obj.name])
    assert len(rests) == 5 and np.sort(shown, axis=0) == near(np.sort(rests, axis=0))


def test_one_that_is_crushed_says_so():
    floor(), wall(1)
    drift(box("Ram", (-3, 0, 1), (1, 4, 2)), (2, 0, 0))
    roller(velocity=(0, 0, 0))
    assert "is squeezed by" in playbake.simulate().warnings[0]


def drum(sides, **attributes):
    shape = {"cap_ends": False, "segments": sides, "radius1": 2, "radius2": 2, "depth": 4}
    return primitive("Drum", bmesh.ops.create_cone, (0, 0, 2), attributes, **shape)


@pytest.mark.parametrize("sides", [32, 64])
def test_a_fast_one_loops_a_faceted_loop_and_keeps_its_speed(scene, sides):
    scene.frame_end = 72
    drum(sides, rotation_euler=(math.pi / 2, 0, 0))
    roller((0, 0, 0.21), (12, 0, 0), radius=0.2, rolling_resistance=0)
    result = playbake.simulate()
    last = result.tracks["Ball"].locations[-30:]
    assert not events(result, "BOUNCE") and last[:, 2].max() > 3.7
    assert np.linalg.norm(np.diff(last, axis=0), axis=1).max() * 24 == near(12, 0.4)


def test_it_runs_on_along_a_round_wall(scene):
    scene.frame_end = 72
    floor(), drum(32)
    roller((0, -1.75, 0.2), (5, 0, 0), radius=0.2, rolling_resistance=0)
    assert math.dist(*playbake.simulate().tracks["Ball"].locations[-2:]) * 24 > 3.7


def test_one_that_starts_half_sunk_in_the_floor_comes_out_on_top():
    floor()
    roller((0, 0, 0))
    assert one(playbake.simulate(), "REST").point[2] == near(0.5)
