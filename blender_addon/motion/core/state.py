"""The state of one simulation, which the runner changes and laws see through a `View`."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..collision.mesh import Collider
from ..node import Node, Posable, object_of
from ..numeric.spline import Spline
from ..work import Work
from .actor import AnyActor, Outcome
from .fates import Damage, Fates
from .output import ROTATION, Output
from .poses import Poses
from .shapes import Shapes
from .snapshot import SceneSnapshot
from .view import View


def _with_shots(scene: SceneSnapshot, shots: Sequence[AnyActor]) -> SceneSnapshot:
    """A scene with an object for each of some shots, that has its model's shape and health.

    Its `rest` and `colliders` are added to in place, since `replay` keeps those up to date.
    """
    if not shots:
        return scene
    shapes, health = Shapes(scene, Poses(scene.rest, scene.hierarchy, scene.clock)), dict(scene.health)
    for shot in shots:
        pieces = shapes.pieces(shot.model, scene.hierarchy.parts(shot.model), shot.start)
        scene.colliders[shot.name] = [Collider(shot.name, mesh, matrix[None]) for mesh, matrix in pieces]
        scene.rest[shot.name] = scene.rest[shot.model]
        if shot.model in health:
            health[shot.name] = health[shot.model]
    return replace(scene, hierarchy=scene.hierarchy.extended(shot.name for shot in shots), health=health)


Playback = Callable[["SimState", Collection[str]], Work[dict[Node, Spline]]]
"""Gives the motions of the nodes that follow some actors by constraints and drivers."""


class SimState:
    def __init__(self, scene: SceneSnapshot, actors: Sequence[AnyActor], playback: Playback) -> None:
        self._playback = playback
        scene = _with_shots(scene, [actor for actor in actors if actor.spawn])
        self.scene, self.clock, self.hierarchy = scene, scene.clock, scene.hierarchy
        self.actors = {actor.name: actor for actor in actors}
        self.outcomes: dict[str, Outcome] = {}
        self._watched: dict[str, set[str]] = defaultdict(set)
        for shot in (actor for actor in actors if actor.spawn):
            self._watched[shot.owner].add(shot.name)
        independent = {actor.name: actor.start for actor in actors if actor.law.outlives_parent}
        self.fates = Fates(self.hierarchy, independent, {a.name for a in actors if a.remains})
        self.fates.presence.update((actor.name, (actor.start, np.inf)) for actor in actors if actor.hides)

        aimed = {node for actor in actors for node in (*actor.goals(), *actor.planet_names())}
        aimed |= {name for a in actors for shot in a.needs.projectiles for name in shot.planet_names()}
        solids = scene.blockers | self.hierarchy.all_parts(object_of(node) for node in aimed if node)
        traveling = {a.name for a in actors if a.law.is_obstacle and a.law.travels}
        travelers = self.hierarchy.all_descendants(traveling) | self.hierarchy.carried_by(traveling)
        poses, unturned = (Poses(scene.rest, self.hierarchy, self.clock) for _ in range(2))
        shapes = Shapes(scene, poses)
        at_rest = View(scene, unturned, shapes, self.fates, solids, travelers)
        self.view = View(scene, poses, shapes, self.fates, solids, travelers, at_rest)

    def accept(self, outcomes: Iterable[Outcome]) -> Work[None]:
        """Has the scene follow some outcomes, in place of their actors' earlier ones."""
        known = self.view.poses.outputs
        changed: dict[Posable, Output] = {}
        traveled: dict[Posable, Output] = {}
        leaders: set[str] = set()
        for outcome in outcomes:
            actor = outcome.actor
            self.outcomes[actor.name] = outcome
            self.fates.presence[actor.name] = outcome.shows, outcome.vanishes
            if actor.name in self._watched:
                self._cast(outcome)
            for node, output in outcome.outputs.items():
                if ROTATION in output.values and not (node in known and output.same_as(known[node])):
                    changed[node] = output
                    leaders.add(actor.name)
                    if actor.law.travels:
                        traveled[node] = output
        yield from self.scene.replay(changed, {})
        for view, outputs in (self.view, changed), (self.view.at_rest, traveled):
            view.poses.follow(outputs)
            view.invalidate(object_of(node) for node in outputs)
        yield from self._lead(leaders)

    def with_actors(self, actors: Sequence[AnyActor]) -> "SimState":
        """A new simulation of the same scene."""
        return SimState(self.scene, actors, self._playback)

    def _lead(self, leaders: Collection[str]) -> Work[None]:
        """Brings up to date what follows some actors."""
        if self.hierarchy.followers and (motions := (yield from self._playback(self, leaders))):
            travels = any(self.actors[name].law.travels for name in leaders)
            for view in (self.view, self.view.at_rest) if travels else (self.view,):
                view.poses.play(motions)
                view.invalidate(object_of(node) for node in motions)

    def cut_outputs(self, name: str) -> dict[Posable, Output]:
        """An actor's outputs, up to where it stops for being destroyed."""
        return {node: each.cut(self.stops(name)) for node, each in self.outcomes[name].outputs.items()}

    def stops(self, name: str) -> float:
        """The frame on which a destroyed actor stops. A body that stays comes down from the air first."""
        ends = self.clock.frame(self.fates.death(name))
        outcome = self.outcomes.get(name)
        aloft = outcome.outputs[name].aloft if outcome and outcome.actor.remains else ()
        return next((lands for leaves, lands in aloft if leaves < ends < lands), ends)

    def settle(self, held: Collection[Node]) -> Work[None]:
        """Has the destroyed stop as their bakes will, and those that something has a hold on fall down.

        Until the laws are done they go on as if they lived, since what is in flight still aims at that.
        """
        dead = [name for name in self.outcomes if self.fates.death(name) < np.inf]
        cut = {node: each for name in dead for node, each in self.cut_outputs(name).items()}
        cut = {node: each for node, each in cut.items() if ROTATION in each.values}
        bearers = {name for node in held for name in self.hierarchy.lineage(node)}
        if fallen := {name for name in bearers.intersection(dead) if self.actors[name].remains}:
            deaths = {name: self.fates.death(name) for name in fallen}
            yield from self.scene.replay({name: cut[name] for name in fallen}, deaths)
        self.view.poses.follow(cut)
        self.view.invalidate(object_of(node) for node in cut)

    def _cast(self, salvo: Outcome) -> None:
        """Shots that something aims at are actors, though only their salvo's law can tell how they leave."""
        self.fates.unlaunched |= self._watched[salvo.actor.name] - {shot.name for shot in salvo.shots}
        for shot in salvo.shots:
            self.actors[shot.name] = shot
            self.scene.rest[shot.name] = Spline.still(shot.start_pose(self.view)[0])

    def destroy(self, fatal: Sequence[Damage]) -> Work[None]:
        self.fates.deaths.update((damage.victim, damage) for damage in fatal)
        victims = [damage.victim for damage in fatal]
        for view in self.view, self.view.at_rest:
            view.invalidate(self.hierarchy.moved_by(victims))
        yield from self._lead(self.hierarchy.all_descendants(victims) & self.outcomes.keys())
