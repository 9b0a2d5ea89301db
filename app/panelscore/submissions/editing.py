"""One sample's input with a person's corrections."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field, StringConstraints

from panelscore.basics import Record
from panelscore.errors import BadInput, listed
from panelscore.panels.cells import panel_from_cells
from panelscore.panels.choices import Choices
from panelscore.panels.conversion import conversion_factors
from panelscore.panels.json_schemas import SampleId, Value
from panelscore.panels.names import find_columns
from panelscore.panels.panel import Column, Mark, Panel
from panelscore.panels.storage import to_bytes
from panelscore.registry.current import Deployed
from panelscore.scoring.settings import choices_in_force

EDITABLE_DETAILS = ("subject_id", "order_id", "specimen_type", "collected_at")
IDENTITY = ("sample_id", *EDITABLE_DETAILS)


Detail = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00]*$")]


class Edits(Record):
    """Only what is given changes. An empty text clears a detail."""

    values: Annotated[
        dict[str, Value], Field(description="By the model's analyte, in the model's units.")
    ] = {}
    sample_id: SampleId | None = None
    subject_id: Detail | None = None
    order_id: Detail | None = None
    specimen_type: Detail | None = None
    collected_at: Detail | None = None


def edited(sample: Panel, deployed: Deployed, choices: Choices, edits: Edits) -> Panel:
    given = {name: getattr(edits, name) for name in EDITABLE_DETAILS}
    details = {
        name: [text]
        for name, text in given.items()
        if text is not None and text != sample.details.get(name, [""])[0]
    }
    corrected = replace(
        _with_values(sample, deployed, choices, edits),
        sample_ids=[edits.sample_id or sample.sample_ids[0]],
        details={**sample.details, **details},
    )
    if to_bytes(corrected) == to_bytes(sample):
        raise BadInput("Nothing was changed, so there is nothing to correct.", code="no_change")
    return corrected


def _with_values(sample: Panel, deployed: Deployed, choices: Choices, edits: Edits) -> Panel:
    """The panel stays as it was read, so each value goes back into its column's own unit."""
    analytes = deployed.model.manifest.analytes
    positions = {analyte.name: at for at, analyte in enumerate(analytes)}
    if unknown := [name for name in edits.values if name not in positions]:
        raise BadInput(f"'{deployed.name}' has no analyte {listed(unknown)}.")
    choices = choices_in_force(deployed.settings, choices, analytes)
    places = find_columns(sample.columns, analytes, choices.mapping)
    found = [sample.columns[place] for place in places]
    factors, _ = conversion_factors(found, analytes, sample.quantity, choices.units)
    typed = panel_from_cells([""], list(map(Column, edits.values)), [list(edits.values.values())])
    values, marks, texts = sample.values.copy(), sample.marks.copy(), dict(sample.texts)
    for column, name in enumerate(edits.values):
        place = places[positions[name]]
        values[0, place] = typed.values[0, column] / factors[positions[name]]
        marks[0, place] = typed.marks[0, column]
        texts.pop(place, None)
        if marks[0, place] == Mark.TEXT:
            texts[place] = typed.text(column)
    return replace(sample, values=values, marks=marks, texts=texts)
