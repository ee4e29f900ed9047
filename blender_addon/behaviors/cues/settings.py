"""The properties of a cue, and how a behavior sees them as if they were its object's own."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, cast

import bpy
from bpy.props import PointerProperty

from ...motion.causes.cue import Signal
from ...motion.core.cues import When
from ...motion.limits import LAST_FRAME
from ...scene.records import NO_KIND
from .. import BEHAVIORS, props, rows
from ..base import Group
from ..rows import EFFECTS, MAIN, PLANETS, Rows
from ..shared import PhaseSettings, SharedSettings

RIDE, FALL, KEEP = "RIDE", "FALL", "KEEP"
KINDS = [(b.kind, b.label, b.description, b.icon, b.number) for b in BEHAVIORS.values()]
_CUE_KINDS = [
    (KEEP, "Carry On", "Go on as before, so that the cue only has its clip, effect or trail", "FORWARD", 102),
    *KINDS,
    (RIDE, "Ride", "Be carried by the target or its bone, as it sits then", "CON_CHILDOF", 100),
    (FALL, "Fall", "Go on under gravity, tumble, and come to rest", "RIGID_BODY", 101),
    (NO_KIND, "None", "End the behavior where it is. Hand animation goes on", "BLANK1", 0),
]
_SIGNALS = {  # Each with its tooltip, and its words in a cue's line: for the object itself, and for another.
    Signal.HIT: ("It hits something", "it hits", "{} hits"),
    Signal.STRUCK: ("Something hits it", "hit", "{} is hit"),
    Signal.BOUNCE: ("It bounces", "it bounces", "{} bounces"),
    Signal.LAND: ("It lands from a jump or a fall", "it lands", "{} lands"),
    Signal.REST: ("It comes to rest", "at rest", "{} rests"),
    Signal.ARRIVE: ("It arrives at a goal", "it arrives", "{} arrives"),
    Signal.SPOT: ("It spots a target", "it spots", "{} spots"),
    Signal.FIRE: ("It fires", "it fires", "{} fires"),
    Signal.DESTROY: ("It is destroyed", "destroyed", "{} is destroyed"),
}


class CueSettings(PhaseSettings, bpy.types.PropertyGroup):
    if TYPE_CHECKING:
        id_data: bpy.types.Object

    when: props.choice(
        "When",
        "What fires the cue",
        {
            When.FRAME: "A frame",
            When.EVENT: "An event of the source, or of the object itself",
            When.NEAR: "The source comes within a distance",
        },
        When.FRAME,
    )
    frame: props.whole("Frame", "Frame on which the cue fires", 1, min=-LAST_FRAME, max=LAST_FRAME)
    event: props.choice(
        "Event",
        "What the source has to do",
        {signal: words[0] for signal, words in _SIGNALS.items()},
        Signal.HIT,
    )
    source: props.other_object(
        "Source", "Object that the cue waits for. A salvo's model or a turret stands for its shots too"
    )
    distance: props.distance(
        "Distance", "Distance from the object within which the source counts. For an event, 0 is any", 0, 50
    )
    reaction_time: props.seconds("Reaction Time", "Time by which the cue fires later", 0, 2)
    reaction_variation: props.fraction("Variation", "How far the Reaction Time differs by seed", 0)
    use_any_time: props.switch(
        "Any Time", "Listen from the start, and skip the cues above, in place of waiting for them"
    )
    kind: props.menu("Behavior", "What the object does from the cue on", _CUE_KINDS, NO_KIND)
    clip: props.pointer("Clip", "Action that its rig plays once as the cue fires", bpy.types.Action)
    cue_effect: props.effect("Effect", "Collection that appears at the object as the cue fires")

    def group(self) -> Group | None:
        """The settings of its behavior, if it has one with any."""
        return getattr(self, BEHAVIORS[self.kind].attribute) if self.kind in BEHAVIORS else None

    def has_targets(self) -> bool:
        return False

    def line(self) -> str:
        """The cue in a few words, such as "When hit: Throw"."""
        source = self.source.name if self.source else ""
        match When[self.when]:
            case When.FRAME:
                when = f"On frame {self.frame}"
            case When.NEAR:
                when = f"When {source or 'nothing'} is near"
            case When.EVENT:
                _, own, other = _SIGNALS[Signal[self.event]]
                when = f"When {other.format(source) if source else own}"
        what = next(label for kind, label, *_ in _CUE_KINDS if kind == self.kind)
        if group := self.group():
            what = group.activity() or what
        if self.kind == KEEP and (self.cue_effect or self.clip):
            what = (self.cue_effect or self.clip).name
        return f"{when}: {what}"


CueSettings.__annotations__.update(
    {b.attribute: PointerProperty(type=b.group, override=props.OVERRIDABLE) for b in BEHAVIORS.values()}
)


if TYPE_CHECKING:

    class Cues(Sequence[CueSettings]):
        """What is used of Blender's collection property."""

        def add(self) -> CueSettings: ...
        def move(self, index: int, to: int) -> None: ...
        def remove(self, index: int) -> None: ...
        def clear(self) -> None: ...

    _Forwarded = CueSettings
else:

    class _Forwarded:
        """Passes on each attribute that it lacks. The type checker sees a cue's settings in its place."""

        __slots__ = ()

        def __getattr__(self, name):
            return getattr(self.owner_of(name), name)


class InCue(_Forwarded):
    """An object's settings once a cue has fired: the cue's where it has them, and else the object's."""

    __slots__ = "_shared", "cue", "delay", "frame_start", "number"
    route_frames = 0, 0

    def __init__(self, shared: SharedSettings, cue: CueSettings, number: int) -> None:
        self._shared = shared
        self.number = number
        self.cue = cue
        is_timed = When[self.cue.when] is When.FRAME
        self.frame_start = self.cue.frame if is_timed else shared.frame_start
        """The frame on which the cue fires, or one that it cannot be before."""
        self.delay = self.cue.reaction_time if is_timed else 0.0

    def __setattr__(self, name: str, value: object) -> None:
        if name in self.__slots__:
            super().__setattr__(name, value)
        else:
            setattr(self.owner_of(name), name, value)

    def owner_of(self, path: str) -> Any:
        """Returns the cue or the object's settings, whichever a path starts from."""
        return self.cue if path.partition(".")[0] in self.cue.bl_rna.properties else self._shared

    def holder(self, setting: str) -> Any:
        """Returns whichever has a setting: the cue, its behavior's group, or the object."""
        group = self.cue.group()
        is_in_group = (
            group and setting in group.bl_rna.properties and setting not in self.cue.bl_rna.properties
        )
        return group if is_in_group else self.owner_of(setting)

    @property
    def as_shared(self) -> SharedSettings:
        return cast(SharedSettings, self)

    def group(self) -> Group | None:
        return self.cue.group()

    def marks(self) -> bpy.types.Collection | None:
        return group.marks() if (group := self.group()) else None

    def has_targets(self) -> bool:
        return False

    def falls(self) -> bool:
        return self.kind == FALL or (self.kind in BEHAVIORS and BEHAVIORS[self.kind].falls)

    def flies(self) -> bool:
        return self.kind in BEHAVIORS and BEHAVIORS[self.kind].law.can_be_fired

    def aimed_at(self) -> set[bpy.types.Object]:
        return lineage([self.target])

    def rows(self, has_rig: bool) -> Rows:
        shared = self.as_shared
        if group := self.group():
            found = group.rows(shared)
        else:
            found = {MAIN: [*rows.target(shared)] if self.kind == RIDE else []}
            found[PLANETS] = [*rows.planets(shared)] if self.kind == FALL else []
        more = [*(["clip"] if has_rig or self.clip else ()), *rows.effect(shared, "cue_effect")]
        found[MAIN] = [*self._condition(), "kind", *found[MAIN], *more]
        if group and BEHAVIORS[self.kind].law.afterward:
            return found | {MAIN: found[MAIN][: -len(more)]}
        is_turret = bool(group) and not BEHAVIORS[self.kind].law.travels
        found[EFFECTS] = [] if is_turret else [*rows.trail(shared)]
        if self.flies() or is_turret:
            found[EFFECTS] += rows.effects(shared, strikes=True)
        if self.cue_effect:
            found[EFFECTS] = list(dict.fromkeys([*found[EFFECTS], "effect_time", "use_effect_restart"]))
        return found

    def _condition(self) -> Iterator[str]:
        yield "when"
        match When[self.when]:
            case When.FRAME:
                yield "frame"
            case When.EVENT:
                yield from ("event", "source", *(["distance"] if self.source or self.distance else ()))
            case When.NEAR:
                yield from ("source", "distance")
        yield "reaction_time"
        if self.reaction_time:
            yield "reaction_variation"
        if self.number > 1 or self.use_any_time:
            yield "use_any_time"


def lineage(objects: Any) -> set[bpy.types.Object]:
    """Returns some objects, and all their parents."""
    found = set()
    for obj in objects:
        while obj:
            found.add(obj)
            obj = obj.parent
    return found
