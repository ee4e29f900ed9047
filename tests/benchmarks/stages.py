"""The benchmark's scenes: 240 frames over a hilly terrain, with box-shaped bodies on the default hull."""

import math
from random import Random

import bpy
import numpy as np

from playbake.examples import Kit, scenes
from support import add, behave, box, collection, empty, key, mark, mesh, select, sphere, time_scale

SIDE = 400  # Meters.


def height(x, y):
    return 4 * np.sin(x / 23) * np.cos(y / 31) + 0.6 * np.sin(x / 3.7 + y / 5.1)


def terrain(triangles):
    cuts = round(math.sqrt(triangles / 2))
    x, y = (np.indices((cuts + 1, cuts + 1)).reshape(2, -1) / cuts - 0.5) * SIDE
    corner = (np.arange(cuts)[:, None] * (cuts + 1) + np.arange(cuts)).ravel()
    data = bpy.data.meshes.new("Terrain")  # Filled from arrays, since lists would hide a bake's memory.
    data.vertices.add(len(x))
    data.vertices.foreach_set("co", np.column_stack([x, y, height(x, y)]).astype("f").ravel())
    data.loops.add(4 * len(corner))
    data.loops.foreach_set("vertex_index", (corner[:, None] + [0, cuts + 1, cuts + 2, 1]).astype("i").ravel())
    data.polygons.add(len(corner))
    data.polygons.foreach_set("loop_start", np.arange(len(corner), dtype="i") * 4)
    data.update(calc_edges=True)
    return add("Terrain", data)


def begin(frames, triangles):
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.frame_end = frames
    return terrain(triangles) if triangles else None


def bodies(count, place):
    random, shape = Random(0), box("Shape", size=(0.4, 1, 0.4))
    data = shape.data
    bpy.data.objects.remove(shape)
    return [(add(f"Body {number:05}", data, place(random)), random) for number in range(count)]


def on_a_ring(random, radius):
    turn = random.uniform(0, math.tau)
    return radius * math.cos(turn), radius * math.sin(turn), random.uniform(15, 40)


def ship(frames):
    return key(
        box("Ship", size=(6, 10, 3)),
        "location",
        {1: (-9, 0, 25), frames // 2: (6, 9, 30), frames: (0, -9, 22)},
        "BEZIER",
    )


def missiles(count, frames, **settings):
    target = ship(frames)
    for obj, random in bodies(count, lambda random: on_a_ring(random, random.uniform(160, 180))):
        obj.rotation_euler = (
            random.uniform(0, 0.5),
            0,
            math.atan2(obj.location.x, -obj.location.y) + random.uniform(-0.6, 0.6),
        )
        behave(
            obj,
            "MISSILE",
            target=target,
            hit_frame=round(frames * random.uniform(0.85, 0.98)),
            lifetime=frames / 24,
            **settings,
        )
        behave(obj, launch_speed=10 * 240 / frames, speed=20 * 240 / frames, foresight=frames / 24)


def timed(count, frames):
    missiles(count, frames)


def timed_with_tolerance(count, frames):
    missiles(count, frames, key_tolerance=1e-3)


def pursuit(count, frames):
    missiles(count, frames, guidance="PURSUIT")


def wingmen(count, frames):
    missiles(count, frames, guidance="FOLLOW", bank=1)


def throws(count, frames):
    seconds = frames / 24
    for obj, random in bodies(count, lambda random: (random.uniform(-90, 90), random.uniform(-90, 90), 8)):
        velocity = (
            random.uniform(-90, 90) / seconds,
            random.uniform(-90, 90) / seconds,
            9.81 * seconds * random.uniform(0.41, 0.47),
        )
        obj.rotation_euler = [random.uniform(0, 3) for _ in "xyz"]
        behave(obj, "THROW", velocity=velocity, lifetime=seconds)


def salvo(count, frames, **settings):
    """Missiles from a ring of pods at the dodging ship."""
    random, pods = Random(0), []
    for number in range(20):
        x, y, z = on_a_ring(random, 170 * frames / 240)
        pods.append(empty(f"Pod {number}", (x, y, z), rotation_euler=(0.3, 0, math.atan2(x, -y))))
    obj = behave(box("Body", size=(0.4, 1, 0.4)), "MISSILE", target=ship(frames), lifetime=frames / 24)
    behave(obj, count=count, launchers=collection("Pods", *pods), spread=1, launch_radius=5, variation=0.5)
    behave(
        obj, interval=0.05 * frames / 24 / count, hit_frame=round(frames * 0.85), hit_span=0.13 * frames / 24
    )
    return behave(obj, **settings)


def dressed(fill, count, frames, **settings):
    fill(count, frames)
    for obj in [obj for obj in bpy.data.objects if obj.name.startswith("Body")]:
        behave(obj, **settings)


def with_puffs(count, frames):
    puff = collection("Puff", key(box("Puff"), "scale", {1: (0, 0, 0), 13: (2, 2, 2)}), linked=False)
    salvo(count, frames, effect=puff, use_effect_restart=True)


def with_explosions(count, frames):
    select(salvo(count, frames))
    bpy.ops.playbake.add_effect(name="EXPLOSION")


def routed_salvo(count, frames):
    marks = mark("A", (60, 20, 60), frames // 3), mark("B", (20, 50, 50)), mark("C", (-20, 25, 40))
    salvo(count, frames, route=collection("Route", *marks), route_radius=4, max_acceleration=1e5)


def instanced_missiles(count, frames):
    salvo(count, frames, output="INSTANCES")


def instanced_throws(count, frames, output="INSTANCES"):
    """They rain on the terrain."""
    obj = behave(box("Body", (0, 0, 8), (0.4, 1, 0.4)), "THROW", count=count, output=output)
    behave(obj, velocity=(0, 0, 9.81 * frames / 24 * 0.35), launch_radius=120, spread=1, variation=0.2)


def walkers(count, frames):
    def place(random):
        x, y = random.uniform(-120, 120), random.uniform(-120, 120)
        return x, y, height(x, y) + 0.3

    for obj, random in bodies(count, place):
        obj.rotation_euler.z = random.uniform(0, math.tau)
        behave(obj, "WALKER", steer=random.choice([-1, 1]) * random.uniform(0.1, 0.4))


def pathfinder(count, frames):
    goal = empty("Goal", (0, 7, height(0, 7)))
    behave(box("Body", (0, 0, 0.6)), "WALKER", control="TARGET", target=goal, use_pathfinding=True)


def tower_defense():
    """The dungeon example, with a wave of 20."""
    begin(250, 0)
    scenes.dungeon(Kit(bpy.context.scene, "Dungeon"), 20)


def rocks(count):
    """Instances of one rock, strewn over the ground and through the air that the bodies cross."""
    random = np.random.default_rng(0)
    x, y = random.uniform(-SIDE / 2, SIDE / 2, (2, count))
    cloud = mesh("Rocks", np.column_stack([x, y, height(x, y) + random.uniform(0, 60, count)]), [])
    cloud.instance_type = "VERTS"
    sphere("Rock", radius=0.5, subdivisions=2).parent = cloud


def heavy_deforming_mesh():
    obj = sphere("Heavy", (0, 0, -90), 20, 7)
    obj.modifiers.new("Wave", "WAVE")


def boids(count, frames, ground):
    emitter = sphere("Emitter", (0, 170, 30), 10)
    emitter.modifiers.new("Boids", "PARTICLE_SYSTEM")
    settings = emitter.particle_systems[0].settings
    settings.count, settings.frame_end, settings.lifetime, settings.physics_type = count, 1, frames, "BOIDS"
    with bpy.context.temp_override(particle_settings=settings):
        bpy.ops.boid.rule_add(type="GOAL")
    settings.boids.states[0].rules[-1].object = key(
        empty("Goal"), "location", {1: (-9, 0, 25), frames: (0, -9, 22)}
    )
    ground.modifiers.new("Collision", "COLLISION")


def rigid_bodies(count, frames, ground):
    drop = 9.81 * (frames / 24 * 0.9) ** 2 / 2
    placed = bodies(count, lambda random: (random.uniform(-90, 90), random.uniform(-90, 90), drop))
    return made_rigid([obj for obj, _ in placed], frames, ground)


def made_rigid(objects, frames, ground, shape="CONVEX_HULL"):
    bpy.ops.rigidbody.world_add()
    world = bpy.context.scene.rigidbody_world
    world.collection, world.point_cache.frame_end = bpy.data.collections.new("Rigid"), frames
    for obj in ground, *objects:
        world.collection.objects.link(obj)
        obj.rigid_body.collision_shape = shape
    bpy.context.view_layer.update()
    ground.rigid_body.type, ground.rigid_body.collision_shape = "PASSIVE", "MESH"
    return objects


def balls(count):
    """They are dropped on the terrain. With little resistance, they roll to the end."""
    random, shape = Random(0), sphere("Shape", radius=0.4, subdivisions=2)
    places = [(random.uniform(-70, 70), random.uniform(-70, 70)) for _ in range(count)]
    made = [add(f"Ball {n:05}", shape.data, (x, y, height(x, y) + 0.6)) for n, (x, y) in enumerate(places)]
    bpy.data.objects.remove(shape)
    return [behave(obj, "THROW", velocity=(0, 0, 0), on_hit="ROLL", rolling_resistance=0.005) for obj in made]


def ramp_time(_ground):
    """Eases the Time Scale down to a tenth, and then up as far, so that the scene lasts as many seconds."""
    scales = 1, 0.1, 0.1, 1.9, 1.9, 1
    last = bpy.context.scene.frame_end
    time_scale({1 + round(row * (last - 1) / 5): scale for row, scale in enumerate(scales)}, "BEZIER")
