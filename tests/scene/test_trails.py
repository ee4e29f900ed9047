"""Trails, as Blender evaluates their nodes."""

import bpy
import numpy as np
import pytest

import playbake
from support import *

TAIL = Vector((0, -0.5, 0))


def curving(**settings):
    target = drift(box("Ship", (30, 40, 5), 2), (0, 3, 2))
    return rocket(**({"target": target, "hit_frame": 49, "launch_speed": 20, "trail_time": 1} | settings))


def tails(obj, frames):
    return np.array([matrix(obj, frame) @ TAIL for frame in frames])


@pytest.mark.parametrize("frame", [30, 30.5, 30.37])
def test_a_trail_lies_where_the_tail_was_in_the_last_second(frame):
    obj = curving(trail_width=0.3)
    playbake.bake()
    rings = tube(frame)
    assert (rings["age"][0], rings["age"][-1]) == (near(0), near(1))
    assert rings["points"] == near(tails(obj, frame - 24 * rings["age"]), 2e-3)
    assert rings["radius"] == near(0.15)


def test_it_begins_at_the_launch_and_runs_out_after_the_hit():
    obj = curving(frame_start=10)
    playbake.bake()
    young, half = tube(16), tube(61)
    assert young["points"][-1] == near(tails(obj, [10])[0])
    assert half["points"][[0, -1]] == near(tails(obj, [49, 37]))
    assert half["age"][[0, -1]] == near((0.5, 1))
    assert [len(tube(frame)["points"]) for frame in (1, 9, 74, 250)] == [0] * 4


def test_random_bounces_keep_their_trails_on_the_path(random, scene):
    scene.render.fps = int(random.choice([12, 24, 60]))
    floor()
    obj = ball(velocity=(*random.uniform(-4, 4, 2), 0), bounces=9, trail_time=random.uniform(0.1, 0.6))
    playbake.bake()
    frame, life = random.uniform(0.7, 1.2) * scene.render.fps, obj.playbake.trail_time * scene.render.fps
    rings = tube(frame, "Ball Trail")
    sag = 6 / scene.render.fps / 8  # Between two samples that a bounce falls between.
    assert rings["points"] == near(path(obj, frame - life * rings["age"]), sag)


def test_nothing_meets_a_trail_and_a_second_bake_is_the_same():
    curving(trail_width=3)
    playbake.bake()
    ball(tube(30)["points"][20] + (0, 0, 2), frame_start=22, velocity=(0, 0, -8))
    first, rings = playbake.bake(), tube(30)
    assert [hit.object for hit in events(first, "HIT")] == ["Rocket"]
    playbake.bake()
    assert tube(30)["points"] == near(rings["points"], 0)
    assert [obj.name for obj in bpy.data.objects if "Trail" in obj.name] == ["Rocket Trail"]


def test_a_salvo_has_one_trail_which_is_the_same_for_instances():
    obj = curving(count=5, interval=0.21, spread=1, hit_span=0.5)
    playbake.bake()
    rings = tube(30.25)
    shots = sorted(bpy.data.collections["Rocket Shots"].objects, key=lambda shot: shot.name)
    assert rings["points"][::49] == near([tails(shot, [30.25])[0] for shot in shots], 2e-3)
    obj.playbake.salvo.output = "INSTANCES"
    playbake.bake()
    assert tube(30.25)["points"] == near(rings["points"])
    for frame in range(1, 90):  # Else motion blur would join one trail to another.
        assert len({len(tube(frame + shift)["points"]) for shift in (-0.25, 0, 0.5)}) == 1


@pytest.mark.parametrize("holder", ["Gun", "Bolt"])
def test_a_turrets_shots_have_its_trail_or_their_ammos(holder):
    bolt = empty("Bolt", (0, 0, -9))
    behave(box("Gun"), "TURRET", target=box("Crate", (0, 9, 0)), ammo=bolt, fire_rate=1)
    bpy.data.objects[holder].playbake.trail_time = 0.25
    playbake.bake()
    assert tube(27, "Gun Trail")["points"][0] == near(where(bpy.data.objects["Gun Shot 002"], 27))


@pytest.mark.parametrize("kind", ["WALKER", "GRID"])
def test_what_goes_on_the_ground_has_a_trail_with_no_flame(kind):
    floor()
    obj = behave(
        box("Cart", (0, 0, 0.5)), kind, trail_time=0.5, **({"moves": "U9"} if kind == "GRID" else {})
    )
    playbake.bake()
    rings = tube(20, "Cart Trail")
    assert rings["points"][[0, -1]] == near(tails(obj, [20, 8]))
    assert not rings["thrust"].any()


def test_the_tail_goes_by_the_nose_and_the_scale():
    obj = curving(forward_axis="-X")
    obj.scale = 3, 1, 1
    playbake.bake()
    assert tube(20)["points"][0] == near(matrix(obj, 20) @ Vector((0.1, 0, 0)))


def test_thrust_begins_where_the_motor_lights():
    curving(ignition=0.5, max_acceleration=999)
    playbake.bake()
    rings = tube(25)
    assert rings["thrust"].tolist() == (rings["age"] < 0.501).tolist()


def test_a_trail_ends_at_the_hit_though_its_missile_sticks_and_rides_on():
    obj = curving(on_hit="STICK")
    playbake.bake()
    assert tube(60)["points"][0] == near(tails(obj, [49])[0])


def test_a_trail_keeps_to_time_stretching(scene):
    scene.render.frame_map_new = 200
    obj = curving(max_acceleration=999, trail_time=0.5)
    playbake.bake()
    assert tube(40)["points"][[0, -1]] == near(tails(obj, [40, 16]), 2e-3)


def test_clear_takes_the_trail_its_smoke_and_its_bounces_away(scene, tmp_path):
    curving()
    before = state()
    playbake.bake()
    playbake.bake()
    assert (bpy.data.materials.keys(), scene.cycles.transparent_max_bounces) == (["Playbake Smoke"], 256)
    reopen(tmp_path)
    playbake.clear()
    assert (state(), bpy.context.scene.cycles.transparent_max_bounces) == (before, 8)


@pytest.mark.parametrize("inner", [False, True])
def test_smoke_that_was_edited_outlasts_bakes_clear_and_saving(inner, scene, tmp_path):
    scene.cycles.transparent_max_bounces = 20
    curving()
    playbake.bake()
    group = bpy.data.materials["Playbake Smoke"].node_tree.nodes["Group"]
    socket = group.node_tree.nodes["Noise Texture"].inputs["Scale"] if inner else group.inputs["Spread"]
    socket.default_value = 2
    playbake.bake()
    playbake.clear()
    assert scene.cycles.transparent_max_bounces == 20
    reopen(tmp_path)
    playbake.bake()
    (material,) = bpy.data.materials
    group = bpy.data.objects["Rocket Trail"].active_material.node_tree.nodes["Group"]
    socket = group.node_tree.nodes["Noise Texture"].inputs["Scale"] if inner else group.inputs["Spread"]
    assert (material.name, socket.default_value) == ("Playbake Smoke", 2)


@pytest.mark.parametrize(
    "change", [("diffuse_color", (1, 0, 0, 1)), ("use_fake_user", True), ("name", "Mine")]
)
def test_smoke_whose_settings_were_changed_stays(change):
    curving()
    playbake.bake()
    setattr(bpy.data.materials[0], *change)
    playbake.clear()
    assert [material.use_fake_user for material in bpy.data.materials] == [True]


def test_bounces_stay_raised_for_a_copy_of_the_smoke_and_only_while_it_is_shown(scene):
    obj = curving()
    floor(z=-1), ball(effect=collection("Burst", box("Puff")))
    playbake.bake()
    obj.playbake.trail_material = bpy.data.materials[0].copy()
    playbake.bake()
    assert scene.cycles.transparent_max_bounces == 256
    playbake.clear([obj])
    assert (scene.cycles.transparent_max_bounces, len(bpy.data.materials)) == (8, 1)


def test_a_material_of_the_users_takes_the_place_of_smoke_and_stays():
    curving(trail_material=bpy.data.materials.new("Tracer"))
    playbake.bake()
    go(20)
    trail = bpy.data.objects["Rocket Trail"].evaluated_get(bpy.context.evaluated_depsgraph_get())
    assert [slot.material.name for slot in trail.material_slots] == ["Tracer"]
    playbake.clear()
    assert bpy.data.materials.keys() == ["Tracer"]


def test_the_preview_draws_the_trail_and_tells_when_the_bake_has_another():
    select(obj := curving())
    segments = forecast().sketches["Rocket"].streaks[0].segments(30.5)
    playbake.bake()
    assert (segments[0, 0], segments[-1, 1]) == (near(tails(obj, [6.5])[0]), near(tails(obj, [30.5])[0]))
    assert not forecast().outdated_bakes
    obj.playbake.trail_width = 1
    assert forecast().outdated_bakes == {"Rocket"}


def test_too_many_trails_are_refused_before_they_are_flown():
    behave(empty("Rain"), "THROW", count=100_000, output="INSTANCES", trail_time=1)
    with pytest.raises(playbake.PlaybakeError, match=r"Rain would need .* trail points.*Trail Time"):
        playbake.bake()


def test_cycles_shows_a_flame_and_smoke_that_widens_and_fades(scene, tmp_path):
    scene.use_gravity, scene.frame_end = False, 40
    rocket(at=(0, -14, 0), guidance="PURSUIT", speed=12, launch_speed=12, trail_time=1.5)
    playbake.bake()
    picture = render(37, (20, -5, 0), (0, -5, 0), tmp_path, (120, 30))
    young, middle, old = (picture[:, first : first + 12, 3].mean(axis=1) for first in (82, 45, 6))
    assert young.max() > middle.max() > 2 * old.max()
    assert middle.sum() / middle.max() > young.sum() / young.max()
    red, _, blue, _ = picture[:, 102:108].sum(axis=(0, 1))
    assert red > 2 * blue > 0
