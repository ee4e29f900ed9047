"""Seconds and frames meet in one place, so no law minds how one is mapped to the other."""

import re

import numpy as np
import pytest

import playbake
from playbake.motion.core.time_map import STOPPED, TimeMap
from playbake.motion.numeric.spline import bulges, interpolate
from playbake.motion.numeric.warp import Warp
from support import *

FRAMES, UNSCALED = [-1000, 13, 61, 1061], [-1000, 13, 25, 1025]


def slow_down():
    """A quarter of the speed from frame 13 to 61, in which half a second passes."""
    time_scale({1: 1, 13: 0.25, 61: 1}, "CONSTANT")


def random_warp(random):
    knots = np.cumsum(random.integers(1, 40, 8)).astype(float)
    rates = random.choice([STOPPED, STOPPED, 0.02, 0.5, 1, 100], (7, 2))
    return knots, rates, Warp.of_rates(knots, rates, 1.0, 0.5)


def test_frames_survive_the_round_trip_at_any_rate_and_scale(random):
    for scale in None, random_warp(random)[2]:
        clock = TimeMap(float(random.choice([24, 25, 30 / 1.001, 240])), 1, scale)
        frames = np.append(random.integers(-1000, 100_000, 50), np.arange(300.0))
        assert clock.frames(clock.time(frames)).tolist() == [clock.frame(clock.time(each)) for each in frames]
        assert clock.frames(clock.time(frames)).tolist() == frames.tolist()
        assert clock.frame(clock.time(np.inf)) == np.inf


def test_a_warp_sums_its_rates(random):
    knots, rates, warp = random_warp(random)
    assert np.diff(warp.at(knots)) == near(rates.mean(axis=1) * np.diff(knots), 1e-9)
    frames = random.uniform(-50, 400, 200)
    assert warp.inverse(warp.at(frames)) == near(frames, 1e-4)
    assert [*map(warp.frame, map(warp.value, frames))] == near(frames, 1e-4)
    part = warp.part(frames[0], 30)
    soon = warp.inverse(warp.value(frames[0]) + np.linspace(0, 30))
    assert part.at(soon) - frames[0] == near(np.linspace(0, 30), 1e-6)
    assert warp.rates(frames) == near((warp.at(frames + 1e-5) - warp.at(frames)) / 1e-5, 1e-3)


def test_a_curve_through_ticks_is_exact_for_a_fall_and_does_not_overshoot_a_stop(random):
    ticks = np.cumsum(random.uniform(0.02, 0.04, 30))
    times = np.linspace(ticks[0], ticks[-1], 500)
    fall = np.column_stack([3 * ticks, -(ticks**2)])
    assert interpolate(times, ticks, fall) + bulges(times, ticks, fall) == near(
        np.column_stack([3 * times, -(times**2)]), 1e-12
    )
    stop = np.minimum(ticks, random.uniform(0.3, 0.6))[:, None]
    assert np.diff(interpolate(times, ticks, stop) + bulges(times, ticks, stop), axis=0).min() > -1e-12


@pytest.mark.parametrize("kind", moving_kinds())
def test_every_law_does_the_same_in_the_same_seconds_under_an_uneven_map(kind, scene):
    floor()
    mark = box("Mark", (3, 9, 0.5))
    more = {
        "THROW": {"launch": "TIME", "flight_time": 1, "on_hit": "ROLL"},
        "TURRET": {"ammo": empty("Bolt"), "fire_rate": 2},
        "WALKER": {"control": "TARGET", "speed": 6},
        "GRID": {"control": "CHASE"},
    }
    behave(box("Body", (0, 0, 0.6), 0.4), kind, target=mark, **more.get(kind, {}))
    scene.frame_end = 100
    plain = playbake.simulate()
    slow_down()
    scene.frame_end += 36
    slowed = playbake.simulate()

    assert [event.kind for event in slowed.events] == [event.kind for event in plain.events] != []
    expected = np.interp([event.frame for event in plain.events], UNSCALED, FRAMES)
    assert [event.frame for event in slowed.events] == near(expected, 0.01)
    track = plain.tracks["Body"]
    there = slowed.tracks["Body"].at(np.interp(track.frames, UNSCALED, FRAMES))
    assert there[0] == near(track.locations)
    assert np.abs((there[1] * track.rotations).sum(axis=1)) == near(1)


def test_a_named_frame_and_the_users_keys_stay_on_the_timeline_under_an_uneven_map():
    ship = drift(box("Ship", (0, 20, 5)), (2, 0, 0))
    missile = rocket(target=ship, hit_frame=40, max_acceleration=1000)
    slow_down()
    hit = one(playbake.bake(), "HIT")
    assert hit.frame == near(40, 0.01)
    assert np.abs(hit.point - where(ship, 40)).max() == near(0.5)
    assert np.linalg.norm(where(missile, 40) - hit.point) < 1


def test_the_mathematics_leaves_the_frame_rate_to_the_time_map():
    files = (ROOT / "blender_addon" / "motion").rglob("*.py")
    assert [file.name for file in files if re.search(r"\.fps\b", file.read_text("utf-8"))] == ["time_map.py"]
