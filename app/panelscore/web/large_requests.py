"""Make a request queue for memory if its size or its path shows that it is large work."""

import re
from tempfile import SpooledTemporaryFile
from typing import IO

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import Connection, select
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from panelscore.errors import TooLarge
from panelscore.http.admission import LARGEST, MEDIUM, Admission, admitting
from panelscore.http.dependencies import database_of
from panelscore.panels.limits import MEGABYTE, SAMPLE_COST
from panelscore.submissions.exports.pdf import MOST_PRINTED
from panelscore.submissions.tables import submissions

# Until its reader knows better, a body is taken to cost this many times its size.
_BODY_FACTOR = 16
# These paths work on every result of a submission. The submission's own page shows only some.
_WHOLE = re.compile(r"(?:/api/v1|(?=/submissions/\d+/))/submissions/(\d{1,15})(?:/(?!qc$)(.*))?")
_RESULT_COSTS = {"fhir": 20_000, "hl7": 6000, "downloads/results.xlsx": 4000}
_PRINTED_COST = 250_000
_ONE_AT_A_TIME = re.compile(r".*(\.pdf|/files/\d+|/purges?)")


class LargeRequests:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if "actor" not in scope or scope.get("is_admitted"):
            return await self._app(scope, receive, send)
        request = Request(scope)
        with admitting() as admission:
            if not _has_long_body(request):
                await admission.expect(await _cost_of_address(request))
                return await self._app(scope, receive, send)
            # The body is received to disk first, so that a slow sender blocks nobody and waiting
            # requests take no memory.
            with SpooledTemporaryFile(MEGABYTE) as body:
                await _wait_with_body(request, receive, body, admission)
                return await self._app(scope, _replaying(body, receive), send)


def _has_long_body(request: Request) -> bool:
    headers = request.headers
    return "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MEGABYTE


async def _wait_with_body(
    request: Request, receive: Receive, body: IO[bytes], admission: Admission
) -> None:
    message: Message = {"more_body": True}
    while message.get("more_body"):
        if (message := await receive())["type"] == "http.disconnect":
            raise ClientDisconnect
        await run_in_threadpool(body.write, message.get("body", b""))
    cost = min(body.tell() * _BODY_FACTOR, LARGEST)
    await admission.expect(max(cost, await _cost_of_address(request)))


def _replaying(body: IO[bytes], receive: Receive) -> Receive:
    size, is_sent = body.tell(), False
    body.seek(0)

    async def replay() -> Message:
        nonlocal is_sent
        if is_sent:
            return await receive()
        part = await run_in_threadpool(body.read, MEGABYTE)
        is_sent = body.tell() >= size
        return {"type": "http.request", "body": part, "more_body": not is_sent}

    return replay


async def _cost_of_address(request: Request) -> int:
    path = request.scope["path"]
    least = MEDIUM if _ONE_AT_A_TIME.fullmatch(path) else 0
    if not (whole := _WHOLE.fullmatch(path)):
        return least
    actor, what = request.scope["actor"], whole[2] or ""
    owner, samples = await database_of(request).read_grouped(_size_of, int(whole[1]))
    if not (actor.sees_all or owner == actor.ref):
        return 0  # the route refuses it
    if what == "report.pdf" and samples > MOST_PRINTED and not request.query_params.get("batch_id"):
        return 0  # likewise
    if what.endswith(".pdf"):
        return max(least, min(samples, MOST_PRINTED) * _PRINTED_COST)
    each = _RESULT_COSTS.get(what, SAMPLE_COST)
    if samples * each > LARGEST:
        raise TooLarge(
            f"This download holds at most {LARGEST // each // 1000 * 1000:,} results. Download "
            "them as CSV, or fetch them a page at a time."
        )
    return max(least, samples * each)


def _size_of(connection: Connection, number: int) -> tuple[str, int]:
    query = select(submissions.c.owner, submissions.c.samples).where(submissions.c.id == number)
    owner, samples = connection.execute(query).first() or ("", 0)
    return owner, samples
