"""A Bundle as patients' specimens, each with its orders and readings."""

import re
from collections import defaultdict
from collections.abc import Sequence

from panelscore.errors import BadInput
from panelscore.lims.fhir import elements
from panelscore.lims.fhir.bundle import Contents, Found
from panelscore.lims.fhir.elements import STANDARD, Reference
from panelscore.lims.fhir.observations import readings_of
from panelscore.lims.message import (
    Concept,
    Message,
    Order,
    Patient,
    Reading,
    Specimen,
    Standing,
    check_distinct,
    voided,
)

_ORDER = re.compile("ServiceRequest[/?]|^urn:")
_NOBODY = Patient()
_Holder = elements.DiagnosticReport | elements.ServiceRequest


def read_bundle(body: bytes) -> Message:
    return _Reader(Contents(body)).message()


class _Reader:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._specimens: dict[Found[elements.Specimen], Specimen] = {}
        self._patients: dict[Found[elements.Patient], Patient] = {}
        self._orders: dict[Found[elements.ServiceRequest], Order] = {}
        self._tied: set[tuple[Specimen, Found[elements.ServiceRequest]]] = set()
        self._histories: list[tuple[Patient, Reading]] = []

    def message(self) -> Message:
        contents = self._contents
        for specimen in contents.every(elements.Specimen):
            self._specimen(specimen)
        for request in contents.every(elements.ServiceRequest):
            for reference in request.resource.specimen:
                self._tie(self._specimen_at(reference, request.place), request)
        reports = defaultdict(list)
        for report in contents.every(elements.DiagnosticReport):
            for reference in report.resource.result:
                reported = contents.find(elements.Observation, reference, report.place)
                reports[reported].append(report.resource)
        for observation in contents.every(elements.Observation):
            self._observe(observation, reports[observation])
        if not self._specimens:
            raise BadInput("No Observation in the Bundle refers to a Specimen.", code="no_specimen")
        check_distinct(self._patients.values())
        return Message(STANDARD, list(self._specimens.values()), self._histories)

    def _observe(
        self, found: Found[elements.Observation], reports: list[elements.DiagnosticReport]
    ) -> None:
        observation, place = found.resource, found.place
        requests = self._requests(observation.basedOn, place) or self._reported(reports, place)
        readings = readings_of(observation, place)
        if (requests and all(self._order(request).is_cancelled for request in requests)) or (
            reports
            and all(report.status in ("cancelled", "entered-in-error") for report in reports)
        ):
            readings = voided(readings)
        holders: list[_Holder] = [*reports, *(request.resource for request in requests)]
        if (specimen := self._specimen_of(observation, holders, place)) is None:
            patient = self._patient(observation.subject, place)
            self._histories += [(patient, reading) for reading in readings]
            return
        specimen.readings += readings
        # What was entered in error may well name the wrong patient or order.
        if readings[0].standing is not Standing.VOID:
            for subject in (observation.subject, *(report.subject for report in reports)):
                self._assign(specimen, subject, place)
            for request in requests:
                self._tie(specimen, request)

    def _specimen_of(
        self, observation: elements.Observation, holders: list[_Holder], place: str
    ) -> Specimen | None:
        """Its own or, as SENAITE names none, the only one of its reports and orders."""
        own = observation.specimen
        named = [own] if own else [each for holder in holders for each in holder.specimen[:2]]
        specimens = {self._specimen_at(reference, place) for reference in named}
        return specimens.pop() if len(specimens) == 1 else None

    def _reported(
        self, reports: list[elements.DiagnosticReport], place: str
    ) -> list[Found[elements.ServiceRequest]]:
        """The only order of an Observation's reports, unless that names its own specimens."""
        requests = self._requests(
            [each for report in reports for each in report.basedOn[:2]], place
        )
        return requests[:1] if len({*requests}) == 1 and not requests[0].resource.specimen else []

    def _requests(
        self, references: Sequence[Reference], place: str
    ) -> list[Found[elements.ServiceRequest]]:
        """An Observation may also be based on a care plan or a prescription."""
        return [
            self._contents.follow(elements.ServiceRequest, each, place)
            for each in references
            if _ORDER.search(each.reference) or (each.identifier and not each.reference)
        ]

    def _specimen_at(self, reference: Reference, place: str) -> Specimen:
        return self._specimen(self._contents.follow(elements.Specimen, reference, place))

    def _specimen(self, found: Found[elements.Specimen]) -> Specimen:
        if found not in self._specimens:
            own, collection = found.resource, found.resource.collection or elements.Collection()
            period = collection.collectedPeriod
            self._specimens[found] = specimen = Specimen(
                found.id,
                self._patient(own.subject, found.place),
                own.type.concept if own.type else Concept(),
                collection.collectedDateTime or (period.start if period else ""),
                is_rejected=own.status in ("unsatisfactory", "entered-in-error"),
                sent=found.reference,
            )
            for request in self._requests(own.request, found.place):
                self._tie(specimen, request)
        return self._specimens[found]

    def _patient(self, reference: Reference | None, place: str) -> Patient:
        if reference is None or not (reference.reference or reference.identifier):
            return _NOBODY
        found = self._contents.follow(elements.Patient, reference, place)
        if not found.id:
            raise BadInput(f"{found.place} has neither an identifier nor an id.")
        if found not in self._patients:
            own = found.resource
            self._patients[found] = Patient(found.id, own.birthDate, own.gender, found.reference)
        return self._patients[found]

    def _order(self, found: Found[elements.ServiceRequest]) -> Order:
        if found not in self._orders:
            own, code = found.resource, found.resource.code or elements.CodeableConcept()
            is_cancelled = own.doNotPerform or own.status in ("revoked", "entered-in-error")
            sent = {"reference": found.reference, "code": code.plain()}
            self._orders[found] = Order(found.id, code.concept, is_cancelled, sent)
        return self._orders[found]

    def _tie(self, specimen: Specimen, request: Found[elements.ServiceRequest]) -> None:
        if (specimen, request) not in self._tied:
            self._tied.add((specimen, request))
            self._assign(specimen, request.resource.subject, request.place)
            specimen.orders.append(self._order(request))

    def _assign(self, specimen: Specimen, subject: Reference | None, place: str) -> None:
        """All that is said of a specimen must be about one patient."""
        patient = self._patient(subject, place)
        if specimen.patient is _NOBODY:
            specimen.patient = patient
        elif patient not in (specimen.patient, _NOBODY):
            raise BadInput(
                f"{place} is about patient '{patient.id}', but its specimen '{specimen.id}' is "
                f"from patient '{specimen.patient.id}'.",
                code="other_patient",
            )
