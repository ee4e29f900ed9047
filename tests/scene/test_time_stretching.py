"""With Time Stretching, frames in settings, events and markers are the timeline's."""

import bpy
import pytest

import playbake
from support import *


@pytest.fixture(params=[0.5, 2])
def pace(request, scene):
    """Frames of the keys in one of the timeline."""
    scene.render.frame_map_old, scene.render.frame_map_new = round(100 * request.param), 100
    scene.frame_end = 100
    return request.param


def test_a_walker_goes_on_to_the_last_frame(pace):
    floor(size=500)
    obj = strider(frame_start=4)
    playbake.bake()
    assert where(obj, 100)[1] == near(1.5 * 96 * pace / 24)
    swings = [hand(obj, 4 + quarter * 4 / pace)[0, 3] for quarter in range(5)]
    assert swings == near([0, 0.5, 1, 0.5, 0], 0.01)


def test_a_hit_and_all_that_it_makes_are_on_the_hit_frame(pace, scene, tmp_path):
    scene.playbake.use_markers = True
    jet = drift(empty("Jet", (0, 30, 0)), (5, 0, 0))
    missile = behave(empty("Missile"), "MISSILE", target=jet, frame_start=10, hit_frame=60)
    behave(missile, effect=collection("Flash", linked=False), effect_time=0.5)
    assert one(playbake.bake(), "HIT").frame == near(60, 0.01)
    assert [marker.frame for marker in scene.timeline_markers] == [60]
    assert (where(missile, 10), where(missile, 60)) == (near((0, 0, 0)), near(where(jet, 60), 0.052))
    (effect,) = bpy.data.collections["Missile Effects"].objects
    shown = [frame for frame in range(50, 100) if not is_gone(effect, frame)]
    assert (shown[0], len(shown)) == (60, near(12 / pace, 1))


def test_the_users_keys_play_up_to_the_start_and_come_back(pace):
    obj = key(ball(frame_start=30), "location", {1: (0, 0, 0), 20: (0, 5, 0), 90: (3, 0, 0)}, "BEZIER")
    own, before = path(obj, range(1, 31)), state()
    playbake.bake()
    assert path(obj, range(1, 31)) == near(own)
    playbake.clear()
    assert state() == before
