"""What must hold whatever people do, and in whichever order."""

import random
import re
from collections import Counter

import pytest

from panelscore.web.rules import ruled_routes
from tests.submissions.lab import HIGH, LOW, UNREADABLE, answer, faults, recomputes, send, set_lab

pytestmark = pytest.mark.usefixtures("toy")
RELEASED = ("final", "corrected")
REVISIONS = ("correct", "rescore")
STEPS = ("send", "release", "release", "release", "choose", "withdraw", *REVISIONS)


def test_no_route_shows_a_key_anothers_results(assembled_app, lims, checker, with_key):
    send(lims, {"TUBE-77": HIGH})
    answer(checker.post("/api/v1/submissions/1/release"))
    other, filled = with_key(name="other"), {"name": "toy", "table": "results.csv", "position": "0"}
    shown = 0
    for route, _ in ruled_routes(assembled_app):
        path = re.sub(r"{(.*?)}", lambda found: filled.get(found[1], "1"), route.path)
        if "GET" in route.methods:
            theirs, own = other.get(path), lims.get(path)
            shown += b"TUBE-77" in own.content
            assert b"TUBE-77" not in theirs.content, path
            assert theirs.is_error or not re.search(r"/(results|submissions)/1", path), path
    assert shown >= 5


@pytest.mark.parametrize("seed", range(3))
def test_a_sample_keeps_one_released_score_until_a_reviewer_decides_otherwise(
    lims, checker, database, seed
):
    set_lab(database, self_release=True)
    chance, before = random.Random(seed), {}
    for step in ("send", *chance.choices(STEPS, k=70)):
        if step == "send":
            send(lims, {name: chance.choice([HIGH, LOW, UNREADABLE]) for name in "abc"})
        else:
            standing = [each for each in before.values() if each["state"] != "withdrawn"]
            result = chance.choice(standing or [*before.values()])
            body, path = {"reason": "Why"}, f"results/{result['id']}"
            if step == "correct":
                body["values"] = {"Alanine": chance.uniform(60, 160)}
            elif step == "rescore":
                path = f"submissions/{result['submission_id']}"
            assert checker.post(f"/api/v1/{path}/{step}", json=body).status_code in (200, 201, 409)

        now = {
            each["id"]: each for each in answer(lims.get("/api/v1/results?limit=1000"))["results"]
        }
        reported = [each for each in now.values() if each["state"] in RELEASED and each["call"]]
        assert max(Counter(each["sample_id"] for each in reported).values(), default=0) <= 1
        for key, old in before.items():
            assert now[key] | {"state": old["state"]} == old
            if old["state"] == "withdrawn" or (old["state"] in RELEASED and step in REVISIONS):
                assert now[key]["state"] == old["state"]
            if now[key]["state"] in RELEASED and old["supersedes"]:
                assert now[old["supersedes"]]["state"] == "withdrawn"
        before = now
    assert all(recomputes(lims, {"id": key}) for key in {r["submission_id"] for r in now.values()})
    assert faults(database) == []
