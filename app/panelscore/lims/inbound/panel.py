"""Turns a message into a Panel for one model, and keeps what each result must send back."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import orjson

from panelscore.errors import BadInput, TooLarge
from panelscore.lims.inbound.columns import PENDING, choose_value, in_one_unit
from panelscore.lims.inbound.demographics import with_age, with_sex
from panelscore.lims.inbound.message import Message
from panelscore.lims.inbound.order_codes import Catalogue, models_of, require_order
from panelscore.lims.inbound.rows import AnalyteSorter, Row, refusal_of, rows_of
from panelscore.lims.inbound.vocabulary import AGE, SEX, material_name
from panelscore.panels.cells import Cell, panel_from_cells
from panelscore.panels.choices import NO_CHOICES
from panelscore.panels.limits import check_shape
from panelscore.panels.matching.roles import controls_of
from panelscore.panels.matching.tubes import join_tubes
from panelscore.panels.panel import CONDITION, SET_ASIDE, Column, Panel
from panelscore.panels.remarks import REMARKS
from panelscore.registry.current import Deployed
from panelscore.scoring.lab_settings import choices_in_force
from panelscore.subjects.demographics import Demographics

_MOST_CELLS = 5_000_000
_LONGEST_CONTEXT = 16_000


def to_panel(
    message: Message, deployed: Deployed, codes: Catalogue, is_named: bool
) -> tuple[Panel, list[dict[str, Any]], list[Demographics]]:
    """Return the panel, and for each of its rows what to send back and who the patient is."""
    sorter = AnalyteSorter(deployed)
    check_shape(len(message.specimens), len(sorter.vocabulary.analytes), _MOST_CELLS)
    rows = rows_of(message, sorter, codes)
    # A tube that gives its values to another of its patient's needs no order of its own. Whether
    # it does is known only once the tubes are joined.
    tubes = Counter(row.specimen.patient.id for row in rows)
    for row in rows:
        if tubes[row.specimen.patient.id] == 1:
            require_order(row.specimen, deployed.name, codes, is_named)
    columns, cells = _columns(rows, sorter, deployed.settings.units)
    panel = panel_from_cells(
        [row.specimen.id for row in rows],
        columns,
        [[column[at] for column in cells] for at in range(len(rows))],
        _details(rows, deployed.model.manifest.card.specimen_type),
        format=message.standard,
    )
    # A control that the sender set aside cannot just be left out, as its batch might then pass QC.
    for at in panel.set_aside.keys() & controls_of(panel, NO_CHOICES):
        raise refusal_of(rows[at], "It is a control, so its batch cannot be checked as sent.")
    if left_out := len(message.specimens) - len(rows):
        note = f"{left_out} of the specimens had no order and no values for this model."
        panel = replace(panel, notes=(note,))
    panel, rows = _with_tubes_joined(panel, rows, deployed, codes)
    for row in rows:
        if tubes[row.specimen.patient.id] > 1:
            require_order(row.specimen, deployed.name, codes, is_named)
    patients = (row.specimen.patient for row in rows)
    people = [Demographics(each.name, each.born[:10], each.sex) for each in patients]
    return panel, [_context(message, row, codes) for row in rows], people


def _with_tubes_joined(
    panel: Panel, rows: list[Row], deployed: Deployed, codes: Catalogue
) -> tuple[Panel, list[Row]]:
    if len(rows) == 1:
        return panel, rows
    manifest = deployed.model.manifest
    # One order may name several tubes. Its result goes on the first.
    orders = {
        (row.specimen.patient.id, row.specimen.collected_at[:10], row.order.id): at
        for at, row in reversed(list(enumerate(rows)))
        if row.order and deployed.name in models_of(row.order, codes)
    }
    choices = choices_in_force(deployed.settings, NO_CHOICES, manifest.analytes)
    material = manifest.card.specimen_type
    panel, kept = join_tubes(panel, manifest.analytes, material, choices, {*orders.values()})
    return panel, [rows[at] for at in kept]


def _details(rows: list[Row], wanted_material: str | None) -> dict[str, list[str]]:
    specimens = [row.specimen for row in rows]
    details = {
        "subject_id": [each.patient.id for each in specimens],
        "subject_issuer": [each.patient.issuer for each in specimens],
        "order_id": [row.order.id if row.order else "" for row in rows],
        "specimen_type": [material_name(each.material, wanted_material) for each in specimens],
        "collected_at": [each.collected_at for each in specimens],
        "role": [each.role for each in specimens],
        SET_ASIDE: [str(row.set_aside or "") for row in rows],
        CONDITION: [" and ".join(each.conditions) for each in specimens],
        REMARKS: [each.remarks for each in specimens],
    }
    return {name: texts for name, texts in details.items() if any(texts)}


def _columns(
    rows: list[Row], sorter: AnalyteSorter, spellings: Mapping[str, str]
) -> tuple[list[Column], list[list[Cell]]]:
    completing = {
        known[1].name: complete
        for what, kind, complete in ((AGE, "number", with_age), (SEX, "category", with_sex))
        if (known := sorter.vocabulary.find(what)) and known[1].kind == kind
    }
    analytes = sorter.vocabulary.analytes
    chosen = [
        [choose_value(row.readings.get(each.name, ()), each) for each in analytes] for row in rows
    ]
    columns, cells = [], []
    scorable = sum(not row.set_aside for row in rows)
    pending: dict[int, str] = {}
    for analyte, column in zip(analytes, map(list, zip(*chosen, strict=True)), strict=True):
        pending |= {at: each.place for at, each in enumerate(column) if each.cell == PENDING}
        if complete := completing.get(analyte.name):
            column = [
                each if row.set_aside else complete(each, row.specimen, analyte)
                for each, row in zip(column, rows, strict=True)
            ]
        is_sent = analyte.name in sorter.names or any(each.cell is not None for each in column)
        if is_sent or not scorable:
            values, unit = in_one_unit(column, analyte, spellings)
            columns.append(Column(sorter.names.get(analyte.name, analyte.name), unit))
            cells.append(values)
    if pending and len(pending) == scorable:
        raise BadInput(
            f"{pending[min(pending)]} is preliminary or pending, and no specimen's panel is final. "
            "Only final and corrected values are scored: send the panel again when all are final.",
            code="not_final",
        )
    columns += [Column(name) for name in sorter.ignored]
    return columns, cells + [[None] * len(rows)] * len(sorter.ignored)


def _context(message: Message, row: Row, codes: Catalogue) -> dict[str, Any]:
    """Return the sender's specimen, patient and order, to be echoed. Refuse oversized ones."""
    parts: dict[str, Any] = {
        "sample_id": row.specimen,
        "subject_id": row.specimen.patient,
        "order_id": row.order,
    }
    context = {
        "standard": message.standard,
        "envelope": message.envelope,
        "is_ordered": bool(row.order and models_of(row.order, codes)),
        "parts": {name: [part.id, part.sent] for name, part in parts.items() if part and part.sent},
    }
    if row.order and row.order.orderer:
        context["orderer"] = row.order.orderer
    if len(orjson.dumps(context)) > _LONGEST_CONTEXT:
        raise TooLarge(
            f"The identifiers of a specimen, its patient and its order may take "
            f"{_LONGEST_CONTEXT:,} bytes in all."
        )
    return context
