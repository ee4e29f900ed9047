"""Where the viewport's labels go."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

_CLUSTER = 12  # Gaps, within which equal labels are one: about a label's width.


def arrange(
    labels: Iterable[tuple[Sequence[float], str]], size: Callable[[str], Sequence[float]], gap: float
) -> list[tuple[float, float, str]]:
    """Where to write labels whose points are given in pixels, so that none overlap.

    Equal ones that are close together become one with a count, and one that has no room is left out.
    """
    clusters: dict[str, list[list[float]]] = defaultdict(list)
    for (x, y), text in labels:
        near = next(
            (c for c in clusters[text] if abs(c[0] - x) < _CLUSTER * gap and abs(c[1] - y) < _CLUSTER * gap),
            None,
        )
        if near:
            near[2] += 1
        else:
            clusters[text].append([x, y, 1])
    placed, boxes = [], list[tuple[float, ...]]()
    for text, (x, y, count) in ((text, cluster) for text, each in clusters.items() for cluster in each):
        text = f"{text} (\N{MULTIPLICATION SIGN}{count})" if count > 1 else text
        width, height = size(text)
        left, bottom, right, top = x + gap, y + gap, x + 2 * gap + width, y + 2 * gap + height
        if not any(left < r and l < right and bottom < t and b < top for l, b, r, t in boxes):  # noqa: E741
            boxes.append((left, bottom, right, top))
            placed.append((left, bottom, text))
    return placed
