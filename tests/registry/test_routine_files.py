"""The files that a routine lab has on its first day, scored with the catalogue."""

import pytest

from panelscore.errors import BadInput, NeedsDecision
from panelscore.panels.choices import Choices
from panelscore.registry.catalogue_files import catalogue_model
from panelscore.scoring.bundles.examples import simulate
from panelscore.scoring.lab_settings import DEFAULT_SETTINGS
from panelscore.scoring.new_input import check_new_input, read_for_model
from panelscore.scoring.score import score

LIVER = "AST (U/L),ALT (U/L),Platelets (10^9/L)"


def scored(name, *lines, **answers):
    model, choices = catalogue_model(name), Choices(**answers)
    files = [("results.csv", "\n".join(lines).encode())]
    panel = read_for_model(files, choices, model, DEFAULT_SETTINGS)
    check_new_input(panel, choices, model, DEFAULT_SETTINGS)
    return score(panel, model, choices=choices)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Age,AST (GOT) [U/l],ALT (GPT) [U/l],Platelets 10^9/L", "58,42,36,200"),
        ("Age years,GOT/AST U/L,GPT/ALT µkat/L,PLT x10³/µL", "58,42,0.6,200"),
        ("age_months,ast_u_l,alt_u_l,platelets_10e9_l", "696,42,36,200"),
        ("Age (y),Aspartate aminotransferase (AST) (IU/L),ALT (U/L),Plt /uL", "58,42,36,200000"),
    ],
)
def test_a_heading_may_hold_several_names_and_a_unit(header, row):
    results = scored("fib4", f"Sample ID,Ward,{header}", f"A,North,{row}")
    assert results.scores == [pytest.approx(2.03)]


@pytest.mark.parametrize("heading", ["AST/ALT", "AST (fluid)", "AST mmol", "Serum GOT"])
def test_a_heading_that_says_anything_more_is_only_suggested(heading):
    with pytest.raises(NeedsDecision) as asked:
        scored("fib4", f"Sample ID,Age,{heading},ALT (U/L),PLT (10^9/L)", "A,58,42,36,200")
    assert [(each.key, each.options) for each in asked.value.questions] == [("AST", (heading,))]


def test_the_age_is_worked_out_at_the_collection_date():
    births = ["02/03/60", "01/03/60", "25/12/80", "unknown"]
    rows = (f"S{at},{born},2025-03-01,42,36,200" for at, born in enumerate(births))
    results = scored("fib4", f"Sample ID,DOB,Collection date,{LIVER}", *rows)
    assert results.match.panel.values[:3, 0].tolist() == [64, 65, 44]
    assert results.statuses[3] == "no_result"


def test_an_age_is_never_worked_out_from_a_guess_or_in_place_of_a_given_one():
    header, row = f"Sample ID,Date of birth,Collection date,{LIVER}", "A,02/03/1960,2025-03-01"
    with pytest.raises(NeedsDecision, match="how the dates are written"):
        scored("fib4", header, f"{row},42,36,200")
    given = scored("fib4", f"{header},Alter", f"{row},42,36,200,58", mapping={"Alter": "Age"})
    assert given.scores == [pytest.approx(2.03)]
    with pytest.raises(NeedsDecision, match="add collection dates"):
        scored("fib4", f"Sample ID,DOB,{LIVER}", "A,1960-03-02,42,36,200")


def test_answers_numbered_1_and_2_are_not_read_as_0_and_1():
    header = "Sample ID,Menopause,HE4 (pmol/L),CA 125 (U/mL)"
    assert scored("roma-roche", header, "A,0,70,30", "B,1,70,30").calls == ["positive", "negative"]
    with pytest.raises(BadInput, match="Write pre or post"):
        scored("roma-roche", header, "A,1,70,30", "B,2,70,30")


@pytest.mark.parametrize("heading", ["Specimen", "Specimen type"])
def test_any_tube_of_blood_is_scored_and_no_other_fluid(heading):
    kinds = ["Serum", "EDTA plasma", "SST", "Urine", "Ascitic fluid"]
    rows = (f"S{at},{kind},17,20" for at, kind in enumerate(kinds))
    results = scored("albi", f"Sample ID,{heading},Bilirubin (umol/L),Albumin (g/L)", *rows)
    assert results.statuses == ["scored"] * 3 + ["no_result"] * 2


def test_an_age_may_be_written_with_its_unit():
    ages = ["58Y", "058y", "58 yrs", "58y 11m", "58", "58M"]
    rows = (f"S{at},{age},42,36,200" for at, age in enumerate(ages))
    results = scored("fib4", f"Sample ID,Age,{LIVER}", *rows)
    assert list(results.scores) == [pytest.approx(2.03)] * 5 + [None]
    in_months = scored("fib4", f"Sample ID,Age (months),{LIVER}", "A,696,42,36,200", "B,696Y,4,4,4")
    assert list(in_months.scores) == [pytest.approx(2.03), None]


TUBES = f"sample_id,subject_id,collected_at,specimen_type,batch_id,Age,{LIVER}"
SERUM, EDTA = "S1,P1,2025-03-01 08:10,serum,,58,42,36,", "E1,P1,2025-03-01 08:12,blood,,58,,,200"


@pytest.mark.parametrize(
    "rows",
    [
        [EDTA, SERUM],
        [SERUM, EDTA.replace(",58,", ",,")],
        ["S1,,,serum,,,42,36,", "S1,,,blood,,58,,,200"],
    ],
)
def test_the_tubes_of_one_draw_give_one_result(rows):
    results = scored("fib4", TUBES, *rows, "S2,P2,2025-03-01,serum,,58,42,36,")
    assert results.sample_ids == ["S1", "S2"]
    assert list(results.scores) == [pytest.approx(2.03), None]
    assert {flag.code for flag in results.flags[0]} == {"joined_tubes"}


@pytest.mark.parametrize(
    "others",
    [
        [EDTA.replace("P1", "P2")],
        [EDTA.replace("03-01", "03-02")],
        [EDTA.replace("2025-03-01 08:12", "")],
        [EDTA.replace(",58,", ",59,")],
        [EDTA.replace("blood", "ascitic fluid")],
        [EDTA.replace("blood,", "blood,run 2")],
        [EDTA.replace(",,,200", ",40,,200")],
        [EDTA, EDTA.replace("E1", "E2")],
    ],
)
def test_tubes_are_not_joined_if_there_is_any_doubt_or_choice(others):
    assert set(scored("fib4", TUBES, SERUM, *others).statuses) == {"no_result"}


@pytest.mark.parametrize("subject", ["", "unknown"])
def test_tubes_of_no_known_subject_are_not_joined(subject):
    rows = (row.replace("P1", subject) for row in (SERUM, EDTA))
    assert set(scored("fib4", TUBES, *rows).statuses) == {"no_result"}


def flags_with(name, heading, value):
    """Score a typical sample, with this column in place of the analyte's own."""
    manifest = catalogue_model(name).manifest
    cells = {}
    for analyte, typical in zip(manifest.analytes, manifest.typical_values[0], strict=True):
        if analyte.name != heading.partition(" (")[0]:
            labels = {answer.code: answer.label for answer in analyte.answers}
            own = f"{analyte.name} ({analyte.unit})" if analyte.unit else analyte.name
            cells[own] = labels.get(typical, typical)
    cells |= {heading: value, "sample_id": "S1"}
    (row,) = scored(name, ",".join(cells), ",".join(map(str, cells.values()))).rows()
    return [(flag["code"], flag["message"]) for flag in row["flags"]]


@pytest.mark.parametrize(
    ("name", "heading", "rare", "mistaken", "named"),
    [
        ("meld-3", "Creatinine (mg/dL)", 12, 22, "in µmol/L"),
        ("meld-3", "Creatinine (umol/L)", 22, 6, "in mg/dL"),
        ("meld-3", "Bilirubin (mg/dL)", 45, 68, "in µmol/L"),
        ("meld-3", "Bilirubin (umol/L)", 3, 1.2, "in mg/dL"),
        ("meld-3", "INR", 8, 14, "seconds"),
        ("albi", "Bilirubin (umol/L)", 3, 1.2, "in mg/dL"),
        ("albi", "Bilirubin (mg/dL)", 45, 68, "in µmol/L"),
        ("amap", "Bilirubin (umol/L)", 3, 1.2, "in mg/dL"),
        ("amap", "Platelets (10^9/L)", 1200, 4000, "count per µL"),
        ("fib4", "AST (U/L)", 8, 1.4, "in µkat/L"),
        ("fib4", "ALT (µkat/L)", 9, 36, "in U/L"),
        ("fib4", "Platelets (10^9/L)", 15, 2.5, "lakhs"),
        ("nafld-fibrosis", "ALT (U/L)", 5, 1.4, "in µkat/L"),
        ("fatty-liver-index", "Triglycerides (mg/dL)", 30, 6.2, "in mmol/L"),
        ("fatty-liver-index", "Triglycerides (mmol/L)", 20, 150, "in mg/dL"),
        ("fatty-liver-index", "GGT (U/L)", 6, 1.5, "in µkat/L"),
        ("fatty-liver-index", "GGT (µkat/L)", 15, 60, "in U/L"),
        ("fatty-liver-index", "Waist (cm)", 75, 44, "in inches"),
        ("fatty-liver-index", "Waist (inches)", 50, 90, "in cm"),
        ("galad", "AFP-L3 (%)", 0.5, 0.15, "fraction"),
        ("nottingham", "Tumour size (cm)", 8, 18, "in mm"),
    ],
)
def test_a_value_that_is_likelier_in_another_unit_is_flagged(name, heading, rare, mistaken, named):
    assert flags_with(name, heading, rare) == []
    ((code, message),) = flags_with(name, heading, mistaken)
    assert (code, named in message) == ("caution", True)


def test_the_cap_on_creatinine_does_not_hide_an_ordinary_value_in_micromoles():
    ((code, _),) = flags_with("meld-3", "Creatinine (mg/dL)", 38)
    assert code == "impossible_value"


def test_a_value_without_a_unit_is_told_to_get_one():
    rows = "S1,Albumin,40,g/L", "S1,Bilirubin,150,", "S2,Albumin,41,g/L", "S2,Bilirubin,15,umol/L"
    (flag,) = scored("albi", "sample_id,analyte,value,unit", *rows).flags[0]
    assert flag.message == (
        "Bilirubin is 150 with no unit, though its other values have one. Fill in its unit cell, "
        "and send it again."
    )


def test_a_count_must_be_whole():
    assert flags_with("nottingham", "Positive nodes", "3.0") == []
    assert flags_with("nottingham", "Positive nodes", 0.5) == [
        ("impossible_value", "Positive nodes is 0.5, which is not a whole number.")
    ]
    assert set(simulate(catalogue_model("nottingham").manifest, 50)[:, 1]) == {0, 1, 2, 3, 4}
