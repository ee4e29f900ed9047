"""Passes what the user has done to a salvo's bake on to the objects that its shots are made into."""

from collections import Counter
from typing import Any

from ...motion.core.events import EventKind
from ...motion.finishing.effects import occasions
from ...motion.finishing.result import SimResult
from ...motion.flight.salvo import shot_number
from ..animation.actions import clip_of, new_clip, switch, writable
from ..animation.curves import copy_curve
from ..generated import models
from ..generated.claims import user_curves
from ..generated.inventory import Identity, Role, made_with
from .copying import shot_identity
from .generated import ObjectFactory


def pass_on_shot(factory: ObjectFactory, number: int, copies: dict[Any, Any]) -> None:
    """The copies of a model and its children get what the user has done with the baked shot of a number."""
    model = next(iter(copies))
    names = models.Names(factory.collection(model, Role.SHOTS))
    for part, copy in copies.items():
        if old := factory.inventory.blocks.get(shot_identity(model, number, part, model)):
            factory.used.add(old)
            factory.heirs.add(old, copy, models.edits(old, names, None))
            for curve in user_curves(old):
                if not (clip := clip_of(copy.animation_data)):
                    switch(
                        copy, clip := new_clip(f"{old.name}Action", factory.transaction), factory.transaction
                    )
                copy_curve(curve, writable(clip))


def pass_on_dressing(factory: ObjectFactory, result: SimResult, model: Any, real: dict[str, Any]) -> None:
    """Gives the objects that are `real` for some shots the salvo's effects, speakers, markers and trail.

    So whatever the user has done to those is there again after the next bake.
    """
    first, counts = next(iter(real.values())), Counter[tuple[str, EventKind]]()
    blocks, heirs = factory.inventory.blocks, {}
    for occasion in (each for each in occasions(result) if each.event.object in real):
        shot, kind = occasion.event.object, occasion.event.kind
        counts[shot, kind] += 1
        for role in Role.EFFECT, Role.SOUND:
            label = occasion._replace(rank=counts[shot, kind]).label
            heirs[Identity(model, role, occasion.label)] = Identity(real[shot], role, label)
        number = counts[shot, EventKind.HIT]
        heirs[Identity(model, Role.MARKER, f"{shot_number(shot)} {number}")] = Identity(
            real[shot], Role.MARKER, f"1 {number}"
        )
    heirs[Identity(model, Role.TRAIL)] = Identity(first, Role.TRAIL)
    for old in heirs.keys() & blocks.keys():
        entry = blocks[old].playbake
        factory.transaction.on_success(heirs[old].stamp, entry, entry.name)
    if (trail := blocks.get(Identity(model, Role.TRAIL))) and trail.active_material not in made_with(trail):
        for obj in real.values():
            obj.playbake.trail_material = trail.active_material
