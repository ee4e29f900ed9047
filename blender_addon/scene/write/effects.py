"""The effect, sound and timeline marker of each hit and shot."""

import math
from collections import Counter

import numpy as np

from ...motion.core.events import EventKind, SimEvent
from ...motion.numeric.quaternions import basis
from ...motion.numeric.vectors import UP, Array, affine
from ...motion.run.result import SimResult
from ..animation.ledger import Ledger
from ..read.index import SceneIndex
from ..records import record
from . import keying
from .generated import ObjectFactory
from .splice import Splicer

_SHORT = 0.02  # Frames. Else an effect that begins on a whole frame would show on one frame too many.
_Z_AHEAD = np.array([[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, -1.0, 0.0]])


def mark(index: SceneIndex, result: SimResult, factory: ObjectFactory, splicer: Splicer) -> None:
    counts: Counter[str] = Counter()
    use_markers = (scene_settings := record(index.scene)) and scene_settings.use_markers
    models = {each.actor.model for each in result.outcomes.values()}
    marking = {name: settings for name in models if (settings := record(index.objects[name]))}
    if not (use_markers or any(settings.effect or settings.sound for settings in marking.values())):
        return
    marked: set[tuple[str, int]] = set()
    for event in result.events:
        if event.kind not in {EventKind.HIT, EventKind.FIRE}:
            continue
        actor = result.outcomes[event.object].actor
        owner, settings = index.objects[actor.owner], marking[actor.model]
        counts[owner.name] += 1
        if settings.effect:
            name = f"{owner.name} Effect {counts[owner.name]:03}"
            effect = factory.effect(name, owner, settings.effect, _facing(event))
            frames = max(settings.effect_time * result.state.clock.fps, 1)
            lifespan = event.frame, event.frame + frames - _SHORT
            splicer.write(
                effect, None, keying.presence(lifespan, keying.unanimated(effect), True), Ledger(name)
            )
        if settings.sound:
            factory.speaker(owner, settings.sound, event.point, event.frame, counts[owner.name])
        if use_markers and event.kind is EventKind.HIT:
            who = f"{owner.name} Salvo" if actor.is_instance else event.object  # Thousands hit on one frame.
            if (marker := (f"{who} hits {event.other}", math.floor(event.frame + 0.5))) not in marked:
                marked.add(marker)
                factory.marker(owner, *marker)


def _facing(event: SimEvent) -> Array:
    """A matrix at an event's point, with its Z along the normal or the aim."""
    direction = event.normal if event.toward is None else event.toward - event.point
    return affine(basis(UP if direction is None else direction, UP) @ _Z_AHEAD, event.point)
