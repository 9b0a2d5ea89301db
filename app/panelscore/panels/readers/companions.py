"""Columns of a wide table that give other columns' units or flags."""

from collections import Counter
from functools import cache

import numpy as np

from panelscore.panels.readers import words
from panelscore.panels.readers.sheet import column_of
from panelscore.panels.readers.table import Table, status_of
from panelscore.panels.readers.wide import one_unit


def apply_companions(table: Table) -> None:
    """'Alanine unit' and 'Alanine flag' are Alanine's, and so is a 'Unit' after each analyte."""
    keys = [words.key(column.name) for column in table.columns]
    places = {key: at for at, key in enumerate(keys) if at != table.id_index}
    counts = Counter(keys)
    for at, key in enumerate(keys):
        ending = next((word for word in (*words.UNITS, *words.STATUSES) if key.endswith(word)), "")
        if not ending or at == table.id_index:
            continue
        if key != ending:
            owners = [places[name]] if (name := key.removesuffix(ending)) in places else []
        elif counts[key] > 1:
            owners = [at - 1] if at else []
        else:
            is_unit = key in words.UNITS
            owners = [place for name, place in places.items() if is_unit and _is_analyte(name)]
        if owners:
            cells = column_of(table.records, at)
            if (_give_unit if ending in words.UNITS else _give_flags)(table, owners, cells):
                table.columns[at] = table.columns[at]._replace(is_descriptive=True)


def _is_analyte(key: str) -> bool:
    return key not in words.ABOUT_SAMPLES and key not in words.UNITS


def _give_unit(table: Table, owners: list[int], cells: list[str]) -> bool:
    units = sorted(set(cells) - {""})
    if not any(map(words.is_unit, units)):  # as for a hospital's units
        return False
    for at in owners:
        column = table.columns[at]
        table.columns[at] = column._replace(unit=one_unit(column.name, [column.unit, *units]))
    return True


def _give_flags(table: Table, owners: list[int], cells: list[str]) -> bool:
    marks = np.array(list(map(cache(status_of), cells)), dtype=np.uint8)
    if marks.any():
        if table.statuses is None:
            table.statuses = np.zeros((len(cells), len(table.columns)), dtype=np.uint8)
        table.statuses[:, owners] = np.maximum(table.statuses[:, owners], marks[:, None])
    return bool(marks.any())
