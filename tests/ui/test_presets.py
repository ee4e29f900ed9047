"""A model, a preset, a target and Bake make a shot."""

import math

import bmesh
import bpy
import numpy as np
import pytest
from figures import joint
from mathutils import Matrix

import playbake
from playbake import presets
from playbake.motion.numeric.quaternions import AXES
from support import *

ops = bpy.ops.playbake
TURNS = {"Y": 0, "-X": math.pi / 2, "-Y": math.pi, "X": -math.pi / 2}


def ready(obj, preset, target=None, **more):
    select(obj)
    ops.add(kind=presets.PRESETS[preset].kind, preset=preset)
    return behave(obj, target=target, **more)


def cylinder(name, at, radius, depth, turn, **attributes):
    shape = {"cap_ends": True, "segments": 16, "radius1": radius, "radius2": radius, "depth": depth}
    return primitive(
        name, bmesh.ops.create_cone, at, attributes, matrix=Matrix.Rotation(math.pi / 2, 4, turn), **shape
    )


def facing(nose, part):
    """A part that faces +Y, under an empty along whose `nose` it lies."""
    part.parent, part.rotation_euler.z = empty("Root"), TURNS[nose]
    return part.parent


def stepper(name="Take 1"):
    """A rig with nothing to go by but two feet, which step toward +Y in a clip."""
    feet = {f"Bone {n}": ((x, 0, 0), (x, 0, 0.3), "Bone", 0) for n, x in enumerate((-0.2, 0.2))}
    obj = armature("Rig", {"Bone": ((0, 0, 1), (0, 0, 1.8), "", 0)} | feet)
    for shift, foot in enumerate(feet):
        steps = [(0, 0, 0.4), (0, 0.2, 0), (0, 0, -0.4), (0, 0, 0)]  # A bone that stands has its Z along -Y.
        key(obj, f'pose.bones["{foot}"].location', {1 + 6 * n: steps[(n + 2 * shift) % 4] for n in range(5)})
    obj.animation_data.action.name = name
    box("Body", (0, 0, 0.9), (0.5, 0.5, 1.8), parent=obj)
    return obj


def car():
    body = box("Part", (0, 0, 0), (1.6, 4, 0.6))
    body.data.transform(Matrix.Translation((0, 0, 0.7)))
    box("Part", (0, -0.8, 1.3), (1.5, 2.4, 0.6), parent=body)
    for x, y in (-1, -1), (-1, 1), (1, -1), (1, 1):
        cylinder("Part", (0.9 * x, 1.3 * y, 0.4), 0.4, 0.25, "Y", parent=body)
    return body


def cannon():
    base = box("Part", (0, 0, 0), (1.2, 1.2, 1))
    base.data.transform(Matrix.Translation((0, 0, 0.5)))
    cylinder("Part", (0, 0.6, 1.1), 0.15, 2, "X", parent=base)
    return base


@pytest.mark.parametrize("nose", TURNS)
@pytest.mark.parametrize(("build", "preset"), [(stepper, "CHARACTER"), (car, "VEHICLE"), (cannon, "CANNON")])
def test_the_nose_is_found_under_an_empty_with_no_names_to_go_by(build, preset, nose):
    root = facing(nose, build())
    root.rotation_euler.z, root.scale = 0.7, (0.5,) * 3
    assert ready(root, preset).playbake.forward_axis == nose
    root.playbake.forward_axis = "Y"
    ops.add(kind=root.playbake.kind)
    assert root.playbake.forward_axis == nose


@pytest.mark.parametrize(
    ("names", "toe", "nose"),
    [(("leg.L", "leg.R"), 0, "-Y"), (("RightLeg", "LeftLeg"), 0, "Y"), (("A", "B"), 0.2, "Y")],
)
def test_a_rig_with_no_clips_is_read_by_its_sides_or_its_toes(names, toe, nose):
    legs = {
        name: ((x, 0, 0.1), (x, toe, 0.1 * (not toe) + 0.05), "Spine", 0)
        for name, x in zip(names, (0.2, -0.2), strict=True)
    }
    assert (
        ready(
            armature("Rig", {"Spine": ((0, 0, 1), (0, 0, 1.8), "", 0)} | legs), "CHARACTER"
        ).playbake.forward_axis
        == nose
    )


def test_clips_are_found_by_their_names_however_those_are_written():
    obj, other = (
        stepper("Rig|Rig|WALK_loop"),
        key(rig("Other"), 'pose.bones["Hand"].location', {1: (0, 0, 1)}),
    )
    other.animation_data.action.name = "Idle"
    for name in (
        "WalkBackward",
        "hero-running",
        "RunningJump",
        "Jump",
        "Breathing Idle",
        "Prune",
        "die_01",
        "Walker_Hit",
        "Walk_B",
    ):
        obj.animation_data.action.copy().name = name
    walker = ready(obj, "CHARACTER").playbake.walker
    chosen = walker.cycle, walker.run_cycle, walker.idle_clip, walker.jump_clip, walker.death_clip
    assert [each.name for each in chosen] == [
        "Rig|Rig|WALK_loop",
        "hero-running",
        "Breathing Idle",
        "Jump",
        "die_01",
    ]
    assert (walker.stride, walker.speed) == (near(1.6, 0.05), near(1.6, 0.05))


def test_a_character_with_no_walk_of_its_own_gets_none_and_runs(scene):
    obj = stepper("Man_Idle")
    for name in "Man_Run", "Lady_Idle", "Lady_Walk", "Lady_Jump":
        obj.animation_data.action.copy().name = name
    (line,) = presets.add([obj], "WALKER", presets.PRESETS["CHARACTER"], scene).values()
    walker = obj.playbake.walker
    assert (walker.cycle, walker.jump_clip, walker.run_cycle.name) == (None, None, "Man_Run")
    assert "no walk among its clips" in line
    floor()
    behave(obj, target=empty("Goal", (0, 5, 0)))
    assert one(playbake.bake(), "ARRIVE") and walker.speed == near(1.6, 0.05)
    assert (
        np.ptp([joint(obj, "Bone 0", [frame])[0, 1] - where(obj, frame)[1] for frame in range(24, 48)]) > 0.6
    )


@pytest.mark.parametrize(
    ("own", "others"),
    [
        ("Man_{}", "Lady_{}"),
        ("{}_Man", "{}_Lady"),
        ("Rig|{}", "Rig.001|{}"),
        ("{}.002", "{}.001"),
        ("A_Orc2_{}", "A_Orc1_{}"),
    ],
)
def test_a_character_takes_the_clips_that_are_named_like_its_own(own, others):
    obj = stepper(own.format("Punch"))
    for name in (each.format(role) for each in (others, own) for role in ("Idle", "Walk")):
        obj.animation_data.action.copy().name = name
    walker = ready(obj, "CHARACTER").playbake.walker
    assert (walker.idle_clip.name, walker.cycle.name) == (own.format("Idle"), own.format("Walk"))


@pytest.mark.parametrize(
    ("preset", "name"), [("ANIMAL", "Blob_Walk"), ("ANIMAL", "Take 1"), ("AIRCRAFT", "Take 1")]
)
def test_a_clip_in_shape_keys_is_found_and_loops(preset, name):
    obj = box("Blob", (0, 0, 0.5))
    obj.shape_key_add()
    shape = obj.shape_key_add(name="Step")
    shape.data[0].co.z += 0.1
    key(obj.data.shape_keys, 'key_blocks["Step"].value', {1: 0, 7: 1, 13: 0})
    obj.data.shape_keys.animation_data.action.name = name
    floor()
    ready(obj, preset, empty("Goal", (0, 30, 0)))
    assert playbake.bake().warnings == []
    assert np.ptp([go(frame) or shape.value for frame in range(60, 90)]) > 0.8


def test_a_rigged_bird_flaps_by_the_clip_that_is_named_for_flying():
    bird = rig()
    for name in "Bird_Fly", "Bird_Idle":
        action = key(bird, 'pose.bones["Hand"].location', {1: (0, 0, 0), 7: (0, 0, 1)}).animation_data.action
        action.name, action.use_fake_user, bird.animation_data.action = name, True, None
    select(bird)
    ops.add(preset="AIRCRAFT")
    assert bird.playbake.missile.cycle.name == "Bird_Fly"


def test_a_rig_whose_clip_keys_its_transform_keeps_the_size_and_place_that_it_was_given():
    obj = stepper("Walk")
    for path, value in ("scale", (1, 1, 1)), ("location", (0, 0, 0)), ("rotation_euler", (0, 0, 0)):
        key(obj, path, {1: value, 25: value})
    go(1)
    obj.scale, obj.location.x = (0.5,) * 3, 3
    floor()
    ready(obj, "CHARACTER", empty("Goal", (3, 4, 0)))
    assert obj.playbake.walker.stride == near(0.8, 0.03)
    for step in playbake.bake, playbake.clear:
        step()
        assert (matrix(obj, 40).to_scale()[0], where(obj, 40)[0]) == near((0.5, 3), 0.01)


@pytest.mark.parametrize(("preset", "size"), [("ANIMAL", (0.25, 1, 0.6)), ("CHARACTER", (0.3, 0.2, 1))])
def test_a_dog_and_a_child_climb_ordinary_stairs(preset, size):
    floor()
    for step in range(5):
        box("Step", (0, 6 + 0.28 * step, 0.18 * (step + 0.5)), (3, 8, 0.18))
    obj = ready(box("Small", (0, 0, size[2] / 2), size), preset, empty("Goal", (0, 5, 0.9)))
    assert playbake.bake().warnings == []
    assert where(obj, 250)[2] == near(0.9 + size[2] / 2, 0.01)


def test_flip_nose_turns_the_guess_round():
    shared = ready(facing("X", car()), "VEHICLE").playbake
    assert [(ops.flip_nose(), shared.forward_axis, shared.up_axis)[1:] for _ in "ab"] == [
        ("-X", "Z"),
        ("X", "Z"),
    ]


def test_each_guess_is_told_in_one_line(scene):
    root = facing("X", car())
    (line,) = presets.add([root], "WALKER", presets.PRESETS["VEHICLE"], scene).values()
    assert line == "Root: nose X (by its wheels and its hood), 4.0 m long, 4 wheels"


def load(name):
    importer = bpy.ops.import_scene.fbx if name.endswith("fbx") else bpy.ops.import_scene.gltf
    importer(filepath=model(name))
    return next(obj for obj in bpy.context.selected_objects if obj.parent not in bpy.context.selected_objects)


@pytest.mark.parametrize(
    ("name", "preset", "nose"),
    [("Male_Casual.fbx", "CHARACTER", "-Y"), ("Wolf.fbx", "ANIMAL", "X"), ("suv.glb", "VEHICLE", "Y")],
)
def test_a_downloaded_walker_goes_nose_first_to_its_target(name, preset, nose):
    obj = load(name)
    floor()
    ready(obj, preset, empty("Goal", (-12, 14, 0)))
    result = playbake.bake()
    assert (obj.playbake.forward_axis, result.warnings) == (nose, [])
    frame = one(result, "ARRIVE").frame // 2
    assert degrees_between(axis(obj, frame, AXES[nose]), where(obj, frame + 1) - where(obj, frame - 1)) < 12
    assert obj.playbake.walker.stride == pytest.approx({"CHARACTER": 4.35, "ANIMAL": 6}.get(preset, 1), 0.15)
    assert obj.playbake.walker.idle_clip or len(obj.playbake.walker.wheels.objects) == 4


def gun_on_bones():
    return warship(rotation_euler=(0, 0, 2))


@pytest.mark.parametrize("build", [cannon, gun_on_bones, lambda: load("weapon_cannon.glb")])
def test_a_cannon_turns_right_round_and_hits(scene, build):
    scene.frame_end, obj = 70, build()
    floor(z=-0.01)
    ready(obj, "CANNON", box("Crate", (9, -30, 3), 2))
    result = playbake.bake()
    turret = obj.playbake.turret
    assert (result.warnings, events(result, "HIT")[0].other) == ([], "Crate")
    assert turret.recoil and (turret.barrel or turret.pitch_bone == "Pitch 0") and obj.playbake.effect


@pytest.mark.parametrize(("size", "height"), [(0.07, 1), (1, 0.15), (3, 9)])
def test_a_salvo_of_any_size_all_hits(size, height):
    floor()
    obj = ready(
        box("Rocket", (0, 0, height), np.array([0.2, 1, 0.2]) * size), "SALVO", box("Ship", (20, 40, 2), 4)
    )
    result = playbake.bake()
    assert ([hit.other for hit in events(result, "HIT")], result.warnings) == (["Ship"] * 12, [])
    assert obj.playbake.effect and "Rocket Trail" in bpy.data.objects


@pytest.mark.parametrize(("radius", "aims"), [(0.03, False), (1, False), (0.12, True)])
def test_a_ball_bounces_and_comes_to_rest(radius, aims):
    floor()
    ready(sphere("Ball", (0, 0, radius), radius), "BALL", box("Bin", (3, 3, 0.3), 0.6) if aims else None)
    result = playbake.simulate()
    assert events(result, "BOUNCE")[0].other == ("Bin" if aims else "Floor")
    assert one(result, "REST") and not result.reasons


def test_an_arrow_flies_point_first_and_sticks():
    shape = {"cap_ends": True, "segments": 8, "radius1": 0, "radius2": 0.03, "depth": 0.8}
    obj = ready(
        primitive("Arrow", bmesh.ops.create_cone, (0, 0, 1), {}, **shape), "ARROW", box("Board", (20, 0, 1))
    )
    assert one(playbake.bake(), "HIT").other == "Board"
    assert obj.playbake.forward_axis == "-Z" and degrees_between(axis(obj, 99, (0, 0, -1)), (1, 0, 0)) < 10


@pytest.mark.parametrize(
    "preset", [name for name in presets.PRESETS if name != "AIRCRAFT"]
)  # It hits nothing.
@pytest.mark.parametrize("build", [lambda: box("Cube", (0, -3, 1), 2), lambda: empty("Dot", (0, 0, 1))])
def test_any_preset_suits_the_default_cube_and_an_empty(scene, preset, build):
    scene.frame_end = 160
    floor()
    ready(build(), preset, box("Goal", (2, 4, 1)))
    assert any(event.other == "Goal" for event in playbake.simulate().events if event.kind != "MISS")


def test_a_locked_object_keeps_its_behavior():
    obj = ready(box("Cube"), "BALL")
    playbake.bake()
    obj.playbake.use_lock = True
    with pytest.raises(RuntimeError, match="Lock"):
        ops.add(preset="VEHICLE")
    assert obj.playbake.kind == "THROW"


def test_a_tiny_salvo_far_above_the_ground_is_not_tossed_up():
    floor()
    assert ready(box("Speck", (0, 0, 5000), 0.01), "SALVO").playbake.missile.ignition == 0


def test_a_preset_of_another_behavior_is_refused():
    select(obj := box("Cube"))
    with pytest.raises(RuntimeError, match="Ball is for a Throw, and not a Turret"):
        ops.add(kind="TURRET", preset="BALL")
    assert obj.playbake.kind == "NONE"
    ops.add(preset="BALL")
    assert obj.playbake.kind == "THROW"


@pytest.mark.parametrize(("degrees", "top"), [(88, "Y"), (-90, "-Y"), (3, "Z")])
def test_the_top_is_the_axis_that_points_about_up(degrees, top):
    body = car()
    body.parent = root = empty("Root", rotation_euler=(math.radians(degrees), 0, 0))
    body.rotation_euler.x = -math.radians(90 * round(degrees / 90))
    shared = ready(root, "VEHICLE").playbake
    assert (shared.up_axis, len(shared.walker.wheels.objects)) == (top, 4)
    assert degrees_between(axis(root, 1, AXES[shared.forward_axis]), (0, 1, 0)) < 4


def test_a_truck_faces_its_cab_and_a_field_guns_axle_is_no_barrel():
    truck, gun = car(), cannon()
    cab = next(part for part in truck.children if len(part.data.vertices) == 8)
    cab.scale.y, cab.location.y = 0.4, 1.5
    cylinder("Part", (0, 0, 0.6), 0.06, 2.6, "Y", parent=gun)
    assert ready(truck, "VEHICLE").playbake.forward_axis == ready(gun, "CANNON").playbake.forward_axis == "Y"


def test_a_click_on_the_skin_stands_for_the_rig():
    select((ship := warship()).children[0])
    ops.add(preset="CANNON")
    assert ship.playbake.kind == "TURRET"
