"""Bad input, failures, undo and limits."""

from contextlib import suppress

import bpy
import pytest

import playbake
from playbake.scene.keying import splice
from support import *


def deleted():
    obj = empty("Gone")
    bpy.context.scene.collection.objects.unlink(obj)
    return obj


BAD = {
    "itself as its Target": lambda obj: behave(obj, "MISSILE", target=obj),
    "own child": lambda obj: behave(obj, "MISSILE", target=empty("Child", parent=obj)),
    "not in this scene": lambda obj: behave(obj, "MISSILE", target=deleted()),
    "does not have": lambda obj: behave(obj, "MISSILE", target=rig(), subtarget="Foot"),
    "Hit Frame": lambda obj: behave(obj, "MISSILE", target=empty("Mark"), frame_start=9, hit_frame=9),
    "no planet": lambda obj: behave(obj, "THROW", launch="ORBIT"),
    "itself as its Planet": lambda obj: behave(obj, "WALKER", planet=obj),
    "no target": lambda obj: behave(obj, "THROW", launch="TIME"),
    "after the scene's end": lambda obj: behave(obj, "WALKER", frame_start=251),
    "Yaw Min": lambda obj: behave(obj, "TURRET", yaw_min=1, yaw_max=0),
    "not a part of it": lambda obj: behave(obj, "TURRET", barrel=empty("Loose")),
    "Ammo": lambda obj: behave(obj, "TURRET", ammo=obj),
    "is a Walker": lambda obj: behave(obj, "TURRET", ammo=behave(empty("Man"), "WALKER")),
    "no armature": lambda obj: behave(obj, "WALKER", cycle=bpy.data.actions.new("Walk")),
    "limit is 20,000": lambda obj: behave(obj, "TURRET", fire_rate=1e5),
    "limit is 100,000": lambda obj: behave(obj, "THROW", frame_start=-200_000),
    "newer Playbake": lambda obj: behave(obj, "THROW", format=99),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_setting_is_named_and_nothing_changes(cause):
    ball()
    BAD[cause](empty("Culprit"))
    before = state()
    with pytest.raises(playbake.PlaybakeError, match=f"^Culprit .*{cause}"):
        playbake.bake()
    assert state() == before


def test_too_many_keys_are_refused(scene):
    scene.frame_end = 90_000
    for number in range(90):
        behave(empty(f"Walker {number}"), "WALKER")
    with pytest.raises(playbake.PlaybakeError, match="keys, and the limit is 50,000,000"):
        playbake.bake()


def test_an_object_without_a_behavior_is_refused_by_name():
    with pytest.raises(playbake.PlaybakeError, match="Plain has no behavior"):
        playbake.bake([empty("Plain")])


@pytest.mark.parametrize("baked", [False, True])
@pytest.mark.parametrize("failure", [RuntimeError, KeyboardInterrupt])
def test_a_write_that_fails_partway_leaves_the_file_as_it_was(monkeypatch, baked, failure):
    busy_scene()
    if baked:
        playbake.bake()
        key(bpy.data.objects["Ball"], "color", {1: (1, 0, 0, 1)})
    before, lay = state(), splice.lay
    for allowed in range(0, 99, 3):
        calls = iter(range(allowed))

        def failing(*arguments, calls=calls):
            if next(calls, None) is None:
                raise failure
            return lay(*arguments)

        monkeypatch.setattr(splice, "lay", failing)
        with suppress(failure):
            playbake.bake()
            break
        assert state() == before
    assert 20 < allowed < 96


def test_progress_runs_from_start_to_end():
    busy_scene()
    fractions = []
    playbake.bake(progress=fractions.append)
    assert fractions == sorted(fractions)
    assert 0 <= fractions[0] < 0.3 < 0.8 < fractions[-1] <= 1


def test_one_undo_takes_back_one_bake():
    busy_scene()
    before = state()
    bpy.ops.ed.undo_push()
    bpy.ops.playbake.bake("EXEC_DEFAULT", True, scope="SCENE")
    baked = state()
    bpy.ops.ed.undo()
    assert state() == before != baked
    bpy.ops.ed.redo()
    assert state() == baked


def test_moved_shots_are_found_and_a_camera_stays_on_its_shot():
    busy_scene()
    playbake.bake()
    objects = bpy.data.objects
    camera = add("Camera", bpy.data.cameras.new("Camera"), parent=objects["Turret Shot 001"])
    camera.constraints.new("TRACK_TO").target = objects["Turret Shot 002"]
    collection("Tidy", objects["Turret Shot 002"])
    names = objects.keys()
    playbake.bake()
    assert objects.keys() == names
    assert (camera.parent.name, camera.constraints[0].target.name) == ("Turret Shot 001", "Turret Shot 002")


def test_clear_in_another_scene_leaves_shots_that_it_only_links():
    busy_scene()
    playbake.bake()
    other = bpy.data.scenes.new("Other")
    other.collection.children.link(bpy.data.collections["Turret Shots"])
    playbake.clear(scene=other)
    assert "Turret Shot 001" in bpy.data.objects


def test_the_users_action_outlives_an_unlinked_bake(tmp_path):
    obj = key(ball(frame_start=9), "location", {1: (0, 0, 0), 50: (1, 2, 3)})
    playbake.bake()
    obj.animation_data.action = None
    for _ in range(3):
        reopen(tmp_path)
    assert "BallAction" in bpy.data.actions


def test_what_the_user_put_among_the_shots_is_kept():
    busy_scene()
    playbake.bake()
    bpy.data.collections["Turret Shots"].objects.link(bpy.data.objects.new("Mine", None))
    playbake.bake()
    assert "Mine" in bpy.context.scene.objects


def test_a_duplicate_of_a_shot_is_kept_and_a_renamed_shot_is_not():
    busy_scene()
    playbake.bake()
    objects = bpy.data.objects
    select(objects["Turret Shot 001"])
    bpy.ops.object.duplicate()
    mine, objects["Turret Shot 002"].name = bpy.context.object, "Renamed"
    keys, before = keys_of(mine), playbake.simulate().events
    after = playbake.bake().events
    assert [(e.kind, e.frame) for e in after] == [(e.kind, e.frame) for e in before]
    for _ in range(2):
        playbake.clear()
    assert [obj.name for obj in objects if "Shot" in obj.name or obj.name == "Renamed"] == [
        "Turret Shot 001.001"
    ]
    assert keys_of(bpy.context.scene.objects["Turret Shot 001.001"]) == keys


@pytest.mark.parametrize("call", [playbake.simulate, playbake.bake, playbake.clear])
def test_anything_but_a_list_of_objects_is_refused_with_an_example(call):
    obj = ball()
    for wrong in obj, "Ball", ["Ball"], [obj, None]:
        with pytest.raises(playbake.PlaybakeError, match=r"list of objects, such as \[bpy"):
            call(wrong)


def test_a_deleted_turret_takes_its_shots_along_at_the_next_bake():
    busy_scene()
    playbake.bake()
    bpy.data.objects.remove(bpy.data.objects["Turret"])
    playbake.bake()
    assert not [name for name in bpy.data.objects.keys() + bpy.data.collections.keys() if "Turret" in name]


RIVALS = {
    "constraint Copy Location": lambda obj: setattr(
        obj.constraints.new("COPY_LOCATION"), "target", empty("Lead")
    ),
    "animated constraint": lambda obj: key(
        obj, obj.constraints.new("CHILD_OF").path_from_id("influence"), {1: 1, 2: 0}
    ),
    "driver": lambda obj: obj.driver_add("location", 2),
    "rigid body": lambda obj: (select(obj), bpy.ops.rigidbody.object_add()),
}


@pytest.mark.parametrize("rival", RIVALS)
def test_what_would_override_the_keys_is_named(rival):
    RIVALS[rival](behave(box("Body"), "THROW"))
    (warning,) = playbake.bake().warnings
    assert rival in warning


def test_plays_the_same_without_the_add_on(tmp_path):
    busy_scene()
    playbake.bake()
    frames = range(1, 41, 3)
    motion = {name: matrices(obj, frames) for name, obj in bpy.data.objects.items()}
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "baked.blend"))
    playbake.unregister()
    try:
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "baked.blend"))
        for name, obj in reopen(tmp_path).items():
            assert matrices(obj, frames) == near(motion[name], 0)
    finally:
        playbake.register()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "saved.blend"))
    assert "Ball" in playbake.clear()
