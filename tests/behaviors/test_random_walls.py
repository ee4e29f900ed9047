"""Random bodies against random walls, judged on the baked keys as Blender plays them between frames too."""

import math

import bpy
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree

import playbake
from support import *

LAST = 20
MOMENTS = np.arange(1, LAST, 1 / 12)
UNSEEN = 1e-3


def curtain(random, motion):
    """A wall without thickness across the way, in whose own space y is a function of x and z."""
    obj = floor("Curtain", size=40, cuts=5)
    obj.data.transform(Matrix.Rotation(math.pi / 2, 4, "X"))
    obj.modifiers.new("Facets", "TRIANGULATE").quad_method = "FIXED"
    obj.location.y, obj.rotation_euler = random.uniform(3, 5), random.uniform(-0.4, 0.4, 3) * (1, 0, 1)
    frames, easing = (1, int(random.integers(6, 15)), LAST), str(random.choice(["LINEAR", "BEZIER"]))
    if motion == "slides":
        key(
            obj,
            "location",
            {f: obj.location + Vector((0, random.uniform(-6, 1) * (f > 1), 0)) for f in frames},
            easing,
        )
    elif motion == "swings":
        key(obj, "rotation_euler", {1: obj.rotation_euler[:], LAST: (0, 0, random.uniform(-2, 2))}, easing)
    elif motion == "billows":
        obj.shape_key_add()
        for point in obj.shape_key_add(name="Gust").data:
            point.co.y = random.uniform(-3, 1)
        key(
            obj.data.shape_keys, 'key_blocks["Gust"].value', dict(zip(frames, (0, 1, 0), strict=True)), easing
        )
    return obj


def body(random, kind, goal):
    size, x = random.choice([0.04, 0.3, 1]), random.uniform(-2, 2)
    shape = {"collision_shape": str(random.choice(["CONVEX_HULL", "SPHERE", "POINT"])), "radius": size / 2}
    if kind == "WALKER":
        obj = box("Walker", (x, -1, size / 2), size * np.array([1, random.choice([1, 2]), 1]))
        inputs = {"steer": random.uniform(-0.4, 0.4), "jump": random.random() < 0.3}
        return behave(obj, kind, speed=random.choice([0, 4, 15, 50]), **inputs, **shape)
    obj = box("Flight", (x, -1, random.uniform(1, 3)), size)
    speed, on_hit = random.choice([8, 30, 300]), str(random.choice(["STICK", "VANISH"]))
    if kind == "MISSILE":
        return behave(obj, kind, target=goal, flight_time=random.uniform(0.3, 0.8), on_hit=on_hit, **shape)
    bouncing = {"bounces": int(random.choice([0, 3, 12])), "restitution": random.random()}
    velocity = speed * (random.uniform(-0.3, 0.3, 3) + np.array([0, 1, 0]))
    return behave(obj, kind, velocity=velocity, on_hit=on_hit, **bouncing, **shape)


def depths(wall, bodies, frame):
    """How far each body's origin is beyond the wall. NaN beside the wall, and for one that does not show."""
    go(frame)
    graph = bpy.context.evaluated_depsgraph_get()
    tree, space = BVHTree.FromObject(wall, graph), wall.evaluated_get(graph).matrix_world.inverted()
    for placed in (obj.evaluated_get(graph).matrix_world for obj in bodies):
        origin = space @ placed.translation
        point, normal, *_ = tree.ray_cast(Vector((origin.x, -9, origin.z)), Vector((0, 1, 0)))
        yield (origin.y - point.y) * abs(normal.y) if point and placed.median_scale else math.nan


@pytest.mark.parametrize("motion", ["stands", "slides", "swings", "billows"])
@pytest.mark.parametrize("kind", ["WALKER", "THROW", "MISSILE"])
@pytest.mark.parametrize("tolerance", [0, 5e-4])
def test_nothing_passes_a_wall(scene, random, kind, motion, tolerance):
    scene.frame_end = LAST
    floor(size=400)
    wall, goal = curtain(random, motion), empty("Goal", (0, 12, 2))
    bodies = [behave(body(random, kind, goal), key_tolerance=tolerance) for _ in range(6)]
    result = playbake.bake()
    beyond = np.array([list(depths(wall, bodies, frame)) for frame in MOMENTS]).T
    for obj, depth in zip(bodies, beyond, strict=True):
        # One may go round the wall's end. And a hit moves nothing, so the wall may sweep over one at rest.
        judged = np.logical_and.accumulate(np.isfinite(depth))
        for hit in events(result, "HIT", obj.name):
            judged &= (hit.other == "Curtain") | (hit.frame > MOMENTS)
        assert depth[judged].max() < UNSEEN, f"{obj.name} on frame {MOMENTS[judged][depth[judged].argmax()]}"


def test_thin_walkers_that_press_on_a_wide_door_do_not_slip_through_as_it_swings_away(scene):
    scene.frame_end = 30
    floor()
    door = floor("Door", size=24, cuts=3)
    door.data.transform(Matrix.Rotation(math.pi / 2, 4, "X"))
    door.location.y = 5
    key(door, "rotation_euler", {1: (0, 0, 0), 30: (0, 0, 1.7)})
    starts = np.linspace(0.5, 3, 16)
    bodies = [behave(empty("Walker", (x, 0, 0)), "WALKER", speed=10, collision_shape="POINT") for x in starts]
    playbake.bake()
    for frame in range(1, 30):
        into = np.linalg.inv(np.array(matrix(door, frame)))
        assert max((into @ (*where(obj, frame), 1))[1] for obj in bodies) < 0


def clutter(random):
    """A closed room, strewn with crates, kerbs, beams, ramps and boulders. Its middle is clear."""
    box("Room", (0, 0, 3), (16, 16, 6))
    for _ in range(30):
        turn, distance = random.uniform(0, math.tau), random.uniform(4, 8)
        x, y, kind = distance * math.cos(turn), distance * math.sin(turn), random.integers(5)
        size = random.uniform(0.2, 2.5, 3) * (1, 1, [1, 0.15, 0.2, 0.1, 1][kind])
        tilt = random.uniform(-1, 1) * (kind == 3)
        if kind == 4:
            sphere("Boulder", (x, y, 0), size[0] / 2, 2)
        else:
            z = random.uniform(0.5, 2.5) if kind == 2 else size[2] / 2
            box("Block", (x, y, z), size, rotation_euler=(tilt, 0, random.uniform(0, 3)))
    bpy.context.view_layer.update()
    points, faces = [], []
    for obj in bpy.context.scene.objects:
        faces += [[len(points) + index for index in face.vertices] for face in obj.data.polygons]
        points += [obj.matrix_world @ vertex.co for vertex in obj.data.vertices]
    return BVHTree.FromPolygons(points, faces)


def test_people_in_a_cluttered_room_stay_clear_of_it_and_never_shake(scene, random):
    scene.frame_end = 90
    tree = clutter(random)
    for number in range(10):
        obj = box(
            f"Person {number}", (0, 0, 0.9), (0.6, 0.6, 1.8), rotation_euler=(0, 0, random.uniform(0, 7))
        )
        behave(obj, "WALKER", speed=random.uniform(2, 6), jump=number < 2)
    result = playbake.simulate()
    assert not result.warnings
    for name, track in result.tracks.items():
        for middle in track.locations:  # From the knees to the crown, it is 0.3 wide all round.
            room = min(tree.find_nearest(Vector(middle) + Vector((0, 0, up)))[3] for up in (-0.1, 0.25, 0.6))
            assert room > 0.29, name
        steps = np.diff(track.locations[:, :2], axis=0)
        back = np.einsum("ij,ij->i", steps[1:], steps[:-1]) < -1e-6
        assert not (back[2:] & back[1:-1] & back[:-2]).any(), name
