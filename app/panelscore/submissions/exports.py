"""Downloads. Each is an audit event."""

import io
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection

from panelscore.audit.actor import Actor
from panelscore.audit.trail import record
from panelscore.panels.writing import to_csv
from panelscore.scoring.tables import result_table
from panelscore.store.database import Database
from panelscore.submissions import events
from panelscore.submissions.entities import State, Stored
from panelscore.submissions.lineage import heirs
from panelscore.submissions.public import public_results
from panelscore.submissions.reruns import other_runs
from panelscore.submissions.stored import file_of, load, submission_of

Table = Literal["results.csv", "results.xlsx", "reruns.csv"]
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_PRACTICE = "Practice, not for reporting"


class Download(NamedTuple):
    content: bytes
    filename: str
    media_type: str


def export_table(database: Database, actor: Actor, submission_id: int, which: Table) -> Download:
    with database.read() as connection:
        stored = load(connection, actor, submission_id)
        if which == "reruns.csv":
            stored = _to_rerun(connection, stored)
    name = f"submission-{submission_id}-{which}"
    if which == "results.xlsx":
        download = Download(_workbook(_table(stored)), name, XLSX)
    else:
        download = Download(csv_of(stored).encode(), name, "text/csv")
    note_export(database, actor, submission_id, which)
    return download


def export_file(database: Database, actor: Actor, submission_id: int, position: int) -> Download:
    """What was received, byte for byte."""
    with database.read() as connection:
        submission_of(connection, actor, submission_id)
        name, content = file_of(connection, submission_id, position)
    note_export(database, actor, submission_id, f"original file {position + 1}")
    return Download(content, name, "application/octet-stream")


def note_export(database: Database, actor: Actor, submission_id: int, what: str) -> None:
    with database.transaction() as connection:
        record(connection, events.EXPORTED, actor, events.target(submission_id), {"what": what})


def csv_of(stored: Stored) -> str:
    return to_csv(_table(stored))


def _table(stored: Stored) -> Iterable[Sequence[Any]]:
    rows = public_results(stored)
    for row in rows if stored.submission.practice else ():
        row["notice"] = ". ".join(filter(None, (_PRACTICE, row.get("notice"))))
    return result_table(rows, stored.deployed.model)


def _to_rerun(connection: Connection, stored: Stored) -> Stored:
    """Samples with no result, unless another run or a revision has since given them one."""
    failed = stored.keeping(lambda r, state: r.status == "no_result" and state != State.WITHDRAWN)
    others = other_runs(connection, failed.results).items()
    done = {key for key, runs in others if any(run.status == "scored" for run, _ in runs)}
    done.update(heirs(connection, (result.id for result in failed.results)))
    return failed.keeping(lambda result, _: result.id not in done)


def _workbook(rows: Iterable[Sequence[Any]]) -> bytes:
    from xlsxwriter import Workbook

    output = io.BytesIO()
    with Workbook(output, {"constant_memory": True}) as workbook:
        sheet = workbook.add_worksheet("Results")
        # Left to itself, the library would turn a user's text into formulas and links.
        sheet.add_write_handler(str, lambda own, *cell: own.write_string(*cell))
        sheet.freeze_panes(1, 1)
        sheet.set_column(0, 30, 15)
        sheet.set_row(0, None, workbook.add_format({"bold": True}))
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return output.getvalue()
