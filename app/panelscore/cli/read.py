"""`panelscore read`: what was read, before any model is involved."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

from panelscore.cli import options
from panelscore.cli.output import warn
from panelscore.errors import listed

if TYPE_CHECKING:
    from panelscore.panels.panel import Panel

commands = typer.Typer()

_HEADER = ("sample_id", "role", "analyte", "value", "unit", "flag")


@commands.command()
def read(
    files: options.Files,
    quantity: options.Quantity = None,
    id_column: options.Id = None,
    sheet: options.Sheet = None,
    layout: options.Layout = None,
    decimal: options.Decimal = None,
) -> None:
    """Print what was read from the files, as CSV with a row for each value."""
    from panelscore.panels.choices import Choices
    from panelscore.panels.writing import to_csv

    choices = Choices(
        quantity=quantity, id_column=id_column, sheet=sheet, layout=layout, decimal=decimal
    )
    panel = options.read_paths(files, choices)
    analytes = [at for at in range(len(panel.columns)) if not _is_descriptive(panel, at)]
    sys.stdout.buffer.write(to_csv([_HEADER]).encode())
    for rows in _rows(panel, analytes):
        sys.stdout.buffer.write(to_csv(rows).encode())
    held = f", {panel.quantity}s" if panel.quantity else ""
    warn(f"Samples: {len(panel)}. Analytes: {len(analytes)}. Format: {panel.format}{held}.")
    shown = set(analytes)
    if others := [name for at, name in enumerate(panel.names) if at not in shown]:
        warn(f"Descriptive columns, not shown: {listed(others, 20)}.")
    for note in panel.notes:
        warn(note)


def _is_descriptive(panel: "Panel", column: int) -> bool:
    """Whether the layout says so, or the column holds words and no value."""
    from panelscore.panels.panel import Mark

    if panel.columns[column].is_descriptive:
        return True
    marks = set(panel.marks[:, column].tolist()) - {Mark.NOT_MEASURED}
    return marks == {Mark.TEXT} and not all(
        cell[0].isdigit() for cell in panel.text(column) if cell
    )


def _rows(panel: "Panel", analytes: list[int]) -> Iterator[list[tuple[object, ...]]]:
    """The rows of one sample after another."""
    from panelscore.panels.panel import Mark
    from panelscore.panels.roles import roles_of

    flags = {mark.value: mark.name.lower() for mark in Mark}
    flags |= {Mark.MEASURED: "", Mark.TEXT: "unreadable"}
    columns = [panel.columns[at] for at in analytes]
    for row, (sample_id, role) in enumerate(zip(panel.sample_ids, roles_of(panel), strict=True)):
        values, marks = panel.values[row, analytes].tolist(), panel.marks[row, analytes].tolist()
        yield [
            (sample_id, role.value, column.name, _number(value), column.unit, flags[mark])
            for column, value, mark in zip(columns, values, marks, strict=True)
        ]


def _number(value: float) -> str:
    return repr(value).removesuffix(".0").replace("nan", "")
