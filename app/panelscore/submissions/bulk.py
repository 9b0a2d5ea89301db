"""Statements over many rows, handed to the driver with no work for each row."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Table, func, select

from panelscore.submissions.tables import changes, results, submissions

_MOST_PARAMETERS = 5000
_LAST = select(
    *(select(func.max(table.c.id)).scalar_subquery() for table in (submissions, results, changes))
)


def insert_rows(connection: Connection, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
    """Each row has every column, in the table's order, as a type that the driver knows."""
    if not rows:
        return
    # SQLite's driver takes longer over a None than over a value, so empty columns are left out.
    columns = zip(table.columns.keys(), zip(*rows, strict=True), strict=True)
    given = {
        name: cells
        for name, cells in columns
        if cells[0] is not None or cells.count(None) < len(rows)
    }
    statement = _insert(table.name, tuple(given), connection.dialect.name)
    connection.exec_driver_sql(statement, list(zip(*given.values(), strict=True)))


@lru_cache
def _insert(table: str, columns: tuple[str, ...], dialect: str) -> str:
    names = ", ".join(f'"{name}"' for name in columns)
    places = ", ".join(["?" if dialect == "sqlite" else "%s"] * len(columns))
    return f"INSERT INTO {table} ({names}) VALUES ({places})"


def last_numbers(connection: Connection) -> tuple[int, int]:
    """The last submission's id, and the last of the ids that results and changes share."""
    submission, result, change = connection.execute(_LAST).one()
    return submission or 0, max(result or 0, change or 0)


def chunks(values: Iterable[Any]) -> list[list[Any]]:
    """Few enough at a time for one IN clause."""
    listed = list(values)
    return [listed[at : at + _MOST_PARAMETERS] for at in range(0, len(listed), _MOST_PARAMETERS)]
