"""Edits to baked keys, and the other offsets, outlast the next bake."""

import bpy
import numpy as np
import pytest
from polishing import *

import playbake
from playbake.scene.animation.actions import clips
from playbake.scene.animation.curves import remove
from playbake.scene.animation.nla import fit
from support import *

FRAMES = np.arange(1, 110)
LIFT = {22: (0, 0, 0), 30: (0, 0, 1), 50: (0, 0, 1), 62: (0, 0, 0)}


def drag_handle(obj):
    points = curve_of(obj, "location", 2).keyframe_points
    for point in reversed([point for point in points if 20 < point.co.x < 60]):
        points.remove(point)
    point = points[0]
    point.interpolation, point.handle_right_type = "BEZIER", "FREE"
    point.handle_right += Vector((2, 3))


def add_key(obj):
    go(45)
    obj.location.x = 2
    obj.keyframe_insert("location")


def delete_keys(obj):
    points = curve_of(obj, "location", 2).keyframe_points
    for point in reversed([point for point in points if point.co.x > 40]):
        points.remove(point)


def follow_through(obj):
    curve_of(obj, "location", 2).keyframe_points.insert(95, 0.5)


def raise_all(obj):
    for point in curve_of(obj, "location", 2).keyframe_points:
        move(point, value=1)


def stretch(obj):
    for curve in curves(obj):
        for point in curve.keyframe_points:
            for place in point.co, point.handle_left, point.handle_right:
                place.x = 20 + (place.x - 20) * 1.25


def hold(obj):
    points = curve_of(obj, "location", 1).keyframe_points
    for point in reversed([point for point in points if 20 < point.co.x < 30]):
        points.remove(point)
    points[0].interpolation = "CONSTANT"


EDITS = {
    "lift": lift,
    "handle": drag_handle,
    "key": add_key,
    "deletion": delete_keys,
    "follow-through": follow_through,
    "all": raise_all,
    "stretch": stretch,
    "hold": hold,
    "noise": lambda obj: curve_of(obj, "location").modifiers.new("NOISE"),
    "steps": lambda obj: curve_of(obj, "location", 1).modifiers.new("STEPPED"),
    "slide": lambda obj: slide(obj, 10),
    "slide back": lambda obj: slide(obj, -7),
    "lift and slide": lambda obj: (lift(obj), slide(obj, 5)),
}


@TOLERANCES
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_plays_the_same_after_bakes_a_clear_and_a_reload(edit, tolerance, tmp_path):
    stone = baked(lob(tolerance))
    plain = path(stone, FRAMES)
    EDITS[edit](stone)
    touch(stone)
    edited = path(stone, FRAMES)
    assert np.abs(edited - plain).max() > 0.1
    track = playbake.simulate().tracks["Stone"]
    assert track.locations == near(path(stone, track.frames), 2e-3)
    for _ in range(2):
        assert path(baked(stone), FRAMES) == near(edited, 2e-3)
    playbake.clear()
    assert where(stone, 50) == near((0, 0, 3))
    stone = reopen(tmp_path)["Stone"]
    assert path(baked(stone), FRAMES) == near(edited, 2e-3)
    select(stone)
    bpy.ops.playbake.clear_polish()
    assert path(stone, FRAMES) == near(plain, 1e-4)
    assert not stone.playbake.polish
    assert len(bpy.data.actions) == 1


@TOLERANCES
def test_a_bake_that_nobody_has_touched_has_no_polish(tolerance):
    stone = baked(lob(tolerance, spin=(1, 2, 3), on_hit="VANISH"))
    for curve in curves(stone):
        curve.update()
    assert not baked(stone).playbake.polish


@TOLERANCES
def test_a_lift_is_added_to_a_new_motion_and_the_trail_and_the_preview_follow(tolerance):
    stone = baked(lob(tolerance, trail_time=1))
    height = where(stone, 40)[2]
    select(stone)
    assert forecast().current_bakes == {"Stone"}
    lift(stone)
    raised = where(stone, 40)[2] - height
    assert forecast().outdated_bakes == {"Stone"}
    assert forecast().sketches["Stone"].polished == ["Stone"]
    behave(stone, hit_frame=90)
    go(1)
    result = playbake.bake()
    assert not result.warnings
    assert one(result, "HIT").frame == near(90, 0.01)
    assert forecast().current_bakes == {"Stone"}
    polished = where(stone, 40)
    assert result.tracks["Stone"].locations[20] == near(polished)
    assert trail_gap("Stone Trail", 40, polished) < 0.7
    bpy.ops.playbake.clear_polish()
    assert polished - where(stone, 40) == near((0, 0, raised), 2e-3)


@TOLERANCES
def test_linear_extrapolation_carries_the_flight_on_as_the_preview_shows(tolerance):
    stone = baked(lob(tolerance))
    curve_of(stone, "location", 1).extrapolation = "LINEAR"
    track = playbake.bake().tracks["Stone"]
    assert where(stone, 110)[1] == near(where(stone, 80)[1] * 1.5, 0.01)
    assert path(stone, track.frames) == near(track.locations, 2e-3)


def test_a_second_edit_adds_to_the_first():
    stone = baked(lob())
    plain = path(stone, [35, 45, 55])
    lift(stone)
    lift(baked(stone), since=40, until=60)
    assert (path(baked(stone), [35, 45, 55]) - plain)[:, 2] == near([1, 2, 1])
    assert len(action_curves(stone.playbake.polish)[0].keyframe_points) <= 10


def test_the_action_of_offsets_is_an_ordinary_one_that_can_be_made_and_edited_by_hand():
    stone = baked(lob(1e-3))
    height = where(stone, 40)[2]
    stone.playbake.polish = key(empty("Donor"), "location", LIFT, "BEZIER").animation_data.action
    assert where(baked(stone), 40)[2] == near(height + 1)
    for point in action_curves(stone.playbake.polish)[2].keyframe_points[1:3]:
        move(point, value=1)
    assert where(baked(stone), 40)[2] == near(height + 2)


def test_a_modifier_stays_one_and_can_be_changed_or_removed():
    stone = baked(lob(1e-3))
    curve_of(stone, "location").modifiers.new("NOISE")
    curve_of(baked(stone), "location").modifiers[0].strength = 3
    assert [modifier.strength for modifier in curve_of(baked(stone), "location").modifiers] == [3]
    curve = curve_of(stone, "location")
    curve.modifiers.remove(curve.modifiers[0])
    assert not curve_of(baked(stone), "location").modifiers
    assert not stone.playbake.polish


@TOLERANCES
def test_moving_only_the_first_key_moves_the_launch(tolerance):
    stone = baked(lob(tolerance))
    move(curve_of(stone, "location", 2).keyframe_points[0], value=2)
    result = playbake.bake()
    assert where(stone, 20) == near((0, 0, 5))
    assert not (stone.playbake.polish or result.warnings)


@TOLERANCES
@MODES
def test_a_turn_is_kept_in_each_rotation_mode_under_a_parent(mode, tolerance):
    stone = lob(tolerance, spin=(0.3, 0.2, 0.5))
    stone.rotation_mode = mode
    stone.parent = key(empty("Cart"), "rotation_euler", {1: (0, 0, 0), 100: (0, 0.2, 0.3)})
    data_path = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}.get(
        mode, "rotation_euler"
    )
    lift(baked(stone), data_path, 1, 0.4)
    lift(stone)
    edited = matrices(stone, FRAMES)
    assert strays(baked(stone), edited, FRAMES) < 2.5e-3


@TOLERANCES
@pytest.mark.parametrize("by_hand", [False, True])
def test_a_slide_takes_along_the_trail_the_effect_and_the_damage(tolerance, by_hand):
    stone = lob(tolerance, trail_time=1, on_hit="VANISH", effect=collection("Dust"))
    if by_hand:
        key(stone, "location", {1: (0, -3, 1), 30: (0, 1, 4)}, "BEZIER")
    bpy.data.objects["Wall"].playbake.health = 1
    slide(baked(stone), 10)
    edited = matrices(stone, FRAMES)
    for _ in range(2):
        go(1)
        result = playbake.bake()
        assert strays(stone, edited, FRAMES) < 2e-3
    assert one(result, "HIT").frame == near(90, 0.01) == one(result, "DESTROY").frame
    assert trail_gap("Stone Trail", 60, where(stone, 60)) < 0.7
    assert is_gone(bpy.data.objects["Stone Effect 001"], 85)


@pytest.mark.parametrize("by", [6, -6])
def test_a_vanishing_that_is_moved_follows_the_hit(by):
    stone = baked(lob(on_hit="VANISH"))
    for index in range(3):
        for point in curve_of(stone, "scale", index).keyframe_points:
            move(point, by)
    baked(behave(stone, hit_frame=70))
    assert not is_gone(stone, 70 + by)
    assert is_gone(stone, 71 + by)


@TOLERANCES
def test_a_turret_takes_its_barrel_along_and_each_keeps_its_own_polish(tolerance, scene):
    scene.frame_end = 80
    base = baked(gun(key_tolerance=tolerance))
    (barrel,) = base.children
    lift(base, "rotation_euler", 2, 0.5)
    lift(barrel, "rotation_euler", 0, 0.3, 45, 60)
    edited = matrices(barrel, range(1, 81))
    assert strays(baked(barrel), edited, range(1, 81)) < 3e-3
    assert base.playbake.polish
    assert barrel.playbake.polish


@TOLERANCES
def test_a_bone_in_the_nla(tolerance, scene):
    scene.frame_end = 80
    ship = warship()
    baked(rigged_gun(ship, target=drift(box("Jet", (-15, 20, 8)), (8, 0, 1)), key_tolerance=tolerance))

    def tips():
        return np.array([(go(frame), ship.pose.bones["Pitch 0"].tail[:])[1] for frame in range(1, 81)])

    plain = tips()
    lift(ship, 'pose.bones["Yaw 0"].rotation_quaternion', 2, 0.2)
    edited = tips()
    assert np.abs(edited - plain).max() > 0.3
    baked(ship)
    assert tips() == near(edited, 3e-3)


@TOLERANCES
def test_wheels_go_along_with_their_car_and_keep_their_own_polish(tolerance, scene):
    scene.frame_end = 80
    body = baked(car(key_tolerance=4 * tolerance))
    wheel = body.children[0]
    lift(body, by=0.3)
    lift(wheel, by=0.1, since=40, until=60)
    edited = matrices(wheel, range(1, 81))
    assert strays(baked(wheel), edited, range(1, 81)) < 5e-3


def test_a_rig_whose_strip_is_lifted_and_slid_takes_its_clip_along(scene):
    scene.frame_end = 80
    floor()
    man = baked(strider(key_tolerance=1e-3))
    lift(man, index=0)
    places, swing = path(man, range(1, 70)), hand(man, 33)
    man.animation_data.nla_tracks["Playbake"].strips[0].frame_start_ui += 5
    assert path(baked(man), range(6, 75)) == near(places, 2e-3)
    assert hand(man, 38) == near(swing)


@TOLERANCES
@pytest.mark.parametrize("edit", ["lift", "noise", "slide", "slide back"])
def test_a_single_shot_keeps_its_polish_through_a_clear_and_when_made_real(edit, tolerance, scene):
    scene.frame_end = 90
    target = box("Ship", (0, 40, 5), 4)
    model = baked(
        rocket(
            target=target,
            frame_start=9,
            hit_frame=70,
            count=3,
            spread=1,
            trail_time=1,
            key_tolerance=tolerance,
        )
    )
    shot, other = (bpy.data.objects[f"Rocket Shot 00{number}"] for number in (2, 3))
    select(model)
    assert forecast().current_bakes == {"Rocket"}
    frames = range(20, 63)
    untouched = path(other, frames)
    EDITS[edit](shot)
    touch(shot)
    assert forecast().sketches["Rocket"].polished == ["Rocket Shot 002"]
    edited = path(shot, frames)
    assert path(baked(shot), frames) == near(edited, 2e-3)
    assert path(other, frames) == near(untouched, 1e-5)
    assert trail_gap("Rocket Trail", 40, where(shot, 40)) < 0.7
    playbake.clear()
    assert path(baked(shot), frames) == near(edited, 2e-3)
    bpy.ops.playbake.make_real()
    assert path(baked(bpy.data.objects["Rocket Shot 002"]), frames) == near(edited, 2e-3)


def test_a_shots_size_is_polish_and_one_shot_can_be_cleared_alone():
    baked(rocket(target=box("Ship", (0, 40, 5), 4), hit_frame=70, count=2, spread=1))
    first, second = (bpy.data.objects[f"Rocket Shot 00{number}"] for number in (1, 2))
    for shot in first, second:
        curve_of(shot, "scale", 1).keyframe_points.insert(30, 2)
    playbake.clear()
    select(baked(first))
    bpy.ops.playbake.clear_polish()
    assert [matrix(shot, 40).to_scale().y for shot in (first, second)] == near([1, 2])
    assert is_gone(second, 72)


@TOLERANCES
def test_on_an_override(tolerance, tmp_path):
    stone = overridden(tmp_path, lob(tolerance), bpy.data.objects["Wall"])["Stone"]
    lift(baked(stone))
    edited = path(stone, FRAMES)
    baked(stone)
    reopen(tmp_path)
    assert path(baked(bpy.context.scene.objects["Stone"]), FRAMES) == near(edited, 2e-3)


def test_a_duplicate_polishes_its_own_action():
    stone = baked(lob())
    lift(stone)
    edited = path(baked(stone), FRAMES)
    lift(twin := duplicate(stone))
    assert path(baked(stone), FRAMES) == near(edited)
    assert where(twin, 40)[2] == near(edited[39, 2] + 1)


def by_delta(obj):
    key(obj, "delta_location", LIFT)


def by_track(obj):
    push_down(obj)
    layer(obj, "location", LIFT, blend_type="ADD")


def by_active_layer(obj):
    push_down(obj)
    key(obj, "location", LIFT).animation_data.action_blend_type = "COMBINE"


def by_masked_track(obj):
    layer(obj, "location", LIFT, blend_type="COMBINE")


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.parametrize("offset", [lift, by_delta, by_track, by_active_layer])
def test_what_aims_at_an_offset_or_hangs_from_it_sees_it(offset, by_hand):
    stone = lob(trail_time=1, inherit_velocity=0)
    if by_hand:
        key(stone, "location", {1: (0, -2, 3), 20: (0, 0, 3)})
    wanted = path(baked(stone), [10, 40, 70]) + np.array([(0, 0, 0), (0, 0, 1), (0, 0, 0)])
    offset(stone)
    missile = rocket(at=(20, 15, 10), target=stone, hit_frame=40, collision_shape="POINT")
    spark = ball(
        (0, 0, 0.6), "Spark", frame_start=40, velocity=(0, 0, 0), inherit_velocity=0, collision_shape="POINT"
    )
    spark.parent = stone
    for call in playbake.bake, playbake.bake, playbake.clear, playbake.bake:
        go(35)
        result = call()
    assert not result.warnings
    assert path(stone, [10, 40, 70]) == near(wanted)
    assert np.linalg.norm(where(missile, 40) - wanted[1]) == near(0.49, 0.03)
    assert where(spark, 52) == near(wanted[1] + (0, 0, 0.6 - G / 8))
    assert trail_gap("Stone Trail", 40, wanted[1]) < 0.7


def test_a_layer_beneath_an_active_bake_comes_up_above_it():
    stone = baked(lob())
    height = where(stone, 40)[2]
    by_masked_track(stone)
    assert where(baked(stone), 40)[2] == near(height + 1)
    assert [track.name for track in stone.animation_data.nla_tracks] == ["Playbake", "Mine"]


def test_an_effect_goes_with_an_offset_along_the_wall_and_that_is_no_fault():
    stone = baked(lob(effect=collection("Dust", empty("Puff"))))
    before = where(bpy.data.objects["Stone Effect 001"], 81)
    lift(stone, since=60, until=90)
    assert not playbake.bake().warnings
    assert where(bpy.data.objects["Stone Effect 001"], 81) - before == near((0, 0, 1))


def test_an_offset_off_the_hit_or_through_a_wall_is_warned_of():
    stone = baked(lob())
    lift(stone, index=1, by=-1, since=60, until=90)
    (warning,) = playbake.bake().warnings
    assert "Stone is taken 1.0 m off its hit on Wall by your offsets, on frame 80" in warning
    box("Banner", where(stone, 40) + np.array((0, 0, 4)), (3, 0.01, 3))
    lift(stone, by=4)
    assert "Stone is taken into Banner" in playbake.bake().warnings[1]


def test_a_turret_that_is_turned_from_its_shots_is_warned_of(scene):
    scene.frame_end = 80
    base = baked(gun(ammo=box("Bolt", (0, 0, -9), 0.2), fire_rate=4))
    lift(base, "rotation_euler", 2, 0.5)
    assert any("Base has its muzzle" in warning for warning in playbake.bake().warnings)


@TOLERANCES
def test_polish_past_a_shorter_flight_is_kept_and_named(tolerance):
    stone = baked(lob(tolerance))
    lift(stone, since=60, until=70)
    edited = path(stone, FRAMES)
    behave(stone, hit_frame=50)
    go(1)
    assert "Stone stops on frame 50, so its polish from frame" in playbake.bake().warnings[-1]
    assert where(stone, 65) == near(where(stone, 50))
    assert path(baked(behave(stone, hit_frame=80)), FRAMES) == near(edited, 2e-3)


@pytest.mark.parametrize("mode", ["QUATERNION", "ZYX"])
def test_polish_in_another_rotation_mode_is_kept_and_named(mode):
    stone = baked(lob())
    lift(stone, "rotation_euler")
    stone.rotation_mode = mode
    (warning,) = playbake.bake().warnings
    assert "rotation in XYZ Euler, which is kept but not played" in warning
    assert axis(stone, 40) == near((0, 1, 0))
    stone.rotation_mode = "XYZ"
    assert degrees_between(axis(baked(stone), 40), (0, 1, 0)) == near(math.degrees(1), 0.01)


def test_with_time_stretching(scene):
    scene.render.frame_map_new = 200
    stone = baked(lob(1e-3))
    lift(stone, since=20, until=25)
    slide(stone, 3)
    edited = path(stone, FRAMES)
    assert path(baked(stone), FRAMES) == near(edited, 2e-3)


@pytest.mark.parametrize("kind", ["glb", "fbx", "usdc", "abc"])
def test_exports_match(kind, tmp_path):
    stone = baked(lob(1e-3, spin=(0, 1, 0)))
    drag_handle(stone)
    curve_of(stone, "location").modifiers.new("NOISE")
    played = path(baked(stone), range(20, 81))
    file = str(tmp_path / f"shot.{kind}")
    if kind in {"glb", "fbx"}:
        round_trip(kind, tmp_path)
    elif not getattr(bpy.app.build_options, "usd" if kind == "usdc" else "alembic"):
        pytest.skip("this build of Blender lacks the format")
    elif kind == "usdc":
        bpy.ops.wm.usd_export(filepath=file, export_animation=True)
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.ops.wm.usd_import(filepath=file)
    else:
        bpy.ops.wm.alembic_export(filepath=file, as_background_job=False)
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.ops.wm.alembic_import(filepath=file, as_background_job=False)
    assert path(bpy.data.objects["Stone"], range(20, 81)) == near(played)


def test_a_layer_on_one_axis_leaves_the_others_alone():
    body = ball((4, 5, 0))
    action = layer(body, "location", LIFT, blend_type="ADD").action
    for index in 0, 1:
        remove(clips(action)[0], ("location", index))
    assert where(baked(body), 1) == near((4, 5, 0))
    playbake.clear()
    assert where(body, 1) == near((4, 5, 0))


def lob_at_mortal_wall(tolerance):
    lob(tolerance, on_hit="VANISH").playbake.target.playbake.health = 1


def salvo_at_mortal_ship(tolerance):
    ship = behave(box("Ship", (0, 40, 5), 4), health=3)
    rocket(target=ship, hit_frame=60, count=3, spread=1, key_tolerance=tolerance)


def firing_gun(tolerance):
    base = gun(ammo=box("Bolt", (0, 0, -9), 0.2), key_tolerance=tolerance, hide_before_start=True)
    base.playbake.target.playbake.health = 2


def gun_on_bones(tolerance):
    jet = drift(box("Jet", (-15, 20, 8)), (8, 0, 1))
    rigged_gun(warship(), target=jet, ammo=box("Bolt", (0, 0, -9), 0.2), key_tolerance=tolerance)


@TOLERANCES
@pytest.mark.parametrize(
    "build",
    [lob_at_mortal_wall, salvo_at_mortal_ship, firing_gun, gun_on_bones, lambda t: car(key_tolerance=t)],
)
def test_a_slide_of_everything_counts_once_and_a_slide_back_leaves_nothing(build, tolerance, scene):
    build(tolerance)
    scene.frame_end = 100
    before = playbake.bake()
    objects = [obj for obj in scene.objects if obj.animation_data and "Shot" not in obj.name]
    frames = np.arange(3, 90, 4)
    poses = [matrices(obj, frames) for obj in objects]
    for by, total in (7, 7), (-7, 0):
        for action in {
            curve.id_data for obj in scene.objects if obj.animation_data for curve in all_curves(obj)
        }:
            for point in (point for curve in action_curves(action) for point in curve.keyframe_points):
                move(point, by)
        for strip in (s for obj in objects for track in obj.animation_data.nla_tracks for s in track.strips):
            fit(strip, (strip.action_frame_start + by, strip.action_frame_end + by), strip.frame_start + by)
        go(1)
        result = playbake.bake()
        assert not result.warnings
        for obj, pose in zip(objects, poses, strict=True):
            assert matrices(obj, frames + total) == near(pose, 5e-3), obj.name
        assert frames_of(result, "HIT")[:2] == near(frames_of(before, "HIT")[:2] + total, 0.05)
    assert not any(obj.playbake.polish for obj in scene.objects)


def test_one_shot_of_a_turret_can_be_slid(scene):
    scene.frame_end = 80
    base = gun(ammo=box("Bolt", (0, 0, -9), 0.2))
    baked(behave(base, target=box("Crate", (0, 20, 2), 3)))
    slide(shot := bpy.data.objects["Base Shot 002"], 9)
    edited = matrices(shot, range(1, 80))
    assert strays(baked(shot), edited, range(1, 80)) < 2e-3


@TOLERANCES
def test_a_key_that_is_inserted_on_a_baked_rig_is_polish(tolerance, scene):
    scene.frame_end = 80
    floor()
    man = baked(strider(key_tolerance=tolerance))
    wanted = path(man, [1, 40, 80]) + np.array([(0, 0, 0), (0, 0, 1), (0, 0, 0)])
    go(40)
    man.location.z += 1
    man.keyframe_insert("location")
    for _ in range(2):
        go(1)
        assert not playbake.bake().warnings
        assert path(man, [1, 40, 80]) == near(wanted)
    playbake.clear()
    assert where(man, 40) == near(wanted[0])


def test_muted_offsets_are_not_played_and_not_lost():
    stone = baked(lob())
    lift(stone, index=0)
    action_curves(baked(stone).playbake.polish)[0].mute = True
    assert where(baked(stone), 40)[0] == near(0)
    lift(stone)
    assert [curve.mute for curve in action_curves(baked(stone).playbake.polish)] == [True, False]


def test_a_turn_in_a_new_mode_sets_aside_that_of_the_old_one():
    stone = baked(lob())
    lift(stone, "rotation_euler")
    baked(stone).rotation_mode = "ZXY"
    lift(baked(stone), "rotation_euler", since=60, until=70)
    edited = matrices(stone, FRAMES)
    assert strays(baked(stone), edited, FRAMES) < 1e-3
    assert bpy.data.actions["Stone Polish Unplayed"].use_fake_user


def test_the_polish_of_a_victim_can_be_cleared():
    lob_at_mortal_wall(0)
    wall = baked(bpy.data.objects["Wall"])
    for index in range(3):
        move(curve_of(wall, "scale", index).keyframe_points[-1], 6)
    assert not is_gone(baked(wall), 84)
    select(wall)
    bpy.ops.playbake.clear_polish()
    assert is_gone(baked(wall), 84)


@TOLERANCES
def test_any_run_of_edits_plays_the_same_after_each_bake(tolerance, random):
    stone = baked(lob(tolerance, spin=random.uniform(-1, 1, 3), on_hit=random.choice(["STICK", "VANISH"])))
    for _ in range(6):
        for _ in range(random.integers(1, 4)):
            curve = curve_of(stone, random.choice(["location", "rotation_euler"]), random.integers(3))
            points, frame = curve.keyframe_points, int(random.integers(35, 100))
            match random.integers(4):
                case 0:
                    points.insert(frame, curve.evaluate(frame) + random.normal() / 2)
                case 1:
                    move(points[int(random.integers(1, len(points)))], value=random.normal() / 2)
                case 2 if len(points) > 3:
                    points.remove(points[int(random.integers(1, len(points) - 1))])
                case 3:
                    slide(stone, int(random.integers(-2, 3)))
            curve.update()
        touch(stone)
        edited = matrices(stone, FRAMES)
        if random.random() < 0.3:
            playbake.clear()
        assert strays(baked(stone), edited, FRAMES) < 2.5e-3
