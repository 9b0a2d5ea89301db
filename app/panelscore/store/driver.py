"""The statements of every submission, without SQLAlchemy's work for each statement and cell."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple, NoReturn

from sqlalchemy import Connection, Dialect, Table

from panelscore.store.engines import explain
from panelscore.store.schema import Timestamp

Row = tuple[Any, ...]

# SQLite's driver gives up the interpreter's lock for each statement, and must then queue for it
# behind the event loop.
_ROWS_IN_STATEMENT = 32


class _Field(NamedTuple):
    name: str  # in quotes
    kind: str
    convert: Callable[[Any], Any] | None


def execute(connection: Connection, statement: str, parameters: Row = ()) -> Sequence[Any]:
    """Plain SQL in an open transaction. The parameters are marked as the driver expects."""
    if connection.dialect.name != "sqlite":
        result = connection.exec_driver_sql(statement, parameters)
        return result.all() if result.returns_rows else []
    try:
        return connection.connection.cursor().execute(statement, parameters).fetchall()
    except Exception as error:
        _raise_explained(error, connection)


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
    """Each row has every column, in the table's order: a moment, or a plain value of its type."""
    if rows:
        layout = zip(_layout(table, connection.dialect), zip(*rows, strict=True), strict=True)
        (_insert if connection.dialect.name == "sqlite" else _copy)(connection, table, layout)


def _insert(connection: Connection, table: Table, columns: Iterable[tuple[_Field, Row]]) -> None:
    """Binding is most of the work, so a column of one value is bound once, or left out if empty."""
    shared: dict[str, Any] = {}
    varying: dict[str, Iterable[Any]] = {}
    for (name, _, convert), cells in columns:
        first = cells[0]
        is_same = first is cells[-1] and cells.count(first) == len(cells)
        if is_same and first is None:
            continue
        if is_same and len(cells) > 1 and varying:  # one column must give the number of rows
            shared[name] = convert(first) if convert else first
        else:
            varying[name] = map(convert, cells) if convert else cells
    names, rows = (*shared, *varying), zip(*varying.values(), strict=True)
    while cells := tuple(chain.from_iterable(islice(rows, _ROWS_IN_STATEMENT))):
        statement = _statement(table.name, names, len(shared), len(cells) // len(varying))
        execute(connection, statement, (*shared.values(), *cells))


def _copy(connection: Connection, table: Table, columns: Iterable[tuple[_Field, Row]]) -> None:
    given = {
        field: map(field.convert, cells) if field.convert else cells for field, cells in columns
    }
    statement = f"COPY {table.name} ({', '.join(field.name for field in given)}) FROM STDIN BINARY"
    try:
        with connection.connection.cursor().copy(statement) as copy:
            copy.set_types([field.kind for field in given])
            for row in zip(*given.values(), strict=True):
                copy.write_row(row)
    except Exception as error:
        _raise_explained(error, connection)


def _raise_explained(error: Exception, connection: Connection) -> NoReturn:
    if refusal := explain(error, connection.dialect):
        raise refusal from error
    raise error


@lru_cache
def _layout(table: Table, dialect: Dialect) -> list[_Field]:
    """Rows stored together share their moment, so its conversion is remembered."""
    convert = Timestamp().dialect_impl(dialect).bind_processor(dialect)
    moment = convert and lru_cache(maxsize=1)(convert)
    return [
        _Field(
            f'"{column.name}"',
            column.type.compile(dialect).lower().partition(" collate")[0],
            moment if isinstance(column.type, Timestamp) else None,
        )
        for column in table.columns
    ]


@lru_cache(maxsize=1024)
def _statement(table: str, columns: tuple[str, ...], shared: int, count: int) -> str:
    """The first `shared` columns have one parameter for all rows."""
    row = f"({', '.join('?' * (len(columns) - shared))})"
    source = f"VALUES {', '.join([row] * count)}"
    if shared:
        source = f"SELECT {'?, ' * shared}* FROM ({source})"
    return f"INSERT INTO {table} ({', '.join(columns)}) {source}"
