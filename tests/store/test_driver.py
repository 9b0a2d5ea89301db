import sqlite3
from datetime import timedelta

import pytest
from sqlalchemy import exc

from panelscore.errors import BadInput
from panelscore.store.driver import insert_rows
from panelscore.store.schema import now
from panelscore.store.tables import jobs
from tests.support.databases import on_both_databases

pytestmark = on_both_databases


def job(number, kind="note"):
    """Its moments differ, one column is empty at first, and one is always empty."""
    moment = now() + timedelta(seconds=number)
    due_at = None if number % 2 else moment
    return (number, kind, "{}", "queued", due_at, 0, number / 3, "", moment, None, None)


@pytest.mark.parametrize("count", [1, 32, 33, 100])
def test_rows_come_back_as_they_were_given(database, count):
    rows = [job(number) for number in range(1, count + 1)]
    with database.transaction() as connection:
        insert_rows(connection, jobs, rows)
    with database.read() as connection:
        found = connection.execute(jobs.select().order_by(jobs.c.id)).all()
    assert found == [(*row[:2], {}, *row[3:]) for row in rows]


def test_a_column_that_only_starts_and_ends_alike_keeps_each_value(database):
    kinds = ["note", "other", "note"]
    with database.transaction() as connection:
        insert_rows(connection, jobs, [job(*pair) for pair in enumerate(kinds, 1)])
        assert [row.kind for row in connection.execute(jobs.select().order_by(jobs.c.id))] == kinds


@pytest.mark.parametrize(
    ("last", "error"),
    [(job(50, "\ud800"), BadInput), (job(1), (sqlite3.IntegrityError, exc.IntegrityError))],
)
def test_a_row_that_fails_takes_all_the_others_with_it(database, last, error):
    with pytest.raises(error), database.transaction() as connection:
        insert_rows(connection, jobs, [*map(job, range(1, 50)), last])
    with database.read() as connection:
        assert connection.execute(jobs.select()).all() == []
