"""Read a Panel from either JSON form, and refuse bad JSON by naming the place of its mistake."""

import json
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import orjson
from pydantic import ValidationError

from panelscore.errors import BadInput, listed
from panelscore.panels.cells import read_cells
from panelscore.panels.limits import (
    MEGABYTE,
    check_json,
    check_samples,
    check_shape,
    let_others_run,
)
from panelscore.panels.matching.names import fold
from panelscore.panels.panel import DETAILS, Column, Panel
from panelscore.panels.readers.json_schemas import RowsForm, Sample, SamplesForm
from panelscore.panels.readers.long_json import parse_gently

_TEXT, _LIST, _OBJECT = "text, in quotes", "a list", "an object"
# What a value should have been, by the type of pydantic's error or by the key that is missing.
_BY_ERROR = {"string_type": _TEXT, "list_type": _LIST}
_BY_KEY = {"id": _TEXT, "values": _OBJECT}
_TOO_DEEP = "The JSON is nested too deeply."
_LONG_BYTES = 8 * MEGABYTE
# In well-formed input, this stands once in each sample and nowhere else.
_SAMPLES_VALUES = re.compile(rb'"values"\s*:\s*\{')

# Sample ids, analyte names, rows of values, and details by name.
_Table = tuple[list[str], list[str], list[list[Any]], Mapping[str, Sequence[str]]]


def read_json(body: bytes, most_samples: int | None = None) -> Panel:
    if len(body) > _LONG_BYTES:
        check_samples(sum(1 for _ in _SAMPLES_VALUES.finditer(body)), most_samples)
    document, has_unique_keys = _load(body)
    form = _validated(document, most_samples)
    sample_ids, names, rows, details = (
        _as_table(form.samples)
        if isinstance(form, SamplesForm)
        else (form.sample_ids, form.analytes, form.rows, form.details)
    )
    if not sample_ids or not names:
        raise BadInput(f"The JSON holds no {'values' if sample_ids else 'samples'}.")
    if form.batch_id is not None:
        details = {**details, "batch_id": details.get("batch_id", [""] * len(rows))}
    columns = _columns(tuple(names), tuple((form.units or {}).items()))
    values, marks, texts = read_cells(rows, len(names))
    if not has_unique_keys:
        _refuse_repeated_keys(body)
    # As in a file, so that a padded id does not make a second tube.
    sample_ids = list(map(str.strip, sample_ids))
    panel = Panel(sample_ids, columns, values, marks, texts, details, format="JSON")
    return panel.in_batch(form.batch_id)


def parse_json(body: bytes) -> dict[str, Any]:
    """Parse a JSON object, refusing one in which a key is repeated."""
    document, has_unique_keys = _load(body)
    try:
        # This fails on nesting so deep that it could not be stored. A long list goes in parts.
        for value in document.values():
            items = value if isinstance(value, list) else [value]
            for start in range(0, len(items), 1000):
                orjson.dumps([items[start : start + 1000]])
    except orjson.JSONEncodeError:
        raise BadInput(_TOO_DEEP) from None
    if not has_unique_keys:
        _refuse_repeated_keys(body)
    return document


def _load(body: bytes) -> tuple[dict[str, Any], bool]:
    """Parse an object, and say whether its keys are already known not to be repeated."""
    let_others_run()
    check_json(body)
    if len(body) > _LONG_BYTES and isinstance(
        document := parse_gently(body.removeprefix(BOM_UTF8)), dict
    ):
        return document, True
    try:
        document = orjson.loads(body.removeprefix(BOM_UTF8))
    except orjson.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise BadInput(f"This is not valid JSON: {error.msg} at {place}.") from None
    let_others_run()
    if not isinstance(document, dict):
        raise BadInput(f"The JSON must be {_OBJECT}.")
    return document, False


def _validated(document: dict[str, Any], most_samples: int | None) -> SamplesForm | RowsForm:
    if "samples" not in document and "rows" not in document:
        raise BadInput("The JSON needs either 'samples', or 'analytes', 'sample_ids' and 'rows'.")
    if isinstance(samples := document.get("samples", document.get("rows")), list):
        check_samples(len(samples), most_samples)
    try:
        return (SamplesForm if "samples" in document else RowsForm).model_validate(document)
    except ValidationError as error:
        raise BadInput(_in_words(error.errors()[0])) from None


def _in_words(mistake: Mapping[str, Any]) -> str:
    """Turn one of pydantic's errors into a sentence that names the place."""
    kind, path = mistake["type"], mistake["loc"]
    if kind == "string_pattern_mismatch":
        return f"The id of sample {path[1] + 1} is empty."
    match path:
        case ("units", name):
            place = f"The unit of '{name}'"
        case (name, index, *keys):
            place = ".".join([f"{name}[{index}]", *keys])
        case _:
            place = f"'{path[0]}'" if path else "The JSON"
    if kind == "value_error":
        return f"{place} {mistake['ctx']['error']}."
    wanted = _BY_KEY.get(path[-1], _LIST) if kind == "missing" else _BY_ERROR.get(kind, _OBJECT)
    return f"{place} must be {wanted}."


def _as_table(samples: list[Sample]) -> _Table:
    """Turn sample objects into a table. An analyte that a sample lacks is not measured."""
    measured = [sample.values for sample in samples]
    names = list(dict.fromkeys(chain.from_iterable(measured)))
    # Samples that share few analytes would make a table far larger than the request.
    check_shape(len(samples), len(names), 1_000_000 + 10 * sum(map(len, measured)))
    rows = [list(map(values.get, names)) for values in measured]
    given = (name for sample in samples for name in DETAILS if getattr(sample, name) is not None)
    details = {
        name: [getattr(sample, name) or "" for sample in samples] for name in dict.fromkeys(given)
    }
    return [sample.id for sample in samples], names, rows, details


@lru_cache(maxsize=16)  # a LIMS sends the same analytes every time
def _columns(names: tuple[str, ...], units: tuple[tuple[str, str], ...]) -> tuple[Column, ...]:
    exact, folded = dict(units), {fold(name): unit for name, unit in units}
    keys = list(map(fold, names))
    known = {*keys, "*"}
    unused = [name for name in exact if fold(name) not in known]
    if unused and (bare := [name for name in names if fold(name) not in folded]):
        # An unknown name may be a synonym or a typo for an analyte, which would get the wrong unit.
        raise BadInput(
            f"'units' names {listed(unused)}, for which there are no values, and does not name "
            f"{listed(bare)}. Spell each name as it is spelt with the values, or leave it out.",
            code="unknown_analyte",
        )
    return tuple(
        Column(name, exact.get(name, folded.get(key, folded.get("*"))) or None)
        for name, key in zip(names, keys, strict=True)
    )


def _refuse_repeated_keys(body: bytes) -> None:
    """Look for repeated keys with the standard parser, as orjson silently keeps the last."""
    let_others_run()
    try:
        _KEY_CHECKER.decode(body.removeprefix(BOM_UTF8).decode())
    except RecursionError:
        raise BadInput(_TOO_DEEP) from None


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    if len(dict(pairs)) < len(pairs):
        repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
        raise BadInput(
            f"The JSON gives {listed(repeated)} more than once in one object. Keep one of each.",
            code="repeated_key",
        )


# Only the keys matter here, so `len` stands in for `float`, which would take most of the time.
_KEY_CHECKER = json.JSONDecoder(object_pairs_hook=_refuse_repeats, parse_float=len)
