"""When each foot is down: as its clips say, and with more steps where the body turns or drifts over it."""

import heapq
import math
from typing import NamedTuple

import numpy as np

from ..numeric.filters import runs
from ..numeric.vectors import Array, length

DOWN = 0.08  # A sole that is within this fraction of the leg's length of the floor can bear weight.
STANDING = 0.02  # A walker that covers less than this fraction of the leg's length in a second stands.
_SHORTEST_SWING = 0.1  # Seconds. A foot that is up for less than this, and stays low, has only slipped.
_SETTLE = 0.12  # Seconds ahead for which a foot is placed, as it steps on the spot.
_STEP = 0.2  # Seconds that such a step takes.
_NOTICE = 0.08  # Seconds before a foot is too far out of place that its step may begin.
_STRAY = 0.14  # The fraction of the leg's length by which a foot may be out of place before it steps.
_TWIST = math.radians(22)  # The angle by which it may be.
_TORN = 3.2  # At this many times the `_STRAY` a foot steps even if no other is down.


class Travel(NamedTuple):
    """A walker's own motion on each frame."""

    times: Array
    gears: Array
    """1 as it walks forward, -1 as it backs, and 0 as it stands."""
    is_free: Array
    """Whether its feet are left to the clips, as in a jump."""


def are_down(travel: Travel, aheads: Array, lifts: Array, size: float) -> Array:
    """Returns a mask of the frames on which a foot is low, and is not being brought forward.

    Those are the gait events of Zeni, Richards and Higginson (2008), with a height for runs and gestures.
    """
    is_low = (lifts < DOWN * size) & ~travel.is_free
    is_down = is_low & (np.gradient(aheads) * travel.gears <= DOWN * size * np.gradient(travel.times))
    is_down[0] = is_low[0]
    for first, stop in runs(~is_down):
        is_inside = first > 0 and stop < len(is_down)
        if is_inside and travel.times[stop] - travel.times[first - 1] < _SHORTEST_SWING:
            is_down[first:stop] = is_low[first:stop].all()
    return is_down


def anchor(travel: Travel, first: int, stop: int) -> int:
    """Returns the frame of a contact on which the foot is just where its clip has it."""
    times = travel.times
    if not first:
        return 0
    middle = (times[first] + times[stop - 1]) / 2
    if len(still := np.flatnonzero(travel.gears[first:stop] == 0)):
        middle = max(times[first + still[0]], min(times[first] + _SETTLE, middle))
    return min(int(times.searchsorted(middle)), stop - 1)


def add_steps(travel: Travel, is_down: Array, places: Array, yaws: Array, sides: Array, size: float) -> None:
    """Lifts feet in turn wherever their clips would drag them too far. Each array has a row for each foot.

    `places` and `yaws` are where the clips have the feet over the ground. `sides` is 1 for a right foot.
    """
    times = travel.times
    spare = max(len(is_down) // 2 - 1, 0)  # The other feet that may be up meanwhile.
    waiting: list[tuple[float, int, int, int, Array, Array]] = []

    def watch(foot: int, first: int, stop: int) -> None:
        held = anchor(travel, first, stop)
        strays = length(places[foot, first:stop] - places[foot, held]) / (_STRAY * size)
        twists = (yaws[foot, first:stop] - yaws[foot, held]) / _TWIST
        strains = np.maximum(strays, np.abs(twists))
        if len(late := np.flatnonzero(strains[held - first :] > 1)):
            row = held - first + late[0]
            # The foot on the inside of a turn goes first, or the legs would cross.
            due = times[first + row] + sides[foot] * twists[row] * _NOTICE / 2
            heapq.heappush(waiting, (due, foot, first, stop, strays, strains))

    for foot, mask in enumerate(is_down):
        for first, stop in runs(mask):
            if times[stop - 1] - times[first] > _STEP:
                watch(foot, first, stop)
    while waiting:
        due, foot, first, stop, strays, strains = heapq.heappop(waiting)
        lifts = np.arange(first + 1 if first else 0, stop)
        lands = np.maximum(times.searchsorted(times[lifts] + _STEP), lifts + 2)
        fits = (lands < stop) & (times[lifts] >= due - _NOTICE)
        lifts, lands = lifts[fits], lands[fits]
        busy = np.append(0, np.cumsum((~is_down).sum(axis=0) > spare))
        may_step = (busy[lands + 1] == busy[lifts]) & (strains[lands - first] > 1)
        if len(picks := np.flatnonzero(may_step | (strays[lands - first] > _TORN))):
            is_down[foot, lifts[picks[0]] + 1 : lands[picks[0]]] = False
            watch(foot, int(lands[picks[0]]), stop)
