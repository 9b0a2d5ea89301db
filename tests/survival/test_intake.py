"""Which rows and columns of a file count, and what the user hears about the rest."""

import numpy as np
import pytest

from panelscore.errors import BadInput
from panelscore.training.cohort.leaks import Suspects
from panelscore.training.survival.intake import take_in
from panelscore.training.survival.markers import names_an_outcome, read_markers
from tests.support.survival import survival_columns, survival_options, survival_panel


def intake(columns, **options):
    return take_in(survival_panel(columns), survival_options(**options))


def markers(columns, **options):
    return read_markers(intake(columns, **options), survival_options(**options))[0]


@pytest.fixture
def columns():
    return survival_columns(patients=80, markers=3, effects={})


def test_unusable_rows_are_left_out_and_counted_and_zero_times_stay(columns):
    columns["months"][:4] = ["", "NA", -2, 0]
    columns["died"][4:6] = ["", 9]
    columns["age"][6] = "unknown"
    found = intake(columns)
    assert dict(found.accounting) == {
        "rows": 80,
        "left_out": {"no time": 2, "negative time": 1, "no event code": 1, "event code '9'": 1},
        "zero_times": 1,
        "without_covariates": 1,
    }
    assert len(found.source) == 75


def test_events_coded_one_and_two_must_be_named(columns):
    expected = sum(columns["died"])
    columns["died"] = [code + 1 for code in columns["died"]]
    with pytest.raises(BadInput, match="--positive"):
        intake(columns)
    assert intake(columns, positive=["2"], negative=["1"]).patients.follow_up.events == expected


def test_dead_and_alive_need_no_explanation(columns):
    expected = sum(columns["died"])
    columns["died"] = ["Dead" if code else "alive" for code in columns["died"]]
    assert intake(columns).patients.follow_up.events == expected


@pytest.mark.parametrize("cell", ["12+", ">60"])
def test_a_time_that_is_no_plain_number_is_refused_by_sample(columns, cell):
    columns["months"][5] = cell
    with pytest.raises(BadInput, match="P005"):
        intake(columns)


def test_minus_one_is_never_fitted_as_a_value_unless_someone_says_so(columns):
    columns["change"] = [-1, 0, 1, 2] * 20
    with pytest.raises(BadInput, match=r"(?s)--missing=-1.*--keep change"):
        intake(columns, covariates=["change"])
    assert (
        intake(columns, covariates=["change"], missing=["-1"]).accounting.without_covariates == 20
    )
    assert (
        intake(columns, covariates=["change"], keep=["change"]).accounting.without_covariates == 0
    )


def test_an_age_or_a_stage_of_minus_one_is_missing_and_said_to_be(columns):
    columns["age"][:3] = [-1] * 3
    columns["Mstage"] = [0, 1] * 39 + [-1] * 2
    found = intake(columns, categorical=["Mstage"])
    assert found.accounting.without_covariates == 5
    assert found.patients.terms == ("age", "Mstage: 1 vs 0")
    assert "In 'age', -1 is taken to mean missing (3 rows)." in found.notes
    assert len(intake(columns, where=["Mstage<1"]).source) == 39


@pytest.mark.parametrize(
    ("where", "kept"), [(["T < 3"], 40), (["T=1,4"], 40), (["T!=1", "T>=3"], 40), (["T!=1"], 60)]
)
def test_conditions_choose_rows_and_their_column_is_no_marker(columns, where, kept):
    columns["T"] = [1, 2, 3, 4] * 20
    cohort = markers(columns, where=where)
    assert (len(cohort), cohort.names) == (kept, ["M00", "M01", "M02"])


@pytest.mark.parametrize("where", ["age", "age<old", "age=7", "weight<4", "age<0"])
def test_a_condition_that_cannot_work_is_refused(columns, where):
    with pytest.raises(BadInput, match=r"--where|not age<0"):
        intake(columns, where=[where])


def test_a_patient_counts_once(columns):
    twice = {name: [*cells, *cells] for name, cells in columns.items()}
    twice["patient_id"], twice["sample_id"] = twice["sample_id"], [f"S{n}" for n in range(160)]
    assert intake(twice).accounting.left_out == {"a patient's further rows": 80}


def test_a_patient_with_two_outcomes_is_refused_rather_than_given_the_first(columns):
    columns["patient_id"] = ["X7", *(f"X{row}" for row in range(1, 80))]
    with pytest.raises(BadInput, match="'X7' differ in 'months' or 'died'"):
        intake(columns)


def test_a_marker_with_two_scores_takes_no_others(columns):
    columns["M00"] = [0, 1] * 40
    (marker,) = markers(columns, markers=["M00"]).analytes
    assert [answer.code for answer in marker.answers] == [0, 1]


def test_an_outcome_is_found_in_a_name_without_spaces():
    assert all(map(names_an_outcome, ["TimeToDeath", "monthsPFS", "timeOS"]))
    assert not any(map(names_an_outcome, ["iNOS", "cFOS", "pROS1", "mTOR"]))


def test_other_outcomes_stop_the_run_whatever_they_are_called(columns):
    random = np.random.default_rng(0)
    shortened = np.where(random.random(80) < 0.5, 1, random.random(80))
    columns["Q1"] = np.ceil(shortened * columns["months"]).tolist()
    columns["Q2"] = random.integers(0, 2, 80).tolist()
    columns["TimeToProgression"] = random.uniform(1, 50, 80).round(2).tolist()
    with pytest.raises(Suspects) as refusal:
        markers(columns)
    assert set(refusal.value.reasons) == {"Q1", "Q2", "TimeToProgression"}
    with pytest.raises(Suspects, match="Q1"):
        markers(columns, markers=["M00", "Q1"])
    assert markers(columns, markers=["M00"]).names == ["M00"]


@pytest.mark.parametrize("name", ["age", "months", "died"])
def test_a_covariate_or_the_outcome_cannot_be_named_a_marker(columns, name):
    with pytest.raises(BadInput, match="cannot be a marker"):
        markers(columns, markers=["M00", name])


def test_scores_and_intensities_are_kept_as_they_are(columns):
    columns["M00"] = [0, 1, 2, 2] * 20
    columns["M01"] = ["negative", "Weak", "moderate", "strong"] * 20
    cohort = markers(columns, keep=["M00"])
    assert [analyte.kind for analyte in cohort.analytes] == ["ordinal", "ordinal", "abundance"]
    assert cohort.panel.values[:4, :2].T.tolist() == [[0, 1, 2, 2], [0, 1, 2, 3]]


def test_the_time_to_an_event_that_most_patients_have_is_no_marker(columns):
    columns["Q1"] = np.minimum(columns["months"], np.sort(columns["months"])[10]).tolist()
    with pytest.raises(Suspects, match="'Q1' often equals the time"):
        markers(columns)
