"""Treats a named tuple of arrays as a table, with a row for each of many things."""

from typing import Any, TypeVar

import numpy as np

from .vectors import Array

Table = TypeVar("Table", bound=tuple[Any, ...])


def take(table: Table, rows: Array) -> Table:
    """Returns a copy of the rows with the given indices. A column may itself be a table."""
    columns = [take(column, rows) if isinstance(column, tuple) else column.take(rows, 0) for column in table]
    return type(table)(*columns)


def take_or_all(table: Table, rows: Array) -> Table:
    """Returns the given rows, which must be distinct and in order.

    The result is a copy, unless there are as many `rows` as the table has: then it is the table itself.
    So whether writing to the result changes the table depends on the row count. Treat it as read-only.
    """
    return table if len(rows) == _row_count(table) else take(table, rows)


def merged(table: Table, rows: Array, part: Table) -> Table:
    """Returns the table with `rows`, distinct and in order, replaced. If that is all rows, returns `part`."""
    if len(rows) == _row_count(table):
        return part
    whole = take(table, np.arange(_row_count(table)))
    put(whole, rows, part)
    return whole


def put(table: Table, rows: Array, part: Table) -> None:
    """Overwrites the given rows in place."""
    for column, values in zip(table, part, strict=True):
        if isinstance(column, tuple):
            put(column, rows, values)
        else:
            column[rows] = values


def _row_count(table: tuple[Any, ...]) -> int:
    return _row_count(table[0]) if isinstance(table[0], tuple) else len(table[0])
