"""A Bundle's resources, and what their references point to."""

import re
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from urllib.parse import unquote

import orjson

from panelscore.errors import BadInput
from panelscore.lims.fhir import elements
from panelscore.lims.fhir.contained import unpacked
from panelscore.lims.fhir.elements import Identifier, Reference, Resource
from panelscore.panels.json_forms import parse_json
from panelscore.validation import checked

Kind = TypeVar("Kind", bound=Resource)

_KINDS = ("Patient", "Specimen", "ServiceRequest", "Observation", "DiagnosticReport")
_REPEATED = ("code", "subject", "specimen", "basedOn")
_VERSION = re.compile(r"/_history/[^/]*$")
_CONDITIONAL = re.compile(r"\w+\?identifier=(?:([^|&,\\]*)\|)?([^|&,\\]+)")
_ALSO_KNOWN_AS = "http://hl7.org/fhir/StructureDefinition/additionalIdentifier"


@dataclass(frozen=True, eq=False)
class Found(Generic[Kind]):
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


class Contents:
    def __init__(self, body: bytes) -> None:
        document = parse_json(body)
        if document.get("resourceType") == "Parameters":  # as clients wrap an operation's input
            document = checked(elements.Parameters, document, "Parameters").parameter[0].resource
        self._all: list[Found[Any]] = []
        self._named: dict[object, list[Found[Any]]] = {}
        self._elements: dict[tuple[str, bytes], Any] = {}
        for number, entry in enumerate(checked(elements.Bundle, document, "Bundle").entry, 1):
            for part, place in unpacked(entry, number):
                if (name := str(part.resource.get("resourceType"))) in _KINDS:
                    self._add(name, part, f"{name} in {place}")

    def every(self, kind: type[Kind]) -> list[Found[Kind]]:
        return [found for found in self._all if type(found.resource) is kind]

    def find(self, kind: type[Kind], reference: Reference, place: str) -> Found[Kind] | None:
        known = self._named.get((kind.__name__, reference.reference))  # as most are
        if not known:
            address, identifiers = _target(reference)
            keys = _keys(kind.__name__, identifiers, address)
            known = next((self._named[key] for key in keys if key in self._named), None)
        if not known:
            return None
        if len(known) > 1:
            raise BadInput(f"{place} may refer to the {known[0].place} or the {known[1].place}.")
        if reference.identifier:
            _check_identifier(known[0], reference.identifier, place)
        return known[0]

    def follow(self, kind: type[Kind], reference: Reference, place: str) -> Found[Kind]:
        """What is not in the Bundle is known by the reference alone."""
        if found := self.find(kind, reference, place):
            return found
        address, identifiers = _target(reference)
        keys = _keys(kind.__name__, identifiers, address)
        *start, own_id = address.rsplit("/", 2)
        if not keys or (address and start[-1:] != [kind.__name__]):
            raise BadInput(f"{place} refers to '{address}', which is no {kind.__name__} here.")
        resource = kind(id=own_id, identifier=tuple(identifiers))
        return self._keep(Found(resource, place, address), keys)

    def _add(self, name: str, entry: elements.Entry, place: str) -> None:
        if name == "Observation":
            resource: Resource = self._observation(entry.resource, place)
        else:
            resource = checked(getattr(elements, name), entry.resource, place)
        if resource.modifierExtension:
            raise BadInput(f"{place} has a modifierExtension, whose meaning is not known here.")
        relative = resource.id and f"{name}/{resource.id}"
        addresses = _keys(name, [], entry.fullUrl, relative)
        for key in filter(self._named.__contains__, addresses):
            earlier = self._named[key][0]
            if earlier.resource == resource:
                return
            raise BadInput(f"{place} has the same address as the {earlier.place}. Send one.")
        found = Found(resource, place, entry.fullUrl if "://" in entry.fullUrl else relative)
        self._keep(found, addresses + _keys(name, found.identifiers))

    def _observation(self, fields: dict[str, Any], place: str) -> elements.Observation:
        """A plate repeats each code and reference a hundred times. Each is checked once."""
        keys = [(name, orjson.dumps(fields[name])) for name in _REPEATED if name in fields]
        known = {key[0]: self._elements[key] for key in keys if key in self._elements}
        observation = checked(elements.Observation, fields | known, place)
        if len(known) < len(keys):
            self._elements |= {key: getattr(observation, key[0]) for key in keys}
        return observation

    def _keep(self, found: Found[Kind], keys: list[object]) -> Found[Kind]:
        self._all.append(found)
        for key in dict.fromkeys(keys):
            self._named.setdefault(key, []).append(found)
        return found


def _keys(kind: str, identifiers: list[Identifier], *addresses: str) -> list[object]:
    by_identifier = [(kind, each.system, each.value) for each in identifiers if each.value]
    return [*((kind, address) for address in addresses if address), *by_identifier]


def _target(reference: Reference) -> tuple[str, list[Identifier]]:
    """A transaction may refer by a search, such as Patient?identifier=SYSTEM|VALUE."""
    if search := _CONDITIONAL.fullmatch(unquote(reference.reference)):
        return "", [Identifier(system=search[1] or "", value=search[2])]
    return _VERSION.sub("", reference.reference), list(filter(None, [reference.identifier]))


def _check_identifier(found: Found[Any], given: Identifier, place: str) -> None:
    values = [each.value for each in found.identifiers if each.system == given.system]
    if given.system and given.value and values and given.value not in values:
        raise BadInput(
            f"{place} has a reference that leads to '{values[0]}', but names '{given.value}'.",
            code="other_patient",
        )
