"""Sweeps against a brute-force search and against Blender's physics engine."""

from random import Random

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Quaternion

import playbake
from brute_force import distance, separation
from playbake.motion.work import finish
from playbake.preparation import prepare
from playbake.scene.read.reader import Reader
from playbake.simulation import index_scene
from support import *


def spot(random, size):
    return np.array([random.uniform(-size, size) for _ in range(3)])


def convex(random, name, at, size):
    shape, data = bmesh.new(), bpy.data.meshes.new(name)
    for _ in range(7):
        shape.verts.new(spot(random, size) * (1, 0.6, 0.3))
    bmesh.ops.delete(shape, geom=bmesh.ops.convex_hull(shape, input=shape.verts)["geom_interior"])
    shape.to_mesh(data)
    return add(name, data, at)


def triangles(obj, frame):
    go(frame)
    shown = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    world = np.array(shown.matrix_world)
    points = np.array([vertex.co for vertex in shown.data.vertices]) @ world[:3, :3].T + world[:3, 3]
    return points[[triangle.vertices[:] for triangle in shown.data.loop_triangles]]


def shards(random, motion):
    centers = [spot(random, 3) for _ in range(14)]
    obj = mesh(
        "Shards",
        [center + spot(random, 2) for center in centers for _ in range(3)],
        np.arange(42).reshape(-1, 3),
    )
    obj.scale = [random.choice([-1, 1]) * random.uniform(0.7, 1.4) for _ in range(3)]
    if motion == "moving":
        key(obj, "location", {frame: spot(random, 1.5) for frame in (1, 12, 30)}, "BEZIER")
        key(obj, "rotation_euler", {1: spot(random, 1), 30: spot(random, 3)})
    if motion == "deforming":
        obj.shape_key_add()
        for point in obj.shape_key_add(name="Bent").data:
            point.co += Vector(spot(random, 1.5))
        key(obj.data.shape_keys, 'key_blocks["Bent"].value', {1: 0, 15: 1, 30: 0.3}, "BEZIER")
    return obj


@pytest.mark.parametrize("motion", ["still", "moving", "deforming"])
@pytest.mark.parametrize("seed", range(3))
def test_never_inside_before_the_contact_and_touching_at_it(seed, motion, scene):
    random, scene.frame_end = Random(f"{seed}{motion}"), 30
    obstacle = shards(random, motion)
    for number in range(8):
        start = spot(random, 1)
        start *= 11 / np.linalg.norm(start)
        velocity = (spot(random, 1) - start) * random.choice([1.3, 2, 12]) + (0, 0, 2)
        body = behave(
            convex(random, f"Body {number}", start, 1), "THROW", velocity=velocity, spin=spot(random, 8)
        )
        behave(
            body,
            collision_shape="SPHERE" if number % 4 == 0 else "CONVEX_HULL",
            radius=random.uniform(0.05, 1),
        )
    result = playbake.simulate()
    assert len(result.events) >= 4

    def gap(body, frame, corners):
        throw, seconds = body.playbake.throw, (frame - 1) / 24
        place = np.array(body.location) + np.array(throw.velocity) * seconds - (0, 0, G * seconds**2 / 2)
        if body.playbake.collision_shape == "SPHERE" or distance(place, corners) > 1.3:
            return distance(place, corners) - (
                body.playbake.radius if body.playbake.collision_shape == "SPHERE" else 1.25
            )
        turn = np.array(Quaternion(Vector(throw.spin) * seconds).to_matrix())
        return separation(np.array([vertex.co for vertex in body.data.vertices]) @ turn.T + place, corners)

    hits = {event.object: event for event in result.events}
    for frame in np.arange(1, 30, 0.2):
        corners = triangles(obstacle, frame)
        for name in result.tracks:
            if name not in hits or frame < hits[name].frame:
                assert gap(bpy.data.objects[name], frame, corners) > -1e-3
    for name, hit in hits.items():
        body, corners = bpy.data.objects[name], triangles(obstacle, hit.frame)
        assert (gap(body, hit.frame, corners), distance(hit.point, corners)) == (near(0), near(0))
        assert gap(body, hit.frame - 0.01, triangles(obstacle, hit.frame - 0.01)) > 0


def test_hull_sweeps_agree_with_blenders_physics_engine(scene):
    random, scene.use_gravity = Random(0), False
    rock = convex(random, "Rock", (0, 0, 0), 6)
    bodies = [
        convex(random, f"Body {number}", np.add(spot(random, 1), (0, 0, 12)), 1) for number in range(40)
    ]
    for body in bodies:
        behave(body, "THROW", velocity=(spot(random, 0.7) - body.location) * 1.5, lifetime=1)
    hits = {event.object: event for event in playbake.simulate().events}
    select(rock, *bodies)
    bpy.ops.rigidbody.objects_add(type="PASSIVE")
    starts = [body.location.copy() for body in bodies]
    for number, body in enumerate([rock, *bodies]):
        body.rigid_body.use_margin, body.rigid_body.collision_margin = True, 0
        body.location.x += 100 * number
    go(1)
    go(2)
    errors = []
    for body, start in zip(bodies, starts, strict=True):
        velocity = Vector(body.playbake.throw.velocity)
        place, _, _, hit = scene.rigidbody_world.convex_sweep_test(body, start, start + velocity)
        assert (hit == 1) == (body.name in hits)
        if hit == 1:
            errors.append((start + velocity * (hits[body.name].frame - 1) / 24 - place).length)
    assert len(errors) > 30
    assert np.median(errors) < 1e-3
    assert max(errors) < 0.02


def test_instances_of_one_mesh_share_one_tree():
    rock = sphere("Rock")
    kit = collection("Kit", rock, linked=False)
    for number in range(5):
        add("Copy", rock.data, (9, number * 3, 0))
        empty(
            "Instance",
            (-9, number * 3, 0),
            instance_type="COLLECTION",
            instance_collection=kit,
            scale=(1 + number,) * 3,
        )
    ball()
    state, _ = finish(prepare(index_scene(None), ["Ball"], Reader()))
    colliders = state.view.world.sources
    assert (len(colliders), len({each.mesh for each in colliders})) == (10, 1)
