"""The panel tells when a bake no longer matches the scene, and only then."""

import bpy
import pytest

import playbake
from support import *


def named(name):
    return bpy.data.objects[name]


def build(sound, **settings):
    bpy.context.scene.frame_end = 60
    ship = behave(box("Ship", (0, 30, 5), 3), health=9)
    obj = rocket(target=ship, hit_frame=40, roll_rate=3, frame_start=5, sound=sound, **settings)
    obj.parent = key(empty("Jet"), "location", {1: (0, 0, 0), 10: (0, 0, 0), 60: (5, 0, 0)})
    select(behave(obj, effect=collection("Burst", box("Puff"), linked=False)))
    return obj


def setting(**values):
    return lambda obj: behave(obj, **values)


CHANGES = {
    "roll": setting(roll_rate=-3),
    "sound": setting(sound=None),
    "effect": lambda obj: behave(obj, effect=collection("Other", box("Other"), linked=False)),
    "effect time": setting(effect_time=2),
    "markers": lambda obj: setattr(bpy.context.scene.playbake, "use_markers", True),
    "health": lambda obj: behave(named("Ship"), health=1),
    "camera": lambda obj: add(
        "Camera",
        bpy.data.cameras.new("Camera"),
        parent=named("Rocket Shot 001") if obj.playbake.salvo.count > 1 else obj,
    ),
    "part": lambda obj: empty("Tag", parent=obj),
}
ALONE = {
    "parent's later keys": lambda obj: key(named("Jet"), "location", {60: (9, 0, 0)}),
    "rotation mode": lambda obj: setattr(obj, "rotation_mode", "QUATERNION"),
}
SALVO = {
    "output": setting(output="INSTANCES"),
    "color": lambda obj: setattr(obj, "color", (1, 0, 0, 1)),
    "modifier": lambda obj: obj.modifiers.new("Smooth", "TRIANGULATE"),
    "keys": lambda obj: key(obj, "pass_index", {1: 0, 9: 3}),
}
CASES = [*((1, name) for name in CHANGES | ALONE), *((3, name) for name in CHANGES | SALVO)]


@pytest.mark.parametrize(("count", "change"), CASES)
def test_a_change_outdates_the_bake_until_the_next(count, change, boom):
    obj = build(boom, count=count)
    playbake.bake()
    assert forecast().current_bakes == {"Rocket"}
    (CHANGES | ALONE | SALVO)[change](obj)
    assert forecast().outdated_bakes == {"Rocket"}
    playbake.bake(), forecast().doubt()
    assert not forecast().outdated_bakes


@pytest.mark.parametrize("count", [1, 3])
def test_scrubbing_saving_and_edits_to_the_shots_do_not(count, boom, tmp_path):
    obj = build(boom, count=count, trail_time=1)
    key(obj, "color", {1: (0, 0, 0, 1), 50: (1, 1, 1, 1)})
    add("Camera", bpy.data.cameras.new("Camera"), (0, -3, 0), parent=obj)
    playbake.bake()
    named("Rocket Trail").color = 1, 0, 0, 1
    for frame in 20, 50:
        go(frame), reopen(tmp_path)
        assert forecast().current_bakes == {"Rocket"}


def test_a_walkers_stride_and_a_stones_mass_count():
    floor()
    walker = strider()
    stone = behave(box("Stone", (9, 0, 3)), "THROW", on_hit="RIGID_BODY", frame_start=3)
    select(walker, stone), playbake.bake()
    assert not forecast().outdated_bakes
    behave(walker, stride=3), behave(stone, mass=1.01)
    assert forecast().outdated_bakes == {"Rig", "Stone"}


def test_a_longer_scene_counts_for_a_handover_and_an_effects_color_for_its_restarts(scene):
    floor()
    stone = behave(box("Stone", (9, 0, 3)), "THROW", on_hit="RIGID_BODY", frame_start=3)
    puff = key(box("Puff"), "scale", {1: (0, 0, 0), 9: (1, 1, 1)})
    thrown = ball(effect=collection("Burst", puff, linked=False), use_effect_restart=True, on_hit="VANISH")
    select(stone, thrown), playbake.bake()
    assert not forecast().outdated_bakes
    scene.frame_end = 400
    assert forecast().outdated_bakes == {"Stone"}
    puff.color = 1, 0, 0, 1
    assert forecast().outdated_bakes == {"Stone", "Ball"}
