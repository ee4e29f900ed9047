"""Retime and Shift Time keep each pose of the user's animation, as Blender evaluates it."""

import bpy
import numpy as np
import pytest

from playbake.scene.looks.nodes import shader_tree
from support import *

SPANS = [(60, 80, 0.25, 0), (60, 80, 0.1, 6), (20, 91, 3, 5), (50, 53, 0.02, 1)]
MOVES = pytest.mark.parametrize("span", [*SPANS, 24, -7], ids=str)
INTERPOLATIONS = "CONSTANT", "LINEAR", "BEZIER", "BEZIER", "BEZIER", "SINE", "BOUNCE", "ELASTIC", "BACK"


def apply(span, **more):
    if isinstance(span, int):
        return bpy.ops.playbake.shift_time(frames=span, **more)
    return bpy.ops.playbake.retime(**dict(zip(("start", "end", "speed", "ramp"), span, strict=True)), **more)


def moments(span):
    """Some new frames, and the old frame that each shows: by the contract's ramps, which are straight."""
    if isinstance(span, int):
        old = np.arange(10, 140, 0.7)
        return old + span, old
    start, end, speed, ramp = span
    slowed = round((end - start - ramp) / speed)
    speed, length = (end - start - ramp) / slowed, slowed + ramp
    edges = np.arange(1, 140 + length - (end - start), 1 / 64)
    middles = edges[:-1] + 1 / 128
    depth = np.minimum(middles - start, start + length - middles) / max(ramp, 1e-9)
    old = 1 + np.append(0, np.cumsum(1 + (speed - 1) * depth.clip(0, 1))) / 64
    return edges[5::43], old[5::43]


def check(span, read, tolerance=1e-3, **more):
    """`read` has the same values at the same moments after a move."""
    new, old = moments(span)
    before = np.array([go(frame) or read() for frame in old.tolist()], float)
    assert np.ptp(before, axis=0).max() > 0.1
    assert apply(span, **more) == {"FINISHED"}
    assert np.array([go(frame) or read() for frame in new.tolist()], float) == near(before, tolerance)


def pose(*objects):
    return lambda: [obj.matrix_world.copy() for obj in objects]


def scribble(random, name="Prop"):
    obj = empty(name)
    for data_path, reach in ("location", 20), ("rotation_euler", 3):
        frames = np.unique(random.integers(-10, 150, random.integers(2, 14))).tolist()
        key(obj, data_path, {frame: random.uniform(-reach, reach, 3) for frame in frames}, "BEZIER")
    for curve in curves(obj):
        curve.extrapolation = random.choice(["CONSTANT", "LINEAR"])
        for point in curve.keyframe_points:
            point.interpolation = random.choice(INTERPOLATIONS)
            kind = random.choice(["AUTO_CLAMPED", "AUTO_CLAMPED", "AUTO", "VECTOR", "FREE", "ALIGNED"])
            point.handle_left_type = point.handle_right_type = kind
            if kind == "FREE":
                point.handle_right = point.co + Vector((random.uniform(1, 9), random.uniform(-2, 2)))
        curve.update()
    return obj


@MOVES
def test_random_keys_keep_their_poses_even_once_blender_works_out_their_handles_again(span, random):
    obj = scribble(random)
    check(span, pose(obj))
    for curve in curves(obj):
        frames = np.arange(*curve.range(), 0.9)  # Beyond these, Blender's rounding of a handle would show.
        before = list(map(curve.evaluate, frames))
        curve.update()
        assert list(map(curve.evaluate, frames)) == near(before)


@pytest.mark.parametrize("span", SPANS[:2], ids=str)
def test_keys_outside_the_span_keep_their_handles_and_interpolation(span):
    heights = {1: 0, 15: 3, 30: 4, 45: 1, 70: 6, 95: 2, 110: 3, 130: 0}
    obj = key(empty("Prop"), "location", {frame: (0, 0, z) for frame, z in heights.items()}, "BEZIER")
    curves(obj)[2].keyframe_points[6].interpolation = "SINE"
    before = keys_of(obj)
    check(span, pose(obj))
    after = keys_of(obj)
    old, new = (each["location", 2][-1] for each in (before, after))
    added = bpy.context.scene.frame_end - 250
    assert new[:3] == old[:3]
    assert [point[3:] for point in new[-2:]] == [point[3:] for point in old[-2:]]
    assert np.array([point[:3] for point in new[-2:]]) - (added, 0) == near([p[:3] for p in old[-2:]], 1e-4)
    assert len(after["location", 0][-1]) == len(heights)
    assert len(new) < (11 if span[3] == 0 else 26)
    assert {point[-1] for point in new} == {"KEYFRAME", "BREAKDOWN"}


@MOVES
@pytest.mark.parametrize("kind", ["CYCLES", "NOISE", "STEPPED", "FNGENERATOR", "GENERATOR", "late noise"])
def test_a_curve_with_a_modifier_keeps_its_poses(span, kind):
    obj = key(empty("Prop"), "location", {1: (0, 0, 0), 9: (0, 0, 2), 20: (0, 0, 1)}, "BEZIER")
    modifier = curves(obj)[2].modifiers.new(kind.removeprefix("late ").upper())
    if kind == "late noise":
        modifier.use_restricted_range, modifier.frame_end, modifier.frame_start = True, 130, 100
    if "NOISE" in kind.upper():
        modifier.scale = 7
    before = key_data(curves(obj)[2])
    check(span, pose(obj))
    if isinstance(span, tuple) and kind != "late noise":
        assert key_data(action_curves(bpy.data.actions["PropAction Before Retime"])[2]) == before
    else:
        assert not modifier.mute


@MOVES
def test_switches_and_whole_numbers_change_at_the_same_moments(span):
    obj = key(box("Prop"), "hide_render", {1: False, 52: True, 70: False, 100: True})
    key(obj, "pass_index", {1: 0, 120: 7})
    check(span, lambda: [obj.hide_render, obj.pass_index])


@MOVES
def test_every_kind_of_data_block_moves(span, scene):
    obj = box("Prop")
    obj.shape_key_add()
    shape = obj.shape_key_add(name="Smile")
    material, scene.world = bpy.data.materials.new("Paint"), bpy.data.worlds.new("Sky")
    shader_tree(material)
    obj.data.materials.append(material)
    group = bpy.data.node_groups.new("Inner", "ShaderNodeTree")
    material.node_tree.nodes.new("ShaderNodeGroup").node_tree = group
    inner, outer = (tree.nodes.new("ShaderNodeValue").outputs[0] for tree in (group, material.node_tree))
    lamp = add("Lamp", bpy.data.lights.new("Lamp", "POINT")).data
    lens = add("Camera", bpy.data.cameras.new("Camera")).data
    hidden = empty("Instanced")
    empty("Holder", instance_type="COLLECTION", instance_collection=collection("Kit", hidden, linked=False))
    keyed = [
        (shape, "value"),
        (inner, "default_value"),
        (outer, "default_value"),
        (lamp, "energy"),
        (lens, "shift_x"),
        (hidden, "empty_display_size"),
        (scene.world.mist_settings, "start"),
        (scene, "audio_volume"),
    ]
    for holder, name in keyed:
        for frame, value in (30, 0.1), (70, 0.9), (110, 0.3):
            setattr(holder, name, value)
            holder.keyframe_insert(name, frame=frame)
    new, old = moments(span)
    found = [curves(holder.id_data)[0] for holder, _ in keyed]
    before = [[curve.evaluate(frame) for frame in old] for curve in found]
    apply(span)
    assert np.array([[curve.evaluate(frame) for frame in new] for curve in found]) == near(before, 1e-4)


@MOVES
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"repeat": 3.5},
        {"repeat": 2, "scale": 1.3, "use_reverse": True},
        {"repeat": 3, "blend_in": 25, "blend_out": 30},
        {"use_animated_influence": True, "repeat": 3},
    ],
    ids=str,
)
def test_strips_keep_their_poses_and_their_actions(span, settings):
    obj = empty("Prop")
    first = layer(obj, "location", {40: (0, 0, 0), 50: (4, 0, 1), 66: (1, 3, 0)}, **settings)
    if first.use_animated_influence:
        first.fcurves[0].keyframe_points.insert(100, 0.1)
    track = obj.animation_data.nla_tracks[0]
    track.strips.new("Again", math.ceil(first.frame_end), first.action)
    before = list(map(key_data, action_curves(first.action)))
    check(span, pose(obj))
    assert list(map(key_data, action_curves(first.action))) == before


@MOVES
def test_it_all_holds_under_time_stretching(span, scene):
    scene.render.frame_map_new = 200
    obj = key(empty("Prop"), "location", {1: (0, 0, 0), 33: (4, 0, 9), 60: (0, 9, 0)}, "BEZIER")
    layer(other := empty("Other"), "location", {20: (0, 0, 0), 50: (4, 0, 1)})
    check(span, pose(obj, other))


@MOVES
@pytest.mark.parametrize("user", ["scene", "strip", "cycle"])
def test_an_action_that_something_else_needs_is_copied(span, user, scene):
    obj = key(rig(), "location", {1: (0, 0, 0), 70: (4, 0, 9), 120: (0, 9, 0)}, "BEZIER")
    action = obj.animation_data.action
    twin = play(empty("Twin"), action)
    if user == "scene":
        bpy.data.scenes.new("Other").collection.objects.link(play(bpy.data.objects.new("Far", None), action))
    elif user == "strip":
        empty("Far").animation_data_create().nla_tracks.new().strips.new("Clip", 1, action)
    else:
        empty("Far").playbake.walker.cycle = action
    before = list(map(key_data, action_curves(action)))
    check(span, pose(obj, twin))
    assert list(map(key_data, action_curves(action))) == before
    assert obj.animation_data.action == twin.animation_data.action != action


@MOVES
def test_an_action_that_two_objects_share_moves_once(span):
    obj = drift(empty("Prop"), (3, 0, 0))
    action = obj.animation_data.action
    twin = play(empty("Twin"), action)
    check(span, pose(obj, twin))
    assert obj.animation_data.action == twin.animation_data.action == action


def test_what_cannot_move_is_named_and_left(scene, tmp_path, capfd):
    action = drift(obj := empty("Borrower"), (3, 0, 0)).animation_data.action
    bpy.data.libraries.write(str(tmp_path / "clips.blend"), {action})
    bpy.data.actions.remove(action)
    with bpy.data.libraries.load(str(tmp_path / "clips.blend"), link=True) as (there, here):
        here.actions = there.actions
    play(obj, here.actions[0])
    empty("Propeller").driver_add("rotation_euler", 2).driver.expression = "frame / 3"
    box("Flag").modifiers.new("Cloth", "CLOTH")
    scene.world = bpy.data.scenes.new("Other").world = key(
        bpy.data.worlds.new("Sky"), "color", {70: (1, 0, 0)}
    )
    before = keys_of(obj), keys_of(scene.world)
    apply(SPANS[0])
    said = capfd.readouterr().out
    assert (keys_of(obj), keys_of(scene.world)) == before
    assert "Could not move all of Borrower: linked from another file" in said
    assert "Could not move Flag and Propeller: timed by a cache" in said
    assert "Could not move Sky: in use in another scene" in said


def test_cameras_can_stay_in_real_time_with_their_rigs(scene):
    crane = key(empty("Crane"), "rotation_euler", {1: (0, 0, 0), 200: (0, 0, 3)})
    camera = drift(add("Camera", bpy.data.cameras.new("Camera"), parent=crane), (1, 0, 0))
    key(camera.data, "lens", {1: 20, 99: 80})
    jet = drift(box("Jet"), (0, 9, 0))
    add("Cockpit", bpy.data.cameras.new("Cockpit"), parent=jet)
    before = [keys_of(block) for block in (crane, camera, camera.data)]
    check(SPANS[1], pose(jet), use_cameras=False)
    assert [keys_of(block) for block in (crane, camera, camera.data)] == before


def test_markers_ranges_and_the_sequencers_strips_move(scene):
    for frame in 10, 70, 90:
        scene.timeline_markers.new(str(frame), frame=frame)
    scene.use_preview_range, scene.frame_preview_end, scene.frame_preview_start = True, 80, 60
    editor = scene.sequence_editor_create()
    strips = editor.strips if hasattr(editor, "strips") else editor.sequences
    cards = [strips.new_image("Card", "card.png", 1, frame) for frame in (5, 100, 160)]
    bpy.ops.playbake.retime()
    assert sorted(marker.frame for marker in scene.timeline_markers) == [10, 100, 150]
    assert (scene.frame_start, scene.frame_end) == (1, 310)
    assert (scene.frame_preview_start, scene.frame_preview_end) == (60, 140)
    handle = "left_handle" if hasattr(cards[0], "left_handle") else "frame_final_start"
    assert [(getattr(each, handle), each.channel) for each in cards] == [(5, 1), (160, 1), (220, 1)]


def test_drawings_move(scene):
    bpy.ops.object.grease_pencil_add() if bpy.app.version >= (4, 3) else bpy.ops.object.gpencil_add()
    drawn = bpy.context.object.data.layers.new("Ink").frames
    for frame in 5, 61, 62, 90:
        drawn.new(frame)
    apply(SPANS[0])
    assert sorted(frame.frame_number for frame in drawn) == [5, 64, 68, 150]


def test_a_shift_from_a_frame_leaves_what_is_before_it(scene):
    obj = key(empty("Prop"), "location", {frame: (frame, 0, 0) for frame in (1, 49, 50, 90)})
    strips = [layer(obj, "scale", {frame: (1, 1, 1), frame + 9: (2, 2, 2)}) for frame in (20, 60)]
    scene.timeline_markers.new("Cut", frame=50)
    apply(10, start=50)
    assert [point.co[:] for point in curves(obj)[0].keyframe_points] == [
        (1, 1),
        (49, 49),
        (60, 50),
        (100, 90),
    ]
    assert [strip.frame_start for strip in strips] == [20, 70]
    assert (scene.timeline_markers[0].frame, scene.frame_start, scene.frame_end) == (60, 1, 260)


def test_a_second_retime_multiplies_the_scale_and_can_take_the_first_back(scene):
    obj = key(empty("Prop"), "location", {1: (0, 0, 0), 70: (4, 0, 9), 120: (0, 9, 0)}, "BEZIER")
    before = matrices(obj, range(1, 130))
    apply((60, 80, 0.25, 0))
    apply((100, 120, 0.5, 4))
    (scale,) = curves(scene)
    assert [scale.evaluate(frame) for frame in (59.9, 60, 100, 102, 110, 140, 156)] == near(
        [1, 0.25, 0.25, 0.1875, 0.125, 0.25, 1]
    )
    assert unscaled([156]) == near([80])
    bpy.ops.wm.read_homefile(use_empty=True)
    obj = key(empty("Prop"), "location", {1: (0, 0, 0), 70: (4, 0, 9), 120: (0, 9, 0)}, "BEZIER")
    apply((60, 80, 0.25, 0))
    apply((60, 140, 4, 0))
    assert matrices(obj, range(1, 130)) == near(before)
    assert unscaled([70, 200]) == near([70, 200])


@pytest.mark.parametrize("span", [*SPANS, (10, 20, 0.25, 0), 13, 30, -3], ids=str)
@pytest.mark.parametrize("is_meta", [False, True])
def test_a_transition_goes_on_joining_its_strips(span, is_meta):
    obj = empty("Prop")
    first = layer(obj, "location", {15: (0, 0, 0), 44: (4, 0, 1)})
    track = obj.animation_data.nla_tracks[0]
    track.strips.new("Again", 70, first.action)
    select(obj)
    area = max(bpy.data.screens["Layout"].areas, key=lambda each: each.width)
    area.type = "NLA_EDITOR"
    with bpy.context.temp_override(window=bpy.context.window_manager.windows[0], area=area):
        bpy.ops.nla.select_all(action="SELECT")
        bpy.ops.nla.transition_add()
        if is_meta:
            bpy.ops.nla.select_all(action="SELECT")
            bpy.ops.nla.meta_add()
    check(span, pose(obj))
    assert [each.type for each in (track.strips[0] if is_meta else track).strips] == [
        "CLIP",
        "TRANSITION",
        "CLIP",
    ]


def test_a_location_under_a_huge_parent_is_exact_too():
    keyed = {1: (0, 0, 0), 65: (0.3, 0, 0.2), 77: (0, 0.1, 0), 120: (0.1, 0, 0)}
    obj = key(empty("Prop", parent=empty("Giant", scale=(100, 100, 100))), "location", keyed, "BEZIER")
    check(SPANS[1], lambda: obj.matrix_world.translation[:])


def test_two_keys_on_one_frame_and_an_empty_curve_are_no_obstacle(scene):
    obj = key(empty("Prop"), "location", {5: (0, 0, 0), 6: (1, 0, 0), 90: (9, 0, 0)})
    curves(obj)[0].keyframe_points[1].co.x = 5
    time_scale({1: 1})
    curves(scene)[0].keyframe_points.clear()
    check(SPANS[0], pose(obj))
    assert unscaled([140]) == near([80])


@pytest.mark.parametrize("tie", ["FOLLOW_PATH", "CHILD_OF"])
def test_what_shares_a_cameras_rig_is_retimed_with_that_rig(tie):
    camera, car = add("Camera", bpy.data.cameras.new("Camera")), box("Car")
    if tie == "CHILD_OF":
        shared = camera.parent = drift(empty("Dolly"), (3, 0, 0))
    else:
        shared = camera.constraints.new(tie).target = bezier("Road", [(0, 0, 0), (20, 9, 0), (40, 0, 0)])
        key(shared.data, "eval_time", {1: 0, 140: 100})
    car.constraints.new(tie).target = shared
    check(SPANS[0], pose(car), use_cameras=False)


def test_a_shift_from_a_frame_names_what_runs_through_it_and_leaves_a_cycle_whole(capfd):
    wheel = key(empty("Wheel"), "location", {40: (0, 0, 0), 64: (1, 0, 0)})
    curves(wheel)[0].modifiers.new("CYCLES")
    curves(key(empty("Cloud"), "location", {1: (0, 0, 0), 9: (1, 0, 0)}))[0].extrapolation = "LINEAR"
    before = key_data(curves(wheel)[0])
    apply(24, start=50)
    assert key_data(curves(wheel)[0]) == before
    assert "Could not move all of Cloud and Wheel: a modifier" in capfd.readouterr().out


def test_a_background_scene_and_a_part_of_a_restarting_effect_are_named(scene, capfd):
    scene.background_set = bpy.data.scenes.new("Set")
    scene.background_set.collection.objects.link(drift(bpy.data.objects.new("Train", None), (9, 0, 0)))
    ball(effect=collection("Effect", drift(box("Puff"), (0, 0, 1))), use_effect_restart=True)
    apply(24)
    said = capfd.readouterr().out
    assert "Could not move Train: in use in another scene" in said
    assert "Could not move Puff: also part of an effect that restarts" in said
