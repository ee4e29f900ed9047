"""Key Tolerance: few keys, which stay within it."""

import bpy
import numpy as np
import pytest
from polishing import *

import playbake
from support import *


def count(obj, data_path="location"):
    return max(len(c.keyframe_points) for c in all_curves(obj) if c.data_path.startswith(data_path))


def thinned(actor, objects, frames, tolerance=1e-3):
    """How far each object strays from its dense bake."""
    baked(actor)
    dense = [matrices(obj, frames) for obj in objects]
    baked(behave(actor, key_tolerance=tolerance))
    return [strays(obj, before, frames) for obj, before in zip(objects, dense, strict=True)]


def test_a_lob_has_a_handful_of_keys_and_is_the_parabola_between_frames_too():
    stone = lob()
    assert thinned(stone, [stone], range(1, 100))[0] < 1e-3
    assert count(stone) <= 3
    seconds = np.arange(0, 60, 0.25) / 24
    velocity = (where(stone, 80) - (0, 0, 3)) / 2.5 + (0, 0, G * 1.25)
    wanted = (0, 0, 3) + velocity * seconds[:, None] - (0, 0, G / 2) * seconds[:, None] ** 2
    assert path(stone, 20 + seconds * 24) == near(wanted)


def test_bounces_keep_their_corners_and_stay_above_the_floor():
    floor()
    body = ball(bounces=3, restitution=0.7, on_hit="STICK", key_tolerance=1e-3)
    result = playbake.bake()
    frames = [point.co.x for point in curve_of(body, "location", 2).keyframe_points]
    assert len(frames) <= 8
    for frame in frames_of(result, "BOUNCE"):
        assert min(abs(np.array(frames) - frame)) < 1e-3
    assert path(body, np.arange(1, 120, 0.1))[:, 2].min() > 0.5 - 1e-3


@MODES
def test_no_corner_of_a_spinning_plank_strays(mode, random):
    plank = box("Plank", (0, 0, 9), (3, 0.3, 0.1), rotation_mode=mode)
    plank.parent = empty("Rack", (1, 2, 3), rotation_euler=(0.3, 0.2, 1), scale=(3, 3, 3))
    behave(plank, "THROW", velocity=(3, 1, 20), spin=random.uniform(-2, 2, 3), lifetime=20)
    assert thinned(plank, [plank], range(1, 100))[0] < 1e-3
    assert count(plank) == 2


def test_a_weaving_missile():
    missile = rocket(target=box("Ship", (0, 80, 5), 4), hit_frame=121, weave=1, on_hit="STICK")
    assert thinned(missile, [missile], range(1, 125))[0] < 1e-3
    assert count(missile) < 50


def test_a_car_and_its_wheels(scene):
    scene.frame_end = 100
    body = car()
    assert max(thinned(body, [body, *body.children], range(1, 101), 4e-3)) < 4e-3
    assert count(body) < 30


def test_a_turret_and_its_barrel(scene):
    scene.frame_end = 100
    base = gun()
    assert max(thinned(base, [base, *base.children], range(1, 101), 2e-3)) < 2e-3
    assert count(base.children[0], "rotation") < 25


def test_a_gun_on_bones(scene):
    scene.frame_end = 100
    ship = warship()
    turret = baked(rigged_gun(ship, target=drift(box("Jet", (-15, 20, 8)), (8, 0, 1))))

    def tips():
        return np.array([(go(frame), ship.pose.bones["Pitch 0"].tail[:])[1] for frame in range(1, 101)])

    dense = tips()
    baked(behave(turret, key_tolerance=2e-3))
    assert np.linalg.norm(tips() - dense, axis=1).max() < 2e-3
    assert count(ship, "pose") < 30


def test_a_grid_mover_stays_in_its_row(scene):
    scene.frame_end = 80
    floor()
    piece = behave(box("Piece", (0, 0, 0.5)), "GRID", moves="RRUULD")
    assert thinned(piece, [piece], range(1, 81))[0] < 1e-3
    assert count(piece) < 40


def test_a_missile_far_from_the_jet_that_it_left_takes_none_of_the_jets_error(scene):
    scene.frame_end = 100
    jet = rocket("Jet", target=empty("Far", (40, 200, 30)), hit_frame=100, weave=2, on_hit="PASS")
    missile = rocket(at=(1, 0, 0), target=box("Ship", (-90, 60, 0), 4), frame_start=10, flight_time=2.93)
    missile.parent = jet
    baked(missile)
    dense = matrices(missile, range(10, 81))
    behave(jet, key_tolerance=5e-3)
    baked(behave(missile, key_tolerance=1e-3))
    assert strays(missile, dense[1:], range(11, 81)) < 1e-3


def test_shots_take_the_tolerance_of_their_model_or_else_of_their_turret(scene):
    scene.frame_end = 60
    gun(ammo=box("Bolt", (0, 0, -9), 0.2), key_tolerance=1e-3)
    rocket(at=(30, 0, 5), target=box("Ship", (30, 40, 5), 4), count=2, spread=1, key_tolerance=1e-3)
    playbake.bake()
    assert count(bpy.data.objects["Base Shot 001"]) < 10
    assert count(bpy.data.objects["Rocket Shot 002"]) < 10


def test_the_users_keys_lead_into_few_keys_and_can_still_be_edited():
    stone = key(lob(inherit_velocity=0), "location", {1: (0, -3, 1), 20: (0, 0, 3)}, "BEZIER")
    assert thinned(stone, [stone], range(1, 100))[0] < 1e-3
    flight = path(stone, range(20, 90))
    move(curve_of(stone, "location", 2).keyframe_points[0], value=1)
    go(2)
    assert path(stone, range(20, 90)) == near(flight, 1e-4)
    playbake.clear()
    assert where(stone, 1) == near((0, -3, 2))
    assert not stone.playbake.polish


@pytest.mark.parametrize("preset", ["NONE", "BALL"])
def test_adding_a_behavior_sets_it_by_the_models_size(preset):
    select(plank := box("Plank", size=(1, 2, 0.5), scale=(2, 2, 2)))
    bpy.ops.playbake.add(kind="THROW", preset=preset)
    assert plank.playbake.key_tolerance == near(4e-3, 1e-6)


def test_a_new_tolerance_outdates_the_bake():
    select(stone := baked(lob(1e-3)))
    assert forecast().current_bakes == {"Stone"}
    stone.playbake.key_tolerance = 0
    assert forecast().outdated_bakes == {"Stone"}
