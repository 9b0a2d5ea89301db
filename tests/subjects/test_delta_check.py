"""The delta check, with the subjects' scores read before the write, as for a large submission."""

import random
import re

import pytest

from panelscore.audit.actor import SYSTEM
from panelscore.subjects import settings
from panelscore.submissions import service
from panelscore.submissions.review import delta, merging, revisions
from panelscore.submissions.storage.score_history import DatedScore
from tests.subjects.bench import CORRECTOR
from tests.subjects.test_large_submissions import once
from tests.submissions.lab import HIGH, LOW
from tests.support.databases import on_both_databases


@pytest.fixture(autouse=True)
def every_submission_is_large(bench, monkeypatch):
    monkeypatch.setattr(delta, "_FEW_SUBJECTS", 0)
    with bench.database.write() as connection:
        settings.save(connection, SYSTEM, settings.SubjectSettings(delta_limits={"toy": 1}))


def compared_with(result):
    found = re.search(r"previous sample \(result (\d+)\)", result.flags or "")
    return found and int(found[1])


def send(bench, tube, values, subject="ANN"):
    (result,) = bench.send({tube: values}, subject_id=[subject]).results
    return result


@on_both_databases
def test_it_heeds_what_happened_after_the_scores_were_read(bench, monkeypatch):
    def after(step, tube, values):
        once(monkeypatch, service, "write_for", step)
        return send(bench, tube, values)

    first, meanwhile = send(bench, "first", HIGH), []
    second = after(lambda: meanwhile.append(send(bench, "between", LOW)), "second", HIGH)
    assert compared_with(meanwhile[0]) == first.id
    assert compared_with(second) == meanwhile[0].id
    assert compared_with(after(lambda: bench.withdraw(second), "third", LOW)) is None

    alias = send(bench, "alias", HIGH, "A N N")

    def merge():
        with bench.database.write() as connection:
            merging.merge(connection, SYSTEM, alias.subject_ref)

    assert compared_with(after(merge, "fourth", LOW)) == alias.id
    assert bench.faults() == []


@on_both_databases
def test_each_score_is_compared_with_the_last_other_tube_that_stands(bench):
    chance, standing = random.Random(0), []
    for turn in range(8):
        subjects = chance.choices("ABC", k=6)
        days = [f"2026-01-{chance.randint(1, 28):02}" for _ in subjects]
        tubes = [(f"{each}{chance.randint(1, 5)}", chance.choice([HIGH, LOW])) for each in subjects]
        stored = bench.send(tubes, subject_id=subjects, collected_at=days)
        if turn % 3 == 2:
            stored = revisions.rescore(bench.database, CORRECTOR, stored.submission.id, "Again")
        standing += stored.results
        for result in stored.results:
            earlier = [
                (each.collected_at, each.specimen_ref, each.id, each.score)
                for each in standing
                if each.subject_id == result.subject_id and each.sample_id != result.sample_id
                if (each.collected_at, each.specimen_ref)
                < (result.collected_at, result.specimen_ref)
            ]
            *_, previous, score = max(earlier, default=(None, result.score))
            assert compared_with(result) == (previous if abs(result.score - score) > 1 else None)
        bench.withdraw(standing.pop(chance.randrange(len(standing))))


@pytest.mark.parametrize("day", ["", "2026-01-01"])
@pytest.mark.parametrize("is_rescored", [False, True])
def test_an_undated_rerun_or_a_rescore_keeps_its_tubes_place(bench, admin, day, is_rescored):
    bench.send({"first": LOW}, subject_id=["ANN"], collected_at=[day])
    second = send(bench, "second", HIGH)
    if is_rescored:
        (again,) = revisions.rescore(bench.database, CORRECTOR, 1, "Again").results
    else:
        again = send(bench, "first", LOW)
    assert compared_with(again) is None
    assert compared_with(send(bench, "third", LOW)) == second.id
    tubes = re.findall(r">(first|second|third)<", admin.get("/subjects?id=ann").text)
    assert tubes == ["third", "second", "first", "first"]


def test_a_change_of_exactly_the_limit_is_not_flagged():
    def flagged(*scores):
        runs = [DatedScore(1, None, n, n, score) for n, score in enumerate(scores)]
        return bool(list(delta._flags(runs, {1: 1.0})))

    assert (flagged(1.2, 2.2), flagged(1.2, 2.200001)) == (False, True)
