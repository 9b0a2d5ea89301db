"""`panelscore compare`."""

import statistics
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from panelscore.cli import options as shared
from panelscore.cli import training_options as study
from panelscore.cli.output import print_json, warn

if TYPE_CHECKING:
    from panelscore.training.compare import Comparison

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

    from panelscore.cli.tables import printable
    from panelscore.cli.working import working
    from panelscore.training.cohort import take_in
    from panelscore.training.compare import compare as run

    intake = take_in(shared.read_paths(files, options.input), options)
    names = [name.strip() for name in only.split(",") if name.strip()]
    with working(workers) as progress:
        comparison = run(intake, options, by, names, progress)
    if as_json:
        print_json(comparison.model_dump(mode="json"))
    else:
        _show(comparison)
    for note in comparison.notes:
        warn(f"Note: {printable(note)}")


def _show(comparison: "Comparison") -> None:
    from panelscore.cli.tables import number, p_value, say, table, with_interval

    best = comparison.entries[0]
    against_best = {one.second: one for one in comparison.contrasts if one.first == best.name}
    rows = []
    for entry in comparison.entries:
        figures, test = entry.performance, against_best.get(entry.name)
        rows.append(
            [
                entry.name,
                with_interval(figures.auc, figures.auc_interval),
                number(statistics.stdev(entry.fold_aucs)),
                number(figures.sensitivity, 2),
                number(figures.specificity, 2),
                *([p_value(test.p), p_value(test.fdr)] if test else ["", ""]),
            ]
        )
    say(
        f"{best.performance.cases} cases and {best.performance.controls} controls, "
        f"{len(comparison.candidates)} columns."
    )
    table(
        f"Nested on the same five folds; p is DeLong's, against {best.name}",
        [comparison.compared.capitalize(), "AUC", "SD of folds", "Sens.", "Spec.", "p", "FDR"],
        rows,
    )
    say("")
    for name, reason in comparison.skipped.items():
        say(f"Skipped {name}: {reason}")
    say("The best of several was also the luckiest: expect a little less of it on new samples.")
