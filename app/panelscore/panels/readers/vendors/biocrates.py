"""biocrates MetIDQ and WebIDQ: samples in rows, with statuses in columns or as colours."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

from panelscore.errors import BadInput
from panelscore.panels.choices import Quantity
from panelscore.panels.panel import Column, Mark, Marks
from panelscore.panels.readers import words
from panelscore.panels.readers.blocks import split
from panelscore.panels.readers.numbers import number_in
from panelscore.panels.readers.sheet import Request, Sheet, record_of
from panelscore.panels.readers.table import Table, status_of
from panelscore.panels.readers.workbooks import fill_colours

_IDS = ("Sample Identification", "Sample Bar Code")
_TITLE = re.compile(r"#?(Met|Web)IDQ", re.IGNORECASE)
_STANDARDS = re.compile(r"Internal Std\. Peak Area", re.IGNORECASE)
_TABLES: dict[Quantity, str] = {"concentration": "concentration", "area": "analyte peak area"}
_STATUSES = {
    "lloq": Mark.MEASURED,  # detected, and its number is the best estimate there is
    "smallerzero": Mark.BELOW_DETECTION,
    "istdoutofrange": Mark.INVALID,
    "incomplete": Mark.INVALID,
    "nomeasurement": Mark.NOT_MEASURED,
    "missingmeasurement": Mark.NOT_MEASURED,
}
# The colours are those listed by MetAlyzer (Mechtel et al.). Yellows and greys are rejections.
_COLOURS = {
    **dict.fromkeys(("6A5ACD", "A28BA3", "BBA7B9"), Mark.BELOW_DETECTION),
    **dict.fromkeys(("FFFF33", "FFF099", "FFFFCC", "FFCCCC", "CBD2D7"), Mark.INVALID),
}
_OUTSIDE_QUANTIFICATION = ("87CEEB", "7FB2C5", "B2D1DC")


def read(sheet: Sheet, request: Request) -> Table | None:
    start = sheet.header_with(_IDS, ("Plate Bar Code", "Measurement Time"), ("Sample Type",))
    if start is None:
        return None
    header = sheet.row(start)
    labels = _label_column(sheet, start)
    titled = [(title[0], rows) for title, rows in split(sheet, _TITLE.match)]
    if any(sum(name in title.lower() for title, _ in titled) > 1 for name in _TABLES.values()):
        raise BadInput("This file joins several biocrates exports. Give each as its own file.")
    tables = dict(titled) or {"": sheet}
    held = {q: title for q, name in _TABLES.items() for title in tables if name in title.lower()}
    if not held and "" not in tables:
        raise BadInput("This biocrates export has no concentrations or peak areas. Export either.")
    quantity = request.quantity(list(held) or ["concentration"])
    title = held.get(quantity, "")
    body, about = _samples(tables[title], header, labels)
    rows = list(body)
    kept = [at for at, name in enumerate(header) if at <= labels or not _is_status(name)]
    limits = " ".join(label for label in about if "LO" in label.upper())
    unit = None
    if quantity == "concentration":
        unit = words.unit_in_titles(title) or words.unit_in_titles(f"units {limits}")
    stated = (row for label, row in about.items() if label.lower() == "class")
    classes = [name.lower() for name in next(stated, ["?"] * len(header))]
    columns = [
        Column(header[at], is_descriptive=True)
        if at <= labels
        # Metabolism indicators are sums and ratios, and the title's unit is not theirs.
        else Column(header[at], unit if classes[at] and "indicator" not in classes[at] else None)
        for at in kept
    ]
    id_index = words.find(header, *_IDS) or 0
    if (code := words.find(header, _IDS[1])) is not None:
        for row in rows:
            row[id_index] = row[id_index] or row[code]
    records = [record_of(row[at] for at in kept) for row in rows]
    table = Table(sheet, columns, records, id_index, "biocrates MetIDQ or WebIDQ", quantity)
    if quantity == "concentration" and rows:
        table.statuses = _statuses(body, rows, header, about)[:, kept]
        table.statuses[:, : labels + 1] = Mark.MEASURED
    elif standards := [part for name, part in tables.items() if _STANDARDS.search(name)]:
        areas, _ = _samples(standards[0], header, labels)
        if len(areas) == len(rows):
            table.standards = [record_of(row[at] for at in kept) for row in areas]
    return table


def _is_status(heading: str) -> bool:
    return heading.lower().endswith(" status")


def _label_column(sheet: Sheet, start: int) -> int:
    """The last column about the samples, which also labels the rows of classes and limits."""
    below = sheet.top[start + 1 : start + 2]
    found = words.find(below[0], "Class") if below else None
    found = words.find(sheet.row(start), "Measurement Time") if found is None else found
    if found is None:
        raise BadInput("This biocrates export has no 'Class' row to show where the analytes start.")
    return found


def _samples(part: Sheet, header: list[str], labels: int) -> tuple[Sheet, dict[str, list[str]]]:
    """The rows of samples, and those about the analytes by their label."""
    ids = words.among(header, set(map(words.key, _IDS)))
    samples, about = [], {}
    for index, row in enumerate(part.fitted(header, pad=True)):
        if any(row[at] for at in ids) and not row[0].endswith(":"):
            samples += [] if row == header else [index]
        elif row[labels]:
            about[row[labels]] = row
    return part.take(samples).fitted(header), about


def _statuses(
    body: Sheet, rows: Sequence[list[str]], header: list[str], about: dict[str, list[str]]
) -> Marks:
    marks = np.zeros((len(rows), len(header)), dtype=np.uint8)
    mark_of = cache(lambda cell: _STATUSES.get(words.key(cell), status_of(cell)))
    beside = [at for at, name in enumerate(header) if at and _is_status(name)]
    for at in beside:
        marks[:, at - 1] = [mark_of(row[at]) for row in rows]
    if body.workbook and not beside:
        upper = [row for label, row in about.items() if label.upper().startswith("ULOQ")]
        for index, colours in enumerate(fill_colours(body)):
            for at, colour in enumerate(colours[: len(header)]):
                if colour in _COLOURS and rows[index][at] not in ("", "NA"):
                    marks[index, at] = _COLOURS[colour]
                elif colour in _OUTSIDE_QUANTIFICATION and _is_above(rows[index][at], upper, at):
                    marks[index, at] = Mark.ABOVE_RANGE
    return marks


def _is_above(cell: str, upper_limits: Sequence[list[str]], at: int) -> bool:
    value = number_in(cell) or 0
    return any(value > limit for row in upper_limits if (limit := number_in(row[at])))
