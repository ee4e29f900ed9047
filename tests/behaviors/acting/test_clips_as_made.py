"""Clips that key different channels, travel, hold several cycles, use another mode, or are in shape keys."""

import math

import bpy
import numpy as np
import pytest
from figures import *
from mathutils import Matrix, Vector

import playbake
from support import *

FRAMES = range(30, 90)


@pytest.fixture
def obj(scene):
    scene.frame_end = 90
    floor()
    return figure(use_foot_planting=False)


def skating(obj):
    """The usual speed of the slower foot, as a fraction of the body's."""
    steps = [np.linalg.norm(np.diff(joint(obj, f"Foot.{side}", FRAMES), axis=0), axis=1) for side in "LR"]
    return np.median(np.min(steps, axis=0)) * 24 / obj.playbake.walker.speed


def adding(pose, **more):
    return lambda phase: pose(phase) | {name.replace("_", "."): value(phase) for name, value in more.items()}


@pytest.mark.parametrize("raiser", ["idle_clip", "run_cycle", "active", "cue"])
def test_what_only_another_clip_keys_is_at_rest_in_the_walk(obj, raiser):
    raised = clip(obj, "Raised", 12, adding(striding(stride=0), Arm_L=lambda _: 1.5))
    play(obj, raised)
    obj.pose.bones["Head"]["blink"] = 1.0
    obj.keyframe_insert('pose.bones["Head"]["blink"]', frame=1)
    key(obj, 'pose.bones["Head"].scale', {1: (2, 2, 2)})
    go(1)
    if raiser == "cue":
        walk = obj.playbake.walker.cycle
        cue(behave(obj, cycle=raised), frame=20, cycle=walk)
    elif raiser != "active":
        behave(play(obj, None), **{raiser: raised, "run_stride": 9})
    before = state()
    playbake.bake()
    go(60)
    for name in "Arm.L", "Head":
        assert np.array(obj.pose.bones[name].matrix_basis) == near(np.eye(4))
    assert obj.pose.bones["Head"]["blink"] == 0
    playbake.clear()
    assert state() == before


def test_a_pose_of_one_limb_in_the_active_action_stays(obj):
    play(obj, clip(obj, "Grip", 2, lambda _: {"Arm.L": 1.0}))
    playbake.bake()
    go(60)
    assert obj.pose.bones["Arm.L"].matrix_basis.to_quaternion().angle == near(1)


@pytest.mark.parametrize("root", ["Root", "Hips"])
def test_root_motion_is_taken_out_whichever_way_it_goes_and_wherever_it_starts(obj, root, random):
    playbake.bake()
    clean = joint(obj, "Toe.L", FRAMES)
    playbake.clear()
    start, way = (Matrix.Rotation(random.uniform(0, math.tau), 3, "Z") @ Vector((0, 1, 0)) for _ in range(2))
    start *= random.uniform(0.3, 9)

    def traveling(phase):
        pose = striding()(phase)
        return pose | {root: pose.get(root, Vector()) + start + (way + Vector((0, 0, 0.1))) * STRIDE * phase}

    select(behave(obj, cycle=clip(obj, "Captured", 24, traveling), stride=9))
    bpy.ops.playbake.measure_stride()
    playbake.bake()
    assert obj.playbake.walker.stride == near(STRIDE) and joint(obj, "Toe.L", FRAMES) == near(clean)


def test_a_gesture_that_was_captured_far_from_the_origin_plays_where_the_walker_is(obj):
    cue(
        behave(obj, speed=0),
        "KEEP",
        frame=30,
        clip=clip(obj, "Bow", 30, lambda phase: {"Root": Vector((3, 2 + phase, 0))}),
    )
    playbake.bake()
    assert joint(obj, "Root", [45]) == near([(0, 0.5, 0)])


@pytest.mark.parametrize(("walks", "runs"), [(2, 1), (1, 3), (5, 2)])
def test_clips_of_several_cycles_blend_in_step(obj, walks, runs):
    walk = clip(obj, "Walks", 24 * walks, striding(cycles=walks))
    run = clip(obj, "Runs", 12 * runs, lambda phase: striding(cycles=runs)(phase + 0.25 / runs))
    select(behave(obj, cycle=walk, run_cycle=run, speed=1.8))
    bpy.ops.playbake.measure_stride()
    playbake.bake()
    assert [obj.playbake.walker.stride, obj.playbake.walker.run_stride] == near(
        [STRIDE * walks, STRIDE * runs], 0.25
    )
    assert skating(obj) < 0.1


@pytest.mark.parametrize(
    ("made", "played"), [("QUATERNION", "YXZ"), ("XYZ", "QUATERNION"), ("QUATERNION", "AXIS_ANGLE")]
)
def test_a_clip_in_another_rotation_mode_gives_the_same_pose(obj, made, played):
    poses = []
    for mode in made, played:
        for bone in obj.pose.bones:
            bone.rotation_mode = mode
        if mode == made:
            behave(obj, cycle=clip(obj, "Made", 24, striding()), idle_clip=None)
        playbake.bake()
        poses.append(joint(obj, "Toe.R", FRAMES))
        playbake.clear()
    assert poses[1] == near(poses[0], 0.005) and {bone.rotation_mode for bone in obj.pose.bones} == {played}


def blob(name="Blob", **settings):
    """A walker with no rig, whose lowest corners go back by 0.5 in the first half of its walk."""
    obj = box(name, (0, 0, 0.5))
    obj.shape_key_add()
    for label, shift in ("Back", (0, -0.5, 0)), ("Up", (0, 0, 0.2)), ("Puff", (0.3, 0, 0)):
        for point in obj.shape_key_add(name=label, from_mix=False).data:
            point.co += Vector(shift) * (point.co.z < 0)
        obj.data.shape_keys.key_blocks[label].value = 0
    shapes = obj.data.shape_keys
    idle = key(shapes, 'key_blocks["Puff"].value', {1: 1, 9: 1}).animation_data.action
    shapes.animation_data.action = None
    key(shapes, 'key_blocks["Back"].value', {1: 0, 13: 1, 25: 0})
    walk = key(shapes, 'key_blocks["Up"].value', {1: 0, 13: 0, 19: 1, 25: 0}).animation_data.action
    return behave(obj, "WALKER", **{"cycle": walk, "idle_clip": idle, "speed": 1, "stride": 9} | settings)


def corner(obj, frames):
    graph = bpy.context.evaluated_depsgraph_get()
    return np.array([matrix(obj, frame) @ obj.evaluated_get(graph).data.vertices[0].co for frame in frames])


def test_clips_in_shape_keys_play_by_the_distance_walked(scene):
    scene.frame_end = 120
    floor()
    select(obj := key(blob(), "playbake.walker.throttle", {1: 1, 80: 0}, "CONSTANT"))
    bpy.ops.playbake.measure_stride()
    assert obj.playbake.walker.stride == near(1, 0.03)
    before = state()
    playbake.bake()
    places = corner(obj, range(20, 70))
    assert (np.abs(np.diff(places[:, 1])) < 0.003).mean() > 0.4 and places[:, 0] == near([-0.5] * 50)
    assert corner(obj, [110])[0, 0] == near(-0.2)
    baked = state()
    go(43)  # The shape at the playhead must not count as the body's.
    playbake.bake()
    assert state() == baked and not forecast().outdated_bakes
    playbake.clear()
    assert state() == before and not any(curve.mute for curve in curves(obj.data.shape_keys))


def test_copies_get_shape_keys_of_their_own_and_a_shared_mesh_is_refused():
    floor()
    select(obj := blob())
    bpy.ops.playbake.add_copies(count=2)
    assert len({each.data for each in bpy.data.objects if each.name.startswith("Blob")}) == 3
    playbake.bake()
    playbake.clear()
    duplicate(obj, linked=True)
    with pytest.raises(playbake.PlaybakeError, match="Make Single User"):
        playbake.bake()
