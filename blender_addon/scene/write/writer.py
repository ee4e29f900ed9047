"""Writes a simulation's result into the file."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import bpy

from ...motion.core.notes import Coverage, Handover
from ...motion.core.output import ANIMATED, Output
from ...motion.finishing.result import SimResult
from ...motion.finishing.signature import fingerprints, signatures
from ...motion.node import object_of
from ...motion.work import Work, portion
from ..acting import strips
from ..acting.repertoire import Repertoire
from ..animation.actions import Clip
from ..animation.channels import rotated_bone
from ..animation.ledger import Ledger
from ..keying.outputs import property_overlays
from ..keying.polishing import add_polish
from ..keying.posing import Poser
from ..keying.presence import presence_overlays, render_overlay
from ..keying.riding import Riders
from ..keying.splice import Splicer
from ..links import revive_drivers
from ..read.checks import check_editable
from ..read.cycles import shape_outputs
from ..read.loops import loop_of
from ..read.sampling import Sampler
from ..retiming.world import pace_world
from ..survey.effect_contents import last_particle
from ..survey.index import SceneIndex
from . import rigid_bodies, trails
from .effects import EffectWriter
from .factory import ObjectFactory
from .shots import ShotWriter

_STEM = 50  # Characters of a name that are left, even where Blender cuts it and adds a number.
_LONG_AGO = 2.75  # A salvo's model gets an empty lifespan this many frames before the start, between two.


class Writer:
    """Works out the keys for the user's objects when it is made, so that `write` only has to store them."""

    def __init__(
        self, index: SceneIndex, result: SimResult, cycles: Mapping[str, Repertoire], sampler: Sampler
    ) -> None:
        self._index = index
        self._result = result
        self._cycles = {name: cycle for name, cycle in cycles.items() if name in result.outcomes}
        self._models = set(filter(result.is_model, result.partners.keys() & result.outcomes.keys()))
        latest = result.clock.last + 2
        self._lifespans = {
            name: span if span[0] <= latest else (latest, span[1])
            for name, span in result.lifespans.items()
            if name not in self._models
        }
        self._poser = Poser(sampler, result.state, self._lifespans, thins=True)
        outputs = {node: keys for node, keys in result.outputs.items() if object_of(node) in index.objects}
        for name in filter(outputs.__contains__, result.outcomes):
            if coverage := result.outcomes[name].get(Coverage):
                outputs[name] = replace(outputs[name], values={**outputs[name].values, **coverage.keys})
        self.overlays = self._poser.overlays(outputs)
        """The overlays for each of the user's objects that gets keys. Shots get theirs in `write`."""
        for name in result.outcomes.keys() & index.settings.keys() - self._models:
            self.overlays.setdefault(name, [])  # An actor that gets no keys still needs a ledger.
        self._add_loops()
        for name, repertoire in self._cycles.items():
            performance = result.state.performance(name, result.outputs.get(name))
            for part, output in shape_outputs(index, repertoire, performance, result.clock).items():
                self._add_clip(index.objects[part], output)
        self._riders = Riders(sampler, result, self._lifespans, self._poser)
        self._add_presence()
        self._riders.add_overlays(self.overlays)
        for name in index.frozen & self.overlays.keys():
            del self.overlays[name]
        self._titles = {name: self._user_title(name) for name in self.overlays}
        for name in (*self.overlays, *(cycle.rig for cycle in self._cycles.values())):
            check_editable(index.objects[name])

    def _user_title(self, name: str) -> str:
        """Returns the name that the user has given to the action of an object's last bake, or ""."""
        animation = self._index.original(self._index.objects[name])
        title = animation.bake.action.name if animation.bake else ""
        return "" if title.startswith(animation.ledger.title[:_STEM]) else title

    def _add_loops(self) -> None:
        """Adds the overlays of what actors loop. A model gets them only for its instances to show."""
        index = self._index
        clock = self._result.clock
        outcomes = self._result.outcomes
        seeds = {name: outcomes[name].actor.seed for name in outcomes.keys() & index.objects.keys()}
        seeds = {name: seed for name, seed in seeds.items() if name not in self._models}
        seeds |= {shot.model: 0 for each in outcomes.values() for shot in each.shots[:1] if shot.is_instance}
        for name, seed in seeds.items():
            if loop := loop_of(index, name):
                part = loop.part
                is_shared = loop.is_shape_keys and part.data.users > 1  # One mesh can only have one phase.
                self._add_clip(part, loop.output(0 if is_shared else seed, clock))

    def _add_clip(self, part: bpy.types.Object, output: Output) -> None:
        """Adds the overlays of a clip that is played by keys, and not by a strip."""
        for keys in property_overlays(output, None):
            mode = bone.rotation_mode if (bone := rotated_bone(part, keys.path)) else ""
            polished = add_polish(keys, self._poser.polish(part.name_full), self._result.clock, mode)
            self.overlays.setdefault(part.name_full, []).append(polished)

    def _add_presence(self) -> None:
        """Adds the overlays that make objects appear and vanish, and keep salvos' models out of renders."""
        objects = self._index.objects
        hierarchy = self._index.hierarchy
        clock = self._result.clock
        never = min(self._index.scene.frame_start, clock.first) - _LONG_AGO
        spared = hierarchy.all_descendants(self._riders.staying - self._index.settings.keys())
        lifespans = {name: self._lifespans[name] for name in self._lifespans.keys() & objects.keys()}
        lifespans |= dict.fromkeys(self._models, (never, never))
        for whole in lifespans:
            parts = hierarchy.parts(whole)
            has_rig = any(objects[name].type == "ARMATURE" for name in parts)
            for name in parts:
                is_spared = name in spared and whole not in self._models
                if name != whole and (name in lifespans or objects[name].library or is_spared):
                    continue
                lifespan = lifespans[next(filter(lifespans.__contains__, hierarchy.lineage(name)))]
                user_keys = self._poser.user_keys(name)
                overlays = self.overlays.setdefault(name, [])
                if whole in self._models:
                    overlays.append(render_overlay(lifespan, user_keys))
                    continue
                presence = presence_overlays(
                    lifespan,
                    user_keys,
                    self._riders.vanish_mode(whole),
                    is_lit=objects[name].type == "LIGHT",
                    is_part=name != whole,
                    has_rig=has_rig,
                    last_particle=clock.from_key_time(last_particle(objects[name])[1]),
                )
                polish = self._poser.polish(name)
                overlays += [
                    keys._replace(polish=polish) if keys.path == "scale" else keys for keys in presence
                ]

    def write(self, actives: Mapping[str, Clip | None], factory: ObjectFactory) -> Work[None]:
        """Writes to objects that have no bake, and whose active clips are `actives`. Yields its progress."""
        index = self._index
        result = self._result
        transaction = factory.transaction
        splicer = Splicer(result.clock, transaction)
        actives = dict(actives)
        for name, cycle in self._cycles.items():
            rig = index.objects[cycle.rig]
            performance = result.state.performance(name, result.outputs.get(name))
            actives[cycle.rig] = strips.play(
                cycle, performance, result.clock, rig, actives[cycle.rig], transaction
            )
        salvos = [
            [shot for shot in outcome.shots if shot.model == model]
            for outcome in result.outcomes.values()
            for model in dict.fromkeys(shot.model for shot in outcome.shots)
        ]
        shot_count = sum(map(len, salvos))
        total = len(self.overlays) + shot_count
        effects = EffectWriter(index, result, factory, splicer, self._riders)
        yield from effects.write()
        shots = ShotWriter(index, result, factory, splicer, self._riders, self._lifespans)
        yield from portion(shots.write(salvos), 0, shot_count / total)
        for done, ledger in enumerate(self._ledgers(), shot_count):
            name = ledger.name
            obj = index.objects[name]
            overlays = self.overlays[name]
            is_released = any(overlay.path == ANIMATED for overlay in overlays)
            if is_released and (handover := result.outcomes[name].get(Handover)):
                rigid_bodies.join(obj, handover, index.scene, transaction)
            splicer.write(obj, index.original(obj), actives[name], overlays, ledger)
            yield done / total
        yield from trails.write(index, result, factory)
        yield from effects.restart()
        if any(outcome.get(Handover) for outcome in result.outcomes.values()):
            transaction.on_success(pace_world, index.scene, result.clock)
        factory.finish()
        with_custom_properties = [
            index.objects[name]
            for name, overlays in self.overlays.items()
            if any(overlay.path.endswith('"]') for overlay in overlays)
        ]
        transaction.on_success(revive_drivers, with_custom_properties)

    def _ledgers(self) -> Iterator[Ledger]:
        """Yields a new ledger for each object that has overlays."""
        result = self._result
        signed = signatures(result)
        inputs = fingerprints(result, bpy.app.version_string)
        for name in self.overlays:
            # A camera is cleared, locked and applied by itself.
            is_alone = name in result.outcomes and result.outcomes[name].actor.law.afterward
            partners = () if is_alone else result.partners.get(name, ())
            yield Ledger(
                name,
                made_data=self._index.original(self._index.objects[name]).ledger.made_data,
                title=self._titles[name],
                is_part=name not in result.partners,
                partners=sorted(self._riders.partners[name].union(partners)),
                signature=signed.get(name, []),
                inputs=dict(inputs.get(name, {})),
            )
