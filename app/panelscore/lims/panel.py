"""A message as a Panel for one model, with what each result must carry back."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import orjson

from panelscore.errors import BadInput, TooLarge
from panelscore.lims.demographics import with_age, with_sex
from panelscore.lims.message import Message, Order, Reading, Specimen, Standing
from panelscore.lims.ordering import Catalogue, models_of, order_of
from panelscore.lims.readings import PENDING, in_one_unit, settle
from panelscore.lims.vocabulary import AGE, SEX, Vocabulary, material_name
from panelscore.panels.cells import Cell, panel_from_cells
from panelscore.panels.limits import check_shape
from panelscore.panels.panel import Column, Panel
from panelscore.registry.current import Deployed

MOST_SPECIMENS = 10_000
_MOST_CELLS = 5_000_000
_MOST_ANSWERS = 100  # of one patient to one question
_LONGEST_CONTEXT = 16_000
_MOST_IGNORED = 200  # listed for the user, and searched for near matches

ByAnalyte = dict[str, list[Reading]]


class _Sorter:
    """Sorts readings by analyte, and notes what each column is called."""

    def __init__(self, deployed: Deployed) -> None:
        self.vocabulary = Vocabulary(deployed)
        self.names: dict[str, str] = {}
        self.ignored: dict[str, None] = {}
        analytes = self.vocabulary.analytes
        self.clinical = {each.name for each in analytes if each.is_clinical}
        self.assayed = {each.name for each in analytes} - self.clinical

    def sort(self, readings: Sequence[Reading]) -> ByAnalyte:
        found = defaultdict(list)
        for reading in readings:
            if known := self.vocabulary.find(reading.what):
                self.names.setdefault(name := known[1].name, known[0])
                found[name].append(reading)
            elif len(self.ignored) < _MOST_IGNORED:
                self.ignored[reading.what.label] = None
        return found


def to_panel(
    message: Message, deployed: Deployed, codes: Catalogue, is_named: bool
) -> tuple[Panel, list[dict[str, Any]]]:
    if len(message.specimens) > MOST_SPECIMENS:
        raise TooLarge(f"A message holds at most {MOST_SPECIMENS:,} specimens. Split it.")
    sorter = _Sorter(deployed)
    check_shape(len(message.specimens), len(sorter.vocabulary.analytes), _MOST_CELLS)
    rows = _rows(message, sorter, deployed.name, codes)
    specimens = list(rows)
    orders = [order_of(each, deployed.name, codes, is_named) for each in specimens]
    columns, cells = _columns(rows, sorter)
    wanted = deployed.model.manifest.card.specimen_type
    details = {
        "subject_id": [each.patient.id for each in specimens],
        "order_id": [order.id if order else "" for order in orders],
        "specimen_type": [material_name(each.material, wanted) for each in specimens],
        "collected_at": [each.collected_at for each in specimens],
        "role": [each.role for each in specimens],
    }
    panel = panel_from_cells(
        [each.id for each in specimens],
        columns,
        [[column[row] for column in cells] for row in range(len(specimens))],
        {name: texts for name, texts in details.items() if any(texts)},
        format=message.standard,
    )
    if left_out := len(message.specimens) - len(specimens):
        note = f"{left_out} of the specimens had no order and no values for this model."
        panel = replace(panel, notes=(note,))
    pairs = zip(specimens, orders, strict=True)
    return panel, [_context(message, *pair, codes) for pair in pairs]


def _rows(
    message: Message, sorter: _Sorter, model: str, codes: Catalogue
) -> dict[Specimen, ByAnalyte]:
    """The specimens to score. A patient's other specimens lend them only clinical answers."""
    rows, histories = {}, list(message.histories)
    for specimen in message.specimens:
        own = sorter.sort(specimen.readings)
        is_ordered = any(model in models_of(order, codes) for order in specimen.orders)
        if is_ordered or (sorter.assayed or sorter.clinical) & own.keys():
            _check(specimen)
            rows[specimen] = own
        else:
            histories += [(specimen.patient, each) for some in own.values() for each in some]
    patients = {each.patient.id for each in rows}
    unserved = [each for each in message.specimens if each.patient.id not in patients]
    if unserved or not rows:
        which = f"Specimen '{unserved[0].id}'" if unserved else "The message"
        raise BadInput(f"{which} has no value for any analyte of '{model}'.", code="no_values")
    by_patient = defaultdict(list)
    for patient, reading in histories:
        by_patient[patient.id].append(reading)
    answers = {key: _answers(sorter, key, some, patients) for key, some in by_patient.items()}
    for specimen, own in rows.items():
        for name, readings in answers.get(specimen.patient.id, {}).items():
            own[name] = own.get(name, []) + readings
    return rows


def _check(specimen: Specimen) -> None:
    if not specimen.id.strip():
        raise BadInput("A specimen has no identifier.")
    if specimen.is_rejected:
        message = f"Specimen '{specimen.id}' is marked as rejected, or as entered in error."
        raise BadInput(message, code="cancelled")


def _answers(sorter: _Sorter, patient: str, readings: list[Reading], known: set[str]) -> ByAnalyte:
    found = sorter.sort([each for each in readings if each.standing is not Standing.VOID])
    for name, (first, *others) in found.items():
        if len(others) >= _MOST_ANSWERS:
            raise TooLarge(f"One patient has over {_MOST_ANSWERS} observations of '{name}'.")
        if name in sorter.assayed:
            raise BadInput(f"{first.place} ('{name}') names no specimen.", code="no_specimen")
        if not patient or patient not in known:
            message = f"{first.place} ('{name}') is not about the patient of any specimen here."
            raise BadInput(message, code="other_patient")
    return found


def _columns(
    rows: dict[Specimen, ByAnalyte], sorter: _Sorter
) -> tuple[list[Column], list[list[Cell]]]:
    completing = {
        known[1].name: complete
        for what, kind, complete in ((AGE, "number", with_age), (SEX, "category", with_sex))
        if (known := sorter.vocabulary.find(what)) and known[1].kind == kind
    }
    columns, cells = [], []
    pending: dict[int, str] = {}
    analytes = sorter.vocabulary.analytes
    settled = [[settle(own.get(each.name, ()), each) for each in analytes] for own in rows.values()]
    for analyte, column in zip(analytes, map(list, zip(*settled, strict=True)), strict=True):
        pending |= {row: each.place for row, each in enumerate(column) if each.cell == PENDING}
        if complete := completing.get(analyte.name):
            column = [complete(*pair, analyte) for pair in zip(column, rows, strict=True)]
        if analyte.name in sorter.names or any(each.cell is not None for each in column):
            values, unit = in_one_unit(column, analyte)
            columns.append(Column(sorter.names.get(analyte.name, analyte.name), unit))
            cells.append(values)
    if len(pending) == len(rows):
        raise BadInput(
            f"{pending[0]} is preliminary or pending, and no specimen's panel is final. Only final "
            "and corrected values are scored: send the panel again when all are final.",
            code="not_final",
        )
    columns += [Column(name) for name in sorter.ignored]
    return columns, cells + [[None] * len(rows)] * len(sorter.ignored)


def _context(
    message: Message, specimen: Specimen, order: Order | None, codes: Catalogue
) -> dict[str, Any]:
    """Each part has its id, so that it is not sent back once someone has corrected that id."""
    parts: dict[str, Any] = {
        "sample_id": specimen,
        "subject_id": specimen.patient,
        "order_id": order,
    }
    context = {
        "standard": message.standard,
        "envelope": message.envelope,
        "is_ordered": bool(order and models_of(order, codes)),
        "parts": {name: [part.id, part.sent] for name, part in parts.items() if part and part.sent},
    }
    if len(orjson.dumps(context)) > _LONGEST_CONTEXT:
        raise TooLarge(
            f"The identifiers of a specimen, its patient and its order may take "
            f"{_LONGEST_CONTEXT:,} bytes in all."
        )
    return context
