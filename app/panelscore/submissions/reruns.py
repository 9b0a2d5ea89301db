"""A sample id that a model has seen before is a rerun. One of its runs is the reportable one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import orjson
from sqlalchemy import Connection, false, text

from panelscore.submissions.bulk import chunks
from panelscore.submissions.entities import Result, State
from panelscore.submissions.stored import Found, found_where
from panelscore.submissions.tables import results

Runs = dict[str, dict[str, int]]  # model -> sample id -> its latest result

# One descent of the index for each id, however often it has been run.
_LATEST = """
    SELECT (
        SELECT id FROM results WHERE sample_id = given.value AND model = :model
        AND practice = {false} ORDER BY id DESC LIMIT 1
    ) FROM {ids}
"""
_STATEMENTS = {
    "sqlite": text(_LATEST.format(false=0, ids="json_each(:ids) AS given ORDER BY given.key")),
    "postgresql": text(
        _LATEST.format(
            false="false",
            ids="json_array_elements_text(CAST(:ids AS json)) WITH ORDINALITY AS given(value, at) "
            "ORDER BY given.at",
        )
    ),
}


def latest_runs(connection: Connection, samples: Iterable[tuple[str, Sequence[str]]]) -> Runs:
    """`samples` pairs a model's name with sample ids."""
    asked: dict[str, list[str]] = defaultdict(list)
    for model, sample_ids in samples:
        asked[model] += sample_ids
    runs = {}
    for model, ids in asked.items():
        parameters = {"model": model, "ids": orjson.dumps(ids).decode()}
        latest = connection.execute(_STATEMENTS[connection.dialect.name], parameters).scalars()
        runs[model] = dict(zip(ids, latest.all(), strict=True))
    return runs


def other_runs(connection: Connection, own: Sequence[Result]) -> dict[int, list[Found]]:
    """By result id, the other results of its sample that have not been withdrawn."""
    samples = [each for each in own if each.status in ("scored", "no_result") and not each.practice]
    runs: dict[tuple[str, str], list[Found]] = defaultdict(list)
    for ids in chunks({result.sample_id for result in samples}):
        same = results.c.sample_id.in_(ids), results.c.practice == false()
        for found in found_where(connection, *same):
            if found.state != State.WITHDRAWN and found.result.status != "control":
                runs[found.result.model, found.result.sample_id].append(found)
    others = {
        result.id: [
            run for run in runs[result.model, result.sample_id] if _rivals(result, run.result)
        ]
        for result in samples
    }
    return {result_id: found for result_id, found in others.items() if found}


def _rivals(one: Result, other: Result) -> bool:
    """Two subjects' samples are two samples, whatever their tubes say."""
    return one.id != other.id and len({one.subject_id, other.subject_id} - {None}) <= 1
