"""Sizes past which a typing mistake is likelier than a film, and memory runs out."""

from .errors import PlaybakeError

LIMITS = {"frames": 100_000, "shots": 20_000, "copies": 20_000, "keys": 50_000_000}


def check_limit(what: str, count: float, subject: str, remedy: str) -> None:
    if count > LIMITS[what]:
        raise PlaybakeError(
            f"{subject} would need {count:,.0f} {what}, and the limit is {LIMITS[what]:,}: {remedy}"
        )
