"""Messages with one random part changed get an answer, and what is stored can be served."""

import copy
import json
import random

import hl7
import pytest

from tests.lims.messages import HL7, SCORE, Value, bundle, lasso_sample, oru
from tests.submissions.lab import answer
from tests.support.databases import on_both_databases

ROUNDS = 100
TEXTS = [
    "",
    " ",
    "\0",
    "0000",
    "9" * 400,
    random.Random(0).randbytes(2000).hex(),
    "-1",
    "1e99",
    "²",
    "00010101",
    "9999-12-31T23:59:59-23:00",
]


@pytest.fixture
def sample(lasso_areas):
    return lasso_sample(lasso_areas, Value("72166-2", ("266919005", "Never")))


def serves_everything(client):
    submissions = answer(client.get("/api/v1/submissions?limit=1000"))["submissions"]
    for submission in submissions:
        for standard in ("fhir", "hl7"):
            assert client.get(f"/api/v1/submissions/{submission['id']}/{standard}").is_success
    return bool(submissions)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@on_both_databases
def test_a_damaged_bundle(lims, sample):
    chance, whole = random.Random(1), bundle(sample)
    others = [*TEXTS, None, True, 1e308, 10**30, [], {}, [{}], "Patient/", "Specimen/s0", "\ud800"]
    for _ in range(ROUNDS):
        document = copy.deepcopy(whole)
        part = chance.choice([*document["entry"][:4], *document["entry"][-2:]])
        holder, key = chance.choice(list(places(part)))
        holder[key] = chance.choice(others)
        assert lims.post(SCORE, content=json.dumps(document)).status_code in (200, 413, 422)
    assert serves_everything(lims)


@on_both_databases
def test_a_damaged_hl7_message(lims, sample):
    chance, others = (
        random.Random(1),
        [*TEXTS, *"^~\\&\n\r", "\\X00\\", "\\XFF\\", '""', "SN", "^^^^1"],
    )
    for number in range(ROUNDS):
        segments = [line.split("|") for line in oru(sample, control_id=number).split("\r")[:-1]]
        fields = chance.choice([*segments[:4], *segments[-2:]])
        fields[chance.choice([at for at, text in enumerate(fields) if text])] = chance.choice(
            others
        )
        response = lims.post(HL7, content="\r".join(map("|".join, segments)))
        if response.status_code != 422:
            assert hl7.parse(response.text)["MSA.F1"] in ("AA", "AE", "AR")
    assert serves_everything(lims)
