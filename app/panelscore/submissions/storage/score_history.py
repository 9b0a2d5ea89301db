"""Subjects' earlier scores, for the delta check.

They can be very many, so they are read before the write begins. The write then reads again only
the subjects whose results have changed meanwhile.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, tzinfo
from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection, or_, select

from panelscore.accounts import lab
from panelscore.audit.trail import last_of
from panelscore.panels.dates import readings
from panelscore.store.rows import among, chunks
from panelscore.submissions import events
from panelscore.submissions.storage.entities import OTHER_BIRTH_DATE, ResultState
from panelscore.submissions.storage.numbering import last_numbers
from panelscore.submissions.storage.read import in_state
from panelscore.submissions.tables import changes, results, submissions

_SUBJECTS_IN_QUERY = 250
_HAS_OTHER_BIRTH_DATE = results.c.flags.contains(f'"{OTHER_BIRTH_DATE}"', autoescape=True)
_COUNTED = (
    select(
        *results.c["subject_ref", "collected_at", "id", "specimen_ref", "score"],
        *submissions.c["version_id", "received_at"],
    )
    .join(submissions, submissions.c.id == results.c.submission_id)
    .where(results.c.specimen_ref.is_not(None), results.c.score.is_not(None))
    .where(or_(results.c.flags.is_(None), ~_HAS_OTHER_BIRTH_DATE))
    .where(~in_state(ResultState.WITHDRAWN))
)


class DatedScore(NamedTuple):
    moment: datetime
    result_id: int
    specimen: int
    score: float


def collected(written: str | None, zone: tzinfo) -> datetime | None:
    """Return when a sample was collected, if that is known to the day."""
    try:
        (text,) = set(readings(written or "").values())
        moment = datetime.fromisoformat(text)
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


class ScoreHistory:
    """The scores that stand, by subject and then by model version."""

    def __init__(self) -> None:
        self._zone: tzinfo = UTC
        self._collected = cache(collected)  # many samples share their date
        self._scores: dict[int, dict[int, list[DatedScore]]] = {}
        self._last_rewrite = self._last_number = 0

    def of(self, subject: int, version_id: int) -> list[DatedScore]:
        return self._scores[subject].get(version_id, [])

    def moment_of(self, collected_at: str | None, received_at: datetime) -> datetime:
        return self._collected(collected_at, self._zone) or received_at

    def load(
        self, connection: Connection, subjects: Iterable[int], besides: Collection[int | None] = ()
    ) -> None:
        """Bring these subjects up to date, ignoring what became of the results in `besides`."""
        last_rewrite, zone = last_of(connection, *events.REWRITING), lab.current(connection).zone
        if (last_rewrite, zone) != (self._last_rewrite, self._zone):
            self._scores.clear()
        for subject in self._changed(connection, besides) if self._scores else ():
            self._scores.pop(subject, None)
        self._zone, self._last_rewrite = zone, last_rewrite
        self._last_number = last_numbers(connection)[1]
        for some in chunks(set(subjects) - self._scores.keys(), _SUBJECTS_IN_QUERY):
            self._read(connection, some)

    def _changed(self, connection: Connection, besides: Collection[int | None]) -> set[int]:
        own = select(results.c.id, results.c.subject_ref)
        decided = own.join(changes, changes.c.result_id == results.c.id)
        query = own.where(results.c.id > self._last_number).union_all(
            decided.where(changes.c.id > self._last_number)
        )
        return {subject for key, subject in connection.execute(query) if key not in besides}

    def _read(self, connection: Connection, subjects: Collection[int]) -> None:
        self._scores |= {subject: defaultdict(list) for subject in subjects}
        query = _COUNTED.where(among(connection, results.c.subject_ref, subjects))
        for subject, written, *own, version_id, received_at in connection.execute(query):
            moment = self.moment_of(written, received_at)
            self._scores[subject][version_id].append(DatedScore(moment, *own))
