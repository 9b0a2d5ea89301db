"""From what a user wrote to a checked record, or to a refusal that names each mistake."""

import tomllib
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from panelscore.basics import Record
from panelscore.errors import BadInput

AnyRecord = TypeVar("AnyRecord", bound=Record)


def parse_toml(data: bytes, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{name} is not valid TOML in UTF-8: {error}") from None


def checked(record: type[AnyRecord], fields: Mapping[str, Any], place: str = "") -> AnyRecord:
    """Build a record from what a user wrote, or refuse with each mistake by name."""
    try:
        return record.model_validate(fields)
    except ValidationError as error:
        mistakes = []
        for mistake in error.errors():
            # People count a list's entries from one.
            steps = [step + 1 if isinstance(step, int) else step for step in mistake["loc"]]
            path = ".".join(map(str, filter(None, (place, *steps))))
            problem = mistake["msg"].removeprefix("Value error, ")
            if mistake["type"] == "extra_forbidden":
                known = f" ({', '.join(record.model_fields) or 'there are none'})"
                problem = "not one of the options" + (known if len(mistake["loc"]) == 1 else "")
            mistakes.append(f"{path}: {problem}" if path else problem)
        raise BadInput("; ".join(mistakes) + ".", code="bad_option") from None
