"""Wheels as people model them, which all have to roll as clean ones do."""

import math

import bpy
import numpy as np
import pytest
from cars import *

import playbake
from support import *

TO_HUBS = [(*hub, RADIUS) for hub in HUBS.values()]


def bake(body, scene, **settings):
    scene.frame_end = 72
    floor()
    with_preset(body, "VEHICLE", (0, 80, 0), **settings)
    before = state()
    assert not playbake.bake().warnings
    return before


def assert_rolls(body, points, center):
    """`points` gives a wheel's vertices on a frame. It keeps its hub and its plane, and does not slip."""
    frames = np.arange(64, 66, 0.125)
    clouds = np.array(
        [[matrix(body, frame).inverted() @ Vector(p) for p in points(frame)] for frame in frames]
    )
    assert clouds.mean(axis=1) == near([center] * len(frames), 0.012)
    assert np.ptp(clouds[..., 0].max(axis=1)) < 0.006 and np.ptp(clouds[..., 0].min(axis=1)) < 0.006
    first, second = points(64.5), points(64.52)
    moves = np.linalg.norm(second - first, axis=1)
    assert moves[first[:, 2].argmin()] < 0.2 * np.linalg.norm(second.mean(axis=0) - first.mean(axis=0))


@pytest.mark.parametrize("is_applied", [False, True])
def test_wheels_of_any_camber_steering_origin_and_scale_roll_true(scene, random, is_applied):
    body, wheels = sedan()
    for wheel in wheels:
        wheel.rotation_euler = random.uniform(0, 6), random.uniform(-0.2, 0.2), random.uniform(-0.5, 0.5)
        size = random.uniform(0.2, 5)
        wheel.data.transform(Matrix.Scale(1 / size, 4))
        wheel.scale = (size,) * 3
        if is_applied:
            wheel.data.transform(wheel.matrix_basis)
            wheel.matrix_basis = Matrix()
    start = [vertices(wheel, 1) for wheel in wheels]
    bake(body, scene)
    for wheel, was, hub in zip(wheels, start, TO_HUBS, strict=True):
        assert vertices(wheel, 1) == near(was)
        lift = vertices(wheel, 65)[:, 2].mean() - where(body, 65)[2] - RADIUS
        assert_rolls(body, lambda frame, wheel=wheel: vertices(wheel, frame), np.add(hub, (0, 0, lift)))
        assert vertices(wheel, 65)[:, 2].min() == near(0, 0.01)


@pytest.mark.parametrize("stray", [(0, 0.2, 0.6), (0, 0, -1), (5, 0, 0)])
def test_a_stray_vertex_changes_nothing(scene, stray):
    body, wheels = sedan()
    wheels[1].data.vertices.add(1)
    wheels[1].data.vertices[-1].co = stray
    bake(body, scene)
    assert_rolls(body, lambda frame: vertices(wheels[1], frame)[:-1], TO_HUBS[1])


@pytest.mark.parametrize("in_body", [False, True])
def test_mirrored_pairs_roll_and_follow_a_bank(scene, in_body):
    body, wheels = sedan()
    for wheel in wheels[::2]:
        wheel.modifiers.new("Mirror", "MIRROR").mirror_object = body if in_body else None
        if not in_body:
            wheel.data.transform(wheel.matrix_basis)
            wheel.matrix_basis = Matrix()
    bpy.data.batch_remove(wheels[1::2])
    bank = box("Bank", (1.2, 9, 0), (1.4, 6, 0.2))
    bake(body, scene, use_pathfinding=False)
    assert_rolls(body, lambda frame: vertices(wheels[2], frame), (0, -1.3, RADIUS))
    left, right = np.split(clearance(bpy.data.objects["Floor"], bank)(vertices(wheels[0], 33)), 2)
    assert right.min() == near(0, 0.02) and -0.02 < left.min() < (0.1 if in_body else 0.02)


def test_a_rim_a_disc_and_nuts_spin_and_a_caliper_only_steers(scene):
    body, wheels = sedan()
    x, y, z = TO_HUBS[0]
    spinning = [
        tire("Rim", (x, y, z), 0.25, 0.25, parent=body),
        tire("Disc", (x + 0.15, y, z), 0.18, 0.02, parent=body),
    ]
    for turn in np.arange(5) * math.tau / 5:
        spinning.append(
            box("Nut", (x - 0.13, y + 0.1 * math.cos(turn), z + 0.1 * math.sin(turn)), 0.02, parent=body)
        )
    caliper = box("Caliper", (x + 0.15, y - 0.15, z + 0.05), (0.06, 0.08, 0.16), parent=body)
    bake(body, scene, control="DRIVE", steer=0.3)
    for part in spinning:
        places = [matrix(wheels[0], frame).inverted() @ matrix(part, frame) for frame in (1, 50, 60.3)]
        assert np.ptp(places, axis=0).max() < 0.01
    assert degrees_between(axis(caliper, 60, (0, 0, 1)), axis(body, 60, (0, 0, 1))) < 0.1
    assert degrees_between(axis(caliper, 60, (1, 0, 0)), axis(wheels[0], 60, (1, 0, 0))) < 0.1
    assert degrees_between(axis(caliper, 60), axis(body, 60)) > 5


def rigged(is_connected=False):
    """One skinned mesh, whose wheels' bones stand upright at their hubs as importers leave them."""
    bones = {"Root": ((0, 0, 0), (0, 1, 0), "", 0)}
    for number, hub in enumerate(TO_HUBS):
        bones[f"Arm{number}"] = (0, hub[1], 0.5), hub, "Root", 0
        bones[f"b{number}"] = hub, np.add(hub, (0, 0, 0.2)), f"Arm{number}", 0.4
    rig = armature("Rig", bones)
    if is_connected:
        select(rig)
        bpy.ops.object.mode_set(mode="EDIT")
        rig.data.edit_bones["b0"].use_connect = True
        bpy.ops.object.mode_set(mode="OBJECT")
    body, wheels = sedan("Skin")
    for part, bone in zip([body, *wheels], ["Root", "b0", "b1", "b2", "b3"], strict=True):
        part.vertex_groups.new(name=bone).add(range(len(part.data.vertices)), 1, "REPLACE")
    select(body, *wheels)
    bpy.context.view_layer.objects.active = body
    bpy.ops.object.join()
    body.parent = body.modifiers.new("Rig", "ARMATURE").object = rig
    return rig, body


def skinned_wheel(skin, number):
    rows = [
        vertex.index
        for vertex in skin.data.vertices
        if skin.vertex_groups[vertex.groups[0].group].name == f"b{number}"
    ]
    return lambda frame: vertices(skin, frame)[rows]


@pytest.mark.parametrize("is_connected", [False, True])
def test_wheels_that_are_bones_roll_and_are_cleared(scene, is_connected):
    rig, skin = rigged(is_connected)
    before = bake(rig, scene)
    assert sorted(rig.playbake.walker.wheel_bones.split(", ")) == ["b0", "b1", "b2", "b3"]
    playbake.bake()
    for number, hub in enumerate(TO_HUBS):
        points = skinned_wheel(skin, number)
        assert_rolls(rig, points, hub)
        assert points(20)[:, 2].min() == near(0, 0.04 if is_connected else 0.01)
    playbake.clear()
    assert state() == before


def test_a_wheel_bone_that_is_missing_is_named():
    floor()
    with_preset(rigged()[0], "VEHICLE", wheel_bones="b0,Front")
    with pytest.raises(
        playbake.PlaybakeError, match="Rig has the Wheel Bone 'Front', which Rig does not have"
    ):
        playbake.bake()


def test_wheel_bones_roll_on_a_scaled_rig(scene):
    rig, skin = rigged()
    rig.data.transform(Matrix.Scale(100, 4)), skin.data.transform(Matrix.Scale(100, 4))
    rig.scale = (0.01,) * 3
    bake(rig, scene)
    points = skinned_wheel(skin, 0)
    first, second = points(64.5), points(64.52)
    assert np.linalg.norm(second - first, axis=1)[first[:, 2].argmin()] < 0.002
    assert [points(frame)[:, 2].min() for frame in (20, 64.5)] == near([0, 0], 0.01)


def test_the_downloaded_car_keeps_its_tires_on_rough_ground(scene):
    scene.frame_end = 100
    bpy.ops.import_scene.gltf(filepath=model("suv.glb"))
    over = clearance(rough(np.random.default_rng(0), 0.06))
    suv = with_preset(bpy.data.objects["suv"], "VEHICLE", (15, 40, 0), use_pathfinding=False)
    playbake.bake()
    wheels = suv.playbake.walker.wheels.objects
    gaps = np.array([over(vertices(wheel, frame)).min() for wheel in wheels for frame in range(12, 100, 2)])
    assert len(wheels) == 4 and np.abs(gaps).max() < 0.02
