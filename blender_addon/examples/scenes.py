"""The example scenes. Each builds its models and behaviors, and returns the objects to select."""

import math
from itertools import product
from random import Random
from typing import Any

from .kit import Kit, behave
from .models import cannon, rocket, tree
from .parts import ball, box, cone, pillar


def salvo(kit: Kit) -> list[Any]:
    wings = (box("Blue", (side * 1.7, -0.8, 0), (3.4, 1.6, 0.12), (0, 0, side * -25)) for side in (-1, 1))
    hull = cone("White", (0, 0, 0), (1.2, 5, 1), 0.6), cone("White", (0, 3.3, 0), (0.72, 1.6, 0.6))
    jet = kit.model(
        "Jet",
        *hull,
        *wings,
        box("Blue", (0, -2, 0.8), (0.1, 1, 1.4), (20, 0, 0)),
        ball("Dark", (0, 1.2, 0.4), (0.6, 1.6, 0.6)),
    )
    kit.animate(jet, {1: (0, -16, 0), 145: (0, 4, 1)}, "LINEAR")
    engines = (cone("Flame", (side * 2, -4.4, 0), (1, 1.6, 1), 0, (0, 0, 180)) for side in (-1, 1))
    pods = (cone("Steel", (side * 2, -1.2, 0), (1.5, 5, 1.5), 0.7) for side in (-1, 1))
    ship = kit.model(
        "Ship",
        cone("Steel", (0, 1, 0), (3.6, 9, 2), 0.25),
        box("Red", (0, -1, 1.1), (1.3, 2.4, 0.9)),
        *pods,
        *engines,
        degrees=(0, 0, 65),
    )
    kit.animate(ship, {1: (30, 52, -4), 40: (27, 53, -5), 75: (21, 56, 4), 145: (15, 59, 7)})
    ship.scale = (1.7,) * 3
    random, rocks = Random(4), kit.collection("Rocks")
    for number in range(22):
        at = random.uniform(-24, 16), random.uniform(14, 42), random.uniform(-16, 12)
        size = random.uniform(1.5, 4.5)
        shape = ball(
            "Stone", (0, 0, 0), [size * random.uniform(0.75, 1.2) for _ in "xyz"], rough=0.14, seed=number
        )
        kit.model("Rock", shape, at=at, into=rocks)
    pylons = kit.collection("Pylons")
    for side, out in product((-1, 1), (2, 3)):
        kit.add("Pylon", None, (side * out, 0, -0.9), (-12 * out + 24, 0, -side * 9 * out), jet, pylons)
    rockets = kit.model("Rocket", *rocket(2), at=(0, 1, -1), parent=jet)
    behave(rockets, "MISSILE", frame_start=8, hit_frame=62, weave=0.9, variation=0.4, trail_width=0.26)
    behave(rockets, "MISSILE", count=12, launchers=pylons, interval=0.19, spread=1.3, hit_span=2, scatter=1.6)
    missile = kit.model("Missile", *rocket(3), at=(0, 0, -1.4), degrees=(-15, 0, 0), parent=jet)
    route = kit.collection("Route")
    kit.add("Mark", None, (13, 10, 1), into=route).playbake.mark.frame = 74
    behave(
        missile,
        "MISSILE",
        frame_start=52,
        hit_frame=97,
        ignition=0.3,
        trail_width=0.4,
        route=route,
        max_acceleration=400,
    )
    for obj, length in (rockets, 1.5), (missile, 3):
        behave(obj, "MISSILE", target=ship, launch_speed=24, clearance=0.6, trail_time=2.4)
        kit.effect("EXPLOSION", length, obj)
    return [rockets, missile]


def turret(kit: Kit) -> list[Any]:
    kit.model("Ground", pillar("Grass", (0, 6, -0.25), 36, 0.5))
    kit.model(
        "Trees",
        *(part for at in ((-9, 3, 0), (-11, 6, 0), (9, 17, 0), (11, 2, 0), (-4, 19, 0)) for part in tree(at)),
    )
    kit.model(
        "Tower",
        pillar("Stone", (0, 0, 2), 2, 4, 0.85),
        pillar("Red", (0, 0, 4.8), 2.5, 1.6, 0),
        at=(0.5, 7.5, 0),
    )
    tracks = (box("Dark", (0, side * 0.7, 0.25), (2.3, 0.4, 0.5)) for side in (-1, 1))
    top = (
        pillar("Red", (0, 0, 1.05), 1, 0.5, 0.8),
        cone("Steel", (0.9, 0, 1.1), (0.16, 1.2, 0.16), 1, (0, 0, -90)),
    )
    tank = kit.model("Tank", *tracks, box("Red", (0, 0, 0.55), (2, 1.3, 0.5)), *top)
    kit.animate(tank, {1: (-10, 12, 0), 250: (10, 12, 0)}, "LINEAR")
    shell = kit.model("Shell", ball("Dark", (0, 0, 0), (0.36,) * 3), at=(-1.6, -0.6, 0.18))
    behave(shell, "THROW", speed=12.5, on_hit="VANISH")
    base, barrel = cannon(kit, (0, 0, 0))
    kit.effect("EXPLOSION", 0.6, shell)
    kit.effect("FLASH", 2, base)
    return [
        behave(
            base,
            "TURRET",
            target=tank,
            barrel=barrel,
            ammo=shell,
            range=16,
            fov=math.radians(80),
            fire_rate=2.5,
        )
    ]


def throw(kit: Kit) -> list[Any]:
    kit.model("Court", box("Sand", (0, 0, -0.2), (22, 12, 0.4)))
    kit.model(
        "Wall",
        box("White", (0, 0, 2.5), (0.4, 9, 5)),
        box("Blue", (0, 0, 5.1), (0.6, 9.2, 0.2)),
        at=(6, 0, 0),
    )
    bouncer = kit.model("Ball", ball("Red", (0, 0, 0), (0.7,) * 3, 3), at=(-7, -2, 1.5))
    behave(
        bouncer,
        "THROW",
        velocity=(10, 0.5, 7),
        collision_shape="SPHERE",
        radius=0.35,
        bounces=6,
        restitution=0.65,
        spin=(0, 6, 0),
    )
    rings = (
        cone(color, (-0.02 * n, 0, 0), (1.8 - 0.55 * n, 0.15, 1.8 - 0.55 * n), 1, (0, 0, 90))
        for n, color in enumerate(("Blue", "Red", "Gold"))
    )
    board = kit.model("Board", *rings)
    kit.animate(board, {1: (5.5, 3.4, 2), 70: (5.5, 0.8, 3.4), 120: (5.5, 3, 2.5)})
    shaft = cone("Wood", (0, 0, 0), (0.06, 1.5, 0.06), 1), cone("Steel", (0, 0.85, 0), (0.16, 0.25, 0.16))
    arrow = kit.model(
        "Arrow", *shaft, box("Red", (0, -0.6, 0), (0.02, 0.3, 0.28)), at=(-8, 2.5, 1.5), degrees=(28, 0, -90)
    )
    return [
        bouncer,
        behave(arrow, "THROW", launch="TIME", target=board, frame_start=20, hit_frame=49, facing="VELOCITY"),
    ]


_MAZE = """
###############
S....#.....#..G
####.#.#T#.#.##
#....#.#.#.#..#
#.##T#.#.#.##.#
#......#.W....#
###############
"""


def dungeon(kit: Kit, count: int = 8) -> list[Any]:
    cells = {(x - 7, 3 - y, 0): mark for y, row in enumerate(_MAZE.split()) for x, mark in enumerate(row)}
    kit.model("Floor", box("Sand", (0, 0, -0.15), (15, 7, 0.3)))
    kit.model(
        "Walls",
        *(box("Stone", (x, y, 0.3), (0.98, 0.98, 0.6)) for (x, y, _), mark in cells.items() if mark in "#T"),
    )
    kit.model("Gates", *(box("Wood", (x, 2, 0.1), (0.9, 1.4, 1)) for x in (-8, 8)))
    places = {mark: [at for at in cells if cells[at] == mark] for mark in "SGTW"}
    kit.model("Door", box("Wood", (0, 0, 0.3), (0.3, 0.96, 0.6)), at=places["W"][0]).playbake.health = 4
    chest = kit.model(
        "Chest",
        box("Gold", (0, 0, 0.25), (0.55, 0.75, 0.5)),
        box("Wood", (0, 0, 0.35), (0.58, 0.78, 0.06)),
        at=places["G"][0],
    )
    eyes = (ball("White", (side * 0.13, 0.25, 0.68), (0.17,) * 3) for side in (-1, 1))
    model = kit.mesh("Creep", ball("Red", (0, 0, 0.5), (0.62, 0.62, 1)), *eyes)
    creeps = kit.collection("Creeps")
    for number in range(count):
        creep = kit.add("Creep", model, places["S"][0], (0, 0, -90), into=creeps)
        settings = {
            "frame_start": 1 + 10 * number,
            "hide_before_start": True,
            "use_turning": True,
            "on_arrive": "VANISH",
        }
        behave(creep, "GRID", control="CHASE", target=chest, move_time=0.2, health=3, **settings)
    dart = kit.model("Dart", *rocket(0.4), at=(0, 0, -2))
    dart.hide_render = True
    behave(
        dart,
        "MISSILE",
        guidance="PURSUIT",
        speed=12,
        max_acceleration=300,
        lifetime=1,
    )
    kit.effect("DUST", 0.25, dart)
    guns = []
    for x, y, _ in places["T"]:
        kit.model("Plinth", pillar("Stone", (0, 0, 0.9), 0.8, 0.6), at=(x, y, 0))
        base, barrel = cannon(kit, (x, y, 1.2), 0.55)
        guns.append(
            behave(
                base,
                "TURRET",
                target_collection=creeps,
                barrel=barrel,
                ammo=dart,
                range=4,
                fov=math.tau,
                aim_rate=14,
            )
        )
    return [creeps.objects[0], *guns]
