"""Open the configured database, and bring its tables up to date."""

import atexit

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from panelscore import __version__
from panelscore.errors import Conflict, Unavailable
from panelscore.resources import MIGRATIONS
from panelscore.store.database import Database
from panelscore.store.engines import database_url
from panelscore.store.settings import Settings, load_settings


def open_database(settings: Settings | None = None, *, create: bool = True) -> Database:
    """Open and upgrade the database. Without `create`, a missing one is refused."""
    settings = settings or load_settings()
    url = database_url(settings, create=create)
    database = Database(url, settings.lock_wait_seconds, settings.max_samples)
    atexit.register(database.close)
    try:
        migrate(database)
    except Unavailable as refusal:
        # Whoever starts the program needs the details that callers over HTTP are not given.
        cause = str(refusal.__cause__ or "").partition("\n")[0]
        raise Unavailable(f"{refusal.message}\n{database.url.database}: {cause}") from None
    return database


def migrate(database: Database) -> None:
    """Upgrade the tables. The write lock lets only one of several starting processes do it."""
    known = known_revisions()  # which takes too long for a running server's writers to wait
    with database.write(is_essential=True) as connection:
        upgrade(connection, known)


def known_revisions() -> list[str]:
    """Return this release's schema revisions, newest first."""
    return [script.revision for script in ScriptDirectory(str(MIGRATIONS)).walk_revisions()]


def upgrade(connection: Connection, known: list[str]) -> None:
    found = MigrationContext.configure(connection).get_current_revision()
    if found is not None and found not in known:
        raise Conflict(
            f"This database (schema {found}) was written by a newer Panelscore than this one "
            f"({__version__}, schema {known[0]}). Upgrade Panelscore to use it."
        )
    if found != known[0]:
        command.upgrade(alembic_config(connection), "head")


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config
