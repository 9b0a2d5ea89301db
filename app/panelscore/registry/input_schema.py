"""A JSON Schema of a submission that names a model's analytes exactly."""

from typing import Any

from panelscore.panels.analytes import Analyte
from panelscore.panels.readers.json_schemas import SamplesForm
from panelscore.scoring.arrays import LARGEST_VALUE
from panelscore.scoring.bundles.manifest import Manifest
from panelscore.scoring.bundles.ranges import possible_range


def input_schema(manifest: Manifest) -> dict[str, Any]:
    schema = SamplesForm.model_json_schema()
    may_be_missing = manifest.predictor.filling is not None
    schema["$defs"]["Sample"]["properties"]["values"] = {
        "type": "object",
        "properties": {
            analyte.name: _value(analyte, may_be_missing and analyte.kind != "ordinal")
            for analyte in manifest.analytes
        },
        "required": [analyte.name for analyte in manifest.analytes],
    }
    return schema | {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"A submission to {manifest.name} {manifest.version}",
        "description": "Limits are in each analyte's x-unit. State the units sent in `units`.",
    }


def _value(analyte: Analyte, may_be_missing: bool) -> dict[str, Any]:
    described: dict[str, Any] = {"description": analyte.description or None, "x-unit": analyte.unit}
    if analyte.answers:
        allowed: list[Any] = [answer.label for answer in analyte.answers]
        allowed += [answer.code for answer in analyte.answers if analyte.kind == "ordinal"]
        described["enum"] = allowed + [None] * may_be_missing
    else:
        least, most = (end if abs(end) < LARGEST_VALUE else None for end in possible_range(analyte))
        # Text is a qualifier, such as <LOD.
        number = "integer" if analyte.is_whole else "number"
        types = [number, "string", "null"] if may_be_missing else [number]
        described |= {"type": types, "minimum": least, "maximum": most}
    return {key: part for key, part in described.items() if part is not None}
