"""Observations as readings."""

from panelscore.errors import BadInput
from panelscore.lims.fhir.elements import UCUM, Component, Observation
from panelscore.lims.message import Reading, Standing, Value, bounded

_STANDINGS = {
    "final": Standing.FINAL,
    **dict.fromkeys(("amended", "corrected"), Standing.CORRECTED),
    **dict.fromkeys(("registered", "preliminary", "unknown"), Standing.UNVERIFIED),
    **dict.fromkeys(("cancelled", "entered-in-error"), Standing.VOID),
}
_READ = frozenset(Component.model_fields)
_FAILURES = {"error", "not-a-number", "negative-infinity", "positive-infinity"}
_COMPARATORS = {"<": "<", "ND": "<", ">": ">"}  # by interpretation


def readings_of(observation: Observation, place: str) -> list[Reading]:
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
            readings.append(Reading(place, what, standing, fault=fault))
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
