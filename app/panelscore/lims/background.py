"""What the worker runs for this feature."""

import threading

from sqlalchemy import select

from panelscore.lims.tables import targets as table
from panelscore.store.database import Database

_POLL_SECONDS = 0.5


def deliver_forever(database: Database, stop: threading.Event) -> None:
    """Each target with something due gets a thread, so that a slow one holds up only itself."""
    while not _has_targets(database):
        if stop.wait(_POLL_SECONDS):
            return
    # Not before, as these bring in all of scoring, which a worker with no targets can do without.
    from panelscore.lims.delivery import lanes, targets

    running: dict[int, threading.Thread] = {}
    while not stop.is_set():
        with database.read() as connection:
            due = [t.id for t in targets.every(connection) if lanes.due_job(connection, t)]
        running = {key: thread for key, thread in running.items() if thread.is_alive()}
        for key in set(due) - running.keys():
            lane = threading.Thread(
                target=lanes.work_through, args=(database, key, stop), daemon=True
            )
            running[key] = lane
            lane.start()
        stop.wait(_POLL_SECONDS)
    for thread in running.values():
        thread.join()


def _has_targets(database: Database) -> bool:
    with database.read() as connection:
        return connection.scalar(select(table.c.id).limit(1)) is not None


loops = [deliver_forever]
