"""Writes events to a file, for sound design and game engines."""

import csv
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .motion.errors import PlaybakeError
from .results import Event

_LENGTH_DIGITS, _FRAME_DIGITS = 5, 4  # Two more than a contact is right to.
_COLUMNS = [
    "kind",
    "frame",
    "object",
    "other",
    *(f"{v}_{axis}" for v in ("point", "normal") for axis in "xyz"),
    "reason",
]


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in {".json", ".csv"}:
        raise PlaybakeError(f"Cannot tell the format of {path.name or path}: end its name in .json or .csv")


def write_events(events: Iterable[Event], path: Path) -> None:
    check_suffix(path)
    rows = [_fields(event) for event in events]
    is_json = path.suffix.lower() == ".json"
    try:
        # Excel reads a CSV as UTF-8 only after a byte order mark, which JSON must not have.
        with path.open("w", encoding="utf-8" if is_json else "utf-8-sig", newline="") as file:
            if is_json:
                json.dump(rows, file, indent=1, ensure_ascii=False)
            else:
                csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows([_COLUMNS, *map(_cells, rows)])
    except OSError as error:
        raise PlaybakeError(f"Cannot write {path}: {error.strerror}") from None


def _fields(event: Event) -> dict[str, Any]:
    point, normal = (
        None if v is None else (v.round(_LENGTH_DIGITS) + 0.0).tolist() for v in (event.point, event.normal)
    )
    return {
        "kind": event.kind,
        "frame": round(event.frame, _FRAME_DIGITS),
        "object": event.object,
        "other": event.other,
        "point": point,
        "normal": normal,
        "reason": event.reason,
    }


def _cells(fields: dict[str, Any]) -> list[Any]:
    """An apostrophe guards text that a spreadsheet would run, and text that begins with one."""
    cells: list[Any] = []
    for name, value in fields.items():
        cells += (value or [None] * 3) if name in {"point", "normal"} else [value]
    return [
        f"'{c}" if isinstance(c, str) and (c[:1].isspace() or c.startswith(tuple("=+-@'"))) else c
        for c in cells
    ]
