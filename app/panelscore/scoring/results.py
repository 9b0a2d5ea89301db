"""Results, held as columns, and their public form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from panelscore.panels.matching import Match
from panelscore.panels.panel import DETAILS, Panel, Role
from panelscore.panels.qc.report import BatchReport
from panelscore.scoring.bundle import Model
from panelscore.scoring.decisions import RiskGroups
from panelscore.scoring.findings import Flag
from panelscore.scoring.manifest import Manifest

RESEARCH_USE_ONLY = "Research use only"


@dataclass(frozen=True, eq=False)
class Results:
    """One entry a sample, in the input's order. A sample that is not scored has None."""

    model: Model
    match: Match
    threshold: float | None
    prevalence: float | None
    statuses: Sequence[str]
    scores: Sequence[float | None]
    calls: Sequence[str | None]
    confidences: Sequence[float | None]
    probabilities: Sequence[float | None]
    flags: Mapping[int, Sequence[Flag]]  # only rows that have some
    qc: Sequence[str]
    roles: Mapping[int, Role]  # only rows that are controls
    batches: Sequence[BatchReport]  # only those with a control, an exclusion or a finding
    controls: Panel | None  # what later submissions of the same batches may share

    @property
    def sample_ids(self) -> Sequence[str]:
        return self.match.panel.sample_ids

    def rows(self) -> list[dict[str, Any]]:
        by_call = fields_by_call(self.model.manifest, self.threshold, self.prevalence)
        columns = (self.statuses, self.scores, self.calls, self.confidences, self.probabilities)
        rows: list[dict[str, Any]] = [
            {
                "sample_id": sample_id,
                "status": status,
                "score": score,
                "call": call,
                "confidence": confidence,
                "probability": probability,
                **by_call[call],
                "flags": [],
                "qc": qc,
            }
            for sample_id, status, score, call, confidence, probability, qc in zip(
                self.sample_ids, *columns, self.qc, strict=True
            )
        ]
        for row, flags in self.flags.items():
            rows[row]["flags"] = [flag._asdict() for flag in flags]
        for name, cells in self.match.panel.details.items():
            for result, cell in zip(rows, cells, strict=True) if name in DETAILS else ():
                result[name] = cell or None
        for row, role in self.roles.items():
            rows[row]["role"] = rows[row].get("role") or role.value
        return rows


def fields_by_call(
    manifest: Manifest, threshold: float | None, prevalence: float | None
) -> dict[str | None, dict[str, Any]]:
    """The fields of a result that follow from its model and its call. None is no call."""
    decision = manifest.decision
    shared: dict[str, Any] = {"threshold": threshold, "prevalence": prevalence}
    if manifest.card.research_use_only:
        shared["notice"] = RESEARCH_USE_ONLY
    if not isinstance(decision, RiskGroups):
        return dict.fromkeys((None, *decision.calls), shared)
    fields: dict[str | None, dict[str, Any]] = {}
    for call, group in [(None, None), *zip(decision.calls, decision.groups, strict=True)]:
        ratios = [ratio.model_dump() for ratio in group.hazard_ratios] if group else []
        survival = group.survival if group else ()
        fields[call] = {
            "cut_points": decision.cuts,
            "hazard_ratio": ratios[0]["value"] if ratios else None,
            "hazard_ratio_interval": ratios[0]["interval"] if ratios else None,
            "hazard_ratios": ratios,
            "survival": [{**at.model_dump(), "time_unit": decision.time_unit} for at in survival],
            **shared,
        }
    return fields
