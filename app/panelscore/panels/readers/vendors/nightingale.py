"""Nightingale Health workbooks: a sheet of results, and several that annotate it."""

from dataclasses import replace

import numpy as np

from panelscore.panels.panel import Mark
from panelscore.panels.readers import words
from panelscore.panels.readers.sheet import JOINT, Request, Sheet, cells_of
from panelscore.panels.readers.table import Table
from panelscore.panels.readers.wide import in_rows

_ANNEXES = ("Quality control tags and notes", "Tags per biomarker", "Excel column name")


def is_annex(sheet: Sheet) -> bool:
    """Whether a sheet only annotates the results on another."""
    return any(cell in _ANNEXES for row in sheet.top[:8] for cell in row[:3])


def read(sheet: Sheet, request: Request) -> Table | None:
    start = sheet.header_with(("Sample id",))
    if start is None or sheet.header_with(("Success %",)) is None:
        return None
    margin = words.among(sheet.row(start), {"sampleid"})[0]  # holds the marks for remarks
    body = replace(sheet, records=[record.split(JOINT, margin)[-1] for record in sheet.records])
    table = in_rows(body.row(start), body.part(start + 1), request)
    # Here NA is a value that their quality control rejected, and not one that is absent.
    rejected = np.array([[cell == "NA" for cell in cells_of(row)] for row in table.records])
    return replace(
        table,
        format="Nightingale",
        quantity=request.quantity(["concentration"]),
        statuses=rejected.astype(np.uint8) * np.uint8(Mark.INVALID),
        zero_is_undetected=True,
    )
