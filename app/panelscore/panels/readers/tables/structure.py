"""What a table's cells show about its columns, whatever their headings say."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from itertools import chain, count

import numpy as np

from panelscore.basics import Ints
from panelscore.errors import BadInput, listed
from panelscore.panels.dates import is_day
from panelscore.panels.limits import in_steps, let_others_run
from panelscore.panels.readers.tables import words
from panelscore.panels.readers.tables.numbers import is_number, is_value, split_sign
from panelscore.panels.readers.tables.sheet import Sheet, cells_of, column_of, columns_of

_SAMPLED_ROWS = 100  # from the top, and as many again from all over the table
_FEW_COLUMNS = 16  # up to this many, cutting out all columns at once is the quicker way
_MOST_PROFILED = 200  # further to the right, only columns that start with text are looked at
_CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d)?")
_NEARLY_ALL = 0.9
_KINDS_OF_NUMBER = words.VALUE_KEYS | words.RETENTION_TIMES | words.SUMMARIES
_KINDS_OF_NUMBER |= {"height", "ratio", "arearatio", "quant", "qual", "quantifier", "qualifier"}


def codes_of(items: Sequence[Hashable]) -> Ints:
    """Number the distinct items in order of first appearance, and return each item's number."""
    let_others_run()
    codes: defaultdict[Hashable, int] = defaultdict(count().__next__)
    each = chain.from_iterable(in_steps(items, 50_000))
    return np.fromiter(map(codes.__getitem__, each), np.int64, len(items))


def paired(one: Ints, other: Ints) -> Ints:
    """Return a code for each pair of codes."""
    return np.unique(one * (other.max(initial=0) + 1) + other, return_inverse=True)[1]


def count_pairs(one: Ints, other: Ints) -> int:
    pairs = np.sort(one * (other.max(initial=0) + 1) + other)
    return len(pairs) - int(np.count_nonzero(pairs[1:] == pairs[:-1]))


class ColumnProfile:
    """One column. Its kind is judged from some of its rows; `cells` reads them all."""

    def __init__(
        self, index: int, heading: str, some: Sequence[str], read: Callable[[], list[str]]
    ) -> None:
        self.index, self.heading, self._read = index, heading, read
        self.key = words.key(words.split_unit(heading)[0])
        self.entries = [cell for cell in dict.fromkeys(some) if cell]
        self._some = some

    @cached_property
    def cells(self) -> list[str]:
        return self._read()

    @cached_property
    def codes(self) -> Ints:
        return codes_of(self.cells)

    @cached_property
    def distinct(self) -> int:
        return int(self.codes.max(initial=-1)) + 1

    @cached_property
    def is_text(self) -> bool:
        texts = {cell for cell in self.entries if not (is_value(cell) or split_sign(cell))}
        texts |= {"Na"}  # this is sodium, though 'NA' is a missing value
        return sum(cell in texts for cell in self._some) > sum(map(bool, self._some)) / 2

    @cached_property
    def holds_numbers(self) -> bool:
        return not self.is_text and any(is_number(c) or split_sign(c) for c in self.entries)

    @cached_property
    def has_digits(self) -> bool:
        return sum(bool(re.search(r"\d", cell)) for cell in self.entries) > len(self.entries) / 2

    @cached_property
    def holds_dates(self) -> bool:
        return self.is_text and sum(map(is_day, self.entries)) > len(self.entries) / 2

    @cached_property
    def holds_units(self) -> bool:
        return self.is_text and sum(map(words.is_unit, self.entries)) > len(self.entries) / 2

    @cached_property
    def is_explained(self) -> bool:
        """Whether its heading or cells show that it holds neither values nor analytes' names."""
        is_known = self.key in words.NOT_VALUES or words.is_status(self.heading)
        is_clock = self.is_text and all(_CLOCK.fullmatch(cell) for cell in self.entries)
        return is_known or is_clock or self.holds_dates or self.holds_units

    @property
    def is_coded(self) -> bool:
        """Whether it holds a few whole numbers again and again, as a column of test codes does."""
        repeats = len(self.entries) <= 0.7 * len(self._some)
        return repeats and all(cell.isdecimal() and len(cell) > 2 for cell in self.entries)

    @property
    def could_be_ids(self) -> bool:
        # pandas writes whole numbers as 83732.0 once their column has had a gap.
        is_label = self.is_text or all(c.removesuffix(".0").isdecimal() for c in self.entries)
        return bool(self.entries) and is_label and not self.is_explained

    @property
    def counts_rows(self) -> bool:
        """Whether it is a running number, such as a database's key or the index of pandas."""
        if len(self.cells) < 3 or self.distinct < len(self.cells):
            return False
        if not all(cell.isdecimal() and len(cell) < 10 for cell in self.cells):
            return False
        return int(np.ptp(np.array(self.cells, dtype=np.int64))) == len(self.cells) - 1

    def follows(self, codes: Ints) -> bool:
        """Return whether rows with the same code always have the same entry here, or none."""
        filled = np.array(list(map(bool, self.cells)), dtype=bool)
        return count_pairs(codes[filled], self.codes[filled]) == len(np.unique(codes[filled]))

    def has_own_units(self, columns: Sequence["ColumnProfile"]) -> bool:
        """Return whether the table has several units, and nearly each entry here has only one."""
        units = (column for column in columns if column.holds_units and len(column.entries) > 1)
        return any(count_pairs(self.codes, each.codes) < 1.5 * self.distinct for each in units)

    def crosses(self, other: "ColumnProfile") -> bool:
        """Return whether both columns repeat, but hardly any pair of their entries does.

        That is how samples and analytes stand to each other in a long table.
        """
        rows = len(self.cells)
        if self is other or not all(1 < each.distinct < rows for each in (self, other)):
            return False
        # Two columns of measurements also have few equal pairs, but not every pair of entries
        # occurs.
        texts = self.is_text + other.is_text
        if max(self.distinct, other.distinct) > (_NEARLY_ALL if texts == 2 else 0.7) * rows:
            return False
        if texts < 2 and self.distinct * other.distinct > (2 + 2 * texts) * rows:
            return False
        pairs = count_pairs(self.codes, other.codes)
        fills_grid = pairs >= _NEARLY_ALL * self.distinct * other.distinct
        has_replicates = texts == 2 and fills_grid and pairs >= rows / 3
        is_nested = pairs == max(self.distinct, other.distinct)
        return not is_nested and (pairs >= _NEARLY_ALL * rows or has_replicates)


class _Cells:
    """Cuts columns out of a table's body.

    Profiles refer to this and not to their Structure, as a cycle would keep the table in memory.
    """

    def __init__(self, header: list[str], body: Sheet) -> None:
        self._header, self._body = header, body

    def __call__(self, index: int) -> list[str]:
        if len(self._header) > _FEW_COLUMNS:
            return column_of(self._body.records, index)
        return self._all[index]

    @cached_property
    def _all(self) -> list[list[str]]:
        return columns_of(self._body.fitted(self._header, pad=True).records, len(self._header))


class Structure:
    """A table's header and body, with a profile of each column that could decide its layout."""

    def __init__(self, header: list[str], body: Sheet) -> None:
        self.header, self.body = header, body
        self._cells = _Cells(header, body)

    @cached_property
    def columns(self) -> list[ColumnProfile]:
        records, width = self.body.records, len(self.header)
        step = len(records) // _SAMPLED_ROWS + 1
        some = [*records[:_SAMPLED_ROWS], *records[_SAMPLED_ROWS::step]]
        rows = [(cells_of(record) + [""] * width)[:width] for record in some]
        further = [at for at in range(_MOST_PROFILED, width) if rows and rows[0][at][:1].isalpha()]
        return [
            ColumnProfile(at, self.header[at], [row[at] for row in rows], partial(self._cells, at))
            for at in [*range(min(width, _MOST_PROFILED)), *further[:_MOST_PROFILED]]
        ]

    def column(self, index: int) -> ColumnProfile:
        found = (column for column in self.columns if column.index == index)
        cells = partial(self._cells, index)
        return next(found, None) or ColumnProfile(index, self.header[index], cells(), cells)

    def named(self, name: str | None) -> ColumnProfile | None:
        """Return the column that a person chose by this name, if the table has it."""
        place = words.place_of(self.header, name)
        return None if place is None else self.column(place)


def refuse_stacked_quantities(column: ColumnProfile, samples: Ints) -> None:
    """Refuse a table with several rows for each sample, such as one of areas and one of times."""
    kinds = {words.key(words.split_unit(entry)[0]) for entry in column.entries if column.is_text}
    if len(kinds & _KINDS_OF_NUMBER) > 1 and not column.follows(samples):
        raise BadInput(
            f"Each sample has rows of several kinds under '{column.heading}': "
            f"{listed(column.entries, 5)}. Panelscore cannot read this layout. Keep only the rows "
            "that hold the measured values."
        )
