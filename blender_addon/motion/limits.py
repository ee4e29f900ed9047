"""Sizes past which a typing mistake is likelier than a film, and memory runs out."""

from .errors import PlaybakeError

LAST_FRAME = 1_048_000
"""Near the end of Blender's timeline, to either side of 0."""
LIMITS = {
    "frames": 100_000,
    "shots": 20_000,
    "instances": 200_000,
    "copies": 20_000,
    "effects": 20_000,
    "restarted copies": 50_000,
    "trail points": 16_000_000,  # Geometry Nodes count in 32-bit floats.
    "targets": 2_000,
    "marks": 100,
    "cues": 100,
    "keys": 50_000_000,
    "samples": 50_000_000,
}


def check_limit(what: str, count: float, subject: str, remedy: str) -> None:
    """Raises an error for a count over its limit. Without a `subject`, the caller adds a name in front."""
    if count > LIMITS[what]:
        raise PlaybakeError(
            f"{subject} would need {count:,.0f} {what}, and the limit is {LIMITS[what]:,}: {remedy}".lstrip()
        )
