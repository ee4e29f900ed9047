"""The panels that settings stand in, and the rows that several behaviors have."""

from collections.abc import Iterator

from ..motion.core.shapes import BodyShape
from ..scene.records import is_ready
from .shared import SharedSettings

Rows = dict[str, list[str]]
"""The settings that apply, as paths from `object.playbake`, under the title of their panel."""

MAIN, MOTION, STYLE, SALVO, LIMITS, SHOTS = "", "Motion", "Style", "Salvo", "Limits", "Shots"
MODEL, COLLISION, CONSEQUENCES, EFFECTS = "Model and Start", "Collision", "Consequences", "Trail and Effects"
VEHICLE = "Vehicle or Animal"
PLANET = "gravity", "gravity_shape"
"""What is set on a planet itself."""
PANELS = MOTION, STYLE, VEHICLE, SALVO, LIMITS, SHOTS, EFFECTS, MODEL, COLLISION, CONSEQUENCES


def target(shared: SharedSettings) -> Iterator[str]:
    if shared.has_targets():
        yield "salvo.targets"
        return
    yield "target"
    if shared.target and (shared.target.type == "ARMATURE" or shared.subtarget):
        yield "subtarget"


def pull(shared: SharedSettings) -> Iterator[str]:
    """What follows `planet`."""
    if shared.planet:
        yield from (f"planet.playbake.{name}" for name in PLANET)
    yield "planet_collection"


def body(shared: SharedSettings) -> Iterator[str]:
    yield "collision_shape"
    if BodyShape[shared.collision_shape] is BodyShape.SPHERE:
        yield "radius"
    yield "ignore"


def trail(shared: SharedSettings) -> Iterator[str]:
    yield "trail_time"
    if shared.trail_time:
        yield "trail_width"
        yield from () if shared.trail_material else ["trail_color"]
        yield "trail_material"


def effects(shared: SharedSettings, strikes: bool) -> Iterator[str]:
    """One that `strikes` has hits or shots."""
    shown = {"effect": strikes, "destroy_effect": shared.health or shared.destroy_effect}
    for name in filter(shown.__getitem__, shown):
        yield name
        if is_ready(collection := getattr(shared, name)) and not collection.library:
            yield from (f"{name}.playbake.{each}" for each in ("color", "size", "length"))
    if (has_effect := strikes and shared.effect) or shared.destroy_effect:
        yield from ("effect_time", "effect_variation", "use_effect_restart")
        yield from ["use_effect_attach"] if has_effect else ()
    if strikes:
        yield "sound"
