"""`panelscore train` and `panelscore validate`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from panelscore.cli import options as shared
from panelscore.cli import training_options as study
from panelscore.cli.output import warn
from panelscore.cli.reporting import Gmt, Report, Reporter, Tables
from panelscore.errors import BadInput
from panelscore.training.recipes import PROGNOSTIC, RECIPES

commands = typer.Typer()

Recipe = Annotated[
    str,
    typer.Argument(
        metavar="RECIPE", help=f"{', '.join([*RECIPES, PROGNOSTIC])}, or a recipe file (.toml)."
    ),
]
Out = Annotated[Path, typer.Option(metavar="BUNDLE", help="A folder, or a file ending in .zip.")]
SaveRecipe = Annotated[
    Path | None, typer.Option(metavar="FILE.toml", help="Also write these options to a new file.")
]
RecipeFile = Annotated[
    str | None,
    typer.Option("--recipe", metavar="FILE.toml", help="Take the options from a recipe file."),
]
CutOff = Annotated[
    float | None, typer.Option("--threshold", metavar="SCORE", help="Try another cut-off.")
]


@commands.command()
def train(
    source: Recipe,
    files: shared.Files,
    out: Out,
    name: study.Name = None,
    version: study.Version = None,
    outcome: study.Outcome = None,
    positive: study.Positive = None,
    negative: study.Negative = None,
    clinical: study.Clinical = None,
    answers: study.Answers = None,
    threshold: study.Threshold = None,
    target: study.Target = None,
    time: study.Time = None,
    event: study.Event = None,
    markers: study.Markers = None,
    covariates: study.Covariates = None,
    categorical: study.Categorical = None,
    search: study.Search = None,
    subgroups: study.Subgroups = None,
    stage: study.Stage = None,
    times: study.Times = None,
    time_unit: study.TimeUnit = None,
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
    average_repeats: study.AverageRepeats = False,
    drop_drifting: study.DropDrifting = False,
    drop_near_blank: study.DropNearBlank = False,
    overrides: study.Set = None,
    seed: study.Seed = None,
    holdout: study.Holdout = False,
    permutations: study.Permutations = None,
    workers: study.Workers = None,
    scheduler: study.Scheduler = None,
    save_recipe: SaveRecipe = None,
    report: Report = None,
    tables: Tables = None,
    gmt: Gmt = None,
    id_column: shared.Id = None,
    mapping: shared.Map = None,
    units: shared.Units = None,
    sheet: shared.Sheet = None,
    layout: shared.Layout = None,
    decimal: shared.Decimal = None,
    quantity: shared.Quantity = None,
    as_json: shared.Json = False,
) -> None:
    """Train a model, measure it by nested cross-validation, and freeze it as a bundle."""
    options = study.options_from(locals(), study.recipe_options(source))

    from panelscore.cli.working import working
    from panelscore.scoring.bundle import check_destination
    from panelscore.training.recipe_file import to_toml
    from panelscore.training.train import train as run

    check_destination(out)
    reporter = Reporter(as_json, report, tables, gmt)
    if not options.name:
        stem = re.sub(r"[^A-Za-z0-9._-]+", "-", out.name.removesuffix(".zip")).strip("._-")
        options = options.updated({"name": stem[:64] or options.recipe})
    panel = shared.read_paths(files, options.input)
    if save_recipe and save_recipe.exists():
        raise BadInput(f"'{save_recipe}' exists. Choose another place for the recipe file.")
    with working(workers, scheduler) as progress:
        model, findings = run(panel, options, progress)
    model.save(out)
    if save_recipe:
        save_recipe.write_text(to_toml(options), encoding="utf-8")
    reporter.report(findings, options, model)
    warn(f"Saved {model.manifest.name} {model.manifest.version} ({model.sha256[:12]}) to {out}")


@commands.command()
def validate(
    model: shared.ModelName,
    files: shared.Files,
    source: RecipeFile = None,
    outcome: study.Outcome = None,
    positive: study.Positive = None,
    negative: study.Negative = None,
    cut_off: CutOff = None,
    time: study.Time = None,
    event: study.Event = None,
    covariates: study.Covariates = None,
    categorical: study.Categorical = None,
    subgroups: study.Subgroups = None,
    stage: study.Stage = None,
    groups: study.Groups = None,
    times: study.Times = None,
    time_unit: study.TimeUnit = None,
    subject: study.Subject = None,
    ignore: study.Ignore = None,
    keep: study.Keep = None,
    batch: study.Batch = None,
    site: study.Site = None,
    where: study.Where = None,
    missing: study.Missing = None,
    report: Report = None,
    tables: Tables = None,
    id_column: shared.Id = None,
    mapping: shared.Map = None,
    units: shared.Units = None,
    confirm: shared.Confirm = None,
    sheet: shared.Sheet = None,
    layout: shared.Layout = None,
    decimal: shared.Decimal = None,
    quantity: shared.Quantity = None,
    as_json: shared.Json = False,
) -> None:
    """Measure a frozen model on a labelled cohort. Nothing is refitted."""
    base = study.recipe_options(source) if source else None
    options = study.options_from({**locals(), "confirmed": confirm}, base)

    from panelscore.registry.resolving import resolve
    from panelscore.scoring.reading import read_for_model
    from panelscore.training.validate import validate as run
    from panelscore.validation import checked

    reporter = Reporter(as_json, report, tables)
    frozen, settings = resolve(model)
    if cut_off is not None:
        settings = checked(type(settings), dict(settings) | {"threshold": cut_off})
    panel = read_for_model(shared.contents(files), options.input, frozen, settings)
    findings = run(panel, frozen, options, settings)
    reporter.report(findings, options, frozen)
