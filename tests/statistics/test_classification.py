import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

from panelscore.statistics.classification import classify

IS_CASE = np.repeat([True, True, False, False], [18, 2, 27, 3])
IS_POSITIVE = np.repeat([True, False, False, True], [18, 2, 27, 3])


def test_rates_have_wilson_intervals_and_ratios_have_log_intervals():
    found = classify(IS_CASE, IS_POSITIVE)
    assert found.sensitivity.interval == pytest.approx(proportion_confint(18, 20, method="wilson"))
    assert found.positive_predictive_value.value == pytest.approx(18 / 21)
    log_error = (1 / 18 - 1 / 20 + 1 / 3 - 1 / 30) ** 0.5
    assert found.positive_likelihood_ratio.interval == pytest.approx(
        9 * np.exp([-1.959964 * log_error, 1.959964 * log_error])
    )


def test_repeating_each_subject_does_not_narrow_the_intervals():
    twice = np.repeat(np.arange(50), 2)
    repeated = classify(IS_CASE[twice], IS_POSITIVE[twice], twice)
    assert repeated.specificity.interval == pytest.approx(
        classify(IS_CASE, IS_POSITIVE).specificity.interval
    )


def test_what_the_counts_cannot_give_is_none():
    assert classify(IS_CASE, IS_CASE).positive_likelihood_ratio is None
    assert classify(IS_CASE[:20], IS_POSITIVE[:20]).specificity is None
