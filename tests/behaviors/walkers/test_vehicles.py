"""Walkers that tilt, turn in arcs and have wheels."""

import math

import bpy
import numpy as np
import pytest

import playbake
from support import *

HUBS = {"FL": (-0.7, 1.2), "FR": (0.7, 1.2), "BL": (-0.7, -1.2), "BR": (0.7, -1.2)}


def jeep(**settings):
    car = empty("Jeep")
    box("Body", (0, 0, 0.9), (1.5, 3.4, 0.8), parent=car)
    wheels = [
        sphere(name, (*hub, 0.4), 0.4, 3, parent=car, scale=(np.sign(hub[0]) / 2, 1, 1))
        for name, hub in HUBS.items()
    ]
    wheels.append(sphere("Spare", (0, -1.7, 1), 0.4, parent=car))
    return behave(
        car, "WALKER", **{"tilt": 1, "wheels": collection("Wheels", *wheels), "speed": 4} | settings
    )


def dunes(x, y):
    return 0.7 * np.sin(y / 3.5) + 0.5 * np.sin(x / 4 + y / 6)


def hills():
    ground = floor(size=90, cuts=120)
    for vertex in ground.data.vertices:
        vertex.co.z = dunes(*vertex.co[:2])
    return ground


def rolled(wheel, car, frames):
    """Returns the angle by which a wheel turns forward in its car."""
    turns = [(matrix(car, frame).inverted() @ matrix(wheel, frame)).col[2] for frame in frames]
    return -np.ptp(angles := np.unwrap([math.atan2(z, y) for _, y, z, _ in turns])) * np.sign(
        angles[-1] - angles[0]
    )


@pytest.mark.parametrize("tilt", [1, 0.5])
def test_it_takes_on_a_slope(tilt):
    floor(rotation_euler=(math.radians(15), 0, 0))
    car = jeep(tilt=tilt)
    before = state()
    playbake.bake()
    assert degrees_between(axis(car, 30, (0, 0, 1)), (0, 0, 1)) == near(15 * tilt, 0.2)
    playbake.clear()
    assert state() == before


def test_over_hills_its_wheels_keep_to_the_ground_and_roll_without_slip(scene):
    scene.frame_end = 150
    hills()
    car = jeep(steer=0.1)
    assert not playbake.bake().warnings
    for wheel in (bpy.data.objects[name] for name in HUBS):
        hubs = path(wheel, frames := range(5, 150))
        assert hubs[:, 2] - dunes(*hubs.T[:2]) == near(0.41, 0.03)
        assert 0.4 * rolled(wheel, car, frames) == pytest.approx(
            np.linalg.norm(np.diff(hubs, axis=0), axis=1).sum(), rel=0.03
        )
    assert not curves(bpy.data.objects["Spare"])


def test_fast_wheels_do_not_spin_backward(scene):
    floor()
    scene.frame_end = 10
    car = jeep(speed=50)
    playbake.bake()
    assert 0.4 * rolled(bpy.data.objects["FL"], car, np.arange(2, 8.01, 0.1)) == near(50 / 4, 0.05)


@pytest.mark.parametrize("goal", [(-3, 0, 0), (3, -1, 0), (0, -12, 0), (9, 20, 0)])
def test_it_never_turns_tighter_than_its_radius_and_gets_there(goal, scene):
    floor()
    scene.frame_end = 400
    jeep(control="TARGET", target=empty("Goal", goal), turn_radius=5, acceleration=4)
    result = playbake.simulate()
    track = result.tracks["Jeep"]
    yaws = np.abs(np.diff(np.unwrap(2 * np.arctan2(track.rotations[:, 3], track.rotations[:, 0]))))
    assert len(events(result, "ARRIVE")) == 1
    assert (5 * yaws <= np.linalg.norm(np.diff(track.locations, axis=0), axis=1) * 1.01 + 1e-3).all()


def test_the_front_wheels_steer_along_their_own_ways():
    floor()
    jeep(steer=1, turn_radius=6)
    playbake.bake()
    for name in HUBS:
        wheel = bpy.data.objects[name]
        assert degrees_between(axis(wheel, 40, (1, 0, 0)), where(wheel, 41) - where(wheel, 39)) == near(90, 1)


def test_it_backs_off_a_wall_and_finds_its_way_round(scene):
    floor()
    scene.frame_end = 600
    fence((-6, 3), (6, 3))
    jeep(control="TARGET", target=empty("Goal", (0, 14, 0)), turn_radius=4, use_pathfinding=True)
    assert len(events(playbake.simulate(), "ARRIVE")) == 1


def seeker(goal, **settings):
    settings |= {"speed": 7, "acceleration": 4.5, "turn_radius": 3.5, "turn_rate": 2.3}
    return jeep(control="TARGET", target=empty("Goal", goal), **settings)


def test_it_drives_out_of_a_yard_and_round_it_without_a_stop(scene, random):
    floor()
    scene.frame_end = 300
    wide = random.uniform(7, 15)
    deep = random.uniform(8, 14)
    fence((-wide, deep - 10), (-wide, deep), (wide, deep), (wide, deep - 10))
    seeker((0, deep + 8, 0), use_pathfinding=True)
    result = playbake.simulate()
    way = result.tracks["Jeep"].locations[12 : int(one(result, "ARRIVE").frame) - 12]
    assert np.linalg.norm(np.diff(way, axis=0), axis=1).min() * 24 > 1


def test_one_that_eases_backs_off_a_wall_too_and_says_when_it_is_stuck(scene):
    floor()
    scene.frame_end = 400
    fence((-40, 12), (40, 12))
    seeker((0, 20, 0))
    result = playbake.simulate()
    ahead = result.tracks["Jeep"].locations[:, 1]
    assert (np.maximum.accumulate(ahead) - ahead).max() > 2
    assert [text[:34] for text in result.warnings] == ["Jeep gets stuck on its way to Goal"]


def test_one_that_a_gate_lets_through_at_last_is_not_stuck(scene):
    floor()
    scene.frame_end = 430
    key(box("Gate", size=(60, 0.3, 2)), "location", {280: (0, 8, 1), 290: (0, 8, 9)})
    seeker((0, 80, 0))
    result = playbake.simulate()
    assert (len(events(result, "BLOCKED")) >= 3, result.warnings) == (True, [])


def test_one_that_runs_into_a_slow_truck_does_not_back_off():
    floor()
    drift(box("Truck", (0, 8, 1), (2.4, 6, 2)), (0, 1, 0))
    seeker((0, 80, 0))
    result = playbake.simulate()
    assert (np.diff(result.tracks["Jeep"].locations[:, 1]).min() > -1e-3, result.warnings) == (True, [])


def test_smoothing_takes_the_jolts_out_of_stairs():
    floor()
    for step in range(20):
        box("Step", (0, 12 + 0.3 * step, 0.09 + 0.18 * step), (3, 20, 0.18))
    obj = person(speed=1.2)
    rough = playbake.simulate().tracks["Person"].locations
    obj.playbake.walker.smoothing = 0.3
    smooth = playbake.simulate().tracks["Person"].locations
    assert np.abs(np.diff(smooth[:, 2], 2)).max() < np.abs(np.diff(rough[:, 2], 2)).max() / 10
    assert smooth == near(rough, 0.12) and smooth[-1] == near(rough[-1])


def test_a_wheel_that_is_no_child_is_refused():
    jeep().playbake.walker.wheels.objects.link(box("Tire"))
    with pytest.raises(playbake.PlaybakeError, match="Jeep has the wheel Tire, which is not its child"):
        playbake.bake()


def test_a_copy_has_wheels_of_its_own():
    floor()
    select(car := jeep())
    bpy.ops.playbake.add_copies(count=1, radius=9)
    wheels = bpy.data.objects["Jeep.001"].playbake.walker.wheels.objects
    assert (len(car.playbake.walker.wheels.objects), {w.parent.name for w in wheels}) == (5, {"Jeep.001"})
    assert len(playbake.bake().tracks) == 10


def test_the_downloaded_car_keeps_its_wheels_on_the_dunes(scene):
    bpy.ops.import_scene.gltf(filepath=model("suv.glb"))
    wheels = collection("Wheels", *(obj for obj in bpy.data.objects if obj.name.startswith("wheel")))
    hills()
    scene.frame_end = 100
    car = behave(bpy.data.objects["suv"], "WALKER", tilt=1, wheels=wheels, steer=0.2)
    playbake.bake()
    for wheel in (obj for obj in wheels.objects if obj.name != "wheel_back"):
        hubs = path(wheel, range(5, 100))
        assert hubs[:, 2] - dunes(*hubs.T[:2]) == near(0.31, 0.03)
        assert abs(rolled(wheel, car, range(5, 100))) * 0.3 == pytest.approx(94 / 24 * 5, rel=0.05)
    assert not curves(bpy.data.objects["wheel_back"])


@pytest.mark.parametrize("wide", [2, 12])
def test_it_warns_of_a_bend_that_is_too_tight(wide):
    floor()
    curve = bezier("Road", [(0, 0, 0), (0, 12, 0), (wide, 12 + wide, 0), (2 * wide, 12, 0), (2 * wide, 0, 0)])
    jeep(control="ROUTE", route=collection("Route", curve), turn_radius=4)
    assert [text[:24] for text in playbake.simulate().warnings] == ["Jeep swings wide of Road"] * (wide < 4)


@pytest.mark.parametrize("settings", [{"turn_radius": 4}, {"personal_space": 0.4}])
def test_one_that_is_driven_with_no_goal_stops_at_a_wall_by_the_origin(settings, scene):
    scene.frame_end = 48
    floor(), box("Wall", (0, 0.5, 1), (3, 0.3, 2))
    driven = person((0, -3, 0), **settings)
    playbake.bake()
    assert path(driven, range(1, 49))[:, 1].max() == near(0.05, 0.05)


def test_its_wheels_roll_over_the_gaps_in_a_boardwalk(scene):
    scene.frame_end = 60
    floor(z=-0.2)
    for plank in range(-10, 50):
        box("Plank", (0, 0.3 * plank, -0.02), (4, 0.26, 0.04))
    car = jeep()
    playbake.bake()
    assert path(car, np.arange(2, 60, 0.5))[:, 2] == near(0, 0.005)
    assert path(bpy.data.objects["FL"], range(2, 60))[:, 2] == near(0.4, 0.005)


@pytest.mark.parametrize("heading", [5, 15])
@pytest.mark.parametrize("is_slope", [False, True])
def test_a_narrow_animal_rolls_with_a_slope_but_not_with_each_riser_that_it_crosses(scene, is_slope, heading):
    scene.frame_end = 150
    floor().rotation_euler.y = 0.2 if is_slope else 0
    for step in () if is_slope else range(12):
        box("Step", (0, 5 + 0.28 * step, 0.18 * (step + 0.5)), (8, 8, 0.18))
    dog = box("Dog", (0, 0, 0.3), (0.18, 1.1, 0.6), rotation_euler=(0, 0, math.radians(heading)))
    behave(dog, "WALKER", speed=0.5, step_height=0.2, tilt=1, smoothing=0.15)
    playbake.bake()
    rolls = np.array([math.asin(matrix(dog, frame)[2][0]) for frame in range(20, 150)])
    assert where(dog, 150)[1] > 2
    assert rolls == near([-0.2 * math.cos(math.radians(heading)) if is_slope else 0] * len(rolls), 0.02)
