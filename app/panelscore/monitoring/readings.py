"""Stored values in a model's own analytes and units."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from panelscore.basics import Floats
from panelscore.errors import Refusal
from panelscore.monitoring.window import Window, as_if_sent, batch_around, rescore
from panelscore.panels.matching import match
from panelscore.panels.panel import Mark, Panel, Role
from panelscore.panels.qc.run import Run, with_standards
from panelscore.panels.roles import controls_of, role_named
from panelscore.registry.current import Deployed
from panelscore.scoring.settings import choices_in_force
from panelscore.submissions.entities import Result, Submission
from panelscore.submissions.stored import StoredInput, rows_input


class Reading(NamedTuple):
    values: Floats
    role: Role = Role.SAMPLE


Read = Callable[[Connection, Submission, Deployed, list[int]], list[Reading]]

# Each model's last window. A stored input never changes, and loading hundreds takes a while.
_kept: dict[tuple[Read, str], dict[object, Reading | None]] = {}


def readings(
    connection: Connection, deployed: Deployed, window: Window, read: Read
) -> Iterator[tuple[Submission, Result, Reading]]:
    """In the window's order, less the inputs that were meant for a version with other analytes."""
    before = _kept.get((read, deployed.name), {})
    kept: dict[object, Reading | None] = {}
    for submission, results in window.items():
        keys = [(deployed.settings_id, deployed.model.sha256, r.id, r.salt) for r in results]
        if all(key in before for key in keys):
            found = [before[key] for key in keys]
        else:
            rows = [result.id - submission.first_result for result in results]
            try:
                found = [*read(connection, submission, deployed, rows)]
            except Refusal:
                found = [None] * len(rows)
        kept.update(zip(keys, found, strict=True))
        pairs = zip(results, found, strict=True)
        yield from ((submission, result, reading) for result, reading in pairs if reading)
    _kept[read, deployed.name] = kept


def read_samples(
    connection: Connection, submission: Submission, deployed: Deployed, rows: list[int]
) -> list[Reading]:
    """As the training quantiles have them: below detection filled, missing left out."""
    manifest = deployed.model.manifest
    if manifest.pool_normalised:
        batch = batch_around(connection, submission, rows)
        panel = rescore(connection, batch, deployed).match.panel.take(batch.places)
    else:
        panel = _matched(connection, rows_input(connection, submission, rows), deployed)
    is_known = np.isin(panel.marks, (Mark.MEASURED, Mark.BELOW_DETECTION, Mark.ABOVE_RANGE))
    filled = manifest.predictor.fill(panel.values, panel.marks)
    return [Reading(values) for values in np.where(is_known, filled, np.nan)]


def read_controls(
    connection: Connection, submission: Submission, deployed: Deployed, rows: list[int]
) -> list[Reading]:
    """As batch QC has them: over their internal standards, where they have some."""
    sent = rows_input(connection, submission, rows)
    panel = with_standards(_matched(connection, sent, deployed), sent.panel)
    ratios = Run(panel, np.arange(len(panel.columns)), {}, {}).ratios(np.arange(len(rows)))
    values = np.where(deployed.model.limits.is_abundance, ratios, panel.values)
    # These rows are known to be controls, so a name that would be doubted among patients counts.
    roles = dict(enumerate(map(role_named, panel.sample_ids))) | controls_of(panel, sent.choices)
    return [Reading(own, roles[row] or Role.STANDARD) for row, own in enumerate(values)]


def _matched(connection: Connection, sent: StoredInput, deployed: Deployed) -> Panel:
    analytes = deployed.model.manifest.analytes
    choices = choices_in_force(*as_if_sent(connection, sent, deployed), analytes)
    return match(sent.panel, analytes, choices).panel
