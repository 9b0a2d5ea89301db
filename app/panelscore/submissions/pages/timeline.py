"""A subject's results in the order of their collection, and a chart of each model's scores."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime, tzinfo
from operator import itemgetter
from typing import Any, NamedTuple

from markupsafe import Markup
from sqlalchemy import Connection

from panelscore.registry.figures import cut_lines
from panelscore.reports.charts import Axis, Line, Points, ReferenceLine, plot
from panelscore.scoring.decisions.base import Decision
from panelscore.subjects.records import SubjectRow
from panelscore.submissions.exports.result_json import listed_results
from panelscore.submissions.storage.entities import RELEASED, ResultState
from panelscore.submissions.storage.read import WITH_STATE, found_by
from panelscore.submissions.storage.score_history import collected
from panelscore.submissions.tables import results

MOST_SHOWN = 500
_MOST_TICKS = 6
_DAY = 86_400


class _Dated(NamedTuple):
    moment: datetime
    number: int
    tube: int | None
    row: dict[str, Any]
    decision: Decision


def timeline_of(
    connection: Connection, subject: SubjectRow, zone: tzinfo
) -> tuple[list[tuple[dict[str, Any], Decision]], list[Markup]]:
    """Return a subject's results, latest collection first. Undated tubes go by first arrival."""
    named = WITH_STATE.where(results.c.subject_ref == subject.id).order_by(results.c.id.desc())
    found = found_by(connection, named.limit(MOST_SHOWN))
    # A rerun without a subject id still belongs to the subject of its tube.
    tubes = results.c.specimen_ref.in_({result.specimen_ref for result, _ in found} - {None})
    unnamed = found_by(connection, WITH_STATE.where(tubes, results.c.subject_ref.is_(None)))
    found = [*found, *unnamed][:MOST_SHOWN]
    listed = sorted(zip(found, listed_results(connection, found), strict=True), key=itemgetter(0))
    stated = {r.id: at for r, _ in found if (at := collected(r.collected_at, zone))}
    dates = {r.specimen_ref or r.id: row["received_at"] for (r, _), (row, _) in reversed(listed)}
    dates |= {r.specimen_ref or r.id: stated[r.id] for (r, _), _ in listed if r.id in stated}
    dated = sorted(
        _Dated(
            stated.get(r.id, dates[r.specimen_ref or r.id]).astimezone(zone),
            *(r.id, r.specimen_ref, row, decision),
        )
        for (r, _), (row, decision) in listed
    )
    # Scores compare only within one version. A tube is drawn once, by its released result if any.
    series: dict[tuple[str, str], dict[int, _Dated]] = defaultdict(dict)
    for each in sorted(dated, key=lambda each: (each.row["state"] in RELEASED, each.number)):
        row = each.row
        if each.tube and row["score"] is not None and row["state"] != ResultState.WITHDRAWN:
            series[row["model"]["name"], row["model"]["version"]][each.tube] = each
    charts = [_chart(*key, sorted(own.values())) for key, own in series.items() if len(own) > 1]
    return [(each.row, each.decision) for each in reversed(dated)], charts


def _chart(model: str, version: str, series: Sequence[_Dated]) -> Markup:
    days = [
        e.moment.toordinal() + (e.moment.hour * 3600 + e.moment.minute * 60) / _DAY for e in series
    ]
    scores = [each.row["score"] for each in series]
    decision = max(series, key=lambda each: each.number).decision
    names = [f"{e.moment:%Y-%m-%d}: {e.decision.printed(e.row['score'])}" for e in series]
    marks: list[Line | Points | ReferenceLine] = [Line(days, scores, guide=True)]
    for label, is_released in (("Released", True), ("Not yet released", False)):
        own = [at for at, e in enumerate(series) if (e.row["state"] in RELEASED) == is_released]
        if own:
            x, y = ([part[at] for at in own] for part in (days, scores))
            marks.append(Points(x, y, label, [names[at] for at in own]))
    if decision.chart_ticks():
        marks += [ReferenceLine(y=cut) for cut in decision.cut_points]
    else:
        marks += [ReferenceLine(cut.label, y=cut.x) for cut in cut_lines(decision)]
    first, last = int(days[0]), int(days[-1])
    ticks = range(first, last + 1, (last - first) // _MOST_TICKS + 1)
    margin = max(0.05 * (days[-1] - first), 0.5)
    across = Axis(
        "Collected, or received where no date was given",
        low=first - margin,
        high=days[-1] + margin,
        ticks={float(day): date.fromordinal(day).isoformat() for day in ticks},
    )
    title, description = f"{model}, version {version}", f"Scores by date. {'; '.join(names[-12:])}."
    return plot(title, across, Axis("Score"), marks, description=description, wide=True)
