"""Ready scenes to play with, built from code."""

from collections.abc import Callable
from typing import Any, NamedTuple

from . import scenes, throws, worlds
from .kit import Kit, Triple

_DAY, _NIGHT = (0.25, 0.42, 0.7), (0.012, 0.016, 0.04)


class Example(NamedTuple):
    description: str
    build: Callable[[Kit], list[Any]]
    frames: int
    eye: Triple
    subject: Triple
    sky: Triple
    in_demo: Triple
    """Where it stands in the demo."""


EXAMPLES = {
    "SALVO": Example(
        "A jet's missiles find their way through rocks to a dodging ship",
        scenes.salvo,
        144,
        (19, -30, 9),
        (2.5, 20, -1.5),
        _NIGHT,
        (-58, 0, 14),
    ),
    "PLANET": Example(
        "A rover drives round a small planet, under a moon in orbit",
        worlds.planet,
        250,
        (6, -36, 9),
        (0, 0, 0),
        _NIGHT,
        (12, 46, 12),
    ),
    "TURRET": Example(
        "A cannon tracks a tank and lobs shells at it",
        scenes.turret,
        250,
        (13, -10, 8),
        (0, 6, 0.5),
        _DAY,
        (0, 0, 0),
    ),
    "THROW": Example(
        "A ball bounces off a wall, and an arrow hits a moving board",
        scenes.throw,
        150,
        (-9, -17, 8),
        (-0.5, 0, 1.6),
        _DAY,
        (-13, -21, 0),
    ),
    "DUNGEON": Example(
        "Two cannons defend a maze against a wave of creeps",
        scenes.dungeon,
        300,
        (0, -12, 12.5),
        (0, -0.3, 0),
        _DAY,
        (10, -21, 0),
    ),
    "STAIRS": Example(
        "A ball bounces down stairs, rolls and comes to rest",
        throws.stairs,
        220,
        (2.5, -13.5, 4.6),
        (-0.6, 0, 1.2),
        _DAY,
        (-44, -26, 0),
    ),
    "CATAPULT": Example(
        "A catapult's stone topples a tower on frame 48",
        throws.catapult,
        130,
        (-3, -26, 5),
        (2, 0, 3.2),
        _DAY,
        (40, -2, 0),
    ),
    "MOON": Example(
        "A runner goes round a cube, and jumps to its moon",
        worlds.moon,
        190,
        (7, -24, 6),
        (4.2, 0, 0),
        _NIGHT,
        (44, 50, 16),
    ),
}


def build(name: str, scene: Any) -> None:
    """Fills an empty scene with one example, and selects what is worth looking at first."""
    example, kit = EXAMPLES[name], Kit(scene, name.title())
    scene.frame_end = example.frames
    stars = example.build(kit)
    kit.film(example.eye, example.subject, example.sky)
    view_layer = scene.view_layers[0]
    view_layer.update()
    for obj in stars:
        obj.select_set(True, view_layer=view_layer)
    view_layer.objects.active = stars[0]


def demo(scene: Any) -> None:
    """Fills an empty scene with all the examples, side by side."""
    for name, example in EXAMPLES.items():
        example.build(Kit(scene, name.title(), example.in_demo))
    Kit(scene, "Stage").film((14, -62, 34), (-12, 6, 2), _DAY, lens=30)
