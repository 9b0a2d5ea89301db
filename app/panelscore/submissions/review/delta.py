"""The delta check: flag a score that is far from the same subject's previous one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from sqlalchemy import Connection

from panelscore.scoring.guards.flags import SampleFlag
from panelscore.store.database import Database
from panelscore.store.rows import read_as, rows_with
from panelscore.subjects import settings
from panelscore.subjects.identifiers import likenesses
from panelscore.subjects.records import SubjectRow
from panelscore.subjects.tables import subjects
from panelscore.submissions.intake.drafts import Draft
from panelscore.submissions.storage.entities import (
    ResultRow,
    Stored,
    has_other_birth_date,
    with_flag,
)
from panelscore.submissions.storage.score_history import DatedScore, ScoreHistory

_FEW_SUBJECTS = 20  # whose scores are read quickly enough within the write


def read_ahead(database: Database, drafts: Sequence[Draft]) -> ScoreHistory:
    """Read the earlier scores of everyone whom the drafts may name, before the write begins."""
    history = ScoreHistory()
    named = {name for draft in drafts for name in draft.columns.get("subject_id", ()) if name}
    if len(named) > _FEW_SUBJECTS:
        with database.read() as connection:
            limits = settings.current(connection).delta_limits
            if any(draft.submission.model in limits for draft in drafts):
                alike = rows_with(connection, subjects.c.likeness, likenesses(list(named)))
                history.load(connection, (row.person for row in read_as(SubjectRow, alike)))
    return history


def with_delta_flags(
    connection: Connection, new: list[Stored], history: ScoreHistory
) -> list[Stored]:
    """Flag results that are not yet stored, for the models that the lab has given a limit."""
    # A subject's number is the id of their first result. So if it is lower than this result's id,
    # the subject has an earlier result.
    seen = {
        result.subject_ref
        for stored in new
        for result in stored.results
        if result.subject_ref and result.subject_ref < result.id
    }
    if not seen:
        return new
    limits = settings.current(connection).delta_limits
    if not (checked := [stored for stored in new if stored.submission.model in limits]):
        return new
    replaced = {result.supersedes for stored in new for result in stored.results}
    history.load(connection, seen, replaced)
    series: dict[tuple[int, int, float], list[DatedScore]] = defaultdict(list)
    for stored in checked:
        owner = stored.submission
        for result in stored.results:
            subject, specimen, score = result.subject_ref, result.specimen_ref, result.score
            is_own = not has_other_birth_date(result)
            if subject and subject in seen and specimen and score is not None and is_own:
                moment = history.moment_of(result.collected_at, owner.received_at)
                dated = DatedScore(moment, result.id, specimen, score)
                series[subject, owner.version_id, limits[owner.model]].append(dated)
    flags: dict[int, SampleFlag] = {}
    for (subject, version_id, limit), own in series.items():
        earlier = [old for old in history.of(subject, version_id) if old.result_id not in replaced]
        flags.update(_flags(sorted(earlier + own), own[0].result_id, limit))
    return [replace(s, results=[_flagged(r, flags.get(r.id)) for r in s.results]) for s in new]


def _flags(
    in_order: Sequence[DatedScore], first_new: int, limit: float
) -> Iterator[tuple[int, SampleFlag]]:
    """Flag each new score that is far from the latest earlier score of another tube."""
    previous = None
    for before, own in pairwise(in_order):
        if before.specimen != own.specimen:
            previous = before
        if own.result_id < first_new or not previous:
            continue
        if abs(change := own.score - previous.score) > limit:
            message = (
                f"The score has {'risen' if change > 0 else 'fallen'} by {abs(change):.3f} since "
                f"this subject's previous sample (result {previous.result_id}). The lab's limit is "
                f"{limit:g}."
            )
            yield own.result_id, SampleFlag("delta", message)


def _flagged(result: ResultRow, flag: SampleFlag | None) -> ResultRow:
    return result._replace(flags=with_flag(result.flags, flag)) if flag else result
