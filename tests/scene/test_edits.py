"""Animating goes on while an object is baked. Most answers are those of a twin that has no bake."""

import bpy
import pytest

import playbake
from support import *

START = 20
BEFORE, ALL = np.arange(1, START + 0.5, 0.5), range(1, 46)


def twins(interpolation="BEZIER", **settings):
    """A baked ball, and an empty with the same keys."""
    bpy.context.scene.frame_end = 40
    keys = {2: (0, -2, 0), 10: (1, 0, 3), 16: (2, 3, 1), 35: (0, 1, 0)}
    obj = key(ball(frame_start=START, **settings), "location", keys, interpolation)
    twin = key(empty("Twin"), "location", keys, interpolation)
    playbake.bake()
    return obj, twin


def inserted(frame):
    def insert(obj):
        go(frame)
        obj.location = 5, -0.5, 2
        obj.keyframe_insert("location")

    return insert


def at_key(frame, change):
    """An edit in the Graph Editor."""

    def edit(obj):
        for curve in curves(obj)[:3]:
            change(curve, next(point for point in curve.keyframe_points if point.co.x == frame))
            curve.update()
        obj.animation_data.action.update_tag()

    return edit


def shift(point, by):
    for name in "co", "handle_left", "handle_right":
        setattr(point, name, getattr(point, name) + Vector(by))


def drag(_, point):
    point.handle_left_type = point.handle_right_type = "FREE"
    point.handle_left.y += 1


EDITS = {
    **{f"key on frame {frame}": inserted(frame) for frame in (1, 5, 10, 18)},
    "key deleted": at_key(10, lambda curve, point: curve.keyframe_points.remove(point)),
    "key raised": at_key(10, lambda _, point: shift(point, (0, 2))),
    "key retimed": at_key(10, lambda _, point: shift(point, (-3, 0))),
    "handle dragged": at_key(10, drag),
    "key held": at_key(10, lambda _, point: setattr(point, "interpolation", "CONSTANT")),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("then", ["clear", "scrub", "bake", "reopen"])
def test_an_edit_before_the_start_plays_as_it_would_without_the_bake(edit, then, tmp_path):
    obj, twin = twins()
    for each in obj, twin:
        EDITS[edit](each)
    if then == "bake":
        playbake.bake()
    if then == "reopen":
        obj, twin = map(reopen(tmp_path).get, ("Ball", "Twin"))
    if then != "clear":
        assert path(obj, BEFORE) == near(path(twin, BEFORE), 2e-3)
    playbake.clear()
    assert path(obj, ALL) == near(path(twin, ALL), 2e-3)
    assert sorted(bpy.data.actions.keys()) == ["BallAction", "TwinAction"]


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_to_the_action_set_aside_plays_at_once_and_stays_shared(edit):
    obj, _ = twins()
    sharer = play(empty("Sharer"), bpy.data.actions["BallAction"])
    EDITS[edit](sharer)
    sharer.keyframe_insert("color", frame=5)
    assert path(obj, BEFORE) == near(path(sharer, BEFORE))
    assert ("color", 0) in keys_of(obj)
    expected = keys_of(sharer)
    playbake.clear()
    assert (obj.animation_data.action, keys_of(obj)) == (sharer.animation_data.action, expected)


def test_a_curve_that_was_keyed_on_both_sides_gets_the_keys_of_both():
    obj, _ = twins()
    sharer = play(empty("Sharer"), bpy.data.actions["BallAction"])
    for each, frame in (obj, 3), (sharer, 7):
        each.keyframe_insert("color", index=0, frame=frame)
        each.keyframe_insert("location", index=0, frame=frame)
    playbake.clear()
    frames = {c.data_path: [k.co.x for k in c.keyframe_points] for c in curves(obj) if c.array_index == 0}
    assert frames == {"color": [3, 7], "location": [2, 3, 7, 10, 16, 35]}


def test_an_edited_action_is_still_the_same_asset():
    obj, _ = twins()
    action = bpy.data.actions["BallAction"]
    action.asset_mark()
    action.use_frame_range, action["note"] = True, "mine"
    obj.keyframe_insert("color", frame=3)
    playbake.clear()
    assert obj.animation_data.action == action
    assert (bool(action.asset_data), action.use_frame_range, action["note"]) == (True, True, "mine")
    assert ("color", 0) in keys_of(obj)


def test_a_modifier_on_a_curve_of_the_users_is_kept():
    obj = key(ball(frame_start=START), "color", {1: (0, 0, 0, 1), 9: (1, 1, 1, 1)})
    playbake.bake()
    next(each for each in curves(obj) if each.data_path == "color").modifiers.new("NOISE").strength = 0.25
    playbake.bake()
    playbake.clear()
    assert [(each.type, each.strength) for each in curves(obj)[0].modifiers] == [("NOISE", 0.25)]


def test_a_track_that_is_added_beneath_a_bake_plays_up_to_the_start():
    obj, twin = ball(frame_start=START), empty("Twin")
    playbake.bake()
    for each in obj, twin:
        layer(each, "location", {1: (0, 0, 0), 30: (3, 6, 9)})
    assert path(obj, range(1, START + 1)) == near(path(twin, range(1, START + 1)))


def test_saving_keeps_a_pose_that_is_not_keyed_yet(tmp_path):
    obj, _ = twins()
    inserted(5)(obj)
    obj.location.x = 77
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"))
    assert obj.location.x == 77


@pytest.mark.parametrize("frame", [24, 25, 26])
def test_a_scale_key_is_kept_where_the_object_vanishes(frame):
    obj = ball(lifetime=1)
    playbake.bake()
    key(obj, "scale", {frame: (2, 3, 4)})
    playbake.clear()
    assert (matrix(obj, frame).to_scale()[:], set(keys_of(obj))) == (
        near((2, 3, 4)),
        {("scale", index) for index in range(3)},
    )


@needs_slots
def test_a_renamed_slot_comes_back():
    obj, twin = twins()
    bpy.data.actions["BallAction"].slots[0].name_display = "Hero"
    playbake.clear()
    assert (obj.animation_data.action_slot.name_display, keys_of(obj)) == ("Hero", keys_of(twin))


@needs_slots
def test_a_bake_takes_only_its_own_slot_of_a_shared_action():
    action = bpy.data.actions.new("All")
    for number in range(5):
        data = ball(name=f"Ball {number}", frame_start=START).animation_data_create()
        data.action, data.action_slot = action, action.slots.new("OBJECT", f"Ball {number}")
        key(data.id_data, "location", {1: (number, 0, 0), START: (number, 1, 0)})
    before = state()
    playbake.bake()
    assert sorted(len(each.slots) for each in bpy.data.actions) == [1, 1, 1, 1, 1, 5]
    playbake.clear()
    assert state() == before


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("cleared", [0, 1])
def test_a_duplicate_has_a_bake_of_its_own(linked, cleared):
    obj, twin = twins()
    flight, pair = path(obj, ALL), (obj, duplicate(obj, linked))
    playbake.clear([pair[cleared]])
    assert (path(pair[cleared], ALL), path(pair[1 - cleared], ALL)) == (near(path(twin, ALL)), near(flight))
    playbake.clear()
    assert (pair[0].animation_data.action == pair[1].animation_data.action) == linked
    assert keys_of(pair[0]) == keys_of(pair[1]) == keys_of(twin)


def test_a_key_on_a_duplicate_is_not_the_originals():
    obj, twin = twins()
    duplicate(obj).keyframe_insert("color")
    playbake.clear()
    assert keys_of(obj) == keys_of(twin)


@pytest.mark.parametrize("is_rig", [False, True])
def test_a_child_given_to_what_has_vanished_keeps_its_place_and_size(is_rig):
    body = rig(at=(0, 0, 2)) if is_rig else box("Body", (0, 0, 2))
    behave(body, "THROW", velocity=(10, 0, 5), lifetime=1).scale = 2, 2, 2
    playbake.bake()
    lamp = empty("Lamp", (10, 1, 3))
    go(60)
    select(body, lamp)
    bpy.ops.object.parent_set()
    assert (where(lamp, 25), matrix(lamp, 10).to_scale()[:]) == (near((10, 1, 3), 0.3), near((1, 1, 1)))


def test_a_scene_with_a_bake_and_tracks_can_be_copied_and_played():
    """A copy's depsgraph is built but not evaluated, which Blender does not survive having rebuilt."""
    obj, _ = twins()
    layer(obj, "scale", {1: (1, 1, 1), 30: (2, 2, 2)})
    flight = path(obj, ALL)
    bpy.ops.scene.new(type="FULL_COPY")
    assert path(bpy.context.scene.objects["Ball.001"], ALL) == near(flight)


def test_a_script_may_delete_what_it_has_just_edited_and_change_frame():
    obj, twin = twins()
    for each in obj, twin:
        inserted(5)(each)
    expected = path(twin, BEFORE)
    twin.keyframe_insert("color")
    bpy.data.batch_remove([twin.animation_data.action, twin])
    assert path(obj, BEFORE) == near(expected, 2e-3)


@pytest.mark.parametrize("channel", ["location", "delta_location"])
def test_edits_to_different_keys_on_both_sides_are_both_kept(channel):
    obj = key(ball(frame_start=START), channel, {2: (0, 0, 0), 10: (1, 0, 3), 16: (2, 3, 1)})
    twin = play(empty("Twin"), obj.animation_data.action)
    playbake.bake()
    setattr(obj, channel, (3, 2, 5))
    obj.keyframe_insert(channel, frame=10)
    go(3)
    at_key(16, lambda _, point: shift(point, (0, 1)))(twin)
    playbake.clear()
    assert [[curve.evaluate(frame) for curve in curves(obj)[:3]] for frame in (10, 16)] == [
        [3, 2, 5],
        [3, 4, 2],
    ]


def test_a_child_of_that_is_renamed_keeps_its_keys():
    obj, carrier = ball(frame_start=10), drift(empty("Hand"), (0, 2, 0))
    held = obj.constraints.new("CHILD_OF")
    held.name, held.target = "Held", carrier
    key(obj, 'constraints["Held"].influence', {1: 1, 10: 0}, "CONSTANT")
    (own,) = keys_of(obj).values()
    playbake.bake()
    flight = path(obj, ALL)
    held.name = "Grip"
    playbake.bake()
    assert path(obj, ALL) == near(flight)
    playbake.clear()
    assert keys_of(obj) == {('constraints["Grip"].influence', 0): own}


def test_a_bake_that_is_pushed_down_leaves_the_users_action_in_its_place():
    obj, twin = twins()
    data = obj.animation_data
    data.nla_tracks.new().strips.new("Pushed", 2, data.action)
    data.action = None
    key(obj, "scale", {1: (2, 2, 2)})
    playbake.bake()
    playbake.clear()
    assert (path(obj, ALL), obj.scale.x) == (near(path(twin, ALL)), 2)


def test_a_child_in_millimeters_keeps_its_place_when_its_parent_vanishes():
    obj = ball(lifetime=1)
    obj.scale = (0.001,) * 3
    child = empty("Child", parent=obj, matrix_parent_inverse=Matrix.Scale(1000, 4))
    playbake.bake()
    go(60)
    child.location.x = 1
    bpy.context.view_layer.update()
    assert child.matrix_parent_inverse == Matrix.Scale(1000, 4)


def test_the_frame_can_change_in_a_new_view_layer(capfd):
    twins()
    with bpy.context.temp_override(view_layer=bpy.context.scene.view_layers.new("New")):
        go(5)
    assert "Traceback" not in capfd.readouterr().err


@pytest.mark.parametrize("has_keys", [False, True])
def test_pose_markers_and_properties_on_a_bake_reach_the_users_action(has_keys):
    data = (obj := ball(frame_start=5)).animation_data_create()
    if has_keys:
        key(obj, "location", {1: (0, 0, 2), 5: (0, 1, 2)})
        data.action.pose_markers.new("Old"), data.action.pose_markers.new("Older")
    playbake.bake()
    if has_keys:
        data.action.pose_markers.remove(data.action.pose_markers["Older"])
    data.action.pose_markers.new("Cue").frame, data.action["note"] = 3, "approved"
    for call in playbake.bake, playbake.clear:
        call()
        assert sorted(data.action.pose_markers.keys()) == ["Cue", *["Old"] * has_keys]
        assert (data.action.pose_markers["Cue"].frame, data.action["note"]) == (3, "approved")


def test_a_bakes_action_keeps_the_name_that_the_user_gave_it():
    data = ball().animation_data_create()
    playbake.bake()
    data.action.name = "Lob"
    playbake.bake(), playbake.bake()
    assert data.action.name == "Lob"


@pytest.mark.parametrize("how", ["object", "collection", "excluded", "saved"])
def test_showing_an_object_again_on_its_start_frame_is_no_move(how, scene, tmp_path):
    collection("Props", ball())

    def hide(value):
        layer_ = bpy.context.view_layer.layer_collection.children["Props"]
        holder = {"collection": layer_.collection, "excluded": layer_}.get(how, bpy.data.objects["Ball"])
        setattr(holder, "exclude" if how == "excluded" else "hide_viewport", value)
        bpy.context.view_layer.update()

    playbake.bake(), go(20), hide(True), go(1)
    if how == "saved":
        reopen(tmp_path)
    hide(False), playbake.clear()
    assert where(bpy.data.objects["Ball"], 2) == near((0, 0, 1.5))


def test_a_bake_in_a_scene_whose_playhead_is_elsewhere_moves_no_launch(scene):
    obj = ball()
    playbake.bake()
    second = scene.copy()
    go(20), playbake.bake(scene=second)
    assert where(obj, 1) == near((0, 0, 1.5))
