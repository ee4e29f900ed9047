"""What a bake writes, and that the user's animation survives it."""

import math
from random import Random

import bpy
import numpy as np
import pytest

import playbake
from support import *

MODES = ["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX", "QUATERNION", "AXIS_ANGLE"]
BEFORE = np.arange(1, 20.01, 0.25)


def keyed_ball(frames=(1, 20, 90), interpolation="BEZIER", **settings):
    places = (0, -6, 1), (0, 0, 3), (5, 9, 0)
    obj = key(
        ball(**({"frame_start": 20} | settings)),
        "location",
        dict(zip(frames, places, strict=True)),
        interpolation,
    )
    key(obj, "rotation_euler", {1: (0, 0, 0), 60: (1, 2, 3)}, "BEZIER")
    wall()
    return obj


def test_keys_are_linear_and_generated_with_one_at_the_contact():
    thrown = ball()
    wall()
    playbake.bake()
    for curve in curves(thrown):
        assert [k.co.x for k in curve.keyframe_points] == near([*range(1, 24), 23.8, 24], 0.01)
        assert {(k.interpolation, k.type) for k in curve.keyframe_points} == {("LINEAR", "GENERATED")}


@pytest.mark.parametrize(("contact", "tail"), [(23.995, [23, 23.995, 25]), (24.005, [23, 24.005, 25])])
def test_a_contact_replaces_a_key_that_is_too_close(contact, tail):
    thrown = ball(collision_shape="POINT")
    wall((contact - 1) / 2.4)
    playbake.bake()
    assert [k.co.x for k in curves(thrown)[0].keyframe_points][-3:] == near(tail)


@pytest.mark.parametrize("frames", [(1, 20, 90), (1, 12, 90), (25, 40, 90), (1, 5, 9)])
@pytest.mark.parametrize("interpolation", ["BEZIER", "LINEAR", "CONSTANT"])
def test_the_users_keys_play_until_the_start_and_come_back(tmp_path, frames, interpolation):
    obj = keyed_ball(frames, interpolation)
    motion, before = matrices(obj, BEFORE), state()
    playbake.bake()
    assert matrices(obj, BEFORE) == near(motion, 1e-4)
    assert where(obj, 200)[0] == near(9.5)
    reopen(tmp_path)
    playbake.clear()
    assert state() == before


def cycled(obj):
    for curve in curves(obj):
        curve.modifiers.new("CYCLES").mode_after = "REPEAT_OFFSET"


def noisy(obj):
    curves(obj)[1].modifiers.new("NOISE")


def extrapolated(obj):
    for curve in curves(obj):
        curve.extrapolation = "LINEAR"


def eased(obj):
    for curve in curves(obj):
        for point in curve.keyframe_points:
            point.interpolation = "BOUNCE"


def pushed_down(obj):
    data = obj.animation_data
    strip = data.nla_tracks.new().strips.new("Strip", 1, data.action)
    if hasattr(strip, "action_slot"):
        strip.action_slot = data.action_slot
    data.action = None


def muted(obj):
    curves(obj)[2].mute = True


@pytest.mark.parametrize("twist", [cycled, noisy, extrapolated, eased, pushed_down, muted])
def test_animation_that_is_more_than_keys(twist):
    obj = keyed_ball((1, 8, 14), inherit_velocity=0)
    twist(obj)
    motion, before = matrices(obj, range(1, 21)), state()
    for _ in range(2):
        playbake.bake()
        assert matrices(obj, range(1, 21)) == near(motion, 1e-4)
        assert where(obj, 22) == near(motion[-1, :3, 3] + np.array([10, 0, 5 - G / 24]) / 12)
    playbake.clear()
    assert state() == before


def test_the_launch_inherits_the_velocity_of_a_bezier_curve():
    obj = keyed_ball((1, 40, 90), velocity=(0, 0, 0))
    start, velocity = where(obj, 20), (where(obj, 20.05) - where(obj, 19.95)) * 240
    playbake.bake()
    assert where(obj, 44) == near(start + velocity - (0, 0, G / 2), 2e-3)


def test_the_same_keys_from_any_playhead_and_after_any_earlier_bake():
    obj = keyed_ball(on_hit="VANISH")
    playbake.bake()
    first = keys_of(obj)
    for frame, start in (150, 5), (1, 70), (20, 20), (33, 20):
        go(frame)
        behave(obj, frame_start=start)
        playbake.bake()
        assert bpy.context.scene.frame_current == frame
    assert keys_of(obj) == first
    assert len(bpy.data.actions) == 2


def test_a_later_start_plays_the_keys_that_were_set_aside():
    obj = keyed_ball()
    motion = matrices(obj, range(1, 61))
    playbake.bake()
    behave(obj, frame_start=60)
    playbake.bake()
    assert matrices(obj, range(1, 61)) == near(motion, 1e-4)


@pytest.mark.parametrize("physics", [False, True])
def test_simulating_keeps_a_drag_that_is_not_keyed(physics):
    obj, other = keyed_ball(), drift(box("Other", (0, 30, 0)), (1, 0, 0))
    if physics:
        select(box("Crate", (0, -30, 0)))
        bpy.ops.rigidbody.object_add()
    go(10)
    obj.location, other.location = (7, 7, 7), (8, 8, 8)
    playbake.simulate()
    bpy.context.view_layer.update()
    assert (obj.matrix_world.translation[:], other.matrix_world.translation[:]) == ((7, 7, 7), (8, 8, 8))


def test_simulating_changes_nothing():
    keyed_ball(on_hit="VANISH")
    drift(box("Other", (0, 30, 0), hide_viewport=True), (1, 0, 0))
    playbake.bake()
    before = state()
    playbake.simulate()
    assert state() == before


@pytest.mark.parametrize("had_keys", [False, True])
def test_other_channels_keyed_after_the_bake_remain(had_keys):
    obj = keyed_ball() if had_keys else ball()
    own, name = keys_of(obj), had_keys and obj.animation_data.action.name
    playbake.bake()
    key(obj, "color", {1: (1, 0, 0, 1), 30: (0, 1, 0, 1)})
    colors = {channel: data for channel, data in keys_of(obj).items() if channel[0] == "color"}
    playbake.bake()
    assert all(keys_of(obj)[c] == colors[c] for c in colors)
    playbake.clear()
    assert keys_of(obj) == own | colors
    assert list(bpy.data.actions.keys()) == [name or "BallAction"]


def test_a_material_keyed_after_the_bake_keeps_its_keys():
    obj = behave(box("Body"), "THROW")
    obj.data.materials.append(material := bpy.data.materials.new("Paint"))
    playbake.bake()
    key(material, "roughness", {1: 0, 11: 1})
    obj.shape_key_add()
    obj.shape_key_add(name="Dent")
    key(obj.data.shape_keys, 'key_blocks["Dent"].value', {1: 0, 11: 1})
    playbake.bake()
    playbake.clear()
    go(6)
    assert (material.roughness, obj.data.shape_keys.key_blocks["Dent"].value) == (near(0.5), near(0.5))
    assert not curves(obj)


def test_edits_before_the_start_are_the_users():
    obj = keyed_ball((1, 10, 90))
    playbake.bake()
    obj.location = 0, -3, 8
    obj.keyframe_insert("location", frame=5)
    curve = curves(obj)[1]
    curve.keyframe_points.remove(curve.keyframe_points[0])
    playbake.bake()
    assert where(obj, 5) == near((0, -3, 8))
    playbake.clear()
    assert [[k.co.x for k in curve.keyframe_points] for curve in curves(obj)[:2]] == [
        [1, 5, 10, 90],
        [5, 10, 90],
    ]
    assert curves(obj)[0].keyframe_points[-1].handle_left_type == "AUTO_CLAMPED"


@pytest.mark.parametrize("had_keys", [False, True])
@pytest.mark.parametrize("keys_it", [False, True])
def test_moved_on_its_start_frame_it_launches_from_there(had_keys, keys_it):
    obj = keyed_ball(inherit_velocity=0) if had_keys else ball(frame_start=20)
    playbake.bake()
    go(20)
    obj.location = -5, 2, 4
    if keys_it:
        obj.keyframe_insert("location", frame=20)
        go(100)
    for _ in range(2):
        playbake.bake()
        assert where(obj, 44) == near((5, 2, 9 - G / 2))
    playbake.clear()
    assert where(obj, 20) == near((-5, 2, 4))


def test_a_scale_changed_after_the_bake_stays():
    obj = ball(on_hit="VANISH")
    wall()
    playbake.bake()
    obj.scale = 2, 2, 2
    playbake.bake()
    go(99)
    playbake.clear()
    assert obj.scale[:] == (2, 2, 2)


@pytest.mark.parametrize("mode", ["QUATERNION", "ZYX", "AXIS_ANGLE"])
def test_a_rotation_mode_changed_after_the_bake_keeps_the_start_pose(mode):
    obj = ball(spin=(1, 2, 3))
    obj.rotation_euler = 0.3, 2, -1
    playbake.bake()
    motion = matrices(obj, [1, 30])
    obj.rotation_mode = mode
    playbake.bake()
    assert matrices(obj, [1, 30]) == near(motion)


def test_keys_added_before_the_start_lead_up_to_the_launch():
    obj = ball(frame_start=20, inherit_velocity=0)
    playbake.bake()
    obj.location = -5, 0, 1.5
    obj.keyframe_insert("location", frame=1)
    go(9)
    playbake.bake()
    assert path(obj, [1, 20, 44])[:, 0] == near([-5, 0, 10])


def test_a_twin_that_shares_the_action_plays_as_before():
    obj = keyed_ball()
    twin = obj.copy()
    twin.playbake.kind = "NONE"
    bpy.context.scene.collection.objects.link(twin)
    motion, before = matrices(twin, range(1, 100, 7)), state()
    playbake.bake()
    assert matrices(twin, range(1, 100, 7)) == near(motion, 0)
    playbake.clear()
    assert state() == before


@pytest.mark.skipif(bpy.app.version < (4, 4), reason="actions have slots from Blender 4.4")
def test_another_slot_of_the_action_plays_as_before():
    other = key(empty("Other"), "location", {1: (0, 0, 0), 50: (1, 2, 3)})
    obj = ball(frame_start=20)
    obj.animation_data_create().action = other.animation_data.action
    obj.animation_data.action_slot = other.animation_data.action.slots.new("OBJECT", "Ball")
    key(obj, "location", {1: (0, 0, 5), 90: (0, 9, 5)})
    motion, before = matrices(obj, BEFORE), state()
    playbake.bake()
    assert (matrices(obj, BEFORE), where(other, 50), where(obj, 44)[0]) == (
        near(motion, 1e-4),
        near((1, 2, 3)),
        near(10),
    )
    playbake.clear()
    assert (state(), obj.animation_data.action_slot.name_display) == (before, "Ball")


@pytest.mark.parametrize("linked", [False, True])
def test_a_renamed_duplicate_clears_by_itself(linked):
    obj = keyed_ball(on_hit="VANISH")
    own = keys_of(obj)
    playbake.bake()
    baked = keys_of(obj)
    select(obj)
    bpy.ops.object.duplicate(linked=linked)
    twin, obj.name = bpy.context.object, "Renamed"
    playbake.clear([twin])
    assert (keys_of(twin), keys_of(obj)) == (own, baked)
    playbake.clear([obj])
    assert keys_of(obj) == own
    assert all(action.users for action in bpy.data.actions)


def test_appended_to_another_file_it_still_clears(tmp_path):
    own = keys_of(keyed_ball(on_hit="VANISH"))
    playbake.bake()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.append(directory=str(tmp_path / "shot.blend" / "Object"), filename="Ball")
    go(200)
    playbake.clear()
    assert (keys_of(bpy.data.objects["Ball"]), bpy.data.objects["Ball"].scale[:]) == (own, (1, 1, 1))


def looping(mode="XYZ"):
    """A missile that turns right over."""
    obj = behave(
        empty("Missile"),
        "MISSILE",
        target=empty("Mark", (1, -12, 9)),
        frame_start=10,
        inherit_velocity=0,
        launch_speed=30,
        on_hit="STICK",
    )
    obj.rotation_mode = mode
    return obj


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("parent_scale", [(2, 2, 2), (1, 2, 3), (-1, 1, 1)])
def test_the_same_world_path_under_any_parent_in_any_rotation_mode(mode, parent_scale):
    obj = looping(mode)
    expected = playbake.simulate().tracks["Missile"]
    parent = drift(empty("Parent", (3, 4, 5), scale=parent_scale), (1, 2, 0))
    key(parent, "rotation_euler", {1: (0, 0, 0), 200: (1, 2, 3)})
    obj.parent, obj.matrix_parent_inverse = parent, matrix(parent, 10).inverted()
    playbake.bake()
    assert obj.rotation_mode == mode
    assert path(obj, [*expected.frames, 200]) == near([*expected.locations, expected.locations[-1]])
    for row in 5, 20, 40:
        assert (
            degrees_between(
                axis(obj, expected.frames[row]), expected.locations[row + 1] - expected.locations[row - 1]
            )
            < 0.01
        )
    assert turns(obj, np.arange(10, 58, 0.5)).max() < turns(obj, range(10, 58)).max() < 25


@pytest.mark.parametrize("mode", MODES)
def test_random_spins_have_no_flips_between_frames(mode):
    random = Random(mode)
    for number in range(4):
        obj = ball(
            name=f"Ball {number}", spin=[random.choice([0, random.uniform(-6, 6)]) for _ in "xyz"], lifetime=2
        )
        obj.rotation_euler = [
            random.choice([0, math.pi / 2, -math.pi / 2, random.uniform(-9, 9)]) for _ in "xyz"
        ]
        obj.rotation_mode = mode
    starts = {obj: matrix(obj, 1).to_3x3() for obj in bpy.data.objects}
    playbake.bake()
    for frame in np.arange(1, 49, 1.5):
        go(frame)
        for obj, start in starts.items():
            spin = Vector(obj.playbake.throw.spin)
            expected = (
                Matrix.Rotation(spin.length * (frame - 1) / 24, 3, spin.normalized() if spin.length else "Z")
                @ start
            )
            assert np.array(obj.matrix_world.to_3x3()) == near(expected, 0.2 if frame % 1 else 1e-3)


@pytest.mark.parametrize("mode", ["ZXY", "QUATERNION"])
def test_delta_transforms(mode):
    obj = looping(mode)
    obj.delta_rotation_euler, obj.delta_rotation_quaternion = (0.3, 0.2, 1), (0.8, 0, 0.6, 0)
    key(obj, "delta_location", {1: (1, 2, 3), 40: (0, 0, 1)})
    obj.delta_scale = 2, 1, 1
    start = matrix(obj, 10)
    for _ in range(2):
        track = playbake.bake().tracks["Missile"]
        assert np.array(matrix(obj, 10)) == near(start)
        assert path(obj, track.frames) == near(track.locations)
        drift = np.array([-1, -2, -2]) * 2 / 39  # What the delta adds in two frames is an offset.
        assert degrees_between(axis(obj, 30), track.locations[21] - track.locations[19] - drift) < 0.01


def test_thrown_from_a_bone():
    hand = key(rig(), 'pose.bones["Hand"].location', {1: (0, 0, 0), 49: (0, 8, 0)})
    obj = ball((0, 0, 0), frame_start=25)
    obj.parent, obj.parent_type, obj.parent_bone = hand, "BONE", "Hand"
    playbake.bake()
    assert path(obj, [13, 49]) == near([(0, 2.5, 1), (10, 8.5, 6 - G / 2)])


@pytest.mark.parametrize("mode", ["POSE", "EDIT"])
def test_a_rigs_clips_are_never_written_to(mode):
    floor()
    bones = behave(key(rig(), 'pose.bones["Hand"].location', {1: (0, 0, 0), 49: (2, 0, 0)}), "WALKER")
    clip, own, before = bones.animation_data.action, keys_of(bones), state()
    bpy.ops.object.mode_set(mode=mode)
    playbake.bake()
    assert (bones.mode, bones.animation_data.action, keys_of(bones)) == (mode, clip, own)
    bpy.ops.object.mode_set(mode="OBJECT")
    assert (where(bones, 25), bones.pose.bones["Hand"].location.x) == (near((0, 5, 0)), near(1))
    bones.animation_data.action = None
    assert where(bones, 49) == near((0, 10, 0))
    bones.animation_data.action = clip
    playbake.clear()
    assert state() == before


def test_a_rig_stays_where_it_is_before_its_start():
    bones = behave(rig(at=(3, 0, 0)), "THROW", frame_start=30)
    playbake.bake()
    assert path(bones, [1, 30, 54]) == near([(3, 0, 0), (3, 0, 0), (3, 5, 5 - G / 2)])


def test_baking_in_edit_mode_sees_the_edit_and_keeps_the_mode():
    ball()
    obstacle = wall(12)
    select(obstacle)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.transform.translate(value=(-2, 0, 0))
    assert (one(playbake.bake(), "HIT").frame, obstacle.mode) == (near(23.8, 0.01), "EDIT")


def test_the_users_scale_keys_play_until_it_vanishes():
    obj = key(
        ball(on_hit="VANISH", hide_before_start=True, frame_start=5),
        "scale",
        {1: (1, 1, 1), 60: (3, 2, 1)},
        "BEZIER",
    )
    wall()
    sizes, before = [matrix(obj, frame).to_scale() for frame in range(5, 28)], state()
    playbake.bake()
    assert np.array([matrix(obj, frame).to_scale() for frame in range(5, 28)]) == near(sizes, 1e-4)
    assert [is_gone(obj, frame) for frame in (1, 4, 5, 27, 28, 99)] == [True, True, False, False, True, True]
    playbake.clear()
    assert state() == before


def test_negative_frames_and_a_unit_scale(scene):
    scene.unit_settings.scale_length = 0.5
    obj = ball(frame_start=-30)
    wall()
    behave(
        empty("Missile", (0, 30, 0)),
        "MISSILE",
        target=empty("Mark", (0, 120, 0)),
        launch_speed=0,
        max_acceleration=20,
    )
    result = playbake.bake()
    assert (one(result, "HIT", "Ball").frame, where(obj, -18)[0]) == (near(-7.2, 0.01), near(5))
    assert "22.5 m/s²" in result.warnings[0]


def test_another_scene_is_baked_without_touching_this_one(scene):
    obj = ball()
    drift(wall(), (-9, 0, 0))
    bpy.context.window.scene = bpy.data.scenes.new("Other")
    assert not playbake.simulate().tracks
    assert one(playbake.bake(scene=scene), "HIT").frame == near(13, 0.01)
    assert (bpy.context.scene.name, bool(curves(obj))) == ("Other", True)


def test_baking_the_scene_clears_what_no_longer_has_a_behavior():
    obj = ball()
    playbake.bake()
    obj.playbake.kind = "NONE"
    playbake.bake()
    assert not obj.animation_data


def test_many_tracks_of_any_length_and_mode_play_as_simulated():
    random = Random(2)
    for number in range(32):
        spin = [random.choice([0, random.uniform(-6, 6)]) for _ in "xyz"]
        obj = ball(name=f"Ball {number}", spin=spin, lifetime=random.uniform(1.4, 2.6))
        obj.rotation_euler = [random.choice([0, math.pi / 2, random.uniform(-9, 9)]) for _ in "xyz"]
        obj.rotation_mode = MODES[number % 8]
    tracks = playbake.bake().tracks
    for frame in 1, 2, 17, 33, 45, 60:
        go(frame)
        for name, track in tracks.items():
            played = bpy.data.objects[name].matrix_world
            if frame < track.frames[-1]:
                assert abs(np.dot(played.to_quaternion(), track.rotations[frame - 1])) == near(1, 1e-6), name
