"""Bodies on springs: they fly, land, lean, and keep out of the ground."""

import math

import numpy as np
import pytest
from cars import *

import playbake
from support import *


def stunt(scene, **settings):
    scene.frame_end = 130
    grounds = floor(size=400), ramp()
    return car(goal=(0, 150, 0), **{"speed": 18, "use_pathfinding": False} | settings), grounds


def sinking(obj, over, frames):
    """How deep the body or a wheel gets into the ground."""
    wheels = (over(vertices(wheel, frame)).min() for wheel in obj.children for frame in frames)
    return -min(*wheels, *(over(belly(obj, frame)).min() for frame in frames))


@pytest.mark.parametrize("fps", [24, 60])
@pytest.mark.parametrize("speed", [12, 18, 25])
def test_it_flies_off_a_ramp_in_a_true_arc(scene, speed, fps):
    obj, _ = stunt(scene, speed=speed)
    scene.render.fps, scene.frame_end = fps, 6 * fps
    result = playbake.bake()
    way = path(obj, range(1, 6 * fps))
    rise = speed * math.sin(math.atan(1.5 / 6))
    assert way[:, 2].max() == near(1.5 + rise**2 / (2 * 9.81), 0.2)
    aloft = way[(way[:, 1] > 50) & (way[:, 2] > 0.8)]
    assert np.diff(aloft, 2, axis=0) * fps**2 == near([(0, 0, -9.81)] * (len(aloft) - 2), 0.3)
    flight = (rise + math.sqrt(rise**2 + 2 * 9.81 * 1.5)) / 9.81
    assert one(result, "LAND").point[1] == near(46 + flight * math.sqrt(speed**2 - rise**2), 1)


@pytest.mark.parametrize("depth", [0.05, 0.2, 0.55])
def test_a_car_that_starts_sunk_in_the_ground_is_not_thrown_out_of_it(scene, depth):
    scene.frame_end = 30
    floor()
    obj = car(at=(0, 0, -depth), goal=(0, 30, 0))
    playbake.bake()
    assert path(obj, range(2, 30))[:, 2] == near([0] * 28, 0.01)


@pytest.mark.parametrize("height", [0.3, 1, 3])
@pytest.mark.parametrize("settings", [{}, {"suspension": 0, "smoothing": 0}])
def test_a_car_that_starts_over_the_ground_falls_to_it(scene, height, settings):
    scene.frame_end = 30
    floor()
    obj = car(at=(0, 0, height), goal=(0, 30, 0), **settings)
    playbake.bake()
    seconds = np.arange(0, math.sqrt(2 * height / 9.81), 1 / 24)
    assert path(obj, range(1, len(seconds) + 1))[:, 2] == near(height - 9.81 * seconds**2 / 2, 0.04)


@pytest.mark.parametrize("fps", [24, 60])
def test_a_car_that_is_placed_along_a_slope_starts_with_no_twitch(scene, fps):
    scene.render.fps, scene.frame_end = fps, 20
    floor().rotation_euler.x = angle = math.radians(20)
    obj = car(goal=(0, 30, 30 * math.tan(angle)), lean=0)
    obj.rotation_euler.x = angle
    playbake.bake()
    assert [math.degrees(matrix(obj, frame).to_euler().x) for frame in range(1, 12)] == near([20] * 11, 0.3)


def test_it_sinks_on_landing_and_comes_back(scene):
    obj, grounds = stunt(scene)
    landing = round(one(playbake.bake(), "LAND").frame)
    heights = path(obj, range(landing, landing + 36))[:, 2]
    assert -obj.playbake.walker.suspension - 0.01 < heights.min() < -0.1
    assert heights[heights.argmin() :].max() > 0.015 and heights[-1] == near(0, 0.01)
    assert sinking(obj, clearance(*grounds), range(1, 130)) < 0.03


@pytest.mark.parametrize(("frequency", "damping"), [(1, 0.1), (2, 0.2), (3, 0.05)])
def test_it_bounces_at_its_frequency_and_damping(scene, frequency, damping):
    scene.render.fps, scene.frame_end = 120, 480
    floor()
    springs = {"suspension_frequency": frequency, "suspension_damping": damping, "suspension": 0.24}
    car(at=(0, 0, 0.02), control="DRIVE", throttle=0, **springs)
    track = playbake.simulate().tracks["Car"]
    heights = track.locations[:, 2]
    lows = 1 + np.flatnonzero(
        (heights[1:-1] < heights[:-2]) & (heights[1:-1] < heights[2:]) & (heights[1:-1] < 0)
    )
    damped = math.sqrt(1 - damping**2)
    assert np.diff(track.frames[lows[1:3]]) / 120 == pytest.approx(1 / frequency / damped, rel=0.05)
    assert heights[lows[2]] / heights[lows[1]] == near(math.exp(-math.tau * damping / damped), 0.05)


def test_on_rough_ground_its_wheels_keep_to_that_and_its_body_out_of_it(scene, random):
    scene.frame_end = 100
    over = clearance(rough(random))
    obj = car(at=(0, -40, -over([(0, -40, 0)])[0]), goal=(20, 40, 0), use_pathfinding=False)
    assert not playbake.bake().warnings
    frames = range(4, 100)
    gaps = np.array([over(vertices(wheel, frame)).min() for wheel in obj.children for frame in frames])
    assert gaps.min() > -0.02 and np.mean(gaps < 0.02) > 0.9
    assert sinking(obj, over, frames) < 0.03


@pytest.mark.parametrize("speed", [2, 10])
def test_a_track_does_not_sink_at_a_crest_or_in_a_dip(scene, speed):
    scene.frame_end = 24 * 26 // speed
    profile = [(-9, 0), (6, 0), (11, 2), (13, 2), (17, 0), (60, 0)]
    faces = [(2 * n, 2 * n + 1, 2 * n + 3, 2 * n + 2) for n in range(5)]
    over = clearance(mesh("Bank", [(x, *point) for point in profile for x in (-9, 9)], faces))
    tank = box("Tank", size=(1.6, 4, 1.2))
    tank.data.transform(Matrix.Translation((0, 0, 0.6)))
    with_preset(tank, "VEHICLE", (0, 50, 0), speed=speed, use_pathfinding=False)
    playbake.bake()
    gaps = np.array([over(belly(tank, frame, 0)).min() for frame in range(2, scene.frame_end)])
    assert gaps.min() > -0.03 and np.median(gaps) < 0.02


def test_a_kerb_is_no_ramp_and_a_wall_beside_it_no_ground(scene):
    scene.frame_end = 72
    floor(), box("Pavement", (0, 60, 0), (20, 80, 0.3)), box("Wall", (0.93 + 0.1, 10, 0.4), (0.2, 12, 0.8))
    obj = car(control="DRIVE", speed=15)
    assert not events(playbake.bake(), "LAND")
    assert path(obj, range(1, 72))[:, 2].max() < 0.25


@pytest.mark.parametrize(("lean", "suspension"), [(5, 0.14), (5, 0), (-5, 0.14), (-5, 0)])
def test_it_leans_by_its_acceleration(scene, lean, suspension):
    scene.frame_end = 150
    floor()
    turning = {"steer": 1, "turn_rate": 0.5, "ease_time": 2}
    obj = car(control="DRIVE", speed=10, lean=math.radians(lean), suspension=suspension, **turning)
    playbake.bake()
    # It turns right, so rolling outward lifts its right side.
    assert math.degrees(math.asin(axis(obj, 140, (1, 0, 0))[2])) == near(lean * 5 / 9.81, 0.1)
    assert math.degrees(math.asin(axis(obj, 36)[2])) == near(5 * 5 / 9.81, 0.3)
    assert [vertices(wheel, 140)[:, 2].min() for wheel in obj.children] == near([0] * 4, 0.01)


def test_a_runner_leans_into_a_turn_about_his_feet(scene):
    floor()
    obj = behave(box("Runner", (0, 0, 0.9), (0.5, 0.5, 1.8)), "WALKER", speed=6, steer=1, turn_rate=1)
    upright = playbake.simulate().tracks["Runner"].locations[40] - (0, 0, 0.9)
    obj.playbake.walker.lean = math.radians(-40)
    playbake.bake()
    assert math.degrees(math.asin(axis(obj, 41, (1, 0, 0))[2])) == near(-40 * 6 / 9.81, 0.5)
    assert np.array(matrix(obj, 41) @ Vector((0, 0, -0.9))) == near(upright)


def test_a_marks_frame_is_met_after_a_jump(scene):
    obj, _ = stunt(scene, speed=25)
    scene.frame_end = 160
    behave(obj, control="ROUTE", route=collection("Route", mark("Finish", (0, 100, 0), 150)))
    result = playbake.bake()
    assert (len(events(result, "LAND")), result.warnings) == (1, [])
    assert where(obj, 150)[:2] == near((0, 100), 0.1)


def test_what_is_aimed_at_it_hits_it_in_the_air(scene):
    obj, _ = stunt(scene)
    top = int(playbake.simulate().tracks["Car"].locations[:, 2].argmax()) + 1
    missile = rocket(at=(40, 50, 3), target=obj, hit_frame=top)
    hit = one(playbake.bake(), "HIT", missile.name)
    local = matrix(obj, hit.frame).inverted() @ Vector(hit.point)
    assert hit.frame == near(top, 0.5) and hit.point[2] > 2.4 and abs(local.x) == near(0.86, 0.07)


def test_a_jump_is_the_same_in_slow_motion(scene):
    obj, _ = stunt(scene)
    normal = playbake.simulate().tracks["Car"].locations[:, 2].max()
    time_scale({60: 1, 70: 0.1})
    scene.frame_end = 400
    playbake.bake()
    heights = path(obj, range(75, 400))[:, 2]
    assert heights.max() == near(normal, 0.1) and np.abs(np.diff(heights)).max() < 0.035


@pytest.mark.parametrize("preset", ["VEHICLE", "CHARACTER", "ANIMAL"])
def test_in_a_preset_acceleration_follows_speed_until_it_is_set(preset):
    walker = with_preset(sedan()[0], preset).playbake.walker
    seconds = walker.speed / walker.acceleration
    walker.speed *= 3
    assert walker.use_solid and walker.speed / walker.acceleration == near(seconds)
    walker.acceleration = 2
    walker.speed = 1
    assert (walker.acceleration, walker.ease_time) == (2, 0)


@pytest.mark.parametrize("speed", [0, 1])
def test_a_cue_that_lowers_the_speed_on_a_curve_brakes_as_the_car_sped_up(scene, speed):
    scene.frame_end = 140
    floor()
    cue(on_road("Car", bezier("Road", [(0, 0, 0), (0, 90, 0)]), (0, 0, 0)), frame=80, speed=speed)
    result = playbake.simulate()
    paces = np.diff(result.tracks["Car"].locations[:, 1]) * 24
    assert (paces[96], paces[120]) == near((5.2, speed), 0.4) and not result.warnings


@pytest.mark.parametrize("change", [{"lean": 0.2}, {"suspension_damping": 0.9}, {"suspension": 0.2}])
def test_a_cue_can_change_the_springs(scene, change):
    scene.frame_end = 140
    floor()
    obj = car(control="DRIVE")
    cue(obj, frame=100, **change)
    playbake.bake()
    assert path(obj, range(80, 140))[:, 2] == near(0, 0.02)
    assert [vertices(wheel, frame)[:, 2].min() for wheel in obj.children for frame in (101, 140)] == near(
        [0] * 8, 0.02
    )


def test_it_falls_off_a_cliff_with_no_jolt(scene):
    scene.frame_end = 110
    floor(z=-12), box("Cliff", (0, 0, -6), (20, 40, 12))
    car(control="DRIVE")
    result = playbake.simulate()
    falling = accelerations(result.tracks["Car"])[: int(one(result, "LAND").frame) - 4, 2]
    assert falling.max() < 15 and falling[-15:] == near(-9.81, 0.3)
