"""Which rows count: codes for a missing value, and conditions such as TNM<4."""

import operator
import re
import shlex
from dataclasses import replace

import numpy as np

from panelscore.basics import Bools, Floats
from panelscore.errors import BadInput, listed
from panelscore.panels.cells import meaning
from panelscore.panels.panel import Mark, Panel
from panelscore.panels.roles import controls_of
from panelscore.training import columns
from panelscore.training.answers import is_unknown
from panelscore.training.guards import words_of
from panelscore.training.options import Options

_CONDITION = re.compile(r"([^<>=!]+)(<=|>=|!=|==|=|<|>)(.+)")
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_USUAL_MISSING_CODES = (-1, -9, -99, -999, -9999)
_NEVER_NEGATIVE = re.compile(r"([tnm] ?)?stage|tnm|grade|age|bmi|height|weight")


def chosen_rows(panel: Panel, options: Options) -> Panel:
    """The rows that meet every condition, with the missing codes emptied.

    A pool or a blank has no age or stage, and stays, since its run is checked and normalised by it.
    """
    panel = without_missing_codes(panel, options)
    if not options.where:
        return panel
    is_control = np.isin(np.arange(len(panel)), list(controls_of(panel, options.input)))
    kept = np.ones(len(panel), dtype=bool)
    for condition in options.where:
        is_empty = np.array(entries(panel, condition_parts(condition)[0], "--where")) == ""
        kept &= meeting(panel, condition, options) | (is_control & is_empty)
    if not (kept & ~is_control).any():
        raise BadInput(f"No row meets --where {listed(options.where)}.")
    note = f"Left out as not {' and '.join(options.where)}: {(~kept).sum()} of {len(panel)} rows."
    return replace(panel.take(np.flatnonzero(kept).tolist()), notes=(*panel.notes, note))


def without_missing_codes(panel: Panel, options: Options) -> Panel:
    """Empties the declared codes, and one that cannot be anything else, such as a stage of -1."""
    evident = _evident_codes(panel, options)
    if not options.missing and not evident:
        return panel
    absent = np.isin(panel.values, [meaning(code)[0] for code in options.missing])
    notes = []
    for column, code in evident.items():
        absent[:, column] |= (is_code := panel.values[:, column] == code)
        name = panel.names[column]
        notes.append(f"In '{name}', {code:g} is taken to mean missing ({is_code.sum()} rows).")
    texts = {}
    for column, cells in panel.texts.items():
        absent[:, column] |= np.array(columns.is_one_of(cells, options.missing), dtype=bool)
        texts[column] = np.where(absent[:, column], "", cells).tolist()
    return replace(
        panel,
        values=np.where(absent, np.nan, panel.values),
        marks=np.where(absent, np.uint8(Mark.NOT_MEASURED), panel.marks),
        texts=texts,
        notes=(*panel.notes, *notes),
    )


def require_no_missing_code(panel: Panel, column: int, options: Options) -> None:
    """A lone -1 among values that are otherwise never negative would be fitted as a measurement."""
    if code := _lone_code(panel, column, options):
        name, count = panel.names[column], (panel.values[:, column] == code).sum()
        raise BadInput(
            f"'{name}' holds {code:g} in {count} rows, and no other negative value. If that means "
            f"missing, add --missing={code:g}. If it is a true value, add --keep "
            f"{shlex.quote(name)}.",
            code="undeclared_missing_code",
        )


def _lone_code(panel: Panel, column: int, options: Options) -> float | None:
    values = panel.values[:, column]
    negative = np.unique(values[values < 0]).tolist()
    if len(negative) != 1 or negative[0] not in _USUAL_MISSING_CODES:
        return None
    is_vouched = any(columns.position(panel, name) == column for name in options.keep)
    return None if is_vouched else negative[0]


def _evident_codes(panel: Panel, options: Options) -> dict[int, float]:
    """By column, among the clinical ones that the options name."""
    names = [*options.clinical, *options.covariates, *options.categorical, *options.subgroups]
    names += [options.stage or "", *(condition_parts(each)[0] for each in options.where)]
    found = {}
    for name in names:
        column = columns.position(panel, name)
        if column is None or not _NEVER_NEGATIVE.fullmatch(words_of(name)):
            continue
        values = panel.values[:, column]
        # Beside one other value, -1 may be half of a contrast.
        if len(set(values[values >= 0])) > 1 and (code := _lone_code(panel, column, options)):
            found[column] = code
    return found


def numbers(panel: Panel, name: str, option: str) -> Floats:
    """A column of plain numbers, NaN where a cell is empty or says 'unknown'."""
    column = columns.find(panel, name, option)
    marks, cells = panel.marks[:, column], panel.text(column)
    odd = ~np.isin(marks, (Mark.MEASURED, Mark.NOT_MEASURED, Mark.INVALID))
    for row in np.flatnonzero(odd).tolist():
        if not is_unknown(cells[row]):
            entry = f"'{cells[row]}'" if marks[row] == Mark.TEXT else "a limit"
            raise BadInput(
                f"{option}: '{name}' of sample '{panel.sample_ids[row]}' is {entry}, not a number. "
                "Correct or empty the cell, or name its entry in --missing.",
                code="unreadable_value",
            )
    return np.where(marks == Mark.MEASURED, panel.values[:, column], np.nan)


def entries(panel: Panel, name: str, option: str) -> list[str]:
    """A column's cells, one spelling for each, and "" where a cell is empty or says 'unknown'."""
    spellings: dict[str, str] = {}
    return [
        ""
        if is_unknown(cell) or meaning(cell)[1] == Mark.NOT_MEASURED
        else spellings.setdefault(columns.label_key(cell), cell)
        for cell in columns.cells(panel, name, option)
    ]


def condition_parts(condition: str) -> tuple[str, str, str]:
    if not (parts := _CONDITION.fullmatch(condition.strip())):
        raise BadInput(
            f"--where takes a column, one of < <= > >= = != and a value, such as 'TNM<4' or "
            f"'site=colon,rectum', not '{condition}'."
        )
    return parts[1].strip(), parts[2], parts[3].strip()


def meeting(panel: Panel, condition: str, options: Options) -> Bools:
    """A row whose cell is empty meets no condition on it."""
    name, relation, wanted = condition_parts(condition)
    if relation in ORDERINGS:
        bound, mark = meaning(wanted)
        if mark != Mark.MEASURED:
            raise BadInput(f"--where '{condition}': {relation} needs a number.")
        require_no_missing_code(panel, columns.find(panel, name, "--where"), options)
        return ORDERINGS[relation](numbers(panel, name, "--where"), bound)
    cells, labels = entries(panel, name, "--where"), wanted.split(",")
    if not all(columns.is_one_of(labels, cells)):
        held = listed(sorted(set(cells) - {""}))
        raise BadInput(f"--where '{condition}' names a value that no row has. There are {held}.")
    equal = np.array(columns.is_one_of(cells, labels))
    return (equal != (relation == "!=")) & (np.array(cells) != "")
