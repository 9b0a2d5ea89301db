"""The statements of every submission, without SQLAlchemy's work for each statement and cell."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from sqlalchemy import Connection, Dialect, Table

from panelscore.store.engines import SQLITE_ERRORS, explain_sqlite
from panelscore.store.schema import Timestamp

Row = tuple[Any, ...]

# SQLite's driver gives up the interpreter's lock for each statement, and must then queue for it
# behind the event loop.
_ROWS_IN_STATEMENT = 32


def execute(connection: Connection, statement: str, parameters: Row = ()) -> Sequence[Any]:
    """Plain SQL in an open transaction. The parameters are marked as the driver expects."""
    if connection.dialect.name != "sqlite":
        result = connection.exec_driver_sql(statement, parameters)
        return result.all() if result.returns_rows else []
    try:
        return connection.connection.cursor().execute(statement, parameters).fetchall()
    except SQLITE_ERRORS as error:
        if refusal := explain_sqlite(error):
            raise refusal from error
        raise


def insert_rows(connection: Connection, table: Table, rows: Sequence[Row]) -> None:
    """Each row has every column, in the table's order: a moment, or what the driver knows."""
    if not rows:
        return
    layout = _layout(table, connection.dialect)
    # SQLite's driver takes longer over a None than over a value, so empty columns are left out.
    given = {
        name: map(convert, cells) if convert else cells
        for (name, convert), cells in zip(layout, zip(*rows, strict=True), strict=True)
        if cells[0] is not None or cells.count(None) < len(rows)
    }
    names, filled = tuple(given), zip(*given.values(), strict=True)
    if connection.dialect.name != "sqlite":
        connection.exec_driver_sql(_insert(table.name, names, "%s", 1), list(filled))
        return
    while cells := tuple(chain.from_iterable(islice(filled, _ROWS_IN_STATEMENT))):
        execute(connection, _insert(table.name, names, "?", len(cells) // len(names)), cells)


@lru_cache
def _layout(table: Table, dialect: Dialect) -> list[tuple[str, Callable[[Any], Any] | None]]:
    """Each column's name, and its conversion. Rows stored together share their moment."""
    convert = Timestamp().dialect_impl(dialect).bind_processor(dialect)
    moment = convert and lru_cache(maxsize=1)(convert)
    return [(c.name, moment if isinstance(c.type, Timestamp) else None) for c in table.columns]


@lru_cache(maxsize=1024)
def _insert(table: str, columns: tuple[str, ...], mark: str, count: int) -> str:
    names = ", ".join(f'"{name}"' for name in columns)
    row = f"({', '.join([mark] * len(columns))})"
    return f"INSERT INTO {table} ({names}) VALUES {', '.join([row] * count)}"
