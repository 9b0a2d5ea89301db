"""Lists of submissions and results, newest first. Each starts from the index that suits it."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from sqlalchemy import Column, ColumnElement, Connection, Select, func, or_, select

from panelscore.audit.actor import Actor
from panelscore.submissions.changes import AWAITS_REVIEW
from panelscore.submissions.entities import State, Submission
from panelscore.submissions.stored import WITH_STATE, Found, found_by, in_state
from panelscore.submissions.tables import IS_WAITING, OWN_RESULTS, changes, results, submissions

LARGEST_ID = 2**53
MOST_MATCHES = 100
_IDENTIFIERS = ("sample_id", "subject_id", "order_id", "batch_id")
_LAST_CHARACTER = chr(0x10FFFF)

Moment = Annotated[datetime, AfterValidator(lambda at: at if at.tzinfo else at.replace(tzinfo=UTC))]


class Listing(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model: str | None = None
    since: Moment | None = Field(None, description="Received at or after. UTC if it has no zone.")
    until: Moment | None = Field(None, description="Received before.")
    practice: bool = Field(False, description="List practice instead of real work.")
    cursor: int | None = Field(None, ge=1, le=LARGEST_ID, description="The last `next_cursor`.")
    limit: int = Field(100, ge=1, le=1000)


class SubmissionListing(Listing):
    waiting: bool = Field(False, description="Only those with results that await review.")


class ResultListing(Listing):
    sample_id: str | None = None
    subject_id: str | None = None
    order_id: str | None = None
    batch_id: str | None = None
    state: State | None = None


def list_submissions(
    connection: Connection, actor: Actor, wanted: SubmissionListing
) -> list[Submission]:
    query = submissions.select().where(*_conditions(connection, actor, wanted))
    if wanted.waiting:
        query = query.where(IS_WAITING)
    if wanted.cursor:
        query = query.where(submissions.c.id < wanted.cursor)
    rows = connection.execute(query.order_by(submissions.c.id.desc()).limit(wanted.limit))
    return list(map(Submission._make, rows))


def own_latest(connection: Connection, actor: Actor, count: int = 5) -> list[Submission]:
    query = submissions.select().where(submissions.c.owner == actor.ref)
    rows = connection.execute(query.order_by(submissions.c.id.desc()).limit(count))
    return list(map(Submission._make, rows))


def list_results(connection: Connection, actor: Actor, wanted: ResultListing) -> list[Found]:
    named = [
        results.c[key] == text for key in _IDENTIFIERS if (text := getattr(wanted, key)) is not None
    ]
    conditions = _conditions(connection, actor, wanted)
    if wanted.state:
        conditions.append(in_state(wanted.state))
    before = wanted.cursor or LARGEST_ID
    by_result = WITH_STATE.join(submissions, submissions.c.id == results.c.submission_id)
    if named:
        query = by_result.where(*named, results.c.id < before).order_by(results.c.id.desc())
    elif wanted.state not in (None, State.PRELIMINARY):
        query = by_result.join(changes, changes.c.result_id == results.c.id)
        query = query.where(changes.c.state == wanted.state, changes.c.result_id < before)
        query = query.order_by(changes.c.result_id.desc())
    else:
        query = _by_submission(before)
        if wanted.state and not wanted.practice:
            query = query.where(IS_WAITING, AWAITS_REVIEW)
    return found_by(connection, query.where(*conditions).limit(wanted.limit))


def _by_submission(before: int) -> Select[Any]:
    earlier = results.alias()
    last = select(earlier.c.submission_id).where(earlier.c.id < before)
    last = last.order_by(earlier.c.id.desc()).limit(1)
    return (
        WITH_STATE.select_from(submissions.join(results, OWN_RESULTS))
        .where(submissions.c.id <= last.scalar_subquery(), results.c.id + 0 < before)
        .order_by(submissions.c.id.desc(), results.c.id.desc())
    )


def _conditions(connection: Connection, actor: Actor, wanted: Listing) -> list[ColumnElement[bool]]:
    conditions = [submissions.c.practice == wanted.practice]
    if not actor.sees_all:
        conditions.append(submissions.c.owner == actor.ref)
    if wanted.model is not None:
        conditions.append(submissions.c.model == wanted.model)
    return conditions + received(connection, wanted.since, wanted.until)


def received(
    connection: Connection, since: datetime | None, until: datetime | None
) -> list[ColumnElement[bool]]:
    """Submissions are numbered as they arrive, so a span of time is a range of ids."""

    def first_at(moment: datetime) -> int:
        at = submissions.c.received_at
        query = select(submissions.c.id).where(at >= moment).order_by(at, submissions.c.id)
        return connection.scalar(query.limit(1)) or LARGEST_ID

    conditions = [submissions.c.id >= first_at(since)] if since else []
    return conditions + ([submissions.c.id < first_at(until)] if until else [])


def search_results(
    connection: Connection, text: str, among: ColumnElement[bool] | None
) -> list[Found]:
    """Results with an id that starts with `text`: exact matches first, then the newest."""
    spellings = dict.fromkeys((text, text.upper(), text.lower(), text.capitalize()))
    query = WITH_STATE
    if among is not None:
        own = select(submissions.c.id).where(submissions.c.id == results.c.submission_id, among)
        query = query.where(own.scalar_subquery().is_not(None))
    found = {
        each.result.id: each
        for key in _IDENTIFIERS
        for start in spellings
        for each in found_by(connection, _starting(query, results.c[key], start))
    }

    def rank(each: Found) -> tuple[bool, int]:
        return any(getattr(each.result, key) in spellings for key in _IDENTIFIERS), each.result.id

    return sorted(found.values(), key=rank, reverse=True)[: MOST_MATCHES + 1]


def _starting(query: Select[Any], column: Column[str], start: str) -> Select[Any]:
    within = query.where(column >= start, column < start + _LAST_CHARACTER)
    return within.order_by(column).limit(MOST_MATCHES + 1)


def matching_label(text: str) -> ColumnElement[bool]:
    """Submissions by a part of their files' names, or by their number."""
    label = submissions.c.label
    by_label = select(submissions.c.id).where(
        label.is_not(None), func.lower(label).contains(text.lower(), autoescape=True)
    )
    newest = by_label.order_by(submissions.c.id.desc()).limit(MOST_MATCHES).correlate(None)
    number = int(text) if text.isascii() and text.isdecimal() and len(text) < 16 else 0
    return or_(submissions.c.id.in_(newest), submissions.c.id == number)
