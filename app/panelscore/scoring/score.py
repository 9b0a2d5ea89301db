"""The one scoring path: a pure function of a Panel, a Model and the lab's settings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from panelscore.basics import Bools, Floats, Ints
from panelscore.panels.choices import NO_CHOICES, Choices
from panelscore.panels.conversion import require_quantity
from panelscore.panels.matching import match
from panelscore.panels.panel import Mark, Panel
from panelscore.scoring import guards
from panelscore.scoring.batches import review_batches
from panelscore.scoring.bundle import Model
from panelscore.scoring.decisions import Decision, Threshold
from panelscore.scoring.doubts import check_doubts
from panelscore.scoring.findings import Findings, Flag
from panelscore.scoring.preprocessing import mark_zeros
from panelscore.scoring.results import Results
from panelscore.scoring.settings import DEFAULT_SETTINGS, LabSettings, choices_in_force

_BORDERLINE = Flag("borderline", "The score is close to the threshold.")
_NOT_FINITE = Flag("impossible_value", "These values give no finite score.")


def score(
    panel: Panel,
    model: Model,
    settings: LabSettings = DEFAULT_SETTINGS,
    choices: Choices = NO_CHOICES,
    controls: Sequence[Panel] = (),
) -> Results:
    """`controls` are the `Results.controls` of earlier submissions, oldest first."""
    analytes = model.manifest.analytes
    require_quantity(panel.quantity, model.manifest.quantity)
    matched = match(panel, analytes, choices_in_force(settings, choices, analytes))
    findings = Findings(len(panel))
    quality = review_batches(panel, matched.panel, model, settings.qc, choices, controls, findings)
    if quality.panel is not matched.panel:
        matched = replace(matched, panel=quality.panel)
    decision = decision_in_force(model, settings)
    scores, calls = _guarded_scores(matched.panel, model, decision, choices, findings)

    threshold = prevalence = None
    confidences = probabilities = np.full(len(panel), None)
    if isinstance(decision, Threshold):
        threshold = decision.value
        near = (np.abs(scores - threshold) < decision.borderline) & findings.scorable
        for row in np.flatnonzero(near).tolist():
            findings.note(row, _BORDERLINE)
        if calibration := decision.calibration:
            prevalence = settings.prevalence or calibration.prevalence
            even = calibration.probability(scores)
            confidences = np.where(calls == 1, even, 1 - even)
            probabilities = calibration.probability(scores, prevalence)

    scored = findings.scorable
    statuses = ["scored" if has_score else "no_result" for has_score in scored.tolist()]
    for row in quality.roles:
        statuses[row] = "control"
    return Results(
        model=model,
        match=matched,
        threshold=threshold,
        prevalence=prevalence,
        statuses=statuses,
        scores=_where(scored, scores),
        calls=_where(scored, np.array(decision.calls, dtype=object)[calls]),
        confidences=_where(scored, confidences),
        probabilities=_where(scored, probabilities),
        flags=dict(findings.flags),
        qc=quality.statuses,
        roles=quality.roles,
        batches=quality.batches,
        controls=quality.controls,
    )


def decision_in_force(model: Model, settings: LabSettings) -> Decision:
    decision = model.manifest.decision
    if settings.threshold is None or not isinstance(decision, Threshold):
        return decision
    return decision.model_copy(update={"value": settings.threshold})


def _guarded_scores(
    panel: Panel, model: Model, decision: Decision, choices: Choices, findings: Findings
) -> tuple[Floats, Ints]:
    """Scores and calls, which mean something only where `findings` leaves a row scorable."""
    predictor, has_reference = model.manifest.predictor, model.manifest.reference is not None
    marks = mark_zeros(panel.values, panel.marks, model.limits.is_abundance)
    guards.flag_repeated_ids(panel, findings)
    guards.check_specimens(panel, model, findings)
    guards.check_cells(panel, marks, model, findings)
    filled = predictor.fill(panel.values, marks)
    if has_reference:
        is_missing = (marks == Mark.NOT_MEASURED) | (marks == Mark.INVALID)
        guards.check_levels(filled, is_missing, model, choices.confirmed, findings)
    scores, calls = decision.classify(predictor, filled)
    if not (is_finite := np.isfinite(scores)).all():
        for row in np.flatnonzero(~is_finite & findings.scorable).tolist():
            findings.withhold(row, _NOT_FINITE)
        scores = np.where(is_finite, scores, 0.0)
    if has_reference:
        check_doubts(filled, marks, calls, model, decision, findings)
    return scores, calls


def _where(scored: Bools, column: Any) -> Sequence[Any]:
    return (column if scored.all() else np.where(scored, column, np.array(None))).tolist()
