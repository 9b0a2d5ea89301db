"""The one way to read and write.

Writes take turns, across threads and processes and on both databases. Whatever a transaction
numbers (audit events, a feed of changes) therefore becomes visible in order and without gaps.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, exc

from panelscore.errors import Unavailable
from panelscore.store.engines import BUSY, make_engine
from panelscore.store.grouping import Grouper
from panelscore.store.tables import generation

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
StoreMany = Callable[[Connection, list[Item]], Sequence[Outcome]]

_WRITE_LOCK = int.from_bytes(b"panelsco")
_NEXT_GENERATION = generation.update().values(number=generation.c.number + 1)


class Database:
    def __init__(self, url: URL, lock_wait: float = 15) -> None:
        self.url = url
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.reader = make_engine(url, lock_wait, writes=False)
        self._writer = make_engine(url, lock_wait, writes=True)
        self._lock_wait = lock_wait
        self._turn = threading.Lock()
        self._groupers: dict[object, Grouper] = {}

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A read-only view of one moment. It neither waits for writers nor holds them up."""
        with _begin(self.reader, "BEGIN" if self.is_sqlite else "SELECT 1") as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, on disk when the block ends. All other writers wait, so be brief."""
        with self.transaction() as connection:
            yield connection
            if not connection.execute(_NEXT_GENERATION).rowcount:
                connection.execute(generation.insert().values(number=1))

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """As `write`, but leaves caches alone: only for rows that no process caches."""
        lock = (
            "BEGIN IMMEDIATE" if self.is_sqlite else f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
        )
        with self._my_turn(), _begin(self._writer, lock) as connection:
            yield connection
            connection.commit()

    async def write_grouped(self, store_many: StoreMany[Item, Outcome], item: Item) -> Outcome:
        """Store an item in one `transaction` with all others that wait for the same function.

        If the group fails, each item is tried alone, so `store_many` must change only the database.
        """
        if store_many not in self._groupers:
            self._groupers[store_many] = Grouper(partial(self._store_group, store_many))
        return await self._groupers[store_many].submit(item)

    def erase_leftovers(self) -> None:
        """Drop old versions of rows, from SQLite's write-ahead log or PostgreSQL's tables."""
        if self.is_sqlite:
            with self._my_turn(), self._writer.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
        else:
            # Not VACUUM FULL, which would stop the lab for as long as it takes to rewrite all.
            with self.reader.connect() as connection:
                connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql("VACUUM")

    def close(self) -> None:
        while self._groupers:
            self._groupers.popitem()[1].close()
        self.reader.dispose()
        self._writer.dispose()

    @contextmanager
    def _my_turn(self) -> Iterator[None]:
        if not self._turn.acquire(timeout=self._lock_wait):
            raise Unavailable(BUSY)
        try:
            yield
        finally:
            self._turn.release()

    def _store_group(self, store_many: StoreMany[Any, Any], items: list[Any]) -> Sequence[Any]:
        try:
            with self.transaction() as connection:
                return [row for row, _ in zip(store_many(connection, items), items, strict=True)]
        except Exception as error:
            # A lost connection may have committed after all, so that is never tried again.
            if len(items) == 1 or isinstance(error, Unavailable):
                return [error] * len(items)
        return [self._store_group(store_many, [item])[0] for item in items]


def _begin(engine: Engine, statement: str, *, retry: bool = True) -> Connection:
    """A connection that has run its first statement, replaced if the server has since restarted."""
    try:
        connection = engine.connect()
    except exc.TimeoutError:
        raise Unavailable(BUSY) from None
    try:
        connection.exec_driver_sql(statement).close()
    except BaseException:
        stale = connection.invalidated
        connection.close()
        if stale and retry:
            return _begin(engine, statement, retry=False)
        raise
    return connection
