"""The planner accepts what the body can walk, on levels as people build them, and says why not."""

import math

import bpy
import numpy as np
import pytest

import playbake
from playbake.motion.navigation import atlas
from playbake.motion.navigation.cylinder import Cylinder
from playbake.motion.navigation.scenery import Scenery
from playbake.motion.walker.crowd import Crowd
from support import *

BRISK = {"speed": 2.5, "acceleration": 5, "turn_rate": 4.7}


def seeker(goal, at=(0, 0, 0), **settings):
    usual = {"control": "TARGET", "target": empty("Goal", goal), "use_pathfinding": True}
    return person(at, **usual | BRISK | settings)


def gets_there(obj):
    result = playbake.bake()
    gap = np.linalg.norm(where(obj, bpy.context.scene.frame_end) - obj.playbake.target.location)
    assert (gap < 0.6) != bool(result.warnings) and not events(result, "LAND")
    return gap < 0.6


def tiles(seam=0.01):
    for x in -2, 0, 2:
        for y in range(-2, 9, 2):
            box("Tile", (x, y, -0.1), (2 - seam, 2 - seam, 0.2))


@pytest.mark.parametrize(("gap", "crosses"), [(0.01, True), (0.25, True), (0.5, True), (0.7, False)])
def test_it_crosses_a_gap_that_its_foot_spans(gap, crosses, random):
    y = random.uniform(2, 3)
    box("Near", (0, y - 3, -0.5), (5, 6, 1)), box("Far", (0, y + gap + 3, -0.5), (5, 6, 1))
    assert gets_there(seeker((1, 7, 0))) == crosses


def test_it_walks_a_plank_that_is_narrower_than_itself(random):
    box("Near", (0, 0, -0.5), (5, 4, 1)), box("Far", (0, 8, -0.5), (5, 4, 1))
    box(
        "Plank",
        (random.uniform(-2, 2), 4, 0),
        (0.2, 4.6, 0.06),
        rotation_euler=(0, 0, random.uniform(-0.1, 0.1)),
    )
    assert gets_there(seeker((0, 8, 0)))


@pytest.mark.parametrize("below", [None, -0.25, -3])
def test_a_start_and_a_mark_on_seams_have_ground(below):
    tiles()
    if below:
        floor(z=below)
    spot = mark("A", (1, 5, 0), 100)
    spot.playbake.mark.wait = 1
    obj = person(
        (1, 1, 0.02), control="ROUTE", route=collection("Route", spot), use_pathfinding=True, **BRISK
    )
    assert not playbake.bake().warnings
    assert where(obj, 100) == near((1, 5, 0), 0.02) and path(obj, range(5, 100))[:, 2] == near(0, 0.005)


@pytest.mark.parametrize(("bottom", "passes"), [(2.75, False), (2.85, True)])
def test_a_beam_must_clear_the_highest_tread_under_the_foot(bottom, passes):
    """The heel leaves the beam at y = 1.1, when the toes are at 1.7 and so on the tread 1.0 high."""
    floor(size=12), box("Deck", (0, 4.6, 0.9), (3, 3, 1.8))
    for step in range(9):
        box("Step", (0, 0.475 + 0.3 * step, 0.1 * (step + 1)), (1.2, 0.3, 0.2 * (step + 1)))
    box("Beam", (0, 0.95, bottom + 0.1), (3, 0.3, 0.2))
    obj = seeker((0, 4.6, 1.8), (0, -1, 0))
    assert gets_there(obj) == passes
    behave(obj, use_pathfinding=False)
    assert gets_there(obj) == passes


def spiral(outer, turns, count=16, rise=0.2):
    """Open treads round a post, and a landing. Returns a place on that."""

    def at(radius, step, z):
        return radius * math.cos(step * math.tau / count), radius * math.sin(step * math.tau / count), z

    steps = round(turns * count)
    for step in range(steps):
        corners = (0.1, step), (outer, step), (outer, step + 1.1), (0.1, step + 1.1)
        mesh("Tread", [at(*corner, (step + 1) * rise) for corner in corners], [range(4)])
    box("Post", (0, 0, 4), (0.2, 0.2, 8))
    landing = mesh("Landing", [(0, 0, 0), (4, 0, 0), (4, outer, 0), (0, outer, 0)], [range(4)])
    landing.location.z, landing.rotation_euler.z = steps * rise, turns * math.tau
    return at(3, steps + 0.4, steps * rise)


@pytest.mark.parametrize(("outer", "turns"), [(1.1, 1.5), (1.3, 2.25)])
@pytest.mark.parametrize("goes_up", [True, False])
def test_it_takes_spiral_stairs(outer, turns, goes_up, scene):
    scene.frame_end = 330
    floor(size=12)
    ends = spiral(outer, turns), (2, -1.5, 0)
    assert gets_there(seeker(*ends[:: 1 if goes_up else -1]))


def test_it_gets_onto_a_ramp_where_its_side_is_low_enough(random):
    floor(size=18, rotation_euler=(0, random.uniform(0.1, 0.35), 0))
    corners = [(x, y, z) for x in (-1, 1) for y, z in ((-2.6, -1.5), (3.5, 2), (5.5, 2), (5.5, -1.5))]
    mesh("Ramp", corners, [(0, 1, 2, 3), (7, 6, 5, 4), (0, 4, 5, 1), (1, 5, 6, 2), (2, 6, 7, 3)])
    obj = seeker((0, 4.5, 2), (4, 2, -4 * math.tan(bpy.data.objects["Floor"].rotation_euler.y)))
    assert gets_there(obj) and frames_of(playbake.simulate(), "ARRIVE")[0] < 150


def test_a_straight_way_is_planned_if_and_only_if_the_body_walks_it(random, scene):
    """A corridor just wider than the body has random steps and beams across it."""
    scene.frame_end = 90
    walkers = []
    for lane in range(10):
        x = 3 * lane
        (
            box("Floor", (x, 2.5, -0.5), (1, 7, 1)),
            fence((x - 0.45, -1), (x - 0.45, 6)),
            fence((x + 0.45, -1), (x + 0.45, 6)),
        )
        rise, going = random.uniform((0.1, 0.2), (0.29, 0.5))
        for step in range(3):
            box("Step", (x, 3.5 + going * step / 2, rise * (step + 0.5)), (1, 5 - going * step, rise))
        box("Beam", (x, random.uniform(0.2, 2), 1.9 + random.uniform(1.2, 3.4) * rise), (1, 0.2, 0.2))
        walkers.append(seeker((x, 5, 3 * rise), (x, -0.5, 0), name=f"Person {lane}"))
    planned = {event.object for event in events(playbake.simulate(), "ARRIVE")}
    refused = [text for text in playbake.simulate().warnings if "finds no way" in text]
    for obj in walkers:
        behave(obj, use_pathfinding=False)
    assert planned == {event.object for event in events(playbake.simulate(), "ARRIVE")}
    assert len(refused) == 10 - len(planned) and 0 < len(planned) < 10


@pytest.fixture
def blind(monkeypatch):
    """The planner overlooks whatever is between knee and head, if that is less than 10 cm thick."""
    build = Scenery.build

    def without_bars(self, corners, owners, steepest):
        is_seen = ~((corners[..., 2] > 1.1) & (corners[..., 2] < 1.3)).all(axis=1)
        return build(self, corners[is_seen], owners[is_seen], steepest)

    monkeypatch.setattr(Scenery, "build", without_bars)


@pytest.mark.parametrize("has_other_door", [True, False])
def test_it_learns_where_it_is_stopped_all_the_same(blind, has_other_door, scene):
    scene.frame_end = 600
    floor(size=14)
    fence((-7, 3), (-0.6, 3)), fence((0.6, 3), (4, 3)), fence((5 if has_other_door else 4, 3), (7, 3))
    box("Bar", (0, 3, 1.2), (1.2, 0.05, 0.05))
    assert gets_there(seeker((0, 6, 0))) == has_other_door
    warnings = playbake.simulate().warnings
    assert has_other_door or warnings[0].startswith("Person gets stuck on its way to Goal, at Bar")


def test_a_level_is_surveyed_once_and_gives_the_same_way_as_afresh(monkeypatch):
    floor(size=30)
    fence((-15, 3), (8, 3)), fence((15, 7), (-8, 7))
    obj = seeker((0, 10, 0))
    asked = []
    at = Cylinder.at
    monkeypatch.setattr(Cylinder, "at", lambda *arguments: asked.append(1) or at(*arguments))
    playbake.simulate()
    first = len(asked)
    obj.playbake.target.location = 2, 11, 0
    again = playbake.simulate().tracks["Person"]
    assert len(asked) - first < first / 2
    atlas.forget()
    assert again.same_as(playbake.simulate().tracks["Person"])
    bpy.data.objects["Fence"].location.x = 7
    assert not again.same_as(playbake.simulate().tracks["Person"])


@pytest.mark.parametrize("settings", [{}, {"acceleration": 3}, {"personal_space": 0.6}, {"turn_radius": 2}])
def test_one_that_a_wall_stops_says_so_and_costs_no_more_in_a_longer_scene(settings, scene, monkeypatch):
    floor()
    fence((-4, -4), (4, -4), (4, 4), (-4, 4), (-4, -4))
    for number in range(3 if "personal_space" in settings else 1):
        person(
            (number, 0, 0),
            control="TARGET",
            target=bpy.data.objects.get("Goal") or empty("Goal", (2, 9, 0)),
            **settings,
        )
    ticks = []
    tick = Crowd.tick
    monkeypatch.setattr(Crowd, "tick", lambda self: ticks.append(scene.frame_end) or tick(self))
    for scene.frame_end in 600, 6000:
        warnings = playbake.simulate().warnings
        assert warnings and all("gets stuck on its way to Goal, at Fence" in text for text in warnings)
    assert ticks.count(600) == ticks.count(6000) < 600


def test_one_that_has_given_up_sets_out_again_when_its_goal_moves(scene):
    scene.frame_end = 400
    floor()
    fence((-9, 3), (9, 3))
    goal = key(empty("Goal"), "location", {1: (0, 6, 0), 300: (2, 0, 0)}, "CONSTANT")
    obj = person(control="TARGET", target=goal)
    assert not playbake.bake().warnings and where(obj, 400) == near((2, 0, 0), 0.51)


def test_one_that_falls_off_says_where():
    box("Table", (0, 0, -0.5), (4, 4, 1))
    seeker((0, 8, 0), use_pathfinding=False)
    (warning,) = playbake.simulate().warnings
    assert warning.startswith("Person falls off Table on frame 2")


def test_one_that_is_still_walking_at_the_end_says_how_far_it_has_to_go():
    floor()
    seeker((0, 30, 0), speed=2, acceleration=0)
    result = playbake.simulate()
    (reason,) = result.reasons
    assert (result.warnings, reason.setting) == ([], "speed") and reason.text.startswith("Has 9.")


def test_one_that_waits_on_a_lift_walks_off_when_that_has_risen(scene):
    scene.frame_end = 300
    key(box("Lift", size=(3, 3, 0.2)), "location", {100: (0, 0, -0.1), 160: (0, 0, 2.9)})
    box("Deck", (0, 6.5, 1), (6, 10, 4))
    obj = seeker((0, 8, 3), use_pathfinding=False)
    assert not playbake.bake().warnings and where(obj, 300) == near((0, 7.5, 3), 0.01)


def test_one_that_turns_slowly_from_a_wall_does_not_give_up(scene):
    scene.frame_end = 900
    floor(), fence((-15, 1), (15, 1))
    assert gets_there(seeker((0.5, -8, 0), use_pathfinding=False, turn_rate=math.radians(8)))


@pytest.mark.parametrize("shape", ["POINT", "SPHERE"])
def test_a_thin_walker_goes_round_a_gap_that_it_would_fall_through(shape):
    box("Near", (0, -2, -0.5), (8, 8, 1)), box("Far", (0, 6.2, -0.5), (8, 8, 1))
    box("Bridge", (3, 2.1, -0.1), (1.5, 1, 0.2))
    assert gets_there(seeker((0, 6, 0), collision_shape=shape, radius=0.08))


@pytest.mark.parametrize("has_bystander", [False, True])
def test_one_who_is_shut_in_a_corridor_by_another_says_so_whoever_else_walks(has_bystander, scene):
    scene.frame_end = 400
    floor(), fence((-0.45, -9), (-0.45, 9)), fence((0.45, -9), (0.45, 9))
    for side in -1, 1:
        seeker((0, 8 * side, 0), (0, -3 * side, 0), personal_space=0.8, use_pathfinding=False)
    if has_bystander:
        beat = collection("Beat", empty("A", (60, 2, 0)), empty("B", (60, -2, 0)))
        person((60, 0, 0), "Guard", control="ROUTE", route=beat, use_loop=True, personal_space=0.8)
    result = playbake.simulate()
    (warning,) = result.warnings
    (through,) = {event.object for event in events(result, "ARRIVE")} - {"Guard"}
    assert "is held up by others" in warning and not warning.startswith(f"{through} ")


def test_a_bystander_who_passes_marks_does_not_change_when_another_searches():
    floor(size=20), fence((-10, 3), (-1, 3)), fence((1, 3), (10, 3))
    key(box("Door", size=(2.2, 0.2, 2.5)), "location", {100: (0, 3, 1.25), 110: (0, 3, 5)})
    fence((-2, 5), (2, 5), (2, 9), (-2, 9), (-2, 5))
    obj = seeker((0, 7, 0), (3, 0, 0))
    beat = collection("Beat", empty("A", (-6, -4, 0)), empty("B", (-6, -6, 0)))
    person((-6, -5, 0), "Guard", control="ROUTE", route=beat, use_loop=True, turn_rate=20, acceleration=30)
    assert playbake.simulate([obj]).tracks["Person"].same_as(playbake.simulate().tracks["Person"])
