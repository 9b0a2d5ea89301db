"""Batch QC, as scoring applies it."""

import numpy as np

from panelscore.basics import Bools
from panelscore.panels.choices import Choices
from panelscore.panels.panel import Panel, Role
from panelscore.panels.roles import roles_of
from panelscore.scoring.findings import Findings

QC_NOT_RUN = "QC not run"


def review_batches(panel: Panel, choices: Choices, findings: Findings) -> tuple[Bools, list[str]]:
    """Which rows are controls, and each row's QC status."""
    is_control = np.array([role != Role.SAMPLE for role in roles_of(panel, choices)], dtype=bool)
    findings.scorable &= ~is_control
    return is_control, [QC_NOT_RUN] * len(panel)
