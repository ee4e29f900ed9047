"""What will happen in one scene, worked out a slice at a time, and again only as far as an edit reaches.

Results go by name, so nothing dangles after an undo or a file load. The work in hand holds objects, so
anything that happens to the file drops it.
"""

import time
import traceback
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import bpy

from .. import simulation
from ..motion.core.actor import Outcome
from ..motion.core.output import LOCATION
from ..motion.errors import PlaybakeError
from ..motion.finishing.result import SimResult
from ..motion.finishing.signature import fingerprints_match, signatures_match
from ..motion.numeric.vectors import Array
from ..motion.work import Task, Work, paced, portion
from ..scene.survey.index import SceneIndex
from . import changes
from .cache import Cache
from .changes import Changes
from .sketches.sketch import MOST_SHOTS, Sketch, segments, sketches

QUICK = 0.1
"""Seconds. A result that comes sooner replaces the last before the eye can tell."""


class Forecast:
    def __init__(self) -> None:
        self.sketches: dict[str, Sketch] = {}
        self.shown: list[str] = []
        """The sketches that the viewport draws."""
        self.drafts: dict[str, Array] = {}
        """The paths that the work under way has found so far, as segments."""
        self.active: set[str] = set()
        """The actors that the active object stands for."""
        self.outdated_bakes: set[str] = set()
        self.current_bakes: set[str] = set()
        self.ammo: frozenset[str] = frozenset()
        self.planets: frozenset[str] = frozenset()
        self.locked: frozenset[str] = frozenset()
        self.routed: dict[str, list[str]] = {}
        """Each mark, with the actors that pass it."""
        self.error = ""
        self.is_stale = True
        self.revision = 0
        self.cost = 0.0
        """The seconds of work that led to the latest results."""
        self.in_panel = False
        self.setting: tuple[Any, ...] = ()
        self._cache = Cache()
        self._task: Task[None] | None = None
        self._changes = Changes(everything=True)
        self._traces: changes.Traces = {}
        self._unkeyed: set[str] = set()
        self._is_edited = False
        """Whether anything was edited since the frame last changed."""
        self._wanted: set[str] = set()
        self._drafted = 0
        self._picked: list[str] = []
        self._selection: tuple[Any, ...] = ()
        self._frame = self._stale_since = self._worked = 0.0

    @property
    def missing(self) -> list[str]:
        """The actors that are shown, and miss their targets."""
        return [name for name in self.shown if self.sketches[name].misses]

    def is_current(self, name: str) -> bool:
        return name in self.sketches and not self._changes and name in self._cache.valid

    @property
    def is_late(self) -> bool:
        return self.is_stale and time.monotonic() - self._stale_since > QUICK

    @property
    def status(self) -> str:
        """What the viewport says while work is under way. It changes by tenths, since each costs a redraw."""
        progress = self._task.progress if self._task else 0
        return f"Playbake: updating, {int(progress * 10) * 10}%" if self.is_late and self._wanted else ""

    @property
    def picture(self) -> Hashable:
        """A value that changes whenever the viewport's lines do."""
        return self.revision, self.is_late, self._drafted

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
        self._unkeyed |= self._changes.add(depsgraph, self._cache.reader.users, self._traces, scene)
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
        self._drop_drafts()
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
            self._task = None
            self.is_stale = False
            self._drop_drafts()

    def _drop_drafts(self) -> None:
        self._drafted += len(self.drafts)
        self.drafts.clear()

    def _fail(self, error: Exception) -> None:
        if not isinstance(error, PlaybakeError):
            traceback.print_exc()
        self.error = str(error) if isinstance(error, PlaybakeError) else f"Playbake has a fault: {error!r}"
        self.sketches, self.shown, self._changes = {}, [], Changes()
        self.revision += 1

    def simulate(self, scene: Any, view_layer: Any, name: str) -> Work[SimResult]:
        """Returns one actor's result, which takes no time if the preview already has it."""
        index = yield from self._take_in_edits(scene, view_layer)
        return (yield from self._cache.simulate(index, [name]))

    def _take_in_edits(self, scene: Any, view_layer: Any) -> Work[SceneIndex]:
        self.setting = changes.setting(scene)
        self._frame = scene.frame_float
        self._changes.everything |= self._selection[:1] != (view_layer.name,)
        self._selection = changes.selection(scene, view_layer)
        index = yield from simulation.indexing(scene)
        if self._changes.everything:
            blocks = *index.objects.values(), *bpy.data.collections, scene.collection
            traced = yield from paced(lambda block: (block.session_uid, changes.trace(block)), blocks)
            self._traces = dict(traced)
        if self._changes:
            self._cache.forget(self._changes, index)
            self._changes = Changes()
        return index

    def _update(self, scene: Any, view_layer: Any) -> Work[None]:
        index = yield from self._take_in_edits(scene, view_layer)
        _, mode, active, selected = self._selection
        self.ammo, self.routed, self.planets = frozenset(index.ammo), index.routed, index.planets
        self.locked = frozenset(index.locked)

        def owners(names: Iterable[str]) -> set[str]:
            return {
                owner for name in names if name in index.objects for owner in simulation.owners(index, name)
            }

        # Selecting a wall to drag it must not hide the path that it is being dragged into.
        self._picked = sorted(owners(selected)) or [name for name in self._picked if name in index.settings]
        shown = {"SELECTED": self._picked, "ALL": sorted(index.settings), "OFF": []}[mode]
        self._wanted = set(shown)
        self.active = owners([active])
        first = self.active if self.in_panel else self.active.intersection(shown)
        every = first.union(shown)
        # Where anything has Health or cues, one object needs all the others, so none can be simulated first.
        first = set() if index.has_feedback else first
        share = len(first) / max(len(every), 1)
        for names, *span in (first, 0, share), (every, share, 1):
            while due := self._due(names, index):
                yield from portion(self._simulate(index, due), *span)
                self._publish(shown)
        self.sketches = {name: sketch for name, sketch in self.sketches.items() if self.is_current(name)}
        self._publish(shown)

    def _due(self, names: set[str], index: SceneIndex) -> list[str]:
        """Returns the actors to simulate. Any one of them will do to verify the rest."""
        outdated = sorted(name for name in names if not self.is_current(name))
        # With cues every outcome is made anew, which outdates any actor that is left out.
        if outdated and index.has_cues:
            return sorted(names)
        return outdated or (sorted(names)[:1] if self._cache.is_unverified else [])

    def _publish(self, shown: list[str]) -> None:
        self.shown, self.error = [name for name in shown if name in self.sketches], ""
        self.revision += 1

    def _simulate(self, index: SceneIndex, names: list[str]) -> Work[None]:
        result = yield from self._cache.simulate(index, names, self._draft)
        for name, sketch in (yield from sketches(result)).items():
            animation = index.original(index.objects[name])
            for bakes in self.current_bakes, self.outdated_bakes:
                bakes.discard(name)
            if animation.bake:
                is_same = signatures_match(animation.ledger.signature, sketch.signature)
                is_same &= fingerprints_match(animation.ledger.inputs, sketch.fingerprint)
                (self.current_bakes if is_same else self.outdated_bakes).add(name)
            if not self.is_current(name):
                self.sketches[name] = sketch
                self._cache.valid.add(name)
            yield None

    def _draft(self, outcomes: Sequence[Outcome]) -> None:
        """Shows the paths of new outcomes at once. Their sketches have to wait for the last round."""
        for outcome in outcomes[:MOST_SHOTS]:
            actor = outcome.actor
            output = outcome.outputs.get(actor.name)
            if output and LOCATION in output.values and actor.owner in self._wanted:
                self.drafts[actor.name] = segments(output.values[LOCATION])
                self._drafted += 1
