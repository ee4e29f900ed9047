"""A walker's whole body meets the world: its head, its sides and all of its foot."""

import math
from itertools import pairwise

import bpy
import numpy as np
import pytest

import playbake
from support import *

PERSON = (0.6, 0.6, 1.8)
CART = (2, 4, 1)


@pytest.fixture(autouse=True)
def short(scene):
    scene.frame_end = 100


def walker(size=PERSON, at=(0, 0, 0), name="Walker", **settings):
    """Makes a box whose origin is at its feet."""
    obj = box(name, at, size)
    obj.data.transform(Matrix.Translation((0, 0, size[2] / 2)))
    return behave(obj, "WALKER", **settings)


def walk():
    return playbake.simulate().tracks["Walker"].locations


def sheet(name, near_edge, far_edge, width=20):
    """Makes a ramp from one (y, z) to another."""
    corners = [
        (-width / 2, *near_edge),
        (width / 2, *near_edge),
        (width / 2, *far_edge),
        (-width / 2, *far_edge),
    ]
    return mesh(name, corners, [range(4)])


def stairs(count, rise=0.18, tread=0.28, y=1):
    for number in range(count):
        box("Stair", (0, y + tread * number + 20, rise * (number + 0.5)), (6, 40, rise))


@pytest.mark.parametrize("way_up", [lambda: stairs(8), lambda: sheet("Ramp", (1, 0), (11, 5))])
def test_a_ceiling_ends_the_way_up(way_up):
    floor(), floor("Ceiling", 2.4), way_up()
    walker(speed=2)
    heights = walk()[:, 2]
    assert 0.6 - 0.18 < heights.max() <= 0.601
    assert np.ptp(heights[60:]) < 1e-3


@pytest.mark.parametrize("size", [PERSON, CART])
def test_a_sloping_roof_stops_the_front_of_its_top(size):
    floor(), sheet("Roof", (3, 3), (9, 0))
    walker(size)
    assert walk()[-1] == near((0, 9 - 2 * size[2] - size[1] / 2, 0), 0.03)


def test_steps_over_a_threshold_under_a_low_lintel():
    floor(), box("Threshold", (0, 3, 0.04), (4, 0.3, 0.08)), box("Lintel", (0, 3, 2.4), (4, 0.3, 1))
    walker(speed=2)
    assert not playbake.simulate().events


@pytest.mark.parametrize("speed", [0.3, 12])
def test_climbs_short_stairs_at_any_speed(speed):
    floor(), stairs(4, tread=0.15, y=0.4)
    walker(speed=speed)
    result = playbake.simulate()
    assert (result.events, result.tracks["Walker"].locations[70, 2]) == ([], near(0.72))


@pytest.mark.parametrize("speed", [0.4, 5])
def test_climbs_a_bevelled_kerb_and_a_pipe(speed):
    floor(), sheet("Bevel", (0.5, 0), (0.6, 0.25)), sheet("Top", (0.6, 0.25), (30, 0.25))
    ring = [
        (1.2 + 0.1 * math.cos(turn), 0.35 + 0.1 * math.sin(turn)) for turn in np.linspace(0, math.tau, 17)
    ]
    for start, end in pairwise(ring):
        sheet("Pipe", start, end)
    walker(speed=speed)
    assert walk()[-1, 1] == near(speed * 99 / 24, 0.3)


@pytest.mark.parametrize("solid", [True, False])
@pytest.mark.parametrize("height", [0.25, 2])
def test_a_long_cart_stays_on_a_ledge_until_its_tail_is_off(solid, height):
    floor(z=-height)
    box("Ledge", (0, -2, -height / 2), (9, 10, height)) if solid else sheet("Ledge", (-7, 0), (3, 0))
    walker(CART, speed=2)
    _, ys, zs = walk().T
    assert zs[ys < 4.85] == near(0, 0.006)
    assert zs[-1] == near(-height)


def test_a_long_cart_rises_when_its_nose_meets_a_kerb():
    floor(), box("Kerb", (0, 24, 0.1), (9, 40, 0.2))
    walker(CART, speed=2)
    _, ys, zs = walk().T
    assert (zs[ys < 1.9], zs[ys > 2.1]) == (near(0), near(0.2, 3e-3))


@pytest.mark.parametrize("size", [PERSON, CART])
@pytest.mark.parametrize("way", [1, -1])
def test_follows_a_ramp_to_a_platform_as_a_point_does(size, way):
    floor(), sheet("Ramp", (3, 0), (7, 2.3)), box("Platform", (0, 27, 1.15), (20, 40, 2.3))
    walker(size, (0, 0, 0) if way > 0 else (0, 12, 2.3), speed=3, throttle=way)
    result = playbake.simulate()
    _, ys, zs = result.tracks["Walker"].locations.T
    assert (zs, result.events) == (near(np.interp(ys, (3, 7), (0, 2.3)), 3e-3), [])


@pytest.mark.parametrize("solid", [True, False])
@pytest.mark.parametrize("grade", [0, 0.3, -0.3])
def test_crosses_planks_with_gaps(solid, grade):
    floor(z=-20)
    bridge = empty("Bridge", rotation_euler=(math.atan(grade), 0, 0))
    for y in np.arange(-1, 7, 0.27):
        plank = (
            box("Plank", (0, y, -0.02), (2, 0.22, 0.04)) if solid else sheet("Plank", (y, 0), (y + 0.22, 0))
        )
        plank.parent = bridge
    walker(speed=1.3)
    result = playbake.simulate()
    _, ys, zs = result.tracks["Walker"].locations.T
    assert (zs, result.events) == (near(ys * grade, 2e-3 + 0.05 * abs(grade)), [])


@pytest.mark.parametrize("drop", [0, 2])
def test_stands_over_a_crack_with_nothing_below(drop):
    sheet("Near", (-5, 0), (-0.05, 0)), sheet("Far", (0.05, 0), (5, 0))
    floor(z=-9) if drop else None
    walker(at=(0, 0, drop), throttle=0)
    result = playbake.simulate()
    assert (result.tracks["Walker"].locations[-1], result.warnings) == (near((0, 0, 0)), [])
    assert len(result.events) == bool(drop)


def test_falls_through_a_gap_wider_than_itself():
    floor(z=-3), box("Near", (0, -4, -0.1), (9, 10, 0.2)), box("Far", (0, 8, -0.1), (9, 10, 0.2))
    walker(speed=1)
    assert one(playbake.simulate(), "LAND").other == "Floor"


@pytest.mark.parametrize("cuts", [1, 60])
def test_jumps_do_not_climb_a_cliff(cuts):
    floor()
    floor("Cliff", size=12, cuts=cuts, rotation_euler=(math.radians(58), 0, 0)).location.y = 2
    walker(jump=True, speed=2)
    assert walk()[:, 2].max() < 1.01


@pytest.mark.parametrize("size", [PERSON, CART])
@pytest.mark.parametrize("degrees", [30, 90, 150])
def test_rests_in_a_corner(size, degrees):
    floor()
    half = math.radians(degrees / 2)
    for side in -1, 1:
        x = side * 30 * math.sin(half)
        y = 9 - 30 * math.cos(half)
        mesh("Wall", [(0, 9, 0), (x, y, 0), (x, y, 3), (0, 9, 3)], [range(4)])
    walker(size, (0.2, 0, 0))
    assert np.ptp(walk()[75:], axis=0).max() < 1e-4


def test_a_cart_does_not_turn_through_the_walls_of_a_lane():
    floor(), wall(1.2), wall(-2.2)
    obj = walker(CART, steer=1, speed=2)
    assert not playbake.bake().warnings
    assert degrees_between(axis(obj, 100), (0, 1, 0)) < 9
    assert where(obj, 100)[1] > 7


def test_a_door_that_swings_pushes_it_round():
    floor()
    door = key(box("Door", (0, 0, 1), (12, 0.1, 2)), "rotation_euler", {1: (0, 0, 0), 60: (0, 0, 1)})
    obj = walker(at=(3, 0.6, 0), throttle=0)
    assert not playbake.bake().warnings
    gaps = [
        (matrix(door, frame).inverted() @ Vector(where(obj, frame))).y for frame in np.arange(10, 60, 0.5)
    ]
    assert gaps == near([0.35] * len(gaps), 0.01)


def test_a_belt_does_not_carry_it_through_a_wall():
    drift(box("Belt", (0, 0, -0.1), (90, 3, 0.2)), (4, 0, 0)), wall(3, 0.01)
    walker(throttle=0)
    assert walk()[-1] == near((2.7, 0, 0))


def test_rides_ground_that_deforms():
    raft = floor("Raft", size=6)
    raft.shape_key_add()
    for point in raft.shape_key_add(name="Away").data:
        point.co = Matrix.Rotation(0.4, 3, "Z") @ point.co + Vector((9, 0, 2))
    key(raft.data.shape_keys, 'key_blocks["Away"].value', {1: 0, 90: 1})
    obj = walker(at=(1, 0, 0), throttle=0)
    playbake.bake()
    assert where(obj, 100) == near((9 + math.cos(0.4), math.sin(0.4), 2))
    assert axis(obj, 100) == near((-math.sin(0.4), math.cos(0.4), 0))


def test_a_fast_lift_catches_one_that_falls():
    floor(z=-50), key(floor("Lift", size=6), "location", {1: (0, 0, -20), 25: (0, 0, 40)})
    walker((0.1, 0.1, 0.1), (0, 0, 3), throttle=0)
    assert walk()[-1] == near((0, 0, 40))


@pytest.mark.parametrize("size", [PERSON, CART])
@pytest.mark.parametrize("gap", [0.2, -1])
def test_squeezed_it_stays_on_its_side_and_warns(size, gap):
    floor(), wall(3, 0.01)
    key(wall(0, 0.01, "Press"), "location", {1: (-2, 0, 0), 40: (3 - gap, 0, 0), 50: (3 - gap, 0, 0)})
    walker(size, throttle=0)
    result = playbake.simulate()
    (warning,) = result.warnings
    assert "Walker is squeezed by" in warning
    xs = result.tracks["Walker"].locations[:, 0]
    assert xs.max() < 3
    assert xs[-1] > 3 - gap or gap < 0


def test_let_go_it_comes_out_of_the_wall():
    floor(), wall(1, 0.01)
    key(wall(0, 0.01, "Press"), "location", {1: (-1, 0, 0), 15: (0.8, 0, 0), 25: (-2, 0, 0)})
    walker(throttle=0)
    assert walk()[-1] == near((0.7, 0, 0))


def test_a_ceiling_that_comes_down_does_not_press_it_through_the_floor():
    floor(), key(floor("Press", size=6), "location", {1: (0, 0, 3), 40: (0, 0, 0.5)})
    walker(throttle=0)
    result = playbake.simulate()
    assert "squeezed by Press on frame 2" in result.warnings[0]
    assert result.tracks["Walker"].locations == near(np.zeros((100, 3)))


@pytest.mark.parametrize("size", [PERSON, CART])
def test_one_that_starts_in_a_wall_does_not_go_through(size):
    floor(), sheet("Wall", (0.1, 0), (0.1, 3))
    walker(size)
    assert walk()[:, 1].max() < 1e-3


def test_a_wall_that_jumps_past_it_does_not_take_it_along():
    floor(), key(wall(0), "location", {1: (-3, 0, 0), 20: (9, 0, 0)}, "CONSTANT")
    walker(throttle=0)
    assert walk()[-1] == near((0, 0, 0))


@pytest.mark.parametrize("scale", [1e-3 / 1.8, 30])
def test_the_same_walk_at_any_size(scene, scale):
    def course(scale):
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.context.scene.frame_end = 100
        bpy.context.scene.gravity.z = -G * scale
        floor(size=40), box("Kerb", (0, 2, 0.1), (9, 1, 0.2)), box("Roof", (0, 4, 2.1), (9, 1, 0.2))
        box("Wall", (0, 7, 1), (30, 0.1, 2), rotation_euler=(0, 0, 0.5))
        for obj in bpy.context.scene.objects:
            obj.location = obj.location * scale
            obj.scale = [scale] * 3
        walker(np.multiply(PERSON, scale), speed=3 * scale, step_height=0.3 * scale)
        return walk() / scale

    assert course(scale) == near(course(1), 5e-3)


def test_a_small_walker_goes_under_what_is_lower_than_its_step():
    floor(), box("Shelf", (0, 2, 0.15), (9, 9, 0.02))
    walker((0.02, 0.02, 0.05), speed=2)
    assert walk()[-1] == near((0, 8.25, 0))


def test_the_turret_on_its_back_stops_no_walker():
    floor()
    gun = box("Gun", (0, 1, 1), (0.3, 3, 0.3), parent=walker(CART, speed=2))
    behave(gun, "TURRET", target=empty("Mark", (10, 0, 1)))
    walker(at=(0, 9, 0), name="Other", forward_axis="-Y")
    assert not events(playbake.simulate(), "BLOCKED")


@pytest.mark.parametrize("level", [4, -4])
def test_does_not_arrive_at_a_goal_on_another_floor(level):
    floor(), floor("Storey", level)
    walker(control="TARGET", target=empty("Goal", (0, 6, level)))
    result = playbake.simulate()
    assert not result.events
    assert result.warnings == [
        "Walker cannot reach Goal, which is on another floor, Storey: "
        "turn on Find Way, or lead it there by a Route"
    ]


@pytest.mark.parametrize("height", [9, -3])
def test_arrives_at_a_goal_that_only_hovers_or_is_buried(height):
    floor()
    walker(control="TARGET", target=box("Goal", (0, 6, height)))
    assert one(playbake.simulate(), "ARRIVE").other == "Goal"


@pytest.mark.parametrize(
    ("obstacle", "setting", "text"),
    [
        (
            lambda: box("Kerb", (0, 22, 0.22), (9, 40, 0.44)),
            "step_height",
            "To climb Kerb, raise Step Height to 0.5 m",
        ),
        (lambda: sheet("Bank", (2, 0), (12, 17)), "max_slope", "To climb Bank, raise Max Slope to 60°"),
    ],
)
def test_is_told_the_value_that_gets_it_over(obstacle, setting, text):
    floor(), obstacle()
    obj = walker(speed=2)
    (reason,) = playbake.simulate().reasons
    assert (reason.object, reason.setting, reason.text) == ("Walker", setting, text)
    bpy.ops.playbake.apply_value(object=obj.name, setting=setting, value=reason.value)
    assert not playbake.simulate().events


def test_each_walks_in_a_crowd_as_it_does_alone():
    floor(), stairs(5, y=3)
    key(box("Door", (0, 0, 1), (12, 0.1, 2)), "rotation_euler", {1: (0, 0, 0), 30: (0, 0, 1)})
    walker(at=(1, 0.6, 0), steer=0.1)
    alone = walk()
    walker((0.05, 0.05, 0.05), (3, 0.5, 0), "Mouse", speed=20, frame_start=3)
    assert walk() == near(alone, 1e-6)


@pytest.mark.parametrize("speed", [1, 8])
def test_steps_onto_a_deck_that_is_only_a_plane(speed):
    floor(), sheet("Deck", (1, 0.2), (50, 0.2))
    walker(speed=speed)
    assert walk()[-1, 2] == near(0.2)


@pytest.mark.parametrize(("step", "height"), [(0.3, 0.2), (0, 0)])
def test_with_no_slope_allowed_only_its_step_counts(step, height):
    floor(), box("Kerb", (0, 22, 0.1), (9, 40, 0.2))
    walker(speed=2, max_slope=0, step_height=step)
    assert walk()[-1, 2] == near(height)


@pytest.mark.parametrize("size", [PERSON, CART])
@pytest.mark.parametrize(("degrees", "height"), [(10, 0.05), (22, 0.1), (27, 0.2)])
def test_climbs_a_batten_on_a_ramp_and_a_lip_at_its_top(size, degrees, height):
    top = 6 * math.tan(math.radians(degrees))
    floor(), sheet("Ramp", (2.5, 0), (8.5, top)), box("Landing", (0, 28.5, 0), (20, 40, 2 * (top + height)))
    box("Batten", (0, 5, top * 2.5 / 6), (20, 0.1, 2 * height), rotation_euler=(math.radians(degrees), 0, 0))
    walker(size, speed=3)
    result = playbake.simulate()
    locations = result.tracks["Walker"].locations
    assert (result.events, locations[-1, ::2]) == ([], near((0, top + height), 5e-3))


def test_a_cart_comes_to_rest_on_dense_hills(scene):
    scene.frame_end = 30
    hills = floor("Hills", size=8, cuts=64)
    for vertex in hills.data.vertices:
        vertex.co.z = 0.6 * math.sin(vertex.co.x * 0.9) * math.cos(vertex.co.y * 0.8 + 1)
    walker(CART, (0.5, 0, 1), throttle=0)
    assert walk()[15:] == near([(0.5, 0, 0.6 * math.sin(0.45) * math.cos(1))] * 15, 2e-3)


def test_walks_and_jumps_along_a_steep_ditch():
    for side in -1, 1:
        mesh("Bank", [(0, -9, 0), (0, 40, 0), (side * 3, 40, 6), (side * 3, -9, 6)], [range(4)])
    key(walker(at=(0.1, 0, 2), speed=2), "playbake.walker.jump", {1: False, 50: True, 52: False}, "CONSTANT")
    result = playbake.simulate()
    locations = result.tracks["Walker"].locations
    assert (len(events(result, "LAND")), locations[-1]) == (2, near((0, 8.25, 0.6), 0.02))
    assert locations[50:, 2].max() == near(1.6, 0.02)
    assert np.ptp(locations[20:48, 2]) < 1e-4


def test_is_offered_no_step_up_a_tall_wall_on_a_slope():
    floor(rotation_euler=(0.2, 0.1, 0)), box("Wall", (0, 6, 0), (40, 1, 40))
    walker(CART)
    result = playbake.simulate()
    assert (one(result, "BLOCKED").other, result.reasons) == ("Wall", [])


@pytest.mark.parametrize("way_up", ["stairs", "treads", "ramp"])
def test_any_body_takes_any_steps_within_its_height(scene, random, way_up):
    scene.frame_end = 40
    floor()
    rise = random.uniform(0.05, 0.28)
    tread = random.uniform(0.15, 0.5)
    if way_up == "ramp":
        sheet("Ramp", (2.6, 0), (4.6, 3 * rise), 90), box("Landing", (0, 44.6, 0), (90, 80, 8 * rise))
    for number in range(4 * (way_up != "ramp")):
        long, thick = (80, rise) if way_up == "stairs" or number == 3 else (tread, 0.04)
        box("Step", (0, 2.6 + tread * number + long / 2, rise * (number + 1) - thick / 2), (90, long, thick))
    for size in PERSON, CART, (0.4, 1, 0.4):
        walker(size, speed=random.choice([6, 12])).rotation_euler.z = random.uniform(-0.5, 0.5)
    result = playbake.simulate()
    assert ([track.locations[-1, 2] for track in result.tracks.values()], result.events) == (
        near([4 * rise] * 3),
        [],
    )
