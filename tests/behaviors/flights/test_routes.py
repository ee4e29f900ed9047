"""Missiles that are directed: marks, curves, aim points, ignition, spiral and roll."""

import math
import re
from itertools import pairwise

import bpy
import numpy as np
import pytest
from mathutils.geometry import interpolate_bezier

import playbake
from support import *

S_CURVE = [(0, 4, 5), (10, 16, 7), (-10, 32, 9), (0, 46, 5)]


@pytest.fixture(autouse=True)
def short(scene):
    scene.frame_end = 110


def ship():
    return drift(box("Ship", (0, 50, 5), 2), (1, 0, 0))


def routed(*marks, **settings):
    defaults = {"target": ship(), "hit_frame": 73, "max_acceleration": 1000}
    return rocket(route=collection("Route", *marks), **(defaults | settings))


def two_marks():
    return mark("A", (10, 10, 5), 25), mark("B", (-10, 25, 8), 49)


def bake_on_time(frame=73, name="Ship"):
    result = playbake.bake()
    assert (one(result, "HIT").frame, one(result, "HIT").other, result.warnings) == (
        near(frame, 0.01),
        name,
        [],
    )
    return result


def distances(points, line):
    """From each of some points to a polyline."""
    starts, steps = line[:-1], np.diff(line, axis=0)
    gaps = points[:, None] - starts
    along = np.clip((gaps * steps).sum(axis=2) / np.maximum((steps**2).sum(axis=1), 1e-12), 0, 1)
    return np.linalg.norm(gaps - along[..., None] * steps, axis=2).min(axis=1)


def drawn(curve):
    knots = curve.data.splines[0].bezier_points
    pieces = (interpolate_bezier(a.co, a.handle_right, b.handle_left, b.co, 100) for a, b in pairwise(knots))
    return np.array([curve.matrix_world @ point for piece in pieces for point in piece])


@pytest.mark.parametrize(
    "style",
    [{}, {"weave": 1}, {"weave": 1, "weave_shape": "SPIRAL"}, {"clearance": 1}, {"ignition": 0.3}],
    ids=str,
)
def test_marks_are_passed_on_their_frames(style):
    obj = routed(*two_marks(), **style)
    before = state()
    result = bake_on_time()
    assert path(obj, [25, 49]) == near([(10, 10, 5), (-10, 25, 8)], 0.01)
    jolts = np.linalg.norm(np.diff(accelerations(result.tracks["Rocket"])[10:-2], axis=0), axis=1)
    assert jolts.max() < (80 if style else 12)
    keys = keys_of(obj)
    playbake.bake()
    assert keys_of(obj) == keys
    playbake.clear()
    assert state() == before


def test_a_mark_that_rides_a_ship_is_met_where_it_then_is():
    first, second = two_marks()
    second.parent = drift(box("Escort", (0, 0, -6)), (0, 2, 1))
    obj = routed(first, second, second.parent)
    obj.playbake.missile.route.objects.unlink(second.parent)
    bpy.context.scene.collection.objects.link(second.parent)
    bake_on_time()
    assert where(obj, 49) == near(where(second, 49), 0.01)


def test_a_mark_is_passed_along_its_y_axis():
    first, second = two_marks()
    second.playbake.mark.use_facing, second.rotation_euler.z = True, -math.pi / 2
    obj = routed(first, second)
    bake_on_time()
    assert degrees_between(axis(obj, 49), (1, 0, 0)) < 2
    assert max(degrees_between(step, (1, 0, 0)) for step in np.diff(path(obj, (48, 49, 50)), axis=0)) < 0.1


def test_a_mark_that_is_a_mesh_is_flown_through():
    obj = routed(ring := box("Ring", (8, 20, 9), 2))
    ring.playbake.mark.frame = 30
    bake_on_time()
    assert where(obj, 30) == near((8, 20, 9), 0.01)


def test_marks_with_no_frame_get_the_smoothest_times(random):
    marks = [mark(f"M{n}", (random.uniform(-9, 9), 12 * n, random.uniform(3, 12))) for n in (1, 2, 3)]
    routed(*marks, target=empty("Spot", (0, 50, 5)))

    def effort():
        return (accelerations(playbake.simulate().tracks["Rocket"])[:71] ** 2).sum()

    track, least = playbake.simulate().tracks["Rocket"], effort()
    for each in marks:
        gaps = np.linalg.norm(track.key_locations - each.location, axis=1)
        assert gaps.min() < 0.01
        for shift in -2, 2:
            each.playbake.mark.frame = round(track.key_frames[gaps.argmin()]) + shift
            assert effort() > least
        each.playbake.mark.frame = 0


@pytest.mark.parametrize("thick", [False, True])
def test_a_curve_is_followed_from_end_to_end(thick):
    curve = bezier(
        "Way", np.divide(S_CURVE, (2, 1, 1)) if thick else S_CURVE, scale=(2 if thick else 1, 1, 1)
    )
    curve.data.bevel_depth = 0.3 * thick
    obj = routed(curve)
    before = state()
    bake_on_time()
    assert distances(drawn(curve), path(obj, np.arange(1, 73, 0.5))).max() < 0.05
    playbake.clear()
    assert state() == before


def test_a_curve_may_be_drawn_from_the_missile_into_its_target():
    curve = bezier("Way", [(0, 0, 5), *S_CURVE[1:3], (0, 50, 5)])
    obj = routed(curve, target=box("Tower", (0, 50, 5), 2))
    bake_on_time(name="Tower")
    assert distances(path(obj, range(12, 73)), drawn(curve)).max() < 0.05


def test_a_curve_is_followed_as_it_moves_and_bends():
    curve = drift(bezier("Way", S_CURVE), (0, 0, 1))
    for knot in curve.data.splines[0].bezier_points:
        knot.handle_left_type = knot.handle_right_type = "FREE"
    curve.shape_key_add()
    bent = curve.shape_key_add()
    for point in bent.data:
        for name in "co", "handle_left", "handle_right":
            getattr(point, name).x *= 0.5
    key(curve.data.shape_keys, f'key_blocks["{bent.name}"].value', {1: 0, 73: 1})
    obj = routed(curve)
    bake_on_time()
    for frame in 25, 37, 49:
        place = where(obj, frame)
        line = drawn(curve) * (1 - bent.value / 2, 1, 1)
        assert distances(place[None], line) < 0.05


def test_the_limit_that_a_sharp_route_names_is_enough():
    obj = routed(*two_marks(), max_acceleration=30)
    reason = playbake.simulate().reasons[0]
    assert re.match(r"Rocket cannot fly its route: it needs [\d.]+ m/s² at [AB];", reason.text)
    assert np.linalg.norm(accelerations(playbake.simulate().tracks["Rocket"]), axis=1)[:60].max() < 30.5
    bpy.ops.playbake.apply_value(object=reason.object, setting=reason.setting, value=reason.value)
    bake_on_time()
    assert where(obj, 25) == near((10, 10, 5), 0.01)


def test_clearance_works_between_marks():
    obj = routed(*two_marks())
    rock = sphere("Rock", playbake.simulate().tracks["Rocket"].locations[36], 2)
    assert one(playbake.simulate(), "HIT").other == "Rock"
    behave(obj, clearance=1)
    bake_on_time()
    assert path(obj, [25, 49]) == near([(10, 10, 5), (-10, 25, 8)], 0.01)
    assert np.linalg.norm(path(obj, range(1, 73)) - rock.location, axis=1).min() > 2.9


def _delete(obj):
    """As the viewport does, for a route that is no part of the scene."""
    bpy.context.scene.collection.children.unlink(obj.users_collection[0])


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda o, a, b: setattr(b.playbake.mark, "frame", 9), "pass A on frame 25 and then B on frame 9"),
        (
            lambda o, a, b: setattr(b.playbake.mark, "frame", 80),
            "pass B on frame 80, but .* hits on frame 73",
        ),
        (lambda o, a, b: behave(o, ignition=1.5), "pass A on frame 25, but lights on frame 37"),
        (lambda o, a, b: behave(o, ignition=3), "would light on frame 73"),
        (lambda o, a, b: bpy.data.batch_remove([a, b]), "has nothing in its Route"),
        (lambda o, a, b: setattr(a, "parent", o), "has its own child A in its Route"),
        (lambda o, a, b: _delete(a), "has A in its Route, Route, but that is deleted"),
        (lambda o, a, b: a.users_collection[0].objects.link(o), "is itself in its Route"),
        (lambda o, a, b: a.users_collection[0].objects.link(bezier("C", [(0, 0, 0)])), "C has no length"),
    ],
)
def test_a_route_that_makes_no_sense_is_refused(spoil, words):
    obj = routed(*(marks := two_marks()))
    spoil(obj, *marks)
    before = state()
    with pytest.raises(playbake.PlaybakeError, match=words):
        playbake.bake()
    assert state() == before


@pytest.mark.parametrize("spot", [(0, 33, 5), (0, 27, 5.5), (3, 31, 4), (1, 31, 8)])
def test_an_aim_point_on_any_side_is_touched_first_and_on_time(spot):
    select(rocket(target=box("Hull", (0, 30, 5), 6), hit_frame=73, clearance=1))
    bpy.ops.playbake.add_aim_point(location=spot)
    assert one(bake_on_time(name="Rocket Aim"), "HIT").point == near(spot, 0.3)


def test_it_drops_before_it_lights():
    jet = drift(box("Jet", (0, 0, 30), (6, 4, 0.5)), (0, 20, 0))
    obj = rocket(at=(0, 0, -0.5), target=box("Ship", (0, 90, 0), 4), frame_start=5, hit_frame=73)
    behave(obj, ignition=0.5, eject_velocity=(0, 0, -3)).parent = jet
    before = state()
    bake_on_time()
    assert where(obj, 17) - where(obj, 5) == near((0, 10, -2.726))
    assert turns(obj, range(5, 18)).max() < 1e-3
    assert turns(obj, range(17, 73)).max() < 4
    assert [(go(frame), obj["thrust"])[1] for frame in (1, 16, 16.9, 17, 60)] == [0, 0, 0, 1, 1]
    playbake.clear()
    assert state() == before


def test_a_spiral_goes_all_the_way_round_the_plain_path():
    obj = rocket(target=empty("Spot", (0, 100, 5)), hit_frame=97, launch_speed=25, max_acceleration=500)
    behave(obj, weave=2, weave_shape="SPIRAL", weave_frequency=1)
    bake_on_time(97, "Spot")
    x, _, z = (path(obj, range(37, 62)) - (0, 0, 5)).T
    assert np.hypot(x, z) == near(np.full(25, 2), 0.05)
    assert np.abs(np.diff(np.unwrap(np.arctan2(z, x)))) == near(np.full(24, math.tau / 24), 0.01)


@pytest.mark.parametrize("guidance", ["TIMED", "PURSUIT"])
def test_it_rolls_about_its_nose(guidance):
    obj = rocket(target=empty("Spot", (0, 60, 5)), guidance=guidance, roll_rate=math.tau)
    playbake.bake()
    assert turns(obj, range(1, 40)) == near(np.full(38, 15), 0.01)
    assert axis(obj, 20) == near((0, 1, 0))


def test_each_shot_of_a_salvo_finds_a_moving_curve_where_it_then_is(scene):
    scene.frame_end, target = 180, drift(box("Ship", (0, 50, 5), 4), (4, 0, 0))
    curve = bezier("Way", [(9, -30, 4), (-6, -15, 2), (0, 0, 0)], parent=target)
    obj = routed(curve, target=target, hit_frame=0, flight_time=4)
    result = playbake.simulate([behave(obj, count=3, interval=1.5)])
    assert (frames_of(result, "HIT"), result.warnings) == (near([97, 133, 169], 0.01), [])


def test_an_aim_offset_counts_from_where_a_curve_enters_the_target():
    curve = bezier("Way", [(0, 0, 5), (6, 20, 5), (0, 40, 5), (0, 50, 5)])
    obj = routed(curve, target=box("Wall", (0, 50, 5), (20, 2, 20)))
    entry = one(playbake.simulate(), "HIT").point
    behave(obj, aim_offset=(0, 0, 3))
    assert one(bake_on_time(name="Wall"), "HIT").point - entry == near((0, 0, 3), 0.6)


def test_a_target_that_is_kept_in_the_route_is_no_mark():
    target = box("Z Ship", (0, 50, 5), 3)
    select(routed(*two_marks(), target, target=target))
    bpy.ops.playbake.add_aim_point(location=(0, 0, 5))
    bake_on_time(name="Rocket Aim")
    assert playbake.clear([target]) == []


@pytest.mark.parametrize(("speed", "fps"), [(30, 24), (10, 12)])
def test_a_curve_is_kept_to_at_any_launch_speed_and_between_frames(scene, speed, fps):
    scene.render.fps, curve = fps, bezier("Way", S_CURVE)
    obj = routed(curve, launch_speed=speed, hit_frame=1 + 3 * fps, max_acceleration=5000)
    bake_on_time(1 + 3 * fps)
    assert distances(drawn(curve), path(obj, np.arange(1, 1 + 3 * fps, 1 / 8))).max() < 0.05


def test_a_curve_from_the_launch_is_joined_within_the_limit_that_is_named(random):
    points = np.array([(0, 0, 5), *S_CURVE[1:]]) + np.insert(random.uniform(-4, 4, (3, 3)), 0, 0, axis=0)
    obj = routed(bezier("Way", points), launch_speed=random.uniform(0, 40), max_acceleration=40)
    behave(obj, ignition=random.choice([0, 0.2]), target=box("Tower", (0, 60, 5), 3))
    bpy.data.objects["Ship"].hide_render = True
    for reason in playbake.simulate().reasons[:1]:
        behave(obj, max_acceleration=reason.value)
    bake_on_time(name="Tower")


@pytest.mark.parametrize("spot", [(0, 40, 5), (0, 65, 5), (4, 43, 5)])
def test_shots_that_are_scattered_round_an_aim_point_hit_on_time(spot):
    select(rocket(target=sphere("Ship", (0, 50, 5), 8), hit_frame=73, max_acceleration=1000, clearance=1))
    bpy.ops.playbake.add_aim_point(location=spot)
    result = playbake.simulate([behave(bpy.context.object, count=4, scatter=2)])
    assert [(e.other, e.frame) for e in result.events] == [("Ship", near(73, 0.01))] * 4


def test_shots_that_are_scattered_past_what_an_aim_point_is_on_miss():
    select(obj := rocket(target=box("Ship", (0, 50, 5), 1), count=4, scatter=20))
    bpy.ops.playbake.add_aim_point(location=(0, 0, 5))
    assert len(events(playbake.simulate([obj]), "MISS")) == 4


def test_a_mark_in_an_obstacle_is_named():
    box("Rock", (10, 10, 5), 2)
    routed(*two_marks(), clearance=1)
    assert "no way round Rock near A;" in one(playbake.simulate(), "MISS").reason


def test_a_camera_that_tracks_the_missile_can_be_its_mark():
    obj = routed(camera := add("Camera", bpy.data.cameras.new("Camera"), (5, 20, 6)))
    camera.constraints.new("TRACK_TO").target = obj
    bake_on_time()
