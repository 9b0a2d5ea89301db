"""A backup is one SQLite file with every table, whichever database it came from.

Its SHA-256 follows it, since SQLite itself overlooks a changed byte or a slightly short file.
"""

import hashlib
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

from sqlalchemy import Connection, LargeBinary, MetaData, Table, func, select

from panelscore.errors import BadInput, Conflict, NotFound
from panelscore.store.database import Database
from panelscore.store.engines import scratch_engine
from panelscore.store.opening import known_revisions, upgrade

_CHECKSUM_BYTES = 32
# Where SQLite's header says whether the file has a write-ahead log, and the bytes for 'none'.
_LOG_MARK, _NO_LOG = 18, b"\x01\x01"


def check_destination(path: Path) -> None:
    if path.exists():
        raise Conflict(f"{path} already exists. Give the name of a new file.")
    if not path.parent.is_dir():
        raise NotFound(f"There is no folder {path.parent}.")


def write_backup(database: Database, tables: MetaData, path: Path) -> int:
    """Write a snapshot and return its number of rows. The file appears only once it is complete."""
    with _nameless_database(path.parent) as (scratch, opened):
        with _upgraded(opened) as target, database.read() as source:
            rows = sum(_copy(table, source, target) for table in tables.sorted_tables)
        prefix = f"{path.name}.unfinished-"
        with tempfile.NamedTemporaryFile(prefix=prefix, dir=path.parent, delete=False) as file:
            try:
                shutil.copyfileobj(scratch, file)
                file.write(_checksum(scratch))
                file.flush()
                os.fsync(file.fileno())
                check_destination(path)
                Path(file.name).rename(path)
            finally:
                Path(file.name).unlink(missing_ok=True)
    return rows


def restore_backup(target: Connection, tables: MetaData, path: Path) -> int:
    if any(target.execute(select(1).select_from(t).limit(1)).first() for t in tables.sorted_tables):
        raise Conflict(
            "This database is in use already, and restoring never overwrites anything. Point "
            "PANELSCORE_DATA_DIR at a new folder, or PANELSCORE_DATABASE_URL at a new database, "
            "and restore before the first start."
        )
    # An older backup is upgraded on the way, which must not change the file itself.
    with path.open("rb") as backup, _nameless_database(None) as (scratch, opened):
        shutil.copyfileobj(backup, scratch)
        end = scratch.seek(max(0, scratch.tell() - _CHECKSUM_BYTES))
        checksum = scratch.read()
        scratch.truncate(end)
        if _checksum(scratch) != checksum:
            raise BadInput(f"{path} is damaged, or is not a Panelscore backup.")
        scratch.seek(_LOG_MARK)
        scratch.write(_NO_LOG)
        scratch.flush()
        with _upgraded(opened) as source:
            return sum(_copy(table, source, target) for table in tables.sorted_tables)


@contextmanager
def _nameless_database(folder: Path | None) -> Iterator[tuple[IO[bytes], sqlite3.Connection]]:
    """Open a temporary SQLite file and unlink it, so that it is gone however the process ends."""
    descriptor, name = tempfile.mkstemp(dir=folder)
    with os.fdopen(descriptor, "r+b") as file:
        try:
            opened = sqlite3.connect(name, isolation_level=None)
        finally:
            Path(name).unlink()
        with closing(opened):
            yield file, opened


@contextmanager
def _upgraded(opened: sqlite3.Connection) -> Iterator[Connection]:
    with scratch_engine(opened).begin() as connection:
        # A journal would be a file with a name, and a failed copy is thrown away in any case.
        for setting in ("journal_mode=OFF", "synchronous=OFF", "foreign_keys=ON"):
            connection.exec_driver_sql(f"PRAGMA {setting}").close()
        connection.exec_driver_sql("BEGIN")
        upgrade(connection, known_revisions())
        yield connection


def _checksum(file: IO[bytes]) -> bytes:
    file.seek(0)
    checksum = hashlib.sha256()
    while part := file.read(2**20):
        checksum.update(part)
    return checksum.digest()


def _copy(table: Table, source: Connection, target: Connection) -> int:
    holds_files = any(isinstance(column.type, LargeBinary) for column in table.columns)
    # In key order, so that a row which refers to an earlier one in its own table finds it.
    query = table.select().order_by(*table.primary_key)
    result = source.execute(query.execution_options(yield_per=16 if holds_files else 2000))
    copied = 0
    for rows in result.mappings().partitions():
        target.execute(table.insert(), [dict(row) for row in rows])
        copied += len(rows)
    counter = table.autoincrement_column
    if counter is not None and target.dialect.name == "postgresql":
        sequence = func.pg_get_serial_sequence(table.name, counter.name)
        target.execute(select(func.setval(sequence, func.max(counter))))
    return copied
