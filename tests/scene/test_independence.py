"""An earlier bake changes no result, and a pose that it leaves behind is never taken for an edit."""

import bpy
import pytest

import playbake
from support import *


def layer(obj):
    return bpy.context.view_layer.layer_collection.children[obj.users_collection[0].name]


def mute_curves(obj):
    for curve in curves(obj):
        curve.mute = True


SILENCERS = {
    "excluded": lambda obj: setattr(layer(obj), "exclude", True),
    "disabled": lambda obj: setattr(obj, "hide_viewport", True),
    "its collection is disabled": lambda obj: setattr(obj.users_collection[0], "hide_viewport", True),
    "hidden": lambda obj: obj.hide_set(True),
    "muted": mute_curves,
    "its group is muted": lambda obj: setattr(curves(obj)[0].group, "mute", True),
}


@pytest.mark.parametrize("left_on", [10, 60])
@pytest.mark.parametrize("how", SILENCERS)
def test_a_pose_left_over_from_another_frame_is_no_edit(how, left_on):
    wall()
    collection("Props", obj := ball(on_hit="VANISH"))
    playbake.bake()
    go(left_on)
    SILENCERS[how](obj)
    go(1)
    assert playbake.simulate().tracks["Ball"].locations[0] == near((0, 0, 1.5))
    playbake.clear()
    assert (obj.location[:], obj.scale[:]) == (near((0, 0, 1.5)), near((1, 1, 1)))


def test_a_disabled_objects_own_keys_come_back():
    obj = key(ball(frame_start=10), "location", {1: (0, 0, 2), 10: (0, 3, 2)})
    go(1)
    obj.hide_viewport, own = True, keys_of(obj)
    playbake.bake()
    go(10)
    playbake.clear()
    assert keys_of(obj) == own


@pytest.mark.parametrize("solo", [False, True])
def test_a_rig_whose_track_is_silenced_goes_back_to_its_start(solo):
    floor()
    walker = behave(rig(at=(3, 0, 0)), "WALKER")
    playbake.bake()
    go(30)
    tracks = walker.animation_data.nla_tracks
    setattr(*((tracks.new(), "is_solo") if solo else (tracks[0], "mute")), True)
    go(1)
    playbake.clear()
    assert walker.location[:] == near((3, 0, 0))


def test_time_stretching_moves_no_launch(scene):
    wall()
    obj, scene.render.frame_map_old = ball(on_hit="VANISH"), 200
    playbake.bake()
    for frame in 1, 20:
        go(frame)
        assert playbake.simulate().tracks["Ball"].locations[0] == near((0, 0, 1.5))
    playbake.clear()
    assert obj.scale[:] == near((1, 1, 1))


def a_rigid_body(crate):
    select(crate)
    bpy.ops.rigidbody.object_add()
    select(floor(z=-0.5))
    bpy.ops.rigidbody.object_add(type="PASSIVE")
    return crate


def driven_by_the_scene(crate):
    bpy.context.scene["shift"] = 0.0
    driver = crate.driver_add("delta_location", 0).driver
    source = driver.variables.new().targets[0]
    source.id_type, source.id, source.data_path = "SCENE", bpy.context.scene, '["shift"]'
    driver.type = "SUM"
    return crate


def instanced(crate):
    return empty("Copy", (9, 0, 0), instance_type="COLLECTION", instance_collection=collection("Set", crate))


def read_by_nodes(crate):
    tree = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    info, move, end = map(
        tree.nodes.new, ("GeometryNodeObjectInfo", "GeometryNodeTransform", "NodeGroupOutput")
    )
    info.inputs["Object"].default_value, info.transform_space = crate, "RELATIVE"
    move.inputs["Translation"].default_value = 9, 0, 0
    tree.links.new(info.outputs["Geometry"], move.inputs[0])
    tree.links.new(move.outputs[0], end.inputs[0])
    (copy := box("Copy")).modifiers.new("Nodes", "NODES").node_group = tree
    return copy


@pytest.mark.parametrize("seen", [a_rigid_body, driven_by_the_scene, instanced, read_by_nodes])
def test_what_the_last_bake_destroyed_is_whole_however_it_is_seen(seen, scene):
    scene.frame_end = 60
    crate = behave(box("Crate", (0, 10, 0)), health=1)
    first = behave(empty("First", (0, 0, 2)), "MISSILE", target=crate, flight_time=1)
    behave(empty("Second", (9, 0, 2)), "MISSILE", target=seen(crate), flight_time=1.5, launch_speed=3)
    playbake.bake()
    behave(first, flight_time=2)
    dragged = key(empty("Dragged"), "location", {1: (0, 0, 0)})
    baked = state()
    go(30)
    dragged.location.z = 7
    hit = one(playbake.simulate(), "HIT", "Second")
    middle = (0, 10, 0) if hit.other == "Crate" else (9, 10, 0)
    assert (hit.frame, abs(hit.point - middle).max()) == (near(37, 0.01), near(0.5))
    assert (crate.scale[:], dragged.location.z, scene.frame_current) == ((0, 0, 0), 7, 30)
    assert state() == baked


def test_clear_leaves_the_action_of_an_ammos_part_as_it_was():
    ammo = empty("Bolt")
    key(box("Fin", size=0.1, parent=ammo), "rotation_euler", {1: (0, 0, 0), 9: (0, 3, 0)})
    behave(box("Turret"), "TURRET", target=box("Mark", (0, 9, 0)), ammo=ammo)
    before = state()
    playbake.bake()
    playbake.clear()
    assert state() == before


def test_rigid_bodies_that_the_last_bake_knocked_over_are_read_standing(scene):
    scene.frame_end = 50
    crate = a_rigid_body(box("Crate", (0, 12, 0)))
    stone = behave(
        sphere("Stone", (0, 0, 1), 0.4), "THROW", launch="TIME", hit_frame=20, on_hit="PASS", target=crate
    )
    select(stone)
    bpy.ops.rigidbody.object_add()
    stone.rigid_body.kinematic, takes = True, []
    for _ in range(3):
        go(1)
        takes.append((playbake.bake().tracks["Stone"].locations[:40], path(crate, range(1, 51))[-1]))
    assert takes[0][1][1] > 13
    for flight, rest in takes[1:]:
        assert (flight, rest) == (near(takes[0][0]), near(takes[0][1]))
