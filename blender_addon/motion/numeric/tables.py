"""Named tuples of arrays, as tables with a row for each of many things."""

from typing import Any, TypeVar

from .vectors import Array

Table = TypeVar("Table", bound=tuple[Any, ...])


def take(table: Table, rows: Array) -> Table:
    """A copy of some rows, given by their indices. A column may be a table itself."""
    return type(table)(
        *(take(each, rows) if isinstance(each, tuple) else each.take(rows, 0) for each in table)
    )


def put(table: Table, rows: Array, part: Table) -> None:
    """Writes over some rows."""
    for column, values in zip(table, part, strict=True):
        if isinstance(column, tuple):
            put(column, rows, values)
        else:
            column[rows] = values
