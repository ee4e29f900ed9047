"""A bake that is done in slices, as from the button, and one that is stopped between two."""

import bpy
import pytest

import playbake
from playbake import baking, examples
from playbake.motion.work import Task
from playbake.ui import slices as slicing
from playbake.ui.operators import jobs
from support import *


def blocks():
    return {block.name_full for block in bpy.data.user_map()}


def windy_scene():
    busy_scene()
    grass(30, 6).location = 26, 2, 0.1
    drift(box("Door", (0, 3, 0)), (1, 0, 0)).constraints.new("LIMIT_SCALE")


SCENES = {"windy": windy_scene} | {
    name: lambda name=name: examples.build(name, bpy.context.scene)
    for name in [*list(examples.EXAMPLES)[:5], "TAVERN", "STAIRS", "MOON"]
}


@pytest.mark.parametrize("name", SCENES)
def test_slices_give_a_scripts_keys_bit_for_bit(name):
    SCENES[name]()
    playbake.bake()
    whole = state()
    playbake.clear()
    task, slices = Task(baking.baking(None, None)), 1
    while not task.advance(slices % 2 * 0.002):
        assert len(bpy.data.scenes) == 1
        slices += 1
    assert (state(), slices > 20) == (whole, True)


@pytest.mark.parametrize("baked", [False, True])
def test_a_bake_that_is_stopped_anywhere_leaves_the_file_as_it_was(baked, random):
    windy_scene()
    if baked:
        playbake.bake()
        bpy.data.objects["Crate"].location.x += 1
    before = state(), blocks()
    for until in (np.arange(8) + random.random()) / 9:
        task = Task(baking.baking(None, None))
        while task.progress < until:
            assert not task.advance(0)
        task.close()
        assert (state(), blocks()) == before


def underway(monkeypatch, until):
    monkeypatch.setattr(slicing, "LONGEST", 0)
    job = jobs.Job(baking.baking(None, None), bpy.context.scene, "Baking")
    while job.progress < until:
        assert not job.advance()
    return job


@pytest.mark.parametrize("until", [0.05, 0.3, 0.8])
@pytest.mark.parametrize("event", ["undo", "save", "load", "disable"])
def test_what_happens_to_the_file_stops_a_bake_first(event, until, monkeypatch, tmp_path, capfd):
    busy_scene()
    reopen(tmp_path)
    before = state()
    for _ in range(2):
        bpy.ops.ed.undo_push()
    underway(monkeypatch, until)
    assert not bpy.ops.playbake.clear.poll()
    if event == "undo":
        bpy.ops.ed.undo()
    elif event == "save":
        reopen(tmp_path)
    elif event == "load":
        bpy.ops.wm.revert_mainfile()
    else:
        playbake.unregister()
        playbake.register()
    assert (jobs.running(), state()) == (None, before)
    assert "Traceback" not in capfd.readouterr().err


@pytest.mark.parametrize("until", [0.05, 0.3, 0.8])
@pytest.mark.parametrize("name", ["Ball", "Crate", "Rig", "Turret"])
def test_a_script_may_delete_an_object_in_the_middle_of_a_bake(name, until, monkeypatch):
    busy_scene()
    bpy.data.objects.remove(bpy.data.objects[name])
    expected, _, *rest = state()
    bpy.ops.wm.read_homefile(use_empty=True)
    busy_scene()
    job = underway(monkeypatch, until)
    bpy.data.objects.remove(bpy.data.objects[name])
    bpy.context.view_layer.update()
    assert job.is_spoiled
    job.stop()
    objects, _, *others = state()
    assert (objects, others) == (expected, rest)


@pytest.mark.parametrize("is_followed", [False, True])
def test_clear_takes_away_hundreds_of_shots(is_followed):
    behave(box("Gun"), "TURRET", ammo=empty("Bolt"), fire_rate=30, target=box("Mark", (0, 12, 0), 2))
    camera = empty("Camera")
    before = blocks()
    shots = events(playbake.bake(), "FIRE")
    assert len(shots) > 300
    if is_followed:
        camera.constraints.new("TRACK_TO").target = bpy.data.objects[shots[9].other]
    playbake.clear()
    if is_followed:
        assert camera.constraints[0].target.hide_viewport and len(bpy.data.collections[0].objects) == 1
        camera.constraints.clear(), playbake.clear()
    assert blocks() == before
