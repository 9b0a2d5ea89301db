"""Reads CSV and other delimited text into a Sheet, finding its encoding and its separator."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from bs4 import UnicodeDammit

from panelscore.errors import BadInput
from panelscore.panels.limits import (
    CELL_COST,
    MEGABYTE,
    ROW_COST,
    TEXT_BYTE_COST,
    admit,
    check_shape,
    let_others_run,
    text_in_steps,
)
from panelscore.panels.readers.tables import words
from panelscore.panels.readers.tables.sheet import JOINT, Sheet, record_of

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # our own error names the cause

_SEPARATORS = "\t;|,"
_MOST_LINES_IN_A_ROW = 2000
_DECLARED = re.compile(r'"?sep=([\t;|,])"?\s*')  # a first line that is meant for Excel
_FEWEST_TO_COMPARE = 4
_WHOLE_PART = re.compile(r"([1-9][0-9]*)[.,]?")
_FRACTIONAL = re.compile(r"([0-9]+)[.,][0-9]+")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_BLANK = re.compile(r"[\s\x1a:=-]*")  # or a rule; the joint is white space, and DOS ends on \x1a
_PADDED_QUOTE = re.compile(r'" +(?=\t|$)')  # a strict reader would not take it as closing
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')  # how exports stop Excel from dropping leading zeros


def text_of(data: bytes) -> str:
    """Decode UTF-8, UTF-16 with a byte order mark, or Windows-1252, and refuse binary data."""
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    text = decoded.unicode_markup or ""
    is_binary = "\0" in text or JOINT in text or _CONTROL.search(text, 0, 10_000)
    if is_binary or (text and decoded.contains_replacement_characters):
        raise BadInput(
            "This is binary data, or text that is damaged or in an unknown encoding. "
            "Save it as CSV UTF-8 or as xlsx."
        )
    return text


def admit_text(data: bytes) -> None:
    """Declare the memory that a text table will need, judging by its bytes."""
    if len(data) > MEGABYTE // 16:
        rows = max(data.count(b"\n"), data.count(b"\r"))
        check_shape(rows, 1)
        cells = data.count(max(f"{_SEPARATORS} ".encode(), key=data[-MEGABYTE:].count))
        admit(id(data), len(data) * TEXT_BYTE_COST + rows * ROW_COST + cells * CELL_COST)


def read_text(data: bytes, *, is_admitted: bool = False) -> Sheet:
    if not is_admitted:
        admit_text(data)
    text = text_of(data)
    let_others_run()
    lines = _lines(text)
    ends_abruptly = bool(lines[-1])
    del text
    let_others_run()
    if declared := _DECLARED.fullmatch(lines[0]):
        lines[0] = ""
    separator = declared[1] if declared else _separator(lines)
    records, numbers = [], []
    for number, record in _records(lines, separator):
        if not _BLANK.fullmatch(record):
            records.append(record)
            numbers.append(number)
    if not records:
        raise BadInput("The file is empty.")
    check_shape(len(records), max(record.count(JOINT) for record in records[:200]) + 1)
    check_shape(1, max(records, key=len).count(JOINT) + 1)
    if ends_abruptly:
        _refuse_cut_number(records, numbers[-1])
    return Sheet(records, numbers, separator=separator, written=records, written_lines=numbers)


def _lines(text: str) -> list[str]:
    lines = [""]
    for part in text_in_steps(text, "\n" if "\n" in text else "\r"):
        plain = part.replace("\r\n", "\n").replace("\r", "\n") if "\r" in part else part
        lines[-1:] = plain.split("\n")  # in place of the empty end of the part before
        check_shape(len(lines) - 1, 1)
    return lines


def _refuse_cut_number(records: list[str], line: int) -> None:
    """Refuse a file without a last line break if its last number also looks cut short."""
    *above, last = (record.rpartition(JOINT)[2].strip() for record in records[1:][-100:] or [""])
    if len(above) < _FEWEST_TO_COMPARE or not (cut := _WHOLE_PART.fullmatch(last)):
        return
    others = [found[1] for cell in above if (found := _FRACTIONAL.fullmatch(cell))]
    if len(others) > 0.8 * len(above) and 2 * float(cut[1]) < min(map(float, others)):
        raise BadInput(
            f"Line {line} ends in '{last}', far less than the values above it and without their "
            "decimals. The file may have been cut short. If it is whole, end it with a line break."
        )


def _separator(lines: list[str]) -> str:
    """Return the separator that cuts the most lines into the same number of cells."""
    top = [re.sub('"[^"]*"', "q", line[:2_000_000]) for line in islice(filter(None, lines), 200)]
    top = [line for line in top if not line.startswith("# ")] or top
    alike = {mark: _cut_alike([line.count(mark) for line in top]) for mark in _SEPARATORS}
    best = max(alike, key=lambda mark: len(alike[mark]))
    if best == ",":
        # Decimal commas and commas in titles can outnumber the true separator. But they do not
        # split the header, or split it only inside a name such as 1,6-anhydroglucose.
        for mark, rows in alike.items():
            if len(rows) > max(1, len(alike[","]) / 2):
                heading = words.key(top[rows[0]].partition(mark)[0])
                if rows[0] not in alike[","] or heading in words.IDS | words.ANALYTES:
                    return mark
    spaced = _cut_alike([len(line.split()) - 1 for line in top])
    return " " if len(spaced) > 2 * len(alike[best]) + 1 else best


def _cut_alike(counts: list[int]) -> list[int]:
    """Return the indexes of the lines that have the commonest number of separators."""
    tally = Counter(count for count in counts if count > 0)
    commonest = max(tally, key=tally.__getitem__, default=None)
    return [line for line, count in enumerate(counts) if count == commonest]


def _records(lines: list[str], separator: str) -> Iterator[tuple[int, str]]:
    """Yield each row's line number and record. It empties `lines` as it goes, to save memory."""
    total = len(lines)
    lines.reverse()
    while lines:
        line = lines.pop()
        number = total - len(lines)
        if '"' in line or separator == " ":
            yield number, record_of(_quoted(line, lines, separator, number))
        else:
            yield number, line.replace(separator, JOINT)


def _quoted(line: str, rest: list[str], separator: str, number: int) -> list[str]:
    """Split a row that has quotes. Lines that it runs on to are taken off the end of `rest`."""
    taken = 0

    def lines() -> Iterator[str]:
        nonlocal taken
        text = line.strip() if separator == " " else line
        yield (_PADDED_QUOTE.sub('"', text) if separator == "\t" else text) + "\n"
        for following in islice(reversed(rest), _MOST_LINES_IN_A_ROW):
            taken += 1
            yield following + "\n"
        raise csv.Error

    is_tabbed = separator == "\t"
    with suppress(csv.Error):
        rows = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=is_tabbed)
        cells = next(rows, [])
        # Two stray quotes would swallow the rows between them.
        swallowed = max(2, len(cells) - 1)
        if not taken or not any("\n" in c and c.count(separator) >= swallowed for c in cells):
            del rest[len(rest) - taken :]
            return [_KEPT_AS_TEXT.sub(r"\1", cell) for cell in cells] if '="' in line else cells
    if is_tabbed:  # much software that separates by tabs gives quotes no meaning
        return line.split(separator)
    raise BadInput(
        f"Line {number} opens a quotation mark that is not closed, or holds an overlong cell. "
        "The file may have been cut short."
    )
