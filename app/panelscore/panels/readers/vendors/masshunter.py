"""Agilent MassHunter Quant: two header rows, and a group of columns for each compound or sample."""

import re
from collections.abc import Sequence
from dataclasses import replace

from panelscore.errors import BadInput
from panelscore.panels.readers import words
from panelscore.panels.readers.blocks import Block, gather, to_table
from panelscore.panels.readers.sheet import Request, Sheet, record_of
from panelscore.panels.readers.table import Table

_GROUP = re.compile(r"(.+) (Results|Method)")
_AREAS = ("Area", "Resp.")
_NAMES = {
    "sample": ("Name", "Data File"),
    "injection": ("Data File",),
    "sample_type": ("Type",),
    "analyte": ("Name",),
    "area": _AREAS,
    "standard_area": ("ISTD Resp.", "ISTD Area"),
    "concentration": ("Final Conc.", "Calc. Conc."),
    "unit": ("Units",),
}


def read(sheet: Sheet, request: Request) -> Table | None:
    start = next((at for at, row in enumerate(sheet.top[:5]) if _names_groups(row)), None)
    if start is None or start + 1 == len(sheet):
        return None
    groups, header = sheet.row(start), sheet.row(start + 1)
    if words.find(header, *_AREAS, *_NAMES["concentration"], "RT") is None:
        return None
    if len(groups) > len(header) or (not header[-1] and len(groups) > 1 and groups[-1]):
        raise BadInput(f"The two header rows are out of step, in {sheet.place(start + 1)}.")
    starts = [at for at, name in enumerate(groups) if name]
    spans = [
        (groups[at], range(at, stop))
        for at, stop in zip(starts, [*starts[1:], len(header)], strict=True)
    ]
    body = sheet.part(start + 2).fitted(header)
    rows = list(body)
    shared = range(spans[0][1].stop)

    def block(own: Sequence[int], stated: dict[str, str], extra: Sequence[int] = ()) -> Block:
        places = [*shared, *own, *extra]
        names = [header[at] for at in (*shared, *own)] + ["ISTD Area"] * len(extra)
        records = [record_of(row[at] for at in places) for row in rows]
        return Block(names, replace(body, records=records), stated)

    if spans[0][0].startswith("Compound"):
        blocks = [block(span, {"sample": name, "injection": str(span)}) for name, span in spans[1:]]
    else:
        compounds = _compounds(spans[1:])
        standards = [_area_of_standard(after, header) for after in compounds[1:]]
        blocks, seen = [], set()
        for (name, own), standard in zip(compounds, [*standards, []], strict=False):
            is_standard = _is_standard(name)
            if not (is_standard and name in seen):  # it is repeated after each compound it serves
                blocks.append(block(own, {"analyte": name}, [] if is_standard else standard))
            seen.add(name)
    results = gather(blocks, _NAMES, request)
    results.cells["is_standard"] = [str(_is_standard(name)) for name in results.cells["analyte"]]
    return to_table(results, "Agilent MassHunter", request)


def _names_groups(row: Sequence[str]) -> bool:
    return any(row[1:]) and (row[0] == "Compound Method" or any(map(_GROUP.fullmatch, row[1:])))


def _is_standard(name: str) -> bool:
    return "(ISTD)" in name


def _compounds(spans: Sequence[tuple[str, range]]) -> list[tuple[str, list[int]]]:
    """Each compound's columns, of its method and its results, without its qualifiers."""
    compounds: list[tuple[str, list[int]]] = []
    method: dict[str, range] = {}
    for title, span in spans:
        if not (group := _GROUP.fullmatch(title)) or title.startswith("Qualifier"):
            continue
        if group[2] == "Method":
            method[group[1]] = span
        else:
            compounds.append((group[1], [*span, *method.get(group[1], ())]))
    return compounds


def _area_of_standard(following: tuple[str, list[int]], header: Sequence[str]) -> list[int]:
    name, places = following
    area = words.find([header[at] for at in places], *_AREAS)
    return [places[area]] if name.endswith("(ISTD)") and area is not None else []
