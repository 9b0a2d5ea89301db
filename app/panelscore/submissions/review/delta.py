"""The delta check: flag a score that is far from the same subject's previous one."""

import math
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
from panelscore.submissions.storage import read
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
    revised = filter(None, (stored.submission.revises for stored in checked))
    originals = read.submissions_by_id(connection, revised)
    own: dict[int, list[DatedScore]] = defaultdict(list)
    limit_of = {}  # by the new result's id
    for stored in checked:
        owner = stored.submission
        arrived = (originals[owner.revises] if owner.revises else owner).received_at
        for result in stored.results:
            subject, tube, score = result.subject_ref or 0, result.specimen_ref, result.score
            if subject in seen and tube and score is not None and not has_other_birth_date(result):
                moment = history.moment_of(tube, result.collected_at, arrived)
                own[subject].append(DatedScore(owner.version_id, moment, tube, result.id, score))
                limit_of[result.id] = limits[owner.model]
    flags: dict[int, SampleFlag] = {}
    for subject, scores in own.items():
        earlier = [old for old in history.of(subject) if old.result_id not in replaced]
        flags.update(_flags(sorted(earlier + scores), limit_of))
    return [replace(s, results=[_flagged(r, flags.get(r.id)) for r in s.results]) for s in new]


def _flags(
    in_order: Sequence[DatedScore], limits: dict[int, float]
) -> Iterator[tuple[int, SampleFlag]]:
    """Flag each new score that is far from its version's latest earlier score of another tube."""
    previous = None
    for before, run in pairwise(in_order):
        if before.version_id != run.version_id:
            previous = None
        elif before.specimen != run.specimen:
            previous = before
        if not (previous and (limit := limits.get(run.result_id))):
            continue
        change = run.score - previous.score
        if abs(change) > limit and not math.isclose(abs(change), limit):
            message = (
                f"The score has {'risen' if change > 0 else 'fallen'} by {abs(change):.3f} since "
                f"this subject's previous sample (result {previous.result_id}). The lab's limit is "
                f"{limit:g}."
            )
            yield run.result_id, SampleFlag("delta", message)


def _flagged(result: ResultRow, flag: SampleFlag | None) -> ResultRow:
    return result._replace(flags=with_flag(result.flags, flag)) if flag else result
