"""The state of one simulation, which the runner changes and laws see through a `View`."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..work import Work
from .actor import AnyActor, Outcome
from .fates import Damage, Fates
from .hierarchy import split_node
from .output import ROTATION, Output
from .poses import Poses
from .shapes import Shapes
from .snapshot import SceneSnapshot
from .view import View


class SimState:
    def __init__(self, scene: SceneSnapshot, actors: Sequence[AnyActor]) -> None:
        self.scene, self.clock, self.hierarchy = scene, scene.clock, scene.hierarchy
        self.actors = {actor.name: actor for actor in actors}
        self.outcomes: dict[str, Outcome] = {}
        self.fates = Fates(self.hierarchy, frozenset(a.name for a in actors if a.law.traits.leaves_parent))
        self.fates.presence.update((actor.name, (actor.start, np.inf)) for actor in actors if actor.hides)

        aimed = {node for actor in actors for node in (*actor.goals(), actor.planet)}
        aimed |= {shot.planet for actor in actors for shot in actor.settings.projectiles()}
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
            for node, output in outcome.outputs.items():
                if ROTATION in output.values and not (node in known and output.same_as(known[node])):
                    changed[node] = output
                    if actor.law.traits.travels:
                        traveled[node] = output
        yield from self.scene.replay(changed)
        for view, outputs in (self.view, changed), (self.view.at_rest, traveled):
            view.poses.follow(outputs)
            view.invalidate(outputs)

    def destroy(self, damage: Damage) -> None:
        self.fates.deaths[damage.victim] = damage
        for view in self.view, self.view.at_rest:
            view.invalidate([damage.victim])
