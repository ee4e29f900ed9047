"""Ordinary shots for the benchmark. Each fills the open scene, and takes the fraction of its full size."""

import math
from random import Random

import bpy

from support import (
    add,
    behave,
    box,
    collection,
    empty,
    floor,
    follow,
    grass,
    key,
    rig,
    rigged_gun,
    sphere,
    warship,
)


def copies(model, places):
    """Objects that share a model's mesh, which take its place."""
    made = [add(f"{model.name} {number:05}", model.data, at) for number, at in enumerate(places)]
    bpy.data.objects.remove(model)
    return made


def some(count, fraction):
    return range(max(round(count * fraction), 3))


def asteroids(fraction):
    """40 missiles go round 60 rocks."""
    bpy.context.scene.frame_end, random = 120, Random(5)
    ship = key(box("Ship", size=3), "location", {1: (-3, 60, 0), 120: (3, 60, 2)}, "BEZIER")
    places = [(random.uniform(-20, 20), random.uniform(10, 50), random.uniform(-12, 12)) for _ in range(60)]
    copies(sphere("Rock", radius=2, subdivisions=2), places)
    starts = [(random.uniform(-15, 15), 0, random.uniform(-8, 8)) for _ in some(40, fraction)]
    missiles = copies(box("Missile", size=(0.2, 0.6, 0.2)), starts)
    return [behave(obj, "MISSILE", target=ship, clearance=1, flight_time=3) for obj in missiles]


def defended(fraction):
    """The same, and a turret shoots at the missiles."""
    missiles = [behave(obj, health=1) for obj in asteroids(fraction)]
    ammo = behave(box("Bolt", (0, 0, 90), 0.1), "MISSILE", guidance="PURSUIT", speed=60)
    gun = box("Gun", (8, 56, 4), rotation_euler=(0, 0, math.pi))
    behave(gun, "TURRET", target_collection=collection("Salvo", *missiles), ammo=ammo, range=40, fov=3)
    return missiles


def meadow(fraction):
    """A missile flies over 1,000 swaying instances."""
    grass(len(some(1000, fraction)), 160).location.z = -6
    return [behave(box("Missile", size=0.3), "MISSILE", target=box("Mark", (0, 40, 0)))]


def city(fraction):
    """A missile flies among 20,000 objects, to a keyed target."""
    places = [(number % 140 * 3 - 210, number // 140 * 3 - 210, -9) for number in some(20_000, fraction)]
    copies(box("House"), places)
    add("Lamp", bpy.data.lights.new("Lamp", "POINT"), (0, 0, 9))
    mark = key(box("Mark"), "location", {1: (0, 40, 0), 99: (9, 40, 3)}, "BEZIER")
    return [behave(box("Missile", size=0.3), "MISSILE", target=mark)]


def arrows(fraction):
    """300 arrows, each a hull of 110 corners, land on a wall of 40 smooth shields."""
    bpy.context.scene.frame_end = 120
    floor()
    line = empty("Line", (0, 60, 0))
    for obj in copies(
        sphere("Shield", radius=0.5, subdivisions=4), [(n % 20 - 9.5, 0, n // 20 + 0.5) for n in range(40)]
    ):
        obj.parent, obj.scale.y = line, 0.3
    bpy.ops.mesh.primitive_uv_sphere_add(segments=12, ring_count=10, scale=(0.04, 0.45, 0.04))
    for obj in copies(bpy.context.object, [(n % 30 / 3 - 5, -(n // 30), 1.6) for n in some(300, fraction)]):
        behave(obj, "THROW", launch="TIME", flight_time=3, facing="VELOCITY", target=line)


def rigs(fraction):
    """30 skinned rigs walk to a goal."""
    floor()
    goal, cycle = empty("Goal", (0, 12, 0)), None
    for number in some(30, fraction):
        bones = rig(f"Rig {number}", (number - 15, 0, 0))
        if not cycle:
            swing = {1: (0, 0, 0), 11: (0.2, 0, 0), 21: (0, 0, 0)}
            cycle = key(bones, 'pose.bones["Hand"].location', swing).animation_data.action
        skin = sphere("Skin", (0, 0, 0.5), 0.5, 5, parent=bones)
        skin.vertex_groups.new(name="Hand").add(range(1000), 1, "REPLACE")
        skin.modifiers.new("Skin", "ARMATURE").object = bones
        behave(bones, "WALKER", control="TARGET", target=goal, cycle=cycle, frame_start=1 + number)


def siege(fraction):
    """20 turrets fire at 80 creeps."""
    floor()
    creeps = copies(
        box("Creep", size=0.5), [(n % 20 * 2 - 20, n // 20 * -2, 0.25) for n in some(80, fraction)]
    )
    wave = collection("Creeps", *(behave(obj, "WALKER", speed=2, health=3) for obj in creeps))
    ammo = behave(box("Bolt", (0, 0, 90), 0.1), "MISSILE", guidance="PURSUIT")
    for gun in copies(box("Gun", size=0.5), [(2 * n - 19, 16, 0.5) for n in some(20, fraction)]):
        behave(gun, "TURRET", ammo=ammo, target_collection=wave, fov=3).rotation_euler.z = math.pi


def chasers(fraction):
    """300 grid movers chase one chest."""
    floor()
    chest = box("Chest", (0, 0, 0.5))
    for obj in copies(
        box("Creep", size=0.5), [(n % 18 * 2 + 5, n // 18 * 2 - 18, 0.5) for n in some(300, fraction)]
    ):
        behave(obj, "GRID", control="CHASE", on_arrive="VANISH", target=chest)


def long_walk(fraction):
    """One walker circles for 9,000 frames."""
    bpy.context.scene.frame_end = len(some(9000, fraction))
    floor()
    behave(box("Walker", (0, 0, 0.5)), "WALKER", steer=0.1)


def barrage(shots):
    """A turret fires so many shots."""
    ammo = behave(box("Bolt", (0, 0, 90), 0.1), "MISSILE", guidance="PURSUIT")
    behave(box("Gun"), "TURRET", ammo=ammo, fire_rate=shots / 10, target=box("Mark", (0, 12, 0), 2))


def battery(rigged, roll, fraction):
    """Guns that fire at a circling drone, as the bones of one skinned ship or as objects on its hull."""
    places = [(number % 2 * 4 - 2, number // 2 * 3 - 14, 1) for number in some(20, fraction)]
    ship = warship(places) if rigged else box("Ship", size=(6, 14, 0.5))
    if roll:
        key(ship, "rotation_euler", {1: (0, -0.2, 0), 125: (0, 0.2, 0), 250: (0, -0.2, 0)}, "BEZIER")
    drone = follow(box("Drone"), lambda t: (40 * math.sin(t / 2), 40 * math.cos(t / 2), 20), 250)
    settings = {"target": drone, "ammo": empty("Bolt"), "range": 99, "fov": math.tau, "fire_rate": 1}
    for number, place in enumerate(places):
        if rigged:
            rigged_gun(ship, number, **settings)
        else:
            gun = box("Gun", place, (1, 1.8, 1), parent=ship)
            behave(gun, "TURRET", barrel=box("Barrel", (0, 0.2, 0.5), (0.2, 4, 0.2), parent=gun), **settings)
