"""A large submission is stored whole, and all else that is done to it takes short turns."""

import pytest
from sqlalchemy import func, select

from panelscore.errors import Conflict, TooLarge, Unavailable
from panelscore.scoring.bundles.manifest import Card
from panelscore.store import pieces
from panelscore.submissions.purge import erase
from panelscore.submissions.review import decisions, in_parts, replacing, revisions
from panelscore.submissions.storage import read, write
from panelscore.submissions.tables import decisions as decided
from tests.subjects.bench import CORRECTOR, RELEASER
from tests.submissions.lab import HIGH, LOW, deploy, pools, set_lab
from tests.support.databases import on_both_databases
from tests.support.models import make_model

SAMPLES = {f"TUBE-{n}": HIGH for n in range(70, 76)}
WHOSE = [f"PERSON-{n}" for n in range(70, 76)]


@pytest.fixture(autouse=True)
def everything_is_large(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 500)
    for module in (in_parts, write):
        monkeypatch.setattr(module, "PART", 2)


def rescore(bench, *only):
    return revisions.rescore(bench.database, CORRECTOR, 1, "Again", only)


def once(monkeypatch, module, name, action):
    """Let something else happen just before the next call of a function."""
    original = getattr(module, name)

    def interrupted(*given):
        monkeypatch.setattr(module, name, original)
        action()
        return original(*given)

    monkeypatch.setattr(module, name, interrupted)


@on_both_databases
def test_it_is_stored_rescored_released_and_purged_in_pieces(bench):
    bench.released(SAMPLES, subject_id=WHOSE, file="plate.csv")
    with bench.database.read() as connection:
        assert read.file_of(connection, 1, 0).content == b"as sent"
    assert len(bench.release(rescore(bench)).released) == 6
    with bench.database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(decided)) == 6
    assert bench.purge("PERSON-72").finished
    assert (bench.traces("TUBE-72", "PERSON-72", "as sent"), bench.faults()) == ([], [])
    assert len(bench.in_force()) == bench.withdraw_all(1) == 5
    with pytest.raises(Conflict, match="have been withdrawn"):
        bench.withdraw_all(1)


def test_two_runs_of_a_sample_are_judged_together_however_far_apart(bench):
    stored = bench.send([("twice", HIGH), *SAMPLES.items(), ("twice", LOW)])
    assert bench.release(stored).held == [1, 8]


def test_a_release_that_was_cut_short_is_finished_by_asking_again(bench, monkeypatch):
    def fail():
        raise Unavailable("Busy")

    stored = bench.send(SAMPLES)
    once(monkeypatch, decisions, "decide", lambda: once(monkeypatch, decisions, "decide", fail))
    with pytest.raises(Unavailable):
        in_parts.release(bench.database, RELEASER, 1)
    assert bench.release(stored).released == [3, 4, 5, 6]
    assert bench.faults() == []


def test_the_labs_rule_releases_what_nobody_has_touched_meanwhile(bench, monkeypatch):
    deploy(bench.database, make_model(version="2", card=Card(research_use_only=False)))
    set_lab(bench.database, auto_release=True)

    def meanwhile():
        bench.withdraw(bench.waiting()[0])
        bench.send({"TUBE-71": LOW})

    once(monkeypatch, in_parts, "give_way", meanwhile)
    stored = bench.send(SAMPLES | pools(100, 101, 99))
    released = [*pools(100, 101, 99), *list(SAMPLES)[2:]]
    assert [sample_id for sample_id, *_ in bench.in_force()] == released
    assert (stored.states.count("final"), bench.faults()) == (7, [])


def test_a_rescore_heeds_what_was_decided_while_it_scored(bench, monkeypatch):
    stored = bench.send(SAMPLES)
    once(monkeypatch, replacing, "write_for", lambda: bench.release(stored, 1))
    rescore(bench, 1, 2)
    assert [state for _, state in bench.results()[:2]] == ["final", "withdrawn"]
    once(monkeypatch, replacing, "write_for", lambda: bench.withdraw(stored.results[2]))
    with pytest.raises(Conflict, match="has been withdrawn"):
        rescore(bench, 3)


def test_a_purge_brings_back_nothing_that_another_has_just_erased(bench, monkeypatch):
    bench.send(SAMPLES, subject_id=WHOSE)
    once(monkeypatch, erase.pieces, "write", lambda: bench.purge("PERSON-71"))
    bench.purge("PERSON-72")
    assert (bench.traces("TUBE-71", "TUBE-72"), bench.faults()) == ([], [])


@on_both_databases
def test_a_purge_finds_the_subject_in_other_peoples_pieces(bench):
    bench.send({"TUBE-7": HIGH}, subject_id=["PERSON-7"])
    bench.send(SAMPLES, well=["not TUBE-7a"] * 6)
    bench.send(SAMPLES, well=["by TUBE-7"] * 6)
    (place,) = bench.purge("PERSON-7").still_held_in
    assert "submission 3" in place


def test_the_limit_is_the_labs_and_holds_for_a_rescore_too(bench):
    bench.send(SAMPLES)
    bench.database.most_samples = 5
    for step in (lambda: bench.send(SAMPLES), lambda: rescore(bench)):
        with pytest.raises(TooLarge, match="at most 5"):
            step()
    assert len(rescore(bench, 1, 2).results) == 2


@pytest.mark.parametrize("detail", ["subject_id", "order_id"])
def test_a_sample_with_a_subject_or_an_order_counts_twice(bench, detail):
    bench.send(SAMPLES, **{detail: WHOSE})
    bench.database.most_samples = 8
    for step in (lambda: bench.send(SAMPLES, **{detail: WHOSE}), lambda: rescore(bench)):
        with pytest.raises(TooLarge, match="at most 8, or 4 with such ids"):
            step()
    assert len(bench.send(SAMPLES, **{detail: WHOSE[:2] + [""] * 4}).results) == 6
    assert len(rescore(bench, 1, 2, 3, 4).results) == 4
