"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?|-")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # a terminal would obey these
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def safe_cell(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe; all else is unchanged."""
    if text.lstrip().startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(text):
        return f"'{text}"
    return text


def to_csv(rows: Iterable[Sequence[object]]) -> str:
    """Rows as CSV. None is an empty cell, and floats keep every digit."""
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows(
        [safe_cell(_CONTROL.sub(" ", cell)) if isinstance(cell, str) else cell for cell in row]
        for row in rows
    )
    return output.getvalue()
