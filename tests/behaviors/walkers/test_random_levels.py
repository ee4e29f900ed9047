"""People, crowds and cars are sent through random levels, and judged by their baked keys alone."""

import math

import bmesh
import bpy
import levels
import numpy as np
from mathutils import Matrix

import playbake
from support import *

_WHEEL = {"cap_ends": True, "segments": 16, "radius1": 0.35, "radius2": 0.35, "depth": 0.24}


def preset(obj, name, goal, **settings):
    select(obj)
    bpy.ops.playbake.add(preset=name)
    return behave(obj, forward_axis="Y", target=goal, **settings)


def car():
    body = box("Car", size=(1.6, 4, 0.9))
    body.data.transform(Matrix.Translation((0, 0, 0.7)))
    for x in -0.8, 0.8:
        for y in -1.3, 1.3:
            wheel = primitive(
                "Wheel",
                bmesh.ops.create_cone,
                (x, y, 0.35),
                {"parent": body},
                **_WHEEL,
            )
            wheel.data.transform(Matrix.Rotation(math.pi / 2, 4, "Y"))
    return body


def judge(level, walkers, seconds, within):
    """Bakes, and checks that each walker keeps to the level and ends at the goal."""
    scene = bpy.context.scene
    scene.frame_end = round(24 * seconds)
    result = playbake.bake()
    places = []
    for frame in [*range(1, scene.frame_end, 12), scene.frame_end]:
        go(frame)
        places.append([walker.matrix_world.translation[:] for walker in walkers])
    places = np.array(places)
    story = level.sections, result.warnings, places[-1] - level.goal
    assert places[..., 2].min() > level.lowest - 0.3 and not events(result, "LAND"), story
    assert np.linalg.norm(places[-1] - level.goal, axis=1).max() < within, story
    assert not result.warnings and len({event.object for event in events(result, "ARRIVE")}) == len(
        walkers
    ), story


def stand(obj, level, at, random):
    obj.matrix_world = (
        level.start @ Matrix.Translation(at) @ Matrix.Rotation(random.uniform(0, math.tau), 4, "Z")
    )
    return obj


def test_a_person_gets_through(random):
    level = levels.build(random, levels.PERSON)
    speed = random.choice([1.4, 4])
    walker = preset(person(), "CHARACTER", empty("Goal", level.goal), speed=speed, acceleration=2 * speed)
    stand(walker, level, (*random.uniform(-0.7, 0.7, 2), 0), random)
    judge(level, [walker], 8 + 1.5 * level.length / speed, 0.6)


def test_a_crowd_gets_through(random):
    level = levels.build(random, levels.CROWD, 2)
    goal = empty("Goal", level.goal)
    places = [(x, y, 0) for x in (-1.2, -0.4, 0.4, 1.2) for y in (-1, 0, 1)]
    crowd = [
        stand(preset(person(), "CHARACTER", goal, speed=random.uniform(1.3, 1.7)), level, at, random)
        for at in places
    ]
    judge(level, crowd, 25 + 1.5 * level.length / 1.3, 3)


def test_a_car_gets_through(random):
    level = levels.build(random, levels.CAR)
    body = stand(preset(car(), "VEHICLE", empty("Goal", level.goal)), level, (0, 0, 0), random)
    judge(level, [body], 30 + level.length / 5, 2.3)
