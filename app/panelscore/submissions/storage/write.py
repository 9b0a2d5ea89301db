"""Store drafts as rows and audit events, in the caller's transaction."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import repeat
from typing import Any

from sqlalchemy import Connection, Table, bindparam, select

from panelscore.audit.trail import AuditEntry, record_many
from panelscore.store import pieces
from panelscore.store.database import Database
from panelscore.store.rows import insert_named
from panelscore.store.schema import now
from panelscore.submissions import events
from panelscore.submissions.intake.drafts import Draft, rows_of
from panelscore.submissions.review import by_rule
from panelscore.submissions.review.delta import with_delta_flags
from panelscore.submissions.review.reruns import Runs, latest_runs
from panelscore.submissions.storage import seals
from panelscore.submissions.storage.entities import ResultState, Stored
from panelscore.submissions.storage.links import link
from panelscore.submissions.storage.numbering import last_numbers
from panelscore.submissions.storage.score_history import ScoreHistory
from panelscore.submissions.storage.state_changes import PART
from panelscore.submissions.tables import (
    batch_controls,
    files,
    inputs,
    panel_parts,
    results,
    submissions,
)

_TAKEN = select(submissions.c.retry_key).where(submissions.c.retry_key.in_(bindparam("keys")))


def write_for(database: Database, drafts: Sequence[Draft]) -> AbstractContextManager[Connection]:
    """Write the drafts' large files ahead, then begin the transaction that stores the drafts."""
    contents = [file.content for draft in drafts for file in draft.intake.files]
    contents += [part for draft in drafts for part in draft.blobs.parts.values()]
    return pieces.write(database, contents)


def store_many(
    connection: Connection, drafts: list[Draft], history: ScoreHistory
) -> list[Stored | None]:
    """Store the drafts. A retry of a submission that is already stored gives None."""
    fresh = _not_retries(connection, drafts)
    stored = with_delta_flags(connection, _numbered(connection, fresh), history) if fresh else []
    if stored:
        _insert(connection, fresh, stored)
    outcomes = {
        draft: _release_clean(connection, each) for draft, each in zip(fresh, stored, strict=True)
    }
    return [outcomes.get(draft) for draft in drafts]


def _not_retries(connection: Connection, drafts: list[Draft]) -> list[Draft]:
    keys = [draft.submission.retry_key for draft in drafts]
    if not any(keys):
        return drafts
    taken = set(connection.scalars(_TAKEN, {"keys": list(filter(None, keys))}))
    fresh = []
    for draft, own in zip(drafts, keys, strict=True):
        if own is None or own not in taken:
            fresh.append(draft)
            taken.add(own)
    return fresh


def _numbered(connection: Connection, drafts: Sequence[Draft]) -> list[Stored]:
    submission_id, number = last_numbers(connection)
    moment = now()
    counted = (draft for draft in drafts if not draft.submission.practice)
    runs = latest_runs(connection, [(d.submission.model, _new_sample_ids(d)) for d in counted])
    stored = []
    for draft, references in zip(drafts, link(connection, drafts, number + 1), strict=True):
        submission_id += 1
        submission = draft.submission._replace(
            id=submission_id, received_at=moment, first_result=number + 1
        )
        ids = range(number + 1, submission.last_result + 1)
        number = submission.last_result
        placed = {
            "id": ids,
            "submission_id": repeat(submission_id),
            "practice": repeat(submission.practice),
            "model": repeat(submission.model),
            "rerun_of": repeat(None) if submission.practice else _reruns(draft, ids, runs),
        }
        rows = rows_of(draft.columns | placed | references)
        states = [ResultState.PRELIMINARY.value] * len(rows)
        stored.append(Stored(submission, draft.intake.deployed, rows, states, saved=draft.saved))
    return stored


def _new_sample_ids(draft: Draft) -> Sequence[str]:
    """Leave out the ids that a revision keeps, since their earlier runs are already known."""
    if not draft.revision:
        return draft.columns["sample_id"]
    pairs = zip(draft.columns["sample_id"], draft.revision.replaced, strict=True)
    return [sample_id for sample_id, old in pairs if sample_id != old.sample_id]


def _reruns(draft: Draft, ids: range, runs: Runs) -> list[int | None]:
    """Return the id of each sample's previous result, and add the new results to `runs`."""
    latest, columns = runs[draft.submission.model], draft.columns
    earlier: list[int | None] = []
    for own, sample_id, status in zip(ids, columns["sample_id"], columns["status"], strict=True):
        earlier.append(None if status == "control" else latest.get(sample_id))
        latest[sample_id] = own
    for row, replaced in enumerate(draft.revision.replaced if draft.revision else ()):
        if replaced.sample_id == columns["sample_id"][row]:
            earlier[row] = replaced.rerun_of
    return earlier


def _insert(connection: Connection, drafts: Sequence[Draft], stored: Sequence[Stored]) -> None:
    rows: dict[Table, list[Any]] = defaultdict(list)
    entries = []
    for draft, each in zip(drafts, stored, strict=True):
        submission = each.submission
        sealed = seals.seal(each.results)
        own = {"submission_id": submission.id}
        rows[submissions].append(submission)
        rows[inputs].append(own | draft.blobs._asdict() | {"seals": sealed})
        rows[panel_parts] += part_rows(connection, submission.id, draft.blobs.parts)
        for batch in draft.control_batches:
            rows[batch_controls].append(own | {"model": submission.model, "batch_id": batch})
        for position, file in enumerate(draft.intake.files):
            content = pieces.stored(connection, file.content)
            rows[files].append(own | {"position": position, "name": file.name, "content": content})
        rows[results] += each.results
        details = {
            "model": submission.model,
            "version": submission.version,
            "results": [[submission.first_result, submission.last_result]],
            "input": draft.input_digest,
        }
        target, covers = events.target(submission.id), seals.submission_digest(submission, sealed)
        entries.append(AuditEntry(draft.event, draft.intake.actor, target, details, covers))
    for table, new in rows.items():
        insert_named(connection, table, new)
    record_many(connection, entries)
    counted = (each.submission for each in stored if not each.submission.practice)
    scored = [
        events.ChangeEvent("scored", s.id, range(s.first_result, s.last_result + 1))
        for s in counted
    ]
    events.announce(connection, scored)


def part_rows(
    connection: Connection, submission_id: int, parts: dict[int, bytes]
) -> list[dict[str, Any]]:
    return [
        {
            "submission_id": submission_id,
            "first_row": at,
            "content": pieces.stored(connection, part),
        }
        for at, part in parts.items()
    ]


def _release_clean(connection: Connection, stored: Stored) -> Stored:
    if len(stored.results) > PART:
        return stored  # for review/in_parts.py to release after this turn
    return by_rule.as_released(stored, by_rule.release(connection, by_rule.clean_results(stored)))
