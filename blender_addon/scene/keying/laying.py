"""Turns one overlay into the keys of its curves, with the user's own keys cut into its window."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from ...motion.numeric.vectors import Array
from ..animation import keys, written
from ..animation.actions import Channel
from ..animation.curves import copy_shaping, shaping_digest
from ..animation.ledger import Entry
from .overlay import Overlay

Write = Callable[[list[Any]], None]
"""Writes keys to a curve for each column of an overlay."""


def lay(overlay: Overlay, rest: list[float] | None, originals: Mapping[Channel, Any]) -> tuple[Entry, Write]:
    """Returns one property's entry in the ledger, and a function that writes its curves."""
    width = overlay.values.shape[1]
    bezier = overlay.bezier
    user_curves = [originals.get((overlay.path, index)) for index in range(width)]
    cuts = [curve if curve and keys.can_cut(curve, overlay.window) else None for curve in user_curves]
    write: Write
    is_shaped = overlay.polish and overlay.polish.shaping
    if any(user_curves) or not overlay.is_uniform or (bezier and (overlay.user_rows.stop > 1 or is_shaped)):
        columns = [_column(overlay, index, cut) for index, cut in enumerate(cuts)]
        counts = list(map(len, columns))
        write = partial(_write_each, columns)
    elif bezier:
        counts = [len(bezier.frames)] * width
        write = partial(keys.fill_curved, bezier=bezier)
    else:
        counts = [len(overlay.frames)] * width
        write = partial(
            keys.fill, frames=overlay.frames, values=overlay.values, interpolation=overlay.interpolation
        )
    entry: Entry = {
        "rest": rest,
        "window": overlay.window,
        "interpolation": keys.BEZIER if bezier else overlay.interpolation,
        "counts": counts,
        "cut": [index for index, cut in enumerate(cuts) if cut],
        "launch": overlay.values[overlay.user_rows.stop - 1].tolist() if overlay.launches else None,
    }
    if overlay.polish is None:
        return entry, write
    entry["written"] = _record(overlay)
    if overlay.lift is not None:
        entry["lift"] = overlay.lift.tolist()
    if overlay.end is not None:
        entry["end"] = overlay.end
    shaping = [overlay.polish.shaping.get((overlay.path, index)) for index in range(width)]
    if not any(shaping):
        return entry, write
    entry["shaping"] = [shaping_digest(curve) if curve else 0 for curve in shaping]
    return entry, partial(_write_shaped, write, shaping)


def _column(overlay: Overlay, index: int, cut: Any) -> Array:
    """Returns the keys of one curve. `cut` is the user's curve, if that replaces the samples of it."""
    rows = overlay.user_rows
    laid = keys.generated(overlay.frames, overlay.values[:, index], overlay.interpolation)
    laid["interpolation"][list(overlay.linear_rows)] = keys.LINEAR
    early = laid[: rows.stop]
    if cut:
        kept = keys.cut(keys.read(cut), overlay.window, overlay.interpolation)
        if overlay.lift is not None:
            kept[-1:] = keys.shifted(kept[-1:], value=overlay.lift[index])
        early = np.concatenate([laid[: rows.start], kept])
    elif not overlay.path.startswith("hide_"):
        early["interpolation"][rows][:-1] = keys.LINEAR
    if overlay.bezier:
        model = overlay.polish and overlay.polish.shaping.get((overlay.path, index))
        joined = keys.joined(early, keys.curved(overlay.bezier, index))
        if model and model.extrapolation == "LINEAR" and len(laid) > 1:
            # Bézier keys extrapolate along their outer handles, and dense ones along their outer segments.
            for row, name, neighbor in (0, "handle_left", 1), (-1, "handle_right", -2):
                joined[name][row] = joined["co"][row] + laid["co"][row] - laid["co"][neighbor]
        return joined
    return np.concatenate([early, laid[rows.stop :]])


def _record(overlay: Overlay) -> str:
    if bezier := overlay.bezier:
        return written.pack(bezier.frames, bezier.values, bezier.left, bezier.right)
    rows = slice(None) if overlay.path == "scale" else overlay.baked_rows
    return written.pack(overlay.frames[rows], overlay.values[rows])


def _write_each(columns: list[Array], curves: list[Any]) -> None:
    for curve, column in zip(curves, columns, strict=True):
        keys.write(curve, column)


def _write_shaped(write: Write, shaping: list[Any], curves: list[Any]) -> None:
    """Writes keys, and gives each curve the modifiers and extrapolation of the one beside it in `shaping`."""
    write(curves)
    for curve, model in zip(curves, shaping, strict=True):
        copy_shaping(model, curve)
