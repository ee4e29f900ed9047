"""What follows an actor by a constraint, a driver or a modifier is seen as it will play."""

import bpy
import pytest

import playbake
from support import *


def constrained(kind, leader, obj=None, **settings):
    obj = obj or box("Shield", (0, 0, 3))
    constraint = obj.constraints.new(kind)
    constraint.target = leader
    for name, value in settings.items():
        setattr(constraint, name, value)
    return obj


def driven(leader, path_, expression="var"):
    driver = (obj := box("Shield", (0, 0, 3))).driver_add("location", 1).driver
    target, driver.expression = driver.variables.new().targets[0], expression
    target.id_type = leader.id_type
    target.id, target.data_path = leader, path_
    return obj


def hooked(leader):
    hook = (obj := box("Shield", (0, 0, 3))).modifiers.new("Hook", "HOOK")
    hook.object = leader
    hook.vertex_indices_set(range(8))
    return obj


def by_shape_key(leader):
    (obj := box("Shield", (0, 0, 3))).shape_key_add()
    (block := obj.shape_key_add()).slider_max = 10
    for point in block.data:
        point.co.y += 1
    driver = block.driver_add("value").driver
    target, driver.expression = driver.variables.new().targets[0], "var"
    target.id, target.data_path = leader, "location.y"
    return obj


def by_nodes(leader):
    obj, tree = box("Shield", (0, 0, 0)), bpy.data.node_groups.new("Follow", "GeometryNodeTree")
    obj.data.transform(Matrix.Translation((0, 0, 3)))
    for side, kind in ("INPUT", "Geometry"), ("INPUT", "Object"), ("OUTPUT", "Geometry"):
        tree.interface.new_socket(kind, in_out=side, socket_type=f"NodeSocket{kind}")
    kinds = "NodeGroupInput", "GeometryNodeObjectInfo", "GeometryNodeTransform", "NodeGroupOutput"
    given, info, moved, made = map(tree.nodes.new, kinds)
    tree.links.new(given.outputs[0], moved.inputs[0]), tree.links.new(given.outputs[1], info.inputs[0])
    tree.links.new(info.outputs["Location"], moved.inputs["Translation"])
    tree.links.new(moved.outputs[0], made.inputs[0])
    (modifier := obj.modifiers.new("Follow", "NODES")).node_group = tree
    picked = given.outputs[1].identifier
    if hasattr(modifier, "properties"):
        getattr(modifier.properties.inputs, picked).value = leader
    else:
        modifier[picked] = leader
    return obj


def by_scene(leader):
    (scene := bpy.context.scene)["ahead"] = 0.0
    driver = scene.driver_add('["ahead"]').driver
    target, driver.expression = driver.variables.new().targets[0], "var"
    target.id, target.data_path = leader, "location.y"
    return driven(scene, '["ahead"]')


FOLLOWERS = {
    "nodes": by_nodes,
    "scene": by_scene,
    "child of": lambda leader: constrained("CHILD_OF", leader),
    "half": lambda leader: constrained("COPY_LOCATION", leader, use_offset=True, influence=0.5),
    "chain": lambda leader: constrained("CHILD_OF", constrained("COPY_TRANSFORMS", leader, empty("Grip"))),
    "child": lambda leader: box(
        "Shield", (0, 0, 3), parent=constrained("COPY_LOCATION", leader, empty("Grip"))
    ),
    "part": lambda leader: constrained("CHILD_OF", empty("Hand", parent=leader)),
    "location": lambda leader: driven(leader, "location.y"),
    "distance": lambda leader: driven(leader, '["distance_walked"]', "var * 2"),
    "hook": hooked,
    "shape key": by_shape_key,
}


def gap(obj, point, frame):
    """From a point to an object's surface, as Blender plays that."""
    go(frame)
    played = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    corners = [played.matrix_world @ vertex.co for vertex in played.data.vertices]
    tree = BVHTree.FromPolygons(corners, [face.vertices[:] for face in played.data.polygons])
    return tree.find_nearest(Vector(point))[3]


def stage():
    bpy.context.scene.frame_end = 60
    floor()
    return person(speed=3)


def dart(target, **settings):
    flight = {"target": target, "hit_frame": 49, "on_hit": "STICK", "max_acceleration": 1e4} | settings
    return behave(empty("Dart", (20, 0, 3)), "MISSILE", **flight)


@pytest.mark.parametrize("how", FOLLOWERS)
def test_a_missile_hits_a_follower_and_stays_in_it(how):
    shield = FOLLOWERS[how](stage())
    missile, before = dart(shield), state()
    for _ in range(2):
        result = playbake.bake([missile])
        hit = one(result, "HIT")
        assert (hit.frame, hit.other, hit.point[1] > 2) == (near(49, 0.01), "Shield", True)
        assert max(gap(shield, where(missile, frame), frame) for frame in (49, 55, 60)) < 2e-3
    go(1), playbake.clear()
    assert state() == before


def test_a_follower_of_a_swinging_hand_is_hit():
    floor()
    shield = constrained("CHILD_OF", strider(), box("Shield", (0, 0, 2), 0.3), subtarget="Hand")
    missile = dart(shield)
    playbake.bake()
    assert max(gap(shield, where(missile, frame), frame) for frame in (49, 55, 60)) < 5e-3


def test_a_follower_of_a_missile_is_hit_and_does_not_block_that():
    leader = rocket(target=box("Ship", (0, 60, 5), 3), hit_frame=100)
    shield = constrained("COPY_LOCATION", leader, box("Shield", size=3))
    missile = dart(shield)
    result = playbake.bake()
    assert (
        one(result, "HIT", "Rocket").frame == near(100, 0.01) and gap(shield, where(missile, 49), 49) < 2e-3
    )


def test_a_follower_blocks_where_it_will_be_and_not_its_walker():
    walker = stage()
    constrained("CHILD_OF", walker, box("Shield", (0, 1, 1), (3, 0.2, 2)))
    thrown = ball((1, 20, 1.2), velocity=(0, -20, 3), frame_start=25, collision_shape="POINT")
    result = playbake.bake()
    hit = one(result, "HIT", thrown.name)
    assert (hit.other, hit.point[1]) == ("Shield", near(1.1 + 3 * (hit.frame - 1) / 24))
    assert not events(result, "BLOCKED")


def test_a_throw_leaves_from_the_follower_that_it_hangs_from():
    (thrown := ball((0, 0, 3), frame_start=25)).parent = constrained("COPY_LOCATION", stage(), empty("Grip"))
    track = playbake.bake([thrown]).tracks["Ball"]
    assert track.locations[0] == near((0, 3, 3)) and path(thrown, track.frames) == near(track.locations)
    assert track.locations[12, 1] == near(4.5)


def test_a_follower_stops_or_goes_when_its_walker_is_destroyed():
    walker = behave(stage(), health=1)
    rocket("Killer", (-9, 0, 1), target=walker, hit_frame=25, max_acceleration=1e4)
    marker = constrained("COPY_LOCATION", walker, box("Marker", (0, 0, 6)), use_offset=True)
    missile = dart(marker, frame_start=30, hit_frame=55)
    late = rocket("Late", (-9, 9, 3), target=constrained("CHILD_OF", walker), frame_start=30, hit_frame=55)
    result = playbake.bake()
    assert gap(marker, where(missile, 55), 55) < 2e-3 and "gone" in one(result, "MISS", late.name).reason


def test_a_target_that_follows_its_own_missile_is_named_and_still_baked():
    missile = dart(target := box("Sentry"))
    constrained("DAMPED_TRACK", missile, target)
    (warning,) = playbake.bake().warnings
    assert "Sentry, which follows Dart" in warning


def test_two_that_follow_each_others_missiles_are_not_refused():
    first, second = (
        rocket(name, (x, 0, 5), target=empty(f"{name} Mark", (x, 30, 5))) for name, x in (("A", 0), ("B", 9))
    )
    (
        constrained("DAMPED_TRACK", second, first.playbake.target),
        constrained("DAMPED_TRACK", first, second.playbake.target),
    )
    assert len(events(playbake.bake(), "HIT")) == 2


def test_the_preview_follows_an_edit_to_the_leader():
    walker = stage()
    select(dart(constrained("CHILD_OF", walker)))
    first = forecast().sketches["Dart"].events[0].point[1]
    walker.playbake.walker.speed = 1.5
    assert (first, forecast().sketches["Dart"].events[0].point[1]) == near((6, 3), 0.5)


def test_an_instance_of_a_walker_is_hit_where_it_will_be():
    double = empty(
        "Double", (9, 0, 0), instance_type="COLLECTION", instance_collection=collection("Cast", stage())
    )
    missile = dart(double)
    assert one(playbake.bake(), "HIT").frame == near(49, 0.01)
    assert path(missile, (49, 57))[:, 1] == near((6, 7), 0.31)


def test_a_skin_that_a_throw_carries_by_a_bone_does_not_block_it():
    thrown, bones = behave(box("Rock", (0, 0, 2), 0.3), "THROW", velocity=(0, 8, 6)), rig()
    bones.pose.bones[0].constraints.new("CHILD_OF").target = thrown
    skin(bones, [("Hand", (0, 2, 1.2), (1, 1, 1))])
    assert not playbake.simulate().events


@pytest.mark.parametrize("how", ["hook", "stretch", "curve"])
def test_a_rope_does_not_block_the_harpoon_that_it_is_tied_to(how):
    floor()
    harpoon, rope = ball((0, 0, 1), velocity=(0, -10, 6)), box("Rope", (0, -1, 1), (20, 0.2, 3))
    if how == "stretch":
        constrained("STRETCH_TO", harpoon, rope, rest_length=1, volume="NO_VOLUME")
    elif how == "curve":
        bpy.ops.curve.primitive_nurbs_path_add(location=(0, -1, 1))
        bpy.context.object.modifiers.new("Hook", "HOOK").object = harpoon
        rope.modifiers.new("Curve", "CURVE").object = bpy.context.object
    else:
        rope.modifiers.new("Hook", "HOOK").object = harpoon
    assert one(playbake.simulate(), "HIT").other == "Floor"


@pytest.mark.parametrize("how", ["DAMPED_TRACK", "CHILD_OF"])
def test_a_character_who_watches_a_ball_or_reaches_for_it_is_hit(how):
    thrown, parents = ball((0, 0, 1), velocity=(0, 20, 1)), {"Root": "", "Hand": "Root", "Control": ""}
    bones = armature("Rig", {name: ((0, 0, 0), (0, 1, 0), parent, 0) for name, parent in parents.items()})
    constrained(how, thrown, bones.pose.bones["Control"])
    constrained("COPY_TRANSFORMS", bones, bones.pose.bones["Hand"], subtarget="Root")
    skin(bones, [("Hand", (0, 4, 1), (3, 1, 3))])
    assert one(playbake.simulate(), "HIT").point[1] == near(3.5)


def test_a_dish_on_a_mount_that_watches_a_ball_is_hit():
    thrown = ball((0, 0, 1), velocity=(0, 20, 1))
    mount = constrained("DAMPED_TRACK", thrown, empty("Mount", (0, 4, 1)))
    constrained("COPY_TRANSFORMS", mount, box("Dish", size=2))
    assert one(playbake.simulate(), "HIT").other == "Dish"


def test_a_bridge_that_sags_under_a_walker_bears_it():
    floor("River", -5)
    hook = box("Bridge", (0, 10, -0.5), (3, 24, 1)).modifiers.new("Sag", "HOOK")
    hook.object, hook.falloff_radius = person(speed=2), 2
    assert playbake.simulate().tracks["Person"].locations[48] == near((0, 4, 0), 0.01)
