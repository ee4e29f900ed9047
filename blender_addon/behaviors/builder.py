"""Turns objects' settings into actors."""

from dataclasses import replace
from functools import cache
from typing import Any, cast

import bpy

from ..motion.core.actor import Actor, AnyActor, Law, Settings, altered
from ..motion.core.shapes import BodyShape
from ..motion.core.time_map import Clock
from ..motion.errors import PlaybakeError
from ..motion.flight import salvo
from ..motion.flight.salvo import Salvo, Shot
from ..motion.node import Posable, object_of
from ..motion.numeric.quaternions import AXES
from ..motion.phases import hand
from ..scene.read.sampling import Sampler
from ..scene.records import NO_KIND, plain
from ..scene.survey.index import SceneIndex
from . import flights, missile
from .base import Behavior, Group
from .cues.builder import CueBuilder
from .references import References
from .settings import ObjectSettings, settings_of
from .shared import SharedSettings


class ActorBuilder:
    def __init__(self, index: SceneIndex, clock: Clock, sampler: Sampler) -> None:
        self._index, self._clock = index, clock
        self.references = References(index, clock, sampler, self._ammo)
        self._members = cache(index.members)

    def actor(self, name: str) -> AnyActor:
        shared = settings_of(self._index.objects[name])
        try:
            if shared.kind != NO_KIND and shared.frame_start > self._clock.last:
                raise PlaybakeError(
                    f"starts on frame {shared.frame_start}, after the scene's end on frame "
                    f"{self._clock.last}: lower its Start Frame, or lengthen the scene"
                )
            if (
                shared.flies()
                and (leaves := self._clock.frame(flights.start(shared, self._clock))) > self._clock.last
            ):
                raise PlaybakeError(
                    f"starts on frame {leaves:.7g}, after the scene's end on frame {self._clock.last}: "
                    "lower its Delay, or lengthen the scene"
                )
            if shared.kind == NO_KIND:
                start = self._clock.time(self._index.planned_start(name))
                actor = replace(self._base(shared, hand.LAW, Settings()), start=start, hides=False)
            else:
                aims = shared.group().aims() and not shared.has_targets()
                actor = self._actor(shared, shared.behavior(), self.references.target(shared) if aims else "")
            model = self._with_cues(actor, shared, is_model=shared.shot_count() > 1)
            if shared.shot_count() > 1:
                return replace(actor, law=salvo.LAW, settings=self._salvo(model, shared, name), hides=False)
            actor = model
            if slide := self._index.start_frame(name) - self._index.planned_start(name):
                actor = self._slid(actor, slide)
            launcher = self.references.name(shared.launcher if shared.flies() else None, "Launcher", shared)
            return replace(actor, launcher=launcher) if launcher else actor
        except PlaybakeError as error:
            raise PlaybakeError(f"{name} {error}") from None

    def _slid(self, actor: AnyActor, slide: float) -> AnyActor:
        """Returns an actor whose bake the user has slid by some frames."""
        frame = self._clock.frame(actor.start) + slide
        if frame > self._clock.last:
            raise PlaybakeError(
                f"has been slid to start on frame {frame:g}, after the scene's end: "
                "slide it back, clear its polish, or lengthen the scene"
            )
        return actor.delayed(self._clock.time(frame) - actor.start)

    def _with_cues(self, actor: AnyActor, shared: ObjectSettings, is_model: bool) -> AnyActor:
        if actor.law.afterward and shared.is_mortal():
            raise PlaybakeError(
                "is a Camera, which cannot be destroyed: set its Health and Destroy Frame to 0"
            )
        if shared.destroy_frame:
            if shared.destroy_frame < self._clock.frame(actor.start) // 1 and not is_model:
                raise PlaybakeError(
                    f"is to be destroyed on frame {shared.destroy_frame}, but starts on frame "
                    f"{shared.frame_start}: raise Destroy Frame, or set it to 0"
                )
            actor = replace(actor, doom=self._clock.time(shared.destroy_frame))
        if not (shared.cues or shared.leaves_wreck()):
            return actor
        return CueBuilder(actor, shared, is_model, self.references, self._actor).actor()

    def _actor(self, shared: Any, behavior: Behavior, target: Posable) -> AnyActor:
        """Takes an object's settings, or those in a cue."""
        group: Group = getattr(shared, behavior.attribute)
        planets = self.references.pulls(shared) if behavior.falls else ()
        actor = self._base(shared, group.law() or behavior.law, group.freeze(shared, self.references))
        if not shared.flies():
            return altered(actor, target=target, planets=planets)
        marks = self._index.hierarchy.all_parts(map(object_of, actor.needs.goals))
        ignore = actor.ignore | marks if marks else actor.ignore
        return altered(
            actor, target=target, planets=planets, start=flights.start(shared, self._clock), ignore=ignore
        )

    def _base(self, shared: SharedSettings, law: Law, settings: Settings) -> AnyActor:
        name = shared.id_data.name_full
        cycles = self.references.cycles
        return Actor(
            name,
            law,
            settings,
            start=self._clock.time(shared.frame_start),
            hides=shared.hide_before_start,
            nose=AXES[shared.forward_axis],
            top=AXES[shared.up_axis],
            target="",
            planets=(),
            shape=BodyShape[shared.collision_shape],
            radius=plain(shared.radius),
            ignore=self._members(shared.ignore),
            inherit=plain(shared.inherit_velocity),
            seed=shared.seed,
            damage=plain(shared.damage),
            remains=name in cycles and cycles[name].has_death_clip,
            is_scattered=shared.is_scattered,
            holds_hits=shared.use_effect_attach,
            tolerance=plain(shared.key_tolerance),
        )

    def _salvo(self, model: AnyActor, shared: ObjectSettings, owner: str) -> Salvo:
        uses = shared.salvo_uses(as_ammo=owner != model.name)
        shot = cast(Shot, replace(model, is_instance=shared.is_instanced()))
        return shared.salvo.freeze(shot, uses, shared, owner, self.references)

    def _ammo(self, obj: bpy.types.Object, turret: SharedSettings) -> Salvo:
        if obj.name_full in self._index.hierarchy.lineage(turret.id_data.name_full):
            raise PlaybakeError("has itself or its parent as its Ammo: choose another object")
        shared = settings_of(obj)
        behavior = missile.BEHAVIOR if shared.kind == NO_KIND else shared.behavior()
        if not behavior.law.can_be_fired:
            raise PlaybakeError(
                f"has the Ammo {obj.name}, which is a {behavior.label}: make it a Missile or Throw"
            )
        try:
            actor = self._actor(shared, behavior, "")
            actor = replace(actor, ignore=actor.ignore | self._members(turret.ignore))
            if shared.kind == NO_KIND:
                actor = replace(actor, tolerance=plain(turret.key_tolerance))
            return self._salvo(
                self._with_cues(actor, shared, is_model=True), shared, turret.id_data.name_full
            )
        except PlaybakeError as error:
            raise PlaybakeError(f"has the Ammo {obj.name}, which {error}") from None
