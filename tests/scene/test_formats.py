"""Files that earlier and later versions have saved."""

import json

import bpy
import pytest
from figures import joint
from polishing import lift

import playbake
from playbake.scene.records import FORMAT
from support import *

FILES = sorted((ROOT / "tests" / "files").glob("format_*.blend"))
each_format = pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)


def test_each_format_has_its_file():
    assert {file.stem for file in FILES} == {f"format_{number + 1}" for number in range(FORMAT)}


def test_a_bake_from_a_newer_format_is_refused_by_name():
    obj = ball()
    playbake.bake()
    entry = obj.animation_data.action.playbake
    entry.ledger = json.dumps(json.loads(entry.ledger) | {"format": 99, "novelty": 1})
    with pytest.raises(playbake.PlaybakeError, match=r"Ball was saved by a newer Playbake"):
        playbake.clear()


@each_format
def test_a_file_of_each_released_format_opens_whole(file):
    bpy.ops.wm.open_mainfile(filepath=str(file))
    objects, frames = bpy.data.objects, range(1, 61, 3)
    assert sorted({obj.playbake.kind for obj in objects}) == [
        "GRID",
        "MISSILE",
        "NONE",
        "THROW",
        "TURRET",
        "WALKER",
    ]
    assert (objects["Missile"].playbake.missile.hit_frame, objects["Mover"].playbake.grid.moves) == (
        40,
        "R2 U",
    )
    saved = {name: matrices(obj, frames) for name, obj in bpy.context.scene.objects.items()}
    count = len(objects)
    playbake.bake()
    assert (len(objects), set(bpy.context.scene.objects.keys())) == (count, saved.keys())
    for name, motion in saved.items():
        assert matrices(objects[name], frames) == near(motion, 5e-3)
    playbake.clear()
    assert keys_of(objects["Ball"]) == keys_of(objects["Ball as keyed"])
    assert (objects["Rig"].animation_data.action.name, len(objects["Rig"].animation_data.nla_tracks)) == (
        "RigAction",
        0,
    )
    assert not (
        bpy.context.scene.timeline_markers
        or bpy.context.scene.rigidbody_world
        or any("Shot" in name or "Playbake" in name for name in objects.keys() + bpy.data.actions.keys())
    )


@each_format
def test_edits_to_a_bake_of_each_format_are_polish(file):
    bpy.ops.wm.open_mainfile(filepath=str(file))
    missile = bpy.data.objects["Missile"]
    lift(missile, since=10, until=20)
    edited = path(missile, range(1, 40))
    playbake.bake()
    assert path(missile, range(1, 40)) == near(edited, 5e-3)
    assert {obj.name for obj in bpy.data.objects if obj.playbake.polish} <= {"Missile", "Mover"}


@each_format
@pytest.mark.parametrize("bakes_again", [False, True])
def test_keys_added_to_a_bake_of_each_format_reach_the_users_action(file, bakes_again):
    bpy.ops.wm.open_mainfile(filepath=str(file))
    baked, plain = (bpy.data.objects[name] for name in ("Ball", "Ball as keyed"))
    for obj in baked, plain:
        go(6)
        obj.location.z = 7
        obj.keyframe_insert("location")
        obj.keyframe_insert("color")
    if bakes_again:
        playbake.bake()
    playbake.clear()
    assert (baked.animation_data.action.name, keys_of(baked).keys()) == ("BallAction", keys_of(plain).keys())
    assert path(baked, range(1, 51)) == near(path(plain, range(1, 51)))


@each_format
@pytest.mark.parametrize("link", [False, True])
def test_clear_gives_back_the_users_keys_on_an_object_brought_in_from_each_format(file, link, scene):
    with bpy.data.libraries.load(str(file), link=link) as (_, loaded):
        loaded.objects = ["Ball", "Ball as keyed"]
    baked, plain = loaded.objects
    scene.collection.objects.link(baked)
    if link:
        baked = baked.override_hierarchy_create(scene, bpy.context.view_layer, do_fully_editable=True)
    playbake.clear([baked])
    assert (baked.animation_data.action.name, keys_of(baked)) == ("BallAction", keys_of(plain))


def open_dressed():
    """It was saved by 0.2.0 in Blender 4.2, with `tests/files/make_dressed.py`."""
    bpy.ops.wm.open_mainfile(filepath=str(ROOT / "tests" / "files" / "dressed_2.blend"))
    return bpy.data.objects


def test_what_a_bake_of_format_2_made_is_updated_in_place_with_its_edits():
    objects, scene = open_dressed(), bpy.context.scene
    made = {obj.name: obj for obj in scene.objects}
    saved = {name: matrices(obj, (9, 30, 44)) for name, obj in made.items()}
    objects["Rocket"].display_type, markers = "WIRE", scene.timeline_markers.values()
    playbake.bake()
    assert (dict(scene.objects), scene.timeline_markers.values()) == (made, markers)
    for name, motion in saved.items():
        assert matrices(made[name], (9, 30, 44)) == near(motion, 5e-3), name
    shot = objects["Rocket Shot 002"]
    assert (shot.display_type, shot.visible_shadow, objects["Rocket Sound 001"].data.volume) == (
        "WIRE",
        False,
        0.5,
    )
    assert [objects[f"{name} Trail"].active_material.name for name in ("Rocket", "Dart Shot 001")] == [
        "Laser",
        "Playbake Smoke",
    ]
    go(55)
    assert objects["Glow"].hide_render
    playbake.clear()
    kept = {obj.name for obj in objects if obj.playbake.is_generated}
    assert kept == {"Rocket Shot 002", "Rocket Trail", *(f"Rocket Sound 00{number}" for number in (1, 2, 3))}


def test_clear_takes_all_of_a_bake_of_format_2_that_is_unedited():
    objects = open_dressed()
    objects["Rocket Shot 002"].visible_shadow, objects["Rocket Sound 001"].data.volume = True, 1
    objects["Rocket Trail"].active_material = bpy.data.materials["Playbake Smoke"]
    playbake.clear()
    objects["Dart Shot 001"].data.name = objects["Dart Shot 001"].name = "Dart"
    names = [block.name for block in bpy.data.user_map() if block.id_type not in {"SCREEN", "WORKSPACE"}]
    words = "Playbake", "Shot", "Trail", "Salvo", "Restarted", "Sound", "Effect"
    assert [name for name in names if any(word in name for word in words)] == [
        "Rocket Shot 001.001",  # The user's duplicate, and its keys.
        "Rocket Shot 001 Playbake.001",
    ]
    assert not (bpy.context.scene.timeline_markers or objects["Rig"].animation_data.nla_tracks)


@pytest.mark.parametrize("file", [FILES[-1].name, "dressed_2.blend"])
def test_a_bake_that_another_blender_saved_is_still_current(file):
    bpy.ops.wm.open_mainfile(filepath=str(FILES[-1].with_name(file)))
    select(bpy.data.objects["Missile" if file == FILES[-1].name else "Rocket"])
    assert forecast().current_bakes and not forecast().outdated_bakes


def test_clear_takes_the_smoke_and_nodes_that_another_blender_saved():
    bpy.ops.wm.open_mainfile(filepath=str(FILES[-1]))
    playbake.clear()
    assert not [each.name for each in (*bpy.data.materials, *bpy.data.node_groups) if "Playbake" in each.name]


def test_a_file_with_cues_and_a_wreck_opens_whole():
    bpy.ops.wm.open_mainfile(filepath=str(ROOT / "tests" / "files" / "cued_3.blend"))
    objects, frames = bpy.data.objects, range(1, 81, 3)
    assert [each.line() for each in objects["Person"].playbake.cues] == ["When Jet is destroyed: Flee"]
    saved = {name: matrices(obj, frames) for name, obj in objects.items()}
    result = playbake.bake()
    assert [event.object for event in events(result, "CUE")] == ["Rocket", "Person"] and not result.reasons
    assert set(objects.keys()) == saved.keys()
    for name, motion in saved.items():
        assert matrices(objects[name], frames) == near(motion, 5e-3)
    playbake.clear()
    assert keys_of(objects["Jet"]) == keys_of(objects["Jet as keyed"])
    assert [path for path, _ in keys_of(objects["Person"])] == ["playbake.cues[0].walker.speed"]


def test_a_file_with_planted_feet_and_a_camera_opens_whole():
    bpy.ops.wm.open_mainfile(filepath=str(ROOT / "tests" / "files" / "acted_3.blend"))
    man, camera = bpy.data.objects["Hiker"], bpy.context.scene.camera

    def look():
        return np.concatenate([*joint(man, "Foot.L", range(1, 121, 7)), axis(camera, 90, (0, 0, -1))])

    saved = look()
    playbake.bake()
    assert look() == near(saved, 0.02)
    playbake.clear()
    assert where(man, 110) == near((0, -4.2, 0)) and not (all_curves(man) or man.animation_data.nla_tracks)
    assert {path for path, _ in keys_of(camera)} == {"location"}
