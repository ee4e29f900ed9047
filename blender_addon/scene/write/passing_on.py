"""Carries the user's edits to a salvo's bake over to the real objects that are made of its shots."""

from collections import Counter
from typing import Any

from ...motion.core.events import EventKind
from ...motion.finishing.effects import occasions
from ...motion.finishing.result import SimResult
from ...motion.flight.salvo import shot_number
from ..animation.actions import clip_of, new_clip, switch, writable
from ..animation.curves import copy_curve
from ..animation.original import OriginalAnimation
from ..animation.polish import pass_on_polish, store
from ..generated import models
from ..generated.claims import user_curves
from ..generated.inventory import Identity, Role, made_with
from ..survey.index import SceneIndex
from ..transaction import Transaction
from .copying import shot_identity
from .factory import ObjectFactory


def pass_on_shot(index: SceneIndex, factory: ObjectFactory, number: int, copies: dict[Any, Any]) -> None:
    """Gives the copies of a model and its children the user's edits to one baked shot."""
    model = next(iter(copies))
    names = models.Names(factory.collection(model, Role.SHOTS))
    for part, copy in copies.items():
        if old := factory.inventory.blocks.get(shot_identity(model, number, part, model)):
            factory.used.add(old)
            factory.replacements.add(old, copy, models.edits(old, names, None))
            if part == model:
                _pass_on_polish(index.shot(old), copy, factory.transaction)
            for curve in user_curves(old):
                if not (clip := clip_of(copy.animation_data)):
                    clip = new_clip(f"{old.name}Action", factory.transaction)
                    switch(copy, clip, factory.transaction)
                copy_curve(curve, writable(clip))


def _pass_on_polish(shot: OriginalAnimation, copy: Any, transaction: Transaction) -> None:
    """Gives a real object a shot's polish, but for its slide: the object's own settings have that already."""
    polish = shot.polish
    polish.is_stored &= not polish.slide
    polish.slide = 0
    if polish:
        copy.rotation_mode = shot.obj.rotation_mode
    pass_on_polish(shot.obj, copy, transaction)
    store(polish, copy, transaction)


def pass_on_dressing(factory: ObjectFactory, result: SimResult, model: Any, real: dict[str, Any]) -> None:
    """Makes the `real` object of each shot the owner of its effects, speakers, markers and trail.

    The next bake then finds those again, with the user's edits.
    """
    blocks = factory.inventory.blocks
    counts: Counter[tuple[str, EventKind]] = Counter()
    renamed = {Identity(model, Role.TRAIL): Identity(next(iter(real.values())), Role.TRAIL)}
    for occasion in (occasion for occasion in occasions(result) if occasion.event.object in real):
        shot = occasion.event.object
        kind = occasion.event.kind
        counts[shot, kind] += 1
        for role in Role.EFFECT, Role.SOUND:
            label = occasion._replace(rank=counts[shot, kind]).label
            renamed[Identity(model, role, occasion.label)] = Identity(real[shot], role, label)
        number = counts[shot, EventKind.HIT]
        marker = Identity(model, Role.MARKER, f"{shot_number(shot)} {number}")
        renamed[marker] = Identity(real[shot], Role.MARKER, f"1 {number}")
    for old in renamed.keys() & blocks.keys():
        entry = blocks[old].playbake
        factory.transaction.on_success(renamed[old].stamp, entry, entry.name)
    trail = blocks.get(Identity(model, Role.TRAIL))
    if trail and trail.active_material not in made_with(trail):
        for obj in real.values():
            obj.playbake.trail_material = trail.active_material
