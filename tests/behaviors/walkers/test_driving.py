"""A vehicle with Find Way plans for its length and its Turn Radius, and reverses where it must."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import playbake
from playbake.motion.navigation import dubins
from support import *

HALF = np.array([0.8, 2])


def car(goal=None, long=4, **settings):
    obj = box("Car", size=(1.6, long, 1.2))
    obj.data.transform(Matrix.Translation((0, 0, 0.6)))
    usual = {
        "speed": 8,
        "acceleration": 6,
        "turn_radius": 5,
        "turn_rate": 2.3,
        "reach": 1,
        "use_pathfinding": True,
    }
    aim = {"control": "TARGET", "target": empty("Goal", goal)} if goal else {}
    return behave(obj, "WALKER", **usual | aim | settings)


def drive():
    """Returns a result, and the car's places, yaws and signed steps. It must never turn too tightly."""
    result = playbake.simulate()
    track = result.tracks["Car"]
    yaws = np.unwrap(2 * np.arctan2(track.rotations[:, 3], track.rotations[:, 0]), period=math.tau)
    moves = np.diff(track.locations[:, :2], axis=0)
    steps = moves[:, 1] * np.cos(yaws[:-1]) - moves[:, 0] * np.sin(yaws[:-1])
    assert (5 * np.abs(np.diff(yaws)) <= np.abs(steps) * 1.03 + 0.02).all()
    return result, track.locations, yaws, steps


def corners(places, yaws):
    signs = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)]) * HALF
    turns = np.array([[np.cos(yaws), np.sin(yaws)], [-np.sin(yaws), np.cos(yaws)]]).transpose(2, 0, 1)
    return places[:, None, :2] + signs @ turns


def arrives(result):
    return len(events(result, "ARRIVE")) == 1 and not result.warnings and not events(result, "BLOCKED")


def test_a_dubins_path_ends_on_its_pose(random):
    for ahead, left, turn in random.uniform((-9, -9, -math.pi), (9, 9, math.pi), (200, 3)):
        place, heading = 0j, 0
        for curvature, distance in dubins.shortest(ahead, left, turn, 2):
            turned = np.exp(1j * curvature * distance)
            place += np.exp(1j * heading) * ((turned - 1) / (1j * curvature) if curvature else distance)
            heading += curvature * distance
        assert (place, np.exp(1j * heading)) == pytest.approx(
            (complex(ahead, left), np.exp(1j * turn)), abs=1e-3
        )


def test_in_the_open_it_gets_to_any_goal_without_circling(random):
    floor()
    for distance in 3, 6, 14:
        angle = random.uniform(0, math.tau)
        obj = car((distance * math.cos(angle), distance * math.sin(angle), 0))
        result, _, _, steps = drive()
        assert arrives(result) and np.abs(steps).sum() < distance + 1.1 * math.pi * 5
        bpy.data.objects.remove(obj)


def test_a_goal_well_ahead_is_driven_to_without_reversing_or_weaving():
    floor()
    car((12, 40, 0))
    result, _, yaws, steps = drive()
    assert arrives(result) and steps.min() >= 0 and np.abs(np.diff(yaws)).sum() < 1.3 * math.atan2(12, 40)


@pytest.mark.parametrize("sides", ["walls", "drops"])
def test_it_turns_round_in_a_street_that_is_narrower_than_its_circle(sides, scene):
    scene.frame_end = 500
    box("Street", (0, 0, -1), (8, 120, 2))
    if sides == "walls":
        fence((-4.1, -60), (-4.1, 60)), fence((4.1, -60), (4.1, 60))
    car((0, -45, 0))
    result, places, yaws, steps = drive()
    assert arrives(result) and math.cos(yaws[-1]) < -0.9 and steps.min() < 0
    assert np.abs(corners(places, yaws)[..., 0]).max() < 4.3 and places[:, 2] == near(0)


@pytest.mark.parametrize("high", [2.4, 3.2])
def test_it_winds_up_to_a_goal_on_a_deck_and_does_not_stop_under_that(high, scene):
    scene.frame_end = 500
    floor(size=60)
    angles = np.linspace(0, math.tau, 49)
    edges = [(r * math.cos(a), 20 + r * math.sin(a), high * a / math.tau) for a in angles for r in (6, 10)]
    mesh("Ramp", edges, [(n, n + 1, n + 3, n + 2) for n in range(0, 96, 2)])
    box("Deck", (8, 27, high - 0.05), (4, 14, 0.1))
    car((8, 31, high))
    result, places, _, _ = drive()
    assert arrives(result) and places[-1, 2] == near(high, 0.01)


def test_it_backs_out_of_a_garage(scene):
    scene.frame_end = 400
    floor()
    fence((-1.3, -3), (-1.3, 3), (1.3, 3), (1.3, -3))
    car((0, 20, 0))
    result, _, _, steps = drive()
    assert arrives(result) and steps[5] < 0


def test_it_lines_up_with_a_gate_and_touches_neither_post(random, scene):
    scene.frame_end = 400
    floor(size=60)
    x = random.uniform(-9, 9)
    fence((-30, 9), (x - 1.05, 9)), fence((x + 1.05, 9), (30, 9))
    car((random.uniform(-9, 9), 18, 0))
    result, places, yaws, _ = drive()
    passing = np.abs(places[:, 1] - 9) < 1.5
    across = (places[passing, 0] - x) + (places[passing, 1] - 9) * np.tan(yaws[passing])
    assert arrives(result) and (np.abs(across) + 0.8 / np.cos(yaws[passing])).max() < 1.03


@pytest.mark.parametrize("has_detour", [True, False])
def test_a_bend_that_is_wide_enough_but_too_sharp_is_no_way(has_detour, scene):
    scene.frame_end = 600
    box("Yard", (0, 0, -0.5), (20, 16, 1)), box("Square", (24, 20, -0.5), (16, 24, 1))
    fence((-1.2, 8), (-1.2, 17.2), (16, 17.2)), fence((1.2, 8), (1.2, 14.8), (16, 14.8))
    box("Alley", (0, 12, -0.5), (2.4, 10.4, 1)), box("Alley", (8, 16, -0.5), (16, 2.4, 1))
    if has_detour:
        box("Road", (25, -2, -0.5), (30, 7, 1)), box("Road", (33, 5, -0.5), (14, 12, 1))
    car((20, 16, 0))
    result, places, _, _ = drive()
    assert places[:, 2] == near(0) and arrives(result) == has_detour
    assert has_detour or result.warnings[0].startswith("Car has no room to turn on its way to Goal")


def test_it_slows_for_a_mark_before_an_edge_and_goes_on_to_the_next(scene):
    scene.frame_end = 500
    box("Quay", (0, 0, -0.5), (40, 60, 1))
    car(control="ROUTE", route=collection("Route", empty("A", (0, 26, 0)), empty("B", (10, 0, 0))), speed=12)
    result, places, yaws, _ = drive()
    assert len(events(result, "ARRIVE")) == 2 and corners(places, yaws)[..., 1].max() < 30.3


def test_it_meets_the_frame_of_a_mark_that_it_has_to_reverse_for():
    floor()
    car(control="ROUTE", route=collection("Route", mark("A", (4, 0, 0), 200)))
    result, places, _, _ = drive()
    assert (one(result, "ARRIVE").frame, result.warnings) == (200, []) and places[199] == near((4, 0, 0), 0.1)


def test_one_with_no_model_drives_round_a_fence():
    floor(), fence((-3, 3), (3, 3))
    goal = empty("Goal", (0, 6, 0))
    behave(empty("Car"), "WALKER", control="TARGET", target=goal, use_pathfinding=True, turn_radius=2)
    assert arrives(playbake.simulate())


def test_it_slows_in_a_bend_to_keep_to_its_turn_rate():
    floor()
    car((12, 3, 0), turn_rate=0.3)
    result, _, yaws, _ = drive()
    assert arrives(result) and np.abs(np.diff(yaws)).max() * 24 < 0.301
