"""How sure an ROC curve is, and what acting on a model would gain."""

import numpy as np

from panelscore.basics import Bools, Floats, Ints

_RESAMPLES = 1000


def net_benefit(is_case: Bools, probabilities: Floats, risks: Floats) -> Floats:
    """True positives a sample, less false ones weighted by the odds of each risk (Vickers 2006)."""
    true, false = (
        rows.sum() - np.searchsorted(np.sort(probabilities[rows]), risks)
        for rows in (is_case, ~is_case)
    )
    return (true - false * risks / (1 - risks)) / len(is_case)


def roc_band(is_case: Bools, scores: Floats, subjects: Ints) -> tuple[Floats, Floats, Floats]:
    """False positive rates, and the sensitivity's 95% limits at each, by resampling subjects."""
    order = np.argsort(-scores, kind="stable")
    is_case, subjects = is_case[order], np.unique(subjects, return_inverse=True)[1][order]
    is_last_of_tie = np.append(np.diff(scores[order]) != 0, True)
    rates, count = np.linspace(0, 1, 101), int(subjects.max()) + 1
    random = np.random.default_rng(0)
    curves: list[Floats] = []
    while len(curves) < _RESAMPLES:
        weights = np.bincount(random.integers(count, size=count), minlength=count)[subjects]
        true, false = (
            np.append(0, np.cumsum(weights * rows)[is_last_of_tie]) for rows in (is_case, ~is_case)
        )
        if true[-1] and false[-1]:
            curves.append(np.interp(rates, false / false[-1], true / true[-1]))
    low, high = np.quantile(curves, [0.025, 0.975], axis=0)
    return rates, low, high
