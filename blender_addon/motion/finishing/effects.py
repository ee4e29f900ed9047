"""Where and when each effect shows."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np

from ..core.dressing import Dressing, Effect
from ..core.events import EventKind, SimEvent
from ..core.output import Output
from ..core.time_map import TimeMap
from ..numeric.quaternions import basis, from_matrix, yaw_matrices
from ..numeric.vectors import UP, Array, affine
from .result import SimResult

_SHORT = 0.02  # Frames. Else an effect that begins on a whole frame would show on one frame too many.
_Z_AHEAD = np.array([[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, -1.0, 0.0]])
_MOST_RESIZE = 0.5  # The fraction by which full variation changes a size.
_KINDS = {EventKind.HIT, EventKind.FIRE, EventKind.DESTROY}
_BARE = Dressing()


class Occasion(NamedTuple):
    """A hit, a shot or a destruction. It is part of the bake of its `owner`, and has a `model`'s settings."""

    event: SimEvent
    owner: str
    model: str
    number: int
    """Among those of its owner."""
    effect: Effect | None
    rank: int
    """Among its owner's of the same kind; a turret's flash never takes the place of a hit's effect."""

    @property
    def is_destruction(self) -> bool:
        return self.event.kind is EventKind.DESTROY

    @property
    def label(self) -> str:
        """What tells it from its owner's others in every bake."""
        return f"{self.event.kind.name} {self.rank}"

    def window(self, clock: TimeMap) -> tuple[float, float]:
        """The frames between which its effect shows."""
        assert self.effect
        since = clock.frame(self.event.time)
        return since, max(clock.frame(self.event.time + self.effect.seconds), since + 1) - _SHORT

    def ride(self, matrix: Array, result: SimResult) -> Output | None:
        """How its effect moves on from a matrix, if it does. It stays where its bearer is destroyed."""
        hold, state = self.event.hold, result.state
        if not (hold and self.effect and self.effect.attaches):
            return None
        _, until = self.window(state.clock)
        clock = replace(state.clock, last=min(state.clock.last, math.ceil(until)))
        output = hold.ride(matrix[:, 3], from_matrix(matrix), state.view.poses, clock)
        output = output and output.cut(clock.frame(state.fates.death(hold.node)))
        return output if output and len(output.frames) > 1 else None


def occasions(result: SimResult) -> Iterator[Occasion]:
    counts: Counter[object] = Counter()
    for event in result.events:
        if event.kind in _KINDS:
            owner, model = result.owner(event.object), result.model(event.object)
            dressing = result.dressings.get(model, _BARE)
            effect = dressing.destroy_effect if event.kind is EventKind.DESTROY else dressing.effect
            if effect or event.kind is not EventKind.DESTROY:
                counts.update([owner, (owner, event.kind)])
                yield Occasion(event, owner, model, counts[owner], effect, counts[owner, event.kind])


def placed(some: Iterable[Occasion]) -> Iterator[tuple[Occasion, Array]]:
    """Those that have an effect, each with its matrix, whose Z is along the normal or the aim."""
    if not (shown := [each for each in some if each.effect]):
        return iter(())
    events = [each.event for each in shown]
    directions = (each.normal if each.toward is None else each.toward - each.point for each in events)
    axes = basis(np.array([UP if each is None else each for each in directions]), UP) @ _Z_AHEAD
    axes[[each.is_destruction for each in shown]] = np.eye(3)
    turns, resizes = np.array([_variation(each) for each in shown]).T
    axes = axes @ yaw_matrices(turns * math.pi) * (1 + resizes * _MOST_RESIZE)[:, None, None]
    return zip(shown, affine(axes, np.array([each.point for each in events])), strict=True)


def _variation(occasion: Occasion) -> list[float]:
    if not (effect := occasion.effect) or not effect.variation:
        return [0, 0]
    random = Random(f"{effect.seed} {occasion.event.object} {occasion.number}")
    return [random.uniform(-effect.variation, effect.variation) for _ in range(2)]
