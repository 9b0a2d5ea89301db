"""The FHIR routes: score a Bundle, and fetch or search reports."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlencode

import orjson
from fastapi import APIRouter, Header, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import Connection, select

from panelscore.accounts.access import allow
from panelscore.audit.actor import Actor, UserRole
from panelscore.errors import BadInput, NotFound
from panelscore.field_checks import checked
from panelscore.http.dependencies import Db, Reading, settings_of
from panelscore.http.problems import Problem
from panelscore.http.responses import json_response
from panelscore.lims.fhir import conformance, writing
from panelscore.lims.fhir.reading import read_bundle
from panelscore.lims.fhir.searching import Presentation, ReportSearch, search
from panelscore.lims.inbound.submit import MOST_BYTES, MessageOptions, receive
from panelscore.lims.report_content import report_of, reports_of
from panelscore.panels.limits import check_bytes
from panelscore.registry import current
from panelscore.registry.tables import versions
from panelscore.submissions.api import access
from panelscore.submissions.api.access import Number, Reader, Submitter
from panelscore.submissions.intake.drafts import retry_of
from panelscore.submissions.storage.entities import File, Stored
from panelscore.submissions.storage.read import load

PREFIX = "/fhir"
MEDIA_TYPE = "application/fhir+json"


def _content(kind: str | None = None, **more: Any) -> dict[str, Any]:
    named = {"const": kind} if kind else {"type": "string"}
    properties = {"resourceType": named, **more}
    schema = {"type": "object", "required": list(properties), "properties": properties}
    return {"content": {MEDIA_TYPE: {"schema": schema}}}


_ENTRY = {"type": "object", "required": ["resource"]}
_BUNDLE = _content("Bundle", entry={"type": "array", "minItems": 1, "items": _ENTRY})
_ANSWERS: dict[int | str, dict[str, Any]] = {200: _content()}
_OUTCOMES: dict[int | str, dict[str, Any]] = dict.fromkeys(
    (400, 401, 403, 404, 406, 409, 413, 422, 429, 503), _content("OperationOutcome")
)

_shared: dict[str, Any] = {"tags": ["FHIR"], "default_response_class": Response}
router = APIRouter(prefix=PREFIX, responses={**_ANSWERS, **_OUTCOMES}, **_shared)
rest_router = APIRouter(prefix=access.PREFIX, responses=_ANSWERS, **_shared)

Caller = Annotated[Actor, allow(role=UserRole.TECHNICIAN, any_key=True)]

_FORM = "application/x-www-form-urlencoded"
_SEARCH_FORM = {"content": {_FORM: {"schema": {"type": "object"}}}}
_LONGEST_SEARCH = 100_000
_SINGLE = ("_count", "_cursor", "_format", "_pretty")


class _ScoreOptions(MessageOptions, Presentation):
    @property
    def as_asked(self) -> bytes:
        return self.model_dump_json(exclude={"format", "pretty"}, exclude_defaults=True).encode()


def _respond(
    resource: writing.Json, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return json_response(writing.pruned(resource), status, headers, MEDIA_TYPE)


def present_error(problem: Problem) -> Response:
    return _respond(conformance.operation_outcome(problem), problem.status)


def _base(request: Request) -> str:
    return settings_of(request).address(str(request.base_url)) + PREFIX


def _collection(request: Request, connection: Connection, stored: Stored) -> Response:
    reports, model = reports_of(connection, stored), stored.deployed.model
    bundle = writing.collection(_base(request), stored.submission.id, reports, model)
    headers = {"idempotent-replayed": "true"} if stored.is_replay else None
    return Response(bundle, headers=headers, media_type=MEDIA_TYPE)


@router.post("/$score", openapi_extra={"requestBody": {"required": True, **_BUNDLE}})
async def score_bundle(
    request: Request,
    actor: Submitter,
    database: Db,
    options: Annotated[_ScoreOptions, Query()],
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=255)] = None,
) -> Response:
    """Score a Bundle of Observations, grouped by Specimen. The answer is a Bundle of reports."""
    body = await request.body()
    check_bytes(len(body), MOST_BYTES, "The Bundle")

    def respond() -> Response:
        key = idempotency_key
        retry = retry_of(actor, key, options.as_asked, body) if key else None
        file = File("bundle.json", body)
        read = partial(read_bundle, body, database.most_samples)
        stored = receive(database, actor, file, read, options, retry)
        with database.read() as connection:
            return _collection(request, connection, stored)

    return await run_in_threadpool(respond)


@rest_router.get("/submissions/{id}/fhir")
def get_submission_as_fhir(
    request: Request, id: Number, actor: Reader, connection: Reading
) -> Response:
    """Return a Bundle with each result's report, in its present state."""
    return _collection(request, connection, load(connection, actor, id))


@router.get("/metadata")
def get_capabilities(request: Request, _: Caller) -> Response:
    """Return the server's CapabilityStatement."""
    return _respond(conformance.capability_statement(_base(request)))


@router.get("/OperationDefinition/score")
def get_score_definition(request: Request, _: Caller) -> Response:
    return _respond(conformance.score_definition(_base(request)))


@router.get("/DiagnosticReport")
def search_reports(
    request: Request, actor: Reader, connection: Reading, wanted: Annotated[ReportSearch, Query()]
) -> Response:
    """Search for reports, newest first. Follow the `next` link until there is none."""
    return _searchset(request, actor, connection, wanted, request.query_params.multi_items())


@router.post("/DiagnosticReport/_search", openapi_extra={"requestBody": _SEARCH_FORM})
async def search_reports_by_form(request: Request, actor: Reader, database: Db) -> Response:
    """Search for reports with the parameters in a form, which keeps ids out of proxies' logs."""
    body = await request.body()
    is_form = request.headers.get("content-type", "").lower().startswith(_FORM)
    if len(body) > _LONGEST_SEARCH or (body and not is_form):
        raise BadInput(f"Send the search as {_FORM}, in at most {_LONGEST_SEARCH:,} bytes.")
    pairs = request.query_params.multi_items()
    pairs += parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
    given: dict[str, Any] = {}
    for name, text in pairs:
        given[name] = text if name in _SINGLE else [*given.get(name, ()), text]

    def respond() -> Response:
        with database.read() as connection:
            return _searchset(request, actor, connection, checked(ReportSearch, given), pairs)

    return await run_in_threadpool(respond)


def _searchset(
    request: Request,
    actor: Actor,
    connection: Connection,
    wanted: ReportSearch,
    pairs: list[tuple[str, str]],
) -> Response:
    reports, cursor = search(connection, actor, wanted)
    base, pages = _base(request), {"self": pairs}
    if cursor:
        others = [pair for pair in pairs if pair[0] != "_cursor"]
        pages["next"] = [*others, ("_cursor", str(cursor))]
    links = [
        {"relation": relation, "url": f"{base}/DiagnosticReport?{urlencode(page)}".rstrip("?")}
        for relation, page in pages.items()
    ]
    found = writing.entries(base, map(writing.diagnostic_report, reports), search={"mode": "match"})
    for report in reports if wanted.include else ():
        found += writing.entries(base, writing.observations(report), search={"mode": "include"})
    bundle = {"resourceType": "Bundle", "type": "searchset", "link": links}
    return _respond(bundle | {"entry": list(map(orjson.Fragment, found))})


@router.get("/Device/{id}")
def get_device(id: str, _: Reader, connection: Reading) -> Response:
    """Return a model version as a Device. Its id is the SHA-256 of its bundle."""
    query = select(versions.c.name, versions.c.version).where(versions.c.sha256 == id)
    if not (row := connection.execute(query).first()):
        raise NotFound("There is no such Device.")
    return _respond(writing.device(current.any_version(connection, *row).model))


@router.get("/{kind}/{id}")
def get_resource(
    kind: Annotated[str, Path(description="DiagnosticReport, Observation or RiskAssessment.")],
    id: str,
    actor: Reader,
    connection: Reading,
) -> Response:
    """Return a DiagnosticReport, RiskAssessment or Observation.

    The first two have the result's id. An Observation's id is the result's id with a word added.
    """
    if number := re.match(r"[0-9]{1,15}", id):
        for resource in writing.resources_of(report_of(connection, actor, int(number[0]))):
            if (resource["resourceType"], resource["id"]) == (kind, id):
                return _respond(resource)
    raise NotFound("There is no such resource.")
