import numpy as np
import pytest
from scipy.special import expit

from panelscore.statistics.calibration import calibrate, reliability


def test_it_recovers_the_likelihood_ratio_whatever_the_prevalence():
    is_case = np.arange(20_000) % 5 == 0
    scores = np.random.default_rng(0).normal(size=len(is_case)) + 2 * is_case
    assert calibrate(is_case, scores) == pytest.approx((2, -2), abs=0.08)


@pytest.mark.parametrize("scores", [np.arange(40.0), np.ones(40)])
def test_a_backward_or_constant_score_gives_even_odds(scores):
    assert calibrate(np.arange(40) < 12, scores) == pytest.approx((0, 0), abs=1e-8)


def test_noise_gives_confidence_near_a_half():
    confidences = []
    for seed in range(40):
        scores = np.random.default_rng(seed).normal(size=83)
        slope, intercept = calibrate(np.arange(83) < 28, scores)
        confidences.append(expit(abs(slope * scores + intercept)).mean())
    assert np.mean(confidences) < 0.52


def test_separated_classes_do_not_give_certainty():
    is_case = np.arange(30) < 15
    slope, intercept = calibrate(is_case, is_case * 1.0)
    assert 0.85 < expit(slope + intercept) < 0.95


@pytest.mark.parametrize("boldness", [1, 2])
def test_the_reliability_slope_shows_overconfidence(boldness):
    random = np.random.default_rng(0)
    log_odds = random.normal(size=10_000)
    found = reliability(random.random(10_000) < expit(log_odds), expit(boldness * log_odds))
    assert found.slope == pytest.approx(1 / boldness, abs=0.06)
    assert sum(point.n for point in found.bins) == 10_000
