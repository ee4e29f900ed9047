"""The one simulation that the preview, the bake and scripts share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import bpy

from .behaviors import BEHAVIORS
from .motion.errors import PlaybakeError
from .motion.run.result import Result, conclude
from .motion.run.runner import Runner
from .preparation import prepare
from .scene.read.checks import hazards
from .scene.read.index import SceneIndex
from .scene.read.reader import Reader
from .scene.read.walk_cycle import Cycle

Objects = Iterable[bpy.types.Object] | None
Progress = Callable[[float], None]

_LOADERS = {kind: behavior.ammo for kind, behavior in BEHAVIORS.items() if behavior.ammo}


def simulate(objects: Objects = None, *, scene: bpy.types.Scene | None = None) -> Result:
    """What some objects, or all in the scene, will do. Changes nothing."""
    index = index_scene(scene)
    return run(index, chosen(index, objects), Reader()).result


def index_scene(scene: bpy.types.Scene | None) -> SceneIndex:
    if not hasattr(bpy.types.Object, "playbake"):
        raise PlaybakeError("Playbake is not registered: enable the add-on, or call playbake.register()")
    index = SceneIndex(scene or bpy.context.scene, _LOADERS)  # type: ignore[arg-type]
    index.view_layer.update()
    return index


def owners(index: SceneIndex, name: str) -> list[str]:
    """The objects whose behavior an object stands for: itself, what it is part of, or what fires it."""
    whole = next((each for each in index.hierarchy.lineage(name) if each in index.hierarchy.roots), None)
    return (
        [] if whole is None else [each for each in index.ammo.get(whole, [whole]) if each in index.settings]
    )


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
    if names and not actors:
        raise PlaybakeError(f"{names[0]} has no behavior: add one first")
    return actors


@dataclass
class Run:
    result: Result
    cycles: dict[str, Cycle] = field(default_factory=dict)


def run(
    index: SceneIndex, names: list[str], reader: Reader, progress: Progress = lambda fraction: None
) -> Run:
    if not names:
        return Run(Result())
    arena, cycles = prepare(index, names, reader)
    play = Runner(arena, arena.actors.keys() if index.health else names, progress)
    play.run()
    result = conclude(arena, play, names)
    firing = {name for name, outcome in result.outcomes.items() if outcome.shots}
    if not (index.health or firing.issubset(names)):  # A turret has been taken in, so its shots count.
        return run(index, sorted(firing.union(names)), reader, progress)
    result.warn(*hazards(index, result))
    return Run(result, cycles)
