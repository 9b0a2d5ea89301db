import csv
import io
import json

import pytest
from typer.testing import CliRunner

from panelscore.cli.main import app
from tests.submissions.lab import HIGH, LOW, faults, pools, set_lab, table

pytestmark = pytest.mark.usefixtures("toy")


@pytest.fixture
def results(environment):
    def invoke(*arguments, exit_code=0):
        done = CliRunner().invoke(app, ["results", *map(str, arguments)], env=environment)
        assert done.exit_code == exit_code, done.exception
        return done.stdout

    return invoke


def test_a_results_whole_life_on_the_command_line(results, database, tmp_path):
    plate = tmp_path / "plate.csv"
    plate.write_bytes(
        table({"a": HIGH, "b": LOW, **pools(100, 5, 99)}, subject_id=[*"PQ", "", "", ""])
    )
    set_lab(database, self_release=True)
    assert "QC failed" in results("submit", "toy", plate)
    rescued = json.loads(results("exclude", 1, "QC_2", "--reason", "Bubble", "--json"))
    first, second = (result["id"] for result in rescued["results"][:2])
    assert results("release", 2) == "Released 5.\n"
    corrected = results("correct", first, "--value", "Alanine=60", "--reason", "Typo")
    assert next(csv.DictReader(io.StringIO(corrected)))["call"] == "negative"
    assert results("withdraw", 2, "--result", second, "--reason", "Clotted") == "Withdrew 1.\n"
    waiting = json.loads(results("list", "--state", "preliminary", "--json"))
    assert [result["supersedes"] for result in waiting["results"]] == [first]
    assert "Research use only" in results("list", "--subject", "P")
    results("export", 2, "--out", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == results("show", 2)

    results("purge", "P", "--reason", "Asked", exit_code=1)
    assert results("purge", "P", "--reason", "Asked", "--yes") == "Erased 3.\n"
    assert "The same" in results("recompute", 2)
    assert faults(database) == []
    with database.write() as connection:
        connection.exec_driver_sql(f"UPDATE results SET score = 3 WHERE id = {second}")
    assert f"Result {second}, score" in results("recompute", 2, exit_code=1)
