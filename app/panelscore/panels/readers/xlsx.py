"""An xlsx workbook's XML: checked against the limits, and made to say what its cells show."""

import io
import re
import zipfile
from collections.abc import Iterable

from panelscore.errors import BadInput
from panelscore.panels.limits import (
    MAX_UNZIPPED_BYTES,
    MAX_WORKBOOK_CELLS,
    check_bytes,
    check_shape,
)

# After its '<', a filled cell with its letters and its row, or a cell that states no place.
_CELL = (
    rb"""(?:\w+:)?c(?:\s(?:[^>]*?\s)?r=["']([A-Za-z]+)(\d+)[^>]*(?<!/)>"""
    rb"|>|\s(?!r=|[^>]*\sr=))"
)
_TAIL_BYTES = 10_000
_ROW_NUMBER = re.compile(rb"""row\s(?:[^>]*?\s)?r=["'](\d+)""")
_SHARED_TEXT = re.compile(rb"""t=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d+)""")
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_RESULT = re.compile(rb'<c r="(\w+)"[^>]*><f[^<]*</f><v>([^<]*)</v>')
_ZEROS_FORMAT = re.compile(rb'numFmtId="(\d+)" formatCode="(0{2,30})"')
_WHOLE_NUMBER = re.compile(rb'<c r="(\w+)" s="(\d+)"(?: t="n")?><v>(\d+)</v>')


def checked(data: bytes) -> bytes:
    """A copy of the workbook that is safe to lay out in memory."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    if "xl/workbook.xml" not in archive.namelist():
        raise BadInput(
            "This is a zip archive, or a kind of document that is not read, such as ods, xlsb or "
            "Numbers. Unpack it, or save it as xlsx or CSV."
        )
    size = sum(member.file_size for member in archive.infolist())
    check_bytes(size, MAX_UNZIPPED_BYTES, "The workbook, unzipped,")
    output = io.BytesIO()
    room, padded = MAX_WORKBOOK_CELLS, _padded_styles(archive)
    shared = b"".join(archive.read(n) for n in set(archive.namelist()) if "sharedStrings" in n)
    lengths = dict(enumerate(map(len, re.split(rb"</(?:\w+:)?si>", shared))))
    is_stale = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    with zipfile.ZipFile(output, "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            content = archive.read(name)
            if b"sheetData" in content:
                room -= _span(content, room)
                # One long text may be shared by any number of cells.
                size += sum(lengths.get(int(at), 0) for at in _SHARED_TEXT.findall(content))
                check_bytes(size, MAX_UNZIPPED_BYTES, "The workbook, unzipped,")
                _refuse_uncalculated(content, is_stale)
                content = _as_shown(content, padded)
            copy.writestr(name, content)
    return output.getvalue()


def _span(xml: bytes, room: int) -> int:
    """The cells from A1 to the last filled one. All of them take memory, even if empty."""
    # The sheet's end usually shows its corner. Ordinary cells inside that need no closer look.
    last, height, _ = _corner(re.finditer(b"<" + _CELL, xml[-_TAIL_BYTES:]))
    check_shape(height, 1, room)  # the pattern grows with the square of the digits
    letters, digits = _up_to(last, b"AZ"), _up_to(b"%d" % height, b"09")
    inside = rb'c r="(?:%b)(?:%b)"(?: s="\d+")?(?: t="\w+")?>' % (letters, digits)
    outside = re.finditer(rb"<(?!/|v>|%b)%b" % (inside, _CELL), xml)
    last, height, has_unplaced = _corner(outside, last, height)
    extra = 0
    if has_unplaced:  # such a cell follows the one before it
        rows = re.split(rb"<(?:\w+:)?row\b", xml)
        height = max([0, *map(int, _ROW_NUMBER.findall(xml))]) + len(rows)
        extra = max(len(re.findall(rb"<(?:\w+:)?c\b", row)) for row in rows)
    width = extra + sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last)))
    check_shape(height, width, room)
    return height * width


def _corner(
    cells: Iterable[re.Match[bytes]], last: bytes = b"A", height: int = 0
) -> tuple[bytes, int, bool]:
    """The last column and the last row so far, and whether some cell states no place."""
    letters, has_unplaced = {last}, False
    for cell in cells:
        if cell[1]:
            letters.add(cell[1])
            height = max(height, int(cell[2]))
        else:
            has_unplaced = True
    return (
        max(letters, key=lambda name: (len(name), name.upper())).upper()[:8],
        height,
        has_unplaced,
    )


def _up_to(last: bytes, alphabet: bytes) -> bytes:
    """A pattern for the column names or row numbers up to `last`, such as A to DJ."""
    first, sign = alphabet[0], b"[%c-%c]" % tuple(alphabet)
    shorter = [b"%b{1,%d}+" % (sign, len(last) - 1)] if len(last) > 1 else []
    earlier = [
        b"%b[%c-%c]%b" % (last[:at], first, own - 1, sign * (len(last) - at - 1))
        for at, own in enumerate(last)
        if own > first
    ]
    return b"|".join([*shorter, *earlier, last])


def _refuse_uncalculated(xml: bytes, is_stale: bool) -> None:
    """Programs that cannot calculate leave a formula's result empty, or write 0 for every one."""
    if b"</f>" not in xml:
        return
    cell = _UNCALCULATED.search(xml)
    if not cell and is_stale and all(found[2] == b"0" for found in _RESULT.finditer(xml)):
        cell = _RESULT.search(xml)
    if cell:
        raise BadInput(
            f"Cell {cell[1].decode()} holds a formula that was never calculated. "
            "Open the workbook in a spreadsheet program and save it."
        )


def _padded_styles(archive: zipfile.ZipFile) -> dict[bytes, int]:
    """The styles that show 7 as 007, each with its width."""
    xml = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
    widths = {number: len(zeros) for number, zeros in _ZEROS_FORMAT.findall(xml)}
    styles = xml.partition(b"<cellXfs")[2].partition(b"</cellXfs>")[0].split(b"<xf")[1:]
    formats = [style.partition(b'numFmtId="')[2].partition(b'"')[0] for style in styles]
    return {b"%d" % at: widths[number] for at, number in enumerate(formats) if number in widths}


def _as_shown(xml: bytes, padded: dict[bytes, int]) -> bytes:
    """Errors such as #DIV/0! would be read as empty cells, and ids would lose their zeros."""

    def pad(cell: re.Match[bytes]) -> bytes:
        if cell[2] not in padded:
            return cell[0]
        return b'<c r="%b" t="str"><v>%b</v>' % (cell[1], cell[3].zfill(padded[cell[2]]))

    return (_WHOLE_NUMBER.sub(pad, xml) if padded else xml).replace(b' t="e"', b' t="str"')
