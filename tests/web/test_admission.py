"""Large work takes turns, small work goes past it, and work too large for any turn is refused."""

import asyncio
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from panelscore.errors import BadInput, TooLarge, Unavailable
from panelscore.http import admission
from panelscore.http.admission import LARGEST, MEDIUM, SMALL, admitting
from panelscore.panels import limits
from panelscore.panels.choices import Choices
from panelscore.panels.readers import json_input, read_files
from panelscore.panels.readers.tables.delimited import read_text
from panelscore.panels.readers.workbooks import outline
from panelscore.reports import pdf
from panelscore.store.database import Database
from panelscore.submissions.exports import pdf as exported_pdf
from panelscore.web import app, large_requests
from tests.lims.messages import HL7, SCORE, Sample, bundle, oru
from tests.studies.bench import until
from tests.support.exports import as_workbook
from tests.web.samples import MODEL, example_file, submit

PATH = f"/api/v1/models/{MODEL}/submissions"


def work(cost, during=lambda: None):
    with admitting():
        limits.admit("all", cost)
        return during()


def test_large_work_goes_one_at_a_time_and_in_order_while_the_rest_goes_past():
    done = []
    with ThreadPoolExecutor(3) as threads, admitting() as first:
        first.admit("all", LARGEST)
        for number in (1, 2):
            threads.submit(work, MEDIUM + 1, lambda number=number: done.append(number))
            until(lambda number=number: len(admission._LARGE_LANE._line) > number)
        for cost in (SMALL, MEDIUM):
            threads.submit(work, cost, lambda: done.append("past")).result()
    assert done == ["past", "past", 1, 2]


@pytest.mark.parametrize("cost", [MEDIUM, LARGEST])
def test_garbage_is_collected_as_usual_once_large_work_has_ended(cost):
    assert not work(cost, gc.isenabled)
    until(gc.isenabled)


def test_what_large_work_left_in_cycles_is_freed_before_the_next_begins():
    class Table:
        def __init__(self):
            self.itself = self

    left = work(LARGEST, lambda: weakref.ref(Table()))
    assert work(LARGEST, left) is None


def test_the_lane_is_left_even_if_no_thread_can_be_started(monkeypatch):
    def fail(_):
        raise RuntimeError("can't start new thread")

    work(LARGEST, lambda: monkeypatch.setattr(admission.threading.Thread, "start", fail))
    assert not admission._LARGE_LANE.is_busy


def test_medium_work_that_grows_large_does_not_block_the_tidying_that_it_waits_for():
    with admitting() as growing:
        growing.admit("all", MEDIUM)
        work(LARGEST)
        growing.admit("all", LARGEST)
    until(gc.isenabled)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n"])
def test_a_text_that_is_split_in_steps_has_the_same_rows_and_line_numbers(monkeypatch, ending):
    text = ending.join(["id,a", *(f"S{n},{n**3}" for n in range(50)), "", "last,1"]).encode()
    whole = read_text(text)
    assert len(whole) == 52
    for size in range(1, 30):
        monkeypatch.setattr(limits, "MEGABYTE", size)
        assert read_text(text) == whole


def test_a_message_of_too_many_specimens_is_refused_before_its_values_are_read(lims):
    lims.app.state.database.most_samples = 5
    samples = [Sample(f"S-{n}") for n in "123"]
    refusal = "These are 3 specimens, and a message holds at most 2."
    assert refusal in lims.post(HL7, content=oru(*samples) + "not a segment").text
    broken = bundle(*samples)
    broken["entry"].insert(0, {"resource": {"resourceType": "observation"}})
    assert refusal in lims.post(SCORE, json=broken).text
    assert refusal in lims.post(HL7, content=oru(*samples).replace("|", "!")).text


def test_parts_add_up_but_one_that_is_read_again_counts_once():
    with admitting():
        for part in "aab":
            limits.admit(part, LARGEST // 2)
        with pytest.raises(TooLarge, match="may take 1,400 MB"):
            limits.admit("c", LARGEST // 2)


def test_one_who_gives_up_waiting_leaves_the_line(monkeypatch):
    async def wait():
        with admitting() as own:
            await own.expect(LARGEST)

    with admitting() as first:
        first.admit("all", LARGEST)
        with pytest.raises(TimeoutError):
            asyncio.run(asyncio.wait_for(wait(), 0.01))
        monkeypatch.setattr(admission, "_WAIT_SECONDS", 0.01)
        with pytest.raises(Unavailable, match="other large work"):
            asyncio.run(wait())
    monkeypatch.undo()
    asyncio.run(wait())


def test_pdfs_and_long_bodies_wait_without_holding_up_other_requests(lims):
    here = f"/api/v1/submissions/{submit(lims).json()['id']}"
    padded = {"file": ("plate.csv", example_file() + b" " * 2 * limits.MEGABYTE + b"\n")}
    with ThreadPoolExecutor(51) as threads, admitting() as first:
        first.admit("all", MEDIUM)
        waiting = [threads.submit(lims.get, f"{here}/report.pdf?batch_id=none") for _ in range(50)]
        waiting.append(threads.submit(lims.post, PATH, files=padded))
        until(lambda: len(admission._MEDIUM_LANE._line) == 52)
        assert lims.get(here).status_code == 200
        assert submit(lims).status_code == 201
    assert [each.result().status_code for each in waiting] == [404] * 50 + [201]


def test_what_would_not_fit_in_memory_is_refused_by_every_interface(lims, monkeypatch):
    here = f"/api/v1/submissions/{submit(lims).json()['id']}"
    for module in (admission, large_requests):
        monkeypatch.setattr(module, "LARGEST", 100_000)
    workbook = as_workbook(Run=[["sample_id", "a"], *([f"S{n}", n] for n in range(500))])
    for content in (workbook, b"sample_id,a\n" + b"S,1\n" * 20_000):
        assert "server's memory" in lims.post(PATH, files={"file": content}).json()["detail"]
    assert "server's memory" in lims.post(HL7, content=oru(Sample()) + "NTE\r" * 500).text
    assert lims.get(f"{here}/fhir").status_code == 413
    assert lims.get(f"{here}/downloads/results.csv").status_code == 200


def test_a_message_of_too_many_segments_is_refused_before_it_is_taken_apart(lims):
    answer = lims.post(HL7, content=oru(Sample()) + "NTE\r" * 1_200_000).text
    assert "the limit is 1,200,000" in answer


def test_the_start_of_a_table_shows_too_many_samples_but_long_tables_and_blank_rows_pass():
    def read(*lines):
        return read_files([("a.csv", "\n".join([*lines, ""]).encode())], most_samples=20)

    with pytest.raises(TooLarge, match="more than 20 samples"):
        read("sample_id,Alanine", *(f"S{n:03},{n}.5" for n in range(100)), '"unread')
    names = ("Alanine", "Glycine", "Serine", "Valine")
    long = (f"S{n},{name},{n}.5" for name in names for n in range(20))
    assert len(read("sample_id,analyte,value", *long)) == 20
    assert len(read("sample_id,Alanine", "S1,1.5", *[","] * 100)) == 1


def test_the_outline_of_a_workbook_shows_too_many_samples_but_a_long_table_passes(monkeypatch):
    def read(*rows):
        return read_files([("a.xlsx", as_workbook(Run=list(rows)))], most_samples=250)

    monkeypatch.setattr(outline, "_QUICKLY_READ_BYTES", 0)
    names = ("Alanine", "Glycine", "Serine", "Valine")
    with pytest.raises(TooLarge, match="more than 250 samples"):
        read(["sample_id", *names], *([f"S{n}", n + 0.5, 2.5, 3.5, 4.5] for n in range(700)))
    # The start of this one looks like a table with a row for each sample.
    long = ([f"S{n}", name, n + 0.5] for name in names for n in range(250))
    assert len(read(["sample_id", "analyte", "value"], *long)) == 250


@pytest.mark.parametrize(
    "value",
    [
        *("1.10", "-0.0", "7", "1e999", "NaN", "1" * 30, "1,", '2, "Serine": 3'),
        *('"<LOD"', '"\\ud800"', '"\\ud83d\\ude00"', '"\\"values\\": {"'),
    ],
)
def test_long_json_is_read_or_refused_as_short_json_is(value, monkeypatch):
    def outcome():
        body = '{"samples": [{"id": "S", "values": {"Serine": ' + value + "}}]}"
        try:
            panel = json_input.read_json(body.encode(), 1)
        except BadInput as refusal:
            return refusal.message
        return panel.values.tobytes(), panel.marks.tobytes(), repr(panel.texts)

    short = outcome()
    monkeypatch.setattr(json_input, "_LONG_BYTES", 0)
    assert outcome() == short


def test_long_json_of_too_many_samples_is_refused_before_it_is_parsed(monkeypatch):
    monkeypatch.setattr(json_input, "_LONG_BYTES", 0)
    with pytest.raises(TooLarge, match="These are 3 samples"):
        json_input.read_json(b'{"samples": [' + b'{"id": "S", "values": {}}, ' * 3, 2)


def test_others_can_write_while_a_starting_process_imports_its_features(database, monkeypatch):
    def gathered(_):
        with closing(Database(database.url, lock_wait=5)) as other, other.write():
            return [started.append]

    started = []
    monkeypatch.setattr(app, "gathered", gathered)
    app.prepare(database)
    assert len(started) == 1


@pytest.mark.parametrize("is_workbook", [False, True])
@pytest.mark.parametrize(
    ("samples", "subjects", "refusal"),
    [(600, 0, None), (600, 300, None), (900, 0, "600 samples,"), (600, 600, "300 samples with")],
)
def test_the_column_of_ids_shows_too_many_samples_or_subjects(
    monkeypatch, is_workbook, samples, subjects, refusal
):
    monkeypatch.setattr(outline, "_QUICKLY_READ_BYTES", 0)
    names = ("Alanine", "Glycine", "Serine", "Valine")
    ids = [(f"S{n}", f"P{n % subjects}" if subjects else "") for n in range(samples)]
    if is_workbook:
        rows = ([*own, n + 0.5, 2.5, 3.5, 4.5] for n, own in enumerate(ids))
        content = as_workbook(Run=[["sample_id", "subject_id", *names], *rows])
    else:
        lines = (f"{tube},{person},{name},1.5\n" for tube, person in ids for name in names)
        content = ("sample_id,subject_id,analyte,value\n" + "".join(lines)).encode()
    if refusal:
        with pytest.raises(TooLarge, match=f"more than {refusal}"):
            read_files([("run", content)], most_samples=600)
    else:
        assert len(read_files([("run", content)], most_samples=600)) == samples


def test_numbered_rows_are_not_counted_as_the_samples_that_head_the_columns(monkeypatch):
    monkeypatch.setattr(outline, "_QUICKLY_READ_BYTES", 0)
    rows = ([n, f"Compound {n}", n + 0.5, 2.5, 3.5] for n in range(1, 900))
    content = as_workbook(Run=[["No", "Compound", "1", "2", "3"], *rows])
    choices = Choices(layout="columns")
    assert len(read_files([("run", content)], choices, most_samples=600)) == 3


def test_a_long_pdf_is_set_in_another_process(lims, monkeypatch):
    path = f"/api/v1/submissions/{submit(lims).json()['id']}/report.pdf"
    monkeypatch.setattr(pdf, "_MOST_BYTES_HERE", 10**9)
    here = lims.get(path).content
    monkeypatch.setattr(pdf, "_MOST_BYTES_HERE", 0)
    monkeypatch.delattr(pdf.typst, "compile")
    assert len(lims.get(path).content) == pytest.approx(len(here), rel=0.02)


def test_a_pdf_of_too_many_samples_is_refused_without_queueing(lims, monkeypatch):
    here = f"/api/v1/submissions/{submit(lims).json()['id']}"
    for module in (large_requests, exported_pdf):
        monkeypatch.setattr(module, "MOST_PRINTED", 1)
    monkeypatch.setattr(admission, "_WAIT_SECONDS", 0.01)
    with admitting() as first:
        first.admit("all", MEDIUM)
        assert lims.get(f"{here}/report.pdf").status_code == 413
