"""Results as a flat table, for CSV and spreadsheets."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from panelscore.panels.panel import DETAILS
from panelscore.scoring.bundle import Model
from panelscore.scoring.decisions import RiskGroups

_SCREENING = ("threshold", "confidence", "probability", "prevalence")
_PROGNOSTIC = ("hazard_ratio", "hazard_ratio_low", "hazard_ratio_high", "hazard_ratio_basis")
_WHERE_PRESENT = ("qc", *DETAILS, "id", "state", "supersedes", "notice")


def result_columns(results: Sequence[Mapping[str, Any]], model: Model) -> dict[str, Sequence[Any]]:
    """The table's columns by heading, from results in their public form."""

    def fields(*names: str) -> dict[str, Sequence[Any]]:
        return {name: [result.get(name) for result in results] for name in names}

    columns = fields("sample_id", "status", "score", "call")
    if isinstance(model.manifest.decision, RiskGroups):
        ratios = list(map(_hazard_ratio, results))
        columns |= {name: [each[at] for each in ratios] for at, name in enumerate(_PROGNOSTIC)}
    else:
        columns |= fields(*_SCREENING)
    flags = [result["flags"] for result in results]
    columns["flags"] = [" ".join({f["code"]: 0 for f in own}) if own else "" for own in flags]
    columns["messages"] = [" ".join(f["message"] for f in own) if own else "" for own in flags]
    present = set().union(*results)
    columns |= fields(*(name for name in _WHERE_PRESENT if name in present))
    columns["model"] = [model.manifest.name] * len(results)
    columns["model_version"] = [model.manifest.version] * len(results)
    return columns


def result_table(results: Sequence[Mapping[str, Any]], model: Model) -> Iterator[Sequence[Any]]:
    """A header, then a row for each result."""
    columns = result_columns(results, model)
    yield list(columns)
    yield from zip(*columns.values(), strict=True)


def _hazard_ratio(result: Mapping[str, Any]) -> tuple[Any, ...]:
    if not result["hazard_ratios"]:
        return (None,) * len(_PROGNOSTIC)
    headline = result["hazard_ratios"][0]
    return headline["value"], *(headline["interval"] or (None, None)), headline["label"]
