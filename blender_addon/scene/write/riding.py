"""Keeps what hangs from a vanished object in its place, and at its size.

To vanish is to shrink, and children shrink along. So an object with such a rider shrinks only to a speck,
and the rider's delta transform undoes that: it scales the rider up again, about the bearer's origin.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...motion.core.hierarchy import bone_node, space_node
from ...motion.flight.salvo import shot_number
from ...motion.numeric.vectors import Array, compose, inverse
from ...motion.run.result import SimResult
from ...motion.tolerances import KEY_GAP
from ..animation.keys import CONSTANT
from ..generated.inventory import Role
from ..read.geometry import matrix
from ..read.index import SceneIndex
from ..read.riders import Hold, holds, riders
from ..records import is_generated
from .keying import Own, Window
from .splice import Overlay


class Bearer(NamedTuple):
    """An object or a shot that vanishes, as one of its riders meets it."""

    name: str
    holds: list[Hold]
    """From the rider up to it."""


class Shrinking(NamedTuple):
    """A bearer has its size within a `span`, and else so much of it as a `factor` before and after says."""

    span: Window
    factors: tuple[float, float]
    centers: tuple[Array, Array]
    """Its origin as it appears and as it vanishes, in the space of the rider's keys."""


def bearers(index: SceneIndex, result: SimResult, vanishing: Mapping[str, Window]) -> dict[str, list[Bearer]]:
    """By rider, those of the `vanishing` that it hangs from, nearest first."""
    launched = {
        name
        for name, each in result.outcomes.items()
        if each.outlives_parent and name in index.hierarchy.parents
    }
    every = riders(index) | {name for name in launched if not result.state.fates.is_lost_with_parent(name)}
    shots: dict[tuple[str, str], str] = {}
    found: dict[str, list[Bearer]] = {}
    for name in sorted(every):
        way: list[Hold] = []
        for hold in holds(index.objects[name]):
            way.append(hold)
            above = hold.bearer.name_full
            if is_generated(hold.bearer):
                shots = shots or _shots(result)
                entry = hold.bearer.playbake
                above = shots.get((entry.owner.name_full, entry.role), "") if entry.owner else ""
            if above in vanishing:
                found.setdefault(name, []).append(Bearer(above, list(way)))
            if above in every:  # That one is at its size again.
                break
    return found


def _shots(result: SimResult) -> dict[tuple[str, str], str]:
    """Each shot's name, by the owner and the role that its object has."""
    every = (shot for outcome in result.outcomes.values() for shot in outcome.shots)
    return {(shot.owner, f"{Role.SHOT} {shot_number(shot.name)}"): shot.name for shot in every}


def center(rider: str, bearer: Bearer, frame: float, result: SimResult) -> Array:
    """A bearer's origin on a frame, in the space of a rider's keys."""
    first, clock, poses = bearer.holds[0], result.state.clock, result.state.view.poses
    if is_generated(bearer.holds[-1].bearer):  # The parts of a shot are in no simulation.
        space = matrix(first.inverse)
        for below, hold in zip(bearer.holds, bearer.holds[1:], strict=False):
            space = compose(matrix(hold.inverse @ below.bearer.matrix_basis), space)
        return inverse(space)[:, 3]
    time = np.array([np.clip(frame, clock.first, clock.last) / clock.fps])
    if first.is_parent:
        space = poses.at(space_node(rider), time)[0]
    else:
        space = compose(
            poses.at(bone_node(first.bearer.name_full, first.bone), time)[0], matrix(first.inverse)
        )
    return compose(inverse(space), poses.at(bearer.name, time)[0])[:, 3]


def undo(
    shrinkings: Sequence[Shrinking], own: Own, values: Callable[[str, Array], Array], moves: Array
) -> Iterator[Overlay]:
    """The overlays for a rider. `values` gives what it plays, and `moves` the frames on which that turns."""
    since = max(each.span[0] for each in shrinkings)
    until = max(min(each.span[1] for each in shrinkings), since + 2 * KEY_GAP)
    edges = np.array([edge for each in shrinkings for edge in each.span if math.isfinite(edge)])
    earliest = [edges.min() - 1] if since > -np.inf else []
    clear = moves[np.abs(moves[:, None] - edges).min(axis=1, initial=np.inf) > 2 * KEY_GAP]
    frames = np.unique([*earliest, *edges, *(edges - KEY_GAP if len(moves) else ()), *clear])
    frames = frames[(frames < since) | (frames >= until)]
    locations, scales = values("location", frames), values("delta_scale", frames)
    places = locations + values("delta_location", frames)
    states = np.zeros((len(frames), 2 * len(shrinkings)), bool)
    for row, (span, factors, centers) in enumerate(reversed(shrinkings)):
        for side, is_shrunk in enumerate((frames < span[0], frames >= span[1])):
            places[is_shrunk] = centers[side] + (places[is_shrunk] - centers[side]) / factors[side]
            scales[is_shrunk] /= factors[side]
            states[:, 2 * row + side] = is_shrunk
    before, glides = int((frames < since).sum()), np.flatnonzero((states[1:] == states[:-1]).all(axis=1))
    window = since, max(math.ceil(until) - 1, since) if until < np.inf else until
    for path, keyed in ("delta_location", places - locations), ("delta_scale", scales):
        own_frames, own_values = own(path, window)
        yield Overlay(
            path,
            np.insert(frames, before, own_frames),
            np.insert(keyed, before, own_values, axis=0),
            slice(before, before + len(own_frames)),
            window,
            CONSTANT,
            glides=(glides + len(own_frames) * (glides >= before)).tolist(),
        )
