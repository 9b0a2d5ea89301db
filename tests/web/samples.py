"""Real submissions, for tests of what happens to them afterwards."""

from functools import cache

from tests.support.command import run

MODEL = "crc-prognosis"


@cache
def example_file():
    return run("example", MODEL, "-n", 20).stdout.encode()


def submit(client):
    files = {"file": ("plate.csv", example_file())}
    return client.post(f"/api/v1/models/{MODEL}/submissions", files=files)


def read_back(client, submission):
    return client.get(f"/api/v1/submissions/{submission['id']}").json()
