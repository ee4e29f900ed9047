import math
import re

import numpy as np
import pytest

import playbake
from support import *


def test_ball_hits_the_wall_where_the_bake_puts_it():
    thrown = ball()
    wall()
    hit = one(playbake.bake(), "HIT")
    assert (hit.object, hit.other) == ("Ball", "Wall")
    assert hit.frame == near(23.8, 0.01)
    assert hit.point == near((10, 0, 1.823))
    assert hit.normal == near((-1, 0, 0))
    assert path(thrown, [hit.frame, 24, 200]) == near([(9.5, 0, 1.823)] * 3)
    assert where(thrown, 13) == near((5, 0, 1.5 + 2.5 - G / 8))


def test_track_has_a_row_for_each_whole_frame():
    ball()
    wall()
    track = playbake.simulate().tracks["Ball"]
    assert track.frames.tolist() == list(range(1, 25))
    assert (track.locations.shape, track.rotations.shape) == ((24, 3), (24, 4))


def test_late_launch(scene):
    scene.frame_end = 700
    thrown = ball(frame_start=600)
    wall()
    assert one(playbake.bake(), "HIT").frame == near(622.8, 0.01)
    assert where(thrown, 300) == near((0, 0, 1.5))


def test_fractional_frame_rate(scene):
    scene.render.fps, scene.render.fps_base = 30, 1.001
    ball()
    wall()
    assert one(playbake.simulate(), "HIT").frame == near(29.47, 0.01)


def test_force_acts_for_one_physics_step():
    ball(launch="FORCE", force=(1000, 0, 500), mass=2)
    wall()
    assert one(playbake.simulate(), "HIT").frame == near(23.8, 0.01)


def test_drag():
    ball((0, 0, 0), collision_shape="POINT", velocity=(15, 0, 15), drag=0.04082)
    wall(40)
    hit = one(playbake.simulate(), "HIT")
    assert (hit.frame, hit.point[2]) == (near(68.76, 0.01), near(2.362))


def test_vanishes_when_its_lifetime_is_over():
    thrown = ball(lifetime=1)
    assert not playbake.bake().events
    assert not is_gone(thrown, 25)
    assert is_gone(thrown, 26)


def test_passes_and_flies_on():
    thrown = ball(on_hit="PASS")
    wall()
    assert one(playbake.bake(), "HIT").frame == near(23.8, 0.01)
    assert where(thrown, 49)[0] == near(20)


def test_inherits_the_motion_before_its_start():
    thrown = drift(ball(frame_start=25, velocity=(0, 0, 0), inherit_velocity=0.5), (0, 4, 0))
    playbake.bake()
    assert where(thrown, 49) == near((0, 4 + 2, 1.5 - G / 2))


def test_two_bounces():
    thrown = ball((0, 0, 5.5), velocity=(1, 0, 0), bounces=2)
    floor()
    result = playbake.bake()
    assert frames_of(result, "BOUNCE") == near([25.23, 49.46], 0.01)
    fall = math.sqrt(10 / G)
    assert one(result, "HIT").frame == near(1 + 24 * 2.5 * fall, 0.01)
    assert where(thrown, 100) == near((fall * (1 + 0.8 + 0.64 / 2), 0, 0.5))


def test_many_bounces_come_to_rest_on_the_floor():
    thrown = ball((0, 0, 2), velocity=(1, 0, 0), bounces=100)
    floor()
    playbake.bake()
    assert path(thrown, range(1, 80))[:, 2].min() == near(0.5)
    assert where(thrown, 200)[2] == near(0.5)


def test_a_moving_bat_drives_a_still_ball(scene):
    scene.use_gravity = False
    thrown = ball(velocity=(0, 0, 0), bounces=1, restitution=0.5)
    drift(wall(), (-9.5, 0, 0))
    assert one(playbake.bake(), "BOUNCE").frame == near(25, 0.01)
    assert where(thrown, 49)[0] == near(-9.5 * 1.5, 2e-3)


def test_spin_turns_it_about_a_world_axis():
    thrown = ball(spin=(0, 0, math.pi))
    playbake.bake()
    assert axis(thrown, 13, (1, 0, 0)) == near((0, 1, 0))
    assert turns(thrown, range(1, 100)) == near(7.5, 0.01)


def test_an_arrow_faces_its_way():
    arrow = ball(facing="VELOCITY", forward_axis="Z")
    playbake.bake()
    for frame in 2, 13, 49:
        assert degrees_between(axis(arrow, frame, (0, 0, 1)), (10, 0, 5 - G * (frame - 1) / 24)) < 0.01


def test_sticks_to_a_wall_that_moves_and_turns():
    thrown, moving = ball(), wall()
    key(moving, "location", {30: (10.5, 0, 0), 60: (12, 3, 1)})
    key(moving, "rotation_euler", {30: (0, 0, 0), 60: (0.2, 0.3, 1)})
    playbake.bake()
    grips = [np.array(matrix(moving, frame).inverted() @ matrix(thrown, frame)) for frame in (24, 45, 200)]
    assert grips[1] == near(grips[0])
    assert grips[2] == near(grips[0])


@pytest.mark.parametrize(("high", "elevation"), [(False, 23.69), (True, 66.31)])
def test_aimed_by_speed(high, elevation):
    thrown = ball(
        (0, 0, 0),
        launch="SPEED",
        use_high_arc=high,
        collision_shape="POINT",
        target=empty("Mark", (30, 0, 0)),
    )
    assert one(playbake.bake(), "HIT").other == "Mark"
    velocity = where(thrown, 25) + np.array([0, 0, G / 2])
    assert (np.linalg.norm(velocity), degrees_between(velocity, (1, 0, 0))) == (
        near(20),
        near(elevation, 0.01),
    )


def test_out_of_reach_names_the_speed_that_is_enough():
    thrown = ball((0, 0, 0), launch="SPEED", collision_shape="POINT", target=empty("Mark", (100, 0, 0)))
    assert "31.4 m/s" in one(playbake.simulate(), "MISS").reason
    behave(thrown, speed=31.4)
    assert one(playbake.simulate(), "HIT").other == "Mark"


def test_by_speed_with_no_target_leaves_along_its_nose():
    thrown = ball(launch="SPEED", speed=7, forward_axis="-X")
    playbake.bake()
    assert where(thrown, 25) == near((-7, 0, 1.5 - G / 2))


@pytest.mark.parametrize("launch", ["TIME", "SPEED"])
@pytest.mark.parametrize("on_planet", [False, True])
def test_aim_allows_for_drag_and_a_moving_target(launch, on_planet):
    mark = drift(empty("Mark", (12, 0, 2)), (-1, 3, 0.5))
    planet = drift(empty("Planet", (0, 0, -20)), (0.5, 0, 0)) if on_planet else None
    thrown = ball(launch=launch, drag=0.3, hit_frame=49, target=mark, planet=planet, collision_shape="POINT")
    result = playbake.bake()
    hit = one(result, "HIT")
    assert where(thrown, hit.frame) == near(where(mark, hit.frame), 2e-3)
    assert hit.frame == 49 or launch == "SPEED"
    assert where(thrown, 100) == near(where(mark, 100), 2e-3)


def test_timed_throw_first_touches_a_solid_target_on_its_frame():
    crate = drift(box("Crate", (15, 0, 0), 3), (0, 2, 0))
    ball(launch="TIME", hit_frame=49, target=crate)
    result = playbake.simulate()
    assert (one(result, "HIT").frame, result.warnings) == (near(49, 0.01), [])


def test_timed_throw_lands_on_a_mark_on_the_ground():
    floor()
    ball(launch="TIME", hit_frame=49, target=empty("Mark", (10, 0, 0)))
    hit = one(playbake.simulate(), "HIT")
    assert (hit.other, hit.frame) == ("Mark", near(49, 0.01))


def test_orbit():
    thrown = ball((0, 0, 16.5), launch="ORBIT", planet=sphere("Planet", radius=15))
    result = playbake.bake()
    assert not result.events
    assert np.linalg.norm(result.tracks["Ball"].locations, axis=1) == near(16.5, 5e-3)
    assert np.linalg.norm(where(thrown, 2) - where(thrown, 1)) * 24 == near(12.716, 0.01)
    assert where(thrown, 1 + 8.153 * 24) == near((0, 0, 16.5), 0.01)


def test_a_planet_pulls_toward_its_center_not_its_origin():
    planet = sphere("Planet", (30, 0, 0), radius=5)
    planet.data.transform(Matrix.Translation((-30, 0, 0)))
    planet.playbake.gravity = 2
    thrown = ball((0, 10, 0), velocity=(0, 0, 0), planet=planet)
    playbake.bake()
    assert where(thrown, 25) == near((0, 9, 0))


def lap(**settings):
    planet = sphere("Planet", radius=15, subdivisions=4)
    walker = behave(rig("Walker", (0, 0, 15), head=(0.5, 0, 2)), "WALKER", planet=planet, speed=1)
    thrown = ball(
        (0, 0, 0),
        launch="TIME",
        laps=1,
        planet=planet,
        target=walker,
        subtarget="Hand",
        radius=0.2,
        **settings,
    )
    thrown.parent, thrown.parent_type, thrown.parent_bone = walker, "BONE", "Hand"
    return walker, thrown


def test_one_lap_to_the_hand_of_a_walker_who_has_moved_on():
    walker, thrown = lap(frame_start=10, hit_frame=235)
    result = playbake.bake([thrown])
    assert (one(result, "HIT").other, one(result, "HIT").frame) == ("Walker", near(235, 0.01))
    assert result.tracks["Ball"].locations[:, 2].min() < -15
    for frame in 235, 250:
        assert where(thrown, frame) == near(matrix(walker, frame) @ Vector((0.5, 0, 2)), 2e-3)


def test_a_lap_that_does_not_fit_names_times_that_do(scene):
    scene.frame_end = 400
    _, thrown = lap(flight_time=5)
    low, high = map(
        float, re.search(r"([\d.]+) to ([\d.]+)", one(playbake.simulate(), "MISS").reason).groups()
    )
    behave(thrown, flight_time=(low + high) / 2)
    assert one(playbake.simulate(), "HIT").other == "Walker"


def test_laps_that_outlast_the_scene_name_a_length_that_fits(scene):
    scene.frame_end = 150
    _, thrown = lap(flight_time=5)
    scene.frame_end = int(
        re.search(r"lengthen that to frame (\d+)", one(playbake.simulate(), "MISS").reason)[1]
    )
    behave(
        thrown, flight_time=float(re.search(r"Time of ([\d.]+)", one(playbake.simulate(), "MISS").reason)[1])
    )
    assert one(playbake.simulate(), "HIT").other == "Walker"


def test_a_lap_from_under_the_ground_names_a_frame_on_which_it_is_held_higher():
    planet = sphere("Planet", radius=15)
    thrown = ball(launch="TIME", laps=1, flight_time=8.6, planet=planet, target=empty("Hand", (0, 0, 17)))
    key(thrown, "location", {1: (0, 0, 14), 30: (0, 0, 17), 40: (0, 0, 16)})
    reason = one(playbake.simulate(), "MISS").reason
    assert reason.endswith("under the surface of Planet; launch it from higher up, as on Start Frame 30")
    behave(thrown, frame_start=30)
    assert one(playbake.simulate(), "HIT").other == "Hand"


def test_a_lap_is_not_caught_as_it_leaves_the_hand():
    planet = sphere("Planet", radius=15)
    ball(
        (0, -0.1, 17), launch="TIME", laps=1, flight_time=8.6, planet=planet, target=empty("Hand", (0, 0, 17))
    )
    assert one(playbake.simulate(), "HIT").frame == near(1 + 24 * 8.6, 0.01)


def test_a_lap_back_to_the_launch_point_goes_along_the_nose():
    planet = sphere("Planet", radius=15)
    ball(
        (0, 0, 17),
        launch="TIME",
        laps=1,
        flight_time=8.5,
        planet=planet,
        target=empty("Mark", (0, 0, 17)),
        forward_axis="X",
    )
    result = playbake.simulate()
    assert one(result, "HIT").frame == near(205, 0.01)
    assert result.tracks["Ball"].locations[10] @ (1, 0, 0) > 3


def test_friction_takes_its_share_of_the_sliding_speed():
    thrown = ball((0, 0, 5.5), velocity=(4, 0, 0), bounces=1, friction=0.75)
    floor()
    playbake.bake()
    assert (where(thrown, 42) - where(thrown, 30))[0] == near(0.5)


def test_a_box_that_glances_off_an_edge_bounces_once():
    box("Block", size=3, rotation_euler=(0.3, 0.2, 0.5))
    place, turn = (5.6791697, -0.56422973, 1.8516694), (2.361044, 2.4833045, 0.037145235)
    thrown = box("Box", place, (0.2, 0.6, 0.2), rotation_euler=turn)
    behave(thrown, "THROW", velocity=(-15.674217, -1.5738459, -8.634189), bounces=6)
    frames = [event.frame for event in playbake.simulate().events]
    assert frames[0] == near(6.125, 0.01)
    assert (np.diff(frames) > 0.1).all()


def test_a_wedge_that_bounces_on_its_slanted_side_does_not_jump():
    floor()
    slanted = Vector((1, 1, 1)).rotation_difference((0, 0, -1)).to_euler()
    wedge = mesh(
        "Wedge", np.eye(4, 3), [(0, 1, 2), (0, 3, 1), (1, 3, 2), (2, 3, 0)], (0, 0, 2), rotation_euler=slanted
    )
    behave(wedge, "THROW", velocity=(0, 0, 0), bounces=3, restitution=0.2)
    track = playbake.simulate().tracks["Wedge"]
    assert np.diff(track.locations[:, 2]).max() < 0.2 * math.sqrt(2 * G * 2) / 24


@pytest.mark.parametrize("count", [1, 3])
def test_an_arrow_that_appears_does_so_point_first(count):
    lob = {"launch": "APEX", "apex": 6, "facing": "VELOCITY", "target": empty("Aim", (20, 0, 0))}
    model = behave(box("Arrow", (0, 0, 2), (0.03, 0.9, 0.03)), "THROW", frame_start=10, count=count, **lob)
    behave(model, hide_before_start=True)
    before = state()
    playbake.bake(), go(10)
    result = playbake.bake()
    arrow = bpy.data.objects["Arrow" if count == 1 else "Arrow Shot 002"]
    ahead = where(arrow, 11) - where(arrow, 10)
    assert max(degrees_between(axis(arrow, frame), ahead) for frame in (9.75, 10, 11)) < 3
    assert abs(np.dot(result.tracks[arrow.name].rotations[0], matrix(arrow, 10).to_quaternion())) == near(1)
    playbake.clear()
    assert state() == before


@pytest.mark.parametrize("kind", ["THROW", "MISSILE"])
def test_a_delay_past_the_scenes_end_is_refused_by_name(kind, scene):
    scene.frame_end = 12
    behave(box("Stone"), kind, delay=1)
    with pytest.raises(playbake.PlaybakeError, match=r"^Stone starts on frame 25.*lower its Delay"):
        playbake.bake()
