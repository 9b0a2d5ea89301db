"""Write a result as a DiagnosticReport, its Observations, a RiskAssessment and a Device."""

import re
from collections.abc import Iterable
from itertools import chain
from typing import Any

import orjson

from panelscore.lims.fhir.elements import STANDARD, UCUM
from panelscore.lims.report_content import ResultReport
from panelscore.reports.results import outcome
from panelscore.scoring.bundles.bundle import Model
from panelscore.scoring.decisions.descriptions import ReportedValue
from panelscore.scoring.results import RESEARCH_USE_ONLY
from panelscore.submissions.storage.entities import ResultState

Json = dict[str, Any]

_OURS = "urn:panelscore:"
_TERMS = "http://terminology.hl7.org/CodeSystem/"
# These are valid for all three kinds of resource.
STATUSES = {
    ResultState.PRELIMINARY: "preliminary",
    ResultState.FINAL: "final",
    ResultState.CORRECTED: "corrected",
    ResultState.WITHDRAWN: "entered-in-error",
}
_NESTED = (dict, list)
_URI = re.compile(r"(urn|https?):\S+")
_REPLACES = "http://hl7.org/fhir/StructureDefinition/diagnosticReport-replaces"
# Validators fail a prediction with no probability at all under R4's invariant ras-2.
_ABSENT = "http://hl7.org/fhir/StructureDefinition/data-absent-reason"
_NO_PROBABILITY = {"extension": [{"url": _ABSENT, "valueCode": "not-applicable"}]}


def pruned(value: Any) -> Any:
    """Drop nulls and empty texts, lists and objects, which FHIR does not allow."""
    if type(value) is dict:
        kept = {}
        for key, part in value.items():
            if part and type(part) in _NESTED:
                part = pruned(part)
            if part or part == 0:
                kept[key] = part
        return kept
    return list(filter(None, map(pruned, value))) if type(value) is list else value


def _concept(system: str, code: str, display: str = "") -> Json:
    return {"coding": [{"system": system, "code": code, "display": display}], "text": display}


def reference_to(report: ResultReport, field: str) -> Json | None:
    """Return a reference to the specimen, patient or order: as it was sent, or else by its id."""
    by_id = {"identifier": {"value": report.result[field]}} if report.result.get(field) else None
    if not (sent := report.sent(STANDARD, field)):
        if by_id and field == "subject_id" and (issuer := report.result["subject_issuer"]):
            # A system must be a URI, which a hospital's name is not.
            is_system = _URI.fullmatch(issuer)
            named = {"system": issuer} if is_system else {"assigner": {"display": issuer}}
            return {"identifier": by_id["identifier"] | named}
        return by_id
    reference: Json = sent["reference"] if field == "order_id" else sent
    if "://" in (address := reference["reference"]):
        return reference
    # A reader would look for a reference of the form Type/id on our server, so it is sent only as
    # display text, with an identifier.
    identified = {} if reference["identifier"] else by_id or {}
    return reference | identified | {"reference": None, "display": address}


def _as_ordered(report: ResultReport, own: Json) -> Json:
    """Put the order's own code first, since a LIMS files the answer under it."""
    sent = report.sent(STANDARD, "order_id")
    theirs = sent["code"].get("coding", []) if sent and report.context["is_ordered"] else []
    others = [each for each in theirs if each.get("system") != own["coding"][0]["system"]]
    return own | {"coding": others + own["coding"]}


def _start(report: ResultReport, kind: str, own_id: object) -> Json:
    is_research = bool(report.result.get("notice"))
    tag = {"system": f"{_OURS}notice", "code": "research-use-only", "display": RESEARCH_USE_ONLY}
    test_data = {"system": f"{_TERMS}v3-ActReason", "code": "HTEST"}
    return {
        "resourceType": kind,
        "id": str(own_id),
        "meta": {
            "security": [test_data] if report.submission.practice else None,
            "tag": [tag] if is_research else None,
        },
        "status": STATUSES[report.state],
        "subject": reference_to(report, "subject_id"),
    }


def _times(report: ResultReport) -> Json:
    collected = report.collected
    return {"effectiveDateTime": collected and collected.isoformat(), "issued": report.issued}


def _observation_id(report: ResultReport, figure: ReportedValue) -> str:
    return f"{report.result['id']}-{figure.key}"


def _device_reference(report: ResultReport) -> Json:
    submission = report.submission
    name = f"{submission.model} version {submission.version}"
    return {"reference": f"Device/{submission.model_sha256}", "display": name}


def diagnostic_report(report: ResultReport) -> Json:
    result, model = report.result, report.submission.model
    earlier = {"reference": f"DiagnosticReport/{report.replaces}"}
    return _start(report, "DiagnosticReport", result["id"]) | {
        "extension": [{"url": _REPLACES, "valueReference": earlier}] if report.replaces else None,
        "identifier": [{"system": f"{_OURS}result", "value": str(result["id"])}],
        "basedOn": [reference_to(report, "order_id")],
        "category": [_concept(f"{_TERMS}v2-0074", "LAB")],
        "code": _as_ordered(report, _concept(f"{_OURS}model", model, report.title)),
        **_times(report),
        "performer": [{"display": report.lab.name}],
        "specimen": [reference_to(report, "sample_id")],
        "result": [
            {"reference": f"Observation/{_observation_id(report, figure)}", "display": figure.name}
            for figure in report.figures
        ],
        "conclusion": " ".join(report.comments),
        "conclusionCode": [_call(report)] if report.stands else None,
    }


def _call(report: ResultReport) -> Json | None:
    call = report.result["call"]
    return _concept(f"{_OURS}call", call, outcome(report.result)) if call else None


def observations(report: ResultReport) -> list[Json]:
    return [_observation(report, figure) for figure in report.figures]


def _observation(report: ResultReport, figure: ReportedValue) -> Json:
    code = _concept(f"{_OURS}figure", report.code(figure), figure.name)
    notes = [*report.notices, figure.note if report.stands else report.conclusion]
    flag = report.style_of(figure).fhir_interpretation
    return _start(report, "Observation", _observation_id(report, figure)) | {
        "basedOn": [reference_to(report, "order_id")],
        "category": [_concept(f"{_TERMS}observation-category", "laboratory")],
        "code": _as_ordered(report, code) if figure.key == "score" else code,
        **_times(report),
        **_value(report, figure),
        "interpretation": [flag and _concept(f"{_TERMS}v3-ObservationInterpretation", flag)],
        "note": [{"text": text} for text in notes],
        "specimen": reference_to(report, "sample_id"),
        "device": _device_reference(report),
    }


def _value(report: ResultReport, figure: ReportedValue) -> Json:
    if figure.value is None:
        reason = "not-performed" if report.is_set_aside else "error"
        if report.result["status"] == "control":
            reason = "not-applicable"
        return {"dataAbsentReason": _concept(f"{_TERMS}data-absent-reason", reason)}
    if isinstance(figure.value, str):
        return {"valueCodeableConcept": _call(report)}
    unit = {"unit": figure.unit, "system": UCUM, "code": figure.unit} if figure.unit else {}
    return {"valueQuantity": {"value": figure.value, **unit}}


def risk_assessments(report: ResultReport) -> list[Json]:
    """Return one RiskAssessment if the result was scored. R4's probability is a percentage."""
    result = report.result
    if result["status"] != "scored":
        return []
    figures = {figure.key: figure for figure in report.figures}
    grounds = next((figure for figure in report.figures if figure.is_rationale), None)
    prediction = {
        "outcome": {"text": report.title},
        "probabilityDecimal": figures["probability"].value if "probability" in figures else None,
        "qualitativeRisk": _call(report),
        "rationale": grounds and f"{grounds.name}{grounds.unit and ', in percent'}. {grounds.note}",
    }
    if prediction["probabilityDecimal"] is None:
        prediction["probabilityRange"] = _NO_PROBABILITY
    assessment = _start(report, "RiskAssessment", result["id"])
    unnamed = {"display": f"The subject of specimen {result['sample_id']}"}
    return [
        assessment
        | {
            "basedOn": reference_to(report, "order_id"),
            "subject": assessment["subject"] or unnamed,
            "method": _concept(f"{_OURS}model", report.submission.model, report.title),
            "occurrenceDateTime": report.submission.received_at,
            "performer": _device_reference(report),
            "basis": [{"reference": f"DiagnosticReport/{result['id']}"}],
            "prediction": [prediction, *_outcome_chances(report)] if report.stands else None,
            "note": [{"text": text} for text in (*report.notices, report.conclusion)],
        }
    ]


def _outcome_chances(report: ResultReport) -> list[Json]:
    call, own = report.result["call"], report.decision.for_patient(report.result["probability"])
    return [
        {"outcome": {"text": text}, "probabilityDecimal": 100 * chance, "rationale": rationale}
        for text, chance, rationale in (own.outcome_chances(call) if call else ())
    ]


def device(model: Model) -> Json:
    manifest, card = model.manifest, model.manifest.card
    notes = [card.research_use_only and f"{RESEARCH_USE_ONLY}.", card.intended_use]
    return {
        "resourceType": "Device",
        "id": model.sha256,
        "identifier": [{"system": f"{_OURS}sha256", "value": model.sha256}],
        "deviceName": [{"name": manifest.name, "type": "model-name"}],
        "type": {"text": "Scoring model"},
        "version": [{"value": manifest.version}],
        "note": [{"text": text} for text in (*notes, *card.limitations) if text],
    }


def resources_of(report: ResultReport) -> list[Json]:
    return [diagnostic_report(report), *observations(report), *risk_assessments(report)]


def entries(base: str, resources: Iterable[Json], **more: Any) -> list[bytes]:
    """Return Bundle entries as JSON text, so that a large Bundle is never held as objects."""
    found = (
        {"fullUrl": f"{base}/{each['resourceType']}/{each['id']}", "resource": each, **more}
        for each in resources
    )
    written = (orjson.dumps(pruned(entry), option=orjson.OPT_UTC_Z) for entry in found)
    # orjson's bytes hold on to a buffer of several kilobytes, and a copy lets that go.
    return [bytes(memoryview(entry)) for entry in written]


def collection(base: str, submission_id: int, reports: list[ResultReport], model: Model) -> bytes:
    resources = (resource for report in reports for resource in resources_of(report))
    start = {
        "resourceType": "Bundle",
        "identifier": {"system": f"{_OURS}submission", "value": str(submission_id)},
        "type": "collection",
    }
    # Joining bytes lets other threads run, whereas orjson would stop them for the whole Bundle.
    parts = entries(base, chain(resources, [device(model)]))
    parts[0] = orjson.dumps(start).removesuffix(b"}") + b',"entry":[' + parts[0]
    parts[-1] += b"]}"
    return b",".join(parts)
