"""Makes objects appear and vanish, with keys on their scale and visibility.

A lifespan is the frames on which an object appears and vanishes. Either may be infinite, or between frames.
"""

import math
from enum import Enum, auto

import numpy as np

from ...motion.core.output import last_shown
from ...motion.numeric.vectors import Array
from ...motion.tolerances import KEY_GAP, SPECK
from ..animation.keys import CONSTANT
from .overlay import Overlay, UserKeys, Window

HIDE_PATHS = "hide_render", "hide_viewport"


class VanishMode(Enum):
    """How an object goes out of sight, besides being disabled in renders."""

    SHRINK = auto()
    """The object is scaled to zero, and its parts with it."""
    SPECK = auto()
    """The object shrinks to a speck of its own proportions, which its riders can undo."""
    HIDE = auto()
    """The object keeps its size, and it and its parts are disabled in viewports."""


def presence_overlays(
    lifespan: Window,
    user_keys: UserKeys,
    mode: VanishMode,
    *,
    is_lit: bool,
    is_part: bool = False,
    has_rig: bool = False,
    last_particle: float = -np.inf,
) -> list[Overlay]:
    """Returns the overlays that take an object out of sight outside its lifespan.

    An object that `is_lit` is a light or holds one, and would shine at any size.
    """
    if mode is VanishMode.HIDE:
        shown = _shown_frames(lifespan)
        return [_stepped(path, shown, shown, user_keys, 1.0) for path in HIDE_PATHS]
    overlays = [render_overlay(lifespan, user_keys, not is_lit, last_particle)]
    if not is_part:
        overlays.append(_scale_overlay(lifespan, user_keys, mode, has_rig))
    return overlays


def full_size_span(lifespan: Window) -> Window:
    """Returns the frames between which an object has its size.

    The size steps between frames, where no shutter is open, or motion blur would show it shrinking.
    """
    appears, vanishes = lifespan
    since = min(appears, math.ceil(appears - KEY_GAP) - 0.5) if appears > -np.inf else appears
    return since, last_shown(vanishes) if vanishes < np.inf else vanishes


def _shown_frames(lifespan: Window) -> Window:
    """Returns the first whole frame on which an object shows, and the first on which it no longer does."""
    appears, vanishes = lifespan
    first = math.ceil(appears - KEY_GAP) if appears > -np.inf else appears
    return first, math.ceil(last_shown(vanishes)) if vanishes < np.inf else vanishes


def render_overlay(
    lifespan: Window, user_keys: UserKeys, has_margins: bool = False, last_particle: float = -np.inf
) -> Overlay:
    """Returns the overlay that disables an object in renders outside its lifespan, or that of its particles.

    USD export skips disabled frames and holds the nearest pose, so the object would stay at full size.
    A margin prevents that: one more frame at each end on which the object is rendered, shrunk. If the
    shutter of the adjacent frame would see the size change, the margin is detached: one frame further out.
    """
    first, gone = _shown_frames(lifespan)
    since, until = full_size_span(lifespan)
    is_ever_shown = first < gone
    # There is no margin before frame 1, since glTF export shifts the whole scene for a key before frame 0.
    has_lead = has_margins and is_ever_shown and first != 1
    has_tail = has_margins and is_ever_shown and last_particle < gone
    is_lead_detached = has_lead and since < first - 0.5
    is_tail_detached = has_tail and until > gone - 0.5
    if has_lead and not is_lead_detached:
        first -= 1
    if has_tail and not is_tail_detached:
        gone += 1
    elif is_ever_shown and last_particle >= gone:
        gone = math.ceil(last_particle) + 1
    overlay = _stepped("hide_render", (first, gone), (first, gone), user_keys, 1.0)
    if is_lead_detached:
        overlay = _with_detached_lead(overlay, first)
    return _with_detached_tail(overlay, gone) if is_tail_detached else overlay


def _with_detached_lead(overlay: Overlay, first: float) -> Overlay:
    rows = overlay.user_rows
    frames = np.append([first - 3, first - 2], overlay.frames)
    values = np.vstack([1.0, overlay.values[rows.start], overlay.values])
    dropped = int(frames.searchsorted(0)) if first >= 0 else 0  # Keys before frame 0, for glTF's sake.
    rows = slice(rows.start + 2 - dropped, rows.stop + 2 - dropped)
    return overlay._replace(frames=frames[dropped:], values=values[dropped:], user_rows=rows)


def _with_detached_tail(overlay: Overlay, gone: float) -> Overlay:
    values = np.vstack([overlay.values, overlay.values[overlay.user_rows.stop - 1], 1.0])
    return overlay._replace(frames=np.append(overlay.frames, [gone + 1, gone + 2]), values=values)


def _scale_overlay(lifespan: Window, user_keys: UserKeys, mode: VanishMode, has_rig: bool) -> Overlay:
    overlay = _stepped("scale", full_size_span(lifespan), _shown_frames(lifespan), user_keys, 0.0)
    values = overlay.values
    rows = overlay.user_rows
    if mode is VanishMode.SPECK:
        first, last = user_keys("scale", overlay.window)[1][[0, -1]]
        values[: rows.start] = first * _speck_factor(first)
        values[rows.stop :] = last * _speck_factor(last)
        if not values[rows].any():
            values[rows] = values[-1]
    elif has_rig:  # Exporters bind a skin before the first frame, and need a matrix that can be inverted.
        values[: rows.start] = SPECK
    return overlay


def speck_factors(lifespan: Window, user_keys: UserKeys) -> list[float]:
    """Returns the factors that shrink an object to a speck, before its lifespan and after it."""
    window = _user_window(full_size_span(lifespan), _shown_frames(lifespan))
    return [_speck_factor(scale) for scale in user_keys("scale", window)[1][[0, -1]]]


def _speck_factor(scale: Array) -> float:
    return SPECK / max(float(np.abs(scale).max()), SPECK)


def _user_window(span: Window, shown_frames: Window) -> Window:
    """Returns the part of a span in which the user's keys play: up to the last whole frame that shows."""
    return span[0], max(shown_frames[1] - 1, span[0])


def _stepped(path: str, span: Window, shown_frames: Window, user_keys: UserKeys, hidden: float) -> Overlay:
    """Returns an overlay with the user's values within a span, and the value `hidden` outside it."""
    since, until = span
    before = shown_frames[0] - 1
    if before > since - KEY_GAP:  # Blender would merge this key with the next.
        before -= 1
    earlier = [before] if before > -np.inf else []
    later = [max(until, since + 2 * KEY_GAP)] if until < np.inf else []
    window = _user_window(span, shown_frames)
    frames, shown = user_keys(path, window)
    rows = slice(len(earlier), len(earlier) + len(frames))
    values = np.full((rows.stop + len(later), shown.shape[1]), hidden)
    if since < until:  # Otherwise the object comes and goes between two frames.
        values[rows] = shown
    return Overlay(
        path, np.array([*earlier, *frames.tolist(), *later], float), values, rows, window, CONSTANT
    )
