import math

import bpy
import numpy as np
import pytest

import playbake
from support import *


def turret(target=None, at=(0, 0, 1), name="Turret", **settings):
    return behave(empty(name, at), "TURRET", target=target, **settings)


def bearing(degrees, distance=10, z=1):
    """A place so many degrees to the left of +Y."""
    return -distance * math.sin(math.radians(degrees)), distance * math.cos(math.radians(degrees)), z


def yaws(obj, frames):
    return np.degrees(np.unwrap([math.atan2(-x, y) for x, y, _ in (axis(obj, frame) for frame in frames)]))


def shots():
    return [obj for obj in bpy.data.objects if obj.playbake.is_generated and not obj.parent]


@pytest.mark.parametrize("z", [1, 0])
def test_runner(z):
    floor()
    turret(drift(empty("Runner", (-12, 10, z)), (6, 0, 0)), (0, 0, z), use_fixed_view=True)
    box("Screen", (0, 5, 2), (2.1, 0.001, 4))
    result = playbake.bake()
    assert frames_of(result, "SPOT") == near([25.9, 57.4], 0.48)
    assert frames_of(result, "LOSE") == near([40.6, 72.1], 0.48)
    assert frames_of(result, "FIRE") == near([25.9, 37.9, 57.4, 69.4], 0.48)
    assert [event.reason for event in events(result, "LOSE")] == ["behind Screen", "out of view"]


def test_never_fires_sooner_after_a_break():
    turret(drift(empty("Runner", (-12, 10, 1)), (6, 0, 0)), use_fixed_view=True, fire_rate=0.6)
    box("Screen", (0, 5, 2), (2.1, 0.001, 4))
    assert np.diff(frames_of(playbake.simulate(), "FIRE")) == near([40], 1e-4)


@pytest.mark.parametrize("fps", [24, 30])
def test_exact_fire_rate(scene, fps):
    scene.render.fps, scene.frame_end = fps, 1 + 10 * fps
    turret(empty("Mark", bearing(0)), fire_rate=7)
    assert frames_of(playbake.simulate(), "FIRE") == near(1 + np.arange(70) * fps / 7, 1e-4)


def test_turns_at_its_rate_and_never_tilts():
    gun = turret(empty("Mark", (4, 10, 3)))
    playbake.bake()
    assert yaws(gun, [7])[0] + 21.8 == near(6.25, 0.02)
    assert axis(gun, 50, (0, 0, 1)) == near((0, 0, 1))
    assert {curve.data_path for curve in curves(gun)} == {"rotation_euler"}


def test_the_cone_turns_with_the_aim():
    turret(follow(empty("Mark"), lambda t: bearing(40 * t), 250))
    assert [event.kind for event in playbake.simulate().events if event.kind != "FIRE"] == ["SPOT"]


def test_goes_the_long_way_round_its_limits():
    mark = key(empty("Mark"), "location", {1: bearing(140), 100: bearing(-140)}, "CONSTANT")
    gun = turret(mark, fov=math.tau, yaw_min=math.radians(-150), yaw_max=math.radians(150))
    playbake.bake()
    turned = yaws(gun, range(99, 200))
    assert (turned[0], turned[-1]) == (near(140, 0.01), near(-140, 0.01))
    behave(gun, yaw_min=-math.pi, yaw_max=math.pi)
    playbake.bake()
    assert yaws(gun, range(99, 200))[-1] == near(220, 0.01)


def test_takes_the_nearest_that_it_can_turn_to_and_keeps_it():
    nearer = key(empty("Late"), "location", {1: bearing(0, 30), 50: bearing(0, 2)})
    marks = collection(
        "Marks",
        empty("Behind", bearing(170, 3)),
        empty("Next", bearing(20, 8)),
        empty("Far", bearing(-9, 12)),
        nearer,
    )
    turret(target_collection=marks, fov=math.tau, yaw_min=-1, yaw_max=1)
    assert one(playbake.simulate(), "SPOT").other == "Next"


def test_does_not_see_through_the_corner_where_two_cubes_meet():
    turret(empty("Mark", (6, 6, 1)), fov=math.tau)
    box("A", (2.5, 3.5, 1))
    box("B", (3.5, 2.5, 1))
    result = playbake.simulate()
    assert not result.events
    assert "behind" in result.warnings[0]


@pytest.mark.parametrize(
    ("place", "cause"), [(bearing(0, 20), "Range to 20.0 m"), (bearing(90), "out of view")]
)
def test_says_why_it_never_sees(place, cause):
    turret(empty("Mark", place))
    (warning,) = playbake.simulate().warnings
    assert cause in warning


def test_a_walker_blocks_its_sight_where_the_simulation_has_it():
    floor()
    turret(empty("Mark", bearing(0)))
    behave(box("Walker", (-6, 5, 1), 2), "WALKER", forward_axis="X")
    lost = one(playbake.simulate([bpy.data.objects["Turret"]]), "LOSE")
    assert (lost.frame, lost.reason) == (near(25, 0.48), "behind Walker")


def test_idle_return_and_scan():
    mark = key(empty("Mark"), "location", {1: bearing(25), 50: bearing(25, 99)}, "CONSTANT")
    gun = turret(mark, idle="RETURN")
    playbake.bake()
    assert yaws(gun, [49, 150]) == near([25, 0], 0.01)
    behave(gun, idle="SCAN", target=None, yaw_min=-math.pi / 4, yaw_max=math.pi / 2)
    playbake.bake()
    assert yaws(gun, [1, 25, 49, 73, 97, 121, 145]) == near([0, 45, 90, 45, 0, -45, 0], 0.5)


def test_scanning_finds_a_target_behind_it():
    turret(empty("Mark", bearing(120)), idle="SCAN")
    assert one(playbake.simulate(), "SPOT").frame == near(49, 0.48)


def test_the_trigger_is_keyable():
    gun = turret(key(empty("Mark"), "location", {1: bearing(0), 100: bearing(0, 99)}, "CONSTANT"))
    key(
        gun,
        "playbake.turret.trigger",
        {1: "HOLD", 31: "AUTO", 60: "HOLD", 151: "FORCE", 170: "AUTO"},
        "CONSTANT",
    )
    assert frames_of(playbake.bake(), "FIRE") == near([31, 43, 55, 151, 163], 0.25)


def test_shots_are_linked_copies_that_home_and_vanish(scene):
    scene.frame_end = 60
    ammo = box("Rocket", (0, 5, 1), (0.1, 0.4, 0.1))
    box("Fin", (0, -0.2, 0), 0.15, parent=ammo)
    turret(drift(box("Ufo", (-4, 10, 4)), (2, 0, 0)), ammo=ammo, fov=2, frame_start=5)
    before = state()
    result = playbake.bake()
    assert [event.other for event in events(result, "HIT")] == ["Ufo"] * 4
    for fire, hit in zip(events(result, "FIRE"), events(result, "HIT"), strict=False):
        shot = bpy.data.objects[fire.other]
        assert (shot.data, [child.data.name for child in shot.children]) == (ammo.data, ["Fin"])
        assert [is_gone(shot, frame) for frame in (fire.frame - 1, fire.frame, hit.frame + 1)] == [
            True,
            False,
            True,
        ]
        assert is_gone(shot.children[0], hit.frame + 1)
    assert not ammo.animation_data
    first = state()
    playbake.bake()
    assert state() == first
    playbake.clear()
    assert state() == before


def test_on_a_truck_each_shot_starts_at_the_muzzle(scene):
    scene.frame_end = 80
    truck = key(
        drift(box("Truck", size=(2, 4, 1), scale=(1.5,) * 3), (3, 1, 0)),
        "rotation_euler",
        {1: (0, 0, 0), 80: (0, 0.2, 2)},
    )
    gun = turret(empty("Mark", (5, 12, 6)), fov=math.tau, range=40, ammo=empty("Bolt"), fire_rate=3.3)
    gun.parent = truck
    barrel = box("Barrel", (0, 0.2, 0.5), (0.1, 1, 0.1), parent=gun)
    muzzle = empty("Muzzle", (0, 0.7, 0), parent=barrel)
    behave(gun, barrel=barrel, muzzle=muzzle)
    fires = events(playbake.bake(), "FIRE")
    assert len(fires) == 11
    for fire in fires:
        shot = bpy.data.objects[fire.other]
        assert where(shot, fire.frame) == near(where(muzzle, fire.frame), 5e-3)
        assert degrees_between(axis(shot, fire.frame), axis(barrel, fire.frame)) < 0.1


def test_the_barrel_pitches_whatever_its_axes_and_within_its_limits():
    gun = turret(empty("Mark", (3, 8, 6)), fov=2)
    barrel = box(
        "Barrel",
        (0, 0, 0.5),
        (0.2, 0.2, 2),
        parent=gun,
        rotation_euler=(-math.pi / 2, 0, 0),
        scale=(0.5,) * 3,
    )
    behave(gun, barrel=barrel)
    result = playbake.bake()
    assert degrees_between(axis(barrel, 100, (0, 0, 1)), (3, 8, 4.5)) < 0.01
    assert events(result, "FIRE")[-1].point == near(matrix(barrel, 200) @ Vector((0, 0, 1)))
    behave(gun, pitch_max=0.2)
    assert "Limits" in playbake.simulate().warnings[0]


def test_spread_is_seeded_and_within_its_cone(scene):
    scene.frame_end = 49
    gun = turret(
        empty("Mark", bearing(0)),
        spread=math.radians(20),
        fire_rate=20,
        ammo=behave(empty("Bolt"), "MISSILE", guidance="PURSUIT", foresight=0, homing=0),
    )

    def scatter():
        tracks = playbake.simulate().tracks
        return [
            degrees_between(t.key_locations[1] - t.key_locations[0], (0, 1, 0))
            for n, t in tracks.items()
            if n != "Turret"
        ]

    first = scatter()
    assert 8 < max(first) <= 10
    assert first == scatter()
    behave(gun, seed=3)
    assert first != scatter()


def lobber(**throw):
    floor()
    shell = behave(
        sphere("Shell", (0, 0, -9), 0.1, 2), "THROW", **({"speed": 14, "on_hit": "VANISH"} | throw)
    )
    gun = turret(drift(box("Tank", (-6, 12, 0.5)), (1.5, 0, 0)), (0, 0, 0.5), ammo=shell, range=30, fov=2)
    behave(gun, barrel=box("Barrel", (0, 0, 0.3), (0.2, 2, 0.2), parent=gun))
    return gun


def check_every_shot_hits(result, barrel, nose, target, least):
    fires = events(result, "FIRE")
    assert len(fires) >= least
    assert [one(result, "HIT", fire.other).other for fire in fires] == [target] * len(fires)
    for fire in fires[::3]:
        track = result.tracks[fire.other]
        (f0, f1, f2), (p0, p1, p2) = track.key_frames[:3], track.key_locations[:3]
        first, second = (p1 - p0) / (f1 - f0), (p2 - p1) / (f2 - f1)
        assert (
            degrees_between(first - (second - first) * (f1 - f0) / (f2 - f0), axis(barrel, fire.frame, nose))
            < 1
        )


@pytest.mark.parametrize("throw", [{}, {"use_high_arc": True}, {"drag": 0.2, "speed": 18}])
def test_ballistic_ammo_leads_its_target_leaves_along_the_barrel_and_hits(throw):
    gun = lobber(**throw)
    check_every_shot_hits(playbake.bake(), gun.children[0], (0, 1, 0), "Tank", 12)


def test_holds_fire_while_a_shell_would_hit_a_roof():
    lobber(use_high_arc=True)
    box("Roof", (0, 0, 6), (40, 40, 0.2))
    result = playbake.simulate()
    assert not events(result, "FIRE")
    assert "Roof" in result.warnings[0]


def test_a_turret_whose_shots_all_miss_says_why():
    turret(empty("Mark", bearing(0)), ammo=behave(empty("Bolt"), "MISSILE", guidance="PURSUIT", lifetime=0.2))
    (warning,) = playbake.simulate().warnings
    assert "Lifetime" in warning


def test_holds_fire_out_of_reach_and_names_the_speed():
    lobber(speed=5)
    result = playbake.simulate()
    assert not events(result, "FIRE")
    assert "Speed of" in result.warnings[0]


def test_lobs_on_a_planet(scene):
    scene.frame_end = 90
    planet = sphere("Planet", (0, 0, -20), 20, 4)
    shell = behave(empty("Shell"), "THROW", speed=12, planet=planet)
    gun = turret(box("Hut", (2, 7, -0.5)), ammo=shell, fov=2)
    behave(gun, barrel=box("Barrel", size=(0.2, 1, 0.2), parent=gun))
    check_every_shot_hits(playbake.bake(), gun.children[0], (0, 1, 0), "Hut", 4)


def test_the_downloaded_cannon_lobs_at_a_moving_target():
    bpy.ops.import_scene.gltf(filepath=model("weapon_cannon.glb"))
    base, barrel = bpy.data.objects["weapon_cannon"], bpy.data.objects["cannon"]
    shell = behave(sphere("Shell", (0, 0, -9), 0.1, 2), "THROW", speed=13)
    behave(base, "TURRET", barrel=barrel, ammo=shell, target=drift(box("Tank", (-4, 11, 0)), (1, 0, 0)))
    check_every_shot_hits(playbake.bake(), barrel, (0, 0, 1), "Tank", 15)


def test_shots_never_take_the_name_of_a_users_object(scene):
    scene.frame_end = 10
    mine = empty("Turret Shot 001")
    turret(empty("Mark", bearing(0)), ammo=empty("Bolt"))
    name = one(playbake.bake(), "FIRE").other
    assert (mine.name, [shot.name for shot in shots()]) == ("Turret Shot 001", [name])


def test_scan_rate():
    gun = turret(idle="SCAN", scan_rate=math.radians(100))
    playbake.bake()
    assert yaws(gun, [25]) == near([100], 0.01)


def test_pitch_min_keeps_it_from_a_target_below():
    gun = turret(empty("Mark", (0, 10, -3)))
    behave(gun, barrel=box("Barrel", parent=gun), pitch_min=-0.5)
    assert one(playbake.simulate(), "SPOT").other == "Mark"
    behave(gun, pitch_min=-0.3)
    assert not playbake.simulate().events


def cannon(barrel_at=(0, 0, 0.4), muzzle_at=(0, 2, 0), **settings):
    base = box("Base", size=0.5)
    barrel = box("Barrel", barrel_at, 0.1, parent=base)
    muzzle = empty("Muzzle", muzzle_at, parent=barrel)
    return behave(base, "TURRET", barrel=barrel, muzzle=muzzle, fov=math.tau, **settings), barrel, muzzle


@pytest.mark.parametrize(
    ("barrel_at", "muzzle_at"),
    [((0.9, 0, 0.4), (0, 2, 0)), ((-0.5, 0.3, 1), (0, 1, 0)), ((0, 0, 0), (0.7, 1, 0.3))],
)
def test_the_line_through_its_muzzle_meets_the_target(barrel_at, muzzle_at):
    _, barrel, muzzle = cannon(barrel_at, muzzle_at, target=empty("Mark", (-4, 3, 3)))
    playbake.bake()
    assert degrees_between(axis(barrel, 100), (-4, 3, 3) - where(muzzle, 100)) < 0.01


@pytest.mark.parametrize("scale", [(2, 1, 0.6), (-1, 3, 1)])
def test_aims_and_fires_true_under_an_unevenly_scaled_parent(scale):
    base, barrel, muzzle = cannon((0.3, 0, 0.4), target=empty("Mark", (7, 8, 4)))
    base.parent = key(empty("Ship", scale=scale), "rotation_euler", {1: (0.3, 0, 0.4), 40: (0.1, 0.2, 0)})
    base.rotation_euler.z = 0.7
    last = events(playbake.bake(), "FIRE")[-1]
    assert degrees_between(axis(barrel, 200), (7, 8, 4) - where(barrel, 200)) < 0.01
    assert last.point == near(where(muzzle, last.frame))
    assert base.rotation_euler[:2] == near((0, 0))


@pytest.mark.parametrize("part", ["Muzzle", "Barrel"])
def test_shots_leave_from_a_muzzle_that_is_keyed(part):
    *_, muzzle = cannon(target=empty("Mark", (6, 6, 2)), fire_rate=3)
    keyed = bpy.data.objects[part]
    key(keyed, "location", {1: keyed.location[:], 30: keyed.location + Vector((0.5, -0.4, 0))}, "BEZIER")
    fired = events(playbake.bake(), "FIRE")[2:8]
    assert np.array([event.point for event in fired]) == near(path(muzzle, [e.frame for e in fired]), 5e-3)


@pytest.mark.parametrize("rate", [3, 25])
def test_the_shell_that_kills_is_still_fired(scene, rate):
    scene.frame_end = 80
    shell = ball((0, 0, -90), "Shell", speed=120, radius=0.1, on_hit="VANISH")
    drone = behave(
        empty("Drone", (-30, 50, 9)), "MISSILE", target=empty("Base", (20, 0, 0)), health=1, weave=2
    )
    box("Hull", size=1, parent=drone)
    turret(drone, range=50, fov=math.tau, ammo=shell, fire_rate=rate, aim_rate=20)
    result = playbake.bake()
    death = one(result, "DESTROY")
    assert (one(result, "HIT", death.other).frame, result.warnings) == (near(death.frame), [])


def twin(target, **settings):
    gun = turret(target, **settings)
    sides = [empty(name, (x, 1, 0), parent=gun) for name, x in (("Muzzle 10", 0.3), ("Muzzle 2", -0.3))]
    return behave(gun, muzzles=collection("Muzzles", *sides))


def test_bursts_leave_two_muzzles_in_turn():
    twin(empty("Mark", bearing(0)), fire_rate=10, burst=3, burst_pause=1, ammo=empty("Bolt"))
    result = playbake.bake()
    fired = events(result, "FIRE")[:6]
    assert [(each.frame - 1) / 24 for each in fired] == near((0, 0.1, 0.2, 1.2, 1.3, 1.4), 1e-4)
    assert np.array([each.point for each in fired]) == near([(-0.3, 1, 1), (0.3, 1, 1)] * 3)
    assert result.tracks["Turret Shot 002"].key_locations[0] == near((0.3, 1, 1))


def test_a_burst_that_is_cut_short_begins_anew_after_a_long_break():
    gun = turret(empty("Mark", bearing(0)), fire_rate=12, burst=3, burst_pause=1)
    key(gun, "playbake.turret.trigger", {1: "AUTO", 4: "HOLD", 50: "AUTO"}, "CONSTANT")
    assert frames_of(playbake.simulate(), "FIRE")[:6] == near((1, 3, 50, 52, 54, 78), 0.25)


def test_an_empty_collection_of_muzzles_is_refused():
    turret(empty("Mark", bearing(0)), muzzles=collection("Muzzles"))
    with pytest.raises(playbake.PlaybakeError, match="Turret has nothing in its Muzzles"):
        playbake.bake()


@pytest.mark.parametrize("rate", [0.7, 20])
def test_a_barrel_kicks_back_along_itself_and_comes_home(rate, scene):
    scene.frame_end = 50
    gun = turret(empty("Mark", (5, 9, 4)), fire_rate=rate, recoil=0.3, recoil_time=0.25, aim_rate=50, fov=3)
    tube = behave(gun, barrel=box("Barrel", (0, 0, 0.5), (0.2, 2, 0.2), parent=gun)).playbake.turret.barrel
    key(gun, "playbake.turret.trigger", {1: "AUTO", 38: "HOLD"}, "CONSTANT")
    before, last = state(), frames_of(playbake.bake(), "FIRE")[-1]
    offsets = path(tube, range(34, 46)) - (0, 0, 1.5)
    assert np.linalg.norm(offsets, axis=1).max() == near(0.3)
    assert np.cross(offsets, (5, 9, 2.5)) == near(0, 0.01) and offsets[:, 1].max() < 1e-3
    assert where(tube, last + 6) == near((0, 0, 1.5))
    assert degrees_between(axis(tube, 37), (5, 9, 2.5)) < 0.01
    playbake.clear()
    assert state() == before


def tracers(target, **settings):
    bolt = behave(empty("Bolt"), "MISSILE", guidance="PURSUIT", speed=60, homing=0, foresight=0, lifetime=2)
    gun = turret(target, ammo=bolt, range=60, fov=math.tau, fire_rate=5, **settings)
    return behave(gun, barrel=empty("Barrel", parent=gun))


@pytest.mark.parametrize("use_lead", [False, True])
def test_unguided_shots_hit_a_crossing_target_only_with_lead(use_lead, scene):
    scene.frame_end = 100
    gun = tracers(drift(box("Drone", (-30, 30, 1)), (15, 0, 0)), use_lead=use_lead)
    key(gun, "playbake.turret.trigger", {1: "AUTO", 75: "HOLD"}, "CONSTANT")
    result = playbake.bake()
    assert len(events(result, "FIRE")) > 8
    assert len(events(result, "HIT")) == len(events(result, "FIRE")) * use_lead


def test_lead_meets_a_swerving_target_from_a_moving_twin_gun(random, scene):
    scene.frame_end, (a, b, c) = 100, random.uniform(0.5, 2, 3)
    target = follow(
        box("Drone", size=0.15), lambda t: (12 * math.sin(a * t), 25 - 4 * b * t, 6 + 3 * math.cos(c * t))
    )
    gun = drift(tracers(target, use_lead=True, aim_rate=20), (*random.uniform(-4, 4, 2), 0))
    sides = (empty(f"Muzzle {x}", (x, 1, 0), parent=gun.playbake.turret.barrel) for x in (-0.5, 0.5))
    key(
        behave(gun, muzzles=collection("Muzzles", *sides)),
        "playbake.turret.trigger",
        {1: "AUTO", 70: "HOLD"},
        "CONSTANT",
    )
    result = playbake.simulate()
    assert len(events(result, "HIT")) == len(events(result, "FIRE")) > 10


def test_twin_barrels_lob_onto_a_small_target():
    twin(box("Crate", bearing(20, 8, 0), 0.2), ammo=behave(empty("Shell"), "THROW", speed=15), fire_rate=1)
    result = playbake.simulate()
    assert len(events(result, "HIT")) >= len(events(result, "FIRE")) - 1 > 7


def test_a_lead_that_the_ammo_is_too_slow_for_names_the_speed():
    gun = tracers(box("Drone", (0, 50, 1)), use_lead=True)
    gun.playbake.turret.ammo.playbake.missile.speed = 10
    (reason,) = playbake.simulate().reasons
    assert (reason.object, reason.setting, reason.value) == ("Bolt", "speed", near(25, 0.11))


@pytest.mark.parametrize("fps", [24, 30, 240])
def test_a_forced_shot_leaves_on_the_frame_of_its_key(fps, scene):
    scene.render.fps, scene.frame_end, cues = fps, 140, [17, 62, 128]
    gun = behave(box("Gun"), "TURRET", ammo=empty("Bolt"), fire_rate=50)
    keys = {1: "HOLD"} | {
        frame + after: each for frame in cues for after, each in enumerate(["FORCE", "HOLD"])
    }
    key(gun, "playbake.turret.trigger", keys, "CONSTANT")
    fired = frames_of(playbake.bake(), "FIRE")
    assert fired[fired % 1 == 0].tolist() == cues
    assert [is_gone(bpy.data.objects["Gun Shot 001"], frame) for frame in (16, 17)] == [True, False]
