"""Walks round planets."""

import math
from random import Random
from typing import Any

from mathutils import Euler, Vector

from .kit import Kit, behave, cue
from .models import runner, tree
from .parts import ball, box, cone


def planet(kit: Kit) -> list[Any]:
    world = kit.model("Planet", ball("Grass", (0, 0, 0), (12, 12, 12), 3, 0.02))
    random, shape = Random(2), kit.mesh("Tree", *tree())
    for _ in range(40):
        up = Vector([random.gauss(0, 1) for _ in "xyz"]).normalized()
        if abs(up.y) > 0.4:  # They leave a road all the way round.
            kit.add("Tree", shape, (up * 5.9)[:], parent=world).rotation_euler = up.to_track_quat(
                "Z", "Y"
            ).to_euler()
    wheels = (
        cone("Dark", (x * 0.5, y * 0.45, 0.25), (0.5, 0.2, 0.5), 1, (0, 0, 90))
        for x in (-1, 1)
        for y in (-1, 1)
    )
    body = (
        box("White", (0, 0, 0.55), (0.85, 1.4, 0.45)),
        box("Red", (0, 0.15, 0.95), (0.65, 0.7, 0.35)),
        box("Dark", (0, 0.48, 0.97), (0.55, 0.08, 0.22)),
    )
    rover = behave(
        kit.model("Rover", *wheels, *body, at=(0, 0, 7.5), degrees=(0, 0, -90)),
        "WALKER",
        planet=world,
        speed=4,
    )
    moon = kit.model(
        "Moon", ball("Sand", (0, 0, 0), (1.3,) * 3, rough=0.06), at=(-9.5, 0, 0), degrees=(50, 0, 0)
    )
    return [rover, behave(moon, "THROW", launch="ORBIT", planet=world, lifetime=60)]


def moon(kit: Kit) -> list[Any]:
    planets = kit.collection("Planets")
    cube = kit.model("Cube", box("Grass", (0, 0, 0), (6, 6, 6)), into=planets)
    cube.playbake.gravity_shape, shape = "SURFACE", kit.mesh("Tree", *tree())
    for turn, side in enumerate((-2, 2, -2, 1.6)):
        spot = Vector((side, 0.2, 3))
        spot.rotate(Euler((0, turn * math.pi / 2, 0)))
        kit.add("Tree", shape, spot[:], (0, 90 * turn, 0), parent=cube)
    kit.model("Moon", ball("White", (0, 0, 0), (4.4,) * 3, 3, 0.012), at=(10.5, 0, 0.5), into=planets)
    route = kit.collection("Route")
    places = (-3, -1.2, 0), (0, -1.2, -3), (3, -1.2, 0), (8.45, -0.8, 0.3), (10.5, -0.8, 2.55)
    marks = [kit.add(f"Mark {number}", None, at, into=route) for number, at in enumerate(places, 1)]
    marks[3].playbake.mark.use_jump = True
    man = runner(kit, "Blue", (1.5, -1.2, 3), 90)
    return [
        behave(man, "WALKER", planet_collection=planets, control="ROUTE", route=route, speed=3.6, turn_rate=8)
    ]


def catch(kit: Kit) -> list[Any]:
    world = kit.model("Planet", ball("Grass", (0, 0, 0), (8, 8, 8), 4))
    man = behave(runner(kit, "Blue", (0, 0, 4)), "WALKER", speed=1.5, planet=world)
    toy = kit.model("Ball", ball("Red", (0, 0, 0), (0.4,) * 3), at=(0.6, 0.1, 1.3), parent=man)
    behave(
        toy,
        "THROW",
        launch="TIME",
        planet=world,
        target=man,
        subtarget="Arm.R",
        laps=1,
        frame_start=20,
        flight_time=6.5,
    )
    behave(toy, "THROW", trail_time=1, trail_width=0.1)
    cue(toy, 190)
    return [toy, man]
