"""Tables that people make themselves, in any family."""

from panelscore.errors import BadInput
from panelscore.panels.panel import Column
from panelscore.panels.readers import words
from panelscore.panels.readers.companions import apply_companions
from panelscore.panels.readers.framing import Frame, frame
from panelscore.panels.readers.numbers import is_number, is_value
from panelscore.panels.readers.orientation import labels_column, orientation
from panelscore.panels.readers.plain_long import analyte_column, read_long
from panelscore.panels.readers.sheet import Request, Sheet
from panelscore.panels.readers.table import Table, chosen_id, find_id, left_out
from panelscore.panels.readers.wide import before_summaries, describe, in_columns, in_rows

_NOT_SAMPLES = words.ABOUT_ANALYTES | words.SUMMARIES | words.ANALYTES | {"id", "no", "index", "#"}


def read(sheet: Sheet, request: Request) -> Table:
    found = frame(sheet, request)
    unit = words.unit_in_title(" ".join(cell for row in found.title for cell in row if cell))
    if (analyte_index := analyte_column(found, request)) is not None:
        table = read_long(found, analyte_index, request, unit)
    elif orientation(found.header, found.body, request) == "rows":
        table = in_rows(found.header, found.body, request, unit)
        apply_companions(table)
    else:
        table = _transposed(found, request, unit)
    table.notes += found.notes + ([f"Took the unit, {unit}, from the title."] if unit else [])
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
    if id_row is not header or words.key(header[named]) in words.IDS:
        table.columns[0] = Column(id_row[named])
    used = {named, *samples, *words.among(header, words.UNITS)}
    others = [name for at, name in enumerate(header) if name and at not in used]
    table.notes += notes + left_out("the columns", others)
    return table


def _sample_columns(
    header: list[str], ids: list[str], rows: list[list[str]], named: int
) -> dict[int, str]:
    samples = {}
    for at, name in enumerate(ids):
        filled = [row[at] for row in rows if row[at]]
        is_text = filled and not any(map(is_value, filled))
        if at == named or is_text or words.key(header[at]) in _NOT_SAMPLES:
            continue
        if name:
            samples[at] = name
        elif filled and at:  # an unnamed first column numbers the rows
            raise BadInput(f"Column {at + 1} has values, but no sample id above them.")
    return samples
