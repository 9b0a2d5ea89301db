"""HL7's delimiters, escapes and character sets (version 2.5.1, chapter 2)."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from itertools import chain
from typing import Any

from panelscore.errors import BadInput, TooLarge, listed
from panelscore.panels.limits import (
    MESSAGE_BYTE_COST,
    SEGMENT_COST,
    admit,
    let_others_run,
    text_in_steps,
)

STANDARD = "HL7"
START, END = b"\x0b", b"\x1c\r"  # around a message over MLLP
UTF_8 = "UNICODE UTF-8"
# Table 0211. ASCII, the default, is read as UTF-8, which includes it.
CODECS = {"": "utf-8", "ASCII": "utf-8", UTF_8: "utf-8", "UTF-8": "utf-8", "UNICODE": "utf-8"}
CODECS |= {f"8859/{part}": f"iso8859-{part}" for part in (*range(1, 10), 15)}

Field = list[list[list[str]]]  # repetitions of components of subcomponents
Content = str | Sequence[str] | Field  # one text, one repetition's components, or a whole field
Fields = Mapping[int, Content]

_OURS = "|^~\\&"
_LETTERS = "FSRET"  # the escape of each delimiter, in the header's order
_ESCAPES = {code: f"\\X{code:02X}\\" for code in (*range(32), 127)}
_ESCAPES |= {ord(mark): f"\\{letter}\\" for mark, letter in zip(_OURS, _LETTERS, strict=True)}
MOST_SEGMENTS = 1_200_000
_NULL = '""'
_NAME = "[A-Z][A-Z0-9]{2}"
_TIME = re.compile(
    r"(\d{4})(\d\d)?(\d\d)?(?:(\d\d)(\d\d)?(\d\d(?:\.\d{1,6})?)?)?([+-]\d{4})?", re.A
)


class Segment:
    """One segment of a message. Its fields are taken apart only when they are asked for."""

    __slots__ = ("_codec", "_delimiters", "line", "name", "place")

    def __init__(self, line: str, number: int, delimiters: str, codec: str) -> None:
        self.line, self._delimiters, self._codec = line, delimiters, codec
        self.name = line.partition(delimiters[0])[0]
        self.place = f"{self.name} in segment {number}"

    def written(self, last: int) -> list[str]:
        """Return the segment's name and its fields up to this one, as they were sent."""
        fields = self.line.split(self._delimiters[0], last + 1)
        if self.name == "MSH":  # its first field is the separator itself
            fields.insert(1, self._delimiters[0])
        return (fields + [""] * last)[: last + 1]

    def is_plain(self, written: str) -> bool:
        """Return whether a field is one text that needs no decoding."""
        return written.isalnum() or (written != _NULL and {*self._delimiters}.isdisjoint(written))

    def field(self, number: int) -> Field:
        if self.is_plain(written := self.written(number)[number]):
            return [[[written]]]
        _, component, repetition, _, subcomponent = tuple(self._delimiters)
        return [
            [
                [self._unescape(text) for text in part.split(subcomponent)]
                for part in repeat.split(component)
            ]
            for repeat in written.split(repetition)
        ]

    def components(self, number: int, count: int) -> list[str]:
        """Return the first subcomponent of each of a field's first components."""
        return ([part[0] for part in self.field(number)[0]] + [""] * count)[:count]

    def text(self, number: int) -> str:
        return self.field(number)[0][0][0]

    def kept(self, *numbers: int) -> dict[str, Field]:
        """Return the fields to send back later, as plain data that JSON can store."""
        fields = {str(number): self.field(number) for number in numbers}
        return {number: content for number, content in fields.items() if content != [[[""]]]}

    def time(self, number: int) -> str:
        """Return a field's time in ISO 8601, as exact as it was sent."""
        if not (text := self.text(number).strip()):
            return ""
        if parts := _TIME.fullmatch(text):
            year, month, day, hour, minute, second, zone = parts.groups("")
            clock = f"T{hour}:{minute or '00'}:{second or '00'}{zone and f'{zone[:3]}:{zone[3:]}'}"
            with suppress(ValueError):
                datetime.fromisoformat(f"{year}-{month or '01'}-{day or '01'}{hour and clock}")
                return "-".join(filter(None, (year, month, day))) + (hour and clock)
        raise BadInput(f"Field {number} of {self.place} is '{text}', not YYYYMMDDHHMMSS.")

    def _unescape(self, text: str) -> str:
        if self._delimiters[3] not in text:
            return "" if text == _NULL else text
        parts = text.split(self._delimiters[3])
        if len(parts) % 2 == 0:
            raise BadInput(f"{self.place} has an escape that is not closed.")
        parts[1::2] = map(self._meaning, parts[1::2])
        return "".join(parts)

    def _meaning(self, escape: str) -> str:
        known = dict(zip(_LETTERS, self._delimiters, strict=True)) | {".br": "\n", "H": "", "N": ""}
        if escape in known:
            return known[escape]
        if escape.startswith("X"):
            with suppress(ValueError):
                return bytes.fromhex(escape[1:]).decode(self._codec)
        raise BadInput(f"{self.place} has an escape that cannot be read: '{escape[:20]}'.")


def read_header(data: bytes) -> Segment:
    """Read the MSH before the character set is known, so that any message can be answered."""
    found = re.match(rb"(?:\xef\xbb\xbf)?\s*(MSH([!-/:-@\[-`{-~]{5})[^\r\n]{0,4000})", data)
    if not found or len(set(found[2])) < len(_OURS):
        raise BadInput("An HL7 message starts with MSH and five delimiters.", code="no_header")
    delimiters = found[2].decode()
    codec = CODECS.get(charset_of(Segment(found[1].decode("latin-1"), 1, delimiters, "latin-1")))
    return Segment(found[1].decode(codec or "ascii", "replace"), 1, delimiters, codec or "ascii")


def charset_of(header: Segment) -> str:
    return header.text(18).strip().upper()


def route_of(header: Segment) -> dict[str, Field]:
    """Return the sending application and facility of a message, and the receiving ones."""
    return header.kept(3, 4, 5, 6)


def read_segments(data: bytes) -> list[Segment]:
    header = read_header(data)
    charset, delimiters = charset_of(header), header.line[3:8]
    if charset not in CODECS:
        known = listed(filter(None, CODECS), 20)
        raise BadInput(f"MSH-18 declares '{charset}'. The character sets that are read: {known}.")
    let_others_run()
    count = data.count(b"\r")
    if b"\n" in data:
        count += data.count(b"\n") - data.count(b"\r\n")
    if count > MOST_SEGMENTS:
        raise TooLarge(
            f"The message has {count:,} segments, and the limit is {MOST_SEGMENTS:,}. Split it."
        )
    admit(id(data), len(data) * MESSAGE_BYTE_COST + count * SEGMENT_COST)
    try:
        text = data.removeprefix(b"\xef\xbb\xbf").decode(CODECS[charset])
    except UnicodeDecodeError as error:
        raise BadInput(
            f"Byte {error.start + 1} is not {charset or 'ASCII or UTF-8'}. Declare the message's "
            "character set in MSH-18."
        ) from None
    let_others_run()
    segments, is_name = [], re.compile(_NAME).fullmatch
    for number, line in enumerate(filter(None, _lines(text.strip("\r\n\t "), delimiters[0])), 1):
        segment = Segment(line, number, delimiters, CODECS[charset])
        if not is_name(segment.name):
            raise BadInput(
                f"Segment {number} has no name. Send a line break in a field as \\X0D\\."
            )
        segments.append(segment)
    return segments


def _lines(text: str, separator: str) -> Iterator[str]:
    if "\r" not in text:
        yield from _split(text, "\n")
        return
    # Where CR ends segments, a line feed within a field is part of it.
    at_line_feeds = re.compile(rf"\n(?={_NAME}{re.escape(separator)})").split
    for line in _split(text, "\r"):
        if "\n" in line:
            yield from (part.strip("\n") for part in at_line_feeds(line))
        else:
            yield line


def _split(text: str, mark: str) -> Iterator[str]:
    return chain.from_iterable(part.split(mark) for part in text_in_steps(text, mark))


def write_segment(name: str, fields: Fields) -> str:
    is_header = name in ("MSH", "BHS")
    numbers = range(3 if is_header else 1, max(fields) + 1)
    texts = [_write_field(fields.get(number, "")) for number in numbers]
    return "|".join([name + _OURS if is_header else name, *texts]).rstrip("|") + "\r"


def _write_field(content: Sequence[Any], separators: str = "") -> str:
    if isinstance(content, str):
        return "\\X2222\\" if content == _NULL else content.translate(_ESCAPES)
    separators = separators or ("^" if all(isinstance(part, str) for part in content) else "~^&")
    parts = [_write_field(part, separators[1:]) for part in content]
    return separators[0].join(parts).rstrip(separators[0])


def write_message(header: Fields, body: str, charset: str) -> bytes:
    """Encode a message in the other side's character set, if that can spell everything."""
    if charset.startswith("8859/") and charset in CODECS:
        with suppress(UnicodeEncodeError):
            return (write_segment("MSH", {**header, 18: charset}) + body).encode(CODECS[charset])
    return (write_segment("MSH", {**header, 18: UTF_8}) + body).encode()


def write_time(moment: date | None) -> str:
    if moment is None:
        return ""
    return moment.strftime("%Y%m%d%H%M%S%z" if isinstance(moment, datetime) else "%Y%m%d")
