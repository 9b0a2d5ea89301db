"""Options that every command which reads panels shares."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from panelscore.errors import BadInput

if TYPE_CHECKING:
    from panelscore.panels.choices import Choices
    from panelscore.panels.panel import Panel

Files = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="Tables or instrument exports.")
]
ModelName = Annotated[
    str, typer.Argument(metavar="MODEL", help="A model's name or a bundle's path.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Id = Annotated[str | None, typer.Option("--id", metavar="COL", help="The column of sample ids.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The workbook's sheet to read.")]
Layout = Annotated[
    Literal["rows", "columns"] | None, typer.Option(help="Where the samples are, if ambiguous.")
]
Decimal = Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark, if ambiguous.")]
Quantity = Annotated[
    Literal["area", "concentration"] | None, typer.Option(help="Which, where a file holds both.")
]
Map = Annotated[
    list[str] | None,
    typer.Option(
        "--map", metavar="COLUMN=ANALYTE", help="Read a column as an analyte. Repeatable."
    ),
]
Units = Annotated[
    list[str] | None,
    typer.Option(metavar="[ANALYTE=]UNIT", help="The unit of all values, or of one. Repeatable."),
]
Confirm = Annotated[
    list[str] | None,
    typer.Option(metavar="ANALYTE", help="You have checked this analyte's unit. Repeatable."),
]


def pairs(
    entries: Sequence[str] | None, option: str, bare_key: str | None = None
) -> dict[str, str]:
    """Repeated NAME=VALUE options as a mapping. A lone VALUE goes under `bare_key`, if allowed."""
    found = {}
    for entry in entries or ():
        name, equals, value = entry.rpartition("=")
        if not equals and bare_key is None:
            raise BadInput(f"{option} takes NAME=VALUE, not '{entry}'.")
        found[name.strip() if equals else str(bare_key)] = value.strip()
    return found


def contents(paths: Sequence[Path]) -> list[tuple[str, bytes]]:
    return [(path.name, path.read_bytes()) for path in paths]


def read_paths(paths: Sequence[Path], choices: "Choices") -> "Panel":
    from panelscore.panels.readers import read_files

    return read_files(contents(paths), choices)
