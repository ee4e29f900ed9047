"""The text in which a grid mover's moves are typed, such as `R3 U2 . L`."""

import re
from collections.abc import Iterable
from itertools import groupby

from ..errors import PlaybakeError

Cell = tuple[int, int]
DIRECTIONS: tuple[Cell, ...] = (1, 0), (-1, 0), (0, 1), (0, -1)
WAIT: Cell = 0, 0
STEPS = dict(zip("RLUD.", (*DIRECTIONS, WAIT), strict=True))
_CONTEXT = 12  # Characters that a message shows on either side of a wrong one.
_TOKEN = re.compile(r"[\s,]+|([RLUDrlud.])\s*(?:0*([0-9]{1,9}))?")
_FRACTION = re.compile(r"[RLUDrlud.]\s*([0-9]+[.,][0-9]+)")


def neighbor(cell: Cell, direction: Cell) -> Cell:
    return cell[0] + direction[0], cell[1] + direction[1]


def parse(text: str) -> tuple[tuple[Cell, int], ...]:
    """Returns each step, and how many times it is taken."""
    runs = []
    position = 0
    while position < len(text):
        if not (token := _TOKEN.match(text, position)):
            shown = f"{text[:position][-_CONTEXT:]}[{text[position]}]{text[position + 1 :][:_CONTEXT]}"
            raise PlaybakeError(
                f"has {text[position]!r} at character {position + 1} of its Moves, in {shown!r}: "
                "write R, L, U, D or a dot, each with an optional count of up to 9 digits after it"
            )
        if fraction := _FRACTION.match(text, position):
            raise PlaybakeError(
                f"has the count {fraction[1]} at character {fraction.start(1) + 1} of its Moves: "
                "write a whole number of cells, or put a space before a wait"
            )
        if token[1]:
            runs.append((STEPS[token[1].upper()], int(token[2] or 1)))
        position = token.end()
    return tuple(runs)


def spell(letters: Iterable[str]) -> str:
    """Returns the text for a letter each turn, with repeats as counts."""
    runs = ((letter, len(list(run))) for letter, run in groupby(letters))
    return " ".join(f"{letter}{count if count > 1 else ''}" for letter, count in runs)
