import codecs
import csv
import json
import math

import bpy
import numpy as np
import pytest
from cars import MAN, touches

import playbake
from playbake import examples
from playbake.examples import EXAMPLES
from playbake.scene.transaction import Transaction
from playbake.ui.operators.takes import TAKES
from support import *

ops = bpy.ops.playbake


@pytest.mark.parametrize("kind", moving_kinds())
def test_the_default_cube_moves_or_says_what_it_lacks(kind, scene):
    scene.frame_start = 5
    select(cube := box("Cube", size=2))
    before = state()
    ops.add(kind=kind)
    assert (cube.playbake.kind, cube.playbake.frame_start) == (kind, 5)
    warnings = playbake.simulate().warnings
    ops.bake()
    assert np.linalg.norm(where(cube, 30)) > 1 or "Target" in warnings[0]
    ops.remove()
    assert (cube.playbake.kind, state()) == ("NONE", before)


NOSES = {
    "X": lambda: box("Long", size=(3, 1, 1)),
    "Y": lambda: box("Cube"),
    "Z": lambda: box("Scaled", scale=(1, 1, 3), rotation_euler=(1, 2, 3)),
    "-Y": rig,
}


@pytest.mark.parametrize("nose", NOSES)
def test_add_guesses_the_nose(nose):
    select(obj := NOSES[nose]())
    ops.add(kind="MISSILE")
    assert obj.playbake.forward_axis == nose


def test_add_stands_an_imported_model_on_its_feet_and_leaves_its_parts_alone():
    floor()
    root = box("Model", (0, 0, 1), (1, 2, 1), rotation_euler=(math.pi / 2, 0, 0))
    select(root, part := box("Part", size=0.2, parent=root))
    ops.add(kind="WALKER")
    ops.bake()
    assert (where(root, 25), axis(root, 25), part.playbake.kind) == (near((0, 5, 1)), near((0, 0, 1)), "NONE")


def test_the_downloaded_rocket_flies_nose_first():
    bpy.ops.wm.obj_import(filepath=model("ammo_rocket.obj"))
    ops.add(kind="MISSILE")
    assert {obj.playbake.forward_axis for obj in bpy.context.selected_objects} == {"Z"}


def test_scope_and_what_a_selected_part_or_shot_stands_for(scene):
    scene.frame_end = 20
    gun = behave(empty("Turret"), "TURRET", target=empty("Mark", (2, 9, 0)), ammo=empty("Bolt"))
    thrown = ball()
    select(box("Part", parent=gun))
    ops.bake()
    assert (bool(curves(gun)), bool(curves(thrown))) == (True, False)
    ops.bake(scope="SCENE")
    select(bpy.data.objects["Turret Shot 001"])
    ops.clear()
    assert (bool(curves(gun)), bool(curves(thrown))) == (False, True)
    ops.clear(scope="SCENE")
    assert not bpy.data.actions


def test_a_bad_setting_is_reported_without_a_traceback():
    select(ball(launch="ORBIT"))
    with pytest.raises(RuntimeError, match=r"^Error: Ball is to orbit[^\n]*\n?$"):
        ops.bake()


def salvo(count, **arguments):
    bpy.ops.wm.read_homefile(use_empty=True)
    rocket = behave(
        box("Missile", size=0.2), "MISSILE", target=drift(box("Jet", (9, 60, 9), 3), (3, 0, 0)), hit_frame=73
    )
    box("Fin", size=0.1, parent=rocket)
    select(rocket)
    ops.add_copies(count=count, stagger=1, **arguments)
    return playbake.bake()


def test_a_staggered_salvo_lands_together_by_different_paths():
    result = salvo(12, spread=math.radians(50))
    assert frames_of(result, "HIT").tolist() == [73] * 13
    assert [track.frames[0] for track in result.tracks.values()] == list(range(1, 14))
    missiles = [bpy.data.objects[name] for name in result.tracks]
    assert len({tuple(where(obj, 30).round(1)) for obj in missiles}) == 13
    assert 15 < max(degrees_between(axis(obj, 1), (0, 1, 0)) for obj in missiles) <= 25
    assert {(obj.data.name, len(obj.children)) for obj in missiles} == {("Missile", 1)}


def test_raising_the_count_leaves_the_earlier_copies_as_they_were():
    few, more = salvo(3), salvo(6)
    for name, track in few.tracks.items():
        assert more.tracks[name].locations == near(track.locations, 1e-9)
    assert (
        np.abs(salvo(3, seed=1).tracks["Missile.001"].locations - few.tracks["Missile.001"].locations).max()
        > 0.1
    )


def test_copies_of_a_baked_and_keyed_object_can_be_edited_alone():
    obj = key(ball(frame_start=10), "rotation_euler", {1: (0, 0, 0), 30: (0, 0, 1)})
    own = keys_of(obj)
    playbake.bake()
    select(obj)
    ops.add_copies(count=2)
    copies = [bpy.data.objects[f"Ball.00{n}"] for n in (1, 2)]
    key(copies[0], "location", {1: (5, 5, 5)})
    playbake.clear()
    assert (keys_of(copies[1]), keys_of(obj)) == (own, own)
    assert 0 < degrees_between(copies[1].playbake.throw.velocity, (10, 0, 5)) <= 30


def test_copies_of_a_turret_have_their_own_barrels():
    gun = behave(empty("Turret"), "TURRET")
    select(behave(gun, barrel=box("Barrel", parent=gun)))
    ops.add_copies(count=1)
    copy = bpy.data.objects["Turret.001"]
    assert copy.playbake.turret.barrel.parent == copy


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"count": 20_001, "stagger": 0}, "limit"), ({"count": 9, "stagger": 99}, "scene's end")],
)
def test_too_many_copies_are_refused(arguments, cause):
    select(ball())
    with pytest.raises(RuntimeError, match=cause):
        ops.add_copies(**arguments)
    assert len(bpy.data.objects) == 1


def test_the_follow_camera_stays_behind_and_above(scene):
    from bpy_extras.object_utils import world_to_camera_view

    floor()
    select(obj := behave(box("Walker", (0, 0, 1), scale=(2, 2, 2)), "WALKER", forward_axis="-X", steer=0.5))
    ops.add_follow_camera()
    playbake.bake()
    offset = where(scene.camera, 100) - where(obj, 100)
    assert (offset @ axis(obj, 100, (-1, 0, 0)) < -4, offset[2] > 2) == (True, True)
    assert world_to_camera_view(scene, scene.camera, obj.matrix_world.translation)[:2] == near(
        (0.5, 0.4), 0.15
    )


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_a_new_scene_that_bakes_cleanly(name, scene):
    empty("Mine")
    ops.add_example(name=name)
    example = bpy.data.scenes[f"Playbake {examples.title(name)}"]
    result = playbake.bake(scene=example)
    assert (scene.objects.keys(), result.warnings) == (["Mine"], [])
    assert example.camera
    assert "LIGHT" in {obj.type for obj in example.objects}
    assert {event.kind for event in result.events} & {"HIT", "LAND", "ARRIVE"}
    # The first two's targets die under fire, and the tanks miss on purpose.
    assert name in {"DUNGEON", "WARSHIP", "DUEL"} or not events(result, "MISS")
    if name == "CROSSING":
        sizes = {
            each: (0.93, 1.54) if "Car" in each else MAN for each in result.tracks if "Wheel" not in each
        }
        assert not touches(result, sizes)


@pytest.mark.parametrize("name", ["TAVERN", "WARSHIP"])
def test_no_face_of_an_example_is_torn_between_two_bones(name):
    ops.add_example(name=name)
    skins = [obj.data for obj in bpy.data.objects if obj.vertex_groups]
    bones = [
        {skin.vertices[index].groups[0].group for index in face.vertices}
        for skin in skins
        for face in skin.polygons
    ]
    assert {len(each) for each in bones} == {1}


@pytest.mark.parametrize("name", ["=SUM(A1)", "-1+2", "@x", " +1", "'quoted", 'a,"b";\n=c', "Größe 弾"])
def test_any_name_survives_the_export_and_none_is_a_formula(name, tmp_path):
    ball(name=name)
    wall()
    for suffix in "JSON", "csv":
        ops.export_events(filepath=str(tmp_path / f"events.{suffix}"))
    (event,) = json.loads((tmp_path / "events.JSON").read_text("utf-8"))
    assert event == {
        "kind": "HIT",
        "frame": near(23.8),
        "object": name,
        "other": "Wall",
        "point": near([10, 0, 1.823]),
        "normal": [-1, 0, 0],
        "reason": None,
    }
    assert (tmp_path / "events.csv").read_bytes().startswith(codecs.BOM_UTF8)  # Or Excel misreads it.
    with (tmp_path / "events.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["object"].removeprefix("'"), float(row["normal_x"]), row["reason"]) == (name, -1, "")
    assert row["object"].lstrip()[0] not in "=+-@"


@pytest.mark.parametrize(
    ("file", "cause"), [("events.txt", ".json or .csv"), ("nowhere/events.csv", "Cannot write")]
)
def test_a_file_that_cannot_be_exported_to(file, cause, tmp_path):
    with pytest.raises(RuntimeError, match=cause):
        ops.export_events(filepath=str(tmp_path / file))


def take(obj, *spells):
    driving, shown = TAKES[obj.playbake.kind](obj, bpy.context.scene), {}
    for held, frames in spells:
        for _ in range(frames):
            driving.advance(held)
            shown[driving.frame] = driving.matrix()[:, 3]
    with Transaction() as transaction:
        driving.keep(obj, transaction)
    playbake.bake()
    return shown


@pytest.mark.parametrize("rigged", [False, True])
def test_what_was_driven_is_what_bakes(rigged):
    floor()
    obj = key(rig(), 'pose.bones["Hand"].location', {1: (0, 0, 1)}) if rigged else box("Walker", (0, 0, 0.5))
    behave(obj, "WALKER", control="TARGET", frame_start=9)
    clip = keys_of(obj)
    take(obj, ("D", 40))
    shown = take(obj, ("U", 24), ("UL", 27), ("J", 1), ("", 30))
    on_ticks = [frame for frame in shown if (frame - 9) % 4 == 0]
    assert path(obj, on_ticks) == near([shown[frame] for frame in on_ticks])
    assert where(obj, 250)[:2] == near((-3.581, 5 + 3.581), 0.01)
    playbake.clear()
    assert (len(bpy.data.actions), keys_of(obj) == clip) == (1 + rigged, rigged)


def test_a_take_writes_a_grid_movers_moves():
    obj = behave(empty("Mover"), "GRID", move_time=0.25)
    take(obj, ("R", 12), ("", 8), ("U", 1), ("", 30))
    assert (obj.playbake.grid.moves, where(obj, 99)) == ("R2 .2 U", near((2, 1, 0)))
