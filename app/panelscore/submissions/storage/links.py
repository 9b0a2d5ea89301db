"""Tie new results to their subjects and specimens."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, repeat
from typing import Any

from sqlalchemy import Connection

from panelscore.scoring.guards.flags import SampleFlag
from panelscore.subjects import demographics
from panelscore.subjects.identifiers import names_someone
from panelscore.subjects.linking import Linker
from panelscore.submissions.intake.drafts import Draft
from panelscore.submissions.storage.entities import (
    OTHER_BIRTH_DATE,
    has_other_birth_date,
    with_flag,
)

Link = tuple[int | None, int | None]  # a subject and a specimen

_OTHER_BIRTH_DATE = SampleFlag(
    OTHER_BIRTH_DATE,
    "This sample came with another date of birth than is on record for its subject id, so it may "
    "be another person's. Correct its subject. If the date on record is wrong, correct that on the "
    "subject's page and send the sample again.",
)


def link(connection: Connection, drafts: Sequence[Draft], first: int) -> list[dict[str, Any]]:
    """Return each draft's columns that refer to subjects and specimens. Ids start at `first`."""
    linked = [draft for draft in drafts if not _keeps_links(draft)]
    linker = Linker(
        connection,
        chain.from_iterable(draft.columns["sample_id"] for draft in linked),
        chain.from_iterable(draft.columns.get("subject_id", ()) for draft in linked),
    )
    columns: list[dict[str, Any]] = []
    stated: dict[int, tuple[int, demographics.Demographics]] = {}
    contradicting: set[int] = set()
    starts = list(accumulate((draft.submission.samples for draft in drafts[:-1]), initial=first))
    for draft, start in zip(drafts, starts, strict=True):
        subjects, specimens = zip(*_links(linker, draft, start), strict=True)
        columns.append({"subject_ref": subjects, "specimen_ref": specimens})
        for row, old in enumerate(draft.revision.replaced if draft.revision else ()):
            if has_other_birth_date(old) and subjects[row] == old.subject_ref:
                contradicting.add(start + row)
        if not draft.submission.practice:
            people = enumerate(zip(subjects, draft.intake.demographics, strict=False), start)
            stated |= {at: (subject, own) for at, (subject, own) in people if subject and any(own)}
    contradicting |= demographics.note(connection, stated, linker.new_subjects)
    linker.save(connection)
    if contradicting:
        for draft, start, own in zip(drafts, starts, columns, strict=True):
            own["flags"] = [
                with_flag(flags, _OTHER_BIRTH_DATE) if at in contradicting else flags
                for at, flags in enumerate(draft.columns["flags"], start)
            ]
    return columns


def _keeps_links(draft: Draft) -> bool:
    """Return whether the results keep the subjects and specimens of those that they replace."""
    if not draft.revision or draft.revision.changes_subject:
        return False
    columns = draft.columns
    rows = zip(
        draft.revision.replaced,
        columns["sample_id"],
        columns["status"],
        columns.get("subject_id") or repeat(None),
        strict=False,
    )
    return all(
        old.sample_id == sample_id
        and (old.specimen_ref or status == "control")
        and (old.subject_ref or not subject_id)
        for old, sample_id, status, subject_id in rows
    )


def _links(linker: Linker, draft: Draft, first: int) -> Iterator[Link]:
    columns, revision, is_practice = draft.columns, draft.revision, draft.submission.practice
    rows = zip(
        range(first, first + draft.submission.samples),
        columns["sample_id"],
        columns["status"],
        columns.get("subject_id") or repeat(None),
        columns.get("subject_issuer") or repeat(None),
        revision.replaced if revision else repeat(None),
        strict=False,
    )
    is_reassigned = bool(revision and revision.changes_subject)
    for number, sample_id, status, subject_id, issuer, old in rows:
        subject = old.subject_ref if old and not is_reassigned else None
        if subject is None and subject_id and names_someone(subject_id):
            subject = linker.subject(number, sample_id, subject_id, (issuer or "").strip())
        if is_practice or status == "control":
            yield subject, None
        elif not (old and old.specimen_ref and old.sample_id == sample_id):
            yield subject, linker.specimen(number, sample_id, subject)
        elif subject == old.subject_ref:
            yield subject, old.specimen_ref
        else:
            yield subject, linker.specimen_of_exactly(number, sample_id, subject)
