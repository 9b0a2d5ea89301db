"""What a person decided about one input. It is stored with the submission."""

from typing import Literal

from panelscore.basics import Record
from panelscore.panels.panel import Role

Quantity = Literal["area", "concentration"]


class Choices(Record):
    id_column: str | None = None
    sheet: str | None = None
    layout: Literal["rows", "columns"] | None = None  # where a plain table has its samples
    decimal: Literal[".", ","] | None = None
    quantity: Quantity | None = None
    mapping: dict[str, str] = {}  # column -> analyte
    units: dict[str, str] = {}  # column or analyte -> unit; "*" stands for every other one
    confirmed: tuple[str, ...] = ()  # analytes whose unusual level someone has checked
    roles: dict[str, Role] = {}  # sample id -> role
    excluded: dict[str, str] = {}  # injection -> the reviewer's reason
    accepted: dict[str, str] = {}  # failed batch -> the reviewer's reason


NO_CHOICES = Choices()
