"""Salvos: the shots that one model stands for, each with its own launch, aim and variation."""

import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np

from ..core.actor import Actor, Law, Needs, Outcome, Round, Settings, Spawn, Wait, altered
from ..core.gravity import Gravity
from ..core.view import View
from ..node import Posable
from ..numeric.quaternions import AXES, basis, rotation_between, to_matrix, upright, world_axis
from ..numeric.spline import Splines
from ..numeric.vectors import IDENTITY, ZERO, Array, affine, cross, length, normalize, perpendicular
from ..work import Work, paced
from .settings import FlightSettings, Variant

SEED_BITS = 20  # Enough that shots differ, and few enough digits to type.
_DRAWS = (
    10  # Random numbers for each shot. They are drawn shot by shot, so that more leave these as they are.
)

Shot = Actor[FlightSettings]
Drift = Callable[[Array, Array], Array]
"""Given when and where each shot leaves, the velocity of its launcher there."""


@dataclass(frozen=True, eq=False)
class Salvo(Settings):
    shot: Shot
    """The model, as it would fly alone."""
    stem: str
    """What the shots are called, before their number."""
    count: int
    interval: float
    spread: float
    sources: tuple[str, ...]
    """The objects that they leave from in turn, in place of the model."""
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

    def hit_times(self) -> list[float | None]:
        first = self.shot.settings.hit_time
        return (
            [None] * self.count
            if first is None
            else np.linspace(first, first + self.hit_span, self.count).tolist()
        )

    def aims(self, lead: Shot) -> list[Posable]:
        return list(islice(cycle(self.targets or (lead.target,)), self.count))

    def stand_ins(self) -> list[Shot]:
        """The shots, as far as that is known before anything has moved."""
        lead, spawn = self.shot, Spawn(self.shot.name, self.shot.name, IDENTITY, ZERO)
        each = enumerate(zip(self.starts(lead.start).tolist(), self.aims(lead), strict=True), 1)
        return [
            replace(lead, name=shot_name(self.stem, number), start=start, hides=True, target=aim, spawn=spawn)
            for number, (start, aim) in each
        ]


def shot_name(stem: str, number: int) -> str:
    return f"{stem}{number:03}"


def shot_number(name: str) -> int:
    """The reverse of `shot_name`. A stem never ends in a digit."""
    return int(name[len(name.rstrip(string.digits)) :])


def run(actors: Sequence[Actor[Salvo]], view: View, _round: Round) -> Work[list[Outcome]]:
    outcomes = []
    for actor in actors:
        outcomes.append(Outcome(actor, shots=[*(yield from _from_launchers(actor.settings, view))]))
    return outcomes


LAW = Law(run, Wait.OBSTACLES, is_obstacle=False, travels=False)


def _from_launchers(salvo: Salvo, view: View) -> Work[list[Shot]]:
    lead, starts = salvo.shot, salvo.starts(salvo.shot.start)
    sources = salvo.sources or (lead.name,)
    turns = [(name, slice(first, None, len(sources))) for first, name in enumerate(sources[: salvo.count])]
    matrices, model = np.empty((salvo.count, 3, 4)), view.poses.at(lead.name, starts[:1])[0]
    for name, rows in turns:
        matrices[rows] = view.poses.at(name, starts[rows])
    ahead, up = (AXES["Y"], AXES["Z"]) if salvo.sources else (lead.nose, lead.top)
    axes = basis(world_axis(matrices, ahead), world_axis(matrices, up))

    def drift(times: Array, points: Array) -> Array:
        velocities = np.empty_like(points)
        for name, rows in turns:
            velocities[rows] = view.poses.velocities(name, times[rows], points[rows])
        return velocities

    placed = affine(axes @ upright(model, lead.nose, lead.top), matrices[..., 3])
    lead = replace(lead, hides=True, spawn=Spawn(lead.name, lead.name, placed[0], ZERO))
    shots = yield from release(salvo, lead, placed, drift, view, sources=sources)
    return [shot for shot in shots if shot.start <= view.death(shot.launcher)]


def release(
    salvo: Salvo,
    lead: Shot,
    matrices: Array,
    drift: Drift,
    view: View,
    after: int = 0,
    sources: Sequence[str] = ("",),
) -> Work[list[Shot]]:
    """The shots that vary one `lead`, given where each would leave from. They are numbered `after` some."""
    first = lead.spawn
    assert first
    flight, starts, aims, hits = lead.settings, salvo.starts(lead.start), salvo.aims(lead), salvo.hit_times()
    draws = np.random.default_rng(lead.seed % 2**64).random((salvo.count, _DRAWS)).T
    noses, points = world_axis(matrices, lead.nose), matrices[..., 3]
    points = points + _on_disc(_level(lead, points, starts, view, noses), *draws[:2]) * salvo.launch_radius
    sent = None if salvo.sources else flight.heading()
    ways = noses if sent is None else normalize(np.broadcast_to(sent, noses.shape), noses)
    headings = _in_cone(ways, salvo.spread, *draws[2:4])
    matrices = affine(to_matrix(rotation_between(ways, headings)) @ matrices[..., :3], points)
    offsets, is_scattered = np.broadcast_to(flight.aim_offset, points.shape), bool(salvo.scatter and aims[0])
    if is_scattered:
        due = np.fmax(starts, flight.arrival(0) + starts if hits[0] is None else np.array(hits))
        paths = {aim: view.target(aim).path for aim in set(aims)}
        goals = Splines([paths[aim] for aim in aims]).at(np.arange(salvo.count), due) + offsets
        across = _level(lead, goals, due, view, normalize(goals - points, noses))
        offsets = offsets + _on_disc(across, *draws[4:6]) * salvo.scatter
    factors, seeds = 1 + salvo.variation * (draws[6:9] - 0.5), (draws[9] * 2**SEED_BITS).astype(int).tolist()
    variants = list(map(Variant, hits, offsets, headings, *factors.tolist()))
    drifts, body, times = drift(starts, points), lead.body(view, lead.shape), starts.tolist()
    speed = None if first.velocity is None or is_scattered else length(first.velocity)

    def shot(row: int) -> Shot:
        variant = variants[row]
        velocity = None if speed is None else variant.heading * (speed * variant.speed)
        return altered(
            lead,
            name=shot_name(salvo.stem, after + row + 1),
            settings=flight.varied(variant),
            start=times[row],
            target=aims[row],
            seed=seeds[row],
            launcher=sources[row % len(sources)],
            is_scattered=is_scattered,
            spawn=Spawn(first.owner, first.model, matrices[row], drifts[row], velocity, body),
        )

    return (yield from paced(shot, range(salvo.count)))


def _level(lead: Shot, points: Array, times: Array, view: View, otherwise: Array) -> Array:
    """The way up at some points, for shots that fall."""
    if not lead.settings.arc():
        return otherwise
    return Gravity([lead], view).take(np.zeros(len(points), int)).at(points, times).ups(points, times)


def _on_disc(normals: Array, area: Array, turn: Array) -> Array:
    """Points that are even over a unit disc, from two even fractions each."""
    side, angle = perpendicular(normals), 2 * np.pi * turn[:, None]
    return (side * np.cos(angle) + cross(normals, side) * np.sin(angle)) * np.sqrt(area)[:, None]


def _in_cone(axes: Array, cone: float, area: Array, turn: Array) -> Array:
    """The same for directions within a cone of the full angle `cone`."""
    height = 1 - area * (1 - np.cos(cone / 2))
    return axes * height[:, None] + _on_disc(axes, 1 - height**2, turn)
