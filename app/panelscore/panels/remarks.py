"""What people wrote beside a sample or a value. Its result repeats it, or is held for it."""

import re
from collections.abc import Iterable, Sequence

from panelscore.panels.cells import is_unstated

REMARKS = "remarks"  # the detail that holds them

_BETWEEN = " | "
_LONGEST, _MOST = 200, 10
_HEADING = re.compile(
    r"(?i)comment\w*|remarks?|(?<![a-z])notes?(?!(?-i:[a-z]|(?<=[A-Z])[A-Z]))"
    r"|bemerkung\w*|anmerkung\w*|kommentar\w*|hinweis\w*"
    r"|comentarios?|observaci[oó]n(?:es)?|observaç\w+|remarques?|opmerking\w*|uwagi|备注|備考"
    r"|(?:sample|specimen)[ _.]?(?:quality|condition|integrity)"
)
_DISOWNS = (
    r"disregard|ignore\b|contamina|kontamin|cancel|reject|mis-?label|wrong|incorrect|erroneous"
    r"|in error|invalid|spurious|unreliable|questionable|suspect(?:ed)? (?:error|result|mix)"
    r"|mix(?:ed)?[ -]?up|swapped|re-?collect|re-?draw|\bqns\b|insufficient|unsuitable|\bvoid"
    r"|(?:do not|don't) (?:use|report)(?! (?:for|in|to|as)\b)|not (?:valid|reliable|reportable)"
    r"|storn|verworfen|ungültig|verwechs|nicht verwertbar|annul|anulad|rechazad|non conforme"
)
_AFFECTS = r"ha?emol[yi]|h[äé]mol|lipa?emi|lipäm|icter|ikter|clot|geronnen|dilut|verdünn"
_NEGATED = re.compile(
    rf"(?i)\b(?:no|not|non|without|keine?|ohne|sin|sans)[ -](?:{_DISOWNS}|{_AFFECTS})"
)


def remark_word(heading: str) -> str:
    """Return the word that shows a column to hold remarks, or '' if its heading has none."""
    return found[0] if (found := _HEADING.search(heading[:100])) else ""


def remark(text: str, about: str = "") -> str:
    """Return a text as a remark, after the name of the value that it is about, if there is one."""
    text = " ".join(text.replace("\0", "").split())
    if is_unstated(text) or not re.search(r"[^\W\d_]{2}", text):
        return ""
    # The part that matters must not be the part that is cut off.
    found = re.search(f"(?i){_DISOWNS}", text)
    start = max(0, found.end() - _LONGEST + 50) if found else 0
    shown = "…" * bool(start) + text[start:][:_LONGEST] + "…" * (len(text) > start + _LONGEST)
    return f"{about}: {shown}" if about else shown


def joined(cells: Iterable[str]) -> str:
    """Put remarks, or cells of them, into one cell. Each stands once, and the gravest first."""
    each = dict.fromkeys(one for cell in cells for one in remarks_in(cell))
    return _BETWEEN.join(sorted(each, key=disowns, reverse=True)[:_MOST])


def remarks_in(cell: str) -> list[str]:
    return cell.split(_BETWEEN) if cell else []


def disowns(text: str) -> bool:
    """Whether a remark seems to say that a value must not be used."""
    return bool(re.search(f"(?i){_DISOWNS}", _NEGATED.sub("", text)))


def is_warning(text: str) -> bool:
    """Whether a remark disowns a value, or names a condition that may have changed it."""
    return bool(re.search(f"(?i){_DISOWNS}|{_AFFECTS}", _NEGATED.sub("", text)))


def without_routine(cells: Sequence[str]) -> Sequence[str]:
    """Drop each remark that all of several samples have, unless it is a warning."""
    kinds = set(cells)
    if len(cells) < 2 or "" in kinds:
        return cells
    shared = set.intersection(*(set(remarks_in(cell)) for cell in kinds))
    routine = {one for one in shared if not is_warning(one)}
    kept = {cell: joined(one for one in remarks_in(cell) if one not in routine) for cell in kinds}
    return [kept[cell] for cell in cells]
