"""Values that lack a unit where the same analyte's other values have one."""

from collections.abc import Mapping, Sequence
from functools import cache

from panelscore.panels.cells import NO_UNIT
from panelscore.panels.choices import Choices
from panelscore.panels.grouping import positions_of
from panelscore.panels.matching.names import fold
from panelscore.panels.readers.tables.long import Entries
from panelscore.panels.readers.tables.numbers import is_value
from panelscore.panels.readers.tables.sheet import cells_of, column_of, record_of
from panelscore.panels.readers.tables.table import SampleTable

_NOTE = "Some values of '{}' lack a unit and cannot be used. Fill in their unit cells."


def settle_long(entries: Entries, choices: Choices) -> list[str]:
    """Give each value that lacks its analyte's unit the chosen one, or make it unreadable."""
    analytes, values, notes = list(entries.analytes), list(entries.values), []
    for rows in positions_of(map(cache(fold), (analyte.name for analyte in analytes))).values():
        bare = _rows_without_unit([values[r] for r in rows], [analytes[r].unit for r in rows])
        unit = _unit_given(name := analytes[rows[0]].name, choices.units)
        for row in map(rows.__getitem__, bare):
            analytes[row] = analytes[row]._replace(unit=unit)
            values[row] = values[row] if unit else values[row] + NO_UNIT
        notes += [_NOTE.format(name)] * bool(bare and not unit)
    entries.analytes, entries.values = analytes, values
    return notes


def settle_wide(table: SampleTable, at: int, units: Sequence[str], choices: Choices) -> str | None:
    """Return the chosen unit for a column's values that lack one, or make them unreadable."""
    column = table.columns[at]
    if all(units) or column.unit:
        return None
    if not (bare := _rows_without_unit(column_of(table.records, at), units)):
        return None
    if unit := _unit_given(column.name, choices.units):
        return unit
    table.records = records = list(table.records)
    for row in bare:
        own = cells_of(records[row])
        records[row] = record_of([*own[:at], own[at] + NO_UNIT, *own[at + 1 :]])
    table.notes.append(_NOTE.format(column.name))
    return None


def _unit_given(name: str, units: Mapping[str, str]) -> str | None:
    """Return the unit that a person gave for this analyte's values that state none."""
    return next((units[key] for key in units if fold(key) == fold(name)), units.get("*"))


def _rows_without_unit(values: Sequence[str], units: Sequence[str | None]) -> list[int]:
    """Return the rows of one analyte that have a number and no unit.

    A unit that stands only in the first row holds for all.
    """
    if all(units) or not any(units[1:]):
        return []
    bare = (row for row, unit in enumerate(units) if not unit)
    return [row for row in bare if is_value(values[row]) and any(map(str.isdigit, values[row]))]
