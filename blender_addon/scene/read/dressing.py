"""Reads the trails and effects of a result's objects, and finds what would spoil them."""

import math
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from ...motion.causes import Cause, Notice
from ...motion.causes import effect as causes
from ...motion.core.cues import WRECK, PhaseKey
from ...motion.core.dressing import Dressing, Effect, Trail
from ...motion.finishing.effects import Occasion, occasions
from ...motion.finishing.result import SimResult
from ...motion.numeric.vectors import length
from ..records import ObjectRecord, record
from ..survey.effect_contents import EffectContents, last_particle
from ..survey.index import SceneIndex

_SMOKE_TIME = 4.0  # Seconds for which the smoke of a wreck lasts.
_SMOKE_WIDTH = 0.22  # Its width where it leaves the wreck, by the wreck's own.
_SMOKE_COLOR = 0.05, 0.047, 0.045


def collection_of(index: SceneIndex, occasion: Occasion) -> Any:
    """Returns the effect's collection that plays on an occasion."""
    settings: Any = record(index.objects[occasion.model])
    if occasion.cue:
        return settings.cues[occasion.cue - 1].cue_effect
    return settings.destroy_effect if occasion.is_destruction else settings.effect


def _trail(settings: Any) -> Trail | None:
    """Takes an object's settings or a cue's."""
    material = settings.trail_material.name_full if settings.trail_material else ""
    return (
        Trail(settings.trail_time, settings.trail_width, settings.trail_color[:], material)
        if settings.trail_time
        else None
    )


class DressingReader:
    def __init__(self, index: SceneIndex, result: SimResult) -> None:
        self._index = index
        self._result = result
        self._contents = cache(partial(EffectContents, scene=index.scene))

    def dress(self) -> None:
        """Gives the result its dressings, and the warnings about them."""
        index = self._index
        result = self._result
        actors = (result.outcomes[name].actor for name in result.partners.keys() & result.outcomes.keys())
        ammo = (shot.name for actor in actors for shot in actor.projectiles)
        for name in sorted({*result.partners, *ammo}):
            settings = record(index.objects[name])
            if settings and (settings.trail_time or settings.effect or settings.destroy_effect):
                result.dressings[name] = self._dressing(name, settings)
            if settings and (settings.cues or settings.use_wreck_smoke):
                self._dress_cues(name, settings)
        result.warn(*self._misses(), *self._emitters())

    def _dress_cues(self, name: str, settings: ObjectRecord) -> None:
        result = self._result
        for number, cue in enumerate(settings.cues, 1):
            if cue.trail_time or cue.cue_effect or settings.trail_time:
                effect = self._effect(name, settings, cue.cue_effect, is_destroy_effect=True, cue=number)
                result.cue_dressings[PhaseKey(name, number)] = Dressing(_trail(cue), effect)
        if settings.use_wreck_smoke and settings.leaves_wreck():
            view = result.state.view
            time = result.clock.begin
            _, half_size = view.shapes.box(name, view.hierarchy.parts(name), time)
            size = (
                float(np.median(2 * half_size * length(view.poses.rest(name).pieces[0, 0, :, :3].T))) or 1.0
            )
            smoke = Trail(_SMOKE_TIME, round(size * _SMOKE_WIDTH, 3), _SMOKE_COLOR, "")
            result.cue_dressings[PhaseKey(name, WRECK)] = Dressing(smoke)

    def _dressing(self, name: str, settings: ObjectRecord) -> Dressing:
        return Dressing(
            _trail(settings),
            self._effect(name, settings, settings.effect, is_destroy_effect=False),
            self._effect(name, settings, settings.destroy_effect, is_destroy_effect=True),
        )

    def _effect(
        self, name: str, settings: ObjectRecord, collection: Any, is_destroy_effect: bool, cue: int = 0
    ) -> Effect | None:
        if not collection:
            return None
        contents = self._contents(collection)
        clock = self._result.clock
        seconds = settings.effect_time
        users = {name, *self._index.ammo.get(name, ())}
        held = min((user for user in users if self._index.objects[user] in contents.objects), default="")
        restarts = settings.use_effect_restart and not held
        label = collection.name, is_destroy_effect
        fault: Cause | None = None
        if held:
            fault = causes.EffectHoldsEmitter(*label, held)
        elif not contents.objects:
            fault = causes.EffectEmpty(*label)
        elif restarts and contents.on_scene_clock:
            fault = causes.EffectKeepsClock(*label, contents.on_scene_clock)
        elif restarts and not is_destroy_effect and (early := contents.early_starter(seconds * clock.fps)):
            fault = causes.EffectBeginsLate(*label, early)
        if fault:
            self._result.warn(Notice(name, fault, cue))
        # A destroy effect plays to its end, since Effect Time may be that of a short muzzle flash.
        if restarts and is_destroy_effect and (span := contents.span):
            seconds = max(seconds, clock.duration(span[1] - span[0]) * contents.pace)
        return Effect(
            collection.name_full,
            seconds,
            round(contents.reach, 3),
            restarts,
            settings.use_effect_attach,
            settings.effect_variation,
            settings.seed,
            contents.digest if restarts else 0,
        )

    def _misses(self) -> Iterator[Notice]:
        """Yields, for each effect that is not restarted, the first time it shows with nothing playing."""
        dressings = *self._result.dressings.values(), *self._result.cue_dressings.values()
        effects = (effect for dressing in dressings for effect in (dressing.effect, dressing.destroy_effect))
        if all(effect.restarts for effect in effects if effect):
            return
        done: set[tuple[str, bool, int]] = set()
        for occasion in occasions(self._result):
            key = occasion.model, occasion.is_destruction, occasion.cue
            if not occasion.effect or key in done:
                continue
            contents = self._contents(collection_of(self._index, occasion))
            span = contents.span
            since, until = occasion.window(self._result.clock)
            if not span or span[0] == span[1] or self._is_settled(occasion.model, contents):
                done.add(key)
            elif until <= span[0] or since >= span[1]:
                done.add(key)
                frames = map(round, (*span, since))
                yield Notice(occasion.model, causes.EffectMissesEvent(1, contents.collection.name, *frames))

    def _is_settled(self, model: str, contents: EffectContents) -> bool:
        """Returns whether turning on Restart would mend nothing."""
        obj = self._index.objects[model]
        settings = record(obj)
        return (
            bool(settings and settings.use_effect_restart) or contents.is_endless or obj in contents.objects
        )

    def _emitters(self) -> Iterator[Notice]:
        """Yields the user's emitters that outlast their object. A bake stops only a shot's."""
        index = self._index
        for name in sorted(self._result.lifespans.keys() & index.objects.keys()):
            frame = index.frame_rate.to_key_time(self._result.lifespans[name][1])
            for part in sorted(index.hierarchy.parts(name)) if frame < math.inf else ():
                if last_particle(index.objects[part])[0] > frame + 1:
                    yield Notice(name, causes.EmitsOn(part, round(frame)))
