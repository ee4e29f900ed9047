"""Events and outcomes in words, for the panel and the command line."""

from collections import Counter
from collections.abc import Sequence
from statistics import mode

from .motion.core.track import Event, cause

_PHRASES = {
    "HIT": "hits {other}",
    "BOUNCE": "bounces off {other}",
    "MISS": "misses {other}",
    "SPOT": "spots {other}",
    "LOSE": "loses {other}",
    "FIRE": "fires",
    "LAND": "lands on {other}",
    "BLOCKED": "is blocked by {other}",
    "ARRIVE": "arrives at {other}",
    "DESTROY": "is destroyed by {other}",
}
_ALONE = {"BLOCKED": "is blocked", "ARRIVE": "arrives"}


def frame(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0")


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def phrase(event: Event) -> str:
    """What happens, to follow the object's name."""
    text = (
        _PHRASES[event.kind].format(other=event.other)
        if event.other
        else _ALONE.get(event.kind, _PHRASES[event.kind])
    )
    return f"{text}: {event.reason}" if event.reason and event.kind != "MISS" else text


def summary(name: str, events: Sequence[Event]) -> list[str]:
    """What an object does, from its events and those of its shots."""
    own = [event for event in events if event.object == name]
    counts, lines = Counter(event.kind for event in own), []
    for kind in "LAND", "BOUNCE", "HIT", "SPOT", "BLOCKED", "ARRIVE", "DESTROY":
        if first := next((event for event in own if event.kind == kind), None):
            more = f" (first of {counts[kind]})" if counts[kind] > 1 else ""
            lines.append(f"{sentence(phrase(first))} on frame {frame(first.frame)}{more}")
        if kind == "SPOT" and counts["FIRE"]:
            lines += _shooting(counts["FIRE"], {e.other for e in own if e.kind == "FIRE" and e.other}, events)
    return lines + [sentence(event.reason) for event in own if event.kind == "MISS" and event.reason]


def _shooting(count: int, shots: set[str], events: Sequence[Event]) -> list[str]:
    misses = {
        event.object: cause(event) for event in events if event.kind == "MISS" and event.object in shots
    }
    hits = {event.object for event in events if event.kind == "HIT"} & shots - misses.keys()
    lines = [f"Fires {counted(count, 'shot')}, {f'{len(hits)} on target' if shots else 'with no Ammo'}"]
    if misses and hits:  # If all miss, a warning says why.
        lines.append(f"Its ammo's commonest miss: {mode(misses.values())}")
    return lines


def missing(names: list[str]) -> str:
    return f"{listed(names)} {'misses its' if len(names) == 1 else 'miss their'} target"


def listed(names: list[str]) -> str:
    shown = names if len(names) <= 4 else [*names[:3], f"{len(names) - 3} more"]
    return " and ".join(filter(None, (", ".join(shown[:-1]), shown[-1])))
