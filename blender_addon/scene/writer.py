"""Writes a simulation's result into the file."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from ..motion.actor import Actor
from ..motion.errors import PlaybakeError
from ..motion.family import space_node
from ..motion.result import Result
from ..motion.rotation_modes import to_quaternions
from ..motion.signature import signatures
from ..motion.track import Track
from ..motion.vectors import Array, turn
from . import channels, keying
from .actions import Clip, clip_of
from .cycle import Cycle
from .generated import Workshop
from .hazards import check_editable
from .keying import Motion, Space, Window
from .ledger import Ledger
from .marks import mark
from .sampling import Sampler
from .splice import Splicer
from .survey import Survey
from .transaction import Transaction


class Writer:
    """Works everything out when it is made, so that `write` only has to store it."""

    def __init__(self, survey: Survey, result: Result, cycles: Mapping[str, Cycle], sampler: Sampler) -> None:
        assert result.arena
        self._survey, self._result, self._arena, self._sampler = survey, result, result.arena, sampler
        self._cycles = {name: cycle for name, cycle in cycles.items() if name in result.tracks}
        self._lifespans = {
            name: (min(since, self._arena.clock.last + 2), until)
            for name, (since, until) in result.lifespans.items()
        }
        moved = {name: self._motion(name, t) for name, t in result.tracks.items() if name in survey.objects}
        self.overlays = dict(zip(moved, keying.motions(list(moved.values())), strict=True))
        for whole in self._lifespans.keys() & survey.objects.keys():
            for name in survey.family.parts(whole):
                if name == whole or not (name in self._lifespans or survey.objects[name].library):
                    own = partial(self._own, name)
                    self.overlays[name] = self.overlays.get(name, []) + keying.presence(
                        self._lifespan(name), own, name == whole
                    )
        for name, track in result.tracks.items():
            if track.distances is not None and isinstance(survey.objects[name].get("distance_walked"), str):
                raise PlaybakeError(f"{name} has text in its custom property distance_walked: rename that")
        for name in (*self.overlays, *(cycle.rig for cycle in self._cycles.values())):
            check_editable(survey.objects[name])

    def _lifespan(self, name: str) -> Window:
        return next(
            self._lifespans[each] for each in self._survey.family.lineage(name) if each in self._lifespans
        )

    def _own(self, name: str, path: str, window: Window) -> tuple[Array, Array]:
        own, clock = self._survey.underneath(self._survey.objects[name]), self._arena.clock
        edges = [edge for edge in window if math.isfinite(edge)]
        if not own.animates(path):
            return np.array(edges[:1]), np.array([own.rest(path)], float)
        first = window[0] if math.isfinite(window[0]) else min(self._survey.scene.frame_start - 1, window[1])
        frames = np.arange(math.ceil(first + 0.02), min(window[1], clock.last + 1) - 0.02)
        frames = np.unique([first, *frames, *edges])
        return frames, self._sampler.values([(name, path, frames)])[0]

    def _motion(self, name: str, track: Track) -> Motion:
        obj, arena = self._survey.objects[name], self._arena
        own, parent, nose = self._survey.underneath(obj), None, None
        # Under a parent that moves, it takes keys to stand still.
        dragged = obj.parent and not track.turns_only and arena.poses.motion(space_node(name)).moves
        track = keying.keyable(
            track,
            min(arena.clock.last, self._lifespans.get(name, (0, math.inf))[1] // 1) if dragged else -math.inf,
        )
        if obj.parent:
            times = track.key_frames / arena.clock.fps
            parent = arena.poses.at(space_node(name), times)
            actor = next(arena.actors[each] for each in arena.family.lineage(name) if each in arena.actors)
            nose = turn(arena.poses.at(actor.name, times[:1])[0], actor.nose)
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
        survey, result, splicer = self._survey, self._result, Splicer(transaction)
        actives, signed = dict(actives), signatures(result)
        for name, cycle in self._cycles.items():
            actives[cycle.rig] = cycle.play(
                result.tracks[name], survey.objects[cycle.rig], actives[cycle.rig], transaction
            )
        shots = [outcome.actor for outcome in result.outcomes.values() if outcome.actor.fired]
        total = len(self.overlays) + len(shots)
        for done, (name, each) in enumerate(self.overlays.items()):
            ledger = Ledger(
                name,
                made_data=survey.underneath(survey.objects[name]).ledger.made_data,
                is_part=name not in result.partners,
                partners=sorted(result.partners.get(name, ())),
                signature=signed.get(name, []),
            )
            splicer.write(survey.objects[name], actives[name], each, ledger)
            yield done / total

        workshop = Workshop(survey.scene, transaction)
        for done, shot in enumerate(shots, len(self.overlays)):
            self._write_shot(shot, workshop, splicer)
            yield done / total
        mark(survey, result, workshop, splicer)
        workshop.finish()

    def _write_shot(self, shot: Actor[Any], workshop: Workshop, splicer: Splicer) -> None:
        assert shot.fired
        objects, lifespan = self._survey.objects, self._lifespans[shot.name]
        parts = [objects[name] for name in sorted(self._survey.family.parts(shot.model) - {shot.model})]
        root, *children = workshop.shot(
            shot.name, objects[shot.owner], [objects[shot.model], *parts], shot.fired.matrix
        )
        own, track = keying.unanimated(root), keying.keyable(self._result.tracks[shot.name], -math.inf)
        (overlays,) = keying.motions([Motion(track, Space(), "QUATERNION", own)])
        splicer.write(root, None, overlays + keying.presence(lifespan, own, True), Ledger(shot.name))
        for child, part in zip(children, parts, strict=True):
            overlays = keying.presence(lifespan, keying.unanimated(child), False)
            ledger = Ledger(f"{shot.name} {part.name}", is_part=True)
            splicer.write(child, clip_of(child.animation_data), overlays, ledger)
