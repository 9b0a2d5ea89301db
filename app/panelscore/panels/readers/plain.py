"""Tables that people make themselves, in any family."""

import numpy as np

from panelscore.errors import BadInput
from panelscore.panels.panel import Column
from panelscore.panels.readers import words
from panelscore.panels.readers.companions import apply_companions
from panelscore.panels.readers.framing import Frame, frame
from panelscore.panels.readers.numbers import is_number, is_value
from panelscore.panels.readers.orientation import labels_column, orientation
from panelscore.panels.readers.plain_long import analyte_column, read_long
from panelscore.panels.readers.sheet import Request, Sheet
from panelscore.panels.readers.table import Table, chosen_id, find_id, left_out, status_of
from panelscore.panels.readers.wide import before_summaries, describe, in_columns, in_rows

_NOT_SAMPLES = words.ABOUT_ANALYTES | words.ANALYTES | {"id", "no", "index", "#"}


def read(sheet: Sheet, request: Request) -> Table:
    found = frame(sheet, request)
    titles = [" ".join(filter(None, row)) for row in found.title]
    unit = words.unit_in_titles(*titles, *found.remarks)
    if (analyte_index := analyte_column(found, request)) is not None:
        table = read_long(found, analyte_index, request, unit)
    elif orientation(found.header, found.body, request) == "rows":
        table = in_rows(found.header, found.body, request, unit)
        apply_companions(table)
    else:
        table = _transposed(found, request, unit)
    table.notes += left_out("the remarks", found.remarks)
    table.notes += [f"Took the unit, {unit}, from the text around the table."] if unit else []
    return table


def _transposed(found: Frame, request: Request, unit: str | None) -> Table:
    header, body = found.header, found.body.fitted(found.header)
    named = labels_column(header, body)
    rows = []
    for index, row in enumerate(body):
        if row[named]:
            rows.append(row)
        elif any(map(is_number, row)) or any(map(words.is_unit, row)):
            raise BadInput(f"{body.place(index).capitalize()} names no analyte. Add the name.")
    names = [row[named] for row in rows]
    if units := words.among(names, words.UNITS):
        raise BadInput(f"The row '{names[units[0]]}' cannot give analytes' units. Use a column.")
    rows = rows[: before_summaries(names)]
    notes = left_out("the summary rows", names[len(rows) :])
    id_row = header
    if words.among(names, words.IDS) or chosen_id(names, request) is not None:
        rows = [header, *rows]
        id_row = rows.pop(find_id([row[named] for row in rows], header, request))
    samples = _sample_columns(header, id_row, rows, named)
    annotations = {words.key(header[at]): at for at in words.among(header, words.ABOUT_ANALYTES)}
    described = [
        (describe(row[named], {key: row[at] for key, at in annotations.items()}, unit), row)
        for row in rows
    ]
    table = in_columns(body, samples, described, "table, samples in columns")
    flags = {at + 1: place for place, at in enumerate(samples) if _is_status(header, at + 1)}
    table.statuses = np.zeros((len(samples), len(table.columns)), dtype=np.uint8)
    for at, place in flags.items():
        table.statuses[place, 1:] = [status_of(row[at]) for row in rows]
    if id_row is not header or words.key(header[named]) in words.IDS:
        table.columns[0] = Column(id_row[named])
    used = {named, *samples, *flags, *words.among(header, words.UNITS)}
    others = [name for at, name in enumerate(header) if name and at not in used]
    table.notes += notes + left_out("the columns", others)
    return table


def _is_status(header: list[str], at: int) -> bool:
    return 0 < at < len(header) and words.is_status(header[at], header[at - 1])


def _sample_columns(
    header: list[str], ids: list[str], rows: list[list[str]], named: int
) -> dict[int, str]:
    """Words describe the analytes, unless they stand among the samples, as 'failed' may."""
    samples, worded = {}, set()
    summaries = set(words.among(header, words.SUMMARIES))
    if [header[at] for at in summaries] in (["Max"], ["Min"]):  # alone, these are people
        summaries = set()
    for at, name in enumerate(ids):
        is_about = words.key(header[at]) in _NOT_SAMPLES or _is_status(header, at)
        if at == named or is_about or at in summaries:
            continue
        filled = [row[at] for row in rows if row[at]]
        if filled and not any(map(is_value, filled)):
            worded.add(at)
        if name:
            samples[at] = name
        elif filled and at and at not in worded:  # an unnamed first column numbers the rows
            raise BadInput(f"Column {at + 1} has values, but no sample id above them.")
    valued = [at for at in samples if at not in worded]
    return {at: name for at, name in samples.items() if valued and valued[0] <= at <= valued[-1]}
