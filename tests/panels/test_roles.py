from dataclasses import replace

import pytest

from panelscore.panels.choices import Choices
from panelscore.panels.matching.roles import roles_of
from panelscore.panels.readers import read_files
from tests.support.machine import shared_data
from tests.support.models import make_panel


def roles(ids, choices=None, **details):
    panel = make_panel([[1.0]] * len(ids), ["A"], ids, **details)
    return roles_of(panel, Choices(roles=choices or {}))


@pytest.mark.parametrize(
    ("role", "names"),
    [
        ("blank", "Blank_1;blank;SBLK1;InstBLK;PPL_blank;Solvent blank 2;20240105_Blank_01.raw"),
        ("pool", "QC_pool_3;QC1;QC01;QCpool_001.wiff;QC_I;Pooled QC;SQC-2;batch2_QC_4"),
        ("standard", "Cal4;CalA;Quant 500_Cal4;STD_3;QC_High_1;NIST plasma;LQC"),
        ("sample", "Blankenship;Poole;Calvin;John Blank;Blank, Mary;CAL-2023-0012;CAL001;QC10442"),
        (
            "sample",
            "QCS001;P001_QC;STD_0042;Control_1;Healthy control;S1;007;Stan;Liverpool 3;A_pool",
        ),
    ],
)
def test_conventional_names(role, names):
    names = names.split(";")
    assert dict(zip(names, roles(names), strict=True)) == dict.fromkeys(names, role)


def test_a_choice_beats_the_role_column_which_beats_the_name():
    found = roles(
        ["QC1", "QC2", "QC3", "S1"], {"QC3": "standard"}, role=["Sample", "", "blank", "POOL"]
    )
    assert found == ["sample", "pool", "standard", "pool"]


def test_a_healthy_control_is_a_patient():
    assert roles(["1", "2"], role=["case", "control"]) == ["sample", "sample"]
    assert roles(["1", "2"], role=["sample", "control"]) == ["sample", "standard"]


def test_an_injection_with_a_subject_or_an_order_is_a_patients():
    assert roles(["QC1", "QC2"], subject_id=["P17", "QC"]) == ["sample", "pool"]
    assert roles(["Cal1"], order_id=["A-1001"]) == ["sample"]


def test_a_prefix_that_most_of_a_file_shares_is_a_site_code():
    assert roles([f"QC{n:03}" for n in range(40)] + ["Blank"]) == ["sample"] * 40 + ["blank"]


def test_qc_among_other_sites_codes_is_a_site_too():
    assert roles(["ON001", "QC001", "BC001", "AB002", "QC_1"]) == ["sample"] * 4 + ["pool"]
    assert roles(["CA001", "QC001", "HC001"]) == ["sample", "pool", "sample"]


def test_words_that_every_name_shares_do_not_hide_a_blank_or_a_pool():
    names = [f"Colon_lab1_{own}_pos.mzML" for own in ("P1", "QC_002", "PPL_blank", "QC_pool_2")]
    assert roles(names) == ["sample", "sample", "blank", "pool"]


def test_a_name_tells_a_pool_from_other_control_material():
    assert roles(["QCpool_1", "QC2"], role=["standard"] * 2) == ["pool", "standard"]


def test_in_a_column_of_patients_only_an_unmistakable_name_is_a_control():
    panel = make_panel([[1.0]] * 2, ["A"], ["QC001", "Blank"])
    assert roles_of(replace(panel, id_column="Patient ID")) == ["sample", "blank"]


@pytest.mark.parametrize("cohort", ["kidney_nmr_ms", "ovarian_lipids", "crc_serum"])
def test_no_patient_of_a_real_cohort_is_taken_for_a_control(cohort):
    panel = read_files([("cohort.csv", shared_data(f"cohorts/{cohort}.csv").read_bytes())])
    assert set(roles_of(replace(panel, id_column="sample_id", details={}))) == {"sample"}


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("SampleID,OlinkID,Assay,NPX", "{},OID1,IL6,2.5"),
        ("SampleID,SampleType,OlinkID,Assay,NPX", "{},SAMPLE,OID1,IL6,2.5"),
        ("sample_id,IL6,TNF", "{},2.5,3.5"),
    ],
)
def test_an_empty_well_is_no_patient(header, row):
    names = "P1", "Empty well_02", "EMPTY_WELL", "EmptyWell H12", "Empty stomach 2"
    text = "\n".join([header, *map(row.format, names)])
    panel = read_files([("plate.csv", text.encode())], Choices())
    assert roles_of(panel) == ["sample", "blank", "blank", "blank", "sample"]


def test_a_stored_sample_keeps_its_role_even_if_it_is_named_like_an_empty_well():
    assert roles(["Empty well_02"]) == ["sample"]
