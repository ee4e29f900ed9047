"""Scenes as studios keep them are read as they render, and reading leaves no trace."""

import bmesh
import bpy
import pytest

import playbake
from playbake.scene.looks.nodes import shader_tree
from support import *


def hits():
    return [(event.other, round(event.point[0], 3)) for event in events(playbake.simulate(), "HIT")]


@pytest.mark.parametrize("modifier", [None, "BEVEL", "SUBSURF"])
def test_a_wall_in_edit_mode_is_where_it_has_been_dragged(modifier):
    select(barrier := wall(5))
    if modifier:
        made = barrier.modifiers.new("Modifier", modifier)
        if modifier == "SUBSURF":
            made.subdivision_type = "SIMPLE"
    ball()
    bpy.ops.object.mode_set(mode="EDIT")
    shape = bmesh.from_edit_mesh(barrier.data)
    bmesh.ops.translate(shape, verts=shape.verts, vec=(2, 0, 0))
    bmesh.update_edit_mesh(barrier.data)
    assert (hits(), barrier.mode) == ([("Wall", 7)], "EDIT")


def test_a_background_scene_blocks(scene):
    scene.background_set = bpy.data.scenes.new("Set")
    scene.background_set.collection.objects.link(
        barrier := key(wall(), "location", {1: (20, 0, 0), 9: (7.5, 0, 0)})
    )
    scene.collection.objects.unlink(barrier)
    ball()
    assert hits() == [("Wall", 7)]


def in_instance(obj):
    asset = collection("Asset", linked=False)
    asset.children.link(inner := collection("Inner", obj, linked=False))
    empty("Instance", instance_type="COLLECTION", instance_collection=asset)
    return inner


def fogged(obj):
    material = bpy.data.materials.new("Fog")
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    tree = material.node_tree
    tree.links.clear()
    tree.links.new(
        tree.nodes.new("ShaderNodeVolumeScatter").outputs[0], tree.get_output_node("ALL").inputs["Volume"]
    )
    obj.data.materials.append(material)


def smoked(obj):
    if bpy.app.binary_path:
        pytest.skip("Debian's Blender aborts on any fluid domain, even without the add-on")
    obj.modifiers.new("Fluid", "FLUID").fluid_type = "DOMAIN"
    obj.modifiers[0].domain_settings.cache_directory = bpy.app.tempdir


def repeated(kind):
    points = [(0, 500, 0), (1, 500, 0), (1, 501, 0)]
    return lambda obj: setattr(obj, "parent", mesh("Points", points, [(0, 1, 2)], instance_type=kind))


UNRENDERED = {
    "collection in an instance": lambda obj: setattr(in_instance(obj), "hide_render", True),
    "object in an instance": lambda obj: (in_instance(obj), setattr(obj, "hide_render", True)),
    "original on vertices": repeated("VERTS"),
    "original on faces": repeated("FACES"),
    "smoke domain": smoked,
    "fog": fogged,
}


@pytest.mark.parametrize("how", UNRENDERED)
def test_what_renders_no_surface_does_not_block(how, scene):
    scene.frame_end = 30
    UNRENDERED[how](wall(5))
    wall(9, name="Behind")
    ball()
    assert hits() == [("Behind", 9)]


@pytest.mark.parametrize("hidden", [False, True])
def test_simplify_shapes_a_rock_whether_or_not_it_is_shown(hidden, scene):
    scene.render.use_simplify, scene.render.simplify_subdivision = True, 0
    rock = box("Rock", (8, 0, 1), 4)
    rock.modifiers.new("Smooth", "SUBSURF").levels = 2
    select(ball())
    rock.hide_set(hidden)
    assert hits() == [("Rock", 6)]


@pytest.mark.skipif(bpy.app.version < (5, 2), reason="a child hangs from the tail of a bone")
def test_a_child_at_the_head_of_a_bone_starts_there():
    obj = ball((0, 0, 0))
    obj.parent, obj.parent_type, obj.parent_bone, obj.parent_bone_head_tail_factor = rig(), "BONE", "Hand", 0
    playbake.bake()
    assert where(obj, 25) == near((10, 0, 6 - G / 2))


def test_a_missile_hits_what_follows_a_motion_track(scene, tmp_path):
    scene.frame_end = 24
    for frame in range(1, 25):
        bpy.data.images.new("Plate", 8, 8).save(filepath=str(tmp_path / f"plate{frame:03}.png"))
    scene.active_clip = bpy.data.movieclips.load(str(tmp_path / "plate001.png"))
    track = scene.active_clip.tracking.tracks.new(name="Dot", frame=1)
    for frame in range(1, 25):
        track.markers.insert_frame(frame, co=(frame / 24, 0.5))
    scene.camera = add("Camera", bpy.data.cameras.new("Camera"), (0, 0, 10), scale=(3, 3, 3))
    drone = empty("Drone")
    drone.constraints.new("FOLLOW_TRACK").track = "Dot"
    missile = behave(empty("Missile", (0, -5, -15)), "MISSILE", target=drone, hit_frame=20)
    playbake.bake()
    assert np.linalg.norm(where(drone, 20) - where(drone, 1)) > 1
    assert where(missile, 20) == near(where(drone, 20), 0.052)


def held(obj, target, **attributes):
    constraint = obj.constraints.new("CHILD_OF")
    constraint.target, constraint.set_inverse_pending = target, False
    for attribute, value in attributes.items():
        setattr(constraint, attribute, value)
    return constraint.path_from_id("influence")


@pytest.mark.parametrize("released", [False, True])
def test_a_prop_that_is_held_by_child_of_leaves_from_the_hand(released, scene):
    scene.frame_end = 60
    carrier = drift(box("Hand", (0, 0, 2), 0.3), (2, 0, 0))
    influence = held(prop := ball((0, 0, 0), radius=0.1, velocity=(0, 5, 5), frame_start=25), carrier)
    if released:
        key(prop, influence, {24: 1, 25: 0}, "CONSTANT")
    before = state()
    assert not playbake.bake().warnings
    assert path(prop, (13, 49)) == near([(1, 0, 2), (4, 5, 7 - G / 2)])
    playbake.clear()
    assert state() == before


def test_a_prop_leaves_the_hand_of_a_walker_where_its_cycle_has_it():
    floor()
    bones, prop = strider(), ball((0, 0, 0), radius=0.1, velocity=(0, 0, 9), frame_start=30)
    held(prop, bones, subtarget="Hand")
    playbake.bake([prop])
    go(30)
    head = bones.matrix_world @ bones.pose.bones["Hand"].head
    assert (where(prop, 30), head.y) == (near(head[:]), near(1.5 * 29 / 24))


def test_a_name_with_a_colon_stays_whole_in_a_warning():
    shell = ball((0, -50, 0), launch="SPEED", speed=3)
    behave(box("Cannon"), "TURRET", ammo=shell, range=99, target=box("Enemy: tank", (0, 30, 0)))
    assert "Enemy: tank" in " ".join(playbake.simulate().warnings)


def rigid(obj, kind="ACTIVE"):
    select(obj)
    bpy.ops.rigidbody.object_add(type=kind)
    return obj


@pytest.mark.parametrize("physics", [False, True])
def test_reading_runs_no_frame_handler(physics):
    target = rigid(box("Crate", (0, 9, 30))) if physics else drift(box("Jet", (0, 9, 0)), (1, 0, 0))
    behave(empty("Missile"), "MISSILE", target=target)
    calls, handlers = [], bpy.app.handlers.frame_change_post
    handlers.append(lambda *_: calls.append(1))
    playbake.bake()
    quiet = not calls
    go(2)
    handlers.pop()
    assert (quiet, calls) == (True, [1])


def test_reading_physics_keeps_a_materials_value_that_is_not_keyed_yet():
    rigid(box("Crate", (0, -20, 30)))
    floor().data.materials.append(paint := bpy.data.materials.new("Paint"))
    ball()
    paint.keyframe_insert("roughness", frame=1)
    go(10)
    paint.roughness = 0.875
    playbake.simulate()
    assert paint.roughness == 0.875


def test_reading_leaves_a_simulation_zone_with_the_baked_motion(scene):
    scene.frame_end = 30
    obj, tree = ball(), bpy.data.node_groups.new("Wake", "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    names = "SimulationInput", "SimulationOutput", "ObjectInfo", "MeshLine", "JoinGeometry"
    first, last, info, dot, join = (tree.nodes.new(f"GeometryNode{name}") for name in names)
    first.pair_with_output(last)
    info.inputs[0].default_value, dot.inputs[0].default_value = obj, 1
    for source, socket in (
        (info.outputs["Location"], dot.inputs["Start Location"]),
        (dot.outputs[0], join.inputs[0]),
        (first.outputs["Geometry"], join.inputs[0]),
        (join.outputs[0], last.inputs["Geometry"]),
        (last.outputs["Geometry"], tree.nodes.new("NodeGroupOutput").inputs[0]),
    ):
        tree.links.new(source, socket)
    wake = mesh("Wake", [], [])
    wake.modifiers.new("Wake", "NODES").node_group = tree
    playbake.bake()
    path(obj, range(1, 29))
    playbake.simulate()
    go(25)
    dots = wake.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices
    assert max(each.co.x for each in dots) == near(10)


@pytest.mark.parametrize("target", ["ALL", "CYCLES", "EEVEE"])
def test_fog_blocks_nothing_whichever_renderer_its_output_is_for(target):
    (fog := wall(3)).data.materials.append(material := bpy.data.materials.new("Fog"))
    (tree := shader_tree(material)).nodes.clear()
    output, volume = map(tree.nodes.new, ("ShaderNodeOutputMaterial", "ShaderNodeVolumePrincipled"))
    output.target = target
    tree.links.new(volume.outputs[0], output.inputs["Volume"])
    ball()
    assert fog.name not in [event.other for event in playbake.simulate().events]
