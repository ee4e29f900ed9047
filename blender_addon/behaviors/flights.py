"""Settings that missiles and throws share."""

import math
from collections.abc import Mapping
from typing import Any

from ..motion.core.time_map import Clock
from ..motion.errors import PlaybakeError
from ..motion.flight.settings import OnHit
from ..scene.records import plain
from . import props
from .shared import SharedSettings


def flight_time() -> Any:
    return props.seconds("Flight Time", "Time from the start to the hit", 2, 20, min=0.01)


def hit_frame() -> Any:
    return props.whole("Hit Frame", "Frame on which it first touches the target, or 0 to use Flight Time", 0)


def aim_offset() -> Any:
    return props.vector(
        "Aim Offset",
        "World offset from the target, for a planned near miss. In Follow, along the target's own axes",
        (0, 0, 0),
        subtype="TRANSLATION",
    )


def on_hit(default: OnHit, more: Mapping[OnHit, str] | None = None) -> Any:
    tips = {
        OnHit.VANISH: "Disappear",
        OnHit.STICK: "Ride along with what it hit",
        OnHit.PASS: "Report the hit and fly on",
    }
    return props.choice("On Hit", "What it does when it hits something", {**tips, **(more or {})}, default)


def start(shared: SharedSettings, clock: Clock) -> float:
    return clock.time(shared.frame_start) + plain(shared.delay)


def hit_time(frame: int, shared: SharedSettings, clock: Clock) -> float | None:
    if frame and frame <= (starts := clock.frame(start(shared, clock))):
        raise PlaybakeError(
            f"is to hit on frame {frame}, but starts on frame {starts:.7g}: set Hit Frame after Start Frame"
        )
    return due(frame, "is to hit", "Hit Frame", clock) if frame else None


def due(frame: int, deed: str, label: str, clock: Clock) -> float:
    """Returns the time of a frame on which something is to arrive. Nothing can while time stands still."""
    if (stopped := clock.stopped_since(frame)) is not None:
        since = f" from frame {stopped:.7g}" if math.isfinite(stopped) else ""
        raise PlaybakeError(
            f"{deed} on frame {frame}, but the Time Scale is 0{since}: "
            f"raise the Time Scale, or set the {label} to a frame on which time runs"
        )
    return clock.time(frame)
