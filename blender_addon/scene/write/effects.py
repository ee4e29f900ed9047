"""The effect, sound and timeline marker of each hit, shot and destruction."""

import math
from collections import Counter, defaultdict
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
from ..keying import keying, placing
from ..keying.keying import Motion, Space, Vanishing
from ..keying.riding import Riders
from ..keying.splice import Splicer
from ..read.dressing import collection_of
from ..records import is_ready, record
from ..survey.effect_contents import EffectContents
from ..survey.index import SceneIndex
from . import markers
from .generated import ObjectFactory
from .restart import DIGITS, restarted
from .speakers import SpeakerWriter

_LEAD = 0.1  # Frames. The light of a ready effect takes so long to come on, and must be on at its event.


class EffectWriter:
    def __init__(
        self, index: SceneIndex, result: SimResult, factory: ObjectFactory, splicer: Splicer, riders: Riders
    ) -> None:
        self._index, self._result, self._factory, self._splicer = index, result, factory, splicer
        self._riders = riders
        self._clock = result.clock
        self._counts: Counter[tuple[object, ...]] = Counter()
        self._has_light = cache(lambda collection: any(obj.type == "LIGHT" for obj in collection.all_objects))
        self._marked: set[tuple[str, int]] = set()
        self._waiting: dict[Any, list[tuple[Occasion, Any]]] = defaultdict(list)
        """By collection, the effects that are to restart."""

    def write(self) -> Work[None]:
        index, result, speakers = self._index, self._result, SpeakerWriter(self._factory)
        use_markers = (scene_settings := record(index.scene)) and scene_settings.use_markers
        models = {each.actor.model for each in result.outcomes.values()}
        sounds = {name: own.sound for name in models if (own := record(index.objects[name])) and own.sound}
        every = list(occasions(result)) if use_markers or sounds or result.dressings else []
        for occasion, matrix in placed(every):
            self._effect(occasion, matrix)
            yield None
        for occasion in (each for each in every if not each.is_destruction):
            event = occasion.event
            if sound := sounds.get(occasion.model):
                speakers.write(
                    *self._identify(occasion, Role.SOUND), sound, event.point, self._clock.frame(event.time)
                )
            if use_markers and event.kind is EventKind.HIT:
                self._marker(occasion)
            yield None

    def _identify(self, occasion: Occasion, role: Role) -> tuple[Identity, str]:
        owner = self._index.objects[occasion.owner]
        return Identity(owner, role, occasion.label), f"{owner.name} {role} {occasion.number:03}"

    def _effect(self, occasion: Occasion, matrix: Array) -> None:
        factory, collection = self._factory, collection_of(self._index, occasion)
        identity, name = self._identify(occasion, Role.EFFECT)
        if factory.is_new(obj := factory.obtain(identity, name)):
            obj.instance_type, obj.empty_display_size, obj.rotation_mode = "COLLECTION", 0.1, "QUATERNION"
        if occasion.effect and occasion.effect.restarts:
            self._waiting[collection].append((occasion, obj))
        else:
            self._show(obj, collection, collection)
        values = placing.channels_of(matrix, obj.rotation_mode)
        own = keying.constant(values | {"hide_render": [False], "hide_viewport": [False]})
        window, manner = occasion.window(self._clock), self._riders.manner_of_effect(occasion)
        is_lit = self._has_light(collection) and not is_ready(collection)  # A ready one is dark at both ends.
        overlays = keying.presence(window, own, manner, is_lit)
        if manner is not Vanishing.HIDE:
            overlays.append(keying.shrinking(window, own, manner is Vanishing.SPECK))
        if output := occasion.ride(matrix, self._result):
            output = keying.keyable(output, -math.inf, self._clock)
            overlays += keying.motions([Motion(output, Space(), obj.rotation_mode, own)])[0]
        factory.change(obj, placing.put, values, bool(output))
        self._splicer.update(obj, {}, overlays, Ledger(name))

    def _show(self, obj: Any, collection: Any, shown: Any) -> None:
        """`shown` is the collection or a restarted copy. The user's own choice stays until Effect changes."""
        entry = obj.playbake
        is_ours = obj.instance_collection in {None, entry.effect, *made_with(obj)}
        if is_ours or entry.effect != collection:
            self._factory.change(obj, _instance, collection, shown)
        self._factory.keep(obj, [] if shown == collection else [shown], is_ready(collection))

    def restart(self) -> Work[None]:
        """This comes after all keys are written, since an effect may itself be made of baked objects."""
        for collection, waiting in self._waiting.items():
            windows = np.array([occasion.window(self._clock) for occasion, _ in waiting])
            starts = self._clock.to_key_time(windows[:, 0] - _LEAD * is_ready(collection))
            longest = self._clock.to_key_time(np.ptp(windows, axis=1).max() + 1)
            contents = EffectContents(collection, self._index.scene)
            count = len(contents.moving) * len(np.unique(starts.round(DIGITS)))
            remedy = "lower a Count or a Hit Span, or turn off Restart"
            check_limit("restarted copies", count, waiting[0][0].owner, remedy)
            objects = [obj for _, obj in waiting]
            copies = yield from restarted(
                contents, starts.tolist(), longest, objects, self._factory.transaction
            )
            for obj, shown in zip(objects, copies, strict=True):
                self._show(obj, collection, shown)
                yield None

    def _marker(self, occasion: Occasion) -> None:
        event, owner = occasion.event, self._index.objects[occasion.owner]
        actor = self._result.outcomes[event.object].actor
        who = f"{owner.name} Salvo" if actor.is_instance else event.object  # Thousands hit on one frame.
        if (
            marker := (f"{who} hits {event.other}", math.floor(self._clock.frame(event.time) + 0.5))
        ) not in self._marked:
            self._marked.add(marker)
            shot = shot_number(actor.name) if actor.spawn and not actor.is_instance else 1
            self._counts[owner, shot] += 1
            identity = Identity(owner, Role.MARKER, f"{shot} {self._counts[owner, shot]}")
            markers.place(self._factory, identity, *marker)


def _instance(obj: Any, collection: Any, shown: Any) -> None:
    obj.playbake.effect = collection
    if obj.instance_collection != shown:
        obj.instance_collection = shown
