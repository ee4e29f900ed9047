"""Gives an object a behavior, with what can be guessed from its model, and what some use needs turned on."""

from typing import Any

from ..behaviors import BEHAVIORS
from ..behaviors.settings import acting, settings_of
from ..motion.numeric.quaternions import AXES
from ..scene.survey.index import SceneIndex
from . import flights, guns, walkers
from .model import Model, models
from .noses import Nose, plain_nose
from .preset import Preset

_TOLERANCE = 1e-3  # As a share of a model's length: under a pixel, even where the model fills the picture.

PRESETS: dict[str, Preset] = {
    "SALVO": flights.SALVO,
    "AIRCRAFT": flights.AIRCRAFT,
    "BALL": flights.BALL,
    "ARROW": flights.ARROW,
    "CANNON": guns.CANNON,
    "CHARACTER": walkers.CHARACTER,
    "ANIMAL": walkers.ANIMAL,
    "VEHICLE": walkers.VEHICLE,
}


def add(objects: list[Any], kind: str, preset: Preset | None, index: SceneIndex) -> list[str]:
    """Returns, for each object, a line that tells what was guessed."""
    # With no preset, one that lies on its side may be meant to stand on the side of a planet.
    tops = (AXES if preset else ["Y"]) if BEHAVIORS[kind].stands else ()
    found = models(objects, tops, index)
    noses = [(preset and preset.nose(model)) or plain_nose(model, kind) for model in found]
    return [_add(model, nose, kind, preset) for model, nose in zip(found, noses, strict=True)]


def _add(model: Model, nose: Nose | None, kind: str, preset: Preset | None) -> str:
    shared = settings_of(model.obj)
    if not (preset and acting(model.obj)):
        shared.frame_start = model.index.scene.frame_start
    if preset or not shared.is_property_set("key_tolerance"):
        shared.key_tolerance = float(f"{_TOLERANCE * model.longest:.2g}")
    shared.kind = kind
    if BEHAVIORS[kind].law.afterward:
        return f"{model.obj.name}: choose a Target to film"
    if model.top != "Z":
        shared.up_axis = model.top
    if nose:
        shared.forward_axis = nose.axis
    guesses = [f"nose {shared.forward_axis} ({nose.evidence if nose else 'nothing shows it'})"]
    guesses += preset.set_up(model, shared) if preset else ()
    return f"{model.obj.name}: {', '.join(guesses)}"
