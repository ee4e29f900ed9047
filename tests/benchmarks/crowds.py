"""Walkers for the benchmark. Each fills the open scene."""

import math
from random import Random

import bpy
import numpy as np
from cars import rough, sedan
from figures import figure
from shots import copies

from playbake.examples.kit import Kit
from playbake.examples.models import runner
from support import (
    add,
    behave,
    box,
    collection,
    cue,
    drift,
    empty,
    fence,
    floor,
    key,
    person,
    rig,
    select,
    sphere,
)


def maze(triangles):
    """Three long walls on bumpy ground. Returns that, and the corners of the shortest way through."""
    ground = floor(size=80, cuts=round(math.sqrt(triangles / 2)))
    for vertex in ground.data.vertices:
        vertex.co.z = 0.1 * math.sin(vertex.co.x) * math.sin(vertex.co.y)
    fence((-40, -15), (15, -15)), fence((40, 0), (-15, 0)), fence((-40, 15), (15, 15))
    ends = [(x, y + side) for x, y in ((15.3, -15), (-15.3, 0), (15.3, 15)) for side in (-0.2, 0.2)]
    return ground, [(0, -30), *ends, (0, 30)]


def people(count, apart, **settings):
    """On a square lattice, south of the origin."""
    side, random = math.ceil(math.sqrt(count)), Random(0)
    places = [((n % side - side / 2) * apart, -8 - n // side * apart, 0) for n in range(count)]
    return [
        behave(obj, "WALKER", speed=random.uniform(1.2, 1.6), **settings) for obj in copies(person(), places)
    ]


def pilgrims(count, finds):
    """They make for one goal. Those that find their way have houses to go round."""
    floor(size=120)
    for x in range(-18, 19, 9) if finds else ():
        box("House", (x, -3, 2), (6, 4, 4))
    people(count, 1.5, control="TARGET", target=empty("Goal", (0, 12, 0)), use_pathfinding=finds)


def penned(is_shut, settings):
    """One walker, whose goal is a minute's walk away. A wall round it may stop it after a few steps."""
    bpy.context.scene.frame_end = 60 * 24
    floor()
    if is_shut:
        fence((-4, -4), (4, -4), (4, 4), (-4, 4), (-4, -4))
    person(control="TARGET", target=empty("Goal", (10, 85, 0)), speed=1.4, **settings)


def throng(count, space):
    """Each crosses the ways of its neighbors."""
    floor(size=900)
    random = Random(0)
    for obj in people(count, 2, control="TARGET", personal_space=space):
        turn = obj.rotation_euler.z = random.uniform(0, math.tau)
        x, y, _ = obj.location
        obj.playbake.target = empty("Goal", (x - 20 * math.sin(turn), y + 20 * math.cos(turn), 0))


def reacting(count, when, space):
    """Each turns to a second goal on a frame of its own, by one kind of cue or by none."""
    throng(count, space)
    walkers = [obj for obj in bpy.context.scene.objects if obj.playbake.kind == "WALKER"]
    shell = behave(box("Shell", (0, 30, 20), 0.2), "THROW", launch="VELOCITY", velocity=(0, 0, 0))
    side = math.sqrt(count) * 2
    cloud = drift(empty("Cloud", (-side - 30, -8 - side / 2, 0)), ((side + 30) / 6, 0, 0))
    conditions = {
        "FRAME": {},
        "EVENT": {"event": "HIT", "source": shell, "reaction_time": 2, "reaction_variation": 1},
        "NEAR": {"when": "NEAR", "source": cloud, "distance": side + 5},
    }
    for number, obj in enumerate(walkers):
        back = empty("Back", obj.location)
        if when:
            cue(obj, frame=10 + number % 200, target=back, **conditions[when])


def cast(count, names):
    """Skinned rigs with the clips of some names."""
    floor(size=200)
    goal, clips = empty("Goal", (0, 25, 0)), {}
    for number in range(count):
        bones = rig(f"Rig {number}", (number - count / 2, 0, 0))
        for name in (name for name in names if name not in clips):
            swing = {1: (0, 0, 0), 11: (0.2, 0.1 * len(clips), 0), 21: (0, 0, 0)}
            clips[name] = key(bones, 'pose.bones["Hand"].location', swing).animation_data.action
            bones.animation_data.action = None
        skin = sphere("Skin", (0, 0, 0.5), 0.5, 5, parent=bones)
        skin.vertex_groups.new(name="Hand").add(range(1000), 1, "REPLACE")
        skin.modifiers.new("Skin", "ARMATURE").object = bones
        behave(bones, "WALKER", control="TARGET", target=goal, frame_start=1 + number, **clips)


def squad(count):
    """Skinned men who walk, and fall when they are hit. Returns their collection."""
    bpy.context.scene.frame_end = 100
    floor()
    kit, men = Kit(bpy.context.scene, "Squad"), []
    for number in range(count):
        man = runner(kit, "Blue", (number % 3 * 2.0, number // 3 * 2.0, 0), like=men[0] if men else None)
        (skin,) = man.children
        skin.modifiers.new("Finer", "SUBSURF").subdivision_type = "SIMPLE"
        skin.modifiers.move(1, 0)
        fall = men[0].playbake.walker.death_clip if men else kit.clip("Fall", man, {"Body": {1: 0, 20: 1.5}})
        men.append(behave(man, "WALKER", speed=1.5, health=1, death_clip=fall))
    return collection("Men", *men)


def shot_down(count):
    """A missile for each man. The hits fall over two seconds."""
    rocket = box("Rocket", (0, -40, 15), (0.1, 0.4, 0.1))
    behave(rocket, "MISSILE", hit_frame=40, count=count, targets=squad(count), hit_span=2)


def arrow_storm(count):
    arrow = behave(box("Arrow", (0, -40, 2), (0.02, 0.8, 0.02)), "THROW", launch="APEX", apex=8)
    behave(arrow, facing="VELOCITY", count=count, targets=squad(8), scatter=2, interval=0.005)


def short_walk():
    """It takes four seconds."""
    floor()
    person(control="TARGET", target=empty("Goal", (0, 5, 0)), speed=1.2)


def stairs():
    floor()
    for step in range(10):
        box("Step", (0, 6 + 0.3 * step, 0.1 + 0.2 * step), (3, 8, 0.2))
    person(control="TARGET", target=empty("Goal", (0, 9, 2)), speed=1)


def hikers(count, plants):
    """Rigs with plain bones cross bumpy ground to one goal, with a Character's settings."""
    ground = floor(size=60, cuts=100)
    for vertex in ground.data.vertices:
        vertex.co.z = 0.2 * math.sin(vertex.co.x) * math.sin(vertex.co.y)
    goal = empty("Goal", (0, 12, 0))
    settings = {"control": "TARGET", "target": goal, "use_pathfinding": True, "personal_space": 0.6}
    select(figure(use_foot_planting=plants, **settings))
    bpy.ops.playbake.add_copies(count=count - 1, radius=6)


def streets(blocks, is_solid):
    """Crossings side by side, each with four cars and forty people who cross their roads."""
    floor(size=200 * math.ceil(math.sqrt(blocks)) + 200)
    random, side = Random(0), math.ceil(math.sqrt(blocks))
    own = {"control": "TARGET", "use_solid": is_solid}
    middles = [complex(*divmod(block, side)) * 100 for block in range(blocks)]
    spots = [(middle, 1j**arm) for middle in middles for arm in range(4)]

    def place(middle, turn, x, y):
        point = middle + turn * complex(x, y)
        return point.real, point.imag, 0

    body = person().data
    bpy.data.objects.remove(bpy.data.objects["Person"])
    for middle, turn in spots:
        heading = math.degrees(math.atan2(turn.imag, turn.real))
        vehicle, wheels = sedan("Car", place(middle, turn, 1.7, -random.uniform(15, 35)), heading)
        driving = {"speed": 10, "acceleration": 6, "turn_radius": 5, "turn_rate": 2.3, "suspension": 0.14}
        goal = empty("Goal", place(middle, turn, 1.7, 45))
        behave(vehicle, "WALKER", target=goal, wheels=collection("Wheels", *wheels), **own, **driving)
        for number in range(10):
            y = 6 + 1.3 * number
            walker = add("Person", body, place(middle, turn, random.uniform(4, 7), y))
            walking = {"speed": random.uniform(1.2, 1.6), "personal_space": 0.6, "turn_rate": 4.7}
            behave(walker, "WALKER", target=empty("Goal", place(middle, turn, -7, y)), **own, **walking)


def rally(suspension):
    """One car on bumpy ground."""
    rough(np.random.default_rng(0))
    vehicle, wheels = sedan(at=(0, -40, 0.2))
    driving = {"speed": 8, "steer": 0.03, "acceleration": 6, "turn_radius": 5, "tilt": 1}
    behave(vehicle, "WALKER", wheels=collection("Wheels", *wheels), suspension=suspension, **driving)
