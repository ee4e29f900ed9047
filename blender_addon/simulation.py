"""The one simulation that the preview, the bake and scripts share."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, cast

import bpy

from .motion.errors import PlaybakeError, Unread
from .motion.finishing.result import SimResult
from .motion.finishing.stages import finish_simulation
from .motion.run.memo import Memo
from .motion.run.runner import Runner, Watcher
from .motion.work import Work, finish, portion
from .preparation import prepare
from .results import Result
from .scene.acting.repertoire import Repertoire
from .scene.read import inputs, offsets
from .scene.read.checks import hazards
from .scene.read.dressing import DressingReader
from .scene.read.geometry import Detail
from .scene.read.reader import Reader
from .scene.records import is_generated
from .scene.survey.index import SceneIndex
from .scene.upkeep.handlers import note_arrivals

Objects = Iterable[bpy.types.Object] | None

_READING = 0.3  # The part of a progress bar that reading takes.


def simulate(objects: Objects = None, *, scene: bpy.types.Scene | None = None) -> Result:
    """What some objects, or all in the scene, will do. Changes nothing."""
    index = index_scene(scene)
    names = chosen(index, objects)
    return Result.of(finish(run(index, names, Reader())).result if names else None)


def index_scene(scene: bpy.types.Scene | None) -> SceneIndex:
    return finish(indexing(scene))


def indexing(scene: bpy.types.Scene | None) -> Work[SceneIndex]:
    if not hasattr(bpy.types.Object, "playbake"):
        raise PlaybakeError("Playbake is not registered: enable the add-on, or call playbake.register()")
    index = SceneIndex(scene or bpy.context.scene)  # type: ignore[arg-type]
    index.view_layer.update()
    note_arrivals()
    index.view_layer.update()  # The upkeep may have changed something.
    yield from index.fill()
    return index


def owners(index: SceneIndex, name: str) -> list[str]:
    """The actors that an object stands for: itself, what it is part of, or fires, passes or turns it."""
    whole = index.hierarchy.root(name)
    found = [each for each in index.ammo.get(whole, [whole]) if each in index.settings]
    if whole != name and name in index.routed:
        return index.routed[name]
    return found or [each for rig in index.hierarchy.lineage(name) for each in index.rig_actors.get(rig, ())]


def names_of(objects: Iterable[bpy.types.Object]) -> list[str]:
    given = list(objects) if isinstance(objects, Iterable) else [None]
    if not all(isinstance(obj, bpy.types.Object) for obj in given):
        raise PlaybakeError(
            f"Expected a list of objects, such as [bpy.context.object], and got {objects!r:.80}"
        )
    return [obj.name_full for obj in given]


def chosen(index: SceneIndex, objects: Objects) -> list[str]:
    """The names of the actors that a caller means."""
    if objects is None:
        return sorted(index.settings)
    names = names_of(objects)
    if strangers := [name for name in names if name not in index.objects]:
        raise PlaybakeError(f"{strangers[0]} is not one of the objects of the scene {index.scene.name}")
    actors = sorted({owner for name in names for owner in owners(index, name)})
    if names and not (actors or index.frozen.intersection(map(index.hierarchy.root, names))):
        raise PlaybakeError(f"{names[0]} has no behavior: add one first")
    return actors


def with_cameras(index: SceneIndex, names: Iterable[str]) -> set[str]:
    """Returns some objects, and the cameras that film any of them or their shots."""
    found = set(names)
    for name, settings in index.settings.items():
        subjects = (obj.playbake.owner if is_generated(obj) else obj for obj in cast(Any, settings.filmed()))
        movers = index.hierarchy.movers(
            obj.name_full for obj in subjects if obj and obj.name_full in index.objects
        )
        if any(not found.isdisjoint(owners(index, mover)) for mover in movers):
            found.add(name)
    return found


class Run(NamedTuple):
    result: SimResult
    cycles: Mapping[str, Repertoire]


def run(
    index: SceneIndex,
    names: list[str],
    reader: Reader,
    memo: Memo | None = None,
    watcher: Watcher = lambda outcomes: None,
) -> Work[Run]:
    """Reads and simulates for one actor or more. Costly scenery is read only once something comes near."""
    for scenery in Detail.OUTLINE, Detail.OUTLINE, Detail.WHOLE:
        state, playback = yield from portion(prepare(index, names, reader, scenery), 0, _READING)
        runner = Runner(state, state.actors.keys() if index.has_feedback else names, memo, watcher)
        try:
            yield from portion(runner.run(), _READING, 1)
            result = yield from finish_simulation(state, names)
            break
        except Unread as unread:
            reader.needed |= unread.names
    yield None
    flown = result.outcomes
    if firing := {name for name, each in flown.items() if each.shots and each.shots[0].name not in flown}:
        # A turret or a salvo has been taken in, so its shots count.
        return (yield from run(index, sorted(firing.union(names)), reader, memo, watcher))
    result.warn(*hazards(index, result))
    shots = {name: playback.shot(each.actor) for name, each in flown.items() if each.actor.spawn}
    offsets.review(index, result, {name: animation for name, animation in shots.items() if animation})
    yield None
    DressingReader(index, result).dress()
    inputs.note(index, result, playback.cycles)
    return Run(result, playback.cycles)
