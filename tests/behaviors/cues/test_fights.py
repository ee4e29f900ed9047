"""Directing a fight: timed hits, near misses, heavy guns, and what sticks, circles and changes speed."""

import math

import bpy
import numpy as np
import pytest

import playbake
from support import *

AMMO = {
    "shell": lambda: behave(sphere("Ammo", (0, -50, 0), 0.1), "THROW", speed=40, on_hit="VANISH"),
    "tracer": lambda: rocket("Ammo", (0, -50, 0), guidance="PURSUIT", speed=90, homing=0, foresight=0),
    "pursuer": lambda: rocket("Ammo", (0, -50, 0), guidance="PURSUIT", speed=30),
    "timed": lambda: rocket("Ammo", (0, -50, 0), flight_time=1.3),
}


def duel(ammo="shell", velocity=(1.5, 0, 0), **settings):
    floor(size=2000)
    target = drift(box("Tank", (-8, 35, 1), (3, 5, 2)), velocity)
    gun = box("Gun", (0, 0, 2))
    barrel = box("Barrel", (0, 0.5, 0), (0.2, 2, 0.2), parent=gun)
    return behave(
        gun, "TURRET", target=target, barrel=barrel, ammo=AMMO[ammo](), range=90, fov=3, **settings
    ), target


def hits_on(result, name="Tank"):
    return [event.frame for event in events(result, "HIT") if event.other == name]


@pytest.mark.parametrize("ammo", AMMO)
def test_one_shot_hits_on_its_frame_and_the_others_pass(ammo):
    duel(ammo, hit_frame=140, miss_distance=2)
    result = playbake.bake()
    assert hits_on(result) == [near(140, 0.01)] and not result.reasons
    track = result.tracks
    gaps = []
    for shot in (miss.object for miss in events(result, "MISS") if miss.frame < 240):
        frames = np.arange(track[shot].key_frames[0], track[shot].key_frames[-1], 0.1)
        offsets = track[shot].at(frames)[0] - np.outer(frames - 1, [1.5 / 24, 0, 0]) - [-8, 35, 1]
        gaps.append(np.linalg.norm(np.maximum(np.abs(offsets) - [1.5, 2.5, 1], 0), axis=1).min())
    assert len(gaps) > 5 and min(gaps) > 1.5 and max(gaps) < 3
    sides = {np.sign(miss.point[0] - miss.toward[0]) for miss in events(result, "MISS")}
    assert sides == {-1, 1}


@pytest.mark.parametrize("ammo", AMMO)
def test_the_timed_shot_is_the_blow_on_a_destroy_frame(ammo):
    _, tank = duel(ammo, hit_frame=140, miss_distance=2)
    behave(tank, destroy_frame=140, on_destroy="STAY")
    result = playbake.simulate()
    death = one(result, "DESTROY")
    assert hits_on(result) == [near(140, 0.01)] and death.frame == near(140, 0.01) and death.other


def test_a_gun_that_holds_its_fire_has_only_the_timed_shot():
    duel(hit_frame=77, trigger="HOLD")
    result = playbake.simulate()
    assert len(events(result, "FIRE")) == 1 and hits_on(result) == [near(77, 0.01)]


def test_a_hit_frame_that_is_too_early_offers_one_that_works():
    gun, _ = duel(hit_frame=20)
    (reason,) = playbake.simulate().reasons
    gun.playbake.turret.hit_frame = reason.value
    result = playbake.simulate()
    assert (
        reason.setting == "hit_frame"
        and not result.reasons
        and hits_on(result)[0] == near(reason.value, 0.01)
    )


def test_a_hit_frame_with_no_target_in_sight_is_reported():
    duel(hit_frame=200, velocity=(0, 20, 0))
    assert "does not see its target then" in playbake.simulate().warnings[0]


@pytest.mark.parametrize("ammo", ["shell", "pursuer"])
def test_a_heavy_gun_keeps_to_its_limits_and_settles(ammo):
    gun, _ = duel(ammo, (0, 0, 0), max_turn_rate=math.radians(20), turn_acceleration=math.radians(30))
    gun.rotation_euler.z = -0.9
    result = playbake.bake()
    yaws = np.degrees([matrix(gun, frame).to_euler().z for frame in range(1, 200)])
    rates = np.diff(yaws) * 24
    assert rates.max() == near(20, 0.01) and np.abs(np.diff(rates)).max() * 24 < 30.5
    assert yaws.max() == near(math.degrees(math.atan2(8, 35)), 0.05) == yaws[-1]
    assert frames_of(result, "FIRE")[0] > 70 and hits_on(result)


@pytest.mark.parametrize(
    "settings", [{"aim_offset": (4, 0, 0)}, {"guidance": "PURSUIT", "homing": 0, "foresight": 0}]
)
def test_a_miss_that_was_asked_for_is_no_problem(settings):
    select(rocket(target=box("Ship", (5, 30, 5)), **settings))
    result = playbake.simulate()
    assert one(result, "MISS").reason and not result.reasons and not forecast().missing


def test_a_flight_that_is_stopped_short_of_its_planned_miss_is_still_a_problem():
    box("Wall", (0, 10, 5), (30, 1, 30))
    rocket(target=box("Ship", (0, 40, 5)), aim_offset=(2, 0, 0))
    (reason,) = playbake.simulate().reasons
    assert "Wall" in reason.text


def test_a_turret_whose_tracers_all_miss_gets_no_warning():
    duel("tracer", (9, 0, 0))
    result = playbake.simulate()
    assert events(result, "MISS") and not result.reasons


@pytest.mark.parametrize("speed", [0, 3])
def test_an_arrow_sinks_by_its_stick_depth(speed):
    bpy.context.scene.use_gravity = False
    drift(wall(), (0, speed, 0))
    arrow = ball(velocity=(20, 0, 0), radius=0.1, stick_depth=0.25)
    hit = one(playbake.bake(), "HIT")
    assert where(arrow, hit.frame)[0] == near(9.9) and where(arrow, 60) == near(
        [10.15, speed * (60 - hit.frame) / 24, 1.5]
    )


@pytest.mark.parametrize(("swing", "laps", "way"), [(0, 1, 1), (0, -1, -1), (-2, 1, -1), (-2, -1, 1)])
def test_a_lap_goes_with_the_hand_or_against_it(swing, laps, way):
    world = sphere("World", radius=4)
    catcher = empty("Catcher", (0, 1, 6))
    stone = ball((0, 0, 6), radius=0.1, launch="TIME", target=catcher, planet=world, laps=laps, flight_time=5)
    behave(drift(stone, (0, swing, 0)), frame_start=2)
    result = playbake.simulate()
    _, y, z = result.tracks["Ball"].locations.T
    turned = np.unwrap(np.arctan2(y, z))
    assert one(result, "HIT").other == "Catcher" and (turned[-1] - turned[0]) / math.tau == near(way, 0.06)


@pytest.mark.parametrize("has_target", [False, True])
def test_a_pursuit_flies_at_its_keyed_speed(has_target):
    missile = rocket(guidance="PURSUIT", target=box("Ship", (40, 60, 5)) if has_target else None, lifetime=9)
    key(missile, "playbake.missile.speed", {1: 0, 49: 30, 73: 10})
    result = playbake.bake()
    pace = np.linalg.norm(np.diff(path(missile, range(1, 90)), axis=0), axis=1) * 24
    assert pace == near(np.interp(np.arange(1.5, 89), [1, 49, 73], [0, 30, 10]), 0.3)
    assert bool(events(result, "HIT")) == has_target


def test_near_misses_pass_a_target_that_crosses_fast():
    floor()
    jet = drift(box("Jet", (-60, 25, 6), (3, 2, 1)), (14, 0, 0))
    shell = behave(sphere("Shell", (0, -9, -5), 0.1), "THROW", launch="SPEED", speed=30)
    behave(box("Gun", (0, 0, 1)), "TURRET", target=jet, ammo=shell, range=99, fov=math.tau, miss_distance=1)
    result = playbake.simulate()
    assert len(events(result, "FIRE")) > 8 and {hit.other for hit in events(result, "HIT")} == {"Floor"}


def test_a_slow_gun_is_on_its_aim_in_time_for_its_hit_frame():
    duel("shell", (0, 0, 0), miss_distance=4, hit_frame=200, turn_acceleration=math.radians(8))
    assert hits_on(playbake.simulate()) == [near(200, 0.01)]


def test_an_arrow_does_not_speed_up_as_it_sinks():
    box("Wall", (0, 10, 0), (9, 2, 9))
    arrow = ball((0, 0, 0), radius=0.02, velocity=(0, 20, 0), stick_depth=0.6)
    playbake.bake()
    assert np.diff(path(arrow, range(1, 20))[:, 1]).max() * 24 < 20.01
