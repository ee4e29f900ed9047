"""Salvos: the shots that one model stands for, each with its own launch, aim and variation."""

import string
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, islice, repeat

import numpy as np

from ..core.actor import Actor, Law, Needs, Outcome, Round, S, Settings, Spawn, Wait, altered
from ..core.gravity import Gravity
from ..core.view import View
from ..node import Posable
from ..numeric.quaternions import AXES, basis, rotation_between, to_matrix, upright, world_axis
from ..numeric.spline import Splines
from ..numeric.vectors import IDENTITY, ZERO, Array, affine, cross, length, normalize, perpendicular
from ..work import Work, paced
from .settings import FlightSettings, Variant

SEED_BITS = 20  # Enough that shots differ, and few enough digits to type.
_DRAWS = 10  # Random numbers for each shot. They are drawn shot by shot, so added shots change no others.

Shot = Actor[FlightSettings]
Drift = Callable[[Array, Array], Array]
"""Takes when and where each shot leaves, and returns the velocity of its launcher there."""


@dataclass(frozen=True, eq=False)
class Salvo(Settings):
    shot: Shot
    """The model, as it would fly alone."""
    stem: str
    """The start of each shot's name, which its number follows."""
    count: int
    interval: float
    spread: float
    sources: tuple[str, ...]
    """The objects that the shots leave from in turn, in place of the model."""
    launch_radius: float
    targets: tuple[str, ...]
    scatter: float
    variation: float
    hit_span: float

    def needs(self, start: float) -> Needs:
        last_shot = self.shot.settings.needs(start + self.interval * (self.count - 1))
        return Needs(
            goals=(*self.targets, *last_shot.goals),
            curves=last_shot.curves,
            launchers=self.sources,
            projectiles=(self.shot,),
            most_shots=lambda seconds: self.count,
            arrival=last_shot.arrival + self.hit_span,
        )

    def starts(self, first: float) -> Array:
        return first + self.interval * np.arange(self.count)

    def aims(self, lead: Shot) -> list[Posable]:
        return list(islice(cycle(self.targets or (lead.target,)), self.count))

    def stand_ins(self) -> list[Shot]:
        """Returns the shots, as far as they are known before anything has moved."""
        lead = replace(self.shot, hides=True, spawn=Spawn(self.shot.name, self.shot.name, IDENTITY, ZERO))
        plans = enumerate(zip(self.starts(lead.start).tolist(), self.aims(lead), strict=True), 1)
        return [altered(lead, name=shot_name(self.stem, n), start=t, target=aim) for n, (t, aim) in plans]


def shot_name(stem: str, number: int) -> str:
    return f"{stem}{number:03}"


def shot_number(name: str) -> int:
    """Reverses `shot_name`. A stem never ends in a digit."""
    return int(name[len(name.rstrip(string.digits)) :])


def run(actors: Sequence[Actor[Salvo]], view: View, _round: Round) -> Work[list[Outcome]]:
    outcomes = [Outcome(actor) for actor in actors]
    for actor, outcome in zip(actors, outcomes, strict=True):
        outcome.shots += yield from _from_launchers(actor.settings, view)
    return outcomes


LAW = Law(run, Wait.OBSTACLES, is_obstacle=False, travels=False)


def _from_launchers(salvo: Salvo, view: View) -> Work[list[Shot]]:
    lead = salvo.shot
    starts = salvo.starts(lead.start)
    sources = salvo.sources or (lead.name,)
    turns = [(name, slice(first, None, len(sources))) for first, name in enumerate(sources[: salvo.count])]
    matrices = np.empty((salvo.count, 3, 4))
    for name, rows in turns:
        matrices[rows] = view.poses.at(name, starts[rows])
    ahead, up = (AXES["Y"], AXES["Z"]) if salvo.sources else (lead.nose, lead.top)
    axes = basis(world_axis(matrices, ahead), world_axis(matrices, up))

    def drift(times: Array, points: Array) -> Array:
        velocities = np.empty_like(points)
        for name, rows in turns:
            velocities[rows] = view.poses.velocities(name, times[rows], points[rows])
        return velocities

    model = view.poses.at(lead.name, starts[:1])[0]
    placed = affine(axes @ upright(model, lead.nose, lead.top), matrices[..., 3])
    lead = replace(lead, hides=True, spawn=Spawn(lead.name, lead.name, placed[0], ZERO))
    shots = yield from release(salvo, lead, placed, drift, view, sources=sources)
    return [as_slid(shot, view) for shot in shots if shot.start <= view.death(shot.launcher)]


def as_slid(shot: Actor[S], view: View) -> Actor[S]:
    """Returns a shot that leaves as much later as the user has slid its keys, within the scene."""
    if not (view.shot_delays and (delay := view.shot_delays.get((shot.owner, shot_number(shot.name))))):
        return shot
    frame = np.clip(view.clock.frame(shot.start) + delay, view.clock.first + 1, view.clock.last)
    return shot.delayed(view.clock.time(float(frame)) - shot.start)


def release(
    salvo: Salvo,
    lead: Shot,
    matrices: Array,
    drift: Drift,
    view: View,
    after: int = 0,
    sources: Sequence[str] = ("",),
) -> Work[list[Shot]]:
    """Returns variations of the shot `lead`, one from each matrix. Their numbers begin at `after` + 1."""
    first = lead.spawn
    assert first
    flight = lead.settings
    starts = salvo.starts(lead.start)
    aims = salvo.aims(lead)
    due = flight.hit_time
    hits = None if due is None else np.linspace(due, due + salvo.hit_span, salvo.count)
    draws = np.random.default_rng(lead.seed % 2**64).random((salvo.count, _DRAWS)).T

    # Launch Radius moves each shot aside, and Spread turns it.
    noses = world_axis(matrices, lead.nose)
    points = matrices[..., 3]
    points = points + _on_disc(_ups(lead, points, starts, view, noses), *draws[:2]) * salvo.launch_radius
    push = flight.push()
    axes = noses if push is None or salvo.sources else normalize(np.broadcast_to(push, noses.shape), noses)
    headings = _in_cone(axes, salvo.spread, *draws[2:4])
    matrices = affine(to_matrix(rotation_between(axes, headings)) @ matrices[..., :3], points)

    # Scatter moves each aim point.
    offsets = np.broadcast_to(flight.aim_offset, points.shape)
    is_scattered = bool(salvo.scatter and aims[0])
    if is_scattered:
        arrivals = np.fmax(starts, flight.arrival(0) + starts if hits is None else hits)
        paths = {aim: view.target(aim).path for aim in set(aims)}
        goals = Splines([paths[aim] for aim in aims]).at(np.arange(salvo.count), arrivals) + offsets
        normals = _ups(lead, goals, arrivals, view, normalize(goals - points, noses))
        offsets = offsets + _on_disc(normals, *draws[4:6]) * salvo.scatter

    # Variation scales speed, weave and spin.
    factors = 1 + salvo.variation * (draws[6:9] - 0.5)
    pushes = headings * (factors[0, :, None] * (0 if push is None else length(push)))
    hit_times = repeat(None) if hits is None else hits.tolist()
    variants = map(Variant, hit_times, offsets, pushes, *factors.tolist())
    velocities: Iterable[Array | None] = repeat(None)
    if first.velocity is not None and not is_scattered:
        velocities = headings * (factors[0, :, None] * length(first.velocity))
    spawn = partial(Spawn, first.owner, first.model, body=lead.body(view, lead.shape))
    spawns = map(spawn, matrices, drift(starts, points), velocities)
    seeds = (draws[9] * 2**SEED_BITS).astype(int).tolist()
    times = starts.tolist()

    def shot(row: int) -> Shot:
        return altered(
            lead,
            name=shot_name(salvo.stem, after + row + 1),
            settings=flight.varied(next(variants)),
            start=times[row],
            target=aims[row],
            seed=seeds[row],
            launcher=sources[row % len(sources)],
            is_scattered=is_scattered,
            spawn=next(spawns),
        )

    return (yield from paced(shot, range(salvo.count)))


def _ups(lead: Shot, points: Array, times: Array, view: View, otherwise: Array) -> Array:
    """Returns the direction up at the given points for shots that fall, and `otherwise` for the rest."""
    if not lead.settings.arc():
        return otherwise
    return Gravity([lead], view).take(np.zeros(len(points), int)).at(points, times).ups(points, times)


def _on_disc(normals: Array, area: Array, turn: Array) -> Array:
    """Returns points that are uniform over a unit disc, from two uniform fractions each."""
    side = perpendicular(normals)
    angle = 2 * np.pi * turn[:, None]
    return (side * np.cos(angle) + cross(normals, side) * np.sin(angle)) * np.sqrt(area)[:, None]


def _in_cone(axes: Array, cone: float, area: Array, turn: Array) -> Array:
    """Returns directions that are uniform within a cone of the full angle `cone`."""
    height = 1 - area * (1 - np.cos(cone / 2))
    return axes * height[:, None] + _on_disc(axes, 1 - height**2, turn)
