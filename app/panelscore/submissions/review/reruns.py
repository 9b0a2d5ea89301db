"""Find reruns: one model's results for one sample id. The choice among them is in decisions.py."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy

import orjson
from sqlalchemy import Connection, func, select

from panelscore.panels.panel import SetAside
from panelscore.store.rows import among
from panelscore.submissions.storage.entities import ResultRow, ResultState
from panelscore.submissions.storage.lineage import predecessors, replacements
from panelscore.submissions.storage.read import ResultWithState, found_among
from panelscore.submissions.tables import results

Runs = dict[str, dict[str, int]]  # model -> sample id -> its latest result
_Group = tuple[str, str, int | None]  # a model, a sample id and a subject
_ANYONE = 0

# This query looks each id up in the index once, however often the sample was run. It returns one
# JSON object, since fetching a row costs more than finding it. If no stored id lies in the range of
# the new ids, as with fresh accession numbers, one look-up serves the whole plate. It uses min
# because with EXISTS, PostgreSQL may read the whole table.
_LATEST = """
    SELECT CAST({gather}(given.value, (
        SELECT id FROM results WHERE sample_id = given.value AND model = {mark}
        AND practice = {false} ORDER BY id DESC LIMIT 1
    )) AS text) FROM {ids} AS given
    WHERE {mark} OR (SELECT min(sample_id) FROM results WHERE sample_id >= {mark}) <= {mark}
"""
_STATEMENTS = {
    "sqlite": _LATEST.format(gather="json_group_object", mark="?", false=0, ids="json_each(?)"),
    "postgresql": _LATEST.format(
        gather="json_object_agg",
        mark="%s",
        false="false",
        ids="json_array_elements_text(CAST(%s AS json))",
    ),
}


def latest_runs(connection: Connection, samples: Iterable[tuple[str, Sequence[str]]]) -> Runs:
    """Find the latest result of each sample id. `samples` pairs a model's name with its ids."""
    asked: dict[str, list[str]] = defaultdict(list)
    for model, sample_ids in samples:
        asked[model] += sample_ids
    runs: Runs = {model: {} for model in asked}
    for model, ids in asked.items():
        if not ids:
            continue
        statement, listing = _STATEMENTS[connection.dialect.name], orjson.dumps(ids).decode()
        # A database may sort ids that are not ASCII differently, so their range is not used.
        given = model, listing, not listing.isascii(), min(ids), max(ids)
        latest = connection.exec_driver_sql(statement, given).scalar()
        runs[model] = orjson.loads(latest or "{}")
    return runs


class OtherRuns:
    """Finds the other runs of some results' samples, of which only one may be reported.

    Another run has the same model and sample id, is not withdrawn, and is not of another subject.
    """

    def __init__(self, connection: Connection, own: Sequence[ResultRow]) -> None:
        repeated = _repeated(connection, {r.sample_id for r in own if r.specimen_ref})
        self._groups: dict[_Group, list[ResultWithState]] = defaultdict(list)
        pending = []
        for found in found_among(connection, results.c.sample_id, repeated):
            run, state = found
            if run.specimen_ref and state != ResultState.WITHDRAWN:
                for subject in (run.subject_ref, _ANYONE):
                    self._groups[run.model, run.sample_id, subject].append(found)
                if state == ResultState.PRELIMINARY:
                    pending.append(run)
        # A released result and the correction that awaits release in its place are one run.
        lines = predecessors(connection, pending)
        self._linked = {(old.id, new) for new, line in lines.items() for old, _ in line}

    def of(self, result: ResultRow) -> Iterator[ResultWithState]:
        """Yield a result's other runs, oldest first."""
        groups = (self._groups.get(key, ()) for key in _groups_of(result))
        return (found for found in heapq.merge(*groups) if self._is_other(result, found.result))

    def only(self, wanted: Callable[[ResultRow, str], bool]) -> "OtherRuns":
        some = copy(self)
        some._groups = {k: [f for f in group if wanted(*f)] for k, group in self._groups.items()}
        return some

    def latest(self, result: ResultRow) -> int:
        """Return the id of a result's newest other run, or 0."""
        newest = (
            next((run.id for run, _ in reversed(group) if self._is_other(result, run)), 0)
            for group in (self._groups.get(key, []) for key in _groups_of(result))
        )
        return max(newest, default=0)

    def _is_other(self, result: ResultRow, run: ResultRow) -> bool:
        pair = min(result.id, run.id), max(result.id, run.id)
        return run.id != result.id and pair not in self._linked


def other_runs(connection: Connection, result: ResultRow) -> list[ResultWithState]:
    return list(OtherRuns(connection, [result]).of(result))


def scores_lost(chosen: ResultRow, others: Iterable[ResultWithState]) -> list[ResultWithState]:
    """Return the scored runs that would be withdrawn if a run with no score were reported."""
    return [run for run in others if run.result.status == "scored" and chosen.status != "scored"]


def rerun_needless(connection: Connection, failed: Sequence[ResultRow]) -> dict[int, str]:
    """Return the reason, by result id, for each unscored result that needs no rerun."""
    scored = OtherRuns(connection, failed).only(lambda run, _: run.status == "scored")
    replaced, reasons = replacements(connection, (result.id for result in failed)), {}
    for result in failed:
        if {flag["code"] for flag in orjson.loads(result.flags or "[]")} & {*SetAside}:
            reasons[result.id] = "cancelled or rejected by its sender"
        elif result.id in replaced:
            reasons[result.id] = "corrected or rescored since"
        elif other := scored.latest(result):
            reasons[result.id] = f"scored in another run, as result {other}"
    return reasons


def _groups_of(result: ResultRow) -> list[_Group]:
    subjects = (result.subject_ref, None) if result.subject_ref else (_ANYONE,)
    return [(result.model, result.sample_id, each) for each in subjects if result.specimen_ref]


def _repeated(connection: Connection, sample_ids: set[str]) -> set[str]:
    """Return the sample ids that have several results. The query needs only the index."""
    name = results.c.sample_id
    query = select(name).where(among(connection, name, sample_ids))
    return set(connection.scalars(query.group_by(name).having(func.count() > 1)))
