"""Turn a cell's text into a number or a mark such as 'below detection', for every input."""

import math
import re
import struct
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from panelscore.basics import Floats
from panelscore.errors import BadInput, NeedsDecision, Question
from panelscore.panels.limits import check_shape
from panelscore.panels.panel import Column, Mark, Marks, Panel

Cell = str | float | None
Decimal = Literal[".", ","]
# A reader adds this to a number whose unit is unknown, so that the cell is text and is not used.
NO_UNIT = " (no unit)"

# Compared in lower case, without spaces, dots and underscores.
_WORDS = {
    Mark.NOT_MEASURED: "na n/a #n/a #nv <na> nan null - ? nm missing notmeasured"
    " notavailable notdone",
    Mark.BELOW_DETECTION: "nd n/d nf n/f nn nq lod loq lloq bdl bld bql blq blod bloq blloq"
    " <lod <loq <lloq <lld <llod <dl <mdl <ql <rl <nwg <bg belowlod belowloq belowlloq"
    " belowdetection belowdetectionlimit belowlimitofdetection notdetected nondetect"
    " notfound nopeak undetected undetectable",
    Mark.ABOVE_RANGE: "uloq aloq alq aql >uloq >ulq >loq >ulol aboveuloq aboverange overrange"
    " saturated",
    Mark.INVALID: "invalid tag degenerate noroot nointercept inf +inf -inf infinity -infinity ∞ -∞"
    " #div/0! #value! #num! #ref! #name? #null! #wert! #zahl!",
}
_MARKS = {word: mark for mark, words in _WORDS.items() for word in words.split()}
_MARKS[""] = Mark.NOT_MEASURED
# What is removed before a cell is compared with the known words: spaces, dots, underscores, all but
# the last of several dashes, and a remark such as the one in '<LOD (0.5)'.
_UNSPOKEN = re.compile(r"[\s._]|-(?=-)|(?:(?<=[dq.])|(?<=[dq.]\s))\([^()]*\)$")
_BOUND = re.compile(r"=?([<>≤≥])(?:/?=)?\s*(.+)")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "—": "-", "’": "'", "\u200b": "", "\ufeff": ""})
_SUPERSCRIPTS = re.compile("[²³¹⁰-₉]")
_TWO_READINGS = re.compile(r"[<>≤≥=\s+-]*[1-9]\d{0,2},\d{3}\s*")
_NUMBER_TYPES = frozenset({float, int})


def meaning(text: str, decimal: Decimal | None = None) -> tuple[float, Mark]:
    """Return a cell's number (or NaN) and its mark. Without `decimal`, '9,754' counts as text."""
    if not text.isascii() and not _SUPERSCRIPTS.search(text):  # 10³ must not become 103
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    text = text.strip()
    if (number := _number(text, decimal)) is not None:
        return number, Mark.MEASURED
    if (mark := _MARKS.get(_UNSPOKEN.sub("", text.lower()))) is not None:
        return math.nan, mark
    if (bound := _BOUND.fullmatch(text)) and (limit := _number(bound[2], decimal)) is not None:
        return limit, Mark.BELOW_DETECTION if bound[1] in "<≤" else Mark.ABOVE_RANGE
    return math.nan, Mark.TEXT


def is_unstated(cell: str) -> bool:
    """Return whether a cell is empty, or says only 'NA' or 'unknown'."""
    return meaning(cell)[1] is Mark.NOT_MEASURED or cell.lower() == "unknown"


def _number(text: str, decimal: Decimal | None) -> float | None:
    if decimal is None and _TWO_READINGS.fullmatch(text):
        return None
    for mark, group in (",.", ".,") if decimal == "," else (".,", ",."):
        if _NUMBER[mark].fullmatch(text):
            number = float(re.sub(f"[{group} ']", "", text).replace(mark, "."))
            return number if math.isfinite(number) else None
    return None


def fits_decimal(text: str, decimal: Decimal) -> bool:
    """Return whether a number is written with this decimal mark, and the other only as grouping."""
    return bool(_NUMBER[decimal].fullmatch(text.strip()))


def ask_decimal(cell: str, place: str) -> NeedsDecision:
    fraction, whole = cell.replace(",", "."), re.sub("[.,]", "", cell)
    message = (
        f"'{cell}' ({place}) may mean {fraction} or {whole}. "
        "Say whether the decimal mark is a point or a comma."
    )
    question = Question("decimal", message, options=(".", ","))
    return NeedsDecision(message, [question], code="ambiguous_number")


def read_cells(
    rows: Sequence[Sequence[Cell]], width: int, decimal: Decimal | None = None
) -> tuple[Floats, Marks, dict[int, Sequence[str]]]:
    """Parse rows of text, all `width` long, into a Panel's values, marks and texts."""
    check_shape(len(rows), width)
    buffer = bytearray(8 * len(rows) * width)
    marks = np.zeros((len(rows), width), dtype=np.uint8)
    pack = struct.Struct(f"{width}d").pack_into
    values = np.frombuffer(buffer).reshape(marks.shape)
    mixed: set[int] = set()
    for index, row in enumerate(rows):
        try:
            pack(buffer, 8 * index * width, *row)
        except struct.error:
            mixed.add(index)
    # NumPy turns True and False into 1 and 0, so rows with a 1 or a 0 are checked cell by cell.
    if np.count_nonzero(is_bit := (values == 0) | (values == 1)):
        suspects = set(np.flatnonzero(is_bit.any(axis=1)).tolist()) - mixed
        mixed.update(at for at in suspects if not _NUMBER_TYPES.issuperset(map(type, rows[at])))
    meanings: dict[str, tuple[float, Mark]] = {}
    written: set[int] = set()
    for index in sorted(mixed):
        row = list(rows[index])
        for column in [at for at, cell in enumerate(row) if type(cell) not in _NUMBER_TYPES]:
            text = _as_text(row[column], index, column)
            if text not in meanings:
                meanings[text] = meaning(text, decimal)
            row[column], marks[index, column] = meanings[text]
            if meanings[text][1] is Mark.TEXT:
                written.add(column)
        pack(buffer, 8 * index * width, *row)
    if np.count_nonzero(finite := np.isfinite(values)) < values.size:
        marks[~finite & (marks == Mark.MEASURED.value)] = Mark.INVALID
        values[~finite] = np.nan
    texts: dict[int, Sequence[str]] = {
        column: [_as_text(row[column], index, column) for index, row in enumerate(rows)]
        for column in sorted(written)
    }
    return values, marks, texts


def _as_text(cell: object, row: int, column: int) -> str:
    if isinstance(cell, list | dict):
        raise BadInput(f"Value {column + 1} of sample {row + 1} must be a number, text or null.")
    return "" if cell is None else str(cell).strip()


def panel_from_cells(
    sample_ids: Sequence[str],
    columns: Sequence[Column],
    rows: Sequence[Sequence[Cell]],
    details: Mapping[str, Sequence[str]] | None = None,
    *,
    decimal: Decimal | None = None,
    format: str = "form",
) -> Panel:
    """Build a Panel from cells that were typed in or taken from a message."""
    for sample_id, row in zip(sample_ids, rows, strict=True):
        if len(row) != len(columns):
            raise BadInput(
                f"Sample '{sample_id}' has {len(row)} values for {len(columns)} analytes."
            )
    values, marks, texts = read_cells(rows, len(columns), decimal)
    for column, cells in texts.items():
        if decimal is None and (cell := next(filter(_TWO_READINGS.fullmatch, cells), None)):
            raise ask_decimal(cell, columns[column].name)
    return Panel(sample_ids, tuple(columns), values, marks, texts, details or {}, format=format)
