"""The state of one simulation, which the runner changes and laws see through a `View`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..collision.mesh import Collider
from ..numeric.spline import Spline
from ..work import Work
from .actor import AnyActor, Outcome
from .fates import Damage, Fates
from .hierarchy import Hierarchy, split_node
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
    roots = (old := scene.hierarchy).roots.union(shot.name for shot in shots)
    return replace(scene, hierarchy=Hierarchy(old.parents, roots, old.bone_actors, old.joints), health=health)


class SimState:
    def __init__(self, scene: SceneSnapshot, actors: Sequence[AnyActor]) -> None:
        scene = _with_shots(scene, [actor for actor in actors if actor.spawn])
        self.scene, self.clock, self.hierarchy = scene, scene.clock, scene.hierarchy
        self.actors = {actor.name: actor for actor in actors}
        self.outcomes: dict[str, Outcome] = {}
        self._watched: dict[str, set[str]] = defaultdict(set)
        for shot in (actor for actor in actors if actor.spawn):
            self._watched[shot.owner].add(shot.name)
        self.fates = Fates(self.hierarchy, frozenset(a.name for a in actors if a.law.traits.leaves_parent))
        self.fates.presence.update((actor.name, (actor.start, np.inf)) for actor in actors if actor.hides)

        aimed = {node for actor in actors for node in (*actor.goals(), *actor.planet_names())}
        aimed |= {name for a in actors for shot in a.settings.projectiles() for name in shot.planet_names()}
        solids = scene.blockers | self.hierarchy.all_parts(split_node(node)[0] for node in aimed if node)
        travelers = self.hierarchy.all_descendants(
            actor.name for actor in actors if actor.law.traits.is_obstacle and actor.law.traits.travels
        )
        poses, unturned = (Poses(scene.rest, self.hierarchy, self.clock) for _ in range(2))
        shapes = Shapes(scene, poses)
        at_rest = View(scene, unturned, shapes, self.fates, solids, travelers)
        self.view = View(scene, poses, shapes, self.fates, solids, travelers, at_rest)

    def accept(self, outcomes: Iterable[Outcome]) -> Work[None]:
        """Has the scene follow some outcomes, in place of their actors' earlier ones."""
        known = self.view.poses.outputs
        changed: dict[str, Output] = {}
        traveled: dict[str, Output] = {}
        for outcome in outcomes:
            actor = outcome.actor
            self.outcomes[actor.name] = outcome
            self.fates.presence[actor.name] = outcome.shows, outcome.vanishes
            if actor.name in self._watched:
                self._cast(outcome)
            for node, output in outcome.outputs.items():
                if ROTATION in output.values and not (node in known and output.same_as(known[node])):
                    changed[node] = output
                    if actor.law.traits.travels:
                        traveled[node] = output
        yield from self.scene.replay(changed)
        for view, outputs in (self.view, changed), (self.view.at_rest, traveled):
            view.poses.follow(outputs)
            view.invalidate(split_node(node)[0] for node in outputs)

    def _cast(self, salvo: Outcome) -> None:
        """Shots that something aims at are actors, though only their salvo's law can tell how they leave."""
        self.fates.unlaunched |= self._watched[salvo.actor.name] - {shot.name for shot in salvo.shots}
        for shot in salvo.shots:
            self.actors[shot.name] = shot
            self.scene.rest[shot.name] = Spline.still(shot.start_pose(self.view)[0])

    def destroy(self, damage: Damage) -> None:
        self.fates.deaths[damage.victim] = damage
        for view in self.view, self.view.at_rest:
            view.invalidate([damage.victim])
