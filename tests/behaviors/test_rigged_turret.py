"""Turrets that turn bones, checked against Blender's own pose."""

import math

import bpy
import numpy as np
import pytest

import playbake
from support import *

ALL_ROUND = {"range": 99, "fov": math.tau, "aim_rate": 50}


def barrel(ship, frame, number=0):
    """The head and the tail of a pitch bone."""
    world, bone = matrix(ship, frame), ship.pose.bones[f"Pitch {number}"]
    return np.array([world @ bone.head, world @ bone.tail])


def off_aim(ship, target, frame, number=0):
    head, tail = barrel(ship, frame, number)
    return degrees_between(tail - head, where(target, frame) - head)


def own_gun(ship, **settings):
    return behave(ship, "TURRET", yaw_bone="Yaw 0", pitch_bone="Pitch 0", **ALL_ROUND | settings)


def sway(ship):
    """A clip that rocks the hull, and that keys the gun's bones too, as most do."""
    key(ship, 'pose.bones["Hull"].rotation_quaternion', {1: (1, 0, 0, 0), 60: (0.99, 0.1, 0.05, 0.08)})
    return key(ship, 'pose.bones["Yaw 0"].rotation_quaternion', {1: (1, 0, 0, 0)})


@pytest.fixture(autouse=True)
def short(scene):
    scene.frame_end = 60


@pytest.mark.parametrize("skinned", [False, True])
def test_a_scaled_rig_that_drives_and_plays_a_clip_points_its_barrel_and_fires_from_its_end(skinned):
    ship = drift(sway(warship(skinned=skinned, scale=(1.5,) * 3, rotation_euler=(0, 0, 0.7))), (0.2, 0, 0))
    own_gun(ship, target=(mark_ := empty("Mark", (20, 9, 12))), ammo=empty("Bolt"), fire_rate=1, aim_rate=200)
    before, hull = state(), matrix(ship, 50) @ ship.pose.bones["Hull"].matrix
    for _ in range(2):
        result = playbake.bake()
        assert (result.warnings, off_aim(ship, mark_, 50) < 0.1) == ([], True)
    assert events(result, "FIRE")[2].point == near(barrel(ship, 49)[1], 2e-3)
    assert np.array(matrix(ship, 50) @ ship.pose.bones["Hull"].matrix) == near(hull)
    playbake.clear([ship])
    assert state() == before
    assert ship.pose.bones["Pitch 0"].rotation_quaternion[:] == (1, 0, 0, 0)


def test_random_rigs_point_their_barrels(random):
    tilt, pivot = math.radians(random.uniform(-30, 30)), random.uniform(-0.5, 0.5, 3)
    bones = {
        "Root": ((0, 0, -1), random.normal(size=3), "", random.normal()),
        "Yaw 0": ((0, 0, 0), random.normal(size=3), "Root", random.normal()),
        "Between": (random.normal(size=3), random.normal(size=3), "Yaw 0", 0),
        "Pitch 0": (pivot, np.add(pivot, (0, math.cos(tilt), math.sin(tilt))), "Between", random.normal()),
    }
    size = random.uniform(0.3, 2) * np.array([random.choice([-1, 1]), 1, 1])
    ship = armature("Ship", bones, rotation_euler=random.normal(size=3), scale=size)
    for bone in ship.pose.bones:
        bone.rotation_mode = str(random.choice(["QUATERNION", "XYZ", "ZXY", "AXIS_ANGLE"]))
    target = empty("Mark", matrix(ship, 1) @ Vector((*random.normal(size=2) * 3 + (15, 0), 6)))
    own_gun(ship, target=target, frame_start=5)
    rest = barrel(ship, 1)
    playbake.bake()
    assert barrel(ship, 5) == near(rest)
    assert off_aim(ship, target, 30) < 0.02


def test_bones_that_point_elsewhere_turn_their_mesh_along_the_nose():
    bones = {"Yaw 0": ((0, 0, 0), (1, 0, 0), "", 0), "Pitch 0": ((0, 0, 1), (0, 0, 1.3), "Yaw 0", 1)}
    ship = armature("Ship", bones)
    tube = skin(ship, [("Pitch 0", (0, -1.5, 1), (0.2, 3, 0.2))])
    own_gun(ship, forward_axis="-Y", target=empty("Mark", (9, 9, 9)), fire_rate=1)
    fire = events(playbake.bake(), "FIRE")[1]
    go(25)
    corners = np.array(
        [v.co for v in tube.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices]
    )
    assert corners[[0, 1, 4, 5]].mean(axis=0) == near(fire.point)
    assert degrees_between(fire.point - (0, 0, 1), (9, 9, 8)) < 0.01


def two_guns(**settings):
    ship = warship([(0, 4, 1), (0, -4, 1)])
    marks = empty("Left", (-20, 9, 6)), empty("Right", (20, -9, 9))
    return ship, marks, [rigged_gun(ship, n, target=marks[n], aim_rate=50, **settings) for n in (0, 1)]


def test_two_empties_drive_two_guns_and_are_baked_and_cleared_together():
    ship, marks, guns = two_guns()
    before = state()
    for chosen in None, guns[:1], [ship]:
        playbake.bake(chosen)
        assert [off_aim(ship, marks[n], 30, n) for n in (0, 1)] == near((0, 0), 0.02)
    select(guns[1])
    assert forecast().current_bakes == {"Gun 0", "Gun 1"}
    playbake.clear(guns[1:])
    assert state() == before


@pytest.mark.parametrize("has_cycle", [False, True])
def test_a_gun_on_a_rig_that_walks(has_cycle):
    floor()
    ship = behave(warship(), "WALKER", speed=1, steer=0.02)
    if has_cycle:
        ship.playbake.walker.cycle, ship.animation_data.action = sway(ship).animation_data.action, None
        ship.playbake.walker.stride = 9
    rigged_gun(ship, target=(mark_ := empty("Mark", (40, 9, 12))), aim_rate=50)
    before = state()
    playbake.bake([ship])
    assert where(ship, 49)[1] > 1.9 and off_aim(ship, mark_, 49) < 0.1
    playbake.clear([ship])
    assert state() == before


def test_a_rig_that_a_constraint_carries_stays_carried():
    ship = warship()
    ship.constraints.new("COPY_LOCATION").target = drift(empty("Path", (5, 0, 0)), (0, 0.3, 0))
    own_gun(ship, target=(mark_ := empty("Mark", (20, 9, 12))))
    assert (playbake.bake().warnings, off_aim(ship, mark_, 40) < 0.1) == ([], True)


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize("subdivided", [False, True])
def test_the_ships_tower_blocks_sight_and_the_guns_own_skin_does_not(own, subdivided):
    ship = warship(skinned=False)
    housing = ("Yaw 0", (0, 0, 1.5), (7, 1, 2)), ("Pitch 0", (0, 1.2, 1.5), (0.2, 2, 0.2))
    body = skin(ship, [("Hull", (0, -6, 2), (3, 1, 4)), *housing])
    if subdivided:
        body.modifiers.new("Finer", "SUBSURF").subdivision_type = "SIMPLE"
    target = follow(empty("Mark"), lambda t: (20 * math.sin(t * 1.5), 20 * math.cos(t * 1.5), 1.5), 61)
    (own_gun if own else rigged_gun)(ship, target=target, aim_rate=50)
    lost = one(playbake.simulate(), "LOSE")
    assert lost.frame == near(1 + 16 * (math.pi - math.atan2(1.5, 5.5)), 0.5)
    assert lost.reason == ("behind Ship" if own else "behind Skin")


def test_a_throw_meets_a_skinned_barrel_where_it_has_turned(scene):
    scene.use_gravity = False
    own_gun(warship(), target=empty("Mark", (40, 0, 1.5)))
    ball((1.8, 0, 9), velocity=(0, 0, -8), frame_start=20, radius=0.05)
    assert one(playbake.simulate(), "HIT").point[2] == near(1.6)


def test_objects_on_the_bones_go_along_as_muzzles_and_as_what_is_launched():
    ship = warship(skinned=False)
    hung = {"parent": ship, "parent_type": "BONE", "parent_bone": "Pitch 0"}
    muzzle = empty("Muzzle", (0, 0.5, 0), **hung)
    rocket_ = behave(empty("Rocket", (0, 1, 0), **hung), "MISSILE", frame_start=30, guidance="PURSUIT")
    rigged_gun(ship, target=empty("Mark", (20, 0, 9)), muzzle=muzzle, fire_rate=1, aim_rate=50)
    result = playbake.bake([rocket_])
    head, tail = barrel(ship, 25)
    assert events(result, "FIRE")[1].point == near(where(muzzle, 25))
    assert where(rocket_, 30) == near(tail + (tail - head) / 2)
    assert where(rocket_, 42) - where(rocket_, 30) == near(
        (tail - head) / 4 * rocket_.playbake.missile.speed, 0.01
    )


def test_limits_and_the_return_to_rest_hold_for_an_elevated_barrel():
    bones = {"Yaw 0": ((0, 0, 0), (0, 0, 1), "", 0), "Pitch 0": ((0, 0, 1), (0, 2, 1.5), "Yaw 0", 0)}
    ship = armature("Ship", bones)
    target = key(empty("Mark"), "location", {1: (9, 9, 1), 20: (9, 9, 30)}, "CONSTANT")
    own_gun(ship, target=target, pitch_max=0.5, idle="RETURN")
    assert one(playbake.bake(), "LOSE").frame == near(20, 0.3)
    assert off_aim(ship, target, 18) < 0.02
    assert barrel(ship, 40)[1] == near((0, 2, 1.5))


def test_a_rigged_gun_lobs_from_a_loose_empty_past_its_own_ship():
    shell = behave(box("Shell", (0, 0, -9), 0.3), "THROW", speed=20)
    gun = rigged_gun(warship(), target=box("Crate", (25, 5, 0)), ammo=shell, aim_rate=20, fire_rate=1)
    gun.parent = None
    assert {hit.other for hit in events(playbake.bake(), "HIT")} == {"Crate"}


def test_a_yaw_bone_carries_a_barrel_object_and_an_object_a_pitch_bone():
    ship, target = warship(skinned=False), empty("Mark", (9, 9, 9))
    behave(ship, "TURRET", pitch_bone="Pitch 0", target=target, **ALL_ROUND)
    playbake.bake()
    assert off_aim(ship, target, 30) < 0.02
    playbake.clear()
    tube = box("Tube", size=(0.2, 2, 0.2), parent=ship, parent_type="BONE", parent_bone="Yaw 0")
    go(1)
    tube.matrix_world = Matrix.Translation((0, 0, 2))
    behave(ship, pitch_bone="", yaw_bone="Yaw 0", barrel=tube)
    playbake.bake()
    assert degrees_between(axis(tube, 30), np.array((9, 9, 9)) - where(tube, 30)) < 0.02


def test_guns_stop_when_their_ship_is_destroyed():
    ship = behave(warship(), health=1)
    rigged_gun(ship, target=empty("Mark", (9, 9, 9)), fire_rate=2).parent = None
    killer = rocket(at=(0, -40, 0), target=ship, hit_frame=30)
    before = state()
    assert frames_of(playbake.bake([killer]), "FIRE").tolist() == [1, 13, 25]
    assert is_gone(ship, 31)
    playbake.clear([killer])
    assert state() == before


def constrain(ship, bone, kind, **settings):
    constraint = ship.pose.bones[bone].constraints.new(kind)
    for name, value in settings.items():
        setattr(constraint, name, value)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (
            lambda ship, gun: setattr(ship.data.bones["Yaw 0"], "name", "Swivel"),
            "Yaw Bone 'Yaw 0', which Ship does not",
        ),
        (
            lambda ship, gun: behave(gun, pitch_bone="Pitch 1"),
            "Pitch 1, which is not below its Yaw Bone Yaw 0",
        ),
        (lambda ship, gun: behave(gun, yaw_bone="Yaw 1", pitch_bone=""), "Yaw 1, which Gun 1 turns too"),
        (
            lambda ship, gun: constrain(ship, "Pitch 0", "DAMPED_TRACK"),
            "constraint Damped Track would override",
        ),
        (
            lambda ship, gun: (behave(gun, pitch_bone=""), constrain(ship, "Pitch 0", "IK")),
            "the constraint IK of Pitch 0",
        ),
        (
            lambda ship, gun: ship.pose.bones["Yaw 0"].driver_add("rotation_quaternion"),
            "a driver on its rotation",
        ),
        (lambda ship, gun: behave(gun, rig=None), "Gun 0 is no armature: choose a Rig"),
        (lambda ship, gun: behave(gun, yaw_bone="", pitch_bone=""), "no bone of it to turn"),
        (lambda ship, gun: setattr(ship.data, "pose_position", "REST"), "Rest Position"),
        (
            lambda ship, gun: setattr(ship.data.bones["Pitch 0"], "use_inherit_rotation", False),
            "Inherit Rotation",
        ),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(spoil, words):
    ship, _, guns = two_guns()
    spoil(ship, guns[0])
    before = state()
    with pytest.raises(playbake.PlaybakeError, match=words):
        playbake.bake()
    assert state() == before


def test_a_limit_on_a_bone_and_a_recoil_that_cannot_show_get_warnings():
    ship = own_gun(warship(), target=empty("Mark", (9, 9, 9)), recoil=0.2)
    constrain(ship, "Yaw 0", "LIMIT_ROTATION")
    ship.data.bones["Pitch 0"].use_local_location = False
    recoil, limit = playbake.simulate().warnings
    assert "cannot recoil" in recoil and "Limit Rotation on the bone Yaw 0" in limit


def test_clear_restores_a_bone_that_was_renamed_while_baked():
    ship, _, _ = two_guns()
    playbake.bake()
    ship.data.bones["Pitch 0"].name = "Tube"
    go(30)
    playbake.clear()
    assert (ship.pose.bones["Tube"].rotation_quaternion[:], bpy.data.actions.keys()) == ((1, 0, 0, 0), [])


def test_a_rigged_barrel_recoils_along_itself():
    ship = drift(sway(warship(scale=(2, 2, 2))), (1, 0, 0))
    own_gun(ship, target=empty("Mark", (20, 9, 12)), fire_rate=1)
    playbake.bake()
    still = np.array([barrel(ship, frame) for frame in range(24, 34)])
    behave(ship, recoil=0.3, recoil_time=0.25)
    playbake.bake()
    moved = np.array([barrel(ship, frame) for frame in range(24, 34)]) - still
    back = np.linalg.norm(moved[:, 0], axis=1)
    assert (back[[0, 1, 2, 7, 8]], moved[:, 1]) == (near((0, 0, 0.3, 0, 0)), near(moved[:, 0]))
    assert degrees_between(moved[2, 0], still[2, 0] - still[2, 1]) < 0.05


def test_ghosts_show_the_skinned_gun_as_it_will_turn():
    from playbake.ui.sketches.ghosts import Troupe

    select(own_gun(warship(), target=empty("Mark", (40, 0, 1.5))))
    shown = Troupe(forecast().sketches["Ship"].ghosts).at(30)
    ahead = [(model.triangles @ placed[:, :3].T + placed[:, 3])[..., 0].max() for model, placed in shown]
    assert ahead == near((0.6, 2.2), 0.03)


@pytest.mark.parametrize("hung", [False, True])
def test_a_wide_gun_on_a_hull_that_starts_rolled_and_turned_stays_on_its_ring(hung):
    ship = warship(skinned=False)
    skin(ship, [("Pitch 0", (0, 0.5, 1.5), (3, 1, 0.6))])
    gun = rigged_gun(
        ship, target=(mark_ := empty("Mark", (5, 40, 6))), aim_rate=200, yaw_min=-0.3, yaw_max=0.3
    )
    if hung:
        gun.parent_type, gun.parent_bone = "BONE", "Hull"
        go(1)
        gun.matrix_world = Matrix()
    key(ship, 'pose.bones["Hull"].rotation_quaternion', {1: (0.9, 0.2, 0.1, 0.4), 20: (1, 0, 0, 0)})
    playbake.bake()
    assert off_aim(ship, mark_, 40) < 0.02
    yaw = ship.pose.bones["Yaw 0"]
    assert (yaw.matrix @ yaw.bone.matrix_local.inverted()).col[2][:3] == near((0, 0, 1))


def test_a_walk_cycle_that_keys_the_guns_own_bones_does_not_spoil_the_aim():
    floor()
    ship = key(
        warship(), 'pose.bones["Pitch 0"].rotation_quaternion', dict.fromkeys((1, 20), (0.97, 0.243, 0, 0))
    )
    behave(ship, "WALKER", speed=0.2, cycle=ship.animation_data.action)
    ship.animation_data.action, ship.pose.bones["Pitch 0"].rotation_quaternion = None, (1, 0, 0, 0)
    rigged_gun(ship, target=(mark_ := empty("Mark", (20, 9, 9))), aim_rate=200)
    playbake.bake()
    assert off_aim(ship, mark_, 25) < 0.02


def test_clear_restores_a_bone_whose_rotation_mode_has_changed():
    ship, _, _ = two_guns()
    playbake.bake()
    go(30)
    ship.pose.bones["Yaw 0"].rotation_mode = "XYZ"
    playbake.clear()
    assert ship.pose.bones["Yaw 0"].rotation_euler[:] == near((0, 0, 0))


def test_baking_a_gun_leaves_what_else_is_baked_on_its_ship():
    ship, _, guns = two_guns()
    rocket(
        at=(0, 0, 30), target=(radar := behave(box("Radar", (0, 0, 5), parent=ship), health=1)), hit_frame=20
    )
    playbake.bake()
    playbake.bake(guns[:1])
    assert is_gone(radar, 30)


def test_a_gun_that_is_deleted_outdates_the_bake_of_its_rigs_others():
    _, _, guns = two_guns()
    playbake.bake()
    bpy.data.objects.remove(guns[0])
    select(guns[1])
    assert forecast().outdated_bakes == {"Gun 1"}
