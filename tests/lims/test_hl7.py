import socket

import hl7
import pytest
from hl7.client import MLLPClient
from hypothesis import given, settings
from hypothesis import strategies as st

from panelscore.lims.hl7 import mllp
from panelscore.lims.hl7.encoding import read_segments, write_message, write_segment
from tests.lims.messages import (
    HL7,
    USUAL,
    Refused,
    Sample,
    acknowledged,
    act,
    oru,
    parsed,
    send_hl7,
    send_json,
    usual,
)
from tests.submissions.lab import answer
from tests.support.databases import free_port

ODD = "|^~\\&z"
ALANINE = "OBX|1|NM|Alanine||160.0|umol/L|||||F"
_, _, ORDER, *_, SPECIMEN, _ = oru(Sample()).split("\r")


def result_message(client, result):
    return parsed(client.get(f"/api/v1/results/{result['id']}/hl7").text)


def column(message, name, number):
    return [str(s[number]) if number < len(s) else "" for s in message.segments(name)]


def with_alanine(*segments, **options):
    return oru(Sample(), **options).replace(ALANINE, "\r".join(segments))


def test_the_result_is_valid_and_gives_back_the_order_as_sent(lims, toy):
    sample = Sample(f"S{ODD}", patient=f"P{ODD}", order=f"O{ODD}")
    sent = hl7.parse(oru(sample))
    (result,) = send_hl7(lims, sample)
    ids = (sample.id, sample.patient, sample.order)
    assert (result["sample_id"], result["subject_id"], result["order_id"]) == ids
    message = result_message(lims, result)
    assert (message["SPM.F2.R1.C1.S1"], message["PID.F3.R1.C1"], message["OBR.F2.R1.C1"]) == ids
    for name, numbers in {"PID": (3, 5, 7, 8), "OBR": (2, 3, 4, 7), "SPM": (2, 4)}.items():
        assert all(column(message, name, at) == column(sent, name, at) for at in numbers)
    assert [message[f"MSH.F{at}"] for at in (3, 4, 5, 6)] == ["PS", "Core", "LIMS", "Lab"]
    codes = [code.partition("^")[0] for code in column(message, "OBX", 3)]
    figures = dict(zip(codes, column(message, "OBX", 5), strict=True))
    assert float(figures["toy.score"]) == pytest.approx(result["score"], abs=1e-10)
    assert float(figures["toy.probability"]) == pytest.approx(100 * result["probability"])
    assert (figures["toy.call"], figures["toy.prevalence"]) == ("positive^Positive^L", "30")


def test_each_state_shows_and_a_withdrawn_result_has_no_number(lims, toy, checker, with_key):
    def shown(result):
        message = result_message(lims, result)
        assert "Research use only." in column(message, "NTE", 3)
        return message["OBR.F25"], *set(column(message, "OBX", 11)), any(column(message, "OBX", 5))

    first, failed = send_hl7(lims, Sample(), Sample("S-2", usual(Alanine="haemolysed")))
    assert (shown(first), shown(failed)) == (("P", "P", True), ("P", "X", False))
    for result in (first, failed):
        act(checker, result, "release")
    assert (shown(first), shown(failed)) == (("F", "F", True), ("F", "X", False))
    assert "No result. " in str(result_message(lims, failed))
    (second,) = act(checker, first, "correct", sample_id="S-9", reason="Relabelled")["results"]
    act(with_key("review", name="second"), second, "release")
    assert (shown(first), shown(second)) == (("C", "W", False), ("C", "C", True))
    message = result_message(lims, second)
    assert (message["SPM.F2"], column(message, "OBR", 2)) == ("S-9", ["O-0^EHR"])


def test_a_submission_from_rest_is_served_as_a_batch(lims, toy):
    send_json(lims, [USUAL, USUAL])
    batch = hl7.parse_batch(lims.get("/api/v1/submissions/1/hl7").text)
    assert [parsed(str(message))["SPM.F2"] for message in batch] == ["json-0", "json-1"]
    assert len({message["MSH.F10"] for message in batch}) == 2


def test_a_repeated_control_id_is_a_retry_and_with_other_content_is_refused(lims, toy):
    message = oru(Sample())
    for again in (message, message, message.replace("20260615|", "20260616|").replace("\r", "\n")):
        ack = acknowledged(lims, again)
        assert column(ack, "MSA", 3) == ["Stored as submission 1."]
        assert (ack["MSA.F1"], ack["MSA.F2"]) == ("AA", "M1")
    ack = acknowledged(lims, oru(Sample("S-2")))
    assert (ack["MSA.F1"], ack["ERR.F3"]) == ("AE", "205")
    assert ack["MSA.F3"].startswith("This control id (MSH-10) was used for submission 1")
    other_sender = message.replace("|LIMS|Lab|", "|LIMS|Annex|")
    assert acknowledged(lims, other_sender)["MSA.F3"] == "Stored as submission 2."


def test_each_way_to_write_a_value_is_read(lims, toy):
    cases = [
        (["OBX|1|NM|x^^L^20636-7^^LN|| +0120.0 |^umol/L|||||F"], 120),
        (["OBX|1|SN|Alanine||^120|umol/L|||||F"], 120),
        (["OBX|1|SN|Alanine||=^.12|mmol/L|||||U"], 120),
        (["OBX|1|ST|Alanine||<5|umol/L|||||F"], "<5"),
        (["OBX|1|NM|Alanine||<5|umol/L|||||F"], "<5"),
        (["OBX|1|NM|Alanine||QNS|umol/L|||||F"], "QNS"),
        (["OBX|1|NM|Alanine||300|umol/L||>|||F"], ">300"),
        (["OBX|1|SN|Alanine||^100^-^200|umol/L|||||F"], "a range"),
        (["OBX|1|SN|Alanine||^1^^200|umol/L|||||F"], "two numbers"),
        (["OBX|1|CWE|Alanine||260415000|umol/L|||||F"], "a code"),
        (['OBX|1|NM|Alanine||""|umol/L|||||F'], None),
        ([ALANINE, "OBX|2|NM|Alanine||160.0|umol/L|||||D"], None),
        ([ALANINE, "OBX|2|NM|Alanine||||||||D", ALANINE.replace("160", "120")], 120),
        ([ALANINE, SPECIMEN, ORDER, ALANINE[:-1] + "W"], None),
        ([ALANINE, "NTE|1||C:\\odd", "OBX|2|NM|Sodium||1,5||||||?", "ZXY|1"], 160),
    ]
    expected = send_json(lims, [USUAL | {"Alanine": meant} for _, meant in cases])
    for number, ((segments, _), wanted) in enumerate(zip(cases, expected, strict=True)):
        (result,) = send_hl7(lims, message=with_alanine(*segments, control_id=number))
        assert result["status"] == wanted["status"], segments
        assert result["score"] == pytest.approx(wanted["score"]), segments


def test_orders_of_one_specimen_may_describe_it_more_or_less_fully(lims, toy):
    fuller = "SPM|1|S-1||119364003^^SCT^SER" + "|" * 13 + "202606140830"
    (result,) = send_hl7(lims, message=with_alanine(ALANINE, fuller, "OBR|2|O-7||other"))
    assert (result["status"], result["collected_at"]) == ("scored", "2026-06-14T08:30:00")


def test_line_feeds_alone_end_segments_that_have_no_fields(lims, toy):
    (result,) = send_hl7(lims, message=with_alanine(ALANINE, "ZXY").replace("\r", "\n"))
    assert result["status"] == "scored"


def test_a_doubtful_message_is_refused_with_its_place(lims, toy):
    whole = oru(Sample())
    for message, cause in [
        (whole.replace("160.0", "160,5"), "OBX in segment 4 has '160,5' for a number"),
        (whole.replace("160.0", "1,600"), "no comma"),
        (whole.replace("160.0", "160~80"), "repeats its value"),
        (whole.replace("160.0", "1^60"), "more parts"),
        (with_alanine("OBX|1|SN|Alanine||<>^5|umol/L|||||F"), "starts its SN value"),
        (with_alanine("OBX|1|NM|Alanine||160|umol/L"), "has the status ''"),
        (with_alanine("OBX|1|NM|Alanine||160|umol/L|||||R"), "preliminary or pending"),
        (with_alanine("OBX|1|NM|Alanine|||umol/L|||||U"), "Send the value too"),
        (oru(Sample(), Sample(patient="P-2")), "to a second patient"),
        (oru(Sample(), Sample("S-2")).replace("Clinic", "Annex", 1), "Two different patients"),
        (oru(Sample(), Sample(order="O-0", collected="2026-06-13")), "a second type, time"),
        (oru(Sample(), Sample(order="O-0", material="UR")), "a second type"),
        (oru(Sample(), Sample()), "2 orders for 'toy'"),
        (oru(Sample(born="1960-13-01")), "Field 7 of PID"),
        (whole.replace("OBR|", "ORC|CA\rOBR|"), "is cancelled"),
        (whole.replace("S-1", "S\\1"), "escape that is not closed"),
        (whole.replace("OBR|", "ZBR|"), "follows no OBR"),
        (whole.replace("\r", "|"), "all on one line"),
        (whole + whole, "one whole message at a time"),
        (whole.encode("latin-1"), "Declare the message's character set"),
        (oru(Sample(), charset="BIG-5"), "MSH-18 declares 'BIG-5'"),
    ]:
        with pytest.raises(Refused, match=cause):
            send_hl7(lims, message=message)
    assert answer(lims.get("/api/v1/submissions"))["submissions"] == []


def test_the_header_decides_the_kind_of_acknowledgement(lims, toy):
    whole = oru(Sample())
    assert acknowledged(lims, whole.replace("ORU^R01^ORU_R01", "ADT^A01"))["MSA.F1"] == "AR"
    assert lims.post(HL7, content="hello").status_code == 422
    training = whole.replace("|P|2.5.1|||", "|T|2.5.1|||AL")
    assert acknowledged(lims, training)["MSA.F1"] == "CA"
    message = result_message(lims, {"id": 1})
    assert (message["MSH.F11"], message["NTE.F3"]) == ("T", "Practice, not for reporting.")


def test_the_declared_character_set_and_delimiters_are_used(lims, toy):
    message = oru(Sample("Zürich-\\XE9\\"), charset="8859/1").replace("\\E\\", "\\")
    message = message.replace("umol", "µmol").translate(str.maketrans("|^", "#$"))
    (result,) = send_hl7(lims, message=message.encode("latin-1"))
    assert (result["sample_id"], result["status"]) == ("Zürich-é", "scored")
    response = lims.get("/api/v1/results/1/hl7")
    assert "Müllerová^Eva".encode("latin-1") in response.content
    assert parsed(response.text)["MSH.F18"] == "8859/1"


def test_an_obx_is_read_afresh_if_more_than_its_number_differs_from_an_earlier_one(lims, toy):
    second = "OBX|1|NM|Alanine||120|umol/L|||||F"
    cases = [
        (second, 120),
        (second.replace("120|u", "0.12|m"), 120),
        (second.replace("L||", "L||>"), ">120"),
        (second.replace("120", "<120"), "<120"),
        (second[:-1] + "X", None),
    ]
    whole = oru(Sample(), Sample("S-2", usual(Alanine=120)))
    for number, (segment, meant) in enumerate(cases):
        message = whole.replace(second, segment).replace("|M1|", f"|{number}|")
        _, result = send_hl7(lims, message=message)
        (wanted,) = send_json(lims, [USUAL | {"Alanine": meant}])
        assert (result["score"], result["flags"]) == (
            pytest.approx(wanted["score"]),
            wanted["flags"],
        )


def test_one_order_for_each_test_is_read_as_one_specimen(lims, toy):
    header, patient, order, *values, specimen = oru(Sample()).split("\r")[:-1]
    groups = [f"OBR|1|T{at}||test{at}\r{value}\r{specimen}" for at, value in enumerate(values)]
    (result,) = send_hl7(lims, message="\r".join([header, patient, *groups, order, specimen]))
    assert (result["order_id"], result["score"]) == ("O-0", send_json(lims, [USUAL])[0]["score"])


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(st.text(st.characters(codec="utf-8") | st.sampled_from('|^~\\&\r\n\x0b\x1c"')))
def test_any_text_survives_writing_and_reading(text):
    data = write_message({10: "1"}, write_segment("NTE", {1: [text, "x"], 2: "end"}), "")
    assert not {0x0B, 0x1C, 0x0A} & set(data)
    assert read_segments(data)[1].text(1) == text


def test_a_client_of_another_library_gets_its_acknowledgement_after_the_commit(
    start_server, toy, with_key
):
    port, sample = free_port(), Sample(f"S{ODD}")
    server = start_server(options=["--mllp-port", str(port)])
    with MLLPClient("127.0.0.1", port) as client:
        messages = [oru(sample).replace("160.0", "1,6"), oru(sample), oru(sample)]
        acks = [parsed(client.send_message(each)[1:-2].decode()) for each in messages]
        server.kill()
    assert [ack["MSA.F1"] for ack in acks] == ["AE", "AA", "AA"]
    (result,) = answer(with_key("read_all").get("/api/v1/results"))["results"]
    assert (result["sample_id"], result["status"]) == (sample.id, "scored")
    assert "P-1" not in server.log


def test_mllp_takes_split_and_joined_frames_and_nothing_else(database, toy, monkeypatch):
    def converse(*pieces):
        with socket.create_connection(listener.getsockname()) as client:
            for piece in pieces:
                client.sendall(piece)
            client.shutdown(socket.SHUT_WR)
            with client.makefile("rb") as answers:
                return answers.read()

    monkeypatch.setattr(mllp, "MOST_BYTES", 2000)
    first, second = (b"\x0b" + oru(Sample(), control_id=n).encode() + b"\x1c\r" for n in "AB")
    with socket.create_server(("127.0.0.1", 0)) as listener, mllp.listening(database, listener):
        assert converse(first[:50], first[50:] + b"\n" + second).count(b"MSA|AA|") == 2
        assert converse(b"POST / HTTP/1.1\r\n\r\n" + first) == b""
        assert converse(first[:-2]) == b""
        assert b"MSA|AR|" in converse(b"\x0bhello\x1c\r")
        assert b"MSA|AE|A|A message over MLLP has at most" in converse(first[:-2] + b"x" * 2000)


def test_a_message_that_was_stored_under_a_higher_limit_gets_its_first_answer(lims, toy):
    message = oru(*(Sample(f"S-{n}") for n in "123"))
    assert "Stored as submission 1." in lims.post(HL7, content=message).text
    lims.app.state.database.most_samples = 5
    assert "Stored as submission 1." in lims.post(HL7, content=message).text
    assert "at most 2" in lims.post(HL7, content=message.replace("|M1|", "|M2|")).text
