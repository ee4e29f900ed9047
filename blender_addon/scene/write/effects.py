"""Writes the effect, sound and timeline marker of each hit, shot and destruction."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ...motion.core.events import EventKind
from ...motion.finishing.effects import Occasion, occasions, placed
from ...motion.finishing.result import SimResult
from ...motion.flight.salvo import shot_number
from ...motion.limits import check_limit
from ...motion.numeric.vectors import Array
from ...motion.work import Work
from ..animation.ledger import Ledger
from ..generated.inventory import Identity, Role, made_with
from ..keying import placing
from ..keying.outputs import PoseTarget, keyable, pose_overlays
from ..keying.overlay import constant_keys
from ..keying.presence import presence_overlays
from ..keying.riding import Riders, effect_name
from ..keying.splice import Splicer
from ..read.dressing import collection_of
from ..records import is_ready, record
from ..survey.effect_contents import EffectContents
from ..survey.index import SceneIndex
from . import markers
from .factory import ObjectFactory
from .restart import DIGITS, restarted
from .speakers import SpeakerWriter

_LEAD = 0.1  # Frames. The light of a ready effect takes this long to come on, and must be on at its event.


@dataclass
class EffectWriter:
    index: SceneIndex
    result: SimResult
    factory: ObjectFactory
    splicer: Splicer
    riders: Riders

    def __post_init__(self) -> None:
        self._clock = self.result.clock
        self._has_light = cache(lambda collection: any(obj.type == "LIGHT" for obj in collection.all_objects))
        self._markers: set[tuple[str, int]] = set()
        self._marker_counts: Counter[tuple[Any, int]] = Counter()
        self._waiting: dict[tuple[Any, bool], list[tuple[Occasion, Any]]] = defaultdict(list)
        """The effects that are to restart, by their collection and whether the Time Scale bears on them."""

    def write(self) -> Work[None]:
        use_markers = (scene_settings := record(self.index.scene)) and scene_settings.use_markers
        models = {outcome.actor.model for outcome in self.result.outcomes.values()}
        settings = {name: record(self.index.objects[name]) for name in models}
        sounds = {name: entry.sound for name, entry in settings.items() if entry and entry.sound}
        found = list(occasions(self.result)) if use_markers or sounds or self.result.is_dressed else []
        found = [occasion for occasion in found if occasion.owner not in self.index.frozen]
        for occasion, matrix in placed(found):
            self._write_effect(occasion, matrix)
            yield None
        speakers = SpeakerWriter(self.factory)
        for occasion in (occasion for occasion in found if occasion.is_strike):
            event = occasion.event
            if sound := sounds.get(occasion.model):
                identity, name = self._identify(occasion, Role.SOUND)
                speakers.write(identity, name, sound, event.point, self._clock.frame(event.time))
            if use_markers and event.kind is EventKind.HIT:
                self._write_marker(occasion)
            yield None

    def _identify(self, occasion: Occasion, role: Role) -> tuple[Identity, str]:
        owner = self.index.objects[occasion.owner]
        return Identity(owner, role, occasion.label), f"{owner.name} {role} {occasion.number:03}"

    def _write_effect(self, occasion: Occasion, matrix: Array) -> None:
        collection = collection_of(self.index, occasion)
        identity, name = self._identify(occasion, Role.EFFECT)
        obj = self.factory.obtain(identity, name)
        if self.factory.is_new(obj):
            obj.instance_type = "COLLECTION"
            obj.empty_display_size = 0.1
            obj.rotation_mode = "QUATERNION"
        if occasion.effect and occasion.effect.restarts:
            scale = self._clock.scale
            is_scaled = scale is not None and scale.steady_rate(*occasion.window(self._clock)) != 1
            self._waiting[collection, is_scaled].append((occasion, obj))
        else:
            self._show(obj, collection, collection)
        values = placing.channels_of(matrix, obj.rotation_mode)
        still = constant_keys(values | {"hide_render": [False], "hide_viewport": [False]})
        mode = self.riders.vanish_mode(effect_name(occasion))
        # A ready effect's light is dark at both ends.
        is_lit = self._has_light(collection) and not is_ready(collection)
        overlays = presence_overlays(occasion.window(self._clock), still, mode, is_lit=is_lit)
        if output := occasion.ride(matrix, self.result):
            overlays += pose_overlays([PoseTarget(keyable(output, self._clock), obj.rotation_mode, still)])[0]
        self.factory.change(obj, placing.put, values, bool(output))
        self.splicer.update(obj, {}, overlays, Ledger(name))

    def _show(self, obj: Any, collection: Any, shown: Any) -> None:
        """Instances the collection or a restarted copy. A user's own choice stays until Effect changes."""
        entry = obj.playbake
        is_ours = obj.instance_collection in {None, entry.effect, *made_with(obj)}
        if is_ours or entry.effect != collection:
            self.factory.change(obj, _instance, collection, shown)
        self.factory.keep(obj, [] if shown == collection else [shown], is_ready(collection))

    def restart(self) -> Work[None]:
        """Gives effects their restarted copies. Call it last, since an effect may hold baked objects."""
        clock = self._clock
        for (collection, is_scaled), waiting in self._waiting.items():
            windows = clock.to_unscaled(np.array([occasion.window(clock) for occasion, _ in waiting]))
            starts = clock.to_key_time(clock.from_unscaled(windows[:, 0] - _LEAD * is_ready(collection)))
            longest = clock.to_key_time(np.ptp(windows, axis=1).max() + 1)
            contents = EffectContents(collection, self.index.scene)
            count = len(contents.moving) * len(np.unique(starts.round(DIGITS)))
            remedy = "lower a Count or a Hit Span, or turn off Restart"
            check_limit("restarted copies", count, waiting[0][0].owner, remedy)
            objects = [obj for _, obj in waiting]
            scale = clock.scale.scaled(clock.stretch) if clock.scale and is_scaled else None
            copies = yield from restarted(
                contents, starts.tolist(), longest, objects, scale, self.factory.transaction
            )
            for obj, shown in zip(objects, copies, strict=True):
                self._show(obj, collection, shown)
                yield None

    def _write_marker(self, occasion: Occasion) -> None:
        event = occasion.event
        owner = self.index.objects[occasion.owner]
        actor = self.result.outcomes[event.object].actor
        # Thousands of instances can hit on one frame, so they share a marker.
        who = f"{owner.name} Salvo" if actor.is_instance else event.object
        name = f"{who} hits {event.other}"
        frame = math.floor(self._clock.frame(event.time) + 0.5)
        if (name, frame) in self._markers:
            return
        self._markers.add((name, frame))
        shot = shot_number(actor.name) if actor.spawn and not actor.is_instance else 1
        self._marker_counts[owner, shot] += 1
        identity = Identity(owner, Role.MARKER, f"{shot} {self._marker_counts[owner, shot]}")
        markers.place(self.factory, identity, name, frame)


def _instance(obj: Any, collection: Any, shown: Any) -> None:
    obj.playbake.effect = collection
    if obj.instance_collection != shown:
        obj.instance_collection = shown
