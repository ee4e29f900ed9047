"""Measures the user's edits to a bake, and adds them to its polish."""

import math

import numpy as np

from ...motion.numeric.fitting import Samples, fit
from ...motion.numeric.quaternions import REVERSE, multiply
from ...motion.numeric.vectors import Array, normalize
from ...motion.tolerances import KEY_GAP, SPECK
from ..transaction import Transaction
from . import curves, keys
from .ledger import Ledger
from .polish import Polish, combined, is_quaternion, merged_frames, no_offset, sample_frames
from .touches import Touch, Touches

_TOLERANCE = 1e-4  # How far the keys of an offset may stray from the edit: a tenth of a millimeter.
_FINE = 1e-3  # The tolerance for a small edit, as a fraction of its size.
_EVALUATION_ERROR = 5e-7  # The relative error of a value that Blender has evaluated in 32 bits.
_NOISE = 1e-6  # An edit that is smaller than this is none.


def absorb(polish: Polish, touches: Touches, ledger: Ledger, is_generated: bool, is_led: bool) -> None:
    """Adds the edits to a polish. A generated object has no action of the user's to take its scale keys.

    A bake that `is_led` was slid along with the one that decides its timing, so the slide is that one's.
    """
    if touches.slide and (polish or not is_led):
        _slide(polish, touches.slide)
        polish.slide += 0 if is_led else touches.slide
    for path in dict.fromkeys(path for path, _ in touches.changed):
        if path == "scale":
            _absorb_lifespan(polish, touches, ledger.paths[path]["window"])
        if path != "scale" or is_generated:
            _absorb_keys(polish, path, touches, ledger)
    for channel, curve in touches.reshaped():
        polish.shaping.pop(channel, None)
        if curves.shaping_digest(curve):
            polish.shaping[channel] = curve
        polish.unsaved.add(channel)
        polish.is_stored = False


def _slide(polish: Polish, slide: float) -> None:
    polish.offsets = {channel: keys.shifted(run, slide) for channel, run in polish.offsets.items()}
    polish.ends = {path: end + slide for path, end in polish.ends.items()}
    polish.unsaved.update(polish.offsets)
    polish.is_stored = False


def _lifespan(scale: Array) -> tuple[float, float]:
    """Returns the frames on which a bake's keys for a scale show an object, and hide it again."""
    frames, values = scale["co"].T.tolist()
    hides = (scale["type"] == keys.GENERATED) & (np.abs(values) <= 2 * SPECK)
    last = np.flatnonzero(scale["type"] == keys.GENERATED)[-1:]
    appears = frames[1] if len(frames) > 1 and hides[0] else -math.inf
    return appears, frames[last[0]] if hides[last].any() and last[0] else math.inf


def _absorb_lifespan(polish: Polish, touches: Touches, window: tuple[float, float]) -> None:
    """Takes the keys that were moved to make an object appear or vanish at another time."""
    before, after, _ = next(touch for (path, _), touch in touches.changed.items() if path == "scale")
    moves = zip(_lifespan(before), _lifespan(after), window, strict=True)
    appears, vanishes = (new - old if math.isfinite(old + edge) else 0.0 for old, new, edge in moves)
    if max(abs(appears), abs(vanishes)) > KEY_GAP:
        polish.lifespan_shift = polish.lifespan_shift[0] + appears, polish.lifespan_shift[1] + vanishes
        polish.is_stored = False


def _absorb_keys(polish: Polish, path: str, touches: Touches, ledger: Ledger) -> None:
    written = touches.written[path]
    intact = (keys.shifted(written.channel(index), touches.slide) for index in range(written.width))
    channels = [touches.changed.get((path, index)) or Touch(run, run) for index, run in enumerate(intact)]
    start, end = channels[0].before["co"][[0, -1], 0].tolist()
    if "end" in ledger.paths[path]:
        end = ledger.paths[path]["end"] + touches.slide
    frames = _frames(polish, path, channels, start)
    with Transaction(trial=True) as transaction:
        evaluate = curves.evaluator(transaction)
        before = np.column_stack([evaluate(touch.before, frames.clip(start)) for touch in channels])
        after = np.column_stack([evaluate(touch.after, frames.clip(start)) for touch in channels])
    noise = _NOISE + _EVALUATION_ERROR * float(np.abs(after).max())
    if is_quaternion(path):
        edit = multiply(normalize(before) * REVERSE, normalize(after))
    elif path == "scale":
        is_shown = np.minimum(np.abs(before), np.abs(after)).max(axis=1, keepdims=True) > 2 * SPECK
        edit = np.where(is_shown, after - before, 0)
        end = math.inf
    else:
        edit = after - before
    zero = no_offset(path, written.width)
    if np.abs(edit - zero).max() <= 2 * noise:
        return
    mode = ledger.paths[path].get("mode", ledger.rotation_mode)
    if not polish.fits(path, mode):
        polish.replaces_offsets = True
        polish.offsets = {channel: run for channel, run in polish.offsets.items() if channel[0] != path}
    # New keys after the motion's end replace whatever was meant for a longer motion.
    follows_through = np.ptp(edit[frames >= min(end, frames[-1]) - KEY_GAP], axis=0).max() > 2 * noise
    if follows_through or path not in polish.ends:
        polish.replaces_offsets |= bool(polish.changes_within(path, end, polish.ends.get(path, math.inf)))
        earlier = polish.played(path, written.width, frames, end)
        polish.ends[path] = min(end, float(frames[-1]))
    else:
        earlier = polish.at(path, written.width, frames)
        polish.ends[path] = max(min(end, float(frames[-1])), polish.ends[path])
    offsets = combined(path, earlier, edit)
    tolerance = max(min(_FINE * float(np.abs(offsets - zero).max()), _TOLERANCE), 2 * noise)
    knots = merged_frames(polish.knots(path), _new_frames(channels, start))
    runs = _as_keys(Samples(frames, offsets, tolerance, knots=knots.tolist()))
    for index, run in enumerate(runs):
        polish.offsets.pop((path, index), None)
        if np.abs(offsets[:, index] - zero[index]).max() > 2 * noise:
            polish.offsets[path, index] = run
        polish.unsaved.add((path, index))
    if "rotation_" in path:
        polish.modes[path] = mode
    polish.is_stored = False


def _frames(polish: Polish, path: str, channels: list[Touch], start: float) -> Array:
    """Returns the frames on which an edit is measured: every key, and each whole frame between."""
    keyed = sample_frames(*(run for touch in channels for run in (touch.before, touch.after)))
    frames = merged_frames(np.array([start]), keyed[keyed > start])
    frames = merged_frames(frames, sample_frames(*polish.runs(path)))
    return merged_frames(frames, np.arange(math.ceil(frames[0]), frames[-1]))


def _new_frames(channels: list[Touch], start: float) -> Array:
    """Returns the frames after the start on which the user has added keys, or to which they moved some."""
    keyed = np.unique(np.concatenate([touch.after["co"][:, 0] for touch in channels])).astype(float)
    baked = channels[0].before["co"][:, 0].astype(float)
    return np.setdiff1d(merged_frames(baked, keyed[keyed > start]), baked)


def _as_keys(samples: Samples) -> list[Array]:
    """Returns the keys for each channel of some offsets."""
    (bezier,) = fit([samples])
    runs = [keys.curved(bezier, index) for index in range(samples.values.shape[1])]
    for run in runs:
        run["type"][np.isin(bezier.frames, samples.knots)] = keys.KEYFRAME
    return runs
