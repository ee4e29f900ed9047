import math
from random import Random

import bpy
import numpy as np
import pytest
from mathutils import noise
from mathutils.bvhtree import BVHTree

import playbake
from playbake.ui import preview
from support import *


def walker(at=(0, 0, 0), size=None, name="Walker", **settings):
    obj = (
        empty(name, at)
        if size is None
        else box(name, np.add(at, (0, 0, np.broadcast_to(size, 3)[2] / 2)), size)
    )
    return behave(obj, "WALKER", **settings)


def heights_above(ground, points):
    tree = BVHTree.FromPolygons(
        [ground.matrix_world @ v.co for v in ground.data.vertices],
        [t.vertices for t in ground.data.loop_triangles],
    )
    return np.array([tree.find_nearest(Vector(point))[3] for point in points])


def ramp(degrees, y=3):
    rise = 30 * math.tan(math.radians(degrees))
    return mesh("Ramp", [(-30, y, 0), (30, y, 0), (30, y + 30, rise), (-30, y + 30, rise)], [range(4)])


def test_a_lap_of_a_planet_over_both_poles(scene):
    scene.frame_end = 460
    obj = walker((0, 0, 15), planet=sphere("Planet", radius=15, subdivisions=6))
    assert not playbake.bake().warnings
    assert where(obj, 453.4) == near((0, 0, 15), 0.05)
    assert turns(obj, range(8, 460)) == near(0.796, 0.01)
    go(453)
    assert obj["distance_walked"] == near(452 * 5 / 24, 0.02)


@pytest.mark.parametrize("place", [(0, 0, 17), (17, 0, 0), (0, 0, -17)])
def test_falls_to_a_planet_and_stands_upright(place):
    obj = walker(place, planet=sphere("Planet", radius=15, subdivisions=6), throttle=0)
    landing = one(playbake.bake(), "LAND")
    assert (landing.frame, landing.other) == (near(16.3, 0.05), "Planet")
    assert axis(obj, 20, (0, 0, 1)) == near(np.array(place) / 17)
    assert path(obj, [landing.frame, 250]) == near([np.array(place) * 15 / 17] * 2, 5e-3)


def test_buried_in_its_planet_it_comes_to_the_surface():
    obj = walker((0, 0, 3), planet=sphere("Planet", radius=15), throttle=0)
    playbake.bake()
    assert where(obj, 5) == near((0, 0, 15))


def test_does_not_creep_on_a_slope():
    ramp(20)
    obj = walker((0, 8, 5 * math.tan(math.radians(20))), 1, throttle=0)
    playbake.bake()
    assert where(obj, 250) == near(where(obj, 1), 1e-4)


def test_goes_round_with_a_spinning_planet():
    planet = key(sphere("Planet", radius=15), "rotation_euler", {1: (0, 0, 0), 241: (4, 0, 0)})
    obj = walker((0, 0, 15), planet=planet, throttle=0)
    playbake.bake()
    assert where(obj, 241) == near((0, -15 * math.sin(4), 15 * math.cos(4)), 5e-3)
    assert degrees_between(axis(obj, 241), axis(planet, 241)) < 0.5


def test_rides_a_lift_and_a_turntable():
    table = key(
        drift(box("Table", (0, 0, -0.5), (10, 10, 1)), (1, 0, 2)),
        "rotation_euler",
        {1: (0, 0, 0), 241: (0, 0, 6)},
    )
    obj = walker((3, 0, 0), 1, throttle=0)
    playbake.bake()
    assert np.array(matrix(table, 200).inverted() @ matrix(obj, 200)) == near(
        Matrix.Translation((3, 0, 1)), 2e-3
    )


def test_full_right_is_a_circle():
    floor()
    walker(steer=1)
    locations = playbake.simulate().tracks["Walker"].locations
    assert np.linalg.norm(locations - (3.581, 0, 0), axis=1) == near(3.581, 2e-3)


def test_keyed_inputs():
    floor()
    obj = key(walker(), "playbake.walker.throttle", {1: 1, 25: 0, 49: -0.5}, "CONSTANT")
    playbake.bake()
    assert path(obj, [25, 49, 73])[:, 1] == near([5, 5, 2.5])
    assert obj["distance_walked"] == near(2.5)


def test_speed_is_along_the_ground():
    ramp(30, 0)
    obj = walker((0, 0.001, 0))
    playbake.bake()
    assert np.linalg.norm(where(obj, 49)) == near(10, 5e-3)


@pytest.mark.parametrize("size", [None, 1, (1, 3, 1)])
def test_climbs_a_step_and_is_blocked_by_a_wall(size):
    floor()
    box("Step", (0, 13, 0.1), (20, 20, 0.2))
    box("Wall", (0, 10.01, 1), (20, 0.02, 2))
    obj = walker(size=size)
    blocked = one(playbake.bake(), "BLOCKED")
    _, long, tall = np.broadcast_to(size or 0, 3)
    assert (blocked.other, blocked.frame) == ("Wall", near(1 + 4.8 * (10 - long / 2), 0.2))
    assert where(obj, 200) == near((0, 10 - long / 2, 0.2 + tall / 2), 0.011)


@pytest.mark.parametrize(("height", "passes"), [(0.29, True), (0.32, False)])
def test_step_height(height, passes):
    floor()
    box("Kerb", (0, 5, height / 2), (20, 1, height))
    walker(size=2)
    assert (playbake.simulate().tracks["Walker"].locations[-1, 1] > 10) == passes


def test_a_wide_walker_climbs_stairs():
    floor()
    for n in range(12):
        box("Stair", (0, 3 + 0.3 * n + 30, 0.1 + 0.2 * n), (9, 60, 0.2))
    obj = walker(size=2)
    assert not playbake.bake().events
    assert where(obj, 100)[2] == near(3.4)


def test_a_thin_pole_and_a_low_beam_stop_its_body():
    floor()
    box("Pole", (0, 5.01, 1), (0.02, 0.02, 2))
    box("Beam", (20, 5.1, 1.7), (9, 0.2, 0.2))
    walker(size=(1, 1, 2), name="A")
    walker((20, 0, 0), (1, 1, 2), "B")
    walker((23, 0, 0), (1, 1, 1), "C")
    assert [(event.object, event.other) for event in playbake.simulate().events] == [
        ("A", "Pole"),
        ("B", "Beam"),
    ]


def test_slides_along_a_wall_without_catching_on_its_seams():
    floor()
    fence = floor("Fence", size=100, cuts=100, rotation_euler=(0, math.pi / 2, 0))
    fence.location.x = 2
    obj = walker(size=1)
    obj.rotation_euler.z = -math.pi / 4
    result = playbake.bake()
    assert one(result, "BLOCKED").other == "Fence"
    steps = np.diff(result.tracks["Walker"].locations[20:], axis=0)
    assert steps == near([(0, 5 / 24 / math.sqrt(2), 0)] * len(steps))


def test_stops_in_a_corner():
    floor()
    for side in -1, 1:
        box("Wall", (side * 2, 5, 1), (0.1, 12, 2), rotation_euler=(0, 0, side * 0.4))
    walker((0.3, 0, 0), 1)
    locations = playbake.simulate().tracks["Walker"].locations
    assert np.ptp(locations[100:], axis=0).max() < 5e-3
    assert locations[-1, 1] < 9


def test_a_moving_wall_pushes_it():
    floor()
    drift(wall(3), (-2, 0, 0))
    obj = walker(size=1, throttle=0)
    playbake.bake()
    assert where(obj, 97)[0] == near(3 - 8 - 0.5, 5e-3)


@pytest.mark.parametrize("size", [None, 1])
@pytest.mark.parametrize(("degrees", "climbs"), [(45, True), (55, False)])
def test_max_slope(size, degrees, climbs):
    floor()
    ramp(degrees)
    walker(size=size)
    result = playbake.simulate()
    assert (result.tracks["Walker"].locations[100, 2] > 1, not events(result, "BLOCKED")) == (climbs, climbs)


def test_falls_from_a_ledge():
    floor()
    box("Ledge", (0, 0, 2), (10, 10, 4))
    walker((0, 0, 4))
    landing = one(playbake.simulate(), "LAND")
    assert (landing.other, landing.frame) == ("Floor", near(25 + 24 * math.sqrt(8 / G), 0.85))


def test_jumps_to_its_height():
    floor()
    key(walker(jump_height=2), "playbake.walker.jump", {1: False, 25: True, 26: False}, "CONSTANT")
    result = playbake.simulate()
    assert result.tracks["Walker"].locations[:, 2].max() == near(2, 5e-3)
    assert one(result, "LAND").frame == near(25 + 48 * math.sqrt(4 / G), 0.02)


def test_a_ceiling_ends_a_jump():
    floor()
    floor("Ceiling", 1.5)
    walker(size=1, jump=True, throttle=0)
    assert 0.98 < playbake.simulate().tracks["Walker"].locations[:, 2].max() < 1.001


def test_with_no_ground_it_walks_level_and_warns():
    obj = walker((0, 0, 3))
    (warning,) = playbake.bake().warnings
    assert "no ground" in warning
    assert where(obj, 49) == near((0, 10, 3))


def test_the_default_cube_half_in_a_floor_stands_on_it():
    floor()
    obj = behave(box("Cube", size=2), "WALKER")
    playbake.bake()
    assert where(obj, 49) == near((0, 10, 1), 0.01)


def test_walkers_pass_through_each_other():
    floor()
    walker(size=1)
    walker((0, 10, 0), 1, "Other", forward_axis="-Y")
    assert not playbake.simulate().events


@pytest.mark.parametrize("place", [(1.5, 0, 0), (0, -1, 0), (-2, 1, 0), (10, -20, 0)])
def test_reaches_a_goal_even_inside_its_turning_circle(place):
    floor()
    obj = walker(control="TARGET", target=empty("Goal", place))
    assert one(playbake.bake(), "ARRIVE").other == "Goal"
    assert np.linalg.norm(where(obj, 250) - place) == near(0.5, 0.01)
    assert turns(obj, range(1, 250)).sum() < 270


def test_follows_a_target_and_arrives_at_a_big_one():
    floor()
    crate = key(box("Crate", size=4), "location", {100: (0, 10, 2), 150: (8, 16, 2)})
    obj = walker(size=1, control="TARGET", target=crate)
    result = playbake.bake()
    assert events(result, "ARRIVE")[0].frame == near(1 + 4.8 * 7.5, 1)
    assert not events(result, "BLOCKED")
    assert np.linalg.norm(where(obj, 250) - (8, 16, 0.5)) < 3.5


@pytest.mark.parametrize("loop", [False, True])
def test_a_route_in_name_order(scene, loop):
    scene.frame_end = 400
    floor()
    stops = [
        empty(name, place)
        for name, place in (("stop 10", (-5, 0, 0)), ("Stop 2", (0, 6, 0)), ("Stop 1", (5, 5, 0)))
    ]
    walker(control="ROUTE", route=collection("Route", *stops), use_loop=loop)
    visits = [event.other for event in events(playbake.simulate(), "ARRIVE")]
    assert visits[:4] == ["Stop 1", "Stop 2", "stop 10", "Stop 1"][: 3 + loop]


def test_walks_to_the_far_side_of_a_planet():
    walker(
        (0, 0, 8),
        planet=sphere("Planet", radius=8, subdivisions=4),
        control="TARGET",
        target=empty("Goal", (0, 0.1, -8)),
    )
    assert one(playbake.simulate(), "ARRIVE").frame == near(1 + 4.8 * (8 * math.pi - 0.6), 1.5)


@pytest.mark.parametrize("seed", range(3))
def test_feet_stay_on_a_rough_planet(seed):
    random = Random(seed)
    planet = sphere("Planet", radius=10, subdivisions=4, rotation_euler=(1, 2, seed), scale=(1, 1.1, 0.9))
    for vertex in planet.data.vertices:
        vertex.co *= 1 + 0.06 * noise.noise(vertex.co / 4 + Vector((seed, 0, 0)))
    for number in range(5):
        obj = walker(
            Vector([random.gauss(0, 1) for _ in "xyz"]).normalized() * 13, name=f"W{number}", planet=planet
        )
        key(
            obj,
            "playbake.walker.steer",
            {frame: random.uniform(-1, 1) for frame in range(1, 250, 40)},
            "BEZIER",
        )
    for track in playbake.simulate().tracks.values():
        assert heights_above(planet, track.locations[30:]).max() < 1e-3
        assert np.einsum("ij,ij->i", track.rotations[30:], track.rotations[29:-1]).min() > math.cos(
            math.radians(2.5)
        )
        assert np.linalg.norm(np.diff(track.locations[30:], axis=0), axis=1) == near(5 / 24, 0.01)


def test_the_same_walk_at_any_frame_rate(scene):
    floor()
    walker(control="TARGET", target=empty("Goal", (-20, -9, 0)))
    slow = playbake.simulate().tracks["Walker"].locations[72]
    scene.render.fps = 60
    assert playbake.simulate().tracks["Walker"].locations[180] == near(slow)


def test_feet_on_the_facets_of_the_downloaded_planet():
    bpy.ops.wm.open_mainfile(filepath=model("Planet1.blend"))
    planet = bpy.data.objects["Icosphere"]
    walker(planet.location + Vector((0, 0, 4)), planet=planet, speed=2, steer=0.1)
    track = playbake.simulate().tracks["Walker"]
    assert heights_above(planet, track.locations[30:]).max() < 1e-3
    assert np.ptp(track.locations[30:], axis=0).max() > 3


def striding(**settings):
    floor()
    bones = rig()
    cycle = key(
        bones, 'pose.bones["Hand"].location', {5: (0, 0, 0), 15: (1, 0, 0), 25: (0, 0, 0)}
    ).animation_data.action
    cycle.use_fake_user = True
    bones.animation_data.action = None
    key(bones, 'pose.bones["Hand"].location', {1: (0, 0, 0), 21: (0, 0, 2)})
    return behave(bones, "WALKER", cycle=cycle, stride=4, frame_start=11, **settings)


def hand(bones, frame):
    go(frame)
    return np.array(bones.pose.bones["Hand"].location)


@pytest.mark.parametrize("throttle", [1, -0.7])
def test_the_cycle_plays_by_distance_from_the_start_until_clear(throttle):
    bones = striding(throttle=throttle)
    before = state()
    playbake.bake()
    assert np.array([hand(bones, frame) for frame in (1, 6)]) == near([(0, 0, 0), (0, 0, 0.5)])
    for frame in 12, 20, 31.5, 100, 250:
        phase = (frame - 11) / 24 * 5 * throttle / 4 % 1
        assert hand(bones, frame) == near((1 - abs(2 * phase - 1), 0, 0), 3e-3)
    baked = state()
    playbake.bake()
    assert state() == baked
    playbake.clear()
    assert state() == before


def test_a_pose_made_by_hand_holds_until_the_start_and_comes_back():
    bones = striding()
    bones.animation_data.action = None
    bones.pose.bones["Hand"].location = (0, 0, 0.25)
    before = state()
    for frame in 30, 40:
        playbake.bake()
        assert hand(bones, 5) == near((0, 0, 0.25))
        assert hand(bones, frame)[0] > 0
    for track in bones.animation_data.nla_tracks:
        track.name = "Renamed"
    playbake.clear()
    assert (hand(bones, 30), state()) == (near((0, 0, 0.25)), before)


@pytest.mark.parametrize("yaw", [180, 240])
def test_a_big_body_among_ridges_never_jumps(yaw):
    bpy.ops.wm.open_mainfile(filepath=model("Planet1.blend"))
    planet = bpy.data.objects["Icosphere"]
    planet.scale *= 5
    walker(
        planet.location + Vector((0, 0, 11)), (2.6, 2.6, 4.5), planet=planet, speed=3
    ).rotation_euler.z = math.radians(yaw)
    locations = playbake.simulate().tracks["Walker"].locations[30:]
    ups = locations[1:] - planet.location
    steps = np.cross(np.diff(locations, axis=0), ups / np.linalg.norm(ups, axis=1, keepdims=True))
    assert np.linalg.norm(steps, axis=1).max() < 0.2


def test_a_missile_finds_the_hand_where_the_cycle_has_it():
    bones = striding()
    rocket = behave(empty("Missile", (9, 0, 9)), "MISSILE", target=bones, subtarget="Hand", hit_frame=57)
    playbake.bake()
    assert where(rocket, 57) == near(matrix(bones, 57) @ bones.pose.bones["Hand"].head)
    assert hand(bones, 57)[0] > 0.5


def test_the_downloaded_robot_has_the_same_pose_every_stride():
    bpy.ops.wm.open_mainfile(filepath=model("Robot.blend"))
    scene = bpy.context.scene
    robot = bpy.data.objects["RobotArmature"]
    scene.frame_end = 100
    scene.render.fps = 24
    floor()
    behave(robot, "WALKER", forward_axis="-Y", speed=4, cycle=bpy.data.actions["Robot_Walking"], stride=4)
    before = state()
    playbake.bake()

    def pose(frame):
        go(frame)
        return np.array([bone.matrix for bone in robot.pose.bones])

    assert pose(58) == near(pose(34), 5e-3)
    assert np.abs(pose(46) - pose(34)).max() > 0.3
    assert (where(robot, 58) - where(robot, 34), robot.mode) == (near((0, -4, 0)), "POSE")
    assert {name: state()[1][name][1] for name in before[1]} == {
        name: each[1] for name, each in before[1].items()
    }
    playbake.clear()
    assert state() == before


def test_turn_rate_sets_the_circle():
    floor()
    walker(steer=-1, turn_rate=2)
    locations = playbake.simulate().tracks["Walker"].locations
    assert np.linalg.norm(locations - (-2.5, 0, 0), axis=1) == near(2.5, 2e-3)


def test_reach_sets_where_it_stops():
    floor()
    walker(control="TARGET", target=empty("Goal", (0, 10, 0)), reach=3)
    assert one(playbake.simulate(), "ARRIVE").point == near((0, 7, 0))


def test_align_rate_closes_a_lean():
    floor()
    obj = walker(throttle=0, align_rate=2)
    obj.rotation_euler.x = math.radians(40)
    playbake.bake()
    assert degrees_between(axis(obj, 25, (0, 0, 1)), (0, 0, 1)) == near(40 * math.exp(-2), 0.01)


def test_higher_limits_take_it_up_a_higher_step_and_a_steeper_slope():
    floor()
    box("Kerb", (0, 2, 0.25), (20, 1, 0.5))
    ramp(60, 6)
    walker(size=1, step_height=0.6, max_slope=math.radians(65))
    result = playbake.simulate()
    assert (result.tracks["Walker"].locations[100, 2] > 5, events(result, "BLOCKED")) == (True, [])


def test_any_axis_can_be_its_top():
    floor()
    obj = walker(up_axis="-X")
    playbake.bake()
    assert axis(obj, 25, (-1, 0, 0)) == near((0, 0, 1))


def stepping(scale=1):
    """Makes a rig whose one bone slides back 1.2 in 12 frames, and swings forward through the air in 8."""
    steps = {1: (0, 0.6, 0), 13: (0, -0.6, 0), 17: (0, 0, 0.3), 21: (0, 0.6, 0)}
    walker = key(rig(at=(3, 4, 5)), 'pose.bones["Hand"].location', steps)
    walker.scale = [scale] * 3
    walker.rotation_euler.z = 1
    select(behave(walker, "WALKER", cycle=walker.animation_data.action))
    return walker


@pytest.mark.parametrize("scale", [1, 0.25])
def test_the_stride_is_measured_from_the_sliding_foot(scale):
    walker = stepping(scale)
    before = state()
    bpy.ops.playbake.measure_stride()
    assert (walker.playbake.walker.stride, state()) == (near(2 * scale), before)
    playbake.bake()
    walker.playbake.walker.stride = 9
    bpy.ops.playbake.measure_stride()
    assert walker.playbake.walker.stride == near(2 * scale)


def test_a_cycle_that_goes_another_way_has_no_stride():
    behave(stepping(), forward_axis="X")
    with pytest.raises(RuntimeError, match="Rig has no foot that slides back in RigAction: check its Nose"):
        bpy.ops.playbake.measure_stride()


@pytest.mark.parametrize("cycles", [False, True])
def test_a_rig_with_parts_on_its_bones_bakes_the_same_again(cycles):
    floor(z=2)
    walker = stepping()
    behave(walker, cycle=walker.playbake.walker.cycle if cycles else None)
    box("Foot", parent=walker, parent_type="BONE", parent_bone="Hand")
    behave(empty("Missile", (0, -9, 9)), "MISSILE", target=walker, subtarget="Hand")
    first = playbake.bake()
    go(30)
    for name, track in playbake.bake().tracks.items():
        assert track.locations == near(first.tracks[name].locations, 1e-4)


def test_a_walker_that_its_own_ground_stops_is_told_what_to_raise():
    mesh(
        "Hill",
        [(x, y, z) for y, z in ((-9, 0), (3, 0), (4, 3)) for x in (-9, 9)],
        [(0, 1, 3, 2), (2, 3, 5, 4)],
    )
    select(behave(box("Walker", (0, 0, 0.5)), "WALKER"))
    words = preview.refresh(bpy.context.scene).sketches["Walker"].words
    assert words[-1] == "To climb Hill, raise Max Slope to 72°"


def test_the_robots_measured_stride_keeps_its_foot_in_place():
    bpy.ops.wm.open_mainfile(filepath=model("Robot.blend"))
    robot = bpy.data.objects["RobotArmature"]
    bpy.context.view_layer.objects.active = robot
    bpy.context.scene.frame_end = 100
    behave(robot, "WALKER", forward_axis="-Y", speed=1, cycle=bpy.data.actions["Robot_Walking"])
    bpy.ops.playbake.measure_stride()
    playbake.bake()
    foot = np.array([matrix(robot, frame) @ robot.pose.bones["Foot.L"].head for frame in range(2, 30)])
    # In its first step it walks more than a meter, and its foot ends within a hand's breadth of where it was.
    assert np.ptp(foot[:, 2]) < 0.05
    assert abs(foot[-1, 1] - foot[0, 1]) < 0.15
