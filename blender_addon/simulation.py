"""The one simulation that the preview, the bake and scripts share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import bpy

from .behaviors import BEHAVIORS
from .motion.errors import PlaybakeError
from .motion.playthrough import Playthrough
from .motion.result import Result, conclude
from .preparation import prepare
from .scene.cycle import Cycle
from .scene.hazards import hazards
from .scene.reader import Reader
from .scene.survey import Survey

Objects = Iterable[bpy.types.Object] | None
Progress = Callable[[float], None]

_LOADERS = {kind: behavior.ammo for kind, behavior in BEHAVIORS.items() if behavior.ammo}


def simulate(objects: Objects = None, *, scene: bpy.types.Scene | None = None) -> Result:
    """What some objects, or all in the scene, will do. Changes nothing."""
    survey = look_over(scene)
    return run(survey, chosen(survey, objects), Reader()).result


def look_over(scene: bpy.types.Scene | None) -> Survey:
    if not hasattr(bpy.types.Object, "playbake"):
        raise PlaybakeError("Playbake is not registered: enable the add-on, or call playbake.register()")
    survey = Survey(scene or bpy.context.scene, _LOADERS)  # type: ignore[arg-type]
    survey.view_layer.update()
    return survey


def owners(survey: Survey, name: str) -> list[str]:
    """The objects whose behavior an object stands for: itself, what it is part of, or what fires it."""
    whole = next((each for each in survey.family.lineage(name) if each in survey.family.loners), None)
    return (
        [] if whole is None else [each for each in survey.ammo.get(whole, [whole]) if each in survey.settings]
    )


def names_of(objects: Iterable[bpy.types.Object]) -> list[str]:
    given = list(objects) if isinstance(objects, Iterable) else [None]
    if not all(isinstance(obj, bpy.types.Object) for obj in given):
        raise PlaybakeError(
            f"Expected a list of objects, such as [bpy.context.object], and got {objects!r:.80}"
        )
    return [obj.name_full for obj in given]


def chosen(survey: Survey, objects: Objects) -> list[str]:
    """The names of the actors that a caller means."""
    if objects is None:
        return sorted(survey.settings)
    names = names_of(objects)
    if strangers := [name for name in names if name not in survey.objects]:
        raise PlaybakeError(f"{strangers[0]} is not one of the objects of the scene {survey.scene.name}")
    actors = sorted({owner for name in names for owner in owners(survey, name)})
    if names and not actors:
        raise PlaybakeError(f"{names[0]} has no behavior: add one first")
    return actors


@dataclass
class Run:
    result: Result
    cycles: dict[str, Cycle] = field(default_factory=dict)


def run(survey: Survey, names: list[str], reader: Reader, progress: Progress = lambda share: None) -> Run:
    if not names:
        return Run(Result())
    arena, cycles = prepare(survey, names, reader)
    play = Playthrough(arena, arena.actors.keys() if survey.health else names, progress)
    play.run()
    result = conclude(arena, play, names)
    firing = {name for name, outcome in result.outcomes.items() if outcome.shots}
    if not (survey.health or firing.issubset(names)):  # A turret has been taken in, so its shots count.
        return run(survey, sorted(firing.union(names)), reader, progress)
    result.warn(*hazards(survey, result))
    return Run(result, cycles)
