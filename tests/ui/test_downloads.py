"""Models as they are downloaded: in loose parts, with no names to go by, and facing any way."""

import math

import bpy
import numpy as np
import pytest
from figures import figure
from mathutils import Matrix

import playbake
from playbake.examples import Kit
from playbake.examples import parts as primitives
from playbake.motion.numeric.quaternions import AXES
from support import *

ops = bpy.ops.playbake


def block(at, size, degrees=(0, 0, 0)):
    return primitives.box("Red", at, size, degrees)


def tube(at, width, long, tip=1, degrees=(0, 0, 0)):
    return primitives.cone("Red", at, (width, long, width), tip, degrees)


def wheels(out, *axles):
    return [[tube((side * out, y, r), 2 * r, 0.25, 1, (0, 0, 90))] for y, r in axles for side in (-1, 1)]


def both(out, y, z, size, sweep=0):
    return [block((side * out, y, z), size, (0, 0, -side * sweep)) for side in (-1, 1)]


HULL, TURRET, GUN = (
    block((0, 0, 0.8), (2.4, 5, 0.8)),
    block((0, -0.7, 1.6), (1.7, 2, 0.8)),
    tube((0, 1.6, 1.65), 0.2, 3),
)
TRACKS = [[each] for each in both(1.4, 0, 0.4, (0.5, 5.2, 0.8))]
FIN = block((0, -2.2, 0.8), (0.1, 0.7, 1.2))
MODELS = {  # Each faces +Y, and has a list of shapes for each object. The first object is the largest.
    "sedan": (
        "VEHICLE",
        [
            [block((0, 0, 0.65), (1.8, 4.2, 0.6)), block((0, -0.4, 1.2), (1.6, 2.2, 0.5))],
            *wheels(0.85, (1.3, 0.33), (-1.3, 0.33)),
        ],
    ),
    "racer": (
        "VEHICLE",
        [
            [block((0, 0, 0.35), (0.8, 4.4, 0.4)), block((0, -2, 0.8), (1.4, 0.4, 0.5))],
            *wheels(0.6, (1.4, 0.33), (-1.4, 0.35)),
        ],
    ),
    "cart": (
        "VEHICLE",
        [
            [block((0, 0, 0.9), (1.6, 3, 0.6)), block((0, -0.5, 1.5), (1.6, 2, 0.6))],
            *wheels(0.6, (1, 0.3), (-1, 0.3)),
        ],
    ),
    "pickup": (
        "VEHICLE",
        [
            [
                block((0, 0, 0.55), (1.9, 5, 0.3)),
                block((0, 1.2, 0.9), (1.9, 2.6, 0.4)),
                block((0, 0.6, 1.4), (1.7, 1.4, 0.6)),
                *both(0.9, -1.3, 0.95, (0.1, 2.4, 0.5)),
            ],
            *wheels(0.9, (1.6, 0.38), (-1.5, 0.38)),
        ],
    ),
    "flatbed": (
        "VEHICLE",
        [
            [block((0, 0, 0.8), (2.2, 6, 0.4)), block((0, 2.2, 1.8), (2.2, 1.6, 1.6))],
            *wheels(1, (2, 0.45), (-1.8, 0.45)),
        ],
    ),
    "tractor": (
        "VEHICLE",
        [
            [block((0, 0.7, 1), (1.2, 2, 0.8)), block((0, -0.9, 1.5), (1.3, 1.2, 1.8))],
            *wheels(0.75, (1.2, 0.4), (-0.9, 0.7)),
        ],
    ),
    "locomotive": (
        "VEHICLE",
        [
            [
                block((0, 0, 0.8), (2, 6, 0.3)),
                tube((0, 0.9, 1.65), 1.4, 4.2),
                block((0, -2.1, 2), (2, 1.8, 2.2)),
                primitives.pillar("Red", (0, 2.3, 2.5), 0.4, 0.4),
            ],
            *wheels(0.9, (2, 0.5), (0, 0.5), (-2, 0.5)),
        ],
    ),
    "tall chimney": (
        "VEHICLE",
        [
            [
                block((0, 0, 0.8), (2, 6, 0.3)),
                tube((0, 0.9, 1.65), 1.4, 4.2),
                block((0, -2.1, 2), (2, 1.8, 2.2)),
                primitives.pillar("Red", (0, 2.3, 2.8), 0.6, 1),
            ],
            *wheels(0.9, (2, 0.5), (-2, 0.5)),
        ],
    ),
    "tank": ("VEHICLE", [[HULL], [TURRET], [GUN], *TRACKS]),
    "wide jet": ("SALVO", [[tube((0, 0, 0), 0.8, 5, 0.3), block((0, -0.8, 0), (8, 1.2, 0.1)), FIN]]),
    "glider": (
        "AIRCRAFT",
        [
            [
                tube((0, 1.4, 0), 0.7, 2.2, 0.5),
                tube((0, -1, 0), 0.25, 3),
                FIN,
                block((0, 0.8, 0.3), (14, 0.8, 0.1)),
            ],
            [block((0, -2.2, 1.4), (2, 0.5, 0.05))],
        ],
    ),
    "flying wing": (
        "AIRCRAFT",
        [[*both(2.2, -0.6, 0, (5.4, 1.2, 0.15), 28), tube((0, 0.4, 0), 0.6, 2, 0.1)]],
    ),
    "helicopter": (
        "AIRCRAFT",
        [
            [
                primitives.ball("Red", (0, 1.2, 0), (1.6, 3, 1.6)),
                tube((0, -2, 0.2), 0.3, 4),
                block((0, -3.8, 0.5), (0.08, 0.6, 1.2)),
                block((0, -3.6, 0.2), (1.2, 0.4, 0.05)),
            ],
            [block((0, 0.8, 0.9), (8, 0.3, 0.05)), block((0, 0.8, 0.9), (0.3, 8, 0.05))],
        ],
    ),
    "bird": (
        "AIRCRAFT",
        [
            [
                primitives.ball("Red", (0, 0, 0), (0.5, 1.2, 0.45)),
                primitives.ball("Red", (0, 0.7, 0.2), (0.32,) * 3),
                tube((0, 0.95, 0.2), 0.1, 0.25, 0),
                block((0, -0.85, 0), (0.55, 0.6, 0.03)),
            ],
            *(
                [each]
                for each in (*both(0.7, 0.1, 0.1, (1, 0.5, 0.04)), *both(1.65, 0.05, 0.1, (1, 0.35, 0.03)))
            ),
        ],
    ),
    "spear": ("ARROW", [[tube((0, 0, 0), 0.04, 2), tube((0, 1.1, 0), 0.12, 0.3, 0)]]),
    "ship's gun": ("CANNON", [[block((0, 0.15, 0.35), (0.9, 1.6, 0.7))], [tube((0, 0, 0.9), 0.5, 2, 0.6)]]),
    "one piece": ("CANNON", [[block((0, 0.15, 0.35), (0.9, 1.6, 0.7)), tube((0, 0, 0.9), 0.5, 2, 0.6)]]),
    "mortar": (
        "CANNON",
        [[block((0, 0.2, 0.2), (1.4, 1.4, 0.4))], [tube((0, 0, 0.8), 0.5, 1.2, 1, (35, 0, 0))]],
    ),
}


def download(parts, degrees=0, at=(0, 0, 0), is_y_up=False):
    """Loose objects that all have their origins at the model's, as an OBJ file's do."""
    maker, upright = Kit(bpy.context.scene, "Download"), math.pi / 2 if is_y_up else 0
    objects = [maker.model("Part", *each, at=at) for each in parts]
    for obj in objects:
        obj.data.transform(Matrix.Rotation(-upright, 4, "X") @ Matrix.Rotation(math.radians(degrees), 4, "Z"))
        obj.rotation_euler.x = upright
    return objects


def corners(obj, frame):
    return np.array([matrix(obj, frame) @ vertex.co for vertex in obj.data.vertices])


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("degrees", "is_y_up", "selects_all"), [(0, False, False), (90, True, True), (180, False, True)]
)
def test_loose_parts_become_one_model_that_faces_the_right_way(name, degrees, is_y_up, selects_all):
    preset, parts = MODELS[name]
    objects = download(parts, degrees, (3, 4, 0), is_y_up)
    before = np.concatenate([corners(obj, 1) for obj in objects])
    select(*objects[: None if selects_all else 1])
    ops.add(preset=preset)
    (actor,) = (obj for obj in objects if obj.playbake.kind != "NONE")
    assert {actor, *actor.children_recursive} >= set(objects)
    assert np.concatenate([corners(obj, 1) for obj in objects]) == near(before)
    nose, top = (axis(actor, 1, AXES[each]) for each in (actor.playbake.forward_axis, actor.playbake.up_axis))
    assert nose == near((-math.sin(math.radians(degrees)), math.cos(math.radians(degrees)), 0))
    assert preset == "ARROW" or top == near((0, 0, 1))


def test_what_only_stands_near_a_model_stays_where_it_is():
    body, *tires = download(MODELS["sedan"][1])
    other, *others = download(MODELS["sedan"][1], at=(2.3, 0, 0))
    tiles = [box("Tile", (x, y, -0.05), (1, 1, 0.1)) for x in range(-2, 3) for y in range(-3, 4)]
    stones = [box("Stone", (-1.05, 1.3, 0.1), 0.2), box("Stone", (-0.95, 0.2, 0.25), 0.5)]
    box("Table", (-1.7, -1, 0.4), (1.5, 1.5, 0.8))
    cup, bird = box("Cup", (-1, -1, 0.85), 0.1), drift(box("Bird", (0, 0, 1.5), 0.1), (0, 0, 1))
    rider = behave(box("Rider", (0, -0.8, 1.5), 0.3), "THROW")
    lamp = box("Lamp", (0, -0.4, 1.5), 0.2)
    select(body)
    ops.add(preset="VEHICLE")
    assert set(body.children) == {*tires, lamp}
    assert not any(obj.parent for obj in (other, *others, *tiles, *stones, cup, bird, rider))


def test_models_that_are_selected_together_each_keep_their_own_parts():
    cars = [
        download(MODELS[name][1], at=(2.4 * n, 0, 0)) for n, name in enumerate(("sedan", "pickup", "sedan"))
    ]
    extras = [
        add("Camera", bpy.data.cameras.new("C")),
        add("Sun", bpy.data.lights.new("L", "SUN")),
        empty("Stray"),
    ]
    select(*extras, *(obj for car in cars for obj in car))
    ops.add(preset="VEHICLE")
    assert [set(body.children) for body, *_ in cars] == [set(car[1:]) for car in cars]
    assert {obj for obj in bpy.data.objects if obj.playbake.kind != "NONE"} == {car[0] for car in cars}
    assert set(bpy.context.selected_objects) == {car[0] for car in cars} and bpy.context.object.children


def test_balls_that_touch_or_lie_in_one_place_stay_apart():
    places = (0, 0, 1), (2, 0, 1), (1, 1.74, 1), (0, 0, 1)
    select(
        *(balls := [sphere("Ball", at) for at in places]), small := sphere("Small", (-1.1, -0.6, 0.3), 0.3)
    )
    ops.add(preset="BALL")
    assert [(obj.parent, obj.playbake.kind) for obj in (*balls, small)] == [(None, "THROW")] * 5


@pytest.mark.parametrize("at", [(1.68, 0, 0.7), (1.31, 1.31, 2.3)])
def test_a_smaller_ball_beside_a_ball_is_no_part_of_it(at):
    select(sphere("Large", (0, 0, 1)), small := sphere("Small", at, 0.7))
    ops.add(preset="BALL")
    assert (small.parent, small.playbake.kind) == (None, "THROW")


def test_a_model_takes_neither_what_it_follows_nor_what_it_passes():
    body, *_ = download(MODELS["sedan"][1])
    body.constraints.new("COPY_ROTATION").target = leader = box("Leader", (0, 0, 1.5), 0.2)
    other = key(download(MODELS["sedan"][1][:1])[0], "location", {1: (9, 0, 0), 50: (9, 50, 0)})
    sign = box("Sign", (9, 50, 1.5), 0.2)
    for obj, frame in (body, 1), (other, 50):
        go(frame)
        select(obj)
        ops.add(preset="VEHICLE")
    assert (leader.parent, sign.parent, len(body.children)) == (None, None, 4)


def test_an_aircraft_in_the_air_takes_its_nose_cone_and_the_engines_under_its_wings():
    engines = ([tube((x, -0.8, -0.3), 0.5, 1.2)] for x in (-2, 2))
    parts = [
        [tube((0, 0, 0), 0.8, 5), block((0, -0.8, 0), (8, 1.2, 0.1))],
        [tube((0, 3, 0), 0.8, 1, 0)],
        *engines,
    ]
    body, *others = download(parts, at=(0, 0, 20))
    select(body)
    ops.add(preset="AIRCRAFT")
    assert set(body.children) == set(others)


@pytest.mark.parametrize("is_parented", [False, True])
@pytest.mark.parametrize("clicked", ["cab", "door", "mirror", "wheel"])
def test_a_click_on_any_part_of_a_car_makes_the_whole_car_a_vehicle(clicked, is_parented):
    (chassis, _), *tires = MODELS["sedan"][1]
    cab = block((0, -0.4, 1.2), (1.5, 2.4, 0.5))
    door, mirror = block((0.91, 0, 0.7), (0.04, 1, 0.45)), block((0.88, 0.6, 1.02), (0.2, 0.1, 0.1))
    body, *parts = download([[chassis], [cab], [door], [mirror], *tires], 90, (3, 4, 0))
    for part in parts if is_parented else ():
        part.parent, part.location = body, (0, 0, 0)
    box("Road", (0, 0, -0.1), (14, 14, 0.2))
    download(
        [[*both(2, 0, 1.25, (0.2, 7, 2.5)), block((0, 0, 2.6), (4.2, 7, 0.2))]], 90, (3, 4, 0)
    )  # A garage.
    select(parts[["cab", "door", "mirror", "wheel"].index(clicked)])
    ops.add(preset="VEHICLE")
    assert [obj for obj in bpy.data.objects if obj.playbake.kind != "NONE"] == [body] == [bpy.context.object]
    assert set(body.children_recursive) >= set(parts)
    assert (body.playbake.forward_axis, len(body.playbake.walker.wheels.objects)) == ("-X", 4)


def test_a_click_on_a_wheel_of_a_vehicle_stands_for_that():
    body, *tires = download(MODELS["sedan"][1])
    for tire in tires[:2]:
        select(tire)
        ops.add(preset="VEHICLE")
        assert [obj for obj in bpy.data.objects if obj.playbake.kind != "NONE"] == [body]


def test_a_click_on_a_wheel_takes_the_body_over_its_frame_and_not_the_truck_under_both():
    download([[block((0, 0, 0.8), (2.6, 9, 0.4))], *wheels(1.2, (3, 0.45), (-3, 0.45))])
    body, frame, tire, *_ = download(
        [MODELS["sedan"][1][0], [block((0, 0, 0.3), (1.6, 3.6, 0.15))], *MODELS["sedan"][1][1:]], at=(0, 0, 1)
    )
    select(tire)
    ops.add(preset="VEHICLE")
    assert (bpy.context.object, frame.parent) == (body, body)


def test_a_click_on_a_cars_back_wheels_leaves_its_trailer():
    body, *tires = download(MODELS["sedan"][1])
    hitch = block((0, -2.2, 0.45), (0.1, 0.6, 0.1))
    trailer, *_ = download([[block((0, -4.8, 1.3), (2, 5, 1.9))], [hitch], *wheels(1, (-5, 0.33))])
    select(*tires[2:])
    ops.add(preset="VEHICLE")
    assert [obj for obj in bpy.data.objects if obj.playbake.kind != "NONE"] == [body] and not trailer.parent


def test_a_click_on_a_car_that_stands_on_a_truck_leaves_the_truck():
    truck, *_ = download(MODELS["flatbed"][1])
    (car,) = download([[block((0, -0.9, 1.5), (1.6, 3.6, 1))]])
    select(car)
    ops.add(preset="VEHICLE")
    assert (car.playbake.kind, truck.playbake.kind, car.parent) == ("WALKER", "NONE", None)


def test_a_nose_is_told_by_the_names_of_materials():
    body, *_ = download([[block((0, 0, 0.8), (1.8, 4.2, 1))], *wheels(0.85, (1.3, 0.33), (-1.3, 0.33))])
    for name, side in ("Headlights", -1), ("tail_lights", 1):
        body.data.materials.append(bpy.data.materials.new(name))
        end = max(body.data.polygons, key=lambda face: side * face.center.y)
        end.material_index = len(body.data.materials) - 1
    select(body)
    ops.add(preset="VEHICLE")
    assert body.playbake.forward_axis == "-Y"


@pytest.mark.parametrize(("degrees", "nose"), [(0, "Y"), (180, "-Y")])
def test_a_barrel_fires_from_its_hollow_end_though_that_is_the_thicker(degrees, nose):
    turns = np.linspace(0, math.tau, 12, endpoint=False)
    staves = [
        block((radius * math.cos(turn), y, 0.9 + radius * math.sin(turn)), (0.08, 1, 0.08))
        for turn in turns
        for y, radius in ((-0.5, 0.18), (0.5, 0.21))
    ]
    breech = tube((0, -0.9, 0.9), 0.36, 0.2)
    base, _ = download([[block((0, 0, 0.35), (0.9, 1.6, 0.7))], [*staves, breech]], degrees)
    select(base)
    ops.add(preset="CANNON")
    assert base.playbake.forward_axis == nose


def test_a_click_on_the_body_takes_the_wheels_that_hang_beside_it():
    body, *tires = download(MODELS["sedan"][1])
    root = empty("Root", (5, 0, 0), scale=(2, 2, 2), rotation_euler=(0, 0, 1))
    for obj in body, *tires:
        obj.parent = empty("Node", parent=root)
    floor()
    select(body)
    ops.add(preset="VEHICLE")
    behave(body, target=empty("Goal", (-30, 25, 0)))
    assert playbake.bake().warnings == []
    hubs = np.mean([corners(obj, 200).mean(axis=0) for obj in tires], axis=0)
    assert hubs == near(np.add(where(body, 200), (0, 0, 0.66)), 0.05) and hubs[0] < -20


@pytest.mark.parametrize("build", ["loose", "chain", "one mesh"])
def test_a_tank_that_is_picked_by_its_hull_swivels_only_its_turret(scene, build):
    scene.frame_end, hatch = 80, [block((0.3, -0.9, 2.05), (0.5, 0.5, 0.1))]
    hull, *parts = download(
        [[HULL], *([[TURRET, GUN]] if build == "one mesh" else [[TURRET], [GUN]]), hatch, *TRACKS]
    )
    turret, gun = parts[0], parts[build != "one mesh"]
    if build == "chain":
        turret.parent, gun.parent = hull, turret
    floor(z=-0.01)
    select(hull)
    ops.add(preset="CANNON")
    behave(bpy.context.object, target=box("Crate", (-30, -0.7, 1), 2))
    result = playbake.bake()
    assert (result.warnings, events(result, "HIT")[0].other) == ([], "Crate")
    for obj in hull, *parts[-2:]:
        assert corners(obj, 70) == near(corners(obj, 1))
    assert corners(turret, 70)[:8].mean(axis=0) == near((0, -0.7, 1.6), 0.15)
    assert corners(gun, 70)[:, 0].min() < -3 and corners(parts[-3], 70)[:, 1].mean() == near(-0.4, 0.15)


def test_an_antenna_is_no_barrel_and_a_muzzle_brake_goes_with_the_barrel():
    antenna, brake = primitives.pillar("Red", (0.5, -1.3, 4), 0.04, 4), tube((0, 3.2, 1.65), 0.34, 0.3)
    hull, turret, gun, mast, tip = download([[HULL], [TURRET], [GUN], [antenna], [brake]])
    select(hull)
    ops.add(preset="CANNON")
    assert (bpy.context.object.playbake.forward_axis, mast.parent, tip.parent) == ("Y", turret, gun)


def test_a_preset_on_all_that_is_selected_spares_the_ground_the_turret_and_its_shell():
    hull, *_ = download(MODELS["tank"][1])
    ground = box("Ground", (0, 0, -0.1), (12, 12, 0.2))
    select(hull)
    ops.add(preset="CANNON")
    gun = bpy.context.object
    select(*bpy.context.view_layer.objects)
    ops.add(preset="VEHICLE")
    kinds = [obj.playbake.kind for obj in (hull, gun, gun.playbake.turret.ammo, ground)]
    assert (kinds, ground.parent) == (["WALKER", "TURRET", "THROW", "NONE"], None)


def test_a_character_wears_its_hat_and_leaves_the_rug_and_the_stool():
    obj = figure()
    obj.scale, obj.rotation_euler.z = (1.01,) * 3, 0.1
    ground = floor()
    obj.pose.bones["Neck"].rotation_quaternion = 0.995, 0.1, 0, 0
    hat = box("Hat", (0, 0, 1.83), (0.3, 0.3, 0.08))
    scenery = box("Rug", (0, 0, 0.01), (1, 1, 0.02)), box("Stool", (0, -0.3, 0.25), (0.35, 0.35, 0.5))
    select(obj, ground)
    ops.add(preset="CHARACTER")
    assert (hat.parent_bone, where(hat, 1)) == ("Head", near((0, 0, 1.83)))
    assert not any(each.parent for each in (ground, *scenery))


def test_a_tank_can_drive_and_shoot(scene):
    scene.frame_end = 60
    hull, turret, *_ = download(MODELS["tank"][1])
    floor()
    crate = box("Crate", (-30, 10, 1), 2)
    for preset, target in ("VEHICLE", empty("Goal", (0, 40, 0))), ("CANNON", None), ("CANNON", crate):
        select(hull)
        ops.add(preset=preset)
        behave(bpy.context.object, target=target)
    assert events(playbake.bake(), "HIT")[0].other == "Crate"
    assert where(hull, 60)[1] > 10 and corners(turret, 60).mean(axis=0)[1] == near(
        where(hull, 60)[1] - 0.7, 0.2
    )
