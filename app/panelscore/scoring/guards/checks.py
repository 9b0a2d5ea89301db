"""Checks of ids, specimens, single values, whole samples and whole files."""

from collections import Counter
from collections.abc import Collection
from itertools import compress

import numpy as np

from panelscore.errors import NeedsDecision, Question, listed
from panelscore.panels.analytes import Analyte
from panelscore.panels.cells import NO_UNIT
from panelscore.panels.matching.specimens import is_other_specimen
from panelscore.panels.matching.tubes import borrowed_by
from panelscore.panels.matching.units import is_area
from panelscore.panels.panel import CONDITION, Mark, Marks, Panel, SetAside
from panelscore.scoring.bundles.bundle import Model
from panelscore.scoring.guards.flags import MOST_FLAGS, OUTSIDE_RANGE, Findings, SampleFlag
from panelscore.scoring.guards.range_scan import MOST_MISSING, MOST_OUTSIDE, Cell, Survey

EVERY_ANALYTE = "*"
FEWEST_FOR_FILE_CHECK = 8

_SET_ASIDE = {
    SetAside.SPECIMEN_REJECTED: "The sender marked the specimen as rejected, or entered in error.",
    SetAside.SPECIMEN_UNFIT: "The specimen is not fit to be scored.",
    SetAside.ORDER_CANCELLED: "The sender cancelled the order.",
}
_ABSENCES = {
    Mark.NOT_MEASURED: ("missing_value", "has no value"),
    Mark.BELOW_DETECTION: ("below_detection", "is below detection"),
    Mark.ABOVE_RANGE: ("above_range", "is above the measuring range"),
    Mark.INVALID: ("invalid_value", "was marked invalid by the instrument"),
}


def flag_repeated_ids(panel: Panel, findings: Findings) -> None:
    if panel.id_search.are_distinct:
        return
    counts = Counter(panel.sample_ids)
    for row, sample_id in enumerate(panel.sample_ids):
        if counts[sample_id] > 1 and findings.scorable[row]:
            message = f"This id appears {counts[sample_id]} times. Each row is scored on its own."
            findings.note(row, SampleFlag("repeated_id", message))


def check_specimens(panel: Panel, model: Model, findings: Findings) -> None:
    conditions = {
        row: f"The sender marked the specimen as {words}."
        for row, words in enumerate(panel.details.get(CONDITION, ()))
        if words
    }
    for row, reason in panel.set_aside.items():
        message = f"{_SET_ASIDE[reason]} {conditions.pop(row, '')}".strip()
        findings.withhold(row, SampleFlag(reason.value, message))
    for row, message in conditions.items():
        findings.note(
            row, SampleFlag("specimen_condition", f"{message} That may affect its values.")
        )
    for row, sources in borrowed_by(panel).items():
        for analyte, _, tube in sources:
            message = f"{analyte} comes from another tube of this blood draw, '{tube}'."
            findings.note(row, SampleFlag("joined_tubes", message, analyte))
    wanted = model.manifest.card.specimen_type
    types = panel.details.get("specimen_type", ())
    others = {given for given in set(types) if wanted and is_other_specimen(given, wanted)}
    for row, given in enumerate(types if others else ()):
        if given in others and findings.scorable[row]:
            message = f"The specimen is '{given}', and this model is for {wanted}."
            findings.withhold(row, SampleFlag("wrong_specimen", message))


def check_cells(panel: Panel, marks: Marks, seen: Survey, model: Model, findings: Findings) -> None:
    """Withhold samples with a value that is unreadable, impossible, or absent and required."""
    for row in seen.having(Cell.BAD.value, findings):
        columns = np.flatnonzero(seen.cells[row] & Cell.BAD.value)[:MOST_FLAGS]
        for column in reversed(columns.tolist()):
            analyte, mark = model.manifest.analytes[column], Mark(marks[row, column])
            if mark == Mark.TEXT:
                reason = _unreadable(analyte, panel.text(column)[row])
            elif mark == Mark.MEASURED:
                reason = _impossible(analyte, panel.values[row, column])
            else:
                reason = absence(analyte, mark, "The model needs a value for it.")
            findings.withhold(row, reason)


def check_whole_numbers(panel: Panel, model: Model, findings: Findings) -> None:
    for column in model.limits.whole:
        values, name = panel.values[:, column], model.manifest.analytes[column].name
        is_fraction = (values != values.round()) & (panel.marks[:, column] == Mark.MEASURED)
        for row in findings.scorable_among(is_fraction):
            message = f"{name} is {values[row]:.15g}, which is not a whole number."
            findings.withhold(row, SampleFlag("impossible_value", message, name))


def check_levels(seen: Survey, model: Model, findings: Findings) -> None:
    """Withhold samples with too many gaps, or unlike any that the model has seen."""
    limits, missing, outside = model.limits, seen.missing, seen.outside
    for row in seen.having(Cell.SPARSE | Cell.UNUSUAL, findings):
        measured = np.count_nonzero(limits.is_measured)
        if seen.rows[row] & Cell.SPARSE.value:
            is_absent = (seen.cells[row] & Cell.MISSING.value != 0) & limits.is_measured
            absent = [each.name for each in compress(model.manifest.analytes, is_absent)]
            message = (
                f"{missing[row]} of {measured} values are missing, which is over "
                f"{MOST_MISSING:.0%}: {listed(absent, 5)}."
            )
            findings.withhold(row, SampleFlag("too_many_missing", message))
        else:
            message = (
                f"{outside[row]} of {measured - missing[row]} values lie outside the range usual "
                "for this model."
            )
            advice = "Check the units, the dilution and the specimen."
            findings.ask(row, OUTSIDE_RANGE, message, advice, None)


def absence(analyte: Analyte, mark: Mark, consequence: str) -> SampleFlag:
    code, what = _ABSENCES[mark]
    return SampleFlag(code, f"{analyte.name} {what}. {consequence}", analyte.name)


def check_file(seen: Survey, model: Model, confirmed: Collection[str], findings: Findings) -> None:
    """Refuse a file with an analyte at the wrong level, until someone confirms it."""
    if len(seen.rows) < FEWEST_FOR_FILE_CHECK or EVERY_ANALYTE in confirmed:
        return
    questions = []
    cells, usual = seen.cells[findings.scorable], model.limits.usual
    missing, low, high = (
        np.count_nonzero(cells & bit.value, axis=0) for bit in (Cell.MISSING, Cell.LOW, Cell.HIGH)
    )
    present, outside = len(cells) - missing, np.maximum(low, high)
    is_shifted = (outside > MOST_OUTSIDE * present) & (present >= FEWEST_FOR_FILE_CHECK)
    for at in np.flatnonzero(is_shifted):
        if (name := model.manifest.analytes[at].name) not in confirmed:
            text = (
                f"{name}: {outside[at]} of {present[at]} values lie "
                f"{'above' if high[at] > low[at] else 'below'} the usual range, "
                f"{quantity(usual.low[at])} to {quantity(usual.high[at])}."
            )
            questions.append(Question("confirmed", text, name))
    if questions:
        names = listed(question.key for question in questions)
        cause = f"Most values of {names} lie outside the range usual for this model."
        raise NeedsDecision(
            f"{questions[0].text if len(questions) == 1 else cause} Check the unit and correct the "
            "file, or confirm that the values are right.",
            questions,
            code="unusual_level",
        )


def _unreadable(analyte: Analyte, text: str) -> SampleFlag:
    shown = text if len(text) <= 40 else f"{text[:40]}…"
    labels = listed(answer.label for answer in analyte.answers)
    wanted = f"one of {labels}" if labels else "a number"
    message = f"{analyte.name} is '{shown}', which is not {wanted}."
    if text.endswith(NO_UNIT):
        message = (
            f"{analyte.name} is {shown.removesuffix(NO_UNIT)} with no unit, though its other "
            "values have one. Fill in its unit cell, and send it again."
        )
    elif analyte.kind == "category" and analyte.description:
        message += f" The model's note on it: {analyte.description.rstrip('.')}."
    return SampleFlag("unreadable_value", message, analyte.name)


def _impossible(analyte: Analyte, value: float) -> SampleFlag:
    if analyte.minimum is not None and value < analyte.minimum:
        reason = f"is below the possible {quantity(analyte.minimum)}"
    elif analyte.maximum is not None and value > analyte.maximum:
        reason = f"is above the possible {quantity(analyte.maximum)}"
    else:
        reason = "cannot be a measured amount"
    # The value has been converted, and without its unit may not look like the one that was sent.
    unit = f" {analyte.unit}" if analyte.unit and not is_area(analyte.unit) else ""
    message = f"{analyte.name} is {quantity(value)}{unit}, which {reason}."
    return SampleFlag("impossible_value", message, analyte.name)


def quantity(value: float) -> str:
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
