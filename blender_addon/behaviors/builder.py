"""Turns objects' settings into actors."""

from dataclasses import replace
from functools import cache
from typing import cast

import bpy

from ..motion.core.actor import Actor, AnyActor
from ..motion.core.gait import ClipRole
from ..motion.core.planets import GravityShape, Planet
from ..motion.core.shapes import BodyShape
from ..motion.core.time_map import Clock
from ..motion.errors import PlaybakeError
from ..motion.flight import salvo
from ..motion.flight.salvo import Salvo, Shot
from ..motion.node import Posable, object_of
from ..motion.numeric.quaternions import AXES
from ..scene.read.sampling import Sampler
from ..scene.records import NO_KIND, plain, record
from ..scene.survey.index import SceneIndex
from . import flights, missile
from .base import Behavior
from .references import References
from .settings import ObjectSettings, settings_of
from .shared import PLANET_GRAVITY, SharedSettings


def _planet(obj: bpy.types.Object) -> Planet:
    """It may have no settings of its own yet."""
    if not record(obj):
        return Planet(obj.name_full, PLANET_GRAVITY, GravityShape.CENTER)
    return Planet(
        obj.name_full, plain(settings_of(obj).gravity), GravityShape[settings_of(obj).gravity_shape]
    )


class ActorBuilder:
    def __init__(self, index: SceneIndex, clock: Clock, sampler: Sampler) -> None:
        self._index, self._clock = index, clock
        self.references = References(index, clock, sampler, self._ammo)
        self._members = cache(index.members)

    def actor(self, name: str) -> AnyActor:
        shared = settings_of(self._index.objects[name])
        try:
            if shared.frame_start > self._clock.last:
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
            aims = shared.group().aims() and not shared.has_targets()
            actor = self._actor(
                name, shared, shared.behavior(), self.references.target(shared) if aims else ""
            )
            if shared.shot_count() > 1:
                return replace(actor, law=salvo.LAW, settings=self._salvo(actor, shared, name), hides=False)
            if slide := self._index.start_frame(name) - shared.frame_start:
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

    def _actor(self, name: str, shared: ObjectSettings, behavior: Behavior, target: Posable) -> AnyActor:
        planets = self.references.planets(shared) if behavior.falls else ()
        settings, flies = shared.group(behavior).freeze(shared, self.references), shared.flies()
        cycles = self.references.cycles
        marks = self._index.hierarchy.all_parts(map(object_of, settings.needs(0).goals if flies else ()))
        return Actor(
            name,
            shared.group(behavior).law() or behavior.law,
            settings,
            start=flights.start(shared, self._clock) if flies else self._clock.time(shared.frame_start),
            hides=shared.hide_before_start,
            nose=AXES[shared.forward_axis],
            top=AXES[shared.up_axis],
            target=target,
            planets=tuple(_planet(self._index.objects[each]) for each in planets),
            shape=BodyShape[shared.collision_shape],
            radius=plain(shared.radius),
            ignore=self._members(shared.ignore) | marks if marks else self._members(shared.ignore),
            inherit=plain(shared.inherit_velocity),
            seed=shared.seed,
            damage=plain(shared.damage),
            remains=name in cycles and ClipRole.DEATH in cycles[name].fittings,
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
            actor = self._actor(obj.name_full, shared, behavior, "")
            actor = replace(actor, ignore=actor.ignore | self._members(turret.ignore))
            if shared.kind == NO_KIND:
                actor = replace(actor, tolerance=plain(turret.key_tolerance))
            return self._salvo(actor, shared, turret.id_data.name_full)
        except PlaybakeError as error:
            raise PlaybakeError(f"has the Ammo {obj.name}, which {error}") from None
