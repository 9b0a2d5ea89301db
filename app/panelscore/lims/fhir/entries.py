"""A Bundle's entries, parsed a few at a time.

Parsed whole, a large Bundle takes ten times its size in memory, and no other thread runs meanwhile.
"""

from collections.abc import Iterator

import msgspec

from panelscore.errors import BadInput
from panelscore.lims.fhir.elements import Bundle, Entry, Parameters
from panelscore.panels.json_forms import parse_json
from panelscore.panels.limits import check_json
from panelscore.validation import checked

_AT_A_TIME = 200


def entries_of(body: bytes) -> Iterator[Entry]:
    check_json(body)
    try:
        for part in _parts(body):
            yield from _parsed(part)
    except BadInput:
        _parsed(body)  # refuses it too, and counts lines and entries from the start
        raise


def _parsed(body: bytes) -> list[Entry]:
    document = parse_json(body)
    if document.get("resourceType") == "Parameters":  # as clients wrap an operation's input
        document = checked(Parameters, document, "Parameters").parameter[0]["resource"]
    return checked(Bundle, document, "Bundle").entry


def _parts(body: bytes) -> Iterator[bytes]:
    """Small Bundles that hold all of the body between them, or else the body itself."""
    try:
        members = msgspec.json.decode(body, type=dict[str, msgspec.Raw])
        entries = msgspec.json.decode(members["entry"], type=list[msgspec.Raw])
        is_bundle = bytes(members["resourceType"]) == b'"Bundle"'
    except (msgspec.DecodeError, UnicodeError, KeyError, RecursionError):
        is_bundle = False
    if not (is_bundle and entries and _has_every_key(members, body)):
        yield body
        return
    for start in range(0, len(entries), _AT_A_TIME):
        yield msgspec.json.encode(members | {"entry": entries[start : start + _AT_A_TIME]})
        members = {"resourceType": members["resourceType"]}


def _has_every_key(members: dict[str, msgspec.Raw], body: bytes) -> bool:
    """Of a repeated key only the last is kept, and the others take their colons with them."""
    return body.count(b":") == sum(1 + bytes(text).count(b":") for text in members.values())
