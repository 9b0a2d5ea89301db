from tests.support.command import run, run_json
from tests.support.machine import shared_data

PLATE = "sample_id,Alanine,Glycine\nQC1,100,50\nS1,80,70\nQC2,104,51\nS2,90,40\nQC3,230,120\n"


def test_only_the_batch_with_a_failed_injection_fails_in_a_real_run():
    file = shared_data("exports/qc_run_six_batches.tsv")
    batches = run_json("qc", file)["batches"]
    assert [batch["pool_cv_over_15_percent"] for batch in batches] == [9, 23, 7, 11, 8, 10]
    assert [batch["batch_id"] for batch in batches if batch["status"] != "passed"] == ["2"]
    assert sum(batch["counts"]["sample"] for batch in batches) == 419
    [failure] = [finding for finding in batches[1]["findings"] if finding["fails"]]
    assert "'aliquot_180'" in failure["message"]
    again = run_json("qc", file, "--exclude", "aliquot_180")["batches"]
    assert [batch["status"] for batch in again] == ["passed"] * 6


def test_limits_and_roles_are_the_labs_to_set(tmp_path):
    file, limits = tmp_path / "plate.csv", tmp_path / "limits.toml"
    file.write_text(PLATE)
    limits.write_text("median_pool_cv = 0.6")
    assert "QC failed (2 samples, 3 pools)" in run("qc", file).stdout
    assert "QC passed" in run("qc", file, "--limits", limits).stdout
    assert "QC passed (3 samples, 2 pools)" in run("qc", file, "--role", "QC3=sample").stdout
    assert "No injection is named 'QC9'" in run("qc", file, "--exclude", "QC9", ok=False).stderr
