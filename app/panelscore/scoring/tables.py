"""Results as a flat table, for CSV and spreadsheets."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from panelscore.panels.panel import DETAILS
from panelscore.scoring.bundle import Model
from panelscore.scoring.decisions import RiskGroups

_SCREENING = ("threshold", "confidence", "probability", "prevalence")
_PROGNOSTIC = ("hazard_ratio", "hazard_ratio_low", "hazard_ratio_high", "hazard_ratio_basis")
_WHERE_PRESENT = ("qc", *DETAILS, "id", "state", "supersedes", "notice")


def result_table(results: Sequence[Mapping[str, Any]], model: Model) -> Iterator[list[Any]]:
    """A header, then a row for each result in its public form."""
    is_prognostic = isinstance(model.manifest.decision, RiskGroups)
    leading = ("sample_id", "status", "score", "call")
    present = set().union(*results)
    trailing = [name for name in _WHERE_PRESENT if name in present]
    figures = _PROGNOSTIC if is_prognostic else _SCREENING
    yield [*leading, *figures, "flags", "messages", *trailing, "model", "model_version"]
    identity = (model.manifest.name, model.manifest.version)
    for result in results:
        flags = result["flags"]
        yield [
            *map(result.get, leading),
            *(_hazard_ratio(result) if is_prognostic else map(result.get, figures)),
            " ".join(dict.fromkeys(flag["code"] for flag in flags)) if flags else "",
            " ".join(flag["message"] for flag in flags) if flags else "",
            *map(result.get, trailing),
            *identity,
        ]


def _hazard_ratio(result: Mapping[str, Any]) -> tuple[Any, ...]:
    if not result["hazard_ratios"]:
        return (None,) * len(_PROGNOSTIC)
    headline = result["hazard_ratios"][0]
    return headline["value"], *(headline["interval"] or (None, None)), headline["label"]
