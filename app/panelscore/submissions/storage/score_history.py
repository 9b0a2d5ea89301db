"""Subjects' earlier scores, for the delta check.

They can be very many, so they are read before the write begins. The write then reads again only
the subjects whose results have changed meanwhile.
"""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime, tzinfo
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, or_, select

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
_IS_SUBJECTS_OWN = or_(results.c.flags.is_(None), ~_HAS_OTHER_BIRTH_DATE)
_original = submissions.alias()
_RUNS = (
    select(
        *results.c["id", "specimen_ref", "collected_at"],
        _original.c.received_at,  # a correction or a rescore arrived when its original did
        _IS_SUBJECTS_OWN & ~in_state(ResultState.WITHDRAWN),  # whether the run counts
        results.c.subject_ref,
        submissions.c.version_id,
        results.c.score,
    )
    .join(submissions, submissions.c.id == results.c.submission_id)
    .join(_original, _original.c.id == func.coalesce(submissions.c.revises, submissions.c.id))
    .where(results.c.specimen_ref.is_not(None))
)


class DatedScore(NamedTuple):
    """These sort by model version, and then by when their tubes were collected."""

    version_id: int
    moment: datetime
    specimen: int
    result_id: int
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
    """The scores that stand, by subject, and the moment by which each of their tubes is placed."""

    def __init__(self) -> None:
        self._zone: tzinfo = UTC
        self._collected = cache(collected)  # many samples share their date
        self._scores: dict[int, list[DatedScore]] = {}
        self._tubes: dict[int, datetime] = {}
        self._last_rewrite = self._last_number = 0

    def of(self, subject: int) -> list[DatedScore]:
        return self._scores[subject]

    def moment_of(self, specimen: int, collected_at: str | None, arrived: datetime) -> datetime:
        """Return a run's collection date, or else its tube's, or else its tube's first arrival."""
        if stated := self._collected(collected_at, self._zone):
            self._tubes[specimen] = stated
        return self._tubes.setdefault(specimen, arrived)

    def load(
        self, connection: Connection, subjects: Iterable[int], besides: Collection[int | None] = ()
    ) -> None:
        """Bring these subjects up to date, ignoring what became of the results in `besides`."""
        last_rewrite, zone = last_of(connection, *events.REWRITING), lab.current(connection).zone
        if (last_rewrite, zone) != (self._last_rewrite, self._zone):
            self._scores, self._tubes = {}, {}
        for subject in self._changed(connection, besides) if self._scores else ():
            self._scores.pop(subject, None)
        self._zone, self._last_rewrite = zone, last_rewrite
        self._last_number = last_numbers(connection)[1]
        for some in chunks(set(subjects) - self._scores.keys(), _SUBJECTS_IN_QUERY):
            self._read(connection, some)

    def _changed(self, connection: Connection, besides: Collection[int | None]) -> set[int]:
        added = select(results.c.subject_ref).where(results.c.id > self._last_number)
        decided = (
            select(results.c.subject_ref)
            .join(changes, changes.c.result_id == results.c.id)
            .where(changes.c.id > self._last_number)
            .where(~among(connection, changes.c.result_id, besides))
        )
        return set(connection.scalars(added.union(decided)))

    def _read(self, connection: Connection, subjects: Collection[int]) -> None:
        query = _RUNS.where(among(connection, results.c.subject_ref, subjects))
        runs: list[Any] = sorted(connection.execute(query))
        # The tubes are placed afresh, and first, since a later run may date an earlier one.
        for _, specimen, *_ in runs:
            self._tubes.pop(specimen, None)
        for _, specimen, collected_at, arrived, counts, *_ in runs:
            self.moment_of(specimen, collected_at if counts else None, arrived)
        self._scores |= {subject: [] for subject in subjects}
        for key, specimen, collected_at, _, counts, subject, version_id, score in runs:
            if counts and score is not None:
                moment = self._collected(collected_at, self._zone) or self._tubes[specimen]
                self._scores[subject].append(DatedScore(version_id, moment, specimen, key, score))
        for subject in subjects:
            self._scores[subject].sort()
