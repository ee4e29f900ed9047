"""Walkers that find their way: a crowd, a man on his marks, and a jeep."""

import math
from itertools import product
from random import Random
from typing import Any

from .kit import Kit, behave
from .models import STROLL, car, house, runner, tree
from .parts import ball, box, land, pillar


def crowd(kit: Kit) -> list[Any]:
    kit.model("Green", box("Grass", (0, 0, -0.2), (26, 22, 0.4)))
    walls = (box("Rock", (0, side * 5.9, 0.8), (0.5, 10.2, 1.6)) for side in (-1, 1))
    posts = (box("Stone", (0, side * 1.05, 1.3), (0.8, 0.5, 2.6)) for side in (-1, 1))
    kit.model("Wall", *walls, *posts, box("Red", (0, 0, 2.75), (1.2, 3.2, 0.3)))
    for place in (5, 7, 0), (10, 5, 0), (-7, 8, 0):
        house(kit, place)
    kit.model("Trees", *(part for at in ((-11, 5, 0), (-3, 9, 0), (11, 0, 0)) for part in tree(at, 1.7)))
    goal, random, people = kit.add("Square", None, (6, -0.5, 0)), Random(3), list[Any]()
    for number, (x, y) in enumerate(product((-3.5, -5.5, -7.5), range(-3, 5, 2))):
        at = x + random.uniform(-0.5, 0.5), y + random.uniform(-0.5, 0.5), 0
        one = runner(
            kit, ("Blue", "Red", "Gold", "White", "Leaf")[number % 5], at, -90, people[0] if people else None
        )
        pace = {"speed": random.uniform(1.6, 2.1), "phase": random.random(), "personal_space": 0.8}
        people.append(behave(one, "WALKER", control="TARGET", target=goal, **pace, **STROLL))
    return people


def tavern(kit: Kit) -> list[Any]:
    boards = (box("Wood" if x % 2 else "Clay", (x - 0.5, 0, -0.2), (1, 8, 0.4)) for x in range(-5, 7))
    kit.model("Floor", *boards)
    walls = (
        box("White", (0, 4.1, 1.5), (12.4, 0.2, 3)),
        *(box("White", (x, 1.2, 1.5), (0.2, 5.6, 3)) for x in (-6.1, 6.1)),
    )
    kit.model("Walls", *walls, *(box("Wood", (x, 3.95, 1.5), (0.25, 0.15, 3)) for x in range(-6, 7, 3)))
    kit.model(
        "Bar",
        box("Blue", (0, 0, 0.5), (0.7, 4, 1)),
        box("Wood", (0, 0, 1.05), (0.9, 4.2, 0.1)),
        at=(-2, -1.2, 0),
    )
    for at in (2.2, 2.6, 0), (1.4, -1, 0):
        mug = pillar("Gold", (0.2, 0, 0.92), 0.14, 0.2)
        kit.model(
            "Table", pillar("Dark", (0, 0, 0.4), 0.2, 0.8), pillar("Red", (0, 0, 0.8), 1.4, 0.06), mug, at=at
        )
    route = kit.collection("Route")
    table = kit.add("1 Table", None, (2.2, 1.3, 0), into=route).playbake.mark
    table.frame, table.wait, table.use_facing = 120, 1.5, True
    kit.add("2 Door", None, (5.6, -3, 0), into=route)
    man = runner(kit, "Blue", (-5, -2.8, 0), -90)
    return [behave(man, "WALKER", control="ROUTE", route=route, speed=3, **STROLL)]


def _dunes(x: float, y: float) -> float:
    rim = min(1, (20 - max(abs(x), abs(y))) / 5)
    return rim * (1.1 + 0.7 * math.sin(x / 2.4 + math.sin(y / 5)) + 0.4 * math.cos(y / 2.7 + x / 6)) - 0.45


def jeep(kit: Kit) -> list[Any]:
    kit.model("Dunes", land("Sand", (40, 40, 1), 64, _dunes))
    for number, (x, y) in enumerate(((-3, 3), (6, 7), (9, -2), (-12, 6))):
        kit.model(
            "Rock", ball("Clay", (0, 0, 0.3), (2.2, 1.8, 2), rough=0.16, seed=number), at=(x, y, _dunes(x, y))
        )
    body, wheels = car(kit, "Red", (-13, -5, _dunes(-13, -5)), -90, "Jeep")
    route = kit.collection("Route")
    for number, (x, y) in enumerate(((-2, -4), (4, 2), (13, 4)), 1):
        kit.add(f"Mark {number}", None, (x, y, _dunes(x, y)), into=route)
    drive = {"speed": 5, "acceleration": 4, "turn_radius": 4, "tilt": 1, "smoothing": 0.1, "reach": 1.5}
    return [behave(body, "WALKER", control="ROUTE", route=route, wheels=wheels, **drive)]
