"""Throws that finish: a ball that comes to rest, and a stone that knocks a tower down."""

import math
from itertools import product
from typing import Any

from .kit import Kit, behave
from .models import tree
from .parts import ball, box, cone, pillar


def stairs(kit: Kit) -> list[Any]:
    steps = (
        box("Rock", (-0.225 * n - 3.8, 0, 0.13 + 0.26 * n), (7.6 - 0.45 * n, 3.2, 0.26)) for n in range(9)
    )
    kit.model(
        "Stairs",
        *steps,
        box("Blue", (-4, 1.75, 1.6), (8, 0.3, 3.2)),
        box("Blue", (-7.8, 0, 1.6), (0.4, 3.2, 3.2)),
    )
    tiles = (
        box("Sand" if (x + y) % 2 else "Clay", (2 * x - 1, 2 * y, -0.1), (2, 2, 0.2))
        for x, y in product(range(-6, 8), range(-4, 6))
    )
    kit.model("Yard", *tiles)
    kit.model(
        "Planter",
        box("Stone", (0, 0, 0.35), (0.9, 5, 0.7)),
        *tree((0, 1.6, 0.7)),
        at=(5.4, 0.6, 0),
        degrees=(0, 0, -14),
    )
    bands = (
        cone(color, (0, 0, 0), (0.61, 0.1, 0.61), 1, turn)
        for color, turn in (("White", (0, 0, 0)), ("Gold", (0, 0, 90)))
    )
    thrown = kit.model("Ball", ball("Red", (0, 0, 0), (0.6,) * 3, 3), *bands, at=(-5.6, 0.3, 3.5))
    return [
        behave(
            thrown,
            "THROW",
            velocity=(1.9, -0.15, 1),
            on_hit="ROLL",
            bounces=9,
            restitution=0.62,
            friction=0.08,
        )
    ]


def catapult(kit: Kit) -> list[Any]:
    kit.rigid(kit.model("Field", box("Grass", (0, 0, 0), (38, 22, 1)), at=(6, 4, -0.5)), "PASSIVE")
    kit.model("Trees", *(part for x in range(-11, 25, 4) for part in tree((x, 9 + x * 7 % 5, 0), 2)))
    block, blocks = kit.mesh("Block", box("Rock", (0, 0, 0), (1.7, 0.54, 0.6))), kit.collection("Tower")
    for level, side in product(range(10), (-1, 1)):
        at = (9, side * 0.58) if level % 2 else (9 + side * 0.58, 0)
        kit.rigid(
            kit.add("Block", block, (*at, 0.3 + 0.6 * level), (0, 0, 90 - 90 * (level % 2)), into=blocks)
        )
    kit.rigid(kit.model("Roof", pillar("Red", (0, 0, 0), 2.4, 1.6, 0), at=(9, 0, 6.8)), shape="CONVEX_HULL")
    wheels = (cone("Dark", (x, y, 0.45), (0.9, 0.2, 0.9), 1) for x, y in product((-1.2, 1.2), (-0.9, 0.9)))
    posts = (box("Wood", (0.55, y, 1.3), (0.25, 0.2, 1.6)) for y in (-0.6, 0.6))
    frame = box("Wood", (0, 0, 0.5), (3.4, 1.5, 0.25)), box("Wood", (0.55, 0, 2), (0.25, 1.4, 0.25))
    base = kit.model("Catapult", *frame, *posts, *wheels, at=(-8, 0, 0))
    beam = box("Wood", (-1.4, 0, 0), (3, 0.22, 0.2)), pillar("Steel", (-2.7, 0, 0.15), 0.8, 0.2, 1.2)
    arm = kit.model("Arm", *beam, at=(0.4, 0, 0.8), parent=base)
    swing = {1: 14, 14: 4, 20: 60, 22: 86, 26: 76, 31: 84}
    kit.key(arm, "rotation_euler", {frame: (0, math.radians(angle), 0) for frame, angle in swing.items()})
    stone = kit.model(
        "Stone", ball("Stone", (0, 0, 0), (0.9,) * 3, rough=0.08), at=(-2.7, 0, 0.65), parent=arm
    )
    aim = {"launch": "TIME", "target": blocks.objects[12], "frame_start": 20, "hit_frame": 48}
    kit.effect("DUST", 0.9, behave(stone, "THROW", on_hit="RIGID_BODY", mass=8, turns=1, **aim))
    return [stone]
