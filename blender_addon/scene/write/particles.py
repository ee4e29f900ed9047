"""Has the particle systems of a shot emit only while it flies, at their model's rate."""

import math
from typing import Any

from ..generated.claims import has_tuned_particles, particle_digest
from ..generated.inventory import baseline, made_with, update_baseline
from ..keying.keying import Window
from ..survey.effect_contents import emits
from .generated import ObjectFactory
from .restart import set_emission


def emit(copy: Any, part: Any, name: str, lifespan: Window, factory: ObjectFactory) -> float:
    """For the `copy` of a part of the model. Returns when the last particle dies, in frames of the keys."""
    made, deaths = [], [-math.inf]
    for system in (each for each in part.particle_systems if emits(each.settings)):
        if not (theirs := copy.particle_systems.get(system.name)):
            continue
        model, old = system.settings, theirs.settings
        first, last = max(model.frame_start, lifespan[0]), min(model.frame_end, lifespan[1])
        deaths.append(last + model.lifetime)
        if old != model and old not in made_with(copy) and system.name in baseline(copy).get("particles", {}):
            continue  # The user has chosen other settings.
        if old != model and has_tuned_particles(copy, theirs):
            factory.transaction.on_success(set_emission, old, min(first, last), last)
            made.append(old)
            continue
        made.append(own := factory.transaction.copy(model, f"{name} {system.name}"))
        if first > last:
            own.count = 0
        elif model.frame_end > model.frame_start:
            own.count = round(model.count * (last - first) / (model.frame_end - model.frame_start))
        set_emission(own, min(first, last), last)
        factory.change(copy, _give, system.name, own)
    if made or copy.playbake.made:
        factory.keep(copy, made)
    return max(deaths)


def _give(obj: Any, system: str, settings: Any) -> None:
    obj.particle_systems[system].settings = settings
    update_baseline(obj, particles=baseline(obj).get("particles", {}) | {system: particle_digest(settings)})
