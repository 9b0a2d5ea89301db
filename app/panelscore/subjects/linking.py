"""Decide which subject and which specimen each new result belongs to."""

from collections.abc import Iterable

from sqlalchemy import Connection, bindparam

from panelscore.store.rows import insert_named, read_as, rows_with
from panelscore.subjects.identifiers import BLOCK, backwards, folded, likenesses
from panelscore.subjects.records import SpecimenRow, SubjectRow, spelt_as
from panelscore.subjects.tables import specimens, subjects

_NAME_SUBJECT = specimens.update().where(specimens.c.id == bindparam("key"))


class Linker:
    """Finds or creates the subject and specimen records of many results, in a few queries.

    Each method takes the result's id, which becomes the number of any record that it makes.
    """

    def __init__(
        self, connection: Connection, sample_ids: Iterable[str], subject_ids: Iterable[str | None]
    ) -> None:
        given = list(set(filter(None, subject_ids)))
        self._likeness = dict(zip(given, likenesses(given), strict=True))
        self._alike: dict[str, list[SubjectRow]] = {}
        known = rows_with(connection, subjects.c.likeness, self._likeness.values())
        for row in sorted(read_as(SubjectRow, known)):
            self._alike.setdefault(row.likeness, []).append(row)
        self._tubes: dict[str, dict[int | None, int]] = {}  # by sample id, then by subject
        self._moved: set[int] = set()
        known = rows_with(connection, specimens.c.identifier, sample_ids)
        for tube in sorted(read_as(SpecimenRow, known)):
            self._tubes.setdefault(tube.identifier, {})[tube.subject_ref] = tube.id
            if tube.moved_to:
                self._moved.add(tube.id)
        self.new_subjects: dict[int, SubjectRow] = {}
        self._new_tubes: list[SpecimenRow] = []
        self._first_named: list[dict[str, int]] = []

    def subject(self, number: int, sample_id: str, identifier: str, issuer: str) -> int:
        """Return the person with this id from this issuer, in any letter case."""
        if (alike := self._alike.get(self._likeness[identifier])) is None:
            return self._add_subject(number, identifier, issuer)
        if len(alike) == 1 and alike[0].identifier == identifier and alike[0].issuer == issuer:
            return alike[0].person  # as below, but quickly, since most people come back
        same_id = [row for row in alike if folded(row.identifier) == folded(identifier)]
        own = [row for row in same_id if folded(row.issuer) == folded(issuer)]
        people = {row.person for row in spelt_as(identifier, own)}
        # The same sample id with the same subject id means the same person, unless the issuers
        # differ.
        tubes = self._tubes.get(sample_id, {})
        fitting = {row.person for row in same_id}
        if issuer:
            fitting -= {row.person for row in same_id if row.issuer}
        holders = (
            people & tubes.keys()
            or {row.person for row in own} & tubes.keys()
            or fitting & tubes.keys()
        )
        if len(found := holders or people) != 1:
            return self._add_subject(number, identifier, issuer, resembles=alike[0].person)
        (person,) = found
        if issuer and not own:
            self._add_subject(number, identifier, issuer, same_as=person)
        return person

    def specimen(self, number: int, sample_id: str, subject: int | None) -> int:
        """Return a run's specimen.

        Without a subject, that is the only specimen with its sample id.
        """
        if (tubes := self._tubes.get(sample_id)) is None:
            return self._add_tube(number, sample_id, subject)
        if subject in tubes and (subject or tubes[None] not in self._moved):
            return tubes[subject]
        if subject is None:
            if len(in_use := set(tubes.values()) - self._moved) == 1:
                return in_use.pop()
        elif tubes.keys() == {None} and tubes[None] not in self._moved:
            tubes[subject] = tubes.pop(None)
            self._first_named.append({"key": tubes[subject], "subject_ref": subject})
            return tubes[subject]
        return self._add_tube(number, sample_id, subject)

    def specimen_of_exactly(self, number: int, sample_id: str, subject: int | None) -> int:
        """Return the tube with this id and this subject, for a correction that states both."""
        known = self._tubes.get(sample_id, {}).get(subject)
        return known or self._add_tube(number, sample_id, subject)

    def save(self, connection: Connection) -> None:
        insert_named(connection, subjects, list(self.new_subjects.values()))
        insert_named(connection, specimens, self._new_tubes)
        if self._first_named:
            connection.execute(_NAME_SUBJECT, self._first_named)

    def _add_subject(
        self,
        number: int,
        identifier: str,
        issuer: str,
        same_as: int | None = None,
        resembles: int | None = None,
    ) -> int:
        likeness = self._likeness[identifier]
        indexed = likeness, number // BLOCK, backwards(identifier)
        row = SubjectRow(number, identifier, issuer, *indexed, same_as, resembles)
        self._alike.setdefault(likeness, []).append(row)
        self.new_subjects[number] = row
        return number

    def _add_tube(self, number: int, sample_id: str, subject: int | None) -> int:
        self._tubes.setdefault(sample_id, {})[subject] = number
        indexed = number // BLOCK, backwards(sample_id)
        self._new_tubes.append(SpecimenRow(number, sample_id, subject, None, *indexed))
        return number
