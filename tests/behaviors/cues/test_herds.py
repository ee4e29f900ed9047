"""Walkers that flee, follow, scatter and change their speed, and crowds on an area."""

import itertools
import math

import bpy
import numpy as np
import pytest

import playbake
from support import *


def gaps_to(obj, other, frames):
    return np.linalg.norm(path(obj, frames) - path(other, frames), axis=1)


@pytest.mark.parametrize("space", [0, 0.8])
@pytest.mark.parametrize("aims_at_person", [False, True])
def test_those_near_a_blast_run_from_it_and_the_rest_walk_on(space, aims_at_person):
    floor()
    people = [
        person(
            (3 * (n % 10) - 13.5, 3 * (n // 10), 0),
            f"Person {n:02}",
            speed=1,
            turn_rate=9,
            personal_space=space,
        )
        for n in range(20)
    ]
    goal = people[4] if aims_at_person else empty("Spot", (0, 3.5, 0))
    shell = ball((0, -30, 20), "Shell", radius=0.1, launch="TIME", target=goal, hit_frame=49, on_hit="VANISH")
    for each in people:
        cue(each, event="HIT", source=shell, distance=10, control="FLEE", target=shell, speed=5)
    result = playbake.bake()
    blast = one(result, "HIT")
    is_near = [np.linalg.norm(where(each, blast.frame) - blast.point) <= 10 for each in people]
    assert blast.frame == near(49, 0.3) and 10 < sum(is_near) < 20
    for each, flees in zip(people, is_near, strict=True):
        assert bool(events(result, "CUE", each.name)) == flees
        if flees:
            assert np.linalg.norm((where(each, 250) - where(shell, 250))[:2]) == near(21, 1.001)
        else:
            assert (where(each, 250) - where(each, 226))[1] == near(1, 0.05)
    places = np.array([path(each, range(1, 250, 3)) for each in people])
    assert (
        min(np.linalg.norm(a - b, axis=1).min() for a, b in itertools.combinations(places, 2))
        > space * 0.8 - 1e-9
    )


def test_reactions_differ_by_seed_and_come_from_where_the_event_was():
    floor()
    shell = ball((0, 0, 5), velocity=(0, 0, 0), count=2, interval=4, on_hit="VANISH")
    people = [
        person((3 * math.cos(n), 3 * math.sin(n), 0), f"Person {n}", throttle=0, turn_rate=9)
        for n in range(6)
    ]
    for each in people:
        cue(
            each,
            event="HIT",
            source=shell,
            control="FLEE",
            flee_distance=9,
            reaction_time=1,
            reaction_variation=0.5,
        )
    result = playbake.bake()
    delays = frames_of(result, "CUE") - frames_of(result, "HIT")[0]
    assert len(set(delays.round(1))) == 6 and delays.min() >= 12 and delays.max() <= 36
    assert all(where(each, 250) / 9.05 == near(where(each, 1) / 3, 0.05) for each in people)
    assert len(events(result, "ARRIVE")) == 6 and not result.reasons


def test_the_slower_of_two_who_chase_and_flee_is_caught():
    floor()
    hare = person((0, 8, 0), "Hare", control="FLEE", speed=3, turn_rate=6)
    hare.playbake.target = fox = person((2, 0, 0), "Fox", control="TARGET", target=hare, speed=5, turn_rate=6)
    result = playbake.bake()
    assert frames_of(result, "ARRIVE", "Fox")[0] == near(1 + 24 * 7.7 / 2, 8)
    assert np.diff(path(hare, range(10, 80))[:, 1]).min() > 2.8 / 24 and gaps_to(hare, fox, [250])[0] < 1


def test_one_that_flees_finds_the_door():
    floor()
    fence((1, -4), (4, -4), (4, 4), (-4, 4), (-4, -4), (-1, -4))
    runner = person(
        (0, 2, 0), control="FLEE", target=empty("Fire", (3, -1, 0)), flee_distance=12, turn_rate=9
    )
    result = playbake.bake()
    assert np.linalg.norm(where(runner, 250) - [3, -1, 0]) >= 12 and not result.warnings


def test_one_that_is_shut_in_says_so_and_does_not_fall():
    box("Roof", (0, 0, -0.5), (10, 10, 1))
    runner = person(control="FLEE", target=empty("Fire", (-1, -1, 0)), turn_rate=9)
    result = playbake.bake()
    assert (
        where(runner, 250) == near([4.4, 4.4, 0], 0.6)
        and "finds no way further from Fire" in result.warnings[0]
    )


def test_one_flees_round_a_planet():
    world = sphere("World", radius=15, subdivisions=4)
    runner = person((0, 0, 15), control="FLEE", target=empty("Fire", (0, -1, 15)), planet=world, turn_rate=9)
    assert not playbake.bake().warnings and 20 <= np.linalg.norm(where(runner, 250) - [0, -1, 15]) < 22


@pytest.mark.parametrize("settings", [{}, {"use_pathfinding": True}, {"control": "DRIVE"}])
def test_a_walker_goes_at_its_keyed_speed(settings):
    floor()
    walker = person(**{"control": "TARGET", "target": empty("Goal", (0, 90, 0)), **settings})
    key(walker, "playbake.walker.speed", {1: 1, 25: 1, 73: 4, 100: 4, 110: 0, 200: 0, 210: 2})
    result = playbake.bake()
    pace = np.diff(path(walker, range(1, 251))[:, 1]) * 24
    assert pace == near(np.interp(np.arange(1.5, 250), [25, 73, 100, 110, 200, 210], [1, 4, 4, 0, 0, 2]), 0.1)
    assert not result.warnings


@pytest.mark.parametrize("settings", [{}, {"personal_space": 0.8, "acceleration": 6}])
def test_a_column_keeps_its_spacing_and_goes_round_the_corner(settings):
    floor()
    route = collection("Route", empty("Mark 1", (0, 10, 0)), empty("Mark 2", (15, 10, 0)))
    settings |= {"speed": 3, "turn_rate": 6}
    leader = person(name="Leader", control="ROUTE", route=route, **settings)
    column = [
        person((0, -2 * n, 0), control="FOLLOW", target=leader, **settings | {"speed": 3.3})
        for n in (1, 2, 3)
    ]
    result = playbake.bake()
    track = path(leader, np.arange(1, 250, 0.25))
    for number, follower in enumerate(column, 1):
        places = path(follower, range(60, 250))
        assert np.linalg.norm(places[:, None] - track, axis=2).min(axis=1).max() < 0.25
        assert gaps_to(follower, leader, [40, 180, 250]) == near(np.full(3, 2 * number), 0.3)
    assert not result.reasons


def test_an_escort_keeps_beside_a_hand_animated_leader():
    floor()
    leader = follow(
        box("Float", (0, 0, 0.5)), lambda t: (10 - 10 * math.cos(t / 5), 10 * math.sin(t / 5), 0.5), 260
    )
    escort = person((-2, 0, 0), control="FOLLOW", target=leader, turn_rate=6)
    playbake.bake()
    assert np.linalg.norm(path(escort, range(1, 250)) - [10, 0, 0], axis=1) == near(np.full(249, 12), 0.1)
    assert gaps_to(escort, leader, range(1, 250)).max() < 2.2


def test_a_follower_that_is_too_slow_is_told_what_speed_it_needs():
    floor()
    follower = person((0, -2, 0), control="FOLLOW", target=person(name="Leader", speed=4), speed=2)
    (reason,) = playbake.simulate().reasons
    follower.playbake.walker.speed = reason.value
    assert "falls behind Leader" in reason.text and not playbake.simulate().reasons


def test_scatter_gives_each_its_own_point_on_this_side_of_a_wall():
    floor()
    fence((-9, 11), (9, 11))
    goal = empty("Goal", (0, 10, 0))
    people = [
        person((n, 0, 0), control="TARGET", target=goal, scatter=4, reach=0.1, turn_rate=6) for n in range(12)
    ]
    result = playbake.bake()
    ends = np.array([where(each, 250) for each in people])
    assert len(events(result, "ARRIVE")) == 12 and np.linalg.norm(ends - [0, 10, 0], axis=1).max() < 4.11
    assert ends[:, 0].std() > 1 and ends[:, 1].max() < 10.7


def add_crowd(*models, **arguments):
    select(*models)
    bpy.ops.playbake.add_crowd(**arguments)
    return [obj for obj in bpy.context.selected_objects if obj not in models]


def test_a_crowd_is_mixed_apart_and_on_its_area(random):
    floor(z=-3)
    box("Square", (30, 0, 0), (14, 14, 2))
    box("House", (30, 0, 3), (6, 6, 4))
    man = person((0, 0, -3), "Man")
    ox = behave(box("Ox", (3, 0, -2.5), (1, 2, 1)), "WALKER")
    crowd = add_crowd(man, ox, count=24, area="Square", seed=int(random.integers(99)))
    assert sum(obj.data == man.data for obj in crowd) == sum(obj.data == ox.data for obj in crowd) == 12
    feet = np.array([where(obj, 1) - [0, 0, 0.5 * (obj.data == ox.data)] for obj in crowd])
    beside = np.abs(feet[:, :2] - [30, 0]).max(axis=1)
    assert feet[:, 2] == near(np.ones(24)) and beside.max() < 7 and beside.min() > 3.29
    sizes = [0.3 + 0.7 * (obj.data == ox.data) for obj in crowd]
    pairs = itertools.combinations(zip(feet, sizes, strict=True), 2)
    assert all(np.linalg.norm(a - b) > r + s for (a, r), (b, s) in pairs)
    assert len({obj.playbake.seed for obj in crowd}) == 24


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"area": "Mat", "count": 50}, "Mat has room for only"),
        ({"area": "Nowhere"}, "no object 'Nowhere'"),
        ({"area": "Flag"}, "has no faces"),
    ],
)
def test_a_crowd_that_cannot_be_made_changes_nothing(arguments, words):
    floor("Mat", size=3)
    empty("Flag")
    man = person()
    before = state()
    with pytest.raises(RuntimeError, match=words):
        add_crowd(man, **arguments)
    assert state() == before


def test_a_second_blast_sends_a_walker_running_again():
    floor()
    man = person(speed=0, turn_rate=9)
    for at, start in ((0, -2, 3), 1), ((3, 7, 3), 120):
        shell = ball(at, "Shell", velocity=(0, 0, 0), frame_start=start, on_hit="VANISH")
        cue(man, event="HIT", source=shell, control="FLEE", flee_distance=9, speed=5)
    playbake.bake()
    assert math.dist(where(man, 250)[:2], (3, 7)) == near(9.5, 0.51)
