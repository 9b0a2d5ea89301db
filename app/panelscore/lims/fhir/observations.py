"""Observations as readings."""

from panelscore.errors import BadInput
from panelscore.lims.fhir.elements import UCUM, Component, Observation
from panelscore.lims.message import Reading, Standing, Value

_STANDINGS = {
    "final": Standing.FINAL,
    **dict.fromkeys(("amended", "corrected"), Standing.CORRECTED),
    **dict.fromkeys(("registered", "preliminary", "unknown"), Standing.UNVERIFIED),
    **dict.fromkeys(("cancelled", "entered-in-error"), Standing.VOID),
}
_FAILURES = {"error", "not-a-number", "negative-infinity", "positive-infinity"}
_BEYOND_SCALE = {"<": "<LOD", "ND": "<LOD", ">": ">ULOQ"}  # by interpretation


def readings_of(observation: Observation, place: str) -> list[Reading]:
    """An Observation with components and no value of its own only groups them."""
    standing = _STANDINGS[observation.status]
    is_group = observation.component and not _values(observation)
    readings = []
    for part in [*(() if is_group else [observation]), *observation.component]:
        reading = Reading(place, part.code.concept, standing)
        try:
            if observation.focus:
                raise BadInput(f"{place} has a focus, so it is not about the patient.")
            readings.append(reading._replace(value=_value(part, place), units=_units(part)))
        except BadInput as fault:
            readings.append(reading._replace(fault=fault))
    return readings


def _values(part: Component) -> list[str]:
    return [name for name in part.model_fields_set if name.startswith("value")]


def _value(part: Component, place: str) -> Value:
    given, quantity = _values(part), part.valueQuantity
    if unread := [name for name in given if name not in Component.model_fields]:
        raise BadInput(f"{place} has a {unread[0][:40]}, which is not read. Send a valueQuantity.")
    flags = (code for each in part.interpretation for code in each.concept.codes)
    beyond = next((_BEYOND_SCALE[flag] for flag in flags if flag in _BEYOND_SCALE), "")
    value = _stated(part)
    if len(given) > 1 or (value is not None and part.dataAbsentReason):
        raise BadInput(f"{place} has two values, or both a value and a dataAbsentReason.")
    comparator = (quantity.comparator if quantity else "") or beyond[:1]
    if value is None:
        reasons = part.dataAbsentReason.concept.codes if part.dataAbsentReason else ()
        return _BEYOND_SCALE.get(comparator[:1]) or ("invalid" if _FAILURES & {*reasons} else None)
    return f"{comparator}{value!r}" if comparator and isinstance(value, float) else value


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
