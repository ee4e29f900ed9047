"""Runs the laws that wait for all else, which are the cameras', and tells them how their subjects move."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..collision.body import Body
from ..core.ending import Ending, Figure
from ..core.output import LOCATION
from ..node import Posable, object_of
from ..numeric.quaternions import AXES, rotate, world_axis
from ..numeric.vectors import CUBE, ZERO, Array, transform_point
from ..run.timelines import phases_of
from ..work import Work
from .offsets import add_offsets
from .result import SimResult
from .track import Track


def film(result: SimResult) -> Work[None]:
    state = result.state
    cameras = [name for name, outcome in result.outcomes.items() if outcome.actor.law.afterward]
    ending = Ending(state.view, result.events, partial(_figures, result), result.meters)
    for name in cameras:
        held = result.outcomes[name]
        assert held.actor.law.afterward
        made = yield from held.actor.law.afterward(phases_of(held), ending)
        notes = held.notes | made.notes
        outcome = replace(held, outputs=made.outputs, warnings=held.warnings + made.warnings, notes=notes)
        result.outcomes[name] = state.outcomes[name] = outcome
        if output := made.outputs.get(name):
            locations = state.view.poses.locations(name, output)
            result.outputs[name] = output
            result.tracks[name] = track = Track.of(output, locations, LOCATION not in output.values)
            for row, event in enumerate(result.events):
                if event.object == name:
                    (point,), _ = track.at(result.clock.frames(np.array([event.time])))
                    result.events[row] = replace(event, point=point)
    if filmed := [name for name in cameras if name in result.tracks]:
        yield from add_offsets(result, filmed)


def _figures(result: SimResult, node: Posable, frames: Array) -> list[Figure]:
    name = object_of(node)
    is_model = name in result.outcomes and result.is_model(name)
    if is_model or name in result.outcomes.keys() - result.state.scene.rest.keys():
        shots = [shot.name for shot in result.outcomes[name].shots] if is_model else [name]
        return [_shot(result, shot, frames) for shot in shots if shot in result.tracks]
    return [_object(result, node, frames)] if node in result.state.scene.rest else []


def _shot(result: SimResult, name: str, frames: Array) -> Figure:
    outcome = result.outcomes[name]
    actor = outcome.actor
    view = result.state.view
    body = outcome.get(Body) or actor.body(view)
    since, until = result.lifespans[name]
    locations, rotations = result.tracks[name].at(frames.clip(since, until))
    box = body.middle + CUBE * (body.half_size + body.radius)
    corners = locations[:, None] + rotate(rotations[:, None], box)
    passes = actor.ignore | view.hierarchy.all_parts(view.hierarchy.lineage(actor.owner))
    return Figure(corners, rotate(rotations, actor.nose), False, since, until, actor.planets, passes)


def _object(result: SimResult, node: Posable, frames: Array) -> Figure:
    view = result.state.view
    clock = result.clock
    name = object_of(node)
    since = clock.frame(view.lifespan(name)[0])
    until = clock.frame(view.last_seen(name))
    times = clock.time(frames.clip(max(since, clock.first), max(until, clock.first)))
    target = view.target(node, on_surface=False)
    half_size = view.shapes.box(name, target.parts, float(times[0]))[1] if target.solid else ZERO
    matrices = view.poses.motion(node).at(times).copy()
    matrices[..., 3] = target.path.at(times)
    corners = transform_point(matrices[:, None], CUBE * half_size)
    passes = view.hierarchy.all_parts(view.hierarchy.lineage(name)[: 1 + (not target.solid)])
    if not (outcome := result.outcomes.get(view.hierarchy.root(name))):
        return Figure(corners, world_axis(matrices, AXES["Y"]), False, since, until, (), passes)
    actor = outcome.actor
    noses = world_axis(view.poses.motion(actor.name).at(times), actor.nose)
    planets = next((phase.planets for phase in actor.phases if phase.planets), ())
    walks = all(phase.law.is_obstacle and phase.law.travels for phase in phases_of(outcome))
    return Figure(corners, noses, walks, since, until, planets, passes | actor.ignore)
