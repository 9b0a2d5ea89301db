"""Tables for the terminal. Users' text is never read as markup or as an escape sequence."""

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def printable(text: object) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in str(text))


def number(value: float | None, digits: int = 3) -> str:
    return "–" if value is None else f"{value:.{digits}f}"


def p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else number(p)


def with_interval(value: float | None, interval: Sequence[float] | None, digits: int = 3) -> str:
    if value is None or interval is None:
        return number(value, digits)
    return f"{value:.{digits}f} ({interval[0]:.{digits}f}–{interval[1]:.{digits}f})"


def say(text: str) -> None:
    print(printable(text))


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The first column is text and the others are figures. With no rows, nothing is printed."""
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place, name in enumerate(header):
        drawn.add_column(
            Text(printable(name)), justify="right" if place else "left", overflow="fold"
        )
    for row in rows:
        drawn.add_row(*(Text(printable(cell)) for cell in row))
    if drawn.row_count:
        console = Console(width=None if sys.stdout.isatty() else 200)
        console.print(Text(f"\n{printable(title)}", style="bold"), drawn, sep="\n")
