"""Thins the keys of overlays, so that no point of a body strays further than its tolerance."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...motion.collision.body import Body
from ...motion.core.actor import Outcome
from ...motion.core.notes import Coverage, Reach
from ...motion.core.shapes import BodyShape
from ...motion.node import Bone, Posable
from ...motion.numeric.fitting import Samples, fit
from ...motion.numeric.vectors import Array, length, transform_vector
from ...motion.run.state import SimState
from ..animation.keys import CONSTANT
from .overlay import Overlay

_FALLING_SAG = 2.5e-3  # A jump sags nearly this far from the line between two frames, and is still smooth.
_UNSEEN_REACH = 0.5  # The reach of an object with no surface. What hangs from it still shows how it turns.
# The most that a body turns, in radians, for each unit by which the values of its rotation stray.
_TURNS = {"rotation_euler": math.sqrt(2), "rotation_quaternion": 2.0, "rotation_axis_angle": math.sqrt(5)}


class Posed(NamedTuple):
    """The overlays of one node of an outcome."""

    overlays: list[Overlay]
    outcome: Outcome
    node: Posable
    scale: float = 1.0
    """The most that the node's parent enlarges a move."""
    growth: float = 1.0
    """The most that the body is larger than at its start."""


def thin(posed: Sequence[Posed], state: SimState) -> None:
    """Replaces the overlays of the nodes that have a tolerance by ones with few keys."""
    posed = [item for item in posed if item.outcome.actor.tolerance]
    contacts: dict[str | None, list[float]] = defaultdict(list)
    for outcome in (*state.outcomes.values(), *state.shots.values()) if posed else ():
        for event in outcome.events:
            if event.normal is not None:
                contacts[event.other].append(state.clock.frame(event.time))
    # A carrier is exact where something leaves it, so that none of its error goes along.
    launches: dict[str, list[float]] = defaultdict(list)
    for actor in state.actors.values() if posed else ():
        for carrier in state.hierarchy.ancestors(actor.name):
            launches[carrier].append(state.clock.frame(actor.start))
    wanted = [
        (item.overlays, row, samples)
        for item in posed
        for row, samples in _samples(
            item, contacts[item.outcome.actor.name], launches[item.outcome.actor.name], state
        )
    ]
    for (overlays, row, _), bezier in zip(wanted, fit([samples for _, _, samples in wanted]), strict=True):
        overlays[row] = overlays[row]._replace(bezier=bezier)
    for item in posed:
        item.overlays[:] = [
            _steps(keys) if keys.interpolation == CONSTANT else keys for keys in item.overlays
        ]


def _samples(
    item: Posed, contacts: list[float], launches: list[float], state: SimState
) -> Iterator[tuple[int, Samples]]:
    """Yields what is to be fitted, each with its row among the overlays."""
    outcome = item.outcome
    clock = state.clock
    # The errors of a part add to those of the body that carries it, and those of a turn to those of a move.
    tolerance = outcome.actor.tolerance / min(len(outcome.outputs), 2)
    names = [overlay.path.rpartition(".")[2] for overlay in item.overlays]
    turning = item.overlays[next(row for row, name in enumerate(names) if name in _TURNS)].values
    if "location" in names and (turning != turning[0]).any():
        tolerance /= 2
    events = [clock.frame(event.time) for event in outcome.events]
    for row, (overlay, name) in enumerate(zip(item.overlays, names, strict=True)):
        if overlay.interpolation == CONSTANT:
            continue
        rows = overlay.baked_rows
        share = 1 / item.scale if name == "location" else 1.0
        if name == "lens":  # A change of the lens moves what is at the picture's edge.
            share = float(overlay.values.min()) / _reach(outcome, item.node, state)
        if name in _TURNS:
            share /= _TURNS[name] * _reach(outcome, item.node, state) * item.growth
        # A walker's contacts are tested on straight moves, which a curve must not bulge from.
        is_stepped = (
            any(p.law.is_obstacle and p.law.travels for p in outcome.actor.phases)
            and name == "location"
            and item.node == outcome.actor.name
        )
        most_sag = max(outcome.actor.tolerance, _FALLING_SAG) * share if is_stepped else np.inf
        knots = launches
        if overlay.polish and overlay.polish.offsets:
            knots = [*launches, *clock.from_key_time(overlay.polish.knots(overlay.path))]
        track = overlay.frames[rows], overlay.values[rows]
        yield row, Samples(*track, tolerance * share, events, knots, contacts, most_sag)


def _reach(outcome: Outcome, node: Posable, state: SimState) -> float:
    """Returns how far a node's geometry extends from its origin."""
    actor = outcome.actor
    view = state.view
    if coverage := outcome.get(Coverage):  # A camera's turn shows as a shift of its subjects.
        return float(coverage.depths.max())
    if node == actor.name and len(outcome.outputs) == 1:
        body = outcome.get(Body)
        if not (body and len(body.hull) > 1):  # A sphere or a point may be smaller than the model.
            body = actor.body(view, BodyShape.CONVEX_HULL)
        return body.reach or _UNSEEN_REACH
    (matrix,) = view.poses.at(node, np.array([actor.start]))
    points = view.shapes.points(node, view.hierarchy.parts(node), actor.start)
    gun = outcome.get(Reach) if isinstance(node, Bone) else None
    return (
        max(float(length(transform_vector(matrix, points)).max()), gun.distance if gun else 0)
        or _UNSEEN_REACH
    )


def _steps(overlay: Overlay) -> Overlay:
    """Returns a stepped overlay without the keys that repeat a value, except its last."""
    is_kept: Array = np.count_nonzero(np.diff(overlay.values, axis=0, prepend=np.nan), axis=1) > 0
    is_kept[-1] = True
    return overlay._replace(frames=overlay.frames[is_kept], values=overlay.values[is_kept])
