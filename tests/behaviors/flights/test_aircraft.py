"""Cruising, following, banking and rolling."""

import bpy
import numpy as np
import pytest

import playbake
from support import *

TOP = 0, 0, 1


def jet(name="Jet", at=(0, 0, 50), **settings):
    settings = {"guidance": "CRUISE", "speed": 50} | settings
    return behave(box(name, at, (3, 4, 0.6)), "MISSILE", **settings)


def route(*places, **frames):
    marks = [mark(f"Mark {row}", at, frames.get(f"f{row}", 0)) for row, at in enumerate(places, 1)]
    return collection("Route", *marks)


def speeds(obj, frames):
    return np.linalg.norm(np.diff(path(obj, frames), axis=0), axis=1) * 24


def circle(kind):
    """A level circle of 200 m to the left of a jet, which starts on it."""
    angles = np.arange(1, 65) * math.tau / 64
    points = np.column_stack([200 * np.cos(angles) - 200, 200 * np.sin(angles), np.full(64, 50)])
    if kind == "marks":
        return route(*points[3::4].tolist())
    if kind == "poly":
        curve = bpy.data.curves.new("Ring", "CURVE")
        curve.dimensions, spline = "3D", curve.splines.new("POLY")
        spline.points.add(63)
        spline.points.foreach_set("co", np.insert(points, 3, 1, axis=1).ravel())
        spline.use_cyclic_u = True
        return collection("Route", add("Ring", curve))
    bpy.ops.curve.primitive_bezier_circle_add(radius=1, location=(-200, 0, 50))
    bpy.context.object.scale = 200, 200, 200
    return collection("Route", bpy.context.object)


@pytest.mark.parametrize("kind", ["marks", "poly", "bezier"])
def test_a_cruise_round_a_circle_keeps_its_speed_and_leans_as_a_coordinated_turn(kind, scene):
    scene.frame_end = 500
    obj = jet(route=circle(kind), bank=1)
    result = playbake.bake()
    assert (result.events, result.warnings) == ([], [])
    assert speeds(obj, range(1, 501)) == near(50, 0.01)
    for frame in range(60, 500, 23):
        outward = (where(obj, frame) - (-200, 0, 50)) / 200
        assert np.linalg.norm(outward) == near(1, 2e-3)
        top = axis(obj, frame, TOP)
        assert math.degrees(math.atan2(-top @ outward, top[2])) == near(51.9, 0.8)
    assert axis(obj, 1, TOP) == near(TOP)
    assert turns(obj, range(1, 60)).max() < 4


def test_random_marks_are_passed_at_one_speed_and_then_it_flies_straight_on(random, scene):
    places = np.cumsum(random.uniform((-60, 80, -20), (60, 140, 20), (4, 3)), axis=0) + np.array([0, 0, 50])
    scene.frame_end = 400
    obj = jet(route=route(*places.tolist()), max_acceleration=500)
    track = playbake.bake().tracks["Jet"]
    assert speeds(obj, range(1, 401)) == near(50, 0.05)
    assert [np.linalg.norm(track.key_locations - place, axis=1).min() for place in places] == near(
        [0] * 4, 5e-3
    )
    assert np.diff(path(obj, range(350, 401)), 2, axis=0) == near(0)


def test_with_no_route_it_flies_straight_and_outlives_its_lifetime():
    obj = jet(target=box("Ship", (50, 0, 0)))
    assert not playbake.bake().warnings
    assert where(obj, 241) == near((0, 500, 50), 0.01)
    assert not is_gone(obj, 250)


def test_a_marks_frame_sets_the_pace_to_it_and_the_speed_returns_smoothly():
    obj = jet(route=route((0, 60, 50), (20, 300, 50), (60, 500, 50), f1=49, f2=121))
    playbake.bake()
    assert path(obj, [49, 121]) == near([(0, 60, 50), (20, 300, 50)], 0.01)
    pace = speeds(obj, range(1, 251))
    assert pace[-60:] == near(50, 0.02)
    assert np.abs(np.diff(pace)).max() * 24 < 60


def test_a_mark_that_moves_is_met_where_it_is():
    marks = route((0, 200, 50))
    drift(marks.objects[0], (10, 0, 0))
    obj = jet(route=marks)
    playbake.bake()
    frames = np.arange(90, 110, 0.02)
    assert np.linalg.norm(path(obj, frames) - path(marks.objects[0], frames), axis=1).min() < 0.05


def test_a_mark_straight_behind_is_reached_by_a_turn():
    jet(route=route((0, -400, 50)), speed=60)
    bpy.context.scene.frame_end = 500
    result = playbake.simulate()
    assert not result.warnings
    assert np.linalg.norm(result.tracks["Jet"].key_locations - (0, -400, 50), axis=1).min() < 0.01


def test_a_keyed_speed_is_flown():
    obj = key(jet(route=route((40, 300, 50))), "playbake.missile.speed", {1: 20, 97: 60})
    playbake.bake()
    assert speeds(obj, [48, 49, 50]).mean() == near(40, 0.05)


def test_a_route_that_is_too_tight_names_the_speed_that_fits():
    obj = jet(route=circle("poly"), speed=200)
    (reason,) = playbake.simulate().reasons
    assert (reason.setting, reason.value) == ("speed", near(math.sqrt(100 * 200), 1.5))
    assert "is too fast for its turn at Ring" in reason.text
    behave(obj, speed=reason.value)
    assert not playbake.simulate().reasons


def test_it_crashes_with_a_warning_and_with_clearance_goes_round():
    rock = sphere("Rock", (0, 150, 50), 10)
    obj = jet(route=route((0, 300, 50)), bank=1)
    result = playbake.simulate()
    assert one(result, "HIT").other == "Rock"
    assert "flies into Rock on frame" in result.warnings[0]
    behave(obj, clearance=3)
    result = playbake.bake()
    assert (result.events, result.warnings) == ([], [])
    assert gaps(rock, path(obj, range(50, 100))).min() > 3
    assert np.linalg.norm(result.tracks["Jet"].key_locations - (0, 300, 50), axis=1).min() < 0.01


def test_a_weave_sways_it_all_the_way_and_rocks_its_wings():
    obj = jet(weave=1, bank=1)
    track = playbake.bake().tracks["Jet"]
    aside = np.linalg.norm(track.locations[:, ::2] - (0, 50), axis=1)
    assert (aside.max(), aside[24:72].max() > 0.4) == (near(1, 0.05), True)
    assert max(degrees_between(axis(obj, frame, TOP), TOP) for frame in range(24, 120)) > 10


@pytest.mark.parametrize("guidance", ["CRUISE", "TIMED"])
@pytest.mark.parametrize("bank", [0, 1])
def test_a_whole_roll_is_upside_down_on_the_way_and_upright_at_its_mark(guidance, bank):
    marks = route((0, 100, 50), (0, 200, 50), f1=49, f2=97)
    marks.objects["Mark 2"].playbake.mark.roll = math.tau
    obj = jet(route=marks, guidance=guidance, bank=bank, launch_speed=50)
    behave(obj, target=empty("End", (0, 300, 50)), hit_frame=145)
    playbake.bake()
    assert np.array([axis(obj, frame, TOP)[2] for frame in (49, 73, 97, 120)]) == near([1, -1, 1, 1], 0.01)
    assert axis(obj, 62, TOP)[0] > 0.5  # It rolls to its right first, as a Roll Rate does.


@pytest.mark.parametrize("guidance", ["TIMED", "PURSUIT"])
def test_a_missile_banks_too_and_still_hits(guidance):
    ship = box("Ship", (-150, 150, 50), 6)
    obj = jet(guidance=guidance, target=ship, bank=1, launch_speed=50, hit_frame=110, lifetime=9)
    result = playbake.bake()
    assert one(result, "HIT").other == "Ship" and not result.warnings
    assert axis(obj, 36, TOP) @ axis(obj, 36) == near(0)
    assert 30 < degrees_between(axis(obj, 30, TOP), TOP) < 90
    assert axis(obj, 30, TOP)[0] < 0


def test_it_is_inverted_at_the_top_of_a_loop_and_any_axes_lean_alike(scene):
    angles = np.arange(1, 13) * math.tau / 12
    loop = np.column_stack([np.zeros(12), 60 * np.sin(angles), 110 - 60 * np.cos(angles)])
    obj = jet(route=route(*loop.tolist()), bank=1, forward_axis="-X", up_axis="Y")
    obj.rotation_euler = Matrix(((0, 0, -1), (-1, 0, 0), (0, 1, 0))).to_euler()
    playbake.bake()
    assert axis(obj, 1 + math.pi * 60 / 50 * 24, (0, 1, 0)) == near((0, 0, -1), 0.02)


@pytest.mark.parametrize("offset", [(0, 0, 0), (8, -3, 1)])
@pytest.mark.parametrize("leads", ["cruise", "keys"])
def test_a_wingman_joins_smoothly_and_then_is_where_its_leader_was(offset, leads):
    if leads == "cruise":
        leader = jet(route=circle("bezier"), bank=1)
    else:
        leader = follow(box("Jet"), lambda t: (30 * math.sin(t / 2), 50 * t, 50), 260)
    leader.scale = 2, 2, 2
    wingman = jet("Wingman", (25, -30, 45), guidance="FOLLOW", target=leader, aim_offset=offset, bank=1)
    result = playbake.bake()
    assert (result.events, result.warnings) == ([], [])
    places = [matrix(leader, frame - 24) @ (Vector(offset) / 2) for frame in range(110, 251)]
    assert path(wingman, range(110, 251)) == near(places, 0.02)
    assert np.linalg.norm(accelerations(result.tracks["Wingman"]), axis=1).max() < 70
    assert turns(wingman, range(1, 251)).max() < 8


def test_a_chaser_flies_on_when_its_prey_goes_down():
    floor(size=2000)
    prey = jet(destroy_frame=60, on_destroy="FALL")
    chaser = jet("Chaser", (0, -50, 50), guidance="FOLLOW", target=prey)
    assert not playbake.bake().warnings
    assert where(prey, 240)[2] < 10
    assert where(chaser, 241) == near((0, 450, 50), 0.1)


def test_aircraft_that_follow_in_a_ring_and_one_that_is_ammo_are_refused():
    first = jet(guidance="FOLLOW")
    assert "choose a Target" in playbake.simulate().warnings[0]
    first.playbake.target = jet("Second", (0, -9, 50), guidance="FOLLOW", target=first)
    with pytest.raises(playbake.PlaybakeError, match="each need the other's future"):
        playbake.simulate()
    bpy.data.objects.remove(first.playbake.target)
    behave(box("Gun"), "TURRET", ammo=first)
    with pytest.raises(playbake.PlaybakeError, match="Jet, which is an aircraft"):
        playbake.simulate()


def test_a_missile_fired_from_a_banked_jet_hits_another_on_its_frame():
    prey = jet(route=circle("marks"), bank=1)
    chaser = jet("Chaser", (0, -100, 50), guidance="FOLLOW", target=prey, follow_time=2, bank=1)
    missile = rocket(at=(0, 0, -1), target=prey, frame_start=110, hit_frame=150, max_acceleration=500)
    missile.parent = chaser
    hit = one(playbake.bake(), "HIT")
    assert (hit.object, hit.other, hit.frame) == ("Rocket", "Jet", near(150, 0.01))


def test_a_cue_breaks_formation_with_no_jump_and_keeps_a_marks_frame():
    wingman = jet("Wingman", (0, -50, 50), guidance="FOLLOW", target=jet(), bank=1)
    cue(wingman, "MISSILE", 60, guidance="CRUISE", speed=70, route=route((90, 330, 70), f1=160))
    result = playbake.bake()
    assert not result.warnings
    assert where(wingman, 160) == near((90, 330, 70), 0.01)
    assert np.linalg.norm(accelerations(result.tracks["Wingman"]), axis=1).max() < 60


def test_a_flock_flies_one_route_side_by_side():
    jet(route=route((0, 100, 50), (60, 220, 60)), count=6, interval=0.2, route_radius=8, bank=1)
    tracks = playbake.bake().tracks
    nearest = [np.linalg.norm(track.key_locations - (60, 220, 60), axis=1).min() for track in tracks.values()]
    assert len(nearest) == 6 and 1 < max(nearest) <= 8


def test_retime_leaves_a_formation_as_it_was():
    leader = jet(route=route((0, 100, 50), (60, 220, 60), f2=120), bank=1)
    wingman = jet("Wingman", (9, -50, 50), guidance="FOLLOW", target=leader, bank=1)
    playbake.bake()
    before = matrices(wingman, range(1, 200))
    bpy.ops.playbake.retime(start=60, end=80, speed=0.25)
    assert matrices(wingman, np.interp(range(1, 200), [1, 60, 80, 200], [1, 60, 140, 260])) == near(
        before, 0.02
    )


@pytest.mark.parametrize("size", [0.3, 1, 15])
def test_the_preset_flies_a_first_route_from_the_floor_and_takes_another_mark(size):
    floor(size=2000)
    select(obj := box("Plane", (0, 0, size / 10), (size * 0.8, size, size / 5)))
    bpy.ops.playbake.add(preset="AIRCRAFT")
    assert not playbake.bake().reasons
    assert max(degrees_between(axis(obj, frame, TOP), TOP) for frame in range(1, 200, 5)) > 15
    go(230)
    here = where(obj, 230)
    bpy.ops.playbake.add_mark()
    assert np.array(bpy.context.object.location) == near(here, 0.01)
    assert len(obj.playbake.missile.route.objects) == 4


def bird(kind, **settings):
    """A flier with a wingbeat of twelve frames, and a function that reads the beat off it or a copy."""
    obj = jet(**settings)
    if kind == "shape keys":
        obj.shape_key_add(), obj.shape_key_add(name="Up")
        block = key(obj.data.shape_keys, 'key_blocks["Up"].value', {1: 0, 7: 1, 13: 0})
    else:
        block = key(rig(), 'pose.bones["Hand"].location', {1: (0, 0, 0), 7: (0, 0, 1), 13: (0, 0, 0)})
        if kind == "rig":
            bpy.data.objects.remove(obj)
            obj = behave(block, "MISSILE", guidance="CRUISE", **settings)
            obj.name = "Jet"
        else:
            block.parent = obj

    def beat(flier, frame):
        go(frame)
        if kind == "shape keys":
            return flier.data.shape_keys.key_blocks["Up"].value
        return (flier if kind == "rig" else flier.children[0]).pose.bones["Hand"].location.z

    return behave(obj, cycle=block.animation_data.action), beat


@pytest.mark.parametrize("kind", ["rig", "child rig", "shape keys"])
def test_a_cycle_loops_by_the_time_scale_and_clear_gives_its_action_back(kind):
    obj, beat = bird(kind)
    before = state()
    playbake.bake()
    assert [beat(obj, frame) for frame in (97, 100, 103, 109)] == near([0, 0.5, 1, 0])
    playbake.clear()
    assert [beat(obj, frame) for frame in (7, 103, 1)] == near([1, 0, 0])
    assert state() == before
    time_scale({1: 0.5})
    playbake.bake()
    assert [beat(obj, frame + 12) + beat(obj, frame) for frame in (90, 95)] == near([1, 1], 0.01)


@pytest.mark.parametrize("kind", ["rig", "child rig", "shape keys"])
def test_each_bird_of_a_flock_has_its_own_phase_and_follows_a_change_of_mind(kind):
    obj, beat = bird(kind, count=5, interval=0)
    action, before = obj.playbake.missile.cycle, state()
    for cycle in None, action, action, None, action:
        obj.playbake.missile.cycle = cycle
        playbake.bake()
        shots = [bpy.data.objects[f"Jet Shot {number:03}"] for number in range(1, 6)]
        beats = np.array([[beat(shot, frame) for shot in shots] for frame in (100, 106, 112)])
        if cycle:
            assert (beats[0] + beats[1], beats[2]) == (near([1] * 5), near(beats[0]))
            assert len(set(beats[0].round(2))) > 3
        else:
            assert beats == near(0)
    go(1)
    playbake.clear()
    assert state() == before


def test_a_cycle_that_moves_nothing_of_it_is_refused():
    jet(cycle=drift(box("Other"), (1, 0, 0)).animation_data.action)
    with pytest.raises(playbake.PlaybakeError, match="moves none of its bones or shape keys"):
        playbake.bake()


def test_a_frame_on_a_mark_that_lies_on_the_one_before_is_refused():
    jet(route=route((0, 100, 50), (0, 100, 50), f1=40, f2=80))
    with pytest.raises(playbake.PlaybakeError, match="Jet is already at Mark 2"):
        playbake.bake()


@pytest.mark.parametrize("kind", ["rig", "child rig", "shape keys"])
def test_a_baked_flock_is_made_real_and_flaps_on(kind):
    obj, beat = bird(kind, count=3, interval=0)
    playbake.bake()
    select(obj)
    bpy.ops.playbake.make_real()
    playbake.bake()
    real = bpy.data.objects["Jet Shot 002"]
    assert (real.playbake.kind, beat(real, 100) + beat(real, 106)) == ("MISSILE", near(1))
