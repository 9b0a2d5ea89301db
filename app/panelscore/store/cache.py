"""Answers kept in memory until any process next commits a `Database.write`."""

import asyncio
import sqlite3
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, TypeVar

from sqlalchemy import Connection, select

from panelscore.store.database import Database
from panelscore.store.tables import generation

Answer = TypeVar("Answer")

_MOST_ANSWERS = 10_000
_GENERATION = select(generation.c.number)
_GENERATION_SQL = str(_GENERATION)


class Memory:
    """What has been looked up since one commit."""

    def __init__(self, database: Database, number: int | None) -> None:
        self.number = number
        self._database = database
        self._answers: dict[Hashable, Any] = {}

    async def get(self, load: Callable[..., Answer], *arguments: Hashable) -> Answer:
        key = (load, arguments)
        with suppress(KeyError):
            return self._answers[key]
        answer = await asyncio.to_thread(self._load, load, arguments)
        if len(self._answers) >= _MOST_ANSWERS:
            self._answers.clear()
        self._answers[key] = answer
        return answer

    def _load(self, load: Callable[..., Answer], arguments: tuple[Hashable, ...]) -> Answer:
        with self._database.read() as connection:
            return load(connection, *arguments)


class Cache:
    """Asks the database one cheap question a request: has anything been committed since?"""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._memory = Memory(database, None)
        self._direct = None
        if database.is_sqlite:
            path = str(database.url.database)
            self._direct = sqlite3.connect(path, timeout=0, check_same_thread=False)

    async def current(self) -> Memory:
        number = self._ask_directly() or await self._database.read_grouped(_generation, None)
        if number != self._memory.number:
            self._memory = Memory(self._database, number)
        return self._memory

    def close(self) -> None:
        if self._direct:
            self._direct.close()

    def _ask_directly(self) -> int | None:
        """SQLite answers in microseconds, sooner than a thread could be woken."""
        if self._direct:
            with suppress(sqlite3.Error, IndexError):
                return self._direct.execute(_GENERATION_SQL).fetchall()[0][0]
        return None


def _generation(connection: Connection, _: None) -> int:
    return connection.scalar(_GENERATION) or 0
