"""What blocks, and exactly when."""

import math

import bpy
import numpy as np
import pytest

import playbake
from support import *


def first_hit():
    return one(playbake.simulate(), "HIT")


def instance(source, at=(0, 0, 0), **attributes):
    return empty(
        "Wall",
        at,
        instance_type="COLLECTION",
        instance_collection=collection("Kit", source, linked=False),
        **attributes,
    )


def nodes(obj, *kinds):
    """Gives an object a Geometry Nodes modifier. Returns its links, its input, its output and new nodes."""
    tree = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
    for side in "INPUT", "OUTPUT":
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    obj.modifiers.new("Nodes", "NODES").node_group = tree
    return tree.links.new, *map(tree.nodes.new, ("NodeGroupInput", "NodeGroupOutput", *kinds))


def scattered(points, source):
    cloud = mesh("Wall", points, [])
    link, start, end, scatter, info = nodes(cloud, "GeometryNodeInstanceOnPoints", "GeometryNodeObjectInfo")
    info.inputs["Object"].default_value, source.hide_render = source, True
    link(start.outputs[0], scatter.inputs["Points"])
    link(info.outputs["Geometry"], scatter.inputs["Instance"])
    link(scatter.outputs[0], end.inputs[0])
    return cloud


def solidified():
    sheet = mesh("Wall", [(0, -9, -9), (0, 9, -9), (0, 9, 9), (0, -9, 9)], [range(4)], (10.5, 0, 0))
    modifier = sheet.modifiers.new("Solidify", "SOLIDIFY")
    modifier.thickness, modifier.offset = 1, 0


def lettering():
    text = bpy.data.curves.new("Text", "FONT")
    text.body, text.size, text.extrude, text.align_x = "I", 40, 0.5, "CENTER"
    add("Wall", text, (10.5, 0, -10), rotation_euler=(math.pi / 2, 0, math.pi / 2))


def ribbon():
    curve = bpy.data.curves.new("Curve", "CURVE")
    spline = curve.splines.new("POLY")
    spline.points.add(1)
    spline.points[0].co, spline.points[1].co, curve.extrude = (0, -5, 0, 1), (0, 5, 0, 1), 5
    add("Wall", curve, (10, 0, 0))


def in_hidden_collection():
    collection("Set", wall()).hide_viewport = True


WALLS = {
    "hidden in the viewport": lambda: wall(hide_viewport=True),
    "hidden by the eye": lambda: wall().hide_set(True),
    "in a hidden collection": in_hidden_collection,
    "an instance of an unlinked collection": lambda: instance(wall(0, name="Part"), (10, 0, 0)),
    "a hidden, scaled instance": lambda: instance(wall(5, name="Part"), scale=(2, 1, 3), hide_viewport=True),
    "a mirrored and stretched cube": lambda: box("Wall", (10.25, 0, 0), scale=(-0.5, 30, 8)),
    "a dense and stretched grid": lambda: setattr(
        floor("Wall", size=1, cuts=40, scale=(9, 50, 1), rotation_euler=(0, math.pi / 2, 0)),
        "location",
        (10, 0, 0),
    ),
    "a cube flattened to nothing": lambda: box("Wall", (10, 0, 0), scale=(0, 30, 8)),
    "thickened by a modifier": solidified,
    "text": lettering,
    "a curve": ribbon,
    "instanced by nodes": lambda: scattered([(10.5, 0, 0), (30, 0, 0)], box("Part", (0, 50, 0), (1, 9, 9))),
    "the child of a scaled parent": lambda: box(
        "Wall", (5.25, 0, 0), (0.5, 9, 9), parent=empty("Root", scale=(2, 1, 1))
    ),
}


@pytest.mark.parametrize("kind", WALLS)
def test_any_kind_of_wall_stops_the_ball(kind):
    ball()
    WALLS[kind]()
    hit = first_hit()
    assert (hit.other, hit.frame) == ("Wall", near(23.8, 0.01))
    assert (hit.point, hit.normal) == (near((10, 0, 1.823)), near((-1, 0, 0)))


def test_five_kilometers_from_the_origin():
    ball((5000, 5000, 1.5))
    box("Wall", (5010.5, 5000, 0), (1, 9, 9))
    hit = first_hit()
    assert (hit.frame, hit.point) == (near(23.8, 0.01), near((5010, 5000, 1.823)))


def test_what_is_ignored_or_not_rendered_does_not_block():
    ball(ignore=collection("Glass", wall(2, name="Pane")))
    wall(4, name="Cutter", hide_render=True)
    collection("Notes", wall(6, name="Guide")).hide_render = True
    collection("Spare", wall(8, name="Old"))
    bpy.context.view_layer.layer_collection.children["Spare"].exclude = True
    behave(wall(7.2, 0.1, "Other throw"), "THROW", frame_start=100)
    wall()
    assert one(playbake.simulate(), "HIT", "Ball").other == "Wall"


def test_the_colliders_collection_blocks_alone_even_if_hidden(scene):
    ball()
    wall(4, name="Decor")
    scene.playbake.colliders = collection("Solid", wall(hide_render=True, hide_viewport=True), linked=False)
    assert first_hit().frame == near(23.8, 0.01)


def test_the_target_counts_whatever_the_colliders(scene):
    ball(target=wall())
    scene.playbake.colliders = collection("Solid")
    assert first_hit().frame == near(23.8, 0.01)


def test_a_wall_blocks_only_while_it_is_rendered():
    ball()
    key(wall(4, name="Door"), "hide_render", {1: False, 5: True}, "CONSTANT")
    key(wall(), "hide_render", {1: True, 20: False}, "CONSTANT")
    assert first_hit().other == "Wall"


def coming(obj, x=10.5):
    return key(obj, "location", {1: (x, 0, 0), 49: (x - 18, 0, 0)})


def by_constraint():
    wall().constraints.new("COPY_LOCATION").target = coming(empty("Lead"))


def by_driver():
    wall().driver_add("location", 0).driver.expression = "10.5 - 9 * (frame - 1) / 24"


def by_scene_property():
    scene = bpy.context.scene
    key(scene, "audio_volume", {1: 0, 49: 18})
    driver = wall().driver_add("location", 0).driver
    variable = driver.variables.new()
    variable.targets[0].id_type, variable.targets[0].id, variable.targets[0].data_path = (
        "SCENE",
        scene,
        "audio_volume",
    )
    driver.expression = f"10.5 - {variable.name}"


def by_shape_key():
    obj = wall()
    obj.shape_key_add()
    moved = obj.shape_key_add(name="Moved")
    for point in moved.data:
        point.co.x -= 18
    key(obj.data.shape_keys, 'key_blocks["Moved"].value', {1: 0, 49: 1})


def by_armature():
    obj, bones = wall(), rig()
    obj.vertex_groups.new(name="Hand").add(range(8), 1, "REPLACE")
    obj.modifiers.new("Armature", "ARMATURE").object = bones
    key(bones, 'pose.bones["Hand"].location', {1: (0, 0, 0), 49: (-18, 0, 0)})


def by_bone_parent():
    bones = rig()
    wall(parent=bones, parent_type="BONE", parent_bone="Hand")
    key(bones, 'pose.bones["Hand"].location', {1: (0, 0, 0), 49: (-18, 0, 0)})


def by_nodes():
    link, start, end, move, time, scale = nodes(
        wall(), "GeometryNodeSetPosition", "GeometryNodeInputSceneTime", "ShaderNodeVectorMath"
    )
    scale.operation = "MULTIPLY_ADD"
    scale.inputs[1].default_value, scale.inputs[2].default_value = (-9, 0, 0), (9 / 24, 0, 0)
    link(time.outputs["Seconds"], scale.inputs[0])
    link(scale.outputs[0], move.inputs["Offset"])
    link(start.outputs[0], move.inputs["Geometry"])
    link(move.outputs[0], end.inputs[0])


def by_node_input():
    obj = mesh("Wall", [], [])
    link, start, end, info = nodes(obj, "GeometryNodeObjectInfo")
    modifier = obj.modifiers[0]
    socket = modifier.node_group.interface.new_socket("Source", socket_type="NodeSocketObject")
    info.transform_space = "RELATIVE"
    link(start.outputs[1], info.inputs["Object"])
    link(info.outputs["Geometry"], end.inputs[0])
    source = coming(wall(name="Source", hide_render=True))
    if hasattr(modifier, "properties"):
        getattr(modifier.properties.inputs, socket.identifier).value = source
    else:
        modifier[socket.identifier] = source


def by_a_nodes_object(kind):
    """The wall's nodes shift it to where a camera is, which only the node `kind` names."""
    if not hasattr(bpy.types, kind):
        pytest.skip("this Blender has no such node")
    camera = bpy.context.scene.camera = coming(add("Camera", bpy.data.cameras.new("Camera")), 0)
    link, start, end, move, info, source = nodes(
        wall(), "GeometryNodeSetPosition", "GeometryNodeObjectInfo", kind
    )
    if hasattr(source, "object"):
        source.object = camera
    link(source.outputs[0], info.inputs["Object"])
    link(info.outputs["Location"], move.inputs["Offset"])
    link(start.outputs[0], move.inputs["Geometry"])
    link(move.outputs[0], end.inputs[0])


def by_its_own_place():
    """The wall comes at half the speed, and its nodes shift it as far again from a mark that stands still."""
    obj = drift(wall(), (-4.5, 0, 0))
    link, start, end, move, info, back = nodes(
        obj, "GeometryNodeSetPosition", "GeometryNodeObjectInfo", "ShaderNodeVectorMath"
    )
    info.inputs["Object"].default_value, info.transform_space = empty("Mark", (10.5, 0, 0)), "RELATIVE"
    back.operation = "SUBTRACT"
    link(info.outputs["Location"], back.inputs[1])
    link(back.outputs[0], move.inputs["Offset"])
    link(start.outputs[0], move.inputs["Geometry"])
    link(move.outputs[0], end.inputs[0])


MOVERS = {
    "an Object node": lambda: by_a_nodes_object("GeometryNodeInputObject"),
    "an Active Camera node": lambda: by_a_nodes_object("GeometryNodeInputActiveCamera"),
    "nodes that read its own place": by_its_own_place,
    "keys": lambda: coming(wall()),
    "keys while hidden": lambda: coming(wall(hide_viewport=True)),
    "keys while hidden by keys": lambda: key(
        coming(wall()), "hide_viewport", {1: False, 3: True}, "CONSTANT"
    ),
    "a parent": lambda: wall(parent=coming(empty("Root"), 0)),
    "a constraint": by_constraint,
    "a driver": by_driver,
    "a driver on a scene property": by_scene_property,
    "a shape key": by_shape_key,
    "an armature": by_armature,
    "a bone parent": by_bone_parent,
    "nodes": by_nodes,
    "an input of nodes": by_node_input,
    "keys inside an instance": lambda: instance(coming(wall(name="Part"))),
    "keys on an instancer": lambda: coming(instance(wall(-0.5, name="Part"))),
    "its scale": lambda: key(box("Wall", (20, 0, 0), (2, 40, 40)), "scale", {1: (10, 1, 1), 49: (28, 1, 1)}),
}


@pytest.mark.parametrize("cause", MOVERS)
def test_the_wall_comes_on_by(cause, scene):
    scene.frame_end = 60
    ball()
    MOVERS[cause]()
    hit = first_hit()
    assert (hit.other, hit.frame, hit.point[0]) == ("Wall", near(13, 0.01), near(5.5))


def test_a_rigid_body_falls_on_the_ball(scene):
    scene.frame_end = 60
    crate = box("Crate", (0, 0, 8), (4, 4, 1))
    select(crate)
    bpy.ops.rigidbody.object_add()
    ball((0, 0, 0), velocity=(0, 0, 0), planet=behave(empty("Calm", (0, 0, -9)), gravity=0))
    go(7)
    hit = first_hit()
    assert scene.frame_current == 7
    heights = path(crate, range(1, 61))[:, 2]
    assert hit.frame == near(np.interp(-1, -heights, range(1, 61)), 0.01)


def test_a_mesh_that_gains_faces(scene):
    scene.frame_end = 40
    ball()
    obj = box("Wall", (10.5, -6, 0), (1, 1.9, 9))
    array = obj.modifiers.new("Array", "ARRAY")
    array.relative_offset_displace = (0, 1.05, 0)
    key(obj, 'modifiers["Array"].count', {1: 1, 20: 5}, "CONSTANT")
    assert first_hit().frame == near(23.8, 0.01)
    key(obj, 'modifiers["Array"].count', {20: 1, 30: 5}, "CONSTANT")
    assert not playbake.simulate().events


def test_sticks_to_a_deforming_surface(scene):
    scene.frame_end = 60
    thrown = ball()
    by_shape_key()
    playbake.bake()
    assert where(thrown, 49)[0] == near(10 - 18 - 0.5)


def test_a_fast_body_and_a_thin_wall(scene):
    ball(radius=0.05, velocity=(150, 0, 0))
    wall(30, 0.02)
    assert first_hit().frame == near(5.792, 0.01)


def test_a_fast_wall_catches_a_still_ball(scene):
    scene.use_gravity = False
    ball(radius=0.05, velocity=(0, 0, 0))
    key(wall(30, 0.02), "location", {10: (30.01, 0, 0), 11: (-29.99, 0, 0)})
    assert first_hit().frame == near(10 + 29.95 / 60, 0.01)


def test_a_wall_that_jumps_past_on_a_constant_key_touches_nothing(scene):
    scene.use_gravity = False
    ball(velocity=(0, 0, 0))
    key(wall(), "location", {1: (10, 0, 0), 11: (-10, 0, 0)}, "CONSTANT")
    assert not playbake.simulate().events


def test_a_spinning_blade_catches_a_still_ball(scene):
    scene.use_gravity = False
    ball((0, 3, 0), radius=0.1, velocity=(0, 0, 0))
    key(box("Blade", size=(10, 0.1, 1)), "rotation_euler", {1: (0, 0, 0), 11: (0, 0, 20)})
    assert first_hit().frame == near(1 + math.acos(0.15 / 3) / 2, 0.002)


@pytest.mark.parametrize("shape", ["SPHERE", "CONVEX_HULL", "POINT"])
@pytest.mark.parametrize("flipped", [False, True])
def test_a_body_at_rest_on_the_floor_can_leave_it(shape, flipped):
    floor(scale=(1, 1, -1 if flipped else 1))
    behave(box("Body", (0, 0, 0.5 * (shape != "POINT"))), "THROW", collision_shape=shape, velocity=(4, 0, 5))
    assert first_hit().frame == near(25.46, 0.01)


def test_a_body_sunk_in_the_floor_is_stopped_only_going_in():
    floor()
    body = behave(box("Body", (0, 0, 0.2)), "THROW", velocity=(4, 0, 5))
    assert first_hit().frame == near(1 + 24 * (5 + math.sqrt(25 - 2 * G * 0.3)) / G, 0.01)
    behave(body, velocity=(4, 0, -1))
    assert first_hit().frame == near(1, 0.01)


@pytest.mark.parametrize("shape", ["SPHERE", "CONVEX_HULL", "POINT"])
@pytest.mark.parametrize("sunk", [0, 0.05])
def test_sliding_along_a_floor_to_a_wall(scene, shape, sunk):
    scene.use_gravity = False
    floor(size=30, cuts=23)
    wall()
    half = 0.5 * (shape != "POINT")
    behave(box("Body", (0, 0.1, half - sunk)), "THROW", collision_shape=shape, velocity=(10, 1, 0))
    hit = first_hit()
    assert (hit.other, hit.frame) == ("Wall", near(1 + 2.4 * (10 - half), 0.01))


def test_a_box_slides_over_the_seams_of_tiles(scene):
    scene.use_gravity = False
    for x in range(10):
        box("Tile", (x, 0, -0.5))
    wall()
    behave(box("Body", (0, 0, 0.5)), "THROW", velocity=(10, 0, 0))
    assert first_hit().other == "Wall"


@pytest.mark.parametrize(("gap", "hits"), [(0.001, False), (-0.001, True)])
def test_grazing_by_a_millimeter(scene, gap, hits):
    scene.use_gravity = False
    ball((0, 0, 1 + gap), velocity=(40, 0, 0))
    box("Kerb", (10, 0, 0))
    assert bool(playbake.simulate().events) == hits


def test_from_inside_a_room_it_hits_the_inner_wall():
    ball()
    box("Room", size=20)
    assert first_hit().frame == near(23.8, 0.01)


def plank(scene, **settings):
    scene.use_gravity = False
    return behave(box("Plank", size=(1, 4, 0.2)), "THROW", **({"velocity": (10, 0, 0)} | settings))


def test_a_plank_goes_through_a_slot(scene):
    plank(scene)
    for z in -1.15, 1.15:
        box("Jaw", (5, 0, z), (1, 10, 2))
    assert not playbake.simulate().events


def test_a_wire_between_its_corners_stops_a_plank(scene):
    plank(scene)
    box("Wire", (5.005, 0.7, 0), (0.01, 0.01, 10))
    hit = first_hit()
    assert (hit.frame, hit.point[:2]) == (near(11.8, 0.01), near((5, 0.7), 6e-3))


def test_a_flat_side_lands_on_its_middle(scene):
    plank(scene)
    wall()
    assert first_hit().point == near((10, 0, 0))


def test_a_spinning_plank_strikes_with_its_corner(scene):
    plank(scene, velocity=(0, 0, 0), spin=(0, 0, 2))
    wall(1.5)
    turned = math.asin(1.5 / math.hypot(0.5, 2)) - math.atan2(0.5, 2)
    assert first_hit().frame == near(1 + 24 * turned / 2, 0.01)


def test_children_are_part_of_the_hull_but_not_cutters(scene):
    body = plank(scene)
    sphere("Nose", (2, 0, 0), 0.5, parent=body).data.vertices[0].co = (1, 0, 0)
    box("Cutter", (5, 0, 0), parent=body, hide_render=True)
    wall()
    assert first_hit().frame == near(1 + 2.4 * 7, 0.01)


def test_launched_from_inside_its_parent_past_the_other_child():
    jet = box("Jet", (0, 0, 1.5), 2)
    box("Fin", (2, 0, 0.8), 1, parent=jet)
    ball((0, 0, 0)).parent = jet
    wall()
    result = playbake.simulate()
    assert (one(result, "HIT").other, result.warnings) == ("Wall", [])


def test_it_can_come_down_on_its_carrier():
    ball((0, 0, 0), velocity=(0, 0, 8)).parent = box("Cart", size=2)
    assert first_hit().frame == near(1 + 24 * (8 + math.sqrt(64 - 2 * G * 1.5)) / G, 0.01)


def test_a_ball_parented_to_the_terrain_is_warned_of():
    terrain = floor("Terrain", size=40)
    box("Tower", (-10, 0, 10), (1, 1, 20), parent=terrain)
    ball().parent = terrain
    (warning,) = playbake.simulate().warnings
    assert "Ball" in warning
    assert "Terrain" in warning


def test_a_planet_is_never_a_carrier():
    planet = sphere("Planet", radius=5)
    ball((4, 4, 0), velocity=(0, 0, 0), planet=planet, radius=0.1).parent = planet
    assert first_hit().other == "Planet"


DEGENERATE = {
    "an empty mesh": lambda: mesh("Odd", [], []),
    "loose points": lambda: mesh("Odd", [(0, 0, 0), (1, 0, 0)], []),
    "zero scale": lambda: box("Odd", scale=(0, 0, 0)),
    "a line": lambda: box("Odd", scale=(1, 0, 0)),
    "zero-area faces": lambda: mesh(
        "Odd", [(0, 0, 0), (0, 1, 0), (0, 2, 0), (0, 0, 0)], [(0, 1, 2), (0, 3, 1)]
    ),
    "a flat hull": lambda: floor("Odd", size=1, cuts=8),
}


@pytest.mark.parametrize("kind", DEGENERATE)
@pytest.mark.parametrize("behavior", ["THROW", "MISSILE", "WALKER", "TURRET", "GRID"])
def test_degenerate_geometry_gives_numbers(kind, behavior, scene):
    scene.frame_end = 60
    obstacle, target, body = (DEGENERATE[kind]() for _ in range(3))
    obstacle.location, target.location, body.location = (0, 1, 2), (0, 8, 1), (0, 0, 1)
    floor()
    behave(body, behavior, target=target)
    result = playbake.bake()
    assert np.isfinite(matrices(body, range(1, 60, 6))).all()
    assert all(np.isfinite(event.point).all() and np.isfinite(event.frame) for event in result.events)
    if behavior == "THROW":
        assert one(result, "HIT").point[2] == near(0) or kind == "a flat hull"


@pytest.mark.parametrize("depth", [0, 0.2, 2])
@pytest.mark.parametrize(("kind", "own"), [("THROW", {"launch": "TIME"}), ("MISSILE", {"on_hit": "STICK"})])
def test_a_wall_stops_what_aims_at_an_empty_on_or_behind_it(kind, own, depth):
    wall(30, 0.02)
    dart = box("Dart", (0, 0, 1), 0.6)
    behave(dart, kind, flight_time=1, target=empty("Spot", (30 + depth, 0, 1)), **own)
    playbake.bake()
    assert max((matrix(dart, 60) @ vertex.co).x for vertex in dart.data.vertices) == near(30)


@pytest.mark.parametrize("moves", [False, True])
def test_points_bounce_off_a_leaning_sheet_and_stay_on_their_side(scene, random, moves):
    scene.frame_end = 16
    sheet = floor("Sheet", size=90, rotation_euler=(random.uniform(1, 2), 0, random.uniform(-0.4, 0.4)))
    key(sheet, "location", {1: (0, 6, 0), 16: (0, 6 - 3 * moves, 0)}, "BEZIER")
    points = [
        ball(
            random.uniform(-1, 1, 3),
            collision_shape="POINT",
            velocity=random.normal((0, 18, 0), 2),
            bounces=4,
        )
        for _ in range(60)
    ]
    playbake.bake()
    space = matrix(sheet, 16).inverted()
    assert min((space @ point.matrix_world.translation).z for point in points) > -1e-3


@pytest.mark.parametrize("scale", [(3, 3, 3), (0.4, 0.4, 0.4), (2, 1, 0.5)])
def test_a_dart_stays_in_a_target_that_changes_size(scale):
    crate = key(box("Crate", (6, 0, 0), 2), "scale", {30: (1, 1, 1), 60: scale})
    dart = behave(box("Dart", size=(0.8, 0.01, 0.01)), "THROW", velocity=(30, 0, 0.7))
    playbake.bake()
    assert (matrix(dart, 80) @ Vector((0.4, 0, 0))).x == near(crate.location.x - scale[0])


def test_a_point_that_vanishes_is_pushed_on_while_it_shows():
    drift(wall(10), (-24, 0, 0))
    obj = ball(collision_shape="POINT", velocity=(90, 0, 0), on_hit="VANISH")
    hit = one(playbake.bake(), "HIT")
    assert where(obj, hit.frame + 0.3)[0] == near(hit.point[0] - 0.3)
