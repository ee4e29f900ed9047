"""The panels that settings stand in, and the rows that several behaviors have."""

from collections.abc import Iterator

from ..motion.core.shapes import BodyShape
from .shared import SharedSettings

Rows = dict[str, list[str]]
"""The settings that apply, as paths from `object.playbake`, under the title of their panel."""

MAIN, MOTION, STYLE, SALVO, LIMITS, SHOTS = "", "Motion", "Style", "Salvo", "Limits", "Shots"
MODEL, COLLISION, CONSEQUENCES = "Model and Start", "Collision", "Consequences"
PANELS = MOTION, STYLE, SALVO, LIMITS, SHOTS, MODEL, COLLISION, CONSEQUENCES


def target(shared: SharedSettings) -> Iterator[str]:
    if shared.has_targets():
        yield "salvo.targets"
        return
    yield "target"
    if shared.target and (shared.target.type == "ARMATURE" or shared.subtarget):
        yield "subtarget"


def pull(shared: SharedSettings) -> Iterator[str]:
    if shared.planet:
        yield "planet.playbake.gravity"


def body(shared: SharedSettings) -> Iterator[str]:
    yield "collision_shape"
    if BodyShape[shared.collision_shape] is BodyShape.SPHERE:
        yield "radius"
    yield "ignore"


def effects(shared: SharedSettings) -> Iterator[str]:
    yield "effect"
    if shared.effect:
        yield "effect_time"
    yield "sound"
