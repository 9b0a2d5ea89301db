"""Read the columns that give each sample's subject, collection date, batch and role."""

import re
from collections.abc import Sequence
from functools import cache, partial
from itertools import zip_longest
from typing import TYPE_CHECKING

from panelscore.errors import BadInput
from panelscore.panels import remarks
from panelscore.panels.cells import is_unstated
from panelscore.panels.choices import NO_COLUMN, Choices
from panelscore.panels.dates import is_day, iso_dates
from panelscore.panels.matching.roles import role_named, role_stated
from panelscore.panels.panel import Role
from panelscore.panels.readers.tables import words
from panelscore.panels.readers.tables.sheet import JOINT, column_of
from panelscore.panels.unused_columns import ask_column

if TYPE_CHECKING:
    from panelscore.panels.readers.tables.table import SampleTable

_ROWS_SEARCHED = 20
_EMPTY_WELL = re.compile(r"(?i)empty[ _.-]?well(?:[ _.-]*[a-p]?\d+)*")


def read_details(
    table: "SampleTable", ids: Sequence[str], choices: Choices
) -> dict[str, Sequence[str]]:
    """Return each sample's subject, date, batch, role and so on, from the columns that hold them.

    A column that gave the subjects or the dates is marked so in `table`, with a note.
    """
    names = [column.name for column in table.columns]
    details: dict[str, Sequence[str]] = {}
    for index, name in enumerate(names):
        if detail := words.DETAIL_NAMES.get(words.key(name)):
            if detail in details:
                raise BadInput(f"There are two columns named '{detail}'. Keep one.")
            details[detail] = column_of(table.records, index)
    for index, key in enumerate(map(words.key, names)):
        if key in words.BATCHES and "batch_id" not in details:
            details["batch_id"] = column_of(table.records, index)
        if key in words.SAMPLE_TYPES and "role" not in details:
            roles = list(map(cache(_control_type), column_of(table.records, index)))
            if any(roles):
                details["role"] = list(map(_refined, roles, ids))
        if key in words.WELLS and "well" not in details:
            details["well"] = column_of(table.records, index)
    if "empty" in "\n".join(ids).lower() and any(empty := list(map(_EMPTY_WELL.fullmatch, ids))):
        # The reader gives this role, since a new rule for names would change stored results.
        stated = zip_longest(details.get("role", ()), empty)
        details["role"] = [role or (Role.BLANK.value if found else "") for role, found in stated]
    if "specimen_type" not in details and (specimens := _specimens(table)):
        details["specimen_type"] = specimens
    sources = {"collected_at": "collected_at"}
    for detail, field, what, candidates in (
        ("subject_id", "subject_column", "subject ids", words.among(names, words.SUBJECTS)),
        ("collected_at", "date_column", "collection dates", _date_columns(table)),
    ):
        chosen = getattr(choices, field)
        if chosen == NO_COLUMN:
            details.pop(detail, None)
            continue
        place = words.place_of(names, chosen)
        if place is None and detail not in details:
            place = _evident(table, field, candidates)
        if place is not None:
            details[detail] = list(map(cache(_entry), column_of(table.records, place)))
            sources[detail] = names[place]
            if place != table.id_index:
                column = table.columns[place]
                table.columns[place] = column._replace(is_descriptive=True, gives_detail=True)
                table.notes.append(f"Took the {what} from '{names[place]}'.")
    if "subject_id" in details and "subject_issuer" not in details:
        details |= _issuers(table)
    if any(said := remarks.without_routine(_remarks(table))):
        details[remarks.REMARKS] = said
    if dates := details.get("collected_at"):
        details["collected_at"] = iso_dates(dates, ids, sources["collected_at"], choices.date_order)
    return details


def _remarks(table: "SampleTable") -> Sequence[str]:
    """Return each sample's remarks, from columns such as 'Comment' and 'Albumin comment'.

    A long table's are known already, so its columns are only marked as used.
    """
    found = []
    for at, column in enumerate(table.columns):
        is_read = at != table.id_index and (column.is_descriptive or not table.remarks)
        if is_read and (word := remarks.remark_word(column.name)):
            rest = words.key(column.name.replace(word, ""))
            about = next((c.name for c in table.columns if rest and words.key(c.name) == rest), "")
            as_remark = cache(partial(remarks.remark, about=about))
            found.append(list(map(as_remark, column_of(table.records, at))))
            if any(found[-1]):
                table.columns[at] = column._replace(gives_detail=True)
    return table.remarks or list(map(cache(remarks.joined), zip(*found, strict=True)))


def _date_columns(table: "SampleTable") -> list[int]:
    """Return the columns headed 'Collection date', or else those like 'Collected' with dates."""
    names = [column.name for column in table.columns]

    def holds_days(at: int) -> bool:
        return all(map(is_day, filter(_entry, column_of(table.records[:_ROWS_SEARCHED], at))))

    likely = (at for at, name in enumerate(names) if words.may_date_collection(name))
    return words.collection_dates(names) or list(filter(holds_days, likely))


def _specimens(table: "SampleTable") -> list[str]:
    """Return the specimen types in a column such as 'Matrix', or in any that holds little else."""
    headed = words.among([column.name for column in table.columns], words.MATERIALS)
    top = [record.lower() for record in table.records[:_ROWS_SEARCHED]]
    named = (
        record.count(JOINT, 0, at)
        for record in top
        for material in words.SPECIMENS
        if (at := record.find(material)) >= 0
    )
    for index in dict.fromkeys([*headed, *sorted(set(named))]):
        cells = column_of(table.records, index)
        specimens = list(map(cache(words.specimen_of), cells))
        needed = 0 if index in headed else sum(map(bool, cells)) / 2
        if index != table.id_index and sum(map(bool, specimens)) > needed:
            implied = zip_longest(specimens, table.materials, fillvalue="")
            return [stated or other for stated, other in implied]
    return list(table.materials)


def _issuers(table: "SampleTable") -> dict[str, list[str]]:
    """Take a column such as 'Hospital' as the issuer, since two hospitals can share a number."""
    for at in words.among([column.name for column in table.columns], words.ISSUERS):
        column, issuers = table.columns[at], list(map(cache(_entry), column_of(table.records, at)))
        if any(issuers) and not column.gives_detail and at != table.id_index:
            table.columns[at] = column._replace(gives_detail=True)
            table.notes.append(f"Took the issuers of the subject ids from '{column.name}'.")
            return {"subject_issuer": issuers}
    return {}


def _entry(cell: str) -> str:
    """Return the cell, or '' for 'NA' and 'unknown', which must not become one shared subject."""
    return "" if is_unstated(cell) else cell


def _evident(table: "SampleTable", field: str, headed: Sequence[int]) -> int | None:
    """Return the only column whose heading and cells both show that it holds this detail."""
    cells = {at: column_of(table.records[:1000], at) for at in headed}
    found = [at for at in headed if any(map(_entry, cells[at])) and at != table.id_index]
    if field == "subject_column":
        # A bare 'Patient' may hold names, which two people can share, or 'yes' and 'no'.
        bare = [at for at in found if words.key(table.columns[at].name) in words.PEOPLE]
        found = [at for at in found if at not in bare or _are_codes(cells[at])]
        found = found or [at for at in headed if at == table.id_index]
    if len(found) > 1:
        raise ask_column(field, [table.columns[at].name for at in found])
    return found[0] if found else None


def _are_codes(cells: Sequence[str]) -> bool:
    entries = set(filter(None, cells))
    with_digits = sum(any(map(str.isdigit, entry)) for entry in entries)
    return with_digits > len(entries) / 2 and not entries <= {"0", "1"}


def _control_type(sample_type: str) -> str:
    """Return the control role that a sample type states, or ''. 'Sample' is only a default."""
    role = role_stated(sample_type)
    return "" if role in (None, Role.SAMPLE) else str(role)


def _refined(role: str, sample_id: str) -> str:
    """Return the role, but make a 'QC' with a level in its name (QC_High) a standard."""
    if role == Role.POOL and role_named(sample_id) is Role.STANDARD:
        return Role.STANDARD.value
    return role
