from itertools import islice

import numpy as np

from benchmarks.guards import held_out, outcomes
from panelscore.resources import MODELS
from tests.support.machine import shared_data


def test_guards_pass_real_subjects_and_stop_wrong_units():
    folds = held_out(MODELS / "crc-eml.toml", shared_data("cohorts/crc_serum.csv"))
    share = {question: np.mean(held) for question, held in outcomes(islice(folds, 1)).items()}
    assert share["samples scored"] >= 0.97
    assert share["files accepted"] == share["cases-only files accepted"] == 1
    for wrong in ("× 1,000", "÷ 1,000"):
        assert share[f"all values {wrong}: samples scored"] == 0
        assert share[f"one analyte {wrong}: files refused by its name"] == 1
        assert share[f"one analyte {wrong}: lone samples with a changed call"] < 0.01
