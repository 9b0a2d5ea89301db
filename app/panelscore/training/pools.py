"""Pool normalisation of a training run, by the steps that scoring will take."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from panelscore.errors import BadInput, listed
from panelscore.panels.analytes import Analyte
from panelscore.panels.names import find_columns
from panelscore.panels.panel import Panel
from panelscore.panels.qc.normalisation import normalise_by_pools
from panelscore.panels.qc.run import run_of
from panelscore.training.columns import cells
from panelscore.training.options import Options


def by_pools(panel: Panel, analytes: Sequence[Analyte], options: Options) -> Panel:
    """`panel` still holds its pools."""
    if options.batch:
        batches = cells(panel, options.batch, "--batch")
        panel = replace(panel, details={**panel.details, "batch_id": batches})
    places = np.array(find_columns(panel.columns, analytes, options.input.mapping))
    abundances = places[[analyte.kind == "abundance" for analyte in analytes]]
    if not len(abundances):
        raise BadInput("The normalisation 'pools' needs abundances, not transformed values.")
    run = replace(run_of(panel, options.input), columns=abundances)
    if bare := [batch.name for batch in run.batches if len(batch.samples) and not len(batch.pools)]:
        where = f"batch {listed(bare)}" if any(bare) else "this file"
        raise BadInput(f"There is no pool to normalise by in {where}. Give pools the role 'pool'.")
    return normalise_by_pools(run)
