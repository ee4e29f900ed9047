"""No avoidance or turning takes a walker over an edge that its way does not cross."""

import math

import bmesh
import numpy as np
import pytest

import playbake
from support import *


def villager(at, goal, **settings):
    usual = {"speed": 1.4, "acceleration": 2.8, "turn_rate": 4.7, "personal_space": 0.6}
    return person(at, control="TARGET", target=goal, **usual | settings)


def gorge(wide=1.5):
    """Two banks, and a bridge from y = 0 to 6 with no rails."""
    floor(z=-5)
    box("Near", (0, -5, -0.5), (12, 10, 1)), box("Far", (0, 11, -0.5), (12, 10, 1))
    box("Bridge", (0, 3, -0.1), (wide, 6, 0.2))


def places(result):
    return np.concatenate([track.locations for track in result.tracks.values()])


def arrived(result):
    return len({event.object for event in events(result, "ARRIVE")})


@pytest.mark.parametrize("finds", [True, False])
def test_a_crowd_crosses_a_bridge_with_its_feet_on_it(finds, scene):
    scene.frame_end = 560
    gorge()
    goal = empty("Goal", (0, 9, 0))
    for number in range(12):
        villager(
            (number % 3 * 0.65 - 0.65, -1.5 - number // 3 * 0.7, 0),
            goal,
            use_pathfinding=finds,
            speed=1 + number / 10,
        )
    result = playbake.simulate()
    x, y, z = places(result).T
    assert (arrived(result), result.warnings) == (12, []) and z == near(0)
    assert np.abs(x[(y > 0.3) & (y < 5.7)]).max() < 0.7


@pytest.mark.parametrize("finds", [True, False])
def test_two_files_pass_each_other_on_a_bridge(finds, scene):
    scene.frame_end = 500
    gorge()
    for y, goal in (-1, empty("North", (0, 11, 0))), (7, empty("South", (0, -5, 0))):
        for number in range(4):
            villager((0, y + math.copysign(number, y), 0), goal, use_pathfinding=finds)
    result = playbake.simulate()
    assert arrived(result) == 8 and places(result)[:, 2] == near(0)


def test_a_crowd_gathers_on_a_roof_that_is_barely_large_enough():
    box("Roof", (0, 0, -0.5), (2, 8, 1))
    goal = empty("Goal", (0.6, 3.6, 0))
    for number in range(10):
        villager((number % 2 - 0.5, -3 + number // 2 * 0.8, 0), goal)
    result = playbake.simulate()
    assert arrived(result) == 10 and places(result)[:, 2] == near(0)


@pytest.mark.parametrize("settings", [{}, {"acceleration": 9}, {"turn_radius": 3}])
def test_one_that_turns_round_on_a_causeway_stays_on_it(settings, scene):
    scene.frame_end = 500
    box("Causeway", (0, 0, -1), (4, 80, 2))
    person(control="TARGET", target=empty("Goal", (0, -25, 0)), **settings)
    result = playbake.simulate()
    assert arrived(result) == 1 and places(result)[:, 2] == near(0)


def test_one_that_is_driven_is_not_pushed_off_but_can_walk_off():
    floor(z=-2), box("Pier", (0, 0, -0.5), (1.4, 12, 1))
    driven = person((0.3, -4, 0), "Driven", personal_space=0.9, speed=1.2)
    villager((-0.2, 4, 0), empty("Goal", (-0.2, -5, 0)), personal_space=0.9)
    landing = one(playbake.simulate([driven]), "LAND")
    assert landing.object == "Driven" and landing.point[1] > 6


@pytest.mark.parametrize("way", ["line", "slanted line", "curve"])
def test_a_crowd_goes_over_an_edge_that_its_way_crosses(way, scene):
    scene.frame_end = 400
    floor(z=-1), box("Stage", (0, -3, -0.5), (40, 10, 1))
    goal = empty("Goal", (9 if way == "slanted line" else 0, 7, -1))
    route = collection("Route", bezier("Path", [(0, 0, 0), (1, 3, 0), (0, 7, -1)]))
    for number in range(6):
        obj = villager((number % 3 * 0.7 - 0.7, -1 - number // 3, 0), goal, speed=1.2 + number / 5)
        if way == "curve":
            behave(obj, control="ROUTE", route=route)
    result = playbake.simulate()
    assert (arrived(result), len(events(result, "LAND")), result.warnings) == (6, 6, [])


def test_a_mark_on_the_very_edge_is_met_after_a_turn():
    box("Roof", (0, 0, -0.5), (8, 8, 1))
    spot = mark("A", (3.97, 0, 0), 100)
    obj = person(control="ROUTE", route=collection("Route", spot), turn_rate=1.5, speed=3)
    assert not playbake.bake().warnings and where(obj, 100) == near(spot.location[:], 0.02)


def test_nobody_is_pushed_off_a_raft_that_sails_and_turns():
    raft = key(
        drift(box("Raft", (0, 0, -0.5), (1.6, 10, 1)), (3, 1, 0)),
        "rotation_euler",
        {1: (0, 0, 0), 250: (0, 0, 2)},
    )
    for side in -1, 1:
        goal = empty("Goal", (0, 4 * side, 0.5), parent=raft)
        for number in range(3):
            villager((0, -side * (1.5 + number), 0), goal)
    result = playbake.simulate()
    assert arrived(result) == 6 and places(result)[:, 2] == near(0)


def test_a_long_animal_goes_down_stairs_nose_first(scene):
    floor()
    for step in range(10):
        box("Step", (0, -6 - 0.28 * step, 0.18 * (step + 0.5)), (3, 8, 0.18))
    animal = box("Wolf", (0, -6.5, 2.4), (0.4, 2.4, 1.2))
    goal = empty("Goal", (1, 0, 0))
    behave(animal, "WALKER", control="TARGET", target=goal, use_pathfinding=True, speed=1, step_height=0.22)
    result = playbake.simulate()
    assert arrived(result) == 1 and np.diff(places(result)[:, 0]).min() > -1e-3


@pytest.mark.parametrize("is_ramp", [False, True])
@pytest.mark.parametrize("count", [1, 9])
def test_nobody_goes_on_along_a_ledge_when_the_way_leads_down_beside_it(count, is_ramp, random, scene):
    scene.frame_end = 600
    floor(size=40)
    box("Ledge", (-3, 2, 1.2), (6, 8, 2.4)), box("Landing", (0.6, -1, 1.2), (1.2, 2, 2.4))
    going = random.uniform(0.25, 0.35)
    if is_ramp:
        mesh("Ramp", [(0, 0, 2.4), (1.2, 0, 2.4), (1.2, 20 * going, 0), (0, 20 * going, 0)], [range(4)])
    for step in () if is_ramp else range(11):
        box("Tread", (0.6, (step + 0.5) * going, 1.1 - 0.1 * step), (1.2, going, 2.2 - 0.2 * step))
    goal = empty("Goal", (random.uniform(-4, 3), 12, 0))
    for number in range(count):
        at = random.uniform(-0.2, 0.2) - 1 - number // 3, 2 * (number % 3) - 1, 2.4
        villager(at, goal, use_pathfinding=True, step_height=0.3)
    result = playbake.simulate()
    assert arrived(result) == count and not events(result, "LAND")


@pytest.mark.parametrize("wide", [0.4, 0.6])
def test_one_file_backs_off_a_plank_for_another(wide, scene):
    scene.frame_end = 900
    gorge(wide)
    for y, goal in (-1, empty("North", (0, 11, 0))), (7, empty("South", (0, -5, 0))):
        for number in range(3):
            villager((0, y + math.copysign(number, y), 0), goal, use_pathfinding=True)
    result = playbake.simulate()
    assert arrived(result) == 6 and not result.warnings and places(result)[:, 2] == near(0)


@pytest.mark.parametrize("speed", [1.4, 3])
def test_one_who_swerves_onto_the_post_of_a_spiral_does_not_follow_the_stairs_from_up_there(speed, scene):
    scene.frame_end = 600
    floor(size=30)
    for step in range(16):
        corners = (0.9, step), (2.1, step), (2.1, step + 1), (0.9, step + 1)
        angles = [(radius, turn * math.tau / 16) for radius, turn in corners]
        mesh("Tread", [(r * math.cos(a), r * math.sin(a), 0.2 * (step + 1)) for r, a in angles], [range(4)])
    post = {"cap_ends": True, "segments": 16, "radius1": 0.9, "radius2": 0.9, "depth": 3.2}
    primitive("Post", bmesh.ops.create_cone, (0, 0, 1.6), {}, **post)
    box("Landing", (1.5, 2, 3.15), (1.2, 4, 0.1))
    villager((1.2, 3, 3.2), empty("Goal", (5, -5, 0)), use_pathfinding=True, step_height=0.3, speed=speed)
    person((1.2, -0.6, 3.2), "Bystander", personal_space=0.9, speed=0)
    result = playbake.simulate()
    on_top = result.tracks["Person"].locations
    assert np.hypot(*on_top[:, :2].T).min() < 0.6 and on_top[:, 2].min() > 2.5
    assert arrived(result) == 0 and any("Person is held up by others" in text for text in result.warnings)
