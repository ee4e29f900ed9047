"""Bake and Clear. Each happens altogether or not at all."""

from collections.abc import Iterable

import bpy

from . import simulation
from .motion.errors import Notice
from .motion.result import Result
from .scene import generated
from .scene.actions import Clip
from .scene.hazards import check_editable
from .scene.reader import Reader
from .scene.survey import Survey
from .scene.transaction import Transaction
from .scene.unbake import unbake
from .scene.writer import Writer
from .simulation import Objects, Progress
from .wording import listed


def bake(
    objects: Objects = None, *, scene: bpy.types.Scene | None = None, progress: Progress = lambda share: None
) -> Result:
    """Simulates some objects, or all in the scene, and writes their keys. `progress` is told 0 to 1."""
    survey, reader = simulation.look_over(scene), Reader()
    names = simulation.chosen(survey, objects)
    run = simulation.run(survey, names, reader, lambda share: progress(share / 2))
    result, arena = run.result, run.result.arena
    if not arena:
        if objects is None:
            clear(scene=scene)
        return result
    writer = Writer(survey, result, run.cycles, reader.sampler(survey, arena.clock))

    stale = survey.objects.keys() if objects is None else _stale(survey, result)
    with Transaction() as transaction:
        actives = _unbake_all(survey, stale | writer.overlays.keys(), transaction)
        for share in writer.write(actives, transaction):
            progress((1 + share) / 2)
    survey.view_layer.update()
    if extra := sorted(
        result.partners.keys() - set(names) - (survey.health.keys() if objects is None else set())
    ):
        result.warn(Notice(f"Also baked {listed(extra)}, which the chosen objects depend on or damage"))
    return result


def clear(objects: Objects = None, *, scene: bpy.types.Scene | None = None) -> list[str]:
    """Puts back what was there before the bake. Returns the names of the objects that had one."""
    survey = simulation.look_over(scene)
    names = set(survey.objects)
    if objects is not None:
        given = names.intersection(simulation.names_of(objects))
        names = _covered(survey, given.union(*(simulation.owners(survey, name) for name in given)))
    baked = [name for name in sorted(names) if survey.underneath(survey.objects[name]).is_baked]
    with Transaction() as transaction:
        _unbake_all(survey, names, transaction)
    survey.view_layer.update()
    return baked


def _stale(survey: Survey, result: Result) -> set[str]:
    """The objects whose earlier bake a result replaces, or has made needless."""
    assert result.arena
    baked = result.partners.keys()
    ammo = [name for name, turrets in survey.ammo.items() if baked & turrets]
    # What the last bake took in goes too, unless it acts or is destroyed on its own account.
    others = (survey.settings.keys() | result.arena.deaths.keys()) - baked
    leftovers = {name for name in _covered(survey, baked) if others.isdisjoint(survey.family.lineage(name))}
    return leftovers | survey.family.all_parts((*baked, *ammo))


def _covered(survey: Survey, names: Iterable[str]) -> set[str]:
    """Some objects, with all that their bakes took in."""
    covered, pending = set(), list(names)
    renamed: dict[str, list[str]] | None = None
    while pending:
        if (name := pending.pop()) in covered:
            continue
        covered.add(name)
        for part in survey.family.parts(name):
            own = survey.underneath(survey.objects[part])
            if own.ledger.is_part or not own.bake:
                covered.add(part)
        for partner in survey.underneath(survey.objects[name]).ledger.partners:
            if renamed is None:
                renamed = {}
                for other, obj in survey.objects.items():
                    if survey.underneath(obj).bake:
                        renamed.setdefault(survey.underneath(obj).ledger.name, []).append(other)
            found = renamed.get(partner, [])
            pending += [partner] if partner in found else found
    return covered


def _unbake_all(survey: Survey, names: Iterable[str], transaction: Transaction) -> dict[str, Clip | None]:
    """Takes any bake off some objects, and returns the active clips that they are left with."""
    actives = {}
    for name in sorted(names):
        own = survey.underneath(survey.objects[name])
        if own.is_baked and not own.obj.library:
            check_editable(own.obj)
        actives[name] = (
            unbake(own, own.obj, transaction) if own.is_baked and not own.obj.library else own.active
        )
    generated.remove(survey.scene, {survey.objects[name] for name in actives}, transaction)
    return actives
