"""Instruments' result tables: one long table, repeated blocks, or sections."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from panelscore.errors import BadInput
from panelscore.panels.choices import Quantity
from panelscore.panels.panel import Column
from panelscore.panels.readers import words
from panelscore.panels.readers.long import Entries, choose_quantity, pivot
from panelscore.panels.readers.numbers import number_in
from panelscore.panels.readers.sheet import Request, Sheet, columns_of
from panelscore.panels.readers.table import Table

# A vendor's names for each field, best first. The fields are: sample, injection, sample_type,
# batch, analyte, is_standard, mz, area, standard_area, concentration and unit.
Names = Mapping[str, Sequence[str]]

_QUANTITIES: tuple[Quantity, ...] = ("area", "concentration")
_STANDARD = ("true", "wahr", "istd", "internalstandard", "surrogatestandard")


@dataclass
class Block:
    header: Sequence[str]
    body: Sheet
    stated: Mapping[str, str] = field(default_factory=dict)  # fields that its title gives


@dataclass
class Results:
    """Every block's rows, as a list of cells for each field."""

    sheet: Sheet
    cells: dict[str, list[str]]


def split(sheet: Sheet, is_title: Callable[[str], object]) -> Iterator[tuple[list[str], Sheet]]:
    """Each title row, and the rows from there to the next one."""
    starts = [index for index, record in enumerate(sheet.records) if is_title(record)]
    for start, stop in zip(starts, [*starts[1:], len(sheet)], strict=False):
        yield sheet.row(start), sheet.part(start + 1, stop)


def gather(blocks: Sequence[Block], names: Names, request: Request) -> Results:
    """Each block is read by its own header, since the columns may differ from block to block."""
    if not any(block.body for block in blocks):
        raise BadInput("There are no results below the header. The file may have been cut short.")
    if chosen := request.choices.id_column:
        names = {**names, "sample": (chosen, *names.get("sample", ()))}
    cells: dict[str, list[str]] = {}
    lines: list[int] = []
    for block in blocks:
        columns = columns_of(block.body.fitted(block.header).records, len(block.header))
        found = {name: [cell] * len(block.body) for name, cell in block.stated.items()}
        for name, candidates in names.items():
            if (at := words.find(block.header, *candidates)) is not None:
                found.setdefault(name, columns[at])
        for name in found.keys() | cells.keys():
            if name not in cells:
                cells[name] = [""] * len(lines)
            cells[name] += found.get(name) or [""] * len(block.body)
        lines += block.body.lines
    for name in ("sample", "analyte"):
        if name not in cells and not (name == "sample" and "injection" in cells):
            raise BadInput(f"No column names the {name}. Export '{names[name][0]}' too.")
    return Results(replace(blocks[0].body, records=[""] * len(lines), lines=lines), cells)


def to_table(
    results: Results, format: str, request: Request, *, no_area_is_no_peak: bool = True
) -> Table:
    cells, count = results.cells, len(results.sheet)
    quantity, notes = choose_quantity({q: cells[q] for q in _QUANTITIES if q in cells}, request)

    def optional(name: str, wanted: bool = True) -> list[str]:
        return cells[name] if wanted and name in cells else [""] * count

    analytes = map(
        cache(_analyte),
        cells["analyte"],
        optional("unit", quantity == "concentration"),
        optional("mz"),
        optional("is_standard"),
    )
    entries = Entries(results.sheet, cells["sample"], list(analytes), cells[quantity])
    entries.injections = cells.get("injection")
    entries.about_samples = {
        name: cells[name] for name in ("sample_type", "batch") if name in cells
    }
    if no_area_is_no_peak and "area" in cells:
        entries.statuses = ["ND" if area in ("", "N/A") else "" for area in cells["area"]]
    if quantity == "area" and any(map(number_in, set(optional("standard_area")))):
        entries.standards = cells["standard_area"]
    table = pivot(entries, format, quantity)
    table.notes += notes
    return table


def _analyte(name: str, unit: str, mz: str, kind: str) -> Column:
    is_standard = words.key(kind) in _STANDARD
    return Column(name, unit or None, number_in(mz), is_internal_standard=is_standard)


def require_whole(blocks: Sequence[Block]) -> None:
    """Blocks that are all equally long, but for a shorter last one, were cut short."""
    *earlier, last = (len(block.body) for block in blocks)
    if len(set(earlier)) == 1 and last < earlier[0]:
        raise BadInput(
            f"The last block has {last} rows, and each earlier one has {earlier[0]}. "
            "The file may have been cut short."
        )
