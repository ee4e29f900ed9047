"""Throws that are aimed by their apex, that tumble, and that go round bumpy planets."""

import math

import bpy
import numpy as np
import pytest

import playbake
from support import *


def lob(target, at=(0, 0, 1), **settings):
    return ball(at, **{"launch": "APEX", "apex": 3, "target": target, "collision_shape": "POINT"} | settings)


def top(result, name="Ball"):
    return result.tracks[name].locations[:, 2].max()


def test_the_top_is_the_apex_above_the_higher_end():
    thrown = lob(empty("Mark", (10, 0, 2)))
    hit = one(playbake.bake(), "HIT")
    assert (hit.frame - 1) / 24 == near(math.sqrt(8 / G) + math.sqrt(6 / G))
    assert where(thrown, 1 + 24 * math.sqrt(8 / G))[2] == near(5, 3e-3)


@pytest.mark.parametrize(("drag", "height", "apex"), [(0, -6, 0.5), (0.8, 0, 3), (0.3, 9, 0.05), (0, 1, 30)])
def test_an_apex_allows_for_drag_and_a_moving_target(drag, height, apex):
    mark = drift(empty("Mark", (10, 0, height)), (1, 2, 0.3))
    lob(mark, drag=drag, apex=apex)
    result = playbake.simulate()
    hit = one(result, "HIT")
    assert hit.point == near(where(mark, hit.frame), 5e-3)
    assert result.tracks["Ball"].locations[: int(hit.frame), 2].max() == near(
        max(1, hit.point[2]) + apex, 0.01
    )


def test_an_apex_counts_from_where_a_solid_target_is_touched():
    lob(box("Tower", (10, 0, 3), (3, 3, 6)), collision_shape="SPHERE", apex=1.5)
    result = playbake.simulate()
    assert top(result) == near(result.tracks["Ball"].locations[-1, 2] + 1.5, 5e-3)


def test_on_a_planet_an_apex_is_a_height_over_its_center():
    lob(empty("Mark", (11, 0, 0)), (0, 0, 11), planet=sphere("Planet", radius=10))
    result = playbake.simulate()
    assert one(result, "HIT").other == "Mark"
    assert np.linalg.norm(result.tracks["Ball"].locations, axis=1).max() == near(14, 0.01)


@pytest.mark.parametrize(
    ("obstacle", "apex", "words"),
    [
        (lambda: floor("Roof", z=4), 5, "Roof is a ceiling below its apex"),
        (lambda: box("Wall", (5, 0, 2), (0.2, 9, 6)), 1, "Wall is in the way"),
    ],
)
def test_a_blocked_apex_names_one_that_works(obstacle, apex, words):
    obstacle()
    thrown = lob(empty("Mark", (10, 0, 1)), apex=apex)
    reason = playbake.simulate().reasons[0]
    assert (reason.setting, words in reason.text) == ("apex", True)
    behave(thrown, apex=reason.value)
    assert playbake.simulate().reasons == []


def test_a_target_that_is_shut_in_has_no_apex():
    box("Cell", (10, 0, 1), 2)
    lob(empty("Mark", (10, 0, 1)))
    assert "Cell is in the way, and no other Apex works" in playbake.simulate().warnings[0]


def test_an_apex_needs_a_target_and_gravity(scene):
    thrown = lob(None)
    with pytest.raises(playbake.PlaybakeError, match="aimed by apex, but has no target"):
        playbake.simulate()
    thrown.playbake.target, scene.use_gravity = empty("Mark", (5, 0, 0)), False
    with pytest.raises(playbake.PlaybakeError, match="nothing pulls it down"):
        playbake.simulate()


def test_a_volley_shares_its_apex():
    lob(empty("Mark", (20, 0, 1)), count=12, scatter=4)
    result = playbake.simulate()
    assert [top(result, name) for name in result.tracks] == near([4] * 12, 5e-3)


@pytest.mark.parametrize("launch", [{"launch": "TIME", "hit_frame": 25}, {"launch": "APEX", "apex": 1}, {}])
def test_a_knife_arrives_as_it_left_after_whole_turns(launch):
    board = box("Board", (0, 8, 1), (4, 0.2, 9))
    knife = behave(
        box("Knife", (0, 0, 1), (0.02, 0.4, 0.05)),
        "THROW",
        target=board,
        velocity=(0, 9, 4),
        turns=2,
        **launch,
    )
    hit = one(playbake.bake(), "HIT")
    assert degrees_between(axis(knife, hit.frame), (0, 1, 0)) < 1
    assert turns(knife, [*range(1, math.ceil(hit.frame)), hit.frame]).sum() == near(720, 1)
    assert axis(knife, 2)[2] < 0  # The tip goes over and down.


def bumpy_lap(**settings):
    """A ball that is carried low in a crater, and held high for a moment."""
    planet = sphere("Planet", radius=15, subdivisions=4)
    for vertex in planet.data.vertices:
        vertex.co *= 1 + 0.07 * (13 < vertex.co.z < 14.7)
    bpy.context.scene.frame_end = 400
    thrown = ball(
        launch="TIME", laps=1, planet=planet, target=empty("Hand", (0, 0, 17)), radius=0.2, **settings
    )
    return key(thrown, "location", {1: (0, 0, 15.3), 60: (0, 0, 15.3), 70: (0, 0, 17), 80: (0, 0, 15.3)})


@pytest.mark.parametrize("timing", [{"flight_time": 8.3}, {"hit_frame": 269}, {"flight_time": 3}])
def test_a_lap_that_fails_is_led_to_a_start_frame_that_works(timing):
    thrown = bumpy_lap(**timing)
    reason = playbake.simulate().reasons[0]
    assert (reason.setting, reason.value) == ("frame_start", near(70, 3))
    behave(thrown, frame_start=reason.value)
    if timing == {"flight_time": 3}:
        assert "a Flight Time of" in reason.text
        behave(thrown, flight_time=playbake.simulate().reasons[0].value)
    assert one(playbake.simulate(), "HIT").other == "Hand"
