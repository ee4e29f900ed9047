"""Draws hits in full while they are few, and as dots once they would bury what they strike."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ... import wording
from ...motion.numeric.vectors import Array
from .ink import Ink, Label

_FEW = 12  # The most hits on one object that are each drawn in full.
_DOT = 0.02  # Of the span of the hits: the length of a dot's stroke.


class Hit(NamedTuple):
    other: str
    frame: float
    point: Array
    lines: dict[Ink, list[Array]]
    """Its normal, and the body's outline there."""


def drawn(hits: Iterable[Hit]) -> tuple[list[dict[Ink, list[Array]]], list[Label]]:
    """Returns the lines and the labels of the hits that are shown together."""
    by_other = defaultdict(list)
    for hit in hits:
        by_other[hit.other].append(hit)
    lines, labels = [], []
    for other, each in by_other.items():
        if len(each) <= _FEW:
            lines += [hit.lines for hit in each]
            labels += [Label(hit.point, f"{wording.frame(hit.frame)}: {other}", Ink.CONTACT) for hit in each]
            continue
        points, frames = np.array([hit.point for hit in each]), sorted(round(hit.frame) for hit in each)
        reach = _DOT / 2 * np.ptp(points, axis=0).max()
        lines.append({Ink.CONTACT: [np.stack([points - reach, points + reach], axis=1)]})
        span = " to ".join(map(str, dict.fromkeys((frames[0], frames[-1]))))
        labels.append(
            Label(points[points[:, 2].argmax()], f"{span}: {len(each)} hits on {other}", Ink.CONTACT)
        )
    return lines, labels
