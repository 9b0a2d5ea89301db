"""How much one input may hold, and how much memory it will take.

Each limit is well above what a lab brings. A reader declares its memory cost before it does the
work, so that a server can queue or refuse it. Outside a server, declaring has no effect.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar

from panelscore.errors import TooLarge

MEGABYTE = 2**20
MAX_FILE_BYTES = 1024 * MEGABYTE
MAX_JSON_BYTES = 256 * MEGABYTE
MAX_JSON_VALUES = 30_000_000
MAX_JSON_CONTAINERS = 2_000_000
MAX_UNZIPPED_BYTES = 512 * MEGABYTE
MAX_ROWS = 12_000_000  # a long table has a row for each value
MAX_COLUMNS = 200_000
MAX_CELLS = 150_000_000
MAX_WORKBOOK_CELLS = 20_000_000

# Bytes of memory at the peak of a submission, from `python -m benchmarks.large_work`.
TEXT_BYTE_COST, ROW_COST, CELL_COST = 4, 600, 20
JSON_BYTE_COST, JSON_VALUE_COST, JSON_CONTAINER_COST = 5, 100, 300
XML_BYTE_COST, XLS_BYTE_COST, WORKBOOK_CELL_COST = 6, 20, 100
MESSAGE_BYTE_COST, SEGMENT_COST = 6, 600
SAMPLE_COST = 2500

_FREED_AT_ONCE = 5000

Item = TypeVar("Item")

admission: ContextVar[Callable[[Hashable, int], None] | None] = ContextVar("admit", default=None)


class TooManySamples(TooLarge):
    pass


def admit(part: Hashable, cost: int) -> None:
    """Declare the memory that a part of this request needs, and wait if the server is busy.

    Different parts add up, and each counts only once. If `part` is None, the cost is the least that
    the whole request takes.
    """
    if admit_cost := admission.get():
        admit_cost(part, cost)


def let_others_run() -> None:
    """Let a server's other threads run. Call this between long steps of compiled code."""
    admit(None, 0)


def in_steps(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    """Yield a long sequence in slices, and let a server's other threads run between them."""
    for start in range(0, len(items), size):
        if start:
            let_others_run()
        yield items[start : start + size]


def text_in_steps(text: str, mark: str) -> Iterator[str]:
    """Yield a text about a megabyte at a time. Each part but the last ends with `mark`."""
    start = 0
    while end := text.find(mark, start + MEGABYTE) + 1:
        let_others_run()
        yield text[start:end]
        start = end
    yield text[start:]


def free_in_steps(items: list[Any]) -> None:
    """Empty a long list. Freeing all its objects at once would keep other threads waiting."""
    while items:
        del items[-_FREED_AT_ONCE:]
        let_others_run()


def check_bytes(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise TooLarge(
            f"{what} is {size / MEGABYTE:,.0f} MB, and the limit is {limit // MEGABYTE:,} MB. "
            "Split it."
        )


def check_json(body: bytes) -> None:
    """Refuse oversized JSON before parsing it, which can turn two bytes into a hundred."""
    check_bytes(len(body), MAX_JSON_BYTES, "The JSON")
    if len(body) <= MEGABYTE:
        return
    containers, values = body.count(b"[") + body.count(b"{"), body.count(b",")
    for count, limit, what in (
        (containers, MAX_JSON_CONTAINERS, "lists and objects"),
        (values, MAX_JSON_VALUES, "values"),
    ):
        if count > limit:
            raise TooLarge(f"The JSON holds more than the limit of {limit:,} {what}. Split it.")
    cost = len(body) * JSON_BYTE_COST + values * JSON_VALUE_COST + containers * JSON_CONTAINER_COST
    admit(id(body), cost)


def check_samples(count: int, most: int | None) -> None:
    if most is not None and count > most:
        raise TooManySamples(
            f"These are {count:,} samples, and a submission holds at most {most:,}. Split them."
        )
    if most is not None:
        admit("samples", count * SAMPLE_COST)


def check_specimens(count: int, most_samples: int) -> None:
    """Refuse a message of too many specimens. Each has a patient, and so counts as two samples."""
    if count > most_samples // 2:
        raise TooLarge(
            f"These are {count:,} specimens, and a message holds at most {most_samples // 2:,}. "
            "Split it."
        )


def check_shape(rows: int, columns: int, max_cells: int = MAX_CELLS) -> None:
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, max_cells, "cells"),
    ):
        if count > limit:
            raise TooLarge(
                f"The table spans {rows:,} rows and {columns:,} columns, and the limit is "
                f"{limit:,} {what}. Split it, or delete stray cells."
            )
    admit(None, rows * columns * CELL_COST)
