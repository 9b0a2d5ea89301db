"""Score stored samples again, and store the new results in place of the old ones.

The new results are preliminary. A preliminary result that they replace is withdrawn at once, and a
released one stays in force until a reviewer releases its successor.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sqlalchemy import Connection

from panelscore.audit.actor import Actor, UserRole
from panelscore.audit.trail import EventType, last_of
from panelscore.errors import Conflict, Forbidden
from panelscore.panels.choices import Choices
from panelscore.panels.panel import Panel
from panelscore.registry import current
from panelscore.registry.current import Deployed
from panelscore.registry.events import checked_reason
from panelscore.scoring.score import score
from panelscore.store.database import Database
from panelscore.submissions import events
from panelscore.submissions.intake import shared_controls
from panelscore.submissions.intake.drafts import Draft, Intake, Revision, draft
from panelscore.submissions.intake.limits import check_cost
from panelscore.submissions.review.decisions import check_standing
from panelscore.submissions.review.delta import read_ahead
from panelscore.submissions.review.recompute import accepted, spliced, with_corrected_ids
from panelscore.submissions.storage import read
from panelscore.submissions.storage.entities import (
    RELEASED,
    ResultRow,
    ResultState,
    Stored,
    SubmissionRow,
)
from panelscore.submissions.storage.lineage import replacements
from panelscore.submissions.storage.numbering import last_numbers
from panelscore.submissions.storage.read import ResultWithState, StoredInput
from panelscore.submissions.storage.state_changes import changed_since, decide
from panelscore.submissions.storage.write import store_many, write_for
from panelscore.submissions.tables import results

_RAISE_THE_LIMIT = "Choose some over REST, or ask an admin to raise PANELSCORE_MAX_SAMPLES."


@dataclass(frozen=True, eq=False)
class Plan:
    """What is to be scored again, and how. By default it repeats the stored submission."""

    event: EventType
    kept: StoredInput
    replaced: Sequence[ResultRow]
    part: Panel
    deployed: Deployed
    choices: Choices
    entered_by: str
    changes_subject: bool = False
    swapped: Sequence[int] = ()


def plan_of(connection: Connection, event: EventType, stored: Stored) -> Plan:
    check_revisable(connection, list(map(ResultWithState, stored.results, stored.states)))
    submission, own = stored.submission, stored.results
    kept = read.input_of(connection, submission)
    part = kept.panel.take([result.id - submission.first_result for result in own])
    return Plan(event, kept, own, part, stored.deployed, kept.choices, submission.entered_by)


def correction_of(connection: Connection, actor: Actor, stored: Stored) -> Plan:
    """Plan a correction by `actor`, who is then not allowed to release the new result."""
    plan = plan_of(connection, events.CORRECTED, stored)
    if any(result.status == "control" for result in stored.results):
        raise Conflict("A control is not corrected. A reviewer can exclude its injection.")
    # Until a result is released, everyone who entered its values stays barred from releasing it,
    # even after someone else has edited it.
    is_reviewed = all(state in RELEASED for state in stored.states)
    unreviewed = [] if is_reviewed else plan.entered_by.split("\n")
    return replace(plan, entered_by="\n".join(dict.fromkeys([*unreviewed, actor.ref])))


def revise(
    database: Database,
    actor: Actor,
    reason: str,
    plan: Callable[[Connection], Sequence[Plan]],
    then: Callable[[Connection, list[Stored]], None] | None = None,
) -> list[Stored]:
    """Carry out the plans in one transaction, storing each as a submission.

    `then` is called in the same transaction.
    """
    while True:
        with database.read() as connection:
            seen, number = last_of(connection, *events.REWRITING), last_numbers(connection)[1]
            plans = plan(connection)
            olds = [old for each in plans for old in each.replaced]
            ids = [old.id for old in olds]
            named = sum(1 for old in olds if old.subject_id or old.order_id)
            check_cost(len(ids), named, database.most_samples, _RAISE_THE_LIMIT)
            drafts = [_draft(connection, actor, each, reason) for each in plans]
            replaced = _replaceable(connection, ids)
        history = read_ahead(database, drafts)
        with write_for(database, drafts) as connection:
            # The drafts are stored only if no purge or merge came meanwhile. Their QC reports name
            # the whole plate, and would bring back erased ids.
            if last_of(connection, *events.REWRITING) == seen:
                # Someone else may have acted on them while they were being scored.
                replaced |= _replaceable(connection, changed_since(connection, number) & {*ids})
                _withdraw_unreleased(connection, actor, replaced.values(), checked_reason(reason))
                stored = list(filter(None, store_many(connection, drafts, history)))
                if then:
                    then(connection, stored)
                return stored


def check_revisable(connection: Connection, found: Sequence[ResultWithState]) -> None:
    check_standing(found)
    replaced = replacements(connection, (result.id for result, _ in found))
    for result_id, (successor, _) in replaced.items():
        raise Conflict(
            f"Result {successor.id} already awaits release in place of result {result_id}. "
            "Change or withdraw that one.",
            code="superseded",
        )


def unreplaced(connection: Connection, found: Sequence[ResultWithState]) -> list[ResultRow]:
    """Return the results that have no revision waiting to replace them."""
    replaced = replacements(connection, (result.id for result, _ in found))
    return [result for result, _ in found if result.id not in replaced]


def check_not_retired(connection: Connection, deployed: Deployed) -> None:
    if current.find(connection, deployed.name, deployed.version).retired:
        raise Conflict(
            f"Version {deployed.version} of '{deployed.name}' is retired, and gives no new scores. "
            "Rescore with the active version first.",
            code="version_retired",
        )


def _draft(connection: Connection, actor: Actor, plan: Plan, reason: str) -> Draft:
    reason = checked_reason(reason)
    submission, record, deployed = plan.kept.submission, plan.kept.record, plan.deployed
    original = read.original_of(connection, submission)
    own_rows = [result.id - submission.first_result for result in plan.replaced]
    rows = [record.rows[row] for row in own_rows] if record.rows else own_rows
    plan = _still_confirmed(plan, own_rows, rows)
    context = record.context and [record.context[row] for row in own_rows]
    # Answers from the model's settings are looked up again, since the settings may have changed.
    saved = [used for used in record.saved if used["id"]]
    intake = Intake(actor, deployed, plan.part, plan.choices, context=context, saved=saved)

    # The other rows come from the original submission, so that recomputing this revision needs none
    # of the revisions in between.
    panel = read.input_of(connection, original).panel
    revisions = read.revisions_of(connection, original.id)
    relabelled = _relabelled(connection, panel, revisions, set(rows))
    whole = spliced(with_corrected_ids(connection, panel, relabelled), rows, plan.part)
    sources = record.control_sources
    if plan.event == events.RESCORED:
        family = [original.id, *(each.id for each in revisions)]
        query = shared_controls.control_query(replace(intake, panel=whole), family)
        sources = shared_controls.find_control_sources(connection, query)
    is_same_version = deployed.version_id == submission.version_id
    choices = accepted(plan.choices) if is_same_version else plan.choices
    controls = shared_controls.load_controls(connection, sources)
    scored = score(whole, deployed.model, deployed.settings, choices, controls)
    revision = Revision(
        *(plan.event, original, rows, plan.replaced, plan.entered_by, reason),
        changes_subject=plan.changes_subject,
        relabelled=relabelled,
        swapped=plan.swapped,
    )
    return draft(intake, scored, sources, revision)


def _still_confirmed(plan: Plan, own_rows: list[int], rows: list[int]) -> Plan:
    """Drop confirmations that no longer apply, because the values or the version have changed."""
    if not (confirmed := set(plan.choices.confirmed_rows)):
        return plan
    before, after = plan.kept.panel.take(own_rows), plan.part
    is_same = np.isclose(before.values, after.values, rtol=1e-9, atol=0, equal_nan=True)
    is_same &= before.marks == after.marks
    is_same &= plan.deployed.version_id == plan.kept.submission.version_id
    unchanged = np.compress(is_same.all(axis=1), rows).tolist()
    kept = tuple(row for row in unchanged if row in confirmed)
    return replace(plan, choices=plan.choices.model_copy(update={"confirmed_rows": kept}))


def _relabelled(
    connection: Connection, original: Panel, revisions: Sequence[SubmissionRow], besides: set[int]
) -> list[tuple[int, int]]:
    """Return the rows whose sample id was corrected, each with the result that has the new id."""
    # An id is corrected for one sample at a time, and all that revises that result inherits it.
    rows = {
        each.first_result: row
        for each in revisions
        if each.samples == 1
        for row in read.record_of(connection, each.id).rows or ()
        if row not in besides
    }
    latest = {
        rows[result.id]: result
        for result, state in read.found_among(connection, results.c.id, rows)
        if state != ResultState.WITHDRAWN and result.sample_id
    }
    return [(row, r.id) for row, r in latest.items() if r.sample_id != original.sample_ids[row]]


def _replaceable(connection: Connection, ids: Iterable[int]) -> dict[int, ResultWithState]:
    found = read.found_by_id(connection, ids)
    check_revisable(connection, list(found.values()))
    return found


def _withdraw_unreleased(
    connection: Connection, actor: Actor, found: Collection[ResultWithState], reason: str
) -> None:
    """Withdraw the replaced results. Released ones stand until their replacements are released."""
    if actor.role == UserRole.TECHNICIAN:
        for result in (result for result, state in found if state in RELEASED):
            message = f"Result {result.id} has been released, so only a reviewer can correct it."
            raise Forbidden(message)
    if unreleased := {old: ResultState.WITHDRAWN for old, state in found if state not in RELEASED}:
        decide(connection, actor, events.WITHDRAWN, unreleased, reason)
