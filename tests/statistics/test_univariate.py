"""The expected p-values are from R 4.2: t.test, wilcox.test, shapiro.test, chisq.test, p.adjust."""

import numpy as np
import pytest

from panelscore.statistics import univariate

VALUES = np.array([5.1, 6.3, 7.2, 5.9, 8.4, 6.6, 4.2, 5.0, 3.9, 5.5, 4.8, 6.1, 4.4])
IS_CASE = np.arange(13) < 6


def test_differences_agree_with_r():
    positive, shifted = univariate.differences("ab", np.c_[VALUES, VALUES - 5], IS_CASE)
    assert positive.fold_change == pytest.approx((39.5 / 6) / (33.9 / 7))
    assert positive.t_test_p == pytest.approx(0.00711603275)
    assert positive.mann_whitney_p == pytest.approx(0.00815850816)
    assert shifted.fold_change is None
    assert shifted.t_test_p == pytest.approx(0.01174803092)


def test_constant_and_empty_columns_have_no_p_value_and_leave_the_rest_alone():
    values = np.c_[VALUES, np.ones(13), np.full(13, np.nan)]
    found, constant, empty = univariate.differences("abc", values, IS_CASE)
    assert constant.t_test_p is empty.t_test_p is empty.fold_change is None
    assert found.t_test_fdr == found.t_test_p


def test_false_discovery_rates_agree_with_r():
    found = univariate.false_discovery_rates(np.array([0.01, 0.04, np.nan, 0.03, 0.5]))
    assert found == pytest.approx([0.04, 0.16 / 3, np.nan, 0.16 / 3, 0.5], nan_ok=True)


def test_a_number_gets_the_t_test_only_if_both_classes_look_normal():
    normal = univariate.describe_number("Age", np.r_[VALUES, np.nan], np.r_[IS_CASE, True])
    skewed = univariate.describe_number("Age", np.where(VALUES > 8, 90, VALUES), IS_CASE)
    assert (normal.test, normal.missing, skewed.test) == ("t-test", 1, "Mann-Whitney")
    assert normal.cases.shapiro_p == pytest.approx(0.96354307881, abs=1e-6)
    assert (normal.p, skewed.p) == pytest.approx((0.01174803092, 0.00815850816))


def test_answers_get_the_chi_square_test():
    answers = ["F"] * 12 + ["M"] * 8 + ["F"] * 5 + ["M"] * 15 + [""]
    line = univariate.describe_category("Sex", answers, np.arange(41) < 20)
    assert (line.cases, line.missing) == ({"F": 12, "M": 8}, 1)
    assert line.p == pytest.approx(0.05497432872)
    assert univariate.describe_category("Sex", ["F"] * 13, IS_CASE).p is None
