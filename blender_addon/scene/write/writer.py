"""Writes a simulation's result into the file."""

from collections.abc import Mapping
from functools import partial

import bpy

from ...motion.core.notes import Handover
from ...motion.core.output import ANIMATED
from ...motion.finishing.result import SimResult
from ...motion.finishing.signature import fingerprints, signatures
from ...motion.node import object_of
from ...motion.work import Work, portion
from ..animation.actions import Clip
from ..animation.cycle import Cycle
from ..animation.ledger import Ledger
from ..keying import keying
from ..keying.keying import Vanishing, Window
from ..keying.posing import Poser, unmasked
from ..keying.riding import Riders
from ..keying.splice import Splicer
from ..links import revive_drivers
from ..read.checks import check_editable
from ..read.sampling import Sampler
from ..survey.effect_contents import last_particle
from ..survey.index import SceneIndex
from . import rigid_bodies, trails
from .effects import EffectWriter
from .generated import ObjectFactory
from .shots import ShotWriter

_STEM = 50  # Characters of a name that are left, even where Blender cuts it and adds a number.
_LONG_AGO = 2.75  # Frames before the start, and between two: the whole life in renders of a salvo's model.


class Writer:
    """Works everything out when it is made, so that `write` only has to store it."""

    def __init__(
        self, index: SceneIndex, result: SimResult, cycles: Mapping[str, Cycle], sampler: Sampler
    ) -> None:
        self._index, self._result, self._state, self._sampler = index, result, result.state, sampler
        self._cycles = {name: cycle for name, cycle in cycles.items() if name in result.outputs}
        self._lifespans = {
            name: (min(since, self._state.clock.last + 2), until)
            for name, (since, until) in result.lifespans.items()
        }
        self._models = set(filter(result.is_model, result.partners.keys() & result.outcomes.keys()))
        never = min(index.scene.frame_start, self._state.clock.first) - _LONG_AGO
        self._lifespans |= dict.fromkeys(self._models, (never, never))
        self._poser = Poser(sampler, self._state, self._lifespans)
        own = {node: each for node, each in result.outputs.items() if object_of(node) in index.objects}
        self.overlays = self._poser.overlays(own)
        """For each of the user's objects that gets keys. Shots are made as they are written."""
        vanishing = {name: span for name, span in self._lifespans.items() if name not in self._models}
        self._riders = Riders(sampler, result, vanishing, self._poser)
        self._add_presence()
        self._riders.add_overlays(self.overlays)
        bakes = ((name, index.original(index.objects[name])) for name in self.overlays)
        self._titles = {
            name: own.bake.action.name
            for name, own in bakes
            if own.bake and own.ledger.title and not own.bake.action.name.startswith(own.ledger.title[:_STEM])
        }
        """The names that the user has given to the last bake's actions."""
        for name in (*self.overlays, *(cycle.rig for cycle in self._cycles.values())):
            check_editable(index.objects[name])

    def _add_presence(self) -> None:
        objects, hierarchy = self._index.objects, self._index.hierarchy
        spared = hierarchy.all_descendants(self._riders.staying - self._index.settings.keys())
        for whole in self._lifespans.keys() & objects.keys():
            parts, manner = hierarchy.parts(whole), self._riders.manner(whole)
            has_rig = any(objects[name].type == "ARMATURE" for name in parts)
            for name in parts:
                is_spared = name in spared and whole not in self._models
                if name != whole and (name in self._lifespans or objects[name].library or is_spared):
                    continue
                lifespan, own = self._lifespan(name), partial(self._poser.own, name)
                overlays = self.overlays.setdefault(name, [])
                if whole in self._models:
                    overlays.append(keying.rendering(lifespan, own, False))
                    continue
                lingers = self._state.clock.from_key_time(last_particle(objects[name])[1])
                overlays += keying.presence(lifespan, own, manner, objects[name].type == "LIGHT", lingers)
                if name == whole and manner is not Vanishing.HIDE:
                    overlays.append(keying.shrinking(lifespan, own, manner is Vanishing.SPECK, has_rig))

    def _lifespan(self, name: str) -> Window:
        return next(
            self._lifespans[each] for each in self._index.hierarchy.lineage(name) if each in self._lifespans
        )

    def write(self, actives: Mapping[str, Clip | None], factory: ObjectFactory) -> Work[None]:
        """Writes to objects that have no bake, and whose active clips are `actives`. Yields its progress."""
        index, result, transaction = self._index, self._result, factory.transaction
        splicer = Splicer(result.clock, transaction)
        actives, signed = dict(actives), signatures(result)
        inputs = fingerprints(result, bpy.app.version_string)
        for name, cycle in self._cycles.items():
            death = self._state.fates.death(name)
            actives[cycle.rig] = cycle.play(
                result.outputs[name],
                death,
                result.clock,
                index.objects[cycle.rig],
                actives[cycle.rig],
                transaction,
            )
        shots = sum(len(outcome.shots) for outcome in result.outcomes.values())
        total = len(self.overlays) + shots
        effects = EffectWriter(index, result, factory, splicer, self._riders)
        yield from effects.write()
        shot_writer = ShotWriter(index, result, self._lifespans, self._riders, transaction)
        yield from portion(shot_writer.write(factory, splicer), 0, shots / total)
        for done, (name, each) in enumerate(self.overlays.items(), shots):
            own = index.original(index.objects[name])
            ledger = Ledger(
                name,
                made_data=own.ledger.made_data,
                title=self._titles.get(name, ""),
                is_part=name not in result.partners,
                partners=sorted(self._riders.borne[name].union(result.partners.get(name, ()))),
                signature=signed.get(name, []),
                inputs=dict(inputs.get(name, {})),
            )
            if any(overlay.path == ANIMATED for overlay in each) and (
                handover := result.outcomes[name].get(Handover)
            ):
                rigid_bodies.join(index.objects[name], handover, index.scene, transaction)
            splicer.write(
                own.obj, unmasked(own.obj, actives[name], each, index.scene, transaction), each, ledger
            )
            yield done / total
        yield from trails.write(index, result, factory)
        yield from effects.restart()
        factory.finish()
        custom = (name for name, each in self.overlays.items() if any(o.path.endswith('"]') for o in each))
        transaction.on_success(revive_drivers, [index.objects[name] for name in custom])
