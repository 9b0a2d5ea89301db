"""Tables that people make themselves, in any family."""

from functools import cache
from pathlib import PurePath

from panelscore.errors import BadInput
from panelscore.panels.choices import Quantity
from panelscore.panels.panel import Column
from panelscore.panels.readers import words
from panelscore.panels.readers.framing import Frame, frame
from panelscore.panels.readers.long import Entries, choose_quantity, pivot
from panelscore.panels.readers.numbers import is_number, is_value
from panelscore.panels.readers.orientation import labels_column, orientation
from panelscore.panels.readers.sheet import Request, Sheet, column_of, columns_of
from panelscore.panels.readers.table import Table, chosen_id, find_id, left_out
from panelscore.panels.readers.wide import before_summaries, describe, in_columns, in_rows

_NOT_SAMPLES = words.ABOUT_ANALYTES | words.SUMMARIES | words.ANALYTES | {"id", "no", "index", "#"}
_STANDARD_AREAS = ("area_is", "is_area", "istd_area", "internal_standard_area")


def read(sheet: Sheet, request: Request) -> Table:
    found = frame(sheet, request)
    unit = words.unit_in_title(" ".join(cell for row in found.title for cell in row if cell))
    if (analyte_index := _analyte_column(found, request)) is not None:
        table = _long(found, analyte_index, request, unit)
    elif orientation(found.header, found.body, request) == "rows":
        table = in_rows(found.header, found.body, request, unit)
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


def _bare_names(header: list[str]) -> list[str]:
    return [words.split_unit(name)[0] for name in header]


def _analyte_column(found: Frame, request: Request) -> int | None:
    """The column that names the analytes, if the table is long."""
    header = _bare_names(found.header)
    if request.choices.layout or len(header) > 60 or len(words.among(header, request.analytes)) > 1:
        return None
    ids = words.among(header, words.IDS | {"subjectid"})
    body = found.body.take([at for at, row in enumerate(found.body.top) if len(row) == len(header)])
    texts = [
        at
        for at, cells in enumerate(columns_of(body.records, len(header)))
        if at not in ids and sum(map(is_number, cells)) < len(cells) / 2
    ]
    named = sorted(words.among(header, words.ANALYTES), key=lambda at: at not in texts)
    unknown = [at for at in _unexplained(header) if at in texts and at != _value_column(header)]
    if not named and not (ids and len(unknown) == 1):
        return None
    index = (named or unknown)[0]
    others = [at for at in _unexplained(header) if at != index]
    has_values = _value_column(header) is not None
    if not ids:
        return index if has_values else None
    if len(others) != 1 and not (named and has_values):
        return None
    # A wide table may have columns named 'Test' and 'Response' too, but its ids do not repeat.
    sample_ids = column_of(found.body.fitted(header).records, ids[0])
    repeats = len(set(sample_ids)) <= 0.6 * len(sample_ids)
    return index if repeats or (named and index in texts and len(others) == 1) else None


def _value_column(header: list[str]) -> int | None:
    return words.find(header, *words.VALUES, *words.AREAS, *words.CONCENTRATIONS)


def _unexplained(header: list[str]) -> list[int]:
    known = words.ABOUT_SAMPLES | words.ABOUT_ANALYTES | {*words.STATUSES, "subjectid", ""}
    return [at for at, name in enumerate(header) if words.key(name) not in known]


def _long(found: Frame, analyte_index: int, request: Request, unit: str | None) -> Table:
    body, header = found.body.fitted(found.header), _bare_names(found.header)
    cells = columns_of(body.records, len(header))
    quantities: dict[Quantity, int] = {}
    for name, names in (("area", words.AREAS), ("concentration", words.CONCENTRATIONS)):
        if (at := words.find(header, *names)) is not None:
            quantities[name] = at
    quantity, notes = None, []
    value_index = words.find(header, *words.VALUES)
    if quantities and (value_index is None or request.choices.quantity in quantities):
        quantity, notes = choose_quantity({q: cells[at] for q, at in quantities.items()}, request)
        value_index = quantities[quantity]
    elif value_index is None:
        value_index = next(at for at in _unexplained(header) if at != analyte_index)
    if header.count(header[value_index]) > 1:
        raise BadInput(f"There are two columns named '{header[value_index]}'. Keep one.")

    annotations = words.among(header, words.UNITS | words.MZ | words.DATABASE_IDS)
    if quantity == "area":  # a unit beside an area and a concentration is the concentration's
        unit = None
        annotations = [at for at in annotations if words.key(header[at]) not in words.UNITS]
    unit = words.split_unit(found.header[value_index])[1] or unit
    keys = [words.key(header[at]) for at in annotations]
    column = cache(lambda name, *about: describe(name, dict(zip(keys, about, strict=True)), unit))
    analytes = list(map(column, cells[analyte_index], *(cells[at] for at in annotations)))

    status = words.find(header, *words.STATUSES)
    standard = words.find(header, *_STANDARD_AREAS) if quantity == "area" else None
    used = {analyte_index, value_index, status, standard, *annotations, *quantities.values()}
    free = ["" if at in used else name for at, name in enumerate(header)]
    if (
        words.among(free, words.IDS | words.WEAK_IDS)
        or chosen_id(free, request) is not None
        or (free[0] and len(set(cells[0])) <= len(body) / 2)
    ):
        id_index = find_id(free, [column[0] if column else "" for column in cells], request)
        entries = Entries(body, cells[id_index], analytes, cells[value_index], header[id_index])
        free[id_index] = ""
    else:
        sample_id = _lone_sample(found, request)
        entries = Entries(body, [sample_id] * len(body), analytes, cells[value_index])
        notes.append(f"No column names the sample, so it is called '{sample_id}'.")
    entries.about_samples = {name: cells[at] for at, name in enumerate(free) if name}
    # Rows that differ in these are different injections, whatever their id.
    apart = words.among(free, words.BATCHES | words.IDS | {"subjectid", "collectedat", "batchid"})
    entries.injections = list(zip(*(cells[at] for at in apart), strict=True))
    entries.statuses = None if status is None else cells[status]
    entries.standards = None if standard is None else cells[standard]
    table = pivot(entries, "long table", quantity)
    table.notes += notes
    return table


def _lone_sample(found: Frame, request: Request) -> str:
    """A report of one sample names it above the table, or in the file's name."""
    for row in found.title:
        label, _, value = ":".join(filter(None, row)).partition(":")
        if words.key(label) in words.IDS and value.strip(": "):
            return value.strip(": ")
    return PurePath(request.file_name).stem or "sample"
