"""Contained resources, turned into entries like any other."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from panelscore.lims.fhir.elements import Container, Entry
from panelscore.validation import checked


def unpacked(entry: Entry, number: int) -> Iterator[tuple[Entry, str]]:
    """An entry and what it contains, each with its place."""
    place = f"entry {number}"
    if "contained" not in entry.resource:
        yield entry, place
        return
    contained = checked(Container, entry.resource, f"Bundle.entry.{number}").contained
    addresses = {f"#{each.get('id')}": _address(each, number) for each in contained}
    yield Entry(fullUrl=entry.fullUrl, resource=_readdressed(entry.resource, addresses)), place
    for each in contained:
        # Its id means nothing outside its container, so it must not become a sample's id.
        resource = _readdressed(each, addresses) | {"id": ""}
        yield Entry(fullUrl=_address(each, number), resource=resource), place


def _address(resource: dict[str, Any], number: int) -> str:
    """Each Observation holds its own copy of a Specimen. The identifiers show that it is one."""
    identifiers = [resource.get(name) for name in ("identifier", "accessionIdentifier")]
    known_by = identifiers if any(identifiers) else [number, resource.get("id")]
    return f"urn:contained:{sha256(repr(known_by).encode()).hexdigest()}"


def _readdressed(value: Any, addresses: dict[str, str], key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _readdressed(part, addresses, name) for name, part in value.items()}
    if isinstance(value, list):
        return [_readdressed(part, addresses) for part in value]
    return addresses.get(value, value) if key == "reference" else value
