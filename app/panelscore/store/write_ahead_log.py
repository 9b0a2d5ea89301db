"""Checkpoints, which copy SQLite's write-ahead log into the database file.

SQLite before 3.51.3 can lose committed writes if one connection checkpoints while another writes
(its "WAL-reset" bug). So its own checkpoints are switched off, and every write and checkpoint of
every Panelscore process locks the data folder. Checkpoints run on a thread, not in a request.
"""

import fcntl
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path

from sqlalchemy import Connection

from panelscore.errors import Unavailable
from panelscore.store.engines import BUSY, LOG_BYTES, UNWRITABLE
from panelscore.store.unused_space import UnusedSpace

_POLL_SECONDS = 0.001
_LONG_TURN_SECONDS, _GAP_SECONDS = 0.03, 0.004
_READERS_MILLISECONDS = 50  # how long a checkpoint keeps writers waiting for readers to finish
_PAUSE_SECONDS = 0.2
_PAGES_A_TURN = 500


class WriteAheadLog:
    def __init__(
        self,
        database: Path,
        lock_wait: float,
        connect: Callable[[], AbstractContextManager[Connection]],
    ) -> None:
        self._database = database = database.resolve()
        self._log, self._folder = Path(f"{database}-wal"), database.parent
        self._lock_wait, self._connect = lock_wait, connect
        self._closed = threading.Event()
        self._threads: dict[Callable[[], None], threading.Thread] = {}
        self._starting = threading.Lock()
        self._gap_until = 0.0

    @contextmanager
    def turn(self) -> Iterator[Connection]:
        """Yield the writer's connection, locking out other processes' writes and checkpoints."""
        deadline = time.monotonic() + self._lock_wait
        with self._connect() as connection:
            # Other processes poll for the lock. With no gap after a long turn, a write and the
            # checkpoint after it would pass the lock back and forth and keep them out.
            if (gap := self._gap_until - time.monotonic()) > 0:
                time.sleep(gap)
            began = time.monotonic()
            try:
                lock = os.open(self._folder, os.O_RDONLY)
            except OSError as error:
                raise Unavailable(UNWRITABLE) from error
            try:
                while not _try_to_lock(lock):
                    if time.monotonic() > deadline:
                        raise Unavailable(BUSY)
                    time.sleep(_POLL_SECONDS)
                    began = time.monotonic()
                yield connection
            finally:
                fcntl.flock(lock, fcntl.LOCK_UN)  # closing is not enough if a child has forked
                os.close(lock)
                if (ended := time.monotonic()) > began + _LONG_TURN_SECONDS:
                    self._gap_until = ended + _GAP_SECONDS

    def after_commit(self) -> None:
        """Start a checkpoint if the log is long. SQLite cuts the file back when it reuses it."""
        with suppress(OSError):
            if self._log.stat().st_size > LOG_BYTES:
                self._in_background(self._shorten)

    def erase(self, patience: float) -> bool:
        """Clear old versions of rows from the log and the file, in short turns.

        Returns False if readers keep the log from being emptied for `patience` seconds. Emptying
        it then goes on in the background, but the file is cleared only by another call.
        """
        try:
            return self._empty(patience) and self._clear_file(patience)
        except (OSError, Unavailable):
            return False

    def close(self) -> None:
        self._closed.set()
        for thread in list(self._threads.values()):
            thread.join()

    def _empty(self, patience: float, then: Callable[[], None] | None = None) -> bool:
        deadline = time.monotonic() + patience
        while not self._checkpoint("TRUNCATE", then):
            if time.monotonic() > deadline:
                self._in_background(self._erase_eventually)
                return False
            time.sleep(_PAUSE_SECONDS)
        return True

    def _clear_file(self, patience: float) -> bool:
        space = UnusedSpace(self._database)
        if not space.can_be_told:
            with self.turn() as connection:
                connection.exec_driver_sql("VACUUM")
            return self._empty(patience)
        # Twice, because a write in between can give a page the number of one that was passed.
        for _ in range(2):
            pages = space.pages_with_leftovers()
            while some := list(islice(pages, _PAGES_A_TURN)):
                if not self._empty(patience, partial(space.overwrite, some)):
                    return False
                space.sync()
                time.sleep(3 * _POLL_SECONDS)  # so that a waiting writer gets the next turn
        return True

    def _shorten(self) -> None:
        # Nothing can be copied while an old reader lasts, so do not try after every commit.
        if not self._checkpoint("PASSIVE"):
            self._closed.wait(_PAUSE_SECONDS)

    def _erase_eventually(self) -> None:
        while not self._closed.wait(1) and not self._checkpoint("TRUNCATE"):
            pass

    def _checkpoint(self, mode: str, then: Callable[[], None] | None = None) -> bool:
        """Run a checkpoint and return whether it copied the whole log. A failure loses nothing.

        `then` is called in the same turn, if the log is empty.
        """
        with suppress(Unavailable), self.turn() as connection:
            run = connection.exec_driver_sql
            run(f"PRAGMA busy_timeout = {_READERS_MILLISECONDS}").all()
            try:
                is_busy, pages, copied = run(f"PRAGMA wal_checkpoint({mode})").one()
            finally:
                run(f"PRAGMA busy_timeout = {round(self._lock_wait * 1000)}").all()
            is_copied = not is_busy and pages == copied
            return is_copied and (then is None or self._with_file_alone(connection, then))
        return False

    def _with_file_alone(self, connection: Connection, work: Callable[[], None]) -> bool:
        """Do work on the file itself, while no other program can change it."""
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        try:
            if self._log.stat().st_size:
                return False
            work()
            return True
        finally:
            connection.rollback()
            # A cached page would be written back as it was. Other connections drop theirs by
            # themselves, because the log has been started anew.
            connection.exec_driver_sql("PRAGMA shrink_memory")

    def _in_background(self, work: Callable[[], None]) -> None:
        with self._starting:
            running = self._threads.get(work)
            if not (self._closed.is_set() or (running and running.is_alive())):
                thread = threading.Thread(target=work, name="checkpoint", daemon=True)
                thread.start()
                self._threads[work] = thread


def _try_to_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
