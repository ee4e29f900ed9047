"""Walkers that find their way, hit their marks and follow curves."""

import math
from itertools import combinations

import bpy
import numpy as np
import pytest

import playbake
from support import *


def seeker(goal, at=(0, 0, 0), **settings):
    goal = goal if isinstance(goal, bpy.types.Object) else empty("Goal", goal)
    return person(at, **{"control": "TARGET", "target": goal, "use_pathfinding": True, "speed": 3} | settings)


def router(*marks, at=(0, 0, 0), **settings):
    return person(at, control="ROUTE", route=collection("Route", *marks), **settings)


def stop(name, at, frame=0, wait=0, use_jump=False, **more):
    obj = mark(name, at, frame, **more)
    obj.playbake.mark.wait = wait
    obj.playbake.mark.use_jump = use_jump
    return obj


def walked(result, name="Person"):
    return np.linalg.norm(np.diff(result.tracks[name].key_locations, axis=0), axis=1).sum()


def arrives(result):
    return not result.warnings and not events(result, "BLOCKED") and len(events(result, "ARRIVE")) == 1


def shortest(start, end, boxes):
    """Returns the shortest distance round boxes (low x, low y, high x, high y), by brute force."""
    corners = [(b[x], b[y]) for b in boxes for x in (0, 2) for y in (1, 3)]
    points = np.array([start, end, *corners])
    far = np.full((len(points),) * 2, np.inf)
    for i, j in combinations(range(len(points)), 2):
        line = np.linspace(points[i], points[j], 400)[:, None]
        if not ((line > boxes[:, :2] + 1e-6) & (line < boxes[:, 2:] - 1e-6)).all(axis=2).any():
            far[i, j] = far[j, i] = math.dist(points[i], points[j])
    for k in range(len(points)):
        far = np.minimum(far, far[:, k, None] + far[k])
    return far[0, 1]


def test_it_goes_round_a_u_shaped_wall():
    floor()
    fence((-4, 2), (-4, 6), (4, 6), (4, 2))
    obj = seeker((0, 12, 0))
    before = state()
    result = playbake.bake()
    assert arrives(result) and np.linalg.norm(where(obj, 250) - (0, 12, 0)) == near(0.5, 0.01)
    assert walked(result) + 0.5 < 1.1 * (math.hypot(4.4, 1.7) + 4.6 + math.hypot(4.4, 5.7))
    playbake.clear()
    assert state() == before


def test_a_way_among_random_boxes_is_within_a_tenth_of_the_shortest(random, scene):
    floor()
    scene.frame_end = 500
    middles = random.uniform((-7, 5), (7, 19), (9, 2))
    sizes = random.uniform(0.2, 5, (9, 2))
    for middle, size in zip(middles, sizes, strict=True):
        box("Crate", (*middle, 0), (*size, random.choice([0.9, 5])))
    seeker((0, 24, 0))
    result = playbake.simulate()
    best = shortest((0, 0), (0, 24), np.hstack([middles - sizes / 2 - 0.33, middles + sizes / 2 + 0.33]))
    assert arrives(result) and walked(result) + 0.5 < 1.1 * best


@pytest.mark.parametrize(("wide", "goes_through"), [(0.9, True), (0.72, True), (0.5, False)])
def test_it_takes_a_door_that_is_wide_enough(wide, goes_through, random):
    floor()
    x = random.uniform(-2, 2)
    fence((-8, 5), (x - wide / 2, 5)), fence((x + wide / 2, 5), (8, 5))
    seeker((0, 10, 0))
    result = playbake.simulate()
    assert arrives(result) and (walked(result) < 12) == goes_through


@pytest.mark.parametrize("stairs", ["steps", "ramp"])
def test_it_finds_the_stairs_behind_it_to_a_goal_upstairs(stairs, scene):
    floor()
    scene.frame_end = 400
    box("Upper", (0, 2, 2.9), (10, 12, 0.2))
    if stairs == "ramp":
        mesh("Ramp", [(2, -9, 0), (4, -9, 0), (4, -4, 3), (2, -4, 3)], [range(4)])
    for step in range(15) if stairs == "steps" else ():
        box("Step", (3, -4.14 - 0.28 * step, (3 - 0.2 * step) / 2), (1.4, 0.28, 3 - 0.2 * step))
    obj = seeker((-2, 5, 3))
    assert arrives(playbake.bake()) and where(obj, 400)[2] == near(3)


@pytest.mark.parametrize("shut_in", ["goal", "walker"])
def test_with_no_way_it_goes_as_near_as_it_can_and_says_so(shut_in):
    floor()
    y = 12 * (shut_in == "goal")
    fence((-2, y - 2), (2, y - 2), (2, y + 2), (-2, y + 2), (-2, y - 2))
    select(obj := seeker((0, 12, 0)))
    assert forecast().sketches["Person"].labels[0].text.endswith("is blocked")
    result = playbake.bake()
    assert result.warnings[0].startswith("Person finds no way to Goal") and not events(result, "ARRIVE")
    assert where(obj, 250)[1] == near(9.6 if y else 1.6, 0.35)


def test_it_keeps_off_a_pit_a_steep_bank_and_a_low_beam():
    box("West", (-6, 5, -0.5), (10, 30, 1)), box("South", (5, -4, -0.5), (12, 12, 1))
    box("North", (5, 14, -0.5), (12, 12, 1)), box("Beam", (-2, 5, 1.5), (2, 0.2, 0.2))
    mesh(
        "Bank",
        [(-5, 4, 0), (-3, 4, 0), (-3, 5, 2), (-5, 5, 2), (-3, 6, 0), (-5, 6, 0)],
        [range(4), (3, 2, 4, 5)],
    )
    seeker((4, 10, 0), (4, 0, 0))
    result = playbake.simulate()
    track = result.tracks["Person"].locations
    assert arrives(result) and track[:, 2] == near(0) and track[:, 0].min() < -5


def test_it_goes_round_a_wall_on_a_planet(scene):
    scene.frame_end = 400
    planet = sphere("Planet", (0, 0, -10), 10, 4)
    box("Wall", (0, 5, -2), (9, 0.3, 7), rotation_euler=(-0.55, 0, 0))
    seeker((0, 9.9, -9), planet=planet)
    assert arrives(playbake.simulate())


def test_it_finds_its_way_on_a_deck_that_sails_and_turns():
    deck = key(
        drift(box("Deck", (0, 0, -0.5), (20, 30, 1)), (2, 0, 0)),
        "rotation_euler",
        {1: (0, 0, 0), 250: (0, 0, 1)},
    )
    box("Cabin", (0, 5, 1.5), (6, 2, 2), parent=deck)
    seeker(empty("Goal", (0, 10, 0.5), parent=deck))
    assert arrives(playbake.simulate())


def test_it_waits_at_a_door_that_will_open_and_follows_a_target_that_moves():
    floor(size=16)
    fence((-8, 3), (-0.6, 3)), fence((0.6, 3), (8, 3))
    key(box("Door", size=(1.2, 0.1, 2.5)), "location", {70: (0, 3, 1.25), 80: (0, 3, 4)})
    obj = seeker(key(empty("Goal"), "location", {1: (4, 7, 0), 150: (-5, 6, 0)}))
    assert not playbake.bake().warnings
    assert where(obj, 65)[1] < 3 and np.linalg.norm(where(obj, 250) - (-5, 6, 0)) < 0.51


def test_it_stops_beside_a_solid_goal():
    floor()
    fence((-3, 3), (3, 3))
    seeker(box("Table", (0, 8, 0.4), (2, 2, 0.8)))
    assert arrives(playbake.simulate())


def test_a_way_is_the_same_whoever_else_is_baked():
    floor()
    fence((-6, 6), (6, 6))
    goal = empty("Goal", (0, 12, 0))
    last = [seeker(goal, (x, 0, 0), name=f"Person {x}") for x in (-3, 0.1, 3)][-1]
    assert playbake.simulate([last]).tracks[last.name].same_as(playbake.simulate().tracks[last.name])


@pytest.mark.parametrize("acceleration", [0, 2])
def test_it_is_on_its_mark_on_the_frame_stands_turns_and_goes_on(acceleration):
    floor()
    table = stop("A", (0, 6, 0), 121, wait=1, use_facing=True, rotation_euler=(0, 0, 1))
    obj = router(table, stop("B", (-6, 12, 0)), acceleration=acceleration)
    result = playbake.bake()
    assert (result.warnings, frames_of(result, "ARRIVE")[0]) == ([], 121)
    assert where(obj, 61)[1] == near(3, 0.2) and path(obj, [122, 133, 144]) == near([(0, 6, 0)] * 3, 0.01)
    assert degrees_between(axis(obj, 144), axis(table, 1)) < 0.1 and len(events(result, "ARRIVE")) == 2


def test_a_frame_is_kept_round_corners_and_past_earlier_marks():
    floor()
    fence((-3, 8), (5, 8))
    router(stop("A", (3, 4, 0), wait=0.5), stop("B", (0, 12, 0), 230), use_pathfinding=True, acceleration=3)
    result = playbake.simulate()
    assert (result.warnings, frames_of(result, "ARRIVE")[1]) == ([], near(230, 1))


def test_a_mark_that_is_too_far_names_the_speed_that_gets_there():
    floor()
    obj = router(stop("A", (0, 30, 0), 49))
    (reason,) = playbake.simulate().reasons
    assert (reason.setting, reason.value) == ("speed", near(15))
    obj.playbake.walker.speed = reason.value
    result = playbake.simulate()
    assert (result.warnings, one(result, "ARRIVE").frame) == ([], 49)


def test_frames_out_of_order_are_refused():
    router(stop("A", (0, 3, 0), 50), stop("B", (0, 6, 0), 40))
    with pytest.raises(playbake.PlaybakeError, match="A on frame 50 and then B on frame 40"):
        playbake.bake()


@pytest.mark.parametrize("height", [0, 1.5, -2])
def test_it_jumps_a_gap_and_lands_on_the_mark(height):
    box("Near", (0, 0, -0.5), (6, 8, 1)), box("Far", (0, 11, height - 0.5), (6, 8, 1))
    obj = router(stop("A", (0, 3.6, 0)), stop("B", (1, 8, height), use_jump=True), jump_height=0.8)
    result = playbake.bake()
    assert (result.warnings, one(result, "LAND").point) == ([], near((1, 8, height), 0.1))
    assert where(obj, 200) == near((1, 8, height), 0.01)
    assert result.tracks["Person"].key_locations[:, 2].max() == near(max(height, 0) + 0.8, 0.02)


@pytest.mark.parametrize("later", [2, 30])
@pytest.mark.parametrize("interpolation", ["CONSTANT", "LINEAR"])
def test_a_jump_allows_for_gravity_that_changes_in_the_air(scene, later, interpolation):
    key(scene, "gravity", {4: (0, 0, -9.81), 8: (0, 0, -later)}, interpolation)
    box("Near", (0, 0, -0.5), (2, 2, 1)), box("Far", (0, 4, 0), (2, 2, 1))
    router(stop("A", (0, 4, 0.5), use_jump=True), jump_height=0.8, speed=3)
    result = playbake.simulate()
    assert (result.warnings, one(result, "LAND").point) == ([], near((0, 4, 0.5), 0.1))
    assert result.tracks["Person"].key_locations[:, 2].max() == near(1.3, 0.02)


@pytest.mark.parametrize("velocity", [(0.3, 0, 0), (0, 1.2, 0), (0, 0.05, 0), (-1, -1, 0)])
@pytest.mark.parametrize("acceleration", [0, 3])
@pytest.mark.parametrize("how", [{}, {"wait": 1}, {"frame": 100}])
def test_it_arrives_at_a_mark_that_moves_and_goes_on(scene, velocity, acceleration, how):
    floor()
    scene.frame_end = 320
    drift(moving := stop("A", (0, 6, 0), **how), velocity)
    obj = router(moving, stop("B", (8, 0, 0)), speed=3, acceleration=acceleration)
    result = playbake.bake()
    first, second = events(result, "ARRIVE")
    assert (first.other, second.other, result.warnings) == ("A", "B", [])
    assert first.frame == how.get("frame", first.frame)
    assert np.linalg.norm(where(obj, first.frame) - where(moving, first.frame)) < (0.08 if how else 0.6)


def test_it_boards_a_train_before_that_takes_its_mark_away():
    box("Quay", (0, 0, -0.5), (40, 10, 1))
    train = key(box("Train", size=(10, 10, 1)), "location", {100: (0, 10, -0.5), 240: (40, 10, -0.5)})
    obj = router(seat := stop("Seat", (0, 0, 0.5), 200, parent=train), at=(0, 3, 0), speed=2.5)
    result = playbake.bake()
    assert (one(result, "ARRIVE").frame, result.warnings) == (200, [])
    assert where(obj, 200) == near(where(seat, 200), 0.02)


def test_one_who_stands_where_a_mark_will_be_arrives_when_that_does():
    floor()
    router(key(stop("A", (0, 0, 0), 120), "location", {1: (20, 0, 0), 120: (0, 0, 0)}))
    assert one(playbake.simulate(), "ARRIVE").frame == 120


@pytest.mark.parametrize("has_floor", [True, False])
def test_a_follower_arrives_at_a_target_that_it_has_caught_up_with(has_floor):
    if has_floor:
        floor()
    drift(goal := empty("Goal", (0, 6, 0)), (0, 1, 0))
    person(control="TARGET", target=goal, speed=5)
    assert one(playbake.simulate(), "ARRIVE").frame == near(1 + 24 * 5.5 / 4, 1)


@pytest.mark.parametrize(("acceleration", "mends"), [(4, ["speed"]), (2, ["acceleration", "speed"])])
def test_what_a_late_walker_is_told_allows_for_its_easing(acceleration, mends):
    floor()
    obj = router(stop("A", (0, 20, 0), 121), speed=2, acceleration=acceleration)
    for setting in mends:
        (reason,) = playbake.simulate().reasons
        assert reason.setting == setting
        setattr(obj.playbake.walker, setting, reason.value)
    result = playbake.simulate()
    assert (one(result, "ARRIVE").frame, result.warnings) == (121, [])
    assert obj.playbake.walker.speed < 6


@pytest.mark.parametrize("obstacle", [((0, 0, 2.3), (20, 20, 0.2)), ((0, 3, 1), (20, 0.2, 2))])
@pytest.mark.parametrize("has_gap", [False, True])
def test_a_jump_that_something_stops_is_explained(obstacle, has_gap):
    box("Near", (0, 0, -0.5), (4, 4 if has_gap else 10, 1)), box("Far", (0, 7, -0.5), (4, 4, 1))
    box("Obstacle", *obstacle)
    router(stop("A", (0, 1.8, 0)), stop("B", (0, 5.8, 0), use_jump=True))
    (warning,) = playbake.simulate().warnings
    assert warning.startswith("Person does not land on B")


def test_one_who_lands_on_a_mark_on_a_moving_platform_has_arrived():
    box("Near", (0, 0, -0.5), (4, 4, 1))
    drift(raft := box("Raft", (-1, 5, 0.5), (2, 2, 1)), (1, 0, 0))
    router(stop("A", (0, 1.5, 0)), stop("B", (0, 0, 0.5), use_jump=True, parent=raft))
    result = playbake.simulate()
    assert frames_of(result, "ARRIVE")[1] == near(one(result, "LAND").frame, 1)


@pytest.mark.parametrize("speed", [8, 25])
def test_a_jump_on_a_fast_train_lands_on_its_mark(speed):
    drift(train := box("Train", (0, 0, -0.5), (4, 40, 1)), (0, speed, 0))
    obj = router(spot := stop("A", (0, 2, 0.5), use_jump=True, parent=train), speed=2)
    result = playbake.bake()
    landed = one(result, "LAND").frame + 1
    assert (result.warnings, where(obj, landed)) == ([], near(where(spot, landed), 0.02))


def test_a_long_jump_on_a_small_planet_lands_on_its_mark():
    spot = stop("A", (0, 4.8, math.sqrt(100 - 4.8**2)), use_jump=True)
    router(spot, at=(0, 0, 10), planet=sphere("Planet", radius=10, subdivisions=5))
    result = playbake.simulate()
    assert (result.warnings, one(result, "LAND").point) == ([], near(spot.location[:], 0.15))


def test_a_flat_jump_is_told_a_height_that_is_enough():
    floor()
    obj = router(stop("A", (0, 2, 0)), stop("B", (0, 6, 0), use_jump=True), jump_height=0)
    assert playbake.simulate().warnings == [
        "Person darts to B in too flat a jump: raise Jump Height to 0.5 m"
    ]
    obj.playbake.walker.jump_height = 0.51
    result = playbake.simulate()
    assert (result.warnings, one(result, "LAND").point) == ([], near((0, 6, 0), 0.1))


def test_a_jump_without_gravity_is_explained(scene):
    floor()
    scene.use_gravity = False
    router(stop("A", (0, 2, 0)), stop("B", (0, 6, 0), use_jump=True))
    (warning,) = playbake.simulate().warnings
    assert warning.startswith("Person cannot jump to B, as nothing pulls it down")


@pytest.mark.parametrize("speed", [1.4, 5])
def test_it_keeps_within_ten_centimeters_of_a_curve(speed, scene):
    floor()
    scene.frame_end = 600
    curve = bezier("Path", [(0, 0, 0), (4, 3, 0), (0, 7, 0), (-3, 9, 0), (2, 13, 0)])
    router(curve, speed=speed)
    result = playbake.simulate()
    curve.data.resolution_u = 200
    line = np.array(
        [v.co for v in curve.evaluated_get(bpy.context.evaluated_depsgraph_get()).to_mesh().vertices]
    )
    track = result.tracks["Person"].locations
    assert np.linalg.norm(track[:, None] - line, axis=2).min(axis=1).max() < 0.1
    assert arrives(result) and track[-1] == near((2, 13, 0), 0.01)


@pytest.mark.parametrize("control", ["TARGET", "DRIVE"])
def test_it_eases_in_and_out(control):
    floor()
    obj = seeker((0, 20, 0), use_pathfinding=False, acceleration=2, speed=4, control=control)
    key(obj, "playbake.walker.throttle", {1: 1, 100: 0}, "CONSTANT")
    track = playbake.simulate().tracks["Person"]
    speeds = np.diff(track.locations[:, 1]) * 24
    assert (speeds[24], speeds.max(), speeds[-1]) == (near(2, 0.1), near(4), 0)
    assert np.abs(np.diff(speeds)).max() * 24 < 3
    assert control == "DRIVE" or track.locations[-1, 1] == near(19.5, 0.01)


@pytest.mark.parametrize("control", ["TARGET", "ROUTE", "DRIVE"])
def test_add_mark_puts_a_mark_on_a_walkers_path(control):
    floor()
    goal = empty("Goal", (0, 20, 0))
    select(
        obj := person(
            control=control, target=goal, route=collection("Route", goal) if control == "ROUTE" else None
        )
    )
    go(49)
    bpy.ops.playbake.add_mark()
    added = bpy.context.object
    assert (added.location[:], added.playbake.mark.frame) == (near((0, 10, 0)), 49)
    added.location = 3, 6, 0
    result = playbake.bake()
    assert [e.other for e in events(result, "ARRIVE")] == [added.name, "Goal"][: 2 - (control == "DRIVE")]
    assert where(obj, 49) == near((3, 6, 0), 0.1)


def test_add_mark_begins_a_route_and_goes_on_from_its_last_mark():
    floor()
    select(obj := person(control="ROUTE"))
    go(60)
    bpy.ops.playbake.add_mark()
    first = bpy.context.object
    bpy.ops.playbake.add_mark()
    second = bpy.context.object
    result = playbake.bake()
    assert [event.other for event in events(result, "ARRIVE")] == [first.name, second.name]
    assert (where(obj, 60), second.location[:]) == (near((0, 2.5, 0), 0.02), near((0, 5, 0), 0.02))
    assert second.playbake.mark.frame == 0


@pytest.mark.parametrize("held_by", ["wait", "long wait", "jump", "wall"])
def test_a_frame_that_no_speed_would_keep_offers_none(held_by):
    floor()
    first = stop("A", (0, 2, 0), 20, wait={"wait": 1.5, "long wait": 60}.get(held_by, 0))
    if held_by == "wall":
        fence((-9, 3), (9, 3))
    router(first, stop("B", (0, 6, 0), 28 if held_by == "jump" else 50, use_jump=held_by == "jump"), speed=9)
    assert any(text.startswith("Person is not at B on frame") for text in playbake.simulate().warnings)


def test_a_mark_counts_as_the_child_of_another():
    floor()
    router(first := stop("A", (0, 2, 0)), stop("B", (0, 4, 0), 100, parent=first))
    assert frames_of(playbake.simulate(), "ARRIVE")[1] == 100


def test_it_turns_through_a_door_in_a_sheet_of_wall_under_another_story():
    floor(), box("Story", (0, 0, 2.95), (20, 20, 0.1))
    for near_end, far_end in (-9, -3), (-2.1, 9):
        mesh("Wall", [(0, near_end, 0), (0, far_end, 0), (0, far_end, 3), (0, near_end, 3)], [range(4)])
    seeker((2, 3, 0), (-2, 3, 0), speed=2, acceleration=3)
    assert one(playbake.simulate(), "ARRIVE").frame < 230


def test_it_sets_out_for_a_goal_straight_above_it():
    floor(), box("Deck", (0, 0, 2.45), (4, 4, 0.1))
    mesh("Ramp", [(2, -1, 2.5), (2, 1, 2.5), (8, 1, 0), (8, -1, 0)], [range(4)])
    seeker((0, 0, 2.5), speed=4, turn_rate=4)
    assert arrives(playbake.simulate())


def test_it_laps_a_circle_that_it_starts_on_without_a_stop():
    floor()
    bpy.ops.curve.primitive_bezier_circle_add(radius=4)
    router(bpy.context.object, at=(-4, 0, 0), use_loop=True, speed=4, acceleration=4)
    track = playbake.simulate().tracks["Person"].locations
    assert np.linalg.norm(track, axis=1) == near(4, 0.1)
    assert np.linalg.norm(np.diff(track[40:], axis=0), axis=1).min() * 24 > 3.5


def test_it_stands_as_near_to_a_mark_as_a_table_allows_and_goes_on():
    floor(), box("Table", (0, 4.65, 0.4), (2, 1, 0.8))
    router(stop("A", (0, 4, 0), wait=1), stop("B", (0, 0, 0)), speed=2)
    assert len(events(playbake.simulate(), "ARRIVE")) == 2


@pytest.mark.parametrize("ahead", [0.03, -0.03])
def test_one_that_is_off_its_origin_turns_on_the_spot_against_a_wall(ahead):
    floor()
    fence((-5, 1), (5, 1))
    obj = person()
    obj.data.transform(Matrix.Translation((0.02, ahead, 0)))
    key(obj, "playbake.walker.throttle", {1: 1, 20: 0}, "CONSTANT")
    key(obj, "playbake.walker.steer", {1: 0, 25: 1, 25 + 54: 0}, "CONSTANT")
    playbake.bake()
    assert axis(obj, 90) == near((0, -1, 0), 0.05)
