"""When a released result moves to another subject, the LIMS can strike out the former one's."""

import pytest

from tests.lims.messages import Sample, act, parsed, resources
from tests.lims.receivers import add_target, deliver
from tests.submissions.lab import answer

ALL = {"_include": "DiagnosticReport:result"}


@pytest.mark.parametrize(
    ("edits", "order"),
    [({"order_id": "O-BEA", "collected_at": ""}, "O-BEA"), ({"same_person": True}, "O-ANN")],
)
def test_the_former_patients_result_is_struck_out_first(
    send, checker, with_key, lims, database, mllp_receiver, edits, order
):
    target = add_target(database, mllp_receiver.start())
    (first,) = send(Sample(patient="ANN", order="O-ANN"))
    act(checker, first, "release")
    deliver(database, target)
    moved = act(checker, first, "correct", subject_id="BEA", reason="Mixed up", **edits)
    act(with_key("review", name="second"), moved["results"][0], "release")
    deliver(database, target)
    sent = list(map(parsed, mllp_receiver.received))
    assert [(m["PID.F3"], m["OBR.F2"], m["OBR.F20"], m["OBX.F11"]) for m in sent] == [
        ("ANN", "O-ANN", "1", "F"),
        ("ANN", "O-ANN", "1", "W"),
        ("BEA", order, str(moved["results"][0]["id"]), "C"),
    ]
    assert str(sent[1].segment("PID")) == str(sent[0].segment("PID"))
    assert sent[1]["OBX.F5"] == ""
    assert "Müller" not in str(sent[2])

    former, new = (
        answer(lims.get("/fhir/DiagnosticReport", params={"subject:identifier": subject} | ALL))
        for subject in ("ANN", "BEA")
    )
    struck = resources(former, "DiagnosticReport") + resources(former, "Observation")
    assert {each["status"] for each in struck} == {"entered-in-error"}
    assert "valueQuantity" not in str(former)
    assert [each["status"] for each in resources(new, "DiagnosticReport")] == ["corrected"]
