"""Planets of any shape, and several of them."""

import math

import bpy
import numpy as np
import pytest

import playbake
from support import *


def by_surface(planet):
    planet.playbake.gravity_shape = "SURFACE"
    return planet


SHAPES = {
    "cube": lambda: (box("Planet", size=8), (0, 0, 4)),
    "stretched cube": lambda: (box("Planet", scale=(9, 6, 3)), (1, 0, 1.5)),
    "torus": lambda: (torus("Planet"), (0, 6, 2.5)),
    "inside of a sphere": lambda: (sphere("Planet", radius=7, subdivisions=4), (0, 0, -6.98)),
    "inside of a cube": lambda: (box("Planet", size=8), (0, 0, -4)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_walker_goes_all_round_on_its_feet_and_never_jerks(scene, shape):
    scene.frame_end, (planet, at) = 200, SHAPES[shape]()
    walker = person(at, planet=by_surface(planet))
    result = playbake.bake()
    poses = matrices(walker, range(1, 201))
    assert result.warnings == [] and all(event.frame < 3 for event in result.events)
    assert gaps(planet, poses[:, :3, 3]).max() < 0.02
    assert poses[:, 2, 2].min() < -0.99 and turns(walker, range(1, 201)).max() < 12
    assert np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1).mean() * 24 == near(5, 0.2)


def test_it_stands_square_on_each_face_of_a_cube_that_tumbles():
    planet = key(by_surface(box("Planet", size=10)), "rotation_euler", {1: (0, 0, 0), 250: (1, 2, 3)})
    walker = person((0, 0, 5), planet=planet)
    playbake.bake()
    for frame, top in (49, (0, 1, 0)), (97, (0, 0, -1)):
        assert degrees_between(axis(walker, frame, (0, 0, 1)), axis(planet, frame, top)) < 2


@pytest.mark.parametrize("finds", [False, True])
@pytest.mark.parametrize(("shape", "goal"), [("cube", (0.5, 1, -4)), ("torus", (0, -8.5, 0))])
def test_it_gets_to_a_goal_on_the_far_side(shape, goal, finds):
    planet, at = SHAPES[shape]()
    person(at, planet=by_surface(planet), control="TARGET", target=empty("Goal", goal), use_pathfinding=finds)
    result = playbake.simulate()
    assert result.warnings == [] and math.dist(one(result, "ARRIVE").point, goal) < 0.6


def test_it_finds_its_way_round_a_wall_on_the_side_of_a_cube():
    planet = by_surface(box("Planet", size=8))
    box("Wall", (0, 5, 0), (5, 2, 0.3))
    person(
        (0, 0, 4), planet=planet, control="TARGET", target=empty("Goal", (0, 4, -2.5)), use_pathfinding=True
    )
    assert [event.kind for event in playbake.simulate().events] == ["ARRIVE"]


def two_planets(shape="CENTER"):
    planets = sphere("Earth", radius=5, subdivisions=4), sphere("Moon", (0, 0, 14), 3, 4)
    for planet in planets:
        planet.playbake.gravity_shape = shape
    return collection("Planets", *planets)


@pytest.mark.parametrize("shape", ["CENTER", "SURFACE"])
@pytest.mark.parametrize(("height", "ground", "top"), [(4, "Moon", -1), (1, "Earth", 1)])
def test_a_high_jump_lands_on_the_other_planet_upright(scene, shape, height, ground, top):
    scene.frame_end = 60
    walker = person((0, 0, 5), planet_collection=two_planets(shape), throttle=0, jump_height=height)
    key(walker, "playbake.walker.jump", {1: False, 5: True, 7: False})
    land = one(playbake.bake(), "LAND")
    assert land.other == ground and degrees_between(axis(walker, land.frame, (0, 0, 1)), (0, 0, top)) < 5
    middles = matrices(walker, range(6, int(land.frame))) @ (0, 0, 0.9, 1)
    assert np.abs(np.diff(middles, 2, axis=0)).max() < 0.03


def test_a_mark_with_a_jump_takes_it_from_a_cube_to_a_moon():
    planets = collection("Planets", by_surface(box("Cube", size=8)), sphere("Moon", (0, 13, 1), 3, 4))
    marks = mark("A", (0, 4, 0)), mark("B", (0, 10.2, 2)), mark("C", (0, 13, 4))
    marks[1].playbake.mark.use_jump = True
    person((0, 0, 4), planet_collection=planets, control="ROUTE", route=collection("Route", *marks))
    result = playbake.simulate()
    assert [event.other for event in events(result, "ARRIVE")] == ["A", "B", "C"]
    assert result.warnings == [] and one(result, "LAND").point == near((0, 10.2, 2), 0.15)


def test_a_goal_on_another_planet_is_not_arrived_at():
    person((0, 3, 4), planet_collection=two_planets(), control="TARGET", target=empty("Goal", (0, 0, 11)))
    result = playbake.simulate()
    assert not events(result, "ARRIVE") and "which is on Moon" in result.warnings[0]


def test_each_planet_pulls_with_its_own_strength_where_it_is_nearest():
    planets = two_planets()
    bpy.data.objects["Moon"].playbake.gravity = 2
    ball((0, 0, 6), velocity=(0, 0, 7), planet_collection=planets, radius=0.1)
    result = playbake.simulate()
    pulls = accelerations(result.tracks["Ball"])[:, 2]
    assert (one(result, "HIT").other, pulls[0], pulls[15]) == ("Moon", near(-9.8, 0.05), near(2, 0.05))


def test_a_throw_falls_square_onto_the_nearest_face():
    ball((7, 3, 2), velocity=(0, 0, 0), planet=by_surface(box("Planet", size=8)))
    assert one(playbake.simulate(), "HIT").point == near((4, 3, 2))


@pytest.mark.parametrize(
    "launch",
    [
        {"launch": "TIME", "hit_frame": 49},
        {"launch": "SPEED", "speed": 9, "use_high_arc": True},
        {"launch": "APEX"},
    ],
)
def test_an_aimed_throw_gets_round_the_edge_of_a_cube(launch):
    ball(
        (0, 1, 5),
        planet=by_surface(box("Planet", size=8)),
        target=empty("Mark", (1, 5, 0)),
        radius=0.1,
        **launch,
    )
    result = playbake.simulate()
    assert (one(result, "HIT").other, result.warnings) == ("Mark", [])


def test_a_distant_moon_leaves_a_throw_over_a_cube_as_it_is():
    planets = collection("Planets", by_surface(box("Cube", size=8)))
    ball((0, 1, 5), velocity=(1, 5, 3), planet_collection=planets)
    alone = playbake.simulate().tracks["Ball"].key_locations
    planets.objects.link(sphere("Moon", (0, -200, 0), 3))
    assert playbake.simulate().tracks["Ball"].key_locations == near(alone, 1e-6)


def test_a_timed_throw_crosses_to_a_target_on_the_moon():
    ball(
        (0, 1, 6),
        launch="TIME",
        hit_frame=25,
        planet_collection=two_planets(),
        target=box("Flag", (1, 0, 10.6)),
    )
    hit = one(playbake.simulate(), "HIT")
    assert (hit.other, hit.frame) == ("Flag", near(25, 0.01))


def test_a_turret_lobs_on_a_planet_that_pulls_by_its_surface(scene):
    scene.frame_end, planet = 80, by_surface(sphere("Planet", (0, 0, -30), 30, 5))
    shell = ball(name="Shell", planet=planet, speed=14, radius=0.1, lifetime=2)
    behave(
        empty("Gun", (0, 0, 1)),
        "TURRET",
        target=box("Crate", (0, 9, -0.8)),
        ammo=shell,
        range=30,
        fire_rate=0.5,
    )
    assert events(playbake.simulate(), "HIT")[0].other == "Crate"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (lambda: {"planet_collection": collection("Sky")}, "has nothing in its Planets, Sky"),
        (lambda: {"planet_collection": collection("Sky", empty("Dot"))}, "nothing with faces in its Planets"),
        (lambda: {"planet": by_surface(empty("Dot"))}, "The planet Dot has no faces"),
        (lambda: {"planet_collection": collection("Sky", mesh("Dot", [(0, 0, 0)], []))}, "Dot has no faces"),
    ],
)
@pytest.mark.parametrize("make", [ball, person])
def test_planets_with_nothing_to_stand_on_are_refused(make, settings, words):
    make(**settings())
    with pytest.raises(playbake.PlaybakeError, match=words):
        playbake.simulate()


def test_a_walker_says_that_its_only_planet_has_no_faces():
    person((0, 0, 5), planet=empty("Dot"))
    assert "its planet Dot has no faces" in playbake.simulate().warnings[0]


def test_a_long_body_that_tilts_does_not_sink_into_an_edge(scene):
    scene.frame_end, planet = 100, by_surface(box("Planet", size=20))
    car = behave(box("Car", (0, 0, 10.6), (1.8, 4, 1.2)), "WALKER", planet=planet, tilt=1)
    playbake.bake()
    assert np.abs(path(car, range(1, 101))).max(axis=1).min() > 10


def test_an_apex_is_refused_for_a_target_on_another_planet():
    ball((0, 1, 6), launch="APEX", planet_collection=two_planets(), target=empty("Flag", (1, 0, 10.6)))
    with pytest.raises(playbake.PlaybakeError, match="on another planet"):
        playbake.simulate()


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("catch", [0, 0.6, 1.5])
def test_a_lap_leaves_the_way_that_the_hand_is_moving(way, catch, scene):
    scene.frame_end = 170
    swing = {6: (0, -0.3 * way, 7.5), 10: (0, 0.6 * way, 7.5), 30: (0, catch * way, 7.5)}
    hand_, lap = key(empty("Hand"), "location", swing), {"launch": "TIME", "laps": 1, "hit_frame": 150}
    thrown = ball(
        (0, 0, 0), radius=0.1, target=hand_, planet=sphere("Planet", radius=6), frame_start=10, **lap
    )
    thrown.parent = hand_
    assert one(playbake.bake(), "HIT").frame == near(150, 0.01)
    assert (where(thrown, 11) - where(thrown, 10))[1] * way > 0.2
    _, y, z = path(thrown, range(10, 151)).T
    assert np.ptp(np.unwrap(np.arctan2(y, z))) == near(math.tau, 0.2)
