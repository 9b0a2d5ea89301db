"""A Bundle's resources, and what their references point to."""

import re
from typing import Any, Generic, TypeVar, cast
from urllib.parse import unquote

from msgspec import Struct

from panelscore.errors import BadInput
from panelscore.lims.fhir import elements
from panelscore.lims.fhir.contained import unpacked
from panelscore.lims.fhir.elements import Identifier, Reference, Resource
from panelscore.lims.fhir.entries import entries_of
from panelscore.lims.fhir.observations import Observations, Observed
from panelscore.validation import checked

Kind = TypeVar("Kind", bound=Resource | Observed)
Referred = TypeVar("Referred", bound=Resource)

_KINDS: dict[str, type[Resource | Observed]] = {
    "Patient": elements.Patient,
    "Specimen": elements.Specimen,
    "ServiceRequest": elements.ServiceRequest,
    "Observation": Observed,
    "DiagnosticReport": elements.DiagnosticReport,
}
_VERSION = re.compile(r"/_history/[^/]*$")
_CONDITIONAL = re.compile(r"\w+\?identifier=(?:([^|&,\\]*)\|)?([^|&,\\]+)")
_ALSO_KNOWN_AS = "http://hl7.org/fhir/StructureDefinition/additionalIdentifier"


class Found(Struct, Generic[Kind], frozen=True, eq=False, gc=False):
    resource: Kind
    place: str
    address: str  # how its sender refers to it, outside this Bundle

    @property
    def identifiers(self) -> list[Identifier]:
        """The one that people use comes first. OpenELIS puts a specimen's UUID before that."""
        resource, own = self.resource, list(self.resource.identifier)
        if isinstance(resource, elements.Specimen) and (accession := resource.accessionIdentifier):
            own.insert(0 if own and own[0].system.endswith("_uuid") else len(own), accession)
        return sorted((each for each in own if each.value), key=lambda each: each.use == "old")

    @property
    def id(self) -> str:
        return next((each.value for each in self.identifiers), self.resource.id)

    @property
    def reference(self) -> dict[str, Any]:
        identifiers = [each.plain() for each in self.identifiers]
        return {
            "extension": [{"url": _ALSO_KNOWN_AS, "valueIdentifier": i} for i in identifiers[1:]],
            "reference": self.address,
            "identifier": next(iter(identifiers), None),
        }


class _Index(Generic[Kind]):
    """The resources of one kind."""

    def __init__(self) -> None:
        self.all: list[Found[Kind]] = []
        self.by_address: dict[str, Found[Kind]] = {}
        self._by_identifier: dict[tuple[str, str], list[Found[Kind]]] = {}

    def add(self, found: Found[Kind], addresses: list[str]) -> None:
        self.all.append(found)
        for address in addresses:
            self.by_address[address] = found
        if found.resource.identifier or isinstance(found.resource, elements.Specimen):
            for key in {(each.system, each.value) for each in found.identifiers}:
                self._by_identifier.setdefault(key, []).append(found)

    def meant_by(self, reference: Reference) -> list[Found[Kind]]:
        if found := self.by_address.get(reference.reference):  # as most are
            return [found]
        address, identifier = _target(reference)
        if found := self.by_address.get(address):
            return [found]
        return self._by_identifier.get((identifier.system, identifier.value), [])


class Contents:
    def __init__(self, body: bytes) -> None:
        self._indexes: dict[type, _Index[Any]] = {kind: _Index() for kind in _KINDS.values()}
        self._observations = Observations()
        for number, entry in enumerate(entries_of(body), 1):
            for url, fields in unpacked(entry, number):
                if (name := str(fields.get("resourceType"))) in _KINDS:
                    self._add(name, url, fields, f"{name} in entry {number}")
                elif not _is_other_kind(fields.get("resourceType")):
                    raise BadInput(f"The resourceType in entry {number} is missing or misspelt.")

    def every(self, kind: type[Kind]) -> list[Found[Kind]]:
        return list(self._indexes[kind].all)

    def find(self, kind: type[Kind], reference: Reference, place: str) -> Found[Kind] | None:
        if not (known := self._indexes[kind].meant_by(reference)):
            return None
        if len(known) > 1:
            raise BadInput(f"{place} may refer to the {known[0].place} or the {known[1].place}.")
        if reference.identifier:
            _check_identifier(known[0], reference.identifier, place)
        return known[0]

    def follow(self, kind: type[Referred], reference: Reference, place: str) -> Found[Referred]:
        """What is not in the Bundle is known by the reference alone."""
        if found := self.find(kind, reference, place):
            return found
        address, identifier = _target(reference)
        *start, own_id = address.rsplit("/", 2)
        is_of_kind = start[-1:] == [kind.__name__]
        if not (is_of_kind if address else identifier.value):
            raise BadInput(f"{place} refers to '{address}', which is no {kind.__name__} here.")
        found = Found(kind(id=own_id, identifier=(identifier,)), place, address)
        self._indexes[kind].add(found, [address] if address else [])
        return found

    def _add(self, name: str, url: str, fields: dict[str, Any], place: str) -> None:
        kind = _KINDS[name]
        resource = (
            self._observations.read(fields, place)
            if kind is Observed
            else checked(cast(type[Resource], kind), fields, place)
        )
        if resource.modifierExtension:
            raise BadInput(f"{place} has a modifierExtension, whose meaning is not known here.")
        index, relative = self._indexes[kind], resource.id and f"{name}/{resource.id}"
        addresses = list(filter(None, (url, relative)))
        for address in addresses:
            if earlier := index.by_address.get(address):
                if earlier.resource == resource:
                    return
                raise BadInput(f"{place} has the same address as the {earlier.place}. Send one.")
        index.add(Found(resource, place, url if "://" in url else relative), addresses)


def _is_other_kind(name: object) -> bool:
    """Other kinds are ignored. A misspelt Observation must not be, as it may be a correction."""
    is_name = isinstance(name, str) and name.isascii() and name.isalpha()
    return is_name and str(name).lower() not in map(str.lower, _KINDS)


def _target(reference: Reference) -> tuple[str, Identifier]:
    """A transaction may refer by a search, such as Patient?identifier=SYSTEM|VALUE."""
    if search := _CONDITIONAL.fullmatch(unquote(reference.reference)):
        return "", Identifier(system=search[1] or "", value=search[2])
    return _VERSION.sub("", reference.reference), reference.identifier or Identifier()


def _check_identifier(found: Found[Any], given: Identifier, place: str) -> None:
    values = [each.value for each in found.identifiers if each.system == given.system]
    if given.system and given.value and values and given.value not in values:
        raise BadInput(
            f"{place} has a reference that leads to '{values[0]}', but names '{given.value}'.",
            code="other_patient",
        )
