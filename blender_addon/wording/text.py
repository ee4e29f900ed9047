"""Formats figures and lists."""

from collections.abc import Sequence

_SMALL = 0.0995  # An amount that would round to less than a tenth shows millimeters.
_MOST_NAMES = 4  # A longer list ends in a count.


def frame(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0")


def amount(value: float, meters: float, unit: str = "m") -> str:
    """Formats a length, a speed or an acceleration that is given in Blender units."""
    value *= meters
    return f"{value:.3f} {unit}" if value < _SMALL else f"{value:.1f} {unit}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMES:
        names = [*names[: _MOST_NAMES - 1], f"{len(names) - _MOST_NAMES + 1} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def named(name: str, cue: int) -> str:
    """Returns an object's name, with the cue whose settings a message is about."""
    return f"{name} after cue {cue}" if cue > 0 else name
