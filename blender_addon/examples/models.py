"""Models that several examples have."""

import math
from itertools import product
from typing import Any

from .kit import Kit
from .parts import Part, Triple, ball, box, cone, pillar

STROLL = {"use_pathfinding": True, "acceleration": 4, "turn_rate": 6}
_LEG, _SWING, _CYCLE = 0.75, math.radians(32), 20  # A leg's length, how far it swings, and a cycle's frames.


def rocket(size: float) -> list[Part]:
    def scaled(*values: float) -> list[float]:
        return [value * size for value in values]

    return [
        cone("White", (0, 0, 0), scaled(0.18, 0.8, 0.18), 1),
        cone("Red", scaled(0, 0.55, 0), scaled(0.18, 0.3, 0.18)),
        *(box("Red", scaled(0, -0.3, 0), scaled(0.46, 0.2, 0.02), (0, roll, 0)) for roll in (45, -45)),
    ]


def tree(at: Triple = (0, 0, 0), size: float = 1) -> list[Part]:
    x, y, z = at
    return [
        pillar("Wood", (x, y, z + 0.2 * size), 0.25 * size, size),
        *(
            pillar("Leaf", (x, y, z + (1.2 + n * 0.6) * size), (1.4 - n * 0.4) * size, 1.3 * size, 0)
            for n in (0, 1)
        ),
    ]


def house(kit: Kit, at: Triple) -> Any:
    walls = box("White", (0, 0, 1.2), (3.4, 3, 2.4)), box("Wood", (0, -1.5, 0.9), (0.9, 0.1, 1.8))
    return kit.model("House", *walls, box("Red", (0, 0, 2.4), (3.8, 2.2, 2.2), (45, 0, 0)), at=at)


def car(kit: Kit, color: str, at: Triple, heading: float = 0, name: str = "") -> tuple[Any, Any]:
    """Returns a jeep's body, and the collection of its wheels."""
    shapes = (
        box(color, (0, 0, 0.75), (1.4, 3, 0.55)),
        box("Dark", (0, -0.3, 1.25), (1.25, 1.5, 0.5)),
        box("White", (0, -0.35, 1.54), (1.35, 1.7, 0.08)),
        *(ball("Star", (x, 1.5, 0.82), (0.22, 0.08, 0.22)) for x in (-0.45, 0.45)),
    )
    body = kit.model(name or f"{color} Car", *shapes, at=at, degrees=(0, 0, heading))
    spoke, wheels = box("White", (0, 0, 0), (0.32, 0.5, 0.14)), kit.collection("Wheels")
    tire = kit.mesh("Wheel", cone("Dark", (0, 0, 0), (0.84, 0.3, 0.84), 1, (0, 0, 90)), spoke)
    for hub in product((-0.78, 0.78), (-1, 1), [0.42]):
        kit.add("Wheel", tire, hub, parent=body, into=wheels)
    return body, wheels


def cannon(kit: Kit, at: Triple, size: float = 1) -> tuple[Any, Any]:
    cheeks = (box("Steel", (side * 0.4, 0, 0.6), (0.14, 0.7, 0.7)) for side in (-1, 1))
    base = kit.model("Cannon", pillar("Blue", (0, 0, 0.15), 1.4, 0.3, 0.85), *cheeks, at=at)
    tube = (
        cone("Dark", (0, 0.5, 0), (0.55, 1.7, 0.55), 0.7),
        cone("Gold", (0, 1.35, 0), (0.48, 0.14, 0.48), 1),
    )
    base.scale = (size,) * 3
    return base, kit.model("Barrel", *tube, at=(0, 0, 0.75), parent=base)


def runner(kit: Kit, color: str, at: Triple, heading: float = 0, like: Any = None) -> Any:
    """A rigged figure 1.7 tall that faces +Y, with a stride and clips: its own, or another's `like` it."""
    limbs = {
        f"{limb}.{side}": (x * out, 0, z)
        for limb, out, z in (("Leg", 0.12, _LEG), ("Arm", 0.31, 1.3))
        for side, x in (("L", -1), ("R", 1))
    }
    bones: dict[str, tuple[Triple, Triple, str]] = {"Body": ((0, 0, _LEG), (0, 0, 1.7), "")}
    bones |= {limb: (top, (top[0], 0, top[2] - _LEG), "Body") for limb, top in limbs.items()}
    parts = {
        "Body": [
            box(color, (0, 0, 1.05), (0.46, 0.28, 0.64)),
            ball("Skin", (0, 0, 1.54), (0.34,) * 3),
            pillar("Wood", (0, 0, 1.68), 0.46, 0.12, 0.4),
        ]
    }
    for limb, (x, _, z) in limbs.items():
        leg = [box("Dark", (x, 0, z / 2), (0.17, 0.18, z)), box("Wood", (x, 0.05, 0.05), (0.19, 0.3, 0.1))]
        parts[limb] = leg if z == _LEG else [box(color, (x, 0, z - 0.25), (0.13, 0.14, 0.58))]
    rig = kit.rig("Runner", bones, parts, at=at, degrees=(0, 0, heading))
    walker = rig.playbake.walker
    walker.stride = 4 * _LEG * math.sin(_SWING)
    if like:
        walker.cycle, walker.idle_clip = like.playbake.walker.cycle, like.playbake.walker.idle_clip
    else:
        walker.cycle = kit.clip("Walk", rig, _swings(_SWING, _CYCLE))
        walker.idle_clip = kit.clip("Idle", rig, _swings(0.04, 3 * _CYCLE))
    return rig


def _swings(angle: float, frames: int) -> dict[str, dict[int, float]]:
    ways = {"Leg.L": 1, "Leg.R": -1, "Arm.L": -1, "Arm.R": 1}
    return {
        limb: {1: angle * way, 1 + frames // 2: -angle * way, 1 + frames: angle * way}
        for limb, way in ways.items()
    }
