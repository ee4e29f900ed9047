"""Idle, walk, run, jump and death, as Blender plays their strips."""

import bpy
import numpy as np
import pytest

import playbake
from support import *

FOOT = 'pose.bones["Hand"].location'


def action(obj, name, path, values):
    made = key(obj, path, values).animation_data.action
    made.name = name
    made.use_fake_user = True
    obj.animation_data.action = None
    return made


def stepping(obj, name, stride, frames, shift=0):
    """The foot slides back by half the stride in half the time, and swings forward through the air."""
    poses = [(0, stride / 4, 0), (0, 0, 0), (0, -stride / 4, 0), (0, 0, 0.3)]
    return action(obj, name, FOOT, {1 + frames * n / 4: poses[(n + shift) % 4] for n in range(5)})


def biped(kind="WALKER", **settings):
    floor()
    obj = rig()
    clips = {
        "cycle": stepping(obj, "Walk", 1.5, 24),
        "idle_clip": action(obj, "Idle", FOOT, {1: (0, 0, 0), 48: (0, 0, 0)}),
    }
    obj.pose.bones[0].location = 0, 0, 0
    return behave(obj, kind, **{"stride": 1.5} | clips | settings)


def foot(obj, frames):
    return np.array([matrix(obj, frame) @ obj.pose.bones[0].head for frame in frames])


@pytest.mark.parametrize("speed", [0.6, 1.5, 3, 4.5, 6])
def test_a_planted_foot_does_not_slide_at_any_speed(speed, scene):
    scene.frame_end = 100
    obj = biped(speed=speed, run_stride=3)
    obj.playbake.walker.run_cycle = stepping(obj, "Run", 3, 16, shift=2)
    obj.pose.bones[0].location = 0, 0, 0
    before = state()
    playbake.bake()
    places = foot(obj, np.arange(20, 90, 0.5))
    is_planted = (places[1:, 2] < 1 + 1e-4) & (places[:-1, 2] < 1 + 1e-4)
    assert is_planted.mean() > 0.35 and np.abs(np.diff(places[:, 1])[is_planted]).max() * 48 < 0.04 * speed
    baked = state()
    playbake.bake()
    assert state() == baked
    playbake.clear()
    assert state() == before


def test_no_pose_pops_at_the_start_at_a_stop_or_in_a_jump(scene):
    scene.frame_end = 140
    obj = biped(speed=1.5, frame_start=10)
    obj.playbake.walker.jump_clip = action(obj, "Jump", FOOT, {1: (0.5, 0, 0), 31: (1, 0, 0)})
    obj.pose.bones[0].location = -0.5, 0, 0
    key(obj, "playbake.walker.throttle", {1: 1, 100: 0}, "CONSTANT")
    key(obj, "playbake.walker.jump", {1: False, 40: True, 43: False}, "CONSTANT")
    landing = one(playbake.bake(), "LAND").frame
    poses = np.array([hand(obj, frame)[:3, 3] for frame in range(1, 141)])
    assert np.abs(np.diff(poses, axis=0)).max() < 0.3
    assert (poses[8], poses[-1]) == (near((-0.5, 0, 0)), near((0, 0, 0)))
    assert hand(obj, (40 + landing) / 2)[0, 3] == near(0.75, 0.03)


@pytest.mark.parametrize("kind", ["WALKER", "GRID"])
def test_it_dies_once_and_lies_there(kind):
    obj = biped(kind, health=1)
    box("Body", (0, 0, 1), parent=obj)
    behave(obj, death_clip=action(obj, "Death", FOOT, {1: (0, 0, 0), 25: (2, 0, 0)}))
    rocket(at=(0, 0, 30), target=obj, hit_frame=30, max_acceleration=999)
    before = state()
    assert one(playbake.bake(), "DESTROY").frame == 30
    assert [hand(obj, frame)[0, 3] for frame in (29, 42, 54, 250)] == near((0, 1, 2, 2))
    assert (
        where(obj, 250) == near(where(obj, 30)) and not is_gone(obj, 250) and not obj.children[0].hide_render
    )
    playbake.clear()
    assert state() == before


def test_quaternions_of_opposite_sign_blend_the_short_way():
    obj = biped(speed=0.75)
    path = 'pose.bones["Hand"].rotation_quaternion'
    idle, walk = (
        action(obj, "Clip", path, dict.fromkeys((1, 25), q)) for q in ((1, 0, 0, 0), (-0.99, -0.14, 0, 0))
    )
    behave(obj, idle_clip=idle, cycle=walk)
    playbake.bake()
    assert Matrix(hand(obj, 50)).to_euler().x == near(0.14, 0.01)


def test_a_cycle_that_travels_plays_on_the_spot_and_gives_its_stride():
    floor()
    bones = {"Hand": ((0, 0, 1), (0, 0.5, 1), "", 0), "Finger": ((0, 0.5, 1), (0, 1, 1), "Hand", 0)}
    obj = behave(armature("Rig", bones, scale=(2, 2, 2)), "WALKER", speed=1)
    select(behave(obj, cycle=action(obj, "Stroll", FOOT, {1: (0, 0, 0), 13: (0.1, 0.4, 0), 25: (0, 0.8, 0)})))
    bpy.ops.playbake.measure_stride()
    playbake.bake()
    poses = np.array([hand(obj, frame)[:3, 3] for frame in range(1, 60)])
    assert (obj.playbake.walker.stride, poses[:, 1], poses[:, 0].max()) == (
        near(1.6),
        near(0),
        near(0.1, 0.01),
    )


def test_a_clip_that_does_not_fit_the_rig_is_refused():
    biped(run_cycle=action(empty("Other"), "Spin", "rotation_euler", {1: (0, 0, 1)}))
    with pytest.raises(playbake.PlaybakeError, match="Rig has a Run Cycle, but Spin poses no bones of Rig"):
        playbake.bake()


def test_a_grid_mover_walks_by_the_cells_and_idles():
    obj = biped("GRID", moves="U3", move_time=1, stride=1)
    obj.playbake.grid.cycle = stepping(obj, "Step", 1, 24)
    playbake.bake()
    assert foot(obj, [26, 30, 35])[:, 1] == near(1.25) and hand(obj, 200)[:3, 3] == near(0)


@pytest.mark.parametrize("control", ["MOVES", "CHASE"])
def test_a_grid_mover_follows_steps_and_is_stopped_by_a_ledge(control):
    floor()
    for x in 1, 2, 3:
        box("Step", (x, 0, 0.15 * x), (1, 1, 0.3 * x))
    goal = empty("Goal", (3, 0, 1.2))
    obj = behave(
        box("Creep", (3, -1, 0.25), 0.5),
        "GRID",
        control=control,
        moves="U L3 U R2",
        target=goal,
        step_height=0.35,
    )
    result = playbake.bake()
    assert where(obj, 100) == near((2, 0, 0.85))
    assert [event.other for event in events(result, "BLOCKED")] == ["Step.002"] * (control == "MOVES")


@pytest.mark.parametrize("file", ["Male_Casual.blend", "Male_Casual.fbx"])
def test_the_downloaded_man_stands_walks_runs_and_stops_on_planted_feet(file, scene):
    if file.endswith("fbx"):
        bpy.ops.import_scene.fbx(filepath=model(file))
    else:
        bpy.ops.wm.open_mainfile(filepath=model(file))
    floor()
    man = bpy.data.objects["HumanArmature"]
    man.animation_data.action = None
    man.scale = [0.37] * 3
    bpy.context.scene.frame_end = 260
    idle, walk, run = (
        next(a for a in bpy.data.actions if a.name.endswith(f"Man_{n}")) for n in ("Idle", "Walk", "Run")
    )
    select(
        behave(
            man,
            "WALKER",
            forward_axis="-Y",
            idle_clip=idle,
            cycle=walk,
            run_cycle=run,
            speed=4,
            acceleration=3,
        )
    )
    bpy.ops.playbake.measure_stride()
    key(man, "playbake.walker.throttle", {1: 0, 20: 0.38, 110: 1, 200: 0}, "CONSTANT")
    playbake.bake()
    feet = np.array(
        [
            [matrix(man, frame) @ man.pose.bones[f"Foot.{side}"].head for side in "LR"]
            for frame in range(1, 260)
        ]
    )
    speeds = np.linalg.norm(np.diff(feet[..., :2], axis=0), axis=2) * 24
    is_planted = np.maximum(feet[1:, :, 2], feet[:-1, :, 2]) < feet[..., 2].min() + 0.03
    for frames, speed in (slice(40, 108), 1.52), (slice(135, 198), 4):
        slides = np.diff(feet[..., 1], axis=0)[frames][is_planted[frames]] * 24
        assert abs(slides.mean()) < 0.2 * speed  # The run's own feet are too uneven for more.
    assert np.linalg.norm(np.diff(feet, 2, axis=0), axis=2).max() < 0.25 and speeds[-10:].max() < 0.05


def test_another_clip_outdates_the_bake():
    select(obj := biped())
    playbake.bake()
    assert forecast().current_bakes == {obj.name}
    obj.playbake.walker.idle_clip = action(obj, "Fidget", FOOT, {1: (0, 0, 0), 9: (0, 0, 0)})
    assert forecast().outdated_bakes == {obj.name}


def test_a_pose_by_hand_is_kept_beside_a_stashed_clip():
    obj = biped()
    track = obj.animation_data.nla_tracks.new()
    track.strips.new("Stashed", 1, obj.playbake.walker.cycle)
    track.mute = True
    obj.pose.bones[0].location = (0.4, 0, 0)
    before = foot(obj, [1])
    playbake.bake()
    assert foot(obj, [30, 1])[1:] == near(before)
    go(30)
    playbake.clear()
    assert foot(obj, [1]) == near(before)


@pytest.mark.parametrize("seconds", [0.5, 1])
def test_a_clip_is_half_in_after_half_of_the_blend_time(seconds):
    obj = biped(speed=0, blend_time=seconds)
    obj.playbake.walker.idle_clip = action(obj, "Reach", FOOT, {1: (1, 0, 0), 9: (1, 0, 0)})
    obj.pose.bones[0].location = 0, 0, 0
    playbake.bake()
    assert foot(obj, [1, 1 + 12 * seconds, 1 + 24 * seconds])[:, 0] == near([0, 0.5, 1])
