"""Each shortcut of the walker's law gives what the full controller gives, and does save work."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import playbake
from playbake.motion.collision import gjk
from playbake.motion.navigation.route_map import RouteMap
from playbake.motion.numeric.quaternions import yaw_matrices
from playbake.motion.walker.checkpoints import Checkpoints
from playbake.motion.walker.controller import narrow_phase
from playbake.motion.walker.crowd import Crowd
from playbake.motion.walker.sleep import Sleep
from playbake.motion.walker.traffic.crowding import Crowding
from support import *

SWITCHES = {
    "open ground": [(Crowd, "_cross_open_ground", lambda self, inputs, begun: np.zeros(0, int))],
    "sleep": [(Sleep, "ticks_to_skip", lambda self: 0)],
    "resume": [
        (Checkpoints, "save", lambda self, crowd: None),
        (Crowding, "last_influence", property(lambda self: np.full(len(self._space), np.inf))),
    ],
    "scalar": [(narrow_phase, "MOST_SCALAR_PAIRS", -1)],
}


def simulate(switches=()):
    """Returns a result, and the number of ticks that it took."""
    ticks = []
    tick = Crowd.tick
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Crowd, "tick", lambda self: ticks.append(self.ticks) or tick(self))
        for switch in switches:
            patch.setattr(*switch)
        return playbake.simulate(), len(ticks)


def compare(shortcut):
    """Checks that a shortcut changes nothing. Returns the result, and the ticks with it and without."""
    quick, quick_ticks = simulate()
    full, full_ticks = simulate(SWITCHES[shortcut])
    assert quick.warnings == full.warnings
    assert [(e.kind, e.object, e.other) for e in quick.events] == [
        (e.kind, e.object, e.other) for e in full.events
    ]
    assert np.array([e.frame for e in quick.events]) == near([e.frame for e in full.events], 0.01)
    for name, track in full.tracks.items():
        assert np.abs(quick.tracks[name].locations - track.locations).max() < 1e-3
        assert np.abs(quick.tracks[name].rotations - track.rotations).max() < 1e-3
    return quick, quick_ticks, full_ticks


def seeker(at, goal, name="Person", **settings):
    return person(at, name, **{"control": "TARGET", "target": goal, "speed": 2, "turn_rate": 5} | settings)


def drivers_among_boxes(random):
    for vertex in floor(size=40, cuts=20).data.vertices:
        vertex.co.z = random.uniform(-0.3, 0)
    for _ in range(12):
        size = (*random.uniform(0.5, 3, 2), random.choice([0.3, 0.5, 4]))
        box(
            "Box", (*random.uniform(2, 6, 2) * random.choice([-1, 1], 2), 0), size
        ).rotation_euler.z = random.random()
    for number in range(2):
        obj = person() if number else behave(box("Cart", (0, 0, 0.3), (0.8, 1.5, 0.6)), "WALKER")
        behave(obj, speed=random.uniform(2, 4), steer=random.uniform(-0.3, 0.3))
        obj.rotation_euler.z = random.uniform(0, math.tau)


@pytest.mark.parametrize("shortcut", ["open ground", "scalar"])
def test_a_walk_among_boxes_is_the_same_without(shortcut, random, scene):
    scene.frame_end = 72
    drivers_among_boxes(random)
    compare(shortcut)


@pytest.mark.parametrize("thick", [1, 0.05], ids=["solid", "open"])
@pytest.mark.parametrize("sign", [1, -1], ids=["up", "down"])
def test_a_walk_on_stairs_is_the_same_without_open_ground(sign, thick, random, scene, monkeypatch):
    scene.frame_end = 72
    rise, going, gap = random.uniform((0.12, 0.24, -0.03), (0.25, 0.5, 0.03))
    box("Landing", (0, -0.5, -0.5), (8, 2, 1))
    for step in range(1, 16):
        box("Tread", (0, 0.5 + going * (step - 0.5), sign * rise * step - thick / 2), (8, going - gap, thick))
    obj = behave(person(), speed=random.uniform(0.7, 1.2), steer=random.uniform(-0.05, 0.05))
    obj.data.transform(Matrix.Translation((*random.uniform(-0.05, 0.05, 2), 0)))
    obj.rotation_euler.z = random.uniform(-0.4, 0.4)
    result, ticks, _ = compare("open ground")
    assert sign * result.tracks[obj.name].locations[-1, 2] > 2 * rise

    attempts = []
    attempt = Crowd._attempt
    monkeypatch.setattr(Crowd, "_attempt", lambda *args, **more: attempts.append(1) or attempt(*args, **more))
    playbake.simulate()
    assert len(attempts) < 0.75 * ticks


def test_a_run_down_stairs_keeps_its_keys_between_frames(scene, monkeypatch):
    scene.render.fps, scene.frame_end = 12, 18
    box("Landing", (0, -4, -0.5), (8, 10, 1))
    for step in range(1, 30):
        box("Tread", (0, 1 + 0.3 * (step - 0.5), -0.15 * step - 0.5), (8, 0.3, 1))
    obj = person(speed=6)

    def frames():
        playbake.bake()
        return {round(key.co.x, 2) for curve in curves(obj) for key in curve.keyframe_points}

    quick = frames()
    monkeypatch.setattr(*SWITCHES["open ground"][0])
    assert {frame for frame in frames() if frame % 1} - quick == set()
    assert any(frame % 1 for frame in quick)


def test_pairs_on_plain_floats_agree_with_a_batch(random, monkeypatch):
    def placed(yaw, corners):
        return gjk.Placement(yaw_matrices(yaw) * half_size[:, None], corners, np.ones(len(yaw)))

    count = 300
    half_size = random.uniform(0.1, 3, (count, 3))
    half_size[::2, :2] = 0
    yaw = random.uniform(0, math.tau, count)
    corners = random.normal(0, 2, (count, 3, 3)) + random.normal(0, 4, (count, 1, 3))
    start = placed(yaw, corners)
    end = placed(yaw + random.normal(0, 0.05, count), corners - corners.mean(axis=1, keepdims=True) * 0.7)

    def answers(size):
        batches = np.arange(count).reshape(-1, size)
        offset = np.concatenate([narrow_phase.nearest(start.take(rows))[0] for rows in batches])
        distance = np.linalg.norm(offset, axis=1)
        normal = offset / np.maximum(distance, 1e-9)[:, None]
        apart = [rows[distance[rows] > 1.01] for rows in batches]
        hits = [
            narrow_phase.time_of_impact(start.take(r), end.take(r), normal[r])[0] for r in apart if len(r)
        ]
        return offset, np.minimum(np.concatenate(hits), 2)

    offset, fraction = answers(1)
    batch_offset, batch_fraction = answers(count)
    assert offset == near(batch_offset, 1e-6) and fraction == near(batch_fraction, 1e-4)
    assert 20 < np.count_nonzero(fraction <= 1) < len(fraction) - 20


def ground_moves(walker, goal, frame):
    key(bpy.data.objects["Floor"], "location", {frame: (0, 0, 0), frame + 20: (1, 0, 1)})


def obstacle_comes(walker, goal, frame):
    key(box("Bus", size=(1, 6, 4)), "location", {frame - 30: (-9, 2, 0), frame + 10: (2, 2, 0)})


def ground_goes(walker, goal, frame):
    ground = behave(bpy.data.objects["Floor"], health=1)
    floor("Cellar", z=-2)
    rocket(at=(30, 0, 5), target=ground, frame_start=frame - 20, hit_frame=frame)


def goal_moves(walker, goal, frame):
    key(goal, "location", {frame: tuple(goal.location), frame + 20: (3, 3, 0)})


def goal_jumps(walker, goal, frame):
    key(goal, "location", {1: tuple(goal.location), frame: (3, 3, 0)}, "CONSTANT")


def goal_appears(walker, goal, frame):
    behave(walker, target=person((4, 0, 0), "Ghost", throttle=0, frame_start=frame, hide_before_start=True))


def input_is_keyed(walker, goal, frame):
    key(behave(walker, control="DRIVE"), "playbake.walker.throttle", {1: 0, frame: 1}, "CONSTANT")


def gravity_turns(walker, goal, frame):
    key(bpy.context.scene, "gravity", {1: (0, 0, -9.81), frame: (0, 0, 9.81)}, "CONSTANT")


def wait_ends(walker, goal, frame):
    goal.playbake.mark.wait = frame / 24 - 1
    behave(walker, control="ROUTE", route=collection("Route", goal, empty("Home")))


def jump_is_due(walker, goal, frame):
    landing = mark("Landing", (0, 4, 0), frame + 20)
    landing.playbake.mark.use_jump = True
    goal.playbake.mark.wait = frame / 24 - 2
    behave(walker, control="ROUTE", route=collection("Route", goal, landing))


def neighbor_starts(walker, goal, frame):
    behave(walker, personal_space=0.8)
    seeker((0, 0, 0), goal, "Neighbor", personal_space=0.8, frame_start=frame)


@pytest.mark.parametrize(
    "waker",
    [
        *(ground_moves, obstacle_comes, ground_goes, goal_moves, goal_jumps, goal_appears, input_is_keyed),
        *(gravity_turns, wait_ends, jump_is_due, neighbor_starts),
    ],
)
def test_a_sleeping_walker_wakes_in_time(waker, random, scene):
    frame = int(random.integers(100, 130))
    scene.frame_end = frame + 30
    floor()
    goal = empty("Goal", (random.uniform(-0.5, 0.5), 2, 0))
    walker = seeker(
        (0, 0, 0), goal, use_pathfinding=bool(random.integers(2)), acceleration=random.choice([0, 6])
    )
    waker(walker, goal, frame)
    result, quick_ticks, full_ticks = compare("sleep")
    locations = result.tracks[walker.name].locations
    assert quick_ticks < full_ticks - 20
    assert waker is neighbor_starts or np.linalg.norm(locations[-1] - locations[frame - 30]) > 0.1


@pytest.mark.parametrize("place", ["floor", "edge of a step", "planet", "crowd"])
def test_a_longer_scene_takes_no_more_ticks_once_all_have_arrived(place, scene):
    if place == "planet":
        seeker((0, 0, 5), empty("Goal", (0, 3, 4)), planet=sphere("World", radius=5))
    else:
        floor()
        goal = empty("Goal", (0, 3, 0))
        for number in range(4 if place == "crowd" else 1):
            seeker((number, 0, 0), goal, use_pathfinding=True, personal_space=0.6)
        if place == "edge of a step":
            box("Step", (0, 3.6, 0), (4, 2, 0.4))
    ticks = []
    for scene.frame_end in 250, 2500:
        ticks.append(simulate()[1])
    assert ticks[0] == ticks[1] < 300


def shoot(victim, frame):
    rocket(at=(victim.location.x, 5, 40), target=behave(victim, health=1), hit_frame=frame)


def test_a_crowd_that_is_shot_walks_on_as_if_it_had_started_over(random, scene):
    scene.frame_end = 110
    floor()
    fence((-2, 3), (2, 3))
    goal = empty("Goal", (0, 7, 0))
    crowd = [
        seeker((number - 2, random.uniform(-1, 0), 0), goal, personal_space=0.8, use_pathfinding=True)
        for number in range(4)
    ]
    behave(crowd[1], acceleration=4, turn_radius=1)
    behave(
        crowd[2],
        control="ROUTE",
        route=collection("Route", mark("A", (-4, 2, 0), 50), mark("B", (0, 8, 0), 100)),
    )
    seeker((0, -3, 0), crowd[0], "Peer", personal_space=0.8)
    seeker((0, -4, 0), crowd[3], "Follower")
    for victim in random.permutation(4)[:2]:
        shoot(crowd[victim], int(random.integers(40, 90)))
    result, quick_ticks, full_ticks = compare("resume")
    assert len(events(result, "DESTROY")) == 2 and quick_ticks < 0.8 * full_ticks


def test_a_walker_resumes_when_a_wall_in_its_path_is_destroyed(random, scene):
    scene.frame_end = 100
    floor(size=20)
    wall = box("Wall", (0, 3, 1), (random.choice([5, 30]), 0.3, 2))
    seeker((0, 0, 0), empty("Goal", (0, 6, 0)), use_pathfinding=True)
    person((1, 0, 0), "Driver", speed=2)
    shoot(wall, int(random.integers(30, 70)))
    assert events(compare("resume")[0], "DESTROY")


@pytest.mark.parametrize("jostle", [False, True])
def test_five_who_are_shot_in_turn_walk_again_only_from_each_death_that_matters(jostle, scene):
    scene.frame_end = 149
    floor()
    deaths = range(70, 140, 15)
    for number, frame in enumerate(deaths):
        x = number * (0.7 if jostle else 3)
        shoot(seeker((x, 0, 0), empty("Goal", (0.8 * x, 30, 0)), personal_space=0.8), frame)
    result, ticks = simulate()
    # The last death leaves nobody to walk otherwise, and a checkpoint can be 8 ticks old.
    again = sum((149 - frame) * 30 / 24 + 8 for frame in deaths[:-1]) if jostle else 0
    assert len(events(result, "DESTROY")) == 5 and ticks <= 185 + again


def test_a_pen_is_searched_once_however_its_goal_moves_inside_it(scene, monkeypatch):
    scene.frame_end = 300
    floor(size=30)
    fence((-4, 3), (4, 3), (4, 7), (-4, 7), (-4, 3))
    goal = key(empty("Goal"), "location", {1: (-3, 5, 0), 100: (3, 5, 0), 101: (0, 9, 0)})
    seeker((0, 0, 0), goal, use_pathfinding=True)
    floods = []
    search_to = RouteMap._search_to
    monkeypatch.setattr(RouteMap, "_search_to", lambda *args: floods.append(args) or search_to(*args))
    result = playbake.simulate()
    assert one(result, "ARRIVE").frame > 101 and not result.warnings
    assert sum(search.is_exhausted for *_, search in floods) == 1
