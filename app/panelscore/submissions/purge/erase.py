"""Erase a subject's ids, values and files, and leave everyone else's results as they were.

The purge's audit event lists each result that it blanked, and the new digest of everything that it
rewrote. The results' seals stay the same, so neither a real nor a forged purge can hide an edited
score.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from panelscore.audit.actor import Actor
from panelscore.audit.trail import last_of, record
from panelscore.errors import BadInput, NotFound
from panelscore.registry.events import checked_reason
from panelscore.store import pieces
from panelscore.store.database import Database
from panelscore.store.rows import among, read_as, rows_with
from panelscore.subjects import records
from panelscore.subjects.identifiers import folded
from panelscore.subjects.records import SubjectRow
from panelscore.subjects.removal import remove
from panelscore.submissions import events, tables
from panelscore.submissions.purge import cohorts, finishing, mentions, other_inputs, rewriting
from panelscore.submissions.purge.cohorts import Holder
from panelscore.submissions.purge.mentions import Mentions
from panelscore.submissions.purge.reach import reach_of
from panelscore.submissions.purge.redaction import Redactor
from panelscore.submissions.purge.rewriting import NewInput
from panelscore.submissions.storage import moves, read, seals
from panelscore.submissions.storage.entities import ResultRow, SubmissionRow
from panelscore.submissions.storage.state_changes import stop_waiting
from panelscore.submissions.tables import results

# Other features add functions here that erase their own rows about the purged results.
erasers: list[Callable[[Connection, Sequence[ResultRow]], None]] = []

_BLANK = results.update().where(results.c.id == bindparam("key"))


class Purge(NamedTuple):
    results: int
    submissions: list[int]
    spared: list[int]
    deleted_cohorts: list[int]
    still_held_in: list[str]
    similar_subjects: list[str]
    finished: bool

    @property
    def remarks(self) -> str:
        """Say which cohorts were deleted, and what the purge has not erased."""
        said = "".join(f" Cohort {number} is deleted." for number in self.deleted_cohorts)
        said += _still_held(self.still_held_in)
        if self.similar_subjects:
            said += f" Kept, as other people with a similar id: {'; '.join(self.similar_subjects)}."
        return said + ("" if self.finished else f" {finishing.UNFINISHED}")


def _still_held(labels: Sequence[str]) -> str:
    return f" Still held in: {'; '.join(labels)}." if labels else ""


def holders_of(connection: Connection, subject_id: str, issuer: str | None = None) -> list[Holder]:
    """Find the cohorts with this id, or with any id of a subject who has it."""
    ids = {subject_id}
    people = (row.person for row in records.named(connection, subject_id, issuer))
    for subject in records.subjects_by_id(connection, people).values():
        own = (result for result, _ in reach_of(connection, subject).erased)
        ids |= {name for r in own for name in (r.sample_id, r.subject_id, r.order_id) if name}
    return [holder for find in cohorts.finders for holder in find(connection, ids)]


def purge(
    database: Database,
    actor: Actor,
    subject_id: str,
    reason: str,
    delete_cohorts: Collection[int] = (),
    keep_cohorts: Collection[int] = (),
    issuer: str | None = None,
) -> Purge:
    reason = checked_reason(reason)
    with database.read() as connection:
        held = holders_of(connection, subject_id, issuer)
        try:
            subject = records.the_subject(connection, subject_id, issuer)
        except NotFound as refusal:
            where = _still_held([holder.label for holder in held])
            raise NotFound(
                refusal.message + where + " Delete that under Studies." * bool(held)
            ) from None
        deleted, kept = cohorts.decided(held, delete_cohorts, keep_cohorts)
        erasing = [result for result, _ in reach_of(connection, subject).erased]
        own, searched = _redactors(connection, subject, erasing)
        found = mentions.find(connection, searched, Mentions())
        basis = _basis(connection, erasing, own)
        rewritten = _new_inputs(connection, erasing, own, {})
    parts = (part for each in rewritten.values() for part in each.blobs.parts.values())
    with pieces.write(database, parts) as connection:
        subject = records.the_subject(connection, subject_id, issuer)
        reach = reach_of(connection, subject)
        erasing = [result for result, _ in reach.erased]
        own, elsewhere = _redactors(connection, subject, erasing)
        if own.typed(reason) != reason:
            raise BadInput("The reason stays in the audit trail, so it must not hold the ids.")
        is_same_search = set(elsewhere.names) == set(searched.names)
        found = mentions.find(connection, elsewhere, found if is_same_search else Mentions())
        is_current = _basis(connection, erasing, own) == basis
        rewritten = _new_inputs(connection, erasing, own, rewritten if is_current else {})
        for erase in erasers:
            erase(connection, erasing)
        for holder in deleted:
            holder.delete(connection, actor, holder.id)
        details = {
            "reason": reason,
            **_erase(connection, erasing, own, elsewhere, found, rewritten),
        }
        _remove_records(connection, subject, erasing)
        if kept:
            details["kept_cohorts"] = [holder.id for holder in kept]
        # Waiting uploads are only copies, and any of them may hold the subject, so all go.
        connection.execute(tables.uploads.delete())
        record(connection, events.PURGED, actor, events.target(erasing[0].submission_id), details)
        similar = [row.label for row in records.alike(connection, subject_id)]
    in_trail = [f"the reason of audit event {key}, which cannot be changed" for key in found.events]
    finished = finishing.finish(database)
    with database.read() as connection:
        keys = other_inputs.holding(connection, elsewhere.names)
    in_inputs = [f"the input of submission {key}, which is other people's" for key in keys]
    return Purge(
        results=len(erasing),
        submissions=sorted({result.submission_id for result in erasing}),
        spared=[result.id for result, _ in reach.spared],
        deleted_cohorts=[holder.id for holder in deleted],
        still_held_in=[*(holder.label for holder in kept), *in_inputs, *sorted(in_trail)],
        similar_subjects=similar,
        finished=finished,
    )


def _redactors(
    connection: Connection, subject: SubjectRow, erasing: Sequence[ResultRow]
) -> tuple[Redactor, Redactor]:
    """Return two redactors: one for the subject's own submissions, and one for all others.

    An id that another person's result also has is erased only where it means this subject.
    """
    erased = {result.id for result in erasing}
    family = {each.id for each in _family(connection, erasing)}
    own, anywhere, samples = {subject.identifier}, set(), set()
    for column in results.c["sample_id", "subject_id", "order_id"]:
        holders = (r for r in erasing if r.subject_ref or column.name != "subject_id")
        ids = {getattr(result, column.name) for result in holders} - {None}
        query = select(results.c.id, results.c.submission_id, column)
        rows = connection.execute(query.where(among(connection, column, ids)))
        others = [(key, name) for number, key, name in rows if number not in erased]
        unshared = ids - {name for key, name in others if key in family}
        own |= unshared
        anywhere |= ids - {name for _, name in others}
        samples |= unshared if column.name == "sample_id" else set()
    namesakes = records.alike(connection, subject.identifier)
    theirs = {folded(row.identifier) for row in namesakes if row.person != subject.id}
    own |= {subject.name} if subject.name else set()
    return Redactor(own, samples), Redactor(name for name in anywhere if folded(name) not in theirs)


def _basis(connection: Connection, erasing: Sequence[ResultRow], own: Redactor) -> object:
    """Return what the rewritten inputs depend on, to tell if it changed before the write began."""
    return last_of(connection, *events.REWRITING), erasing, set(own.names), own.samples


def _new_inputs(
    connection: Connection,
    erasing: Sequence[ResultRow],
    own: Redactor,
    made: Mapping[int, NewInput],
) -> dict[int, NewInput]:
    erased = {result.id for result in erasing}
    return {
        each.id: made.get(each.id) or rewriting.without_subject(connection, each, erased, own)
        for each in _family(connection, erasing)
    }


def _erase(
    connection: Connection,
    erasing: Sequence[ResultRow],
    own: Redactor,
    elsewhere: Redactor,
    found: Mentions,
    rewritten: Mapping[int, NewInput],
) -> dict[str, Any]:
    """Blank the results and rewrite all that names them. Return the details for the audit event."""
    # A correction to this subject that still awaits release goes, and the tube stays whose it was.
    moves.call_off(connection, erasing)
    stop_waiting(connection, (result.id for result in erasing))
    connection.execute(_BLANK, [{"key": r.id, **r.erased()._asdict()} for r in erasing])
    family, erased = _family(connection, erasing), {result.id for result in erasing}
    others = read.submissions_by_id(connection, found.submissions - {s.id for s in family}).values()
    for key, new in rewritten.items():
        rewriting.replace_input(connection, key, new.blobs)
    digests = [[key, new.digest] for key, new in rewritten.items()]
    digests += [[s.id, rewriting.without_mentions(connection, s, elsewhere)] for s in others]
    flags = [pair for each in family for pair in rewriting.reword_flags(connection, each, own)]
    flags += [
        pair for each in others for pair in rewriting.reword_flags(connection, each, elsewhere)
    ]
    decided = rewriting.decisions_on(connection, family)
    reasons = rewriting.reword_reasons(connection, decided, erased, own)
    reasons += rewriting.reword_reasons(connection, found.decisions - decided, erased, elsewhere)
    return {"erased": seals.spans(erased), "inputs": digests, "flags": flags, "reasons": reasons}


def _remove_records(
    connection: Connection, subject: SubjectRow, erased: Sequence[ResultRow]
) -> None:
    """Delete the subject, and any other record that only the erased results referred to."""

    def unused(column: Any) -> set[int]:
        keys = {getattr(result, column.name) for result in erased} - {None}
        return keys - set(connection.scalars(select(column).where(among(connection, column, keys))))

    remove(connection, unused(results.c.subject_ref) | {subject.id}, unused(results.c.specimen_ref))


def _family(connection: Connection, own: Sequence[ResultRow]) -> list[SubmissionRow]:
    """Return the submissions that brought these results, with all their revisions.

    The QC report of each names every sample, so each must be rewritten.
    """
    owners = read.submissions_by_id(connection, (result.submission_id for result in own)).values()
    originals = {submission.revises or submission.id for submission in owners}
    keys = tables.submissions.c["id", "revises"]
    rows = [row for column in keys for row in rows_with(connection, column, originals)]
    return sorted(read_as(SubmissionRow, rows))
