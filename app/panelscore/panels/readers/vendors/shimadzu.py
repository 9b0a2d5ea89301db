"""Shimadzu GCMSsolution and LabSolutions: [sections] for one sample, or for one after another."""

import re
from pathlib import PureWindowsPath

from panelscore.errors import BadInput
from panelscore.panels.readers import words
from panelscore.panels.readers.blocks import Block, gather, split, to_table
from panelscore.panels.readers.features import told_apart
from panelscore.panels.readers.sheet import Request, Sheet
from panelscore.panels.readers.table import Table

_RESULTS = re.compile(r"\[(MS Quantitative|Compound) Results", re.IGNORECASE)
_NAMES = {
    "analyte": ("Name",),
    "is_standard": ("Type",),
    "mz": ("Mass", "m/z"),
    "area": ("Area",),
    "concentration": ("Conc.",),
    "unit": ("Unit",),
}


def read(sheet: Sheet, request: Request) -> Table | None:
    if not sheet.starts_with("[Header]"):
        return None
    blocks: list[Block] = []
    stated: dict[str, str] = {}
    for title, rows in split(sheet, lambda record: record.startswith("[")):
        if title[0].lower() == "[header]":
            stated = {"injection": str(len(blocks)), "sample": request.file_name}
        if _RESULTS.match(title[0]):
            blocks += _results(title[0], rows, stated)
        elif title[0].lower() in ("[header]", "[sample information]"):
            stated = stated | _about_sample(rows)
    if not blocks:
        raise BadInput(
            "This Shimadzu export has no [MS Quantitative Results] or [Compound Results]. "
            "It was cut short, or exported without them."
        )
    table = to_table(gather(blocks, _NAMES, request), "Shimadzu", request)
    ions = [
        f"m/z {column.mz:g}" if column.mz else str(at) for at, column in enumerate(table.columns)
    ]
    table.columns = told_apart(table.columns, ions)
    return table


def _about_sample(rows: Sheet) -> dict[str, str]:
    given = {words.key(row[0]): row[1] for row in rows if len(row) > 1}
    found = {
        "sample": given.get("samplename") or PureWindowsPath(given.get("datafilename", "")).stem,
        "sample_type": given.get("sampletype", "").partition(":")[2],  # as in 1:Standard
    }
    return {name: cell for name, cell in found.items() if cell}


def _results(title: str, rows: Sheet, stated: dict[str, str]) -> list[Block]:
    if (start := rows.header_with(("ID#",), ("Name",))) is None:
        return []
    header, body = rows.row(start), rows.part(start + 1)
    promised = rows.row(0)[1:2] if start else []
    if body and promised and promised[0] not in (body.row(-1)[0], str(len(body))):
        raise BadInput(
            f"{title} promises {promised[0]} compounds, but ends in {body.place(-1)}. "
            "The file may have been cut short."
        )
    return [Block(header, body.fitted(header, pad=True), stated)]
