"""Ready scenes to play with, built from code."""

from collections.abc import Callable
from typing import Any, NamedTuple

import bpy

from . import chases, fights, roads, scenes, throws, walks, warship, worlds
from .kit import Kit, behave
from .parts import Triple

_DAY, _NIGHT = (0.25, 0.42, 0.7), (0.012, 0.016, 0.04)


class Example(NamedTuple):
    description: str
    build: Callable[[Kit], list[Any]]
    frames: int
    eye: Triple
    subject: Triple
    ground: str
    """The color of the land round it, or none in space."""
    in_demo: Triple = ()
    """Where it stands in the demo. One that directs the camera or the scene's time is left out."""


# fmt: off
EXAMPLES = {  # The menu stores each one's place in this order.
    "SALVO": Example(
        "A jet's missiles find their way through rocks to a dodging ship",
        scenes.salvo, 144, (19, -30, 9), (2.5, 20, -1.5), "", (-58, 20, 30),
    ),
    "PLANET": Example(
        "A rover drives round a small planet, under a moon in orbit",
        worlds.planet, 250, (6, -36, 9), (0, 0, 0), "", (2, 66, 20),
    ),
    "TURRET": Example(
        "A cannon tracks a tank and lobs shells at it",
        scenes.turret, 250, (13, -10, 8), (0, 6, 0.5), "Grass", (0, 0, 0),
    ),
    "THROW": Example(
        "A ball bounces off a wall, and an arrow hits a moving board",
        scenes.throw, 150, (-9, -17, 8), (-0.5, 0, 1.6), "Grass", (-13, -21, 0),
    ),
    "DUNGEON": Example(
        "Two cannons defend a maze against a wave of creeps",
        scenes.dungeon, 300, (0, -12, 12.5), (0, -0.3, 0), "Leaf", (10, -21, 0),
    ),
    "WARSHIP": Example(
        "Twin guns on a rolling ship down a salvo, and one missile gets through on frame 120",
        warship.warship, 160, (19, -17, 8.5), (-7, 1.5, 3.2), "Sea", (-36, 4, 0),
    ),
    "CROWD": Example(
        "Villagers find their way through a gate, and gather",
        walks.crowd, 250, (9, -14, 7), (0.5, 0.5, 0.6), "Grass", (34, -24, 0),
    ),
    "TAVERN": Example(
        "A man is at the table on frame 120, waits, and leaves",
        walks.tavern, 240, (1.5, -12.5, 6.5), (0, 0, 0.5), "Grass", (12, -34, 0),
    ),
    "JEEP": Example(
        "A jeep drives over dunes, on wheels that roll and steer",
        walks.jeep, 190, (0, -30, 10), (0, 0, 0), "Sand", (40, 38, 0),
    ),
    "STAIRS": Example(
        "A ball bounces down stairs, rolls and comes to rest",
        throws.stairs, 220, (3.5, -12, 4.6), (-0.6, 0, 1.2), "Grass", (-42, -22, 0),
    ),
    "CATAPULT": Example(
        "A catapult's stone topples a tower on frame 48",
        throws.catapult, 130, (-3, -26, 5), (1.5, 0, 3.2), "Grass", (34, -2, 0),
    ),
    "MOON": Example(
        "A runner goes round a cube, and jumps to its moon",
        worlds.moon, 190, (5, -23, 3), (4.2, 0, 0), "", (28, 70, 20),
    ),
    "DOGFIGHT": Example(
        "A jet chases another through a canyon and downs it, and one camera covers it all",
        fights.dogfight, 180, (0, -260, 60), (0, 0, 0), "Sea",
    ),
    "DUEL": Example(
        "Two tanks trade near misses, until one is destroyed on frame 110",
        fights.duel, 170, (1, -20, 5.5), (0, 2, 1.8), "Grass",
    ),
    "SLOW_MOTION": Example(
        "A salvo hits at a tenth of its speed, while the camera goes round in real time",
        fights.slow_motion, 170, (-4, -25, 6), (-3, 0, 6), "Sea",
    ),
    "PANIC": Example(
        "A shell lands in a square, and the crowd scatters",
        chases.panic, 150, (2, -19, 8), (0, 0, 0), "Grass",
    ),
    "CATCH": Example(
        "A runner throws a ball right round a planet, catches it, and throws it again",
        worlds.catch, 350, (26, 0, 1), (0, 0, 0), "",
    ),
    "TOWER": Example(
        "Four people climb a winding stair, and cross a plank bridge",
        chases.tower, 280, (16, -5, 6.5), (0.5, 2, 2.5), "Grass",
    ),
    "CHASE": Example(
        "A hiker climbs stairs on planted feet, sees a wolf, and runs for it",
        chases.chase, 270, (6, -6, 1.6), (0, -3, 1), "Grass",
    ),
    "RACE": Example(
        "Two cars on springs cross rough ground, lean through a bend, and jump a ramp",
        roads.race, 230, (10, 5, 3), (0, 0, 1), "Sand",
    ),
    "CROSSING": Example(
        "Cars and people share a crossing, and nobody is touched",
        roads.crossing, 350, (10, -24, 11), (0, -2, 0), "Grass",
    ),
}
# fmt: on


def title(name: str) -> str:
    return name.replace("_", " ").title()


def build(name: str, scene: Any) -> None:
    """Fills an empty scene with one example, and selects what is worth looking at first."""
    example, kit = EXAMPLES[name], Kit(scene, title(name))
    scene.frame_end = example.frames
    kit.film(example.eye, example.subject, _DAY if example.ground else _NIGHT)
    stars = example.build(kit)
    kit.surround(example.ground)
    view_layer = scene.view_layers[0]
    view_layer.update()
    for obj in view_layer.objects:
        obj.select_set(obj in stars, view_layer=view_layer)
    view_layer.objects.active = stars[0]


def demo(scene: Any) -> None:
    """Fills an empty scene with the examples that can stand side by side."""
    for name, example in EXAMPLES.items():
        if example.in_demo:
            example.build(Kit(scene, title(name), example.in_demo))
    (stage := Kit(scene, "Stage")).surround("Sea")
    stage.film((2, -112, 60), (-4, 8, 8), _DAY, lens=32)
    chase = stage.add("Chase Camera", bpy.data.cameras.new("Chase Camera"), (2, -112, 60))
    behave(chase, "CAMERA", target=scene.objects["Missile"], offset=(0, -14, 4))
