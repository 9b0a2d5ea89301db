"""Long tables that people make themselves: a row for each value, under headings of their own."""

from collections.abc import Sequence
from functools import cache
from pathlib import PurePath

from panelscore.errors import BadInput
from panelscore.panels.choices import Quantity
from panelscore.panels.readers import words
from panelscore.panels.readers.framing import Frame
from panelscore.panels.readers.long import Entries, choose_quantity, pivot
from panelscore.panels.readers.numbers import is_number
from panelscore.panels.readers.sheet import Request, column_of, columns_of
from panelscore.panels.readers.table import Table, chosen_id, find_id, status_of
from panelscore.panels.readers.wide import describe, one_unit

# Rows that differ in these are different injections, whatever their id.
_APART = words.BATCHES | words.IDS | words.MATERIALS - words.SAMPLE_TYPES
_APART |= {"subjectid", "collectedat", "batchid", "specimentype"}
_UNITS_OF_VALUES = {
    words.key(name + unit)
    for name in (*words.VALUES, *words.CONCENTRATIONS)
    for unit in words.UNITS
}
_SIGNS = frozenset(("", "=", "<", ">", "<=", ">=", "≤", "≥"))
_STANDARD_AREAS = ("area_is", "is_area", "istd_area", "internal_standard_area")


def _bare_names(header: list[str]) -> list[str]:
    """The headings without their units, and with 'Result units' as plain 'unit'."""
    names = [words.split_unit(name)[0] for name in header]
    return ["unit" if words.key(name) in _UNITS_OF_VALUES else name for name in names]


def analyte_column(found: Frame, request: Request) -> int | None:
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
    known = (
        words.ABOUT_SAMPLES | words.ABOUT_ANALYTES | words.MATERIALS | {"subjectid", "operator", ""}
    )
    return [
        at for at, n in enumerate(header) if words.key(n) not in known and not words.is_status(n)
    ]


def read_long(found: Frame, analyte_index: int, request: Request, unit: str | None) -> Table:
    body, header = found.body.fitted(found.header), _bare_names(found.header)
    cells = columns_of(body.records, len(header))
    value_index, quantity, notes = _values(header, cells, analyte_index, request)
    annotations = words.among(header, words.UNITS | words.MZ | words.DATABASE_IDS)
    statuses = {
        at: marks
        for at, name in enumerate(header)
        if (words.is_status(name) or _SIGNS.issuperset(cells[at]))
        and any(marks := list(map(cache(status_of), cells[at])))
    }
    standard = words.find(header, *_STANDARD_AREAS) if quantity == "area" else None
    used = {analyte_index, value_index, standard, *statuses, *annotations}
    used.update(_quantities(header).values())
    free = ["" if at in used else name for at, name in enumerate(header)]

    if quantity == "area":  # a unit beside an area is that of a concentration
        unit = None
        annotations = [at for at in annotations if words.key(header[at]) not in words.UNITS]
    in_heading = words.split_unit(found.header[value_index])[1]
    for at in words.among(header, words.UNITS) if in_heading and quantity != "area" else ():
        one_unit(header[value_index], [in_heading, *cells[at]])
    unit = in_heading or unit
    keys = [words.key(header[at]) for at in annotations]
    column = cache(lambda name, *about: describe(name, dict(zip(keys, about, strict=True)), unit))
    analytes = list(map(column, cells[analyte_index], *(cells[at] for at in annotations)))

    if _names_samples(free, cells[0], request):
        id_index = find_id(free, body.row(0) if body else header, request)
        entries = Entries(body, cells[id_index], analytes, cells[value_index], header[id_index])
        free[id_index] = ""
    else:
        sample_id = _lone_sample(found, request)
        entries = Entries(body, [sample_id] * len(body), analytes, cells[value_index])
        notes.append(f"No column names the sample, so it is called '{sample_id}'.")
    entries.about_samples = {name: cells[at] for at, name in enumerate(free) if name}
    apart = (_filled_down(cells[at], entries.sample_ids) for at in words.among(free, _APART))
    entries.injections = list(zip(*apart, strict=True))
    entries.statuses = list(map(max, zip(*statuses.values(), strict=True))) or None
    entries.standards = None if standard is None else cells[standard]
    table = pivot(entries, "long table", quantity)
    table.notes += notes
    return table


def _filled_down(cells: list[str], sample_ids: Sequence[str]) -> list[str]:
    """An empty cell is the same as its sample's last filled one."""
    last: dict[str, str] = {}
    filled = []
    for sample_id, cell in zip(sample_ids, cells, strict=True):
        last[sample_id] = cell or last.get(sample_id, "")
        filled.append(last[sample_id])
    return filled


def _quantities(header: list[str]) -> dict[Quantity, int]:
    found: dict[Quantity, int | None] = {
        "area": words.find(header, *words.AREAS),
        "concentration": words.find(header, *words.CONCENTRATIONS),
    }
    return {quantity: at for quantity, at in found.items() if at is not None}


def _values(
    header: list[str], cells: list[list[str]], analyte_index: int, request: Request
) -> tuple[int, Quantity | None, list[str]]:
    """The column of values, their quantity if the header says, and notes."""
    index, quantities = words.find(header, *words.VALUES), _quantities(header)
    quantity: Quantity | None = None
    notes: list[str] = []
    # Beside a result, a concentration may be a calibrator's nominal one, so it must be chosen.
    wanted = request.choices.quantity or ("area" if request.prefer == "area" else None)
    if quantities and (index is None or wanted in quantities):
        quantity, notes = choose_quantity({q: cells[at] for q, at in quantities.items()}, request)
        index = quantities[quantity]
    elif index is None:
        index = next(at for at in _unexplained(header) if at != analyte_index)
    if header.count(header[index]) > 1:
        raise BadInput(f"There are two columns named '{header[index]}'. Keep one.")
    return index, quantity, notes


def _names_samples(free: list[str], first_column: list[str], request: Request) -> bool:
    if words.among(free, words.IDS | words.WEAK_IDS) or chosen_id(free, request) is not None:
        return True
    return bool(free[0]) and len(set(first_column)) <= len(first_column) / 2


def _lone_sample(found: Frame, request: Request) -> str:
    """A report of one sample names it above the table, or in the file's name."""
    for row in found.title:
        label, _, value = ":".join(filter(None, row)).partition(":")
        if words.key(label) in words.IDS and value.strip(": "):
            return value.strip(": ")
    return PurePath(request.file_name).stem or "sample"
