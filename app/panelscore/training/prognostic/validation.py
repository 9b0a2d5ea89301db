"""A frozen model, or a ready-made grouping, against a cohort's survival. Nothing is refitted."""

import numpy as np

from panelscore.basics import Bools, Floats, Ints
from panelscore.errors import BadInput, NeedsDecision, Question, listed
from panelscore.panels.analytes import Analyte
from panelscore.panels.names import fold
from panelscore.panels.panel import Panel
from panelscore.scoring.bundle import Model
from panelscore.scoring.results import Results
from panelscore.scoring.score import score
from panelscore.scoring.settings import DEFAULT_SETTINGS, LabSettings
from panelscore.statistics.survival.analysis import analyse, levels_of
from panelscore.training.options import Options
from panelscore.training.prognostic.intake import labels, take_in
from panelscore.training.prognostic.study import Validation, cautions, group_labels, summarise
from panelscore.training.prognostic.times import times_for
from panelscore.training.validate import cohort_warnings

Graded = tuple[Bools, Floats, Ints, list[str]]  # who has a group; their scores and groups; labels


def validate(
    panel: Panel, model: Model, options: Options, settings: LabSettings = DEFAULT_SETTINGS
) -> Validation:
    subgroups = (*options.subgroups, *filter(None, (options.batch, options.site)))
    intake = take_in(panel, options.model_copy(update={"subgroups": subgroups}))
    notes, warnings = list(intake.notes), []
    if options.groups:
        rows, scores, groups, names = _ready_made(intake.source, options.groups, options)
        method = f"The groups in the column '{options.groups}'"
        notes.append(f"These figures are for '{options.groups}'. The model was not applied.")
    else:
        results = score(intake.source, model, settings, options.input)
        rows, scores, groups, names = _scored(intake.source, results)
        warnings = cohort_warnings(results, list(range(len(rows))))
        method = "The frozen model, applied unchanged"
    patients = intake.patients[rows]
    times = times_for(patients.follow_up, options)
    analysis = analyse(scores, groups, names, patients, times.stated, times.axis)
    return Validation(
        model=None if options.groups else model.identity,
        performance=summarise(analysis, method),
        analysis=analysis,
        accounting=intake.accounting,
        not_scored=(~rows).sum(),
        failed_fits=analysis.failed_fits,
        time_unit=times.unit,
        notes=notes,
        warnings=[*warnings, *cautions(analysis)],
    )


def _scored(source: Panel, results: Results) -> Graded:
    rows, calls = np.array(results.statuses) == "scored", results.model.manifest.decision.calls
    if not rows.any():
        reason = next((flags[0].message for flags in results.flags.values() if flags), "")
        message = f"The model scored none of the {len(rows)} patients. {reason}".strip()
        questions = _likelier_columns(source, results)
        raise NeedsDecision(message, questions) if questions else BadInput(message)
    scores = np.array([value for value in results.scores if value is not None])
    groups = np.array([calls.index(call) for call in results.calls if call])
    return rows, scores, groups, group_labels(len(calls))


def _likelier_columns(source: Panel, results: Results) -> list[Question]:
    """A file often has a marker's level under its own name, and its score under a longer one."""

    def fits(column: int, analyte: Analyte) -> bool:
        values = source.values[:, column]
        levels = set(values[np.isfinite(values)].tolist())
        return bool(levels) and levels <= {answer.code for answer in analyte.answers}

    questions = []
    for analyte, used in zip(results.model.manifest.analytes, results.match.sources, strict=True):
        rivals = tuple(
            name
            for column, name in enumerate(source.names)
            if fold(name).startswith(fold(used)) and fits(column, analyte)
        )
        if rivals and used not in rivals:
            text = f"Is {listed(rivals)} meant as '{analyte.name}'?"
            questions.append(Question("mapping", text, analyte.name, rivals))
    return questions


def _ready_made(source: Panel, column: str, options: Options) -> Graded:
    """A group's place in the natural order of the labels serves as its score."""
    entries = labels(source, column, "--groups", options)
    levels, rows = levels_of(entries), entries != ""
    groups = np.array([levels.index(entry) for entry in entries[rows]])
    return rows, groups.astype(float), groups, [f"Group {level}" for level in levels]
