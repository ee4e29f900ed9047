import math
import re
from random import Random

import bpy
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree

import playbake
from support import *

AXES = {"X": (1, 0, 0), "Y": (0, 1, 0), "Z": (0, 0, 1), "-X": (-1, 0, 0), "-Y": (0, -1, 0), "-Z": (0, 0, -1)}


def weaving(t):
    return np.array([40, 15 * math.sin(1.2 * t), 10 + 3 * math.cos(2 * t)])


def missile(target, name="Missile", at=(0, 0, 0), **settings):
    return behave(empty(name, at), "MISSILE", target=target, **settings)


def at_the_jet(jet=None, **settings):
    rocket = missile(
        follow(jet or empty("Jet"), weaving),
        **({"hit_frame": 73, "launch_speed": math.hypot(10, 15)} | settings),
    )
    rocket.rotation_euler.x = math.atan2(15, 10)
    return rocket


def test_hits_the_weaving_jet_on_the_named_frame():
    rocket = at_the_jet()
    result = playbake.bake()
    assert (one(result, "HIT").frame, one(result, "HIT").other, result.warnings) == (73, "Jet", [])
    assert where(rocket, 73) == near(weaving(3))
    assert accelerations(result.tracks["Missile"]) == near([(8.889, -8.142, -7.138)] * 71, 2e-3)
    assert not is_gone(rocket, 73)
    assert is_gone(rocket, 74)


def test_first_touch_of_a_solid_jet_falls_on_the_named_frame():
    jet = box("Jet", size=6)
    rocket = at_the_jet(jet)
    assert one(playbake.bake(), "HIT").frame == near(73, 0.01)
    assert np.abs(where(rocket, 73) - where(jet, 73)).max() == near(3)
    assert np.abs(where(rocket, 72.9) - where(jet, 72.9)).max() > 3


def test_a_hit_on_the_last_frame_of_the_scene(scene):
    scene.frame_end = 73
    at_the_jet(box("Jet", size=6))
    assert one(playbake.bake(), "HIT").frame == 73


def test_a_hit_after_the_scene_ends_says_so(scene):
    scene.frame_end = 50
    rocket = at_the_jet()
    assert "scene ends" in one(playbake.bake(), "MISS").reason
    assert where(rocket, 49) == near(np.array([0, 20, 30]) + 2 * np.array([8.889, -8.142, -7.138]), 5e-3)


@pytest.mark.parametrize("nose", AXES)
def test_leaves_along_its_nose_and_keeps_it_on_the_velocity(nose):
    rocket = missile(empty("Mark", (20, 25, 10)), forward_axis=nose)
    playbake.bake()
    launch = 10 * np.array(AXES[nose])
    acceleration = (np.array([20, 25, 10]) - 2 * launch) / 2
    assert where(rocket, 25) == near(launch + acceleration / 2)
    for frame in 1, 7, 30, 49:
        assert (
            degrees_between(axis(rocket, frame, AXES[nose]), launch + acceleration * (frame - 1) / 24) < 0.01
        )


def test_a_level_turn_has_no_roll():
    rocket = missile(empty("Mark", (-20, -5, 0)), guidance="PURSUIT")
    playbake.bake()
    assert np.array([axis(rocket, frame, (0, 0, 1)) for frame in range(1, 25, 4)]) == near([(0, 0, 1)] * 6)


def test_nose_and_top_never_share_a_line():
    shared = empty("Thing").playbake
    for nose in AXES:
        for top in AXES:
            shared.forward_axis = nose
            assert shared.up_axis[-1] != nose[-1]
            shared.up_axis = top
            assert shared.forward_axis[-1] != top[-1]


def test_with_no_target_it_flies_straight_and_warns():
    rocket = missile(None)
    (warning,) = playbake.bake().warnings
    assert "no target" in warning
    assert where(rocket, 49) == near((0, 20, 0))
    assert is_gone(rocket, 122)


def test_timed_without_foresight_follows_the_law():
    at_the_jet(foresight=0, on_hit="PASS")
    position, velocity, expected = np.zeros(3), np.array([0.0, 10, 15]), []
    for tick in range(72 * 200):
        t = tick / 4800
        if tick % 200 == 0:
            expected.append(position)
        push = 2 * (weaving(t) - position - velocity * (3 - t)) / (3 - t) ** 2
        velocity = velocity + push * min(1, 100 / np.linalg.norm(push)) / 4800
        position = position + velocity / 4800
    assert playbake.simulate().tracks["Missile"].locations[:72] == near(expected, 0.05)


def test_pursuit_without_foresight_follows_the_law_and_misses():
    mark = np.array([7.5, 15 * math.cos(math.radians(30)), 0])
    missile(empty("Mark", mark), guidance="PURSUIT", foresight=0)
    position, heading, expected = np.zeros(3), math.pi / 2, []
    for tick in range(120 * 100):
        if tick % 100 == 0:
            expected.append(position)
        heading += math.remainder(math.atan2(*(mark - position)[1::-1]) - heading, math.tau) / 2400
        position = position + np.array([math.cos(heading), math.sin(heading), 0]) * 20 / 2400
    result = playbake.simulate()
    assert result.tracks["Missile"].locations[:120] == near(expected, 0.05)
    miss, gap = one(result, "MISS"), np.linalg.norm(expected - mark, axis=1).min()
    assert np.linalg.norm(miss.point - mark) == near(gap, 0.05)
    assert gap > 2
    assert f"{np.linalg.norm(miss.point - mark):.1f} m" in miss.reason
    assert "Foresight" in miss.reason


@pytest.mark.parametrize("foresight", [0, 10])
def test_pursuit_does_not_depend_on_the_frame_rate(foresight):
    places = []
    for fps in 24, 25, 60:
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.context.scene.render.fps = fps
        rocket = missile(
            drift(empty("Jet", (-30, 60, 5)), (12, 0, 0)), guidance="PURSUIT", foresight=foresight
        )
        playbake.bake()
        places.append(where(rocket, 1 + 2 * fps))
    assert np.ptp(places, axis=0).max() < 0.01


@pytest.mark.parametrize("place", [(0, -10, 0), (2, 0, 0), (1, 2, 0), (0, -0.5, 0), (0, 0, 7.9)])
def test_pursuit_comes_round(place):
    missile(empty("Mark", place), guidance="PURSUIT")
    result = playbake.simulate()
    assert one(result, "HIT").other == "Mark"
    assert np.linalg.norm(accelerations(result.tracks["Missile"])[:-1], axis=1).max() < 100.1


def test_pursuit_meets_a_target_that_comes_head_on():
    missile(drift(empty("Jet", (0, 250, 0)), (0, -35, 0)), guidance="PURSUIT")
    assert one(playbake.simulate(), "HIT").frame == near(1 + 24 * 250 / 55, 0.01)


def test_pursuit_that_runs_out_of_time_says_so():
    missile(empty("Mark", (0, 150, 0)), guidance="PURSUIT")
    reason = one(playbake.simulate(), "MISS").reason
    assert "50.0 m" in reason
    assert "Lifetime" in reason


def test_is_told_the_acceleration_that_it_needed():
    rocket = missile(empty("Mark", (0, 90, 0)), launch_speed=0, max_acceleration=20)
    result = playbake.simulate()
    assert "45.0 m/s²" in result.warnings[0]
    assert one(result, "HIT").frame == near(1 + 24 * (2 + 50 / 40), 0.01)
    behave(rocket, max_acceleration=45)
    assert one(playbake.simulate(), "HIT").frame == 49


@pytest.mark.parametrize("foresight", [10, 1])
def test_the_acceleration_that_a_miss_names_is_enough(foresight):
    rocket = at_the_jet(box("Jet"), max_acceleration=5, foresight=foresight)
    needed = re.search(r"needs ([\d.]+) m/s²", one(playbake.simulate(), "MISS").reason)[1]
    behave(rocket, max_acceleration=float(needed))
    assert one(playbake.simulate(), "HIT").frame == near(73, 0.01)


def test_a_launch_that_carries_it_in_early_is_the_hit():
    missile(box("Crate", (0, 10, 0), 2), launch_speed=50)
    result = playbake.simulate()
    assert one(result, "HIT").frame < 10
    assert result.warnings[0].endswith("lower Launch Speed")


def test_lifetime_never_cuts_a_timed_flight_short():
    missile(empty("Mark", (0, 90, 0)), flight_time=8, lifetime=1)
    assert one(playbake.simulate(), "HIT").frame == 193


def test_spring_overshoots_and_settles():
    rocket = missile(
        empty("Far", (-1e5, 1e5, 0)),
        guidance="PURSUIT",
        speed=1,
        facing="TARGET",
        spring=1,
        spring_damping=0.2,
    )
    playbake.bake()
    yaws = [degrees_between(axis(rocket, frame), (0, 1, 0)) for frame in range(1, 121)]
    assert (max(yaws), yaws[-1]) == (near(68.7, 0.1), near(45, 0.2))


def test_faces_the_target_until_it_has_passed():
    mark = np.array([3, 30, 0])
    rocket = missile(empty("Mark", mark), aim_offset=(-3, 0, 0), facing="TARGET")
    miss = one(playbake.bake(), "MISS")
    assert "3.0 m" in miss.reason
    assert "Aim Offset" in miss.reason
    assert degrees_between(axis(rocket, 40), mark - where(rocket, 40)) < 0.1
    assert axis(rocket, 70) == near((0, 1, 0))
    assert turns(rocket, range(2, 70)).max() < 25


def test_short_foresight_follows_a_dodge_and_still_hits():
    jet = key(empty("Jet"), "location", {37: (0, 60, 0), 49: (8, 60, 3)}, "BEZIER")
    rocket = missile(jet, foresight=0.75, flight_time=3)
    assert one(playbake.bake(), "HIT").frame == 73
    assert path(rocket, range(1, 20))[:, ::2] == near(0)
    assert where(rocket, 40)[0] > 0.5


@pytest.mark.parametrize("guidance", ["TIMED", "PURSUIT"])
def test_weave_sways_by_its_size_and_still_hits(guidance):
    rocket = missile(empty("Mark", (0, 80, 0)), guidance=guidance, flight_time=4, weave=1.5)
    result = playbake.simulate()
    sway = np.linalg.norm(result.tracks["Missile"].locations[:, ::2], axis=1)
    assert (one(result, "HIT").frame, sway.max(), sway[1]) == (near(97, 0.01), near(1.5, 0.02), near(0, 0.01))
    behave(rocket, seed=1)
    assert (
        np.abs(playbake.simulate().tracks["Missile"].locations - result.tracks["Missile"].locations).max()
        > 0.3
    )


def test_aims_at_the_rim_of_a_ring():
    bpy.ops.mesh.primitive_torus_add(location=(0, 30, 0), rotation=(math.pi / 2, 0, 0), major_radius=3)
    missile(bpy.context.object)
    assert one(playbake.simulate(), "HIT").frame == 49


def test_aims_at_the_middle_of_a_model_whose_origin_is_elsewhere():
    root = empty("Model", (10, 30, 0))
    box("Body", (0, 0, 8), parent=root)
    missile(root)
    hit = one(playbake.simulate(), "HIT")
    assert (hit.other, hit.frame, hit.point) == ("Model", 49, near((10, 30, 8), 0.51))


def test_hits_a_bone_and_sticks_to_it():
    bones = key(rig(at=(5, 30, 0)), 'pose.bones["Hand"].location', {1: (0, 0, 0), 100: (4, 0, 2)})
    box("Skin", (0, 0, 1), 8, parent=bones)
    rocket = missile(bones, subtarget="Hand", on_hit="STICK")
    assert one(playbake.bake(), "HIT").frame == 49
    assert where(rocket, 100) == near((9, 30, 3))


def test_starting_inside_its_target_it_must_leave_first():
    missile(box("Ship", size=4), launch_speed=20)
    assert one(playbake.simulate(), "HIT").frame == near(49, 0.01)


def test_an_obstacle_is_named_and_can_be_passed():
    rocket = missile(box("Crate", (0, 30, 0)))
    box("Rock", (0, 15, 0))
    result = playbake.simulate()
    assert one(result, "HIT").other == "Rock"
    assert "Rock" in one(result, "MISS").reason
    behave(rocket, on_hit="PASS")
    assert [(event.other, event.frame == 49) for event in playbake.simulate().events] == [
        ("Rock", False),
        ("Crate", True),
    ]


def test_baking_a_missile_takes_in_the_walker_that_it_aims_at():
    floor()
    walker = behave(box("Walker", (10, 0, 0.5)), "WALKER", steer=0.3)
    rocket = missile(walker, at=(0, 0, 9))
    result = playbake.bake([rocket])
    assert one(result, "HIT").frame == near(49, 0.01)
    assert np.abs(matrix(walker, 49).inverted() @ Vector(where(rocket, 49))).max() == near(0.5)
    assert "Walker" in result.warnings[0]
    assert playbake.clear([rocket]) == ["Missile", "Walker"]


def test_a_missile_hits_another():
    first = behave(box("First"), "MISSILE", target=empty("Mark", (30, 60, 0)), flight_time=4)
    second = missile(first, "Second", (40, 0, 0))
    assert one(playbake.bake(), "HIT", "Second").frame == near(49, 0.01)
    assert np.abs(matrix(first, 49).inverted() @ Vector(where(second, 49))).max() == near(0.5)


def test_flights_that_need_each_other_are_refused():
    first = missile(None, "First")
    first.playbake.target = missile(first, "Second", (9, 0, 0))
    with pytest.raises(playbake.PlaybakeError, match="First and Second"):
        playbake.simulate()


def least_distance(track, obstacles):
    graph = bpy.context.evaluated_depsgraph_get()
    trees = [(BVHTree.FromObject(obj, graph), obj.matrix_world.inverted()) for obj in obstacles]
    return min(tree.find_nearest(inverse @ Vector(p))[3] for p in track.locations for tree, inverse in trees)


def test_goes_round_a_rock_dead_ahead():
    rock = sphere("Rock", (0, 30, 0), 6)
    missile(empty("Mark", (0, 60, 0)), flight_time=3, clearance=1)
    result = playbake.simulate()
    track = result.tracks["Missile"]
    assert ([(event.other, event.frame) for event in result.events], result.warnings) == ([("Mark", 73)], [])
    assert 0.999 < least_distance(track, [rock]) < 2
    assert np.linalg.norm(accelerations(track), axis=1).max() < 100


def test_clearance_gives_way_where_the_ends_leave_no_room():
    floor()
    box("Hut", (0, 30, 2), (30, 4, 4))
    missile(box("Tank", (0, 60, 0.5)), at=(0, 0, 0.3), flight_time=3, clearance=2)
    result = playbake.simulate()
    assert [(event.other, event.frame) for event in result.events] == [("Tank", 73)]


def test_a_missile_finds_the_same_way_through_rocks_alone_as_among_many(scene, random):
    scene.frame_end, ship = 80, box("Ship", (0, 60, 0), 3)
    for at in random.uniform((-12, 15, -8), (12, 45, 8), (25, 3)):
        sphere("Rock", at, 2, 2)
    starts = random.uniform((-12, 0, -6), (12, 0, 6), (10, 3))
    rockets = [
        behave(box("Rocket", at, 0.3), "MISSILE", target=ship, clearance=1, flight_time=3) for at in starts
    ]
    together = playbake.simulate()
    assert [hit.other for hit in events(together, "HIT")] == ["Ship"] * 10
    for obj in rockets[:4]:
        alone = playbake.simulate([obj]).tracks[obj.name]
        assert alone.locations == near(together.tracks[obj.name].locations)


@pytest.mark.parametrize("wide", [3, 4, 5, 6])
def test_of_equal_ways_round_it_takes_that_to_its_right(wide):
    box("Tower", (0, 33 + wide, 5), (wide, 2, 40))
    rocket(target=box("Ship", (0, 70, 5)), clearance=1, flight_time=3)
    x, _, z = playbake.simulate().tracks["Rocket"].locations[45]
    assert (x > 1, z) == (True, near(5))


def test_clearance_keeps_it_off_the_jet_that_it_has_left():
    jet = box("Jet", size=(4, 30, 0.6))
    missile(box("Ship", (0, 80, 20)), at=(1, 0, -1), clearance=1, max_acceleration=200).parent = jet
    assert [(event.other, event.frame) for event in playbake.simulate().events] == [("Ship", 49)]
    behave(jet.children[0], clearance=0)
    assert "Launch Speed" in one(playbake.simulate(), "MISS").reason


def test_no_way_round_names_what_is_in_the_way():
    box("Hangar", size=20)
    missile(empty("Mark", (0, 60, 0)), clearance=1)
    assert "Hangar" in one(playbake.simulate(), "MISS").reason


@pytest.mark.parametrize("seed", range(2))
def test_a_salvo_finds_its_way_through_an_asteroid_field(seed):
    random = Random(seed)
    rocks = [
        sphere(
            "Rock",
            (random.uniform(-18, 18), random.uniform(25, 75), random.uniform(-12, 12)),
            random.uniform(1.5, 4),
            2,
        )
        for _ in range(30)
    ]
    ship = key(box("Ship", size=(3, 8, 2)), "location", {40: (0, 100, 0), 97: (12, 104, 5)}, "BEZIER")
    for number in range(8):
        rocket = behave(
            box(f"Missile {number}", size=(0.2, 1, 0.2)),
            "MISSILE",
            target=ship,
            hit_frame=97,
            clearance=1,
            weave=0.5,
            seed=number,
        )
        rocket.rotation_euler = random.uniform(-0.5, 0.5), 0, random.uniform(-0.5, 0.5)
    result = playbake.simulate()
    assert ([(event.other, event.frame) for event in result.events], result.warnings) == (
        [("Ship", 97)] * 8,
        [],
    )
    for track in result.tracks.values():
        assert least_distance(track, rocks) > 1.1
        assert np.linalg.norm(accelerations(track), axis=1).max() < 100


@pytest.mark.parametrize("seed", range(4))
def test_random_missiles_hit_within_their_limit_and_never_flip(seed):
    random = Random(seed)

    def spot(size):
        return np.array([random.uniform(-size, size) for _ in range(3)])

    jet = key(
        box("Jet", size=2) if seed % 2 else empty("Jet"),
        "location",
        {f: spot(8) for f in (1, 60, 120, 180, 250)},
        "BEZIER",
    )
    key(jet, "rotation_euler", {1: spot(1), 250: spot(3)})
    for number in range(25):
        offset = spot(1)
        rocket = behave(
            box(f"{number:02}", offset / np.linalg.norm(offset) * random.uniform(35, 50), 0.3),
            "MISSILE",
            target=jet,
        )
        rocket.rotation_euler, rocket.rotation_mode = spot(3), random.choice(["XYZ", "ZXY", "QUATERNION"])
        behave(
            rocket, guidance=random.choice(["TIMED", "PURSUIT"]), foresight=random.choice([1, 10]), lifetime=9
        )
        behave(rocket, max_acceleration=random.uniform(80, 150), weave=random.choice([0, 1]), seed=number)
        behave(
            rocket,
            flight_time=random.uniform(2, 3),
            frame_start=random.randint(1, 20),
            forward_axis=random.choice(list(AXES)),
        )
    result = playbake.simulate()
    assert sorted(event.object for event in events(result, "HIT")) == sorted(result.tracks)
    for name, track in result.tracks.items():
        shared = bpy.data.objects[name].playbake
        assert (
            np.linalg.norm(accelerations(track)[:-1], axis=1).max() < shared.missile.max_acceleration * 1.001
        )
        assert (np.einsum("ij,ij->i", track.rotations[1:], track.rotations[:-1]) > 0.5).all()
        if shared.missile.guidance == "TIMED":
            assert one(result, "HIT", name).frame == near(
                shared.frame_start + 24 * shared.missile.flight_time, 0.01
            )


def test_results_do_not_depend_on_who_shares_a_batch():
    jet = follow(box("Jet", size=3), weaving)
    kinds = [
        {},
        {"weave": 1},
        {"foresight": 0.5},
        {"guidance": "PURSUIT"},
        {"guidance": "PURSUIT", "spring": 2},
    ]
    rockets = [missile(jet, f"M{n}", (0, n, 0), flight_time=2 + n / 7, **kinds[n % 5]) for n in range(10)]
    together = playbake.simulate()
    for rocket in rockets:
        alone = playbake.simulate([rocket]).tracks[rocket.name]
        assert alone.locations == near(together.tracks[rocket.name].locations, 1e-8)
        assert alone.rotations == near(together.tracks[rocket.name].rotations, 1e-8)


def test_contacts_do_not_depend_on_the_size_of_the_batch():
    random, jet = Random(4), follow(box("Jet", size=3), weaving)
    for number in range(40):
        sphere(f"Rock {number}", [random.uniform(*side) for side in ((8, 34), (-6, 16), (0, 16))], 0.7, 2)
    for number in range(150):
        turn = [random.uniform(-1, 1) for _ in "xyz"]
        rocket = box(f"M{number}", (0, random.uniform(-9, 9), 0), (0.2, 1, 0.3), rotation_euler=turn)
        behave(rocket, "MISSILE", target=jet, flight_time=random.uniform(2, 4))
    together = playbake.simulate()
    assert {event.other[:3] for event in events(together, "HIT")} == {"Jet", "Roc"}
    for name in list(together.tracks)[::10]:
        alone, shared = one(playbake.simulate([bpy.data.objects[name]]), "HIT"), one(together, "HIT", name)
        assert (alone.other, alone.frame, alone.point) == (
            shared.other,
            near(shared.frame, 1e-4),
            near(shared.point),
        )


def test_an_obstacle_counts_only_on_the_path_that_arrives_on_time():
    """On its way to the wall's center, it would be at the gate on frame 33. It is there on 44."""
    wall = box("Wall", (0, 30, 0), (20, 20, 20))
    rocket = behave(empty("Missile"), "MISSILE", target=wall, hit_frame=49)
    key(box("Gate", size=(4, 0.2, 4)), "location", {1: (0, 18, 0), 42: (0, 18, 50)}, "CONSTANT")
    hit = one(playbake.bake([rocket]), "HIT")
    assert (hit.other, hit.frame, where(rocket, 49)) == ("Wall", 49, near((0, 20, 0)))


@pytest.mark.parametrize("offset", [(3, 0, 0), (-12, 0, 4)])
def test_an_aim_offset_on_a_broad_target_counts_once(offset):
    rocket = behave(empty("Rocket"), "MISSILE", target=box("Hull", (0, 80, 0), (60, 2, 20)), hit_frame=50)
    behave(rocket, aim_offset=offset)
    hit = one(playbake.simulate(), "HIT")
    assert (hit.frame, hit.point[::2]) == (near(50, 0.01), pytest.approx(offset[::2], rel=0.04, abs=1e-3))


def test_a_missile_that_cannot_turn_at_all_flies_straight_into_the_wall():
    box("Wall", (0, 15, 5), (6, 1, 6))
    rocket(target=empty("Goal", (0, 30, 5)), clearance=2, max_acceleration=0)
    assert one(playbake.simulate(), "HIT").other == "Wall"
