"""Looks, flinches, and what marks tell a walker to do."""

import math

import bpy
import numpy as np
import pytest
from figures import *
from mathutils import Matrix, Vector

import playbake
from support import *


@pytest.fixture(autouse=True)
def ground(scene):
    scene.frame_end = 120
    return floor()


def raising(obj, name, frames=24):
    """A clip of the whole body, standing, in which the left arm goes up by 2 radians at an even rate."""
    return clip(obj, name, frames, lambda phase: striding(stride=0)(phase) | {"Arm.L": 2 * phase})


def arm(obj, frames):
    return np.array(
        [go(frame) or obj.pose.bones["Arm.L"].matrix_basis.to_quaternion().angle for frame in frames]
    )


def left_by(degrees, z=1.6):
    return empty("Sight", (-9 * math.sin(math.radians(degrees)), 9 * math.cos(math.radians(degrees)), z))


@pytest.mark.parametrize(
    ("kind", "head"),
    [("plain", "Head"), ("euler", "Head"), ("quadruped", "Head"), ("rigify", "DEF-spine.006")],
)
def test_the_head_turns_to_what_it_looks_at_and_the_body_does_not(kind, head):
    obj = figure(kind, speed=0, look_at=left_by(60))
    assert not playbake.bake().warnings
    yaws = head_yaws(obj, range(40), head)
    assert (
        yaws[0] == near(0)
        and yaws[-1] == near(60 + 6 * (kind == "quadruped"), 2)
        and np.abs(np.diff(yaws)).max() < 9
    )
    neck, spine = ("DEF-spine.005", "DEF-spine.003") if kind == "rigify" else ("Neck", "Spine")
    assert 10 < head_yaws(obj, [40], neck)[0] < 55 and head_yaws(obj, [40], spine) == near([0], 0.1)


def test_the_head_keeps_to_its_range_and_does_not_whip_round_as_its_object_passes_behind():
    bird = empty("Bird")
    follow(bird, lambda time: (-5 * math.sin(time * 1.26), 5 * math.cos(time * 1.26), 1.7))
    obj = figure(speed=0, look_at=bird)
    playbake.bake()
    yaws = head_yaws(obj, range(1, 120))
    assert 70 < yaws.max() < 76 and -76 < yaws.min() < -70 and np.abs(np.diff(yaws)).max() < 9


def test_it_looks_up_and_looks_away_when_its_object_is_gone():
    bird = behave(box("Bird", (0, 4, 4.7), 0.2), destroy_frame=60)
    obj = figure(speed=0, look_at=bird)
    playbake.bake()

    def pitch(frame):
        go(frame)
        return math.degrees(math.asin(-obj.pose.bones["Head"].matrix.col[1].y))

    assert pitch(40) == near(math.degrees(math.atan2(3.1, 4)), 1) and pitch(90) == near(0, 0.1)


def test_a_rig_with_no_clips_looks_over_its_own_animation():
    obj = figure(speed=0, cycle=None, idle_clip=None, look_at=left_by(40))
    play(obj, clip(obj, "Own", 120, lambda phase: {"Arm.L": 2 * phase, "Head": 0.0}))
    before = state()
    assert not playbake.bake().warnings
    assert head_yaws(obj, [60]) == near([40], 1) and arm(obj, [61, 91]) == near([1, 1.5], 0.01)
    playbake.clear()
    assert state() == before


def test_two_look_each_other_in_the_face_while_one_chases_the_other():
    first, second = figure(name="First", speed=0), figure(name="Second", control="TARGET", reach=2)
    second.location, second.rotation_euler.z = (-4, 4, 0), -2.3
    behave(first, look_at=second), behave(second, target=first, look_at=first)
    assert not playbake.bake().warnings
    assert head_yaws(first, [110]) == near([45], 3)
    assert abs(first.pose.bones["Head"].matrix.col[1].z) > 0.99


def test_it_looks_into_a_camera_that_has_a_behavior():
    obj = figure(speed=0.5)
    camera = behave(
        add("Camera", bpy.data.cameras.new("Camera"), (-3, 4, 1.7)), "CAMERA", target=obj, offset=(-3, 4, 1)
    )
    behave(obj, look_at=camera)
    playbake.bake([obj])
    x, y, _ = where(camera, 100) - where(obj, 100)
    assert head_yaws(obj, [100]) == near([math.degrees(math.atan2(-x, y))], 3) and y > 1


@pytest.mark.parametrize(
    ("name", "said"), [("neck", ""), ("Skull", "has no bone 'Skull'"), ("Head", "no keys can turn Head")]
)
def test_a_named_head_bone_is_turned_or_the_message_names_it(name, said):
    obj = figure(speed=0, look_at=left_by(30), head_bone=name)
    obj.pose.bones["Head"].constraints.new("DAMPED_TRACK").target = empty("Above", (0, 0, 99))
    warnings = playbake.bake().warnings
    assert [said in each for each in warnings] == [True] * bool(said)
    assert head_yaws(obj, [50], "Neck") == near([30 * (not said)], 1)


def test_what_cannot_look_or_be_looked_at_is_said():
    obj = person(look_at=left_by(30))
    assert ["has no armature" in each for each in playbake.bake().warnings] == [True]
    behave(obj, look_at=rocket(count=3, target=empty("Far", (50, 0, 5))))
    with pytest.raises(playbake.PlaybakeError, match="only stands for shots"):
        playbake.bake()


@pytest.mark.parametrize("file", ["Male_Casual.blend", "Male_Casual.fbx"])
def test_the_downloaded_man_looks_left_and_claps_at_a_mark(file):
    man = downloaded(file)
    bpy.context.scene.frame_end = 170
    floor()
    first, second = mark("1", (0, -2, 0)), mark("2", (0, -5, 0))
    first.playbake.mark.clip = next(action for action in bpy.data.actions if action.name.endswith("Clapping"))
    first.playbake.mark.look_at = empty("Sight", (26, -17, 1.6))
    result = playbake.bake([behave(man, control="ROUTE", route=collection("Route", first, second))])
    there, end = frames_of(result, "ARRIVE")
    assert path(man, [there, there + 40]) == near([(0, -2, 0)] * 2, 0.03) and end > there + 40
    yaws = head_yaws(man, range(1, 170), nose=(0, -1, 0))
    assert yaws[round(there) + 20] > 50 and abs(yaws[-1]) < 10 and np.abs(np.diff(yaws)).max() < 12
    hands = joint(man, "Palm.L", range(round(there), round(there) + 40))
    assert hands[:, 2].max() > joint(man, "Palm.L", [169])[0, 2] + 0.2


def route(obj, *places):
    marks = [mark(f"Mark {number}", place) for number, place in enumerate(places)]
    behave(obj, control="ROUTE", route=collection("Route", *marks))
    return [each.playbake.mark for each in marks]


@pytest.mark.parametrize("wait", [0, 2])
def test_a_marks_clip_plays_once_through_and_it_waits_for_that(wait):
    obj = figure()
    first, _ = route(obj, (0, 1, 0), (0, 9, 0))
    first.clip, first.wait = raising(obj, "Wave"), wait
    (there,) = frames_of(playbake.bake(), "ARRIVE")
    assert arm(obj, there + np.array([-1, 8, 12, 16, 25, 60])) == near([0, 2 / 3, 1, 4 / 3, 0, 0], 0.02)
    assert np.abs(np.diff(arm(obj, range(1, 120)))).max() < 0.45
    leaves = there + 24 * max(wait, 1)
    assert where(obj, leaves)[1] == near(1, 0.03) and where(obj, leaves + 12)[1] > 1.2


def test_a_loop_plays_it_at_each_visit_and_a_cue_cuts_it_short(scene):
    scene.frame_end = 200
    obj = figure(use_loop=True, reach=0.1)
    first, _ = route(obj, (0, 1, 0), (0, 0, 0))
    first.clip = raising(obj, "Wave")
    visits = [event.frame for event in events(playbake.bake(), "ARRIVE") if event.other == "Mark 0"]
    assert len(visits) > 1 and arm(obj, np.add(visits[:2], 12)) == near([1, 1], 0.02)
    cue(obj, frame=round(visits[0]) + 8, control="DRIVE")
    playbake.bake()
    assert arm(obj, [visits[0] + 16]) == near([0])


@pytest.mark.parametrize("settings", [{}, {"acceleration": 6}, {"use_pathfinding": True}])
def test_each_mark_sets_the_speed_on_the_way_to_it(settings, scene):
    scene.frame_end = 220
    obj = person(speed=2, **settings)
    slow, _, fast = route(obj, (0, 3, 0), (0, 9, 0), (0, 21, 0))
    slow.speed, fast.speed = 1, 5
    playbake.bake()
    places = path(obj, range(1, 220))[:, 1]
    speeds = np.interp([1.5, 6, 15], places[1:], np.diff(places) * 24)
    assert speeds == near([1, 2, 5], 0.02)


@pytest.mark.parametrize("paced", [0, 1])
def test_a_frame_is_met_when_one_leg_has_its_own_speed(paced):
    obj = person(speed=4, acceleration=8)
    marks = route(obj, (0, 3, 0), (0, 6, 0))
    marks[paced].speed, marks[1].frame = 1, 110
    result = playbake.bake()
    assert frames_of(result, "ARRIVE")[1] == near(110, 0.01) and not result.warnings
    assert abs(np.diff(path(obj, [40, 64] if not paced else [70, 94])[:, 1])[0]) == near(1, 0.1)
    marks[1].frame = 60
    assert ["higher Speed on the mark Mark" in each for each in playbake.bake().warnings] == [True]


def test_a_mark_overrules_what_it_looks_at_until_it_leaves():
    obj = figure(look_at=empty("Left", (-500, 500, 1.6)))
    first, _ = route(obj, (0, 1, 0), (0, 9, 0))
    first.look_at, first.wait = empty("Right", (500, 500, 1.6)), 1.5
    (there,) = frames_of(playbake.bake(), "ARRIVE")
    assert head_yaws(obj, [there - 4, there + 20, there + 60]) == near([-45, -45, 45], 1)


def arrow(name, obj, frame, **settings):
    made = box(name, (8, 3, 1.3), (0.02, 0.5, 0.02))
    return behave(
        made,
        "MISSILE",
        **{"target": obj, "hit_frame": frame, "frame_start": frame - 12, "on_hit": "STICK"} | settings,
    )


def test_it_flinches_at_each_hit_that_it_lives_through_and_its_legs_walk_on():
    obj = figure(health=3, acceleration=0)
    behave(obj, death_clip=clip(obj, "Death", 10, lambda phase: {"Spine": phase}))
    for number, frame in enumerate((30, 60, 90)):
        arrow(f"Arrow {number}", obj, frame, subtarget="Spine")
    playbake.bake()
    feet = joint(obj, "Foot.L", range(20, 85))
    behave(obj, hit_clip=raising(obj, "Flinch", 18))
    result = playbake.bake([obj])
    hits = frames_of(result, "HIT")
    assert len(hits) == 3 and frames_of(result, "DESTROY") == near(hits[2:])
    assert arm(obj, [hits[0] - 1, hits[0] + 9, hits[1] - 1, hits[1] + 9, hits[2] + 9]) == near(
        [0, 1, 0, 1, 0], 0.04
    )
    assert joint(obj, "Foot.L", range(20, 85)) == near(feet, 0.002)
    assert not forecast().outdated_bakes


def test_a_hail_of_hits_needs_two_strips_and_never_pops():
    obj = figure(speed=0)
    behave(obj, hit_clip=clip(obj, "Flinch", 18, lambda phase: {"Arm.L": math.sin(math.pi * phase)}))
    for number in range(16):
        arrow(f"Arrow {number}", obj, 20 + 5 * number, on_hit="VANISH")
    playbake.bake([obj])
    assert sum("Hit" in track.name for track in obj.animation_data.nla_tracks) == 2
    angles = arm(obj, np.arange(15, 120, 0.25))
    assert np.abs(np.diff(angles)).max() < 0.15 and angles[40:320].mean() > 0.4 and angles[-1] == near(0)
    assert (np.diff(np.sign(np.diff(angles[20:340]))) < 0).sum() >= 15


def test_arrows_stick_in_the_pose_that_the_flinch_gives():
    obj = figure(speed=0)
    behave(obj, hit_clip=clip(obj, "Flinch", 24, lambda phase: {"Spine": 0.6 * math.sin(math.pi * phase)}))
    arrows = [arrow(f"Arrow {number}", obj, frame, subtarget="Head") for number, frame in enumerate((20, 32))]
    result = playbake.bake()
    for each in arrows:
        hit = one(result, "HIT", each.name)
        places = []
        for frame in hit.frame, 38, 100:
            head = Matrix((matrix(obj, frame) @ obj.pose.bones["Head"].matrix)[:])
            places.append(head.inverted() @ Vector(where(each, frame)))
        assert np.ptp(places, axis=0).max() < 0.02 and places[0].length < 0.45


def test_what_is_carried_aimed_at_or_constrained_sees_the_final_pose():
    stairs(1.5)
    obj = figure(look_at=empty("Sight", (-50, 40, 9)))
    hat = box("Hat", (0, 0.5, 0), 0.05, parent=obj, parent_type="BONE", parent_bone="Head")
    tag = empty("Tag")
    held = tag.constraints.new("COPY_LOCATION")
    held.target, held.subtarget = obj, "Toe.L"
    darts = [
        behave(
            empty(f"Dart {n}", (0, 0, 9)),
            "MISSILE",
            target=goal,
            hit_frame=60,
            ignore=collection(
                "All", *(each for each in bpy.data.objects if each.type == "MESH" and each != hat)
            ),
        )
        for n, goal in enumerate((hat, tag))
    ]
    playbake.bake()
    assert where(darts[1], 60) == near(joint(obj, "Toe.L", [60])[0], 0.01)
    assert where(darts[0], 60) == near(where(hat, 60), 0.06)
