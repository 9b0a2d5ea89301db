"""`panelscore compare`."""

from typing import Annotated

import typer

from panelscore.cli import options as shared
from panelscore.cli import training_options as study
from panelscore.cli.reporting import Report, Reporter, Tables
from panelscore.training.recipes import PROGNOSTIC

commands = typer.Typer()

By = Annotated[
    str | None,
    typer.Option(
        metavar="WHAT",
        help="Screening: algorithms (the default), normalisations, rankers, blocks or recipes. "
        "Survival: fitnesses (the default), groupings, searches or blocks.",
    ),
]
Only = Annotated[
    str, typer.Option(metavar="NAMES", help="Just these contenders.", show_default=False)
]
Recipe = Annotated[
    str | None,
    typer.Option(
        "--recipe",
        metavar="RECIPE",
        help="What normalisations and blocks are tried with: by default lasso, or prognostic "
        "with --time. A .toml file also gives the cohort.",
    ),
]


@commands.command()
def compare(
    files: shared.Files,
    by: By = None,
    only: Only = "",
    source: Recipe = None,
    outcome: study.Outcome = None,
    positive: study.Positive = None,
    negative: study.Negative = None,
    clinical: study.Clinical = None,
    answers: study.Answers = None,
    time: study.Time = None,
    event: study.Event = None,
    markers: study.Markers = None,
    covariates: study.Covariates = None,
    categorical: study.Categorical = None,
    search: study.Search = None,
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
    """Compare ways to model a cohort, for screening or for survival, on the same folds."""
    base = study.recipe_options(source or (PROGNOSTIC if time or event else "lasso"))
    is_survival = base.recipe == PROGNOSTIC
    by = by or ("fitnesses" if is_survival else "algorithms")
    is_foreign = by in ("algorithms", "recipes") or (by == "rankers" and base.recipe != "lasso")
    if is_foreign and not is_survival:
        # Of a recipe file, only the cohort and its preprocessing apply to these.
        base = base.model_copy(update={"recipe": "lasso", "settings": {}})
    options = study.options_from(locals(), base)

    from panelscore.cli.working import working
    from panelscore.training.cohort import take_in
    from panelscore.training.compare import compare as run
    from panelscore.training.compare_survival import compare_survival

    reporter = Reporter(as_json, report, tables)
    panel = shared.read_paths(files, options.input)
    names = [name.strip() for name in only.split(",") if name.strip()]
    with working(workers, scheduler) as progress:
        comparison = (
            compare_survival(panel, options, by, names, progress)
            if is_survival
            else run(take_in(panel, options), options, by, names, progress)
        )
    reporter.report(comparison, options)
