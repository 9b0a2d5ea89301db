from datetime import timedelta

import psycopg
import pytest
from sqlalchemy import Boolean, Column, Double, LargeBinary, MetaData, Table, Text, exc, select

from panelscore.errors import BadInput
from panelscore.store.bulk_insert import insert_rows
from panelscore.store.rows import among
from panelscore.store.schema import Id, Timestamp, now
from tests.support.databases import on_both_databases

pytestmark = on_both_databases

notes = Table(
    "notes",
    MetaData(),
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("kind", Text),
    Column("content", LargeBinary),
    Column("is_read", Boolean),
    Column("share", Double),
    Column("at", Timestamp),
    Column("due_at", Timestamp),
    Column("never", Text),
)


@pytest.fixture(autouse=True)
def _table(database):
    with database.write() as connection:
        notes.create(connection)


def note(number, kind="a\tb\\N\n'µ'"):
    """Its moments differ, one column is empty at first, and one is always empty."""
    moment = now() + timedelta(seconds=number)
    return (
        number,
        kind,
        b"\0\xff",
        False,
        number / 3,
        moment,
        None if number % 2 else moment,
        None,
    )


def stored(database):
    with database.read() as connection:
        return connection.execute(notes.select().order_by(notes.c.id)).all()


@pytest.mark.parametrize("count", [1, 2, 100, 101, 250])
def test_rows_come_back_as_they_were_given(database, count):
    rows = [note(number) for number in range(1, count + 1)]
    with database.write() as connection:
        insert_rows(connection, notes, rows)
    assert stored(database) == rows


def test_a_column_that_only_starts_and_ends_alike_keeps_each_value(database):
    rows = [note(*pair) for pair in enumerate(["note", "other", "note"], 1)]
    with database.write() as connection:
        insert_rows(connection, notes, rows)
    assert stored(database) == rows


def test_rows_that_are_all_alike_are_refused_and_not_dropped(database):
    refusal = exc.IntegrityError, psycopg.IntegrityError
    with pytest.raises(refusal), database.write() as connection:
        insert_rows(connection, notes, [note(1)] * 2)


@pytest.mark.parametrize(
    ("last", "error"),
    [
        (note(50, "\ud800"), BadInput),
        ((2**70, *note(50)[1:]), BadInput),
        (note(1), (exc.IntegrityError, psycopg.IntegrityError)),
    ],
)
def test_a_row_that_fails_takes_all_the_others_with_it(database, last, error):
    with pytest.raises(error), database.write() as connection:
        insert_rows(connection, notes, [*map(note, range(1, 50)), last])
    assert stored(database) == []


def test_ids_in_a_row_and_ids_with_gaps_each_match_only_themselves(database):
    with database.write() as connection:
        insert_rows(connection, notes, [note(number) for number in range(1, 7)])
        for ids in ([], [None], [3], [2, 3, 4], [4, None, 2, 3, 3], [2, 4], [2, 2, 4], [1, 2, 6]):
            found = connection.scalars(select(notes.c.id).where(among(connection, notes.c.id, ids)))
            assert set(found) == set(ids) - {None}
