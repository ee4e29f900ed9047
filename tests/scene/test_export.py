"""A bake in other programs' formats, and in a render."""

import bpy
import numpy as np
import pytest

import playbake
from playbake.examples import Kit, scenes
from support import *


def size(obj):
    return max(obj.matrix_world.to_scale())


@pytest.mark.parametrize("kind", ["glb", "fbx"])
def test_survives_export_and_import_vanishing_included(kind, tmp_path, scene):
    scene.frame_end = 60
    rocket = behave(box("Rocket", (0, -9, 0)), "MISSILE", target=box("Crate", (9, 9, 9)), flight_time=0.81)
    box("Fin", (0, -0.5, 0), 0.3, parent=rocket)
    ammo = box("Bolt", (0, 0, -9), 0.2)
    box("Tail", (0, -0.2, 0), 0.1, parent=ammo)
    behave(box("Turret"), "TURRET", target=box("Mark", (-4, 9, 0)), ammo=ammo, frame_start=10, fire_rate=0.7)
    playbake.bake()
    names, frames = ["Rocket", "Fin", "Turret", "Turret Shot 001", "Turret Shot 001 Tail"], range(1, 41)

    def look():
        seen = []
        for frame in frames:
            go(frame)
            objects = [bpy.data.objects[name] for name in names]
            seen.append(
                [
                    obj.matrix_world @ Vector((0.1, 0.2, 0.3)) if size(obj) > 1e-4 else (99,) * 3
                    for obj in objects
                ]
            )
        return np.array(seen)

    before = look()
    assert (before[21:, :2] == 99).all()
    assert (before[12, :] != 99).all()
    round_trip(kind, tmp_path)
    assert look() == near(before, 2e-3)


def test_a_tower_defense_plays_the_same_after_gltf(tmp_path, scene):
    scenes.dungeon(Kit(scene, "Dungeon"), 20)
    assert len(events(playbake.bake(), "DESTROY")) > 4
    names = [obj.name for obj in bpy.context.view_layer.objects if obj.type == "MESH" and curves(obj)]

    def look():
        for frame in range(1, 251, 9):
            go(frame)
            objects = [bpy.data.objects[name] for name in names]
            yield [
                obj.matrix_world @ Vector((0.1, 0.2, 0.3)) if size(obj) > 1e-4 else (99,) * 3
                for obj in objects
            ]

    before = np.array(list(look()))
    round_trip("glb", tmp_path)
    assert np.abs(np.array(list(look())) - before).max() < 2e-3


def test_whatever_the_fraction_of_a_frame_it_is_gone_by_the_last_key_that_is_exported(tmp_path, scene):
    scene.frame_end, ends = 12, {f"Body {n}": 5 + n / 250 for n in (*range(9), 125, *range(241, 250))}
    for name, frame in ends.items():
        behave(box(name), "THROW", lifetime=(frame - 1) / 24)
    playbake.bake()
    round_trip("glb", tmp_path)
    for frame, shown in (5, 1), (7, 0), (12, 0):
        go(frame)
        assert [size(bpy.data.objects[name]) for name in ends] == near([shown] * len(ends))


def test_hidden_ammo_stays_out_of_a_gltf_of_visible_objects(tmp_path, scene):
    scene.frame_end = 20
    behave(
        box("Turret"), "TURRET", target=box("Mark", (0, 9, 0)), ammo=(ammo := box("Bolt", (0, 0, -9), 0.2))
    )
    bpy.context.view_layer.update()
    ammo.hide_set(True)
    playbake.bake()
    round_trip("glb", tmp_path, use_visible=True)
    assert sorted(bpy.data.objects.keys()) == ["Mark", "Turret", "Turret Shot 001", "Turret Shot 002"]


@pytest.mark.parametrize("contact", [5.1, 5.8])
def test_vanishes_cleanly_under_motion_blur(contact, scene, tmp_path):
    scene.use_gravity = False
    body = behave(empty("Body"), "THROW", velocity=(0, 0, 0), lifetime=(contact - 1) / 24)
    box("Part", size=2, parent=body)
    playbake.bake()
    scene.camera = add("Camera", bpy.data.cameras.new("Camera"), (0, 0, 9))
    render = scene.render
    render.engine, render.use_motion_blur, render.film_transparent = "CYCLES", True, True
    render.resolution_x = render.resolution_y = 24
    scene.cycles.samples, scene.cycles.use_denoising = 16, False

    def coverage(frame):
        go(frame)
        render.filepath = str(tmp_path / f"{frame}.png")
        bpy.ops.render.render(write_still=True)
        return sum(bpy.data.images.load(render.filepath).pixels[:][3::4])

    whole = coverage(2)
    assert whole > 30
    assert (coverage(5), coverage(6)) == (near(whole, 0.5), 0)


@pytest.mark.parametrize("kind", ["glb", "fbx"])
def test_a_rigged_guns_turning_and_recoil_survive(kind, tmp_path, scene):
    scene.frame_end = 30
    ship = key(warship(), 'pose.bones["Hull"].location', {1: (0, 0, 0), 30: (0, 1, 0)})
    rigged_gun(ship, target=empty("Mark", (9, 5, 6)), recoil=0.3)
    playbake.bake()

    def look():
        for frame in 1, 8, 14, 30:
            go(frame)
            evaluated = bpy.data.objects["Skin"].evaluated_get(bpy.context.evaluated_depsgraph_get())
            corners = np.array([evaluated.matrix_world @ vertex.co for vertex in evaluated.data.vertices])
            yield (corners @ np.transpose([(3, 1, 9), (1, 1, 9), (-1, 3, 9)])).max(axis=0) / 9

    before = list(look())
    round_trip(kind, tmp_path, export_animation_mode="SCENE", export_anim_scene_split_object=False)
    assert np.array(list(look())) == near(before, 2e-3)


@pytest.mark.skipif(not bpy.app.build_options.usd, reason="this Blender has no USD")
@pytest.mark.parametrize(("delay", "flight_time"), [(0, 0.6), (0.01, 0.6), (0, 0.62), (0.03, 0.59)])
def test_what_has_vanished_or_not_yet_appeared_has_no_size_in_usd(delay, flight_time, tmp_path, scene):
    scene.frame_end = 40
    timing = {"frame_start": 9, "delay": delay, "flight_time": flight_time, "hide_before_start": True}
    box("Fin", size=0.1, parent=rocket(target=box("Crate", (0, 12, 3)), **timing))
    hit = one(playbake.bake(), "HIT").frame
    bpy.ops.wm.usd_export(filepath=(file := str(tmp_path / "shot.usdc")), export_animation=True)
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.usd_import(filepath=file)
    frames = 1, 7, 10, math.floor(hit), math.floor(hit) + 2, 40
    for obj in (obj for obj in bpy.data.objects if obj.name.startswith(("Rocket", "Fin"))):
        assert [(go(frame), size(obj))[1] for frame in frames] == near([0, 0, 1, 1, 0, 0])
