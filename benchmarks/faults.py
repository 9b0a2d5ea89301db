"""Kill a loaded server again and again, or soak it, and check what it stored.

python -m benchmarks.faults kill [--quick]
python -m benchmarks.faults soak [--quick]      (Linux only)
"""

import argparse
import csv
import http.client
import itertools
import random
import re
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import orjson
from sqlalchemy import func, select

from panelscore.audit.verify import verify
from panelscore.submissions.tables import results, submissions
from panelscore.web.features import gathered
from tests.support.command import run
from tests.support.databases import Postgres, open_from
from tests.support.server import Server

MODEL = "crc-eml"
CONNECTIONS = 8


class Load:
    """Senders of a few samples, or at times a plate, who remember what was acknowledged."""

    def __init__(self, server, key):
        self._port, self.key = server.port, key
        header, _units, *rows = csv.reader(run("example", MODEL, "-n", 96).stdout.splitlines())
        self._analytes, self._rows = header[1:], [row[1:] for row in rows]
        self._numbers = itertools.count()
        self.acknowledged = {}
        self.statuses = Counter()

    @contextmanager
    def running(self):
        done = threading.Event()
        senders = [threading.Thread(target=self._send, args=[done]) for _ in range(CONNECTIONS)]
        for sender in senders:
            sender.start()
        try:
            yield
        finally:
            done.set()
            for sender in senders:
                sender.join()

    def _send(self, done):
        headers = {"authorization": f"Bearer {self.key}", "content-type": "application/json"}
        with closing(http.client.HTTPConnection("127.0.0.1", self._port)) as connection:
            while not done.is_set():
                try:
                    path = f"/api/v1/models/{MODEL}/submissions"
                    connection.request("POST", path, self._body(), headers)
                    answer = connection.getresponse()
                    document = orjson.loads(answer.read())
                except (OSError, http.client.HTTPException):
                    return
                self.statuses[answer.status] += 1
                if answer.status == 201:
                    self.acknowledged |= {r["sample_id"]: r["score"] for r in document["results"]}

    def _body(self):
        number = next(self._numbers)
        rows = self._rows[: number % 10 or None]
        ids = [f"S{number}-{row}" for row in range(len(rows))]
        return orjson.dumps({"analytes": self._analytes, "sample_ids": ids, "rows": rows})


@contextmanager
def lab(backend):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        environment = {"PANELSCORE_DATA_DIR": str(folder)}
        if backend == "PostgreSQL":
            environment["PANELSCORE_DATABASE_URL"] = stack.enter_context(closing(Postgres())).url
        key = run("keys", "create", "load", env=environment).stdout.strip()
        server = Server(environment | {"TMPDIR": str(folder)}, folder / "log").start()
        stack.callback(server.kill)
        yield environment, server, Load(server, key)


def findings(environment, load):
    with open_from(environment) as database, database.read() as connection:
        scores = dict(connection.execute(select(results.c.sample_id, results.c.score)).all())
        declared = dict(connection.execute(select(submissions.c.id, submissions.c.samples)).all())
        count = select(results.c.submission_id, func.count()).group_by(results.c.submission_id)
        found = dict(connection.execute(count).all())
        faults = verify(connection, gathered("audit_checks")).faults
    return {
        "Acknowledged": load.statuses[201],
        "Refused": load.statuses.total() - load.statuses[201],
        "Stored": len(declared),
        "Results lost": len(load.acknowledged.items() - scores.items()),
        "Stored in part": len(declared.items() ^ found.items()),
        "Audit faults": len(faults),
    }


def kill(backend, quick):
    kills, chance = 3 if quick else 50, random.Random(0)
    with lab(backend) as (environment, server, load):
        for _ in range(kills):
            before = load.statuses.total()
            with load.running():
                while load.statuses.total() < before + 20 and server.process.poll() is None:
                    time.sleep(0.01)
                time.sleep(chance.uniform(0, 0.3))
                server.kill()
            server.start()
        return {"Kills": kills} | findings(environment, load)


def soak(backend, quick):
    seconds, megabytes = 20 if quick else 600, []
    with lab(backend) as (environment, server, load):
        with load.running():
            for _ in range(5):
                time.sleep(seconds / 5)
                status = Path(f"/proc/{server.process.pid}/status").read_text()
                megabytes.append(int(re.search(r"VmRSS:\s*(\d+)", status)[1]) // 1000)
        memory = {"Seconds": seconds, "MB after each fifth": ", ".join(map(str, megabytes))}
        return memory | findings(environment, load)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("trial", choices=["kill", "soak"])
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    trial = {"kill": kill, "soak": soak}[arguments.trial]
    rows = [{"Database": name} | trial(name, arguments.quick) for name in ("SQLite", "PostgreSQL")]
    for cells in (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)):
        print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main()
