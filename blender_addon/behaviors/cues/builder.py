"""Turns an object's cues, and what becomes of it once it is destroyed, into the `Cue`s of its actor."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from ...motion.acting.gait import ClipRole
from ...motion.causes.cue import Signal
from ...motion.core.actor import AnyActor, Cue, Law, Settings, altered
from ...motion.core.cues import WRECK, Condition, Firing, When
from ...motion.errors import PlaybakeError
from ...motion.limits import check_limit
from ...motion.node import Posable
from ...motion.phases import coast, fall, hand, ride
from ...scene.read.cycles import BLEND_TIME
from ...scene.records import plain
from ...scene.structs import by_name, contents
from .. import BEHAVIORS
from ..base import Behavior
from ..references import References
from ..settings import ObjectSettings
from ..shared import OnDestroy
from .settings import FALL, KEEP, RIDE, InCue

Freezer = Callable[[Any, Behavior, Posable], AnyActor]
"""Makes an actor of some settings, their behavior and their target."""


class CueBuilder:
    """The caller puts the object's name before each error. A model's cues are for its shots."""

    def __init__(
        self, first: AnyActor, shared: ObjectSettings, is_model: bool, references: References, freeze: Freezer
    ) -> None:
        self._first = first
        self._shared = shared
        self._is_model = is_model
        self._references = references
        self._freeze = freeze
        self._index = references.index

    def actor(self) -> AnyActor:
        """Returns the first phase, with its cues."""
        shared = self._shared
        check_limit("cues", len(shared.cues), "", "remove some")
        settings = shared.in_cues()
        self._check_order(settings)
        # An object that blocks others in one phase must not run into itself in another.
        self._first = first = altered(
            self._first, ignore=self._first.ignore | self._index.hierarchy.parts(self._first.name)
        )
        cues = []
        for each in settings:
            condition = self._condition(each)
            try:
                self._play_clip(each)
                phase = self._phase(each)
            except PlaybakeError as error:
                raise PlaybakeError(f"after cue {each.number} {error}") from None
            cues.append(Cue(each.number, condition, phase, self._repeats(each, settings)))
        remains = first.name in self._references.cycles and self._references.cycles[first.name].has_death_clip
        wreck = self._wreck()
        if shared.leaves_wreck():
            cues.append(
                Cue(WRECK, Condition(When.EVENT, signal=Signal.DESTROY), self._aftermath(wreck, remains))
            )
        actor = altered(first, cues=tuple(cues), remains=remains, wreck=wreck)
        shots = actor.projectiles
        if len({shot.name for shot in shots}) > 1 and any(shot.is_instance for shot in shots):
            raise PlaybakeError(
                "changes its Ammo by a cue, which instances cannot: set the Output of each to Objects"
            )
        return actor

    def _check_order(self, settings: list[InCue]) -> None:
        timed = [each for each in settings if When[each.when] is When.FRAME]
        start = self._references.clock.frame(self._first.start)
        for each in (each for each in timed if each.frame < start // 1 and not self._is_model):
            raise PlaybakeError(
                f"has cue {each.number} on frame {each.frame}, but starts on frame {start:g}: "
                "raise the cue's Frame, or lower Start Frame"
            )
        for early, late in pairwise(each for each in timed if not each.use_any_time):
            if late.frame < early.frame:
                raise PlaybakeError(
                    f"has cue {early.number} on frame {early.frame} and then cue {late.number} on frame "
                    f"{late.frame}: change a Frame, or move one, since cues fire in their order"
                )

    def _condition(self, settings: InCue) -> Condition:
        when = When[settings.when]
        source = ""
        if when is not When.FRAME and settings.source and settings.source != self._shared.id_data:
            is_ammo = settings.source.name_full in self._index.ammo  # That may be kept outside the scene.
            label = f"Source of cue {settings.number},"
            source = (
                settings.source.name_full
                if is_ammo
                else self._references.name(settings.source, label, self._shared)
            )
        if when is When.NEAR and not (source and settings.distance):
            lack = "its Distance is 0: raise it" if source else "has no Source: choose one"
            cue = f"cue {settings.number}, which waits for something to come near"
            raise PlaybakeError(f"has {cue}, but {lack}")
        return Condition(
            when,
            self._references.clock.time(float(settings.frame)),
            Signal[settings.event],
            source,
            plain(settings.distance),
            plain(settings.reaction_time),
            plain(settings.reaction_variation),
            settings.use_any_time,
        )

    def _play_clip(self, settings: InCue) -> None:
        if settings.clip and self._is_model:
            raise PlaybakeError("has a Clip, which shots cannot play: clear it, or make the salvo real")
        blend = plain(getattr(settings.group(), "blend_time", BLEND_TIME))
        self._references.gesture(settings.as_shared, ClipRole.CUE, settings.clip, blend)

    def _phase(self, settings: InCue) -> AnyActor | None:
        number = settings.number
        if settings.kind == KEEP:
            return None
        films = settings.kind in BEHAVIORS and BEHAVIORS[settings.kind].law.afterward
        if bool(films) != bool(self._first.law.afterward):
            raise PlaybakeError(
                "would start or stop being a Camera, which no cue can do: choose the Behavior that it has"
            )
        if group := settings.group():
            behavior = BEHAVIORS[settings.kind]
            if self._is_model and not behavior.law.can_be_fired:
                mend = "choose another Behavior, or make the salvo real"
                raise PlaybakeError(f"is a {behavior.label}, which a shot cannot be: {mend}")
            target = self._target(settings) if group.aims() else ""
            phase = self._freeze(settings, behavior, target)
            return altered(phase, firing=Firing(number, phase.start))
        if settings.kind == RIDE:
            if not (host := self._target(settings)):
                raise PlaybakeError("is to ride, but has no Target: choose what carries it")
            return self._plain(number, ride.LAW, ride.Ride.on(host), target=host)
        if settings.kind == FALL:
            return altered(self._falling(number, fall.Fall()), inherit=plain(settings.inherit_velocity))
        return self._plain(number, hand.RESUME_LAW, Settings())

    def _target(self, settings: InCue) -> Posable:
        """A walker that flees a salvo runs from the event's point, so it needs no target."""
        source = settings.source
        flees = (group := settings.group()) and group.flees() and When[settings.when] is not When.FRAME
        if flees and source and settings.target == source and self._references.is_model(source):
            return ""
        return self._references.target(settings.as_shared)

    def _plain(self, number: int, law: Law, settings: Settings, **more: Any) -> AnyActor:
        """Returns a phase whose law is no behavior."""
        changes = {"target": "", "inherit": 1.0, "planets": (), **more}
        return altered(
            self._first, law=law, settings=settings, firing=Firing(number, self._first.start), **changes
        )

    def _falling(self, number: int, settings: fall.Fall) -> AnyActor:
        return self._plain(number, fall.LAW, settings, planets=self._references.pulls(self._shared))

    def _wreck(self) -> str:
        shared = self._shared
        if not (shared.wreck and shared.is_mortal()):
            return ""
        if self._is_model:
            raise PlaybakeError("has a Wreck, which its shots cannot share: clear it, or make the salvo real")
        index = self._index
        name = self._references.name(shared.wreck, "Wreck", shared)
        if others := [each for each in index.wrecks[name] if each != self._first.name]:
            raise PlaybakeError(f"has the Wreck {name}, which is that of {others[0]} too: give each a copy")
        if root := index.hierarchy.root(name):
            why = (
                "has a behavior or cues of its own: remove those"
                if root == name
                else f"is part of {root}: clear its parent"
            )
            raise PlaybakeError(f"has the Wreck {name}, which {why}")
        if name in index.hierarchy.ancestors(self._first.name):
            raise PlaybakeError(
                f"has its own parent {name} as its Wreck: choose another, or clear that parent"
            )
        return name

    def _aftermath(self, wreck: str, has_death_clip: bool) -> AnyActor:
        if OnDestroy[self._shared.on_destroy] is OnDestroy.FALL:
            return self._falling(WRECK, fall.Fall(tumbles=bool(wreck) or not has_death_clip, shape_of=wreck))
        return self._plain(WRECK, coast.LAW, coast.Coast())

    def _repeats(self, settings: InCue, every: list[InCue]) -> frozenset[int]:
        """Returns the start and the cues above of which a cue is only a copy, with no push of its own."""
        group = settings.group()
        pushes = group.launch_settings(settings.as_shared) if group else ()
        if any(np.any(getattr(group, name)) for name in pushes) or settings.inherit_velocity != 1:
            return frozenset()
        if group and group.flees() and When[settings.when] is not When.FRAME:
            return frozenset()  # Each event is another place to run from.
        own = self._recipe(settings, pushes)
        above: list[ObjectSettings | InCue] = [self._shared, *every[: settings.number - 1]]
        return frozenset(
            each.number for each in above if each.kind == settings.kind and self._recipe(each, pushes) == own
        )

    def _recipe(self, settings: ObjectSettings | InCue, left_out: tuple[str, ...]) -> object:
        """Returns a value that is equal for settings that make the same motion. Keyed ones never are."""
        group = settings.group() if settings.kind in BEHAVIORS else None
        if group and self._index.original(self._shared.id_data).animates(f"{group.path_from_id()}."):
            return object()
        aims = (group.aims() or self._first.law.afterward) if group else settings.kind == RIDE
        return aims and (settings.target, settings.subtarget), group and contents(group, by_name, left_out)
