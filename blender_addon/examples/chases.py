"""People on foot: a climb and a chase, a crowd on a tower, and a square that empties."""

import math
from random import Random
from typing import Any

from .creatures import hiker, wolf
from .kit import Kit, behave, cue
from .models import STROLL, house, runner, tree
from .parts import Triple, ball, box, land, pillar

_RISE, _TREAD, _STEPS = 0.17, 0.32, 7
_TURN, _TOP = 18, 3.6  # The treads in one turn of the tower, and its height.


def _hillside(x: float, y: float) -> float:
    """Level round the head of the stairs, and falling away to the east."""
    if y < -0.1:  # A bank leads down to the yard.
        return 0
    east = max(x - 2.5, 0)
    return (
        _RISE * _STEPS
        - 0.55 * (1 - math.cos(min(east, 9) / 9 * math.pi))
        + 0.01 * east * (1 + math.sin(y / 2))
    )


def chase(kit: Kit) -> list[Any]:
    top = _RISE * _STEPS
    kit.model("Yard", box("Sand", (0, -10, -0.2), (60, 20, 0.4)))
    treads = (
        box("Rock", (0, -_TREAD * (_STEPS - n - 0.5), _RISE * (n + 1) / 2), (2.4, _TREAD, _RISE * (n + 1)))
        for n in range(_STEPS)
    )
    kit.model("Stairs", *treads)
    kit.model("Hill", land("Grass", (60, 24, 1), 60, lambda x, y: _hillside(x, y + 11.6)), at=(0, 11.6, 0))
    places = (-7, 6), (-3, 10), (2, 12), (8, 11), (13, 13), (19, 10), (25, 12), (-10, 11)
    kit.model("Trees", *(part for x, y in places for part in tree((x, y, _hillside(x, y)), 2)))
    man, beast = hiker(kit, (0, -4.2, 0)), wolf(kit, (-5.5, 1.6, top), -100)
    route = kit.collection("Route")
    mark = kit.add("Head of the Stairs", None, (0, 1, top), into=route).playbake.mark
    mark.frame, mark.look_at = 110, beast
    mark.clip = kit.clip(
        "Hiker Start", man, {arm: {1: 0, 6: 2.4, 16: 2.2, 24: 0} for arm in ("Arm.L", "Arm.R")}
    )
    feet = {"use_foot_planting": True, "smoothing": 0.15, "acceleration": 5, "turn_rate": 5}
    behave(man, "WALKER", control="ROUTE", route=route, speed=1.6, step_height=0.3, **feet)
    cue(man, 140, control="TARGET", target=kit.add("Escape", None, (26, 5, _hillside(26, 5))), speed=3.6)
    behave(beast, "WALKER", control="TARGET", target=man, look_at=man, frame_start=128, **feet)
    behave(beast, "WALKER", speed=3.7, reach=1.5, tilt=1)
    behave(kit.scene.camera, "CAMERA", target=man, mode="WATCH", smoothing=0.8)
    kit.animate(kit.scene.camera, {1: (6, -6, 1.6), 120: (5.5, -3.5, 2.6), 270: (15, -5, 2.6)})
    return [man, beast]


def tower(kit: Kit) -> list[Any]:
    def tread(number: int) -> Any:
        turn = math.tau * (number + 0.5) / _TURN
        at = 1.1 * math.cos(turn), 1.1 * math.sin(turn), _TOP * (number + 1) / _TURN - 0.03
        return box("Wood" if number % 2 else "Clay", at, (1.6, 0.7, 0.06), (0, 0, math.degrees(turn)))

    kit.model("Green", box("Grass", (0, 2, -0.2), (24, 28, 0.4)))
    kit.model(
        "Tower",
        pillar("Stone", (0, 0, 2.9), 0.6, 5.8),
        pillar("Red", (0, 0, 6.4), 3, 1.2, 0),
        *map(tread, range(_TURN)),
    )
    kit.model(
        "Bridge", *(box("Clay", (1.1, 0.3 + 0.28 * n, _TOP - 0.03), (1.3, 0.24, 0.06)) for n in range(16))
    )
    merlons = (box("Rock", (1.1 + x, 8.9, _TOP + 0.3), (0.6, 0.4, 0.6)) for x in (-1.9, -0.65, 0.65, 1.9))
    kit.model("Keep", box("Rock", (1.1, 6.9, _TOP / 2), (4.4, 4.4, _TOP)), *merlons)
    kit.model("Trees", *(part for at in ((-7, 6, 0), (-5, 11, 0), (-8, -1, 0)) for part in tree(at, 2)))
    goal, people = kit.add("Roof", None, (1.1, 7, _TOP)), list[Any]()
    for number, color in enumerate(("Blue", "Red", "Gold", "White")):
        one = runner(
            kit, color, (1.6 + number % 2, -2.2 - 0.9 * number, 0), like=people[0] if people else None
        )
        pace = {"speed": 2, "phase": number / 4, "personal_space": 0.8, "smoothing": 0.15}
        people.append(behave(one, "WALKER", control="TARGET", target=goal, **pace, **STROLL))
    return people


def panic(kit: Kit) -> list[Any]:
    kit.model("Square", box("Rock", (0, 0, -0.2), (44, 44, 0.4)))
    for place in (-12, 7, 0), (-6, 11, 0), (0, 12, 0), (6, 11, 0), (12, 7, 0):
        house(kit, place)
    shell = kit.model("Shell", ball("Dark", (0, 0, 0), (0.4,) * 3), at=(-26, 14, 12))
    well = kit.model(
        "Well", pillar("Stone", (0, 0, 0.4), 1.6, 0.8), pillar("Sea", (0, 0, 0.41), 1.2, 0.8), at=(0, 1, 0)
    )
    behave(shell, "THROW", launch="TIME", target=well, frame_start=12, hit_frame=55)
    behave(shell, "THROW", on_hit="VANISH", hide_before_start=True, trail_time=0.6, trail_width=0.2)
    kit.effect("EXPLOSION", 1.6, shell)
    random, people = Random(5), list[Any]()
    for number in range(12):
        turn, far = math.tau * number / 12 + random.uniform(-0.15, 0.15), random.uniform(5, 7)
        at: Triple = far * math.cos(turn), 1 + far * math.sin(turn), 0
        color = ("Blue", "Red", "Gold", "White", "Leaf")[number % 5]
        one = runner(kit, color, at, math.degrees(turn) + 90, people[0] if people else None)
        one.scale = (random.choice((0.7, 1, 1)),) * 3
        pace = {
            "speed": random.uniform(0.7, 1.1),
            "phase": random.random(),
            "seed": number,
            "personal_space": 0.7,
        }
        behave(one, "WALKER", control="TARGET", target=well, **pace, **STROLL)
        flight = {
            "control": "FLEE",
            "target": well,
            "speed": random.uniform(3, 4),
            "flee_distance": 14,
            "acceleration": 9,
        }
        cue(one, when="EVENT", event="HIT", source=shell, reaction_time=0.3, reaction_variation=0.6, **flight)
        people.append(one)
    behave(kit.scene.camera, "CAMERA", target=well, mode="WATCH", shake=math.radians(1.5))
    return [shell, *people]
