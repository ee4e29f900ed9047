"""Applies a bake: its keys, and all that it has generated, become the user's own."""

from collections.abc import Collection
from typing import Any

from ..animation import keys, ledger, nla
from ..animation.actions import clip_of, play
from ..generated.inventory import Inventory, disown
from ..records import record
from ..survey.index import SceneIndex
from ..survey.locks import belongings, has_vanishing


def apply(index: SceneIndex, actors: Collection[str]) -> None:
    """Applies the bakes of some actors, and takes their behaviors away. Nothing in this can fail."""
    names = belongings(actors, index.objects, index.hierarchy)
    owners = {index.objects[name] for name in names}
    inventory = Inventory(index.scene)
    made = [block for identity, block in inventory.blocks.items() if identity.owner in owners]
    others = index.settings | index.locked
    still_fired = {ammo for name, each in others.items() if name not in actors for ammo in each.ammo()}
    # Ammo that nothing fires would fly off by its own behavior.
    unfired = {ammo for name in actors for ammo in others[name].ammo()} - still_fired
    for obj in unfired:
        if not obj.library and (settings := record(obj)):
            settings.retire()
    for obj in (*owners, *(block for block in made if getattr(block, "id_type", "") == "OBJECT")):
        if not obj.library:
            _adopt(obj)
    disown(made)


def _adopt(obj: Any) -> None:
    """Removes the ledger and the Generated key types, so that a bake becomes ordinary animation."""
    is_gone = has_vanishing(obj)
    for player in nla.players(obj.animation_data):
        curves = list(getattr(player, "fcurves", ()))
        if (clip := clip_of(player)) and not ledger.is_users(clip.action):
            if not clip.is_editable:
                clip = clip._replace(action=player.action.copy())
                play(player, clip)
            curves += clip.curves
            ledger.erase(clip.action)
        for curve in curves:
            points = keys.read(curve)
            points["type"][points["type"] == keys.GENERATED] = keys.KEYFRAME
            keys.put(curve, points)
    if settings := record(obj):
        if settings.health and (is_gone or settings.leaves_wreck()):  # No later bake may destroy it again.
            settings.health = 0
        settings.retire()
        settings.polish = None
        settings.use_lock = False
        settings.given_mass = 0
