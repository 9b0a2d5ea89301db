"""List the catalogue's scores, and turn one on. The caller commits."""

from typing import Literal

from sqlalchemy import Connection

from panelscore.audit.actor import Actor
from panelscore.basics import Record
from panelscore.errors import Conflict
from panelscore.registry import lifecycle
from panelscore.registry.catalogue_files import catalogue_files, catalogue_model
from panelscore.registry.current import versions_of

USUAL_REASON = "Turned on from the catalogue"


class CatalogueScore(Record):
    name: str
    version: str
    title: str
    intended_use: str
    source: str
    analytes: list[str]
    calls: tuple[str, ...]
    state: Literal["on", "off", "other_version"]  # the last: another version of the name is active


class Catalogue(Record):
    scores: list[CatalogueScore]


def listing(connection: Connection) -> Catalogue:
    return Catalogue(scores=[entry(connection, name) for name in catalogue_files()])


def entry(connection: Connection, name: str) -> CatalogueScore:
    model = catalogue_model(name)
    manifest, card = model.manifest, model.manifest.card
    active = next((row for row in versions_of(connection, name) if row.active), None)
    return CatalogueScore(
        name=name,
        version=manifest.version,
        title=card.title,
        intended_use=card.intended_use,
        source=card.credit,
        analytes=[analyte.name for analyte in manifest.analytes],
        calls=manifest.decision.calls,
        state="off" if not active else "on" if active.sha256 == model.sha256 else "other_version",
    )


def turn_on(connection: Connection, actor: Actor, name: str, reason: str = "") -> CatalogueScore:
    """Store a published score and activate it. It never replaces an active version."""
    model, reason = catalogue_model(name), reason.strip() or USUAL_REASON
    if entry(connection, name).state == "other_version":
        raise Conflict(
            f"Another version of '{name}' is active. Add the catalogue's, as "
            f"`panelscore models add {name}` does, then compare and activate it.",
            code="other_version_active",
        )
    lifecycle.add(connection, actor, model, reason)
    lifecycle.activate(connection, actor, name, model.manifest.version, reason)
    return entry(connection, name)
