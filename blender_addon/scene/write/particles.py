"""Makes the particle systems of a shot emit only while it flies, at their model's rate."""

import math
from typing import Any

from ..generated.claims import has_tuned_particles, particle_digest
from ..generated.inventory import baseline, made_with, update_baseline
from ..keying.overlay import Window
from ..survey.effect_contents import emits
from .factory import ObjectFactory
from .restart import set_emission


def emit(
    copy: Any, part: Any, name: str, lifespan: Window, factory: ObjectFactory, others: list[Any]
) -> float:
    """Times the particles on the copy of a model's part. Returns when the last one dies, in key time.

    `others` are the data-blocks that were made for the copy beside its particles' settings.
    """
    made = [*others]
    last_death = -math.inf
    for system in part.particle_systems:
        copied = copy.particle_systems.get(system.name)
        if not (copied and emits(system.settings)):
            continue
        model = system.settings
        old = copied.settings
        first = max(model.frame_start, lifespan[0])
        last = min(model.frame_end, lifespan[1])
        last_death = max(last_death, last + model.lifetime)
        if old != model and old not in made_with(copy) and system.name in baseline(copy).get("particles", {}):
            continue  # The user has chosen other settings.
        if old != model and has_tuned_particles(copy, copied):
            factory.transaction.on_success(set_emission, old, min(first, last), last)
            made.append(old)
            continue
        new = factory.transaction.copy(model, f"{name} {system.name}")
        made.append(new)
        if first > last:
            new.count = 0
        elif model.frame_end > model.frame_start:
            new.count = round(model.count * (last - first) / (model.frame_end - model.frame_start))
        set_emission(new, min(first, last), last)
        factory.change(copy, _give, system.name, new)
    if made or copy.playbake.made:
        factory.keep(copy, made)
    return last_death


def _give(obj: Any, system: str, settings: Any) -> None:
    obj.particle_systems[system].settings = settings
    update_baseline(obj, particles=baseline(obj).get("particles", {}) | {system: particle_digest(settings)})
