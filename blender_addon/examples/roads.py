"""Cars on springs, and traffic at a crossing."""

import math
from itertools import product
from random import Random
from typing import Any

from .kit import Kit, behave
from .models import car, house, runner, tree
from .parts import ball, box, land

_SPRUNG = {"tilt": 1, "turn_radius": 5, "turn_rate": 2.5, "suspension": 0.14, "use_solid": True}


def _bumps(x: float, y: float) -> float:
    return 0.09 * (math.sin(0.9 * x + 0.5 * y) + math.sin(1.1 * y)) * min(max((24 - x) / 8, 0), 1)


def race(kit: Kit) -> list[Any]:
    kit.model("Land", land("Sand", (150, 90, 1), 130, lambda x, y: _bumps(x + 50, y + 25)), at=(50, 25, 0))
    stripes = (box("Red" if n % 2 else "White", (0, n * 1.5, 0), (6.4, 1.5, 0.2)) for n in range(-3, 4))
    kit.model("Ramp", *stripes, at=(44, 36, 0.6), degrees=(0, -14, 0))
    random = Random(2)
    places = ((random.uniform(-20, 120), random.uniform(45, 66), 0) for _ in range(30))
    kit.model("Trees", *(part for at in places for part in tree(at, random.uniform(2, 3.5))))
    rocks = ((-7, 12, 0), (-6, 24, 0), (2, 38, 0), (14, 44, 0), (9, 14, 0), (60, 43, 0))
    kit.model("Rocks", *(ball("Clay", at, (2.4, 2, 1.8), rough=0.16, seed=n) for n, at in enumerate(rocks)))
    racers = []
    for color, lane, speed in ("Red", 1.7, 16), ("Blue", -1.7, 15):
        racer, wheels = car(kit, color, (lane, 0, _bumps(lane, 0)))
        turns = (math.pi / 8 * n for n in range(5))
        bend = [(22 - (22 - lane) * math.cos(each), 14 + (22 - lane) * math.sin(each), 0) for each in turns]
        route = kit.collection(f"{color} Route")
        kit.curve(f"{color} Line", [(lane, 0, 0), *bend, (40, 36 - lane, 0), (90, 36 - lane, 0)], route)
        drive = {"speed": speed, "acceleration": 10, "lean": math.radians(5), "step_height": 0.42, **_SPRUNG}
        racers.append(behave(racer, "WALKER", control="ROUTE", route=route, wheels=wheels, **drive))
    behave(
        kit.scene.camera,
        "CAMERA",
        target=racers[1],
        offset=(7, 6, 1.6),
        subjects=kit.group("Racers", *racers),
    )
    return racers


def crossing(kit: Kit) -> list[Any]:
    kit.model("Road", box("Steel", (0, 0, -0.2), (110, 110, 0.4)))
    corners = list(product((-1, 1), repeat=2))
    kit.model("Pavements", *(box("Rock", (29.5 * x, 29.5 * y, 0.02), (51, 51, 0.04)) for x, y in corners))
    stripes = [box("White", (x * 0.9, -6.5, 0), (0.45, 3, 0.004)) for x in range(-4, 5)]
    kit.model(
        "Zebra",
        *stripes,
        *(box("White", (0, y * 4, 0), (0.15, 2, 0.004)) for y in range(-12, 13) if abs(y) > 2),
    )
    for place in (-11, 11, 0), (-16, 11, 0), (11, 11, 0), (16, 11, 0), (-11, 16, 0), (11, 17, 0):
        house(kit, place)
    cars = []
    for color, heading, far in ("Gold", 0, 26), ("Red", 180, 32), ("Blue", 90, 24):
        turn = complex(math.cos(math.radians(heading)), math.sin(math.radians(heading)))
        start, end = (turn * complex(1.9, y) for y in (-far, 36))
        one, wheels = car(kit, color, (start.real, start.imag, 0), heading)
        goal = kit.add(f"{color} Goal", None, (end.real, end.imag, 0))
        cars.append(
            behave(
                one,
                "WALKER",
                control="TARGET",
                target=goal,
                wheels=wheels,
                speed=8,
                acceleration=5,
                reach=2,
                **_SPRUNG,
            )
        )
    random, people = Random(1), list[Any]()
    for number in range(10):
        side = 1 if number % 2 else -1
        at = side * (5.5 + 0.7 * number), -6.5 + side * random.uniform(0.5, 1.4), 0.04
        one = runner(
            kit, ("Blue", "Red", "White", "Leaf")[number % 4], at, 90 * side, people[0] if people else None
        )
        goal = kit.add("Goal", None, (-side * (10.5 - 0.5 * number), at[1], 0.04))
        pace = {
            "speed": random.uniform(1.4, 1.9),
            "phase": random.random(),
            "personal_space": 0.8,
            "use_solid": True,
        }
        people.append(
            behave(one, "WALKER", control="TARGET", target=goal, **pace, acceleration=4, turn_rate=6)
        )
    return [*cars, *people]
