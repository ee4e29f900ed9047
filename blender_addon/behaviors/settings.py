"""`object.playbake`: all of an object's settings."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

import bpy
from bpy.props import CollectionProperty, IntProperty, PointerProperty

from ..motion.core.actor import Law
from ..motion.phases import hand
from ..scene.records import (
    NO_KIND,
    Posing,
    record,
)
from . import BEHAVIORS, props
from .base import Behavior, Group, SalvoUses
from .cues.settings import FALL, KEEP, KINDS, RIDE, CueSettings, InCue, lineage
from .marks import MarkSettings
from .rows import (
    EFFECTS,
    HEALTH,
    KEYS,
    MAIN,
    MODEL,
    PLANETS,
    SALVO,
    START,
    Rows,
    destruction,
    effects,
    planets,
    trail,
)
from .salvo import SalvoSettings
from .shared import OnDestroy, SharedSettings, stamp

if TYPE_CHECKING:
    from .cues.settings import Cues


class ObjectSettings(SharedSettings):
    kind: props.menu(
        "Behavior",
        "What the object does",
        [(NO_KIND, "None", "No behavior", "BLANK1", 0), *KINDS],
        NO_KIND,
        update=stamp,
    )
    if TYPE_CHECKING:
        salvo: SalvoSettings
        cues: Cues
    else:
        salvo: PointerProperty(type=SalvoSettings, override=props.OVERRIDABLE)
        cues: CollectionProperty(
            type=CueSettings,
            name="Cues",
            description="Changes to what the object does in the middle of a shot",
            override={"LIBRARY_OVERRIDABLE", "USE_INSERTION"},
        )
    mark: PointerProperty(type=MarkSettings, override=props.OVERRIDABLE)
    active_cue: IntProperty(
        description="The number of the cue that the panels show, or 0",
        options={"HIDDEN"},
        override=props.OVERRIDABLE,
    )
    number = 0

    def behavior(self) -> Behavior:
        return BEHAVIORS[self.kind]

    def group(self, behavior: Behavior | None = None) -> Group:
        """The settings of its behavior, or of another."""
        return getattr(self, (behavior or self.behavior()).attribute)

    def holder(self, setting: str) -> bpy.types.PropertyGroup:
        """Whichever has a setting: these shared ones, the behavior's group, or the salvo's."""
        if setting in self.bl_rna.properties:
            return self
        return self.group() if setting in self.group().bl_rna.properties else self.salvo

    def assign(self, **values: object) -> None:
        """Sets some settings in turn, each in whichever group has it."""
        for name, value in values.items():
            holder = self.holder(name)
            assert name in holder.bl_rna.properties, name  # Blender would take any name, and store nothing.
            setattr(holder, name, value)

    def law(self) -> Law:
        """The law of its first phase."""
        return hand.LAW if self.kind == NO_KIND else self.group().law() or self.behavior().law

    def in_cue(self, number: int) -> InCue:
        """Takes a cue's number, which counts from 1."""
        return InCue(self, self.cues[number - 1], number)

    def in_cues(self) -> list[InCue]:
        return [self.in_cue(index + 1) for index in range(len(self.cues))]

    def chosen_cue(self) -> InCue | None:
        """The cue whose settings the panels show."""
        return self.in_cue(self.active_cue) if 0 < self.active_cue <= len(self.cues) else None

    def _kinds(self) -> list[str]:
        return [self.kind, *(cue.kind for cue in self.cues)]

    def _behaviors(self) -> list[Behavior]:
        return [BEHAVIORS[kind] for kind in self._kinds() if kind in BEHAVIORS]

    def groups(self) -> list[Group]:
        """The settings of its behavior, and of those of its cues."""
        own = [] if self.kind == NO_KIND else [self.group()]
        return [*own, *filter(None, (cue.group() for cue in self.cues))]

    def is_mortal(self) -> bool:
        return bool(self.health > 0 or self.destroy_frame)

    def leaves_wreck(self) -> bool:
        return self.is_mortal() and bool(self.wreck or OnDestroy[self.on_destroy] is not OnDestroy.VANISH)

    def is_actor(self) -> bool:
        """Whether a bake has more to do for it than to hide it once it is hit."""
        return bool(self.kind != NO_KIND or self.cues or self.destroy_frame or self.leaves_wreck())

    def is_ornament(self) -> bool:
        """Whether its cues only add effects, clips and trails to its hand animation."""
        return self.kind == NO_KIND and not self.is_mortal() and all(cue.kind == KEEP for cue in self.cues)

    def retire(self) -> None:
        """Takes away its behavior and all else that makes it an actor."""
        if self.kind != NO_KIND:
            self.kind = NO_KIND
        if self.destroy_frame:
            self.destroy_frame = 0
        if self.cues:
            self.cues.clear()
            props.touch(self)

    def ammo(self) -> list[bpy.types.Object]:
        return list(dict.fromkeys(filter(None, (group.fired() for group in self.groups()))))

    def marks(self) -> bpy.types.Collection | None:
        return self.group().marks()

    def loop(self) -> bpy.types.Action | None:
        return None if self.kind == NO_KIND else self.group().loop()

    def flinches(self) -> bool:
        return any(group.flinches() for group in self.groups())

    def filmed(self) -> list[bpy.types.Object]:
        """A camera's subjects, in any phase."""
        if not self.law().afterward:
            return []
        targets = filter(None, (self.target, *(cue.target for cue in self.cues if cue.group())))
        return [*targets, *(obj for group in self.groups() for obj in group.filmed())]

    def routes(self) -> list[bpy.types.Collection]:
        return list(filter(None, (group.marks() for group in self.groups())))

    def posing(self) -> Posing | None:
        """The bones that any of its phases turn, on the first rig that one has."""
        if not (every := list(filter(None, (group.posing() for group in self.groups())))):
            return None
        bones = dict.fromkeys(bone for each in every if each.rig == every[0].rig for bone in each.bones)
        spares = len(every) == len(self.groups()) and all(each.spares_object for each in every)
        return Posing(every[0].rig, tuple(bones), spares and not self.travels())

    def turned_parts(self) -> list[bpy.types.Object]:
        """The other objects that its bake poses."""
        wreck = [self.wreck] if self.wreck and self.is_mortal() else []
        return [*(part for group in self.groups() for part in group.turned_parts()), *wreck]

    def flies(self) -> bool:
        return self.kind != NO_KIND and self.behavior().law.can_be_fired

    def outlives_parent(self) -> bool:
        """A flight does, and so does a model whose parts are shown by instances that are still in flight."""
        if self.shot_count() > 1:
            return self.is_instanced()
        return any(b.law.outlives_parent for b in self._behaviors()) or not {RIDE, FALL}.isdisjoint(
            self._kinds()
        )

    def shot_count(self) -> int:
        return self.salvo.count if self.flies() else 1

    def is_instanced(self) -> bool:
        return self.flies() and self.salvo.is_instanced()

    def has_targets(self) -> bool:
        return self.shot_count() > 1 and bool(self.salvo.targets)

    def salvo_uses(self, as_ammo: bool) -> SalvoUses | None:
        """Ammo is aimed by its turret. Where it falls, each shot that is scattered finds its own arc."""
        if not self.flies():
            return None
        if as_ammo:
            return SalvoUses(
                fans=not (self.falls() and self.salvo.scatter), is_aimed=True, has_hit_frame=False
            )
        return self.group().salvo_uses(self)

    def aimed_at(self) -> set[bpy.types.Object]:
        own = self.salvo.targets.all_objects if self.has_targets() else [self.target]
        return lineage([*own, *(cue.target for cue in self.cues)])

    def travels(self) -> bool:
        """Whether a bake may take it from its place, in any phase."""
        is_moved = self.leaves_wreck() or not {RIDE, FALL}.isdisjoint(self._kinds())
        laws = (group.law() or b.law for group, b in zip(self.groups(), self._behaviors(), strict=True))
        return is_moved or any(law.travels for law in laws)

    def strikes(self) -> bool:
        """Whether its behavior has hits or shots, for an effect and a sound."""
        return any(behavior.law.can_be_fired or not behavior.law.travels for behavior in self._behaviors())

    def falls(self) -> bool:
        return self.kind != NO_KIND and self.behavior().falls

    def pullers(self) -> list[bpy.types.Object]:
        """Its planets."""
        falls = FALL in self._kinds() or self.leaves_wreck() or any(b.falls for b in self._behaviors())
        more = self.planet_collection.all_objects if self.planet_collection else ()
        return [obj for obj in (self.planet, *more) if obj and falls]

    def rows(self, as_ammo: bool = False) -> Rows:
        if self.kind == NO_KIND:
            own = [*trail(self)] if as_ammo else [*destruction(self)]
            is_hung_light = self.id_data.type == "LIGHT" and (self.id_data.parent or self.id_data.constraints)
            found = {MAIN: [*(["use_vanish"] if is_hung_light else ()), *own, *effects(self, as_ammo)]}
            if self.is_actor() and not as_ammo:
                found |= {MODEL: ["forward_axis", "up_axis"], KEYS: ["key_tolerance", "polish", "use_lock"]}
                found[PLANETS] = [*planets(self)] if OnDestroy[self.on_destroy] is OnDestroy.FALL else []
            return found
        rows, axes = self.group().rows(self), ["forward_axis", "up_axis"]
        if self.law().afterward:
            return rows | {START: ["frame_start"], KEYS: ["key_tolerance", "polish", "use_lock"]}
        rows[EFFECTS] = [
            *(trail(self) if self.behavior().law.travels or self.group().fired() else ()),
            *effects(self, self.strikes()),
        ]
        if uses := self.salvo_uses(as_ammo):
            rows[SALVO] = [*self.salvo.rows(uses, as_ammo)]
        keys = [] if self.is_instanced() else ["key_tolerance"]
        if as_ammo:  # Its turret decides when it starts and what it aims at.
            return rows | self.group().ammo_rows(self) | {MODEL: axes, KEYS: keys}
        rows[KEYS] = [*keys, *(["polish"] if self.shot_count() == 1 or self.polish else ()), "use_lock"]
        if self.is_mortal() and OnDestroy[self.on_destroy] is OnDestroy.FALL:
            rows.setdefault(PLANETS, [*planets(self)])
        start = ["frame_start", *self._start(), *rows.get(START, ())]
        return rows | {START: start, MODEL: axes, HEALTH: [*destruction(self), *rows.get(HEALTH, ())]}

    def _start(self) -> Iterator[str]:
        """Only the shots of a salvo that is made real have a delay, a launcher or route frames."""
        if self.flies() and self.delay:
            yield "delay"
        if self.marks() and any(self.route_frames):
            yield "route_frames"
        if self.shot_count() == 1:
            yield from ["launcher"] if self.flies() and self.launcher else ()
            yield "hide_before_start"


ObjectSettings.__annotations__.update(
    {b.attribute: PointerProperty(type=b.group, override=props.OVERRIDABLE) for b in BEHAVIORS.values()}
)


def settings_of(obj: bpy.types.Object) -> ObjectSettings:
    """`obj.playbake`, with its type. This makes the settings if the object has none yet."""
    return obj.playbake  # type: ignore[attr-defined]


def acting(obj: bpy.types.Object | None) -> ObjectSettings | None:
    """The settings of an object that has a behavior. This leaves any other untouched."""
    return cast(ObjectSettings, found) if (found := record(obj)) and found.kind != NO_KIND else None


def directed(obj: bpy.types.Object | None) -> ObjectSettings | None:
    """The settings of an actor, which may have only cues. Any other object is left untouched."""
    return cast(ObjectSettings, found) if (found := record(obj)) and found.is_actor() else None


def chosen(obj: bpy.types.Object | None) -> Any:
    """The settings that the panels show, if those have a behavior: the chosen cue's, or else the object's."""
    cue = (shared := directed(obj)) and shared.chosen_cue()
    return (cue if cue.group() else None) if cue else acting(obj)
