"""The published scores: their worked cases, turning them on, and writing one's own."""

import csv
import html
import json
import re

import pytest
from typer.testing import CliRunner

from panelscore.cli.score import commands
from panelscore.errors import Refusal
from panelscore.registry.catalogue_files import catalogue_files, catalogue_model
from panelscore.registry.settings import trying_threshold
from panelscore.scoring.decisions.bands import Band, Bands
from panelscore.scoring.lab_settings import LabSettings
from panelscore.scoring.predictors.formula import Term
from panelscore.training.options import Options
from panelscore.training.train import validate
from tests.reports.printing import text_of
from tests.support.command import run
from tests.support.forms import form_to
from tests.support.machine import CHECKOUT, shared_data
from tests.support.reading import read

# The calls for the worked cases' own words. Any other word is the call itself.
SCREENING = {"low": "negative", "high": "positive"}
CALLS = {
    "ruled out": "negative",
    "ruled in": "positive",
    "below cut-off": "negative",
    "at or above cut-off": "positive",
    "none": None,
}
# The other customary unit, and how many of it make one of the first.
OTHER_UNITS = {
    "U/L": ("µkat/L", 1 / 60),
    "10^9/L": ("/µL", 1000),
    "g/dL": ("g/L", 10),
    "g/L": ("g/dL", 0.1),
    "mg/L": ("mg/dL", 0.1),
    "ng/mL": ("µg/L", 1),
    "U/mL": ("kU/L", 1),
    "pmol/L": ("pM", 1),
    "years": ("months", 12),
    "cm": ("mm", 10),
    "mmol/L": ("mEq/L", 1),
    ("triglycerides", "mg/dL"): ("mmol/L", 1 / 88.57),
    ("bilirubin", "mg/dL"): ("µmol/L", 17.104),
    ("bilirubin", "umol/L"): ("mg/dL", 1 / 17.104),
    ("creatinine", "mg/dL"): ("µmol/L", 88.4),
}


def worked_cases(name, in_other_units):
    published = json.loads(shared_data("scores.json").read_text())[name]
    units = {key: unit for key, unit in published["inputs"].items() if isinstance(unit, str)}
    rows = [dict(case["values"]) for case in published["cases"]]
    for key, unit in units.items() if in_other_units else ():
        units[key], times = OTHER_UNITS.get((key, unit)) or OTHER_UNITS.get(unit, (unit, 1))
        for row in rows:
            row[key] *= times
    return published["cases"], rows, units


def check(name, cases, results, has_calls=True):
    assert len(cases) == 8
    words = CALLS | (SCREENING if catalogue_model(name).manifest.decision.has_positive_call else {})
    for case, result in zip(cases, results, strict=True):
        band, _, caution = case["band"].partition(" (")
        assert result["score"] == pytest.approx(case["score"], abs=case["tolerance"]), case
        assert result["call"] == (words.get(band, band.replace(" ", "_")) if has_calls else None)
        assert [flag["code"] for flag in result["flags"]] == ["caution"] * bool(caution)


def send(client, name, rows, units):
    samples = [{"id": f"S{at}", "values": row} for at, row in enumerate(rows)]
    answer = client.post(
        f"/api/v1/models/{name}/submissions", json={"samples": samples, "units": units}
    )
    assert answer.status_code == 201, answer.text
    return answer.json()["results"]


def words(response):
    assert response.status_code == 200, response.text
    return " ".join(html.unescape(re.sub(r"<[a-z/!][^>]*>", " ", response.text)).split())


@pytest.mark.parametrize("in_other_units", [False, True])
def test_the_worked_cases_hold_through_rest(admin, lims, in_other_units):
    assert len(catalogue_files()) == 11
    for name in catalogue_files():
        assert admin.post(f"/api/v1/catalogue/{name}/turn-on").json()["state"] == "on"
        if name == "galad":
            admin.patch(
                "/api/v1/models/galad/settings", json={"threshold": -0.63, "reason": "Ours"}
            )
        cases, rows, units = worked_cases(name, in_other_units)
        check(name, cases, send(lims, name, rows, units))


@pytest.mark.parametrize("in_other_units", [False, True])
def test_the_worked_cases_hold_on_the_command_line(tmp_path, monkeypatch, in_other_units):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gc.disable", lambda: None)  # the command expects a process of its own
    monkeypatch.setattr("gc.freeze", lambda: None)
    for name in catalogue_files():
        cases, rows, units = worked_cases(name, in_other_units)
        header = [f"{key} ({units[key]})" if key in units else key for key in rows[0]]
        lines = [["id", *header], *([f"S{at}", *row.values()] for at, row in enumerate(rows))]
        (tmp_path / "in.csv").write_text(
            "".join(",".join(map(str, cells)) + "\n" for cells in lines)
        )
        done = CliRunner().invoke(
            commands, ["score", name, "in.csv", "--json"], catch_exceptions=False
        )
        check(name, cases, json.loads(done.stdout)["results"], has_calls=name != "galad")


def test_the_readmes_first_example_prints_what_it_shows():
    readme = (CHECKOUT / "README.md").read_text()
    shown = readme.split("```console\n")[1].split("```")[0]
    table, printed = shown.removeprefix("$ cat docs/liver.csv\n").split("$ .venv/bin/panelscore")
    assert table == (CHECKOUT / "docs/liver.csv").read_text()
    command, model, path = printed.split()[:3]
    done = run(command, model, CHECKOUT / path)
    assert [",".join(row[:4]) for row in csv.reader(done.stdout.splitlines())] == (
        printed.splitlines()[1:]
    )


def test_every_loinc_code_has_a_right_check_digit():
    analytes = (catalogue_model(name).manifest.analytes for name in catalogue_files())
    for code in {code for own in analytes for each in own for code in each.database_ids}:
        digits = enumerate(map(int, reversed(code.replace("-", ""))))
        assert sum(sum(divmod(digit * (1 + at % 2), 10)) for at, digit in digits) % 10 == 0, code


def test_a_score_is_off_until_an_admin_turns_it_on_and_then_shows_everywhere(admin, lims):
    assert "FIB-4 index" not in admin.get("/").text
    assert lims.post("/api/v1/catalogue/fib4/turn-on").status_code == 403
    page = admin.get("/models/new/catalogue")
    assert "is on" in form_to("/models/new/catalogue", page).send(admin, name="fib4").text
    assert "FIB-4 index" in admin.get("/").text
    units = {"Age": "a", "AST": "U/L", "ALT": "U/L", "PLT": "10*3/uL"}
    send(lims, "fib4", [{"Age": 65, "AST": 40, "ALT": 25, "PLT": 260}], units)
    result = words(admin.get("/results/1"))
    assert "◇ Indeterminate Advanced fibrosis is neither" in result
    assert "= 65 * 40 / (260 * sqrt(25)) = 2" in result
    assert "Negative? score < low , that is 2.000 < 2 : no" in result
    assert "Indeterminate score <= 2.67" in words(admin.get("/models/fib4"))
    printed = text_of(lims.get("/api/v1/results/1/report.pdf").content)
    assert "negative below 1.30 (2.0 if age is at least 65)" in printed.lower()
    assert "Source Sterling et al. 2006" in printed
    assert "fib4.score^FIB-4^L||2|||IND|" in lims.get("/api/v1/results/1/hl7").text
    assert "Indeterminate 100.0%" in words(admin.get("/monitoring/fib4"))

    admin.post("/api/v1/models/fib4/versions/2/retire", json={"reason": "Not used"})
    assert "FIB-4 index" not in admin.get("/").text
    assert admin.post("/api/v1/catalogue/fib4/turn-on").json()["state"] == "on"
    assert admin.post("/api/v1/catalogue/fib5/turn-on").status_code == 404


def test_roma_scores_the_ovarian_cohort_in_the_browser_and_is_validated_on_it(admin):
    cohort = shared_data("cohorts/ovarian_markers.csv")
    admin.post("/api/v1/catalogue/roma-roche/turn-on")
    files = {"file": (cohort.name, cohort.read_bytes())}
    asked = admin.post("/uploads", files=files, data={"model": "roma-roche"})
    units = {"HE4": "pmol/L", "CA125": "U/mL"}
    scored = admin.post(asked.url.path, data={f"units:{name}": units[name] for name in units})
    assert "Positive 132 Negative 194 No result 23" in words(scored)

    options = Options().updated(
        {"outcome": "TYPE", "positive": ["0"], "negative": ["1"], "input": {"units": units}}
    )
    found = validate(
        read(cohort.read_bytes()), catalogue_model("roma-roche"), options, LabSettings()
    )
    assert found.performance.auc == pytest.approx(0.905, abs=0.001)
    assert (found.by_call["positive"].cases, found.by_call["positive"].controls) == (112, 20)


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("roma-roche", "Negative below 29.9 (11.4 if menopause is pre); otherwise positive"),
        ("albi", "Grade 1 up to -2.60; grade 2 up to -1.39; otherwise grade 3"),
    ],
)
def test_bands_are_worded_for_a_reports_reader(name, rule):
    assert catalogue_model(name).manifest.decision.rule().on_page == rule


@pytest.mark.parametrize(
    ("when", "worded"),
    [
        ("score < fixed", "negative below 1.5;"),
        ('score <= 2 and sex != "male"', "negative if score is at most 2 and sex is not male;"),
        ("score < 2 or ast_level > alt", "negative if score is below 2 or ast level is above alt;"),
        ("score < sliding", "model's page"),
        ("ast_level / alt ** 2 < 1", "model's page"),
        ("score < 2 or age < 40 and alt < 30", "model's page"),
    ],
)
def test_a_band_is_printed_in_words_or_not_at_all(when, worded):
    terms = [Term(name="fixed", expression="1.5"), Term(name="sliding", expression="ln(age) / 2")]
    bands = Bands(bands=[Band(call="negative", when=when), Band(call="positive")], terms=terms)
    [(_, printed)] = bands.rule().in_print
    assert worded in printed
    assert not set(printed) & set("<>=*/_")


def test_a_lims_gets_2_for_positive_from_any_screening_score():
    decision = catalogue_model("fib4").manifest.decision
    assert list(map(decision.call_number, ("negative", "positive", "indeterminate"))) == [1, 2, 3]


@pytest.mark.parametrize(("name", "message"), [("fib4", "own bands"), ("meld-3", "from 6 to 40")])
def test_a_study_cannot_try_a_threshold_that_a_lab_could_not_set(name, message):
    with pytest.raises(Refusal, match=message):
        trying_threshold(catalogue_model(name).manifest, LabSettings(), 2)


def test_a_formula_is_tried_out_before_it_is_added(admin):
    address = "/models/new/formula"
    tried = form_to(f"{address}/try", admin.get(address)).send(admin)
    assert "worked examples hold" in words(tried)
    assert "= 60 / 40 = 1.5" in words(tried)
    form = form_to(f"{address}/try", tried)
    assert "Positive Score 2.25" in words(form.send(admin, **{"value:AST": "90"}))
    slip = form.send(admin, text=form.fields["text"][0].replace("ast / alt", "ast ÷ alt"))
    assert (slip.status_code, "Write /" in slip.text, "ast ÷ alt" in slip.text) == (422, True, True)
    assert admin.get("/api/v1/models/my-score").status_code == 404
    assert "checked and added" in admin.post(address, data=form.fields | {"reason": "New"}).text
