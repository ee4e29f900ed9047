"""Writes the shots of turrets and salvos, as objects with keys or as instances."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from mathutils import Matrix

from ...motion.core.actor import AnyActor
from ...motion.core.notes import Handover
from ...motion.finishing.result import SimResult
from ...motion.flight.salvo import shot_number
from ...motion.numeric.vectors import Array
from ...motion.work import Work
from ..animation.actions import Channel, clip_of
from ..animation.ledger import Ledger
from ..generated.aspects import PINS
from ..keying import keying
from ..keying.keying import Motion, Space, Vanishing, Window
from ..keying.placing import channels_of
from ..keying.riding import Riders
from ..keying.splice import Overlay, Splicer
from ..read.sampling import Sampler
from ..survey.dependencies import Dependencies
from ..survey.index import SceneIndex
from ..transaction import Transaction
from . import instances, particles, rigid_bodies
from .copying import ShotCopier, keeps_clip, names_of_parts
from .generated import ObjectFactory

_HIDING = "hide_render", "hide_viewport"


def parts_of(index: SceneIndex, model: str) -> list[Any]:
    """A model, and then its children."""
    return [index.objects[name] for name in (model, *sorted(index.hierarchy.parts(model) - {model}))]


class ShotWriter:
    """The models must have no bake yet, since shots are copies of them."""

    def __init__(
        self,
        index: SceneIndex,
        result: SimResult,
        lifespans: Mapping[str, Window],
        riders: Riders,
        transaction: Transaction,
    ) -> None:
        self._index, self._result, self._lifespans, self._transaction = index, result, lifespans, transaction
        self._clock = result.clock
        self._riders = riders

    def write(self, factory: ObjectFactory, splicer: Splicer) -> Work[None]:
        salvos = [outcome.shots for outcome in self._result.outcomes.values() if outcome.shots]
        done, total = 0, sum(map(len, salvos))
        for shots in salvos:
            parts = parts_of(self._index, shots[0].model)
            if shots[0].is_instance:
                yield from self._instances(shots, parts, factory)
                yield (done := done + len(shots)) / total
                continue
            copier = ShotCopier(self._index.objects[shots[0].owner], parts, factory)
            inherited = {part: _inherited(part, parts[0]) for part in parts}
            for shot in shots:
                self._object(shot, inherited, copier, factory, splicer)
                yield (done := done + 1) / total
            copier.finish()

    def _object(
        self,
        shot: AnyActor,
        inherited: Mapping[Any, Mapping[Channel, Any]],
        copier: ShotCopier,
        factory: ObjectFactory,
        splicer: Splicer,
    ) -> None:
        """`inherited` has the model and then its children, each with the curves that its copy gets."""
        matrix, lifespan = shot.start_pose(self._result.state.view)[0], self._lifespans[shot.name]
        parts, span = (
            list(inherited),
            (self._clock.to_key_time(lifespan[0]), self._clock.to_key_time(lifespan[1])),
        )
        manner = self._riders.manner(shot.name)
        if manner is Vanishing.SHRINK and any(part.type == "CAMERA" for part in parts):
            manner = Vanishing.SPECK  # A camera with no size renders black.
        copies = copier.shot(shot_number(shot.name), shot.name, matrix)
        for copy, part, name in zip(copies, parts, names_of_parts(shot.name, parts), strict=True):
            # A model is often hidden, children and all.
            rests = {path: [getattr(part, path) and not getattr(parts[0], path)] for path in _HIDING}
            lingers = self._clock.from_key_time(particles.emit(copy, part, shot.name, span, factory))
            overlays = self._flight(copy, shot, matrix, manner) if part == parts[0] else []
            overlays += keying.presence(
                lifespan, keying.constant(rests), manner, part.type == "LIGHT", lingers
            )
            splicer.update(copy, inherited[part], overlays, Ledger(name, is_part=part != parts[0]))

    def _flight(self, obj: Any, shot: AnyActor, matrix: Array, manner: Vanishing) -> list[Overlay]:
        if handover := self._result.outcomes[shot.name].get(Handover):
            rigid_bodies.join(obj, handover, self._index.scene, self._transaction)
        values = channels_of(matrix, obj.rotation_mode)
        own, output = keying.constant(values), self._result.outputs[shot.name]
        motion = Motion(keying.keyable(output, -math.inf, self._clock), Space(), obj.rotation_mode, own)
        (overlays,) = keying.motions([motion])
        if manner is Vanishing.HIDE:
            self._transaction.on_success(setattr, obj, "scale", values["scale"])
            return overlays
        return [*overlays, keying.shrinking(self._lifespans[shot.name], own, manner is Vanishing.SPECK)]

    def _instances(
        self, shots: Sequence[AnyActor], parts: Sequence[Any], factory: ObjectFactory
    ) -> Work[None]:
        outputs, view = self._result.outputs, self._result.state.view
        owner, (model, *children) = self._index.objects[shots[0].owner], parts
        flights = [
            instances.Flight(outputs[shot.name], self._lifespans[shot.name], shot.start_pose(view)[0])
            for shot in shots
        ]
        shown = [
            instances.Part(child, self._place(child, model), self._hidden(child))
            for child in children
            if self._shows(child, model)
        ]
        yield from instances.write(
            owner, flights, [instances.Part(model, None), *shown], self._clock, factory
        )

    def _hidden(self, child: Any) -> list[list[float]]:
        """The spans in which the user has keyed a part out of renders. They end between frames."""
        if not self._index.original(child).animates("hide_render"):
            return []
        clock = self._result.clock
        frames = np.arange(clock.first, clock.last + 1.0)
        (values,) = Sampler(self._index, clock, {}).values([(child.name_full, "hide_render", frames)])
        changes = np.flatnonzero(np.diff(values[:, 0] >= 0.5, prepend=False, append=False))
        return clock.to_key_time(clock.first + changes - 0.5).reshape(-1, 2).tolist()

    def _shows(self, child: Any, model: Any) -> bool:
        is_hidden = child.hide_render and not self._index.original(child).animates("hide_render")
        is_seen = child.type == "LIGHT" or self._index.may_have_surface(child.name_full)
        return is_seen and (model.hide_render or not is_hidden)

    def _place(self, part: Any, model: Any) -> Matrix | None:
        """A part's matrix in its model's space, unless that may change."""
        place, dependencies = Matrix(), Dependencies(self._index)
        while part != model:
            if not (dependencies.is_fixed(part) and dependencies.has_plain_parent(part)):
                return None
            place, part = part.matrix_parent_inverse @ part.matrix_basis @ place, part.parent
        return place


def _inherited(part: Any, model: Any) -> dict[Channel, Any]:
    """The curves of a model or its child that each shot's action gets a copy of."""
    if not (clip := clip_of(part.animation_data)) or keeps_clip(part, model):
        return {}
    pins = PINS if part == model else ()
    return {channel: curve for channel, curve in clip.by_channel().items() if not channel[0].startswith(pins)}
