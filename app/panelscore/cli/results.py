"""`panelscore results`: submit, review, recompute and purge without a browser."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from panelscore.cli import options
from panelscore.cli.output import print_json, warn

if TYPE_CHECKING:
    from panelscore.audit.actor import Actor
    from panelscore.store.database import Database
    from panelscore.submissions.entities import Stored

commands = typer.Typer()
results = typer.Typer(help="Store, review, recompute and purge results.", no_args_is_help=True)
commands.add_typer(results, name="results")

Submission = Annotated[int, typer.Argument(min=1, help="A submission's id.")]
Result = Annotated[int, typer.Argument(min=1, help="A result's id.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="It stays with the results.")]
Batch = Annotated[str, typer.Option(metavar="ID", help="The batch, where the input names one.")]
Filter = Annotated[str | None, typer.Option(metavar="ID")]
Some = Annotated[list[int] | None, typer.Option("--result", help="Only this result. Repeatable.")]


@results.command()
def submit(
    model: Annotated[str, typer.Argument(help="The name of an active model.")],
    files: options.Files,
    id_column: options.Id = None,
    mapping: options.Map = None,
    units: options.Units = None,
    confirm: options.Confirm = None,
    quantity: options.Quantity = None,
    sheet: options.Sheet = None,
    layout: options.Layout = None,
    decimal: options.Decimal = None,
    as_json: options.Json = False,
) -> None:
    """Score files and store the results, as an upload does."""
    from panelscore.panels.choices import Choices
    from panelscore.registry.current import current
    from panelscore.submissions.drafts import Intake
    from panelscore.submissions.entities import File
    from panelscore.submissions.submit import read_for, submit_blocking

    choices = Choices(
        id_column=id_column,
        mapping=options.pairs(mapping, "--map"),
        units=options.pairs(units, "--units", bare_key="*"),
        confirmed=tuple(confirm or ()),
        quantity=quantity,
        sheet=sheet,
        layout=layout,
        decimal=decimal,
    )
    database, actor = _open()
    with database.read() as connection:
        deployed = current(connection, model)
    originals = [File(path.name, path.read_bytes()) for path in files]
    panel = read_for(deployed, originals, choices)
    intake = Intake(actor, deployed, panel, choices, originals, is_upload=True)
    _print(submit_blocking(database, intake), as_json)


@results.command("list")
def list_results(
    sample: Filter = None,
    subject: Filter = None,
    model: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    state: Literal["preliminary", "final", "corrected", "withdrawn"] | None = None,
    limit: Annotated[int, typer.Option(min=1, max=1000)] = 50,
    as_json: options.Json = False,
) -> None:
    """List stored results, newest first."""
    from panelscore.cli.tables import table
    from panelscore.reports.cells import number
    from panelscore.submissions import finding
    from panelscore.submissions.public import placed_results

    wanted = {"sample_id": sample, "subject_id": subject, "model": model, "state": state}
    database, actor = _open()
    with database.read() as connection:
        listing = finding.ResultListing.model_validate(wanted | {"limit": limit})
        rows = placed_results(connection, finding.list_results(connection, actor, listing))
    if as_json:
        return print_json({"results": rows})
    header = ("Sample", "Result", "Submission", "Model", "Call", "Score", "QC", "State", "Notice")
    cells = [
        (
            *(row["sample_id"], row["id"], row["submission_id"]),
            "{name}@{version}".format_map(row["model"]),
            *(row["call"] or row["status"], number(row["score"]), row["qc"] or "", row["state"]),
            row.get("notice", ""),
        )
        for row in rows
    ]
    return table("Results", header, cells) if rows else warn("No result matches.")


@results.command()
def show(submission: Submission, as_json: options.Json = False) -> None:
    """Print a submission's results, as CSV. This is recorded as an export."""
    from panelscore.submissions.exports import note_export
    from panelscore.submissions.stored import load

    database, actor = _open()
    with database.read() as connection:
        stored = load(connection, actor, submission)
    note_export(database, actor, submission, "standard output")
    _print(stored, as_json)


@results.command()
def export(
    submission: Submission,
    out: Annotated[Path, typer.Option(metavar="FILE.csv|FILE.xlsx")],
    reruns: Annotated[bool, typer.Option("--reruns", help="Samples to rerun, as CSV.")] = False,
) -> None:
    """Write a submission's results to a file."""
    from panelscore.submissions.exports import Table, export_table

    which: Table = "results.xlsx" if out.suffix.lower() == ".xlsx" else "results.csv"
    out.write_bytes(export_table(*_open(), submission, "reruns.csv" if reruns else which).content)


@results.command()
def pdf(
    submission: Submission,
    out: Annotated[Path, typer.Option(metavar="FILE.pdf")],
    result: Annotated[int | None, typer.Option(min=1, help="One page for this result.")] = None,
    batch: Annotated[str | None, typer.Option(metavar="ID", help="Only this batch.")] = None,
) -> None:
    """Write a PDF of a submission, or of one of its results. This is recorded as an export."""
    from panelscore.submissions.printing import export_batch, export_sample

    if result:
        out.write_bytes(export_sample(*_open(), result, submission).content)
    else:
        out.write_bytes(export_batch(*_open(), submission, batch).content)


@results.command()
def release(submission: Submission, only: Some = None) -> None:
    """Release a submission's preliminary results."""
    from panelscore.submissions import review

    database, actor = _open()
    with database.transaction() as connection:
        released, held = review.release_submission(connection, actor, submission, only or ())
    print(f"Released {len(released)}.")
    if held:
        warn(f"Reruns that need 'results choose': {', '.join(map(str, held))}.")


@results.command()
def withdraw(submission: Submission, reason: Reason, only: Some = None) -> None:
    """Withdraw a submission's results."""
    from panelscore.submissions import review

    database, actor = _open()
    with database.transaction() as connection:
        count = review.withdraw_submission(connection, actor, submission, reason, only or ())
    print(f"Withdrew {count}.")


@results.command()
def choose(result: Result, reason: Reason) -> None:
    """Release one run of a sample as the reportable one, and withdraw its others."""
    from panelscore.submissions import review

    database, actor = _open()
    with database.transaction() as connection:
        review.choose(connection, actor, result, reason)
    print(f"Result {result} is the reportable one.")


@results.command()
def correct(
    result: Result,
    reason: Reason,
    value: Annotated[
        list[str] | None, typer.Option(metavar="ANALYTE=VALUE", help="In the model's unit.")
    ] = None,
    sample_id: Filter = None,
    subject_id: Filter = None,
    order_id: Filter = None,
    as_json: options.Json = False,
) -> None:
    """Score a result's corrected input as a new one, which replaces it."""
    from panelscore.submissions import revising
    from panelscore.submissions.editing import Edits
    from panelscore.validation import checked

    ids = {"sample_id": sample_id, "subject_id": subject_id, "order_id": order_id}
    edits = checked(Edits, {"values": options.pairs(value, "--value"), **ids})
    _print(revising.correct(*_open(), result, edits, reason), as_json)


@results.command()
def rescore(
    submission: Submission,
    reason: Reason,
    only: Some = None,
    confirm: options.Confirm = None,
    as_json: options.Json = False,
) -> None:
    """Replace results with those of the version, settings and controls now in force."""
    from panelscore.submissions import revising

    new = revising.rescore(*_open(), submission, reason, only or (), confirmed=confirm or ())
    _print(new, as_json)


@results.command()
def exclude(
    submission: Submission,
    injections: Annotated[list[str], typer.Argument(metavar="INJECTION...")],
    reason: Reason,
    batch: Batch = "",
    as_json: options.Json = False,
) -> None:
    """Score a batch again with some injections left out of its QC."""
    from panelscore.submissions.revising import decide_batch

    _print(decide_batch(*_open(), submission, batch, injections, reason), as_json)


@results.command()
def accept(
    submission: Submission, reason: Reason, batch: Batch = "", as_json: options.Json = False
) -> None:
    """Score a batch although it failed QC."""
    from panelscore.submissions.revising import decide_batch

    _print(decide_batch(*_open(), submission, batch, (), reason), as_json)


@results.command()
def recompute(submission: Submission, as_json: options.Json = False) -> None:
    """Score a submission's stored input again and compare. Exits with 1 if anything differs."""
    from panelscore.submissions.recompute import recompute as compare
    from panelscore.submissions.stored import load

    database, actor = _open()
    with database.read() as connection:
        outcome = compare(connection, load(connection, actor, submission))
    if as_json:
        print_json(outcome.model_dump())
    elif outcome.same:
        print(f"The same: {outcome.results:,} of {outcome.results:,} results.")
    for each in () if as_json else outcome.differences:
        print(f"Result {each.result_id}, {each.field}: {each.stored!r} is now {each.recomputed!r}.")
    raise typer.Exit(0 if outcome.same else 1)


@results.command()
def purge(
    subject: Annotated[str, typer.Argument(help="A subject id.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="It stays in the audit trail.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Erase a subject's ids, values and files for good."""
    from panelscore.submissions import purge as purging

    database, actor = _open()
    if not yes:
        with database.read() as connection:
            count = len(purging.reach_of(connection, subject).erased)
        typer.confirm(f"Erase {count} results and their files for good?", abort=True, err=True)
    done = purging.purge(database, actor, subject, reason)
    print(f"Erased {done.results}.{purging.still_held(done.still_held_in)}")
    if done.spared:
        spared = ", ".join(map(str, done.spared))
        warn(
            f"Kept, as they name no subject and another subject has the same id: results {spared}."
        )


def _open() -> tuple["Database", "Actor"]:
    """With every feature loaded, since others listen for changes and have rows to purge."""
    from panelscore.audit.actor import command_line
    from panelscore.store.opening import open_database
    from panelscore.web.app import prepare

    database = open_database()
    prepare(database)
    return database, command_line()


def _print(stored: "Stored", as_json: bool) -> None:
    from panelscore.submissions.exports import csv_of
    from panelscore.submissions.public import public_submission

    if as_json:
        print_json(public_submission(stored))
    else:
        sys.stdout.write(csv_of(stored))
    warn(f"Submission {stored.submission.id}.")
