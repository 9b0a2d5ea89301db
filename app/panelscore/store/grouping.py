"""Serve many waiting coroutines with one call."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter
from typing import Any

from panelscore.errors import Unavailable

Work = Callable[[list[Any]], Sequence[Any]]

_LARGEST_GROUP = 256
_ENOUGH = 32
_TURNS_TO_ARRIVE = 3  # of the event loop, from a request's first byte to its item
_BRIEF_SECONDS = 0.005
_MOST_ATTEMPTS_IN_A_ROW = 15


class Grouper:
    """Items that arrive while `work` runs form its next group, so nobody waits for a timer.

    `work` returns one outcome an item. If it fails, each item is tried alone, and an item's error
    is raised to its sender.

    It runs on a thread, and handing over costs as much as a small commit. So while groups are
    brief, `attempt` is first tried on the event loop. That fails rather than wait, and leaves any
    slow upkeep to `work`, which therefore still gets some of the groups.
    """

    def __init__(self, work: Work, attempt: Work | None = None) -> None:
        self._work = work
        self._attempt = attempt
        self._attempts_left = 0
        self._waiting: list[tuple[Any, asyncio.Future[Any]]] = []
        self._task: asyncio.Task[None] | None = None
        # A thread of its own, so that slow pages in the shared pool cannot hold up a commit.
        self._thread = ThreadPoolExecutor(1)

    def submit(self, item: Any) -> asyncio.Future[Any]:
        loop = asyncio.get_running_loop()
        future = loop.create_future()
        self._waiting.append((item, future))
        if self._task is None:
            self._task = loop.create_task(self._drain())
        return future

    def close(self) -> None:
        self._thread.shutdown()

    async def _drain(self) -> None:
        try:
            while self._waiting:
                await self._gather()
                group = self._waiting[:_LARGEST_GROUP]
                del self._waiting[:_LARGEST_GROUP]
                outcomes = await self._run([item for item, _ in group])
                for (_, future), outcome in zip(group, outcomes, strict=True):
                    _settle(future, outcome)
        finally:
            self._task = None

    async def _gather(self) -> None:
        """When several are sending, let the requests that are already here join."""
        seen = 1
        while seen < len(self._waiting) < _ENOUGH:
            seen = len(self._waiting)
            for _ in range(_TURNS_TO_ARRIVE):
                await asyncio.sleep(0)

    async def _run(self, items: list[Any]) -> Sequence[Any]:
        started = perf_counter()
        try:
            outcomes = self._attempted(items)
            if outcomes is None:
                loop = asyncio.get_running_loop()
                outcomes = await loop.run_in_executor(self._thread, self._isolated, items)
                self._attempts_left = _MOST_ATTEMPTS_IN_A_ROW
            else:
                self._attempts_left -= 1
        except Exception as error:
            outcomes = [error] * len(items)
        if perf_counter() - started > _BRIEF_SECONDS:
            self._attempts_left = 0
        return outcomes

    def _attempted(self, items: list[Any]) -> Sequence[Any] | None:
        try:
            return self._attempt(items) if self._attempt and self._attempts_left else None
        except Unavailable:
            raise
        except Exception:
            return None

    def _isolated(self, items: list[Any]) -> Sequence[Any]:
        try:
            return self._work(items)
        except Exception as error:
            # A lost connection may have committed after all, so that is never tried again.
            if len(items) == 1 or isinstance(error, Unavailable):
                return [error] * len(items)
        return [self._isolated([item])[0] for item in items]


def _settle(future: asyncio.Future[Any], outcome: Any) -> None:
    if future.cancelled():
        return
    if isinstance(outcome, Exception):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)
