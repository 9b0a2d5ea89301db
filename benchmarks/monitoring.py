"""How long the monitoring pages take with many stored results.

python -m benchmarks.monitoring [--quick] [--postgresql]

The latest results are scored by crc-eml and stored by the real write path, in a temporary database.
Those before them are copies of one submission's rows.
"""

import os
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import numpy as np
from sqlalchemy import text
from starlette.testclient import TestClient

from panelscore.accounts import sessions, users
from panelscore.audit.actor import SYSTEM, UserRole
from panelscore.http import cookies
from panelscore.monitoring import stored_values
from panelscore.monitoring.outcomes import add_outcomes
from panelscore.panels.cells import panel_from_cells
from panelscore.panels.panel import Column
from panelscore.registry.current import current
from panelscore.scoring.bundles.examples import simulate
from panelscore.store.opening import open_database
from panelscore.subjects.identifiers import BLOCK
from panelscore.subjects.tables import specimens, subjects
from panelscore.submissions.intake.drafts import Intake
from panelscore.submissions.service import submit
from panelscore.submissions.tables import results, submissions
from panelscore.web.app import create_served_app, prepare
from tests.support.databases import Postgres

MODEL = "crc-eml"
PAGES = {"All models": "/monitoring", "One model": f"/monitoring/{MODEL}"}
VIEWS = 7


def send(database, deployed, number, size):
    """One submission. From a plate's size up, every 24th injection is a pool."""
    manifest = deployed.model.manifest
    ids = [f"QC_pool_{row // 24}" if row % 24 == 23 else f"{number}-{row}" for row in range(size)]
    columns = [Column(analyte.name) for analyte in manifest.analytes]
    values = simulate(manifest, size, seed=number)
    values[23::24] = manifest.reference.median * (0.95 + values[23::24] % 0.1)
    named = {"subject_id": "P", "order_id": "O"}
    details = {
        name: ["" if "pool" in each else letter + each for each in ids]
        for name, letter in named.items()
    }
    panel = panel_from_cells(ids, columns, values.tolist(), details)
    return submit(database, Intake(SYSTEM, deployed, panel))


def fill(database, first, copies):
    """Repeat one stored submission's rows, which is far quicker than scoring a million samples."""
    size = first.submission.samples
    numbers = f"WITH RECURSIVE n(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM n WHERE k < {copies})"
    record = {"id": f"id + k * {size}", "block": f"(id + k * {size}) / {BLOCK}"}
    changed = {
        submissions: {"id": "id + k", "first_result": f"first_result + k * {size}"},
        results: {
            "id": f"id + k * {size}",
            "submission_id": "submission_id + k",
            **{name: f"{name} || '-' || k" for name in ("subject_id", "order_id")},
            "sample_id": "'old-' || k || '-' || sample_id",
            **{name: f"{name} + k * {size}" for name in ("subject_ref", "specimen_ref")},
        },
        specimens: record
        | {"identifier": "'old-' || k || '-' || identifier"}
        | {"subject_ref": f"subject_ref + k * {size}", "reversed": "reversed || k"},
        subjects: record
        | {"identifier": "identifier || '-' || k", "likeness": "likeness || 'x' || k"}
        | {"reversed": "k || '-' || reversed"},
    }
    with database.write() as connection:
        for table, new in changed.items():
            columns = ", ".join(new.get(each.name, f'"{each.name}"') for each in table.columns)
            rows = f"SELECT {columns} FROM n, {table.name} ORDER BY 1"
            connection.execute(text(f"INSERT INTO {table.name} {numbers} {rows}"))


@contextmanager
def signed_in(add_results):
    """An admin's client of a new lab, and what `add_results(database, deployed)` returned."""
    with ExitStack() as stack:
        os.environ["PANELSCORE_DATA_DIR"] = stack.enter_context(tempfile.TemporaryDirectory())
        os.environ.pop("PANELSCORE_DATABASE_URL", None)
        if "--postgresql" in sys.argv:
            os.environ["PANELSCORE_DATABASE_URL"] = stack.enter_context(closing(Postgres())).url
        with closing(open_database()) as database:
            token, added = new_lab(database, add_results)
        client = TestClient(create_served_app(), cookies={cookies.SESSION: token})
        yield stack.enter_context(client), added


def new_lab(database, add_results):
    prepare(database)
    with database.write() as connection:
        deployed = current(connection, MODEL)
        user = users.add(connection, SYSTEM, "reader", UserRole.ADMIN)
    added = add_results(database, deployed)
    if not database.is_sqlite:
        # Autovacuum would have done this long ago in a lab, and must not start during the timing.
        with database.reader.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            connection.exec_driver_sql("VACUUM ANALYZE")
    with database.write() as connection:
        return sessions.start(connection, user, "127.0.0.1"), added


def add_results(total, size, database, deployed):
    latest = 500 if size == 1 else min(60, 100_000 // size)
    database.most_samples = total  # as in a lab that has raised the limit
    fill(database, send(database, deployed, 0, size), total // size - latest - 1)
    sent = [send(database, deployed, number + 1, size) for number in range(latest)]
    known = [result.sample_id for each in sent for result in each.results][-2000:]
    with database.write() as connection:
        outcomes = {sample_id: at % 3 == 0 for at, sample_id in enumerate(known)}
        add_outcomes(connection, SYSTEM, deployed, outcomes)


def measure(total, size):
    with signed_in(partial(add_results, total, size)) as (client, _):
        for page, path in PAGES.items():
            view(client, path)
            stored_values._kept.clear()
            first = view(client, path)
            yield page, first, np.median([view(client, path) for _ in range(VIEWS)], axis=0)


def view(client, path):
    """Milliseconds on the clock, and of this process's CPU, which leaves out PostgreSQL's."""
    start, cpu = time.perf_counter(), time.process_time()
    client.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - start), 1000 * (time.process_time() - cpu)


if __name__ == "__main__":
    total, sizes = (30_000, [96]) if "--quick" in sys.argv else (1_000_000, [1, 96, 10_000])
    print("| Results | A submission | Page | First view, ms (CPU) | Later views, ms (CPU) |")
    print("|--:|--:|---|--:|--:|")
    for size in sizes:
        for page, *views in measure(total, size):
            times = " | ".join(f"{wall:.0f} ({cpu:.0f})" for wall, cpu in views)
            print(f"| {total:,} | {size:,} | {page} | {times} |", flush=True)
