"""What scripts get of a simulation: arrays, names and sentences, and none of its state."""

from dataclasses import dataclass, field
from typing import Self

from . import wording
from .motion.causes import Cause, Fixable, Notice
from .motion.core.events import EventKind, SimEvent
from .motion.finishing.result import SimResult
from .motion.finishing.track import Track
from .motion.numeric.vectors import Array


@dataclass(frozen=True, eq=False)
class Event:
    """Something that happens. `object` and `other` are names; a field that does not apply is `None`."""

    kind: str
    frame: float
    object: str
    other: str | None = None
    point: Array | None = None
    normal: Array | None = None
    reason: str | None = None
    toward: Array | None = field(default=None, repr=False)
    """For a miss, the target's end of the gap."""
    cue: int | None = field(default=None, repr=False)
    """For a `CUE`, its index in the object's cues."""

    @classmethod
    def of(cls, event: SimEvent, result: SimResult) -> Self:
        who = event.kind.name, result.clock.frame(event.time), event.object, event.other
        cue = event.cue - 1 if event.kind is EventKind.CUE else None
        return cls(*who, event.point, event.normal, wording.reason(event, result.meters), event.toward, cue)


@dataclass(frozen=True)
class Reason:
    """A warning, a miss or advice. To mend it, give the `setting` of that `object` any `value`."""

    object: str | None
    setting: str | None
    value: float | None
    text: str
    cause: Cause = field(repr=False)
    action: str = field(repr=False)
    """The label of the button that applies the value. Neither this nor `cause` is public."""
    cue: int | None = None
    """The index of the cue that has the setting, if it is not the object's own."""

    @classmethod
    def of_warning(cls, notice: Notice, meters: float) -> Self:
        return cls._of(notice, wording.warning(notice, meters), meters)

    @classmethod
    def of_miss(cls, event: SimEvent, result: SimResult) -> Self:
        """A shot's settings are its ammo's."""
        assert event.cause
        notice = Notice(result.model(event.object), event.cause, event.cue)
        meters = result.meters
        return cls._of(notice, wording.miss(event, meters), meters)

    @classmethod
    def of_fact(cls, notice: Notice, meters: float) -> Self:
        return cls._of(notice, wording.sentence(wording.clause(notice.cause, meters)), meters)

    @classmethod
    def _of(cls, notice: Notice, text: str, meters: float) -> Self:
        name, cause, cue = notice.remedy()
        value, action = (
            (cause.value, wording.action(cause, meters)) if isinstance(cause, Fixable) else (None, "")
        )
        setting = cause.setting and cause.setting.value
        return cls(name or None, setting, value, text, notice.cause, action, cue - 1 if cue > 0 else None)


@dataclass(eq=False)
class Result:
    """`tracks` by object name, and `events` in time order.

    `reasons` are the `warnings`, then the misses that were not asked for, then what would get a walker
    further.
    """

    tracks: dict[str, Track] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    reasons: list[Reason] = field(default_factory=list)
    _owners: dict[str, str] = field(default_factory=dict, repr=False)

    def owner(self, name: str) -> str:
        """The turret that fired a shot or the model of its salvo, and for anything else itself."""
        return self._owners.get(name, name)

    @classmethod
    def of(cls, result: SimResult | None) -> Self:
        if result is None:
            return cls()
        meters = result.meters
        warnings = [Reason.of_warning(notice, meters) for notice in result.warnings]
        misses = [Reason.of_miss(event, result) for event in result.events if event.is_unmeant_miss]
        facts = (
            Notice(name, fact, outcome.cue)
            for name, outcome in result.outcomes.items()
            for fact in outcome.facts
        )
        advice = [Reason.of_fact(notice, meters) for notice in facts if notice.cause.setting]
        events = [Event.of(event, result) for event in result.events]
        owners = {name: outcome.actor.owner for name, outcome in result.outcomes.items()}
        texts = [reason.text for reason in warnings]
        tracks = {node: track for node, track in result.tracks.items() if isinstance(node, str)}
        return cls(tracks, events, texts, warnings + misses + advice, owners)
