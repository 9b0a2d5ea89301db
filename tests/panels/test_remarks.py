"""What someone wrote beside a value is never dropped without a word."""

import pytest

from panelscore.panels import remarks
from panelscore.panels.choices import Choices
from panelscore.registry.model_argument import resolve
from panelscore.scoring.new_input import check_new_input, read_for_model
from panelscore.scoring.score import score

WIDE = "sample_id,Bilirubin (umol/L),Albumin (g/L),Urea,{}\nS1,10,40,5,{}\nS2,12,41,6,{}\n"
LONG = """sample_id,analyte,value,unit,comments
S1,Bilirubin,10,umol/L,
S1,Albumin,40,g/L,{}
S1,Urea,5,mmol/L,{}
S2,Bilirubin,12,umol/L,
S2,Albumin,41,g/L,
S2,Urea,6,mmol/L,
"""


def results(*texts, **chosen):
    files = [(f"{number}.csv", text.encode()) for number, text in enumerate(texts)]
    choices, (model, settings) = Choices(**chosen), resolve("albi")
    panel = read_for_model(files, choices, model, settings)
    check_new_input(panel, choices, model, settings)
    return score(panel, model, settings, choices)


def scored(*texts, **chosen):
    return results(*texts, **chosen).rows()


def outcomes(*texts, **chosen):
    rows = scored(*texts, **chosen)
    return [(row["status"], *(flag["code"] for flag in row["flags"])) for row in rows]


HELD, FLAGGED, PLAIN = ("no_result", "doubted_in_remark"), ("scored", "remark"), ("scored",)


@pytest.mark.parametrize(
    ("heading", "first", "second", "expected"),
    [
        ("Comment", "Contaminated with IV fluid", "", [HELD, PLAIN]),
        ("Bemerkung", "storniert", "nüchtern", [HELD, FLAGGED]),
        ("Notes", "not contaminated", "NA", [FLAGGED, PLAIN]),
        ("Albumin comment", "disregard", "", [HELD, PLAIN]),
        ("Urea comment", "disregard", "repeated", [FLAGGED, PLAIN]),
        ("Sample quality", "fasting", "fasting", [PLAIN, PLAIN]),
        ("Remarks", "haemolysed", "haemolysed", [FLAGGED, FLAGGED]),
        ("note_1", "wrong patient", "", [HELD, PLAIN]),
        ("NOTEBOOK", "wrong patient", "", [PLAIN, PLAIN]),
        ("Diagnosis", "graft rejection", "", [PLAIN, PLAIN]),
    ],
)
def test_a_remark_in_a_wide_table(heading, first, second, expected):
    assert outcomes(WIDE.format(heading, first, second)) == expected


def test_a_remark_in_a_long_table_is_about_its_own_value():
    assert outcomes(LONG.format("DISREGARD RESULT", "")) == [HELD, PLAIN]
    assert outcomes(LONG.format("", "DISREGARD RESULT")) == [FLAGGED, PLAIN]
    assert outcomes(LONG.format("", "Checked twice")) == [PLAIN, PLAIN]
    (flag,) = scored(LONG.format("Checked twice", ""))[0]["flags"]
    assert flag["message"] == "The input remarks: 'Albumin: Checked twice'."


def test_a_held_sample_can_be_confirmed():
    confirmed = outcomes(LONG.format("Disregard", ""), confirmed_rows=(0,))
    assert confirmed == [("scored", "confirmed_value"), PLAIN]


def test_joined_files_and_tubes_keep_each_other_s_remarks():
    one = "sample_id,Bilirubin (umol/L),Comment\nS1,10,fasting\nS2,12,\n"
    other = "sample_id,Albumin (g/L),Note\nS1,40,wrong patient\nS2,41,\n"
    assert outcomes(one, other) == [(*HELD, "remark"), PLAIN]
    tubes = (
        "sample_id,subject_id,collected_at,Bilirubin (umol/L),Albumin (g/L),Comment\n"
        "T1,P1,2025-03-01,10,,\nT2,P1,2025-03-01,,40,mislabelled\n"
    )
    assert outcomes(tubes) == [(*HELD, "joined_tubes")]


def test_a_long_remark_is_cut_around_the_word_that_matters():
    kept = remarks.remark("Routine words. " * 40 + "Please disregard this result.")
    assert len(kept) <= 202
    assert remarks.disowns(kept)


def test_a_column_whose_remarks_were_read_is_not_listed_as_ignored():
    assert results(WIDE.format("Comment", "fasting", "")).match.ignored == ["Urea"]
    assert results(LONG.format("Checked twice", "")).match.ignored == ["Urea"]
    assert results(WIDE.format("Note", "1", "2")).match.ignored == ["Urea", "Note"]


def test_a_remark_that_starts_with_its_heading_still_holds_the_sample():
    assert outcomes(WIDE.format("Comment", "Comment: disregard", "")) == [HELD, PLAIN]


@pytest.mark.parametrize("heading", ["Albumin note2", "Albumin comment", "Albumin Bemerkung"])
def test_a_flag_among_an_analyte_s_remarks_overrules_its_value(heading):
    (first, _) = outcomes(WIDE.format(heading, "invalid", ""))
    assert first[:2] == ("no_result", "invalid_value")
