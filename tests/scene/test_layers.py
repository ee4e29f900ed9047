"""A rig's bake lies in the NLA, among the user's clips and layers."""

import bpy
import pytest

import playbake
from support import *


@pytest.fixture(autouse=True)
def ground(scene):
    scene.frame_end = 100
    floor()


def test_a_key_on_a_baked_rig_joins_those_in_its_clip():
    obj = key(strider(frame_start=10), "playbake.walker.throttle", {1: 1, 30: 1, 40: 0})
    clip, idle = obj.animation_data.action, hand(obj, 5)
    playbake.bake()
    end = where(obj, 100)
    obj.keyframe_insert("playbake.walker.jump", frame=20)
    playbake.bake()
    assert (where(obj, 100), hand(obj, 5)) == (near(end), near(idle))
    playbake.clear()
    assert (obj.animation_data.action, hand(obj, 5)) == (clip, near(idle))
    assert {path for path, _ in keys_of(obj)} > {"playbake.walker.jump", "playbake.walker.throttle"}


@pytest.mark.parametrize("call", [playbake.bake, playbake.clear])
def test_a_layer_over_a_baked_rig_stays_over_its_clip(call):
    obj = strider(frame_start=24)
    playbake.bake()
    obj.animation_data.action_blend_type = "COMBINE"
    key(obj, 'pose.bones["Hand"].rotation_quaternion', {60: (0.8, 0, 0.6, 0)})
    before = [hand(obj, frame) for frame in (10, 80)]
    call()
    assert hand(obj, 10) == near(before[0])
    assert hand(obj, 80)[:3, :3] == near(before[1][:3, :3])


def test_an_offset_above_the_bake_is_added_once_however_often_it_bakes():
    obj = strider()
    playbake.bake()
    layer(obj, "location", {40: (0, 0, 0), 60: (0.5, 0, 0)}, blend_type="ADD", extrapolation="HOLD_FORWARD")
    for _ in range(2):
        assert not playbake.bake().warnings
        assert (where(obj, 97), obj.animation_data.nla_tracks[-1].name) == (near((0.5, 6, 0)), "Mine")


def test_a_track_that_would_hide_the_bake_is_named():
    obj = strider()
    playbake.bake()
    layer(obj, "location", {40: (0, 0, 0), 60: (0.5, 0, 0)})
    (warning,) = playbake.bake().warnings
    assert "Mine" in warning


def test_each_copy_of_a_rig_has_its_own_inputs():
    select(obj := strider())
    bpy.ops.playbake.add_copies(count=1, spread=0, stagger=0)
    key(obj, "playbake.walker.throttle", {1: 0})
    playbake.bake()
    assert (where(obj, 97)[1], where(bpy.data.objects["Rig.001"], 97)[1]) == (near(0), near(6))


@needs_slots
def test_a_cycle_plays_the_slot_that_poses_its_rig():
    obj = strider()
    cycle = obj.playbake.walker.cycle
    other = rig("Horse", (50, 0, 0))
    other.data.bones[0].name = "Hoof"
    both = key(other, 'pose.bones["Hoof"].location', {1: (0, 0, 0), 21: (0, 9, 0)}).animation_data.action
    obj.animation_data.action, obj.animation_data.action_slot = both, both.slots.new("OBJECT", "Knight")
    key(obj, 'pose.bones["Hand"].location', {1: (0, 0, 0), 11: (1, 0, 0), 21: (0, 0, 0)})
    played = []
    for action in both, cycle:
        behave(obj, cycle=action)
        playbake.bake()
        played.append([hand(obj, frame) for frame in range(2, 20)])
    assert np.array(played[0]) == near(played[1])
    assert np.ptp(np.array(played[0])[:, 0, 3]) > 0.8


def test_a_cycle_that_also_keys_its_rig_poses_only_the_bones():
    """Every clip from FBX does."""
    obj = strider(frame_start=10)
    cycle = obj.playbake.walker.cycle
    for path_, value in ("scale", (1, 1, 1)), ("location", (0, 0, 0)):
        key(play(obj, cycle), path_, {1: value, 21: value})
    play(obj, None).scale = 0.4, 0.4, 0.4
    before = state()
    assert not playbake.bake().warnings
    assert (matrix(obj, 58).to_scale()[:], where(obj, 58)[1]) == (near([0.4] * 3), near(3))
    playbake.clear()
    assert state() == before


def test_a_cycle_of_another_rig_is_refused_by_name():
    obj = strider()
    behave(obj, cycle=key(empty("Lift"), "location", {1: (0, 0, 0)}).animation_data.action)
    with pytest.raises(playbake.PlaybakeError, match="LiftAction poses no bones of Rig"):
        playbake.bake()


def skinned(obj):
    skin = box("Skin", (0, 0, 0.9), (0.5, 0.5, 1.8), parent=obj)
    skin.vertex_groups.new(name="Hand").add(range(8), 1, "REPLACE")
    skin.modifiers.new("Armature", "ARMATURE").object = obj
    return obj


def test_a_rig_that_is_posed_away_from_its_origin_is_warned_of():
    obj = behave(skinned(rig()), "WALKER")
    obj.pose.bones["Hand"].location.x = 4
    (warning,) = playbake.simulate().warnings
    assert "origin" in warning


def test_a_rig_that_appears_late_keeps_its_shape_through_gltf(tmp_path):
    behave(skinned(rig()), "GRID", moves="R6", frame_start=13, hide_before_start=True)
    playbake.bake()
    go(1)
    file = str(tmp_path / "wave.glb")
    bpy.ops.export_scene.gltf(
        filepath=file, export_animation_mode="SCENE", export_anim_scene_split_object=False
    )
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=file)
    go(45)
    assert bpy.data.objects["Skin"].dimensions[:] == near((0.5, 0.5, 1.8), 0.01)


def test_a_whole_pose_that_is_keyed_on_a_baked_rig_joins_its_clip():
    obj = strider(frame_start=24)
    clip = obj.animation_data.action
    playbake.bake()
    key(obj, 'pose.bones["Hand"].location', {11: (0, 3, 0)})
    playbake.bake()
    playbake.clear()
    assert obj.animation_data.action == clip
    assert [hand(obj, frame)[:3, 3] for frame in (11, 21)] == [near((0, 3, 0)), near((0, 0, 2))]


HAND = 'pose.bones["Hand"].location'


def test_renamed_strips_are_found_and_keep_their_names():
    floor()
    data, before = (obj := strider(frame_start=9)).animation_data, state()
    playbake.bake()
    for number, track in enumerate(data.nla_tracks):
        track.name = track.strips[0].name = f"Stroll {number}"
    playbake.bake()
    assert [(t.name, t.strips[0].name) for t in data.nla_tracks] == [(f"Stroll {n}",) * 2 for n in range(3)]
    playbake.clear([obj])
    assert state() == before


def test_a_strip_of_the_users_is_theirs_whatever_it_is_called():
    floor()
    layer(
        obj := strider(), "color", {1: (0, 0, 0, 1), 9: (1, 1, 1, 1)}, "Playbake Clip"
    ).name = "Playbake Clip"
    before = state()
    playbake.bake(), playbake.bake(), playbake.clear([obj])
    assert state() == before


@pytest.mark.parametrize("name", ["knight.rig", "Rig.001", "Ritter " * 9, "騎士" * 10])
@pytest.mark.parametrize("language", ["en_US", "de_DE", "es", "ru_RU", "ja_JP"])
def test_a_pose_keyed_on_a_baked_rig_joins_its_clip_by_any_name_in_any_language(name, language):
    view = bpy.context.preferences.view
    floor()
    obj = strider(name, frame_start=24)
    own, before = obj.animation_data.action, (view.language, view.use_translate_new_dataname)
    try:
        view.language, view.use_translate_new_dataname = language, True
    except TypeError:
        pytest.skip("this Blender has no translations")
    try:
        playbake.bake(), key(obj, HAND, {11: (0, 3, 0)}), playbake.clear()
    finally:
        view.language, view.use_translate_new_dataname = before
    assert obj.animation_data.action == own
    assert [point.co.x for point in curves(obj)[0].keyframe_points] == [1, 11, 21]


def test_what_is_not_keyed_yet_outlasts_a_bake_that_is_stopped():
    thrown = key(ball(), "color", {1: (0, 0, 0, 1), 9: (1, 1, 1, 1)})
    go(5)
    thrown.color[1] = 0.75

    work = playbake.baking.baking(None, None)
    while thrown.animation_data.action.name == "BallAction":
        next(work)
    work.close()
    bpy.context.view_layer.update()
    assert thrown.color[1] == 0.75


@pytest.mark.parametrize("calls", [["bake"], ["bake", "bake"], ["bake", "clear"]])
def test_what_is_not_keyed_yet_outlasts_a_bake_and_clear(calls):
    floor()
    obj, thrown = strider(), key(ball(), "color", {1: (0, 0, 0, 1), 9: (1, 1, 1, 1)})
    for call in calls[:-1]:
        getattr(playbake, call)()
    go(5)
    obj.pose.bones["Hand"].location.y = thrown.color[1] = 0.75
    getattr(playbake, calls[-1])()
    assert (obj.pose.bones["Hand"].location.y, thrown.color[1]) == (0.75, 0.75)
    assert hand(obj, 6)[1, 3] == 0
