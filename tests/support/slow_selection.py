"""The slow, obvious eliminations, for tests and benchmarks to hold the fast ones against."""

import numpy as np
from sklearn.svm import SVC

from panelscore.statistics.roc import auc


def pls_round(values, is_case, held_out, columns, predict, metric="accuracy"):
    """By column: the merit and squared error without it. `predict(known, response, new)` fits."""
    merits, errors = np.zeros((2, len(columns)))
    for test in held_out:
        known, new, response, truth = (
            values[~test],
            values[test],
            is_case[~test] * 1.0,
            is_case[test],
        )
        for position in range(len(columns)):
            others = np.delete(columns, position)
            predicted = predict(known[:, others], response, new[:, others])
            right = (
                auc(truth, predicted) if metric == "auc" else np.mean((predicted > 0.5) == truth)
            )
            merits[position] += right / len(held_out)
            errors[position] += np.sum((predicted - truth) ** 2)
    return merits, errors


def pls_elimination(values, is_case, held_out, predict, metric="accuracy", rounds=None):
    """The columns in the order dropped, and the merit after each drop."""
    columns, dropped, curve = np.arange(values.shape[1]), [], []
    for _ in range(rounds or len(columns) - 1):
        merits, errors = pls_round(values, is_case, held_out, columns, predict, metric)
        position = np.lexsort((errors, -merits.round(11)))[0]
        dropped.append(columns[position])
        curve.append(merits[position])
        columns = np.delete(columns, position)
    return dropped, curve


def svm_round(values, is_case, subjects):
    """Over the fits without each subject: the mean weights, and the held-out decisions."""
    kernel, duals, decisions = values @ values.T, np.zeros(len(values)), np.zeros(len(values))
    costs = {label: len(is_case) / (2 * np.sum(is_case == label)) for label in (False, True)}
    for subject in np.unique(subjects):
        known, left_out = np.flatnonzero(subjects != subject), subjects == subject
        svm = SVC(kernel="precomputed", tol=1e-6, class_weight=costs)
        svm.fit(kernel[np.ix_(known, known)], is_case[known])
        support = known[svm.support_]
        duals[support] += svm.dual_coef_[0]
        decisions[left_out] = kernel[left_out][:, support] @ svm.dual_coef_[0] + svm.intercept_
    return duals @ values / len(np.unique(subjects)), decisions


def svm_elimination(values, is_case, subjects):
    """The columns in the order dropped, and each round's balanced accuracy."""
    columns, dropped, curve = list(range(values.shape[1])), [], []
    while columns:
        weights, decisions = svm_round(values[:, columns], is_case, subjects)
        curve.append((np.mean(decisions[is_case] > 0) + np.mean(decisions[~is_case] <= 0)) / 2)
        dropped.append(columns.pop(np.argmin(np.abs(weights))))
    return dropped, curve
