"""The layer of the feet and the head among the user's own work, through edits, locks and export."""

import math

import bpy
import numpy as np
import pytest
from figures import *
from mathutils import Quaternion

import playbake
from playbake.motion.numeric.filters import needed_rows, smooth_below, upper_hull
from playbake.scene.animation.actions import clips
from playbake.ui.sketches.ink import Ink
from support import *

FRAMES = range(10, 90, 4)
HEAD = 'pose.bones["Head"].rotation_quaternion'


@pytest.fixture
def climber(scene):
    scene.frame_end = 90
    floor(), stairs(1.5)
    return figure(look_at=empty("Sight", (-500, 500, 1.6)))


def toes(obj, frames=FRAMES):
    return joint(obj, "Toe.L", frames)


def acting(obj):
    return next(track.strips[0] for track in obj.animation_data.nla_tracks if track.name == "Playbake Acting")


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("settings", [{"blend_type": "COMBINE"}, {"extrapolation": "NOTHING"}])
def test_the_users_own_strip_plays_on_top_with_no_warning(climber, settings, is_first):
    playbake.bake()
    planted = toes(climber)
    if is_first:
        playbake.clear()
    strip = (
        climber.animation_data_create()
        .nla_tracks.new()
        .strips.new("Mine", 40, clip(climber, "Nod", 20, lambda _: {"Head": 0.5}))
    )
    for name, value in settings.items():
        setattr(strip, name, value)
    for _ in range(2):
        assert not playbake.bake().warnings
        go(50)
        nod = Quaternion(climber.pose.bones["Head"].rotation_quaternion).normalized()
        assert nod.x == near(math.sin(0.25), 0.03) and (abs(nod.y) > 0.1) == ("blend_type" in settings)
        assert toes(climber) == near(planted)
    playbake.clear()
    assert [strip.name for track in climber.animation_data.nla_tracks for strip in track.strips] == ["Mine"]


def test_the_users_constraints_keep_working_with_no_warning(climber):
    limit = climber.pose.bones["Shin.L"].constraints.new("LIMIT_SCALE")
    pointing = climber.pose.bones["Arm.L"].constraints.new("DAMPED_TRACK")
    pointing.target = empty("Star", (0, 0, 900))
    rows = sole_rows(climber)
    assert not playbake.bake().warnings
    grounds = [obj for obj in bpy.data.objects if obj.name.startswith(("Floor", "Step"))]
    assert Soles(climber, rows, grounds, range(10, 90)).slide() < 0.01
    assert climber.pose.bones["Arm.L"].matrix.col[1].z > 0.99 and limit.enabled


@pytest.mark.parametrize("path", ['pose.bones["Hips"].location', HEAD])
def test_an_edit_to_the_layers_keys_becomes_a_strip_of_the_users(climber, path):
    playbake.bake()
    curve = next(
        each
        for each in action_curves(acting(climber).action)
        if (each.data_path, each.array_index) == (path, 1)
    )
    for point in curve.keyframe_points:
        point.co.y += 0.1 * (point.co.x > 40)
    curve.update()

    def pose():
        return [go(frame) or np.array(climber.pose.bones["Head"].matrix) for frame in FRAMES]

    edited = pose()
    for _ in range(2):
        playbake.bake()
        assert np.array(pose()) == near(edited)
    playbake.clear()
    assert [track.name for track in climber.animation_data.nla_tracks] == ["Acting Polish"]


def test_polish_that_moves_the_body_aside_keeps_the_feet_planted_and_one_that_lifts_it_lifts_them(scene):
    scene.frame_end = 90
    ground = floor()
    obj = figure()
    rows = sole_rows(obj)
    layer(obj, "location", {1: (0, 0, 0), 50: (0.4, 0, 0), 60: (0.4, 0, 0.6)}, blend_type="ADD")
    playbake.bake()
    soles = Soles(obj, rows, [ground], range(10, 90))
    assert (
        soles.slide() < 0.01
        and soles.lowest[:38].max() < 0.005
        and soles.lowest[60:] == near([0.6] * 20, 0.02)
    )


def test_an_edit_to_the_walk_or_to_a_setting_outdates_the_bake(climber):
    select(climber)
    playbake.bake()
    assert forecast().current_bakes == {climber.name}
    sketch = forecast().sketches[climber.name]
    prints = sketch.lines[Ink.FOOTPRINT][0].reshape(-1, 4, 2, 3)[:, :, 0].mean(axis=1)
    assert len(prints) > 8 and prints[:, 2] / 0.2 == near(np.round(prints[:, 2] / 0.2), 0.01)
    assert sketch.sight.lines(50)[Ink.SIGHT][0][0, 1] == near((-500, 500, 1.6))
    bpy.data.objects["Sight"].location.x = 0
    assert forecast().outdated_bakes == {climber.name}
    playbake.bake()
    assert forecast().current_bakes == {climber.name}
    behave(climber, use_foot_planting=False)
    assert forecast().outdated_bakes == {climber.name}


@pytest.mark.parametrize("is_locked", [False, True])
def test_a_shot_that_is_shifted_or_retimed_keeps_its_feet(climber, is_locked):
    playbake.bake()
    before = toes(climber, range(10, 50, 4))
    climber.playbake.use_lock = is_locked
    bpy.ops.playbake.retime(start=60, end=70, speed=0.5)
    assert toes(climber, range(10, 50, 4)) == near(before, 0.02)
    last = toes(climber, [bpy.context.scene.frame_end - 4])
    assert last[0, 2] > 1.5


def test_an_applied_bake_and_a_saved_file_play_without_the_addon(climber, tmp_path):
    playbake.bake()
    before = toes(climber)
    select(climber)
    bpy.ops.playbake.apply_bake()
    playbake.clear()
    reopen(tmp_path)
    assert toes(bpy.data.objects["Figure"]) == near(before)


@pytest.mark.parametrize("kind", ["glb", "fbx"])
def test_it_all_survives_export(climber, kind, tmp_path):
    playbake.bake()
    before, yaws = toes(climber), head_yaws(climber, FRAMES)
    bpy.data.batch_remove([obj for obj in bpy.data.objects if obj != climber and not obj.parent])
    round_trip(kind, tmp_path, export_animation_mode="SCENE", export_anim_scene_split_object=False)
    obj = next(obj for obj in bpy.data.objects if obj.type == "ARMATURE")
    assert toes(obj) == near(before, 0.002) and head_yaws(obj, FRAMES) == near(yaws, 0.1)


def test_a_cue_turns_planting_off_and_a_death_lets_go(climber):
    behave(climber, destroy_frame=60, death_clip=clip(climber, "Death", 10, lambda phase: {"Spine": phase}))
    playbake.bake()
    go(80)
    assert all(
        bone.matrix_basis.to_quaternion().angle < 1e-3 for bone in climber.pose.bones if bone.name != "Spine"
    )
    behave(climber, destroy_frame=0)
    cue(climber, frame=40, use_foot_planting=False)
    playbake.bake()
    go(60)
    assert climber.pose.bones["Hips"].head.z == near(0.79)


def test_the_filters_keep_their_bounds(random):
    times = np.cumsum(random.uniform(0.002, 0.05, random.integers(2, 300)))
    values = np.cumsum(random.normal(size=(len(times), 3)) * (random.random((len(times), 3)) < 0.2), axis=0)
    for column, rows in zip(values.T, needed_rows(times, values, 0.3).T, strict=True):
        assert np.abs(np.interp(times, times[rows], column[rows]) - column).max() <= 0.3
        assert (smooth_below(times, column, 0.2) <= column).all()
        hull = upper_hull(times, column)
        assert (hull >= column - 1e-9).all() and (np.diff(np.diff(hull) / np.diff(times)) < 1e-6).all()
        assert hull[[0, -1]] == near(column[[0, -1]])


def test_renaming_bones_is_no_edit(climber):
    playbake.bake()
    before = toes(climber), head_yaws(climber, FRAMES)
    for name in "Head", "Foot.L", "Foot.R":
        climber.data.bones[name].name = name.lower()
    playbake.bake()
    assert toes(climber) == near(before[0]) and head_yaws(climber, FRAMES, "head") == near(before[1], 0.1)
    playbake.clear()
    assert not (climber.animation_data and climber.animation_data.nla_tracks)


@pytest.mark.parametrize("how", ["influence", "mute", "delete"])
def test_a_layer_that_is_toned_down_stays_so_and_clear_leaves_nothing(climber, how):
    playbake.bake()
    strip = acting(climber)
    if how == "influence":
        strip.use_animated_influence = True
        for frame, strip.influence in (1, 1), (60, 0.5):
            strip.keyframe_insert("influence", frame=frame)
    for curve in [
        curve for curve in action_curves(strip.action) if curve.data_path == HEAD and how != "influence"
    ]:
        curve.mute = True
        if how == "delete":
            clips(strip.action)[0].curves.remove(curve)
    toned = head_yaws(climber, FRAMES)
    for _ in range(2):
        playbake.bake()
        assert head_yaws(climber, FRAMES) == near(toned, 0.1) and 15 < toned[-1] < 30
    playbake.clear()
    assert head_yaws(climber, [50]) == near([0])


def test_a_rig_that_turns_under_its_walker_bakes_alike_from_any_playhead():
    floor()
    obj = behave(figure(), "NONE")
    obj.parent = behave(empty("Holder"), "WALKER", speed=0, look_at=empty("Sight", (-9, 9, 1.6)))
    key(obj, "rotation_euler", {1: (0, 0, 0), 60: (0, 0, 1)})
    yaws = []
    for playhead in 1, 60:
        go(playhead)
        playbake.bake()
        yaws.append(head_yaws(obj, FRAMES))
    assert yaws[0] == near(yaws[1], 0.01)
