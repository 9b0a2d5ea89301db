"""Take a message, by any transport, and acknowledge it once it is on disk."""

import re
from typing import NamedTuple

from panelscore.audit.actor import Actor
from panelscore.errors import BadInput, Refusal, Throttled, TooLarge, Unavailable
from panelscore.lims.hl7.encoding import (
    Field,
    Segment,
    charset_of,
    read_header,
    read_segments,
    route_of,
    write_message,
    write_segment,
)
from panelscore.lims.hl7.reading import read_message
from panelscore.lims.hl7.writing import header, new_control_id
from panelscore.lims.inbound.submit import MOST_BYTES, MessageOptions, receive
from panelscore.panels.limits import check_bytes, check_specimens, free_in_steps, in_steps
from panelscore.store.database import Database
from panelscore.submissions.intake.drafts import Retry, retry_of
from panelscore.submissions.intake.retries import is_key_taken
from panelscore.submissions.storage.entities import File, Stored

# Table 0357, by refusal. Those about the header are rejections; the rest are errors.
_REJECTIONS = {
    "no_header": ("100", "Segment sequence error"),
    "unsupported_message": ("200", "Unsupported message type"),
    "unsupported_use": ("202", "Unsupported processing id"),
    "unsupported_version": ("203", "Unsupported version id"),
}
_ERRORS = {
    "missing_analytes": ("101", "Required field missing"),
    "bad_number": ("102", "Data type error"),
    "unknown_code": ("103", "Table value not found"),
    "unknown_order_code": ("103", "Table value not found"),
    "idempotency_key_reused": ("205", "Duplicate key identifier"),
}
_OTHER = ("207", "Application internal error")
_LONGEST_TEXT = 2048
# The start of SPM-2, by which a message of too many specimens is refused before it is parsed.
_SPECIMEN_IDS = re.compile(rb"SPM\|\d*\|([^|^&\r\n]+)")


class Acknowledgement(NamedTuple):
    message: bytes
    stored: Stored | None = None


class _Sender(NamedTuple):
    """What an acknowledgement repeats from the message's header."""

    route: dict[str, Field] = {}
    control_id: str = ""
    use: str = "P"
    charset: str = ""
    wants_commit: bool = False  # enhanced mode, which has its own codes


def answer(
    database: Database, actor: Actor, data: bytes, options: MessageOptions
) -> Acknowledgement:
    """Submit a message and return its ACK. A refusal is returned as an ACK too."""
    try:
        _check_header(own := read_header(data))
        check_bytes(len(data), MOST_BYTES, "The message")
        try:
            check_specimens(len(set(_SPECIMEN_IDS.findall(data))), database.most_samples)
        except TooLarge:
            # It may have been stored under a higher limit, and must then get its first answer.
            if not is_key_taken(database, retry_of(actor, _key(own))):
                raise
        segments = read_segments(data)
        if segments[0].text(11) != "P":
            options = options.model_copy(update={"practice": True})
        retry = _retry(actor, segments, options)
        file = File("message.hl7", data)
        try:
            stored = receive(database, actor, file, lambda: read_message(segments), options, retry)
        finally:
            free_in_steps(segments)
    except Refusal as refusal:
        return Acknowledgement(refuse(data, refusal))
    return Acknowledgement(
        _acknowledge(data, "A", f"Stored as submission {stored.submission.id}."), stored
    )


def _check_header(own: Segment) -> None:
    if (kind := "^".join(own.components(9, 2))) != "ORU^R01":
        raise BadInput(f"MSH-9 is '{kind}', and only ORU^R01 is taken.", code="unsupported_message")
    if own.text(11) not in ("P", "T", "D", "N", "V"):  # table 0103
        raise BadInput("MSH-11 must be P, or T, D, N or V for practice.", code="unsupported_use")
    if not own.text(12).startswith("2."):
        raise BadInput("MSH-12 must be a version 2, such as 2.5.1.", code="unsupported_version")
    if not own.text(10).strip():
        raise BadInput("MSH-10, the control id, is empty.")


def _key(own: Segment) -> str:
    return repr(["HL7", own.written(4)[3:], own.text(10), own.text(11)])


def _retry(actor: Actor, segments: list[Segment], options: MessageOptions) -> Retry:
    """Hash the sender, control id and body, to recognise a resent message whose header differs."""
    key = _key(segments[0])
    parts = ("\r".join(each.line for each in some) for some in in_steps(segments[1:], 20_000))
    retry = retry_of(actor, key, options.as_asked, b"\r".join(part.encode() for part in parts))
    return retry._replace(called="control id (MSH-10)")


def refuse(data: bytes, refusal: Refusal) -> bytes:
    is_rejection = refusal.code in _REJECTIONS or isinstance(refusal, Unavailable | Throttled)
    kind = (*(_REJECTIONS | _ERRORS).get(refusal.code, _OTHER), "HL70357")
    text = refusal.message[:_LONGEST_TEXT]
    error = write_segment("ERR", {3: kind, 4: "E", 5: refusal.code, 7: text, 8: text[:250]})
    return _acknowledge(data, "R" if is_rejection else "E", text[:80], error)


def _acknowledge(data: bytes, outcome: str, text: str, error: str = "") -> bytes:
    sender = _sender(data)
    code = ("C" if sender.wants_commit else "A") + outcome
    fields = header(("ACK", "R01", "ACK"), sender.route, new_control_id(), sender.use)
    body = write_segment("MSA", {1: code, 2: sender.control_id, 3: text}) + error
    return write_message(fields, body, sender.charset)


def _sender(data: bytes) -> _Sender:
    try:
        own = read_header(data)
        wants_commit = own.text(15) in ("AL", "SU", "ER")
        return _Sender(
            route_of(own), own.text(10), own.text(11) or "P", charset_of(own), wants_commit
        )
    except BadInput:
        return _Sender()
