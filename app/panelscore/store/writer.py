"""The one connection of a process that writes, and the turns that its threads take with it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import URL, Connection

from panelscore.errors import Unavailable
from panelscore.store.driver import begin, execute
from panelscore.store.engines import BUSY, make_engine

_POSTGRESQL_LOCK = f"SELECT pg_advisory_xact_lock({int.from_bytes(b'panelsco')})"
_PAGES_BETWEEN_CHECKPOINTS = 1000
_MOST_AT_ONCE_IN_A_ROW = 15


class WouldWait(Exception):
    """A transaction could not begin at once. Nothing was written."""


class Writer:
    def __init__(self, url: URL, lock_wait: float) -> None:
        self._engine = make_engine(url, lock_wait, writes=True)
        self._is_sqlite = url.get_backend_name() == "sqlite"
        self._lock_wait = lock_wait
        self._turn = threading.Lock()
        self._kept: Connection | None = None
        self._left_at_once = 0  # commits, until one has to see to the checkpoint

    @contextmanager
    def transaction(self, *, at_once: bool = False) -> Iterator[Connection]:
        """With `at_once` it waits for no lock, no network and no checkpoint: only for the disk."""
        with self._my_turn(at_once) as connection:
            try:
                begin(connection, "BEGIN IMMEDIATE" if self._is_sqlite else _POSTGRESQL_LOCK)
            except Unavailable:
                if at_once:
                    raise WouldWait from None
                raise
            before = _changed_rows(connection)
            yield connection
            connection.commit()
            if at_once:
                self._left_at_once -= 1
            elif _changed_rows(connection) != before:  # an empty commit makes no checkpoint
                self._left_at_once = _MOST_AT_ONCE_IN_A_ROW

    def empty_log(self) -> None:
        """Move all of SQLite's write-ahead log into the database file."""
        with self._my_turn(at_once=False) as connection:
            execute(connection, "PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        # A transaction under way ends first, and is not cut off.
        if self._turn.acquire(timeout=self._lock_wait):
            self._give_back()
            self._turn.release()
        self._engine.dispose()

    @contextmanager
    def _my_turn(self, at_once: bool) -> Iterator[Connection]:
        if at_once and not (self._left_at_once > 0 and self._kept):
            raise WouldWait
        if not self._turn.acquire(timeout=0 if at_once else self._lock_wait):
            raise WouldWait if at_once else Unavailable(BUSY)
        try:
            self._kept = self._kept or self._engine.connect()
            if self._is_sqlite and self._kept.info.get("at_once", False) != at_once:
                self._set_patience(self._kept, at_once)
            yield self._kept
        except BaseException:
            self._give_back()
            raise
        finally:
            self._turn.release()

    def _set_patience(self, connection: Connection, at_once: bool) -> None:
        wait, pages = (0, 0) if at_once else (self._lock_wait, _PAGES_BETWEEN_CHECKPOINTS)
        execute(connection, f"PRAGMA busy_timeout = {round(1000 * wait)}")
        execute(connection, f"PRAGMA wal_autocheckpoint = {pages}")
        connection.info["at_once"] = at_once

    def _give_back(self) -> None:
        connection, self._kept = self._kept, None
        if connection:
            with connection:
                connection.rollback()  # after a failed commit, closing alone would keep the lock


def _changed_rows(connection: Connection) -> int:
    """Only SQLite counts them, so PostgreSQL is never written at once."""
    return getattr(connection.connection.dbapi_connection, "total_changes", 0)
