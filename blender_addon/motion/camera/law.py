"""How a camera films: each of its phases is a take of the whole shot, and cues lead from one to the next."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..causes import Cause, Notice
from ..causes.camera import NoSubject
from ..core.actor import Actor, Law, Outcome, Wait, altered
from ..core.ending import Ending
from ..core.events import EventKind
from ..core.gravity import Gravity
from ..core.notes import Coverage
from ..core.output import LOCATION, ROTATION, Output
from ..numeric.quaternions import continuous, from_matrix, from_rotation_vector, multiply
from ..numeric.vectors import Array, dot, length, normalize, smoothstep
from ..phases import hand
from ..tolerances import TINY
from ..work import Work
from .chase import Sightlines, chase_path
from .easing import Easing
from .framing import Framing
from .horizon import Horizon
from .settings import FOCUS, LENS, Camera, CameraMode

_AXES = np.array([(1, 0, 0), (0, 0, -1), (0, 1, 0)])  # From a camera's axes to right, look and top.
_LEAD_IN = np.array([0.75, 0.5])  # Frames before its start. It goes over to its first pose between shutters.
_JOLTS = {EventKind.HIT, EventKind.DESTROY}
_JOLT_DISTANCE = 10.0  # A hit this many meters off shakes the camera by its Shake.
_HARDEST = 2.0  # A nearer hit shakes it by at most this many times that.
_RISE, _DECAY, _JOLT_TIME = 0.04, 0.35, 2.0  # Seconds in which a shake builds up, falls to a third, and ends.
_TREMOR = np.array([4.3, 6.1, 3.2]) * math.tau  # Yaw, pitch and roll shake at these unrelated rates.
_TREMOR_SHARES = np.array([0.7, 1.0, 0.4])


class _Take(NamedTuple):
    """Each has a row for each frame."""

    eyes: Array
    rotations: Array
    lenses: Array
    depths: Array


def film(phases: Sequence[Actor[Camera]], ending: Ending) -> Work[Outcome]:
    actor = phases[0]
    clock = ending.view.clock
    start = round(clock.frame(actor.start))
    easing = Easing(np.arange(start, max(clock.last, start) + 2.0), clock)
    outcome = Outcome(actor)
    whole: _Take | None = None
    for phase, until in zip(phases, [*(later.start for later in phases[1:]), clock.end], strict=True):
        rows = np.flatnonzero((phase.start <= easing.times) & (easing.times <= until))
        take, cause = yield from _take(phase, ending, easing, rows)
        outcome.warnings += [Notice(actor.name, cause, phase.cue)] if cause else []
        if whole and take:
            since = easing.seconds - np.interp(clock.frame(phase.start), easing.frames, easing.seconds)
            take = _mixed(whole, take, smoothstep(since / max(2 * phase.settings.smoothing, TINY)))
        whole = take or whole
    if whole:
        _key(outcome, whole, [phase.settings for phase in phases], ending, easing.frames)
    return outcome


CHASE_LAW = Law(hand.wait, waits_for=Wait.OBSTACLES, is_obstacle=False, afterward=film)
WATCH_LAW = replace(CHASE_LAW, waits_for=Wait.NOBODY, travels=False)


def _take(
    phase: Actor[Camera], ending: Ending, easing: Easing, rows: Array
) -> Work[tuple[_Take | None, Cause | None]]:
    """Returns how a phase would film the whole shot, and what goes wrong on its own `rows`."""
    camera = phase.settings
    view = ending.view
    figures = ending.figures(camera.target, easing.frames)[:1] if camera.target else []
    figures += (figure for node in camera.subjects for figure in ending.figures(node, easing.frames))
    if not figures:
        return None, NoSubject()
    yield None
    target = figures[0]
    is_chase = camera.mode is CameraMode.CHASE
    eyes = target.centers if is_chase else view.poses.carried(phase.name, easing.times)[..., 3]
    gravity = Gravity([altered(phase, planets=phase.planets or target.planets)], view)
    ups = gravity.take(np.zeros(len(eyes), int)).at(eyes, easing.times).ups(eyes, easing.times)
    if np.ptp(ups, axis=0).any():
        ups = normalize(easing.smooth(ups, 2 * camera.smoothing), ups)
    horizon = Horizon(ups, easing)
    framing = Framing(camera, figures, horizon, easing)
    if is_chase:
        eyes = framing.fall_back(chase_path(camera, target, horizon, easing))
    if is_chase and camera.use_clear_view:
        passes = target.passes | phase.ignore | view.travelers | view.hierarchy.descendants(phase.name)
        eyes = Sightlines((yield from view.load()), passes, target, horizon, easing).clear(eyes, camera)
    yield None
    looks, lenses = framing.aim(eyes)
    tremors = _tremors(camera, eyes, ending, easing)
    looks = framing.shaken(looks, lenses, tremors[:, :2])
    rotations = from_matrix(framing.axes(looks) @ _AXES)
    rotations = multiply(from_rotation_vector(looks * tremors[:, 2:]), rotations)
    sharp = target.centers if camera.target else easing.smooth(framing.focus, camera.smoothing)
    depths = np.maximum(dot(sharp - eyes, looks), camera.optics.clip_start)
    return _Take(eyes, continuous(rotations), lenses, depths), framing.failure(looks, lenses, rows)


def _tremors(camera: Camera, eyes: Array, ending: Ending, easing: Easing) -> Array:
    """Returns the yaw, pitch and roll by which the hardest jolt on each frame shakes the camera."""
    strengths = np.zeros(len(eyes))
    for event in (event for event in ending.events if event.kind in _JOLTS) if camera.shake else ():
        rows = slice(*easing.times.searchsorted([event.time, event.time + _JOLT_TIME]))
        since = easing.times[rows] - event.time
        fading = smoothstep(since / _RISE) * np.exp(-since / _DECAY) * (1 - smoothstep(since / _JOLT_TIME))
        meters = np.maximum(length(eyes[rows] - event.point) * ending.meters, _JOLT_DISTANCE / _HARDEST)
        strengths[rows] = np.maximum(strengths[rows], fading * _JOLT_DISTANCE / meters)
    return camera.shake * strengths[:, None] * _TREMOR_SHARES * np.sin(easing.times[:, None] * _TREMOR)


def _mixed(earlier: _Take, later: _Take, shares: Array) -> _Take:
    """Returns a take that goes over from one to another. The turn between them is the shorter one."""
    middle = min(int(shares.searchsorted(0.5)), len(shares) - 1)
    rotations = later.rotations * np.copysign(1, dot(earlier.rotations[middle], later.rotations[middle]))
    column = shares[:, None]
    return _Take(
        earlier.eyes + (later.eyes - earlier.eyes) * column,
        normalize(earlier.rotations + (rotations - earlier.rotations) * column),
        earlier.lenses * (later.lenses / earlier.lenses) ** shares,
        earlier.depths * (later.depths / earlier.depths) ** shares,
    )


def _key(outcome: Outcome, take: _Take, cameras: Sequence[Camera], ending: Ending, frames: Array) -> None:
    """Gives an outcome the keys of a take. The first is the pose and the lens that the user has set."""
    name = outcome.actor.name
    optics = cameras[0].optics
    frames = np.append(frames[0] - _LEAD_IN, frames)
    eyes, rotations, lenses, depths = (np.concatenate([rows[:1], rows[:1], rows]) for rows in take)
    (own,) = ending.view.poses.carried(name, ending.view.clock.time(frames[:1]))
    eyes[0], rotations[0] = own[:, 3], from_matrix(own)
    values = {ROTATION: continuous(rotations)}
    if any(camera.mode is CameraMode.CHASE for camera in cameras):
        values[LOCATION] = eyes
    keys = {}
    if any(camera.fill for camera in cameras):
        keys[LENS] = np.append(np.interp(frames[0], optics.frames, optics.lenses), lenses[1:])[:, None]
    if optics.focus is not None:
        keys[FOCUS] = np.append(optics.focus, depths[1:])[:, None]
    outcome.outputs[name] = Output(frames, values)
    outcome.note(Coverage(keys, optics.half_sensor / lenses[:, None], depths))
