"""A table is read unasked only when one reading fits, and a question shows each reading."""

import pytest

from panelscore.errors import BadInput, NeedsDecision
from panelscore.panels.choices import NO_COLUMN, ROW_NUMBERS, Choices
from panelscore.panels.readers import read_files
from tests.support import exports
from tests.support.machine import shared_data
from tests.support.reading import analytes_of, cells_of, read

NAMES = ["Lactate", "Urea"]
SHUFFLED = [("Urea", "T2.raw", 7), ("Lactate", "T1.raw", 1.5), ("Lactate", "T2.raw", 2.5)]
SHUFFLED += [("Urea", "T1.raw", 5)]


def question(content, **options):
    with pytest.raises(NeedsDecision) as raised:
        read(content, **options)
    return raised.value.questions[0]


def by_sample(panel):
    rows = zip(panel.sample_ids, cells_of(panel), strict=True)
    return {name: dict(zip(analytes_of(panel), cells, strict=True)) for name, cells in rows}


@pytest.mark.parametrize(
    ("header", "analytes"),
    [(["compound", "source", "area"], ()), (["k", "source", "v"], NAMES)],
    ids=["by its headings", "by the model's names"],
)
def test_a_long_table_s_ids_are_the_column_that_makes_its_rows_unique(header, analytes):
    assert by_sample(read(exports.as_text([header, *SHUFFLED]), analytes=analytes)) == {
        "T1.raw": {"Lactate": 1.5, "Urea": 5},
        "T2.raw": {"Lactate": 2.5, "Urea": 7},
    }


def test_a_question_shows_the_first_rows_under_each_answer():
    grid = [["k", "source", "v", "w"], *([*row, 100 + at] for at, row in enumerate(SHUFFLED))]
    asked = question(exports.as_text(grid), analytes=NAMES, layout="long")
    assert (asked.field, asked.options) == ("value_column", ("v", "w"))
    assert asked.previews["v"] == [
        ["Sample", "Urea", "Lactate"],
        ["T2.raw", "7", "2.5"],
        ["T1.raw", "5", "1.5"],
    ]
    assert asked.previews["w"][1] == ["T2.raw", "100", "102"]


def test_a_long_table_is_not_wide_for_having_the_model_s_clinical_columns():
    text = "id,Age,Sex,k,v\nS1,61,F,Lactate,1\nS1,61,F,Urea,2\nS2,40,M,Urea,4\nS2,40,M,Lactate,3\n"
    panel = read(text, analytes=[*NAMES, "Age", "Sex"])
    assert cells_of(panel) == [[1, 2], [3, 4]]
    assert panel.text(panel.names.index("Age")) == ["61", "40"]


def test_a_wide_table_of_visits_is_not_taken_for_a_long_one():
    rows = [[f"P{n}", stop, n, 2 * n] for n in (1, 2, 3) for stop in ("first", "second")]
    text = exports.as_text([["patient", "stop", "Mk1", "Mk2"], *rows])
    assert len(read(text, analytes=["Mk1", "Mk2"])) == 6
    assert question(text).field == "layout"


def test_a_patient_s_repeated_rows_are_never_paired_by_their_order():
    repeated = "id,analyte,value\n{0},a,1\n{0},a,3\n{0},b,4\n{0},b,2\n"
    with pytest.raises(BadInput, match="'S1' has 'a' again in line 3, and no column says"):
        read(repeated.format("S1"))
    assert len(read(repeated.format("Pool"))) == 2


def test_one_patient_s_tubes_are_told_apart_by_their_dates():
    text = "Patient ID,Date,Test,Result\nP1,2024-01-05,a,1\nP1,2024-06-05,b,2\n"
    assert cells_of(read(text)) == [[1, "NOT_MEASURED"], ["NOT_MEASURED", 2]]


def test_a_column_of_other_numbers_among_the_samples_is_asked_about():
    text = "Compound,S1,S2,Score\nLactate,1,2,90\nUrea,3,4,80\n"
    assert "Score" in question(text).options
    assert read(text, annotations=["Score"]).sample_ids == ["S1", "S2"]
    assert read(text, annotations=[NO_COLUMN]).sample_ids == ["S1", "S2", "Score"]


def test_a_first_column_of_groups_is_not_taken_for_the_ids():
    text = "arm,Lactate,Urea\n" + "treated,1.5,2.5\nplacebo,2.5,3.5\n" * 3
    assert question(text).options[-1] == ROW_NUMBERS


def test_numbered_rows_of_two_tables_are_not_the_same_samples():
    first, second = ("Lactate,Urea\n1.5,2.5\n3.5,4.5\n", "Lactate,Urea\n1.5,2.5\n3.5,9.5\n")
    panel = read(first, id_column=ROW_NUMBERS)
    assert cells_of(panel) == [[1.5, 2.5], [3.5, 4.5]]
    assert [name[:4] for name in panel.sample_ids] == ["row1", "row2"]
    assert panel.sample_ids == read(first, id_column=ROW_NUMBERS).sample_ids
    assert not {*panel.sample_ids} & {*read(second, id_column=ROW_NUMBERS).sample_ids}
    files = [("a.csv", first.encode()), ("b.csv", b"Glucose,Citrate\n1.5,2.5\n3.5,4.5\n")]
    with pytest.raises(BadInput, match="cannot be joined"):
        read_files(files, Choices(id_column=ROW_NUMBERS))


def test_one_answer_about_the_layout_leaves_a_plain_second_file_alone():
    files = [("a.csv", b"x,K10,K11\nMk1,1,2\nMk2,3,4\n"), ("b.csv", b"id,Group\nK11,y\nK10,n\n")]
    panel = read_files(files, Choices(layout="columns"))
    assert (panel.sample_ids, panel.text(2)) == (["K10", "K11"], ["n", "y"])


UNREADABLE = {
    "a table for each quantity": "Area\nid,a,b\nS1,1,2\nS2,3,4\nRT\nid,a,b\nS1,5,6\nS2,7,8\n",
    "a block for each sample": "Tube 1\nTest,Value\na,1\nb,2\nTube 2\nTest,Value\na,3\nb,4\n",
    "sections": "id,a,b\nS1,1,2\nS2,1,2\nS3,1,2\nS4,1,2\n[Peaks]\nx,y\n1,2\n3,4\n",
    "no header": "0,2024-01-05 09:00,lab,x\n40,2024-01-05 10:00,Urea,4.5\n",
    "two header rows": ",Lactate,,Urea,\nSample,Area,RT,Area,RT\nS1,1,2,3,4\n",
    "other analytes below": "id,a,b\nS1,1,2\nS2,3,4\ntube,cd,ef\nS3,5,6\n",
    "columns for each quantity": "Compound,S1.Area,S1.Height,S2.Area,S2.Height\n"
    "Urea,1,2,3,4\nLactate,5,6,7,8\n",
    "a row for each quantity": "id,kind,Lactate,Urea\nS1,Area,1,2\nS1,RT,3,4\n",
}


@pytest.mark.parametrize("text", UNREADABLE.values(), ids=UNREADABLE)
def test_a_layout_that_cannot_be_read_is_refused_as_such(text):
    with pytest.raises(BadInput, match="cannot read") as raised:
        read(text)
    assert "separator is missing" not in raised.value.message


@pytest.mark.parametrize("field", ["subject_column", "date_column", "value_column"])
def test_a_chosen_column_that_is_not_there_is_refused(field):
    with pytest.raises(BadInput, match="'tube'"):
        read("sample_id,Lactate\nS1,1\n", **{field: "tube"})


@pytest.mark.parametrize(
    "name",
    [
        *("crc_serum", "crc_ihc_scores", "crc_survival_genes", "crc_survival_proteins"),
        *("kidney_nmr_ms", "liver_survival_ihc", "ovarian_lipids", "ovarian_markers"),
        *("pancreas_urine", "plasma_fifteen_batches", "benchmark/MTBLS90_test"),
    ],
)
def test_a_real_cohort_is_read_without_a_question(name):
    content = shared_data(f"cohorts/{name}.csv").read_bytes()
    assert len(read(content)) == len(content.splitlines()) - 1


def test_a_corrected_form_of_the_values_is_asked_about():
    text = "Sample,Test,Result,Adjusted\nS1,a,1.5,15\nS1,b,2,20\nS2,a,3.5,3.5\nS2,b,4,4\n"
    assert question(text).options == ("Result", "Adjusted")


@pytest.mark.parametrize(("first", "second"), [(1, 2), ("Baseline", "Month 12")])
def test_one_patient_s_visits_are_not_merged(first, second):
    rows = [("P1", first, "a", 1), ("P1", second, "b", 2), ("P2", first, "a", 3)]
    rows += [("P2", first, "b", 4)]
    panel = read(exports.as_text([["Patient ID", "Stop", "Test", "Result"], *rows]))
    assert cells_of(panel) == [[1, "NOT_MEASURED"], ["NOT_MEASURED", 2], [3, 4]]


def test_a_patient_s_id_does_not_displace_the_tube_s():
    assert list(read("Barcode,Patient ID,Lactate\nT1,17,1\n").sample_ids) == ["T1"]
    panel = read("analyte,S1,S2\nPatient ID,17,17\nLactate,1,2\n")
    assert (panel.sample_ids, panel.details) == (["S1", "S2"], {"subject_id": ["17", "17"]})


def test_a_summary_with_a_longer_name_is_no_sample():
    assert read("analyte,S1,S2,Pooled SD\nLactate,1,2,3\nUrea,4,5,6\n").sample_ids == ["S1", "S2"]
    assert read("sample_id,Lactate\nS1,1\nS2,4\nGeometric mean,2\n").sample_ids == ["S1", "S2"]


def test_specimen_types_are_known_by_their_words_under_any_heading():
    panel = read("sample_id,Fluid,Lactate\nS1,SERUM,1\nS2,Urine,2\n")
    assert panel.details["specimen_type"] == ["serum", "urine"]


def test_a_long_table_of_numbered_tests_is_not_read_as_wide():
    text = "subject_id,item,value\n7,501,90\n7,502,1\n7,501,110\n7,502,2\n8,501,95\n"
    assert question(text).options[0] == "long"


def test_a_program_s_index_is_not_taken_for_the_sample_id():
    asked = question("SampleID,SampleName,Lactate\n0,K-17,1\n3,K-18,2\n")
    assert asked.options == ("SampleName", "SampleID")


def test_isotopologues_are_not_read_as_runs_of_one_sample():
    text = "sample,metabolite,shift,area\nS1,a,0,9\nS1,a,2,5\nS1,b,0,8\nS1,b,2,4\n"
    with pytest.raises(BadInput, match="no column says which"):
        read(text)


def test_a_phrase_below_a_row_of_limits_is_no_sample():
    assert read("id,Lactate\nS1,1\nS2,4\nLOD,0.1\nShare missing,0\n").sample_ids == ["S1", "S2"]


def test_a_key_of_each_result_is_not_taken_for_the_sample():
    text = "labid,stay,what,amount2,shown in\n901,17,Hb,13.5,g/dL\n902,17,Urea,4.5,mM\n"
    assert "long" in question(text).options
    asked = question(text, analytes=["Hb", "Urea"], value_column="amount2")
    assert asked.options == ("stay", "labid")


def test_r_s_row_numbers_do_not_displace_a_column_of_ids():
    text = '"","visit_id","Lactate"\n"1",40017,1.5\n"2",40031,2.5\n'
    assert question(text, analytes=["Lactate"]).options[0] == "visit_id"


@pytest.mark.parametrize("heading", ["Notes", "note_1", "NoteText", "Lab comment", "Bemerkung"])
def test_a_decimal_comma_that_spills_into_the_notes_is_refused(heading):
    with pytest.raises(BadInput, match="unquoted ','"):
        read(f"sample_id,Lactate,{heading}\nS1,5,6,\nS2,6,1,\n")


def test_a_column_of_percentages_among_the_samples_is_asked_about():
    text = "Compound,S1,S2,Error\nLactate,1,2,3%\nUrea,3,4,5%\n"
    assert "Error" in question(text).options


def test_separators_in_comments_do_not_count():
    assert read("# a:\t\tx\n# b:\t\ty\nsample_id,Urea\nS1,1\nS2,2\n").sample_ids == ["S1", "S2"]


def test_row_numbers_are_not_taken_for_the_analytes_names():
    text = "S1,S2,Entries,id\n1,2,P02768,0\n3,4,P01023,1\n"
    assert question(text, layout="columns").options == ("Entries", "id")


def test_a_one_sample_report_s_ranges_are_not_taken_for_ids():
    asked = question("Test,Result,Goal\nUrea,5,3 - 8\nLactate,1,0.5 - 2\n")
    assert asked.options == ("Goal", NO_COLUMN)


def test_values_beside_a_column_of_units_may_be_a_long_table():
    text = "specimen_id,label,value,uom\n11,Urea,5,mM\n12,Urea,6,mM\n13,Urea,4,mM\n13,Na,140,mM\n"
    assert question(text).options[0] == "long"
    assert "label" in question(text, layout="long").options


def test_neither_a_name_nor_a_time_of_day_is_taken_for_the_id():
    assert read("PatientID,Patient name,Urea\nK7,Ann,5\n", analytes=["Urea"]).sample_ids == ["K7"]
    assert read("Time,Test,Value\n08:00,Urea,5\n08:00,Lactate,1\n").sample_ids == ["upload"]


def test_a_qualifier_counts_under_a_longer_heading():
    text = "sample_id,analyte,value,MeasureQualifierCode\nA,Urea,0.5,U\nB,Urea,5.5,\n"
    assert question(text).key == "U"


@pytest.mark.parametrize("entries", [("no", "yes", "yes"), ("Sample", "Blank", "Sample")])
def test_an_entry_that_is_spelt_like_a_heading_does_not_make_its_row_the_header(entries):
    rows = [f"{entry},{at + 1}.5,{at + 4}.2\n" for at, entry in enumerate(entries)]
    panel = read("".join(["kind,Lactate,Urea\n", *rows]), id_column=ROW_NUMBERS)
    assert len(panel) == 3
    assert set(NAMES) <= set(panel.names)


@pytest.mark.parametrize("labels", [",Scaled,,Raw,", ",Scaled,Scaled,Raw,Raw"])
def test_the_same_samples_under_two_labels_are_refused(labels):
    text = f"{labels}\nCompound,S1,S2,S1,S2\nLactate,1.5,2.5,150,240\nUrea,5.5,7.5,550,720\n"
    with pytest.raises(BadInput, match="under 'Scaled' and under 'Raw'"):
        read(text)


def test_a_preview_does_not_show_an_unexplained_flag_as_a_limit():
    rows = ["S1,Urea,5.5,6.1,EQ", "S1,Lactate,1.5,1.9,EQ", "S2,Urea,7.5,8.1,XX"]
    text = "\n".join(["sample_id,analyte,first,second,flag", *rows, "S2,Lactate,2.5,2.9,EQ\n"])
    assert question(text, layout="long").previews["first"][1] == ["S1", "5.5", "1.5"]


def questions(content, **options):
    with pytest.raises(NeedsDecision) as raised:
        read(content, **options)
    return {each.field: each for each in raised.value.questions}


def test_a_hospital_s_table_of_coded_tests_takes_one_round_of_questions():
    tests = [(50861, 30, "IU/L"), (50878, 41, "IU/L"), (51265, 200, "K/uL")]
    text = "SUBJECT_ID,HADM_ID,ITEMID,VALUE,VALUENUM,VALUEUOM\n" + "".join(
        f"{100 + n},{5000 + n},{code},{value + n},{value + n},{unit}\n"
        for n in range(5)
        for code, value, unit in tests
    )
    asked = questions(text)
    first = {field: each.options[0] for field, each in asked.items()}
    assert first == {"analyte_column": "ITEMID", "value_column": "VALUE"}
    assert asked["value_column"].previews["VALUE"][1][2:] == ["30", "41", "200"]
    assert cells_of(read(text, **first))[1] == [31, 42, 201]
    with pytest.raises(BadInput, match="chosen for two things"):
        read(text, analyte_column="VALUE", value_column="VALUE")


def test_the_preview_of_a_long_layout_has_the_samples_in_its_rows():
    rows = [[f"K{n}7", name, n + at + 0.5, n] for n in range(4) for at, name in enumerate("ABC")]
    shown = question(exports.as_text([["Glas", "Was", "Zahl", "Rest"], *rows])).previews["long"]
    assert shown[:2] == [["Sample", "A", "B", "C"], ["K07", "0.5", "1.5", "2.5"]]


def test_a_report_s_values_may_stand_under_patient():
    text = "Test,Patient,Control,Unit\nALT,30,25,U/L\nAST,44,22,U/L\nPLT,200,250,10^9/L\n"
    first = {field: each.options[0] for field, each in questions(text, layout="long").items()}
    assert first == {"id_column": NO_COLUMN, "value_column": "Patient"}
    assert cells_of(read(text, **first)) == [[30, 44, 200]]
