"""Excel workbooks: bytes in, Sheets out."""

import datetime
import io
import warnings
import zipfile
import zlib
from typing import Any

import orjson
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from panelscore.errors import BadInput
from panelscore.panels.cells import Decimal
from panelscore.panels.readers.numbers import likely_decimal
from panelscore.panels.readers.sheet import JOINT, Sheet, record_of
from panelscore.panels.readers.xlsx import checked

ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
_EXPONENT_FROM = 1e16


def read_workbook(data: bytes, decimal: Decimal | None, wanted: str | None) -> list[Sheet]:
    """The visible sheets that hold anything, and the wanted one even if it is hidden."""
    try:
        content = checked(data) if data.startswith(ZIP) else data
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        grids = {
            about.name: workbook.get_sheet_by_name(about.name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for about in workbook.sheets_metadata
            if about.typ == SheetTypeEnum.WorkSheet
            and (about.visible == SheetVisibleEnum.Visible or about.name == wanted)
        }
    except _DAMAGE:
        raise BadInput(
            "This workbook is damaged, cut short or protected by a password. Save it again as xlsx."
        ) from None
    sheets = [_sheet(name, grid, decimal, data) for name, grid in grids.items()]
    if not any(sheets):
        raise BadInput("The workbook is empty.")
    return [sheet for sheet in sheets if sheet]


def _sheet(name: str, grid: list[list[Any]], decimal: Decimal | None, data: bytes) -> Sheet:
    written = [record_of([cell for cell in row if type(cell) is str]) for row in grid]
    mark = decimal or likely_decimal(written) or "."
    records = {line: _record(row, mark) for line, row in enumerate(grid, 1)}
    lines = [line for line, record in records.items() if record.strip()]
    filled = [records[line] for line in lines]
    return Sheet(filled, lines, name, written=written, written_lines=list(records), workbook=data)


def _record(row: list[Any], decimal: Decimal) -> str:
    """Ordinary numbers are written a run at a time, which is several times quicker."""
    others = [
        at
        for at, cell in enumerate(row)
        if type(cell) is not float or not abs(cell) < _EXPONENT_FROM
    ]
    parts, start = [], 0
    for at in (*others, len(row)):
        if start < at:
            run = orjson.dumps(row[start:at]).decode()[1:-1].replace(",", JOINT) + JOINT
            parts.append(run.replace(".0" + JOINT, JOINT)[:-1].replace(".", decimal))
        if at < len(row):
            parts.append(_text(row[at], decimal))
        start = at + 1
    return record_of(parts)


def _text(cell: object, decimal: Decimal) -> str:
    if isinstance(cell, float):  # a bar code must not get an exponent
        return f"{cell:.0f}" if abs(cell) < 1e21 else repr(cell).replace(".", decimal)
    if isinstance(cell, datetime.date):
        return cell.isoformat()
    return str(cell).replace(JOINT, " ")


def fill_colours(sheet: Sheet) -> list[list[str]]:
    """The colour of each cell in a sheet's rows, as RRGGBB, or '' where it has none."""
    if not sheet.workbook.startswith(ZIP):
        raise BadInput("The cells' colours matter here, and xls hides them. Save it as xlsx.")
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it skips
        workbook = openpyxl.load_workbook(io.BytesIO(sheet.workbook), read_only=True)
        width, wanted = sheet.records[0].count(JOINT) + 1, set(sheet.lines)
        rows = workbook[sheet.name].iter_rows(max_row=sheet.lines[-1], max_col=width)
        return [list(map(_colour, row)) for line, row in enumerate(rows, 1) if line in wanted]


def _colour(cell: Any) -> str:
    fill = cell.fill
    is_filled = fill is not None and getattr(fill, "patternType", None)
    return fill.fgColor.rgb[-6:].upper() if is_filled and fill.fgColor.type == "rgb" else ""
