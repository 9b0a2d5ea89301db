"""The Database class, through which everything is read and written.

Writes take turns, across threads and processes and on both databases. Whatever a transaction
numbers (audit events, a feed of changes) therefore becomes visible in order and without gaps.
"""

import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, exc

from panelscore.errors import Unavailable
from panelscore.panels.limits import let_others_run
from panelscore.store.disk_space import DiskSpace
from panelscore.store.engines import BEGIN, BUSY, LASTING_FAULTS, make_engine
from panelscore.store.group_commit import Grouper
from panelscore.store.settings import MOST_SAMPLES
from panelscore.store.write_ahead_log import WriteAheadLog

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Work = Callable[["Database", list[Item]], Sequence[Outcome]]

_FAULT_SECONDS = 60  # how long a failed write counts against readiness, unless one succeeds
_NEXT_TRANSACTION = "SELECT pg_snapshot_xmax(pg_current_snapshot())::xid::text"
_HAS_OLDER_READER = """
    SELECT count(*) > 0 FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend'
    AND pid <> pg_backend_pid() AND age(backend_xmin) > age(%s::text::xid)
"""


class Database:
    def __init__(self, url: URL, lock_wait: float = 15, most_samples: int = MOST_SAMPLES) -> None:
        self.url = url
        self.most_samples = most_samples  # in one submission, which is stored in one turn
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.reader = make_engine(url, lock_wait, writes=False)
        self._writer = make_engine(url, lock_wait, writes=True)
        self._reads = Grouper(self._load_each)
        self._groupers: dict[object, Grouper] = {}
        path, connect = Path(url.database or ""), partial(_connect, self._writer)
        self._log = WriteAheadLog(path, lock_wait, connect) if self.is_sqlite else None
        self._disk = DiskSpace(path) if self.is_sqlite else None
        self._turn = self._log.turn if self._log else connect
        self._fault: tuple[str, float] | None = None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Open a read-only snapshot. It neither waits for writers nor holds them up."""
        with _connect(self.reader) as connection:
            _begin(connection)
            yield connection

    @contextmanager
    def write(self, *, is_essential: bool = False) -> Iterator[Connection]:
        """Open a transaction that is on disk when the block ends. Other writers wait, so be brief.

        An essential write is a small one without which nobody could read, such as a sign-in. It is
        allowed even when the disk is nearly full.
        """
        if self._disk:
            self._disk.check(is_essential=is_essential)
        with self._turn() as connection:
            try:
                _begin(connection)
                yield connection
                connection.commit()
            except BaseException as error:
                if isinstance(error, Unavailable) and error.message in LASTING_FAULTS:
                    self._fault = error.message, time.monotonic() + _FAULT_SECONDS
                connection.rollback()  # after a failed commit, closing alone would keep the lock
                raise
        if not is_essential:
            self._fault = None
        let_others_run()  # those who waited for large work go before its checkpoint and its answer
        if self._log:
            self._log.after_commit()

    def check_writable(self) -> None:
        """Raise the error that a write would probably meet, without waiting for the write lock."""
        if self._disk:
            self._disk.check(is_essential=False)
        if (fault := self._fault) and time.monotonic() < fault[1]:
            raise Unavailable(fault[0])

    def reserve_space(self) -> None:
        """Set disk space aside for essential writes."""
        if self._disk:
            self._disk.reserve()

    async def run_grouped(self, work: Work[Item, Outcome], item: Item) -> Outcome:
        """Add `item` to a group for which `work(database, items)` is called once, on a thread.

        If that call fails, each item is tried alone, so `work` must do nothing after its one
        `write`.
        """
        if work not in self._groupers:
            self._groupers[work] = Grouper(partial(work, self), after=self._reads)
        return await self._groupers[work].submit(item)

    async def read_grouped(self, load: Callable[..., Outcome], *arguments: Hashable) -> Outcome:
        """Call `load(connection, *arguments)` in a snapshot that other waiting callers share.

        The read begins after this call, so it is never stale. Equal calls share one outcome, so
        callers must not change it. Every request waits here for its key, so `load` must be quick.
        """
        return await self._reads.submit((load, arguments))

    def erase_leftovers(self, patience: float = 2) -> bool:
        """Drop old versions of rows, from SQLite's files or PostgreSQL's tables.

        Returns False if a reader that began earlier, such as a backup, still keeps them after
        `patience` seconds.
        """
        if self._log:
            return self._log.erase(patience)
        with self.reader.connect() as connection:
            run = connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql
            moment, deadline = run(_NEXT_TRANSACTION).scalar_one(), time.monotonic() + patience
            while (is_kept := run(_HAS_OLDER_READER, (moment,)).scalar_one()) and (
                time.monotonic() < deadline
            ):
                time.sleep(0.05)
            # The planner's statistics quote sample values, ids among them.
            run("ANALYZE")
            # Not VACUUM FULL, which would stop the lab for as long as it takes to rewrite all.
            run("VACUUM")
        return not is_kept

    def close(self) -> None:
        while self._groupers:
            self._groupers.popitem()[1].close()
        self._reads.close()
        if self._log:
            self._log.close()
        self.reader.dispose()
        self._writer.dispose()

    def _load_each(self, calls: list[tuple[Callable[..., Any], Any]]) -> list[Any]:
        with self.read() as connection:
            outcomes = {(load, given): load(connection, *given) for load, given in set(calls)}
        return [outcomes[call] for call in calls]


def give_way() -> None:
    """Pause between two writes of a long task, so that other writers can take the lock."""
    time.sleep(0.003)


def _connect(engine: Engine) -> Connection:
    try:
        return engine.connect()
    except exc.TimeoutError:
        raise Unavailable(BUSY) from None


def _begin(connection: Connection) -> None:
    """Run a transaction's first statement, on a new connection if the server has restarted."""
    try:
        connection.exec_driver_sql(connection.info[BEGIN])
    except Exception:
        if not connection.invalidated:
            raise
        connection.rollback()
        connection.exec_driver_sql(connection.info[BEGIN])
