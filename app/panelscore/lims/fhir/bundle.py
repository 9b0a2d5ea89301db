"""Indexes the resources of a Bundle, and finds what their references point to."""

import re
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, TypeVar, cast
from urllib.parse import unquote

from panelscore.errors import BadInput
from panelscore.field_checks import checked
from panelscore.lims.fhir import elements
from panelscore.lims.fhir.contained import unpacked
from panelscore.lims.fhir.elements import BASE, Identifier, Reference, Resource
from panelscore.lims.fhir.labels import check_modifiers, is_test_data
from panelscore.lims.fhir.observations import ObservationReader, Observed
from panelscore.panels.limits import free_in_steps, let_others_run
from panelscore.panels.readers.json_input import parse_json
from panelscore.store.schema import now

Kind = TypeVar("Kind", bound=Resource | Observed)
Referred = TypeVar("Referred", bound=Resource)

_KINDS: dict[str, type[Resource | Observed]] = {
    "Patient": elements.Patient,
    "Practitioner": elements.Practitioner,
    "Specimen": elements.Specimen,
    "ServiceRequest": elements.ServiceRequest,
    "Observation": Observed,
    "DiagnosticReport": elements.DiagnosticReport,
}
_VERSION = re.compile(r"/_history/[^/]*$")
_RESTFUL = re.compile(r"(https?://.+/)[A-Z][A-Za-z]+/[^/]+")
_RELATIVE = re.compile(r"[A-Za-z]+/[^/]+")
_LINKS = ("subject", "specimen", "basedOn", "request", "result", "hasMember")
_USES = ("official", "usual", "", "temp", "secondary", "old")  # the one to go by comes first
_CONDITIONAL = re.compile(r"\w+\?identifier=(?:([^|&,\\]*)\|)?([^|&,\\]+)")
_ALSO_KNOWN_AS = "http://hl7.org/fhir/StructureDefinition/additionalIdentifier"


@dataclass(eq=False, slots=True)
class LocatedResource(Generic[Kind]):
    """A resource with its place in the Bundle and its address."""

    resource: Kind
    place: str
    address: str  # how its sender refers to it, outside this Bundle
    base: str = ""  # the server that it is on, if its entry says

    @property
    def identifiers(self) -> list[Identifier]:
        """The resource's identifiers, with the one that people use before any UUID."""
        resource, own = self.resource, sorted(self.resource.identifier, key=_rank)
        if isinstance(resource, elements.Specimen) and (accession := resource.accessionIdentifier):
            is_first = own and (own[0].system.endswith("_uuid") or _rank(own[0]) > _rank(accession))
            own.insert(0 if is_first else len(own), accession)
        return [each for each in own if each.value]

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


def _rank(identifier: Identifier) -> int:
    """Rank an identifier by its `use`, lowest best. One not valid today ranks as 'old'."""
    if period := identifier.period:
        today, start, end = f"{now():%Y-%m-%d}", period.start[:10], period.end[:10]
        if end < today[: len(end)] or start > today:
            return _USES.index("old")
    return _USES.index(identifier.use)


class _Index(Generic[Kind]):
    """The resources of one kind."""

    def __init__(self) -> None:
        self.all: list[LocatedResource[Kind]] = []
        self.by_url: dict[str, LocatedResource[Kind]] = {}
        self._by_id: dict[str, dict[str, LocatedResource[Kind]]] = {}  # by Type/id, then by server
        self._by_identifier: dict[tuple[str, str], list[LocatedResource[Kind]]] = {}

    def add(self, found: LocatedResource[Kind], url: str, relative: str) -> None:
        self.all.append(found)
        if url:
            self.by_url[url] = found
        if relative:
            self._by_id.setdefault(relative, {})[found.base] = found
        if found.resource.identifier or isinstance(found.resource, elements.Specimen):
            for key in {(each.system, each.value) for each in found.identifiers}:
                self._by_identifier.setdefault(key, []).append(found)

    def free(self) -> None:
        for found in (self.by_url, self._by_id, self._by_identifier):
            found.clear()
            let_others_run()
        free_in_steps(self.all)

    def at(self, address: str, base: str) -> list[LocatedResource[Kind]]:
        """Find resources by URL, or by Type/id on the server `base` (or on any server)."""
        if found := self.by_url.get(base + address) or self.by_url.get(address):
            return [found]
        servers = self._by_id.get(address, {})
        if not base:
            return list(islice(servers.values(), 2))
        return [found] if (found := servers.get(base) or servers.get("")) else []

    def meant_by(self, reference: Reference) -> list[LocatedResource[Kind]]:
        if found := self.at(reference.reference, reference.base):  # as most are
            return found
        address, identifier = _target(reference)
        if found := self.at(address, reference.base):
            return found
        return self._by_identifier.get((identifier.system, identifier.value), [])


class Contents:
    def __init__(self, body: bytes) -> None:
        self._indexes: dict[type, _Index[Any]] = {kind: _Index() for kind in _KINDS.values()}
        self._observations = ObservationReader()
        entries, self.is_test_data = entries_of(body)
        self.test_data: set[LocatedResource[Any]] = set()
        for number, entry in enumerate(entries, 1):
            base = _base_of(entry.get("fullUrl", ""))
            for url, fields in unpacked(entry, number):
                name = str(fields.get("resourceType"))
                place = f"{name[:40]} in entry {number}"
                if name in _KINDS:
                    found = self._add(name, url, base, _on_server(fields, base), place)
                    if is_test_data(fields, place):
                        self.test_data.add(found)
                elif name in ("MessageHeader", "Composition"):  # these speak for their Bundle
                    self.is_test_data |= is_test_data(fields, place)
                elif not _is_other_kind(fields.get("resourceType")):
                    raise BadInput(f"The resourceType in entry {number} is missing or misspelt.")
        free_in_steps(entries)

    def free(self) -> None:
        """Drop the resources a few at a time, so that a server's other threads can run."""
        for index in self._indexes.values():
            index.free()

    def every(self, kind: type[Kind]) -> list[LocatedResource[Kind]]:
        return list(self._indexes[kind].all)

    def find(
        self, kind: type[Kind], reference: Reference, place: str
    ) -> LocatedResource[Kind] | None:
        if not (known := self._indexes[kind].meant_by(reference)):
            return None
        if len(known) > 1:
            raise BadInput(f"{place} may refer to the {known[0].place} or the {known[1].place}.")
        if reference.identifier:
            _check_identifier(known[0], reference.identifier, place)
        return known[0]

    def follow(
        self, kind: type[Referred], reference: Reference, place: str
    ) -> LocatedResource[Referred]:
        """Return the resource referred to. One outside the Bundle is built from the reference."""
        if found := self.find(kind, reference, place):
            return found
        address, identifier = _target(reference)
        *start, own_id = address.rsplit("/", 2)
        is_of_kind = start[-1:] == [kind.__name__]
        if not (is_of_kind if address else identifier.value):
            raise BadInput(f"{place} refers to '{address}', which is no {kind.__name__} here.")
        relative = address if _RELATIVE.fullmatch(address) else ""
        base = reference.base if relative else _base_of(address)
        url = (base and base + relative) if relative else address
        found = LocatedResource(
            kind(id=own_id, identifier=(identifier,)), place, url or relative, base
        )
        self._indexes[kind].add(found, url, relative)
        return found

    def _add(
        self, name: str, url: str, base: str, fields: dict[str, Any], place: str
    ) -> LocatedResource[Any]:
        kind = _KINDS[name]
        resource = (
            self._observations.read(fields, place)
            if kind is Observed
            else checked(cast(type[Resource], kind), fields, place)
        )
        index, relative = self._indexes[kind], resource.id and f"{name}/{resource.id}"
        for earlier in index.at(url, "") or index.at(relative, base):
            if earlier.resource == resource:
                return earlier
            raise BadInput(f"{place} has the same address as the {earlier.place}. Send one.")
        found = LocatedResource(resource, place, url if "://" in url else relative, base)
        index.add(found, url, relative)
        return found


def entries_of(body: bytes) -> tuple[list[elements.BundleEntry], bool]:
    """Return a Bundle's entries, and whether the Bundle as a whole is labelled as test data."""
    document = outer = parse_json(body)
    check_modifiers(document, body)
    if document.get("resourceType") == "Parameters":  # as clients wrap an operation's input
        document = checked(elements.Parameters, document, "Parameters").parameter[0]["resource"]
    is_test = any(is_test_data(each, "Bundle") for each in (outer, document))
    entries = checked(elements.Bundle, document, "Bundle").entry
    free_in_steps(document["entry"])  # checking has copied them
    return entries, is_test


def _base_of(url: str) -> str:
    found = _RESTFUL.fullmatch(_VERSION.sub("", url)) if url.startswith("http") else None
    return found[1] if found else ""


def _on_server(fields: dict[str, Any], base: str) -> dict[str, Any]:
    """Copy a resource's fields with `base` added to each reference, as servers may differ."""
    if not base:
        return fields

    def noted(link: Any) -> Any:
        if isinstance(link, list):
            return list(map(noted, link))
        return link | {BASE: base} if isinstance(link, dict) else link

    return fields | {name: noted(fields[name]) for name in _LINKS if name in fields}


def _is_other_kind(name: object) -> bool:
    """Return whether a resource type is one to ignore. A known type in the wrong case is not."""
    is_name = isinstance(name, str) and name.isascii() and name.isalpha()
    return is_name and str(name).lower() not in map(str.lower, _KINDS)


def _target(reference: Reference) -> tuple[str, Identifier]:
    """Return the address or the identifier that a reference, or a search in it, names."""
    if search := _CONDITIONAL.fullmatch(unquote(reference.reference)):
        return "", Identifier(system=search[1] or "", value=search[2])
    return _VERSION.sub("", reference.reference), reference.identifier or Identifier()


def _check_identifier(found: LocatedResource[Any], given: Identifier, place: str) -> None:
    """Refuse a reference whose identifier contradicts its target. No system means any system."""
    own = found.identifiers
    values = [each.value for each in own if not given.system or each.system in ("", given.system)]
    is_its_id = not given.system and given.value == found.resource.id
    if given.value and values and given.value not in values and not is_its_id:
        raise BadInput(
            f"{place} has a reference that leads to '{values[0]}', but names '{given.value}'.",
            code="other_patient",
        )
