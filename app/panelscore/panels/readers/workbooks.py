"""Excel workbooks: bytes in, Sheets out."""

import datetime
import io
import re
import warnings
import zipfile
import zlib
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from panelscore.errors import BadInput
from panelscore.panels.cells import Decimal
from panelscore.panels.limits import (
    MAX_UNZIPPED_BYTES,
    MAX_WORKBOOK_CELLS,
    check_bytes,
    check_shape,
)
from panelscore.panels.readers.numbers import likely_decimal
from panelscore.panels.readers.sheet import JOINT, Sheet, record_of

ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s(?:[^>]*?\s)?r=["']([A-Za-z]+)(\d+)[^>]*(?<!/)>""")
_UNPLACED_CELL = re.compile(rb"<(?:\w+:)?c(?:>|\s(?!r=|[^>]*\sr=))")
_ROW_NUMBER = re.compile(rb"""row\s(?:[^>]*?\s)?r=["'](\d+)""")
_SHARED_TEXT = re.compile(rb"""t=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d+)""")
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


def read_workbook(data: bytes, decimal: Decimal | None, wanted: str | None) -> list[Sheet]:
    """The visible sheets that hold anything, and the wanted one even if it is hidden."""
    try:
        checked = _checked(data) if data.startswith(ZIP) else data
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(checked))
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


def _checked(data: bytes) -> bytes:
    """The workbook within its limits, with errors such as #DIV/0! as text, not as empty cells."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    if "xl/workbook.xml" not in archive.namelist():
        raise BadInput(
            "This is a zip archive or a document, not an xlsx workbook. "
            "Unpack it, or save it as xlsx or CSV."
        )
    size = sum(member.file_size for member in archive.infolist())
    check_bytes(size, MAX_UNZIPPED_BYTES, "The workbook, unzipped,")
    output = io.BytesIO()
    room = MAX_WORKBOOK_CELLS
    shared = b"".join(archive.read(n) for n in set(archive.namelist()) if "sharedStrings" in n)
    lengths = dict(enumerate(map(len, re.split(rb"</(?:\w+:)?si>", shared))))
    with zipfile.ZipFile(output, "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            content = archive.read(name)
            if b"sheetData" in content:
                room -= _span(content, room)
                # One long text may be shared by any number of cells.
                size += sum(lengths.get(int(at), 0) for at in _SHARED_TEXT.findall(content))
                check_bytes(size, MAX_UNZIPPED_BYTES, "The workbook, unzipped,")
                _refuse_uncalculated(content)
                content = content.replace(b' t="e"', b' t="str"')
            copy.writestr(name, content)
    return output.getvalue()


def _span(xml: bytes, room: int) -> int:
    """The cells from A1 to the last filled one. All of them take memory, even if empty."""
    letters, height, extra = {b"A"}, 0, 0
    for cell in _FILLED_CELL.finditer(xml):
        letters.add(cell[1])
        height = max(height, int(cell[2]))
    if _UNPLACED_CELL.search(xml):  # such a cell follows the one before it
        rows = re.split(rb"<(?:\w+:)?row\b", xml)
        height = max([0, *map(int, _ROW_NUMBER.findall(xml))]) + len(rows)
        extra = max(len(re.findall(rb"<(?:\w+:)?c\b", row)) for row in rows)
    last = max(letters, key=lambda name: (len(name), name.upper())).upper()[:8]
    width = extra + sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last)))
    check_shape(height, width, room)
    return height * width


def _refuse_uncalculated(xml: bytes) -> None:
    if b"</f>" in xml and (cell := _UNCALCULATED.search(xml)):
        raise BadInput(
            f"Cell {cell[1].decode()} holds a formula that was never calculated. "
            "Open the workbook in a spreadsheet program and save it."
        )


def _sheet(name: str, grid: list[list[Any]], decimal: Decimal | None, data: bytes) -> Sheet:
    written = [record_of(cell for cell in row if type(cell) is str) for row in grid]
    mark = decimal or likely_decimal(written) or "."
    records = {line: record_of(_text(c, mark) for c in row) for line, row in enumerate(grid, 1)}
    lines = [line for line, record in records.items() if record.strip()]
    filled = [records[line] for line in lines]
    return Sheet(filled, lines, name, written=written, written_lines=list(records), workbook=data)


def _text(cell: object, decimal: Decimal) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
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
