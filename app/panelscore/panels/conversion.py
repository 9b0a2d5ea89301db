"""What unit each column is in, and what turns it into the model's. Nothing is assumed."""

from collections.abc import Mapping, Sequence

from panelscore.errors import BadInput, NeedsDecision, Question, listed
from panelscore.panels.analytes import Analyte
from panelscore.panels.choices import Quantity
from panelscore.panels.names import fold
from panelscore.panels.panel import Column
from panelscore.panels.units import AREA, factor, is_area, is_understood


def stated_unit(column: Column, quantity: str | None) -> str | None:
    """The unit that the input itself gives a measured column."""
    return column.unit or (AREA if quantity == "area" and not column.is_descriptive else None)


def quantity_of(analytes: Sequence[Analyte]) -> Quantity | None:
    """Which quantity to read for a model, from a file that holds several."""
    areas = {is_area(analyte.unit) for analyte in analytes if analyte.is_measured and analyte.unit}
    if len(areas) != 1:
        return None
    return "area" if areas.pop() else "concentration"


def require_quantity(given: str | None, wanted: str | None) -> None:
    if given and wanted and given != wanted:
        raise BadInput(
            f"The input holds {given}s, but the model was trained on {wanted}s, and the two do "
            f"not convert. Export {wanted}s.",
            code="wrong_quantity",
        )


def conversion_factors(
    columns: Sequence[Column],
    analytes: Sequence[Analyte],
    quantity: str | None,
    units: Mapping[str, str],
) -> tuple[list[float], list[str]]:
    """The factor for each pair of column and analyte, and notes on what was done."""
    folded = {fold(name): unit for name, unit in units.items()}
    factors, unstated = [], []
    notes: dict[str, list[str]] = {}
    for column, analyte in zip(columns, analytes, strict=True):
        stated = stated_unit(column, quantity)
        if stated and is_area(stated) and not analyte.is_measured:
            stated = None
        answers = [
            units.get(name) or folded.get(fold(name)) for name in (column.name, analyte.name)
        ]
        chosen = answers[0] or answers[1] or (units.get("*") if analyte.is_measured else None)
        unit, step = stated or chosen, 1.0
        if analyte.answers or not analyte.unit:
            if unit and analyte.is_measured and not is_area(unit):
                note = f"The model states no unit, so values in {unit} were used as they are"
                notes.setdefault(note, []).append(analyte.name)
        elif unit:
            step = _factor(unit, analyte, units)
            if stated and chosen and factor(stated, chosen) != 1:
                note = f"The input's own unit, {stated}, was used in place of {chosen}"
                notes.setdefault(note, []).append(analyte.name)
            if step != 1:
                note = f"Converted from {unit} to {analyte.unit}"
                notes.setdefault(note, []).append(analyte.name)
        elif not is_area(analyte.unit):
            unstated.append(analyte)
        elif quantity == "concentration":
            raise _other_quantity(analyte, "concentrations")
        factors.append(step)
    if unstated:
        raise _ask_for_units(unstated)
    return factors, [f"{note}: {listed(names, 5)}." for note, names in notes.items()]


def _factor(unit: str, analyte: Analyte, units: Mapping[str, str]) -> float:
    target = str(analyte.unit)
    if (found := factor(unit, target, analyte.molar_mass)) is not None:
        return found
    if not is_understood(unit):
        # The answer is kept under the odd spelling, so that it can never stand in for another.
        if unit in units and (found := factor(units[unit], target, analyte.molar_mass)):
            return found
        text = f"'{unit}', the unit of '{analyte.name}', is not a known unit. Which is meant?"
        raise NeedsDecision(text, [Question("units", text, unit, (target,))], code="unknown_unit")
    if is_area(unit) or is_area(target):
        raise _other_quantity(analyte, "peak areas" if is_area(unit) else f"values in {unit}")
    reason = " without a molar mass, and the model has none" if factor(unit, target, 1.0) else ""
    raise BadInput(
        f"'{analyte.name}' is in {unit}, which does not convert to the model's {target}{reason}. "
        f"Give it in {target}.",
        code="wrong_unit",
    )


def _other_quantity(analyte: Analyte, found: str) -> BadInput:
    return BadInput(
        f"The input holds {found}, but the model needs '{analyte.name}' in {analyte.unit}. Areas "
        "and concentrations do not convert: export the quantity that the model was trained on.",
        code="wrong_quantity",
    )


def _ask_for_units(analytes: Sequence[Analyte]) -> NeedsDecision:
    """One question for all measured analytes if the model has them in one unit, else one each."""
    shared = {str(analyte.unit) for analyte in analytes if analyte.is_measured}
    questions = [
        Question("units", f"What unit is '{analyte.name}' in?", analyte.name, (str(analyte.unit),))
        for analyte in analytes
        if len(shared) > 1 or not analyte.is_measured
    ]
    if len(shared) == 1:
        questions.insert(0, Question("units", "What unit are the values in?", "*", tuple(shared)))
    return NeedsDecision(
        f"The input gives no unit for {listed((analyte.name for analyte in analytes), 5)}. The "
        f"model works in {listed(dict.fromkeys(analyte.unit for analyte in analytes))}. State the "
        "input's units: they are never assumed.",
        questions,
        code="missing_units",
    )
