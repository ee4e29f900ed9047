"""Writes a simulation's result into the file."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from ...motion.core.actor import Actor
from ...motion.core.hierarchy import space_node
from ...motion.core.track import Track
from ...motion.errors import PlaybakeError
from ...motion.numeric.rotation_modes import to_quaternions
from ...motion.numeric.vectors import Array, transform_vector
from ...motion.run.result import Result
from ...motion.run.signature import signatures
from ..animation import channels
from ..animation.actions import Clip, clip_of
from ..animation.ledger import Ledger
from ..read.checks import check_editable
from ..read.index import SceneIndex
from ..read.sampling import Sampler
from ..read.walk_cycle import Cycle
from ..transaction import Transaction
from . import keying
from .effects import mark
from .generated import ObjectFactory
from .keying import Motion, Space, Window
from .splice import Splicer


class Writer:
    """Works everything out when it is made, so that `write` only has to store it."""

    def __init__(
        self, index: SceneIndex, result: Result, cycles: Mapping[str, Cycle], sampler: Sampler
    ) -> None:
        assert result.arena
        self._index, self._result, self._arena, self._sampler = index, result, result.arena, sampler
        self._cycles = {name: cycle for name, cycle in cycles.items() if name in result.tracks}
        self._lifespans = {
            name: (min(since, self._arena.clock.last + 2), until)
            for name, (since, until) in result.lifespans.items()
        }
        moved = {name: self._motion(name, t) for name, t in result.tracks.items() if name in index.objects}
        self.overlays = dict(zip(moved, keying.motions(list(moved.values())), strict=True))
        for whole in self._lifespans.keys() & index.objects.keys():
            for name in index.hierarchy.parts(whole):
                if name == whole or not (name in self._lifespans or index.objects[name].library):
                    own = partial(self._own, name)
                    self.overlays[name] = self.overlays.get(name, []) + keying.presence(
                        self._lifespan(name), own, name == whole
                    )
        for name, track in result.tracks.items():
            if track.distances is not None and isinstance(index.objects[name].get("distance_walked"), str):
                raise PlaybakeError(f"{name} has text in its custom property distance_walked: rename that")
        for name in (*self.overlays, *(cycle.rig for cycle in self._cycles.values())):
            check_editable(index.objects[name])

    def _lifespan(self, name: str) -> Window:
        return next(
            self._lifespans[each] for each in self._index.hierarchy.lineage(name) if each in self._lifespans
        )

    def _own(self, name: str, path: str, window: Window) -> tuple[Array, Array]:
        own, clock = self._index.original(self._index.objects[name]), self._arena.clock
        edges = [edge for edge in window if math.isfinite(edge)]
        if not own.animates(path):
            return np.array(edges[:1]), np.array([own.rest(path)], float)
        first = window[0] if math.isfinite(window[0]) else min(self._index.scene.frame_start - 1, window[1])
        frames = np.arange(math.ceil(first + 0.02), min(window[1], clock.last + 1) - 0.02)
        frames = np.unique([first, *frames, *edges])
        return frames, self._sampler.values([(name, path, frames)])[0]

    def _motion(self, name: str, track: Track) -> Motion:
        obj, arena = self._index.objects[name], self._arena
        own, parent, nose = self._index.original(obj), None, None
        # Under a parent that moves, it takes keys to stand still.
        dragged = obj.parent and not track.turns_only and arena.poses.motion(space_node(name)).moves
        track = keying.keyable(
            track,
            min(arena.clock.last, self._lifespans.get(name, (0, math.inf))[1] // 1) if dragged else -math.inf,
        )
        if obj.parent:
            times = track.key_frames / arena.clock.fps
            parent = arena.poses.at(space_node(name), times)
            actor = next(arena.actors[each] for each in arena.hierarchy.lineage(name) if each in arena.actors)
            nose = transform_vector(arena.poses.at(actor.name, times[:1])[0], actor.nose)
        shift = turning = None
        if any(obj.delta_location[:]) or own.animates("delta_location"):
            (shift,) = self._sampler.values([(name, "delta_location", track.key_frames)])
        if (path := channels.delta_path(obj.rotation_mode)) and (
            any(getattr(obj, path)[-3:]) or own.animates(path)
        ):
            turning = to_quaternions(
                self._sampler.values([(name, path, track.key_frames)])[0], obj.rotation_mode
            )
        return Motion(track, Space(parent, nose, shift, turning), obj.rotation_mode, partial(self._own, name))

    def write(self, actives: Mapping[str, Clip | None], transaction: Transaction) -> Iterator[float]:
        """Writes to objects that have no bake, and whose active clips are `actives`. Yields its progress."""
        index, result, splicer = self._index, self._result, Splicer(transaction)
        actives, signed = dict(actives), signatures(result)
        for name, cycle in self._cycles.items():
            actives[cycle.rig] = cycle.play(
                result.tracks[name], index.objects[cycle.rig], actives[cycle.rig], transaction
            )
        shots = [outcome.actor for outcome in result.outcomes.values() if outcome.actor.spawn]
        total = len(self.overlays) + len(shots)
        for done, (name, each) in enumerate(self.overlays.items()):
            ledger = Ledger(
                name,
                made_data=index.original(index.objects[name]).ledger.made_data,
                is_part=name not in result.partners,
                partners=sorted(result.partners.get(name, ())),
                signature=signed.get(name, []),
            )
            splicer.write(index.objects[name], actives[name], each, ledger)
            yield done / total

        factory = ObjectFactory(index.scene, transaction)
        for done, shot in enumerate(shots, len(self.overlays)):
            self._write_shot(shot, factory, splicer)
            yield done / total
        mark(index, result, factory, splicer)
        factory.finish()

    def _write_shot(self, shot: Actor[Any], factory: ObjectFactory, splicer: Splicer) -> None:
        assert shot.spawn
        objects, lifespan = self._index.objects, self._lifespans[shot.name]
        parts = [objects[name] for name in sorted(self._index.hierarchy.parts(shot.model) - {shot.model})]
        root, *children = factory.shot(
            shot.name, objects[shot.owner], [objects[shot.model], *parts], shot.spawn.matrix
        )
        own, track = keying.unanimated(root), keying.keyable(self._result.tracks[shot.name], -math.inf)
        (overlays,) = keying.motions([Motion(track, Space(), "QUATERNION", own)])
        splicer.write(root, None, overlays + keying.presence(lifespan, own, True), Ledger(shot.name))
        for child, part in zip(children, parts, strict=True):
            overlays = keying.presence(lifespan, keying.unanimated(child), False)
            ledger = Ledger(f"{shot.name} {part.name}", is_part=True)
            splicer.write(child, clip_of(child.animation_data), overlays, ledger)
