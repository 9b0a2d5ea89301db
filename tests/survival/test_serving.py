"""Trained prognostic models, as the service scores and shows them."""

import csv
import io

import pytest

from panelscore.panels.readers import read_files
from panelscore.scoring.score import score
from panelscore.training.options import Options
from panelscore.training.train import train
from tests.submissions.lab import answer, deploy, upload
from tests.support.machine import shared_data
from tests.support.survival import survival_columns, survival_csv, survival_options


def serves_as_it_scores(data, options, database, client, admin):
    panel = read_files([("cohort.csv", data)])
    model = deploy(database, train(panel, options.updated({"name": "signature"}))[0])
    served = answer(upload(client, data, model="signature"), 201)["results"]
    assert [result["call"] for result in served] == score(panel, model).calls
    scored = next(result for result in served if result["call"] == "group_5")
    assert 0 < scored["survival"][0]["survival"] < 1
    assert "Nested (held-out patients)" in admin.get(f"/results/{scored['id']}").text
    assert f"{model.manifest.performance.concordance:.3f}" in admin.get("/models/signature").text


@pytest.mark.parametrize("groups", ["quintiles", "clusters"])
def test_a_trained_signature_is_served(groups, database, with_key, admin):
    options = survival_options(settings={"risk_groups": groups})
    serves_as_it_scores(survival_csv(survival_columns()), options, database, with_key(), admin)


@pytest.mark.parametrize(
    ("name", "time", "event", "first"),
    [
        ("crc_survival_proteins.csv", "os_days", "os_event", 14),
        ("liver_survival_ihc.csv", "OS", "Death", 19),
    ],
)
def test_signatures_from_real_cohorts_are_served(
    name, time, event, first, database, with_key, admin
):
    data = shared_data(f"cohorts/{name}").read_bytes()
    markers = next(csv.reader(io.StringIO(data.decode())))[first:]
    options = Options(recipe="prognostic", time=time, event=event, markers=markers)
    serves_as_it_scores(data, options, database, with_key(), admin)
