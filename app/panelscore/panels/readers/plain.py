"""Tables that people make themselves, in any family."""

from functools import cache
from pathlib import PurePath

from panelscore.errors import BadInput
from panelscore.panels.choices import Quantity
from panelscore.panels.panel import Column
from panelscore.panels.readers import words
from panelscore.panels.readers.framing import Frame, frame
from panelscore.panels.readers.long import Entries, choose_quantity, pivot
from panelscore.panels.readers.numbers import is_value
from panelscore.panels.readers.orientation import orientation
from panelscore.panels.readers.sheet import Request, Sheet, columns_of
from panelscore.panels.readers.table import Table, chosen_id, find_id, left_out
from panelscore.panels.readers.wide import describe, in_columns, in_rows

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
    named = next(iter(words.among(header, words.ANALYTES) or words.among(header, {"name"})), 0)
    rows = list(body)
    keys = [words.key(name) for name in header]
    names = [row[named] for row in rows]
    if "" in names:
        raise BadInput(f"{body.place(names.index('')).capitalize()} names no analyte.")
    id_row = header
    if words.among(names, words.IDS) or chosen_id(names, request) is not None:
        rows = [header, *rows]
        id_row = rows.pop(find_id([row[named] for row in rows], header, request))
    not_samples = (
        words.ABOUT_ANALYTES | words.SUMMARIES | words.ANALYTES | {"id", "no", "name", "#"}
    )
    samples, others = {}, []
    for at, name in enumerate(id_row):
        filled = [row[at] for row in rows if row[at]]
        if at == named or not (name or filled):
            continue
        if at < named or keys[at] in not_samples or (filled and not any(map(is_value, filled))):
            others.append(header[at])
        elif not name:
            raise BadInput(f"Column {at + 1} has values, but no sample id above them.")
        else:
            samples[at] = name
    annotations = words.among(header, words.ABOUT_ANALYTES)
    described = [
        (describe(row[named], {keys[at]: row[at] for at in annotations}, unit), row) for row in rows
    ]
    table = in_columns(body, samples, described, "table, samples in columns")
    table.columns[0] = Column(id_row[named] if id_row is not header else "sample_id")
    table.notes += left_out("the columns", [n for n in others if words.key(n) not in words.UNITS])
    return table


def _bare_names(header: list[str]) -> list[str]:
    return [words.split_unit(name)[0] for name in header]


def _analyte_column(found: Frame, request: Request) -> int | None:
    """The column that names the analytes, if the table is long."""
    header = _bare_names(found.header)
    if request.choices.layout:
        return None
    has_values = words.find(header, *words.VALUES, *words.AREAS, *words.CONCENTRATIONS) is not None
    ids = words.among(header, words.IDS | {"subjectid"})
    rows = [row for row in found.body.top if len(row) == len(header)]
    texts = [
        at
        for at in range(len(header) if len(header) < 60 else 0)
        if at not in ids and rows and sum(is_value(row[at]) for row in rows) < len(rows) / 2
    ]
    named = [at for at in words.among(header, words.ANALYTES) if at in texts or has_values]
    named.sort(key=lambda at: at not in texts)
    if named and (has_values or (ids and len(_unexplained(header, named[0])) == 1)):
        return named[0]
    unknown = [at for at in texts if words.key(header[at]) not in words.ABOUT_SAMPLES | words.UNITS]
    repeats = ids and len({row[ids[0]] for row in rows}) <= len(rows) / 2
    if len(unknown) == 1 and ids and (has_values or repeats):
        others = _unexplained(header, unknown[0])
        return unknown[0] if len(others) == 1 else None
    return None


def _unexplained(header: list[str], analyte_index: int) -> list[int]:
    known = words.ABOUT_SAMPLES | words.ABOUT_ANALYTES | {*words.STATUSES, ""}
    return [
        at for at, name in enumerate(header) if at != analyte_index and words.key(name) not in known
    ]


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
        value_index = _unexplained(header, analyte_index)[0]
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
