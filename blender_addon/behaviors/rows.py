"""The panels that settings stand in, and the rows that several behaviors have."""

from collections.abc import Iterator

from ..motion.core.shapes import BodyShape
from ..scene.records import is_ready
from .shared import OnDestroy, SharedSettings

Rows = dict[str, list[str]]
"""The settings that apply, as paths from `object.playbake`, under the title of their panel."""

MAIN = ""
PLANET = "gravity", "gravity_shape"
"""What is set on a planet itself."""
PANELS = {  # In their order, each with its page of the manual, unless that is its behavior's.
    (PATH := "Flight Path"): "missile#steering-it",
    (WEAVE := "Weave and Roll"): "missile#giving-it-character",
    (BOUNCE := "Bounce and Roll"): "throw",
    (SPIN := "Spin and Drag"): "throw#a-lob-at-a-target",
    (AIM := "Hit or Miss"): "",
    (GUN := "Barrel and Bones"): "turret#a-gun-on-bones",
    (FIRING := "Firing"): "turret#bursts-twin-barrels-and-recoil",
    (WATCH := "Watch and Turn"): "turret",
    (PACE := "Pace and Crowds"): "ways",
    (STEPS := "Steps and Turns"): "grid",
    (CLIPS := "Clips"): "clips",
    (ACTING := "Feet and Head"): "acting",
    (CLIMB := "Jump and Climb"): "walker#what-stops-it",
    (VEHICLE := "Vehicle or Animal"): "vehicles#weight",
    (OPERATING := "Move and Frame"): "camera",
    (SALVO := "Salvo"): "salvo",
    (EFFECTS := "Trail and Effects"): "effects",
    (PLANETS := "Planets"): "planets",
    (START := "Start"): "sidebar#when-it-starts",
    (MODEL := "Nose and Top"): "sidebar#which-way-it-faces",
    (COLLISION := "Collision"): "collisions",
    (HEALTH := "Health and Damage"): "consequences",
    (KEYS := "Keys and Polish"): "polish",
}


def target(shared: SharedSettings) -> Iterator[str]:
    if shared.has_targets():
        yield "salvo.targets"
        return
    yield "target"
    if shared.target and (shared.target.type == "ARMATURE" or shared.subtarget):
        yield "subtarget"


def planets(shared: SharedSettings) -> Iterator[str]:
    yield "planet"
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


def destruction(shared: SharedSettings) -> Iterator[str]:
    yield from ["destroy_frame"] if shared.destroy_frame else ["health", "destroy_frame"]
    if shared.health or shared.destroy_frame:
        yield "on_destroy"
        yield from ["wreck"] if shared.shot_count() == 1 else ()
        if shared.wreck or OnDestroy[shared.on_destroy] is not OnDestroy.VANISH:
            yield "use_wreck_smoke"


def effect(shared: SharedSettings, name: str) -> Iterator[str]:
    """One effect's collection, and the inputs of a ready one."""
    yield name
    if is_ready(collection := getattr(shared, name)) and not collection.library:
        yield from (f"{name}.playbake.{each}" for each in ("color", "size", "length"))


def effects(shared: SharedSettings, strikes: bool) -> Iterator[str]:
    """One that `strikes` has hits or shots."""
    shown = {
        "effect": strikes,
        "destroy_effect": shared.health or shared.destroy_frame or shared.destroy_effect,
    }
    for name in filter(shown.__getitem__, shown):
        yield from effect(shared, name)
    if (has_effect := strikes and shared.effect) or shared.destroy_effect:
        yield from ("effect_time", "effect_variation", "use_effect_restart")
        yield from ["use_effect_attach"] if has_effect else ()
    if strikes:
        yield "sound"
