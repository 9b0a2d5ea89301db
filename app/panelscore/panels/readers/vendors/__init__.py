"""Exports of instruments and their software, recognised by content."""

from collections.abc import Callable

from panelscore.panels.readers.sheet import Request, Sheet
from panelscore.panels.readers.table import Table

# Each gives None for a sheet that is not its own.
READERS: tuple[Callable[[Sheet, Request], Table | None], ...] = ()
