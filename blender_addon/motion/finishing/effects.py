"""Where and when each effect shows."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np

from ..core.cues import PhaseKey
from ..core.dressing import Dressing, Effect
from ..core.events import EventKind, SimEvent
from ..core.output import Output
from ..core.time_map import TimeMap
from ..numeric.quaternions import basis, from_matrix, yaw_matrices
from ..numeric.vectors import UP, Array, affine
from .result import SimResult

_SHORT = 0.02  # Frames cut off an effect, which would otherwise show on one whole frame too many.
_Z_AHEAD = np.array([[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, -1.0, 0.0]])
_MOST_RESIZE = 0.5  # The fraction by which full variation changes a size.
_STRIKES = {EventKind.HIT, EventKind.FIRE}
_KINDS = {*_STRIKES, EventKind.DESTROY, EventKind.CUE}
_BARE = Dressing()


class Occasion(NamedTuple):
    """A hit, a shot, a cue or a destruction, which is baked with its `owner` and has a `model`'s settings."""

    event: SimEvent
    owner: str
    model: str
    number: int
    """The count among all the owner's occasions."""
    effect: Effect | None
    rank: int
    """The count among the owner's occasions of this kind, so that a flash never replaces a hit's effect."""

    @property
    def is_destruction(self) -> bool:
        return self.event.kind is EventKind.DESTROY

    @property
    def is_strike(self) -> bool:
        """Whether it is a hit or a shot, which has a direction and a sound."""
        return self.event.kind in _STRIKES

    @property
    def cue(self) -> int:
        """The number of the cue whose effect this is, or 0."""
        return self.event.cue if self.event.kind is EventKind.CUE else 0

    @property
    def label(self) -> str:
        """A name that tells the occasion from its owner's others, and is the same in every bake."""
        return f"{self.event.kind.name} {self.rank}"

    def window(self, clock: TimeMap) -> tuple[float, float]:
        """Returns the frames between which the effect shows."""
        assert self.effect
        since = clock.frame(self.event.time)
        return since, max(clock.frame(self.event.time + self.effect.seconds), since + 1) - _SHORT

    def ride(self, matrix: Array, result: SimResult) -> Output | None:
        """Returns the keys of an attached effect that starts at `matrix`, until its bearer is destroyed."""
        hold = self.event.hold
        state = result.state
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
            owner = result.owner(event.object)
            model = result.model(event.object)
            dressing = result.dressings.get(model, _BARE)
            effect = dressing.destroy_effect if event.kind is EventKind.DESTROY else dressing.effect
            if event.kind is EventKind.CUE:
                effect = result.cue_dressings.get(PhaseKey(model, event.cue), _BARE).effect
            if effect or event.kind in _STRIKES:
                counts[owner] += 1
                counts[owner, event.kind] += 1
                yield Occasion(event, owner, model, counts[owner], effect, counts[owner, event.kind])


def placed(candidates: Iterable[Occasion]) -> Iterator[tuple[Occasion, Array]]:
    """Yields each occasion that has an effect, with a matrix whose Z is along the normal or the aim."""
    shown = [occasion for occasion in candidates if occasion.effect]
    if not shown:
        return
    events = [occasion.event for occasion in shown]
    directions = (event.normal if event.toward is None else event.toward - event.point for event in events)
    axes = (
        basis(np.array([UP if direction is None else direction for direction in directions]), UP) @ _Z_AHEAD
    )
    axes[[not occasion.is_strike for occasion in shown]] = np.eye(3)
    turns, resizes = np.array(list(map(_variation, shown))).T
    axes = axes @ yaw_matrices(turns * math.pi) * (1 + resizes * _MOST_RESIZE)[:, None, None]
    yield from zip(shown, affine(axes, np.array([event.point for event in events])), strict=True)


def _variation(occasion: Occasion) -> list[float]:
    effect = occasion.effect
    if not (effect and effect.variation):
        return [0, 0]
    random = Random(f"{effect.seed} {occasion.event.object} {occasion.number}")
    return [random.uniform(-effect.variation, effect.variation) for _ in range(2)]
