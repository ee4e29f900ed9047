"""Walkers that are stepped together: those with a personal space, and those that seek each other."""

import math

import bpy
import numpy as np
import pytest

import playbake
from support import *


def villager(number, at, goal, **settings):
    obj = person(at, f"Villager {number:02}", control="TARGET", target=goal, speed=1.4, personal_space=0.6)
    obj.rotation_euler.z = math.atan2(at[0] - goal.location.x, goal.location.y - at[1])
    return behave(obj, **settings)


def tracks(result, last):
    return np.array([track.at(np.arange(1.0, last))[0] for track in result.tracks.values()])


def closest(places):
    gaps = np.linalg.norm(places[:, None] - places, axis=3)
    return gaps[np.triu_indices(len(places), 1)].min()


@pytest.mark.parametrize("settings", [{}, {"use_pathfinding": True, "acceleration": 2.8, "turn_rate": 4.7}])
@pytest.mark.parametrize("uneven", [0, 0.05])
def test_twenty_cross_a_circle_in_time_and_keep_apart(scene, settings, uneven):
    floor()
    scene.frame_end = 1 + 13 * 24
    for number in range(20):
        angle = number * math.tau / 20 + uneven * math.sin(7 * number)
        at = 8 * np.array([math.cos(angle), math.sin(angle), 0])
        villager(number, at, empty("Goal", -at), **settings)
    result = playbake.simulate()
    assert len({event.object for event in events(result, "ARRIVE")}) == 20
    assert closest(tracks(result, scene.frame_end)) > 0.55


def test_two_who_meet_head_on_give_way_early_and_smoothly():
    floor()
    for number, y in enumerate((-5, 5)):
        villager(number, (0, y, 0), empty("Goal", (0, -y, 0)))
    result = playbake.simulate()
    first, second = places = tracks(result, 250)
    assert closest(places) > 0.6 and abs(first[np.argmax(second[:, 1] - first[:, 1] < 1.5), 0]) > 0.1
    assert np.linalg.norm(np.diff(first[:150], 2, axis=0), axis=1).max() * 24**2 < 3


def test_thirty_queue_through_a_door(scene):
    floor(size=30)
    scene.frame_end = 1 + 30 * 24
    fence((-15, 0), (-0.6, 0)), fence((0.6, 0), (15, 0))
    goal = empty("Goal", (0, 8, 0))
    for number in range(30):
        villager(number, (number % 6 * 1.1 - 2.7, -2 - number // 6 * 1.1, 0), goal, use_pathfinding=True)
    result = playbake.simulate()
    places = tracks(result, scene.frame_end)
    assert (places[:, -1, 1] > 0.3).all() and not result.warnings
    beyond = np.maximum(np.stack([0.6 - np.abs(places[..., 0]), np.abs(places[..., 1]) - 0.1]), 0)
    assert np.hypot(*beyond).min() > 0.25 and closest(places) > 0.5


@pytest.mark.parametrize("share_goals", [True, False])
@pytest.mark.parametrize("deep", [0.2, 4])
def test_crowds_that_meet_in_a_narrow_passage_take_turns(deep, share_goals, random, scene):
    floor(size=24)
    scene.frame_end = 1 + 45 * 24
    half = random.uniform(0.36, 0.5)
    for side in -1, 1:
        box("Wall", (side * (6 + half), 0, 1.5), (12, deep, 3))
        shared = empty("Goal", (0, 9 * side, 0))
        for x in range(-2, 3):
            goal = shared if share_goals else empty("Goal", (x, 9 * side, 0))
            at = x, -side * random.uniform(3.5, 4.5), 0
            villager(random.integers(1e6), at, goal, use_pathfinding=True, acceleration=2.8, turn_rate=4.7)
    result = playbake.simulate()
    assert len({event.object for event in events(result, "ARRIVE")}) == 10 and not result.warnings


@pytest.mark.parametrize(("finds", "seconds"), [(True, 10), (False, 25)])
def test_a_crowd_that_is_shut_out_says_so_and_comes_to_rest(finds, seconds, scene):
    floor(size=24)
    scene.frame_end = 1 + 30 * 24
    fence((-12, 0), (12, 0))
    goal = empty("Goal", (0, 8, 0))
    for number in range(12):
        villager(number, (number % 6 - 2.5, -3 - number // 6, 0), goal, use_pathfinding=finds)
    result = playbake.simulate()
    places = tracks(result, scene.frame_end)
    assert len(result.warnings) == 12 and places[:, -1] == near(places[:, 24 * seconds])


def test_they_gather_round_a_goal_and_stand_still(scene):
    floor()
    scene.frame_end = 400
    goal = empty("Goal")
    for number in range(12):
        villager(number, (number - 6, -6, 0), goal, frame_start=1 + 7 * number)
    result = playbake.simulate()
    places = tracks(result, 400)
    assert len(events(result, "ARRIVE")) == 12 and closest(places) > 0.55
    assert np.linalg.norm(places[:, -1], axis=1).max() < 2.6 and places[:, -30] == near(places[:, -1])


def test_one_is_baked_as_among_all_and_passes_those_with_no_space():
    floor()
    first = villager(0, (0, -5, 0), empty("Goal", (0, 5, 0)))
    other = villager(1, (0, 5, 0), empty("Goal", (0, -5, 0)))
    assert playbake.simulate([first]).tracks[first.name].same_as(playbake.simulate().tracks[first.name])
    other.playbake.walker.personal_space = 0
    assert playbake.simulate().tracks[first.name].locations[:, 0] == near(0)


def test_one_follows_another_of_the_crowd():
    floor()
    leader = villager(0, (0, 0, 0), empty("Goal", (8, 3, 0)))
    villager(1, (-2, 0, 0), leader)
    result = playbake.simulate()
    ahead, behind = tracks(result, 250)[:, -1]
    assert len(events(result, "ARRIVE")) == 2
    assert 0.58 < np.linalg.norm(ahead - behind) < 1.3 and ahead == near((8, 3, 0), 0.6)


def test_copies_are_scattered_over_the_ground_that_they_can_walk_on():
    floor(rotation_euler=(0.2, 0, 0))
    box("House", (3, 0, 0), (3, 3, 8))
    select(obj := person(personal_space=0.8))
    bpy.ops.playbake.add_copies(count=30, radius=5, variation=1, stagger=0)
    copies = [copy for copy in bpy.data.objects if copy.name.startswith("Person.")]
    places = np.array([where(walker, 1) for walker in (obj, *copies)])
    assert closest(places[:, None]) >= 0.8 and np.linalg.norm(places, axis=1).max() <= 5.05
    assert places[:, 2] == near(places[:, 1] * math.tan(0.2), 0.01)
    assert (np.abs(places[:, :2] - (3, 0)).max(axis=1) > 1.6).all()
    assert (
        np.ptp([(copy.playbake.walker.speed, copy.playbake.walker.phase) for copy in copies], axis=0).min()
        > 0.7
    )
    select(obj)
    with pytest.raises(RuntimeError, match="Person has room for only"):
        bpy.ops.playbake.add_copies(count=30, radius=1)


def test_more_copies_keep_clear_of_the_earlier_ones():
    floor()
    obj = person()
    for _ in range(2):
        select(obj)
        bpy.ops.playbake.add_copies(count=8, radius=4)
    assert closest(np.array([[o.location] for o in bpy.data.objects if o.name.startswith("Person")])) > 0.6


@pytest.mark.parametrize("first", ["wait", "curve"])
def test_all_get_past_a_mark_that_only_one_can_stand_on(first, scene):
    floor()
    scene.frame_end = 500
    shared = mark("A", (0, 5, 0)) if first == "wait" else bezier("A", [(0, 3, 0), (2, 5, 0), (0, 8, 0)])
    shared.playbake.mark.wait = 1
    route = collection("Route", shared, empty("B", (7, 6, 0)))
    for number in range(6):
        villager(
            number, (number - 2.5, 0, 0), shared, control="ROUTE", route=route, acceleration=3, turn_rate=4
        )
    assert len(events(playbake.simulate(), "ARRIVE")) == 12


def chasers(places, **settings):
    """Makes walkers that each seek the next one, and start out facing it."""
    walkers = [
        person(at, f"Chaser {number}", control="TARGET", **settings) for number, at in enumerate(places)
    ]
    for obj, quarry in zip(walkers, [*walkers[1:], walkers[0]], strict=True):
        obj.playbake.target = quarry
        obj.rotation_euler.z = math.atan2(
            obj.location.x - quarry.location.x, quarry.location.y - obj.location.y
        )
    return walkers


@pytest.mark.parametrize("reach", [0.01, 0.5])
def test_two_who_seek_each_other_meet_in_the_middle(reach):
    floor()
    chasers([(1, -4, 0), (1, 6, 0)], speed=1.4, reach=reach)
    result = playbake.simulate()
    first, second = tracks(result, 250)[:, -1]
    assert (first + second) / 2 == near((1, 1, 0)) and np.linalg.norm(first - second) <= reach + 1e-3
    assert frames_of(result, "ARRIVE") == near([1 + 24 * (10 - reach) / 2.8] * 2, 2) and not result.warnings


@pytest.mark.parametrize("spaces", [(0, 0), (0.4, 0), (0.4, 0.4)])
def test_one_who_starts_later_is_met_nearer_to_its_start(spaces):
    floor()
    pair = chasers([(0, 0, 0), (0, 10, 0)], speed=2)
    for obj, space in zip(pair, spaces, strict=True):
        behave(obj, personal_space=space)
    behave(pair[1], frame_start=49)
    places = tracks(playbake.simulate(), 250)[:, -1]
    assert places.mean(axis=0) == near((0, 7, 0), 0.1) and np.linalg.norm(places[0] - places[1]) < 0.6


def test_four_on_a_square_who_each_seek_the_next_walk_logarithmic_spirals():
    floor()
    side = 10
    chasers([(5, 5, 0), (-5, 5, 0), (-5, -5, 0), (5, -5, 0)], speed=1, turn_rate=6)
    places = tracks(playbake.simulate(), 170)
    left = side - np.arange(places.shape[1]) / 24
    for number, track in enumerate(places):
        angle = math.pi / 4 + number * math.pi / 2 + np.log(side / left)
        spiral = np.column_stack([np.cos(angle), np.sin(angle)]) * left[:, None] / math.sqrt(2)
        assert track[:, :2] == near(spiral, 0.03)
