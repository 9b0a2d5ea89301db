"""The step that every layout ends in: a row of cells for each sample becomes a Panel."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from panelscore.errors import BadInput, NeedsDecision, Question, listed
from panelscore.panels.cells import meaning
from panelscore.panels.limits import check_shape
from panelscore.panels.panel import Column, Mark, Marks, Panel, Role
from panelscore.panels.readers import words
from panelscore.panels.readers.numbers import is_value, read_numbers, settle_decimal
from panelscore.panels.readers.sheet import JOINT, Request, Sheet, cells_of, column_of
from panelscore.panels.roles import role_named, role_stated

_NOT_KEPT_BY_A_NUMBER = re.compile(r"0\d+|\d{16,}")
_MAY_NOT_BE_KEPT = re.compile(rf"{JOINT}(?:0\d|\d{{16}})")
_ROUNDED_ID = re.compile(r"^\d[.,]\d+E\+\d\d$", re.MULTILINE)
# Beside a number these differ from a cell's own words: '> LOQ' says that it is a sound one.
_STATUSES = {
    **dict.fromkeys(("<", "<=", "≤"), Mark.BELOW_DETECTION),
    **dict.fromkeys((">", ">=", "≥"), Mark.ABOVE_RANGE),
    **dict.fromkeys(("fail", "failed", "rejected", "excluded", "error"), Mark.INVALID),
    ">loq": Mark.MEASURED,
    "unreadable": Mark.TEXT,
}


@dataclass
class Table:
    """Samples in rows. Each record has a cell for each column, the ids among them."""

    sheet: Sheet
    columns: list[Column]
    records: Sequence[str]
    id_index: int
    format: str
    quantity: str | None = None
    statuses: Marks | None = None  # what the software says of each cell, where it is not MEASURED
    standards: Sequence[str] | None = None  # records of each cell's internal standard
    notes: list[str] = field(default_factory=list)
    zero_is_undetected: bool = False


class _Texts(Mapping[int, Sequence[str]]):
    """Columns as written, cut from the records when someone asks."""

    def __init__(self, records: Sequence[str], places: Mapping[int, int]) -> None:
        self._places = places
        self._column = cache(lambda index: column_of(records, places[index]))

    def __getitem__(self, column: int) -> Sequence[str]:
        return self._column(column)

    def __contains__(self, column: object) -> bool:
        return column in self._places

    def __iter__(self) -> Iterator[int]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


def to_panel(table: Table, request: Request) -> Panel:
    columns, records = table.columns, table.records
    if not records:
        raise BadInput("There is a header but no samples. The file may have been cut short.")
    check_shape(len(records), len(columns))
    keys = [words.key(column.name) for column in columns]
    keep = [
        index
        for index, key in enumerate(keys)
        if index != table.id_index and key and key not in words.DETAIL_NAMES
    ]
    decimal = request.decimal or settle_decimal(table.sheet, records)
    values, marks = read_numbers(records, len(columns), keep, decimal)
    if table.zero_is_undetected:
        marks[values == 0], values[values == 0] = Mark.BELOW_DETECTION, np.nan
    if table.statuses is not None:
        stated = table.statuses[:, keep]
        np.copyto(marks, stated, where=stated != Mark.MEASURED)
        values[(marks != Mark.MEASURED) & (marks != Mark.ABOVE_RANGE)] = np.nan
    standards = None
    if table.standards is not None:
        standards, _ = read_numbers(table.standards, len(columns), keep, decimal)
    has_text = marks.max(axis=0, initial=0) == Mark.TEXT
    coded = _coded_columns(records)
    written = {
        at: index
        for at, index in enumerate(keep)
        if has_text[at] or index in coded or columns[index].is_descriptive
    }
    sample_ids = column_of(records, table.id_index)
    if rounded := _ROUNDED_ID.search("\n".join(sample_ids)):
        table.notes.append(
            f"A spreadsheet seems to have rounded ids such as '{rounded[0]}'. Keep ids as text."
        )
    return Panel(
        sample_ids,
        tuple(columns[index] for index in keep),
        values,
        marks,
        _Texts(records, written),
        _details(table, keys, sample_ids),
        standards,
        table.format,
        table.quantity,
        tuple(table.notes),
        columns[table.id_index].name or "sample_id",
    )


def _coded_columns(records: Sequence[str]) -> set[int]:
    """Columns with leading zeros or very long numbers, which are likely to be identifiers."""
    return {
        index
        for record in records[:: len(records) // 100 + 1]
        if _MAY_NOT_BE_KEPT.search(JOINT + record)
        for index, cell in enumerate(cells_of(record))
        if _NOT_KEPT_BY_A_NUMBER.fullmatch(cell)
    }


def _details(table: Table, keys: Sequence[str], ids: Sequence[str]) -> dict[str, Sequence[str]]:
    details: dict[str, Sequence[str]] = {}
    for index, key in enumerate(keys):
        if name := words.DETAIL_NAMES.get(key):
            if name in details:
                raise BadInput(f"There are two columns named '{name}'. Keep one.")
            details[name] = column_of(table.records, index)
    for index, key in enumerate(keys):
        if key in words.BATCHES and "batch_id" not in details:
            details["batch_id"] = column_of(table.records, index)
        if key in words.SAMPLE_TYPES and "role" not in details:
            roles = list(map(cache(_control_type), column_of(table.records, index)))
            if any(roles):
                details["role"] = list(map(_refined, roles, ids))
        if key in words.MATERIALS and index != table.id_index and "specimen_type" not in details:
            specimens = list(map(cache(words.specimen_of), column_of(table.records, index)))
            if any(specimens):
                details["specimen_type"] = specimens
        if key in words.WELLS and "well" not in details:
            details["well"] = column_of(table.records, index)
    return details


def _control_type(sample_type: str) -> str:
    """'Sample' states no role, as software writes it by default."""
    role = role_stated(sample_type)
    return "" if role in (None, Role.SAMPLE) else str(role)


def _refined(role: str, sample_id: str) -> str:
    """Software has one type for pools and for control material of a set level, as in QC_High."""
    if role == Role.POOL and role_named(sample_id) is Role.STANDARD:
        return Role.STANDARD.value
    return role


def status_of(cell: str) -> Mark:
    """What a flag or status beside a value says of it."""
    if (word := cell.lower().replace(" ", "")) in _STATUSES:
        return _STATUSES[word]
    mark = meaning(cell)[1]
    stated = mark in (Mark.BELOW_DETECTION, Mark.ABOVE_RANGE, Mark.INVALID)
    return mark if stated else Mark.MEASURED


def chosen_id(header: Sequence[str], request: Request) -> int | None:
    if (chosen := request.choices.id_column) is None:
        return None
    return header.index(chosen) if chosen in header else words.find(header, chosen)


def find_id(header: Sequence[str], first_row: Sequence[str], request: Request) -> int:
    """The column that was chosen, else `sample_id`, else the only one that looks like ids."""
    if (chosen := chosen_id(header, request)) is not None:
        return chosen
    for keys in ({"sampleid"}, words.IDS, {"subjectid"}, words.WEAK_IDS):
        if found := words.among(header, keys):
            break
    if len(found) == 1:
        return found[0]
    if not found and first_row[0] and not (header[0] and is_value(first_row[0])):
        return 0
    options = [header[index] for index in found] or [name for name in header if name][:10]
    message = (
        f"Several columns could hold the sample ids: {listed(options)}. Choose one."
        if found
        else "No column is named 'sample_id' or looks like sample ids. Add one, or choose one."
    )
    question = Question("id_column", "Which column holds the sample ids?", options=tuple(options))
    raise NeedsDecision(message, [question], code="which_id")


def left_out(what: str, names: Sequence[str]) -> list[str]:
    """A note, if there is anything to note."""
    return [f"Left out {what}: {listed(name[:60] for name in names)}."] if names else []
