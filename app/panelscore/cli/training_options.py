"""The command line's way of filling `Options`. A parameter's name is its field's name."""

import csv
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from panelscore.cli.options import pairs
from panelscore.errors import BadInput

if TYPE_CHECKING:
    from panelscore.training.options import Options


def _option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


Many = list[str] | None
Text = str | None
Number = float | None

Name = Annotated[Text, _option("N", "The model's name; by default, the bundle's.", "--name")]
Version = Annotated[Text, _option("V", "The model's version; by default 1.", "--version")]
Seed = Annotated[int | None, _option("N", "Fixes the result; by default 0.")]
Subject = Annotated[Text, _option("COL", "Rows with the same entry are one person's.")]
Batch = Annotated[Text, _option("COL", "Report by batch; training leaves each one out.")]
Site = Annotated[Text, _option("COL", "Report by site; training leaves each one out.")]
Ignore = Annotated[Many, _option("COLS", "Columns that are no analytes.")]
Keep = Annotated[Many, _option("COLS", "True analytes that a guard mistakes for a leak.")]
Where = Annotated[Many, _option("CONDITION", "Only rows such as 'TNM<4'. Repeatable.")]
Missing = Annotated[Many, _option("VALUES", "Entries that stand for no value, such as -1.")]
Permutations = Annotated[int | None, _option("N", "Rerun everything on N shuffled outcomes.")]
Holdout = Annotated[bool, typer.Option("--holdout", help="Also report one 66:34 split.")]
Workers = Annotated[int | None, typer.Option(metavar="N", min=1, help="By default, one a core.")]
Scheduler = Annotated[
    Text,
    typer.Option(
        metavar="ADDRESS", envvar="PANELSCORE_DASK_SCHEDULER", help="Fit on this Dask cluster."
    ),
]
Set = Annotated[
    Many, _option("KEY=VALUE", "A recipe's own setting, or TABLE.KEY of a recipe file.", "--set")
]

Outcome = Annotated[Text, _option("COL", "Screening: the column of diagnoses.")]
Positive = Annotated[Many, _option("VALUES", "The outcomes that count as cases.")]
Negative = Annotated[Many, _option("VALUES", "The outcomes that count as controls.")]
Clinical = Annotated[Many, _option("COLS", "Clinical answers to use beside the analytes.")]
Answers = Annotated[Many, _option("COL=LABEL:CODE,...", "A category's codes. Repeatable.")]
Threshold = Annotated[
    Literal["method", "equal", "youden", "sensitivity", "specificity"] | None,
    typer.Option(help="How the cut-off is chosen; by default, the method's own way."),
]
Target = Annotated[Number, _option("SHARE", "The sensitivity or specificity to aim for.")]

Normalisation = Annotated[
    Literal[
        "none",
        "internal_standard",
        "creatinine",
        "total_area",
        "vector_length",
        "quotient",
        "pools",
    ]
    | None,
    typer.Option(help="What each sample is divided by; by default, nothing."),
]
Reference = Annotated[Text, _option("COL", "The internal standard, or creatinine.")]
Transformed = Annotated[
    bool | None,
    typer.Option("--transformed/--raw", help="Are values already logged? By default, judged."),
]
Correlation = Annotated[Number, _option("R", "Drop one of two analytes that correlate above R.")]
AverageRepeats = Annotated[bool, _option("", "Average repeat injections.", "--average-repeats")]
DropDrifting = Annotated[bool, _option("", "Drop what drifts in the pools.", "--drop-drifting")]
DropNearBlank = Annotated[bool, _option("", "Drop what is near the blank.", "--drop-near-blank")]

Time = Annotated[Text, _option("COL", "Prognostic: the time to the event or last follow-up.")]
Event = Annotated[Text, _option("COL", "1 for the event, 0 for censored.")]
Markers = Annotated[Many, _option("COLS", "The candidate markers; by default, all.")]
Covariates = Annotated[Many, _option("COLS", "Clinical columns to adjust for.")]
Categorical = Annotated[Many, _option("COLS", "Covariates whose numbers are only labels.")]
Subgroups = Annotated[Many, _option("COLS", "Report survival within these.")]
Stage = Annotated[Text, _option("COL", "Set the risk groups against this stage.")]
Groups = Annotated[Text, _option("COL", "Validate this column of ready-made risk groups.")]
Times = Annotated[Many, _option("TIMES", "Report survival at these times.")]
TimeUnit = Annotated[Text, _option("UNIT", "Such as months.")]
Search = Annotated[
    Literal["global", "gradient", "auto", "none"] | None,
    typer.Option(help="How marker sets are searched."),
]


def options_from(parameters: Mapping[str, Any], base: "Options | None" = None) -> "Options":
    """`base` with what the command line gave. Parameters that are no option are passed over."""
    from panelscore.panels.choices import Choices
    from panelscore.training.options import Options, Preprocessing

    given = {
        name: value
        for name, value in parameters.items()
        # A flag that is off says nothing, and must not overrule the recipe file.
        if value not in (None, []) and (value is not False or name == "transformed")
    }
    for name, value in given.items():
        if isinstance(value, list) and name in Options.model_fields and name != "where":
            given[name] = list(dict.fromkeys(_split(value)))
    given["holdout"] = 0.34 if given.get("holdout") else None
    given["mapping"] = pairs(given.get("mapping"), "--map")
    given["units"] = pairs(given.get("units"), "--units", "*")

    def fields_of(record: Any) -> dict[str, Any]:
        return {name: given[name] for name in record.model_fields if given.get(name) is not None}

    changes = fields_of(Options) | {
        "preprocessing": fields_of(Preprocessing),
        "input": fields_of(Choices),
        "analytes": _answers(given.get("answers")),
        "settings": {"search": given["search"]} if "search" in given else {},
    }
    options = (base or Options()).updated(changes)
    for entry in given.get("overrides", ()):
        options = options.updated(_override(entry))
    return options


def recipe_options(recipe: str) -> "Options":
    """What RECIPE stands for: a recipe's name, or a recipe file."""
    from panelscore.training.options import Options
    from panelscore.training.recipe_file import from_toml
    from panelscore.training.recipes import PROGNOSTIC, recipe_named

    if recipe.lower().endswith(".toml"):
        return from_toml(Path(recipe).read_bytes(), recipe)
    if recipe != PROGNOSTIC:
        recipe_named(recipe)
    return Options(recipe=recipe)


def _split(lists: list[str]) -> list[str]:
    """A name with a comma in it goes in double quotes."""
    rows = csv.reader([" ".join(entry.splitlines()) for entry in lists], skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]


def _answers(entries: list[str] | None) -> dict[str, Any]:
    declared = {}
    for column, answers in pairs(entries, "--answers").items():
        coded = [answer.rpartition(":") for answer in _split([answers])]
        if not all(label for label, _, _ in coded):
            raise BadInput(f"--answers takes COL=LABEL:CODE,LABEL:CODE, not '{answers}'.")
        declared[column] = {"answers": [{"label": label, "code": code} for label, _, code in coded]}
    return declared


def _override(entry: str) -> dict[str, Any]:
    key, equals, text = entry.partition("=")
    if not equals:
        raise BadInput(f"--set takes KEY=VALUE, not '{entry}'.")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text.strip()  # a bare word
    table, dot, field = key.strip().partition(".")
    return {table: {field: value}} if dot else {"settings": {table.replace("-", "_"): value}}
