"""Files that earlier and later versions have saved."""

import json

import bpy
import pytest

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
    saved = {name: matrices(obj, frames) for name, obj in objects.items()}
    playbake.bake()
    assert objects.keys() == list(saved)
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
