"""The ways in which a Bundle links values, specimens, orders and patients."""

import pytest

from tests.lims.messages import Refused, Sample, act, bundle, send_fhir, usual
from tests.submissions.lab import answer

pytestmark = pytest.mark.usefixtures("toy")

SAMPLES = Sample(), Sample("S-2", usual(Alanine=90), patient="P-2")


def every(document, kind):
    return [e["resource"] for e in document["entry"] if e["resource"]["resourceType"] == kind]


def take(document, kind):
    taken = every(document, kind)
    document["entry"] = [entry for entry in document["entry"] if entry["resource"] not in taken]
    return taken


def contain_specimens(document):
    specimens = {f"Specimen/{each['id']}": each for each in take(document, "Specimen")}
    for holder in every(document, "Observation"):
        holder["contained"] = [specimens[holder["specimen"]["reference"]] | {"id": "tube"}]
        holder["specimen"] = {"reference": "#tube"}
    for order in every(document, "ServiceRequest"):
        order["contained"] = [specimens[order["specimen"][0]["reference"]] | {"id": "other"}]
        order["specimen"] = [{"reference": "#other"}]


def report_each_order(document, status="final"):
    observations = take(document, "Observation")
    for order in every(document, "ServiceRequest"):
        (specimen,) = order.pop("specimen")
        own = [each for each in observations if each["specimen"] == specimen]
        report = {
            "resourceType": "DiagnosticReport",
            "status": status,
            "basedOn": [{"reference": f"ServiceRequest/{order['id']}"}],
            "contained": own,
            "result": [{"reference": f"#{each['id']}"} for each in own],
        }
        document["entry"].append({"resource": report})


def refer_by_search(document):
    for each in every(document, "Observation"):
        number = int(each["subject"]["reference"][-1]) + 1
        each["subject"] = {"reference": f"Patient?identifier=urn:test:mrn%7CP-{number}"}


def put_old_identifiers_first(document):
    for patient in every(document, "Patient"):
        patient["identifier"].insert(0, {"use": "old", "value": f"old-{patient['id']}"})


def wrap_in_parameters(document):
    parameter = {"name": "resource", "resource": dict(document)}
    document.clear()
    document.update(resourceType="Parameters", parameter=[parameter])


def test_each_way_to_link_gives_the_same_results(lims):
    def essentials(document):
        results = send_fhir(lims, document=document)
        return [(r["sample_id"], r["subject_id"], r["order_id"], r["score"]) for r in results]

    expected = essentials(bundle(*SAMPLES))
    for change in (
        contain_specimens,
        report_each_order,
        refer_by_search,
        put_old_identifiers_first,
        wrap_in_parameters,
    ):
        change(document := bundle(*SAMPLES))
        assert essentials(document) == expected, change


def test_a_contained_specimens_own_id_is_no_sample_id(lims):
    document = bundle(Sample())
    del every(document, "Specimen")[0]["identifier"]
    contain_specimens(document)
    with pytest.raises(Refused, match="has no identifier"):
        send_fhir(lims, document=document)


def test_a_reference_whose_identifier_is_another_patients_is_refused(lims):
    document = bundle(*SAMPLES)
    identifier = {"system": "urn:test:mrn", "value": "P-2"}
    every(document, "Observation")[0]["subject"]["identifier"] = identifier
    with pytest.raises(Refused, match="leads to 'P-1', but names 'P-2'"):
        send_fhir(lims, document=document)


def test_a_cancelled_reports_values_are_not_scored(lims):
    report_each_order(document := bundle(Sample()), "cancelled")
    (result,) = send_fhir(lims, document=document, model="toy")
    assert result["status"] == "no_result"


def test_a_number_in_words_that_is_marked_as_a_limit_is_no_measurement(lims):
    document = bundle(*SAMPLES)
    alanine = every(document, "Observation")[0]
    del alanine["valueQuantity"]
    alanine |= {"valueString": "5", "interpretation": [{"coding": [{"code": "<"}]}]}
    result, _ = send_fhir(lims, document=document)
    assert "below_detection" in [flag["code"] for flag in result["flags"]]


def test_a_correction_names_the_reported_result_once_it_has_replaced_it(lims, checker, with_key):
    def replaced(result):
        report = answer(lims.get(f"/fhir/DiagnosticReport/{result['id']}"))
        return [each["valueReference"]["reference"] for each in report.get("extension", ())]

    (first,) = send_fhir(lims, Sample())
    act(checker, first, "release")
    (second,) = act(checker, first, "correct", values={"Alanine": 90}, reason="Retyped")["results"]
    (third,) = act(checker, second, "correct", values={"Alanine": 95}, reason="Again")["results"]
    assert replaced(second) == replaced(third) == []
    act(with_key("review", name="second"), third, "release")
    assert replaced(third) == [f"DiagnosticReport/{first['id']}"]
