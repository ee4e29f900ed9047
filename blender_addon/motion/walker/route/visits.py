"""What each walker is to visit: its target or the marks of its route, or a point of its own near each."""

import math
from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np

from ...core.actor import Actor
from ...core.gravity import Gravity
from ...core.view import Target, View
from ...node import object_of
from ...numeric.spline import Spline
from ...numeric.vectors import Array, cross, length, perpendicular
from ...tolerances import FAR
from ..controller.ground import Ground
from ..settings import Control, Stop, Walker

_SIDES = np.linspace(0, math.tau, 8, endpoint=False).tolist()
_ROOMY = 1.2  # The room that a walker is left at its own point, in its radii.
_TRIES = 12  # Scattered points among which a walker takes the first that it could stand on.


class Visit(NamedTuple):
    """One item of an itinerary. A curve makes two: its first point, and its last, reached `along` it."""

    target: Target
    path: Spline
    stop: Stop
    along: bool = False
    is_silent: bool = False
    is_own: bool = False
    """Whether the place is this walker's alone, so that no others gather there."""


def visits_of(
    actor: Actor[Walker], row: int, view: View, gravity: Gravity, ground: Ground
) -> Iterator[Visit]:
    if actor.settings.control in {Control.FLEE, Control.FOLLOW}:
        yield from _watched(actor, view)
        return
    for stop in [Stop(object_of(actor.target))] if actor.target else actor.settings.route:
        target = view.target(actor.target or stop.name, on_surface=False)
        if not stop.is_curve:
            visit = Visit(target, _until_picked_up(target, actor, view), stop)
            yield _scattered(visit, actor, row, gravity, ground) if actor.settings.scatter else visit
            continue
        points = view.curves[stop.name].at(np.array([actor.start]))[0]
        motion = view.poses.motion(stop.name)
        entry = Stop(stop.name, stop.time, use_jump=stop.use_jump, speed=stop.speed)
        yield Visit(target, motion.following(points[0]), entry, is_silent=True)
        yield Visit(
            target,
            motion.following(points[-1]),
            Stop(stop.name, wait=stop.wait, speed=stop.speed),
            along=True,
        )


def _watched(actor: Actor[Walker], view: View) -> Iterator[Visit]:
    """Yields a visit whose path is that of what a walker flees or follows, even once that is gone."""
    firing = actor.firing
    if actor.target:
        target = view.target(actor.target, on_surface=False)
        name, path = target.name, target.path.held_from(target.until)
    elif firing and firing.point is not None and actor.settings.control is Control.FLEE:
        name, path = firing.other or "", Spline.still(firing.point)
    else:
        return
    target = Target(name, actor.target, path, frozenset(), False, -np.inf, np.inf)
    yield Visit(target, path, Stop(name), is_silent=True, is_own=True)


def _until_picked_up(target: Target, actor: Actor[Walker], view: View) -> Spline:
    """Returns a goal's path. It ends once the walker carries the goal, lest it chase its own hand."""
    pickups = view.pickups.get(view.hierarchy.root(target.name), ())
    time = next((time for time, host in pickups if host == actor.name and time >= actor.start), None)
    return target.path if time is None else target.path.held_from(time)


def _scattered(visit: Visit, actor: Actor[Walker], row: int, gravity: Gravity, ground: Ground) -> Visit:
    """Returns a visit to a seeded point near its goal, on the same ground and with no wall between."""
    random = Random(f"{actor.seed} {actor.name} {visit.target.name}")
    rows = np.full(_TRIES, row)
    times = np.full(_TRIES, actor.start)
    solids = ground.solids
    goals = visit.path.at(times)
    up = gravity.take(rows).at(goals, times).ups(goals, times)
    turns, areas = np.array([(random.uniform(0, math.tau), random.random()) for _ in rows]).T[..., None]
    side = perpendicular(up)
    offsets: Array = (
        (side * np.cos(turns) + cross(up, side) * np.sin(turns)) * np.sqrt(areas) * actor.settings.scatter
    )

    waist = solids.middle[rows, 2]
    _, floor = ground.probe_foot(rows, goals, up, waist, np.full(_TRIES, FAR), times)
    is_free = np.ones(_TRIES, bool)
    if np.isfinite(floor[0]):
        # The walker needs ground and a free line to the goal from each side of its body.
        feet = goals + up * floor[:, None]
        within = solids.step[row] + length(offsets) * solids.grade[row] / 2
        for turn in _SIDES:
            edge = (
                feet
                + offsets
                + (side * math.cos(turn) + cross(up, side) * math.sin(turn)) * solids.reach[row, 0] * _ROOMY
            )
            _, height = ground.probe_foot(rows, edge, up, np.maximum(waist, within), within, times)
            is_free &= np.isfinite(height)
            ends = edge + up * (np.where(is_free, height, 0) + waist)[:, None]
            hits = ground.world.ray_cast(ends, feet + up * waist[:, None], times, ground.masks.take(rows))
            is_free &= [
                hit < 0 or ground.world.name(hit) in visit.target.parts for hit in hits.collider.tolist()
            ]
    if not is_free.any():
        return visit
    path = visit.path.shifted(offsets[is_free.argmax()])
    return visit._replace(target=replace(visit.target, solid=False), path=path, is_own=True)
