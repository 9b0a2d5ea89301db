"""Instruments' result tables: one long table, repeated blocks, or sections."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import compress

from panelscore.errors import BadInput
from panelscore.panels.choices import Quantity
from panelscore.panels.panel import DETAILS, Column, Mark
from panelscore.panels.readers import words
from panelscore.panels.readers.long import Entries, choose_quantity, pivot
from panelscore.panels.readers.numbers import number_in
from panelscore.panels.readers.sheet import Request, Sheet, columns_of
from panelscore.panels.readers.table import Table

# A vendor's names for each field, best first. The fields are: sample, injection, sample_type,
# batch, analyte, is_standard, mz, area, standard_area, concentration and unit. Details such as
# specimen_type need no entry.
Names = Mapping[str, Sequence[str]]

_QUANTITIES: tuple[Quantity, ...] = ("area", "concentration")
_NO_AREA = ("", "N/A")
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
    names = {**{detail: (detail,) for detail in DETAILS}, **names}
    cells: dict[str, list[str]] = {}
    lines: list[int] = []
    for block in blocks:
        found = _fields(block, names)
        for name in found.keys() | cells.keys():
            if name not in cells:
                cells[name] = [""] * len(lines)
            cells[name] += found.get(name) or [""] * len(block.body)
        lines += block.body.lines
    for name in ("sample", "analyte"):
        if name not in cells and not (name == "sample" and "injection" in cells):
            raise BadInput(f"No column names the {name}. Export '{names[name][0]}' too.")
    return Results(replace(blocks[0].body, records=[""] * len(lines), lines=lines), cells)


def _fields(block: Block, names: Names) -> dict[str, list[str]]:
    count = len(block.body)
    columns = columns_of(block.body.fitted(block.header).records, len(block.header))
    header, units = zip(*map(words.split_unit, block.header), strict=True) if columns else ((), ())
    found = {name: [cell] * count for name, cell in block.stated.items()}
    for name, candidates in names.items():
        if (at := words.find(header, *candidates)) is None:
            continue
        found.setdefault(name, columns[at])
        if name == "concentration" and (unit := units[at]):
            found.setdefault("unit", [unit] * count)
        if name in _QUANTITIES and (headings := set(columns[at]) & set(block.header) - {""}):
            place = block.body.place(columns[at].index(headings.pop())).capitalize()
            raise BadInput(f"{place} starts a second table. Give each export as its own file.")
    if "area" in found:  # a block that has no such column says nothing about peaks
        found["no_peak"] = ["yes" if area in _NO_AREA else "" for area in found["area"]]
    return found


def to_table(
    results: Results, format: str, request: Request, *, no_area_is_no_peak: bool = True
) -> Table:
    cells, count = results.cells, len(results.sheet)

    def optional(name: str, wanted: bool = True) -> list[str]:
        return cells[name] if wanted and name in cells else [""] * count

    # An export may have areas for its internal standards alone.
    is_target = [not _is_standard(kind) for kind in optional("is_standard")]
    held = {q: list(compress(cells[q], is_target)) for q in _QUANTITIES if q in cells}
    quantity, notes = choose_quantity(held, request)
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
        name: cells[name] for name in ("sample_type", "batch", *DETAILS) if name in cells
    }
    entries.statuses = [
        Mark.BELOW_DETECTION if no_peak and not number_in(value) else Mark.MEASURED
        for no_peak, value in zip(
            optional("no_peak", no_area_is_no_peak), entries.values, strict=True
        )
    ]
    if quantity == "area" and any(map(number_in, set(optional("standard_area")))):
        entries.standards = cells["standard_area"]
    table = pivot(entries, format, quantity)
    table.notes += notes
    return table


def _analyte(name: str, unit: str, mz: str, kind: str) -> Column:
    return Column(name, unit or None, number_in(mz), is_internal_standard=_is_standard(kind))


def _is_standard(kind: str) -> bool:
    return words.key(kind) in _STANDARD


def require_whole(blocks: Sequence[Block]) -> None:
    """Blocks that are all equally long, but for a shorter last one, were cut short."""
    *earlier, last = (len(block.body) for block in blocks)
    if len(set(earlier)) == 1 and last < earlier[0]:
        raise BadInput(
            f"The last block has {last} rows, and each earlier one has {earlier[0]}. "
            "The file may have been cut short."
        )
