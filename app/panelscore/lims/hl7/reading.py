"""Reads an HL7 ORU^R01 into patients' specimens, each with its orders and values."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from panelscore.errors import BadInput
from panelscore.lims.hl7.encoding import STANDARD, Segment, charset_of, route_of
from panelscore.lims.hl7.observations import ObxReader, coded, codings, from_table, table_entry
from panelscore.lims.inbound import codes
from panelscore.lims.inbound.message import (
    Message,
    MessagePatient,
    MessageSpecimen,
    Order,
    check_distinct,
    person_name,
    voided,
)
from panelscore.lims.inbound.other_tests import names_other_material
from panelscore.lims.inbound.vocabulary import material_name
from panelscore.panels.matching.specimens import MATERIALS
from panelscore.panels.remarks import is_warning, joined, remark
from panelscore.store.schema import now

_SEXES = {"": "", "M": "male", "F": "female"}
_CANCELLING = ("CA", "CR", "OC", "DC", "DR", "OD")  # table 0119
_ENDED = ("CA", "DC")  # table 0038
_ORDER_STATUSES = ("", *"OISAPCRFXYZMN")  # table 0123
# The code table of each SPM field that describes a specimen's state.
_STATES = {
    5: codes.TYPE_MODIFIER,
    22: codes.QUALITY,
    23: codes.APPROPRIATENESS,
    24: codes.CONDITION,
}
_UNDILUTED = re.compile(r"=?(1(\.0*)?([:/]1(\.0*)?)?|1\+0)?")
# Table 0203: numbers for social security, driving, a passport, a bank account, a visit or a bill.
_SECONDARY = ("SS", "DL", "PPN", "BA", "VN", "AN")


@dataclass
class _Group:
    """One OBR, with the segments that belong to it."""

    patient: MessagePatient
    control: Segment | None
    request: Segment
    observations: list[Segment] = field(default_factory=list)
    specimen: Segment | None = None
    is_diluted: bool = False
    # The lines of the notes, by how many observations came before them.
    notes: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))


def read_message(segments: Sequence[Segment]) -> Message:
    """Read a message.

    Orders of one specimen are merged, as a LIMS may send an order for each test.
    """
    specimens: dict[str, MessageSpecimen] = {}
    orders: dict[tuple[MessageSpecimen, object], list[_Group]] = defaultdict(list)
    for group in _groups(segments):
        new = _specimen(group)
        specimen = specimens.setdefault(new.id, new)
        _merge(specimen, new, group.request.place)
        for count, lines in group.notes.items():
            about = coded(group.observations[count - 1], 3).label if count else ""
            specimen.note(" ".join(lines), about)
        order = _order(group)
        orders[specimen, (order.id, order.what)].append(group)
    header = segments[0]
    observations = ObxReader(header)
    for (specimen, _), groups in orders.items():
        order = next((each for each in map(_order, groups) if each.is_cancelled), _order(groups[0]))
        readings = observations.readings([obx for each in groups for obx in each.observations])
        if not any(map(_states_material, groups)) and names_other_material(order.what.names):
            readings = [each._replace(ordered_as=order.what.names) for each in readings]
        specimen.orders.append(order)
        specimen.readings += voided(readings) if order.is_cancelled else readings
    if len(segments) == 1:
        raise BadInput(
            "The message is all on one line. End each segment with a carriage return. With curl, "
            "send it with --data-binary, since -d removes line ends."
        )
    if not specimens:
        raise BadInput("The message has no OBR segment.")
    check_distinct(specimen.patient for specimen in specimens.values())
    envelope = {"route": route_of(header), "charset": charset_of(header)}
    return Message(STANDARD, list(specimens.values()), envelope=envelope)


def _groups(segments: Sequence[Segment]) -> Iterator[_Group]:
    patient, control = MessagePatient(), None
    group: _Group | None = None
    lacks_order = False  # of the latest PID
    # Warnings before an OBR, by what they follow: the header, the patient or the order's ORC.
    early: dict[str, str] = {}
    for segment in segments[1:]:
        if group and segment.name in ("PID", "ORC", "OBR"):
            yield group
            group = None
        if segment.name in ("MSH", "DSC", "ADD"):
            raise BadInput(f"{segment.place}: send one whole message at a time.")
        if segment.name == "PID":
            earlier, patient, control = patient, _patient(segment), None
            if lacks_order and earlier != patient:
                raise BadInput(
                    f"{segment.place} follows another PID with no OBR between them, so the results "
                    "could be either patient's. Send one PID before each patient's orders.",
                    code="other_patient",
                )
            lacks_order, early = True, {"MSH": early.get("MSH", "")}
        elif segment.name == "ORC":
            control = segment
        elif segment.name == "OBR":
            group, control = _Group(patient, control, segment), None
            group.notes[0] += filter(None, early.values())
            early.pop("ORC", None)
            lacks_order = False
        elif segment.name in ("OBX", "SPM") or _is_diluted(segment):
            _add(group, segment)
        elif segment.name == "NTE" and group:
            group.notes[0 if group.specimen else len(group.observations)].append(_note(segment))
        elif segment.name == "NTE" and is_warning(text := _note(segment)):
            after = "ORC" if control else "PID" if lacks_order else "MSH"
            early[after] = joined([early.get(after, ""), remark(text)])
    if group:
        yield group


def _note(segment: Segment) -> str:
    """Return an NTE's text. A bad escape in free text is no reason to refuse the message."""
    try:
        return " ".join(text for line in segment.field(3) for part in line for text in part)
    except BadInput:
        return segment.written(3)[3]


def _states_material(group: _Group) -> bool:
    return any(group.request.field(15)[0][0]) or bool(
        group.specimen and coded(group.specimen, 4).names
    )


def _is_diluted(segment: Segment) -> bool:
    """Whether a container was diluted. HL7 does not say if values were corrected for that."""
    return segment.name == "SAC" and not _UNDILUTED.fullmatch("".join(segment.components(29, 4)))


def _add(group: _Group | None, segment: Segment) -> None:
    if group is None:
        raise BadInput(f"{segment.place} follows no OBR.")
    if segment.name == "OBX":
        group.observations.append(segment)
    elif segment.name == "SAC":
        group.is_diluted = True
    elif group.specimen:
        raise BadInput(f"{segment.place} is its order's second. Send one OBR for each specimen.")
    else:
        group.specimen = segment


def _patient(segment: Segment) -> MessagePatient:
    patient_id, issuer = _patient_id(segment)
    if not patient_id:
        raise BadInput(f"{segment.place} has no patient identifier in PID-3.")
    sex = _SEXES.get(segment.text(8).upper(), "unknown")
    name = person_name(*segment.components(5, 3))
    return MessagePatient(patient_id, segment.time(7), sex, segment.kept(3, 5, 7, 8), issuer, name)


def _patient_id(segment: Segment) -> tuple[str, str]:
    """Return the first id in PID-3 and its issuer, preferring a current patient's number."""
    today = f"{now():%Y%m%d}"
    ranked: list[tuple[bool, bool, int, str, str]] = []
    for repeat in segment.field(3):
        value, _, _, _, kind, _, _, end = ([part[0] for part in repeat] + [""] * 8)[:8]
        if value:
            # The assigning authority has a local name, a universal id, or both.
            names = repeat[3][:2] if len(repeat) > 3 else ()
            issuer = next(filter(None, map(str.strip, names)), "")
            has_ended = end[:8] < today[: len(end)]
            ranked.append((has_ended, kind in _SECONDARY, len(ranked), value, issuer))
    return min(ranked)[-2:] if ranked else ("", "")


def _numbers(group: _Group) -> dict[int, Segment]:
    """Find the placer's and the filler's order numbers, in the OBR or else in the ORC."""
    request, control = group.request, group.control
    found = {}
    for number in (2, 3):
        stated = [each for each in (request, control) if each and each.text(number)]
        if len({each.text(number) for each in stated}) > 1:
            raise BadInput(f"Field {number} of {request.place} differs from that of its ORC.")
        if stated:
            found[number] = stated[0]
    return found


def _order(group: _Group) -> Order:
    numbers, request = _numbers(group), group.request
    sent = {str(at): segment.field(at) for at, segment in numbers.items()} | request.kept(4, 16)
    order_id = next((segment.text(at) for at, segment in numbers.items()), "")
    orderer = _provider(request, 16) or (_provider(group.control, 12) if group.control else "")
    return Order(order_id, coded(request, 4), _is_cancelled(group), sent, orderer)


def _provider(segment: Segment, number: int) -> str:
    own_id, *names = segment.components(number, 4)
    return person_name(*names) or person_name(own_id)


def _is_cancelled(group: _Group) -> bool:
    """Return whether an order is cancelled. The OBR's status outranks the ORC's."""
    status, control = group.request.text(25).strip().upper(), group.control
    if status not in _ORDER_STATUSES:
        raise BadInput(
            f"{group.request.place} has the status '{status[:20]}' in OBR-25, which is not in "
            "table 0123. Send F or C.",
            code="unknown_code",
        )
    if control and (control.text(1) in _CANCELLING or (not status and control.text(5) in _ENDED)):
        return True
    return status == "X"


def _specimen(group: _Group) -> MessageSpecimen:
    request, own = group.request, group.specimen
    numbers = [segment.text(at) for at, segment in reversed(_numbers(group).items())]
    specimen_id = next(filter(None, [*(own.components(2, 2) if own else ()), *numbers]), "")
    if not specimen_id:
        raise BadInput(f"{request.place} names no specimen, in SPM-2, OBR-3 or OBR-2.")
    # Before version 2.5, the material and the role were components of OBR-15.
    source, *more = request.field(15)[0]
    specimen = MessageSpecimen(specimen_id, group.patient, codes.material(*codings(source)))
    specimen.collected_at = (own.time(17) if own else "") or request.time(7)
    codes.note_roles(specimen, [table_entry(role, codes.ROLE) for role in more[5:6]])
    if group.is_diluted:
        codes.note_unfit(specimen, "diluted")
    if own:
        material = codes.material(*codings(own.components(4, 9)))
        older, newer = material_name(specimen.material, None), material_name(material, None)
        if source[0] != material.label and _contradicts(source, older, newer):
            codes.note_unfit(specimen, f"'{newer[:60]}' in SPM-4 but '{older[:60]}' in OBR-15")
        if own.text(13).strip() not in ("", "0", "1"):
            codes.note_unfit(specimen, "a group of several specimens")
        specimen.material = material if material.names else specimen.material
        # Every reason of table 0490, or of a lab's own, is a reason to reject.
        specimen.is_rejected = any(any(part) for reason in own.field(21) for part in reason)
        specimen.sent = own.kept(2, 4)
        codes.note_roles(specimen, from_table(own, 11, codes.ROLE))
        for number, table in _STATES.items():
            codes.note_states(specimen, table, from_table(own, number, table))
    return specimen


def _contradicts(source: list[str], older: str, newer: str) -> bool:
    """Return whether OBR-15 contradicts the specimen's type. Naming a tube, or blood, does not."""
    is_material = older in MATERIALS or "".join(source[2:3]).endswith(("0070", "0487"))
    is_origin = source[0].upper().startswith(("BLD", "WB")) or older == "whole blood"
    if not (is_material and newer) or (is_origin and newer in ("serum", "plasma", "whole blood")):
        return False
    older, newer = older.casefold(), newer.casefold()
    return not (older.endswith(newer) or newer.endswith(older))


def _merge(specimen: MessageSpecimen, again: MessageSpecimen, place: str) -> None:
    if specimen.patient != again.patient:
        message = f"{place} gives specimen '{specimen.id}' to a second patient."
        raise BadInput(message, code="other_patient")
    # One order may say less than another: a day without its time, or one code of two.
    vague, exact = sorted((specimen.collected_at, again.collected_at), key=len)
    fewer, more = sorted((specimen.material, again.material), key=lambda each: len(each.names))
    is_other_material = fewer.names and not {*(fewer.codes or fewer.texts)} <= {*more.names}
    roles = {specimen.role, again.role} - {""}
    if not exact.startswith(vague) or is_other_material or len(roles) > 1:
        raise BadInput(f"{place} gives specimen '{specimen.id}' a second type, time or role.")
    specimen.collected_at, specimen.material = exact, more
    specimen.role = specimen.role or again.role
    specimen.is_rejected |= again.is_rejected
    specimen.is_unfit |= again.is_unfit
    specimen.conditions |= again.conditions
    specimen.sent = specimen.sent or again.sent
