"""What the `results` commands share."""

import gc
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from panelscore.cli.shared.output import print_json, printable, warn

if TYPE_CHECKING:
    from panelscore.audit.actor import Actor
    from panelscore.store.database import Database
    from panelscore.submissions.storage.entities import AppliedAnswer, Stored

Submission = Annotated[int, typer.Argument(min=1, help="A submission's id.")]
Filter = Annotated[str | None, typer.Option(metavar="ID")]


def open_results() -> tuple["Database", "Actor"]:
    """Open the database with every feature loaded, since they react to changes and purges."""
    from panelscore.audit.actor import command_line
    from panelscore.store.opening import open_database
    from panelscore.web.app import prepare

    database = open_database()
    prepare(database)
    gc.freeze()  # or a collection may visit all that is loaded while a server's writers wait
    return database, command_line()


def warn_of_saved(entries: Sequence["AppliedAnswer"]) -> None:
    from panelscore.submissions.intake.saved_answers.wording import sentence

    for used in entries:
        warn(printable(sentence(used)))


def print_stored(stored: "Stored", as_json: bool) -> None:
    from panelscore.submissions.exports.downloads import csv_of
    from panelscore.submissions.exports.result_json import public_submission

    if as_json:
        print_json(public_submission(stored))
    else:
        sys.stdout.write(csv_of(stored))
    warn_of_saved(stored.saved)
    warn(f"Submission {stored.submission.id}.")
