"""A grid of text, from a text file or a workbook. Every reader starts from one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from panelscore.errors import BadInput
from panelscore.panels.cells import Decimal
from panelscore.panels.choices import Choices, Quantity
from panelscore.panels.limits import check_shape, let_others_run
from panelscore.panels.readers.tables.words import key
from panelscore.panels.remarks import remark_word

# A row is kept as one string, called a record, with this character between its cells. Ten million
# cells as separate objects would be slow.
JOINT = "\x1f"
TOP = 100  # the rows that are looked at to recognise a layout
_TITLE_ROWS, _NAMED_COLUMNS = 20, 200  # where a vendor's own names are looked for
_LONG_RECORD = 20_000  # cutting up one of more characters keeps a server's other threads waiting


def record_of(cells: Iterable[str]) -> str:
    return JOINT.join(cells)


def cells_of(record: str) -> list[str]:
    if len(record) > _LONG_RECORD:
        let_others_run()
    return list(map(str.strip, record.split(JOINT)))


def column_of(records: Sequence[str], index: int) -> list[str]:
    """Return one column, found without cutting up the rest of each record."""
    cell = re.compile(f"(?:[^{JOINT}]*+{JOINT}){{{index}}}([^{JOINT}]*)").match
    return [found[1].strip() if found else "" for found in map(cell, records)]


def columns_of(records: Sequence[str], width: int) -> list[list[str]]:
    """Return every column of records that are all `width` wide. Equal cells share one string."""
    columns: list[list[str]] = [[] for _ in range(width)]
    for start in range(0, len(records), 10_000):
        let_others_run()
        cells = record_of(records[start : start + 10_000]).split(JOINT)
        stripped = {cell: cell.strip() for cell in set(cells)}
        for index, column in enumerate(columns):
            column += map(stripped.__getitem__, cells[index::width])
    return columns


@dataclass(frozen=True)
class Sheet:
    """The rows that are not empty, each with its line number."""

    records: Sequence[str]
    lines: Sequence[int]
    name: str = ""  # of a workbook's sheet
    separator: str = ""  # of a text file
    written: Sequence[str] = ()  # records of the cells that are text, and so have a decimal mark
    written_lines: Sequence[int] = ()
    workbook: bytes = field(default=b"", repr=False)
    notes: tuple[str, ...] = ()  # what was left out of a workbook, for the user

    def __len__(self) -> int:
        return len(self.records)

    def __iter__(self) -> Iterator[list[str]]:
        return map(cells_of, self.records)

    def row(self, index: int) -> list[str]:
        return cells_of(self.records[index])

    @cached_property
    def top(self) -> list[list[str]]:
        return list(self.part(0, TOP))

    @cached_property
    def _top_keys(self) -> list[set[str]]:
        return [set(map(key, row[:_NAMED_COLUMNS])) for row in self.top[:_TITLE_ROWS]]

    def header_with(self, *groups: Sequence[str]) -> int | None:
        """Return the first row near the top that has one of the names in each group."""
        for index, keys in enumerate(self._top_keys):
            if all(keys.intersection(map(key, names)) for names in groups):
                return index
        return None

    def starts_with(self, *beginnings: str) -> bool:
        """Return whether the first row, or one below a short title, begins so."""
        lowered = tuple(map(str.lower, beginnings))
        return any(row[0].lower().startswith(lowered) for row in self.top[:6])

    def part(self, start: int, stop: int | None = None) -> "Sheet":
        return replace(self, records=self.records[start:stop], lines=self.lines[start:stop])

    def take(self, rows: Sequence[int]) -> "Sheet":
        records, lines = [self.records[row] for row in rows], [self.lines[row] for row in rows]
        return replace(self, records=records, lines=lines)

    def place(self, index: int) -> str:
        return f"{'line' if self.separator else 'row'} {self.lines[index]}"

    def fitted(self, header: Sequence[str], *, pad: bool = False) -> "Sheet":
        """Pad or trim each row to the header's width. A row that may have shifted is refused."""
        check_shape(len(self), len(header))
        named = max((at + 1 for at, name in enumerate(header) if name), default=0)
        is_remarks = named > 0 and bool(remark_word(header[named - 1]))
        records = list(self.records)
        for index, record in enumerate(records):
            if (count := record.count(JOINT) + 1) != len(header):
                cells = cells_of(record)
                # A decimal comma can shift a row unnoticed if its last cell is empty, as when the 6
                # of 5,6 lands under 'Notes'.
                is_spilt = count > len(header) and is_remarks and cells[named - 1].isdecimal()
                if is_spilt or any(cells[len(header) :]) or (count < named and not pad):
                    raise self._ragged(index, count, named)
                records[index] = record_of((cells + [""] * len(header))[: len(header)])
        return replace(self, records=records)

    def _ragged(self, index: int, count: int, width: int) -> BadInput:
        if count > width:
            cause = f"A cell may hold an unquoted '{self.separator}', or a column has no name."
        elif index == len(self) - 1:
            cause = "The file may have been cut short."
        elif count == 1:
            cause = "If it is the title of a second table, save each table in a file of its own."
        else:
            cause = "A value or a separator is missing."
        place = self.place(index).capitalize()
        return BadInput(
            f"{place} should have {width} cells, like the header, but has {count}. {cause}"
        )


@dataclass(frozen=True)
class ReadRequest:
    """What every reader is given: a file's name, a person's choices and the model's preferences."""

    file_name: str
    choices: Choices
    prefer: Quantity | None = None
    analytes: frozenset[str] = frozenset()  # the model's names, as `words.key` gives them
    is_alone: bool = True  # no other file or sheet is read with the same choices
    most_samples: int | None = None

    @property
    def decimal(self) -> Decimal | None:
        return self.choices.decimal

    def quantity(self, held: Sequence[Quantity]) -> Quantity:
        """Return the quantity to read: the chosen one, else the model's, else the file's first."""
        chosen = self.choices.quantity
        if chosen and chosen not in held:
            raise BadInput(f"This file holds {held[0]}s, and no {chosen}s.")
        return chosen or (self.prefer if self.prefer and self.prefer in held else held[0])
