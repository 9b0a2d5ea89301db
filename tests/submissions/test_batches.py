import pytest

from tests.submissions.lab import (
    HIGH,
    LOW,
    SUBMIT,
    answer,
    deploy,
    faults,
    pools,
    recomputes,
    send,
    states,
)
from tests.support.databases import on_both_databases
from tests.support.models import NAMES, make_model

pytestmark = pytest.mark.usefixtures("toy")
FAILING = pools(100, 101, 5, 99)


def outcome(submission):
    result = submission["results"][0]
    return result["status"], result["qc"]


def decide(client, verb, submission, **given):
    path = f"/api/v1/submissions/{submission['id']}/{verb}"
    return client.post(path, json={"reason": "Air bubble", "batch_id": "B1", **given})


@on_both_databases
def test_submissions_of_one_batch_share_its_controls_and_remember_whose(lims, checker):
    early = send(lims, {"early": HIGH}, batch_id="B1")
    lender = send(lims, pools(100, 101, 99), batch_id="B1")
    borrower = send(lims, {"a": HIGH}, batch_id="B1")
    assert outcome(early) == outcome(send(lims, {"b": HIGH}, batch_id="B2"))
    assert (outcome(early)[1], outcome(borrower)[1]) == ("QC not run", "QC passed")
    reading = answer(lims.get(f"/api/v1/submissions/{borrower['id']}/qc"))
    assert reading["controls_from"] == [lender["id"]]
    rescored = answer(checker.post("/api/v1/submissions/1/rescore", json={"reason": "Pools"}), 201)
    assert outcome(rescored)[1] == "QC passed"

    send(lims, pools(3, 400), batch_id="B1")
    assert outcome(send(lims, {"c": HIGH}, batch_id="B1")) == ("no_result", "QC failed")
    assert recomputes(lims, borrower)


def test_excluding_an_injection_rescues_its_batch_alone_and_the_reason_stays(
    lims, checker, database
):
    samples = {"a": HIGH, **FAILING, "z": LOW}
    rows = [
        {
            "id": k,
            "values": dict(zip(NAMES, v, strict=True)),
            "batch_id": "B2" if k == "z" else "B1",
        }
        for k, v in samples.items()
    ]
    failed = answer(lims.post(SUBMIT, json={"samples": rows}), 201)
    assert outcome(failed) == ("no_result", "QC failed")
    answer(decide(checker, "exclude", failed, injections=["QC_9"]), 422)
    new = answer(decide(checker, "exclude", failed, injections=["QC_3"]), 201)
    assert outcome(new) == ("scored", "QC passed")
    assert "Air bubble" in str(new["results"][0]["flags"])
    assert states(lims, failed) == ["withdrawn"] * 5 + ["preliminary"]
    assert outcome(send(lims, {"later": LOW}, batch_id="B1")) == ("scored", "QC passed")
    assert recomputes(lims, new)
    assert faults(database) == []


def test_only_a_failed_batch_can_be_accepted_and_its_results_say_so(lims, checker):
    new = answer(decide(checker, "accept", send(lims, {"a": HIGH, **FAILING}, batch_id="B1")), 201)
    assert outcome(new) == ("scored", "QC accepted")
    assert "Air bubble" in str(new["results"][0]["flags"])
    answer(decide(checker, "accept", new), 409)


def test_correcting_a_sample_does_not_take_it_out_of_its_failed_batch(lims, checker):
    send(lims, {"a": HIGH, **FAILING})
    edits = {"reason": "Typo", "values": {"Alanine": 150}}
    new = answer(checker.post("/api/v1/results/1/correct", json=edits), 201)
    assert outcome(new) == ("no_result", "QC failed")


def test_withdrawn_controls_are_lent_no_more(lims, checker):
    send(lims, FAILING, batch_id="B1")
    checker.post("/api/v1/submissions/1/withdraw", json={"reason": "Wrong file"}).raise_for_status()
    assert outcome(send(lims, {"a": HIGH}, batch_id="B1")) == ("scored", "QC not run")


def test_a_pool_normalised_sample_is_explained_by_the_values_that_were_scored(lims, database):
    deploy(database, make_model(version="2", pool_normalised=True))
    halves = {f"QC_{number}": [0.5] * len(NAMES) for number in range(3)}
    (result, *_) = send(lims, {"a": [value / 2 for value in HIGH], **halves})["results"]
    explained = answer(lims.get(f"/api/v1/results/{result['id']}/explanation"))
    assert explained["contributions"][0]["value"] == pytest.approx(HIGH[0])
    assert explained["votes"][0]["term"] == pytest.approx(result["score"])
