"""Resolves the MODEL argument of a command, without ever creating a database."""

from contextlib import closing, suppress
from functools import cache
from pathlib import Path

from panelscore.errors import Conflict, NotFound, listed
from panelscore.registry.catalogue_files import catalogue_files, catalogue_model
from panelscore.resources import MODELS
from panelscore.scoring.bundles import bundle
from panelscore.scoring.bundles.bundle import Model
from panelscore.scoring.lab_settings import DEFAULT_SETTINGS, LabSettings


def resolve(model: str) -> tuple[Model, LabSettings]:
    """Find a model by path, else by the lab's NAME or NAME@VERSION, else among those shipped."""
    path = Path(model)
    is_bundle = path.suffix.lower() in (".zip", ".toml") or (path / bundle.MANIFEST_FILE).exists()
    if is_bundle or path.name != model:
        return read_path(path), DEFAULT_SETTINGS
    name, _, version = model.partition("@")
    folders = shipped_folders()
    try:
        found, own_names = _from_database(name, version or None)
    except Conflict:
        # A score of the catalogue that the lab has turned off still scores here.
        if name not in catalogue_files():
            raise
        found = None
        with suppress(NotFound):  # the lab may have only an earlier version
            found, own_names = _from_database(name, catalogue_model(name).manifest.version)
        if not found or found[0].sha256 != catalogue_model(name).sha256:
            raise
    if found:
        return found
    if name in folders and version in ("", shipped_model(folders[name]).manifest.version):
        return shipped_model(folders[name]), DEFAULT_SETTINGS
    if name in catalogue_files() and version in ("", catalogue_model(name).manifest.version):
        return catalogue_model(name), DEFAULT_SETTINGS
    if path.is_file():
        return read_path(path), DEFAULT_SETTINGS
    known = listed(sorted({*folders, *catalogue_files(), *own_names}), 30)
    raise NotFound(f"There is no model or bundle '{model}'. The models are {known}.")


def read_path(path: Path) -> Model:
    if str(path) in catalogue_files() and not path.exists():
        return catalogue_model(str(path))
    return bundle.load(path) if path.is_dir() else read_file(path.name, path.read_bytes())


def read_file(name: str, content: bytes) -> Model:
    """Read a zipped bundle, or a formula in TOML."""
    if name.lower().endswith(".toml"):
        from panelscore.scoring.bundles.formula_file import model_from_toml

        return model_from_toml(content, name)
    return bundle.from_zip(content)


def shipped_folders() -> dict[str, Path]:
    manifests = sorted(MODELS.glob(f"*/{bundle.MANIFEST_FILE}"))
    return {manifest.parent.name: manifest.parent for manifest in manifests}


shipped_model = cache(bundle.load)


def _from_database(
    name: str, version: str | None
) -> tuple[tuple[Model, LabSettings] | None, list[str]]:
    """Return the lab's model of that name if there is one, and the names of all its models."""
    from panelscore.store.settings import load_settings

    settings = load_settings()
    if settings.database_url is None and not settings.sqlite_path.is_file():
        return None, []

    from sqlalchemy import inspect

    from panelscore.registry import current, tables
    from panelscore.store.database import Database
    from panelscore.store.engines import database_url

    with closing(Database(database_url(settings))) as database, database.read() as connection:
        has_tables = inspect(connection).has_table(tables.versions.name)
        names = current.names(connection) if has_tables else []
        if name not in names:
            return None, names
        # Nothing is stored, so a candidate may be tried or validated before it is activated.
        found = current.deployed(connection, current.find(connection, name, version))
    return (found.model, found.settings), names
