"""The effect, sound and timeline marker of each hit and shot."""

import math
from collections import Counter

import numpy as np

from ..motion.orient import basis
from ..motion.result import Result
from ..motion.track import Event
from ..motion.vectors import UP, Array, affine
from . import keying
from .generated import Workshop
from .ledger import Ledger
from .records import record
from .splice import Splicer
from .survey import Survey

_Z_AHEAD = np.array([[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, -1.0, 0.0]])


def mark(survey: Survey, result: Result, workshop: Workshop, splicer: Splicer) -> None:
    assert result.arena
    counts: Counter[str] = Counter()
    use_markers = (scene_settings := record(survey.scene)) and scene_settings.use_markers
    for event in result.events:
        if event.kind not in {"HIT", "FIRE"} or event.point is None:
            continue
        owner = survey.objects[result.owner(event.object)]
        settings = record(survey.objects[result.outcomes[event.object].actor.model])
        counts[owner.name] += 1
        if settings.effect:
            name = f"{owner.name} Effect {counts[owner.name]:03}"
            effect = workshop.effect(name, owner, settings.effect, _facing(event))
            # A hair short, or one that begins on a whole frame would show on one frame too many.
            lifespan = event.frame, event.frame + max(settings.effect_time * result.arena.clock.fps, 1) - 0.02
            splicer.write(
                effect, None, keying.presence(lifespan, keying.unanimated(effect), True), Ledger(name)
            )
        if settings.sound:
            workshop.speaker(owner, settings.sound, event.point, event.frame, counts[owner.name])
        if use_markers and event.kind == "HIT":
            workshop.marker(owner, f"{event.object} hits {event.other}", math.floor(event.frame + 0.5))


def _facing(event: Event) -> Array:
    """A matrix at an event's point, with its Z along the normal or the aim."""
    assert event.point is not None
    direction = event.normal if event.toward is None else event.toward - event.point
    return affine(basis(UP if direction is None else direction, UP) @ _Z_AHEAD, event.point)
