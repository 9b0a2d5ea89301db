"""The human metabolic network that comes with mummichog."""

import json
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def human_network() -> dict[str, Any]:
    # The module is one assignment of a JSON document. Parsing is far quicker than compiling it.
    source = (files("mummichog") / "JSON_metabolicModels.py").read_text(encoding="utf-8")
    return json.loads(source.partition("=")[2])["human_model_mfn"]
