"""Foot Planting, judged by the vertices of the soles as Blender deforms them."""

import math
from random import Random

import bpy
import numpy as np
import pytest
from figures import *
from mathutils import Matrix

import playbake
from playbake.scene.rigs.clip_poses import ClipPoses
from support import *

FRAMES = range(8, 100)


@pytest.fixture(autouse=True)
def short(scene):
    scene.frame_end = 100


def walked(obj, grounds, frames=FRAMES, **more):
    """Bakes with no warning about the rig, and returns its soles."""
    rows = sole_rows(obj)
    assert not [text for text in playbake.bake().warnings if "feet" in text or "reach the ground" in text]
    return Soles(obj, rows, grounds, frames, **more)


def assert_planted(soles, sunk=0.012):
    assert soles.lowest.min() > -sunk and soles.lowest.max() < 0.03
    assert soles.slide() < 0.01 and (soles.steps.min(axis=1) < 0.005).mean() > 0.95


def knee_angles(obj, frames):
    hip, knee, foot = (joint(obj, f"{name}.L", frames) for name in ("Thigh", "Shin", "Foot"))
    return np.array([degrees_between(*pair) for pair in zip(knee - hip, foot - knee, strict=True)])


@pytest.mark.parametrize("kind", ["plain", "euler", "ik", "quadruped", "rigify", "rigify fk"])
def test_each_kind_of_rig_climbs_stairs_on_its_feet(kind):
    grounds = [floor(), *stairs(1.5)]
    obj = figure(kind)
    before = state()
    soles = walked(obj, grounds)
    assert_planted(soles)
    assert soles.places[-1, :, 2].min() > 1.9
    baked = state()
    playbake.bake()
    assert state() == baked
    playbake.clear()
    assert state() == before and all(bone.matrix_basis == Matrix() for bone in obj.pose.bones)


def test_a_knee_with_a_pole_stays_forward_when_a_long_shin_folds_on_stairs():
    floor(), stairs(1.5)
    select(obj := figure("ik"))
    bpy.ops.object.mode_set(mode="EDIT")
    bones = obj.data.edit_bones
    bones["Thigh.L"].tail.z = bones["Shin.L"].head.z = 0.78
    pole = bones.new("Pole")
    pole.head, pole.parent = bones["Shin.L"].head + Vector((0, 0.8, 0)), bones["Hips"]
    pole.tail = pole.head + Vector((0, 0.1, 0))
    bpy.ops.object.mode_set(mode="OBJECT")
    solver = obj.pose.bones["Shin.L"].constraints[0]
    solver.pole_target, solver.pole_subtarget, solver.pole_angle = obj, "Pole", math.pi / 2
    playbake.bake()
    hip, knee, foot = (joint(obj, f"{name}.L", FRAMES) for name in ("Thigh", "Shin", "Foot"))
    assert np.cross(foot - hip, knee - hip)[:, 0].min() > -0.01


def test_without_it_the_feet_hover_and_with_it_the_walk_itself_is_the_same():
    grounds = [floor(), *stairs(1.5)]
    obj = figure(use_foot_planting=False)
    assert np.abs(walked(obj, grounds).lowest).max() > 0.1
    assert not any("Acting" in track.name for track in obj.animation_data.nla_tracks)
    plain = matrices(obj, FRAMES)
    behave(obj, use_foot_planting=True)
    playbake.bake()
    assert matrices(obj, FRAMES) == near(plain, 1e-6)
    assert [
        strip.blend_type
        for track in obj.animation_data.nla_tracks
        for strip in track.strips
        if "Acting" in track.name
    ] == ["COMBINE"]
    assert not obj.animation_data.drivers and not any(bone.constraints for bone in obj.pose.bones)


def test_it_goes_down_stairs_and_each_foot_takes_as_many_treads():
    grounds = [floor(), *stairs(-4, toward=-1)]
    obj = figure()
    obj.location.z = 2
    assert_planted(walked(obj, grounds))
    landings = []
    for side in "LR":
        places = joint(obj, f"Toe.{side}", FRAMES)
        is_still = np.linalg.norm(np.diff(places, axis=0), axis=1) < 0.002
        landings += np.round(places[1:][is_still, 2] / 0.2).tolist()
    assert len(set(np.diff([tread for tread in sorted(set(landings)) if 1 < tread < 9]))) == 1


@pytest.mark.parametrize("axis", "XY")
def test_a_sole_takes_the_slope_and_no_knee_snaps(axis):
    ground = slope(35, axis)
    obj = figure()
    soles = walked(obj, [ground])
    assert_planted(soles)
    assert ((np.abs(soles.gaps) < 0.004).sum(axis=1) >= 8).mean() > 0.6  # All the corners of one foot.
    angles = knee_angles(obj, FRAMES)
    assert angles.min() > 15 and np.abs(np.diff(angles)).max() < 40


def test_feet_hold_on_random_ground_at_any_size_and_pace(random, scene):
    size = random.choice([0.3, 1, 4])
    ground = floor(size=20 * size, cuts=60)
    waves = [random.uniform(0.4, 1.3) / size for _ in range(2)]
    for vertex in ground.data.vertices:
        vertex.co.z = 0.15 * size * math.sin(vertex.co.x * waves[0]) * math.sin(vertex.co.y * waves[1])
    obj = figure(
        random.choice(["plain", "euler", "ik", "quadruped"]),
        stride=STRIDE * size * random.uniform(0.9, 1.1),
        speed=random.uniform(0.5, 1.6) * size,
        throttle=random.choice([1, 1, -1]),
        steer=random.uniform(-0.1, 0.1),
        phase=random.random(),
        step_height=0.3 * size,
    )
    obj.scale = [size] * 3
    obj.rotation_euler.z = random.uniform(0, math.tau)
    soles = walked(obj, [ground], range(14, 100))
    assert np.abs(soles.lowest).max() < 0.02 * size and soles.slide(0.002 * size) < 0.01 * size


@pytest.mark.parametrize("kind", ["plain", "quadruped"])
def test_it_steps_round_as_it_turns_on_the_spot(kind):
    about = mark("About", (0, 1, 0), use_facing=True, rotation_euler=(0, 0, 3.1))
    obj = figure(kind, control="ROUTE", route=collection("Route", about))
    soles = walked(obj, [floor()])
    assert soles.slide() < 0.01 and (soles.steps.min(axis=1) < 0.002).mean() > 0.95
    for name in (bone.name for bone in obj.pose.bones if bone.name.startswith("Foot")):
        (heel,), (toe,) = (joint(obj, each, [99]) for each in (name, name.replace("Foot", "Toe")))
        assert degrees_between((toe - heel) * (1, 1, 0), (0, -1, 0)) < 25


def test_on_a_planet():
    planet = sphere("Planet", radius=4, subdivisions=4)
    obj = figure(planet=planet)
    obj.location.z = 4
    assert_planted(walked(obj, [planet], up=lambda point: point.normalized()))


@pytest.mark.parametrize("speed", [0, 1.2])
def test_on_a_deck_that_sails_turns_and_rolls(speed):
    deck = box("Deck", (0, 0, -0.5), (30, 30, 1))
    key(deck, "location", {1: (0, 0, -0.5), 100: (20, 5, 1)})
    key(deck, "rotation_euler", {1: (0, 0, 0), 50: (0.1, 0.15, 0.6), 100: (0, -0.1, 1.5)}, "BEZIER")
    assert_planted(walked(figure(speed=speed), [deck]))


def test_on_ground_that_heaves():
    ground = floor(size=14, cuts=28)
    ground.shape_key_add()
    for point in (swell := ground.shape_key_add()).data:
        point.co.z = 0.25 * math.sin(point.co.x * 0.8 + 0.3)
    key(ground.data.shape_keys, swell.path_from_id("value"), {1: 0, 100: 1})
    assert np.abs(walked(figure(speed=0), [ground]).lowest).max() < 0.015


def test_in_a_jump_the_feet_go_along():
    obj = key(figure(), "playbake.walker.jump", {1: 0, 30: 1, 32: 0}, "CONSTANT")
    soles = walked(obj, [floor()])
    assert soles.lowest.max() > 0.9 and soles.lowest.min() > -0.012 and soles.lowest[-30:].max() < 0.01
    assert np.abs(np.diff(knee_angles(obj, FRAMES))).max() < 25


def test_in_slow_motion_a_foot_is_as_still_and_moves_as_evenly(scene):
    scene.frame_end = 300
    time_scale({1: 1, 30: 1, 40: 0.15})
    soles = walked(figure(), [floor(), *stairs(1.5)], range(45, 300))
    assert_planted(soles)
    assert soles.steps.max() < 0.09


def test_a_rig_in_centimeters_that_lies_on_its_back_and_has_meaningless_names():
    """So a rig comes from Mixamo. Here it is under an empty too."""
    grounds = [floor(), *stairs(1.5)]
    obj = figure()
    settings = obj.playbake.walker
    for each in (obj.data, obj.children[0].data):
        each.transform(Matrix.Rotation(-math.pi / 2, 4, "X") @ Matrix.Scale(100, 4))
    for action in settings.cycle, settings.idle_clip:
        play(obj, action)
        for point in (
            point for curve in curves(obj) if "location" in curve.data_path for point in curve.keyframe_points
        ):
            point.co.y *= 100
        obj.animation_data.nla_tracks.new().strips.new("Stashed", 1, action)
        obj.animation_data.nla_tracks[-1].mute = True
    for number, bone in enumerate(Random(1).sample(obj.data.bones[:], len(obj.data.bones))):
        bone.name = f'b"{number}.x'
    play(obj, None)
    for bone in obj.pose.bones:
        bone.matrix_basis = Matrix()
    names = "cycle", "idle_clip", "stride", "speed", "acceleration", "use_foot_planting"
    obj.parent = behave(empty("Holder"), "WALKER", **{name: getattr(settings, name) for name in names})
    obj.playbake.kind, obj.scale, obj.rotation_euler.x = "NONE", [0.01] * 3, math.pi / 2
    assert_planted(walked(obj, grounds))


@pytest.mark.parametrize("feet", ["Foot.L, Foot.R", "foot.l;FOOT.R ,", "Toe.L Toe.R", "Target.L,Target.R"])
def test_named_feet_are_planted_however_they_are_typed(feet):
    assert_planted(walked(figure("ik", feet=feet), [floor(), *stairs(1.5)]))


@pytest.mark.parametrize(
    ("feet", "said"),
    [("Foot.L, Hoof", "has no bone 'Hoof'"), ("Head", "no leg leads to Head"), ("", "no legs step in Nod")],
)
def test_with_no_legs_the_clip_plays_as_it_is_and_a_message_says_why(feet, said):
    floor()
    obj = figure(feet=feet)
    if not feet:
        behave(obj, cycle=clip(obj, "Nod", 24, lambda phase: {"Head": math.sin(math.tau * phase)}))
    (warning,) = playbake.bake().warnings
    assert said in warning and not any("Acting" in track.name for track in obj.animation_data.nla_tracks)


def test_a_leg_that_a_constraint_holds_is_named():
    floor()
    obj = figure()
    held = obj.pose.bones["Foot.L"].constraints.new("COPY_LOCATION")
    held.target, held.subtarget, held.head_tail = obj, "Shin.L", 1
    (warning,) = playbake.bake().warnings
    assert "no keys can move the leg of Foot.L" in warning


def test_a_step_that_is_out_of_reach_is_named_and_left_to_the_clip():
    obj = figure("quadruped", speed=0, max_slope=math.radians(80))
    box("Ledge", (0, -2.2, -0.5), (4, 5, 1))
    floor(z=-0.6)
    (warning,) = playbake.bake().warnings
    assert "cannot reach the ground with Foot.F" in warning and "on frame 1" in warning
    assert joint(obj, "Hips", [50])[0, 2] > 0.75


@pytest.mark.parametrize("kind", ["plain", "euler"])
def test_the_quick_blend_gives_the_pose_that_blender_does(kind, monkeypatch):
    floor(), stairs(1.5)
    obj = figure(kind, look_at=empty("Bird", (-5, 5, 4)), run_stride=1.3, speed=1.6)
    behave(obj, run_cycle=clip(obj, "Run", 14, striding(stride=1.3)))
    obj.pose.bones["Spine"].scale = 1, 1.1, 1
    poses = []
    for is_plain in True, False:
        monkeypatch.setattr(ClipPoses, "_is_plain", lambda *_, answer=is_plain: answer)
        playbake.bake()
        poses.append([joint(obj, name, FRAMES[::3]) for name in ("Toe.L", "Shin.R", "Head")])
    assert np.array(poses[0]) == near(poses[1], 0.003)


def test_stiff_legs_with_no_feet_are_planted_too(scene):
    from playbake.examples.kit import Kit
    from playbake.examples.models import runner

    grounds = [floor(), *stairs(1.5)]
    obj = behave(runner(Kit(scene, "Town"), "Blue", (0, 0, 0)), "WALKER", speed=1.5, use_foot_planting=True)
    assert (np.abs(walked(obj, grounds).lowest) < 0.1).mean() > 0.9


@pytest.mark.parametrize("file", ["Male_Casual.blend", "Male_Casual.fbx"])
@pytest.mark.parametrize("ground", ["stairs", "slope"])
def test_the_downloaded_man(file, ground):
    man = downloaded(file)
    bpy.context.scene.frame_end = 100
    grounds = [floor(), *stairs(toward=-1)] if ground == "stairs" else [slope(35, "Y")]
    soles = walked(behave(man, target=empty("Goal", (0, -7, 2 * (ground == "stairs")))), grounds)
    assert (np.abs(soles.lowest) < 0.05).all() and soles.slide() < 0.01
    assert (soles.steps.min(axis=1) * 24 < man.playbake.walker.speed / 10).mean() > 0.9
    assert np.abs(joint(man, "LowerLeg.L", FRAMES) - joint(man, "Foot.L", FRAMES)).max() < 0.5


def test_the_downloaded_man_turns_half_round_with_one_foot_still():
    man = downloaded("Male_Casual.fbx")
    about = mark("About", (0, -2, 0), use_facing=True)
    floor()
    (arrival,) = frames_of(
        behave(man, control="ROUTE", route=collection("Route", about)) and playbake.bake(), "ARRIVE"
    )
    frames = range(round(arrival), round(arrival) + 20)
    steps = [np.linalg.norm(np.diff(joint(man, f"Foot.{side}", frames), axis=0), axis=1) for side in "LR"]
    assert (np.min(steps, axis=0) < 0.005).mean() >= 0.8
    assert degrees_between(axis(man, frames[-1], (0, -1, 0)), (0, 1, 0)) < 1


def test_the_downloaded_wolf_crosses_a_slope():
    wolf = downloaded("Wolf.fbx", "ANIMAL", 0.27)
    bpy.context.scene.frame_end = 100
    soles = walked(behave(wolf, target=empty("Goal", (9, 0, 0))), [slope(25)])
    assert np.abs(soles.lowest).max() < 0.012 and (soles.steps.min(axis=1) < 0.005).all()


def test_the_man_from_gltf_has_loose_feet_and_guessed_tails(tmp_path):
    downloaded("Male_Casual.blend").playbake.kind = "NONE"
    round_trip("glb", tmp_path, export_animation_mode="ACTIONS")
    bpy.data.batch_remove([obj for obj in bpy.data.objects if obj.name.startswith("Icosphere")])
    select(man := bpy.data.objects["HumanArmature"])
    bpy.ops.playbake.add(preset="CHARACTER")
    bpy.context.scene.frame_end = 100
    soles = walked(behave(man, target=empty("Goal", (0, -7, 2))), [floor(), *stairs(toward=-1)])
    assert (np.abs(soles.lowest) < 0.05).mean() > 0.9 and soles.slide() < 0.015


@pytest.mark.parametrize("scale", [(1, 1, 1.5), (1.2, 0.8, 0.7), (-1, 1, 1)])
def test_a_rig_that_is_stretched_or_mirrored(scale):
    obj = figure(stride=STRIDE * scale[1])
    obj.scale = scale
    assert_planted(walked(obj, [slope(20, "Y"), *stairs(1.5)] if scale[2] > 1 else [slope(20)]))


@pytest.mark.parametrize("first", [0, 0.3])
def test_a_rig_that_grows_as_it_starts(first):
    obj = figure()
    rows = sole_rows(obj)
    ground = floor()
    key(obj, "scale", {1: [first] * 3, 10: (1, 1, 1)})
    playbake.bake()
    assert_planted(Soles(obj, rows, [ground], range(20, 100)))


def test_a_walker_that_spins_round_to_flee_drags_no_foot():
    obj = cue(
        figure(), frame=30, control="FLEE", target=empty("Danger", (0, 9, 0)), speed=3, turn_rate=math.tau
    )
    assert walked(obj, [floor()]).slide() < 0.02


def test_two_rigs_that_differ_only_in_their_soles_are_each_planted():
    ground = floor()
    thin = figure()
    thick = duplicate(thin)
    sole = duplicate(thin.children[0])
    sole.parent = sole.modifiers[0].object = thick
    for vertex in sole.data.vertices:
        vertex.co.z -= 0.05 * (vertex.co.z < 0.01)
    thick.location = 3, 0, 0.05
    for obj in thin, thick:
        assert_planted(walked(obj, [ground]))


def test_a_library_override_walks_on_its_feet(tmp_path):
    obj = figure()
    overridden(tmp_path, obj, *obj.children)
    obj = bpy.context.scene.objects["Figure"]
    bpy.context.scene.frame_end = 100
    floor(), stairs(1.5)
    for _ in range(2):
        playbake.bake()
        steps = [np.linalg.norm(np.diff(joint(obj, f"Toe.{side}", FRAMES), axis=0), axis=1) for side in "LR"]
        assert (np.min(steps, axis=0) < 0.005).mean() > 0.9
    playbake.clear()
    assert not (obj.animation_data and obj.animation_data.nla_tracks)


def test_a_cue_that_names_other_feet_is_told_that_it_cannot():
    floor()
    cue(figure(feet="Foot.L, Foot.R"), frame=30, feet="Toe.L")
    assert ["after cue 1 cannot change its feet" in each for each in playbake.bake().warnings] == [True]
