"""Gives an object a behavior, with what can be guessed from its model, and what some use needs turned on."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from ..behaviors import BEHAVIORS
from ..behaviors.settings import acting, settings_of
from ..motion.numeric.quaternions import AXES
from ..simulation import index_scene
from ..wording import listed
from . import clips, flights, guns, walkers
from .assembly import assemble
from .model import Model, models
from .noses import Nose, plain_nose
from .preset import Preset

_TOLERANCE = 1e-3  # As a share of a model's length: under a pixel, even where the model fills the picture.
_MOST_CLICKS = 4  # A larger selection is of whole models.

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


def add(objects: list[Any], kind: str, preset: Preset | None, scene: Any) -> dict[Any, str]:
    """Returns the objects that got the behavior, each with a line that tells what was guessed."""
    notes = _prepare(objects, preset, scene) if preset else {obj: [] for obj in objects}
    found = models(list(notes), index_scene(scene), _tops(kind, preset))
    noses = [(preset and preset.nose(model)) or plain_nose(model, kind) for model in found]
    return {
        model.obj: ", ".join([_add(model, nose, kind, preset), *notes[model.obj]])
        for model, nose in zip(found, noses, strict=True)
    }


def _tops(kind: str, preset: Preset | None) -> Collection[str]:
    """Returns the axes that may be a model's top, if they point up."""
    if not BEHAVIORS[kind].stands:
        return AXES if kind == "MISSILE" else ()
    # With no preset, a walker that lies on its side may be meant to stand on the side of a planet.
    return AXES if preset else ["Y"]


def _prepare(objects: list[Any], preset: Preset, scene: Any) -> dict[Any, list[str]]:
    """Makes models of some objects. Returns the object that acts for each, with what was done to it."""
    notes = defaultdict(list)
    index = index_scene(scene)
    if preset.whole and len(objects) <= _MOST_CLICKS:
        objects = list(dict.fromkeys(map(preset.whole, models(objects, index))))
    wholes = assemble(objects, index)
    for main, parts in wholes.items():
        if clips.release(main):
            notes[main].append("muted the keys that held it in place")
        if parts:
            notes[main].append(f"parented {listed(sorted(part.name for part in parts))} to the model")
    actors = {}
    for model in models(list(wholes), index_scene(scene)):
        actor = preset.actor(model)
        actors[actor] = (
            notes[model.obj] if actor == model.obj else [f"swivels on {model.obj.name}", *notes[model.obj]]
        )
    return actors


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
