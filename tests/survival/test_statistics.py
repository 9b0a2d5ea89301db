"""Reference numbers are from R 4.2.2 with survival 3.5.3, on the same patients."""

import numpy as np
import pytest
from statsmodels.duration.hazard_regression import PHReg

from panelscore.statistics.survival.concordance import concordance, concordances
from panelscore.statistics.survival.cox import fit_cox, proportional_hazards
from panelscore.statistics.survival.follow_up import FollowUp
from panelscore.statistics.survival.kaplan_meier import (
    kaplan_meier,
    log_rank,
    median_follow_up,
    survival_at,
)

approx = pytest.approx

ROW = np.arange(60)
FOLLOW_UP = FollowUp((ROW * 37 % 23).astype(float), ROW * 7 % 10 < 7)  # with ties and zeros
DESIGN = np.column_stack([ROW * 5 % 4, ROW * 11 % 13 / 4 - FOLLOW_UP.time / 10])
GROUPS = ROW % 3


def follow_up(times, events):
    return FollowUp(np.array(times, float), np.array(events, bool))


def test_cox_with_tied_times_agrees_with_r():
    fit = fit_cox(DESIGN, FOLLOW_UP)
    assert fit.coefficients == approx([-0.106337781851, 0.544077405741], abs=1e-8)
    assert fit.standard_errors == approx([0.141470962695, 0.159128924388], abs=1e-8)
    assert fit.log_likelihood == approx(-130.614350364, abs=1e-8)
    assert fit.wald([0, 1]).chi2 == approx(11.8352414369)


@pytest.mark.parametrize(
    ("terms", "chi2"), [([0], 0.0821225377546), ([1], 7.8172520259843), ([0, 1], 8.1329142684772)]
)
def test_the_proportional_hazards_check_agrees_with_cox_zph(terms, chi2):
    test = proportional_hazards(fit_cox(DESIGN, FOLLOW_UP), DESIGN, FOLLOW_UP, terms)
    assert (test.chi2, test.df) == (approx(chi2), len(terms))


@pytest.mark.parametrize("seed", range(8))
def test_cox_agrees_with_statsmodels_whatever_the_scale_and_strength(seed):
    random = np.random.default_rng(seed)
    design = np.column_stack([random.normal(size=(120, 2)), random.lognormal(0, 1, 120)])
    time = np.ceil(random.exponential(20 / np.exp(design[:, 0] * seed / 3)))
    event, scale = random.random(120) < 0.7, np.array([1e-6, 1, 1e6])
    expected = PHReg(time, design, event.astype(int), ties="efron").fit()
    fit = fit_cox((design + 100) * scale, FollowUp(time, event))
    assert fit.coefficients * scale == approx(expected.params, abs=1e-6)
    assert fit.standard_errors * scale == approx(expected.bse, abs=1e-6)


def test_a_group_without_events_has_no_hazard_ratio_and_the_others_keep_theirs():
    groups = np.where(~FOLLOW_UP.event & (ROW % 2 == 0), 3, GROUPS)
    fit = fit_cox((groups[:, None] == [1, 2, 3]).astype(float), FOLLOW_UP)
    assert fit.diverged.tolist() == [False, False, True]
    assert fit.coefficients[:2] == approx([0.1438090500459, 0.0293774154546], abs=1e-6)
    assert fit.hazard_ratio(2).value is None
    assert fit.wald([0, 1, 2]) is None


def test_a_marker_that_orders_the_deaths_perfectly_does_not_converge():
    time = np.arange(30.0)
    assert not fit_cox(-time[:, None], FollowUp(time, np.ones(30, bool))).converged


def test_constant_and_repeated_terms_are_left_out_of_the_fit():
    fit = fit_cox(np.column_stack([DESIGN, np.full(60, 0.1), DESIGN @ [2, 1]]), FOLLOW_UP)
    assert fit.redundant.tolist() == [False, False, True, True]
    assert fit.coefficients[:2] == approx(fit_cox(DESIGN, FOLLOW_UP).coefficients)


def test_concordance_and_its_standard_error_agree_with_r():
    tied = concordance(DESIGN[:, 0], FOLLOW_UP)
    assert (tied.value, tied.standard_error) == approx((0.4706101190476, 0.0511919728403))
    assert tied.low < tied.value < tied.high
    within = concordance(DESIGN[:, 1], FOLLOW_UP, GROUPS)
    assert (within.value, within.standard_error) == approx((0.7155756207675, 0.0424578781272))


@pytest.mark.parametrize(("patients", "levels"), [(5, 3), (32, 32), (33, 999), (1100, 10**6)])
def test_concordance_equals_counting_every_pair(patients, levels):
    random = np.random.default_rng(patients)
    scores, time = (random.integers(0, most, patients).astype(float) for most in (levels, 20))
    event = random.random(patients) < 0.7
    outlived = (time[:, None] < time) | ((time[:, None] == time) & ~event)
    pairs = np.sign(scores[:, None] - scores)[event[:, None] & outlived]
    sets = FollowUp(time, event).risk_sets()
    assert concordance(scores, FollowUp(time, event)).value == approx((pairs.mean() + 1) / 2)
    assert concordances(scores[None, sets.order], sets) == approx([(pairs.mean() + 1) / 2])


def test_kaplan_meier_agrees_with_r():
    curve = kaplan_meier(FOLLOW_UP)
    first, later = survival_at(curve, FOLLOW_UP, [0, 10])
    assert (first.at_risk, first.value, later.at_risk) == (60, approx(0.95), 34)
    assert (later.value, later.standard_error, later.low, later.high) == approx(
        (0.5897884673291, 0.0645224066994, 0.4527152639246, 0.7034419190630)
    )
    assert dict(curve.median) == {"value": 13, "low": 9, "high": 17}
    assert dict(median_follow_up(FOLLOW_UP)) == {"value": 20, "low": 16, "high": None}
    assert log_rank(GROUPS, FOLLOW_UP).chi2 == approx(0.22722572306)


@pytest.mark.parametrize(
    ("events", "median"), [([1, 1, 1, 1], 2.5), ([1, 1, 0, 0], 2), ([1, 0, 0, 0], None)]
)
def test_the_median_follows_r_where_the_curve_rests_at_a_half_or_stays_above(events, median):
    assert kaplan_meier(follow_up([1, 2, 3, 4], events)).median.value == median


@pytest.mark.parametrize(("events", "survival"), [([1, 0], None), ([0, 0], None), ([1, 1], 0)])
def test_survival_after_the_last_follow_up_is_unknown_unless_all_have_died(events, survival):
    patients = follow_up([1, 2], events)
    assert survival_at(kaplan_meier(patients), patients, [3])[0].value == survival


def test_log_rank_leaves_out_a_group_that_was_never_at_risk():
    patients = follow_up([1, 2, 3, 4, 5], [0, 1, 1, 1, 1])
    assert log_rank(np.array([0, 1, 2, 1, 2]), patients).df == 1
    assert log_rank(np.array([0, 1, 1, 1, 1]), patients) is None


def test_a_level_that_only_one_early_death_has_converges():
    time, everyone = np.arange(400.0), np.ones(400, bool)
    fit = fit_cox((time == 2)[:, None].astype(float), FollowUp(time, everyone))
    # The score equation: that patient's shares of the first three risk sets sum to one.
    risk = np.exp(fit.coefficients[0])
    assert sum(risk / (risk + others) for others in (399, 398, 397)) == approx(1)
