"""Seconds and frames meet in one place, so no law minds how one is mapped to the other."""

import re
from dataclasses import astuple, dataclass

import numpy as np
import pytest

import playbake
from playbake import preparation
from playbake.behaviors import BEHAVIORS
from playbake.motion.core.time_map import Clock, TimeMap
from support import *

FRAMES, SECONDS = [-1000, 13, 61, 1061], np.array([-1000, 13, 25, 1025]) / 24


@dataclass(frozen=True)
class SlowMotion(Clock):
    """A quarter of the speed from frame 13 to 61, in which half a second passes."""

    def time(self, frame):
        return np.interp(frame, FRAMES, SECONDS)

    def _exact_frame(self, time):
        frame = np.interp(time, SECONDS, FRAMES, -np.inf, np.inf)
        return frame if np.ndim(frame) else float(frame)


def slow_down(monkeypatch):
    clock = preparation._clock
    monkeypatch.setattr(preparation, "_clock", lambda index: SlowMotion(*astuple(clock(index))))


def test_frames_survive_the_round_trip_at_any_rate(random):
    clock = TimeMap(random.choice([24, 25, 30 / 1.001, 240]), 1)
    frames = random.integers(-1000, 100_000, 50).astype(float)
    assert clock.frames(clock.time(frames)).tolist() == [clock.frame(clock.time(each)) for each in frames]
    assert clock.frames(clock.time(frames)).tolist() == frames.tolist()


@pytest.mark.parametrize("kind", BEHAVIORS)
def test_every_law_does_the_same_in_the_same_seconds_under_an_uneven_map(kind, scene, monkeypatch):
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
    slow_down(monkeypatch)
    scene.frame_end += 36
    slowed = playbake.simulate()

    assert [event.kind for event in slowed.events] == [event.kind for event in plain.events] != []
    expected = np.interp([event.frame / 24 for event in plain.events], SECONDS, FRAMES)
    assert [event.frame for event in slowed.events] == near(expected, 0.01)
    track = plain.tracks["Body"]
    there = slowed.tracks["Body"].at(np.interp(track.frames / 24, SECONDS, FRAMES))
    assert there[0] == near(track.locations)
    assert np.abs((there[1] * track.rotations).sum(axis=1)) == near(1)


def test_a_named_frame_and_the_users_keys_stay_on_the_timeline_under_an_uneven_map(monkeypatch):
    ship = drift(box("Ship", (0, 20, 5)), (2, 0, 0))
    missile = rocket(target=ship, hit_frame=40, max_acceleration=1000)
    slow_down(monkeypatch)
    hit = one(playbake.bake(), "HIT")
    assert hit.frame == near(40, 0.01)
    assert np.abs(hit.point - where(ship, 40)).max() == near(0.5)
    assert np.linalg.norm(where(missile, 40) - hit.point) < 1


def test_the_mathematics_leaves_the_frame_rate_to_the_time_map():
    files = (ROOT / "blender_addon" / "motion").rglob("*.py")
    assert [file.name for file in files if re.search(r"\.fps\b", file.read_text("utf-8"))] == ["time_map.py"]
