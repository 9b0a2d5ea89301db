"""What each release stored still opens whole.

A backup in `released/` was written by that release, from the toy model: JSON and an upload, lent
pools, a rerun, a release, a withdrawal, a correction and a purge. Beside it is what REST answered.
"""

import json
import lzma
from pathlib import Path

import pytest

from tests.submissions.lab import HIGH, answer, faults, recomputes, send
from tests.support.command import run
from tests.support.databases import on_both_databases

RELEASES = sorted(Path(__file__).with_name("released").glob("*.json"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.stem)
def answers(request):
    return request.param


@pytest.fixture
def environment(environment, answers, tmp_path):
    backup = tmp_path / "lab.backup"
    backup.write_bytes(lzma.decompress(answers.with_suffix(".backup.xz").read_bytes()))
    run("restore", backup, env=environment)
    return environment


@on_both_databases
def test_a_released_backup_serves_recomputes_and_verifies(answers, database, with_key):
    client = with_key("submit", "read_all", name="reader")
    for submission in json.loads(answers.read_text(encoding="utf-8")):
        assert answer(client.get(f"/api/v1/submissions/{submission['id']}")) == submission
        assert recomputes(client, submission)
    assert send(client, {"c": HIGH})["results"][0]["rerun_of"] == 11
    assert faults(database) == []
