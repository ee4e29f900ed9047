"""Turns a salvo into objects that each have their own settings, and fly as its shots did."""

from dataclasses import fields
from typing import Any, cast

import bpy
import numpy as np

from ... import baking, simulation
from ...behaviors.settings import acting, settings_of
from ...motion.core.events import EventKind
from ...motion.core.time_map import Clock
from ...motion.errors import PlaybakeError
from ...motion.flight.salvo import Salvo, Shot, shot_number
from ...motion.limits import check_limit
from ...motion.node import object_of
from ...motion.work import finish
from ...scene.read.checks import check_editable
from ...scene.read.reader import Reader
from ...scene.survey.index import SceneIndex
from ...scene.transaction import Transaction
from ...scene.write import cleanup
from ...scene.write.copying import names_of_parts, set_free
from ...scene.write.factory import ObjectFactory
from ...scene.write.passing_on import pass_on_dressing, pass_on_shot
from ...scene.write.shots import parts_of
from .base import Operator, select_only, standing_for
from .copies import homes_of, unbaked_copies


class PLAYBAKE_OT_make_real(Operator):
    """Turn the active salvo into separate objects with the same flights, to direct each by hand"""

    bl_idname = "playbake.make_real"
    bl_label = "Make Real"

    @classmethod
    def lacks(cls, context: Any) -> str:
        is_model = (shared := acting(standing_for(context.object))) and shared.shot_count() > 1
        return "" if is_model else "The active object is no salvo"

    def act(self, context: Any) -> None:
        model, scene = standing_for(context.object), context.scene
        check_editable(model)
        check_limit("copies", model.playbake.shot_count(), model.name, "lower its Count")
        index = simulation.index_scene(scene)
        index.check_unlocked(model)
        if turrets := index.ammo.get(model.name_full):
            raise PlaybakeError(f"{model.name} is the Ammo of {turrets[0]}, whose shots cannot be made real")
        result, _ = finish(simulation.run(index, [model.name_full], Reader()))
        outcome, clock = result.outcomes[model.name_full], result.clock
        lead, shots = cast(Salvo, outcome.actor.settings).shot, cast(list[Shot], outcome.shots)
        if not shots:
            raise PlaybakeError(f"{model.name} launches nothing, since its launchers are destroyed first")
        if any(shot.target and object_of(shot.target) not in index.objects for shot in shots):
            raise PlaybakeError(f"{model.name} aims at the shots of a salvo: make that real first")

        heard = _heard_shots(index, model)
        parts, made = parts_of(index, model.name_full), []
        with Transaction() as transaction:
            factory = ObjectFactory(scene, transaction)
            title = f"{model.name} Shots"
            collection = transaction.new(bpy.data.collections.new(title), title)
            for shot in shots:
                copies = unbaked_copies(index, parts, [collection], transaction)
                set_free(copies[0], shot.start_pose(result.state.view)[0], transaction)
                for copy in reversed(copies):  # A model is often hidden, children and all.
                    copy.hide_viewport &= not copies[0].hide_viewport
                    copy.hide_render &= not copies[0].hide_render
                _direct(copies[0], shot, lead, index, clock)
                for copy, name in zip(copies, names_of_parts(shot.name, parts), strict=True):
                    transaction.name(copy, name)
                pass_on_shot(index, factory, shot_number(shot.name), dict(zip(parts, copies, strict=True)))
                made.append(copies[0])
            by_name = dict(zip((shot.name for shot in shots), made, strict=True))
            pass_on_dressing(factory, result, model, by_name)
            partners = index.objects.keys() & index.original(model).ledger.partners
            riders = (name for name in partners if index.original(index.objects[name]).ledger.is_part)
            finish(baking.unbake_all(index, {*riders, *(part.name_full for part in parts)}, transaction))
            cleanup.remove(index, factory, set(parts), with_orphans=False)
        _hand_over(index, parts, collection, made[0])
        for cue, name in heard:
            cue.source = by_name.get(name, cue.source)
        select_only(context, made)


def _heard_shots(index: SceneIndex, model: Any) -> list[tuple[Any, str]]:
    """Returns each cue that has a salvo as its Source, with the shot that sets it off."""
    cues = {
        (name, number): cue
        for name in index.settings
        for number, cue in enumerate(settings_of(index.objects[name]).cues, 1)
        if cue.source == model != cue.id_data and not cue.id_data.library
    }
    names = sorted({name for name, _ in cues})
    events = finish(simulation.run(index, names, Reader())).result.events if names else ()
    firings = (event for event in events if event.kind is EventKind.CUE and (event.object, event.cue) in cues)
    return [(cues[event.object, event.cue], event.other or "") for event in firings]


def _direct(obj: Any, shot: Shot, lead: Shot, index: SceneIndex, clock: Clock) -> None:
    """Gives a copy of the model the settings in which a shot differs from that."""
    shared, flight = settings_of(obj), shot.settings
    group, starts = cast(Any, shared.group()), clock.frame(shot.start)
    if shared.has_targets():
        shared.target, shared.subtarget = index.objects[object_of(shot.target)], ""
    if shared.marks() and not any(shared.route_frames):
        shared.route_frames = clock.frame(lead.start), clock.frame(lead.settings.arrival(lead.start))
    shared.property_unset("salvo")
    shared.is_scattered = shot.is_scattered
    shared.frame_start, shared.delay = int(starts // 1), max(shot.start - clock.time(starts // 1), 0)
    shared.hide_before_start, shared.seed, shared.launcher = True, shot.seed, index.objects[shot.launcher]
    for name in (each.name for each in fields(flight) if each.name in group.bl_rna.properties):
        if (value := getattr(flight, name)) is not getattr(lead.settings, name):
            setattr(group, name, np.array(value).tolist())
    for cue in shared.cues:  # A shot that leaves after a cue's frame takes that at once.
        cue.frame = max(cue.frame, shared.frame_start)
    if flight.hit_time is not None:
        hits = clock.frame(flight.hit_time)
        group.hit_frame, group.flight_time = 0 if hits % 1 else int(hits), flight.hit_time - shot.start


def _hand_over(index: SceneIndex, parts: list[Any], shots: Any, first: Any) -> None:
    """The shots take the model's place in its collections and as a target. It stays, as their launcher."""
    model, top = parts[0], index.scene.collection
    for home in homes_of(model, index.scene):
        home.children.link(shots)
    settings_of(model).retire()
    for part in (part for part in parts if not part.library):
        part.hide_render = part.hide_viewport = True
        if top not in part.users_collection:
            top.objects.link(part)
        for home in set(homes_of(part, index.scene)) - {top}:
            home.objects.unlink(part)
    for shared in (settings_of(index.objects[name]) for name in index.settings):
        if shared.target == model and acting(shared.id_data) and not shared.id_data.library:
            shared.target = first
            shared.group().retarget(shots)
            if shared.shot_count() > 1 and not shared.has_targets():
                shared.salvo.targets = shots
        for cue in shared.cues if not shared.id_data.library else ():
            cue.target, cue.source = (first if each == model else each for each in (cue.target, cue.source))


CLASSES = (PLAYBAKE_OT_make_real,)
