"""How long the monitoring page takes with many stored results.

python -m benchmarks.monitoring [--quick]

The latest results are scored by crc-eml and stored by the real write path, in a temporary SQLite
database. Those before them are copies of one submission's rows.
"""

import sys
import tempfile
import time
from contextlib import closing

import numpy as np
from sqlalchemy import text
from starlette.testclient import TestClient

from panelscore.accounts import sessions, users
from panelscore.audit.actor import SYSTEM, Role
from panelscore.monitoring import readings
from panelscore.monitoring.outcomes import add_outcomes
from panelscore.panels.cells import panel_from_cells
from panelscore.panels.panel import Column
from panelscore.registry.current import current
from panelscore.scoring.examples import simulate
from panelscore.serving import cookies
from panelscore.store.opening import open_database
from panelscore.store.settings import Settings
from panelscore.submissions.drafts import Intake
from panelscore.submissions.submit import submit_blocking
from panelscore.submissions.tables import results, submissions
from panelscore.web.app import create_app, prepare

MODEL = "crc-eml"
VIEWS = 7


def send(database, deployed, number, size):
    """One submission. From a plate's size up, every 24th injection is a pool."""
    manifest = deployed.model.manifest
    ids = [f"QC_pool_{row // 24}" if row % 24 == 23 else f"{number}-{row}" for row in range(size)]
    columns = [Column(analyte.name) for analyte in manifest.analytes]
    values = simulate(manifest, size, seed=number)
    values[23::24] = manifest.reference.median * (0.95 + values[23::24] % 0.1)
    panel = panel_from_cells(ids, columns, values.tolist())
    return submit_blocking(database, Intake(SYSTEM, deployed, panel))


def fill(database, first, copies):
    """Repeat one stored submission's rows, which is far quicker than scoring a million samples."""
    size = first.submission.samples
    numbers = f"WITH RECURSIVE n(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM n WHERE k < {copies})"
    changed = {
        submissions: {"id": "id + k", "first_result": f"first_result + k * {size}"},
        results: {
            "id": f"id + k * {size}",
            "submission_id": "submission_id + k",
            "sample_id": "'old-' || k || '-' || sample_id",
        },
    }
    with database.write() as connection:
        for table, new in changed.items():
            columns = ", ".join(new.get(each.name, f'"{each.name}"') for each in table.columns)
            rows = f"SELECT {columns} FROM n, {table.name} ORDER BY 1"
            connection.execute(text(f"INSERT INTO {table.name} {numbers} {rows}"))


def measure(total, size):
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data_dir=folder, database_url=None)
        with closing(open_database(settings)) as database:
            prepare(database)
            with database.write() as connection:
                deployed = current(connection, MODEL)
                user = users.add(connection, SYSTEM, "reader", Role.ADMIN)
                token = sessions.start(connection, user, "127.0.0.1")
            latest = 500 if size == 1 else min(60, 100_000 // size)
            fill(database, send(database, deployed, 0, size), total // size - latest - 1)
            sent = [send(database, deployed, number + 1, size) for number in range(latest)]
            known = [result.sample_id for each in sent for result in each.results][-2000:]
            with database.write() as connection:
                outcomes = {sample_id: at % 3 == 0 for at, sample_id in enumerate(known)}
                add_outcomes(connection, SYSTEM, deployed, outcomes)
        with TestClient(create_app(settings), cookies={cookies.SESSION: token}) as client:
            view(client)
            readings._kept.clear()
            return view(client), np.median([view(client) for _ in range(VIEWS)], axis=0)


def view(client):
    """Milliseconds on the clock, and of CPU."""
    start, cpu = time.perf_counter(), time.process_time()
    client.get(f"/monitoring/{MODEL}").raise_for_status()
    return 1000 * (time.perf_counter() - start), 1000 * (time.process_time() - cpu)


if __name__ == "__main__":
    total, sizes = (30_000, [96]) if "--quick" in sys.argv else (1_000_000, [1, 96, 10_000])
    print("| Results | A submission | First view, ms (CPU) | Later views, ms (CPU) |")
    print("|--:|--:|--:|--:|")
    for size in sizes:
        times = " | ".join(f"{wall:.0f} ({cpu:.0f})" for wall, cpu in measure(total, size))
        print(f"| {total:,} | {size:,} | {times} |", flush=True)
