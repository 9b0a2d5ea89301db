"""The statements of every submission, without SQLAlchemy's work for each statement and cell."""

from collections.abc import Callable, Iterable, Sequence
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


def begin(connection: Connection, statement: str) -> None:
    """Run a transaction's first statement, on a new connection if the server has restarted."""
    connection.begin()
    try:
        execute(connection, statement)
    except Exception:
        if not connection.invalidated:
            raise
        connection.rollback()
        execute(connection, statement)


def insert_rows(connection: Connection, table: Table, rows: Sequence[Row]) -> None:
    """Each row has every column, in the table's order: a moment, or what the driver knows."""
    if not rows:
        return
    is_sqlite = connection.dialect.name == "sqlite"
    layout = zip(_layout(table, connection.dialect), zip(*rows, strict=True), strict=True)
    # Binding is most of the work, so a column of one value is bound once, or left out if empty.
    shared: dict[str, Any] = {}
    varying: dict[str, Iterable[Any]] = {}
    for (name, convert), cells in layout:
        first = cells[0]
        is_same = first is cells[-1] and cells.count(first) == len(cells)
        if is_same and first is None:
            continue
        if is_same and is_sqlite and len(rows) > 1:
            shared[name] = convert(first) if convert else first
        else:
            varying[name] = map(convert, cells) if convert else cells
    names, filled = (*shared, *varying), zip(*varying.values(), strict=True)
    if not is_sqlite:
        connection.exec_driver_sql(_insert(table.name, names, "%s", 0, 1), list(filled))
        return
    while cells := tuple(chain.from_iterable(islice(filled, _ROWS_IN_STATEMENT))):
        statement = _insert(table.name, names, "?", len(shared), len(cells) // len(varying))
        execute(connection, statement, (*shared.values(), *cells))


@lru_cache
def _layout(table: Table, dialect: Dialect) -> list[tuple[str, Callable[[Any], Any] | None]]:
    """Each column's name, and its conversion. Rows stored together share their moment."""
    convert = Timestamp().dialect_impl(dialect).bind_processor(dialect)
    moment = convert and lru_cache(maxsize=1)(convert)
    return [(c.name, moment if isinstance(c.type, Timestamp) else None) for c in table.columns]


@lru_cache(maxsize=1024)
def _insert(table: str, columns: tuple[str, ...], mark: str, shared: int, count: int) -> str:
    """The first `shared` columns have one parameter for all rows."""
    names = ", ".join(f'"{name}"' for name in columns)
    row = f"({', '.join([mark] * (len(columns) - shared))})"
    source = f"VALUES {', '.join([row] * count)}"
    if shared:
        source = f"SELECT {f'{mark}, ' * shared}* FROM ({source})"
    return f"INSERT INTO {table} ({names}) {source}"
