"""One model that stands for many shots: as objects, as instances, and made real."""

import math
from collections import Counter

import bpy
import numpy as np
import pytest

import playbake
from support import *


@pytest.fixture(autouse=True)
def short(scene):
    scene.frame_end = 130


def names(count, stem="Rocket"):
    return [f"{stem} Shot {number:03}" for number in range(1, count + 1)]


def fleet():
    return collection("Fleet", *(drift(box(f"Ship {n}", (25 * n, 90, 0), 4), (1, 0, 0)) for n in (-1, 0, 1)))


def strike(**settings):
    """Missiles with fins drop from the pylons of a turning jet, and spiral past two marks."""
    jet = key(
        drift(box("Jet", (0, 0, 30), (8, 3, 0.4)), (0, 15, 0)),
        "rotation_euler",
        {1: (0, 0, 0), 99: (0, 1, 0)},
    )
    pylons = collection("Pylons", *(empty(f"Pylon {x}", (x, 0, -0.6), parent=jet) for x in (2, 3)))
    obj = rocket(count=6, interval=0.07, launchers=pylons, targets=fleet(), hit_frame=90, hit_span=0.7)
    obj.scale = 1, 2, 1
    box("Fin", (0, -0.4, 0.1), (0.5, 0.1, 0.02), parent=obj, rotation_euler=(0, 0.5, 0))
    route = collection("Route", mark("A", (5, 35, 22), 40), mark("B", (0, 60, 15)))
    behave(obj, route=route, route_radius=1, ignition=0.3, eject_velocity=(0, 0, -3), max_acceleration=900)
    behave(obj, weave=0.5, weave_shape="SPIRAL", roll_rate=9, variation=0.5, scatter=1, spread=0.2)
    return behave(obj, **settings)


def volley(**settings):
    floor()
    obj = behave(box("Rocket", (0, 0, 2), (0.1, 1, 0.1)), "THROW", count=6, interval=0.1, launch_radius=2)
    return behave(obj, **({"variation": 0.6, "spread": 0.5, "spin": (3, 0, 1), "bounces": 1} | settings))


def arrows(**settings):
    defaults = {"launch": "TIME", "target": empty("Spot", (0, 40, 0)), "scatter": 5, "facing": "VELOCITY"}
    return volley(**(defaults | {"bounces": 0} | settings))


def chasers(**settings):
    obj = rocket(
        guidance="PURSUIT",
        count=6,
        spread=2,
        variation=1,
        target=drift(box("Ship", (0, 40, 0), 3), (2, 0, 0)),
    )
    return behave(drift(obj, (3, 0, 0)), interval=0.13, **settings)


def askew(**settings):
    """The model has deltas and keys, under a parent that shears it."""
    obj = key(chasers(**settings), "color", {1: (0, 0, 0, 1), 41: (1, 0, 0, 1)})
    obj.parent, obj.rotation_euler = empty("Mount", scale=(1, 2, 3)), (0.4, 0, 0.3)
    obj.delta_scale, obj.delta_location = (2, 2, 2), (1, 0, 0)
    return obj


def test_launchers_and_targets_take_turns_and_the_hits_fall_evenly():
    pods = [empty(f"Pod {n}", (3 * n, 0, 9), rotation_euler=(0.3, 0, n / 9)) for n in (1, 2, 10, 11)]
    obj = rocket(count=24, interval=0.1, launchers=collection("Pods", *pods), targets=fleet())
    behave(obj, hit_frame=100, hit_span=1)
    result = playbake.bake()
    hits = events(result, "HIT")
    assert ([hit.object for hit in hits], result.warnings) == (names(24), [])
    assert [hit.frame for hit in hits] == near(np.linspace(100, 124, 24), 0.01)
    assert Counter(hit.other for hit in hits) == {"Ship -1": 8, "Ship 0": 8, "Ship 1": 8}
    for number, shot in enumerate(map(bpy.data.objects.get, names(24))):
        start, pod = 1 + 2.4 * number, pods[number % 4]
        assert (where(shot, start), axis(shot, start + 1e-3)) == (
            near(pod.location),
            near(axis(pod, 1), 0.01),
        )
        assert is_gone(shot, math.ceil(start - 1e-6) - 1)
        assert result.owner(shot.name) == "Rocket"


def test_the_model_stays_put_blocks_nothing_and_is_not_rendered():
    obj = chasers()
    fin, thrown = box("Fin", parent=obj), ball((0, -3, 5), velocity=(3, 30, 0.5))
    before, places = state(), path(obj, [1, 50])
    assert not events(playbake.bake(), "HIT", thrown.name)
    assert path(obj, [1, 50]) == near(places)
    for frame in 1, 50, 130:
        assert (max(matrix(obj, frame).to_scale()), obj.hide_render, fin.hide_render) == (1, True, True)
    go(20)
    assert not any(bpy.data.objects[name].hide_render for name in ("Rocket Shot 001", "Rocket Shot 001 Fin"))
    playbake.clear([obj, thrown])
    assert state() == before


@pytest.mark.parametrize("make", [strike, volley, arrows, chasers])
def test_more_shots_leave_the_first_as_they_were(make):
    obj = make(count=3, hit_span=0)
    few = playbake.simulate().tracks
    behave(obj, count=7)
    many = playbake.simulate().tracks
    for name, track in few.items():
        assert many[name].key_locations == near(track.key_locations, 1e-6)
    assert len({tuple(track.locations[20].round(2)) for track in many.values()}) == 7


def test_a_mark_keeps_its_fraction_of_each_flight_and_its_radius():
    strike(route_radius=2)
    result, gaps = playbake.simulate(), []
    assert not result.warnings
    for hit in events(result, "HIT"):
        track = result.tracks[hit.object]
        (place,), _ = track.at(np.array([np.interp(40, (1, 90), (track.key_frames[0], hit.frame))]))
        gaps.append(np.linalg.norm(place - (5, 35, 22)))
    assert (len(gaps), 1 < max(gaps) <= 2, len(np.unique(np.round(gaps, 2)))) == (6, True, 6)


def test_arrows_land_evenly_within_their_scatter():
    arrows(count=200, interval=0, collision_shape="POINT")
    result = playbake.simulate()
    gaps = np.linalg.norm([hit.point - (0, 40, 0) for hit in events(result, "HIT")], axis=1)
    assert (len(gaps), gaps.max() <= 5, (gaps < 2.5).mean()) == (200, True, near(0.25, 0.08))
    assert not result.reasons


def test_spread_and_variation_have_their_stated_size():
    rocket(count=300, spread=math.radians(40), variation=0.5, launch_radius=3, lifetime=0.2)
    tracks = playbake.simulate().tracks.values()
    steps = np.array([(track.locations[1] - track.locations[0]) * 24 for track in tracks])
    assert max(degrees_between(step, (0, 1, 0)) for step in steps) == near(19.5, 0.5)
    assert np.percentile(np.linalg.norm(steps, axis=1), [0, 100]) == near((7.5, 12.5), 0.1)
    assert max(np.linalg.norm(track.locations[0] - (0, 0, 5)) for track in tracks) == near(2.95, 0.05)


def test_a_throw_can_be_aimed_aside():
    floor()
    ball(launch="TIME", target=empty("Spot", (10, 0, 0)), aim_offset=(0, 3, 0), collision_shape="POINT")
    assert one(playbake.simulate(), "HIT").point == near((10, 3, 0))


@pytest.mark.parametrize("make", [strike, volley, arrows, chasers, askew])
def test_objects_instances_and_real_ones_are_in_the_same_places(make):
    obj, frames = make(), [1, 3, 5.25, 12, 20.5, 41.7, 60, 91.2, 99, 130]
    parts = {"Rocket": "", "Fin": " Fin"} if make is strike else {"Rocket": ""}
    before = state()

    def shots():
        every = [[bpy.data.objects[name + end] for name in names(6)] for end in parts.values()]
        return np.array([[[matrix(each, frame) for each in some] for some in every] for frame in frames])

    playbake.bake()
    expected = shots()
    behave(obj, output="INSTANCES")
    for _ in range(2):
        playbake.bake()
        assert [each.name for each in bpy.data.objects if each.playbake.is_generated] == ["Rocket Salvo"]
        assert np.array([[instances(frame, part) for part in parts] for frame in frames]) == near(expected)
    playbake.clear()
    assert state() == before
    playbake.bake()
    select(bpy.data.objects["Rocket Salvo"])
    bpy.ops.playbake.make_real()
    assert [each.name for each in bpy.context.selected_objects] == names(6)
    assert not playbake.bake().tracks.keys() - names(6)
    there = np.abs(expected[..., :3, :3]).max(axis=(-1, -2)) > 0
    assert shots()[there] == near(expected[there])
    assert (np.abs(shots()[..., :3, :3]).max(axis=(-1, -2)) > 0).tolist() == there.tolist()


def test_instances_play_without_the_add_on_and_with_time_stretching(scene, tmp_path):
    scene.render.frame_map_new = 200
    strike(output="INSTANCES", hit_frame=120)
    track = playbake.bake().tracks["Rocket Shot 002"]
    playbake.unregister()
    try:
        reopen(tmp_path)
        assert instances(50)[1, :3, 3] == near(track.at(np.array([50.0]))[0][0])
    finally:
        playbake.register()


def test_an_instanced_light_shines_only_while_its_shot_flies():
    add("Glow", bpy.data.lights.new("Glow", "POINT"), (0, -1, 0), parent=chasers(output="INSTANCES"))
    playbake.bake()
    assert [len(instances(frame, "Glow")) for frame in (1, 5, 20, 130)] == [1, 2, 6, 0]
    assert {len(instances(frame)) for frame in (1, 5, 20, 130)} == {6}


@pytest.mark.parametrize("output", ["OBJECTS", "INSTANCES", "REAL"])
def test_the_shots_that_a_turret_brings_down_never_arrive(output):
    obj = rocket(count=8, interval=0.2, target=box("Ship", (0, 60, 5), 3), flight_time=3, health=1, spread=1)
    bolt = behave(empty("Bolt"), "MISSILE", guidance="PURSUIT", speed=80, homing=20, max_acceleration=5000)
    behave(box("Gun", (8, 50, 5)), "TURRET", target=obj, ammo=bolt, range=40, fov=math.tau, fire_rate=2)
    if output == "REAL":
        select(obj)
        bpy.ops.playbake.make_real()
    else:
        behave(obj, output=output)
    before, result = state(), playbake.bake([bpy.data.objects["Gun"]])
    down = {event.object: event.frame for event in events(result, "DESTROY")}
    arrived = {hit.object for hit in events(playbake.bake(), "HIT") if hit.other == "Ship"} & set(names(8))
    assert 2 < len(down) < 8
    assert sorted([*down, *arrived]) == names(8)
    for name, frame in down.items():
        if output == "INSTANCES":
            assert not instances(frame + 1)[names(8).index(name), :3, :3].any()
        else:
            assert is_gone(bpy.data.objects[name], frame + 1)
    playbake.clear()
    assert state() == before


def test_shots_stop_when_their_launcher_is_destroyed():
    pod = box("Pod", (0, 0, 5))
    pod.playbake.health = 1
    rocket(count=10, interval=0.5, launchers=collection("Pods", pod), target=empty("Spot", (0, 50, 5)))
    rocket("Killer", (20, 0, 5), target=pod, hit_frame=30)
    assert playbake.bake().tracks.keys() == {"Killer", *names(3)}


@pytest.mark.parametrize("kind", ["MISSILE", "THROW"])
@pytest.mark.parametrize("output", ["OBJECTS", "INSTANCES"])
def test_each_fire_of_a_turret_releases_a_whole_salvo(kind, output):
    pellet = behave(box("Pellet", size=0.1), kind, count=5, spread=0.05, interval=0.02, output=output)
    gun = behave(
        box("Gun", (0, 0, 1)), "TURRET", target=box("Crate", (0, 9, 1), 3), ammo=pellet, fire_rate=0.5
    )
    before, result = state(), playbake.bake()
    assert [event.other for event in events(result, "FIRE")] == names(15, "Gun")[::5]
    assert {hit.object for hit in events(result, "HIT")} >= set(names(10, "Gun"))
    assert len(instances(9, "Pellet")) == 15 * (output == "INSTANCES")
    playbake.clear([gun])
    assert state() == before


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"count": 20_001}, "20,001 shots, and the limit is 20,000: lower its Count, or set its Output"),
        ({"count": 2**31 - 1, "output": "INSTANCES"}, "instances, and the limit is 200,000: lower its Count"),
        ({"interval": 2}, "last shot on frame 241.0, after the scene's end"),
        ({"interval": 0.5, "hit_frame": 50}, "last shot on frame 61.0, too late to hit on frame 50.0"),
        ({"launchers": "Nothing"}, "has nothing in its Launchers"),
        ({"targets": "Nothing"}, "has nothing in its Targets"),
    ],
)
def test_a_salvo_that_cannot_be_is_refused(settings, words):
    settings = {name: collection(value) if value == "Nothing" else value for name, value in settings.items()}
    rocket(**({"count": 6, "target": box("Ship", (0, 30, 0))} | settings))
    before = state()
    with pytest.raises(playbake.PlaybakeError, match=words):
        playbake.bake()
    assert state() == before


def test_the_effects_of_all_a_turrets_instances_count_toward_the_limit():
    pellet = behave(empty("Pellet"), "MISSILE", count=9000, output="INSTANCES", effect=collection("Puff"))
    behave(box("Gun"), "TURRET", ammo=pellet)
    with pytest.raises(playbake.PlaybakeError, match=r"Gun would need .* effects, and the limit is 20,000"):
        playbake.simulate()


@pytest.mark.parametrize("is_real", [False, True])
def test_shots_play_the_models_own_animation(is_real):
    obj = key(drift(rig("Rocket"), (1, 0, 0)), 'pose.bones["Hand"].location', {1: (0, 0, 0), 41: (0, 0, 2)})
    select(behave(obj, "MISSILE", count=2, target=empty("Spot", (0, 40, 0))))
    if is_real:
        bpy.ops.playbake.make_real()
    before = state()
    playbake.bake()
    shot = bpy.data.objects["Rocket Shot 002"]
    assert (hand(shot, 21)[2, 3], where(shot, 49)) == (near(1), near((0, 40, 0)))
    playbake.clear()
    assert state() == before


def test_instances_outlive_the_models_parent():
    obj = chasers(output="INSTANCES")
    obj.parent = behave(box("Jet", (0, 0, 0)), health=1)
    box("Fin", (0, 1, 0), parent=obj)
    rocket("Killer", (20, 0, 0), target=obj.parent, hit_frame=20)
    playbake.bake()
    assert instances(22, "Fin")[..., 3] == near(instances(22) @ (0, 1, 0, 1))


def test_scattered_shots_are_no_misses_once_they_are_real():
    select(arrows())
    bpy.ops.playbake.make_real()
    assert {(event.kind, event.other) for event in playbake.simulate().events} == {("HIT", "Floor")}


def test_instances_hide_a_child_by_its_keys_and_keep_a_moving_one_when_their_jet_is_destroyed(scene):
    scene.frame_end = 60
    model = rocket(target=box("Far", (0, 60, 5), 3), hit_frame=55, count=2, output="INSTANCES")
    model.parent = jet = behave(box("Jet", (0, -3, 0)), health=1)
    rocket("Flak", (9, -3, 0), target=jet, hit_frame=15, max_acceleration=1e4)
    key(box("Vane", size=0.1, parent=model), "location", {1: (0, 0, 0), 61: (0, 0, 0.6)})
    key(box("Cap", size=0.1, parent=model), "hide_render", {1: False, 20: True, 30: False}, "CONSTANT")
    one(playbake.bake(), "DESTROY")
    assert [len(instances(frame, "Cap")) for frame in (19, 20, 29, 30)] == [2, 0, 0, 2]
    on_shot = np.linalg.inv(instances(41)[0]) @ instances(41, "Vane")[0]
    assert on_shot == near(Matrix.Translation((0, 0, 0.4)))
