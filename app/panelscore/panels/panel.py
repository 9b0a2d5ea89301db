"""The Panel: a table of samples and measured values, which every kind of input becomes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from panelscore.basics import Floats
from panelscore.panels.id_search import IdSearch

Marks = NDArray[np.uint8]

# The details that a sample may carry besides its values. Its result repeats them.
DETAILS = (
    *("subject_id", "subject_issuer", "order_id", "specimen_type", "collected_at"),
    *("role", "well", "batch_id"),
)
# A detail that results do not repeat: why the sender wants no score for a sample.
SET_ASIDE = "set_aside"
# Results do not repeat this either: a specimen's condition in words, such as 'haemolysed'.
CONDITION = "specimen_condition"


class Mark(IntEnum):
    """A cell's state: measured, or the reason why it has no ordinary number."""

    MEASURED = 0
    NOT_MEASURED = 1
    BELOW_DETECTION = 2  # for this and the next, the value is the stated limit, if there is one
    ABOVE_RANGE = 3
    INVALID = 4  # the instrument's software rejected it
    TEXT = 5  # no number: an answer, a label or a slip of the hand


class Role(StrEnum):
    SAMPLE = "sample"
    BLANK = "blank"
    POOL = "pool"
    STANDARD = "standard"


class SetAside(StrEnum):
    SPECIMEN_REJECTED = "specimen_rejected"
    SPECIMEN_UNFIT = "specimen_unfit"
    ORDER_CANCELLED = "order_cancelled"


class Column(NamedTuple):
    """A column as the input describes it, before any model is involved."""

    name: str
    unit: str | None = None
    mz: float | None = None
    retention_time: float | None = None  # minutes
    database_ids: tuple[str, ...] = ()
    is_internal_standard: bool = False
    is_descriptive: bool = False  # the layout says that it is no analyte
    block: str | None = None  # the file that it came from, when several were joined
    gives_detail: bool = False  # details such as subject ids, dates or remarks were taken from it

    def with_ids_of(self, other: "Column") -> "Column":
        new = [code for code in other.database_ids if code not in self.database_ids]
        return self._replace(database_ids=(*self.database_ids, *new)) if new else self


@dataclass(frozen=True, eq=False)
class Panel:
    """Samples in rows and columns in the input's order.

    `values` is finite or NaN, and NaN only where `marks` is not MEASURED. `texts` holds cells as
    written, by column index: at least for columns with a TEXT cell or that may be identifiers.
    """

    sample_ids: Sequence[str]
    columns: tuple[Column, ...]
    values: Floats
    marks: Marks
    texts: Mapping[int, Sequence[str]] = field(default_factory=dict)
    details: Mapping[str, Sequence[str]] = field(default_factory=dict)  # "" where not given
    standards: Floats | None = None  # the area of each value's own internal standard
    format: str = "table"
    quantity: str | None = None  # "area" or "concentration", where the input says
    notes: tuple[str, ...] = ()  # what the reader left out or decided, for the user
    id_column: str = "sample_id"  # what the input calls its sample ids

    def __len__(self) -> int:
        return len(self.sample_ids)

    @cached_property
    def id_search(self) -> IdSearch:
        return IdSearch(self.sample_ids)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def is_plain_table(self) -> bool:
        """Whether the input was only plain tables, as opposed to a vendor's export or a message."""
        return all(each.startswith(("table", "long table")) for each in self.format.split(" + "))

    @property
    def set_aside(self) -> dict[int, SetAside]:
        """The rows that get no score and take no part in QC."""
        reasons = self.details.get(SET_ASIDE, ())
        return {row: SetAside(reason) for row, reason in enumerate(reasons) if reason}

    def text(self, column: int) -> Sequence[str]:
        """Return a column's cells as written, so that ids keep their leading zeros."""
        if column in self.texts:
            return self.texts[column]
        is_below = self.marks[:, column] == Mark.BELOW_DETECTION
        values = np.where(is_below, np.nan, self.values[:, column])
        # A column of answers has few different values, and each is written only once.
        numbers, places = np.unique(values, return_inverse=True)
        texts = ["" if number != number else f"{number:.15g}" for number in numbers.tolist()]
        return list(map(texts.__getitem__, places.tolist()))

    def in_batch(self, batch_id: str | None) -> "Panel":
        """Return a copy in which each sample without a batch id has this one."""
        if not batch_id:
            return self
        stated = self.details.get("batch_id") or [""] * len(self)
        return replace(self, details={**self.details, "batch_id": [b or batch_id for b in stated]})

    def select(self, columns: Sequence[int]) -> "Panel":
        """Return a panel with only these columns."""
        index = list(columns)
        return replace(
            self,
            columns=tuple(self.columns[column] for column in index),
            values=self.values[:, index],
            marks=self.marks[:, index],
            texts={at: self.texts[old] for at, old in enumerate(index) if old in self.texts},
            standards=None if self.standards is None else self.standards[:, index],
        )

    def take(self, rows: Sequence[int]) -> "Panel":
        """Return a panel with only these rows."""
        index = np.asarray(rows, dtype=np.int64)
        return replace(
            self,
            sample_ids=[self.sample_ids[row] for row in rows],
            values=self.values[index],
            marks=self.marks[index],
            texts={column: [cells[row] for row in rows] for column, cells in self.texts.items()},
            details={name: [cells[row] for row in rows] for name, cells in self.details.items()},
            standards=None if self.standards is None else self.standards[index],
        )
