"""Upload a cohort, answer the reader's questions, and say what the study is for."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import Connection, select
from starlette.datastructures import UploadFile

from panelscore.accounts.access import Technician
from panelscore.audit.actor import Actor
from panelscore.errors import BadInput, NeedsDecision, Refusal, TooLarge
from panelscore.panels.readers import read_files
from panelscore.panels.readers.delimited import text_of
from panelscore.registry import current
from panelscore.scoring.decisions import RiskGroups
from panelscore.serving.dependencies import Db, Reading
from panelscore.serving.forms import Text, form_page
from panelscore.serving.pages import redirect, render
from panelscore.serving.paging import PageNumber, paginate
from panelscore.statistics.pathways import read_gmt
from panelscore.store.database import Database
from panelscore.studies import cohorts, lifecycle, survey, tables
from panelscore.studies.goals import GOALS
from panelscore.submissions.entities import File
from panelscore.submissions.fields import files_from
from panelscore.submissions.pages.forms import Posted
from panelscore.submissions.preview import answered
from panelscore.submissions.purge import holders_of
from panelscore.training.columns import samples_only

router = APIRouter(prefix="/studies", include_in_schema=False)


@router.get("")
def studies_page(request: Request, _: Technician, database: Db, page: PageNumber = 1) -> Response:
    return _studies_page(request, database, page)


@router.post("/cohorts")
async def upload(request: Request, actor: Technician, database: Db, form: Posted) -> Response:
    try:
        files, own = await files_from(form), form.get("pathways")
        gmt = await own.read() if isinstance(own, UploadFile) else b""
        return await run_in_threadpool(_receive, database, actor, files, gmt)
    except (BadInput, TooLarge) as refusal:
        return await run_in_threadpool(_studies_page, request, database, 1, refusal)


@router.post("/holders")
def find_subject(request: Request, _: Technician, connection: Reading, id: Text) -> Response:
    found = holders_of(connection, id.strip())
    return render(request, "studies/holders.html", subject_id=id, holders=found)


@router.get("/cohorts/{cohort_id}")
def cohort_page(request: Request, cohort_id: int, _: Technician, database: Db) -> Response:
    return goal_page(request, database, cohort_id, request.query_params)


@router.post("/cohorts/{cohort_id}/choices")
def answer(cohort_id: int, actor: Technician, database: Db, form: Posted) -> Response:
    with database.transaction() as connection:
        lifecycle.require_own(actor, cohorts.find(connection, cohort_id), f"Cohort {cohort_id}")
        cohorts.settle(connection, cohort_id, answered(form))
    return redirect(f"/studies/cohorts/{cohort_id}")


@router.post("/cohorts/{cohort_id}/delete")
def delete(cohort_id: int, actor: Technician, database: Db) -> Response:
    with database.transaction() as connection:
        lifecycle.delete_cohort(connection, actor, cohort_id)
    database.erase_leftovers()
    return redirect("/studies", f"Cohort {cohort_id} and its studies are deleted.")


def goal_page(
    request: Request,
    database: Database,
    cohort_id: int,
    form: Mapping[str, str],
    refusal: Refusal | None = None,
) -> Response:
    with database.read() as connection:
        upload = cohorts.load(connection, cohort_id)
        values: dict[str, Any] = {
            "cohort": upload.row,
            "choices": upload.choices,
            "studies": lifecycle.of_cohort(connection, cohort_id),
            "may_change": lifecycle.may_change(request.scope["actor"], upload.row),
        }
        models = _models(connection)
    try:
        panel = upload.read()
    except (BadInput, TooLarge) as unread:
        questions = unread.questions if isinstance(unread, NeedsDecision) else ()
        values |= {"message": unread.message, "questions": questions}
        return render(request, "studies/questions.html", **values)
    samples, notes = samples_only(panel, upload.choices)
    values |= {"samples": samples, "notes": [*panel.notes, *notes], "goals": GOALS, "form": form}
    values |= {"columns": survey.summarise(samples), "most": survey.MOST_COLUMNS, "models": models}
    return form_page(request, "studies/cohort.html", refusal, **values)


def _models(connection: Connection) -> dict[bool, dict[str, str]]:
    """The versions that can be validated, by whether they are prognostic."""
    found: dict[bool, dict[str, str]] = {False: {}, True: {}}
    for name in current.names(connection):
        for row in current.versions_of(connection, name):
            if not row.retired:
                decision = current.deployed(connection, row).model.manifest.decision
                label = f"{name} v{row.version}{'' if row.active else ' (inactive)'}"
                found[isinstance(decision, RiskGroups)][f"{name}@{row.version}"] = label
    return found


def _receive(database: Database, actor: Actor, files: Sequence[File], gmt: bytes) -> Response:
    with suppress(NeedsDecision):
        read_files(files)
    pathways = text_of(gmt) if gmt else None
    if pathways is not None:
        read_gmt(pathways, "The pathway file")
    with database.transaction() as connection:
        return redirect(f"/studies/cohorts/{cohorts.add(connection, actor, files, pathways)}")


def _studies_page(
    request: Request, database: Database, number: int, refusal: Refusal | None = None
) -> Response:
    unused = tables.cohorts.select().where(
        tables.cohorts.c.id.not_in(select(tables.studies.c.cohort_id))
    )
    with database.read() as connection:
        page = paginate(connection, lifecycle.NEWEST_FIRST, number)
        waiting = connection.execute(unused.order_by(tables.cohorts.c.id.desc())).all()
    return form_page(request, "studies/list.html", refusal, page=page, unused=waiting)
