"""Solid walkers, which never overlap and never lock each other up."""

import math
from itertools import pairwise

import bpy
import numpy as np
import pytest
from cars import *
from figures import figure

import playbake
from support import *


def run(scene, frames):
    """Simulates, and checks that nobody touches, and that all who live arrive with no warning."""
    scene.frame_end = frames
    floor(size=400)
    walkers = [obj for obj in bpy.data.objects if obj.playbake.kind == "WALKER"]
    result = playbake.simulate()
    assert touches(result, {obj.name: CAR if obj.children else MAN for obj in walkers}) == []
    assert result.warnings == []
    bound = {obj.name for obj in walkers if obj.playbake.walker.control != "DRIVE"}
    assert bound - {event.object for event in events(result, "ARRIVE") + events(result, "DESTROYED")} == set()
    return result


def speeds(result, name):
    return np.linalg.norm(np.diff(result.tracks[name].locations[:, :2], axis=0), axis=1) * 24


def across(name, heading, distance=30, lane=0, to=40, **settings):
    """A car that drives over the origin, or a lane's width to the right of that."""
    turn = np.exp(1j * math.radians(heading))
    start, goal = (turn * complex(lane, y) for y in (-distance, to))
    return car(name, (start.real, start.imag, 0), (goal.real, goal.imag, 0), heading, **settings)


def test_a_fast_car_queues_behind_a_slow_one_on_its_curve(scene):
    road = bezier("Road", [(0, 0, 0), (0, 30, 0), (15, 55, 0), (45, 60, 0), (80, 60, 0)])
    on_road("Slow", road, (0, -2, 0), speed=5), on_road("Fast", road, (0, -25, 0), speed=14)
    result = run(scene, 720)
    line = np.array([vertex.co for vertex in road.to_mesh().vertices])
    line = np.concatenate([np.linspace(*ends, 60) for ends in pairwise(line)])
    way = result.tracks["Fast"].locations
    assert max(np.linalg.norm((line - at)[:, :2], axis=1).min() for at in way[way[:, 1] > 0]) < 0.3
    assert speeds(result, "Fast")[200:400] == near(5, 0.3)
    assert np.abs(np.diff(speeds(result, "Fast"))).max() * 24 < 14 / 1.5 * 1.2


def test_people_cross_the_road_of_two_cars(scene, random):
    across("North", 0, lane=1.6), across("South", 180, 35, lane=1.6)
    for number in range(12):
        y, side = 1.5 * number - 9, random.choice([-1, 1])
        man(
            f"Man {number}",
            (side * random.uniform(3, 8), y, 0),
            (-side * 9, y + random.uniform(-0.3, 0.3), 0),
        )
    run(scene, 520)


def test_at_a_crossing_of_two_roads_everyone_gets_through(scene, random):
    for heading in 0, 90, 180, 270:
        first = random.choice([20, random.uniform(14, 30)])
        for place in range(3):
            across(
                f"Car {heading} {place}",
                heading,
                first + 8 * place,
                1.7,
                60 - 8 * place,
                use_pathfinding=False,
            )
    run(scene, 800)


@pytest.mark.parametrize("first", ["East", "North"])
@pytest.mark.parametrize("reason", ["priority", "mark"])
def test_the_one_that_goes_first_drives_as_if_alone(scene, first, reason):
    cars = {"East": across("East", 270), "North": across("North", 0)}
    if reason == "priority":
        cars[first].playbake.walker.priority = 1
    else:
        goal = cars[first].playbake.target
        goal.playbake.mark.frame = 215
        behave(cars[first], control="ROUTE", route=collection("Route", goal))
    result = run(scene, 400)
    (second,) = cars.keys() - {first}
    bpy.data.batch_remove([*cars[second].children, cars[second]])
    assert result.tracks[first].locations == near(playbake.simulate().tracks[first].locations)


def test_a_car_waits_for_a_person_of_higher_priority(scene):
    across("Car", 0), man("Man", (-5, 0, 0), (8, 0, 0), priority=1)
    result = run(scene, 360)
    assert speeds(result, "Man")[24:180].min() > 1.3 and speeds(result, "Car")[40:120].min() < 5


@pytest.mark.parametrize("goal", [(0.1, 0.5, 0), (0, 30, 0), (0, -12, 0)])
def test_a_person_in_the_road_steps_aside(scene, goal):
    on_road("Car", bezier("Road", [(0, -30, 0), (0, 60, 0)]), (0, -30, 0))
    man("Man", (0, 0, 0), goal)
    result = run(scene, 650)
    assert speeds(result, "Car")[40:150].min() > 7
    assert result.tracks["Man"].locations[-1] == near(goal, 0.5)


@pytest.mark.parametrize("use_pathfinding", [False, True])
@pytest.mark.parametrize("lane", [0, 0.7, -1])
def test_two_cars_that_meet_head_on_pass_each_other(scene, lane, use_pathfinding):
    across("North", 0, 40, lane, use_pathfinding=use_pathfinding), across("South", 180, 40)
    result = run(scene, 360)
    assert speeds(result, "North")[40:160].min() > 4


@pytest.mark.parametrize("distance", [5.5, 30])
def test_cars_and_people_go_round_a_parked_car(scene, random, distance):
    car("Parked", heading=random.uniform(0, 180), control="DRIVE", throttle=0)
    across("Car", 0, distance, random.uniform(-1, 1)), man("Man", (-14, random.uniform(-1, 1), 0), (9, 0, 0))
    result = run(scene, 640)
    assert np.ptp(result.tracks["Parked"].locations, axis=0).max() < 1e-3


def test_they_go_round_a_wreck_but_not_round_what_has_vanished(scene):
    victim = across("Victim", 0, 8, destroy_frame=36)
    across("Car", 0, 40, to=50)
    scene.frame_end = 400
    floor()
    assert np.abs(playbake.simulate().tracks["Car"].locations[:, 0]).max() < 0.01
    victim.playbake.wreck = box("Wreck", (50, 0, 0), (1.6, 4, 1))
    result = playbake.bake()
    wreck, way = where(bpy.data.objects["Wreck"], 400), result.tracks["Car"].locations
    assert len(events(result, "ARRIVE", "Car")) == 1
    assert np.abs(way[np.abs(way[:, 1] - wreck[1]) < 3, 0]).min() > 1.84


def test_people_go_round_a_corpse(scene):
    scene.frame_end = 260
    floor()
    dead = behave(figure(), use_solid=True, throttle=0, destroy_frame=5)
    dead.playbake.walker.death_clip = dead.playbake.walker.cycle
    man("Man", (0.1, -6, 0), (0, 5, 0))
    result = playbake.simulate()
    way = result.tracks["Man"].locations
    assert len(events(result, "ARRIVE")) == 1 and np.abs(way[np.abs(way[:, 1]) < 0.8, 0]).min() > 0.55


def test_cars_with_one_goal_all_arrive_beside_each_other(scene):
    goal = empty("Goal")
    for heading in 0, 100, 200:
        behave(across(f"Car {heading}", heading), target=goal)
    run(scene, 400)


def test_animals_and_people_with_no_personal_space_keep_apart(scene, random):
    scene.frame_end = 500
    floor()
    for number in range(10):
        place = np.exp(1j * (number * math.tau / 10 + random.uniform(-0.1, 0.1))) * 6
        man(f"Man {number}", (place.real, place.imag, 0), (-place.real, -place.imag, 0), personal_space=0)
    result = playbake.simulate()
    ways = np.array([track.locations for track in result.tracks.values()])
    apart = np.linalg.norm(ways[:, None] - ways, axis=-1)[np.triu_indices(10, 1)]
    assert apart.min() > 0.5 and len(events(result, "ARRIVE")) == 10


@pytest.mark.parametrize("is_child", [False, True])
def test_a_man_rides_on_a_solid_truck_and_walks_on_it(scene, is_child):
    scene.frame_end = 150
    floor()
    truck = car("Truck", goal=(25, 40, 0))
    rider = man("Rider", (0, -1.2, 1.15))
    rider.parent = truck if is_child else None
    rider.playbake.target = empty("Cab", (0, 1.4, 1.15), parent=truck)
    assert playbake.bake().warnings == []
    local = np.array(
        [matrix(truck, frame).inverted() @ Vector(where(rider, frame)) for frame in range(1, 151)]
    )
    assert local[:, 2] == near(1.15, 0.02) and local[-1] == near((0, 1, 1.15), 0.15)
    assert np.linalg.norm(where(truck, 150)) > 40


def test_those_on_a_bridge_and_under_it_do_not_wait(scene):
    scene.frame_end = 150
    floor(), box("Bridge", (0, 0, 4.9), (100, 6, 0.2))
    across("Under", 0), car("Over", (-30, 0, 5), (40, 0, 5), 270)
    result = playbake.simulate()
    assert [speeds(result, name)[40:140].min() for name in ("Under", "Over")] == near([10, 10], 0.1)


def test_with_nobody_near_they_move_as_if_they_were_not_solid(scene):
    scene.frame_end = 200
    floor()
    walkers = (
        car(goal=(10, 40, 0)),
        man("Man", (-40, 0, 0), (-45, 9, 0)),
        person((60, 0, 0), steer=0.3, use_solid=True),
    )
    solid = playbake.simulate().tracks
    for obj in walkers:
        obj.playbake.walker.use_solid = False
    for name, track in playbake.simulate().tracks.items():
        assert track.locations == near(solid[name].locations, 1e-6)


@pytest.mark.parametrize("place", [(0, 0, 0), (0, -3.5, 0), (1, 1, 0)])
def test_those_that_start_inside_each_other_are_named_and_come_apart(scene, place):
    scene.frame_end = 240
    floor()
    first = car("First", goal=(0, 40, 0))
    car("Second", place, target=first.playbake.target)
    result = playbake.simulate()
    assert result.warnings == ["Second starts inside First on frame 1, and both are solid: move them apart"]
    assert len(events(result, "ARRIVE")) == 2
    assert (
        np.linalg.norm(result.tracks["First"].locations - result.tracks["Second"].locations, axis=1)[
            60:
        ].min()
        > 2
    )


@pytest.mark.parametrize("wide", [3.2, 4, 4.8, 6])
def test_in_a_narrow_street_cars_pass_if_they_fit_and_else_say_so(scene, wide):
    scene.frame_end = 400
    floor()
    for x in -wide / 2 - 0.1, wide / 2 + 0.1:
        fence((x, -60), (x, 60))
    across("North", 0), across("South", 180)
    result = playbake.simulate()
    assert touches(result, {"North": CAR, "South": CAR}) == []
    expected = ["North cannot get past South", "South cannot get past North"] if wide < 4.4 else []
    assert [text[:27] for text in result.warnings] == expected


def test_a_swerve_corners_no_harder_than_the_car_brakes(scene):
    across("North", 0, 40), across("South", 180, 40)
    track = run(scene, 300).tracks["North"]
    assert np.abs(accelerations(track)[:, 0]).max() < 25


def test_a_rider_that_steps_off_is_in_the_traffic_and_can_be_chased(scene):
    scene.frame_end = 400
    floor()
    car("Truck", goal=(0, 20, 0))
    rider = man("Rider", (0, 0, 1.15), frame_start=1, control="DRIVE", throttle=0)
    cue(rider, frame=120, control="TARGET", target=empty("Door", (9, 18, 0)), use_pathfinding=False)
    man("Statue", (5, 18, 0), control="DRIVE", throttle=0)
    man("Chaser", (14, 8, 0), target=rider)
    result = playbake.simulate()
    ways = {name: result.tracks[name].locations for name in ("Rider", "Statue", "Chaser")}
    assert np.linalg.norm(ways["Rider"] - ways["Statue"], axis=1).min() > 0.5
    assert ways["Rider"][-1] == near((9, 18, 0), 0.7) and ways["Chaser"][-1] == near((9, 18, 0), 1.5)


def test_of_two_marks_that_cannot_both_be_met_the_late_one_names_the_other(scene):
    scene.frame_end = 220
    floor()
    for name, heading in ("East", 270), ("North", 0):
        obj = across(name, heading, to=10)
        obj.playbake.target.playbake.mark.frame = 136
        behave(obj, control="ROUTE", route=collection("Route", obj.playbake.target))
    (warning,) = playbake.simulate().warnings
    assert warning.startswith("North waits for East, and is not at North Goal on frame 136")


def test_a_car_on_a_curve_that_a_parked_one_blocks_says_so(scene):
    scene.frame_end = 200
    floor()
    on_road("Car", bezier("Road", [(0, -30, 0), (0, 60, 0)]), (0, -30, 0))
    car("Parked", control="DRIVE", throttle=0)
    result = playbake.simulate()
    assert [text.partition(":")[0] for text in result.warnings] == [
        "Car cannot get past Parked on its way to Road"
    ]
    assert result.tracks["Car"].locations[-1, :2] == near((0, -5), 0.3)
    select(bpy.data.objects["Car"])
    assert [label.text.partition(": ")[2] for label in forecast().sketches["Car"].labels] == [
        "waits for Parked"
    ]


def test_people_can_flee_what_a_solid_car_fires(scene):
    scene.frame_end = 60
    floor()
    tank = car("Tank", goal=(0, 40, 0))
    missile = rocket(at=(0, 0, 2), target=empty("Spot", (20, 10, 0)))
    missile.parent = tank
    man("Man", (18, 10, 0), control="FLEE", target=missile)
    result = playbake.simulate()
    assert np.ptp(result.tracks["Man"].locations, axis=0).max() > 1
    assert [each.partition(",")[0] for each in result.warnings] == ["Man passes through other solid walkers"]


def test_a_crowd_and_three_vehicles_share_a_crossing(scene, random):
    for heading, distance in (0, 30), (90, 34), (180, 45):
        across(f"Car {heading}", heading, distance, 1.7)
    corners = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])
    for number in range(60):
        spot = 5 + np.array(divmod(number // 4, 4)) * 1.1
        start, goal = corners[number % 4] * spot, corners[(number + random.integers(1, 4)) % 4] * (spot + 5)
        man(f"Man {number}", (*start, 0), (*goal + (number % 4 * 6) * np.sign(goal) * (0, 1), 0))
    run(scene, 1100)
