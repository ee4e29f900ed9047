"""What is shown beside the motion: trails and effects. No law depends on them.

Files store digests of these records' `repr`s, so their names and fields are part of the file format.
"""

from dataclasses import dataclass, field

Color = tuple[float, float, float]


@dataclass(frozen=True)
class Trail:
    seconds: float
    width: float
    color: Color
    material: str


@dataclass(frozen=True)
class Effect:
    """A collection, and how it is shown."""

    collection: str
    seconds: float
    reach: float = field(repr=False)
    """How far the collection extends from its origin. Only the preview uses this."""
    restarts: bool
    attaches: bool
    variation: float
    seed: int
    digest: int = 0
    """A digest of the contents that a bake copies, if the effect `restarts`."""


@dataclass(frozen=True)
class Dressing:
    trail: Trail | None = None
    effect: Effect | None = None
    destroy_effect: Effect | None = None
