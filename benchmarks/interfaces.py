"""Everyday tasks through the command line, REST and the browser, small and large.

python -m benchmarks.interfaces [--quick] [--cpu] [WORD...]

Words pick the tasks whose names hold them. `--cpu` gives one round's CPU time, of the server, the
commands and this process but not of Chromium, which other programs on the machine distort less.
"""

import itertools
import os
import random
import shutil
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

import orjson
import pandas as pd
import psutil
from playwright.sync_api import sync_playwright
from sklearn.ensemble import RandomForestClassifier

import panelscore
from benchmarks.faults import MODEL, lab
from panelscore.lims.watching.folder import WatchedFolder
from panelscore.lims.watching.watcher import Watcher
from panelscore.panels.csv_output import to_csv
from panelscore.resources import MODELS
from panelscore.scoring.bundles.bundle import load
from panelscore.scoring.bundles.examples import simulate
from tests.support.command import run
from tests.support.databases import open_from
from tests.support.exports import as_workbook
from tests.support.service import PASSWORD

SIZES = (1, 96) if "--quick" in sys.argv else (1, 96, 960, 9600)
LARGEST_PDF = LARGEST_STUDY = 960
IN_CPU = "--cpu" in sys.argv
WORDS = [word for word in sys.argv[1:] if not word.startswith("--")] or [""]
ROUNDS = 1 if IN_CPU else 3
MANIFEST = load(MODELS / MODEL).manifest
NAMES = [analyte.name for analyte in MANIFEST.analytes]
_serials = itertools.count()


def grid(size):
    """Samples that the server has not seen."""
    serial = next(_serials)
    rows = enumerate(simulate(MANIFEST, size, serial).tolist())
    return [["sample_id", *NAMES], *([f"S{serial}-{number}", *row] for number, row in rows)]


def as_json(table):
    samples = [
        {"id": row[0], "values": dict(zip(NAMES, row[1:], strict=True))} for row in table[1:]
    ]
    return orjson.dumps({"samples": samples})


def seconds(clock, warm_ups, act, prepare=lambda: None):
    """The median over the rounds, after any to warm up. Preparing is not timed."""
    times = []
    for _ in range(warm_ups + ROUNDS):
        prepared, start = prepare(), clock()
        act(prepared)
        times.append(clock() - start)
    return statistics.median(times[warm_ups:])


def cpu_clock(server):
    processes = psutil.Process(), psutil.Process(server.process.pid)
    return lambda: sum(sum(process.cpu_times()[:4]) for process in processes)


def command_line(size, file):
    if size == 1:
        yield "`panelscore --help`", lambda _: run("--help")
    for command in (("score", MODEL), ("read",), ("qc",)):
        yield f"`panelscore {command[0]}`", lambda path, command=command: run(*command, path), file


def rest(size, client):
    submit = f"/api/v1/models/{MODEL}/submissions"

    def post(body):
        headers = {"content-type": "application/json"}
        client.post(submit, content=body, headers=headers).raise_for_status()

    def upload(content):
        return client.post(submit, files={"file": ("plate", content)}).raise_for_status().json()

    yield "REST: submit JSON", post, lambda: as_json(grid(size))
    yield "REST: submit CSV", upload, lambda: to_csv(grid(size)).encode()
    yield "REST: submit xlsx", upload, lambda: as_workbook(Plate=grid(size))
    stored = f"/api/v1/submissions/{upload(to_csv(grid(size)).encode())['id']}"
    for task, path in {
        "fetch JSON": stored,
        "download xlsx": f"{stored}/downloads/results.xlsx",
        "download PDF": f"{stored}/report.pdf" if size <= LARGEST_PDF else None,
        "recompute": f"{stored}/recomputation",
    }.items():
        if path:
            yield f"REST: {task}", lambda _, path=path: client.get(path).raise_for_status()


def browser(page, file):
    def choose():
        page.goto(f"/?model={MODEL}")
        page.locator("[name=file]").set_input_files(file())

    def press(_):
        page.get_by_role("button", name="Score", exact=True).click()
        page.wait_for_url(lambda url: "/submissions/" in url or "/results/" in url)

    yield "Browser: upload to results", press, choose
    yield "Browser: reload the results", lambda _: page.reload()


def liver_panels(size):
    header = ["Age (years)", "AST (U/L)", "ALT (U/L)", "Platelets (10^9/L)"]
    serial = next(_serials)
    rows = (
        [f"L{serial}-{n}", f"P{serial}", 58, 20 + n % 50, 36, 150 + n % 99] for n in range(size)
    )
    return [["sample_id", "subject_id", *header], *rows]


def add_models(folder, environment):
    X = pd.DataFrame(simulate(MANIFEST, 234, 0), columns=NAMES)
    is_case = X.iloc[:, 0] > X.iloc[:, 0].median()
    forest = RandomForestClassifier(100, random_state=0).fit(X, is_case)
    panelscore.freeze(forest, X, name="forest").save(folder / "forest.zip")
    run("models", "add", folder / "forest.zip", env=environment)
    run("models", "activate", "forest", "1", "--reason", "A benchmark", env=environment)
    run("models", "turn-on", "fib4", env=environment)


def other_models(size, file, client, folder):
    for kind, name, bundle, table in (
        ("a published score", "fib4", "fib4", liver_panels),
        ("an imported forest", "forest", folder / "forest.zip", grid),
    ):

        def prepare(table=table):
            return file(table(size))

        def upload(path, name=name):
            files = {"file": ("plate", path.read_bytes())}
            client.post(f"/api/v1/models/{name}/submissions", files=files).raise_for_status()

        yield f"`score` with {kind}", lambda path, b=bundle: run("score", b, path), prepare
        yield f"REST: submit to {kind}", upload, prepare


def studies(size, file, folder):
    def measured(row, factor=1):
        return [value * factor * noise.gauss(1, 0.03) for value in row[1:]]

    def repeats():
        """Eight measurements of each material, on four days."""
        lines = ([rows[n // 8][0], n % 4, *measured(rows[n // 8])] for n in range(size))
        return file([["sample_id", "day", *NAMES], *lines])

    def pairs():
        after = [header, *([row[0], *measured(row, 1.2)] for row in rows)]
        return file([header, *rows]), file(after)

    def output(suffix):
        return folder / f"{next(_serials)}.{suffix}"

    def precision(path):
        run("precision", path, "--day", "day", "--model", MODEL, "--report", output("pdf"))

    def bridge(paths):
        run("bridge", MODEL, *paths, "--out", output("zip"), "--report", output("pdf"))

    if 1 < size <= LARGEST_STUDY:
        (header, *rows), noise = grid(size), random.Random(0)
        yield "`panelscore precision`, with its report", precision, repeats
        yield "`panelscore bridge`, with its report", bridge, pairs


def watching(size, database, folder):
    def drop():
        (own := folder / f"exports-{next(_serials)}").mkdir()
        (own / f"{own.name}.csv").write_text(to_csv(grid(size)))
        return Watcher(database, MODEL, WatchedFolder(own, 0), 2**27)

    yield "Watched folder: take a file", lambda watcher: watcher.look(threading.Event()), drop


def one_subject(size, client, page):
    """All the samples are one person's."""
    files = {"file": ("plate", to_csv(liver_panels(size)))}
    stored = client.post("/api/v1/models/fib4/submissions", files=files).raise_for_status().json()
    first = stored["results"][0]["id"]  # whose number its subject takes
    for task, path in {
        "One subject: their page": f"/subjects/{first}",
        "One subject: a physician's report": f"/api/v1/results/{first}/report.pdf",
        "One subject: a result's history as CSV": f"/api/v1/results/{first}/history.csv",
    }.items():
        yield task, lambda _, path=path: page.request.get(path, fail_on_status_code=True)


def main():
    table = {}
    os.environ["PANELSCORE_MAX_SAMPLES"] = str(2 * max(SIZES))  # as samples with subjects need
    with (
        lab("SQLite") as (environment, server, sender),
        server.client(sender.key) as client,
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as name,
        open_from(environment) as database,
    ):
        folder, clock = Path(name), cpu_clock(server) if IN_CPU else time.perf_counter
        add_models(folder, environment)
        account = ("timer", "--role", "admin", "--password-stdin")
        run("users", "add", *account, env=environment, input=PASSWORD)
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = chromium.new_page(base_url=server.url)
        page.goto("/")
        page.locator("[name=username]").fill("timer")
        page.locator("[name=password]").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        for size in SIZES:

            def file(rows=None, size=size):
                path = folder / f"plate-{next(_serials)}.csv"
                path.write_text(to_csv(rows or grid(size)))
                return path

            for task, *steps in itertools.chain(
                command_line(size, file),
                rest(size, client),
                browser(page, file),
                other_models(size, file, client, folder),
                studies(size, file, folder),
                watching(size, database, folder),
                one_subject(size, client, page),
            ):
                if any(word in task for word in WORDS):
                    took = seconds(clock, int(not (IN_CPU and task in table)), *steps)
                    table.setdefault(task, {})[size] = f"{1000 * took:,.0f}"
    print("| Milliseconds, by samples |", " | ".join(f"{size:,}" for size in SIZES), "|")
    print("|---|" + "--:|" * len(SIZES))
    for task, cells in table.items():
        print(f"| {task} |", " | ".join(cells.get(size, "") for size in SIZES), "|")


if __name__ == "__main__":
    main()
