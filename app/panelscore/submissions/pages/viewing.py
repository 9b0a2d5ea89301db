"""A submission's page and a sample's page."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, Select, func, or_, select

from panelscore.accounts.access import Technician
from panelscore.panels.qc.report import BatchReport
from panelscore.reports.charts.qc import qc_chart
from panelscore.scoring.guards import quantity
from panelscore.serving.dependencies import Reading
from panelscore.serving.pages import render
from panelscore.serving.paging import Page, PageNumber, paginate
from panelscore.submissions import stored
from panelscore.submissions.api.access import Number
from panelscore.submissions.changes import AWAITS_REVIEW, history_of
from panelscore.submissions.entities import ERASED, Result, State, Stored, Submission
from panelscore.submissions.explaining import explanation_of, sample_of
from panelscore.submissions.pages.charts import position_chart, reason_charts
from panelscore.submissions.public import placed_results, public_results
from panelscore.submissions.recompute import recompute
from panelscore.submissions.reruns import other_runs
from panelscore.submissions.review import may_release
from panelscore.submissions.tables import changes, results

router = APIRouter(include_in_schema=False)

_PAGE_SIZE = 250
_SHOWN: dict[str, ColumnElement[bool]] = {
    "no_result": results.c.status == "no_result",
    "control": results.c.status == "control",
    "flagged": results.c.flags.is_not(None),
    "rerun": results.c.rerun_of.is_not(None),
    "waiting": AWAITS_REVIEW,
    "withdrawn": stored.in_state(State.WITHDRAWN),
}


class View(BaseModel):
    show: str = ""  # one of _SHOWN, or a call
    q: str = ""
    order: Literal["input", "highest", "lowest"] = "input"
    page: PageNumber = 1
    again: str = ""  # the waiting upload that repeats this submission's files

    def query(self, submission: Submission) -> Select[Any]:
        query = stored.WITH_STATE.where(stored.of_submission(submission))
        if self.show:
            query = query.where(_SHOWN.get(self.show, results.c.call == self.show))
        if text := self.q.strip().lower():
            ids = (results.c.sample_id, results.c.subject_id, results.c.order_id)
            query = query.where(or_(*(func.lower(c).contains(text, autoescape=True) for c in ids)))
        if self.order != "input":
            by_score = results.c.score.desc() if self.order == "highest" else results.c.score.asc()
            query = query.order_by(by_score.nulls_last())
        return query.order_by(results.c.id)


@router.get("/submissions/{submission_id}")
def submission_page(
    request: Request,
    submission_id: Number,
    actor: Technician,
    connection: Reading,
    view: Annotated[View, Query()],
) -> Response:
    submission = stored.submission_of(connection, actor, submission_id)
    page = paginate(connection, view.query(submission), view.page, _PAGE_SIZE)
    found = [stored.Found(Result._make(row[:-1]), row[-1]) for row in page.rows]
    shown = stored.gather(connection, submission, found)
    record = stored.record_of(connection, submission.id)
    return render(
        request,
        "submissions/submission.html",
        submission=submission,
        manifest=shown.deployed.model.manifest,
        view=view,
        page=Page(public_results(shown), page.number, page.has_next),
        record=record,
        batches=[BatchReport.model_validate(batch) for batch in record.batches],
        qc_chart=qc_chart,
        calls=_calls(connection, shown),
        withdrawn=_withdrawn(connection, submission),
        flagged=_count(connection, submission, _SHOWN["flagged"]),
        standing_batches=_standing_batches(connection, submission, record.batches),
        files=stored.file_names(connection, submission.id),
        revisions=stored.revisions_of(connection, submission.id),
        successors=stored.successors(connection, [result.id for result in shown.results]),
        others=other_runs(connection, shown.keeping(_stands).results),
        may_release=may_release(connection, actor, submission),
    )


def _stands(_: Result, state: str) -> bool:
    return state != State.WITHDRAWN


def _calls(connection: Connection, shown: Stored) -> dict[str, int]:
    submission, names = shown.submission, shown.deployed.model.manifest.decision.calls
    if "positive" in names:
        return {
            "positive": submission.positive,
            "negative": submission.scored - submission.positive,
        }
    query = select(results.c.call, func.count()).where(stored.of_submission(submission))
    counts = dict(connection.execute(query.group_by(results.c.call)).all())
    return {name: counts.get(name, 0) for name in names}


def _count(connection: Connection, submission: Submission, which: ColumnElement[bool]) -> int:
    query = select(func.count()).where(stored.of_submission(submission), which)
    return connection.execute(query).scalar_one()


def _standing_batches(
    connection: Connection, submission: Submission, batches: Sequence[dict[str, Any]]
) -> set[str]:
    """Those that a reviewer's QC decision has not already replaced."""
    query = select(results.c.id).where(stored.of_submission(submission), ~_SHOWN["withdrawn"])
    batch_of = func.coalesce(results.c.batch_id, "")
    names = (batch["batch_id"] for batch in batches)
    return {name for name in names if connection.scalar(query.where(batch_of == name).limit(1))}


def _withdrawn(connection: Connection, submission: Submission) -> int:
    own = changes.c.result_id.between(submission.first_result, submission.last_result)
    query = select(func.count()).where(changes.c.state == State.WITHDRAWN.value, own)
    return connection.execute(query).scalar_one()


@router.get("/results/{result_id}")
def result_page(
    request: Request, result_id: Number, actor: Technician, connection: Reading
) -> Response:
    one = stored.load_result(connection, actor, result_id)
    (result,), manifest = one.results, one.deployed.model.manifest
    sample = None if result.status == ERASED else sample_of(connection, one)
    position, reasons = None, []
    if sample and result.score is not None:
        explanation = explanation_of(connection, one, sample)
        position = position_chart(manifest, result.score, one.submission.threshold)
        reasons = reason_charts(manifest, explanation)
    others = other_runs(connection, [result]).get(result.id, [])
    return render(
        request,
        "submissions/result.html",
        submission=one.submission,
        manifest=manifest,
        limits=one.deployed.model.limits,
        result=public_results(one)[0],
        sample=sample,
        amount=quantity,
        position=position,
        reasons=reasons,
        history=history_of(connection, [result.id])[result.id],
        successor=stored.successors(connection, [result.id]).get(result.id),
        others=placed_results(connection, others[-50:]),
        may_release=may_release(connection, actor, one.submission),
    )


@router.get("/submissions/{submission_id}/recomputation")
def recomputation_page(
    request: Request, submission_id: Number, actor: Technician, connection: Reading
) -> Response:
    whole = stored.load(connection, actor, submission_id)
    outcome, submission = recompute(connection, whole), whole.submission
    return render(request, "submissions/recomputation.html", submission=submission, outcome=outcome)
