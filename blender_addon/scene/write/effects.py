"""The effect, sound and timeline marker of each hit, shot and destruction."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from ...motion.core.events import EventKind
from ...motion.limits import check_limit
from ...motion.numeric.vectors import Array
from ...motion.run.effects import Occasion, occasions, placed
from ...motion.run.result import SimResult
from ...motion.work import Work
from ..animation.ledger import Ledger
from ..animation.original import stretch
from ..read.dressing import collection_of
from ..read.effect_contents import EffectContents
from ..read.index import SceneIndex
from ..records import is_ready, record
from ..transaction import Transaction
from . import keying
from .generated import ObjectFactory
from .keying import Motion, Space
from .restart import DIGITS, restarted
from .splice import Splicer

_LEAD = 0.1  # Frames. The light of a ready effect takes so long to come on, and must be on at its event.


class EffectWriter:
    def __init__(
        self,
        index: SceneIndex,
        result: SimResult,
        factory: ObjectFactory,
        splicer: Splicer,
        transaction: Transaction,
    ) -> None:
        self._index, self._result, self._factory, self._splicer = index, result, factory, splicer
        self._transaction, self._stretch, self._fps = (
            transaction,
            stretch(index.scene),
            result.state.clock.fps,
        )
        self._marked: set[tuple[str, int]] = set()
        self._waiting: dict[Any, list[tuple[Occasion, Any]]] = defaultdict(list)
        """By collection, the effects that are to restart."""

    def write(self) -> Work[None]:
        index, result = self._index, self._result
        use_markers = (scene_settings := record(index.scene)) and scene_settings.use_markers
        models = {each.actor.model for each in result.outcomes.values()}
        sounds = {name: own.sound for name in models if (own := record(index.objects[name])) and own.sound}
        every = list(occasions(result)) if use_markers or sounds or result.dressings else []
        for occasion, matrix in placed(every):
            self._effect(occasion, matrix)
            yield None
        for occasion in (each for each in every if not each.is_destruction):
            event, owner = occasion.event, index.objects[occasion.owner]
            if sound := sounds.get(occasion.model):
                self._factory.speaker(owner, sound, event.point, event.frame, occasion.number)
            if use_markers and event.kind is EventKind.HIT:
                self._marker(occasion, owner)
            yield None

    def _effect(self, occasion: Occasion, matrix: Array) -> None:
        owner, collection = self._index.objects[occasion.owner], collection_of(self._index, occasion)
        name = f"{owner.name} Effect {occasion.number:03}"
        obj = self._factory.effect(name, owner, collection, matrix)
        if is_ready(collection):
            self._factory.see_through(owner)
        if occasion.effect and occasion.effect.restarts:
            self._waiting[collection].append((occasion, obj))
        own = keying.unanimated(obj)
        overlays = keying.presence(occasion.window(self._fps), own, True)
        if output := occasion.ride(matrix, self._result):
            output = keying.keyable(output, -math.inf, self._stretch)
            overlays += keying.motions([Motion(output, Space(), "QUATERNION", own)])[0]
        self._splicer.write(obj, None, overlays, Ledger(name))

    def restart(self) -> Work[None]:
        """This comes after all keys are written, since an effect may itself be made of baked objects."""
        for collection, waiting in self._waiting.items():
            windows = np.array([occasion.window(self._fps) for occasion, _ in waiting])
            starts = (windows[:, 0] - _LEAD * is_ready(collection)) * self._stretch
            longest = (np.ptp(windows, axis=1).max() + 1) * self._stretch
            contents = EffectContents(collection, self._index.scene)
            count = len(contents.moving) * len(np.unique(starts.round(DIGITS)))
            remedy = "lower a Count or a Hit Span, or turn off Restart"
            check_limit("restarted copies", count, waiting[0][0].owner, remedy)
            copies = yield from restarted(contents, starts.tolist(), longest, self._transaction)
            kept = set()
            for (occasion, obj), blocks in zip(waiting, copies, strict=True):
                obj.instance_collection = shown = blocks.get(collection, collection)
                if (occasion.owner, shown) not in kept:
                    kept.add((occasion.owner, shown))
                    self._factory.keep(self._index.objects[occasion.owner], "Effects", *blocks.values())
                yield None

    def _marker(self, occasion: Occasion, owner: Any) -> None:
        event = occasion.event
        is_instance = self._result.outcomes[event.object].actor.is_instance  # Thousands hit on one frame.
        who = f"{owner.name} Salvo" if is_instance else event.object
        if (marker := (f"{who} hits {event.other}", math.floor(event.frame + 0.5))) not in self._marked:
            self._marked.add(marker)
            self._factory.marker(owner, *marker)
