"""Named tuples of arrays, as tables with a row for each of many things."""

from typing import Any, TypeVar

import numpy as np

from .vectors import Array

Table = TypeVar("Table", bound=tuple[Any, ...])


def take(table: Table, rows: Array) -> Table:
    """A copy of some rows, given by their indices. A column may be a table itself."""
    return type(table)(
        *(take(each, rows) if isinstance(each, tuple) else each.take(rows, 0) for each in table)
    )


def take_or_all(table: Table, rows: Array) -> Table:
    """The same for `rows` in order, but all of them are the table itself, so it must not be changed."""
    return table if len(rows) == len(table[0]) else take(table, rows)


def merged(table: Table, rows: Array, part: Table) -> Table:
    """A new table, in which some `rows` in order are replaced."""
    if len(rows) == len(table[0]):
        return part
    put(whole := take(table, np.arange(len(table[0]))), rows, part)
    return whole


def put(table: Table, rows: Array, part: Table) -> None:
    """Writes over some rows."""
    for column, values in zip(table, part, strict=True):
        if isinstance(column, tuple):
            put(column, rows, values)
        else:
            column[rows] = values
