"""The largest work that a server takes, and some that it refuses, with its memory capped at 6 GB.

python -m benchmarks.large_work [--postgresql] [WORD...]      (Linux only)

Words pick the cases whose names hold them. Memory is the most that the server and its children
held together. Meanwhile another caller submits one sample again and again. Its longest wait is
also given as the CPU time that the server spent meanwhile, which other programs distort less.
The lab keeps patients' names and has a delta check, since both make storing slower.
"""

import io
import itertools
import random
import re
import resource
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import orjson
import psutil

from benchmarks.faults import MODEL, lab
from benchmarks.interfaces import NAMES, grid
from benchmarks.messages import as_samples
from panelscore.audit.actor import command_line
from panelscore.panels.limits import MEGABYTE
from panelscore.store.settings import MOST_SAMPLES
from panelscore.subjects import settings
from tests.lims import messages
from tests.support.command import run
from tests.support.databases import open_from
from tests.support.exports import as_workbook

SUBMIT = f"/api/v1/models/{MODEL}/submissions"
MOST, MOST_NAMED = MOST_SAMPLES, MOST_SAMPLES // 2
REASON = {"reason": "A benchmark"}
MOST_WORK = settings.SubjectSettings(keeps_demographics=True, delta_limits={MODEL: 0.1})
RUNS = itertools.count()  # so that no case sends another's sample ids again
PLATE = [[sample_id, *(round(value) for value in row)] for sample_id, *row in grid(96)[1:]]


def ids(count):
    number = next(RUNS)
    return [f"R{number}-{n}" for n in range(count)]


def rows(count):
    return ([sample_id, *PLATE[n % 96][1:]] for n, sample_id in enumerate(ids(count)))


def upload(content):
    return lambda client: client.post(SUBMIT, files={"file": ("run", content)})


def post(path, content):
    return lambda client: client.post(path, content=content)


def wide(count, digits=""):
    """Every such table names the same subjects, whose numbers are in no order."""
    values = [",".join(f"{value}{digits}" for value in row[1:]) for row in PLATE]
    header = ",".join(["sample_id,subject_id,order_id,batch_id", *(f'"{n}"' for n in NAMES)])
    subjects = [1, *random.Random(0).sample(range(2, 10**8), count - 1)]
    lines = (
        f"{own},MRN{subjects[n]},O{own},B{own.partition('-')[0]},{values[n % 96]}"
        for n, own in enumerate(ids(count))
    )
    return "\n".join([header, *lines, ""]).encode()


def unnamed(count, width=0):
    names = [f"feature {n}" for n in range(width)]
    header = ",".join(["sample_id", *(f'"{name}"' for name in NAMES), *names])
    rest = ",123456.789" * width
    lines = (",".join(map(str, row)) + rest for row in rows(count))
    return "\r\n".join([header, *lines, ""]).encode()


def long(count):
    lines = (
        f"{row[0]}\t{name}\t{value}\n"
        for row in rows(count)
        for name, value in zip(NAMES, row[1:], strict=True)
    )
    return ("sample_id\tanalyte\tvalue\n" + "".join(lines)).encode()


def as_json(count):
    samples = [
        {"id": row[0], "values": dict(zip(NAMES, row[1:], strict=True))} for row in rows(count)
    ]
    return orjson.dumps({"samples": samples})


def as_fhir(count):
    return orjson.dumps(messages.bundle(*as_samples([None, *rows(count)])))


def workbook(count, id_columns=("sample_id",)):
    """A sheet of one row's XML, repeated, since a library would take minutes to write it."""
    changed = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(as_workbook(Run=[[*id_columns, *NAMES]]))) as source,
        zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        cells = "".join(f"<c><v>{value}</v></c>" for value in PLATE[0][1:])
        labels = (f'<c t="inlineStr"><is><t>{own}</t></is></c>' for own in ids(count))
        body = "".join(f"<row>{label * len(id_columns)}{cells}</row>" for label in labels)
        for name in source.namelist():
            end = b"</sheetData>"
            target.writestr(name, source.read(name).replace(end, body.encode() + end))
    return changed.getvalue()


def hl7(count):
    one = messages.oru(*as_samples([None, ["@@", *PLATE[0][1:]]]), control_id=f"M{next(RUNS)}")
    start, _, rest = one.partition("\r")
    return (f"{start}\r" + "".join(rest.replace("@@", own) for own in ids(count))).encode()


def fetching(client, count, *paths):
    location = upload(unnamed(count))(client).headers["location"]
    return [lambda client, path=path: client.get(location + path) for path in paths]


def pdfs_in_turn(client):
    each = [fetching(client, 2000 - n, "/report.pdf")[0] for n in range(9)]
    return [lambda client: [fetch(client) for fetch in each][-1]]


def acting(client, table, *steps):
    """Store a table and take these steps with it. The last is the one to measure."""
    location = upload(table)(client).headers["location"]
    *before, last = (partial(act, step) for step in steps)
    for step in before:
        location = step(location, client).raise_for_status().headers.get("location", location)
    return [partial(last, location)]


def act(step, location, client):
    # Those who submit or rescore may not release, so each step has a key of its own.
    headers = {"authorization": f"Bearer {client.keys[step]}"}
    return client.post(f"{location}/{step}", json=REASON, headers=headers)


def purging(client):
    acting(client, wide(MOST_NAMED), "rescore")[0](client).raise_for_status()
    arguments = "results", "purge", "MRN1", "--reason", "Asked for", "--yes"
    return [lambda _: run(*arguments, env=client.environment)]


# Each gives the requests to send at once.
CASES = {
    "Store 10,000 samples": lambda _: [upload(unnamed(MOST))],
    "Store 5,000 with orders, of new subjects": lambda _: [upload(wide(MOST_NAMED))],
    "Store 5,000 more of those subjects": lambda _: [upload(wide(MOST_NAMED, ".123456789012"))],
    "Rescore 10,000": lambda client: acting(client, unnamed(MOST), "rescore"),
    "Rescore 5,000 with subjects": lambda client: acting(client, wide(MOST_NAMED), "rescore"),
    "Release a rescore of 10,000": lambda client: acting(
        client, unnamed(MOST), "release", "rescore", "release"
    ),
    "Withdraw 10,000": lambda client: acting(client, unnamed(MOST), "withdraw"),
    "Purge one of the 5,000 subjects": purging,
    "A table of 750 by 15,000 (124 MB)": lambda _: [upload(unnamed(750, 15_000))],
    "A long table of a million rows": lambda _: [upload(long(9000))],
    "JSON of 10,000 samples": lambda _: [post(SUBMIT, as_json(MOST))],
    "Four workbooks of 10,000 at once": lambda _: [upload(workbook(MOST))] * 4,
    "HL7 of 5,000 samples (38 MB)": lambda _: [post(messages.HL7, hl7(MOST_NAMED))],
    "FHIR of 1,500 samples (60 MB)": lambda _: [post(messages.SCORE, as_fhir(1500))],
    "Download 10,000 in five forms at once": lambda client: fetching(
        client, MOST, "", "/downloads/results.csv", "/downloads/results.xlsx", "/hl7", "/fhir"
    ),
    "Nine PDFs of 2,000 results, in turn": pdfs_in_turn,
    "Fifty PDFs of a plate at once": lambda client: fetching(client, 96, *["/report.pdf"] * 50),
    "Refused: four workbooks that unzip to 500 MB": lambda _: [upload(workbook(215_000))] * 4,
    "Refused: 63 MB of empty HL7 segments": lambda _: [
        post(messages.HL7, hl7(1) + b"NTE\r" * (63 * MEGABYTE // 4))
    ],
    "Refused: a table of 11 million samples": lambda _: [
        upload(b"sample_id,a\n" + b"a,1\n" * 11_000_000)
    ],
    "Refused: a table of 100,000 samples": lambda _: [upload(wide(100_000))],
    "Refused: 8,000 samples with subjects": lambda _: [upload(wide(8000))],
    "Refused: HL7 of 8,000 samples": lambda _: [post(messages.HL7, hl7(8000))],
    "Refused: JSON of 25,000 samples": lambda _: [post(SUBMIT, as_json(25_000))],
    "Refused: a workbook of 30,000 samples": lambda _: [upload(workbook(30_000))],
    "Refused: a workbook of 9,000 subjects": lambda _: [
        upload(workbook(9000, ("sample_id", "subject_id")))
    ],
    "Refused: a long table of 11,000 samples": lambda _: [upload(long(11_000))],
    "Refused: a long table of 20,000 samples": lambda _: [upload(long(20_000))],
}


def memory_of(process):
    with suppress(psutil.Error):
        return sum(each.memory_info().rss for each in (process, *process.children()))
    return 0


def cpu_of(process):
    return sum(process.cpu_times()[:4])


def longest_waits(client, process, tasks):
    """Submit single samples while the tasks last. Return the longest wait and its CPU time."""
    waits = []
    while not all(task.done() for task in tasks):
        body, cpu = as_json(1), sum(process.cpu_times()[:2])
        seconds = client.post(SUBMIT, content=body).raise_for_status().elapsed.total_seconds()
        waits.append((seconds, sum(process.cpu_times()[:2]) - cpu))
        time.sleep(0.03)
    return map(max, zip((0, 0), *waits, strict=True))


def outcome(answer):
    if not hasattr(answer, "status_code"):
        return "done"  # a command, which has been checked
    return "AE" if b"MSA|AE" in answer.content[:300] else str(answer.status_code)


def measure(server, client, requests):
    process = psutil.Process(server.process.pid)
    time.sleep(0.5)
    Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # resets the peak that Linux keeps
    start, cpu, peak = time.perf_counter(), cpu_of(process), 0
    with ThreadPoolExecutor(len(requests) + 1) as pool:
        tasks = [pool.submit(request, client) for request in requests]
        probing = pool.submit(longest_waits, client, process, tasks)
        while not all(task.done() for task in tasks):
            peak = max(peak, memory_of(process))
            time.sleep(0.05)
        figures = time.perf_counter() - start, cpu_of(process) - cpu
    status = Path(f"/proc/{process.pid}/status").read_text()
    peak = max(peak, 1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1]))
    return (
        ", ".join({outcome(task.result()) for task in tasks}),
        *(f"{figure:.1f}" for figure in figures),
        f"{peak / MEGABYTE:,.0f}",
        *(f"{1000 * seconds:,.0f}" for seconds in probing.result()),
    )


def main():
    words = [word for word in sys.argv[1:] if word != "--postgresql"] or [""]
    backend = "PostgreSQL" if "--postgresql" in sys.argv else "SQLite"
    print(
        "| Work | Answer | Seconds | CPU-seconds | Memory (MB) | Longest wait (ms) | In CPU (ms) |"
    )
    print("|---|---|--:|--:|--:|--:|--:|")
    with lab(backend) as (environment, server, sender), server.client(sender.key) as client:
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (6 * 2**30, 6 * 2**30))
        client.timeout, client.environment = 600, environment
        client.keys = {
            step: run(
                "keys", "create", step, "--scopes", "review,read_all", env=environment
            ).stdout.strip()
            for step in ("rescore", "release", "withdraw")
        }
        with open_from(environment) as database, database.write() as connection:
            settings.save(connection, command_line(), MOST_WORK)
        upload(wide(8))(client).raise_for_status()
        for name, prepare in CASES.items():
            if any(word in name for word in words):
                print("|", " | ".join((name, *measure(server, client, prepare(client)))), "|")
                sys.stdout.flush()


if __name__ == "__main__":
    main()
