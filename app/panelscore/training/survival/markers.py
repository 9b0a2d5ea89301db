"""Which columns are markers, and how each is entered."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from panelscore.basics import Bools
from panelscore.errors import BadInput, listed
from panelscore.panels.analytes import Analyte
from panelscore.panels.panel import Panel
from panelscore.statistics.survival.analysis import Patients
from panelscore.statistics.survival.follow_up import FollowUp
from panelscore.training.cohort import columns, leaks, row_filters
from panelscore.training.cohort.analytes import describe_analytes, matched
from panelscore.training.cohort.missing_codes import ask_about_codes
from panelscore.training.cohort.named_markers import filter_columns, named_markers, usable_markers
from panelscore.training.cohort.study_cohort import StudyCohort
from panelscore.training.options import Options
from panelscore.training.recipes import recipe_named
from panelscore.training.regression.columns import with_factors
from panelscore.training.survival import other_times
from panelscore.training.survival.intake import SurvivalIntake

INTENSITIES = ("negative", "weak", "moderate", "strong")
_NAMES_AN_OUTCOME = re.compile(
    r"\b(os|dfs|rfs|pfs|dss|dfi|pfi|ttp|ttr|efs|surv|survival|censor\w*|vital|dead|died|deaths?"
    r"|recurr\w+|relapsed?|progress\w+|follow ?up|time to|days to|months to)\b"
)


@dataclass(frozen=True, eq=False)
class SurvivalCohort(StudyCohort):
    row_fields = ("patients",)

    patients: Patients

    @property
    def is_positive(self) -> Bools:
        return self.patients.follow_up.event


def read_markers(intake: SurvivalIntake, options: Options) -> tuple[SurvivalCohort, dict[str, str]]:
    """Picks the marker columns. Returns the cohort, and why other columns were left out."""
    source, follow_up = intake.source, intake.patients.follow_up
    named, everything = named_markers(source, options), set(range(len(source.columns)))
    unused = everything - named if named else filter_columns(source, options)
    suspected = other_times.ends_of_follow_up(source, follow_up.time) | {
        column: reason
        for column in everything - unused
        if (reason := _suspicion(source, column, follow_up, is_named=bool(named)))
    }
    ignore = (*options.ignore, *(source.names[column] for column in sorted(unused)))
    unfiltered = options.model_copy(update={"ignore": ignore})
    usable = usable_markers(source, named, unfiltered, [follow_up.time, follow_up.event], suspected)
    texts = [index for index, name in enumerate(source.names) if usable.dropped.get(name) == "text"]
    worded = [column for column in texts if holds_intensities(source, column)]
    chosen = sorted([*usable.columns, *worded])
    if unusable := [source.columns[column].name for column in sorted(named - set(chosen))]:
        raise BadInput(
            f"--markers: {listed(unusable)} holds neither numbers nor {listed(INTENSITIES)}."
        )
    is_regression = recipe_named(options.recipe).is_regression
    if not (chosen or (is_regression and options.clinical_columns)):
        raise BadInput(
            "No column is left for a marker: all are text, ignored or otherwise used. For a model "
            "of clinical columns alone, use the recipe 'cox' and name them in --clinical."
        )
    ask_about_codes(source, chosen, options)
    patients, clinical, factors = intake.patients, [], frozenset[str]()
    if is_regression:
        # The clinical columns are in the score, so there is nothing left to adjust it for.
        clinical = sorted(
            {columns.find(source, at, "--clinical") for at in options.clinical_columns}
        )
        options, factors = with_factors(source, clinical, options)
        patients = replace(patients, covariates=patients.covariates[:, :0], terms=())
    analytes = _analytes(source, chosen, worded, clinical, options)
    values = matched(source, analytes, options)
    subjects, _ = columns.with_copies_joined(values, np.arange(len(values)))
    places = columns.batch_labels(source, options)
    cohort = SurvivalCohort(
        values,
        analytes,
        subjects,
        patients,
        factors=factors,
        batches=places.get("batch"),
        sites=places.get("site"),
    )
    taken = {source.columns[column].name for column in chosen}
    dropped = {name: reason for name, reason in usable.dropped.items() if name not in taken}
    return cohort, {} if named else dropped


def names_an_outcome(name: str) -> bool:
    return bool(_NAMES_AN_OUTCOME.search(leaks.words_of(leaks.spaced(name))))


def _suspicion(source: Panel, column: int, follow_up: FollowUp, is_named: bool) -> str | None:
    """Says why a column may be another outcome, such as relapse, and so not a marker."""
    if leaks.is_text(source, column):
        return None
    values = source.values[:, column]
    if names_an_outcome(source.columns[column].name):
        return "is named like an outcome"
    if len(np.unique(values[np.isfinite(values)])) == 2 and not is_named:
        return "has two values, like a clinical finding or another outcome"
    return other_times.suspicion(values, follow_up, len(source.columns), is_named)


def holds_intensities(source: Panel, column: int) -> bool:
    cells = list(filter(None, row_filters.entries(source, source.names[column], "--markers")))
    return np.mean(columns.is_one_of(cells or [""], (*INTENSITIES, *"0123"))).item() > 0.9


def _analytes(
    source: Panel, chosen: list[int], worded: list[int], clinical: list[int], options: Options
) -> tuple[Analyte, ...]:
    """Describes the markers. One that holds scores keeps them; others are cut into quartiles."""
    declared: dict[str, dict[str, Any]] = {}
    for column in chosen:
        values = source.values[:, column]
        levels = set(values[np.isfinite(values)].tolist())
        if column in worded or (levels and levels <= {0, 1, 2, 3, 4}):
            # On a 1-4 scale, a 0 must not pass for a valid score.
            codes = range(0 not in levels, 5) if 4 in levels else range(4)
            if len(levels) == 2 and column not in worded:  # nor a 3 where all were 0 or 1
                codes = range(int(min(levels)), int(max(levels)) + 1)
            answers = [
                {"label": INTENSITIES[code] if column in worded else str(code), "code": code}
                for code in codes
            ]
            name = source.columns[column].name
            name = options.input.mapping.get(name, name)
            declared[name] = {"kind": "ordinal", "answers": answers, "unit": None}
    # Quartiles are the same whether or not values were logged, so no note of that is passed on.
    described = options.updated({"analytes": declared}).updated({"analytes": options.analytes})
    if not clinical:  # covariates are described apart, if the model comes to read them
        apart = columns.positions(source, (*options.clinical_columns, *options.baseline))
        own = {
            name: fields
            for name, fields in described.analytes.items()
            if columns.position(source, name) not in apart - set(chosen)
        }
        described = described.model_copy(update={"analytes": own})
    return describe_analytes(source, chosen, clinical, described)[0]
