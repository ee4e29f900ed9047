"""What will happen in one scene, worked out a slice at a time, and again only as far as an edit reaches.

Results go by name, so nothing dangles after an undo or a file load. The work in hand holds objects, so
anything that happens to the file drops it.
"""

import time
import traceback
from collections.abc import Iterable
from typing import Any

import bpy

from .. import simulation
from ..motion.errors import PlaybakeError
from ..motion.finishing.signature import agree, matches
from ..motion.run.graph import Edge, Graph
from ..motion.run.memo import Memo
from ..motion.run.state import SimState
from ..motion.work import Task, Work, paced
from ..preparation import laws_of
from ..scene.read.reader import Reader
from ..scene.survey.index import SceneIndex
from . import changes
from .changes import Changes
from .sketches.sketch import Sketch, sketches

QUICK = 0.1
"""Seconds. A result that comes sooner replaces the last before the eye can tell."""


class Forecast:
    def __init__(self) -> None:
        self.sketches: dict[str, Sketch] = {}
        self.shown: list[str] = []
        """Those that the viewport draws."""
        self.active: set[str] = set()
        """Those that the active object stands for."""
        self.outdated_bakes: set[str] = set()
        self.current_bakes: set[str] = set()
        self.ammo: frozenset[str] = frozenset()
        self.planets: frozenset[str] = frozenset()
        self.routed: dict[str, list[str]] = {}
        """Each mark, with those that pass it."""
        self.error = ""
        self.is_stale = True
        self.revision = 0
        self.cost = 0.0
        """The seconds of work that led to the latest results."""
        self.in_panel = False
        self.setting: tuple[Any, ...] = ()
        self._reader, self._memo = Reader(is_kept=True), Memo()
        self._task: Task[None] | None = None
        self._changes = Changes(everything=True)
        self._traces: changes.Traces = {}
        self._outdated: set[str] = set()
        self._unkeyed: set[str] = set()
        self._is_edited = False
        """Whether anything was, since the frame last changed."""
        self._graph: Graph | None = None
        """The links of all the actors that have been simulated since anything may have changed."""
        self._mortals: set[str] = set()
        self._blockers: frozenset[str] = frozenset()
        self._bases: dict[str, list[object]] = {}
        """What each sketch was made from, where anything can be destroyed."""
        self._picked: list[str] = []
        self._selection: tuple[Any, ...] = ()
        self._frame = self._stale_since = self._worked = 0.0

    @property
    def missing(self) -> list[str]:
        """Those that are shown, and miss their targets."""
        return [name for name in self.shown if self.sketches[name].misses]

    def is_current(self, name: str) -> bool:
        return name in self.sketches and not self._changes and name not in self._outdated

    @property
    def is_late(self) -> bool:
        return self.is_stale and time.monotonic() - self._stale_since > QUICK

    def is_faded(self, name: str) -> bool:
        return self.is_late and not self.is_current(name)

    def note(self, scene: Any, depsgraph: Any) -> None:
        """Takes in one depsgraph update, which may be another scene's: objects can be in several."""
        self.drop()
        is_own = depsgraph.scene == scene
        if is_own and scene.frame_float != self._frame:  # The updates are only the animation's.
            self.note_frame(scene)
            return
        self._is_edited = True
        self._unkeyed |= self._changes.add(depsgraph, self._reader.users, self._traces, scene)
        self._changes.everything |= bool(self.error) or changes.setting(scene) != self.setting
        if self._changes or (is_own and changes.selection(scene, depsgraph.view_layer) != self._selection):
            self.expire()

    def note_frame(self, scene: Any) -> None:
        """Changing frame throws away edits that were not keyed, and has bakes follow those that were."""
        self._frame = scene.frame_float
        if self._is_edited:
            self.drop()
        if self._unkeyed:
            self._changes.moved |= self._unkeyed
            self.expire()
        self._unkeyed, self._is_edited = set(), False

    def note_bakes(self, names: Iterable[str]) -> None:
        self.current_bakes.update(names)
        self.outdated_bakes -= self.current_bakes
        self.revision += 1

    def doubt(self) -> None:
        """Anything may have changed."""
        self._changes.everything = True
        self.expire()

    def expire(self) -> None:
        self.drop()
        if not self.is_stale:
            self.is_stale, self._stale_since = True, time.monotonic()

    def drop(self) -> None:
        """Gives up the work in hand. What it has read and simulated so far is kept."""
        if self._task:
            self._task.close()
        self._task = None

    def advance(self, scene: Any, view_layer: Any, seconds: float) -> None:
        began, revision = time.perf_counter(), self.revision
        if not self._task:
            self._task, self._worked = Task(self._update(scene, view_layer)), 0.0
        try:
            is_done = self._task.advance(seconds)
        except Exception as error:
            is_done = True
            self._fail(error)
        self._worked += time.perf_counter() - began
        if self.revision != revision:
            self.cost = self._worked
        if is_done:
            self._task, self.is_stale = None, False

    def _fail(self, error: Exception) -> None:
        if not isinstance(error, PlaybakeError):
            traceback.print_exc()
        self.error = str(error) if isinstance(error, PlaybakeError) else f"Playbake has a fault: {error!r}"
        self.sketches, self.shown, self._changes = {}, [], Changes()
        self.revision += 1

    def _update(self, scene: Any, view_layer: Any) -> Work[None]:
        self.setting, self._frame = changes.setting(scene), scene.frame_float
        self._changes.everything |= self._selection[:1] != (view_layer.name,)
        self._selection = _, mode, active, selected = changes.selection(scene, view_layer)
        index = yield from simulation.indexing(scene)
        if self._changes.everything:
            blocks = *index.objects.values(), *bpy.data.collections, scene.collection
            traced = yield from paced(lambda block: (block.session_uid, changes.trace(block)), blocks)
            self._traces = dict(traced)
        self._forget(index)
        self.ammo, self.routed, self.planets = frozenset(index.ammo), index.routed, index.planets

        def owners(names: Iterable[str]) -> set[str]:
            return {
                owner for name in names if name in index.objects for owner in simulation.owners(index, name)
            }

        # Selecting a wall to drag it must not hide the path that it is being dragged into.
        self._picked = sorted(owners(selected)) or [name for name in self._picked if name in index.settings]
        shown = {"SELECTED": self._picked, "ALL": sorted(index.settings), "OFF": []}[mode]
        self.active = owners([active])
        first = self.active if self.in_panel else self.active.intersection(shown)
        # Where anything can be destroyed, all are simulated for the sake of any one.
        for names in () if index.health else first, first.union(shown):
            while due := sorted(name for name in names if not self.is_current(name)):
                yield from self._simulate(index, due)
                self._publish(shown)
        self.sketches = {name: sketch for name, sketch in self.sketches.items() if self.is_current(name)}
        self._publish(shown)

    def _publish(self, shown: list[str]) -> None:
        self.shown, self.error = [name for name in shown if name in self.sketches], ""
        self.revision += 1

    def _simulate(self, index: SceneIndex, names: list[str]) -> Work[None]:
        result, _ = yield from simulation.run(index, names, self._reader, self._memo)
        self._blockers |= result.state.scene.blockers
        self._graph = self._graph or result.state.graph
        self._graph.update(result.state.graph)
        if index.health:  # No link tells what a new blow changes, but all have been simulated.
            bases = {name: _basis(name, result.state) for name in index.settings}
            self._outdated.update(name for name, basis in bases.items() if basis != self._bases.get(name))
            self._bases = bases
        for name, sketch in (yield from sketches(result)).items():
            own = index.original(index.objects[name])
            for bakes in self.current_bakes, self.outdated_bakes:
                bakes.discard(name)
            if own.bake:
                is_same = matches(own.ledger.signature, sketch.signature)
                is_same &= agree(own.ledger.inputs, sketch.fingerprint)
                (self.current_bakes if is_same else self.outdated_bakes).add(name)
            if not self.is_current(name):
                self.sketches[name] = sketch
                self._outdated.discard(name)
            yield None

    def _forget(self, index: SceneIndex) -> None:
        """Drops what the edits may have changed, as far as the dependency graph says that they reach."""
        edits, self._changes = self._changes, Changes()
        if not edits:
            return
        # The depsgraph leaves out what is hidden, so children are not left to it.
        moved = index.hierarchy.all_descendants(edits.moved)
        self._reader.forget(None if edits.everything else moved, edits.reshaped)
        actors = set(map(index.hierarchy.root, moved))
        if self._graph and not edits.everything and self._are_contained(actors, moved, index, self._graph):
            self._memo.forget(actors | self._graph.dependents(actors, Edge.BLOCKS))
            self._outdated |= self._graph.downstream(actors, Edge.MOVES | Edge.TOUCHES | Edge.SHARES_RIG)
        else:
            self._memo = Memo()
            self._graph = None
            self._blockers = frozenset()
            self._outdated |= self.sketches.keys()
        self._mortals = set(index.health)

    def _are_contained(
        self, actors: set[str], moved: frozenset[str], index: SceneIndex, graph: Graph
    ) -> bool:
        """Returns whether edits are only to actors that travel. Anything else is scenery to all."""
        laws = laws_of(index)
        if laws != graph.laws or index.health.keys() != self._mortals:
            return False
        if not all(name in laws and laws[name].travels for name in actors):
            return False
        obstacles = {name for name in actors if laws[name].is_obstacle}
        if obstacles and (index.hierarchy.followers or not moved.isdisjoint(index.rig_actors)):
            return False
        return self._blockers.isdisjoint(moved - index.hierarchy.all_parts(obstacles))


def _basis(name: str, state: SimState) -> list[object]:
    """Returns the outcomes of an actor and its shots, and the fates of all that those meet."""
    shots = state.outcomes[name].shots
    outcomes = [
        state.outcomes[name],
        *(state.shots.get(each.name) or state.outcomes[each.name] for each in shots),
    ]
    met = {each for outcome in outcomes for each in (outcome.actor.name, *(e.other for e in outcome.events))}
    fates = [(state.fates.lifespan(each), state.fates.deaths.get(each)) for each in sorted(filter(None, met))]
    return [*outcomes, *fates]
