"""The features that make up the product.

Each has `tables.py`, and a `routes.py` that may define:

- `routers`, a list of APIRouter;
- `on_start`, functions of a connection that run in one transaction when a process starts;
- `audit_checks`, functions of a connection that yield the faults that they find in their rows;
- `error_formats`, pairs of a path prefix and a function from a Problem to its Response.
"""

from importlib import import_module
from typing import Any

from sqlalchemy import MetaData

from panelscore.store.schema import metadata

FEATURES = ("submissions", "registry", "monitoring", "lims", "studies", "accounts", "audit")


def gathered(name: str) -> list[Any]:
    modules = [import_module(f"panelscore.{feature}.routes") for feature in FEATURES]
    return [item for module in modules for item in getattr(module, name, ())]


def all_tables() -> MetaData:
    for feature in ("store", *FEATURES):
        import_module(f"panelscore.{feature}.tables")
    return metadata
