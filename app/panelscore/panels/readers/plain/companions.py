"""Columns of a wide table that give other columns' units or flags."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from panelscore.errors import BadInput, listed
from panelscore.panels.choices import Choices
from panelscore.panels.panel import Mark
from panelscore.panels.readers.plain.missing_units import settle_wide
from panelscore.panels.readers.tables import words
from panelscore.panels.readers.tables.flags import (
    BOUND_SIGNS,
    flag_marks,
    is_tick_column,
    known_mark,
)
from panelscore.panels.readers.tables.numbers import is_number, is_value
from panelscore.panels.readers.tables.sheet import cells_of, column_of
from panelscore.panels.readers.tables.table import SampleTable
from panelscore.panels.remarks import remark_word
from panelscore.panels.unused_columns import row_sign

_QUALIFIES = re.compile(r"(?i)(?:cens|qual|code|mark)\w*")
# Data frames number the headings that repeat, as in 'Flag', 'Flag.1' and 'Flag.2'.
_NUMBERED = re.compile(rf"^({'|'.join((*words.UNITS, *words.STATUSES))})\d+$")
_MANY_COLUMNS, _MOST_UNIT_CODES = 2000, 5
_LONGEST_ENDING = 12  # of a unit column's heading, after its analyte's name


def apply_companions(table: SampleTable, choices: Choices) -> None:
    """Apply columns such as 'Alanine unit' and 'Alanine flag' to their analytes."""
    keys = [_NUMBERED.sub(r"\1", words.key(column.name)) for column in table.columns]
    places = {key: at for at, key in enumerate(keys) if at != table.id_index}
    counts = Counter(keys)
    first = [cells_of(record) for record in table.records[:20]]
    leading = {key for key in (*words.UNITS, *words.STATUSES) if _leads(table, keys, key, first)}
    for at, key in enumerate(keys):
        if at == table.id_index or not key:
            continue
        ending = next((word for word in (*words.UNITS, *words.STATUSES) if key.endswith(word)), "")
        if key != ending:
            owner = places.get(key.removesuffix(ending)) if ending else None
            if owner is None and ending not in words.STATUSES:
                owner = _owner_of_units(key, places, (row[at] for row in first))
            owners = [] if owner is None else [owner]
        elif counts[key] > 1:
            owners = [at + 1] if key in leading else [at - 1] if at else []
        elif key in words.UNITS:
            owners = [place for name, place in places.items() if _is_analyte(name)]
        else:
            owners = [] if key == "status" else _owners_of_lone_flag(table, at)
        if not owners:
            continue
        cells = column_of(table.records, at)
        if ending in words.STATUSES:
            _give_marks(table, owners, cells, at, choices)
        elif _give_unit(table, owners, cells, choices):
            table.columns[at] = table.columns[at]._replace(is_descriptive=True)
        elif key != ending:
            _refuse_unit_codes(table, owners[0], at, cells)
    _apply_other_flags(table, places, first, choices)


def _leads(table: SampleTable, keys: list[str], key: str, first: list[list[str]]) -> bool:
    """Whether the first column with this key follows no values, and the last precedes some."""
    if key not in keys or keys[-1] == key:
        return False
    before, after = keys.index(key) - 1, len(keys) - keys[::-1].index(key)
    # An age has a unit, but no flag.
    is_valued = key in words.UNITS or _is_analyte(keys[before])
    is_valued &= any(not row[before] or is_value(row[before]) for row in first)
    follows = is_valued and before not in (-1, table.id_index)
    return not follows and _is_analyte(keys[after]) and any(is_number(r[after]) for r in first)


def _refuse_unit_codes(table: SampleTable, owner: int, units: int, cells: list[str]) -> None:
    """Refuse values whose column of units holds several codes, as their units seem to differ."""
    values = column_of(table.records, owner)
    codes = {code for code, value in zip(cells, values, strict=True) if code and is_number(value)}
    if 1 < len(codes) <= _MOST_UNIT_CODES and owner != table.id_index:
        raise BadInput(
            f"'{table.columns[units].name}' holds {listed(sorted(codes))}, so the values of "
            f"'{table.columns[owner].name}' seem to be in different units. Give them all in one "
            "unit, and write it out. If the column says something else, rename it."
        )


def _owner_of_units(key: str, places: Mapping[str, int], cells: Iterable[str]) -> int | None:
    """Return the column whose name starts the heading of these units, as 'AGE' does 'AGEU'."""
    starts = (key[:end] for end in range(len(key) - 1, max(1, len(key) - _LONGEST_ENDING), -1))
    owner = next((places[start] for start in starts if start in places), None)
    entries = set() if owner is None else set(cells) - {""}
    # One letter, such as M, is more often a mark than a unit.
    return owner if entries and all(cell[1:] and words.is_unit(cell) for cell in entries) else None


def _apply_other_flags(
    table: SampleTable, places: Mapping[str, int], first: list[list[str]], choices: Choices
) -> None:
    """Apply flag columns with unusual headings, such as 'Alanine_cens' or 'Alanine op'."""
    for at, column in enumerate(table.columns):
        if at == table.id_index or column.is_descriptive:
            continue
        name, *ending = re.split(r"[\W_]+(?=[^\W_]+$)", column.name[:200], maxsplit=1)
        owner = places.get(words.key(name)) if ending else None
        if owner is None and any(sign.startswith(f"{column.name}: ") for sign in choices.marks):
            _give_row_marks(table, at, choices)
            continue
        if any(len(row[at].lstrip("-")) > 1 and is_number(row[at]) for row in first):
            continue
        is_worded = bool(known_mark(column.name)) or not any(is_number(row[at]) for row in first)
        if owner is None and not (is_worded and len(table.columns) < _MANY_COLUMNS):
            continue
        cells = column_of(table.records, at)
        entries = set(cells) - {""}
        has_signs = entries - {"="} and entries - {"="} <= BOUND_SIGNS
        if owner is None:
            if has_signs or (
                known_mark(column.name) and entries and is_tick_column(column.name, cells)
            ):
                _give_marks(table, _owners_of_lone_flag(table, at), cells, at, choices)
            continue
        may_qualify = _QUALIFIES.fullmatch(ending[0]) or remark_word(ending[0])
        has_marks = may_qualify and any(map(known_mark, entries))
        is_coded = len(ending[0]) <= 3 and ending[0].isalpha() and entries == {"0", "1"}
        if (
            has_signs
            or has_marks
            or is_coded
            or _are_marks(cells)
            or is_tick_column(ending[0], cells)
        ):
            _give_marks(table, [owner], cells, at, choices)


def _are_marks(cells: list[str]) -> bool:
    """Whether a column holds only signs such as '*', or a letter or two beside some values."""
    entries = set(cells) - {""}
    longest = 2 if "" in cells else 0
    return bool(entries) and all(
        not any(map(str.isalnum, entry)) or (entry.isalpha() and len(entry) <= longest)
        for entry in entries
    )


def _give_row_marks(table: SampleTable, flags: int, choices: Choices) -> None:
    """Apply the meanings that a person gave to a column's codes to every value in their rows."""
    name = table.columns[flags].name
    signs = [row_sign(name, cell) for cell in column_of(table.records, flags)]
    names = enumerate(column.name for column in table.columns)
    owners = [at for at, other in names if at != flags and _is_analyte(words.key(other))]
    _give_marks(table, owners, signs, flags, choices)


def _owners_of_lone_flag(table: SampleTable, flag: int) -> list[int]:
    """Return the analytes that a single 'Flag' column applies to.

    A limit such as '<' is refused unless there is only one analyte.
    """
    first = [cells_of(record) for record in table.records[:20]]
    analytes = [
        at
        for at, column in enumerate(table.columns)
        if at not in (flag, table.id_index)
        and _is_analyte(words.key(column.name))
        and any(is_number(row[at]) for row in first)
    ]
    cells = {table.columns[flag].name, *column_of(table.records, flag)}
    limits = [c for c in cells if known_mark(c) in (Mark.BELOW_DETECTION, Mark.ABOVE_RANGE)]
    if limits and len(analytes) > 1:
        name, example = table.columns[flag].name, table.columns[analytes[0]].name
        raise BadInput(
            f"'{name}' holds '{min(limits)}', but does not say for which analyte. Name it after "
            f"its analyte, as in '{example} flag'."
        )
    return analytes


def _is_analyte(key: str) -> bool:
    return key not in words.ABOUT_SAMPLES and key not in words.UNITS


def _give_unit(table: SampleTable, owners: list[int], cells: list[str], choices: Choices) -> bool:
    units = sorted(set(cells) - {""})
    if not any(map(words.is_unit, units)):  # as for a hospital's units
        return False
    for at in owners:
        column = table.columns[at]
        given = settle_wide(table, at, cells, choices)
        unit = words.one_unit(column.name, [column.unit, *units, given])
        table.columns[at] = column._replace(unit=unit)
    return True


def _give_marks(
    table: SampleTable, owners: list[int], cells: list[str], flags: int, choices: Choices
) -> None:
    column = table.columns[flags]
    marks = np.array(flag_marks(column.name, cells, choices), dtype=np.uint8)
    if marks.any():
        if table.statuses is None:
            table.statuses = np.zeros((len(marks), len(table.columns)), dtype=np.uint8)
        table.statuses[:, owners] = np.maximum(table.statuses[:, owners], marks[:, None])
        table.columns[flags] = column._replace(is_descriptive=True)
