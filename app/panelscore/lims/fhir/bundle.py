"""A Bundle's resources, and what their references point to."""

import re
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from panelscore.errors import BadInput
from panelscore.lims.fhir import elements
from panelscore.lims.fhir.elements import Identifier, Reference, Resource
from panelscore.panels.json_forms import parse_json
from panelscore.validation import checked

Kind = TypeVar("Kind", bound=Resource)

_KINDS = ("Patient", "Specimen", "ServiceRequest", "Observation", "DiagnosticReport")
_VERSION = re.compile(r"/_history/[^/]*$")
_ALSO_KNOWN_AS = "http://hl7.org/fhir/StructureDefinition/additionalIdentifier"


@dataclass(frozen=True, eq=False)
class Found(Generic[Kind]):
    resource: Kind
    place: str
    address: str  # how its sender refers to it, outside this Bundle

    @property
    def identifiers(self) -> list[Identifier]:
        """The one that people use comes first. OpenELIS puts a specimen's UUID before that."""
        own = list(self.resource.identifier)
        if accession := getattr(self.resource, "accessionIdentifier", None):
            own.insert(0 if own and own[0].system.endswith("_uuid") else len(own), accession)
        return [identifier for identifier in own if identifier.value]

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


class Contents:
    def __init__(self, body: bytes) -> None:
        document = parse_json(body)
        self._all: list[Found[Any]] = []
        self._named: dict[object, list[Found[Any]]] = {}
        for number, entry in enumerate(checked(elements.Bundle, document, "Bundle").entry, 1):
            name = str(entry.resource.get("resourceType"))
            if name in _KINDS:
                self._add(name, entry, f"{name} in entry {number}")

    def every(self, kind: type[Kind]) -> list[Found[Kind]]:
        return [found for found in self._all if type(found.resource) is kind]

    def find(self, kind: type[Kind], reference: Reference, place: str) -> Found[Kind] | None:
        keys = _keys_of(kind, reference)
        known = next((self._named[key] for key in keys if key in self._named), [])
        if len(known) > 1:
            raise BadInput(f"{place} may refer to the {known[0].place} or the {known[1].place}.")
        return next(iter(known), None)

    def follow(self, kind: type[Kind], reference: Reference, place: str) -> Found[Kind]:
        """What is not in the Bundle is known by the reference alone."""
        if found := self.find(kind, reference, place):
            return found
        address, keys = _VERSION.sub("", reference.reference), _keys_of(kind, reference)
        *start, own_id = address.rsplit("/", 2)
        if not keys or (address and start[-1:] != [kind.__name__]):
            raise BadInput(f"{place} refers to '{address}', which is no {kind.__name__} here.")
        resource = kind(id=own_id, identifier=list(filter(None, [reference.identifier])))
        return self._keep(Found(resource, place, address), keys)

    def _add(self, name: str, entry: elements.Entry, place: str) -> None:
        resource = checked(getattr(elements, name), entry.resource, place)
        if resource.modifierExtension:
            raise BadInput(f"{place} has a modifierExtension, whose meaning is not known here.")
        relative = resource.id and f"{name}/{resource.id}"
        addresses = _keys(name, [entry.fullUrl, relative], [])
        if earlier := next((self._named[key][0] for key in addresses if key in self._named), None):
            if earlier.resource == resource:
                return
            raise BadInput(f"{place} has the same address as the {earlier.place}. Send one.")
        found = Found(resource, place, entry.fullUrl if "://" in entry.fullUrl else relative)
        self._keep(found, addresses + _keys(name, [], found.identifiers))

    def _keep(self, found: Found[Kind], keys: list[object]) -> Found[Kind]:
        self._all.append(found)
        for key in dict.fromkeys(keys):
            self._named.setdefault(key, []).append(found)
        return found


def _keys(kind: str, addresses: list[str], identifiers: list[Identifier]) -> list[object]:
    by_identifier = [(kind, each.system, each.value) for each in identifiers if each.value]
    return [*((kind, address) for address in addresses if address), *by_identifier]


def _keys_of(kind: type[Resource], reference: Reference) -> list[object]:
    address = _VERSION.sub("", reference.reference)
    return _keys(kind.__name__, [address], list(filter(None, [reference.identifier])))
