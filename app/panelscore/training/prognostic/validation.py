"""A frozen model, or a ready-made grouping, against a cohort's survival. Nothing is refitted."""

import numpy as np

from panelscore.basics import Bools, Floats, Ints
from panelscore.errors import BadInput
from panelscore.panels.panel import Panel
from panelscore.scoring.bundle import Model
from panelscore.scoring.score import score
from panelscore.scoring.settings import DEFAULT_SETTINGS, LabSettings
from panelscore.statistics.survival.analysis import analyse, levels_of
from panelscore.training.options import Options
from panelscore.training.prognostic.intake import labels, take_in
from panelscore.training.prognostic.study import Validation, cautions, group_labels, summarise
from panelscore.training.prognostic.times import times_for

Graded = tuple[Bools, Floats, Ints, list[str]]  # who has a group; their scores and groups; labels


def validate(
    panel: Panel, model: Model, options: Options, settings: LabSettings = DEFAULT_SETTINGS
) -> Validation:
    subgroups = (*options.subgroups, *filter(None, (options.batch, options.site)))
    intake = take_in(panel, options.model_copy(update={"subgroups": subgroups}))
    notes = list(intake.notes)
    if options.groups:
        rows, scores, groups, names = _ready_made(intake.source, options.groups, options)
        method = f"The groups in the column '{options.groups}'"
        notes.append(f"These figures are for '{options.groups}'. The model was not applied.")
    else:
        rows, scores, groups, names = _scored(intake.source, model, options, settings)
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
        warnings=cautions(analysis),
    )


def _scored(source: Panel, model: Model, options: Options, settings: LabSettings) -> Graded:
    results, calls = score(source, model, settings, options.input), model.manifest.decision.calls
    rows = np.array(results.statuses) == "scored"
    if not rows.any():
        reason = next((flags[0].message for flags in results.flags.values() if flags), "")
        raise BadInput(f"The model scored none of the {len(rows)} patients. {reason}".strip())
    scores = np.array([value for value in results.scores if value is not None])
    groups = np.array([calls.index(call) for call in results.calls if call])
    return rows, scores, groups, group_labels(len(calls))


def _ready_made(source: Panel, column: str, options: Options) -> Graded:
    """A group's place in the natural order of the labels serves as its score."""
    entries = labels(source, column, "--groups", options)
    levels, rows = levels_of(entries), entries != ""
    groups = np.array([levels.index(entry) for entry in entries[rows]])
    return rows, groups.astype(float), groups, [f"Group {level}" for level in levels]
