"""Waters TargetLynx and QuanLynx summaries: a block for each compound, or for each sample."""

import re

from panelscore.errors import BadInput
from panelscore.panels.readers import words
from panelscore.panels.readers.blocks import Block, gather, require_whole, split, to_table
from panelscore.panels.readers.sheet import Request, Sheet
from panelscore.panels.readers.table import Table

_COMPOUND = re.compile(r"Compound \d+:\s*(.*)", re.DOTALL | re.IGNORECASE)
_SAMPLE = re.compile(r"Sample Name:\s*(.*?)(?:Sample ID:.*)?$", re.DOTALL | re.IGNORECASE)
_NAMES = {
    "sample": ("Name", "ID", "Sample Text"),
    "analyte": ("Name",),
    "sample_type": ("Type",),
    "area": ("Area",),
    "standard_area": ("IS Area",),
    "concentration": ("Conc.",),
    "injection": ("#", ""),
}


def read(sheet: Sheet, request: Request) -> Table | None:
    if not sheet.starts_with("Quantify Compound Summary", "Quantify Sample Summary", "Compound 1:"):
        return None
    blocks: list[Block] = []
    for title, rows in split(
        sheet, lambda record: _COMPOUND.match(record) or _SAMPLE.match(record)
    ):
        text = (sheet.separator if sheet.separator == "," else " ").join(filter(None, title))
        if compound := _COMPOUND.match(text):
            stated = {"analyte": compound[1].strip()}
        else:
            name = _SAMPLE.sub(r"\1", text).strip(" ,")
            stated = {"sample": name, "injection": str(len(blocks))}
        header = rows.row(0) if rows else []
        if unit := next(filter(words.is_unit, header), None):  # the concentration's heading
            header[header.index(unit)], stated["unit"] = "Conc.", unit
        blocks.append(Block(header, rows.part(1), stated))
    if not blocks:
        raise BadInput("This TargetLynx report has no compounds or samples. It may be cut short.")
    require_whole(blocks)
    return to_table(gather(blocks, _NAMES, request), "Waters TargetLynx", request)
