"""Find what else goes with both survival and the score, which a model may be learning instead."""

import numpy as np
from scipy.stats import kruskal

from panelscore.basics import Floats, Ints
from panelscore.errors import listed
from panelscore.panels.panel import Panel
from panelscore.statistics.survival.follow_up import FollowUp
from panelscore.statistics.survival.kaplan_meier import log_rank
from panelscore.training.cohort import descriptive
from panelscore.training.cohort.columns import entries_of, positions
from panelscore.training.options import Options
from panelscore.training.survival.markers import names_an_outcome

_LEVEL = 0.05


def confounding(
    source: Panel, scores: Floats, follow_up: FollowUp, markers: list[str], options: Options
) -> list[str]:
    """Warn of columns that go with both survival and the score.

    Age, sex, site and batch are tested at 5% each, and all other columns share one 5%.
    """
    # The study already says what the score adds to its covariates and its baseline.
    allowed_for = positions(source, (*options.clinical_columns, *options.baseline, *markers))
    tested = {}
    for column in descriptive.descriptive_columns(source, options, options.ignore):
        name = source.names[column]
        is_outcome = descriptive.follows_outcome(name) or names_an_outcome(name)
        if column not in allowed_for and name != options.stage and not is_outcome:
            tested[name] = _p_of_both(_levels(source, column, follow_up), scores, follow_up)
    usual = {name for name in tested if descriptive.usual_suspect(name, options)}
    found = [
        name
        for name, p in tested.items()
        if p < _LEVEL / (1 if name in usual else len(tested) - len(usual))
    ]
    warning = (
        f"Both survival and the score differ by {listed(found, 20)}. The model may be learning "
        "that. Make it the baseline, to see what the markers add."
    )
    return [warning] if found else []


def _levels(source: Panel, column: int, follow_up: FollowUp) -> Ints:
    """Numbers a column's labels, or the thirds of a number. -1 is an entry that cannot be used."""
    if not (line := descriptive.compared(source, column, follow_up.event)):
        return np.full(len(source), -1)
    if isinstance(line.cases, dict):
        entries = np.array(entries_of(source.text(column)))
        return np.where(entries == "", -1, np.unique(entries, return_inverse=True)[1])
    values = source.values[:, column]
    edges = np.nanquantile(values, [1 / 3, 2 / 3])
    return np.where(np.isnan(values), -1, np.searchsorted(edges, values))


def _p_of_both(levels: Ints, scores: Floats, follow_up: FollowUp) -> float:
    """Returns the larger of the p-values that survival, and the score, differ between levels."""
    known = levels >= 0
    levels, scores, follow_up = levels[known], scores[known], follow_up[known]
    # A column that only patients with the event have, such as a cause of death, is part of the
    # outcome.
    if follow_up.event.all() or not np.ptp(scores) or not (test := log_rank(levels, follow_up)):
        return 1.0
    return max(test.p, float(kruskal(*(scores[levels == at] for at in np.unique(levels))).pvalue))
