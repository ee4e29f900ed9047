"""What becomes of an object once it is destroyed."""

import bpy
import numpy as np
import pytest

import playbake
from playbake import PlaybakeError
from support import *


def corners(obj, frame):
    world = matrix(obj, frame)
    return np.array([world @ vertex.co for vertex in obj.data.vertices])


def jet(height=30, **settings):
    return behave(
        drift(box("Jet", (0, 0, height), (6, 8, 1.5)), (0, 20, 0)), **{"destroy_frame": 49, **settings}
    )


def test_a_destroy_frame_needs_no_behavior_and_no_hit():
    vase = behave(box("Vase"), destroy_frame=30)
    before = state()
    death = one(playbake.bake(), "DESTROY")
    assert (death.frame, death.other) == (30, None) and not is_gone(vase, 30) and is_gone(vase, 31)
    playbake.clear()
    assert state() == before


def test_nothing_is_destroyed_before_its_destroy_frame():
    ship = behave(box("Ship", (0, 30, 5)), health=1, destroy_frame=100)
    rocket(target=ship, hit_frame=40)
    rocket("Last", (5, 0, 5), target=ship, hit_frame=100)
    result = playbake.simulate()
    assert frames_of(result, "HIT") == near([40, 100])
    assert (one(result, "DESTROY").frame, one(result, "DESTROY").other) == (near(100), "Last")


def test_a_jet_falls_with_its_velocity_tumbles_and_comes_to_rest():
    floor(size=1000)
    plane = jet(on_destroy="FALL")
    result = playbake.bake()
    assert where(plane, 73) - where(plane, 49) == near([0, 20, -4.905])
    assert degrees_between(axis(plane, 73, (0, 0, 1)), [0, 0, 1]) > 30
    assert one(result, "LAND").other == "Floor" and one(result, "REST").frame < 250
    assert min(corners(plane, frame)[:, 2].min() for frame in range(100, 251)) > -0.05
    assert np.sort(corners(plane, 250)[:, 2])[:4] == near(np.zeros(4), 0.02)
    assert not result.warnings


def test_a_falling_body_passes_no_wall_and_ends_on_the_ground(random):
    floor(size=1000, rotation_euler=(random.uniform(-0.2, 0.2), 0, 0))
    box("Wall", (0, 30, 0), (900, 0.001, 900))
    size = random.uniform(0.05, 3, 3)
    body = box("Body", (0, 0, 12), size, rotation_euler=random.uniform(0, 6, 3))
    behave(
        drift(body, (0, random.uniform(20, 200), 0)),
        destroy_frame=2,
        on_destroy="FALL",
        seed=int(random.integers(99)),
    )
    result = playbake.bake()
    assert max(where(body, frame)[1] for frame in range(1, 251)) < 30
    normal = axis(bpy.data.objects["Floor"], 1, (0, 0, 1))
    assert (corners(body, 250) @ normal).min() == near(0, 0.02) and events(result, "REST")


def test_a_tower_topples_away_from_the_blow():
    floor()
    tower = behave(box("Tower", (0, 20, 4), (1, 1, 8)), health=1, on_destroy="FALL")
    rocket(target=tower)
    playbake.bake()
    assert where(tower, 250)[2] == near(0.5, 0.02) and where(tower, 250)[1] > 22


def test_a_wreck_falls_to_its_planet():
    world = sphere("World", radius=10, subdivisions=4)
    moon = behave(box("Moon", (20, 0, 0)), destroy_frame=5, on_destroy="FALL", planet=world)
    playbake.bake()
    assert np.linalg.norm(where(moon, 250)) == near(10.5, 0.1)


def test_a_walker_that_stays_coasts_to_a_stop_and_blocks():
    floor()
    tank = person(speed=5, destroy_frame=25, on_destroy="STAY")
    rocket(at=(20, 7.5, 1), target=box("Beyond", (-20, 7.5, 1)), frame_start=100, launch_speed=0)
    result = playbake.bake()
    pace = np.diff(path(tank, range(20, 60))[:, 1]) * 24
    assert pace[0] == near(5) and ((pace > 0.5) & (pace < 4.5)).sum() > 3 and pace[-1] == 0
    assert np.abs(np.diff(pace)).max() < 0.4
    assert one(result, "HIT").other == "Person" and not is_gone(tank, 250)


def test_a_crowd_goes_round_a_wreck():
    floor()
    person((0, 6, 0), "Wreck", throttle=0, personal_space=2, destroy_frame=3, on_destroy="STAY")
    other = person(control="TARGET", target=empty("Goal", (0, 12, 0)), personal_space=2, speed=2, turn_rate=6)
    playbake.bake()
    assert np.linalg.norm(path(other, range(1, 250, 2)) - [0, 6, 0], axis=1).min() > 1.8


def test_hand_animation_that_stays_keeps_to_its_path():
    plane = jet(on_destroy="STAY")
    playbake.bake()
    assert path(plane, [49, 61, 73, 250])[:, 1] == near([40, 47.5, 50, 50])


def test_a_gun_that_stays_on_a_ship_is_carried_on():
    ship = drift(box("Ship"), (2, 0, 0))
    gun = behave(
        box("Gun", (0, 0, 1), parent=ship), "TURRET", destroy_frame=20, on_destroy="STAY", idle="SCAN"
    )
    playbake.bake()
    assert where(gun, 241) == near([20, 0, 1]) and axis(gun, 241) == near(axis(gun, 60))


@pytest.mark.parametrize("on_destroy", ["VANISH", "STAY", "FALL"])
def test_a_wreck_takes_the_place_and_the_motion(on_destroy):
    floor(size=1000)
    hulk = box("Hulk", (50, 50, 50), (5, 7, 1), rotation_euler=(1, 2, 3))
    shard = box("Shard", (0, 0, 1), parent=hulk)
    plane = jet(on_destroy=on_destroy, wreck=hulk)
    before = state()
    result = playbake.bake([plane])
    assert is_gone(hulk, 49) and not is_gone(plane, 49) and is_gone(plane, 50) and not is_gone(hulk, 50)
    assert where(hulk, 50) == near([0, 40.83, 30], 0.06) and degrees_between(axis(hulk, 50), [0, 1, 0]) < 6
    assert where(hulk, 60) == near(where(plane, 60)) and max(matrix(shard, 30).to_scale()) == 0
    assert not result.warnings
    playbake.clear([plane])
    assert state() == before


def test_a_wreck_that_is_not_needed_neither_shows_nor_blocks():
    hulk = box("Hulk", (0, 15, 5), (5, 5, 5))
    ship = behave(box("Ship", (0, 30, 5)), health=2, wreck=hulk)
    rocket(target=ship)
    assert one(playbake.bake(), "HIT").other == "Ship" and is_gone(hulk, 1) and is_gone(hulk, 250)


def test_a_cue_on_its_own_destruction_takes_the_place_of_vanishing():
    plane = cue(jet(500), "THROW", event="DESTROY")
    playbake.bake()
    assert where(plane, 73) == near([0, 60, 500 - 4.905]) and not is_gone(plane, 73)


def test_one_death_cues_another_object():
    guard = behave(box("Guard", (9, 0, 0)), destroy_frame=30)
    cue(box("Gate"), "THROW", event="DESTROY", source=guard, reaction_time=0.5)
    assert one(playbake.simulate(), "CUE").frame == near(42)


def test_each_shot_of_a_salvo_falls_on_the_destroy_frame():
    floor(size=1000)
    rocket(at=(0, 0, 20), count=3, spread=0.5, destroy_frame=20, on_destroy="FALL")
    result = playbake.bake()
    assert len(events(result, "DESTROY")) == len(events(result, "REST")) == 3
    assert where(bpy.data.objects["Rocket Shot 002"], 250)[2] == near(0.1, 0.01)


@pytest.mark.parametrize("on_destroy", ["STAY", "FALL"])
def test_a_death_clip_plays_on_a_wreck(on_destroy):
    floor()
    walker = strider(destroy_frame=30, on_destroy=on_destroy)
    walker.playbake.walker.death_clip = walker.animation_data.action
    walker.animation_data.action = None
    playbake.bake()
    go(100)
    assert walker.pose.bones["Hand"].location[:] == near((0, 0, 2)) and axis(walker, 100, (0, 0, 1)) == near(
        [0, 0, 1]
    )


def test_the_smoke_of_a_wreck_rises_and_has_no_flame():
    floor()
    behave(box("Tank", (0, 0, 1), (3, 5, 2)), destroy_frame=20, on_destroy="STAY", use_wreck_smoke=True)
    playbake.bake()

    def smoke(frame):
        go(frame)
        return bpy.data.objects["Tank Trail Smoke"].evaluated_get(bpy.context.evaluated_depsgraph_get()).data

    assert not smoke(15).vertices
    early, late = (max(vertex.co.z for vertex in smoke(frame).vertices) for frame in (45, 200))
    assert 2 < early < late / 2 and not any(each.value for each in smoke(200).attributes["thrust"].data)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda plane, hulk: behave(box("Other"), health=1, wreck=hulk), "which is that of Other too"),
        (lambda plane, hulk: setattr(hulk, "parent", plane), "which is part of Jet"),
        (lambda plane, hulk: behave(hulk, "THROW"), "has a behavior or cues of its own"),
        (lambda plane, hulk: behave(plane, "MISSILE", count=2), "which its shots cannot share"),
        (
            lambda plane, hulk: behave(plane, "MISSILE", frame_start=60),
            "destroyed on frame 49, but starts on frame 60",
        ),
    ],
)
def test_a_bad_wreck_is_refused(spoil, words):
    hulk = box("Hulk")
    spoil(jet(wreck=hulk), hulk)
    with pytest.raises(PlaybakeError, match=words):
        playbake.bake()


@pytest.mark.parametrize("hold", ["RIDE", "COPY_LOCATION"])
def test_a_falling_body_does_not_land_on_its_own_cargo(hold):
    floor()
    carrier = behave(
        drift(box("Jet", (0, 0, 20), (4, 6, 1)), (0, 10, 0)), destroy_frame=50, on_destroy="FALL"
    )
    if hold == "RIDE":
        cue(box("Crate", (0, 10, 18.9)), "RIDE", 25, target=carrier)
    else:
        tie = box("Crate", (0, 0, -1.1)).constraints.new(hold)
        tie.target, tie.use_offset = carrier, True
    playbake.bake()
    assert where(carrier, 74)[2] == near(20 - 4.905)


def test_a_model_under_a_keyed_root_empty_stays():
    car = box("Car", parent=drift(empty("Root"), (0, 12, 0)))
    behave(car, destroy_frame=49, on_destroy="STAY")
    playbake.bake()
    assert path(car, [73, 200])[:, 1] == near([24 + 6] * 2)


@pytest.mark.parametrize("size", [(0.12, 0.12, 0.2), 0.5, (2, 4, 1.5)])
def test_a_squat_body_is_knocked_away_from_the_blow(size):
    floor()
    height = np.broadcast_to(size, 3)[2]
    prop = cue(box("Prop", (0, 0, height / 2), size), "FALL", event="STRUCK")
    ball((-8, 0, 1), radius=0.05, launch="TIME", target=prop, hit_frame=9, on_hit="VANISH")
    playbake.bake()
    assert where(prop, 250)[0] > height
    assert max(degrees_between(axis(prop, frame, (0, 0, 1)), (0, 0, 1)) for frame in range(9, 60)) > 30


def test_a_constrained_body_falls_in_every_bake():
    floor()
    crate = behave(box("Crate"), destroy_frame=30, on_destroy="FALL")
    crate.constraints.new("COPY_LOCATION").target = empty("Hook", (0, 0, 9))
    for _ in range(3):
        playbake.bake()
        assert (where(crate, 20)[2], where(crate, 200)[2]) == near((9, 0.5), 0.02)


def test_a_wreck_that_is_kept_out_of_renders_shows_with_its_parts():
    spare = box("Wreck", (30, 0, 1))
    wheel = box("Wheel", (1, 0, 0), parent=spare)
    spare.hide_render = wheel.hide_render = True
    behave(box("Car"), destroy_frame=30, wreck=spare)
    playbake.bake()
    for frame, is_hidden in (10, True), (50, False):
        go(frame)
        assert spare.hide_render == wheel.hide_render == is_hidden
    playbake.clear()
    assert spare.hide_render and wheel.hide_render


def test_a_hit_on_a_part_with_only_an_effect_counts_for_the_whole():
    tower = behave(box("Tower", (0, 30, 0)), health=1)
    rocket(target=cue(box("Flag", (0, 0, 5), parent=tower), "KEEP", 5))
    assert one(playbake.simulate(), "DESTROY").object == "Tower"
