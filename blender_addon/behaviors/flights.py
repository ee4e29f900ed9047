"""Settings that missiles and throws share."""

from typing import Any

from ..motion.core.clock import Clock
from ..motion.errors import PlaybakeError
from . import props


def flight_time() -> Any:
    return props.seconds("Flight Time", "Time from the start to the hit", 2, 20, min=0.01)


def hit_frame() -> Any:
    return props.whole("Hit Frame", "Frame on which it first touches the target, or 0 to use Flight Time", 0)


def on_hit(default: str) -> Any:
    items = [
        ("VANISH", "Vanish", "Disappear", 0),
        ("STICK", "Stick", "Ride along with what it hit", 1),
        ("PASS", "Pass", "Report the hit and fly on", 2),
    ]
    return props.choice("On Hit", "What it does when it hits something", items, default)


def hit_time(frame: int, shared: Any, clock: Clock) -> float | None:
    if frame and frame <= shared.frame_start:
        raise PlaybakeError(
            f"is to hit on frame {frame}, but starts on frame {shared.frame_start}: "
            "set Hit Frame after Start Frame"
        )
    return frame / clock.fps if frame else None
