"""A subject's name, birth date and sex, which are kept only if the lab has chosen to."""

from collections.abc import Mapping
from datetime import date, timedelta
from typing import NamedTuple

from sqlalchemy import Connection

from panelscore.audit.actor import Actor
from panelscore.audit.trail import EventType, record
from panelscore.errors import BadInput, Conflict
from panelscore.store.rows import among, insert_named
from panelscore.store.schema import now
from panelscore.subjects import settings
from panelscore.subjects.records import SubjectRow, subjects_by_id
from panelscore.subjects.tables import subjects

EDITED = EventType("subject.edited", "Subject's name, birth date or sex edited")
SEXES = ("female", "male", "other", "unknown")
LONGEST_NAME = 200


class Demographics(NamedTuple):
    name: str = ""
    born: str = ""  # ISO 8601, perhaps only a year or a month
    sex: str = ""


def note(
    connection: Connection,
    stated: Mapping[int, tuple[int, Demographics]],
    unsaved: dict[int, SubjectRow],
) -> set[int]:
    """Store the names, birth dates and sexes that messages give. Fields left out stay as they are.

    The records of new subjects are filled in where they wait, in `unsaved`.

    A message with a different birth date may be about another person, whose name must not appear on
    earlier reports. Nothing from such a message is stored, and its results' ids are returned.
    """
    if not (stated and settings.current(connection).keeps_demographics):
        return set()
    saved = subjects_by_id(connection, (key for key, _ in stated.values() if key not in unsaved))
    changed: dict[int, SubjectRow] = {}
    contradicting = set()
    for result, (key, own) in stated.items():
        row = changed.get(key) or unsaved.get(key) or saved[key]
        # A date may be only a year or a month, and then agrees with any day in it.
        rough, exact = sorted((row.born or "", own.born), key=len)
        name, born, sex = own.name or row.name, exact or None, own.sex or row.sex
        if not exact.startswith(rough):
            contradicting.add(result)
        elif (name, born, sex) != (row.name, row.born, row.sex):
            rows = changed if key in saved else unsaved
            rows[key] = row._replace(name=name, born=born, sex=sex)
    if changed:
        # Replacing rows can be done in bulk, whereas updating takes a statement for each.
        connection.execute(subjects.delete().where(among(connection, subjects.c.id, changed)))
        insert_named(connection, subjects, list(changed.values()))
    return contradicting


def edit(connection: Connection, actor: Actor, subject: SubjectRow, new: Demographics) -> None:
    if not settings.current(connection).keeps_demographics:
        raise Conflict("This lab keeps no names. An admin can change that under Admin, Patients.")
    if new.name[LONGEST_NAME:] or not new.name.isprintable():
        raise BadInput(f"A name is one line of up to {LONGEST_NAME} characters.", field="name")
    if new.sex not in ("", *SEXES):
        raise BadInput(f"The sex is one of {', '.join(SEXES)}, or empty.", field="sex")
    if new.born not in ("", subject.born) and not _is_past_day(new.born):
        raise BadInput("Write a past date as year-month-day, such as 1960-06-15.", field="born")
    values = {name: text or None for name, text in new._asdict().items()}
    if fields := [name for name, text in values.items() if text != getattr(subject, name)]:
        connection.execute(subjects.update().where(subjects.c.id == subject.id), values)
        # Only the fields' names are recorded, since a purge cannot erase values from the audit
        # trail.
        record(connection, EDITED, actor, target(subject.id), {"fields": fields})


def target(number: int) -> str:
    return f"subject:{number}"


def _is_past_day(text: str) -> bool:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        return False
    return day.isoformat() == text and day <= (now() + timedelta(days=1)).date()
