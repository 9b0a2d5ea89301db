"""A small stand-in for a long workbook, which shows quickly whether it has too many samples."""

import io
import zipfile
import zlib
from contextlib import suppress

from panelscore.panels.limits import MAX_UNZIPPED_BYTES, MEGABYTE, XML_BYTE_COST, admit

WHOLE_ROWS, FIRST_CELLS = 200, 4

_QUICKLY_READ_BYTES = 8 * MEGABYTE
_ROW_END, _CELL_END = b"</row>", b"</c>"


def outline_of(data: bytes, fewest: int, rows: int) -> bytes | None:
    """Return the workbook with each sheet's top, and the first cells of up to `rows` rows.

    Return None if no sheet has more than `fewest`, or if the workbook is as well read whole.
    """
    outline = io.BytesIO()
    # The reader of the whole workbook names any damage.
    with (
        suppress(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError),
        zipfile.ZipFile(io.BytesIO(data)) as source,
    ):
        size = sum(member.file_size for member in source.infolist())
        if not _QUICKLY_READ_BYTES < size <= MAX_UNZIPPED_BYTES:
            return None
        admit(id(data), size * XML_BYTE_COST)
        parts = {member.filename: source.read(member) for member in source.infolist()}
        if all(xml.count(_ROW_END) <= fewest for xml in parts.values()):
            return None
        with zipfile.ZipFile(outline, "w") as target:
            for name, xml in parts.items():
                target.writestr(name, _shortened(xml, rows))
        return outline.getvalue()
    return None


def _shortened(xml: bytes, rows: int) -> bytes:
    *kept, rest = xml.split(_ROW_END, rows)
    for at in range(WHOLE_ROWS, len(kept)):
        *cells, _ = kept[at].split(_CELL_END, FIRST_CELLS)
        if len(cells) == FIRST_CELLS:
            kept[at] = _CELL_END.join([*cells, b""])
    return _ROW_END.join([*kept, rest.rpartition(_ROW_END)[2]])
