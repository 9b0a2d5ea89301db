"""Read and write rows by their columns' names, so that no code depends on a table's order."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import repeat
from operator import itemgetter
from typing import Any, TypeVar

import orjson
from sqlalchemy import (
    ARRAY,
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    Row,
    Select,
    Table,
    Text,
    any_,
    bindparam,
    func,
    select,
)

from panelscore.store.bulk_insert import insert_rows

Entity = TypeVar("Entity", bound=tuple[Any, ...])


def pick(rows: Sequence[Any], names: tuple[str, ...]) -> Iterable[tuple[Any, ...]]:
    """Return two or more fields of each row. The rows are all mappings or all named tuples."""
    if not rows:
        return ()
    is_mapping = isinstance(rows[0], Mapping)
    return map(itemgetter(*names) if is_mapping else _getter(rows[0]._fields, names), rows)


def read_as(entity: type[Entity], rows: Iterable[Any]) -> list[Entity]:
    """Turn a query's rows into named tuples. Columns that the entity lacks are left out."""
    return list(map(tuple.__new__, repeat(entity), pick(list(rows), entity._fields)))  # type: ignore[attr-defined]


def insert_named(connection: Connection, table: Table, rows: Sequence[Any]) -> None:
    """Insert rows in bulk. Each has a field for every column of the table."""
    if rows:
        names = tuple(table.columns.keys())
        is_in_order = getattr(rows[0], "_fields", None) == names
        insert_rows(connection, table, rows if is_in_order else list(pick(rows, names)))


def chunks(values: Iterable[Any], size: int = 5000) -> list[list[Any]]:
    """Split values into lists that are short enough for one IN clause."""
    listed = list(values)
    return [listed[at : at + size] for at in range(0, len(listed), size)]


def among(
    connection: Connection, column: Column[Any], values: Iterable[Any]
) -> ColumnElement[bool]:
    """Match any number of values, which are sent as one parameter. None matches nothing."""
    given = set(values) - {None}
    # A submission's results are numbered in a row, and a range is far quicker than a long list.
    if given and column.type.python_type is int and max(given) - min(given) < len(given):
        return column.between(min(given), max(given))
    return _among(
        connection.dialect.name, column, bindparam(None, _as_parameter(connection, given))
    )


def rows_with(
    connection: Connection, column: Column[Any], values: Iterable[Any]
) -> Sequence[Row[Any]]:
    """Return the rows of a column's table that have one of these values in it."""
    if not (given := set(values) - {None}):
        return []
    query = _rows_with(connection.dialect.name, column)
    return connection.execute(query, {"given": _as_parameter(connection, given)}).all()


def _as_parameter(connection: Connection, values: set[Any]) -> Any:
    listed = sorted(values)
    return orjson.dumps(listed).decode() if connection.dialect.name == "sqlite" else listed


def _among(dialect: str, column: Column[Any], given: Any) -> ColumnElement[bool]:
    if dialect == "sqlite":
        return column.in_(select(func.json_each(given).table_valued("value").c.value))
    return column == any_(given.cast(ARRAY(BigInteger if column.type.python_type is int else Text)))


@lru_cache  # building a query takes longer than running it
def _rows_with(dialect: str, column: Column[Any]) -> Select[Any]:
    return column.table.select().where(_among(dialect, column, bindparam("given")))


@lru_cache
def _getter(fields: tuple[str, ...], names: tuple[str, ...]) -> Callable[[Any], Any]:
    return itemgetter(*map(fields.index, names))
