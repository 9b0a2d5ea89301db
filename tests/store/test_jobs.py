from datetime import timedelta

import pytest

from panelscore.store import jobs
from panelscore.store.schema import now
from tests.support.databases import on_both_databases

pytestmark = on_both_databases
HOUR = timedelta(hours=1)


@pytest.fixture
def connection(database):
    with database.write() as connection:
        yield connection


def test_jobs_are_claimed_once_each_in_order_and_only_by_their_kind(connection):
    jobs.enqueue(connection, "webhook", [{}])
    ids = jobs.enqueue(connection, "study", [{"n": 1}, {"n": 2}])
    first, second, none = (jobs.claim(connection, ["study"], HOUR) for _ in range(3))
    assert ([first.id, second.id], second.payload, none) == (ids, {"n": 2}, None)


def test_a_job_whose_lease_ran_out_goes_to_another_worker_and_fences_off_the_first(connection):
    jobs.enqueue(connection, "study", [{}])
    silent = jobs.claim(connection, ["study"], -HOUR)
    successor = jobs.claim(connection, ["study"], HOUR)
    assert not jobs.renew(connection, silent, HOUR)
    assert not jobs.finish(connection, silent)
    assert jobs.finish(connection, successor)
    assert jobs.get(connection, silent.id).state == "done"
    assert not jobs.cancel(connection, silent.id)


def test_a_failed_job_waits_for_its_retry_time(connection):
    jobs.enqueue(connection, "webhook", [{}])
    jobs.fail(connection, jobs.claim(connection, ["webhook"], HOUR), "Down", retry_at=now())
    again = jobs.claim(connection, ["webhook"], HOUR)
    assert again.attempts == 2
    jobs.fail(connection, again, "Still down", retry_at=now() + HOUR)
    assert jobs.claim(connection, ["webhook"], HOUR) is None


def test_a_worker_learns_of_a_cancellation_when_it_reports_progress(connection):
    jobs.enqueue(connection, "study", [{}])
    job = jobs.claim(connection, ["study"], HOUR)
    assert jobs.renew(connection, job, HOUR, 0.4, "Fold 2 of 5")
    assert jobs.cancel(connection, job.id)
    assert not jobs.renew(connection, job, HOUR, 0.6)
    ended = jobs.get(connection, job.id)
    assert (ended.state, ended.progress) == ("cancelled", 0.4)
