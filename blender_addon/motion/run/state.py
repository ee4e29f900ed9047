"""The state of one simulation, which the runner changes and laws see through a `View`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from ..collision.mesh import Collider
from ..core.actor import AnyActor, Outcome, Round
from ..core.events import EventKind
from ..core.fates import Damage, Fates
from ..core.output import ROTATION, Output
from ..core.performance import Act, Arrival, Performance
from ..core.poses import Poses
from ..core.shapes import Shapes
from ..core.snapshot import SceneSnapshot
from ..core.view import View
from ..node import Node, Posable, object_of
from ..numeric.spline import Spline
from ..phases import death
from ..phases.chain import continue_phases, passive_phase
from ..work import Work, finish
from .graph import Graph
from .timelines import Timeline, phases_of


class Playback(Protocol):
    """Has Blender play actors as their bakes will."""

    met: Collection[str]
    """The rigged walkers whose poses something can touch, see or aim at."""

    def acts(self, state: "SimState", performances: Mapping[str, Performance]) -> Work[dict[str, Act]]:
        """Returns what some walkers' rigs do beyond their clips, as the simulation stands."""

    def followers(self, state: "SimState", changed: Collection[str]) -> Work[dict[Node, Spline]]:
        """Returns the motions of the nodes that follow the given actors by constraints and drivers."""

    def offsets(self, state: "SimState", outputs: Mapping[Posable, Output]) -> Work[dict[Posable, Spline]]:
        """Returns the motions of the given nodes that the user's offsets take off their outputs."""


class SimState:
    def __init__(
        self, scene: SceneSnapshot, actors: Sequence[AnyActor], graph: Graph, playback: Playback
    ) -> None:
        aimed_shots = [actor for actor in actors if actor.spawn]
        self.scene = scene = _with_shots(scene, aimed_shots)
        self.clock = scene.clock
        self.hierarchy = scene.hierarchy
        self.graph = graph
        self.actors = {actor.name: actor for actor in actors}
        self.outcomes: dict[str, Outcome] = {}
        self.shots: dict[str, Outcome] = {}
        """The outcomes of the shots that nothing aims at, which are no part of the scene."""
        self.timelines: dict[str, Timeline] = {}
        """The timeline of each actor and shot that has cues."""
        self.playback = playback
        self.performers = {actor.name for actor in actors if actor.actings}
        """The walkers whose rigs act."""
        self.acts: dict[str, Act] = {}
        leaders = (name for follower in self.hierarchy.followers.values() for name in follower.leaders)
        self.watched = self.performers.intersection([*playback.met, *leaders])
        """The performers whose acting can matter to the laws. The others wait for the finishing stage."""
        self.reactors = {
            name for name in self.watched if any(each.reacts for each in self.actors[name].actings)
        }
        self._aimed_shots: dict[str, set[str]] = defaultdict(set)
        for shot in aimed_shots:
            self._aimed_shots[shot.owner].add(shot.name)

        independent = {actor.name: actor.start for actor in actors if actor.law.outlives_parent}
        self.fates = Fates(self.hierarchy, independent, {actor.name for actor in actors if actor.remains})
        self.fates.presence.update((actor.name, (actor.start, np.inf)) for actor in actors if actor.hides)
        self.fates.presence.update((name, (-np.inf, time)) for name, time in scene.vanishings.items())
        self.view = self._view(actors)

    def _view(self, actors: Sequence[AnyActor]) -> View:
        scene = self.scene
        phases = [phase for actor in actors for phase in actor.phases]
        shots = [shot for actor in actors for shot in actor.projectiles]
        phases += (cue.phase for shot in shots for cue in shot.cues if cue.phase)
        aimed = {object_of(node) for phase in phases for node in (*phase.goals(), *phase.planet_names())}
        aimed.update(*(shot.planet_names() for shot in shots))
        solids = scene.blockers | self.hierarchy.all_parts(aimed)
        traveling = {phase.name for phase in phases if phase.law.is_obstacle and phase.law.travels}
        travelers = self.hierarchy.all_descendants(traveling) | self.hierarchy.carried_by(traveling)
        poses = Poses(scene.rest, self.hierarchy, self.clock)
        shapes = Shapes(scene, poses)
        unturned = View(
            scene, Poses(scene.rest, self.hierarchy, self.clock), shapes, self.fates, solids, travelers
        )
        return View(scene, poses, shapes, self.fates, solids, travelers, unturned)

    def with_actors(self, actors: Sequence[AnyActor]) -> "SimState":
        """Returns a new simulation of the same scene."""
        return SimState(self.scene, actors, self.graph, self.playback)

    def accept(self, outcomes: Iterable[Outcome]) -> Work[None]:
        """Has the scene follow the given outcomes, in place of their actors' earlier ones."""
        known = self.view.poses.outputs
        actual = self.view.poses.actual
        changed: dict[Posable, Output] = {}
        traveled: dict[Posable, Output] = {}
        leaders: set[str] = set()
        cued: set[str] = set()
        for outcome in outcomes:
            actor = outcome.actor
            if actor.cues:
                cued.add(actor.name)
                self._release(outcome)
            self.outcomes[actor.name] = outcome
            self.fates.presence[actor.name] = outcome.shows, outcome.vanishes
            if actor.name in self._aimed_shots:
                self._replace_shots(outcome)
            for node, output in outcome.outputs.items():
                is_known = node in known and node not in actual and output.same_as(known[node])
                if ROTATION in output.values and not is_known:
                    changed[node] = output
                    leaders.add(actor.name)
                    if actor.travels:
                        traveled[node] = output
        if acting := self.watched & (leaders | cued):
            yield from self.follow({name: changed[name] for name in acting & changed.keys()})
            self.view.unturned.follow(traveled)
            yield from self.act(acting)
        yield from self.scene.replay({name: self._in_life(name) for name in leaders | cued})
        self.view.unturned.follow(traveled)
        yield from self.follow(changed)
        actual = self.view.poses.actual
        self.view.unturned.correct({node: actual[node] for node in traveled if node in actual})
        yield from self._play_followers(leaders)

    def performance(self, name: str, output: Output | None) -> Performance:
        """Returns what an actor's clips depend on, given the output that it ends up with."""
        outcome = self.outcomes[name]
        arriving = (event for event in outcome.events if event.kind is EventKind.ARRIVE)
        arrivals = tuple(Arrival(event.cue, event.other or "", event.time) for event in arriving)
        performance = Performance(
            output, self.fates.death(name), arrivals=arrivals, act=self.acts.get(name, Act())
        )
        if not (timeline := self.timelines.get(name)):
            return performance
        phases = tuple((phase.cue, phase.start) for phase in phases_of(outcome))
        return performance._replace(
            phases=phases, firings=tuple((each.cue, each.time) for each in timeline.firings)
        )

    def act(self, names: Iterable[str]) -> Work[set[str]]:
        """Works out the acts of some performers as the scene now stands. Returns those that have changed."""
        if not (performances := {name: self._in_life(name) for name in sorted(names)}):
            return set()
        acts = yield from self.playback.acts(self, performances)
        self.acts |= acts
        return {name for name, act in acts.items() if not act.same_as(performances[name].act)}

    def react(self) -> Work[set[str]]:
        """Has the living `reactors` look and flinch anew. Returns those whose poses have changed."""
        living = (name for name in self.reactors & self.outcomes.keys() if self.fates.death(name) == np.inf)
        if changed := (yield from self.act(living)):
            yield from self.scene.replay({name: self._in_life(name) for name in changed})
            for view in self.view, self.view.unturned:
                view.repose(changed)
            yield from self._play_followers(changed)
        return changed

    def _in_life(self, name: str) -> Performance:
        performance = self.performance(name, self.outcomes[name].outputs.get(name))
        return performance if name in self.fates.wrecks else performance._replace(death=np.inf)

    def _release(self, outcome: Outcome) -> None:
        """Takes back what only the phases did that an actor no longer has."""
        name = outcome.actor.name
        if name in self.outcomes and (dropped := self.outcomes[name].outputs.keys() - outcome.outputs.keys()):
            for view in self.view, self.view.unturned:
                view.release(dropped)
        self.fates.independent.pop(name, None)
        if starts := [phase.start for phase in phases_of(outcome) if phase.law.outlives_parent]:
            self.fates.independent[name] = starts[0]
        rides = (phase for phase in phases_of(outcome) if phase.law.is_passive)
        self.fates.pickups[name] = [
            (ride.start, self.hierarchy.root(object_of(ride.target))) for ride in rides
        ]
        for view in self.view, self.view.unturned:  # Its lifespan may change, though its keys do not.
            view.invalidate(
                [name] if self.fates.presence.get(name, (0, np.inf))[1] != outcome.vanishes else []
            )

    def follow(self, outputs: Mapping[Posable, Output]) -> Work[None]:
        """Has the scene follow some outputs, with the user's offsets on top."""
        self.view.follow(outputs)
        if motions := (yield from self.playback.offsets(self, outputs)):
            self.view.correct(motions)

    def destroy(self, fatal: Sequence[Damage]) -> Work[frozenset[str]]:
        """Takes the victims of some blows out of the world from then on. Returns all that this changes."""
        self.fates.deaths.update((blow.victim, blow) for blow in fatal)
        victims = [blow.victim for blow in fatal]
        changed = self.hierarchy.moved_by([*victims, *self._vanish_with_hosts()])
        for view in self.view, self.view.unturned:
            view.invalidate(changed)
        yield from self._play_followers(self.hierarchy.all_descendants(victims) & self.outcomes.keys())
        return changed

    def keep_as_wreck(self, name: str) -> None:
        self.fates.wrecks.add(name)
        for view in self.view, self.view.unturned:
            view.invalidate([name])

    def _vanish_with_hosts(self) -> Iterator[str]:
        """Ends the presence of each actor that is stuck in something now gone, and yields its name."""
        for name, outcome in self.outcomes.items():
            last = passive_phase(outcome)
            for host in last.actor.needs.references if last else ():
                shows, vanishes = self.fates.presence[name]
                if self.fates.last_seen(host) < vanishes:
                    self.fates.presence[name] = shows, self.fates.last_seen(host)
                    yield name

    def ended(self, outcome: Outcome) -> Outcome:
        """Returns an outcome joined with its death phase, if its actor is destroyed.

        `outcomes` themselves go on as if all lived, since flights under way still aim at those futures.
        """
        actor = outcome.actor
        time = self.fates.death(actor.name)
        if time == np.inf or actor.name in self.fates.wrecks:
            return outcome
        # A child of the victim needs no keys of its own to vanish, unless it was to outlive its parent.
        is_victim = actor.name in self.fates.deaths
        vanishes = (is_victim and not actor.remains) or self.fates.is_lost_with_parent(actor.name)
        dying = replace(outcome, next_phase=death.phase(outcome, time, vanishes))
        return finish(continue_phases([dying], self.view, Round()))[0]

    def _play_followers(self, leaders: Collection[str]) -> Work[None]:
        """Brings up to date what follows the given actors by constraints and drivers."""
        motions = (yield from self.playback.followers(self, leaders)) if self.hierarchy.followers else {}
        if motions:
            travels = any(self.actors[name].travels for name in leaders)
            for view in (self.view, self.view.unturned) if travels else (self.view,):
                view.poses.play(motions)
                view.invalidate(map(object_of, motions))

    def _replace_shots(self, salvo: Outcome) -> None:
        """Shots that something aims at are actors, though only their salvo's law can tell how they leave."""
        self.fates.unlaunched |= self._aimed_shots[salvo.actor.name] - {shot.name for shot in salvo.shots}
        for shot in salvo.shots:
            self.actors[shot.name] = shot
            self.scene.rest[shot.name] = Spline.still(shot.start_pose(self.view)[0])


def _with_shots(scene: SceneSnapshot, shots: Sequence[AnyActor]) -> SceneSnapshot:
    """Returns the scene with an object for each shot, which has its model's shape and health.

    The scene's `rest` and `colliders` are added to in place, since `replay` keeps those up to date.
    """
    if not shots:
        return scene
    shapes = Shapes(scene, Poses(scene.rest, scene.hierarchy, scene.clock))
    health = dict(scene.health)
    for shot in shots:
        pieces = shapes.pieces(shot.model, scene.hierarchy.parts(shot.model), shot.start)
        scene.colliders[shot.name] = [Collider(shot.name, mesh, matrix[None]) for mesh, matrix in pieces]
        scene.rest[shot.name] = scene.rest[shot.model]
        if shot.model in health:
            health[shot.name] = health[shot.model]
    return replace(scene, hierarchy=scene.hierarchy.extended(shot.name for shot in shots), health=health)
