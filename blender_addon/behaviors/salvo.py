"""A salvo's properties and panel rows. They make a missile or a throw the model of many shots."""

from collections.abc import Iterator
from enum import Enum

import bpy

from ..motion.errors import PlaybakeError
from ..motion.flight.salvo import Salvo, Shot
from ..scene.records import plain
from . import props
from .base import SalvoUses
from .references import References
from .shared import SharedSettings


class ShotOutput(Enum):
    OBJECTS = 0
    INSTANCES = 1


class SalvoSettings(bpy.types.PropertyGroup):
    count: props.whole(
        "Count", "Number of shots. Above 1, this object is only their model", 1, min=1, soft_max=200
    )
    interval: props.seconds("Interval", "Time from one launch to the next", 0, 1, precision=3, step=1)
    spread: props.angle("Spread", "Full angle of the cone in which they leave", 0, 0, 360)
    launchers: props.pointer(
        "Launchers",
        "Objects that they leave from in turn, along each one's Y axis, in place of the model",
        bpy.types.Collection,
    )
    launch_radius: props.distance("Launch Radius", "How far from its launcher each may start", 0, 10)
    targets: props.pointer(
        "Targets", "Objects that are shared out in turn, in place of the one target", bpy.types.Collection
    )
    scatter: props.distance("Scatter", "How far from the target each may aim", 0, 20)
    variation: props.fraction("Variation", "How far speed, weave and spin differ from shot to shot", 0)
    hit_span: props.seconds("Hit Span", "Time from the Hit Frame over which the hits fall evenly", 0, 5)
    output: props.choice(
        "Output",
        "What a bake makes of the shots",
        {
            ShotOutput.OBJECTS: "An object with keyframes for each",
            ShotOutput.INSTANCES: "One object whose Geometry Nodes play them all, for thousands",
        },
        ShotOutput.OBJECTS,
    )

    def rows(self, uses: SalvoUses, as_ammo: bool) -> Iterator[str]:
        yield "salvo.count"
        if self.count > 1:
            shown = {
                "salvo.interval": True,
                "salvo.hit_span": uses.has_hit_frame,
                "salvo.launchers": not as_ammo,
                "salvo.launch_radius": True,
                "salvo.spread": uses.fans,
                "salvo.targets": not as_ammo,
                "salvo.scatter": uses.is_aimed,
                "salvo.variation": True,
                "seed": not as_ammo,
            }
            yield from (path for path, applies in shown.items() if applies)
        if self.count > 1 or as_ammo:
            yield "salvo.output"

    def is_instanced(self) -> bool:
        return ShotOutput[self.output] is ShotOutput.INSTANCES

    def freeze(
        self, shot: Shot, uses: SalvoUses | None, shared: SharedSettings, owner: str, references: References
    ) -> Salvo:
        """Of the model whose settings are `shared`. Its `owner` is itself, or the turret that fires it."""
        count, is_own = self.count if uses else 1, owner == shot.name
        sources = targets = tuple[str, ...]()
        if is_own:
            sources = references.members(self.launchers, "Launchers", shared, nested=True)
            targets = references.shots_of(references.members(self.targets, "Targets", shared))
            targets = targets or references.target_shots(shared)
        salvo = Salvo(
            shot=shot,
            stem=references.shot_stem(owner),
            count=count,
            interval=plain(self.interval),
            spread=plain(self.spread) if uses and uses.fans else 0.0,
            sources=sources,
            launch_radius=plain(self.launch_radius),
            targets=targets,
            scatter=plain(self.scatter) if uses and uses.is_aimed else 0.0,
            variation=plain(self.variation),
            hit_span=0.0 if shot.settings.hit_time is None else plain(self.hit_span),
        )
        if is_own:
            _check_last(salvo, references)
        return salvo


def _check_last(salvo: Salvo, references: References) -> None:
    clock, flight = references.clock, salvo.shot.settings
    start = salvo.shot.start + salvo.interval * (salvo.count - 1)
    leaves = f"would launch its last shot on frame {clock.frame(start):,.1f}"
    if start > clock.end and clock.has_stopped:
        raise PlaybakeError(
            "would not launch all its shots before time stops: raise the Time Scale, or lower Interval"
        )
    if start > clock.end:
        raise PlaybakeError(f"{leaves}, after the scene's end: lower Interval or Count")
    if (
        flight.hit_time is not None
        and (hit := flight.hit_time + salvo.hit_span) <= start + flight.least_time()
    ):
        raise PlaybakeError(
            f"{leaves}, too late to hit on frame {clock.frame(hit):,.1f}: "
            "lower Interval or Count, or raise Hit Frame or Hit Span"
        )
