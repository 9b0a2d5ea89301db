"""Skyline reports: a row for each molecule, or for each of its transitions, in each replicate."""

from collections import Counter, defaultdict
from dataclasses import replace

from panelscore.panels.readers import words
from panelscore.panels.readers.blocks import Block, Results, gather, to_table
from panelscore.panels.readers.sheet import Request, Sheet
from panelscore.panels.readers.table import Table, left_out

_NAMES = {
    "sample": ("Replicate Name", "Replicate", "File Name"),
    "injection": ("File Name",),
    "sample_type": ("Sample Type",),
    "batch": ("Batch Name",),
    "analyte": (
        "Molecule Name",
        "Molecule",
        "Peptide",
        "Peptide Sequence",
        "Peptide Modified Sequence",
    ),
    "is_standard": ("Standard Type",),
    "area": ("Area", "Total Area", "Total Area Fragment", "Total Area MS1", "Normalized Area"),
    "concentration": ("Calculated Concentration",),
    "unit": ("Units", "Unit"),
    "precursor": ("Precursor Mz", "Precursor Name", "Precursor", "Isotope Label Type"),
    "product": ("Product Mz", "Product Name", "Fragment Ion", "Transition"),
    "quantitative": ("Quantitative",),
    "rank": ("Peak Rank",),
}


def read(sheet: Sheet, request: Request) -> Table | None:
    values = (*_NAMES["area"], *_NAMES["concentration"])
    if (start := sheet.header_with(_NAMES["sample"], _NAMES["analyte"], values)) is None:
        return None
    header = sheet.row(start)
    own = ("Replicate Name", *_NAMES["precursor"], *_NAMES["product"])
    if words.among(header, words.IDS) and words.find(header, *own) is None:
        return None  # someone's own table, in which a replicate is only a number
    results = gather([Block(header, sheet.part(start + 1))], _NAMES, request)
    results, others = _one_transition_each(results, request)
    table = to_table(results, "Skyline", request, no_area_is_no_peak=False)
    table.notes += left_out("these transitions, which a mapping can name", others)
    return table


def _one_transition_each(results: Results, request: Request) -> tuple[Results, list[str]]:
    """Keep each molecule's quantifier, and any transition that the model or a mapping names.

    A molecule with several is named with the transition, so one never stands in for another.
    """
    cells, count = results.cells, len(results.sheet)
    parts = [cells[name] for name in ("precursor", "product") if name in cells]
    if not parts:
        return results, []
    parts = [[ion.replace(",", ".") for ion in part] for part in parts]
    molecules = cells["analyte"]
    names = [f"{name} ({' > '.join(ions)})" for name, *ions in zip(molecules, *parts, strict=True)]
    merits: defaultdict[str, Counter[str]] = defaultdict(Counter)
    quantitative, ranks = (cells.get(name, [""] * count) for name in ("quantitative", "rank"))
    for molecule, name, chosen, rank in zip(molecules, names, quantitative, ranks, strict=True):
        merits[molecule][name] += count * (chosen.lower() == "true") + (rank == "1")
    wanted = request.analytes | set(map(words.key, request.choices.mapping))
    kept: set[str] = set()
    for merit in merits.values():
        kept.update(
            [name for name in merit if words.key(name) in wanted]
            or [max(merit, key=merit.__getitem__)]
        )
    rows = [row for row, name in enumerate(names) if name in kept]
    taken = {name: [column[row] for row in rows] for name, column in cells.items()}
    taken["analyte"] = [names[r] if len(merits[molecules[r]]) > 1 else molecules[r] for r in rows]
    others = [name for name in dict.fromkeys(names) if name not in kept]
    return replace(results, sheet=results.sheet.take(rows), cells=taken), others
