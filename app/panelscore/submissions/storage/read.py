"""Read submissions and results back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sqlalchemy import Column, ColumnElement, Connection, Select, bindparam, func, select

from panelscore.audit.actor import Actor
from panelscore.errors import BadInput, NotFound
from panelscore.panels.choices import Choices
from panelscore.panels.panel import Panel
from panelscore.registry import current
from panelscore.store import pieces
from panelscore.store.rows import among, read_as, rows_with
from panelscore.submissions.storage.entities import (
    File,
    ResultRow,
    ResultState,
    Stored,
    SubmissionRow,
)
from panelscore.submissions.storage.panel_parts import from_parts
from panelscore.submissions.storage.record import SubmissionRecord, saved_in
from panelscore.submissions.tables import changes, files, inputs, panel_parts, results, submissions

_change = changes.alias("latest_change")
_LATEST = select(_change.c.state).where(_change.c.result_id == results.c.id)
STATE = func.coalesce(
    _LATEST.order_by(_change.c.id.desc()).limit(1).correlate(results).scalar_subquery(),
    ResultState.PRELIMINARY.value,
)
WITH_STATE = select(results, STATE.label("state"))

_RECORD = select(inputs.c.record).where(inputs.c.submission_id == bindparam("submission"))
_start, _own = panel_parts.c.first_row, panel_parts.c.submission_id == bindparam("submission")
_first = select(func.max(_start)).where(_own, _start <= bindparam("low")).correlate(None)
_PARTS_OF_ROWS = (
    panel_parts.select()
    .where(_own, _start.between(_first.scalar_subquery(), bindparam("high")))
    .order_by(_start)
    .execution_options(returns_bytes=True)
)


class ResultWithState(NamedTuple):
    result: ResultRow
    state: str


@dataclass(frozen=True, eq=False)
class StoredInput:
    """A submission's stored input. Row i of the panel gave result `first_result + i`."""

    submission: SubmissionRow
    panel: Panel
    record: SubmissionRecord

    @property
    def choices(self) -> Choices:
        return Choices.model_validate(self.record.choices)


def submission_of(connection: Connection, actor: Actor, submission_id: int) -> SubmissionRow:
    """Return a submission. One that the actor may not see is reported as not found."""
    found = submissions_by_id(connection, [submission_id]).get(submission_id)
    if found is None or not may_see(actor, found):
        raise NotFound(f"There is no submission {submission_id}.")
    return found


def may_see(actor: Actor, submission: SubmissionRow) -> bool:
    return actor.sees_all or submission.owner == actor.ref


def submissions_by_id(connection: Connection, ids: Iterable[int]) -> dict[int, SubmissionRow]:
    found = read_as(SubmissionRow, rows_with(connection, submissions.c.id, ids))
    return {row.id: row for row in found}


def submissions_of(connection: Connection, query: Select[Any]) -> list[SubmissionRow]:
    return read_as(SubmissionRow, connection.execute(query))


def in_state(state: ResultState) -> ColumnElement[bool]:
    return STATE.in_([state.value])


def of_submission(submission: SubmissionRow) -> ColumnElement[bool]:
    return results.c.id.between(submission.first_result, submission.last_result)


def found_by(connection: Connection, query: Select[Any]) -> list[ResultWithState]:
    return with_states(connection.execute(query).all())


def with_states(rows: Sequence[Any]) -> list[ResultWithState]:
    """Convert the rows of a `WITH_STATE` query into results with their states."""
    return list(map(ResultWithState, read_as(ResultRow, rows), (row.state for row in rows)))


def found_where(connection: Connection, *conditions: ColumnElement[bool]) -> list[ResultWithState]:
    return found_by(connection, WITH_STATE.where(*conditions).order_by(results.c.id))


def found_by_id(connection: Connection, ids: Iterable[int]) -> dict[int, ResultWithState]:
    return {found.result.id: found for found in found_among(connection, results.c.id, ids)}


def found_among(
    connection: Connection, column: Column[Any], values: Iterable[Any]
) -> list[ResultWithState]:
    """Return the results that have one of these values in an indexed column, oldest first."""
    if not (given := set(values) - {None}):
        return []
    return sorted(found_by(connection, WITH_STATE.where(among(connection, column, given))))


def gather(
    connection: Connection, submission: SubmissionRow, found: Sequence[ResultWithState]
) -> Stored:
    deployed = current.stored(connection, submission.settings_id)
    return Stored(submission, deployed, [f.result for f in found], [f.state for f in found])


def load(
    connection: Connection, actor: Actor, submission_id: int, only: Sequence[int] = ()
) -> Stored:
    """Load a submission with all its results, or only with those whose ids are in `only`."""
    submission = submission_of(connection, actor, submission_id)
    if strays := [n for n in only if not submission.first_result <= n <= submission.last_result]:
        raise BadInput(f"Result {strays[0]} is not in submission {submission_id}.")
    if only:
        found = sorted(found_by_id(connection, only).values())
    else:
        found = found_where(connection, of_submission(submission))
    saved = saved_in(_record_text(connection, submission_id))
    return replace(gather(connection, submission, found), saved=saved)


def load_result(connection: Connection, actor: Actor, result_id: int) -> Stored:
    """Load the submission of a result, with only that result in it."""
    (found,), owners = visible(connection, actor, [result_id])
    return gather(connection, owners[found.result.submission_id], [found])


def visible(
    connection: Connection, actor: Actor, ids: Sequence[int]
) -> tuple[list[ResultWithState], dict[int, SubmissionRow]]:
    """Return results, oldest first, and their submissions. Refuse any the actor may not see."""
    found = found_by_id(connection, ids)
    owners = submissions_by_id(connection, (each.result.submission_id for each in found.values()))
    for result_id in ids:
        owner = owners.get(found[result_id].result.submission_id) if result_id in found else None
        if owner is None or not may_see(actor, owner):
            raise NotFound(f"There is no result {result_id}.")
    return [found[result_id] for result_id in sorted(found)], owners


def record_of(connection: Connection, submission_id: int) -> SubmissionRecord:
    return SubmissionRecord.from_json(_record_text(connection, submission_id))


def _record_text(connection: Connection, submission_id: int) -> str:
    return str(connection.execute(_RECORD, {"submission": submission_id}).scalar_one())


def input_of(connection: Connection, submission: SubmissionRow) -> StoredInput:
    query = select(panel_parts.c.content).where(panel_parts.c.submission_id == submission.id)
    parts = connection.scalars(query.order_by(panel_parts.c.first_row)).all()
    panel = from_parts([pieces.loaded(connection, part) for part in parts])
    return StoredInput(submission, panel, record_of(connection, submission.id))


def rows_input(
    connection: Connection, submission: SubmissionRow, rows: Sequence[int]
) -> StoredInput:
    """Load some rows of a submission's input, reading only the parts that hold them."""
    wanted = {"submission": submission.id, "low": min(rows), "high": max(rows)}
    parts = connection.execute(_PARTS_OF_ROWS, wanted).all()
    panel = from_parts([pieces.loaded(connection, part.content) for part in parts])
    some = panel.take([row - parts[0].first_row for row in rows])
    return StoredInput(submission, some, record_of(connection, submission.id))


def file_names(connection: Connection, submission_id: int) -> list[str]:
    query = select(files.c.name).where(files.c.submission_id == submission_id)
    return list(connection.scalars(query.order_by(files.c.position)))


def file_of(connection: Connection, submission_id: int, position: int) -> File:
    place = files.c.submission_id == submission_id, files.c.position == position
    if row := connection.execute(select(files.c.name, files.c.content).where(*place)).first():
        return File(name=row.name, content=pieces.loaded(connection, row.content))
    raise NotFound(f"Submission {submission_id} has no such file. A purge may have erased it.")


def original_of(connection: Connection, submission: SubmissionRow) -> SubmissionRow:
    """Return the submission that brought the samples, which is this one unless it is a revision."""
    key = submission.revises
    return submissions_by_id(connection, [key])[key] if key else submission


def revisions_of(connection: Connection, submission_id: int) -> list[SubmissionRow]:
    query = submissions.select().where(submissions.c.revises == submission_id)
    return sorted(submissions_of(connection, query))
