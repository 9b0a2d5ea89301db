"""Answer a retried request with its first answer, and store nothing new."""

from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row

from panelscore.audit.actor import SYSTEM
from panelscore.errors import BadInput
from panelscore.store.database import Database
from panelscore.submissions.intake.drafts import Retry
from panelscore.submissions.storage.entities import ResultState, Stored
from panelscore.submissions.storage.read import load
from panelscore.submissions.storage.state_changes import history_of
from panelscore.submissions.tables import submissions


def is_key_taken(database: Database, retry: Retry) -> bool:
    with database.read() as connection:
        return _with_key(connection, retry) is not None


def first_answer(database: Database, retry: Retry | None) -> Stored | None:
    """Find the stored submission that a retry repeats, even if it would now be refused."""
    if retry is None:
        return None
    with database.read() as connection:
        first = _with_key(connection, retry)
        if first is None:
            return None
        if first.request_sha256 != retry.request:
            raise BadInput(
                f"This {retry.called} was used for submission {first.id}, with other content. A "
                "retry must be the same. Anything else needs a new one.",
                code="idempotency_key_reused",
            )
        return _as_first_answered(connection, load(connection, SYSTEM, first.id))


def _with_key(connection: Connection, retry: Retry) -> Row[Any] | None:
    query = submissions.select().where(submissions.c.retry_key == retry.key)
    return connection.execute(query).first()


def _as_first_answered(connection: Connection, stored: Stored) -> Stored:
    """Put each result back in the state that it had before anyone reviewed it."""
    history = history_of(connection, (result.id for result in stored.results))
    states = [
        next(
            (c.state for c in history[result.id] if c.actor == SYSTEM.ref),
            ResultState.PRELIMINARY.value,
        )
        for result in stored.results
    ]
    return replace(stored, states=states, is_replay=True)
