"""Queue requests by the memory that they will need, so that a process never runs out.

Small work starts at once. Medium and large work each have a queue, called a lane, in which one
request runs at a time. Running more would be no faster in Python, and would slow small requests.
"""

import asyncio
import ctypes
import gc
import sys
import threading
import time
from collections import deque
from collections.abc import Hashable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress

from panelscore.errors import TooLarge, Unavailable
from panelscore.panels.limits import MEGABYTE, admission

SMALL, MEDIUM, LARGEST = 16 * MEGABYTE, 128 * MEGABYTE, 1400 * MEGABYTE

_WAIT_SECONDS = 240  # less than the proxy's patience in docs/deploy.md
# Large work pauses now and then. A small request needs the interpreter many times, and could
# otherwise wait through a long step each time.
_STRETCH_SECONDS, _NAP_SECONDS = 0.03, 0.002
_BUSY = "The server is busy with other large work. Try again shortly."
# Ordinary requests need threads too, so only some may be kept waiting.
_waiting_threads = threading.Semaphore(16)


class _Lane:
    """A queue that both threads and event loops can wait in."""

    def __init__(self) -> None:
        self._line: deque[Future[None]] = deque()
        self._lock = threading.Lock()

    def join(self) -> Future[None]:
        """Join the queue, and return a future that completes on reaching the front."""
        ticket: Future[None] = Future()
        ticket.set_running_or_notify_cancel()  # so that only `leave` can take it out of the line
        with self._lock:
            self._line.append(ticket)
            if len(self._line) == 1:
                ticket.set_result(None)
        _tune_interpreter()
        return ticket

    def leave(self, ticket: Future[None]) -> None:
        with self._lock:
            self._line.remove(ticket)
            if self._line and not self._line[0].done():
                self._line[0].set_result(None)

    @property
    def is_busy(self) -> bool:
        return bool(self._line)


_MEDIUM_LANE, _LARGE_LANE = _Lane(), _Lane()
_USUAL_SWITCH_SECONDS = sys.getswitchinterval()
_tuning = threading.Lock()


def _tune_interpreter() -> None:
    """Keep large work from stopping other threads, for as long as there is any.

    A small request gives up the interpreter's lock some fifty times, and by default waits 5 ms to
    get it back each time. Collecting garbage keeps the lock while it visits the work's objects,
    so it is put off until the work has ended.
    """
    with _tuning:
        is_busy = _MEDIUM_LANE.is_busy or _LARGE_LANE.is_busy
        sys.setswitchinterval(0.0003 if is_busy else _USUAL_SWITCH_SECONDS)
        (gc.disable if is_busy else gc.enable)()


class Admission:
    """One request's expected memory cost, and its place in a lane."""

    def __init__(self) -> None:
        self._costs: dict[Hashable, int] = {}
        self._place: tuple[_Lane, Future[None]] | None = None
        self._rested_at = time.monotonic()

    async def expect(self, cost: int) -> None:
        """Wait in the lane before the work begins, without holding a thread or a connection."""
        if ticket := self._join(cost):
            await asyncio.wait([asyncio.wrap_future(ticket)], timeout=_WAIT_SECONDS)
            self._check(ticket)

    def admit(self, part: Hashable, cost: int) -> None:
        """Wait in the lane on this thread, for a cost that was discovered during the work."""
        if part is not None:
            self._costs[part] = max(cost, self._costs.get(part, 0))
            cost = sum(self._costs.values())
        if ticket := self._join(cost):
            if _waiting_threads.acquire(blocking=False):
                wait([ticket], _WAIT_SECONDS)
                _waiting_threads.release()
            self._check(ticket)
        if self._place and time.monotonic() > self._rested_at + _STRETCH_SECONDS:
            _rest()
            self._rested_at = time.monotonic()

    def leave(self) -> None:
        if place := self._place:
            self._place = None
            lane, ticket = place
            if ticket.done():
                with suppress(RuntimeError):  # no thread can be started, but the lane must be left
                    threading.Thread(target=_tidy_and_leave, args=place, daemon=True).start()
                    return
            lane.leave(ticket)
            _tune_interpreter()

    def _join(self, cost: int) -> Future[None] | None:
        """Move to the lane for this cost, and return the ticket if it must be waited for."""
        if cost > LARGEST:
            raise TooLarge(
                f"This would take about {cost // MEGABYTE:,} MB of the server's memory, and one "
                f"request may take {LARGEST // MEGABYTE:,} MB. Split it into smaller parts."
            )
        lane = _LARGE_LANE if cost > MEDIUM else _MEDIUM_LANE
        if cost <= SMALL or (self._place and self._place[0] in (lane, _LARGE_LANE)):
            return None
        ticket = lane.join()  # first, or leaving the medium lane would tidy up in mid-work
        self.leave()
        self._place = lane, ticket
        return None if ticket.done() else ticket

    def _check(self, ticket: Future[None]) -> None:
        if not ticket.done():
            self.leave()
            raise Unavailable(_BUSY)


def _rest() -> None:
    """Sleep for as long as the process's other threads are busy, but no longer than one stretch."""
    for _ in range(round(_STRETCH_SECONDS / _NAP_SECONDS)):
        used = time.process_time()
        time.sleep(_NAP_SECONDS)
        if time.process_time() - used < _NAP_SECONDS / 10:
            return


def _tidy_and_leave(lane: _Lane, ticket: Future[None]) -> None:
    """Return a job's memory to the system, which the GNU C library would keep for each thread.

    No other job may run meanwhile. It would wait for the library with the interpreter's lock in
    hand, and so stop every thread.
    """
    with ExitStack() as leaving:
        leaving.callback(_tune_interpreter)
        leaving.callback(lane.leave, ticket)
        if lane is _LARGE_LANE:
            leaving.callback(_MEDIUM_LANE.leave, medium := _MEDIUM_LANE.join())
            wait([medium])
        elif _LARGE_LANE.is_busy:
            return  # that work will tidy up for both
        _rest()
        gc.collect()
        _rest()
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)


@contextmanager
def admitting() -> Iterator[Admission]:
    """Queue this block by the costs that code in it declares, and leave the lane when it ends."""
    own = Admission()
    token = admission.set(own.admit)
    try:
        yield own
    finally:
        admission.reset(token)
        own.leave()
