"""Whether a plain table has its samples in rows or in columns."""

import re
from collections.abc import Sequence, Set
from typing import Literal

import numpy as np

from panelscore.errors import NeedsDecision, Question
from panelscore.panels.readers import words
from panelscore.panels.readers.numbers import is_number, number_in
from panelscore.panels.readers.sheet import Request, Sheet, column_of

_ANALYTE = re.compile(
    r"(?i)[a-z]{3}(?:ine?|ate|ose|(?<!contr)ol|one|ide|ase)\b|acid|\d:\d|hmdb\d|\d\.\d+ ?[/_@] ?\d"
    r"|^(?:analyte|metabolite|compound|feature|marker|lipid)"
    r"|^(?:ca[ -]?\d[\d-]+|il-?\d+|cd\d+|cea|afp|he4|crp|psa|alt|ast|alp|ggt|ldh)$"
    r"|^(?:ala|arg|asn|asp|cys|gln|glu|gly|his|ile|leu|lys|met|phe|pro|ser|thr|trp|tyr|val)$"
)
_SAMPLE = re.compile(
    r"(?i)^(?:s|p|id|pt|pat)?[ _-]?\d+$|sample|patient|subject|probe|blank|pool|control|^qc"
    r"|\.(?:raw|d|wiff|mzx?ml)$"
)
_ONLY_ABOUT_SAMPLES = (words.ABOUT_SAMPLES - words.ABOUT_ANALYTES) - {"id", "label"}
_ONLY_ABOUT_ANALYTES = words.UNITS | words.DATABASE_IDS | words.MZ
_LOOKED_AT, _ROWS_SEARCHED = 300, 5000


def labels_column(header: Sequence[str], body: Sheet) -> int:
    """The column that names the rows, whether they are samples or analytes."""
    if ids := words.among(header, {"sampleid"}) or words.among(header, words.IDS - {"id"}):
        return ids[0]
    for at in words.among(header, words.ANALYTES | {"name"}):
        cells = [row[at] for row in body.top if at < len(row)]
        if not any(map(is_number, cells)) and len(set(cells)) > len(cells) / 2:
            return at
    return next(iter(words.among(header, {"id"})), 0)


def orientation(header: Sequence[str], body: Sheet, request: Request) -> Literal["rows", "columns"]:
    if request.choices.layout:
        return request.choices.layout
    at = labels_column(header, body)
    across = [name for index, name in enumerate(header) if index != at]
    down = column_of(body.records[:_ROWS_SEARCHED], at)
    corner = words.key(header[at])
    if not down:
        return "rows"
    keys_across, keys_down = _keys(across), _keys(down)

    def more_across(keys: Set[str]) -> int:
        return len(keys_across & keys) - len(keys_down & keys)

    # From the surest sign to the weakest; each is positive for rows and negative for columns.
    for evidence in (
        lambda: more_across(request.analytes),
        lambda: more_across({"sampleid"}),
        lambda: -(corner in words.ANALYTES or corner in words.MZ),
        lambda: more_across(_ONLY_ABOUT_SAMPLES),
        lambda: len(keys_down & words.UNITS),
        lambda: -(words.key(down[0]) in words.LABELS and corner in words.IDS - {"sampleid"}),
        lambda: _lead(_share_of_analytes(across), _share_of_analytes(down)),
        lambda: -(len(keys_across & _ONLY_ABOUT_ANALYTES) and _share(_SAMPLE, down) < 0.5),
    ):
        if for_rows := evidence():
            return "rows" if for_rows > 0 else "columns"
    names = round(_share(_SAMPLE, down) - _share(_SAMPLE, across))
    levels = _levels(body.top[:50], len(header))
    if names < 0 and levels < 0:
        return "columns"
    if names > 0 or min(names, levels) == 0 or (names < 0 < levels):
        return "rows"
    message = (
        f"It is unclear whether the samples are in rows ('{down[0]}', ...) or in columns "
        f"('{across[0]}', ...). Say which."
    )
    question = Question("layout", "Where are the samples?", options=("rows", "columns"))
    raise NeedsDecision(message, [question], code="which_layout")


def _lead(one: float, other: float) -> int:
    """1 or -1 where one share is clearly the larger."""
    return (one - other > 0.3) - (other - one > 0.3)


def _keys(names: Sequence[str]) -> set[str]:
    return {words.key(words.split_unit(name)[0]) for name in names}


def _share(pattern: re.Pattern[str], names: Sequence[str]) -> float:
    return float(np.mean([bool(pattern.search(name[:200])) for name in names[:_LOOKED_AT]] or 0))


def _share_of_analytes(names: Sequence[str]) -> float:
    with_units = np.mean([bool(words.split_unit(name)[1]) for name in names[:_LOOKED_AT]] or 0)
    return max(_share(_ANALYTE, names), float(with_units))


def _levels(rows: Sequence[Sequence[str]], width: int) -> int:
    """Analytes differ in level far more than samples do: 1 if columns differ, -1 if rows do."""
    cells = [row[1:50] for row in rows if len(row) == width]
    sizes = np.array([[abs(number_in(cell) or 0) for cell in row] for row in cells], ndmin=2)
    if min(sizes.shape) < 2 or np.count_nonzero(sizes) < 12:
        return 0
    logs = np.ma.log10(sizes)
    within_rows, within_columns = (logs.var(axis=axis, ddof=1).mean() for axis in (1, 0))
    if max(within_rows, within_columns) < 0.1:
        return 0
    return int(bool(within_rows > 5 * within_columns)) - int(bool(within_columns > 5 * within_rows))
