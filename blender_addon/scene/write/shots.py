"""Writes the shots of turrets and salvos, as objects with keys or as instances."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from mathutils import Matrix

from ...motion.core.actor import AnyActor
from ...motion.core.notes import Handover
from ...motion.finishing.result import SimResult
from ...motion.flight.salvo import shot_number
from ...motion.work import Work
from ..animation.actions import Channel, clip_of
from ..animation.ledger import Ledger
from ..animation.original import OriginalAnimation
from ..animation.polish import Polish, pass_on_polish, store
from ..generated.aspects import PINS
from ..generated.inventory import made_with
from ..keying.outputs import property_overlays
from ..keying.overlay import Overlay, Window, constant_keys
from ..keying.placing import channels_of
from ..keying.polishing import add_polish
from ..keying.posing import shot_overlays
from ..keying.presence import HIDE_PATHS, VanishMode, presence_overlays
from ..keying.riding import Riders
from ..keying.splice import Splicer
from ..read.loops import Loop, loop_of
from ..read.sampling import Sampler
from ..survey.dependencies import Dependencies
from ..survey.index import SceneIndex
from . import instances, particles, rigid_bodies
from .copying import ShotCopier, keeps_clip, names_of_parts
from .factory import ObjectFactory


def parts_of(index: SceneIndex, model: str) -> list[Any]:
    """Returns a model, and then its children."""
    return [index.objects[name] for name in (model, *sorted(index.hierarchy.parts(model) - {model}))]


@dataclass
class ShotWriter:
    """The models must have no bake yet, since shots are copies of them."""

    index: SceneIndex
    result: SimResult
    factory: ObjectFactory
    splicer: Splicer
    riders: Riders
    lifespans: Mapping[str, Window]

    def write(self, salvos: Sequence[Sequence[AnyActor]]) -> Work[None]:
        total = sum(map(len, salvos))
        done = 0
        for shots in salvos:
            owner = self.index.objects[shots[0].owner]
            parts = parts_of(self.index, shots[0].model)
            if shots[0].is_instance:
                yield from self._write_instances(owner, shots, parts)
                done += len(shots)
                yield done / total
                continue
            copier = ShotCopier(owner, parts, self.factory)
            inherited = {part: _inherited(part, parts[0]) for part in parts}
            earlier = self.index.shots.get(owner.name_full, {})
            found = {shot.name: earlier.get(shot_number(shot.name)) for shot in shots}
            animations = {name: self.index.shot(obj) if obj else None for name, obj in found.items()}
            outputs = {shot.name: self.result.outputs[shot.name] for shot in shots}
            flights = shot_overlays(outputs, animations, self.result.state, thins=True)
            loop = loop_of(self.index, shots[0].model)
            for shot in shots:
                self._write_objects(shot, inherited, copier, flights[shot.name], animations[shot.name], loop)
                done += 1
                yield done / total
            copier.finish()

    def _write_objects(
        self,
        shot: AnyActor,
        inherited: Mapping[Any, Mapping[Channel, Any]],
        copier: ShotCopier,
        flight: list[Overlay],
        earlier: OriginalAnimation | None,
        loop: Loop | None,
    ) -> None:
        """Writes one shot. `inherited` has the model and then its children, with the curves of each."""
        clock = self.result.clock
        parts = list(inherited)
        model = parts[0]
        matrix = shot.start_pose(self.result.state.view)[0]
        lifespan = self.lifespans[shot.name]
        key_span = clock.to_key_time(lifespan[0]), clock.to_key_time(lifespan[1])
        mode = self.riders.vanish_mode(shot.name)
        if mode is VanishMode.SHRINK and any(part.type == "CAMERA" for part in parts):
            mode = VanishMode.SPECK  # A camera with no size renders black.
        copies = copier.shot(shot_number(shot.name), shot.name, matrix)
        for copy, part, name in zip(copies, parts, names_of_parts(shot.name, parts), strict=True):
            is_part = part != model
            # A model is often hidden, children and all.
            rests = {path: [getattr(part, path) and not getattr(model, path)] for path in HIDE_PATHS}
            meshes = (
                self._own_mesh(copy, part, name) if loop and loop.part == part and loop.is_shape_keys else []
            )
            last_death = particles.emit(copy, part, shot.name, key_span, self.factory, meshes)
            if not is_part:
                self._take_over(copy, shot, earlier)
                rests |= channels_of(matrix, copy.rotation_mode)
                if mode is VanishMode.HIDE:  # No keys set the scale.
                    self.factory.transaction.on_success(setattr, copy, "scale", rests["scale"])
            is_lit = part.type == "LIGHT"
            overlays = presence_overlays(
                lifespan,
                constant_keys(rests),
                mode,
                is_lit=is_lit,
                is_part=is_part,
                last_particle=clock.from_key_time(last_death),
            )
            if not is_part:
                polish = earlier.polish if earlier else Polish()
                overlays = flight + [
                    add_polish(o, polish, clock) if o.path == "scale" else o for o in overlays
                ]
            if loop and loop.part == part:
                overlays += property_overlays(loop.output(shot.seed + shot_number(shot.name), clock), None)
            self.splicer.update(copy, inherited[part], overlays, Ledger(name, is_part=is_part))

    def _own_mesh(self, copy: Any, part: Any, name: str) -> list[Any]:
        """Gives a shot a copy of its mesh, since shape keys are the mesh's. One that the user chose stays."""
        if copy.data != part.data and copy.data not in made_with(copy):
            return []
        mesh = self.factory.transaction.copy(part.data, name)
        if data := mesh.shape_keys.animation_data:
            data.action = None
            data.use_nla = False
        self.factory.change(copy, setattr, "data", mesh)
        return [mesh]

    def _take_over(self, obj: Any, shot: AnyActor, earlier: OriginalAnimation | None) -> None:
        """Gives a shot's object its rigid body, and the polish of the object that it had in the last bake."""
        transaction = self.factory.transaction
        if handover := self.result.outcomes[shot.name].get(Handover):
            rigid_bodies.join(obj, handover, self.index.scene, transaction)
        if not earlier:
            return
        if obj != earlier.obj:
            obj.rotation_mode = earlier.obj.rotation_mode
            pass_on_polish(earlier.obj, obj, transaction)
        store(earlier.polish, obj, transaction)

    def _write_instances(self, owner: Any, shots: Sequence[AnyActor], parts: Sequence[Any]) -> Work[None]:
        model, *children = parts
        view = self.result.state.view
        flights = instances.ShotKeys(
            [self.result.outputs[shot.name] for shot in shots],
            [self.lifespans[shot.name] for shot in shots],
            np.array([shot.start_pose(view)[0] for shot in shots]),
        )
        shown = [instances.ModelPart(model, None)]
        for child in children:
            if self._is_shown(child, model):
                shown.append(instances.ModelPart(child, self._place(child, model), self._hidden_spans(child)))
        yield from instances.write(owner, flights, shown, self.result.clock, self.factory)

    def _hidden_spans(self, child: Any) -> list[list[float]]:
        """Returns the spans in which the user has keyed a part out of renders. They end between frames."""
        if not self.index.original(child).animates("hide_render"):
            return []
        clock = self.result.clock
        frames = np.arange(clock.first, clock.last + 1.0)
        (values,) = Sampler(self.index, clock, {}).values([(child.name_full, "hide_render", frames)])
        changes = np.flatnonzero(np.diff(values[:, 0] >= 0.5, prepend=False, append=False))
        return clock.to_key_time(clock.first + changes - 0.5).reshape(-1, 2).tolist()

    def _is_shown(self, child: Any, model: Any) -> bool:
        is_hidden = child.hide_render and not self.index.original(child).animates("hide_render")
        is_seen = child.type == "LIGHT" or self.index.may_have_surface(child.name_full)
        return is_seen and (model.hide_render or not is_hidden)

    def _place(self, part: Any, model: Any) -> Matrix | None:
        """Returns a part's matrix in its model's space, or `None` if that may change."""
        dependencies = Dependencies(self.index)
        place = Matrix()
        while part != model:
            if not (dependencies.is_fixed(part) and dependencies.has_plain_parent(part)):
                return None
            place = part.matrix_parent_inverse @ part.matrix_basis @ place
            part = part.parent
        return place


def _inherited(part: Any, model: Any) -> dict[Channel, Any]:
    """Returns the curves of a model or its child that are copied into each shot's action."""
    if not (clip := clip_of(part.animation_data)) or keeps_clip(part, model):
        return {}
    pins = PINS if part == model else ()
    return {channel: curve for channel, curve in clip.by_channel().items() if not channel[0].startswith(pins)}
