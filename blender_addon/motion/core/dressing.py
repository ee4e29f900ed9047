"""What is shown beside the motion: trails and effects. No law depends on it."""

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
    """How far it extends from its origin. Only the preview goes by this."""
    restarts: bool
    attaches: bool
    variation: float
    seed: int
    digest: int = 0
    """Of what a bake copies of the collection, where it `restarts`."""


@dataclass(frozen=True)
class Dressing:
    """One object's."""

    trail: Trail | None = None
    effect: Effect | None = None
    destroy_effect: Effect | None = None
