"""FHIR and HL7, in and out, and how long another caller waits meanwhile.

python -m benchmarks.messages [--quick]
"""

import gc
import itertools
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import orjson

from benchmarks.faults import MODEL, lab
from benchmarks.interfaces import NAMES, grid
from panelscore.lims.delivery.senders import work_through
from tests.lims import messages
from tests.lims.receivers import MllpReceiver
from tests.support.command import run
from tests.support.databases import open_from

# A message holds 5,000 specimens and 64 MB, which is about 1,700 samples of FHIR.
SIZES = (96,) if "--quick" in sys.argv else (96, 960, 5000)
LARGEST_BUNDLE = 960
_control_ids = itertools.count()


class QuickReceiver(MllpReceiver):
    """It parses nothing, since that would take longer than Panelscore takes to send."""

    def acknowledge(self, message, code):
        return f"MSH|^~\\&|||||||ACK|1|P|2.5.1\rMSA|{code}|{message.split('|', 10)[9]}\r"


def as_samples(table):
    for sample_id, *row in table[1:]:
        values = [messages.Value(*each, "{area}") for each in zip(NAMES, row, strict=True)]
        yield messages.Sample(sample_id, values, patient=sample_id, code=MODEL)


def timed(server, act, *arguments, **options):
    """Its answer, its milliseconds, and the most that a request for /health took meanwhile."""
    with ThreadPoolExecutor(1) as pool, server.client() as other:
        other.get("/health")
        start, longest = time.perf_counter(), 0
        task = pool.submit(lambda: (act(*arguments, **options), time.perf_counter()))
        while not task.done():
            longest = max(longest, other.get("/health").elapsed.total_seconds())
            time.sleep(0.02)
    answer, end = task.result()
    return answer, f"{1000 * (end - start):,.0f} ({1000 * longest:,.0f})"


def tasks(size, environment, server, client, reviewer):
    def request(method, path, **options):
        response, cell = timed(server, client.request, method, path, **options)
        return response.raise_for_status(), cell

    if size <= LARGEST_BUNDLE:
        bundle = orjson.dumps(messages.bundle(*as_samples(grid(size))))
        yield "Submit FHIR", request("POST", messages.SCORE, content=bundle)[1]
    message = messages.oru(*as_samples(grid(size)), control_id=next(_control_ids)).encode()
    response, cell = request("POST", messages.HL7, content=message)
    yield "Submit HL7", cell
    stored = response.headers["location"].removesuffix("/hl7")
    last = client.get(stored).json()["results"][-1]
    for task, path in {
        "Fetch all as FHIR": f"{stored}/fhir",
        "Fetch all as HL7": f"{stored}/hl7",
        "Fetch one report": f"/fhir/DiagnosticReport/{last['id']}",
        "Search by specimen": f"/fhir/DiagnosticReport?specimen:identifier={last['sample_id']}",
        "Search, a page of 50": "/fhir/DiagnosticReport?_include=DiagnosticReport:result",
    }.items():
        yield task, request("GET", path)[1]
    yield "Release, and queue the pushes", request("POST", f"{stored}/release", headers=reviewer)[1]
    with open_from(environment) as database:
        yield "Push all over MLLP", timed(server, work_through, database, 1, threading.Event())[1]


def main():
    table = {}
    with lab("SQLite") as (environment, server, sender), QuickReceiver() as receiver:
        run("targets", "add", "LIMS", receiver.start().url, env=environment)
        key = run("keys", "create", "reviewer", "--scopes", "review", env=environment).stdout
        reviewer = {"authorization": f"Bearer {key.strip()}"}
        with server.client(sender.key) as client:
            list(tasks(8, environment, server, client, reviewer))  # to warm up
            gc.freeze()  # or this process's own collections would count as waits
            for size in SIZES:
                for task, cell in tasks(size, environment, server, client, reviewer):
                    table.setdefault(task, {})[size] = cell
    sizes = " | ".join(f"{size:,}" for size in SIZES)
    print(f"| Milliseconds (another caller's longest wait), by samples | {sizes} |")
    print("|---|" + "--:|" * len(SIZES))
    for task, cells in table.items():
        print(f"| {task} |", " | ".join(cells.get(size, "") for size in SIZES), "|")


if __name__ == "__main__":
    main()
