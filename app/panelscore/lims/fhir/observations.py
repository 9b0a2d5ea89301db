"""Observations as readings."""

from typing import Any

from msgspec import Struct
from msgspec.json import decode, encode

from panelscore.errors import BadInput
from panelscore.lims.fhir.elements import (
    UCUM,
    Component,
    Identifier,
    Observation,
    Reference,
    Resource,
)
from panelscore.lims.message import Fault, Reading, Standing, Value, bounded
from panelscore.validation import checked

_STANDINGS = {
    "final": Standing.FINAL,
    **dict.fromkeys(("amended", "corrected"), Standing.CORRECTED),
    **dict.fromkeys(("registered", "preliminary", "unknown"), Standing.UNVERIFIED),
    **dict.fromkeys(("cancelled", "entered-in-error"), Standing.VOID),
}
_READ = frozenset(Component.model_fields)
_FAILURES = {"error", "not-a-number", "negative-infinity", "positive-infinity"}
_COMPARATORS = {"<": "<", "ND": "<", ">": ">"}  # by interpretation
_LINKS = ("subject", "specimen", "basedOn")
_MEANING = frozenset(Observation.model_fields) - {"id", "identifier", *_LINKS}


class Links(Struct, frozen=True, eq=False):
    """One object for all the Observations that have these references."""

    subject: Reference | None
    specimen: Reference | None
    orders: tuple[Reference, ...]


class Observed(Struct, eq=False, gc=False):
    id: str
    identifier: tuple[Identifier, ...]
    modifierExtension: tuple[Any, ...]  # noqa: N815 (as in any resource)
    links: Links
    readings: tuple[Reading, ...]
    text: bytes  # to tell an Observation that is sent twice from two with one address

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Observed) and self._whole() == other._whole()

    def _whole(self) -> Observation:
        return Observation.model_validate(decode(self.text))


class Observations:
    """A plate repeats each Observation's links and meaning. Each of these is checked only once."""

    def __init__(self) -> None:
        self._links: dict[bytes, Links] = {}
        self._measured: dict[bytes, Reading] = {}

    def read(self, fields: dict[str, Any], place: str) -> Observed:
        linked = encode({name: fields[name] for name in _LINKS if name in fields})
        meaning, number = _apart(fields)
        links, like = self._links.get(linked), self._measured.get(meaning)
        text = encode(fields)
        if links and like and number is not None:
            own_id, identifier = _identity(fields, place)
            return Observed(own_id, identifier, (), links, (like.again(place, number),), text)
        own = checked(Observation, fields, place)
        links = self._links.setdefault(linked, Links(own.subject, own.specimen, own.basedOn))
        readings = tuple(_readings(own, place))
        if number is not None and [reading.value for reading in readings] == [number]:
            self._measured[meaning] = readings[0]
        return Observed(own.id, own.identifier, own.modifierExtension, links, readings, text)


def _apart(fields: dict[str, Any]) -> tuple[bytes, float | None]:
    """All that decides what an Observation's number means, and the number, if it has one."""
    quantity = fields.get("valueQuantity")
    if type(quantity) is not dict or type(quantity.get("value")) not in (float, int):
        return b"", None
    meaning = {name: part for name, part in fields.items() if name in _MEANING or "value" in name}
    meaning["valueQuantity"] = quantity | {"value": None}
    return encode(meaning), float(quantity["value"])


def _identity(fields: dict[str, Any], place: str) -> tuple[str, tuple[Identifier, ...]]:
    if type(own_id := fields.get("id", "")) is str and "identifier" not in fields:
        return own_id, ()
    own = checked(Resource, fields, place)
    return own.id, own.identifier


def _readings(observation: Observation, place: str) -> list[Reading]:
    """An Observation with components and no value of its own only groups them."""
    standing = _STANDINGS[observation.status]
    is_group = observation.component and not _values(observation)
    readings = []
    for part in [*(() if is_group else [observation]), *observation.component]:
        what = part.code.concept
        try:
            if observation.focus:
                raise BadInput(f"{place} has a focus, so it is not about the patient.")
            readings.append(Reading(place, what, standing, _value(part, place), _units(part)))
        except BadInput as fault:
            readings.append(Reading(place, what, standing, fault=Fault(fault.message, fault.code)))
    return readings


def _values(part: Component) -> list[str]:
    return [name for name in part.model_fields_set if name.startswith("value")]


def _value(part: Component, place: str) -> Value:
    given, quantity = _values(part), part.valueQuantity
    if unread := [name for name in given if name not in _READ]:
        raise BadInput(f"{place} has a {unread[0][:40]}, which is not read. Send a valueQuantity.")
    flags = (code for each in part.interpretation for code in each.concept.codes)
    beyond = next((_COMPARATORS[flag] for flag in flags if flag in _COMPARATORS), "")
    value = _stated(part)
    if len(given) > 1 or (value is not None and part.dataAbsentReason):
        raise BadInput(f"{place} has two values, or both a value and a dataAbsentReason.")
    if part.dataAbsentReason and _FAILURES & {*part.dataAbsentReason.concept.codes}:
        value = None if beyond else "invalid"
    return bounded((quantity.comparator if quantity else "") or beyond, value)


def _stated(part: Component) -> Value:
    if part.valueQuantity:
        return part.valueQuantity.value
    if part.valueCodeableConcept:
        answer = part.valueCodeableConcept.concept
        return answer if answer.names else None
    if part.valueBoolean is not None:
        return "yes" if part.valueBoolean else "no"
    return part.valueString if part.valueInteger is None else float(part.valueInteger)


def _units(part: Component) -> tuple[str, ...]:
    if not (quantity := part.valueQuantity):
        return ()
    is_other_system = quantity.unit and quantity.system not in ("", UCUM)
    return tuple(filter(None, ("" if is_other_system else quantity.code, quantity.unit)))
