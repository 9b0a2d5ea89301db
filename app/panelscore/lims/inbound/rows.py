"""Decides which specimens of a message get a result, and gathers the values of each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cache

from panelscore.errors import BadInput, TooLarge
from panelscore.lims.inbound.message import (
    Concept,
    Message,
    MessageSpecimen,
    MessageValue,
    Order,
    ValueStatus,
)
from panelscore.lims.inbound.order_codes import Catalogue, models_of, orders_for
from panelscore.lims.inbound.other_tests import doubt_about
from panelscore.lims.inbound.vocabulary import Vocabulary
from panelscore.panels.analytes import Analyte
from panelscore.panels.panel import SetAside
from panelscore.panels.remarks import remark_word
from panelscore.registry.current import Deployed

_MOST_ANSWERS = 100  # of one patient to one question
_MOST_IGNORED = 200  # unknown codes that are listed for the user, and searched for near matches
_FIRST_YEAR = "1901"  # an earlier date stands for none

ByAnalyte = dict[str, list[MessageValue]]


@dataclass(eq=False)
class Row:
    specimen: MessageSpecimen
    order: Order | None
    set_aside: SetAside | None
    readings: ByAnalyte = field(default_factory=dict)  # none, if it is set aside


class AnalyteSorter:
    """Sorts readings by analyte, and notes what each column is called."""

    def __init__(self, deployed: Deployed) -> None:
        self.model, self.vocabulary = deployed.name, Vocabulary(deployed)
        self.names: dict[str, str] = {}
        self.ignored: dict[str, None] = {}
        self.assayed = {each.name for each in self.vocabulary.analytes if not each.is_clinical}
        self._material = deployed.model.manifest.card.specimen_type or ""
        self._doubts: dict[str, str] = {}  # for each analyte, why a value of it was passed over
        self._judged = cache(self._judge)

    def _judge(
        self, what: Concept, ordered_as: tuple[str, ...]
    ) -> tuple[tuple[str, Analyte] | None, str | None]:
        known = self.vocabulary.find(what)
        return known, known and doubt_about(
            what, ordered_as, known[1], self.vocabulary, self._material
        )

    def _find(self, reading: MessageValue) -> tuple[str, Analyte] | None:
        known, doubt = self._judged(reading.what, reading.ordered_as)
        if known and doubt:
            self._doubts.setdefault(known[1].name, f"{reading.place} {doubt}")
            return None
        return known

    def has_values(self, specimen: MessageSpecimen) -> bool:
        """Whether a specimen has a measured value, or an answer if the model reads only those."""
        found = filter(None, map(self._find, specimen.readings))
        return any(not (self.assayed and analyte.is_clinical) for _, analyte in found)

    def sort(self, readings: Sequence[MessageValue]) -> ByAnalyte:
        found = defaultdict(list)
        for reading in readings:
            if known := self._find(reading):
                self.names.setdefault(name := known[1].name, known[0])
                found[name].append(reading)
            elif len(self.ignored) < _MOST_IGNORED and not self.vocabulary.find(reading.what):
                self.ignored[reading.what.label] = None
        return found

    def refuse_namesakes(self) -> None:
        """Refuse if the only test with an analyte's name has the code or words of another."""
        for name, doubt in self._doubts.items():
            if name not in self.names:
                raise BadInput(doubt, code="unknown_code")
        for name, code in self.vocabulary.namesakes.items():
            if name not in self.names:
                raise BadInput(
                    f"The test named '{name}' has the LOINC code {code}, which '{self.model}' does "
                    "not list for it, so it may be of another material or quantity. If it is the "
                    "same test, save the code as a column in the model's settings.",
                    code="unknown_code",
                )


def rows_of(message: Message, sorter: AnalyteSorter, codes: Catalogue) -> list[Row]:
    rows = []
    for specimen in _answered(message, sorter, codes):
        if not specimen.id.strip():
            raise BadInput("A specimen has no identifier.")
        orders = orders_for(specimen, sorter.model, codes)
        row = Row(specimen, orders[0] if len(orders) == 1 else None, _set_aside(specimen, orders))
        if not row.set_aside:
            row.readings = sorter.sort(specimen.readings)
            _refuse_earlier_values(row, sorter.assayed)
            _note_comments(specimen)
        rows.append(row)
    # A message with only rejected or cancelled specimens is refused. An unfit specimen gets a
    # result, because the sender may not know that its condition rules out a score.
    if all(row.set_aside not in (None, SetAside.SPECIMEN_UNFIT) for row in rows):
        raise refusal_of(rows[0], "The message has nothing else to score.")
    _share_answers(message, rows, sorter)
    if not any(row.set_aside for row in rows):
        sorter.refuse_namesakes()
    return rows


def _note_comments(specimen: MessageSpecimen) -> None:
    """Treat as notes the comments that are sent as results, such as 'Service comment'."""
    for each in specimen.readings:
        if not isinstance(each.value, str) or each.status is ValueStatus.VOID:
            continue
        if any(map(remark_word, (each.what.label, *each.what.names))):
            specimen.note(each.value)


def _refuse_earlier_values(row: Row, assayed: set[str]) -> None:
    """Refuse a value from before its specimen was collected, such as the last known platelets.

    A later date proves nothing, since many senders give the time of the analysis.
    """
    try:  # a day is allowed for time zones and for timed collections
        collected = date.fromisoformat(row.specimen.collected_at[:10])
        earliest = f"{collected - timedelta(days=1):%Y%m%d}"
    except (ValueError, OverflowError):
        return
    for name, readings in row.readings.items():
        for each in readings:
            if not each.observed_at or name not in assayed or each.status is ValueStatus.VOID:
                continue
            day = each.observed_at.replace("-", "")[:8]
            if day.isdecimal() and _FIRST_YEAR <= day < earliest[: len(day)]:
                raise BadInput(
                    f"{each.place} ('{name}') is dated {each.observed_at[:30]}, but its specimen "
                    f"'{row.specimen.id}' was collected on {collected}. Send each value with the "
                    "specimen that it was measured in.",
                    code="other_specimen",
                )


def refusal_of(row: Row, why: str) -> BadInput:
    cause = f"The order for specimen '{row.specimen.id}' is cancelled."
    if row.specimen.is_rejected:
        cause = f"Specimen '{row.specimen.id}' is marked as rejected, or as entered in error."
    elif row.set_aside is SetAside.SPECIMEN_UNFIT:
        conditions = " and ".join(row.specimen.conditions)
        cause = f"Specimen '{row.specimen.id}' is marked as {conditions}."
    return BadInput(f"{cause} {why}", code="cancelled")


def _set_aside(specimen: MessageSpecimen, orders: list[Order]) -> SetAside | None:
    if specimen.is_rejected:
        return SetAside.SPECIMEN_REJECTED
    if orders and all(order.is_cancelled for order in orders):
        return SetAside.ORDER_CANCELLED
    return SetAside.SPECIMEN_UNFIT if specimen.is_unfit else None


def _answered(message: Message, sorter: AnalyteSorter, codes: Catalogue) -> list[MessageSpecimen]:
    """Return the specimens that get a result. Refuse if that leaves a patient without one."""
    wanted = {
        specimen
        for specimen in message.specimens
        if any(sorter.model in models_of(order, codes) for order in specimen.orders)
        or sorter.has_values(specimen)
    }
    patients = {specimen.patient.id for specimen in wanted}
    for specimen in message.specimens:
        if specimen.patient.id not in patients:
            if not _set_aside(specimen, specimen.orders):
                if not wanted:
                    sorter.refuse_namesakes()
                raise BadInput(
                    f"Specimen '{specimen.id}' has no value for any analyte of '{sorter.model}'.",
                    code="no_values",
                )
            wanted.add(specimen)
    return [specimen for specimen in message.specimens if specimen in wanted]


def _share_answers(message: Message, rows: list[Row], sorter: AnalyteSorter) -> None:
    """Add to each row the clinical answers from its patient's history and unscored specimens."""
    by_patient = defaultdict(list)
    for patient, reading in message.histories:
        by_patient[patient.id].append(reading)
    answered = {row.specimen for row in rows}
    for specimen in message.specimens:
        if specimen not in answered and not (specimen.is_rejected or specimen.is_unfit):
            by_patient[specimen.patient.id] += specimen.readings
    scored = [row for row in rows if not row.set_aside]
    patients = {row.specimen.patient.id for row in scored}
    for unscored in {row.specimen.patient.id for row in rows} - patients - {""}:
        by_patient.pop(unscored, None)
    answers = {key: _answers(sorter, key, some, patients) for key, some in by_patient.items()}
    for row in scored:
        for name, readings in answers.get(row.specimen.patient.id, {}).items():
            row.readings[name] = row.readings.get(name, []) + readings


def _answers(
    sorter: AnalyteSorter, patient: str, readings: list[MessageValue], known: set[str]
) -> ByAnalyte:
    found = sorter.sort([each for each in readings if each.status is not ValueStatus.VOID])
    for name, (first, *others) in found.items():
        if len(others) >= _MOST_ANSWERS:
            raise TooLarge(f"One patient has over {_MOST_ANSWERS} observations of '{name}'.")
        if name in sorter.assayed:
            raise BadInput(f"{first.place} ('{name}') names no specimen.", code="no_specimen")
        if not patient or patient not in known:
            message = f"{first.place} ('{name}') is not about the patient of any specimen here."
            raise BadInput(message, code="other_patient")
    return found
