"""From all that a message says about an analyte to one column of cells, in one unit."""

import math
from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

from panelscore.errors import BadInput, listed
from panelscore.lims.message import Concept, Reading, Standing
from panelscore.lims.vocabulary import answer_text
from panelscore.panels.analytes import Analyte
from panelscore.panels.cells import Cell, meaning
from panelscore.panels.panel import Mark
from panelscore.panels.units import AREA, factor, is_area, is_understood

PENDING = "not yet final"  # as a cell, it is no number and no answer, so its sample has no result

_COUNTING = (Standing.FINAL, Standing.CORRECTED)
_NO_UNIT = ("1", "[arb'U]")  # UCUM's words for a bare number


class Settled(Struct, frozen=True, gc=False):
    cell: Cell = None
    unit: str | None = None
    place: str = ""


def settle(readings: Sequence[Reading], analyte: Analyte) -> Settled:
    """A correction outranks a final value, and that a preliminary one. Equals must agree."""
    if len(readings) == 1:  # as for nearly every value
        (only,) = readings
        if type(only.value) is float and only.standing in _COUNTING:
            return Settled(only.value, _unit(only, analyte), only.place)
    standing = max([Standing.VOID, *[reading.standing for reading in readings]])
    if standing is Standing.VOID:
        return Settled()
    counted = [reading for reading in readings if reading.standing is standing]
    for reading in counted:
        if reading.fault:
            raise BadInput(reading.fault.message, code=reading.fault.code)
    if standing is Standing.UNVERIFIED:
        return Settled(PENDING, place=counted[0].place)
    found = [Settled(_cell(each, analyte), _unit(each, analyte), each.place) for each in counted]
    if len(found) > 1 and len({(each.cell, each.unit) for each in found}) > 1:
        raise BadInput(
            f"{listed(each.place for each in found)} give different values of '{analyte.name}' "
            "for one specimen. Send one, or mark the one that counts as corrected.",
            code="repeated_analyte",
        )
    return found[0]


def _cell(reading: Reading, analyte: Analyte) -> Cell:
    value = reading.value
    if isinstance(value, Concept):
        if analyte.answers:
            return answer_text(value, analyte)
        # A code made of digits is no measurement.
        return next(iter(value.texts), f"code {value.label}")
    return value


def _unit(reading: Reading, analyte: Analyte) -> str | None:
    if analyte.answers:
        return None
    units = _distinct_units(reading.units, analyte.unit)
    if len(units) > 1:
        message = f"{reading.place} ('{analyte.name}') states two units: {listed(units)}."
        raise BadInput(message, code="wrong_unit")
    return units[0] if units else None


@lru_cache(maxsize=64)  # a message spells a few units thousands of times
def _distinct_units(spellings: tuple[str, ...], wanted: str | None) -> list[str]:
    units = [AREA if is_area(unit.strip("{}")) else unit for unit in spellings]
    if not wanted or is_area(wanted):
        units = [unit for unit in units if unit not in _NO_UNIT]
    if len(set(units)) < 2:
        return units[:1]
    first, *others = [unit for unit in units if is_understood(unit)] or units[:1]
    return [first, *(other for other in others if factor(other, first) != 1)]


def in_one_unit(column: Sequence[Settled], analyte: Analyte) -> tuple[list[Cell], str | None]:
    """Each value states its own unit, but a column has one: the model's, if theirs differ."""
    stated = {
        each.unit: each.place
        for each in column
        if type(each.cell) is float or _is_quantity(each.cell)
    }
    if len(stated) < 2:
        # Where nothing was measured, no unit can be wrong.
        return [each.cell for each in column], next(iter(stated), analyte.unit)
    target = analyte.unit or next(iter(stated))
    is_area_model = bool(analyte.unit and is_area(analyte.unit))
    factors: dict[str | None, float] = {}
    for unit, place in stated.items():
        source = unit or (AREA if is_area_model else None)
        step = factor(source, target, analyte.molar_mass) if source and target else None
        if step is None or (step != 1 and not analyte.unit):
            raise BadInput(
                f"The specimens give '{analyte.name}' in {listed(u or 'no unit' for u in stated)}, "
                f"which do not all convert to the model's unit (see {place}). Use one unit.",
                code="wrong_unit",
            )
        factors[unit] = step
    return [scaled(each.cell, factors.get(each.unit, 1)) for each in column], target


def _is_quantity(cell: Cell) -> bool:
    return cell is not None and not (isinstance(cell, str) and math.isnan(meaning(cell)[0]))


def scaled(cell: Cell, step: float) -> Cell:
    if step == 1 or cell is None or not _is_quantity(cell):
        return cell
    number, mark = meaning(cell) if isinstance(cell, str) else (cell, Mark.MEASURED)
    return f">{number * step!r}" if mark is Mark.ABOVE_RANGE else number * step
