"""Reads a FHIR Bundle into patients' specimens, each with its orders and values."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from panelscore.errors import BadInput
from panelscore.lims.fhir import elements
from panelscore.lims.fhir.bundle import Contents, LocatedResource
from panelscore.lims.fhir.elements import STANDARD, Reference
from panelscore.lims.fhir.observations import Links, Observed
from panelscore.lims.inbound import codes
from panelscore.lims.inbound.message import (
    Concept,
    Message,
    MessagePatient,
    MessageSpecimen,
    MessageValue,
    Order,
    ValueStatus,
    check_distinct,
    concept,
    person_name,
    voided,
)
from panelscore.panels.limits import check_specimens

_SPECIMENS = re.compile(rb'"resourceType"\s*:\s*"Specimen"')
_ORDER = re.compile("ServiceRequest[/?]|^urn:")
_ROLE = "http://hl7.org/fhir/5.0/StructureDefinition/extension-Specimen.role"
_COMBINED = "http://hl7.org/fhir/5.0/StructureDefinition/extension-Specimen.combined"
_MIXING = re.compile(r"\b(dilut|pool)", re.IGNORECASE)
_NOBODY = MessagePatient()
_Holder = elements.DiagnosticReport | elements.ServiceRequest


def read_bundle(body: bytes, most_samples: int) -> Message:
    if b'"contained"' not in body:  # where one specimen may stand many times
        check_specimens(len(_SPECIMENS.findall(body)), most_samples)
    contents = Contents(body)
    message = _Reader(contents).message()
    contents.free()
    return message


def _name(names: Sequence[elements.HumanName]) -> str:
    """Return the official name, or else the first that is still in use."""
    in_use = (name for name in names if name.use not in ("old", "maiden"))
    for name in sorted(in_use, key=lambda name: name.use != "official"):
        return person_name(name.family, *filter(None, name.given)) or person_name(name.text)
    return ""


def _notes(annotations: Any) -> list[str]:
    """Return the texts of a resource's notes. One of another shape is no reason to refuse it."""
    listed = annotations if isinstance(annotations, list) else ()
    texts = (each.get("text") for each in listed if isinstance(each, dict))
    return [text for text in texts if isinstance(text, str)]


class _Reader:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._specimens: dict[LocatedResource[elements.Specimen], MessageSpecimen] = {}
        self._patients: dict[LocatedResource[elements.Patient], MessagePatient] = {}
        self._orders: dict[LocatedResource[elements.ServiceRequest], Order] = {}
        self._tied: set[tuple[MessageSpecimen, LocatedResource[elements.ServiceRequest]]] = set()
        self._owners: dict[object, tuple[MessageSpecimen | MessagePatient, bool]] = {}
        self._histories: list[tuple[MessagePatient, MessageValue]] = []
        self._labelled: set[MessageSpecimen] = set()  # as test data, directly or by a part
        self._labelled_patients: set[str] = set()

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
                reports[contents.find(Observed, reference, report.place)].append(report)
        self._fail_members()
        for observation in contents.every(Observed):
            self._observe(observation, reports.get(observation, ()))
        if not self._specimens:
            raise BadInput("No Observation in the Bundle refers to a Specimen.", code="no_specimen")
        check_distinct(self._patients.values())
        specimens = list(self._specimens.values())
        return Message(STANDARD, specimens, self._histories, is_test_data=self._is_test_data())

    def _fail_members(self) -> None:
        """Pass the failure of a panel on to each of its members, and to theirs."""
        failed = [found for found in self._contents.every(Observed) if found.resource.failure]
        while failed:
            parent = failed.pop()
            for reference in parent.resource.members:
                member = self._contents.find(Observed, reference, parent.place)
                if member and member.resource.fail(parent.resource.failure):
                    failed.append(member)

    def _note_label(
        self, owner: MessageSpecimen | MessagePatient, *sources: LocatedResource[Any]
    ) -> None:
        if not self._contents.test_data.isdisjoint(sources):
            if isinstance(owner, MessageSpecimen):
                self._labelled.add(owner)
            else:
                self._labelled_patients.add(owner.id)

    def _is_test_data(self) -> bool:
        """Return whether the Bundle is test data. Refuse a mixture of test and real data."""
        if self._contents.is_test_data or not self._contents.test_data:
            return self._contents.is_test_data
        for specimen in self._specimens.values():
            if not (specimen in self._labelled or specimen.patient.id in self._labelled_patients):
                place = min(found.place for found in self._contents.test_data)
                raise BadInput(
                    f"{place} is labelled as test data, but specimen '{specimen.id}' is not. Send "
                    "test data in a Bundle of its own."
                )
        return True

    def _observe(
        self,
        found: LocatedResource[Observed],
        reports: Sequence[LocatedResource[elements.DiagnosticReport]],
    ) -> None:
        links, readings = found.resource.links, found.resource.readings
        is_void = readings[0].status is ValueStatus.VOID
        if (key := (links, is_void, *reports)) not in self._owners:
            own = [report.resource for report in reports]
            self._owners[key] = self._owner(links, is_void, own, found.place)
        owner, is_cancelled = self._owners[key]
        self._note_label(owner, found, *reports)
        counted = voided(readings) if is_cancelled else readings
        if isinstance(owner, MessageSpecimen):
            owner.readings += counted
            notes = None if is_void or is_cancelled else found.resource.fields.get("note")
            for text in _notes(notes):
                owner.note(text, readings[0].what.label)
        else:
            self._histories += [(owner, reading) for reading in counted]

    def _owner(
        self, links: Links, is_void: bool, reports: list[elements.DiagnosticReport], place: str
    ) -> tuple[MessageSpecimen | MessagePatient, bool]:
        """Return an Observation's specimen, or else its patient, and whether it was cancelled."""
        requests = self._requests(links.orders, place) or self._reported(reports, place)
        is_cancelled = {self._order(request).is_cancelled for request in requests} == {True} or (
            {report.status in ("cancelled", "entered-in-error") for report in reports} == {True}
        )
        holders: list[_Holder] = [*reports, *(request.resource for request in requests)]
        if (specimen := self._specimen_of(links.specimen, holders, place)) is None:
            return self._patient(links.subject, place), is_cancelled
        # What was entered in error may well name the wrong patient or order.
        if not (is_void or is_cancelled):
            for subject in (links.subject, *(report.subject for report in reports)):
                self._assign(specimen, subject, place)
            for request in requests:
                self._tie(specimen, request)
            for report in reports:
                if isinstance(report.conclusion, str):
                    specimen.note(report.conclusion)
        return specimen, is_cancelled

    def _specimen_of(
        self, own: Reference | None, holders: list[_Holder], place: str
    ) -> MessageSpecimen | None:
        """Return the specimen that an Observation names, or else the only one of its reports and
        orders.
        """
        named = [own] if own else [each for holder in holders for each in holder.specimen[:2]]
        specimens = {self._specimen_at(reference, place) for reference in named}
        return specimens.pop() if len(specimens) == 1 else None

    def _reported(
        self, reports: list[elements.DiagnosticReport], place: str
    ) -> list[LocatedResource[elements.ServiceRequest]]:
        """Return the only order of these reports, unless that order names its own specimens."""
        orders = [each for report in reports for each in report.basedOn[:2]]
        requests = self._requests(orders, place)
        return requests[:1] if len({*requests}) == 1 and not requests[0].resource.specimen else []

    def _requests(
        self, references: Sequence[Reference], place: str
    ) -> list[LocatedResource[elements.ServiceRequest]]:
        """Return the orders among these references, skipping care plans and prescriptions."""
        return [
            self._contents.follow(elements.ServiceRequest, each, place)
            for each in references
            if _ORDER.search(each.reference) or (each.identifier and not each.reference)
        ]

    def _specimen_at(self, reference: Reference, place: str) -> MessageSpecimen:
        return self._specimen(self._contents.follow(elements.Specimen, reference, place))

    def _specimen(self, found: LocatedResource[elements.Specimen]) -> MessageSpecimen:
        if found not in self._specimens:
            own, collection = found.resource, found.resource.collection or elements.Collection()
            period = collection.collectedPeriod
            self._specimens[found] = specimen = MessageSpecimen(
                found.id,
                self._patient(own.subject, found.place),
                codes.material(own.type.codings, own.type.text) if own.type else Concept(),
                collection.collectedDateTime or (period.start if period else ""),
                is_rejected=own.status in ("unsatisfactory", "entered-in-error"),
                sent=found.reference,
            )
            self._note_label(specimen, found)
            roles = [each.valueCodeableConcept for each in own.extension if each.url == _ROLE]
            codes.note_roles(
                specimen, (each.in_table(codes.ROLE) for each in (*own.role, *roles) if each)
            )
            combined = [own.combined, *(e.valueCode for e in own.extension if e.url == _COMBINED)]
            codes.note_roles(specimen, [concept(combined, [])])
            for step in own.processing:
                if any(map(_MIXING.search, (step.description, *step.procedure.concept.names))):
                    codes.note_unfit(specimen, "diluted or pooled")
            conditions = (each.in_table(codes.CONDITION) for each in own.condition)
            codes.note_states(specimen, codes.CONDITION, conditions)
            for text in _notes(own.note):
                specimen.note(text)
            for request in self._requests(own.request, found.place):
                self._tie(specimen, request)
        return self._specimens[found]

    def _patient(self, reference: Reference | None, place: str) -> MessagePatient:
        if reference is None or not (reference.reference or reference.identifier):
            return _NOBODY
        found = self._contents.follow(elements.Patient, reference, place)
        if not found.id:
            raise BadInput(f"{found.place} has neither an identifier nor an id.")
        if found not in self._patients:
            own = found.resource
            # With no identifier, the patient goes by the id that its server gave it.
            issuer = next((each.issuer for each in found.identifiers), found.base)
            self._patients[found] = MessagePatient(
                found.id, own.birthDate, own.gender, found.reference, issuer, _name(own.name)
            )
            self._note_label(self._patients[found], found)
        return self._patients[found]

    def _order(self, found: LocatedResource[elements.ServiceRequest]) -> Order:
        if found not in self._orders:
            own, code = found.resource, found.resource.code or elements.CodeableConcept()
            is_cancelled = own.doNotPerform or own.status in ("revoked", "entered-in-error")
            sent = {"reference": found.reference, "code": code.plain()}
            orderer = self._orderer(found)
            self._orders[found] = Order(found.id, code.concept, is_cancelled, sent, orderer)
        return self._orders[found]

    def _orderer(self, request: LocatedResource[elements.ServiceRequest]) -> str:
        if not (requester := request.resource.requester):
            return ""
        placed: dict[str, Any] = {elements.BASE: request.base}
        reference = Reference(reference=requester.reference, **placed)
        found = self._contents.find(elements.Practitioner, reference, request.place)
        return (_name(found.resource.name) if found else "") or person_name(requester.display)

    def _tie(
        self, specimen: MessageSpecimen, request: LocatedResource[elements.ServiceRequest]
    ) -> None:
        if (specimen, request) not in self._tied:
            self._tied.add((specimen, request))
            self._note_label(specimen, request)
            self._assign(specimen, request.resource.subject, request.place)
            specimen.orders.append(order := self._order(request))
            for text in () if order.is_cancelled else _notes(request.resource.note):
                specimen.note(text)

    def _assign(self, specimen: MessageSpecimen, subject: Reference | None, place: str) -> None:
        """Give a specimen its patient, and refuse it if it already has another."""
        patient = self._patient(subject, place)
        if specimen.patient is _NOBODY:
            specimen.patient = patient
        elif patient not in (specimen.patient, _NOBODY):
            raise BadInput(
                f"{place} is about patient '{patient.id}', but its specimen '{specimen.id}' is "
                f"from patient '{specimen.patient.id}'.",
                code="other_patient",
            )
