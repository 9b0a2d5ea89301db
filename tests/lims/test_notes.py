"""A note that warns about a value reaches the result. A routine one does not."""

import pytest

from panelscore.audit.actor import SYSTEM
from panelscore.submissions.purge.erase import purge
from panelscore.submissions.storage import read
from tests.lims.messages import Sample, Value, bundle, oru, send_fhir, send_hl7, usual
from tests.submissions.lab import answer, faults

pytestmark = pytest.mark.usefixtures("toy")

NOTES = [
    ("Drawn above the IV line, disregard", "no_result", ["doubted_in_remark"]),
    ("Slightly hemolyzed", "scored", ["remark"]),
    ("Performed at the central laboratory. No hemolysis.", "scored", []),
]


def outcome(results):
    (result,) = results
    return result["status"], [flag["code"] for flag in result["flags"]]


@pytest.mark.parametrize(("text", "status", "flags"), NOTES)
@pytest.mark.parametrize("after", ["MSH|", "PID|", "OBR|", "OBX|2|"])
def test_in_hl7(lims, after, text, status, flags):
    lines = oru(Sample()).split("\r")
    at = next(at for at, line in enumerate(lines) if line.startswith(after))
    message = "\r".join([*lines[: at + 1], f"NTE|1|L|{text}", *lines[at + 1 :]])
    assert outcome(send_hl7(lims, message=message)) == (status, flags)


@pytest.mark.parametrize(("text", "status", "flags"), NOTES)
@pytest.mark.parametrize("kind", ["Specimen", "Observation", "ServiceRequest"])
def test_in_fhir(lims, kind, text, status, flags):
    document = bundle(Sample())
    resources = (entry["resource"] for entry in document["entry"])
    next(each for each in resources if each["resourceType"] == kind)["note"] = [{"text": text}]
    assert outcome(send_fhir(lims, document=document)) == (status, flags)


@pytest.mark.parametrize(("text", "status", "flags"), NOTES)
def test_in_a_comment_that_is_sent_as_a_result(lims, text, status, flags):
    sample = Sample(values=usual(comment=Value("Service comment", text, "")))
    assert outcome(send_hl7(lims, sample)) == outcome(send_fhir(lims, sample)) == (status, flags)


@pytest.mark.parametrize(("text", "status", "flags"), NOTES)
def test_in_a_reports_conclusion(lims, text, status, flags):
    document = bundle(Sample())
    entries = document["entry"]
    urls = [f"Observation/v0-{at}" for at in range(len(usual()))]
    report = {"resourceType": "DiagnosticReport", "status": "final", "conclusion": text}
    entries.append({"resource": report | {"result": [{"reference": url} for url in urls]}})
    assert outcome(send_fhir(lims, document=document)) == (status, flags)


@pytest.mark.parametrize(("before", "held"), [("", [0, 1]), ("ORC|RE\r", [0])])
def test_an_early_note_is_about_its_own_patient_or_order_alone(lims, before, held):
    lines = oru(Sample("S-1"), Sample("S-2"), Sample("S-3", patient="P-2")).split("\r")
    del lines[[at for at, line in enumerate(lines) if line.startswith("PID|")][1]]
    lines.insert(2, f"{before}NTE|1|L|Mislabelled")
    results = send_hl7(lims, message="\r".join(lines))
    assert [at for at, each in enumerate(results) if each["status"] == "no_result"] == held


def test_a_purge_erases_its_subject_from_another_sample_s_note(lims, database):
    first, second = Sample("S-1"), Sample("TUBE-2", patient="MRN-22")
    message = oru(first, second).replace("\rOBX|", "\rNTE|1|L|Swapped with TUBE-2?\rOBX|", 1)
    assert "TUBE-2" in send_hl7(lims, message=message)[0]["flags"][0]["message"]
    purge(database, SYSTEM, "MRN-22", "On request")
    assert "TUBE-2" not in lims.get("/api/v1/submissions/1").text
    with database.read() as connection:
        kept = read.input_of(connection, read.submission_of(connection, SYSTEM, 1))
    assert kept.panel.details["remarks"][0].startswith("Swapped with")
    assert "TUBE-2" not in str(kept.panel.details)
    assert answer(lims.get("/api/v1/submissions/1/recomputation"))["same"]
    assert faults(database) == []


def test_a_reviewer_can_confirm_a_sample_that_a_note_holds(lims, checker):
    send_hl7(lims, message=oru(Sample()).replace("\rOBX|", "\rNTE|1|L|Wrong tube?\rOBX|", 1))
    confirmed = checker.post("/api/v1/submissions/1/confirm", json={"reason": "Label checked"})
    assert outcome(answer(confirmed, 201)["results"]) == ("scored", ["confirmed_value"])
