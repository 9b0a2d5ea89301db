"""`panelscore compare`."""

from typing import Annotated, Literal

import typer

from panelscore.cli import options as shared
from panelscore.cli import training_options as study
from panelscore.cli.reporting import Report, Reporter, Tables

commands = typer.Typer()

By = Annotated[
    Literal["algorithms", "normalisations", "rankers", "blocks", "recipes"],
    typer.Option(help="What to compare."),
]
Only = Annotated[
    str, typer.Option(metavar="NAMES", help="Just these contenders.", show_default=False)
]
Recipe = Annotated[
    str,
    typer.Option(
        "--recipe",
        metavar="RECIPE",
        help="What normalisations and blocks are tried with. A .toml file also gives the cohort.",
    ),
]


@commands.command()
def compare(
    files: shared.Files,
    by: By = "algorithms",
    only: Only = "",
    source: Recipe = "lasso",
    outcome: study.Outcome = None,
    positive: study.Positive = None,
    negative: study.Negative = None,
    clinical: study.Clinical = None,
    answers: study.Answers = None,
    subject: study.Subject = None,
    ignore: study.Ignore = None,
    keep: study.Keep = None,
    batch: study.Batch = None,
    site: study.Site = None,
    where: study.Where = None,
    missing: study.Missing = None,
    normalisation: study.Normalisation = None,
    reference: study.Reference = None,
    transformed: study.Transformed = None,
    correlation: study.Correlation = None,
    overrides: study.Set = None,
    seed: study.Seed = None,
    workers: study.Workers = None,
    scheduler: study.Scheduler = None,
    report: Report = None,
    tables: Tables = None,
    id_column: shared.Id = None,
    mapping: shared.Map = None,
    units: shared.Units = None,
    sheet: shared.Sheet = None,
    layout: shared.Layout = None,
    decimal: shared.Decimal = None,
    quantity: shared.Quantity = None,
    as_json: shared.Json = False,
) -> None:
    """Compare algorithms, normalisations, rankers, blocks or recipes on the same folds."""
    base = study.recipe_options(source)
    if by in ("algorithms", "recipes") or (by == "rankers" and base.recipe != "lasso"):
        # Of a recipe file, only the cohort and its preprocessing apply to these.
        base = base.model_copy(update={"recipe": "lasso", "settings": {}})
    options = study.options_from(locals(), base)

    from panelscore.cli.working import working
    from panelscore.training.cohort import take_in
    from panelscore.training.compare import compare as run

    reporter = Reporter(as_json, report, tables)
    intake = take_in(shared.read_paths(files, options.input), options)
    names = [name.strip() for name in only.split(",") if name.strip()]
    with working(workers, scheduler) as progress:
        comparison = run(intake, options, by, names, progress)
    reporter.report(comparison, options)
