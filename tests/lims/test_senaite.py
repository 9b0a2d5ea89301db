import pytest

from tests.lims.messages import Sample, act, send_hl7, usual

DOWNLOAD = "/api/v1/submissions/1/senaite.csv"


def imported(text):
    """By the rules of SENAITE's 2-Dimensional-CSV importer, which zeroes gaps and negatives."""
    lines = [line.split(",") for line in text.splitlines()]
    start = next(at for at, cells in enumerate(lines) if cells[-1] == "end")
    return {
        cells[0]: {
            k: max(float(v or 0), 0) for k, v in zip(lines[start][1:-1], cells[1:-1], strict=True)
        }
        for cells in lines[start + 1 :]
        if cells[0] != "end"
    }


def test_released_scores_survive_the_importer_with_their_sign(lims, toy, checker):
    values = {"high": 160, "low": 60, "failed": "lost", "waiting": 100}
    results = send_hl7(lims, *(Sample(key, usual(Alanine=value)) for key, value in values.items()))
    assert lims.get(DOWNLOAD).status_code == 409
    for result in results[:3]:
        act(checker, result, "release")
    text = lims.get(DOWNLOAD).text
    rows = imported(text)
    assert {key: row["toy_call"] for key, row in rows.items()} == {"high": 2, "low": 1}
    for result, row in zip(results, rows.values(), strict=False):
        assert row["toy_score_plus"] - row["toy_score_minus"] == pytest.approx(result["score"])
        assert row["toy_probability"] == pytest.approx(100 * result["probability"])
    assert "Research use only" in text


def test_an_id_that_would_shift_the_columns_is_refused(lims, toy, checker):
    act(checker, send_hl7(lims, Sample("S,1"))[0], "release")
    assert "would misread the sample id 'S,1'" in lims.get(DOWNLOAD).json()["detail"]
