"""Refuse a large table of too many samples before all of it is read.

The table's top shows which column holds the ids, and that column alone is counted. The count errs
on the low side, and what it lets through is counted exactly after reading.
"""

from bisect import bisect
from collections.abc import Callable, Iterable
from contextlib import suppress

from panelscore.errors import BadInput
from panelscore.panels.limits import TooManySamples, in_steps
from panelscore.panels.panel import Panel
from panelscore.panels.readers.tables.delimited import admit_text, read_text
from panelscore.panels.readers.tables.sheet import ReadRequest, Sheet, column_of
from panelscore.panels.readers.vendors import is_annex
from panelscore.panels.readers.workbooks import read_workbook
from panelscore.panels.readers.workbooks.outline import FIRST_CELLS, WHOLE_ROWS, outline_of

Reader = Callable[[Sheet, ReadRequest], Panel]

_TITLES_AND_NOTES = 200  # so many entries of a column of ids may be no ids


def read_text_within_limit(data: bytes, request: ReadRequest, read: Reader) -> Sheet:
    most = request.most_samples
    if most is None or len(data) < 4 * most or (rows := data.count(b"\n")) < 2 * most:
        return read_text(data)
    admit_text(data)
    share, top = 1.1 * most / rows, None
    start = data[: data.find(b"\n", int(len(data) * share)) + 1]
    try:
        with suppress(BadInput):  # which the whole file may not deserve
            top = read(first_rows := read_text(start, is_admitted=True), request)
    except TooManySamples:
        raise _too_many(most, is_named=False) from None
    sheet = read_text(data, is_admitted=True)
    if top and len(top) * (1 + ("subject_id" in top.details)) > most * share:
        _count_ids(sheet, first_rows, top, most)
    return sheet


def check_workbook(workbook: bytes, request: ReadRequest, read: Reader) -> None:
    if (most := request.most_samples) is None:
        return
    outline = outline_of(workbook, most // 2, most + 2 * _TITLES_AND_NOTES)
    with suppress(BadInput):  # which the whole workbook may not deserve
        sheets = read_workbook(outline, request.decimal, request.choices.sheet) if outline else []
        for sheet in (each for each in sheets if len(each) > most // 2 and not is_annex(each)):
            first_rows = sheet.part(0, bisect(sheet.lines, WHOLE_ROWS))
            _count_ids(sheet, first_rows, read(first_rows, request), most)


def _count_ids(sheet: Sheet, first_rows: Sheet, top: Panel, most: int) -> None:
    def distinct_in(at: int) -> int:
        found: set[str] = set()
        for records in in_steps(sheet.records, 50_000):
            found.update(column_of(records, at))
        return len(found) - _TITLES_AND_NOTES

    def at_least(ids: Iterable[str]) -> int:
        seen = set(filter(None, ids))
        # Ids that head the columns can be numbers that a column of row numbers holds too.
        if any(seen <= set(row) for row in first_rows.top):
            return 0
        places = (at for at in range(FIRST_CELLS) if seen <= {*column_of(first_rows.records, at)})
        return min(map(distinct_in, places), default=0)

    # Each subject has a sample, which counts twice against the limit.
    if 2 * at_least(top.details.get("subject_id", ())) > most:
        raise _too_many(most // 2, is_named=True)
    if at_least(top.sample_ids) > most:
        raise _too_many(most, is_named=False)


def _too_many(most: int, *, is_named: bool) -> TooManySamples:
    which = " with subject ids" if is_named else ""
    return TooManySamples(
        f"This table has more than {most:,} samples{which}, the most in a submission. Split it."
    )
