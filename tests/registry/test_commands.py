import json
import subprocess
import sys
from pathlib import Path

from panelscore.panels.csv_output import to_csv
from panelscore.registry.catalogue_files import catalogue_file
from tests.support.command import run, run_json
from tests.support.lab_models import install, send
from tests.support.machine import CHECKOUT
from tests.support.models import NAMES, make_model

SAMPLE = [120.0] + [100.0] * 5


def test_commands_reach_a_running_server_and_score_as_it_does(
    database, environment, lims, tmp_path
):
    def models(*arguments, **options):
        return run("models", *arguments, env=environment, **options)

    install(database, make_model())
    assert send(lims, SAMPLE)["model"]["version"] == "1"
    make_model(version="2", weights=[2.0] + [0.0] * 5).save(tmp_path / "two")
    assert "inactive" in models("add", tmp_path / "two").stdout
    assert "Changed calls: 0 of 1" in models("compare", "toy", "2").stdout
    assert "no local validation" in models("activate", "toy", "2", "--reason", "Better").stderr
    models("settings", "toy", "--threshold", "2", "--map", "Ala=Alanine", "--reason", "Ours")
    assert "toy,2,active" in models("list").stdout

    renamed, table = ("Ala", *NAMES[1:]), tmp_path / "plate.csv"
    table.write_text(to_csv([("sample_id", *renamed), ("S1", *SAMPLE)]))
    served, printed = (
        send(lims, SAMPLE, names=renamed),
        run_json("score", "toy", table, env=environment),
    )
    assert printed["model"] == served["model"]
    for key in ("score", "threshold", "call"):
        assert printed["results"][0][key] == served["results"][0][key]
    assert served["results"][0]["threshold"] == 2

    models("rollback", "toy", "--reason", "Worse")
    assert send(lims, SAMPLE)["model"]["version"] == "1"


def test_control_targets_are_added_to_those_saved(database, environment):
    install(database, make_model())
    for target in ("Cal4:Alanine=361", "Cal4:Glycine=2.5"):
        options = ["--target", target, "--reason", "New lot"]
        printed = run("models", "settings", "toy", *options, env=environment).stdout
    assert json.loads(printed)["qc"]["targets"] == {"Cal4": {"Alanine": 361, "Glycine": 2.5}}


def test_without_a_database_a_name_is_resolved_without_opening_or_making_one(environment):
    script = (
        "import sys; from panelscore.registry.model_argument import resolve;"
        "print(resolve('crc-prognosis')[0].manifest.name, 'sqlalchemy' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert done.stdout.split() == [b"crc-prognosis", b"False"], done.stderr
    assert not Path(environment["PANELSCORE_DATA_DIR"]).exists()


def test_an_earlier_version_of_a_published_score_is_never_swapped_unasked(
    database, environment, tmp_path
):
    earlier, samples = tmp_path / "fib4.toml", CHECKOUT / "docs/liver.csv"
    earlier.write_text(catalogue_file("fib4").read_text().replace('version = "2"', 'version = "1"'))
    run("models", "add", earlier, env=environment)
    run("models", "activate", "fib4", "1", "--reason", "Ours", env=environment)
    assert "fib4 1: 3 scored" in run("score", "fib4", samples, env=environment).stderr
    run("models", "retire", "fib4", "1", "--reason", "Not used", env=environment)
    assert "no active version" in run("score", "fib4", samples, env=environment, ok=False).stderr
    run("models", "turn-on", "fib4", env=environment)
    assert "fib4 2: 3 scored" in run("score", "fib4", samples, env=environment).stderr
