"""Writes the shots of turrets and salvos, as objects with keys or as instances."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from mathutils import Matrix

from ...motion.core.actor import AnyActor
from ...motion.run.result import SimResult
from ...motion.work import Work
from ..animation.actions import clip_of
from ..animation.ledger import Ledger
from ..animation.original import stretch
from ..read.dependencies import Dependencies
from ..read.effect_contents import emits, last_particle
from ..read.index import SceneIndex
from ..transaction import Transaction
from . import instances, keying, rigid_bodies
from .generated import ObjectFactory
from .keying import Motion, Space, Window
from .restart import set_emission
from .splice import Splicer


def parts_of(index: SceneIndex, model: str) -> list[Any]:
    """A model, and then its children."""
    return [index.objects[name] for name in (model, *sorted(index.hierarchy.parts(model) - {model}))]


class ShotWriter:
    """The models must have no bake yet, since shots are copies of them."""

    def __init__(
        self, index: SceneIndex, result: SimResult, lifespans: Mapping[str, Window], transaction: Transaction
    ) -> None:
        self._index, self._result, self._lifespans, self._transaction = index, result, lifespans, transaction
        self._stretch = stretch(index.scene)

    def write(self, factory: ObjectFactory, splicer: Splicer) -> Work[None]:
        salvos = [outcome.shots for outcome in self._result.outcomes.values() if outcome.shots]
        done, total = 0, sum(map(len, salvos))
        for shots in salvos:
            parts = parts_of(self._index, shots[0].model)
            if shots[0].is_instance:
                yield from self._instances(shots, parts, factory)
                yield (done := done + len(shots)) / total
                continue
            for shot in shots:
                self._object(shot, parts, factory, splicer)
                yield (done := done + 1) / total

    def _object(self, shot: AnyActor, parts: Sequence[Any], factory: ObjectFactory, splicer: Splicer) -> None:
        matrix, lifespan = shot.start_pose(self._result.state.view)[0], self._lifespans[shot.name]
        root, *children = factory.shot(shot.name, self._index.objects[shot.owner], parts, matrix)
        if handover := self._result.outcomes[shot.name].handover:
            rigid_bodies.join(root, handover, self._index.scene, self._transaction)
        own = keying.unanimated(root)
        output = keying.keyable(self._result.outputs[shot.name], -math.inf, self._stretch)
        (overlays,) = keying.motions([Motion(output, Space(), "QUATERNION", own)])
        overlays += keying.presence(lifespan, own, True, lingers=self._emit(root, shot, factory))
        splicer.write(root, clip_of(root.animation_data), overlays, Ledger(shot.name))
        for child, part in zip(children, parts[1:], strict=True):
            overlays = keying.presence(
                lifespan, keying.unanimated(child), False, lingers=self._emit(child, shot, factory)
            )
            ledger = Ledger(f"{shot.name} {part.name}", is_part=True)
            splicer.write(child, clip_of(child.animation_data), overlays, ledger)

    def _emit(self, copy: Any, shot: AnyActor, factory: ObjectFactory) -> float:
        """Has a part of a shot emit only in flight, at its model's rate. Gives the last death."""
        since, until = (frame * self._stretch for frame in self._lifespans[shot.name])
        for system in (each for each in copy.particle_systems if emits(each.settings)):
            own = self._transaction.copy(system.settings, f"{copy.name} {system.name}")
            first, last = max(own.frame_start, since), min(own.frame_end, until)
            if first > last:
                own.count = 0
            elif own.frame_end > own.frame_start:
                own.count = round(own.count * (last - first) / (own.frame_end - own.frame_start))
            set_emission(own, min(first, last), last)
            system.settings = own
            factory.keep(self._index.objects[shot.owner], "Shots", own)
        return last_particle(copy)[1] / self._stretch

    def _instances(
        self, shots: Sequence[AnyActor], parts: Sequence[Any], factory: ObjectFactory
    ) -> Work[None]:
        outputs, view, owner = (
            self._result.outputs,
            self._result.state.view,
            self._index.objects[shots[0].owner],
        )
        flights = [
            instances.Flight(outputs[shot.name], self._lifespans[shot.name], shot.start_pose(view)[0])
            for shot in shots
        ]
        name, (model, *children) = f"{owner.name} Salvo", parts
        curves = yield from instances.curves(name, flights, self._stretch, self._transaction)
        shown = [
            instances.Part(child, self._place(child, model))
            for child in children
            if self._shows(child, model)
        ]
        most = max(len(each.output.frames) for each in flights)
        group = instances.player(name, curves, most, [instances.Part(model, None), *shown], self._transaction)
        factory.player(name, owner, "Shots", curves, group)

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
