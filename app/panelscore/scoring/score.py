"""The one scoring path: a pure function of a Panel, a Model and the lab's settings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from panelscore.basics import Floats, Ints
from panelscore.panels.choices import NO_CHOICES, Choices
from panelscore.panels.matching.column_units import require_quantity
from panelscore.panels.panel import Mark, Panel
from panelscore.scoring.bundles.bundle import Model
from panelscore.scoring.decisions.base import NO_CALL, Decision
from panelscore.scoring.guards import checks
from panelscore.scoring.guards.batch_qc import review_batches
from panelscore.scoring.guards.doubtful_values import check_doubtful_values
from panelscore.scoring.guards.flags import Findings, SampleFlag
from panelscore.scoring.guards.range_scan import are_all_possible, survey
from panelscore.scoring.guards.remarks import check_remarks
from panelscore.scoring.guards.sample_level import check_sample_levels
from panelscore.scoring.guards.stated_limits import check_stated_limits, limits_as_values
from panelscore.scoring.lab_settings import (
    DEFAULT_SETTINGS,
    LabSettings,
    decision_in_force,
    match_in_force,
)
from panelscore.scoring.predictors.preprocessing import mark_zeros
from panelscore.scoring.results import ScoredPanel

_BORDERLINE = SampleFlag("borderline", "The score is too close to the threshold for a firm call.")
_NOT_FINITE = SampleFlag("impossible_value", "These values give no finite score.")
_IN_NO_BAND = SampleFlag("no_band", "None of the formula's bands holds for these values.")


def score(
    panel: Panel,
    model: Model,
    settings: LabSettings = DEFAULT_SETTINGS,
    choices: Choices = NO_CHOICES,
    controls: Sequence[Panel] = (),
    guarded: bool = True,
) -> ScoredPanel:
    """Match, check and score a panel. `controls` come from earlier submissions, oldest first.

    Unless `guarded`, a sample that would be withheld keeps its flags and gets its numbers too.
    Those are for comparing, never for reporting.
    """
    manifest = model.manifest
    require_quantity(panel.quantity, manifest.quantity)
    matched = match_in_force(panel, manifest.analytes, settings, choices)
    findings = Findings(len(panel), choices.confirmed_rows)
    quality = review_batches(panel, matched.panel, model, settings.qc, choices, controls, findings)
    if quality.panel is not matched.panel:
        matched = replace(matched, panel=quality.panel)
    decision = decision_in_force(manifest, settings)
    checks.flag_repeated_ids(matched.panel, findings)
    scores, calls = guarded_scores(matched.panel, model, decision, choices, findings)
    check_remarks(matched, findings)
    if not guarded:
        findings.scorable[[row for row in range(len(panel)) if row not in quality.roles]] = True

    certainty = decision.certainty(scores, calls)
    if (own := decision.event_probabilities(scores, matched.panel)) is not None:
        certainty = certainty._replace(probabilities=own)
    if certainty.is_borderline is not None:
        for row in findings.scorable_among(certainty.is_borderline):
            findings.note(row, _BORDERLINE)
    return ScoredPanel(
        model=model,
        match=matched,
        decision=decision,
        is_scored=findings.scorable,
        numbers=scores,
        call_indexes=calls,
        certainty=certainty,
        flags=dict(findings.flags),
        qc_by_row=quality.statuses,
        roles=quality.roles,
        batches=quality.batches,
        controls=quality.controls,
    )


def _check_formula(
    panel: Panel, calls: Ints, model: Model, decision: Decision, findings: Findings
) -> None:
    for row in findings.scorable_among(calls == NO_CALL):
        findings.withhold(row, _IN_NO_BAND)
    check_stated_limits(panel, calls, model, decision, findings)
    for is_cautioned, message in model.manifest.predictor.cautioned(panel.values):
        caution = SampleFlag("caution", message)
        for row in findings.scorable_among(is_cautioned):
            findings.note(row, caution)


@np.errstate(all="ignore")  # impossible values are scored too, and then withheld
def guarded_scores(
    panel: Panel, model: Model, decision: Decision, choices: Choices, findings: Findings
) -> tuple[Floats, Ints]:
    """Return scores and calls. Those of rows that a guard withholds must be ignored."""
    predictor, has_reference = model.manifest.predictor, model.manifest.reference is not None
    checks.check_specimens(panel, model, findings)
    filled = panel.values
    if has_reference or not are_all_possible(panel.values, panel.marks, model.limits):
        marks = mark_zeros(panel.values, panel.marks, model.limits.is_abundance)
        marks = limits_as_values(panel, marks, model)
        filled = predictor.fill(panel.values, marks)
        seen = survey(panel.values, marks, filled, model.limits)
        checks.check_cells(panel, marks, seen, model, findings)
    checks.check_whole_numbers(panel, model, findings)
    if has_reference:
        checks.check_file(seen, model, choices.confirmed, findings)
        checks.check_levels(seen, model, findings)
    scores, calls = decision.classify(predictor, filled)
    if np.count_nonzero(is_finite := np.isfinite(scores)) < len(scores):
        for row in findings.scorable_among(~is_finite):
            findings.withhold(row, _NOT_FINITE)
        scores = np.where(is_finite, scores, 0.0)
    if predictor.takes_limits:
        _check_formula(panel, calls, model, decision, findings)
    if has_reference:
        departures = None
        if profile := model.limits.profile:
            departures = profile.departures(filled, marks == Mark.MEASURED.value)
            check_sample_levels(filled, departures.levels, scores, calls, model, decision, findings)
        check_doubtful_values(
            filled, marks, seen, departures, scores, calls, model, decision, findings
        )
    return scores, calls
