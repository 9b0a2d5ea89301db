from panelscore import __version__
from tests.submissions.lab import deploy
from tests.support.command import run
from tests.support.models import make_model


def test_the_version_is_printed():
    assert run("--version").stdout == f"panelscore {__version__}\n"


def test_read_prints_a_safe_row_for_each_value(tmp_path):
    file = tmp_path / "plate.csv"
    file.write_text('id,"N,N-DMG [uM]",Note,B\n=1+1,10.0,x,<LOD\nQC1,0.25,y,>50\n007,,z,5 mM\n')
    assert run("read", file).stdout.splitlines() == [
        "sample_id,role,analyte,value,unit,flag",
        """'=1+1,sample,"N,N-DMG",10,uM,""",
        "'=1+1,sample,B,,,below_detection",
        'QC1,pool,"N,N-DMG",0.25,uM,',
        "QC1,pool,B,50,,above_range",
        '007,sample,"N,N-DMG",,uM,not_measured',
        "007,sample,B,,,unreadable",
    ]


def test_score_and_submit_ask_about_a_lone_qc001_and_take_the_answer(
    tmp_path, environment, database
):
    deploy(database, make_model(names=["Alanine"]))
    file = tmp_path / "one.csv"
    file.write_text("sample_id,Alanine\nQC001,200\n")
    for command in (["score"], ["results", "submit"]):
        refused = run(*command, "toy", file, env=environment, ok=False)
        assert "--role QC001=sample  or  --role QC001=pool" in refused.stderr
        answered = run(*command, "toy", file, "--role", "QC001=sample", env=environment)
        assert "QC001,scored," in answered.stdout
